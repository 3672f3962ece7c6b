"""What a text has said up to some place, and a claim in that context."""
