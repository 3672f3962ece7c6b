"""Where to start: an earlier result, or values of some variables."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from derive_numeric.methods.inputs import Shapes, as_array, length_of, sizes_of
from derive_numeric.methods.values import Values


def read_start(
    start: Any, shapes: Shapes, data: Values, ragged: Collection[str] = ()
) -> tuple[Values, Values]:
    """The starting values, and the sizes that they give. `ragged` come as lists of blocks."""
    given = getattr(start, "variables", {} if start is None else start)
    if not hasattr(given, "items"):
        raise ValueError("start must be an earlier result, or a dict from variables to values")
    if unknown := set(given) - {name + end for name in shapes for end in ("", "_")}:
        raise ValueError(f"start names {sorted(unknown)}, but the variables are {list(shapes)}")
    known = {name: size for name, size in data.items() if isinstance(size, int)}
    point = {name.removesuffix("_"): value for name, value in given.items()}
    try:
        for name, value in point.items():
            value = padded(name, value, shapes, known) if name in ragged else value
            point[name] = as_array(name, value, len(shapes[name])).copy()
        sizes = sizes_of(point, {name: shapes[name] for name in point}, known)
    except ValueError as error:
        raise ValueError(f"in start, {error}") from None
    return getattr(start, "multipliers", {}) | point, sizes


def padded(name: str, blocks: Any, shapes: Shapes, sizes: Values) -> list[Any]:
    shape = np.array([length_of(axis, sizes) for axis in shapes[name][1:]])
    blocks = [
        as_array(name, block, len(shape)) for block in (blocks if np.iterable(blocks) else [blocks])
    ]
    return [np.pad(b, [(0, max(0, lack)) for lack in shape - b.shape]) for b in blocks]


def started(start: Values, name: str, default: Any) -> Any:
    """The starting value of this name if there is one that fits, as a new array."""
    value = start.get(name)
    fits = isinstance(value, np.ndarray | float) and np.shape(value) == np.shape(default)
    return np.array(value if fits and np.isfinite(np.asarray(value)).all() else default, float)
