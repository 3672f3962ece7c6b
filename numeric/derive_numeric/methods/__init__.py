"""Algorithms that are spliced, by their source, into generated solvers."""
