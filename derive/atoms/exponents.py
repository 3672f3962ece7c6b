"""What the powers and the p-norm share: exponents above 1, and their conjugates."""

from __future__ import annotations

from sympy import Expr, S, Symbol, factor

from derive.algebra import Relation, free_indices
from derive.atoms.scope import Scope


def conjugate_exponent(p: Expr) -> Expr:
    """The q with 1/p + 1/q = 1."""
    return factor(p / (p - 1))


def is_above_one(p: Expr, scope: Scope) -> bool:
    return scope.facts.positive(factor(p - 1)) or scope.facts.positive(p - 1)


def may_be_above_one(p: Expr, scope: Scope) -> bool:
    """Whether it is known to be, or is a datum of which that can be assumed."""
    if scope.varies(p) or free_indices(p):
        return False
    return is_above_one(p, scope) or (isinstance(p, Symbol) and not scope.facts.nonnegative(1 - p))


def above_one(p: Expr, scope: Scope) -> tuple[Relation, ...]:
    return () if is_above_one(p, scope) else (Relation(p, ">", S.One),)
