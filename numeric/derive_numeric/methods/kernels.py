"""Kernels: the data matrix becomes the matrix of feature vectors, known by inner products only."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse

from derive_numeric.methods.inputs import as_array, dense, read_rows
from derive_numeric.methods.linalg.definiteness import indefinite

GRAM_BLOCK = 2**18  # entries of the Gram matrix computed at a time
FACTOR_ENTRIES = 2**25  # the largest factor of a Gram matrix that is kept: 256 MB


@dataclass(frozen=True)
class Kernel:
    """rbf: exp(-gamma |u - v|^2). poly: (gamma u.v + coef0)^degree. Or precomputed."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def of(self, products: Any, left_squares: Any, right_squares: Any) -> Any:
        """The kernel from u.v, |u|^2 and |v|^2. Overwrites `products`."""
        if self.name == "poly":
            return (self.gamma * products + self.coef0) ** self.degree
        products *= 2 * self.gamma
        products -= self.gamma * left_squares
        products -= self.gamma * right_squares
        return np.exp(np.minimum(products, 0, out=products), out=products)


def read_features(rows: Any, name: str, gamma: Any = None, degree: Any = 3, coef0: Any = 0) -> Any:
    if not rows.shape[0]:
        raise ValueError("a kernel needs at least one row of data")
    if name == "precomputed":
        if rows.shape[0] != rows.shape[1] or indefinite(rows):
            raise ValueError(
                "the data break the assumption that a precomputed kernel is a square, symmetric, "
                "positive semidefinite matrix"
            )
        return Features(dense(rows), Kernel(name))
    gamma = as_array("kernel_gamma", 1 / max(1, rows.shape[1]) if gamma is None else gamma, 0)
    degree, coef0 = as_array("kernel_degree", degree, 0), as_array("kernel_coef0", coef0, 0)
    for holds, assumption in (
        (gamma > 0, "kernel_gamma > 0"),
        (degree >= 1 and degree == int(degree), "that kernel_degree is a whole number, 1 or more"),
    ):
        if not holds:
            raise ValueError(f"the data break the assumption {assumption}")
    rows = sparse.csr_array(rows) if sparse.issparse(rows) else rows
    with np.errstate(all="ignore"):
        features = Features(rows, Kernel(name, float(gamma), int(degree), float(coef0)))
        if not np.isfinite(features.diagonal()).all():
            raise ValueError("the kernel's values overflow: scale the data down")
    if coef0 < 0:
        require_semidefinite(features)
    return features


def require_semidefinite(features: Features) -> None:
    """With a negative coef0 a polynomial is a kernel on some data only."""
    rows, most = features.rows.shape[0], int(FACTOR_ENTRIES**0.5)
    said = f"with kernel_coef0 = {features.kernel.coef0:g}, the Gram matrix"
    if rows > most:
        raise ValueError(
            f"{said} must be tested for being semidefinite, which is done for up to {most:,} "
            f"rows, not {rows:,}: choose kernel_coef0 >= 0"
        )
    if indefinite(features.gram(slice(None), slice(None))):
        raise ValueError(
            f"{said} of these data is not positive semidefinite, so the problem is not convex: "
            "choose kernel_coef0 >= 0"
        )


class Features:
    """The matrix x whose rows are the feature vectors, for formulas such as x @ (x.T @ c)."""

    __array_ufunc__ = None

    def __init__(self, rows: Any, kernel: Kernel) -> None:
        self.kernel = kernel
        # Distances do not change under a shift, and cancel less about the mean.
        centred = kernel.name == "rbf" and not sparse.issparse(rows)
        self.origin = rows.mean(axis=0) if centred else None
        self.rows = rows - self.origin if centred else rows
        self.squares = (self.rows**2).sum(axis=1)
        self.latest = (np.zeros(rows.shape[0]),) * 2  # c and K c

    def gram(self, i: Any, j: Any) -> Any:
        """The block of the Gram matrix with these rows and columns: index arrays or slices."""
        return self.against(self.rows[i], self.squares[i], j)

    def against(self, rows: Any, squares: Any, j: Any) -> Any:
        if self.kernel.name == "precomputed":
            return rows[:, j]
        others, their, gamma = self.rows[j], self.squares[j], self.kernel.gamma
        products = dense(rows @ others.T)
        size = gamma * (squares.max(initial=0.0) + their.max(initial=0.0))
        if self.kernel.name != "rbf" or size < 1e5:
            return self.kernel.of(products, squares[:, None], their)
        # Far from the origin |u|^2 - 2 u.v + |v|^2 cancels, so subtract the near pairs directly.
        near = np.argwhere(gamma * (squares[:, None] - 2 * products + their) < 50 + 1e-12 * size)
        block = np.zeros_like(products)
        for pairs in np.array_split(near, 1 + len(near) * rows.shape[1] // (8 * GRAM_BLOCK)):
            a, b = pairs.T
            block[a, b] = np.exp(-gamma * ((rows[a] - others[b]) ** 2).sum(axis=1))
        return block

    def diagonal(self) -> Any:
        if self.kernel.name == "precomputed":
            return self.rows.diagonal()
        return self.kernel.of(self.squares.copy(), self.squares, self.squares)

    def combine(self, rows: Any, c: Any) -> Any:
        """sum_j c_j K(row, x_j) for each row, a block at a time."""
        used, squares = np.flatnonzero(c), (rows**2).sum(axis=1)
        height = max(64, GRAM_BLOCK // max(1, len(used)))
        blocks = (slice(k, k + height) for k in range(0, max(1, rows.shape[0]), height))
        return np.concatenate([self.against(rows[i], squares[i], used) @ c[used] for i in blocks])

    def __matmul__(self, w: Expansion) -> Any:
        # Formulas reach the same vector by different routes, so reuse the latest product.
        c, (known, image) = w.coefficients, self.latest
        top = np.argmax(abs(known))
        scale = c[top] / known[top] if known[top] else 0.0
        rest = c - scale * known
        rest[abs(rest) <= 1e-15 * abs(c)] = 0.0
        if np.count_nonzero(rest) >= np.count_nonzero(c) or abs(rest).sum() > abs(c).sum():
            scale, rest = 0.0, c
        self.latest = c, scale * image + self.combine(self.rows, rest)
        return self.latest[1]

    @property
    def T(self) -> Expansion:
        return Expansion(self, None)

    def __sub__(self, centre: Expansion) -> Distances:
        return Distances(self.diagonal() - 2 * (self @ centre) + centre @ centre)

    def __rsub__(self, centre: Expansion) -> Distances:
        return self - centre

    def __pow__(self, two: int) -> Distances:
        return Distances(self.diagonal())

    @cached_property
    def pivoted(self) -> tuple[Any, list[int]] | None:
        """F with F F^T = K by Cholesky's method, and its pivots; None if F is too large."""
        left = np.array(self.diagonal())
        size, noise = len(left), 1e-13 * left
        columns = np.zeros((min(size, FACTOR_ENTRIES // size) + 1, size))
        pivots: list[int] = []
        while np.any(left > noise):
            rank, pivot = len(pivots), int(np.argmax(np.where(left > noise, left, 0)))
            if rank + 1 == len(columns):
                return None
            column = self.gram([pivot], slice(None))[0] - columns[:rank, pivot] @ columns[:rank]
            columns[rank] = column / np.sqrt(left[pivot])
            left -= columns[rank] ** 2
            left[pivot] = 0.0
            pivots.append(pivot)
        # A last column of zeros: the direction in which a new row leaves the span of the data.
        return columns[: len(pivots) + 1].T, pivots

    def factor(self) -> Any:
        """Explicit feature vectors with the same inner products; None if they are too large."""
        return self.pivoted and self.pivoted[0]

    def embed(self, rows: Any, like: Any, needs_lengths: bool = False) -> Any:
        """The feature vectors of new rows, in the form of `like`: this object, or its factor."""
        rows = read_rows(rows, self.rows.shape[1], stay_sparse=sparse.issparse(self.rows))
        rows = rows if self.origin is None else rows - self.origin
        squares, known = (rows**2).sum(axis=1), self.kernel.name != "precomputed"
        if needs_lengths and not known:
            raise ValueError("the score needs K(x, x) of a new row, which a Gram matrix lacks")
        own = self.kernel.of(squares.copy(), squares, squares) if known else 0 * squares
        if like is self or not self.pivoted:
            return NewFeatures(rows, own)
        pivots = self.pivoted[1]
        products = dense(self.against(rows, squares, pivots))
        within = linalg.solve_triangular(like[pivots, :-1], products.T, lower=True).T
        return np.c_[within, np.sqrt(np.maximum(own - (within**2).sum(axis=1), 0))]


@dataclass(frozen=True)
class Expansion:
    """The vector sum_i c_i x_i of feature space. Without coefficients, the matrix x.T."""

    features: Features
    coefficients: Any
    ndim = 1
    __array_ufunc__ = None

    def __matmul__(self, other: Any) -> Any:
        if self.coefficients is None:
            return replace(self, coefficients=other)
        return self.coefficients @ (self.features @ other)

    def __add__(self, other: Expansion) -> Expansion:
        return replace(self, coefficients=self.coefficients + other.coefficients)

    def __sub__(self, other: Any) -> Any:
        return self + -other if isinstance(other, Expansion) else NotImplemented

    def __mul__(self, scale: float) -> Expansion:
        return replace(self, coefficients=scale * self.coefficients)

    __rmul__ = __mul__

    def __truediv__(self, scale: float) -> Expansion:
        return replace(self, coefficients=self.coefficients / scale)

    def __neg__(self) -> Expansion:
        return self * -1.0


@dataclass(frozen=True)
class Distances:
    """Stands for x - a in `((x - a) ** 2).sum(axis=1)`, the only use that a kernel allows."""

    squared: Any

    def __pow__(self, two: int) -> Distances:
        return self

    def sum(self, axis: int | None = None) -> Any:
        return self.squared if axis == 1 else self.squared.sum()


@dataclass(frozen=True)
class NewFeatures:
    """The feature vectors of rows that were not among the data."""

    rows: Any
    squared_lengths: Any

    def __matmul__(self, w: Expansion) -> Any:
        return w.features.combine(self.rows, w.coefficients)

    def __sub__(self, centre: Expansion) -> Distances:
        return Distances(self.squared_lengths - 2 * (self @ centre) + centre @ centre)

    __rsub__ = __sub__

    def __pow__(self, two: int) -> Distances:
        return Distances(self.squared_lengths)
