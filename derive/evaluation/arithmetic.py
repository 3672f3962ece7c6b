"""Sums, products, powers and written-out matrices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from derive.evaluation import matrices
from derive.evaluation.compiler import Compiler, Rule, fixed, shape_of
from derive.evaluation.faults import NotUnderstood, ShapeFault
from derive.evaluation.frames import NUMBER, Frame, Term, as_matrix
from derive.evaluation.indexing import Scope, picked
from derive.evaluation.sizes import ONE, Size
from derive.semantics.notes.trees import has_op, is_value, is_zero, literal, unbracketed
from derive.syntax.nodes import Name, Node, Op, Reduce, args_of, is_op


def transposed(term: Term) -> Term:
    if not term.axes:
        return term
    return Term((term.shape[1], term.shape[0]), lambda frame: np.swapaxes(term(frame), -1, -2))


def column(term: Term) -> Term:
    return transposed(term) if term.is_row else term


def aligned(compiler: Compiler, left: Term, right: Term) -> tuple[Term, Term]:
    """A row is taken for the column beside it, and a vector beside a matrix for each row."""
    if len(left.axes) == len(right.axes) == 1 and left.is_row != right.is_row:
        right = transposed(right)
    elif {len(left.axes), len(right.axes)} == {1, 2}:
        left, right = (t if t.axes[1:] else transposed(column(t)) for t in (left, right))
    for one, other in zip(left.shape, right.shape, strict=True):
        if ONE not in (one, other):
            compiler.sizes.equate(one, other)
    return left, right


def entrywise(
    compiler: Compiler, combine: Callable[[Any, Any], Any], one: Term, other: Term
) -> Term:
    left, right = aligned(compiler, one, other)
    shape = max(left, right, key=lambda term: len(term.axes)).shape
    return Term(shape, lambda frame: combine(left(frame), right(frame)))


def inner(compiler: Compiler, left: Term, right: Term) -> Term:
    whole = entrywise(compiler, np.multiply, left, right)
    return Term(NUMBER, lambda frame: whole(frame).sum(axis=(-2, -1), keepdims=True))


def product(compiler: Compiler, left: Term, right: Term) -> Term:
    """Two columns give their inner product, and a vector is turned to fit a matrix."""
    if not (left.axes and right.axes):
        return entrywise(compiler, np.multiply, left, right)
    if len(left.axes) == len(right.axes) == 1:
        if left.is_row == right.is_row:
            compiler.ambiguities.add("entries")
        if left.is_row == right.is_row and compiler.symbols.mode.by_entries:
            return entrywise(compiler, np.multiply, left, right)
        if right.is_row and not left.is_row:
            return Term((left.shape[0], right.shape[1]), lambda frame: left(frame) * right(frame))
        return inner(compiler, left, right)
    first = transposed(column(left)) if len(left.axes) == 1 else left
    second = column(right)
    compiler.sizes.equate(first.shape[1], second.shape[0])
    return Term((first.shape[0], second.shape[1]), lambda frame: first(frame) @ second(frame))


def _product(compiler: Compiler, node: Op, scope: Scope) -> Term:
    terms = compiler.terms(node.args, scope)
    for k, factor in enumerate(node.args[1:-1]):
        before, after = ({name.name for name in node.args[n].symbols} for n in (k, k + 2))
        if terms[k].is_row and len(terms[k + 2].axes) == 1 and before & after:
            matrices.note_form(compiler, factor)
    arrays = [term for term in terms if term.axes]
    if node.name == "*" and arrays[1:] and len(arrays[0].axes) == 1 and not arrays[0].is_row:
        compiler.has_turned |= not (arrays[1].is_row or compiler.symbols.mode.by_entries)
    if compiler.symbols.mode.by_entries and not any(term.is_row for term in terms[:-1]):
        return reduce(lambda right, left: product(compiler, left, right), terms[::-1])
    return reduce(lambda left, right: product(compiler, left, right), terms)


def _inner(compiler: Compiler, node: Op, scope: Scope) -> Term:
    for side in node.args:
        matrices.note_form(compiler, (args_of(side, "*") or (node,))[0])
    left, right = compiler.terms(node.args, scope)
    if left.axes and right.axes and len(left.axes) != len(right.axes):
        raise ShapeFault
    return inner(compiler, left, right)


def _folding(combine: Callable[[Any, Any], Any]) -> Rule:
    def rule(compiler: Compiler, node: Op, scope: Scope) -> Term:
        terms = compiler.terms(node.args, scope)
        return reduce(lambda left, right: entrywise(compiler, combine, left, right), terms)

    return rule


def _quotient(compiler: Compiler, node: Op, scope: Scope) -> Term:
    above, below = compiler.terms(node.args, scope)
    if below.axes[1:] and not above.axes:
        raise NotUnderstood(node)
    return entrywise(compiler, lambda a, b: a / np.where(b == 0, np.nan, b), above, below)


def _power(compiler: Compiler, node: Op, scope: Scope) -> Term:
    inside, exponent = args_of(node.args[0], "|"), compiler.term(node.args[1], scope)
    if len(inside) == 1 and len((vector := compiler.term(inside[0], scope)).axes) == 1:
        square = inner(compiler, vector, vector)
        return Term(NUMBER, lambda frame: square(frame) ** (exponent(frame) / 2))
    base, value = compiler.term(node.args[0], scope), literal(node.args[1])
    is_entrywise = compiler.symbols.mode.by_entries and (value or 0) > 0
    if base.axes[1:] and not exponent.axes and not is_entrywise:
        matrices.note_form(compiler, node.args[0])
        return matrices.power(compiler, base, exponent)
    if base.axes and value == 2 and not is_entrywise:
        compiler.ambiguities.add("entries")
        return inner(compiler, base, base)
    if value == 2:
        return Term(base.shape, lambda frame: np.square(base(frame)))
    if is_value(node) and not has_op([node], "infty"):
        return entrywise(
            compiler, lambda a, b: within_range(np.power(a, b), a != 0), base, exponent
        )
    return entrywise(compiler, np.power, base, exponent)


def within_range(power: Any, is_nonzero: Any = True) -> Any:
    """With no value where it has overflowed or underflowed, as 0.1 to the 400th does."""
    return np.where(is_nonzero & (np.isinf(power) | (power == 0)), np.nan, power)


def _brackets(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """A list is a column, or the columns of a matrix."""
    if not node.args[1:]:
        is_list = isinstance(node.args[0], Reduce) and node.args[0].name == "array"
        term = compiler.term(node.args[0], scope)
        return transposed(term) if is_list and term.axes[1:] and _is_of_columns(node) else term
    if node.name == "{":
        raise NotUnderstood(node)
    terms = compiler.terms(node.args, scope)
    are_columns = all(len(term.axes) == 1 and not term.is_row for term in terms)
    if node.name == "[" and (are_columns or any(term.axes[1:] for term in terms)):
        return _blocks(compiler, [node.args], scope)
    return _blocks(compiler, [(each,) for each in node.args], scope, as_columns=True)


def _is_of_columns(node: Op) -> bool:
    return not is_op(unbracketed(node.args[0].children[-1]), "T")


def _matrix(compiler: Compiler, node: Op, scope: Scope) -> Term:
    rows = [row.children for row in node.args]
    if len(rows) == 1 == len(rows[0]) and isinstance(rows[0][0], Reduce):
        return transposed(compiler.term(rows[0][0], scope))
    return _blocks(compiler, rows, scope)


def _blocks(
    compiler: Compiler, rows: Sequence[Sequence[Node]], scope: Scope, as_columns: bool = False
) -> Term:
    """A 0 is as large as its place."""
    if len(set(map(len, rows))) > 1:
        raise ShapeFault
    cells = [[compiler.term(cell, scope) for cell in row] for row in rows]
    cells = [[column(cell) if as_columns else cell for cell in row] for row in cells]

    def size(line: Sequence[tuple[Node, Term]], axis: int, key: object) -> Size:
        own = [term.shape[axis] for cell, term in line if not is_zero(cell)]
        for other in own[1:]:
            compiler.sizes.equate(own[0], other)
        has_blocks = any(term.axes for row in cells for term in row)
        return own[0] if own else compiler.sizes.unknown(key) if has_blocks else ONE

    grid = [list(zip(*pair, strict=True)) for pair in zip(rows, cells, strict=True)]
    heights = [size(row, 0, (id(row[0][0]), 0)) for row in grid]
    widths = [size(line, 1, (id(line[0][0]), 1)) for line in zip(*grid, strict=True)]

    def rule(frame: Frame) -> Any:
        lengths, values = frame.instance.lengths, [[cell(frame) for cell in row] for row in cells]
        lead = np.broadcast_shapes(*(value.shape[:-2] for row in values for value in row))
        tops, lefts = (np.cumsum([0, *(lengths[s] for s in line)]) for line in (heights, widths))
        found = np.empty((*lead, tops[-1], lefts[-1]))
        for i, row in enumerate(values):
            for j, value in enumerate(row):
                found[..., tops[i] : tops[i + 1], lefts[j] : lefts[j + 1]] = value
        return found

    return Term((compiler.sizes.joined(heights), compiler.sizes.joined(widths)), rule)


def _pick(compiler: Compiler, node: Op, scope: Scope) -> Term:
    base, subscripts = compiler.term(node.args[0], scope), node.args[1:]
    if len(subscripts) > len(base.axes):
        raise ShapeFault
    indices = compiler.indices(subscripts, base.axes, scope)
    left = [a for k, a in enumerate(base.axes) if k >= len(indices) or not indices[k]]

    def rule(frame: Frame) -> Any:
        return as_matrix(
            picked(frame, base.entries(frame), base.axes, indices, id(node)), len(left)
        )

    return Term(shape_of(left), rule)


def _constant(compiler: Compiler, node: Op, scope: Scope) -> Term:
    size = compiler.sizes.unknown(id(node))
    if node.name == "ones":
        return Term((size, ONE), lambda frame: np.ones((frame.instance.lengths[size], 1)))
    return Term((size, size), lambda frame: np.eye(frame.instance.lengths[size]))


def _mean(rows: Term) -> Term:
    return Term((rows.shape[1], ONE), lambda frame: rows(frame).mean(axis=-2)[..., None])


def _flattened(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """All entries of a symbol, or of the one layer that its shifted or first index picks."""
    name = node.args[0]
    assert isinstance(name, Name)
    subscripts = compiler.symbols.form(name)[1]
    shifted = [k for k, part in enumerate(subscripts) if is_op(part, "+")] or [0]
    kept = [node.name == "layer" and k in shifted for k in range(len(subscripts))]
    symbol = compiler.symbol(compiler.symbols.key(name))
    indices = [
        compiler.index(part, axis, scope) if keep else None
        for part, axis, keep in zip(subscripts, symbol.axes, kept, strict=False)
    ]
    rank = len(symbol.axes) - sum(kept)

    def rule(frame: Frame) -> Any:
        found = picked(frame, frame.entries(symbol), symbol.axes, indices, symbol.key)
        return found.reshape(*found.shape[: found.ndim - rank], -1, 1)

    return Term((compiler.sizes.unknown(id(node)) if rank else ONE, ONE), rule)


RULES: dict[str | type, Rule] = {
    **dict.fromkeys(("*", "cdot", "times"), _product),
    **dict.fromkeys(("(", "[", "{", "fixed"), _brackets),
    **dict.fromkeys(("ones", "identity"), _constant),
    **dict.fromkeys(("inner", "pairing"), _inner),
    **dict.fromkeys(("all", "layer"), _flattened),
    "+": _folding(np.add),
    **dict.fromkeys(("odot", "scaled"), _folding(np.multiply)),
    "/": _quotient,
    "^": _power,
    "mean": lambda compiler, node, scope: _mean(compiler.term(node.args[0], scope)),
    "T": lambda compiler, node, scope: transposed(compiler.term(node.args[0], scope)),
    "matrix": _matrix,
    "pick": _pick,
    "infty": lambda compiler, node, scope: fixed(np.inf),
    "pi": lambda compiler, node, scope: fixed(np.pi),
}
