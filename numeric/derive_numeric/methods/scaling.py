"""Curtis and Reid's scaling: the least squares of the logarithms of a program's coefficients.

The scaled program is the same in whatever units the data come.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from derive_numeric.methods.affine import Array

# In each pass, entries this far below the largest of both their row and their column have no say.
# The first pass is blind to rounding errors only; the others see a matrix that has no units.
NEGLIGIBLE_ENTRIES = (1e-13, 1e-2, 1e-2)


def geometric_scaling(
    curvatures: Array, q: Array, A: sparse.csr_array, b: Array, groups: Array, powers: Array
) -> tuple[Array, Array, float]:
    """Factors for the columns, the rows and the objective.

    Rows of one group share a factor, which each takes to its own power.
    """
    m, n = A.shape
    # The unknowns are the factors' logarithms. q is one more row, and b a column with no factor.
    size, groups, powers = n + m + 1, np.r_[groups, m], np.r_[powers, 1]
    of_row = sparse.csr_array((powers, (np.arange(m + 1), n + groups)), shape=(m + 1, size))
    of_column = sparse.csr_array((np.ones(n), (np.arange(n),) * 2), shape=(n + 1, size))
    bordered = sparse.block_array([[A, b[:, None]], [q[None], None]], format="coo")
    bordered.eliminate_zeros()
    row, column, entries = bordered.row, bordered.col, np.log(abs(bordered.data))
    curved = np.flatnonzero(curvatures)
    squares = of_row[np.full(len(curved), m)] + 2 * of_column[curved]
    logs = np.zeros(size)
    for share in NEGLIGIBLE_ENTRIES:
        scaled = entries + (of_row @ logs)[row] + (of_column @ logs)[column]
        peak = np.minimum(peaks(scaled, groups[row]), peaks(scaled, column))
        kept = scaled >= peak + np.log(share)
        equations = sparse.vstack([squares, of_row[row[kept]] + of_column[column[kept]]])
        logs = least_squares(
            equations, -np.r_[np.log(abs(curvatures[curved])), entries[kept]], logs
        )
    return np.exp(logs[:n]), np.exp(of_row @ logs)[:m], float(np.exp(logs[-1]))


def peaks(values: Array, groups: Array) -> Array:
    """For each value, the largest of its group."""
    largest = np.full(groups.max(initial=0) + 1, -np.inf)
    np.maximum.at(largest, groups, values)
    return largest[groups]


def least_squares(matrix: sparse.csr_array, right: Array, start: Array) -> Array:
    normal = (matrix.T @ matrix).tocsr()
    jacobi = sparse.diags_array(1 / np.maximum(normal.diagonal(), 1))
    return cg(normal, matrix.T @ right, start, rtol=1e-6, atol=1e-9, maxiter=100, M=jacobi)[0]
