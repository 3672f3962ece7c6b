"""The sum of the singular values."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Add, Expr

from derive.algebra import (
    NuclearNorm,
    Over,
    reindex,
    total,
    transposed,
)
from derive.atoms.atom import (
    Cone,
    Match,
    nonnegative,
    semidefinite_cone,
)
from derive.atoms.library.absolute import Absolute
from derive.atoms.scope import Scope
from derive.atoms.spectral import Spectral


class NormNuclear(Spectral):
    name = "nuclear norm"
    vector = Absolute

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        return Match(cls.of(product.matrix)) if isinstance(product, NuclearNorm) else None

    def value(self) -> Expr:
        return NuclearNorm(self.matrix)

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        pairs = [(i, i.fresh()) for i in self.inner]
        first, last = (Over(new(*pair, symmetric=True), *pair) for pair in pairs)
        traces = (
            total(reindex(m.body, {j: i}), i)
            for m, (i, j) in zip((first, last), pairs, strict=True)
        )
        cones = semidefinite_cone(first, self.matrix, transposed(self.matrix), last)
        return cones + nonnegative(2 * t - Add(*traces))
