"""Building sums. The author's grouping is kept; only Kronecker deltas are collapsed."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Add, Expr, Mul, S

from derive.algebra.binding import at, avoiding, free_indices, reindex, uses
from derive.algebra.nodes import Delta, Index, MatrixPower, Over, Sum


def total(body: Expr, *indices: Index) -> Expr:
    """The sum of `body` over `indices`, with constant factors in front."""
    body = S(body)
    for index in indices:
        rest = [i for i in indices if i != index]
        if not uses(body, [index]):
            return total(index.range.size * body, *rest)
        collapsed = _collapse(body, index)
        if collapsed is not None:
            return total(collapsed, *rest)
    if not indices:
        return body
    outside, inside = split_factors(body, indices)
    if inside.is_Add and all(term.as_coeff_Mul()[0] < 0 for term in inside.args):
        outside, inside = -outside, -inside
    return outside * Sum(Over(inside, *indices))


def split_factors(product: Expr, indices: Sequence[Index]) -> tuple[Expr, Expr]:
    """The factors without any of `indices`, and the others."""
    factors = Mul.make_args(product)
    inside = [factor for factor in factors if uses(factor, indices)]
    return Mul(*(factor for factor in factors if factor not in inside)), Mul(*inside)


def nested(product: Expr, indices: Sequence[Index]) -> Expr:
    """The sum of a product, with each index summed over as few factors as possible."""
    left = list(indices)
    while left:
        factors = Mul.make_args(product)
        reach = {i: tuple(f for f in factors if uses(f, [i])) for i in left}
        least = min(reversed(left), key=lambda i: len(reach[i]))
        together = [i for i in left if reach[i] == reach[least]]
        product = total(product, *together)
        left = [i for i in left if i not in together]
    return product


def partner(factor: Expr, index: Index) -> Index | None:
    """j, if `factor` is the delta of `index` and an index j over the same range."""
    if isinstance(factor, Delta) and index in factor.args:
        (other,) = set(factor.args) - {index}
        if isinstance(other, Index) and other.range == index.range:
            return other
    return None


def _collapse(body: Expr, index: Index) -> Expr | None:
    """sum_i delta_ij f(i) = f(j), wherever the delta stands as a factor of a summand."""
    if not _has_delta(body, index):
        return None
    if body.is_Add:
        return Add(*(total(term, index) for term in body.args))
    factors = Mul.make_args(body)
    for factor in factors:
        if (other := partner(factor, index)) is not None:
            return reindex(body, {index: other})
    holder = next(factor for factor in factors if _has_delta(factor, index))
    rest = Mul(*(factor for factor in factors if factor is not holder))
    if holder.is_Add:
        return Add(*(total(rest * term, index) for term in holder.args))
    inner = avoiding(holder.args[0], [index, *free_indices(rest)])
    return total(total(rest * inner.body, index), *inner.indices)


def _has_delta(expr: Expr, index: Index) -> bool:
    if expr.is_Add or expr.is_Mul:
        return any(_has_delta(arg, index) for arg in expr.args)
    if isinstance(expr, Sum):
        return index not in expr.indices and _has_delta(expr.body, index)
    return partner(expr, index) is not None


def matrix_power(matrix: Over, power: Expr, row: Index, column: Index) -> Expr:
    """An entry of a power of a matrix, with scalar factors and powers of powers taken out."""
    scale, body = split_factors(matrix.body, matrix.indices)
    if scale.could_extract_minus_sign() and not S(power).is_integer:  # a root keeps its sign inside
        scale, body = -scale, -body
    if isinstance(body, MatrixPower) and body.indices == matrix.indices:
        return scale**power * matrix_power(body.matrix, body.power * power, row, column)
    if power == 1:
        return at(matrix, (row, column))
    if body == Delta(*matrix.indices):
        return scale**power * Delta(row, column)
    return scale**power * MatrixPower(Over(body, *matrix.indices), power, row, column)
