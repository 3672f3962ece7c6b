"""u^T M^-1 u, for an M ≻ 0 that varies."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Expr, Mul, S

from derive.algebra import (
    Index,
    MatrixPower,
    Over,
    Relation,
    Sum,
    equal,
    opened,
    reindex,
    semidefinite,
    split_factors,
    swapped,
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
    semidefinite_cone,
)
from derive.atoms.scope import Scope


class MatrixFraction(Atom):
    """With inner = (r, c), the operands are u_r and M_rc."""

    name = "matrix fraction"
    primitive = "matrix_fraction"
    of_sums = True
    symmetric = (1,)

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        factors, bound = [product], list[Index]()
        while nested := [f for f in factors if isinstance(f, Sum) and _inverses(f, scope)]:
            body, indices = opened(nested[0].args[0])
            factors.remove(nested[0])
            factors, bound = [*factors, *Mul.make_args(body)], [*bound, *indices]
        inverse = next((f for f in factors if f in _inverses(f, scope)), None)
        if inverse is None or len({*inverse.indices} & {*bound}) < 2:
            return None
        (r, c), rest = inverse.indices, Mul(*factors) / inverse
        others, right = split_factors(rest, [c])
        weight, left = split_factors(others, [r])
        if uses(right, [r]) or uses(inverse.matrix, (r, c)) or scope.varies(weight):
            return None
        if left == 1 or not equal(reindex(left, {r: c}), right, scope.facts):
            return None
        body, inner = opened(inverse.matrix)
        atom = cls((reindex(left, {r: inner[0]}), body), inner)
        return Match(atom, weight, summed=tuple(i for i in bound if i not in (r, c)))

    @property
    def matrix(self) -> Over:
        return self.array(self.operands[1])

    def image(self) -> Expr:
        """Entry r of M^-1 u."""
        r, k = self.inner[0], self.inner[1].fresh()
        return total(MatrixPower(self.matrix, -1, r, k) * reindex(self.u, {r: k}), k)

    def value(self) -> Expr:
        return total(self.u * self.image(), self.inner[0])

    def domain(self) -> tuple[Relation, ...]:
        return (semidefinite(self.matrix, strictly=True),)

    def facing(self, k: int, scope: Scope) -> int:
        return DECREASING if k else NEITHER

    def slopes(self) -> tuple[Expr, ...]:
        return 2 * self.image(), -self.image() * swapped(self.image(), self.inner)

    def conjugate(self, v: Sequence[Expr], c: Expr, scope: Scope) -> Conjugate:
        side = Over(v[0] / 2, self.inner[0])
        return Conjugate(S.Zero, (semidefinite(self.array(-v[1]), side, side, Over(c)),))

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        side = Over(self.u, self.inner[0])
        return semidefinite_cone(self.matrix, side, side, Over(t))


def _inverses(expr: Expr, scope: Scope) -> list[MatrixPower]:
    return [each for each in expr.atoms(MatrixPower) if each.power == -1 and scope.varies(each)]
