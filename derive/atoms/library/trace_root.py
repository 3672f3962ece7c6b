"""-tr(M^(1/2)), for M ⪰ 0: the conjugate of the trace of an inverse."""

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
from derive.atoms.library.square_root import SquareRoot
from derive.atoms.scope import Scope
from derive.atoms.spectral import Spectral, trace_of_power


class TraceRoot(Spectral):
    name = "negative trace of the root"
    primitive = "neg_trace_root"
    of_sums = True
    symmetric = (0,)
    vector = SquareRoot

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        matrix = trace_of_power(product, S.Half)
        return None if matrix is None else Match(cls.of(matrix), S.NegativeOne)

    def value(self) -> Expr:
        k = self.inner[0].fresh()
        return -total(MatrixPower(self.matrix, S.Half, k, k), k)

    def domain(self) -> tuple[Relation, ...]:
        return (semidefinite(self.matrix),)

    def slopes(self) -> tuple[Expr, ...]:
        return (-MatrixPower(self.matrix, -S.Half, *self.inner) / 2,)

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        r, c = self.inner
        bound, identity = self.array(new(r, c, symmetric=True)), self.array(Delta(r, c))
        trace = total(reindex(bound.body, {c: r}), r)
        return semidefinite_cone(self.matrix, bound, bound, identity) + nonnegative(t + trace)
