"""Turns chat logs into histories, as rows of `format: json`."""
