"""Folds, metrics, thresholds and reports."""
