"""From a formula to its tree. Nothing here knows what a symbol means."""
