"""The jobs that dgm does, as plain functions that join the packages below."""
