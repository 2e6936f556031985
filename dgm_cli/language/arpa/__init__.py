"""ARPA, the text format in which KenLM, SRILM and IRSTLM exchange n-gram models."""
