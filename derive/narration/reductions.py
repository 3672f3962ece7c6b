"""Sums and maxima over indices: as norms, as products of matrices, or with their indices."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from typing import TYPE_CHECKING

from sympy import Expr, Mul, S

from derive.algebra import (
    Abs,
    Cases,
    Condition,
    Delta,
    Entry,
    Index,
    MaxOver,
    Nonzero,
    Over,
    Range,
    Relation,
    Sum,
    avoiding,
    free_indices,
    mostly_negative,
    reindex,
    total,
    uses,
)
from derive.narration import products
from derive.narration.ordering import as_in_entries
from derive.narration.pieces import Level, NoArrayForm, Piece, raised
from derive.narration.spelling import is_lettered
from derive_reports.formula import (
    Formula,
    Fraction,
    Operator,
    Part,
    Script,
    core,
    fenced,
    items,
    row,
    script,
)

if TYPE_CHECKING:
    from derive.narration.writer import Hidden, Writer


def is_tall(piece: Piece) -> bool:
    return any(core(x) == Operator("sum") or isinstance(x, Fraction) for x in items(piece.body))


def summation(writer: Writer, expr: Sum, hidden: Hidden) -> Piece:
    """Hide as many of the sum's indices as the author hides and vector notation can carry."""
    array = avoiding(expr.args[0], hidden)
    if shifted := _shifted(writer, array, hidden):
        return shifted
    if restricted := _restricted(writer, array, hidden):
        return restricted
    for summed in _choices(writer, array):
        shown = [index for index in as_in_entries(array.body, array.indices) if index not in summed]
        inner = writer.hiding(summed).showing(shown)
        with suppress(NoArrayForm):
            body = _contracted(inner, array.body, summed, hidden)
            return _under_signs(inner, shown, body) if shown else body
    raise NoArrayForm


def _choices(writer: Writer, array: Over) -> Iterator[Hidden]:
    wished = [index for index in array.indices if writer.hides(array.body, index)][:4]
    for count in range(len(wished), -1, -1):
        yield from combinations(wished[::-1], count)


def _sum_sign(writer: Writer, index: Index, low: Expr, high: Expr) -> Formula:
    below = row(writer.letters[index], "=", writer.formula(low))
    return script(
        Operator("sum", whole=Range(low, high) == index.range), below, writer.formula(high)
    )


def _under_signs(writer: Writer, indices: list[Index], body: Piece) -> Piece:
    signs = [_sum_sign(writer, i, i.range.first, i.range.last) for i in indices]
    return Piece(row(*signs, body.within(Level.OPEN, signed=False)), Level.OPEN, body.negative)


def _contracted(writer: Writer, body: Expr, summed: Hidden, hidden: Hidden) -> Piece:
    if not summed:
        return writer.write(body, hidden)
    arrays = [factor for factor in Mul.make_args(body) if uses(factor, (*summed, *hidden))]
    scalars = [factor for factor in Mul.make_args(body) if factor not in arrays]
    if len(arrays) == 1 and not hidden:
        return writer.scaled(scalars, _of_one_array(writer, arrays[0], summed))
    return writer.scaled(scalars, products.chain(writer, arrays, summed, hidden))


def _of_one_array(writer: Writer, body: Expr, summed: Hidden) -> Piece:
    if body.is_Pow and body.exp == 2:
        return _squared_norm(writer, body.base, summed)
    if isinstance(body, Abs | Nonzero) and len(summed) == 1:
        return norm(writer, body.args[0], summed, int(isinstance(body, Abs)))
    if is_lettered(writer.problem, summed[0].range):
        raise NoArrayForm  # who runs an index over this range writes a sum, not 1^T x
    return products.chain(writer, [body], summed, ())


def _squared_norm(writer: Writer, entry: Expr, summed: Hidden) -> Piece:
    if len(summed) > 1:
        return raised(norm(writer, entry, summed, "F"), 2)
    sample = products.is_sample(writer, entry, summed[0]) and entry.base.name == writer.kernel
    if sample:
        return products.inner_product(writer, entry, entry, summed[0])
    return raised(
        norm(writer, entry, summed, 2 if writer.problem.notation.square == "two" else None), 2
    )


def norm(writer: Writer, entry: Expr, along: Hidden, order: Part | None) -> Piece:
    if mostly_negative(entry) and not (entry.is_Add and writer.problem.notation.ordered(entry)):
        entry = -entry
    return Piece(script(fenced(_vector_or_row(writer, entry, along), "||"), order))


def _vector_or_row(writer: Writer, entry: Expr, along: Hidden) -> Formula:
    """The array itself, or a row of a matrix that has no other name: W_{j,:}."""
    if len(along) == 2:
        return least_transposed(writer, entry, along)[0].formula
    others = [index for index in free_indices(entry) if index not in along]
    if len(along) == 1 and len(others) == 1 and writer.hides(entry, others[0]):
        axes = (others[0], along[0])
        axes = entry.indices if isinstance(entry, Entry) and len(entry.indices) == 2 else axes
        with suppress(NoArrayForm):
            matrix = writer.hiding(others).write(entry, axes)
            places = [writer.letters[index] if index in others else row(":") for index in axes]
            return script(matrix.within(Level.ATOM), row(places[0], ",", places[1]))
    return writer.write(entry, along).formula


def least_transposed(writer: Writer, entry: Expr, along: Hidden) -> tuple[Piece, Hidden]:
    """An array and the order of its axes: a matrix the way round that takes fewer transposes."""

    def transposes(way: tuple[Piece, Hidden]) -> int:
        scripts = (item.sup for item in items(way[0].body) if isinstance(item, Script))
        return sum(above in (row("top"), row("T")) for above in scripts)

    ways = dict.fromkeys([along, along[::-1]])
    return min(((writer.write(entry, axes), axes) for axes in ways), key=transposes)


def euclidean_norm(writer: Writer, expr: Expr) -> Piece | None:
    """The norm whose square is `expr`."""
    if not (isinstance(expr, Sum) and expr.body.is_Pow and expr.body.exp == 2):
        return None
    if len(expr.indices) <= 2 and all(writer.hides(expr.body, index) for index in expr.indices):
        with suppress(NoArrayForm):
            order: Part = 2 if len(expr.indices) == 1 else "F"
            return norm(writer.hiding(expr.indices), expr.body.base, expr.indices, order)
    return None


def extremum(writer: Writer, expr: MaxOver, name: str = "max") -> Piece:
    body, indices = expr.body, expr.indices
    if name == "max" and isinstance(body, Abs) and len(indices) == 1:
        with suppress(NoArrayForm):
            if writer.hides(body, indices[0]):
                return norm(writer.hiding(indices), body.args[0], indices, "infty")
    inner = writer.showing(indices)
    signs = [
        script(
            Operator(name),
            row(
                inner.formula(i.range.first),
                "<=",
                inner.letters[i],
                "<=",
                inner.formula(i.range.last),
            ),
        )
        for i in indices
    ]
    return Piece(row(*signs, inner.write(body).within(Level.OPEN)), Level.OPEN)


def _shifted(writer: Writer, array: Over, hidden: Hidden) -> Piece | None:
    """sum_j δ(i + 1, j) x_j is x_{i+1}, where i + 1 never leaves the range of j."""
    for factor in Mul.make_args(array.body):
        for index in array.indices if isinstance(factor, Delta) else ():
            value = _solved(factor, index)
            if value is None or uses(value, (*array.indices, *hidden)):
                continue
            if _stays_in_range(value, index):
                rest = total(array.body / factor, *(i for i in array.indices if i != index))
                return writer.reading(index, writer.formula(value)).write(rest, hidden)
    return None


def _restricted(writer: Writer, array: Over, hidden: Hidden) -> Piece | None:
    """A factor that is 1 where j <= i and else 0 goes under the sign of the sum over j."""
    for mask in Mul.make_args(array.body):
        if not isinstance(mask, Cases) or [value for value, _ in mask.branches] != [1, 0]:
            continue
        (_, (test, *more)), _ = mask.branches
        if test.left not in array.indices:
            turned = Relation(test.left, test.op, test.right).mirrored()
            test = Condition(turned.left, turned.op, turned.right)
        if more or test.left not in array.indices or uses(mask, hidden):
            continue
        others = [index for index in array.indices if index != test.left]
        outer = [index for index in others if uses(mask, [index])]
        inner = writer.showing([*outer, test.left])
        rest = total(array.body / mask, *(index for index in others if index not in outer))
        body = inner.write(rest, hidden)
        sign = _restricted_sign(inner, test)
        under = row(sign, body.within(Level.OPEN, signed=False))
        return _under_signs(inner, outer, Piece(under, Level.OPEN, body.negative))
    return None


def _restricted_sign(writer: Writer, test: Condition) -> Formula:
    """Σ_{j=1}^i where the bound is an index over the same range, and else Σ_{j ≠ i}."""
    index, bound = test.left, test.right
    if test.op in ("<=", ">=") and isinstance(bound, Index) and bound.range == index.range:
        low, high = (index.range.first, bound) if test.op == "<=" else (bound, index.range.last)
        return _sum_sign(writer, index, low, high)
    return script(Operator("sum"), row(writer.formula(index), test.op, writer.formula(bound)))


def _solved(delta: Delta, index: Index) -> Expr | None:
    difference = delta.args[0] - delta.args[1]
    values = (index - sign * difference for sign in (1, -1))
    return next((value for value in values if not uses(value, [index])), None)


def _stays_in_range(value: Expr, index: Index) -> bool:
    """An affine value is extreme at the ends of its indices' ranges. Sizes are at least 1."""
    corners = [value]
    for free in free_indices(value):
        corners = [
            reindex(c, {free: e}) for c in corners for e in (free.range.first, free.range.last)
        ]
    margins = [m for c in corners for m in (c - index.range.first, index.range.last - c)]
    constant = not free_indices(value) and value.is_number  # who writes x_2 has n >= 2
    return constant or all(_at_least_zero(margin) for margin in margins)


def _at_least_zero(margin: Expr) -> bool:
    """For all sizes large enough that no range is empty."""
    constant, growing = S(margin).as_coeff_Add()
    return (
        constant >= 0
        if growing == 0
        else not any(c < 0 for c in growing.as_coefficients_dict().values())
    )
