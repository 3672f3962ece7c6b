"""What a syntax tree declares, defines or abbreviates, read without any context."""
