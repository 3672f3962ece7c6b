"""Proximal maps that are built from a derived formula: on a spectrum, or by Newton's method."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg

from derive_numeric.methods.spectra import nearest_semidefinite, symmetric_part

Prox = Callable[[Any, Any], Any]

SMALL_SPECTRUM = 40  # up to this order, a decomposition costs too little to be saved


class OnEigenvalues:
    """Applies `prox` to the eigenvalues of a symmetric matrix.

    Near the matrix that was last decomposed, the first-order formula of Daleckii and Krein stands
    in, as long as its error of the second order is small beside the iteration's own steps.
    """

    def __init__(self, prox: Prox) -> None:
        self.prox, self.c = prox, np.nan
        self.latest = self.centre = self.image = self.vectors = self.slopes = np.zeros(0)

    def __call__(self, matrix: Any, c: Any) -> Any:
        if matrix.ndim > 2:
            return for_each(lambda each, own: OnEigenvalues(self.prox)(each, own), matrix, c)
        before, matrix = self.latest, symmetric_part(matrix)
        self.latest, size = matrix, np.linalg.norm(matrix)
        if not np.isfinite(size):
            return matrix
        if c == self.c and matrix.dtype == before.dtype and len(matrix) > SMALL_SPECTRUM:
            drift, vectors = matrix - self.centre, self.vectors
            distance, step = np.linalg.norm(drift) / size, np.linalg.norm(matrix - before) / size
            if distance < 0.05 and distance**2 < step / 2:
                return (
                    self.image + vectors @ (self.slopes * (vectors.T @ drift @ vectors)) @ vectors.T
                )
        values, self.vectors = linalg.eigh(matrix.T, driver="evd", check_finite=False)
        values = values.astype(float)
        width = 1e-6 * (abs(values).max(initial=0) or 1.0)
        moved, above, below = (self.prox(values + shift, c) for shift in (0, width, -width))
        # Divided differences, which become derivatives where two eigenvalues meet.
        apart = abs(values[:, None] - values) + 2 * width
        self.slopes = (np.maximum(above[:, None] - below, above - below[:, None]) / apart).astype(
            matrix.dtype
        )
        self.centre, self.c = matrix, c
        self.image = self.vectors * moved.astype(matrix.dtype) @ self.vectors.T
        return self.image


def on_singular_values(prox: Prox) -> Prox:
    def lifted(matrix: Any, c: Any) -> Any:
        if matrix.ndim > 2:
            return for_each(lifted, matrix, c)
        if not np.isfinite(matrix).all():
            return matrix
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
        return left * prox(values, c) @ right

    return lifted


def for_each(prox: Prox, matrices: Any, c: Any) -> Any:
    weights = np.broadcast_to(c, matrices.shape[:-2])
    return np.array([prox(each, own) for each, own in zip(matrices, weights, strict=True)])


def by_root(derivatives: Callable[[Any, Any], tuple[Any, Any]]) -> Prox:
    """From the first two derivatives of c f: the root of z + c f'(z) = v, entry by entry."""
    latest: list[Any] = []

    def prox(v: Any, c: Any) -> Any:
        z = latest.pop() if latest else np.zeros_like(v)
        low, high = np.full_like(v, -np.inf), np.full_like(v, np.inf)
        for _ in range(100):
            slope, curvature = derivatives(z, c)
            residual = z + slope - v
            if np.all(abs(residual) <= 1e-12 * (abs(v) + abs(z) + abs(z * curvature))):
                break
            # The root lies between z and z - residual. A step that goes too far bisects instead.
            low = np.maximum(low, np.minimum(z, z - residual))
            high = np.minimum(high, np.maximum(z, z - residual))
            step = residual / (1 + curvature)
            z = np.where(
                (abs(step) <= (high - low) / 2) | (curvature < 1), z - step, (low + high) / 2
            )
            z = np.clip(z, low, high)
        latest.append(z)
        return z

    return prox


def onto_zero(v: Any, c: Any) -> Any:
    return np.zeros_like(v)


def onto_nonpositive(v: Any, c: Any) -> Any:
    return np.minimum(v, 0)


def onto_negative_semidefinite(v: Any, c: Any) -> Any:
    return -nearest_semidefinite(-v)
