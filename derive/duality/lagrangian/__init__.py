"""Reformulate a problem so that its Lagrangian separates, and form that Lagrangian."""
