"""Linear algebra that several families of methods share."""
