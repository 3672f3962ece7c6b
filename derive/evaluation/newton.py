"""Minimise a batch of small smooth functions at once, so that one optimum may stand in another."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

ITERATIONS = 16
STEP = 2e-4  # of the differences
LENGTHS = np.array([1, 0.4, 0.1, 0.01, 1e-4, 0])  # of a step, of which the best is taken
FLAT = 1e-6  # a slope or a curvature this small counts as none
FAR = 1e3  # a point this far out shows that there is no minimum


def minimised(values: Callable[[Any], Any], start: Any) -> tuple[Any, Any]:
    """The least values and where they are taken. With no minimum, -inf or NaN, and NaN.

    `start` has the batch axes and then the unknowns. `values` takes a stack of such points.
    """
    count, over_batch = start.shape[-1], (slice(None), *[None] * (start.ndim - 1))
    units, pairs = np.eye(count), list(combinations(range(count), 2))
    stencil = STEP * np.array(
        [0 * units[0], *units, *-units, *(units[i] + units[j] for i, j in pairs)]
    )
    point = start
    for _ in range(ITERATIONS):
        found = np.moveaxis(values(point + stencil[over_batch]), 0, -1)
        slope, curvature = _derivatives(found, count, pairs)
        is_finite, is_far = np.isfinite(found).all(axis=-1), np.abs(point).max(axis=-1) > FAR
        is_open = is_finite & ~is_far & (np.abs(slope).max(axis=-1) > FLAT / 10)
        if not is_open.any():
            break
        sizes, axes = np.linalg.eigh(curvature)
        step = -(axes / np.maximum(np.abs(sizes), FLAT)[..., None, :]) @ axes.mT @ slope[..., None]
        step = step[..., 0] * is_open[..., None]
        reached = np.nan_to_num(values(point + LENGTHS[(*over_batch, None)] * step), nan=np.inf)
        point = point + LENGTHS[reached.argmin(axis=0)][..., None] * step
    is_least = is_finite & ~is_far & (np.abs(slope).max(axis=-1) < 10 * FLAT)
    is_least &= np.linalg.eigvalsh(curvature)[..., 0] > -0.01
    least = np.where(is_least, found[..., 0], np.where(is_far, -np.inf, np.nan))
    return least, np.where(is_least[..., None], point, np.nan)


def _derivatives(found: Any, count: int, pairs: list[tuple[int, int]]) -> tuple[Any, Any]:
    """The gradients and Hessians, from the values on the stencil."""
    found = np.where(np.isfinite(found).all(axis=-1, keepdims=True), found - found[..., :1], 0)
    ahead, behind, mixed = np.split(found[..., 1:], [count, 2 * count], axis=-1)
    curvature = (ahead + behind)[..., None] * np.eye(count)
    for k, (i, j) in enumerate(pairs):
        curvature[..., i, j] = curvature[..., j, i] = mixed[..., k] - ahead[..., i] - ahead[..., j]
    return (ahead - behind) / (2 * STEP), curvature / STEP**2
