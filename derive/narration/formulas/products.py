"""Factors that share indices, as a product of vectors and matrices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sympy import Expr

from derive.algebra import Entry, Index, Sum, free_indices
from derive.narration.formulas.ordering import comes_first
from derive.narration.formulas.pieces import ONES, NoArrayForm, Piece, Precedence, multiplied
from derive.narration.formulas.spelling import indexed, quantity_of, spelled
from derive_reports.formula import MathNode, Operator, call, fenced, joined, row

if TYPE_CHECKING:
    from derive.narration.formulas.writer import Hidden, Writer


def chain(writer: Writer, factors: Sequence[Expr], summed: Hidden, hidden: Hidden) -> Piece:
    """The sum over `summed` of the factors, if each index ties one factor to the next."""
    running = (*summed, *hidden)
    ends = {factor: [i for i in free_indices(factor) if i in running] for factor in factors}
    if len(hidden) > 2 or not factors:
        raise NoArrayForm
    if not summed and len(factors) == 1:
        return writer.write(factors[0], hidden)
    if not hidden:
        return _scalar(writer, ends, summed)
    links = _links(writer, ends, hidden[0], hidden[1:], summed)
    if ends and len(hidden) == 2:  # an outer product
        links.append(writer.transposed(multiplied(_links(writer, ends, hidden[1], (), summed))))
    if ends:
        raise NoArrayForm
    return multiplied(links)


def _links(
    writer: Writer, ends: dict[Expr, list[Index]], start: Index, goal: Hidden, summed: Hidden
) -> list[Piece]:
    """Walk from an index through matrices to a vector, or to `goal`. Uses up `ends`."""
    holders = [factor for factor, indices in ends.items() if start in indices]
    if not holders and start in summed and not goal:
        return [ONES]
    if len(holders) != 1:
        raise NoArrayForm
    onward = [index for index in ends.pop(holders[0]) if index != start]
    if len(onward) > 1 or not set(onward) <= {*summed, *goal}:
        raise NoArrayForm
    link = _closed(writer.write(holders[0], (start, *onward)))
    if onward and onward[0] in summed:
        return [link, *_links(writer, ends, onward[0], goal, summed)]
    if bool(ends) != (bool(goal) and not onward):  # only an outer product leaves factors over
        raise NoArrayForm
    return [link]


def _closed(piece: Piece) -> Piece:
    """A factor with a scalar in front keeps its brackets inside a product of matrices."""
    scaled = piece.level == Precedence.SCALED
    return Piece(fenced(piece.body), negative=piece.negative) if scaled else piece


def _scalar(writer: Writer, ends: dict[Expr, list[Index]], summed: Hidden) -> Piece:
    vectors = [factor for factor, indices in ends.items() if len(indices) == 1]
    if len(ends) == 2 and len(summed) == 2 and all(len(x) == 2 for x in ends.values()):
        one, other = _in_order(writer, list(ends))
        axes = tuple(ends[one])
        if writer.problem.notation.trace:
            left, right = writer.write(one, axes[::-1]), writer.write(other, axes)
            product = multiplied([_closed(left), _closed(right)])
            return Piece(call(Operator("tr"), product.body), Precedence.POWER, product.negative)
        return _angle(writer.write(one, axes), writer.write(other, axes))
    if len(ends) == 1 and len(summed) == 1:
        return multiplied([writer.transposed(ONES), _closed(writer.write(vectors[0], summed))])
    if len(vectors) != 2:
        raise NoArrayForm
    first, last = _in_order(writer, vectors)
    start = ends.pop(first)[0]
    if len(summed) == 1 and len(ends) == 1 and not isinstance(last, Sum):
        return inner_product(writer, first, last, start)
    left = writer.transposed(writer.write(first, (start,)))
    return multiplied([left, *_links(writer, ends, start, (), summed)])


def _in_order(writer: Writer, pair: Sequence[Expr]) -> Sequence[Expr]:
    return (
        pair if comes_first(writer.problem, pair[0], pair[1], list(writer.letters)) else pair[::-1]
    )


def _angle(left: Piece, right: Piece) -> Piece:
    return Piece(fenced(joined([left.formula, right.formula]), "<"))


def inner_product(writer: Writer, first: Expr, second: Expr, index: Index) -> Piece:
    if kernel := kernel_value(writer, first, second, index):
        return kernel
    left, right = (writer.write(vector, (index,)) for vector in (first, second))
    if writer.problem.notation.inner == "angle":
        return _angle(left, right)
    if writer.problem.notation.inner == "dot":
        dotted = row(left.within(Precedence.POWER), "cdot", right.within(Precedence.POWER))
        return Piece(dotted, Precedence.SUM if len(writer.letters) > 1 else Precedence.PRODUCT)
    return multiplied([writer.transposed(left), _closed(right)])


def kernel_value(writer: Writer, first: Expr, second: Expr, index: Index) -> Piece | None:
    """K(x_i, x_j) for the inner product of two samples, where a kernel is wanted."""
    if not all(
        is_sample(writer, x, index) and x.base.name == writer.kernel for x in (first, second)
    ):
        return None
    rows = sorted((first.indices[0], second.indices[0]), key=writer.rows.__contains__)
    samples = (sample(writer, index) for index in rows)
    return Piece(call(writer.problem.notation.kernel, *samples))


def sample(writer: Writer, index: Index) -> MathNode:
    """A row of the kernel's data: x_i, X_{i,:}, or the name that stands for a new row."""
    if index in writer.rows:
        return writer.rows[index]
    quantity = quantity_of(writer.problem, writer.kernel)
    if quantity.shown == 1:
        return indexed(quantity, [writer.letters[index]])
    return spelled(quantity.spelling, [writer.letters[index], row(":")])


def is_sample(writer: Writer, vector: Expr, index: Index) -> bool:
    """Whether this is a row of data such as x_i, whose entries the index runs along."""
    if (
        not isinstance(vector, Entry)
        or vector.indices[1:] != (index,)
        or index == vector.indices[0]
    ):
        return False
    quantity = quantity_of(writer.problem, vector.base.name)
    return quantity.role == "data" and (quantity.shown == 1 or quantity.name == writer.kernel)
