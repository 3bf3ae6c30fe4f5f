"""Systems that need no generative model."""
