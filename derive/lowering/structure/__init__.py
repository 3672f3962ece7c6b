"""The structured methods: recognised in a derivation, and filled with its formulas."""

from __future__ import annotations

from derive.duality.results import Derivation
from derive.lowering.structure.choice import choose
from derive.lowering.structure.filling import filled
from derive.lowering.structure.layout import Misfit
from derive_numeric.specification import Method


def structured_methods(derivation: Derivation, method: str = "auto") -> list[Method]:
    """The methods to try in turn, for "auto", "newton" or "coordinate". Empty if none fits."""
    try:
        return [filled(derivation, choice) for choice in choose(derivation, method)]
    except Misfit:
        return []


def misfit(derivation: Derivation, method: str) -> str:
    """Why there is no structured method, as a clause. Empty if there is one."""
    try:
        choose(derivation, method)
    except Misfit as reason:
        return str(reason)
    return ""
