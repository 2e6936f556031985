"""How the commands whose results are more than plain rows print them."""
