"""Seeded smooth functions, in the place of those that are known only by name."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from derive.evaluation.instances import Instance
from derive.evaluation.values import Value


def convex_function(instance: Instance, key: Hashable, arguments: Sequence[Value]) -> Value:
    """Positive and strongly convex, with a Hessian below 1, but not quadratic."""
    if instance.is_probe:
        return np.float64(0.5)
    point = np.concatenate([np.ravel(each) for each in arguments])
    mixing, centre = (
        _weights(instance, key, 3, len(point)),
        _weights(instance, (key, 0), 1, len(point)),
    )
    return np.logaddexp.reduce(mixing @ point) / 2 + np.sum((point - 2 * centre) ** 2) / 4 + 0.5


def increasing_function(instance: Instance, key: Hashable, argument: Value) -> Value:
    """Of each entry, as an activation is."""
    slope = 1.5 + _weights(instance, key, 1, 1).item()
    return np.logaddexp(0, slope * argument) + np.tanh(argument) / 3


def smooth_map(
    instance: Instance, key: Hashable, arguments: Sequence[Value], shape: tuple[int, ...]
) -> Any:
    """An array, of which every entry depends on all arguments."""
    if instance.is_probe:
        return np.broadcast_to(0.5, shape)
    point = np.concatenate([np.ravel(each) for each in arguments])
    mixed = _weights(instance, key, math.prod(shape), len(point)) @ point
    return (1.5 + np.sin(mixed + 1)).reshape(shape)


def _weights(instance: Instance, key: Hashable, rows: int, columns: int) -> Any:
    if (key, rows, columns) not in instance.extras:
        drawn = instance.random.normal(size=(rows, columns))
        instance.extras[key, rows, columns] = (
            drawn
            / np.linalg.norm(drawn, 2)
            * (0.9 if columns > 1 else instance.random.uniform(0.4, 0.9))
        )
    return instance.extras[key, rows, columns]
