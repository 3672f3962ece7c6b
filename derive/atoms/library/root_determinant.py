"""-(det M)^(1/n), for M ⪰ 0 with n rows."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Expr, S, cancel

from derive.algebra import (
    Determinant,
    Relation,
    semidefinite,
)
from derive.atoms.atom import (
    Cone,
    Match,
)
from derive.atoms.library.mean_of_entries import MeanOfEntries
from derive.atoms.scope import Scope
from derive.atoms.spectral import Spectral, triangular_bound


class RootDeterminant(Spectral):
    name = "negative root of the determinant"
    primitive = "neg_root_det"
    symmetric = (0,)
    vector = MeanOfEntries
    entrywise = False

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        base, power = product.as_base_exp()
        if isinstance(base, Determinant) and cancel(power * base.matrix.indices[0].range.size) == 1:
            return Match(cls.of(base.matrix), S.NegativeOne)
        return None

    def value(self) -> Expr:
        return -(Determinant(self.matrix) ** (1 / self.inner[0].range.size))

    def domain(self) -> tuple[Relation, ...]:
        return (semidefinite(self.matrix),)

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        diagonal, k, cones = triangular_bound(self.matrix, new)
        return cones + self.on_values(diagonal, k).epigraph(t, new)
