"""From terms to the weighted columns that estimators see."""
