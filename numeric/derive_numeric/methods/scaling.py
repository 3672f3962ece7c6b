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
    size = n + m + 1  # the unknowns are the logarithms of the factors
    variables = sparse.eye_array(n, size, format="csr")
    constraints = sparse.csr_array((powers, (np.arange(m), n + groups)), shape=(m, size))
    objective = sparse.csr_array(np.ones((n, 1))) @ sparse.eye_array(1, size, k=size - 1)
    vectors = sparse.vstack([objective + 2 * variables, objective + variables, constraints], "csr")
    values = np.r_[curvatures, q, b]
    vectors, vector_logs = vectors[np.flatnonzero(values)], np.log(abs(values[values != 0]))

    entries = A.tocoo()
    row, column = entries.row[entries.data != 0], entries.col[entries.data != 0]
    entry_logs, logs = np.log(abs(entries.data[entries.data != 0])), np.zeros(size)
    for share in NEGLIGIBLE_ENTRIES:
        scaled = entry_logs + (constraints @ logs)[row] + logs[column]
        kept = scaled >= np.log(share) + np.minimum(*(peaks(scaled, k) for k in (row, column)))
        equations = sparse.vstack([vectors, constraints[row[kept]] + variables[column[kept]]])
        logs = least_squares(equations, -np.r_[vector_logs, entry_logs[kept]], logs)
    return np.exp(logs[:n]), np.exp(constraints @ logs), float(np.exp(logs[-1]))


def peaks(values: Array, groups: Array) -> Array:
    """For each value, the largest of its group."""
    largest = np.full(groups.max(initial=0) + 1, -np.inf)
    np.maximum.at(largest, groups, values)
    return largest[groups]


def least_squares(matrix: sparse.csr_array, right: Array, start: Array) -> Array:
    normal = (matrix.T @ matrix).tocsr()
    jacobi = sparse.diags_array(1 / np.maximum(normal.diagonal(), 1))
    return cg(normal, matrix.T @ right, start, rtol=1e-6, atol=1e-9, maxiter=100, M=jacobi)[0]
