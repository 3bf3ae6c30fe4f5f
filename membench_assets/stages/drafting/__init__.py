"""Has a model write questions for a history, and drops those that test no memory."""
