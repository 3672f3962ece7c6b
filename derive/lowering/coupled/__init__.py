"""Methods for problems whose terms couple the weights: recognised, and filled with formulas."""

from derive.lowering.coupled.choice import choose, misfit
from derive.lowering.coupled.filling import filled

__all__ = ["choose", "filled", "misfit"]
