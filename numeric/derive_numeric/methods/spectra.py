"""Functions of a matrix's spectrum. Axes before the last two run over a family of matrices."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from math import isqrt
from typing import Any

import numpy as np
from scipy import linalg

from derive_numeric.methods.certificate import Violation


def symmetric_part(matrix: Any) -> Any:
    return (matrix + np.swapaxes(matrix, -1, -2)) / 2


def block_matrix(*blocks: Any) -> Any:
    """From a square grid of blocks, row by row."""
    count = isqrt(len(blocks))
    return np.block([list(blocks[k : k + count]) for k in range(0, len(blocks), count)])


def cholesky_diagonal(matrix: Any) -> Any:
    """None unless it is one positive definite matrix, which this proves sooner than a spectrum."""
    if matrix.ndim != 2 or not matrix.size:
        return None
    factor, failed = linalg.lapack.dpotrf(
        symmetric_part(matrix).T, lower=True, clean=False, overwrite_a=True
    )
    diagonal = factor.diagonal()
    return diagonal if not failed and np.isfinite(diagonal).all() else None


def eigenvalues(matrix: Any) -> Any:
    if not np.isfinite(matrix).all():
        return np.full(matrix.shape[:-1], np.nan)
    return np.linalg.eigvalsh(symmetric_part(matrix))


def singular_values(matrix: Any) -> Any:
    """One for each column."""
    if not np.isfinite(matrix).all():
        return np.full((*matrix.shape[:-2], matrix.shape[-1]), np.nan)
    return with_columns(np.linalg.svd(matrix, compute_uv=False), matrix.shape[-1])


def left_vectors(matrix: Any) -> Any:
    return with_columns(np.linalg.svd(matrix, full_matrices=False)[0], matrix.shape[-1])


def right_vectors(matrix: Any) -> Any:
    vectors = np.swapaxes(np.linalg.svd(matrix, full_matrices=False)[2], -1, -2)
    return with_columns(vectors, matrix.shape[-1])


def with_columns(array: Any, count: int) -> Any:
    return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, count - array.shape[-1])])


def determinant(matrix: Any) -> Any:
    return np.linalg.det(matrix)


def lambda_max(matrix: Any) -> Any:
    return eigenvalues(matrix)[..., -1]


def lambda_min(matrix: Any) -> Any:
    return eigenvalues(matrix)[..., 0]


def spectral_norm(matrix: Any) -> Any:
    return singular_values(matrix)[..., 0]


def nuclear_norm(matrix: Any) -> Any:
    return singular_values(matrix).sum(axis=-1)


def log_det(matrix: Any) -> Any:
    if (diagonal := cholesky_diagonal(matrix)) is not None:
        return 2 * np.log(diagonal).sum(axis=-1)
    return np.log(np.maximum(eigenvalues(matrix), 0)).sum(axis=-1)


def log_det_perspective(matrix: Any, t: Any) -> Any:
    """t log det(matrix / t), which tends to 0 as both vanish, whatever their rounding."""
    logarithm = np.log(np.maximum(eigenvalues(matrix), 1e-300)).sum(axis=-1)
    return np.where(t > 0, t * (logarithm - matrix.shape[-1] * np.log(t)), 0.0)


def mean_of_entries(u: Any) -> Any:
    """The geometric mean along the last axis."""
    return np.exp(np.log(np.maximum(u, 0)).mean(axis=-1))


def root_det(matrix: Any) -> Any:
    return mean_of_entries(eigenvalues(matrix))


def trace_inverse(matrix: Any) -> Any:
    return (1 / np.maximum(eigenvalues(matrix), 0)).sum(axis=-1)


def trace_root(matrix: Any) -> Any:
    return np.sqrt(np.maximum(eigenvalues(matrix), 0)).sum(axis=-1)


def trace_root_perspective(matrix: Any, t: Any) -> Any:
    return np.sqrt(np.maximum(t, 0)) * trace_root(matrix)


def matrix_fraction(u: Any, matrix: Any) -> Any:
    """uᵀ matrix⁻¹ u."""
    values, vectors = np.linalg.eigh(symmetric_part(matrix))
    squares = np.einsum("...i,...ik->...k", u, vectors) ** 2
    return np.where(squares == 0, 0.0, squares / np.maximum(values, 0)).sum(axis=-1)


def nearest_semidefinite(matrix: Any, floor: float = 0.0) -> Any:
    """With no eigenvalue below `floor` times the largest."""
    if not np.isfinite(matrix).all():
        return matrix
    if not floor and cholesky_diagonal(matrix) is not None:
        return symmetric_part(matrix)
    values, vectors = np.linalg.eigh(symmetric_part(matrix))
    below = vectors * np.minimum(values - floor * values[..., -1:], 0)[..., None, :]
    return symmetric_part(matrix - below @ np.swapaxes(vectors, -1, -2))


def negative_eigenvalues(matrix: Any, size: Callable[[], Any]) -> Violation:
    """How far a matrix is from semidefinite. `size` gives the magnitude of each entry's terms.

    An eigenvalue vᵀMv is compared with the terms of that sum, so no large entry excuses another.
    """
    if not np.isfinite(matrix).all():
        return Violation(np.full(matrix.shape[:-1], np.nan), [1.0], None)
    spectrum = cache(lambda: np.linalg.eigh(symmetric_part(matrix)))

    def magnitude() -> Any:
        vectors = abs(spectrum()[1])
        return (vectors * (size() @ vectors)).sum(axis=-2)

    if cholesky_diagonal(matrix) is not None:
        return Violation(np.zeros(matrix.shape[:-1]), [], magnitude)
    return Violation(-spectrum()[0], [spectrum()[0]], magnitude)
