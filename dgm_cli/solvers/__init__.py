"""The models. They take arrays and return arrays, and know no path, store or option."""
