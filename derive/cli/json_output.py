"""JSON in pieces, so that a long array is never held as text or as a list of Python floats."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from typing import Any

ENTRIES = 65_536  # of a vector, in one piece


def json_pieces(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield "{"
        for k, (key, each) in enumerate(value.items()):
            yield f"{', ' if k else ''}{json.dumps(key)}: "
            yield from json_pieces(each)
        yield "}"
    elif getattr(value, "ndim", 0) == 1:
        yield "["
        for start in range(0, len(value), ENTRIES):
            part = value[start : start + ENTRIES]
            text = json.dumps(_plain(part))[1:-1] if part.any() else ", ".join(["0.0"] * len(part))
            yield f", {text}" if start else text
        yield "]"
    else:
        yield json.dumps(_plain(value), allow_nan=False)


def _plain(value: Any) -> Any:
    """Arrays become lists. JSON has no infinity and no NaN, so they become null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
