"""Single values as people type them: numbers, words and gaps."""

from __future__ import annotations

import re

MISSING = frozenset({"", "?", "-", "--", ".", "na", "n/a", "#n/a", "<na>", "nan", "null"})


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+|\d+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+−]?(?:{digits})(?:[eE][-+]?\d+)?", re.ASCII)


_GROUPING = "'’\u00a0\u202f"
NUMBER = {".": _number_pattern(".", "," + _GROUPING), ",": _number_pattern(",", "." + _GROUPING)}
_TO_PYTHON = {
    ".": str.maketrans("−", "-", "," + _GROUPING),
    ",": str.maketrans("−,", "-.", "." + _GROUPING),
}


def parse_number(cell: str, decimal: str) -> float:
    """The cell's value with this decimal mark, or NaN if it has none."""
    return float(cell.translate(_TO_PYTHON[decimal]) if NUMBER[decimal].fullmatch(cell) else "nan")


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in NUMBER.values())


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def quoted(text: object) -> str:
    """For a message: on one line, and short."""
    shown = repr(text)
    return shown if len(shown) <= 40 else shown[:37] + "..."
