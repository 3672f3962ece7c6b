"""A large matrix that is not read again for a product that it has just given."""

from __future__ import annotations

from typing import Any

import numpy as np

LARGE_MATRIX = 250_000  # entries


class Remembering(np.ndarray):
    """It lives for one solve. Every array that is made from it, but its transpose, is plain."""

    latest: dict[bool, tuple[Any, Any]]  # for it and for its transpose: a vector and the product
    is_turned: bool

    @property
    def T(self) -> Remembering:
        turned = np.asarray(self).T.view(Remembering)
        turned.latest, turned.is_turned = self.latest, not self.is_turned
        return turned

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __matmul__(self, vector: Any) -> Any:
        matrix = np.asarray(self)
        if not (isinstance(vector, np.ndarray) and vector.ndim == 1 and hasattr(self, "latest")):
            return matrix @ vector
        if self.is_turned in self.latest:
            old, product = self.latest[self.is_turned]
            largest = np.argmax(abs(old))
            scale = vector[largest] / (old[largest] or 1.0)
            if (abs(vector - scale * old) <= 1e-15 * abs(vector)).all():  # a multiple, to rounding
                return scale * product
        used = np.flatnonzero(vector)
        is_few = 4 * len(used) < len(vector) and matrix.flags.f_contiguous
        product = vector[used] @ matrix.T[used] if is_few else matrix @ vector
        self.latest[self.is_turned] = vector.copy(), product.copy()
        return product


def remembering(matrix: Any) -> Any:
    if not isinstance(matrix, np.ndarray) or matrix.size <= LARGE_MATRIX:
        return matrix
    view = matrix.view(Remembering)
    view.latest, view.is_turned = {}, False
    return view
