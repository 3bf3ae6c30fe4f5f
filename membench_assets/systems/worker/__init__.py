"""Runs code that is not ours: users' classes and evolved pipelines."""
