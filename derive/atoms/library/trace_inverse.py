"""tr(M^-1), for M ≻ 0."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Expr, S

from derive.algebra import (
    Delta,
    MatrixPower,
    Relation,
    reindex,
    semidefinite,
    total,
)
from derive.atoms.atom import (
    Cone,
    Match,
    nonnegative,
    semidefinite_cone,
)
from derive.atoms.library.reciprocal import Reciprocal
from derive.atoms.scope import Scope
from derive.atoms.spectral import Spectral, trace_of_power


class TraceInverse(Spectral):
    name = "trace of the inverse"
    primitive = "trace_inverse"
    of_sums = True
    symmetric = (0,)
    vector = Reciprocal

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        matrix = trace_of_power(product, S.NegativeOne)
        return None if matrix is None else Match(cls.of(matrix))

    def value(self) -> Expr:
        k = self.inner[0].fresh()
        return total(MatrixPower(self.matrix, S.NegativeOne, k, k), k)

    def domain(self) -> tuple[Relation, ...]:
        return (semidefinite(self.matrix, strictly=True),)

    def slopes(self) -> tuple[Expr, ...]:
        return (-MatrixPower(self.matrix, -2, *self.inner),)

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        r, c = self.inner
        bound, identity = self.array(new(r, c, symmetric=True)), self.array(Delta(r, c))
        trace = total(reindex(bound.body, {c: r}), r)
        return semidefinite_cone(self.matrix, identity, identity, bound) + nonnegative(t - trace)
