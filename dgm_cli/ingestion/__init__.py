"""The commands that add documents to a store, take them out, and maintain it."""
