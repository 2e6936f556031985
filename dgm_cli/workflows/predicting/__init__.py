"""Putting a trained model to use, and saying what it is and why it decides as it does."""
