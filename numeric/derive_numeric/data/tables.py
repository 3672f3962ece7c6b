"""From the cells of a table to a data matrix and a per-row vector."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from derive_numeric.data.cells import NUMBER, is_missing, is_number, is_word, parse_number, quoted
from derive_numeric.data.grid import Grid
from derive_numeric.data.labels import map_labels
from derive_numeric.data.request import Data, DataError, Wanted

# Headings that say what a column is.
ROW_NUMBERS, TARGETS = ("id", "index"), ("label", "target")


def table_data(grid: Grid, wanted: Wanted, target: str | None) -> Data:
    everything = range(len(grid.columns))
    position = column_named(grid, target) if target else everything[-1] if wanted.vector else None
    features = [j for j in everything if j != position and wanted.matrix]
    if wanted.matrix and not features:
        raise DataError(
            f"The table has one column, which leaves none for {wanted.matrix}. "
            "Separate the columns by commas, semicolons or tabs."
        )
    if not wanted.takes(wanted.matrix):
        features = []
    targets = [position] if position is not None and wanted.takes(wanted.vector) else []
    words = bool(targets) and _holds_words(grid, *targets)
    numbers = numbers_in(grid, features if words else features + targets)
    values, notes = {}, grid.notes + _doubts(grid, features, wanted, target)
    if wanted.matrix and features:
        values[wanted.matrix] = np.ascontiguousarray(numbers[:, : len(features)])
    if wanted.vector and targets:
        vector = grid.cells[:, position].astype(str) if words else numbers[:, -1].copy()
        try:
            values[wanted.vector], mapping = map_labels(vector, wanted)
        except DataError as error:
            raise DataError(f"In {grid.heading(*targets)}, {error.message}") from None
        notes += mapping
    columns = tuple(grid.header[j] for j in features) if grid.header else None
    return Data(values, notes, columns, position, _telling_classes(grid, position))


def _telling_classes(grid: Grid, target: int | None) -> frozenset[str | float]:
    """The target's two values, unless a column beside it could be mistaken for it."""
    if target is None or len(classes := values_in(grid, target)) != 2:
        return frozenset()
    beside = (j for j in (target - 1, target + 1) if 0 <= j < len(grid.columns))
    return frozenset() if any(values_in(grid, j) <= classes for j in beside) else classes


def values_in(grid: Grid, j: int) -> frozenset[str | float]:
    """The distinct values of a column: plain numbers as numbers, the rest in lower case."""
    cells = set(grid.cells[:, j])
    return frozenset(parse_number(c, ".") if NUMBER["."].fullmatch(c) else c.lower() for c in cells)


def column_named(grid: Grid, name: str, by_number: bool = True) -> int:
    header = grid.header or ()
    found = [j for j, heading in enumerate(header) if heading == name]
    found = found or [j for j, heading in enumerate(header) if heading.lower() == name.lower()]
    if not found and by_number:
        found = [j for j, number in enumerate(grid.columns) if str(number) == name]
    if len(found) == 1:
        return found[0]
    if found:
        raise DataError(f"{len(found)} columns are named {quoted(name)}. Rename all but one.")
    if not header:
        last = grid.columns[-1]
        raise DataError(f"The table has no header: give --target a column's number, up to {last}.")
    listed = ", ".join(map(quoted, header[:12])) + (", ..." if len(header) > 12 else "")
    raise DataError(f"There is no column {quoted(name)}. The columns are {listed}.")


def _doubts(grid: Grid, features: list[int], wanted: Wanted, target: str | None) -> tuple[str, ...]:
    """Features whose names suggest that they are not meant as features."""
    notes = []
    for j in features if grid.header else ():
        name = grid.header[j].lower() if grid.header else ""
        said = f"{grid.heading(j).replace('c', 'C', 1)} is read as part of {wanted.matrix}"
        if name in ROW_NUMBERS:
            notes.append(f"{said}. Remove it if it only numbers the rows.")
        elif wanted.vector and not target and name in (wanted.vector.lower(), *TARGETS):
            notes.append(f"{said}, and the last column as {wanted.vector}. --target changes that.")
        elif not target and name in TARGETS:
            notes.append(f"{said}. Name it with --target to leave it out.")
    return tuple(notes)


def _holds_words(grid: Grid, j: int) -> bool:
    """Is this a column of class names? A few words among many numbers are slips instead."""
    column = grid.cells[:, j]
    distinct = set(column)
    if sum(map(is_number, distinct)) > 1 or not any(map(is_word, distinct)):
        return False
    for i in np.flatnonzero([is_missing(cell) for cell in column]):
        raise _bad_cell(grid, int(i), j)
    return True


def numbers_in(grid: Grid, chosen: list[int]) -> np.ndarray:
    """These columns as numbers, under the one decimal mark that fits them all."""
    cells = grid.cells[:, chosen]
    if grid.separator != ";" and "_" not in "".join(cells.flat):  # Python would read 1_2 as 12
        with suppress(ValueError):
            if np.isfinite(plain := cells.astype(float)).all():
                return plain
    point, comma = (np.frompyfunc(parse_number, 2, 1)(cells, mark).astype(float) for mark in ".,")
    if np.isfinite(point).all() and np.isfinite(comma).all():
        for i, j in np.argwhere(point != comma):
            problem = (
                f"{quoted(cells[i, j])} may be {point[i, j]:g} or {comma[i, j]:g}. Save the table "
                "with commas between cells, decimal points and no thousands separators."
            )
            raise grid.fault(i, chosen[j], problem)
    numbers = max(point, comma, key=lambda reading: np.isfinite(reading).sum())
    for i, j in np.argwhere(~np.isfinite(numbers)):
        raise _bad_cell(grid, i, chosen[j])
    return numbers


def _bad_cell(grid: Grid, i: int, j: int) -> DataError:
    cell = grid.cells[i, j]
    if not any(grid.cells[i, j:]):
        problem = "the value is missing: the row is shorter than the table. Complete or remove it."
    elif is_missing(cell):
        shown = f" ({quoted(cell)})" if cell else ""
        problem = f"the value is missing{shown}. Fill it in, or remove the row."
    elif is_number(cell):
        problem = (
            f"{quoted(cell)} is too large, or its decimal mark is not that of the other cells."
        )
    elif any(map(is_number, grid.cells[:, j])):
        problem = f"{quoted(cell)} is not a number. Correct it, or remove the row."
    else:
        problem = (
            f"the column holds text, such as {quoted(cell)}. Remove it or code it as numbers; "
            "if it holds the labels, name it with --target."
        )
    return grid.fault(i, j, problem)
