"""A project from flags or arguments, for the one-line commands and the Python API."""
