"""Sums and maxima over indices: as norms, as products of matrices, or with their indices."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from typing import TYPE_CHECKING

from sympy import Add, Expr, Mul, S, cancel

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
    Product,
    Range,
    Relation,
    Sum,
    avoiding,
    base_of,
    free_indices,
    mostly_negative,
    reindex,
    total,
    uses,
)
from derive.narration.formulas import matrices, products, sets
from derive.narration.formulas.ordering import as_in_entries
from derive.narration.formulas.pieces import NoArrayForm, Piece, Precedence, raised
from derive.narration.formulas.spelling import is_lettered
from derive.problem import Problem
from derive_reports.formula import (
    Fraction,
    MathNode,
    Operator,
    Part,
    Script,
    core,
    fenced,
    items,
    joined,
    row,
    script,
)

if TYPE_CHECKING:
    from derive.narration.formulas.writer import Hidden, Writer


def is_tall(piece: Piece) -> bool:
    return any(core(x) == Operator("sum") or isinstance(x, Fraction) for x in items(piece.body))


def summation(writer: Writer, expr: Sum, hidden: Hidden) -> Piece:
    """The sum, with as many indices hidden as the author hides and vector notation can carry."""
    array = avoiding(expr.args[0], hidden)
    if shifted := _shifted(writer, array, hidden, isinstance(expr, sets.Joined)):
        return shifted
    if restricted := _restricted(writer, array, hidden):
        return restricted
    if not hidden and (trace := matrices.trace(writer, array)):
        return trace
    for summed in _choices(writer, array):
        shown = [index for index in as_in_entries(array.body, array.indices) if index not in summed]
        inner = writer.hiding(summed).showing(shown)
        with suppress(NoArrayForm):
            body = _contracted(inner, array.body, summed, hidden)
            return _under_signs(inner, shown, body) if shown else body
    if array.body.is_Add:  # each term may have a matrix form of its own
        return writer.write(Add(*(total(term, *array.indices) for term in array.body.args)), hidden)
    raise NoArrayForm


def _choices(writer: Writer, array: Over) -> Iterator[Hidden]:
    wished = [index for index in array.indices if writer.hides(array.body, index)][:4]
    for count in range(len(wished), -1, -1):
        yield from combinations(wished[::-1], count)


def _sum_sign(writer: Writer, index: Index, low: Expr, high: Expr) -> MathNode:
    if name := sets.named_range(writer.problem, Range(low, high)):
        return script(Operator("sum"), row(writer.letters[index], "in", name))
    below = row(writer.letters[index], "=", writer.formula(low))
    return script(
        Operator("sum", whole=Range(low, high) == index.range), below, writer.formula(high)
    )


def _under_signs(writer: Writer, indices: list[Index], body: Piece) -> Piece:
    signs = [_sum_sign(writer, i, i.range.first, i.range.last) for i in indices]
    return Piece(
        row(*signs, body.within(Precedence.OPEN, signed=False)), Precedence.OPEN, body.negative
    )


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


def _vector_or_row(writer: Writer, entry: Expr, along: Hidden) -> MathNode:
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
            return script(matrix.within(Precedence.ATOM), row(places[0], ",", places[1]))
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


def p_norm(writer: Writer, base: Expr, power: Expr) -> Piece | None:
    """‖u‖_p, if base^power is that."""
    if not (isinstance(base, Sum) and base.body.is_Pow) or base.indices[1:]:
        return None
    inside, p = base.body.args
    if isinstance(inside, Abs) and cancel(p * power) == 1 and writer.hides(inside, *base.indices):
        with suppress(NoArrayForm):
            order = writer.exponent(p)
            return norm(writer.hiding(base.indices), inside.args[0], base.indices, order)
    return None


def product(writer: Writer, expr: Product) -> Piece:
    inner = writer.showing(expr.indices)
    signs = (
        script(
            Operator("prod"),
            row(inner.letters[i], "=", writer.formula(i.range.first)),
            writer.formula(i.range.last),
        )
        for i in expr.indices
    )
    return Piece(row(*signs, inner.write(expr.body).within(Precedence.OPEN)), Precedence.OPEN)


def extremum(writer: Writer, expr: MaxOver, name: str = "max") -> Piece:
    body, indices = expr.body, expr.indices
    if name == "max" and isinstance(body, Abs) and len(indices) == 1:
        with suppress(NoArrayForm):
            if writer.hides(body, indices[0]):
                return norm(writer.hiding(indices), body.args[0], indices, "infty")
    inner = writer.showing(indices)
    signs = [script(Operator(name), _between_ends(inner, index)) for index in indices]
    return Piece(row(*signs, inner.write(body).within(Precedence.OPEN)), Precedence.OPEN)


def _between_ends(writer: Writer, index: Index) -> MathNode:
    if name := sets.named_range(writer.problem, index.range):
        return row(writer.letters[index], "in", name)
    first, last = writer.formula(index.range.first), writer.formula(index.range.last)
    return row(first, "<=", writer.letters[index], "<=", last)


def _shifted(writer: Writer, array: Over, hidden: Hidden, is_joined: bool) -> Piece | None:
    """sum_j δ(i + 1, j) x_j is x_{i+1}, where i + 1 never leaves the range of j."""
    for factor in Mul.make_args(array.body):
        for index in array.indices if isinstance(factor, Delta) else ():
            value = solved(factor, index)
            if value is None or uses(value, (*array.indices, *hidden)):
                continue
            if (
                is_joined
                or isinstance(factor, sets.Pick)
                or stays_in_range(writer.problem, value, index)
            ):
                rest = total(array.body / factor, *(i for i in array.indices if i != index))
                return writer.reading(index, writer.formula(value)).write(rest, hidden)
    return None


def _restricted(writer: Writer, array: Over, hidden: Hidden) -> Piece | None:
    """A mask goes under the sign of the last sum whose index it has."""
    array = Over(sets.with_masks_in_front(writer.problem, array.body), *array.indices)
    masks = [m for m in sets.masks_in(writer.problem, array.body) if uses(m, array.indices)]
    masks = [mask for mask in masks if not uses(mask, hidden)]
    members = [index for mask in masks for index in sets.elements(writer.problem, mask)]
    shown = sorted((i for i in array.indices if uses(Mul(*masks), [i])), key=members.__contains__)
    if not masks:
        return None
    inner, signs = writer.showing(shown), []
    body = inner.write(
        total(
            array.body.xreplace(dict.fromkeys(masks, S.One)),
            *(i for i in array.indices if i not in shown),
        ),
        hidden,
    )
    while shown:
        own = [mask for mask in masks if uses(mask, shown[-1:])]
        tuples = (sets.elements(writer.problem, mask) for mask in own)
        whole = next(
            (each for each in tuples if each and set(each) == set(shown[-len(each) :])), ()
        )
        own = [mask for mask in masks if uses(mask, whole or shown[-1:])]
        own.sort(key=lambda mask: sets.elements(writer.problem, mask) != whole)
        signs.append(_restricted_sign(inner, shown[-1], own, bool(whole)))
        shown, masks = shown[: -max(1, len(whole))], [mask for mask in masks if mask not in own]
    return Piece(
        row(*signs[::-1], body.within(Precedence.OPEN, signed=False)),
        Precedence.OPEN,
        body.negative,
    )


def _restricted_sign(writer: Writer, index: Index, masks: list[Expr], is_member: bool) -> MathNode:
    """Σ_{j=1}^i, Σ_{j ∈ S}, Σ_{j ≠ i}, or Σ_{j : (i, j) ∈ E}."""
    if not masks:
        return _sum_sign(writer, index, index.range.first, index.range.last)
    if isinstance(masks[0], Cases) and not masks[1:]:
        (test,) = masks[0].branches[0][1]
        bound = Relation(test.left, test.op, test.right)
        bound = bound.mirrored() if bound.left != index and uses(bound.right, [index]) else bound
        is_alike = getattr(bound.right, "range", None) == index.range
        if bound.left == index and is_alike and bound.op in ("<=", ">="):
            ends = (
                (index.range.first, bound.right)
                if bound.op == "<="
                else (bound.right, index.range.last)
            )
            return _sum_sign(writer, index, *ends)
        masks = [Cases((1, Condition(bound.left, bound.op, bound.right)), (0,))]
    tests, letter = joined(sets.condition(writer, mask) for mask in masks), writer.letters[index]
    if not is_member and (name := sets.named_range(writer.problem, index.range)):
        return script(Operator("sum"), row(letter, "in", name, ":", tests))
    is_led = is_member or (items(tests)[0] == letter and not masks[1:])
    return script(Operator("sum"), tests if is_led else row(letter, ":", tests))


def solved(delta: Delta, index: Index) -> Expr | None:
    """The value of the index at which the delta is 1, if it has a formula."""
    difference = delta.args[0] - delta.args[1]
    values = (index - sign * difference for sign in (1, -1))
    return next((value for value in values if not uses(value, [index])), None)


def stays_in_range(problem: Problem, value: Expr, index: Index) -> bool:
    """Whether the value always lies in the index's range.

    An affine value is extreme at the ends of its indices' ranges. Sizes are at least 1.
    """
    if any(q.target == index.range and base_of(value) == q.symbol for q in problem.having("data")):
        return True
    corners, assumed = [value], [-each.residual for each in problem.assumptions if each.op == ">="]
    for free in free_indices(value):
        corners = [
            reindex(c, {free: e}) for c in corners for e in (free.range.first, free.range.last)
        ]
    margins = [m for c in corners for m in (c - index.range.first, index.range.last - c)]
    constant = not free_indices(value) and value.is_number  # who writes x_2 has n >= 2
    return constant or all(_at_least_zero(margin) or margin in assumed for margin in margins)


def _at_least_zero(margin: Expr) -> bool:
    """For all sizes large enough that no range is empty."""
    constant, growing = S(margin).as_coeff_Add()
    return (
        constant >= 0
        if growing == 0
        else not any(c < 0 for c in growing.as_coefficients_dict().values())
    )
