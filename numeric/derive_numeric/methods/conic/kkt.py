"""Linear algebra for the symmetric indefinite systems of the interior-point method."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from derive_numeric.methods.linalg.affine import Array

LinearMap = Callable[[Array], Array]

LARGEST_BLOCK = 100  # unknowns in a block that is inverted on its own
SMALL_SYSTEM = 300  # up to this size, sparsity is not worth its bookkeeping
DENSE_SHARE = 0.05  # beyond this share of nonzeros, dense BLAS is faster


def block_labels(matrix: sparse.csr_array, unknowns: Array) -> Array:
    return connected_components(matrix[unknowns][:, unknowns], directed=False)[1]


def loose_unknowns(matrix: sparse.csr_array, preferred: Array) -> Array:
    """Set the most connected unknowns aside, the preferred first, until the others fall into
    small blocks. Returns those others."""
    rest, loose = np.arange(matrix.shape[0]), []
    while len(rest):
        labels = connected_components(matrix, directed=False)[1]
        small = np.bincount(labels)[labels] <= LARGEST_BLOCK
        degree = np.where(small, 0, np.diff(matrix.indptr))
        if (degree * preferred[rest]).any():
            degree *= preferred[rest]
        loose.append(rest[small])
        kept = np.flatnonzero(~small & (degree < 0.8 * degree.max()))
        rest, matrix = rest[kept], matrix[kept][:, kept]
    return np.concatenate(loose)


def small_blocks(matrix: sparse.csr_array) -> tuple[Array, Array]:
    """Many unknowns, block by block, and for each the size of its block, which ascends."""
    unknowns = loose_unknowns(matrix, np.ones(matrix.shape[0], dtype=bool))
    if matrix.shape[0] - len(unknowns) > SMALL_SYSTEM:
        # With sparse data, a core of variables alone or of constraints alone may be smaller.
        sides = (matrix.diagonal() > 0, matrix.diagonal() < 0)
        unknowns = max(unknowns, *(loose_unknowns(matrix, side) for side in sides), key=len)
    labels = block_labels(matrix, unknowns)
    sizes = np.bincount(labels)[labels]
    by_block = np.lexsort((labels, sizes))
    return unknowns[by_block], sizes[by_block]


def invert_blocks(matrix: sparse.csr_array, sizes: Array) -> sparse.csr_array:
    """Invert a block-diagonal matrix, all blocks of one size at once."""
    rows = np.arange(len(sizes))
    first = rows - (rows - np.searchsorted(sizes, sizes)) % sizes  # of each row's block
    starts = np.r_[0, np.cumsum(sizes)]
    entries, data = matrix.tocoo(), np.zeros(starts[-1])
    data[(starts[:-1] - first)[entries.row] + entries.col] = entries.data
    for size in np.unique(sizes):
        begin, end = starts[np.searchsorted(sizes, [size, size + 1])]
        data[begin:end] = np.linalg.inv(data[begin:end].reshape(-1, size, size)).ravel()
    columns = np.arange(len(data)) - np.repeat(starts[:-1] - first, sizes)
    return sparse.csr_array((data, columns, starts), shape=matrix.shape)


class Elimination:
    """Factors matrices of one pattern: small blocks first, then the core that couples them.

    A sample's residual, slack and multipliers form a block; the weights are the core.
    """

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.local = self.sizes = np.zeros(0, dtype=int)
        if matrix.shape[0] > SMALL_SYSTEM:
            local, sizes = small_blocks(matrix)
            # A block that is singular but for the regularisation needs the core's pivots.
            inverse = abs(invert_blocks(matrix[local][:, local], sizes))
            labels = block_labels(matrix, local)
            regular = ~np.isin(labels, labels[inverse.sum(axis=1) > 1e8])
            self.local, self.sizes = local[regular], sizes[regular]
        self.core = np.setdiff1d(np.arange(matrix.shape[0]), self.local)
        self.dense = len(self.core) <= SMALL_SYSTEM

    def factor(self, matrix: sparse.csr_array) -> LinearMap:
        """The map from a right-hand side to the solution."""
        local, core = self.local, self.core
        if not len(local):
            return self._factor_core(matrix)
        rows = matrix[local]
        inverse, coupling = invert_blocks(rows[:, local], self.sizes), rows[:, core]
        touched = np.flatnonzero(np.diff(coupling.indptr))
        coupling = coupling[touched]
        if coupling.nnz > DENSE_SHARE * np.prod(coupling.shape):
            coupling = coupling.toarray()
        reach = inverse[:, touched]
        schur = matrix[core][:, core] - coupling.T @ (reach[touched] @ coupling)
        solve_core = self._factor_core(schur)

        def solve(right: Array) -> Array:
            solution, alone = np.empty_like(right), inverse @ right[local]
            solution[core] = solve_core(right[core] - coupling.T @ alone[touched])
            solution[local] = alone - reach @ (coupling @ solution[core])
            return solution

        return solve

    def _factor_core(self, matrix: Array | sparse.csr_array) -> LinearMap:
        size = matrix.shape[0]
        if size == 0:
            return np.copy
        if not isinstance(matrix, np.ndarray):
            if not self.dense and matrix.nnz < DENSE_SHARE / 5 * size**2:  # allowing for fill
                # A long row would fill every row that it is the pivot for: make it the last choice.
                long = np.diff(matrix.tocsr().indptr) > 10 * np.sqrt(size)
                scale = np.where(long, 2.0**-24, 1.0)
                factors = splu((sparse.diags_array(scale) @ matrix).tocsc(), diag_pivot_thresh=0.01)
                self.dense = factors.nnz > 4 * DENSE_SHARE * size**2  # too much fill
                return lambda right: factors.solve(scale * right)
            matrix = matrix.toarray()
        lu, pivots, _ = linalg.lapack.dgetrf(matrix)
        # A pivot that cancels to zero stands for one of the size of the rounding error.
        lost = np.flatnonzero(lu.diagonal() == 0)
        lu[lost, lost] = 1e-16 * np.abs(matrix[:, lost]).max(axis=0)
        return lambda right: linalg.lapack.dgetrs(lu, pivots, right)[0]


def refined_solution(exact: LinearMap, inverse: LinearMap, right: Array, error: float) -> Array:
    """Solve exact(x) = right to this error, by conjugate residuals on an approximate inverse."""
    solution = inverse(right)
    residual = right - exact(solution)
    history: list[tuple[Array, Array]] = []
    while np.linalg.norm(residual) > error and len(history) < 10:
        step = inverse(residual)
        image = exact(step)
        for old_step, old_image in history:
            overlap = old_image @ image
            step, image = step - overlap * old_step, image - overlap * old_image
        length = np.linalg.norm(image)
        history.append((step / length, image / length))
        better = solution + (image @ residual) / length**2 * step
        remainder = right - exact(better)
        if not np.linalg.norm(remainder) < 0.99 * np.linalg.norm(residual):
            break
        solution, residual = better, remainder
    return solution
