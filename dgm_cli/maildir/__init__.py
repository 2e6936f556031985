"""Maildir folders, and moving mail between them without ever losing any."""
