"""Normal matrices Aᵀ diag(weights) A whose entries lie near the diagonal."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from derive_numeric.methods.linalg.affine import Array, compressed, nonzeros
from derive_numeric.methods.linalg.systems import Operator

WIDEST_BAND = 40  # beyond this, a general sparse factor is smaller


def band_order(pattern: Any) -> tuple[Any, int] | None:
    """The order of the unknowns that makes a symmetric matrix banded, and the band's width."""
    rows, columns, _ = nonzeros(pattern)
    if (width := np.max(rows - columns, initial=0)) <= WIDEST_BAND:
        return slice(None), int(width)
    order = reverse_cuthill_mckee(sparse.csr_array(pattern), symmetric_mode=True)
    places = np.argsort(order)
    width = np.max(places[rows] - places[columns])
    return (order, int(width)) if width <= WIDEST_BAND else None


class Bands:
    """hessian + Aᵀ diag(weights) A in LAPACK's band storage, which is linear in the weights."""

    def __init__(self, hessian: Any, A: Any, order: Any, width: int) -> None:
        size = A.shape[1]
        self.order, self.shape, place = order, (size, width + 1), np.arange(size)
        place[order] = np.arange(size)
        self.back = order if isinstance(order, slice) else place

        def stored(one: Array, other: Array) -> Array:
            one, other = place[one], place[other]
            return np.minimum(one, other) * (width + 1) + abs(one - other)

        rows, columns, values = nonzeros(sparse.tril(hessian))
        self.fixed = np.bincount(stored(rows, columns), values, size * (width + 1))
        rows, columns, values = nonzeros(A)
        parts = []
        for step in range(np.diff(A.indptr).max(initial=1)):  # each pair of entries in a row
            first = np.flatnonzero(rows[: len(rows) - step] == rows[step:])
            places = stored(columns[first], columns[first + step])
            parts.append((places, rows[first], values[first] * values[first + step]))
        places, rows, values = map(np.concatenate, zip(*parts, strict=True))
        self.by_weight = compressed(places, rows, values, len(self.fixed), A.shape[0])

    def solver(self, weights: Array) -> Operator:
        """The diagonal is raised no more than rounding demands."""
        bands, damping = (self.fixed + self.by_weight @ weights).reshape(self.shape).T, 1e-15
        diagonal = np.where(bands[0] > 0, bands[0], 1.0)
        while True:
            bands[0] = diagonal * (1 + damping)
            factor, failed = linalg.lapack.dpbtrf(bands, lower=True)
            if not failed or damping > 1:
                break
            damping *= 30

        def solve(right: Array) -> Array:
            return linalg.lapack.dpbtrs(factor, right[self.order], lower=True)[0][self.back]

        return solve
