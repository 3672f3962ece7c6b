"""Arrays of affine functions of a model's variables, with NumPy's operators."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

Array = np.ndarray


def dense_array(data: Any) -> Array:
    return np.asarray(data.toarray() if sparse.issparse(data) else data, dtype=float)


@dataclass(frozen=True, eq=False)
class Affine:
    """The array `(matrix @ x).reshape(shape) + offset`, where x lists all variables."""

    matrix: sparse.csr_array
    offset: Array

    __array_ufunc__ = None  # makes NumPy leave `data * affine` to the methods below

    @staticmethod
    def of(value: Any) -> Affine:
        if isinstance(value, Affine):
            return value
        offset = dense_array(value)
        return Affine(sparse.csr_array((offset.size, 0)), offset)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.offset.shape

    @property
    def ndim(self) -> int:
        return self.offset.ndim

    @property
    def size(self) -> int:
        return self.offset.size

    @property
    def T(self) -> Affine:
        return self.transpose()

    def widened(self, width: int) -> sparse.csr_array:
        """The matrix, with zero columns for the variables that were declared after it."""
        parts = self.matrix.data, self.matrix.indices, self.matrix.indptr
        return sparse.csr_array(parts, shape=(self.size, width))

    def _positions(self) -> Array:
        return np.arange(self.size).reshape(self.shape)

    def _take(self, positions: Array) -> Affine:
        return Affine(self.matrix[np.ravel(positions)], np.asarray(self.offset.ravel()[positions]))

    def _mapped(self, linear: sparse.csr_array, shape: tuple[int, ...]) -> Affine:
        return Affine(linear @ self.matrix, (linear @ self.offset.ravel()).reshape(shape))

    def __getitem__(self, key: Any) -> Affine:
        return self._take(self._positions()[key])

    def transpose(self, *axes: Any) -> Affine:
        return self._take(self._positions().transpose(*axes))

    def reshape(self, *shape: Any, order: str = "C") -> Affine:
        return self._take(self._positions().reshape(*shape, order=order))  # type: ignore[call-overload]

    def diagonal(self, *where: int) -> Affine:
        return self._take(self._positions().diagonal(*where))

    def broadcast_to(self, shape: tuple[int, ...]) -> Affine:
        if shape == self.shape:
            return self
        return self._take(np.broadcast_to(self._positions(), shape))

    def sum(self, axis: Any = None, keepdims: bool = False, out: None = None) -> Affine:
        """As `ndarray.sum`; `out` is there because `np.sum` passes it."""
        kept = self.offset.sum(axis, keepdims=True)
        targets = np.broadcast_to(np.arange(kept.size).reshape(kept.shape), self.shape)
        entries = np.ones(self.size), (targets.ravel(), np.arange(self.size))
        adder = sparse.csr_array(entries, shape=(kept.size, self.size))
        return self._mapped(adder, self.offset.sum(axis, keepdims=keepdims).shape)

    def __add__(self, other: Any) -> Affine:
        other = Affine.of(other)
        offset = np.asarray(self.offset + other.offset)
        width = max(self.matrix.shape[1], other.matrix.shape[1])
        left, right = (term.broadcast_to(offset.shape).widened(width) for term in (self, other))
        return Affine(left + right, offset)

    def __mul__(self, data: Any) -> Affine:
        factor = dense_array(data)
        shape = np.broadcast_shapes(self.shape, factor.shape)
        scaler = sparse.diags_array(np.broadcast_to(factor, shape).ravel(), format="csr")
        return self.broadcast_to(shape)._mapped(scaler, shape)

    def __rmatmul__(self, data: Any) -> Affine:
        if np.ndim(data) == 1:
            return self.__rmatmul__(dense_array(data)[None])[0]
        linear = sparse.csr_array(data, dtype=float)
        if self.ndim > 1:
            linear = sparse.kron(linear, sparse.eye_array(int(np.prod(self.shape[1:]))), "csr")
        return self._mapped(linear, (np.shape(data)[0], *self.shape[1:]))

    def __matmul__(self, data: Any) -> Affine:
        return self.T.__rmatmul__(data.T).T

    def __neg__(self) -> Affine:
        return Affine(-self.matrix, np.asarray(-self.offset))

    def __sub__(self, other: Any) -> Affine:
        return self + -Affine.of(other)

    def __rsub__(self, other: Any) -> Affine:
        return -self + other

    def __truediv__(self, data: Any) -> Affine:
        return self * (1 / dense_array(data))

    __radd__ = __add__
    __rmul__ = __mul__


def join_columns(parts: list[Affine]) -> Affine:
    """Matrices with the same number of rows, side by side."""
    width = max(part.matrix.shape[1] for part in parts)
    columns = [part.T for part in parts]
    matrix = sparse.vstack([column.widened(width) for column in columns], format="csr")
    return Affine(matrix, np.concatenate([column.offset for column in columns])).T
