"""Claims about distributions."""
