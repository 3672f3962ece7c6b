"""Name resolution: which occurrences are one symbol, and which letters are indices or calls."""
