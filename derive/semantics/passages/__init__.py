"""Where the problem stands in a text, and which statements around it belong to it."""
