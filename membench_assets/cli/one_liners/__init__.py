"""The commands that need no config: the flags that they share, and what they print."""
