"""Measures of how well scores and labels agree with the truth."""
