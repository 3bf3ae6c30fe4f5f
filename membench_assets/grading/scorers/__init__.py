"""Model-free scorers."""
