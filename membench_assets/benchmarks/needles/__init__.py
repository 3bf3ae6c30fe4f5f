"""Needle tests: a fact hidden in a haystack, over a grid of lengths and depths."""
