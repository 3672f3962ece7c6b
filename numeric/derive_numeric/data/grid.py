"""From the text of a table to its cells: the separator, the title, the header, the rows."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from derive_numeric.data.cells import is_number, is_word, quoted
from derive_numeric.data.request import DataError

LEADING_ROWS = 30  # the header is sought among these
PADDING = 1_000_000  # empty cells that may be added to fill short rows
_COMMENT = re.compile(r"^#(?: +|$)")


@dataclass(frozen=True)
class Grid:
    """Cells as text, with the row and column numbers that a spreadsheet shows for them."""

    cells: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    header: tuple[str, ...] | None
    separator: str
    notes: tuple[str, ...] = ()

    def heading(self, j: int) -> str:
        name = f" ({quoted(self.header[j])})" if self.header and self.header[j] else ""
        return f"column {self.columns[j]}{name}"

    def fault(self, i: int, j: int, problem: str) -> DataError:
        row = int(self.rows[i])
        return DataError(f"Row {row}, {self.heading(j)}: {problem}", row, int(self.columns[j]))


def parse_grid(text: str) -> Grid:
    text = _without_comments(text)
    separator = _separator(text)
    cells = _split(text, separator)
    rows = np.flatnonzero((cells != "").any(axis=1))
    if not len(rows):
        raise DataError("The table has no rows of data.")
    top, has_header = _top(cells[rows])
    rows = rows[top:]
    if has_header and _lacks_corner(cells[rows], separator):
        cells[rows[0]] = np.roll(cells[rows[0]], 1)
    columns = _columns(cells[rows], rows + 1, has_header)
    cells = cells[np.ix_(rows, columns)]
    if not has_header:
        return Grid(cells, rows + 1, columns + 1, None, separator)
    if len(rows) == 1:
        raise DataError("The table has a header but no rows of data.", int(rows[0]) + 1)
    notes: tuple[str, ...] = ()
    if any(map(is_number, cells[0])):
        notes += (f"Row {rows[0] + 1} is taken as the header, although it holds numbers.",)
    if cells[0, 0] in ("", "Unnamed: 0") and len(columns) > 1:  # as pandas and R save row names
        notes += (f"Column {columns[0] + 1} has no name: it is left out, as the rows' names.",)
        cells, columns = cells[:, 1:], columns[1:]
    return Grid(cells[1:], rows[1:] + 1, columns + 1, tuple(cells[0]), separator, notes)


def _without_comments(text: str) -> str:
    """NumPy writes "# " before its header and its footer. The header stays, as a plain row."""
    lines = text.split("\n")
    plain = [k for k, line in enumerate(lines) if line.strip() and not _COMMENT.match(line)]
    ends = [*range(plain[0]), *range(plain[-1] + 1, len(lines))] if plain else []
    if not (comments := [k for k in ends if _COMMENT.match(lines[k])]):
        return text
    uncommented = {k: _COMMENT.sub("", lines[k]) for k in comments}
    for k in comments:
        lines[k] = ""
    separator = _separator("\n".join(lines))
    first = _cells(lines[plain[0]], separator)
    above = [k for k in comments if k < plain[0] and uncommented[k].strip()]
    if above and any(map(is_number, first)):
        heading = uncommented[above[-1]]
        # The names need not be separated as the numbers are.
        for names in (_cells(heading, each) for each in (",", separator, " ")):
            if len(names) == len(first) and not all(map(is_number, names)):
                lines[above[-1]] = separator.join(f'"{name}"' for name in names)
                break
    return "\n".join(lines)


def _cells(line: str, separator: str) -> list[str]:
    cells = line.split() if separator == " " else line.strip().rstrip(separator).split(separator)
    return [cell.strip().replace('"', "") for cell in cells]


def _lacks_corner(cells: np.ndarray, separator: str) -> bool:
    """Whether each row has a name in front, for which the header has no cell, as R writes it."""
    ends = _ends(cells)
    names = list(cells[1:, 0])
    if not names or not cells[0, 0] or (ends[1:] != ends[0] + 1).any():
        return False
    # Between commas, other whole numbers may be the first halves of decimal numbers.
    counted = names == [str(k + 1) for k in range(len(names))]
    numbered = counted or (separator != "," and all(name.isdecimal() for name in names))
    return len(set(names)) == len(names) and (numbered or all(map(is_word, names)))


def _ends(cells: np.ndarray) -> np.ndarray:
    """For each row, the number of its last cell that is not empty."""
    return cells.shape[1] - (cells != "")[:, ::-1].argmax(axis=1)


def _separator(text: str) -> str:
    """The first that most rows have outside quotes. The comma is late: it may be a decimal mark."""
    lines = [line.strip(" ") for line in re.sub(r'"[^"]*"', "x", text).split("\n")]
    lines = [line for line in lines if line.strip()][-200:]
    for separator in "\t;|, ":
        if 2 * sum(separator in line for line in lines) >= len(lines):
            return separator
    return ","


def _split(text: str, separator: str) -> np.ndarray:
    """All rows, the empty ones too, filled up with empty cells to the longest."""
    lines = text.split("\n")
    if separator == " ":
        lines = [line.strip() for line in lines]
    # A quoted cell may hold a line break, so one row can span several lines.
    records = re.sub(r'"[^"]*"', "x", text).split("\n")
    width = 1 + max(line.count(separator) for line in lines + records)
    if width * len(lines) > PADDING + 10 * len(text):
        row = 1 + max(range(len(records)), key=lambda k: records[k].count(separator))
        raise DataError(f"Row {row} is ragged: it has far more cells than the other rows.", row)
    try:
        frame = pd.read_csv(
            io.StringIO("\n".join([separator * (width - 1) + '""', *lines])),
            sep=separator,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        line = next((n for n, line in enumerate(lines, 1) if line.count('"') % 2), None)
        raise DataError(f"Check the table's quotation marks ({error}).", line) from None
    return np.frompyfunc(str.strip, 1, 1)(frame.to_numpy()[1:])


def _top(cells: np.ndarray) -> tuple[int, bool]:
    """How many rows of titles come first, and whether the next is a header."""
    filled = (cells != "").sum(axis=1)
    usual = np.sort(filled)[len(filled) // 2]
    for i, row in enumerate(cells[:LEADING_ROWS]):
        words = [is_word(cell) for cell in row if cell]
        if all(words) and filled[i] + (row[0] == "" and filled[i] > 1) >= usual:
            return i, True
        if not words[0] or filled[i] >= usual:
            break
    top = next((i for i, row in enumerate(cells) if not _is_title(row, usual)), 0)
    return top, _heads_numbers(cells[top], cells[top + 1 : top + LEADING_ROWS])


def _is_title(row: np.ndarray, usual: int) -> bool:
    filled = [cell for cell in row if cell]
    return is_word(filled[0]) and (len(filled) == 1 < usual or filled[0].startswith("#"))


def _heads_numbers(row: np.ndarray, below: np.ndarray) -> bool:
    """Is this a header although not all names are words, as in `2023,2024,price` or `0,1,2`?"""
    if not len(below):
        return False
    for cell, column in zip(row, below.T, strict=True):
        named = is_word(cell) and cell[0].isalpha() and cell.lower() not in ("inf", "none")
        if named and all(map(is_number, column)):
            return True
    numbers = [cell for cell in row if is_number(cell)]
    counts = len(numbers) > 1 and numbers == [str(k) for k in range(len(numbers))]
    return counts and any("." in cell for cell in below[:, row == "0"].flat)


def _columns(cells: np.ndarray, rows: np.ndarray, has_header: bool) -> np.ndarray:
    """The columns that are in use. No row may run past the header, or past the usual length."""
    ends = _ends(cells)
    width = ends[0] if has_header else np.sort(ends)[len(ends) // 2]
    for i in np.flatnonzero(ends > width):
        raise DataError(
            f"Row {rows[i]} is ragged: it runs to column {ends[i]}, but the "
            f"{'header ends' if has_header else 'other rows end'} at column {width}.",
            int(rows[i]),
            int(width) + 1,
        )
    return np.flatnonzero((cells != "").any(axis=0))
