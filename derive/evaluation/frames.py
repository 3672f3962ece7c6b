"""Where a term is evaluated: the values of the symbols, and of the running indices."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from derive import limits
from derive.evaluation.faults import OverBudget
from derive.evaluation.instances import Instance
from derive.evaluation.sizes import ONE, Size
from derive.semantics.notes.facts import Traits

Shape = tuple[Size, Size]
NUMBER: Shape = (ONE, ONE)
BATCH = 600  # entries of a batch that count as one step


@dataclass
class Budget:
    steps: int


class Term:
    """A compiled expression. Calling it gives its value in a frame."""

    __slots__ = ("axes", "rule", "shape")

    def __init__(self, shape: Shape, rule: Callable[[Frame], Any]) -> None:
        self.shape, self.rule = shape, rule
        self.axes: tuple[Size, ...] = () if shape == NUMBER else tuple(s for s in shape if s != ONE)

    def __call__(self, frame: Frame) -> Any:
        value = frame.memo.get(self)
        if value is None:
            value = frame.memo[self] = self.rule(frame)
            budget = frame.budget
            budget.steps -= 1 + value.size // BATCH
            if budget.steps < 0:
                raise OverBudget
        return value

    @property
    def is_row(self) -> bool:
        return self.shape[0] == ONE != self.shape[1]

    def entries(self, frame: Frame) -> Any:
        """Its value, without the axes that it does not have."""
        rows, columns = (0 if size == ONE else slice(None) for size in self.shape)
        return self(frame)[..., rows, columns]


def as_matrix(entries: Any, rank: int) -> Any:
    return entries[(..., *[None] * (2 - rank))]


@dataclass(eq=False)
class Symbol:
    key: Hashable
    axes: tuple[Size, ...]
    traits: Traits = field(default_factory=Traits)
    definition: Callable[[Frame], Any] | None = None  # of its entries
    upstream: Collection[Hashable] = ()
    is_row: bool = False

    def shape(self, frame: Frame) -> tuple[int, ...]:
        return tuple(frame.instance.lengths[size] for size in self.axes)


class Frame:
    """A frame that changes symbols is its own `owner`; one that only adds an index is not.

    A symbol in `bound` has those entries, and one in `nudges` has them added.
    """

    __slots__ = (
        "bound", "budget", "changed", "depth", "indices", "instance", "is_solving",
        "memo", "nudges", "owner", "parent", "smoothing", "tables", "volume",
    )  # fmt: skip

    def __init__(self, instance: Instance, budget: Budget, volume: int = 0) -> None:
        self.instance, self.budget, self.depth = instance, budget, instance.depth
        self.volume = volume or instance.count
        self.indices: Mapping[str, Any] = {}
        self.memo: dict[Any, Any] = {}
        self.owner: Frame | None = None
        self.parent: Frame | None = None
        self.changed: Collection[Hashable] = ()
        self.bound: Mapping[Hashable, Any] = {}
        self.nudges: Mapping[Hashable, Any] = {}
        self.tables: dict[Hashable, Any] = {}
        self.smoothing = 0.0  # by which kinks are rounded
        self.is_solving = False

    def _child(self, length: int) -> Frame:
        """With a new batch axis of this length, unless it is 0."""
        other = Frame(self.instance, self.budget, self.volume * (length or 1))
        if other.volume > limits.CHECKED_BATCH:
            raise OverBudget
        other.depth, other.indices = self.depth + bool(length), self.indices
        other.bound, other.nudges = self.bound, self.nudges
        other.smoothing, other.is_solving = self.smoothing, self.is_solving
        return other

    def along(self, letter: str, values: Any) -> Frame:
        other = self._child(max(1, len(values)))
        other.indices = {**self.indices, letter: self.on_new_axis(values)}
        other.owner = self.owner or self
        return other

    def on_new_axis(self, entries: Any) -> Any:
        """With its first axis as the next batch axis."""
        return entries.reshape(len(entries), *[1] * self.depth, *entries.shape[1:])

    def changing(
        self,
        length: int = 0,
        bound: Mapping[Hashable, Any] = {},
        nudges: Mapping[Hashable, Any] = {},
    ) -> Frame:
        other = self._child(length)
        other.parent, other.changed = self.owner or self, {*bound, *nudges}
        other.bound = {**self.bound, **bound}
        other.nudges = {k: v for k, v in self.nudges.items() if k not in bound}
        other.nudges |= {k: v + other.nudges.get(k, 0) for k, v in nudges.items()}
        return other

    def entries(self, symbol: Symbol) -> Any:
        frame, key = self.owner or self, symbol.key
        if key not in frame.tables:
            is_changed = key in frame.changed or any(k in symbol.upstream for k in frame.changed)
            if frame.parent and not is_changed:
                frame.tables[key] = frame.parent.entries(symbol)
            else:
                found = frame.unnudged(symbol)
                frame.tables[key] = found + frame.nudges[key] if key in frame.nudges else found
        return frame.tables[key]

    def unnudged(self, symbol: Symbol) -> Any:
        if symbol.key in self.bound:
            return self.bound[symbol.key]
        if symbol.definition:
            return symbol.definition(self)
        return self.instance.entries(symbol.key, symbol.shape(self), symbol.traits)

    def samples(self, key: Hashable, count: int, shape: tuple[int, ...], traits: Traits) -> Any:
        """So many values of this shape, along the next batch axis."""
        drawn = self.instance.entries(key, (count, *shape), traits)
        drawn = np.moveaxis(drawn, -1 - len(shape), 0)
        missing = self.depth + 1 + len(shape) - drawn.ndim
        return drawn.reshape(count, *[1] * missing, *drawn.shape[1:])

    def broadcast(self, value: Any, length: int, rank: int = 2) -> Any:
        """A value from the next frame, with that frame's axis written out."""
        missing = self.depth + 1 + rank - value.ndim
        value = value.reshape(*[1] * missing, *value.shape) if missing else value
        return value if len(value) == length else np.broadcast_to(value, (length, *value.shape[1:]))
