"""Methods for problems whose terms couple the weights: their choice and their formulas."""

from derive.lowering.coupled.choice import KINDS, choose, why_not
from derive.lowering.coupled.formulas import lower_method

__all__ = ["KINDS", "choose", "lower_method", "why_not"]
