"""A matrix whose dots abbreviate only a part of it, or its diagonal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from derive.semantics.notes.trees import is_zero, op
from derive.semantics.patterns.ellipses import gathered, is_dots
from derive.syntax.nodes import Node, Op, Reduce

LETTER = "dotted"


def with_runs(matrix: Op) -> Node:
    """With a block for each run of a row or a column. Dots that follow no pattern stay."""
    rows = [each.children for each in matrix.args]
    if not any(is_dots(cell) for row in rows for cell in row):
        return matrix
    if not rows[1:]:
        cells = (op("T", c) if is_run else c for c, is_run in _runs(rows[0]))
        return replace(matrix, args=(op("row", *cells),))
    if all(len(row) == 1 for row in rows):
        return replace(matrix, args=tuple(op("row", c) for c, _ in _runs([r[0] for r in rows])))
    others = (cell for i, row in enumerate(rows) for j, cell in enumerate(row) if i != j)
    if len(rows[-1]) == len(rows) and all(is_zero(cell) or is_dots(cell) for cell in others):
        (diagonal, is_run), *rest = _runs([row[k] for k, row in enumerate(rows) if row[k:]])
        return Op(matrix.span, "diag", (diagonal,)) if is_run and not rest else matrix
    return matrix


def _runs(cells: Sequence[Node]) -> list[tuple[Node, bool]]:
    """Each with whether it is a column of several entries. Equal ones may be any number."""
    found: list[tuple[Node, bool]] = []
    rest = gathered(cells, LETTER, "array")
    while rest:
        cell = rest.pop(0)
        if is_dots(cell) and found and rest and found[-1][0] == rest[0]:
            found[-1] = op("*", rest.pop(0), Op(cell.span, "ones")), True
        else:
            found.append((cell, isinstance(cell, Reduce) and cell.name == "array"))
    return [
        (op("(", cell) if is_zero(cell) else cell, is_run) for cell, is_run in found
    ]  # no block
