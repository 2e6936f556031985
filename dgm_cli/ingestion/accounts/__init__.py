"""`tokenize --account`: the folders of a mail account, and what each is taken for."""
