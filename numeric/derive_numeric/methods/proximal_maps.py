"""Proximal maps that are built from a derived formula: on a spectrum, or by Newton's method."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from derive_numeric.methods.spectra import nearest_semidefinite, symmetric_part

Prox = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class OnSpectrum:
    """Applies `prox` to the eigenvalues of a symmetric matrix, or else to singular values."""

    prox: Prox
    symmetric: bool
    is_costly = True  # so that single precision pays while the answer is far away

    def __call__(self, matrix: Any, c: Any) -> Any:
        matrix = matrix if np.isfinite(matrix).all() else np.zeros_like(matrix)
        if matrix.ndim > 2:
            weights = np.broadcast_to(c, matrix.shape[:-2]) if np.ndim(c) else [c] * len(matrix)
            return np.array([self(each, w) for each, w in zip(matrix, weights, strict=True)])
        if self.symmetric:
            values, left = linalg.eigh(symmetric_part(matrix), driver="evd", check_finite=False)
            right = left.T
        else:
            left, values, right = linalg.svd(matrix, full_matrices=False, check_finite=False)
        return left * self.prox(values.astype(float), c).astype(matrix.dtype) @ right


def on_eigenvalues(prox: Prox) -> Prox:
    return OnSpectrum(prox, symmetric=True)


def on_singular_values(prox: Prox) -> Prox:
    return OnSpectrum(prox, symmetric=False)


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
