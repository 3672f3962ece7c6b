"""Between the plain arrays of an instance, and the sets and blocks that a solver takes."""

from __future__ import annotations

from typing import Any

import numpy as np

from derive.crosscheck.reference import Values
from derive.lowering.encodings import ragged_in
from derive.lowering.inputs import used_data
from derive.problem import Problem


def as_users_give(problem: Problem, data: Values) -> Values:
    """The data with masks as lists of positions, and padded arrays as lists of blocks."""
    given, ragged = dict(data), ragged_in(problem)
    for q in used_data(problem):
        if q.is_mask:
            given[q.name] = _members(data[q.name], q.shown)
        elif q.encoding == "position" and q.target:
            given[q.name] = data[q.name] - int(q.target.first)
        elif q.name in ragged:
            lengths, axis = ragged[q.name]
            pairs = zip(data[q.name], data[lengths], strict=True)
            given[q.name] = [np.take(block, range(int(n)), axis - 1) for block, n in pairs]
    return given


def _members(mask: Any, family: int) -> Any:
    if family:
        return [_members(each, family - 1) for each in mask]
    return np.argwhere(mask) if mask.ndim > 1 else np.flatnonzero(mask)


def padded(values: Values) -> Values:
    """With each list of blocks as one array."""

    def whole(blocks: list[Any]) -> Any:
        shape = np.max([block.shape for block in blocks], axis=0)
        return np.array([np.pad(b, [(0, n) for n in shape - b.shape]) for b in blocks])

    return {k: whole(v) if isinstance(v, list) else v for k, v in values.items()}


def with_zero_padding(problem: Problem, data: Values) -> None:
    """Clear the entries of drawn data that lie beyond the size of their block."""
    for name, (lengths, axis) in ragged_in(problem).items():
        for block, n in zip(data.get(name, ()), data.get(lengths, ()), strict=False):
            np.moveaxis(block, axis - 1, 0)[int(n) :] = 0
