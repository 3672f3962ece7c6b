"""plain.py: the derived algorithm in a page of NumPy, for a student to read and change."""

from derive.handouts.plain.choice import NoPlainSolver, plain_solver

__all__ = ["NoPlainSolver", "plain_solver"]
