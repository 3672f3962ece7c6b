"""|u|^p / t^(p - 1), for p > 1 and t >= 0: in the dual of a bound on a power."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Expr, Mul, S, cancel, factor

from derive.algebra import (
    Abs,
    Relation,
)
from derive.atoms.atom import (
    DECREASING,
    Atom,
    Cone,
    Conjugate,
    Match,
    away_from_zero,
    power_cone,
)
from derive.atoms.exponents import above_one, may_be_above_one
from derive.atoms.library.absolute_power import AbsolutePower
from derive.atoms.scope import Scope


class PowerPerspective(Atom):
    name = "perspective of a power"
    primitive = "power_perspective"
    general = True

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        factors = [each.as_base_exp() for each in Mul.make_args(product)]
        for (u, p), (t, power) in (factors, factors[::-1]) if len(factors) == 2 else ():
            is_even = isinstance(u, Abs) or p.is_even or scope.facts.nonnegative(u)
            if is_even and p != 2 and cancel(p + power) == 1 and may_be_above_one(p, scope):
                return Match(cls((u.args[0] if isinstance(u, Abs) else u, t), parameters=(p,)))
        return None

    def value(self) -> Expr:
        (u, t), (p,) = self.operands, self.parameters
        return Abs(u) ** p * t ** factor(1 - p)

    def needs(self, scope: Scope) -> tuple[Relation, ...]:
        return above_one(self.parameters[0], scope)

    def domain(self) -> tuple[Relation, ...]:
        return (Relation(self.operands[1], ">="),)

    def monotonicity(self, k: int, scope: Scope) -> int:
        return DECREASING if k else away_from_zero(self.u, scope)

    def conjugate(self, v: Sequence[Expr], c: Expr, scope: Scope) -> Conjugate:
        power = AbsolutePower(self.operands[:1], parameters=self.parameters)
        return Conjugate(S.Zero, (Relation(power.conjugate(v, c, scope).value, "<=", -v[1]),))

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        return power_cone(t, self.operands[1], self.u, 1 / self.parameters[0])
