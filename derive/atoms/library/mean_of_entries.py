"""-(u_1 ... u_n)^(1/n), for u >= 0."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Expr, S, cancel

from derive.algebra import (
    Product,
    Relation,
    opened,
    total,
)
from derive.atoms.atom import (
    DECREASING,
    Atom,
    Cone,
    Conjugate,
    Match,
    exponential,
    nonnegative,
)
from derive.atoms.scope import Scope


class MeanOfEntries(Atom):
    name = "negative geometric mean of the entries"
    primitive = "neg_mean_of_entries"

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        base, power = product.as_base_exp()
        if not isinstance(base, Product) or base.indices[1:]:
            return None
        body, inner = opened(base.args[0])
        is_mean = cancel(power * inner[0].range.size) == 1
        return Match(cls((body,), inner), S.NegativeOne) if is_mean else None

    def value(self) -> Expr:
        return -(Product(self.array(self.u)) ** (1 / self.inner[0].range.size))

    def domain(self) -> tuple[Relation, ...]:
        return (Relation(self.u, ">="),)

    def monotonicity(self, k: int, scope: Scope) -> int:
        return DECREASING

    def conjugate(self, v: Sequence[Expr], c: Expr, scope: Scope) -> Conjugate:
        bound = Relation(-self.on(-v[0]).value(), ">=", c / self.inner[0].range.size)
        return Conjugate(S.Zero, (bound, Relation(-v[0], ">=")))

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        # g is at most the mean just if the sum of g log(u_k / g) is at least 0.
        mean, each = new(), new(*self.inner)
        return exponential(each, mean, self.u) + nonnegative(total(each, *self.inner), t + mean)
