"""Shape inference, and the translation of resolved syntax to index expressions."""
