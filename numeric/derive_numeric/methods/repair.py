"""Small moves that make a dual point feasible, since only then is its value a bound."""

from __future__ import annotations

from typing import Any

import numpy as np


def balance(v: Any, slope: Any, residual: Any, low: Any, high: Any, axis: Any = None) -> Any:
    """Move v within its bounds so that an affine `residual`, with this slope in v, becomes zero.

    Entries strictly between their bounds move first: that costs the dual objective least.
    """
    steepness, direction = np.abs(slope), np.sign(slope)
    if axis is not None:
        residual = np.expand_dims(residual, axis)
    rounding = 1e-15 * np.sum(abs(slope * v), axis=axis, keepdims=True)
    reach = 1.0 + np.max(np.abs(v), initial=0.0)
    for only_free in (True, False, False):
        if np.all(abs(residual) <= rounding):
            break
        below, above = np.minimum(v - low, reach), np.minimum(high - v, reach)
        room = (
            np.minimum(below, above) if only_free else np.where(slope * residual > 0, below, above)
        )
        capacity = np.sum(steepness * room, axis=axis, keepdims=True)
        share = np.clip(residual / np.maximum(capacity, 1e-300), -1.0, 1.0)
        moved = np.clip(v - share * direction * room, low, high)
        residual = residual + np.sum(slope * (moved - v), axis=axis, keepdims=True)
        v = moved
    return v


def shrinkage(size: Any, bound: Any) -> float:
    """The largest t <= 1 with t * size <= bound, wherever the bound is positive."""
    size, bound = np.broadcast_arrays(size, bound)
    over = (size > bound) & (bound > 0)
    return float(np.min(bound[over] / size[over], initial=1.0))


def clipped(v: Any, low: Any, high: Any) -> Any:
    """As `np.clip`, without a copy of a large array that is above its only bound."""
    is_floor = np.size(v) > 100_000 and np.ndim(low) == np.ndim(high) == 0 and high == np.inf
    return v if is_floor and v.min() >= low else np.clip(v, low, high)
