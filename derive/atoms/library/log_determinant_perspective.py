"""-t log det(M / t), for M ≻ 0 and t >= 0: in the dual of a bound on a log-determinant."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Expr, S, log

from derive.algebra import (
    Determinant,
    MatrixPower,
    Relation,
    opened,
    semidefinite,
    total,
    uses,
)
from derive.atoms.atom import (
    DECREASING,
    NEITHER,
    Atom,
    Cone,
    Conjugate,
    Match,
    exponential,
    nonnegative,
)
from derive.atoms.scope import Scope, factor_of
from derive.atoms.spectral import triangular_bound


class LogDeterminantPerspective(Atom):
    name = "log-determinant's perspective"
    primitive = "neg_log_det_perspective"
    symmetric = (0,)

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        found = factor_of(product, log)
        if not found or found[1] == 1 or not isinstance(found[0].args[0], Determinant):
            return None
        body, inner = opened(found[0].args[0].matrix)
        above, under = scope.fraction(body)
        is_scalar = under != 1 and not uses(under, inner) and scope.affine(under)
        scale = scope.ratio(found[1], under) if is_scalar else None
        return None if scale is None else Match(cls((above, under), inner), -scale)

    def value(self) -> Expr:
        u, t = self.operands
        return -t * log(Determinant(self.array(u / t)))

    def domain(self) -> tuple[Relation, ...]:
        return semidefinite(self.array(self.u), strictly=True), Relation(self.operands[1], ">=")

    def facing(self, k: int, scope: Scope) -> int:
        return NEITHER if k else DECREASING

    def slopes(self) -> tuple[Expr, ...]:
        t, size = self.operands[1], self.inner[0].range.size
        return -t * MatrixPower(self.array(self.u), -1, *self.inner), self.value() / t + size

    def conjugate(self, v: Sequence[Expr], c: Expr, scope: Scope) -> Conjugate:
        scaled, size = self.array(-v[0] / c), self.inner[0].range.size
        bound = Relation(v[1], "<=", c * log(Determinant(scaled)) + c * size)
        return Conjugate(S.Zero, (bound, semidefinite(self.array(-v[0]), strictly=True)))

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        diagonal, k, cones = triangular_bound(self.array(self.u), new)
        each = new(k)
        return (
            cones + exponential(each, self.operands[1], diagonal) + nonnegative(t + total(each, k))
        )
