"""The part of the former reader that the checker still stands on."""
