"""Products with a large matrix that read less of it, since they resemble earlier ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

LARGE_MATRIX = 250_000  # entries
REFRESH_PERIOD = 25  # of so many incremental products, one is computed in full


class CachedProducts(np.ndarray):
    """It lives for one solve. Only it and its transpose remember."""

    latest: dict[bool, tuple[Any, Any]]  # for it and for its transpose: a factor and the product
    is_transposed: bool

    @property
    def T(self) -> Any:
        if not hasattr(self, "latest"):
            return np.asarray(self).T
        transposed = np.asarray(self).T.view(CachedProducts)
        transposed.latest, transposed.is_transposed = self.latest, not self.is_transposed
        return transposed

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __matmul__(self, other: Any) -> Any:
        matrix = np.asarray(self)
        if not (type(other) is np.ndarray and other.ndim in (1, 2) and hasattr(self, "latest")):
            return matrix @ (np.asarray(other) if isinstance(other, CachedProducts) else other)
        old, product = self.latest.get(self.is_transposed, (np.zeros(()), None))
        if old.shape == other.shape and old.size:
            largest = np.unravel_index(np.argmax(abs(old)), old.shape)
            scale = other[largest] / (old[largest] or 1.0)
            if (abs(other - scale * old) <= 1e-15 * abs(other)).all():  # a multiple, to rounding
                return scale * product
        used = np.flatnonzero(other if other.ndim == 1 else other.any(axis=1))
        is_few = 4 * len(used) < len(other) and matrix.flags.f_contiguous
        product = (other[used].T @ matrix.T[used] if is_few else other.T @ matrix.T).T
        self.latest[self.is_transposed] = other.copy("K"), product.copy("K")
        return product

    def __rmatmul__(self, other: Any) -> Any:
        if type(other) is np.ndarray and other.ndim in (1, 2):
            return (self.T @ other.T).T
        return other @ np.asarray(self)


def with_cached_products(matrix: Any) -> Any:
    if not isinstance(matrix, np.ndarray) or matrix.size <= LARGE_MATRIX:
        return matrix
    view = matrix.view(CachedProducts)
    view.latest, view.is_transposed = {}, False
    return view


class IncrementalProduct:
    """v -> matrix @ v, where only the change of v is multiplied, in single precision.

    The rounding error shrinks with that change, so an iteration still converges in double.
    """

    def __init__(self, matrix: Any, rounded: Any) -> None:
        self.matrix, self.rounded, self.count = matrix, rounded, 0
        self.vector = self.image = np.zeros(0)

    def __call__(self, vector: Any) -> Any:
        if self.count % REFRESH_PERIOD:
            change = vector - self.vector
            size = abs(change).max() or 1.0  # so that single precision has the range
            self.image = self.image + size * (self.rounded @ (change / size).astype(np.float32))
        else:
            self.image = self.matrix @ vector
        self.vector, self.count = vector.copy(), self.count + 1
        return self.image


def iterated_products(matrix: Any) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
    """Multiplication by the matrix and by its transpose, for the vectors of an iteration."""
    if isinstance(matrix, np.ndarray) and matrix.size > LARGE_MATRIX:
        rounded = matrix.astype(np.float32)
        if 1e-20 < max(rounded.max(), -rounded.min()) < 1e20:
            return IncrementalProduct(matrix, rounded), IncrementalProduct(matrix.T, rounded.T)
    return matrix.__matmul__, matrix.T.__matmul__
