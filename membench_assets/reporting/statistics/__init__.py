"""Scores by question, their intervals, and paired tests."""
