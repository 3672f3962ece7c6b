"""Which columns of a table of new rows are the training data's features."""

from __future__ import annotations

import numpy as np

from derive_numeric.data.grid import Grid
from derive_numeric.data.request import Data, DataError, Wanted
from derive_numeric.data.tables import ROW_NUMBERS, TARGETS, column_named, numbers_in, values_in


def table_rows(
    grid: Grid, wanted: Wanted, training: Data, width: int
) -> tuple[np.ndarray, tuple[str, ...]]:
    """The features, by name if both tables have names and else by position; and any doubts."""
    names, chosen, target = training.columns, list(range(len(grid.columns))), training.target
    if grid.header and names and len({name.casefold() for name in names}) == len(names):
        return numbers_in(grid, [column_named(grid, name, by_number=False) for name in names]), ()
    notes = grid.notes
    if len(chosen) == width + 1 and target is not None:
        del chosen[target]
        if not _is_target(grid, target, wanted, training):
            counts = f"These rows have {width + 1} columns, but {wanted.matrix} has {width}"
            if target and _numbers_the_rows(grid):
                raise DataError(
                    f"{counts}, and {grid.heading(0)} seems to number the rows. Remove the column "
                    "that is no feature, or give both files a header."
                )
            notes += (
                f"{counts}: {grid.heading(target)} is left out, as the target. If the extra "
                "column is another one, remove it, or give both files a header.",
            )
    return numbers_in(grid, chosen), notes


def _is_target(grid: Grid, j: int, wanted: Wanted, training: Data) -> bool:
    """Whether its heading or its values show that the column is the target, and no feature."""
    named = grid.header and grid.header[j].lower() in (*TARGETS, (wanted.vector or "y").lower())
    return bool(named) or values_in(grid, j) <= training.classes


def _numbers_the_rows(grid: Grid) -> bool:
    if grid.header and grid.header[0].lower() in ROW_NUMBERS:
        return True
    first = grid.cells[:, 0]
    if len(first) < 3 or not all(cell.isdecimal() and len(cell) < 19 for cell in first):
        return False
    return bool((np.diff(first.astype(np.int64)) == 1).all())
