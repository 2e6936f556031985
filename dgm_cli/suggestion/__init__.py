"""`dgm suggest`: which unlabelled documents are most worth labelling next."""
