"""What a caller asks of a data file, and what it gets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Wanted:
    """The names of a problem's data, and which of them a table or a LIBSVM file can give."""

    names: tuple[str, ...]
    matrix: str | None = None
    vector: str | None = None
    labels: tuple[float, ...] | None = None  # the values that the vector is declared to take
    optional: tuple[str, ...] = ()  # the names that a file need not give
    overridden: tuple[str, ...] = ()  # the caller has these, so the file's own are not read
    gram: bool = False  # whether the matrix holds a precomputed kernel
    lists: tuple[str, ...] = ()  # sets and blocks, which stay the lists that they are
    bounds: tuple[str, ...] = ()  # these may be infinite

    def takes(self, name: str | None) -> bool:
        return name in self.names and name not in self.overridden

    @property
    def needed(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name not in self.optional and self.takes(name))


@dataclass(frozen=True)
class Data:
    """Floats, float64 arrays or sparse matrices by name, and the layout that new rows follow."""

    values: dict[str, Any]
    notes: tuple[str, ...] = ()
    columns: tuple[str, ...] | None = None  # the headings of the matrix's columns
    target: int | None = None  # the vector's position among the table's columns
    classes: frozenset[str | float] = frozenset()  # its two values, if they tell it apart
    first_index: int = 1  # of a LIBSVM feature
    serials: tuple[int, ...] = ()  # of the rows of a precomputed kernel, in LIBSVM's format
    width: int | None = None  # of the data matrix
    unread: tuple[str, ...] = ()  # the other names that the file has


class DataError(ValueError):
    """A data file cannot be used. In a table, `line` is the row and `column` counts cells."""

    def __init__(self, message: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(message)
        self.message, self.line, self.column = message, line, column
        self.path: str | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line, self.column) if part)
        return f"{place}: {self.message}" if place else self.message
