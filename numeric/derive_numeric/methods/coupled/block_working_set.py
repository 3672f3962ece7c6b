"""Proximal Newton steps on a working set of rows of a matrix of weights.

The set has the rows that are not zero, and those that a proximal step would move most.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from derive_numeric.methods.coupled.fixed_points import StoppingRule
from derive_numeric.methods.coupled.score_model import Centred, ScoreModel, ScorePoint
from derive_numeric.methods.driver import Settings
from derive_numeric.methods.gradient.proximal_gradient import model_minimum
from derive_numeric.methods.linalg.affine import Array
from derive_numeric.methods.linalg.products import LARGE_MATRIX

BLOCK_ROUNDS = 200


@dataclass(frozen=True)
class BlockPenalty:
    """`value` and `prox` take rows of W and their weights. With one weight, rows are not apart."""

    weights: Any
    value: Callable[[Array, Any], float]
    prox: Callable[[Array, Any], Array]

    def restricted(self, rows: Array) -> BlockPenalty:
        return replace(self, weights=self.weights[rows]) if np.ndim(self.weights) else self

    def moved(self, theta: Array, steps: Array, count: int) -> Array:
        """The proximal map of the first rows, which are W. An offset stays as it is."""
        weights = self.weights
        c = (weights.T * steps[:count, 0]).T if np.ndim(weights) else weights * steps[0, 0]
        moved = self.prox(theta[:count], c)
        if np.isnan(moved.sum()):  # 0 / 0 at a weight of 0
            moved = np.where(np.isnan(moved), theta[:count], moved)
        return np.vstack([moved, theta[count:]]) if count < len(theta) else moved


def proximal_newton_step(
    model: ScoreModel,
    penalty: BlockPenalty,
    point: ScorePoint,
    gradient: Array,
    reduction: float,
    dtype: type,
) -> ScorePoint | None:
    """Towards the minimum of the penalty plus the quadratic model, whose Hessian has this dtype."""
    n, loss = model.width, point.loss
    data = Centred(model.x, model.has_offset, not model.ridge[n:].any(), dtype)
    scales = data.squares() * loss.mean_hessian().diagonal().max() + model.ridge.max(axis=1)
    if not np.ndim(penalty.weights):
        scales[:n] = scales[:n].mean()
    scales[~(scales > 0)] = 1.0
    hessian, gram = loss.hessian(dtype), None
    if (
        loss.left is None
        and not np.ndim(loss.curvature)
        and len(scales) ** 2 <= 2 * data.matrix.size
    ):
        gram = (loss.curvature * data.gram()).astype(dtype)
    ridge = model.ridge + 1e-9 * scales[:, None]  # which keeps the model bounded

    def product(move: Array) -> Array:
        image = data.curved(hessian, move) if gram is None else gram @ move.astype(dtype)
        return image + ridge * move

    prox, slope = partial(penalty.moved, count=n), data.gradient(gradient)
    centred = (
        model_minimum(product, prox, point.theta, slope, scales[:, None], reduction) - point.theta
    )
    move = data.move(centred)
    if not move.any():
        return None
    return model.line_search(
        point,
        gradient,
        move,
        model.scores(move),
        lambda theta: penalty.value(theta[:n], penalty.weights),
    )


def block_working_set(
    model: ScoreModel, penalty: BlockPenalty, start: list[Array], settings: Settings
) -> Iterator[tuple[ScorePoint, Array, int]]:
    """Yield each point that seems optimal and then the last one, with its gradient and round."""
    n, x = model.width, model.x

    def own(theta: Array) -> float:
        return penalty.value(theta[:n], penalty.weights)

    squares = x.power(2).sum(axis=0) if sparse.issparse(x) else np.einsum("ij,ij->j", x, x)
    squares = np.append(
        squares if np.ndim(penalty.weights) else np.full(n, squares.mean()),
        [x.shape[0]] if model.has_offset else [],
    )
    point = model.first_point(start, own)
    value, ridges = point.value + own(point.theta), model.ridge.max(axis=1)
    stopping, limit = (
        StoppingRule(settings, settings.tol / 2, 30),
        settings.max_iter or BLOCK_ROUNDS,
    )
    dtype: type = (
        np.float32 if x.size > LARGE_MATRIX and 1e-20 < squares.max() < 1e20 else np.float64
    )
    rounded = x.astype(np.float32) if dtype is np.float32 and not point.theta.any() else None
    for rounds in range(limit + 1):
        gradient, theta = model.gradient(point, rounded), point.theta
        scales = squares * point.loss.mean_hessian().diagonal().max() + ridges
        steps = 1 / np.where(scales > 0, scales, 1.0)[:, None]
        move = penalty.moved(theta - steps * gradient, steps, n) - theta
        gains = np.einsum("jk,jk->j", move, move) / steps[:, 0]
        error = np.sqrt(gains.sum() / settings.scale(value))
        if stopping.is_due(rounds, error):
            yield point, gradient, rounds
            stopping.rejected(error)
        if rounds == limit or stopping.has_stalled or not np.isfinite(error):
            break
        used: Any = theta[:n].any(axis=1) | (np.ndim(penalty.weights) == 0)
        waiting, support = np.count_nonzero(gains[:n][~used]), np.count_nonzero(used)
        # Rows that are only close to moving come along, which saves rounds near the end.
        violation = np.einsum("jk,jk->j", gradient[:n], gradient[:n]) * steps[:n, 0]
        violation = np.where(gains[:n] > 0, gains[:n], -1 / violation)
        order = np.argsort(np.where(used, np.inf, -violation))
        used[order[: min(waiting + support // 4, 150 + support // 2)]] = True
        wanted = np.clip((0.1 * stopping.threshold / error) ** 2, 1e-10, 1e-2)
        reduction = 1e-3 if waiting > 0.5 * support or np.ndim(point.loss.curvature) else wanted
        rows = np.flatnonzero(used)
        rounded = rounded if error > 1e-2 and rounds < 10 else None
        which = np.append(rows, np.arange(n, len(theta)))
        part, smaller = model.restricted(rows), penalty.restricted(rows)
        here = replace(point, theta=theta[which])
        found = proximal_newton_step(part, smaller, here, gradient[which], reduction, dtype)
        if found is None and dtype is np.float64:
            break
        dtype = np.float64 if found is None or stopping.idle > 5 else dtype
        if found:
            point = replace(found, theta=np.zeros_like(theta))
            point.theta[which] = found.theta
            value = found.value + smaller.value(found.theta[: len(rows)], smaller.weights)
    yield point, gradient, rounds
