"""A batch of values for the free symbols, built to meet what is known of each.

A symbol's value is a function of unconstrained numbers, so it keeps its structure when those
are moved onto some equations.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from copy import copy
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from derive import limits
from derive.evaluation.faults import OverBudget
from derive.evaluation.sizes import Lengths
from derive.semantics.notes.facts import SQUARE, Traits

DISCRETE = frozenset(["one-hot", "integer"])
ANY = Traits()


class Domain(IntEnum):
    """Where the symbols lie that have no bounds, from the widest to the narrowest."""

    REAL = 0
    WEIGHTS = 1  # numbers are positive, and arrays real
    POSITIVE = 2
    UNIT = 3  # between 0 and 1


@dataclass(frozen=True)
class Plan:
    """How a batch is drawn: so many instances of each `Domain`."""

    counts: tuple[int, int, int, int]
    decades: float = 0  # the scales of the symbols range over so many powers of ten each way
    scale: float = 1  # by which the data have since been shrunk
    is_whole: bool = False  # entries are small whole numbers


class Instance:
    """Values are drawn when they are first asked for, so no letter bears on them."""

    def __init__(
        self, lengths: Lengths, plan: Plan, seed: int, traits: Mapping[Hashable, Traits]
    ) -> None:
        """`traits` hold beside those that a symbol has of its own."""
        self.lengths, self.plan, self.extra = lengths, plan, traits
        self.random = np.random.default_rng(seed)
        self.domains = np.repeat(np.arange(4), plan.counts)
        self.count, self.depth = len(self.domains), 1
        self.raw: dict[Hashable, Any] = {}
        self.traits: dict[Hashable, Traits] = {}
        self.values: dict[Hashable, Any] = {}
        self.is_valid = np.ones(self.count, bool)
        self.scale = np.ones(self.count)  # the largest of each instance

    def entries(self, key: Hashable, shape: tuple[int, ...], traits: Traits = ANY) -> Any:
        if key not in self.values:
            if key not in self.raw:
                self.traits[key] = traits | self.extra[key] if key in self.extra else traits
                self.raw[key] = self.drawn(shape, self.traits[key])
            self.values[key] = structured(self.raw[key], self.traits[key].kinds, len(shape))
        return self.values[key]

    def fixed(self, key: Hashable, shape: tuple[int, ...]) -> Any:
        """Numbers between -1 and 1, which are never moved."""
        if key not in self.raw:
            self.traits[key] = Traits(members=(0,))
            self.raw[key] = self.random.uniform(-1, 1, (self.count, *shape))
        return self.raw[key]

    def movable(self, key: Hashable) -> bool:
        return not (self.traits[key].members or self.traits[key].kinds & DISCRETE)

    def with_raw(self, raw: Mapping[Hashable, Any], depth: int = 1) -> Instance:
        other = copy(self)
        other.raw, other.traits = {**self.raw, **raw}, dict(self.traits)
        other.values, other.depth = {}, depth
        return other

    def selected(self, places: Any, is_valid: bool = True) -> Instance:
        other = self.with_raw({key: raw[places] for key, raw in self.raw.items()})
        other.domains, other.is_valid = self.domains[places], self.is_valid[places] & is_valid
        other.scale, other.count = self.scale[places], len(other.domains)
        return other

    def drawn(self, shape: tuple[int, ...], traits: Traits) -> Any:
        whole, random = (self.count, *shape), self.random
        if math.prod(shape) > limits.CHECKED_ENTRIES:
            raise OverBudget
        if traits.members:
            places = random.integers(len(traits.members), size=(self.count, math.prod(shape)))
            places[:, -1] = (places[:, 0] + 1) % len(traits.members)  # so that two of them occur
            return np.array(traits.members, float)[random.permuted(places, axis=1)].reshape(whole)
        if "integer" in traits.kinds:
            low = int(max(1, traits.low))
            high = traits.high if math.isfinite(traits.high) else 4
            return 1.0 * random.integers(low, max(low + 1, int(high) + 1), whole)
        share, luck = random.random((2, *whole))
        if math.isfinite(traits.high - traits.low):
            share = np.round(share * 3 + 0.5) / 4 if self.plan.is_whole else 0.08 + 0.84 * share
            return traits.low + (traits.high - traits.low) * np.minimum(share, 0.92)
        domains = self.domains.reshape(-1, *[1] * len(shape))
        sizes = np.ceil(2.3 * share) if self.plan.is_whole else 0.3 + 1.4 * share
        sizes = np.where(domains == Domain.UNIT, 0.08 + 0.84 * share, sizes * self.scales(shape))
        if traits.is_bounded:
            return traits.low + sizes if math.isfinite(traits.low) else traits.high - sizes
        is_weight = not shape and not traits.is_real
        is_signed = domains <= (Domain.REAL if is_weight else Domain.WEIGHTS)
        if traits.is_real or (shape and traits.kinds):
            is_signed = is_signed | (not shape or bool(traits.kinds))
        is_zero = is_signed & (luck > 0.93) & (self.plan.decades > 0.7)
        return np.where(is_zero, 0, np.where(is_signed & (luck < 0.47), -sizes, sizes))

    def scales(self, shape: tuple[int, ...]) -> Any:
        if not self.plan.decades:
            return 1.0
        powers = self.random.uniform(-1, 1, self.count) * self.random.choice(
            [0.2, 0.6, 1], self.count
        )
        scales = 10 ** (self.plan.decades * powers)
        self.scale = np.maximum(self.scale, scales)
        return scales.reshape(-1, *[1] * len(shape))


def structured(raw: Any, kinds: frozenset[str], rank: int) -> Any:
    if not kinds or not rank:
        return raw
    if rank > 1 and kinds & SQUARE and raw.shape[-1] == raw.shape[-2]:
        return _square(raw, kinds)
    if rank > 1 and "orthonormal" in kinds:
        is_tall = raw.shape[-2] >= raw.shape[-1] and np.isfinite(raw).all()
        return np.linalg.qr(raw)[0] if is_tall else raw * np.nan
    if "one-hot" in kinds:
        return 1.0 * (raw.argmax(axis=-1)[..., None] == np.arange(raw.shape[-1]))
    if "simplex" in kinds:
        weights = np.exp(np.tanh(raw / 3) * 3)
        return weights / weights.sum(axis=-1, keepdims=True)
    if "centred" in kinds:
        raw = raw - raw.mean(axis=-rank, keepdims=True)
    if kinds & {"unit", "orthonormal"}:
        return raw / np.linalg.norm(raw, axis=-1, keepdims=True)
    return raw


def _square(raw: Any, kinds: frozenset[str]) -> Any:
    turned, identity = np.swapaxes(raw, -1, -2), np.eye(raw.shape[-1])
    if "skew" in kinds:
        return raw - turned
    if "idempotent" in kinds:  # along a line, and at right angles to it if it is symmetric
        along, across = raw[..., :1], raw[..., :1] + raw[..., -1:] / 4 * ("symmetric" not in kinds)
        return identity - along @ across.mT / (across.mT @ along)
    if "diagonal" in kinds:
        return identity * (np.abs(raw) if kinds & {"definite", "semidefinite"} else raw)
    if "definite" in kinds:
        return (raw @ turned / raw.shape[-1] + 0.15 * identity) * (-1 if "negative" in kinds else 1)
    if "semidefinite" in kinds:  # singular where the first entry was drawn as 0
        return raw @ turned / raw.shape[-1] * (raw[..., :1, :1] != 0)
    return (raw + turned) / 2
