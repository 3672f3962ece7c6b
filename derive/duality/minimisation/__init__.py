"""Minimise the Lagrangian, which gives the dual function."""
