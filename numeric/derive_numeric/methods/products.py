"""A large matrix that is not read again for a product that it has just given."""

from __future__ import annotations

from typing import Any

import numpy as np

LARGE_MATRIX = 250_000  # entries


class Remembering(np.ndarray):
    """It lives for one solve. Only it and its transpose remember."""

    latest: dict[bool, tuple[Any, Any]]  # for it and for its transpose: a factor and the product
    is_turned: bool

    @property
    def T(self) -> Any:
        if not hasattr(self, "latest"):
            return np.asarray(self).T
        turned = np.asarray(self).T.view(Remembering)
        turned.latest, turned.is_turned = self.latest, not self.is_turned
        return turned

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __matmul__(self, other: Any) -> Any:
        matrix = np.asarray(self)
        if not (type(other) is np.ndarray and other.ndim in (1, 2) and hasattr(self, "latest")):
            return matrix @ (np.asarray(other) if isinstance(other, Remembering) else other)
        old, product = self.latest.get(self.is_turned, (np.zeros(()), None))
        if old.shape == other.shape and old.size:
            largest = np.unravel_index(np.argmax(abs(old)), old.shape)
            scale = other[largest] / (old[largest] or 1.0)
            if (abs(other - scale * old) <= 1e-15 * abs(other)).all():  # a multiple, to rounding
                return scale * product
        used = np.flatnonzero(other if other.ndim == 1 else other.any(axis=1))
        is_few = 4 * len(used) < len(other) and matrix.flags.f_contiguous
        product = (other[used].T @ matrix.T[used] if is_few else other.T @ matrix.T).T
        self.latest[self.is_turned] = other.copy("K"), product.copy("K")
        return product

    def __rmatmul__(self, other: Any) -> Any:
        if type(other) is np.ndarray and other.ndim in (1, 2):
            return (self.T @ other.T).T
        return other @ np.asarray(self)


def remembering(matrix: Any) -> Any:
    if not isinstance(matrix, np.ndarray) or matrix.size <= LARGE_MATRIX:
        return matrix
    view = matrix.view(Remembering)
    view.latest, view.is_turned = {}, False
    return view
