"""Writing a command's rows, or the input's records with columns added, in each format."""
