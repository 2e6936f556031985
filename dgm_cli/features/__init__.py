"""From the terms of labelled documents to the weighted columns that a method learns from."""
