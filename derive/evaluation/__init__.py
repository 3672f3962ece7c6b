"""Typed formulas as numbers: one interpreter, on instances that are built to meet the facts."""
