"""The lifting of a function of a vector to the eigenvalues or singular values of a matrix.

If f is symmetric in its entries, the conjugate of f(eigenvalues) is f*(eigenvalues), and its prox
applies that of f to the eigenvalues (Lewis, 1995 and 1996). Likewise for singular values, if f
also ignores signs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar, Self

from sympy import Add, Expr, Mul, Symbol, log

from derive.algebra import (
    Abs,
    Cases,
    Condition,
    Decomposition,
    Delta,
    Determinant,
    Entry,
    Index,
    MatrixPower,
    NuclearNorm,
    Over,
    Product,
    Relation,
    SpectralNorm,
    Sum,
    mentions,
    opened,
    rebuild,
    reindex,
    semidefinite,
    split_factors,
    total,
    transposed,
    uses,
)
from derive.atoms.atom import (
    Atom,
    Cone,
    Conjugate,
    semidefinite_cone,
)
from derive.atoms.scope import Scope

SPECTRUM = Symbol("(spectrum)")


class Spectral(Atom):
    """With inner = (r, c), the operand is M_rc. `vector` acts on its spectrum, or on each value."""

    vector: ClassVar[type[Atom]]
    entrywise: ClassVar[bool] = True

    @classmethod
    def of(cls, matrix: Over) -> Self:
        body, inner = opened(matrix)
        return cls((body,), inner)

    @property
    def matrix(self) -> Over:
        return self.array(self.u)

    def on_values(self, value: Expr, k: Index) -> Atom:
        return self.vector((value,), () if self.entrywise else (k,))

    def facing(self, k: int, scope: Scope) -> int:
        index = self.inner[1]
        return self.on_values(Entry(SPECTRUM, index), index).monotonicity(0, scope)

    def conjugate(self, v: Sequence[Expr], c: Expr, scope: Scope) -> Conjugate:
        k = self.inner[1].fresh()
        value, matrix = Entry(SPECTRUM, k), self.array(v[0])
        found = self.on_values(value, k).conjugate([value], c, scope)
        terms = (total(t, k) if self.entrywise else t for t in Add.make_args(found.value))
        domain = tuple(_for_all_values(relation, matrix) for relation in found.domain)
        return Conjugate(_lifted(Add(*terms), matrix), domain)

    def prox(self, c: Expr) -> Expr | None:
        row, column = self.inner
        k = column.fresh()
        parts = ("singular_values", "left_vectors", "right_vectors")
        values, left, right = ("eigenvalues", *["eigenvectors"] * 2) if self.symmetric else parts
        moved = self.on_values(Decomposition(self.matrix, values, k), k).prox(c)
        if moved is None:
            return None
        vectors = (
            Decomposition(self.matrix, left, row, k),
            Decomposition(self.matrix, right, column, k),
        )
        return total(Mul(moved, *vectors), k)


def _scaled(value: Expr, matrix: Over) -> Over:
    """The matrix whose values are `value`, which is a multiple of those of `matrix`."""
    (own,) = (entry for entry in value.atoms(Entry) if entry.base == SPECTRUM)
    return Over(value / own * matrix.body, *matrix.indices)


def _lifted(expr: Expr, matrix: Over) -> Expr:
    """With each sum or product over the spectrum as the function of the matrix that it is."""
    if not mentions(expr, [SPECTRUM]):
        return expr
    if isinstance(expr, Product):
        return Determinant(_scaled(expr.body, matrix))
    if not isinstance(expr, Sum):
        return rebuild(expr, lambda part: _lifted(part, matrix))
    body, (k,) = expr.body, expr.indices
    if isinstance(body, log):
        return log(Determinant(_scaled(body.args[0], matrix)))
    if isinstance(body, Abs):
        return NuclearNorm(_scaled(body.args[0], matrix))
    base, power = body.as_base_exp()
    if power == -1:  # the sum has taken out the sign of what is negative definite
        return -total(MatrixPower(_scaled(-base, matrix), power, k, k), k)
    if power == 1:
        return total(reindex(matrix.body, dict.fromkeys(matrix.indices, k)), k)
    scale, own = split_factors(base, [k])
    sign = -1 if scale.could_extract_minus_sign() else 1
    return (sign * scale) ** power * total(MatrixPower(_scaled(sign * own, matrix), power, k, k), k)


def _for_all_values(relation: Relation, matrix: Over) -> Relation:
    if isinstance(relation.left, Abs):
        return Relation(SpectralNorm(matrix), relation.op, relation.right)
    if any(
        entry.base == SPECTRUM and uses(relation.left, entry.indices)
        for entry in relation.left.atoms(Entry)
    ):
        return semidefinite(_scaled(-relation.residual, matrix), strictly=relation.op in "<>")
    return relation.map(lambda side: _lifted(side, matrix))


def trace_of_power(product: Expr, power: Expr) -> Over | None:
    """The M of tr(M^power)."""
    body = product.body if isinstance(product, Sum) and len(product.indices) == 1 else None
    is_trace = isinstance(body, MatrixPower) and body.indices == product.indices * 2
    is_trace = is_trace and body.power == power and not uses(body.matrix, product.indices)  # type: ignore[union-attr]
    return body.matrix if body is not None and is_trace else None


def triangular_bound(matrix: Over, new: Callable[..., Expr]) -> tuple[Expr, Index, list[Cone]]:
    """d_k and cones that allow its product to reach the determinant, and no more.

    For a triangular T with the diagonal d: M ⪰ T diag(d)^-1 T^T, whose determinant is that product.
    """
    r, c = matrix.indices
    free = new(r, c)
    lower = Over(Cases((1, Condition(r, ">=", c)), (0,)) * free, r, c)
    diagonal = reindex(free, {c: r})
    corner = Over(Delta(r, c) * diagonal, r, c)
    return diagonal, r, semidefinite_cone(matrix, lower, transposed(lower), corner)
