"""The p-norm, for p > 1. Its dual is the norm with the conjugate exponent."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Expr, S, cancel

from derive.algebra import (
    Abs,
    Relation,
    Sum,
    opened,
    total,
)
from derive.atoms.atom import (
    Atom,
    Cone,
    Conjugate,
    Match,
    away_from_zero,
    nonnegative,
    power_cone,
)
from derive.atoms.exponents import above_one, conjugate_exponent, may_be_above_one
from derive.atoms.scope import Scope


class NormP(Atom):
    name = "p-norm"
    primitive = "norm_p"

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        base, power = product.as_base_exp()
        if not isinstance(base, Sum) or not base.body.is_Pow:
            return None
        body, inner = opened(base.args[0])
        u, p = body.as_base_exp()
        if p == 2 or cancel(p * power) != 1 or not may_be_above_one(p, scope):
            return None
        if isinstance(u, Abs):
            return Match(cls(u.args, inner, (p,)))
        return Match(cls((u,), inner, (p,))) if p.is_even or scope.facts.nonnegative(u) else None

    def length(self, u: Expr, p: Expr) -> Expr:
        return total(Abs(u) ** p, *self.inner) ** (1 / p)

    def value(self) -> Expr:
        return self.length(self.u, self.parameters[0])

    def needs(self, scope: Scope) -> tuple[Relation, ...]:
        return above_one(self.parameters[0], scope)

    def monotonicity(self, k: int, scope: Scope) -> int:
        return away_from_zero(self.u, scope)

    def conjugate(self, v: Sequence[Expr], c: Expr, scope: Scope) -> Conjugate:
        dual = self.length(v[0], conjugate_exponent(self.parameters[0]))
        return Conjugate(S.Zero, (Relation(dual, "<=", c),))

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        # The shares |u_k|^p / t^(p - 1) sum to at most t.
        share = new(*self.inner)
        cones = power_cone(share, t, self.u, 1 / self.parameters[0])
        return cones + nonnegative(t - total(share, *self.inner))
