"""Working-set coordinate descent, for a smooth loss with a kinked, separable penalty.

Each round minimises the loss's quadratic model plus the penalty, over the weights that are
nonzero or violate their optimality condition most.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from derive_numeric.methods.driver import GapScale, Settings
from derive_numeric.methods.rowwise.linear_model import (
    THETA,
    Design,
    Floats,
    Indices,
    Iterate,
    Penalty,
)
from derive_numeric.methods.rowwise.quadratic_models import SMALL_DENSE, DenseModel, SparseModel
from derive_numeric.methods.rowwise.smooth_loss import LossAt, SmoothLoss, backtrack

WORKING_ROUNDS = 100
# Single precision is enough for the Gram block, unless this many rounds have not sufficed.
SINGLE_ROUNDS = 20


def working_set(theta: Floats, adjoint: Floats, penalty: Penalty) -> tuple[Indices, bool]:
    """The weights to work on, and whether the support seems to be still changing."""
    used = (theta != 0) | (penalty.lower == penalty.upper)
    violation = np.where(
        used, -np.inf, np.maximum(adjoint - penalty.upper, penalty.lower - adjoint)
    )
    support, waiting = int(used.sum()), int(np.count_nonzero(violation > 0))
    # A few weights that are only close to moving come along, which saves rounds near the end.
    count = min(waiting + support // 6, 200 + support // 10)
    used[np.argsort(-violation)[:count]] = True
    return np.flatnonzero(used), waiting > 0.1 * support


def shrunk_gap(
    here: LossAt, penalty: Penalty, theta: Floats, adjoint: Floats, scale: GapScale
) -> float:
    """About the relative gap, once the multipliers are scaled into the penalty's bounds."""
    flat, soft_threshold = penalty.ridge == 0, penalty.soft_threshold(adjoint)
    scalable = flat & (penalty.lower < 0) & (penalty.upper > 0) & (soft_threshold != 0)
    shrink = np.max(soft_threshold[scalable] / adjoint[scalable], initial=0.0)
    spread = np.sum(here.slope**2) / (here.curvature.mean() or 1.0)
    gap = penalty.gap(theta, (1 - shrink) * adjoint) + 0.5 * shrink**2 * spread
    infeasibility = np.abs(soft_threshold[flat & ~scalable]).max(initial=0.0) / max(
        1.0, np.abs(adjoint).max()
    )
    return float(max(gap / scale(here.value + penalty.value(theta)), infeasibility))


def sparse_times(design: Design, theta: Floats) -> Floats:
    """A theta. A few columns that lie together in memory are read faster than the whole matrix."""
    used = np.flatnonzero(theta)
    few = 4 * len(used) < design.size and (not design.dense or design.x.flags.f_contiguous)
    return design.columns(used).times(theta[used]) if few else design.times(theta)


def searched_point(
    design: Design,
    loss: SmoothLoss,
    penalty: Penalty,
    here: LossAt,
    theta: Floats,
    adjoint: Floats,
    move: Floats,
) -> tuple[Floats, LossAt] | None:
    """The point that the line search finds along `move`, with its loss."""
    du = sparse_times(design, move)
    step = backtrack(
        lambda t: loss.at(here.u + t * du).value, penalty, theta, adjoint, move, here.value
    )
    return (theta + step * move, loss.at(here.u + step * du)) if step and move.any() else None


def working_set_descent(
    design: Design, loss: SmoothLoss, penalty: Penalty, settings: Settings
) -> Iterator[Iterate]:
    """Yield each point whose gap seems within tol, and then the last one.

    Needs one block, and scalars whose only penalty is linear.
    """
    n, small = design.width, design.x.shape[0] * design.width <= SMALL_DENSE
    if not design.dense:
        design = Design(
            design.x.toarray() if small else design.x.tocsc(), design.factor, design.extra
        )
    theta, here, rounds = np.zeros(design.size), loss.at(np.zeros_like(design.factor)), 0
    tol, start = settings.tol, settings.start.get(THETA, theta)
    support = np.flatnonzero(start[:n])
    known = np.r_[support, n : design.size]
    columns = design.columns(known)
    if start.any():
        there = loss.at(columns.times(start[known]))
        if there.value + penalty.value(start) < here.value:
            theta, here = start, there
    model: DenseModel | SparseModel | None = None
    is_warm = theta.any()
    while rounds < (settings.max_iter or WORKING_ROUNDS) and np.isfinite(here.value):
        # The first round fits only the scalars and the start's support, and reads no other column.
        first = rounds == 0 and (design.size > n or is_warm)
        if first:
            adjoint, gap = np.zeros_like(theta), np.inf
            adjoint[known] = -columns.adjoint(here.slope)
        else:
            adjoint = -design.adjoint(here.slope)
            gap = shrunk_gap(here, penalty, theta, adjoint, settings.scale)
            settings.progress(rounds, gap)
        if gap <= tol:
            yield Iterate(theta, here.u, rounds)
        # Where the loss is straight, a little curvature keeps the model bounded.
        weights = np.maximum(here.curvature, 1e-6 * (here.curvature.mean() or 1.0))
        if (
            model is None
            or rounds == SINGLE_ROUNDS
            or not np.allclose(weights, model.weights, 0.05, 0)
        ):
            dtype = np.float64 if small or rounds >= SINGLE_ROUNDS else np.float32
            model = (
                DenseModel(design, weights, dtype) if design.dense else SparseModel(design, weights)
            )
        which, unsettled = working_set(theta[:n], adjoint[:n], penalty[:n])
        reduction = float(np.clip((0.3 * tol / (gap or tol)) ** 2, 1e-9 if is_warm else 1e-8, 3e-3))
        if first and is_warm:
            which, reduction = support, 1e-3
        elif unsettled and not (is_warm and rounds == 1):
            reduction = 2e-2
        move = model.step(which, theta, adjoint, penalty, reduction)
        found = searched_point(design, loss, penalty, here, theta, adjoint, move)
        if found is not None:
            theta, here = found
        elif not first:
            break
        rounds += 1
    yield Iterate(theta, here.u, rounds)
