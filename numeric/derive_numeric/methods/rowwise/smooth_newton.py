"""Newton's method for a smooth loss of the scores with a ridge, or with no penalty."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from derive_numeric.methods.driver import GapScale, Settings
from derive_numeric.methods.linalg.systems import Operator
from derive_numeric.methods.rowwise.linear_model import (
    SLICE_ENTRIES,
    THETA,
    Design,
    Floats,
    Iterate,
    Penalty,
)
from derive_numeric.methods.rowwise.newton_system import factorable, newton_solver
from derive_numeric.methods.rowwise.smooth_loss import LossAt, SmoothLoss, backtrack

NEWTON_STEPS = 100


def loss_and_adjoint(design: Design, loss: SmoothLoss, theta: Floats) -> tuple[LossAt, Floats]:
    """The loss at theta and minus its gradient. Each slice of dense data is fetched only once."""
    m = design.x.shape[0]
    height = max(2 * SLICE_ENTRIES // design.size, 1000) if design.dense else m
    parts, adjoint = [], np.zeros_like(theta)
    for start in range(0, m, height):
        which = slice(start, start + height)
        rows = design if height >= m else design.rows(which)
        parts.append(loss.rows(which).at(rows.times(theta)))
        if np.isfinite(parts[-1].value):
            adjoint -= rows.adjoint(parts[-1].slope)
    u, slope, curvature = (
        np.hstack(a) for a in zip(*((p.u, p.slope, p.curvature) for p in parts), strict=True)
    )
    return LossAt(u, sum(part.value for part in parts), slope, curvature), adjoint


def damped_step(
    design: Design,
    loss: SmoothLoss,
    penalty: Penalty,
    theta: Floats,
    adjoint: Floats,
    move: Floats,
    now: float,
) -> tuple[Floats, LossAt, Floats] | None:
    """The point that the line search finds along `move`, with its loss and minus its gradient."""
    trial = lru_cache(1)(lambda step: loss_and_adjoint(design, loss, theta + step * move))
    step = backtrack(lambda step: trial(step)[0].value, penalty, theta, adjoint, move, now)
    return (theta + step * move, *trial(step)) if step else None


def thinned(weights: Floats, count: int) -> Floats:
    """Weights on about `count` rows, drawn in proportion to the given ones and with their sum."""
    share = weights.sum() / count
    if not share > 0:
        return weights
    draws = np.floor(np.cumsum(weights) / share + 0.5)
    return share * np.diff(draws, prepend=0.0).reshape(weights.shape)


def newton_start(design: Design, loss: SmoothLoss, penalty: Penalty) -> Floats:
    """For tall data a rough solution on a sample of the rows, if it beats zero; else zero."""
    zero, sample = np.zeros(design.size), design.sample()
    if sample is None or not factorable(design):
        return zero
    share = len(sample) / design.x.shape[0]
    scaled = Penalty(share * penalty.ridge, share * penalty.lower, share * penalty.upper)
    rough = Settings(1e-12, max_iter=3, scale=GapScale(1e-300))
    return next(smooth_newton(design.rows(sample), loss.rows(sample), scaled, rough)).theta


def smooth_newton(
    design: Design, loss: SmoothLoss, penalty: Penalty, settings: Settings
) -> Iterator[Iterate]:
    """Yield each point whose gap seems within tol, and then the last one."""
    design = design if design.dense else replace(design, x=design.x.tocsr())
    is_warm = THETA in settings.start
    theta = settings.start[THETA] if is_warm else newton_start(design, loss, penalty)
    here, adjoint = loss_and_adjoint(design, loss, theta)
    if theta.any() and not here.value <= loss.at(np.zeros_like(here.u)).value:
        theta = np.zeros_like(theta)
        here, adjoint = loss_and_adjoint(design, loss, theta)
    damping = 1e-12 * design.typical_squares() * (penalty.ridge == 0)
    solve: Operator | None = None
    rough, gain, steps = bool(theta.any()) and not is_warm, np.inf, 0
    while steps < (settings.max_iter or NEWTON_STEPS) and np.isfinite(here.value):
        gradient = penalty.ridge * theta + penalty.lower - adjoint
        size = settings.scale(here.value + penalty.value(theta))
        left = float(gradient @ solve(gradient)) if solve and factorable(design) else gain
        gap = max(left, penalty.gap(theta, adjoint)) / size
        settings.progress(steps, gap if steps else penalty.gap(theta, adjoint) / size)
        if gap <= settings.tol:
            yield Iterate(theta, here.u, steps)
        if gain <= 1e-26 * size:
            break
        # A factorisation is kept while it makes good progress, and a sample while it makes fair.
        if solve is None or left > 0.1 * gain:
            rough = rough and (solve is None or left < 0.3 * gain)
            weights = thinned(here.curvature, 100 * design.size) if rough else here.curvature
            shift = penalty.ridge + damping * (here.curvature.mean() or 1.0)
            solve = newton_solver(design, weights, shift, 0.1)
        move = -solve(gradient)
        found = damped_step(design, loss, penalty, theta, adjoint, move, here.value)
        if found is None:
            break
        (theta, here, adjoint), gain, steps = found, -float(gradient @ move), steps + 1
    yield Iterate(theta, here.u, steps)
