"""-log det M, for M ≻ 0."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Expr, S, log

from derive.algebra import (
    Determinant,
    MatrixPower,
    Relation,
    semidefinite,
    total,
)
from derive.atoms.atom import (
    Cone,
    Match,
    nonnegative,
)
from derive.atoms.library.logarithm import Logarithm
from derive.atoms.scope import Scope
from derive.atoms.spectral import Spectral, triangular_bound


class LogDeterminant(Spectral):
    name = "negative log-determinant"
    primitive = "neg_log_det"
    symmetric = (0,)
    vector = Logarithm

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        if isinstance(product, log) and isinstance(product.args[0], Determinant):
            return Match(cls.of(product.args[0].matrix), S.NegativeOne)
        return None

    def value(self) -> Expr:
        return -log(Determinant(self.matrix))

    def domain(self) -> tuple[Relation, ...]:
        return (semidefinite(self.matrix, strictly=True),)

    def slopes(self) -> tuple[Expr, ...]:
        return (-MatrixPower(self.matrix, -1, *self.inner),)

    def maximiser(self, v: Expr, c: Expr) -> Expr:
        return c * MatrixPower(self.array(-v), -1, *self.inner)

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        diagonal, k, cones = triangular_bound(self.matrix, new)
        each = new(k)
        return (
            cones
            + self.on_values(diagonal, k).epigraph(each, new)
            + nonnegative(t - total(each, k))
        )
