"""From a store's labelled documents to a fitted classifier."""
