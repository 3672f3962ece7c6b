"""Claims that rest on an optimisation problem: Lagrangians, KKT conditions, duals and updates."""
