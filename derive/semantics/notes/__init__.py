"""The formulas of some notes, with their names bound: calls, definitions, facts and ranks."""
