"""N-gram language models over sequences of word numbers."""
