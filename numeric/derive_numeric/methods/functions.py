"""The functions that the formulas use, closed at the ends of their domains."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import linalg, sparse, special
from scipy.sparse.linalg import splu

from derive_numeric.methods.inputs import dense

CACHED_ENTRIES = 2**15

# An argument may leave its domain by rounding. These functions then take the nearest point of the
# domain, and the certificate counts the distance among the violations.


def squared_norm(u: Any) -> Any:
    return np.maximum(u @ u, 0.0)


def inner_product(left: Any, right: Any) -> Any:
    """The sum of two matrices' products entry by entry, without a matrix of those."""
    if isinstance(left, np.ndarray) and isinstance(right, np.ndarray):
        is_flat = left.shape == right.shape and left.flags.c_contiguous and right.flags.c_contiguous
        return np.vdot(left, right) if is_flat else np.einsum("ij,ij", left, right)
    return (left * right).sum()


def entrywise_sum(function: Any, *terms: Any) -> Any:
    """function(sum(terms)).sum() for a matrix, in slabs of rows that stay in the cache."""
    shape = np.broadcast_shapes((1, 1), *map(np.shape, terms))
    height, total = 1 + CACHED_ENTRIES // max(shape[1], 1), 0.0
    first, *others = (np.broadcast_to(term, shape) for term in terms)
    for start in range(0, shape[0], height):
        span = slice(start, start + height)
        total += function(sum((term[span] for term in others), first[span])).sum()
    return total


def norm(u: Any, axis: Any = None) -> Any:
    if isinstance(u, np.ndarray) and u.ndim == 2 and axis == 1:  # faster where rows are short
        return np.sqrt(np.einsum("ij,ij->i", u, u))
    return np.sqrt(squared_norm(u) if u.ndim == 1 else (u**2).sum(axis=axis))


def nonzero(u: Any) -> Any:
    return np.not_equal(u, 0).astype(float)


def sigmoid(u: Any) -> Any:
    return special.expit(u)


def logistic(u: Any) -> Any:
    """log(1 + exp(u)), without overflow."""
    return np.maximum(u, 0) + np.log1p(np.exp(-np.abs(u)))


def logsumexp(u: Any, axis: Any = None) -> Any:
    top = np.max(u, axis=axis, keepdims=True, initial=-np.inf)
    top = np.where(np.isfinite(top), top, 0.0)
    return np.log(np.exp(u - top).sum(axis=axis)) + top.squeeze(axis)


def huber(u: Any, threshold: Any) -> Any:
    return special.huber(threshold, u)


def xlogx(u: Any) -> Any:
    if np.min(u, initial=1) > 0:
        return np.log(u) * u
    u = np.maximum(u, 0)
    return u * np.log(np.maximum(u, 1e-300))


def relative_entropy(u: Any, t: Any) -> Any:
    """u log(u / t)."""
    return special.rel_entr(np.maximum(u, 0), np.maximum(t, 0))


def quad_over_lin(u: Any, t: Any) -> Any:
    """u^2 / t."""
    return np.where(u == 0, 0.0, np.square(u) / np.maximum(t, 0.0))


def exp_perspective(u: Any, t: Any) -> Any:
    """t exp(u / t)."""
    return np.where(t > 0, t * np.exp(np.divide(u, t)), np.where(u <= 0, 0.0, np.inf))


def geometric_mean(u: Any, t: Any) -> Any:
    return np.sqrt(np.maximum(u, 0) * np.maximum(t, 0))


def abs_power(u: Any, p: Any) -> Any:
    return np.abs(u) ** p


def nonnegative_power(u: Any, p: Any) -> Any:
    return np.maximum(u, 0) ** p


def power_perspective(u: Any, t: Any, p: Any) -> Any:
    """|u|^p / t^(p - 1)."""
    return np.where(u == 0, 0.0, np.abs(u) ** p / np.maximum(t, 0.0) ** (p - 1))


def p_norm(u: Any, p: Any) -> Any:
    """Along the last axis, without overflow."""
    largest = np.max(np.abs(u), axis=-1, initial=1e-300)
    return largest * ((np.abs(u) / largest[..., None]) ** p).sum(axis=-1) ** (1 / p)


def merged_axes(array: Any, count: int) -> Any:
    """With the last `count` axes as one."""
    return array.reshape(*array.shape[:-count], -1)


def broadcast(value: Any, *shape: int) -> Any:
    """The value, repeated to fill a shape."""
    return value * np.ones(shape)


@lru_cache(16)
def shift(rows: int, columns: int, offset: int) -> Any:
    """The matrix with ones where column - row = offset."""
    if not -rows < offset < columns:
        return sparse.csr_array((rows, columns))
    return sparse.eye_array(rows, columns, k=offset, format="csr")


def diagonal(array: Any, first: int, second: int) -> Any:
    """The entries whose two indices agree, along a last axis."""
    return dense(array).diagonal(0, first, second)


def matrix_power(matrix: Any, power: float) -> Any:
    """The inverse of a matrix, or any power of a positive semidefinite one."""
    if power == -1:
        return linalg.inv(dense(matrix))
    eigenvalues, vectors = np.linalg.eigh(dense(matrix))
    return (vectors * np.maximum(eigenvalues, 0) ** power) @ vectors.T


def matrix_powers(matrices: Any, power: float) -> Any:
    """That of each matrix in a family."""
    each = [matrix_power(matrix, power) for matrix in matrices.reshape(-1, *matrices.shape[-2:])]
    return np.reshape(each, matrices.shape)


def apply_power(matrix: Any, power: float, v: Any) -> Any:
    """matrix^power @ v, without forming an inverse."""
    if power != -1:
        return matrix_power(matrix, power) @ v
    if sparse.issparse(matrix):
        return splu(sparse.csc_array(matrix)).solve(v)
    return np.linalg.solve(matrix, v)
