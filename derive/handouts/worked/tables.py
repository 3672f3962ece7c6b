"""Arrays of numbers on a page: written out if they fit, and otherwise summarised."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from derive.algebra import Index, members
from derive.crosscheck.reference import Values
from derive.messages import message
from derive.narration.formulas.numerals import Numerals, decimal
from derive.narration.formulas.printer import Printer
from derive.narration.formulas.spelling import indexed, letter_for
from derive.narration.prose import tell
from derive.problem import Problem, Quantity
from derive_reports import layout, metrics
from derive_reports.document import Block, Conditions, Statement, Table, paragraph
from derive_reports.formula import MathNode, joined, row

ROWS, ENTRIES = 12, 24  # of a table or a matrix, and of a vector
_MATRIX_WIDTH = 24.0
_TYPED = Numerals(digits=8)


def table(header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> Table:
    return Table(tuple(header), tuple(tuple(map(paragraph, each)) for each in rows))


def fits(shown: Table) -> bool:
    """Whether no formula in it would have to break, even on a slide."""
    return len(shown.rows) <= ROWS and not any(layout.column_widths(shown, layout.SLIDE))


def by_index(problem: Problem, index: Index, data: Values, columns: Sequence[Any]) -> Table:
    """A row for each value of the index. A column is a title followed by its cells."""
    first = letter_for(problem, index, ()), *map(row, members(index.range, data))
    header, *rows = zip(first, *columns, strict=True)
    return table(header, rows)


def data_blocks(problem: Problem, quantities: Sequence[Quantity], data: Values) -> list[Block]:
    """A table for the arrays that share their rows, and then the others."""
    groups: dict[Any, list[Quantity]] = {}
    for quantity in quantities:
        is_rows = len(quantity.axes) in (1, 2) and not (quantity.structure or quantity.is_mask)
        if is_rows and len(data[quantity.name]) <= ROWS and np.size(data[quantity.name]) <= 120:
            groups.setdefault(quantity.axes[0], []).append(quantity)
    blocks, tabled = list[Block](), set[str]()
    for group in (each for each in groups.values() if each[1:] or each[0].shown):
        index = problem.indices(group[0].name)[0]
        letter = letter_for(problem, index, ())
        columns = [(_title(q, letter), *map(_TYPED.array, data[q.name])) for q in group]
        if fits(shown := by_index(problem, index, data, columns)):
            blocks.append(shown)
            tabled |= {quantity.name for quantity in group}
    others = {q.name: data[q.name] for q in quantities if q.name not in tabled}
    return [*blocks, *value_blocks(Printer(problem), others, _TYPED, "=")]


def is_typed_exactly(array: Any) -> bool:
    return all(float(f"{x:.{_TYPED.digits}g}") == x for x in np.ravel(array))


def _title(quantity: Quantity, letter: MathNode) -> MathNode:
    is_matrix = len(quantity.axes) == 2 and quantity.shown != 1
    return indexed(quantity, [letter, row(":")] if is_matrix else [letter])


def value_blocks(
    printer: Printer, values: Mapping[str, Any], numerals: Numerals, sign: str
) -> list[Block]:
    """name = value, with short ones side by side, and a summary of those that are too large."""
    lines, large = list[MathNode](), []
    for name, value in values.items():
        array = np.array(value, dtype=object)
        if (written := written_out(array, numerals)) is None:
            large.append(_summary(printer.symbol(name), numerals.cleaned(array.astype(float))))
            continue
        own = row(printer.symbol(name), sign, written)
        together = row(*lines[-1:], ",", "quad", own)
        if lines and metrics.width(together) <= _MATRIX_WIDTH:
            lines[-1] = together
        else:
            lines.append(own)
    blocks: list[Block] = [Conditions(tuple(map(Statement, lines)))] if lines else []
    if large:
        titles = ("symbol", "shape", "nonzero", "least", "greatest")
        header = [message("worked.column", title) for title in titles]
        blocks += [tell("worked.summarised"), table(header, large)]
    return blocks


def written_out(array: Any, numerals: Numerals) -> MathNode | None:
    if array.ndim > 2 or max(array.shape, default=0) > (ENTRIES if array.ndim < 2 else 8):
        return None
    written = numerals.array(array)
    return written if array.ndim < 2 or metrics.width(written) <= _MATRIX_WIDTH else None


def _summary(symbol: MathNode, array: Any) -> list[MathNode]:
    ends = (
        decimal(end(array, initial=array.flat[0] if array.size else 0)) for end in (np.min, np.max)
    )
    return [symbol, joined(array.shape, "times"), row(int(np.count_nonzero(array))), *ends]
