"""Which symbols vary, and what is known of the others."""

from __future__ import annotations

import math
from dataclasses import dataclass

from sympy import Expr, Mul, Symbol

from derive.algebra import Entry, Facts, Over, Sum, mentions, ratio


@dataclass(frozen=True)
class Scope:
    unknowns: frozenset[Symbol]
    facts: Facts

    def varies(self, expr: Expr) -> bool:
        return mentions(expr, self.unknowns)

    def split(self, product: Expr) -> tuple[Expr, Expr]:
        """The constant factors, and the varying ones."""
        factors = Mul.make_args(product)
        constant = Mul(*(f for f in factors if not self.varies(f)))
        return constant, Mul(*(f for f in factors if self.varies(f)))

    def degree(self, expr: Expr) -> float:
        """As a polynomial in the unknowns, without cancelling; infinite if it is none."""
        if not self.varies(expr):
            return 0
        if isinstance(expr, Symbol | Entry):
            return 1
        if isinstance(expr, Sum):
            return self.degree(expr.body)
        if expr.is_Add:
            return max(map(self.degree, expr.args))
        if expr.is_Mul:
            return sum(map(self.degree, expr.args))
        if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
            return int(expr.exp) * self.degree(expr.base)
        return math.inf

    def affine(self, expr: Expr) -> bool:
        return self.degree(expr.body if isinstance(expr, Over) else expr) <= 1

    def ratio(self, expr: Expr, unit: Expr) -> Expr | None:
        return ratio(expr, unit, self.unknowns, self.facts)

    def fraction(self, product: Expr) -> tuple[Expr, Expr]:
        """Numerator and denominator, where only varying factors count as a denominator."""
        factors = Mul.make_args(product)
        under = [f for f in factors if f.is_Pow and f.exp.is_negative and self.varies(f)]
        return Mul(*(f for f in factors if f not in under)), Mul(*(1 / f for f in under))


def factor_of(product: Expr, kind: type) -> tuple[Expr, Expr] | None:
    """The one factor of this type, and the product of the others."""
    factors = Mul.make_args(product)
    found = [factor for factor in factors if isinstance(factor, kind)]
    return (found[0], Mul(*(f for f in factors if f != found[0]))) if len(found) == 1 else None
