"""|u|^p, for p > 1."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Expr, S, factor

from derive.algebra import (
    Abs,
    Relation,
    Sign,
    Sum,
)
from derive.atoms.atom import (
    Atom,
    Cone,
    Conjugate,
    Match,
    away_from_zero,
    power_cone,
)
from derive.atoms.exponents import above_one, conjugate_exponent, is_above_one, may_be_above_one
from derive.atoms.scope import Scope


class AbsolutePower(Atom):
    name = "power of the absolute value"
    primitive = "abs_power"
    general = True

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        if not product.is_Pow:
            return None
        base, p = product.args
        if isinstance(base, Sum) and base.body.is_Pow and not is_above_one(p, scope):
            base, p = base ** (1 / base.body.exp), factor(p * base.body.exp)  # of a norm
        elif p in (2, 4, 8):
            return None  # squares need no power cone
        is_even = isinstance(base, Abs) or p.is_even or scope.facts.nonnegative(base)
        if not is_even or not may_be_above_one(p, scope):
            return None
        return Match(cls((base.args[0] if isinstance(base, Abs) else base,), parameters=(p,)))

    def value(self) -> Expr:
        return Abs(self.u) ** self.parameters[0]

    def needs(self, scope: Scope) -> tuple[Relation, ...]:
        return above_one(self.parameters[0], scope)

    def monotonicity(self, k: int, scope: Scope) -> int:
        return away_from_zero(self.u, scope)

    def slopes(self) -> tuple[Expr, ...]:
        (p,) = self.parameters
        return (p * Sign(self.u) * Abs(self.u) ** (p - 1),)

    def conjugate(self, v: Sequence[Expr], c: Expr, scope: Scope) -> Conjugate:
        (p,) = self.parameters
        q = conjugate_exponent(p)
        constant, varying = scope.split(c)
        scale = factor(p - 1) * p**-q * constant ** factor(1 - q)
        return Conjugate(scale * Abs(v[0]) ** q * varying ** factor(1 - q))

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        return power_cone(t, S.One, self.u, 1 / self.parameters[0])
