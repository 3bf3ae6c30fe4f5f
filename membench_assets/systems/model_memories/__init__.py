"""Systems in which a model writes the memory."""
