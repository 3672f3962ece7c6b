"""Symmetric semidefinite systems: a damped Cholesky factor, and conjugate gradients."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from derive_numeric.methods.linalg.affine import Array

Operator = Callable[[Array], Array]

CONJUGATE_STEPS = 250


def cholesky_solver(matrix: Array, damping: float = 1e-14) -> Operator:
    """Factor a semidefinite matrix at unit diagonal, damped no more than rounding demands."""
    from scipy.linalg.lapack import dpotrf, dpotrs

    diagonal = matrix.diagonal()
    scale = np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
    unit = np.nan_to_num(matrix / scale / scale[:, None], copy=False)
    while True:
        np.fill_diagonal(unit, 1.0 + damping)
        factor, failed = dpotrf(unit.T, lower=True, clean=False)
        if not failed:
            return lambda right: dpotrs(factor, right / scale, lower=True)[0] / scale
        damping *= 100


def conjugate_gradients(
    product: Operator, precondition: Operator, right: Array, accuracy: float
) -> Array:
    """Solve product(d) = right until the preconditioned residual has shrunk by `accuracy`.

    SciPy's `cg` tests the plain residual, which depends on the data's units, and it does not stop
    at a direction without curvature.
    """
    solution, residual = np.zeros_like(right), right.copy()
    direction = precondition(residual)
    size = first = residual @ direction
    for _ in range(CONJUGATE_STEPS):
        if size <= accuracy**2 * first:
            break
        image = product(direction)
        curvature = direction @ image
        if not curvature > 0:
            break
        solution += size / curvature * direction
        residual -= size / curvature * image
        smoothed = precondition(residual)
        size, previous = residual @ smoothed, size
        direction = smoothed + size / previous * direction
    return solution
