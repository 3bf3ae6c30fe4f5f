"""A search in which a model rewrites a pipeline, and a change is kept only if unseen questions confirm it."""
