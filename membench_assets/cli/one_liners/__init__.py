"""`bench`, `memory` and `locomo`: each builds a config from its flags, and runs it as a project of its own."""
