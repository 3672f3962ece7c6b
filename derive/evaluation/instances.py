"""Values for the free symbols, built to meet what is known of each."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from derive.evaluation.sizes import Sizes
from derive.evaluation.values import require_equal
from derive.syntax.nodes import Node

SQUARE = frozenset(["symmetric", "semidefinite", "definite", "skew", "diagonal"])


@dataclass(frozen=True)
class Traits:
    """What is known of a symbol. `kinds` are those of `SQUARE`, or one of these:

    orthonormal (its columns), unit (its length), one-hot, simplex, centred, integer.
    """

    low: float = -math.inf
    high: float = math.inf
    members: tuple[float, ...] = ()
    kinds: frozenset[str] = frozenset()
    sizes: tuple[Node, ...] | None = None  # of its last axes
    is_real: bool = False  # it is declared to be any real number

    def __or__(self, other: Traits) -> Traits:
        """Those of `self` decide where the two conflict."""
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Traits(
            *((low, high) if low < high else (self.low, self.high)),
            self.members or other.members,
            self.kinds | other.kinds,
            other.sizes if self.sizes is None else self.sizes,
            self.is_real or other.is_real,
        )


@dataclass(frozen=True)
class Draw:
    """How an instance is drawn. `turn` seeds it, and None asks only for shapes."""

    turn: int | None
    scale: float = 1.0
    within: Traits = field(default_factory=Traits)  # for the symbols that have no bounds
    least: int = 2  # of the sizes
    mirrored: bool = False  # whether signs are the opposite of those of the turn
    zeros: bool = False  # whether some entries are 0, and matrices are singular


class Instance:
    """Values are drawn when they are first asked for, so no letter bears on them."""

    def __init__(self, sizes: Sizes, traits: Mapping[str, Traits], draw: Draw) -> None:
        self.sizes, self.traits, self.draw = sizes, traits, draw
        self.is_probe = draw.turn is None
        self.random = np.random.default_rng(draw.turn or 0)
        self.values: dict[str, Any] = {}
        self.extras: dict[Hashable, Any] = {}  # sets, stand-ins, and entries beyond an axis
        self.lengths: dict[Hashable, int] = {}

    def length(self, key: Hashable) -> int:
        if key not in self.lengths:
            self.lengths[key] = self.sizes.length(key, self.draw.turn, self.draw.least)
        return self.lengths[key]

    def drawn(self, name: str, shape: tuple[int, ...]) -> Any:
        traits = self.traits.get(name, Traits())
        is_square = len(shape) > 1 and traits.kinds & SQUARE
        is_orthogonal = len(shape) > 1 and "orthonormal" in traits.kinds and not traits.sizes
        if is_square or is_orthogonal:
            require_equal(*shape[-2:])
        if self.is_probe:
            return np.broadcast_to(0.5, shape)
        if is_square or (len(shape) > 1 and "orthonormal" in traits.kinds):
            return self._matrices(traits.kinds, shape)
        if shape and traits.kinds & {"one-hot", "simplex"}:
            weights = self.random.dirichlet(np.full(shape[-1], 3.0), shape[:-1])
            is_largest = weights == weights.max(axis=-1, keepdims=True)
            return is_largest * 1.0 if "one-hot" in traits.kinds else weights
        entries = self._entries(traits, shape)
        if shape and "centred" in traits.kinds:
            entries = entries - entries.mean(axis=0)
        if shape and traits.kinds & {"unit", "orthonormal"}:
            entries = entries / np.linalg.norm(entries, axis=-1, keepdims=True)
        return entries

    def _entries(self, traits: Traits, shape: tuple[int, ...]) -> Any:
        if traits.members:
            count = math.prod(shape)
            start = self.random.permutation(np.array(traits.members, float))
            return self.random.permutation(np.resize(start, count)).reshape(shape)
        if "integer" in traits.kinds:
            return 1.0 * self.random.integers(1, 4, shape)
        if not math.isfinite(traits.low) and not math.isfinite(traits.high):
            traits = replace(traits, low=self.draw.within.low, high=self.draw.within.high)
        elif (traits.low, traits.high) == (0, math.inf):
            traits = replace(traits, high=self.draw.within.high)
        if math.isfinite(traits.high - traits.low):
            share = self.random.uniform(0.08, 0.92, shape)
            return np.asarray(traits.low + (traits.high - traits.low) * share)
        scale = (
            self.draw.scale ** self.random.choice([0.0, 1.0, 1.0])
            if self.values
            else self.draw.scale
        )
        sizes = scale * self.random.uniform(0.3, 1.7, shape)
        if math.isfinite(traits.low) or math.isfinite(traits.high):
            return np.asarray(
                traits.low + sizes if math.isfinite(traits.low) else traits.high - sizes
            )
        signs = self.random.choice([-1, 1, 0] if self.draw.zeros else [-1, 1], shape)
        signs = -signs if self.draw.mirrored else signs
        return np.asarray(sizes * (np.abs(signs) if self.draw.least > 9 else signs))

    def _matrices(self, kinds: frozenset[str], shape: tuple[int, ...]) -> Any:
        if len(shape) > 2:
            return np.array([self._matrices(kinds, shape[1:]) for _ in range(shape[0])])
        rows, columns = shape
        noise = self.random.normal(size=(max(shape), max(shape)))
        if "skew" in kinds:
            return noise - noise.T
        basis = np.eye(rows) if "diagonal" in kinds else np.linalg.qr(noise)[0]
        if not kinds & SQUARE:
            return basis[:rows, :columns] if rows >= columns else np.full(shape, np.nan)
        values = self.random.uniform(0.4, 2.5, rows)
        if kinds & SQUARE == {"symmetric"}:
            values *= self.random.choice([-1, 1], rows)
        elif self.draw.zeros and "definite" not in kinds:
            values *= 0
        return (basis * values) @ basis.T
