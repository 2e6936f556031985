"""The count store: immutable segments and one manifest."""
