"""Tunes a reader's prompt with DSPy's optimizers, on the tuning split."""
