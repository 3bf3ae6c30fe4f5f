"""Tables and charts of needle tests."""
