"""-sqrt(t) tr(M^(1/2)), for M ⪰ 0 and t >= 0: in the dual of a bound on the trace of an inverse."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Expr, S, sqrt

from derive.algebra import Delta, Relation, Sum, opened, reindex, semidefinite, total
from derive.atoms.atom import (
    DECREASING,
    Atom,
    Cone,
    Conjugate,
    Match,
    nonnegative,
    semidefinite_cone,
)
from derive.atoms.library.trace_root import TraceRoot
from derive.atoms.scope import Scope, factor_of
from derive.atoms.spectral import trace_of_power


class TraceRootPerspective(Atom):
    name = "perspective of the trace of the root"
    primitive = "neg_trace_root_perspective"
    symmetric = (0,)

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        found = factor_of(product, Sum)
        matrix = trace_of_power(found[0], S.Half) if found else None
        if found is None or matrix is None or found[1].as_base_exp()[1] != S.Half:
            return None
        body, inner = opened(matrix)
        return Match(cls((body, found[1].base), inner), S.NegativeOne)

    def value(self) -> Expr:
        return sqrt(self.operands[1]) * TraceRoot((self.u,), self.inner).value()

    def domain(self) -> tuple[Relation, ...]:
        return semidefinite(self.array(self.u)), Relation(self.operands[1], ">=")

    def facing(self, k: int, scope: Scope) -> int:
        return DECREASING

    def conjugate(self, v: Sequence[Expr], c: Expr, scope: Scope) -> Conjugate:
        plain = TraceRoot((self.u,), self.inner).conjugate(v[:1], c, scope)
        return Conjugate(S.Zero, (Relation(plain.value, "<=", -v[1]), *plain.domain))

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        r, c = self.inner
        root, corner = (
            self.array(new(r, c, symmetric=True)),
            self.array(self.operands[1] * Delta(r, c)),
        )
        cones = semidefinite_cone(self.array(self.u), root, root, corner)
        return cones + nonnegative(t + total(reindex(root.body, {c: r}), r))
