"""The structure that the fast methods share: a loss per row, and a penalty per coefficient.

    minimise  sum(loss(offset - A theta)) + sum(penalty(theta))

theta holds the weights w and then a few scalars. Each row x_i of the data gives one row of A for
each block k of multipliers: (A theta)[k, i] = factor[k, i] x_i.w + extra[:, k, i].scalars.
At the optimum the multipliers alpha are the loss's slopes, and A^T alpha is the penalty's slope.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# Rows are copied and scaled in slices of this many entries, which stay in the processor's cache.
SLICE_ENTRIES = 1 << 17
THETA = "#theta"  # the key of a starting point for all of theta


@dataclass(frozen=True)
class Iterate:
    """A primal point, and for each row its multipliers or, under a smooth loss, its score."""

    theta: Floats
    rows: Floats
    iterations: int


@dataclass(frozen=True)
class Penalty:
    """ridge t^2 / 2 + max(lower t, upper t) for each coefficient t.

    Equal slopes give a linear term, opposite ones |t|, and an infinite one a sign constraint.
    """

    ridge: Floats
    lower: Floats
    upper: Floats

    def __getitem__(self, which: Indices | slice) -> Penalty:
        return Penalty(self.ridge[which], self.lower[which], self.upper[which])

    def slope(self, theta: Floats, near: Floats) -> Floats:
        """The slope of the kinked part at theta; at the kink, the one closest to `near`."""
        at_kink = np.clip(near, self.lower, self.upper)
        slope = np.where(theta > 0, self.upper, np.where(theta < 0, self.lower, at_kink))
        return np.where(np.isfinite(slope), slope, at_kink)

    def value(self, theta: Floats) -> float:
        slope = self.slope(theta, np.zeros_like(theta))
        return float(theta @ (0.5 * self.ridge * theta + slope))

    def soft_threshold(self, adjoint: Floats) -> Floats:
        """How far A^T alpha lies outside the slopes. Without a ridge it must be zero."""
        return adjoint - np.clip(adjoint, self.lower, self.upper)

    def gap(self, theta: Floats, adjoint: Floats) -> float:
        """The penalty's share of the duality gap: R(theta) + R*(adjoint) - theta.adjoint."""
        soft_threshold, curved = self.soft_threshold(adjoint), self.ridge > 0
        kinked = np.abs(theta) @ np.abs(self.slope(theta, adjoint) - (adjoint - soft_threshold))
        miss = (self.ridge * theta - soft_threshold)[curved]
        infeasible = np.abs(theta * soft_threshold)[~curved].sum()
        return float(kinked + 0.5 * miss @ (miss / self.ridge[curved]) + infeasible)


@dataclass(frozen=True)
class Design:
    """The matrix A, never formed: x is dense or sparse, factor is (k, m), extra is (q, k, m)."""

    x: Any
    factor: Floats
    extra: Floats

    @property
    def dense(self) -> bool:
        return isinstance(self.x, np.ndarray)

    @property
    def width(self) -> int:
        """The number of weights; the scalars follow them in theta."""
        return int(self.x.shape[1])

    @property
    def size(self) -> int:
        return self.width + len(self.extra)

    def times(self, theta: Floats) -> Floats:
        """A theta."""
        product = self.factor * (self.x @ theta[: self.width])
        for scalar, column in zip(theta[self.width :], self.extra, strict=True):
            product += scalar * column
        return product

    def combine(self, alpha: Floats) -> Floats:
        """The coefficient c_i of each row in the weights' part of A^T alpha, sum_i c_i x_i."""
        return np.einsum("ki,ki->i", self.factor, alpha)

    def couple(self, alpha: Floats) -> Floats:
        """The scalars' part of A^T alpha."""
        return self.extra.reshape(len(self.extra), alpha.size) @ alpha.ravel()

    def adjoint(self, alpha: Floats) -> Floats:
        """A^T alpha."""
        return np.concatenate([self.x.T @ self.combine(alpha), self.couple(alpha)])

    def rows(self, which: Indices | slice) -> Design:
        factor, extra = (np.ascontiguousarray(a[..., which]) for a in (self.factor, self.extra))
        return Design(self.x[which], factor, extra)

    def columns(self, which: Indices) -> Design:
        """The columns of A at these increasing positions in theta."""
        weights, scalars = which[which < self.width], which[which >= self.width] - self.width
        x = self.x if len(weights) == self.width else np.zeros((self.x.shape[0], 0))
        if 0 < len(weights) < self.width:
            x = self.x[:, weights]
        return replace(self, x=x, extra=self.extra[scalars])

    def squares(self, weights: Floats) -> Floats:
        """The diagonal of A^T diag(weights) A."""
        per_row = self.combine(self.factor * weights)
        if self.dense:
            of_data = np.einsum("i,ij,ij->j", per_row, self.x, self.x)
        else:
            of_data = self.x.power(2).T @ per_row
        return np.concatenate([of_data, np.einsum("qki,qki,ki->q", *[self.extra] * 2, weights)])

    def sample(self) -> Indices | None:
        """Enough rows to show the shape of the problem; None unless that is few of them."""
        m, count = self.x.shape[0], 20 * self.size + 500
        if 4 * count > m:
            return None
        return np.sort(np.random.default_rng(0).choice(m, count, replace=False))

    def typical_squares(self) -> Floats:
        """About the mean square of each column of A, and never zero."""
        sample = self.sample()
        part = self if sample is None else self.rows(sample)
        squares = part.squares(np.ones_like(part.factor)) / part.factor.size
        return np.where(squares > 0, squares, 1.0)

    def normal_matrix(self, weights: Floats) -> Floats:
        """A^T diag(weights) A as a dense matrix, summed over the rows of nonzero weight."""
        n, scaled = self.width, self.factor * weights
        per_row, mixed = self.combine(scaled), np.einsum("qki,ki->qi", self.extra, scaled)
        matrix = np.zeros((self.size, self.size))
        matrix[n:, n:] = np.einsum("pki,qki->pq", self.extra * weights, self.extra)
        used = np.flatnonzero(per_row) if n else np.zeros(0, np.intp)
        height = max(SLICE_ENTRIES // max(n, 1), n) if self.dense else len(per_row)
        for start in range(0, len(used), height):
            which = used[start : start + height]
            root = np.sqrt(per_row[which])
            if self.dense:
                block = self.x[which]
                block *= root[:, None]
                matrix[:n, :n] += block.T @ block
            else:
                block = self.x[which].multiply(root[:, None]).tocsr()
                matrix[:n, :n] += (block.T @ block).toarray()
            matrix[n:, :n] += mixed[:, which] / root @ block
        matrix[:n, n:] = matrix[n:, :n].T
        return matrix
