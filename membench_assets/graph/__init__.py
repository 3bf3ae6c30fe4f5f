"""Cells, their recipes, and which of them are outdated."""
