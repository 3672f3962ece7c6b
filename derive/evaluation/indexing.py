"""Running indices, and the entries that they pick."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from derive.evaluation.frames import Frame, Term
from derive.evaluation.sizes import Size

Index = Callable[[Frame], Any]  # whole numbers, along the batch axes


@dataclass(eq=False)
class Scope:
    """The running indices at some place, each with the axis that it runs over."""

    indices: dict[str, Size] = field(default_factory=dict)
    terms: dict[int, tuple[Any, Any]] = field(default_factory=dict)  # by node, with the node


@dataclass(eq=False)
class Binder:
    """An index. With no ends it runs over its whole axis, but for the `margins`."""

    letter: str
    size: Size
    scope: Scope  # inside it
    first: Term | None = None
    last: Term | None = None
    margins: tuple[int, int] = (0, 0)

    def enter(self, frame: Frame) -> tuple[Frame, int, Any]:
        """The inner frame, its length, and a mask if the ends depend on other indices."""
        if self not in frame.memo:
            start, length = frame.instance.lengths.axis(self.size)
            first = self.first(frame) if self.first else start + self.margins[0]
            last = self.last(frame) if self.last else start + length - 1 - self.margins[1]
            low, high = int(np.min(first)), int(np.max(last))
            inner = frame.along(self.letter, np.arange(low, max(low, high) + 1))
            values = inner.indices[self.letter][..., None, None]
            is_even = np.size(first) == np.size(last) == 1 and low <= high
            mask = None if is_even else (first <= values) & (values <= last)
            frame.memo[self] = inner, len(values), mask
        return frame.memo[self]


@cache
def _along(length: int, axis: int) -> Any:
    return np.arange(length).reshape(length, *[1] * axis)


def gathered(entries: Any, rank: int, places: Sequence[Any]) -> Any:
    """`places` count from 0 on the first of the last `rank` axes. None leaves an axis whole."""
    lead = entries.ndim - rank
    picked = [k for k, place in enumerate(places) if place is not None]
    if picked and picked[-1] >= len(picked):
        order = picked + [k for k in range(rank) if k not in picked]
        entries = entries.transpose(*range(lead), *(lead + k for k in order))
    batches = (_along(entries.shape[k], lead - 1 - k) for k in range(lead))
    return entries[(*batches, *(places[k] for k in picked))]


def places_of(frame: Frame, axes: Sequence[Size], indices: Sequence[Index | None]) -> list[Any]:
    lengths = frame.instance.lengths
    pairs = zip(axes, indices, strict=False)
    return [index and index(frame) - lengths.axis(size)[0] for size, index in pairs]


def picked(
    frame: Frame, entries: Any, axes: Sequence[Size], indices: Sequence[Index | None], key: Hashable
) -> Any:
    """An index outside its axis, as in the x_0 before x_1, ..., x_n, picks a number of its own."""
    rank, places, outside = len(axes), places_of(frame, axes, indices), None
    shape = entries.shape[entries.ndim - rank :]
    for k, place in enumerate(places):
        listed = [0] if place is None else np.ravel(place).tolist()
        if min(listed) < 0 or max(listed) >= shape[k]:
            beyond = (np.asarray(place) < 0) | (place >= shape[k])
            outside, places[k] = beyond if outside is None else outside | beyond, place % shape[k]
    found = gathered(entries, rank, places)
    if outside is None:
        return found
    others = gathered(1 + frame.instance.fixed(("outside", key, shape), shape) / 2, rank, places)
    left = rank - sum(place is not None for place in places)
    return np.where(outside[(..., *[None] * left)], others, found)


def scattered(
    frame: Frame, steps: Any, axes: Sequence[Size], indices: Sequence[Index | None]
) -> Any:
    """Entries that are 0, but for `steps` at the indices."""
    places = places_of(frame, axes, indices)
    places += [None] * (len(axes) - len(places))
    steps = steps[(..., *(slice(None) if place is None else None for place in places))]
    for k, place in enumerate(places):
        if place is not None:
            axis = _along(frame.instance.lengths[axes[k]], len(axes) - 1 - k)
            steps = steps * (np.asarray(place)[(..., *[None] * len(axes))] == axis)
    return steps
