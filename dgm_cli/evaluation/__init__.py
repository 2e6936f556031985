"""Measuring a model: on test documents or by cross-validation, and the HTML report."""
