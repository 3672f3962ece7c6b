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

from derive_numeric.methods.linalg.affine import Array, dense_array

SMALL_PRODUCT = 800_000  # multiplications: BLAS does up to so many without copying the factors


@dataclass(frozen=True)
class ScoreLoss:
    """A sample's Hessian is diag(curvature), plus the outer product of `left` and `right`."""

    value: float
    slope: Array
    curvature: Any
    left: Any = None
    right: Any = None

    def hessian(self, dtype: type) -> Callable[..., Array]:
        """From a change of the scores of some samples to the change of their slopes."""
        curvature: Array = np.broadcast_to(np.asarray(self.curvature, dtype), self.slope.shape)
        left, right = (None if a is None else a.astype(dtype) for a in (self.left, self.right))

        def product(change: Array, samples: slice = slice(None)) -> Array:
            image = curvature[:, samples] * change
            if left is not None and right is not None:
                image += left[:, samples] * np.einsum("ki,ki->i", right[:, samples], change)
            return image

        return product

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
        self.has_own_terms = self.ridge.any() or self.cost.any()

    def restricted(self, rows: Array) -> ScoreModel:
        """With only these rows of W."""
        ridge, cost = ([a[rows], a[-1]][: 1 + self.has_offset] for a in (self.ridge, self.cost))
        return ScoreModel(self.x[:, rows], self.loss, ridge, cost)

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

    def gradient(self, point: ScorePoint, rounded: Any = None) -> Array:
        """Only roughly, if the data are given `rounded` to single precision."""
        slope = point.loss.slope
        gradient = (slope @ self.x if rounded is None else slope.astype(np.float32) @ rounded).T
        gradient = np.vstack([gradient, slope.sum(axis=1)]) if self.has_offset else gradient
        own = self.ridge * point.theta + self.cost if self.has_own_terms else 0.0
        return np.add(gradient, own, dtype=float, order="C")

    def line_search(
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

    def slices(self, tasks: int) -> list[tuple[slice, Any]]:
        """Of the samples, each of which stays in the processor's cache for two products."""
        m, n = self.matrix.shape
        height = SMALL_PRODUCT // max(n * tasks, 1)
        if sparse.issparse(self.matrix) or height < 100:
            return [(slice(None), self.matrix)]
        spans = (slice(start, start + height) for start in range(0, m, height))
        return [(span, self.matrix[span]) for span in spans]

    def curved(self, hessian: Callable[..., Array], move: Array) -> Array:
        """The loss's Hessian in the centred weights, times a move of them."""
        size = abs(move).max() or 1.0  # so that single precision has the range
        unit, image = (move / size).astype(self.dtype, order="C"), np.zeros(move.shape[::-1])
        for span, rows in self.slices(move.shape[1]):
            image += hessian(np.ascontiguousarray((rows @ unit).T), span) @ rows
        return size * image.T

    def scores(self, move: Array) -> Array:
        size, scores = abs(move).max() or 1.0, np.empty((move.shape[1], self.matrix.shape[0]))
        unit = (move / size).astype(self.dtype, order="C")
        for span, rows in self.slices(move.shape[1]):
            scores[:, span] = (rows @ unit).T
        return np.multiply(scores, size, out=scores)

    def gradient(self, of_theta: Array) -> Array:
        return of_theta - np.outer(self.mean, of_theta[-1])

    def move(self, centred: Array) -> Array:
        """The move of theta that a move of the centred weights stands for."""
        move = centred.copy()
        move[-1] -= self.mean @ centred
        return move
