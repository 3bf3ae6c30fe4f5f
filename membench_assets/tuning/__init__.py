"""Searches over the tuning split."""
