"""A differentiable loss of each row's score, and the line search that its methods share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from derive_numeric.methods.rowwise.linear_model import Floats, Indices, Penalty


@dataclass(frozen=True)
class LossAt:
    """The loss at the scores u = A theta: its sum, and two derivatives for each row."""

    u: Floats
    value: float
    slope: Floats
    curvature: Floats


@dataclass(frozen=True)
class SmoothLoss:
    """formula(u, *columns) gives each row's loss and its first two derivatives by u."""

    formula: Callable[..., tuple[Floats, Floats, Floats]]
    columns: tuple[Floats, ...]  # each a number, or one number for each row

    def rows(self, which: Indices | slice) -> SmoothLoss:
        return SmoothLoss(self.formula, tuple(c[which] if np.ndim(c) else c for c in self.columns))

    def at(self, u: Floats) -> LossAt:
        with np.errstate(all="ignore"):  # a trial point may lie outside the domain
            value, slope, curvature = self.formula(u, *self.columns)
            total = float(np.sum(value)) if np.isfinite(slope).all() else np.nan
        zero = np.zeros_like(u)
        return LossAt(u, total, slope + zero, np.fmax(curvature, zero))


def backtrack(
    loss_after: Callable[[float], float],
    penalty: Penalty,
    theta: Floats,
    adjoint: Floats,
    move: Floats,
    loss_now: float,
) -> float:
    """Halve the step until the objective falls by a share of what its slope promises; else 0."""
    start = penalty.value(theta)
    promised = min(0.0, penalty.value(theta + move) - start - float(adjoint @ move))
    noise, step = 1e-14 * (abs(loss_now) + abs(start)), 1.0
    for _ in range(60):
        change = loss_after(step) - loss_now + penalty.value(theta + step * move) - start
        if change <= 1e-4 * step * promised + noise:
            return step
        step /= 2
    return 0.0
