"""The largest singular value."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Expr

from derive.algebra import (
    Delta,
    Over,
    SpectralNorm,
    transposed,
)
from derive.atoms.atom import (
    Cone,
    Match,
    semidefinite_cone,
)
from derive.atoms.library.norm_inf import NormInf
from derive.atoms.scope import Scope
from derive.atoms.spectral import Spectral


class NormSpectral(Spectral):
    name = "spectral norm"
    vector = NormInf
    entrywise = False

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        return Match(cls.of(product.matrix)) if isinstance(product, SpectralNorm) else None

    def value(self) -> Expr:
        return SpectralNorm(self.matrix)

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        first, last = (Over(t * Delta(i, j), i, j) for i, j in ((i, i.fresh()) for i in self.inner))
        return semidefinite_cone(first, self.matrix, transposed(self.matrix), last)
