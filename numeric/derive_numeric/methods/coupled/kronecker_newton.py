"""Newton's method in a matrix of weights, with conjugate gradients.

If all samples had the same Hessian M, that of the loss would be the Kronecker product of the data's
Gram matrix and M. With the mean for M it is the preconditioner, and two small eigenbases invert it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg

from derive_numeric.methods.coupled.fixed_points import StoppingRule
from derive_numeric.methods.coupled.score_model import Centred, ScoreLoss, ScoreModel, ScorePoint
from derive_numeric.methods.driver import Settings
from derive_numeric.methods.linalg.affine import Array
from derive_numeric.methods.linalg.systems import conjugate_gradients

KRONECKER_STEPS = 100
SINGLE_STEPS = 25  # after so many, the directions are found in double precision
LARGEST_GRAM = 1_000  # of wider data only the Gram matrix's diagonal is used


class KroneckerSystem:
    def __init__(self, model: ScoreModel, dtype: type) -> None:
        centres = not model.ridge[model.width :].any()
        self.data, self.ridge = Centred(model.x, model.has_offset, centres, dtype), model.ridge
        self.squares, self.ridges = self.data.squares(), model.ridge.mean(axis=1)
        self.lengths = self.squares
        self.basis: Any = None
        if len(self.squares) <= min(LARGEST_GRAM, model.x.shape[0]) and self.squares.sum() < np.inf:
            # A basis in which both the Gram matrix and the ridge are diagonal.
            unit = 1 / np.sqrt(
                np.where(self.squares + self.ridges > 0, self.squares + self.ridges, 1)
            )
            gram = unit[:, None] * self.data.gram() * unit
            slack = 10 * np.finfo(dtype).eps * np.sqrt(len(unit))
            values, vectors = linalg.eigh(gram)
            gram = vectors * np.maximum(values, slack) @ vectors.T
            self.ridges, vectors = linalg.eigh(
                np.diag(self.ridges * unit**2), gram + np.diag(self.ridges * unit**2)
            )
            self.squares, self.basis = np.maximum(1 - self.ridges, 0), unit[:, None] * vectors

    def move(self, loss: ScoreLoss, gradient: Array, accuracy: float) -> tuple[Array, Array]:
        """Of theta, and of the scores."""
        values, vectors = np.linalg.eigh(np.nan_to_num(loss.mean_hessian()))
        values = np.maximum(values, 1e-4 * values.max() if values.max() > 0 else 1.0)
        divisor = np.outer(self.squares, values) + abs(self.ridges)[:, None]
        divisor[divisor <= 0] = 1.0
        hessian, shape = loss.hessian(self.data.dtype), gradient.shape
        damping = 1e-12 * values.max() * self.lengths[:, None]

        def product(flat: Array) -> Array:
            move = flat.reshape(shape)
            return (self.data.curved(hessian, move) + (self.ridge + damping) * move).ravel()

        def precondition(flat: Array) -> Array:
            rotated = flat.reshape(shape) @ vectors
            if self.basis is None:
                return (rotated / divisor @ vectors.T).ravel()
            return (self.basis @ (self.basis.T @ rotated / divisor) @ vectors.T).ravel()

        right = -self.data.gradient(gradient).ravel()
        centred = conjugate_gradients(product, precondition, right, accuracy).reshape(shape)
        return self.data.move(centred), self.data.scores(centred)


def kronecker_newton(
    model: ScoreModel, start: list[Array], settings: Settings
) -> Iterator[tuple[ScorePoint, Array, int]]:
    """Yield each point that seems optimal and then the last one, with its gradient and its step."""
    point, system = model.first_point(start, lambda theta: 0.0), KroneckerSystem(model, np.float32)
    stopping, limit = StoppingRule(settings, settings.tol, 30), settings.max_iter or KRONECKER_STEPS
    curved, gain = model.ridge > 0, np.inf
    for step in range(limit + 1):
        gradient, size = model.gradient(point), settings.scale(point.value)
        # With a ridge, this is the weights' part of the duality gap.
        gap = np.sum(gradient[curved] ** 2 / model.ridge[curved]) / 2
        error = (gap if curved[: model.width].all() and step else gain) / size
        if stopping.is_due(step, error):
            yield point, gradient, step
            stopping.rejected(error)
            point = model.at(point.theta, model.scores(point.theta))  # without rounded changes
            gradient = model.gradient(point)
        if step == limit or stopping.idle > stopping.patience:
            break
        if system.data.dtype is np.float32 and (step == SINGLE_STEPS or not gain > 0):
            system = KroneckerSystem(model, np.float64)
            point = model.at(point.theta, model.scores(point.theta))
            gradient = model.gradient(point)
        # No more accuracy than the distance from the optimum supports, or than is still missing.
        accuracy = max((gain / size) ** 0.25, 0.3 * (stopping.threshold / error) ** 0.5)
        move, change = system.move(point.loss, gradient, float(np.clip(accuracy, 0.03, 0.3)))
        gain = -float(np.vdot(gradient, move))
        found = model.line_search(point, gradient, move, change, lambda theta: 0.0, extends=True)
        if found is None or not gain > 1e-28 * size:
            if system.data.dtype is np.float64:
                break
            found, gain = point, 0.0
        point = found
    yield point, gradient, step
