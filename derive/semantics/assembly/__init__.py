"""A `Problem`'s other fields: its quantities, assumptions, multipliers' names and notation."""
