"""Proximal Newton steps on a working set of rows of a matrix of weights.

The set has the rows that are not zero, and those that a proximal step would move most.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from derive_numeric.methods.affine import Array
from derive_numeric.methods.driver import Settings
from derive_numeric.methods.fixed_points import Pacing
from derive_numeric.methods.proximal_gradient import model_minimum
from derive_numeric.methods.score_model import Centred, ScoreModel, ScorePoint

BLOCK_ROUNDS = 200


@dataclass(frozen=True)
class BlockPenalty:
    """`value` and `prox` take rows of W and their weights. With one weight, rows are not apart."""

    weights: Any
    value: Callable[[Array, Any], float]
    prox: Callable[[Array, Any], Array]

    def moved(self, theta: Array, steps: Array, rows: Any) -> Array:
        """The proximal map of these rows of W. An offset after them stays as it is."""
        weights = self.weights[rows] if np.ndim(self.weights) else self.weights
        count = len(rows)
        c = (weights.T * steps[:count, 0]).T if np.ndim(weights) else weights * steps[0, 0]
        moved = self.prox(theta[:count], c)
        moved = np.where(np.isnan(moved), theta[:count], moved)  # 0 / 0 at a weight of 0
        return np.vstack([moved, theta[count:]]) if count < len(theta) else moved


def restricted_move(
    model: ScoreModel,
    penalty: BlockPenalty,
    point: ScorePoint,
    gradient: Array,
    rows: Array,
    reduction: float,
) -> tuple[Array, Array]:
    """The move of theta that minimises the model over these rows, and the scores' change."""
    x, which = model.x[:, rows], np.append(rows, np.arange(model.width, len(gradient)))
    data = Centred(x, model.has_offset, not model.ridge[model.width :].any(), np.float64)
    loss, ridge, typical = (
        point.loss,
        model.ridge[which],
        point.loss.mean_hessian().diagonal().max(),
    )
    scales = data.squares() * typical + ridge.max(axis=1)
    if not np.ndim(penalty.weights):
        scales[: len(rows)] = scales[: len(rows)].mean()
    scales[~(scales > 0)] = 1.0
    hessian, gram = loss.hessian(np.float64), None
    if (
        loss.left is None
        and not np.ndim(loss.curvature)
        and len(which) ** 2 <= 2 * data.matrix.size
    ):
        gram = loss.curvature * data.gram()
    ridge = ridge + 1e-9 * scales[:, None]  # which keeps the model bounded

    def product(move: Array) -> Array:
        return (data.curved(hessian, move) if gram is None else gram @ move) + ridge * move

    new = model_minimum(
        product,
        lambda theta, steps: penalty.moved(theta, steps, rows),
        point.theta[which],
        data.gradient(gradient[which]),
        scales[:, None],
        reduction,
    )
    move, centred = np.zeros_like(gradient), new - point.theta[which]
    move[which] = data.move(centred)
    return move, data.scores(centred)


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
        [x.shape[0]] * model.has_offset,
    )
    point, every = model.first_point(start, own), np.arange(n)
    pacing, limit = Pacing(settings, settings.tol, 30), settings.max_iter or BLOCK_ROUNDS
    for rounds in range(limit + 1):
        gradient, theta = model.gradient(point), point.theta
        scales = squares * point.loss.mean_hessian().diagonal().max() + model.ridge.max(axis=1)
        steps = 1 / np.where(scales > 0, scales, 1.0)[:, None]
        gains = ((penalty.moved(theta - steps * gradient, steps, every) - theta) ** 2 / steps).sum(
            axis=1
        )
        error = np.sqrt(gains.sum() / settings.scale(point.value + own(theta)))
        if pacing.is_due(rounds, error):
            yield point, gradient, rounds
            pacing.rejected(error)
        if rounds == limit or pacing.has_stalled or not np.isfinite(error):
            break
        used: Any = theta[:n].any(axis=1) | (np.ndim(penalty.weights) == 0)
        waiting, support = np.count_nonzero(gains[:n][~used]), np.count_nonzero(used)
        # Rows that are only close to moving come along, which saves rounds near the end.
        urge = np.einsum("jk,jk->j", gradient[:n], steps[:n] * gradient[:n])
        order = np.lexsort((-urge, -gains[:n], used))
        used[order[: min(waiting + support // 4, 150 + support // 2)]] = True
        wanted = np.clip((0.3 * pacing.threshold / error) ** 2, 1e-9, 1e-2)
        reduction = 1e-3 if waiting > 0.3 * support or np.ndim(point.loss.curvature) else wanted
        move, change = restricted_move(
            model, penalty, point, gradient, np.flatnonzero(used), reduction
        )
        found = model.searched(point, gradient, move, change, own)
        if found is None or not move.any():
            break
        point = found
    yield point, gradient, rounds
