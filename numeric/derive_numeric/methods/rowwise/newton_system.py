"""Newton systems (A^T diag(weights) A + diag(shift)) d = right."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from derive_numeric.methods.linalg.systems import Operator, cholesky_solver, conjugate_gradients
from derive_numeric.methods.rowwise.linear_model import Design, Floats

# Up to this order a dense factorisation costs less than iterating, whatever the data.
SMALL_ORDER = 600
LARGEST_ORDER = 2500


def factorable(design: Design) -> bool:
    """Whether the normal matrix is small, or not much larger than the dense data."""
    limit = min(2 * design.x.shape[0], LARGEST_ORDER) if design.dense else 0
    return design.size <= max(SMALL_ORDER, limit)


def woodbury_solver(x: Any, weights: Floats, shift: Floats) -> Operator:
    """Apply the inverse of diag(shift) + x^T diag(weights) x, through one equation for each row."""
    scaled = x / np.sqrt(shift)
    inner = scaled @ scaled.T
    inner = inner if isinstance(inner, np.ndarray) else inner.toarray()
    inner[np.diag_indices_from(inner)] += 1 / weights
    solve = cholesky_solver(inner)
    return lambda right: (right - x.T @ solve(x @ (right / shift))) / shift


def newton_solver(
    design: Design, weights: Floats, shift: Floats, accuracy: float, stiff: bool = False
) -> Operator:
    """Solve by Cholesky where the order allows it, else by conjugate gradients to `accuracy`.

    A `stiff` system defeats conjugate gradients, so it is worth a larger factorisation.
    """
    order = LARGEST_ORDER if stiff else SMALL_ORDER
    if factorable(design) or design.size <= min(order, 2 * design.x.shape[0]):
        matrix = design.normal_matrix(weights)
        matrix[np.diag_indices_from(matrix)] += shift
        return cholesky_solver(matrix)
    n, used = design.width, np.flatnonzero(weights.any(axis=0))
    if 2 * len(used) < weights.shape[1]:
        design, weights = design.rows(used), weights[:, used]
    diagonal = design.squares(weights) + shift
    diagonal[diagonal <= 0] = 1.0
    of_weights: Operator = partial(np.multiply, 1 / diagonal[:n])
    if 0 < weights.shape[1] <= (order if design.dense else SMALL_ORDER) and shift[:n].all():
        per_row = np.maximum(design.combine(design.factor * weights), 1e-100)
        of_weights, accuracy = woodbury_solver(design.x, per_row, shift[:n]), 1e-6
    return lambda right: conjugate_gradients(
        lambda d: design.adjoint(weights * design.times(d)) + shift * d,
        lambda residual: np.concatenate([of_weights(residual[:n]), residual[n:] / diagonal[n:]]),
        right,
        accuracy,
    )
