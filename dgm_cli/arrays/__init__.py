"""The array structures that the other packages pass to each other."""
