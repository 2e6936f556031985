"""Language models, and the labels' word distributions."""
