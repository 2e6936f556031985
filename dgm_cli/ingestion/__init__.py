"""Putting documents into a store, taking them out, and looking after it."""
