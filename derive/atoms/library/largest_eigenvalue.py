"""The largest eigenvalue of a symmetric matrix. The least is -λ_max(-M)."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Expr

from derive.algebra import (
    Delta,
    LargestEigenvalue,
)
from derive.atoms.atom import (
    Cone,
    Match,
    semidefinite_cone,
)
from derive.atoms.library.largest_entry import LargestEntry
from derive.atoms.scope import Scope
from derive.atoms.spectral import Spectral


class TopEigenvalue(Spectral):
    name = "largest eigenvalue"
    symmetric = (0,)
    vector = LargestEntry
    entrywise = False

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        return Match(cls.of(product.matrix)) if isinstance(product, LargestEigenvalue) else None

    def value(self) -> Expr:
        return LargestEigenvalue(self.matrix)

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        return semidefinite_cone(self.array(t * Delta(*self.inner) - self.u))
