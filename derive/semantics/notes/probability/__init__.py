"""What the notation of probability means: events, moments, and laws known by name."""
