"""A smooth loss of the scores X W + b, which have several columns, and a ridge.

theta is W, with b as one more row if there is one. Scores are stored transposed, a sample to a
column, so that sums within a sample run over long contiguous rows.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from derive_numeric.methods.affine import Array, dense_array


@dataclass(frozen=True)
class ScoreLoss:
    """A sample's Hessian is diag(curvature), plus the outer product of `left` and `right`."""

    value: float
    slope: Array
    curvature: Any
    left: Any = None
    right: Any = None

    def hessian(self, dtype: type) -> Callable[[Array], Array]:
        curvature: Array = np.asarray(self.curvature, dtype)
        if self.left is None:
            return lambda change: curvature * change
        left, right = self.left.astype(dtype), self.right.astype(dtype)
        return lambda change: curvature * change + left * np.einsum("ki,ki->i", right, change)

    def mean_hessian(self) -> Array:
        total = np.diag(np.broadcast_to(self.curvature, self.slope.shape).sum(axis=1))
        return (
            total if self.left is None else total + self.left @ self.right.T
        ) / self.slope.shape[1]


@dataclass(frozen=True)
class ScorePoint:
    theta: Array
    scores: Array
    loss: ScoreLoss
    value: float  # of the smooth part


class ScoreModel:
    """`ridge` and `cost` are in the shape of theta: the terms ridge t^2 / 2 + cost t."""

    def __init__(
        self, x: Any, loss: Callable[[Array], Any], ridge: list[Array], cost: list[Array]
    ) -> None:
        self.x, self.loss, self.ridge, self.cost = x, loss, np.vstack(ridge), np.vstack(cost)
        self.width, self.has_offset = x.shape[1], len(ridge) > 1

    def scores(self, theta: Array) -> Array:
        scores = np.ascontiguousarray(theta[: self.width].T @ self.x.T)
        return scores + theta[-1][:, None] if self.has_offset else scores

    def at(self, theta: Array, scores: Array) -> ScorePoint:
        loss = ScoreLoss(*self.loss(scores))
        value = loss.value + np.vdot(theta, self.ridge * theta / 2 + self.cost)
        return ScorePoint(theta, scores, loss, float(value))

    def first_point(self, start: list[Array], penalty: Callable[[Array], float]) -> ScorePoint:
        """At the start, unless zero is better."""
        theta = np.vstack(start)
        zero = self.at(0 * theta, np.zeros((theta.shape[1], self.x.shape[0])))
        given = self.at(theta, self.scores(theta)) if theta.any() else zero
        return given if given.value + penalty(theta) < zero.value + penalty(zero.theta) else zero

    def gradient(self, point: ScorePoint) -> Array:
        slope = point.loss.slope
        parts = [(slope @ self.x).T, slope.sum(axis=1)][: 1 + self.has_offset]
        return np.vstack(parts) + self.ridge * point.theta + self.cost

    def searched(
        self,
        point: ScorePoint,
        gradient: Array,
        move: Array,
        change: Array,
        penalty: Callable[[Array], float],
        extends: bool = False,
    ) -> ScorePoint | None:
        """Halve the move, which changes the scores by `change`, until the objective falls.

        It `extends` a Newton step that gains far more than the half of its slope that was expected.
        """
        own = penalty(point.theta)
        promised = min(0.0, np.vdot(gradient, move) + penalty(point.theta + move) - own)
        ceiling = point.value + own + 1e-14 * (abs(point.loss.value) + abs(point.value) + abs(own))
        for step in 0.5 ** np.arange(40):
            trial = self.at(point.theta + step * move, point.scores + step * change)
            if trial.value + penalty(trial.theta) <= ceiling + 1e-4 * step * promised:
                while extends and 1 <= step < 8 and trial.value < point.value + 0.58 * promised:
                    step *= 1.7
                    further = self.at(point.theta + step * move, point.scores + step * change)
                    if not further.value < trial.value:
                        break
                    trial = further
                return trial
        return None


class Centred:
    """Columns of the data less their means, which the offset takes up, and a column of ones.

    Dense ones may be rounded to single precision, since they only give directions.
    """

    def __init__(self, x: Any, has_offset: bool, centres: bool, dtype: type) -> None:
        (m, n), self.dtype = x.shape, dtype
        self.mean = np.zeros(n + has_offset)
        if sparse.issparse(x):
            self.matrix = sparse.hstack([x, np.ones((m, int(has_offset)))], "csr", dtype)
            return
        if has_offset and centres:
            self.mean[:n] = np.ones(m) @ x / m
        self.matrix = np.empty((m, n + has_offset), dtype)
        np.subtract(x, self.mean[:n], out=self.matrix[:, :n], casting="same_kind")
        self.matrix[:, n:] = 1

    def gram(self) -> Array:
        return dense_array(self.matrix.T @ self.matrix)

    def squares(self) -> Array:
        if sparse.issparse(self.matrix):
            return self.matrix.power(2).sum(axis=0).astype(float)
        return np.einsum("ij,ij->j", self.matrix, self.matrix).astype(float)

    def curved(self, hessian: Callable[[Array], Array], move: Array) -> Array:
        """The loss's Hessian in the centred weights, times a move of them."""
        size = abs(move).max() or 1.0  # so that single precision has the range
        return size * (hessian(self.times(move / size)) @ self.matrix).T.astype(float)

    def times(self, move: Array) -> Array:
        return np.ascontiguousarray((self.matrix @ move.astype(self.dtype)).T)

    def scores(self, move: Array) -> Array:
        size = abs(move).max() or 1.0
        return size * self.times(move / size).astype(float)

    def gradient(self, of_theta: Array) -> Array:
        return of_theta - np.outer(self.mean, of_theta[-1])

    def move(self, centred: Array) -> Array:
        """The move of theta that a move of the centred weights stands for."""
        move = centred.copy()
        move[-1] -= self.mean @ centred
        return move
