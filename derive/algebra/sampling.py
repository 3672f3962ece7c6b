"""Small random values that meet the facts, for checking an identity."""

from __future__ import annotations

import math
from collections.abc import Mapping
from random import Random
from typing import Any

from sympy import Symbol, Tuple

from derive.algebra.evaluate import members
from derive.algebra.facts import Facts
from derive.algebra.nodes import Range


def draw(
    shapes: Mapping[str, tuple[Range, ...]], facts: Facts, random: Random, positive: bool, most: int
) -> dict[str, Any] | None:
    """Nested lists by name, or None if one would have more than `most` entries."""
    ends = Tuple(
        *(end for axes in shapes.values() for axis in axes for end in (axis.first, axis.last))
    )
    sizes = sorted(symbol.name for symbol in ends.free_symbols)
    spans = [axis.size.as_coeff_Add() for axes in shapes.values() for axis in axes]
    least = 2 - min([0, *(int(offset) + 1 for offset, size in spans if size != 0)])
    values: dict[str, Any] = {name: least + (k + positive) % 3 for k, name in enumerate(sizes)}
    for name, axes in shapes.items():
        lengths = [len(members(axis, values)) for axis in axes]
        if math.prod(lengths) > most:
            return None
        if name not in values:
            values[name] = _array(Symbol(name), lengths, facts, random, positive)
    return values


def _array(symbol: Symbol, lengths: list[int], facts: Facts, random: Random, positive: bool) -> Any:
    if (
        len(lengths) == 2 and symbol in facts.symmetric and lengths[0] == lengths[1]
    ):  # diagonally dominant, so definite
        n = lengths[0]
        half = [[random.uniform(0, 1) / n for _ in range(n)] for _ in range(n)]
        return [[(half[r][c] + half[c][r]) / 2 + (r == c) for c in range(n)] for r in range(n)]
    if lengths:
        return [_array(symbol, lengths[1:], facts, random, positive) for _ in range(lengths[0])]
    if symbol in facts.signs or symbol in facts.binary:
        return random.choice((-1 if symbol in facts.signs else 0, 1))
    interval = facts.interval(symbol)
    low = (
        interval.low if interval.low > -math.inf else min(0 if positive else -1, interval.high - 1)
    )
    return low + random.uniform(0.1, 0.9) * min(interval.high - low, 1 if positive else 2)
