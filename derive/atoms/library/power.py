"""u^p on u >= 0, for p < 0 or a fractional p > 1; and -u^p for 0 < p < 1."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Expr, S, factor

from derive.algebra import (
    Abs,
    Determinant,
    Product,
    Relation,
    free_indices,
    positive_part,
)
from derive.atoms.atom import (
    DECREASING,
    NEITHER,
    Atom,
    Cone,
    Conjugate,
    Match,
    nonnegative,
    power_cone,
)
from derive.atoms.exponents import above_one, conjugate_exponent, may_be_above_one
from derive.atoms.scope import Scope


class Power(Atom):
    """The parameters are p and its regime: -1 below 0, 0 between 0 and 1, and 1 above."""

    name = "power"
    primitive = "signed_power"
    general = True

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        if not product.is_Pow or scope.varies(product.exp) or free_indices(product.exp):
            return None
        base, p = product.args
        if p == S.Half or base.has(Determinant, Product):
            return None
        if scope.facts.positive(-p):
            return Match(cls((base,), parameters=(p, S.NegativeOne)))
        if scope.facts.positive(p) and scope.facts.positive(factor(1 - p)):
            return Match(cls((base,), parameters=(p, S.Zero)), S.NegativeOne)
        is_root = not p.is_integer and scope.affine(base) and may_be_above_one(p, scope)
        return Match(cls((base,), parameters=(p, S.One))) if is_root else None

    @property
    def regime(self) -> int:
        return int(self.parameters[1])

    def value(self) -> Expr:
        return (1 if self.regime else -1) * self.u ** self.parameters[0]

    def needs(self, scope: Scope) -> tuple[Relation, ...]:
        return above_one(self.parameters[0], scope) if self.regime > 0 else ()

    def domain(self) -> tuple[Relation, ...]:
        return (Relation(self.u, ">" if self.regime < 0 else ">="),)

    def monotonicity(self, k: int, scope: Scope) -> int:
        return NEITHER if self.regime > 0 else DECREASING

    def slopes(self) -> tuple[Expr, ...]:
        return (self.parameters[0] * self.value() / self.u,)

    def conjugate(self, v: Sequence[Expr], c: Expr, scope: Scope) -> Conjugate:
        p = self.parameters[0]
        q = conjugate_exponent(p)
        size, gain = -p if self.regime < 0 else p, p - 1 if self.regime else 1 - p
        constant, varying = scope.split(c)
        varying = Abs(varying) if varying != 1 and not self.regime else varying  # a perspective
        scale = factor(gain) * size**-q * constant ** factor(1 - q) * varying ** factor(1 - q)
        if self.regime > 0:
            return Conjugate(scale * positive_part(v[0]) ** q)
        return Conjugate(scale * (-v[0]) ** q, (Relation(-v[0], ">=" if self.regime else ">"),))

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        p = self.parameters[0]
        if self.regime < 0:
            return power_cone(t, self.u, S.One, 1 / (1 - p))
        if self.regime > 0:
            return power_cone(t, S.One, self.u, 1 / p) + nonnegative(self.u)
        root = new()
        return power_cone(self.u, S.One, root, p) + nonnegative(t + root)
