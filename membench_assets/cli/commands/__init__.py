"""One module for each command. Each defines `command`, and imports heavy code inside it."""
