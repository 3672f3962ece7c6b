"""Arrays of affine functions of a model's variables, with NumPy's operators."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

Array = np.ndarray

FEW_PRODUCTS = 20_000  # beyond so many, those of a matrix product are added up as they arise


def dense_array(data: Any) -> Array:
    return np.asarray(data.toarray() if sparse.issparse(data) else data, dtype=float)


def nonzeros(matrix: Any) -> tuple[Array, Array, Array]:
    """The rows, columns and values of a matrix's entries."""
    if not sparse.issparse(matrix):
        if matrix.size > FEW_PRODUCTS and matrix.all():  # no search is needed
            rows, columns = np.indices(matrix.shape).reshape(2, -1)
            return rows, columns, matrix.ravel()
        rows, columns = np.nonzero(matrix)
        return rows, columns, matrix[rows, columns]
    matrix = matrix if matrix.format in ("csr", "csc") else matrix.tocsr()
    major = np.repeat(np.arange(len(matrix.indptr) - 1), np.diff(matrix.indptr))
    minor = matrix.indices.astype(np.intp)
    return (major, minor, matrix.data) if matrix.format == "csr" else (minor, major, matrix.data)


def compressed(rows: Array, columns: Array, values: Array, *shape: int) -> sparse.csr_array:
    """The matrix of these entries. Those in one place add up."""
    kind = np.int32 if max(*shape, len(values)) < 2**31 else np.int64
    if 0 < len(values) < FEW_PRODUCTS:  # SciPy's conversion has a high fixed cost
        places = rows * shape[1] + columns
        order = places.argsort(kind="stable")
        places = places[order]
        first = np.flatnonzero(np.concatenate([[True], places[1:] != places[:-1]]))
        values = np.add.reduceat(values[order], first)
        rows, columns = np.divmod(places[first][values != 0], shape[1])
        starts = rows.searchsorted(np.arange(shape[0] + 1)).astype(kind)
        return sparse.csr_array((values[values != 0], columns.astype(kind), starts), shape=shape)
    matrix = sparse.csr_array((values, (rows.astype(kind), columns.astype(kind))), shape=shape)
    matrix.eliminate_zeros()
    return matrix


@dataclass(frozen=True, eq=False)
class Affine:
    """An array: `offset`, plus values[k] * x[columns[k]] at each flat position rows[k].

    x lists all variables. Plain arrays keep each operation far cheaper than a sparse matrix would.
    """

    rows: Array
    columns: Array
    values: Array
    offset: Array

    __array_ufunc__ = None  # makes NumPy leave `data * affine` to the methods below

    @staticmethod
    def of(value: Any) -> Affine:
        if isinstance(value, Affine):
            return value
        return Affine(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0), dense_array(value))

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
        return self.transpose() if self.ndim > 1 else self

    def widened(self, width: int) -> sparse.csr_array:
        """The linear part, as a matrix with a column for each of `width` variables."""
        return compressed(self.rows, self.columns, self.values, self.size, width)

    def at(self, x: Array) -> Array:
        linear = np.bincount(self.rows, self.values * x[self.columns], self.size)
        return linear.reshape(self.shape) + self.offset

    def _positions(self) -> Array:
        return np.arange(self.size).reshape(self.shape)

    def _has_one_entry_each(self) -> bool:
        return len(self.rows) == self.size and bool((self.rows[:-1] < self.rows[1:]).all())

    def _entries_at(self, positions: Array) -> tuple[Array, Array]:
        """Pairs (k, e) in which entry e stands at positions[k]."""
        if self._has_one_entry_each():
            return np.arange(len(positions)), positions
        counts, order = (
            np.bincount(self.rows, minlength=self.size),
            self.rows.argsort(kind="stable"),
        )
        wanted = counts[positions]
        which = np.repeat(np.arange(len(positions)), wanted)
        shifts = counts.cumsum()[positions] - wanted.cumsum()
        return which, order[shifts[which] + np.arange(len(which))]

    def _take(self, positions: Array) -> Affine:
        rows, entries = self._entries_at(np.ravel(positions))
        offset = np.asarray(self.offset.ravel()[positions])
        return Affine(rows, self.columns[entries], self.values[entries], offset)

    def __getitem__(self, key: Any) -> Affine:
        return self._take(self._positions()[key])

    def transpose(self, *axes: Any) -> Affine:
        return self._take(self._positions().transpose(*axes))

    def reshape(self, *shape: Any) -> Affine:
        return Affine(self.rows, self.columns, self.values, self.offset.reshape(*shape))

    def diagonal(self, *where: int) -> Affine:
        return self._take(self._positions().diagonal(*where))

    def broadcast_to(self, shape: tuple[int, ...]) -> Affine:
        if shape == self.shape:
            return self
        return self._take(np.broadcast_to(self._positions(), shape))

    def sum(self, axis: Any = None, keepdims: bool = False, out: None = None) -> Affine:
        """As `ndarray.sum`; `out` is there because `np.sum` passes it."""
        kept = self.offset.sum(axis, keepdims=True)
        targets = np.broadcast_to(np.arange(kept.size).reshape(kept.shape), self.shape).ravel()
        offset = np.asarray(self.offset.sum(axis, keepdims=keepdims))
        return Affine(targets[self.rows], self.columns, self.values, offset)

    def __add__(self, other: Any) -> Affine:
        if not isinstance(other, Affine):
            offset = np.asarray(self.offset + dense_array(other))
            return gathered([self.broadcast_to(offset.shape)], [0], offset)
        offset = np.asarray(self.offset + other.offset)
        terms = [term.broadcast_to(offset.shape) for term in (self, other) if len(term.rows)]
        return gathered(terms, [0, 0], offset)

    def __mul__(self, data: Any) -> Affine:
        factor = dense_array(data)
        offset = np.asarray(self.offset * factor)
        whole = self.broadcast_to(offset.shape)
        factor = (
            np.broadcast_to(factor, offset.shape).ravel()[whole.rows] if factor.ndim else factor
        )
        values = whole.values * factor
        kept = slice(None) if values.all() else np.flatnonzero(values)
        return Affine(whole.rows[kept], whole.columns[kept], values[kept], offset)

    def __rmatmul__(self, data: Any) -> Affine:
        if np.ndim(data) == 1:
            return self.__rmatmul__(dense_array(data)[None]).reshape(self.shape[1:])
        data = data if sparse.issparse(data) else dense_array(data)
        height, width = data.shape[0], math.prod(self.shape[1:])
        offset = np.zeros((height, *self.shape[1:]))
        if self.offset.any():
            offset = (data @ self.offset.reshape(self.shape[0], width)).reshape(offset.shape)
        rows, inner, factors = nonzeros(data)
        if width != 1:  # the same matrix acts on each column
            rows, inner = (
                (each[:, None] * width + np.arange(width)).ravel() for each in (rows, inner)
            )
            factors = np.repeat(factors, width)
        if len(self.rows) > self.size and len(rows) * len(self.rows) > FEW_PRODUCTS * self.size:
            linear = compressed(rows, inner, factors, offset.size, self.size)
            return Affine(*nonzeros(linear @ self.widened(self.columns.max() + 1)), offset)
        if self._has_one_entry_each():
            return Affine(rows, self.columns[inner], factors * self.values[inner], offset)
        which, entries = self._entries_at(inner)
        values = factors[which] * self.values[entries]
        return Affine(rows[which], self.columns[entries], values, offset)

    def __matmul__(self, data: Any) -> Affine:
        return self.T.__rmatmul__(data.T).T

    def __neg__(self) -> Affine:
        return Affine(self.rows, self.columns, -self.values, np.asarray(-self.offset))

    def __sub__(self, other: Any) -> Affine:
        return self + -(other if isinstance(other, Affine) else dense_array(other))

    def __rsub__(self, other: Any) -> Affine:
        return -self + other

    def __truediv__(self, data: Any) -> Affine:
        return self * (1 / dense_array(data))

    __radd__ = __add__
    __rmul__ = __mul__


def gathered(parts: Sequence[Affine], starts: Any, offset: Array) -> Affine:
    """The sum of the linear parts, each moved down to its start, with this offset."""
    if len(parts) < 2:
        only = parts[0] if parts else Affine.of(0)
        return Affine(only.rows, only.columns, only.values, offset)
    return Affine(
        np.concatenate([part.rows + start for part, start in zip(parts, starts, strict=False)]),
        np.concatenate([part.columns for part in parts]),
        np.concatenate([part.values for part in parts]),
        offset,
    )


def stacked(parts: Sequence[Affine]) -> Affine:
    """All entries, one array after the other, as a vector."""
    starts = np.cumsum([0, *(part.size for part in parts)])
    return gathered(parts, starts, np.concatenate([part.offset.ravel() for part in parts]))


def join_columns(parts: list[Affine]) -> Affine:
    """Matrices with the same number of rows, side by side."""
    shape = sum(part.shape[1] for part in parts), parts[0].shape[0]
    return stacked([part.T for part in parts]).reshape(shape).T
