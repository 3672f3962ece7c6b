"""From the dual function to the dual problem, in its simplest form."""
