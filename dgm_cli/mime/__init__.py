"""Reading one mail message from its bytes, however broken it is."""
