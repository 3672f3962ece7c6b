"""Methods for a loss on each row of one matrix: their choice and their formulas."""

from __future__ import annotations

from derive.duality.results import Derivation
from derive.lowering.algorithms import NotApplicable
from derive.lowering.rowwise.choice import choose
from derive.lowering.rowwise.formulas import lower_method
from derive_numeric.specification import Method


def rowwise_methods(derivation: Derivation, method: str = "auto") -> list[Method]:
    """The methods to try in turn, for "auto", "newton" or "coordinate". Empty if none fits."""
    try:
        return [lower_method(derivation, choice) for choice in choose(derivation, method)]
    except NotApplicable:
        return []


def why_not(derivation: Derivation, method: str) -> str:
    """Why there is no row-wise method, as a clause. Empty if there is one."""
    try:
        choose(derivation, method)
    except NotApplicable as reason:
        return str(reason)
    return ""
