"""Acting on mail: marking one message, sorting a Maildir, and undoing that."""
