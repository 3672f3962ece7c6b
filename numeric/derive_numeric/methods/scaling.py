"""Curtis and Reid's scaling: the least squares of the logarithms of a program's coefficients.

The scaled program is the same in whatever units the data come.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from derive_numeric.methods.affine import Array


def geometric_scaling(
    curvatures: Array, q: Array, A: sparse.csr_array, b: Array, groups: Array
) -> tuple[Array, Array, float]:
    """Factors for the columns, the rows and the objective. Rows of one group share theirs."""
    m, n = A.shape
    entries = A.tocoo()
    kept = entries.data != 0
    row, column, logs = (
        n + groups[entries.row[kept]],
        entries.col[kept],
        np.log(abs(entries.data[kept])),
    )
    size = n + m + 1
    # The normal equations. An entry of A is scaled by its row's factor and its column's.
    links = sparse.csr_array((np.ones(len(logs)), (row, column)), shape=(size, size))
    normal = links + links.T + sparse.diags_array(links.sum(axis=0) + links.sum(axis=1))
    right = -(np.bincount(row, logs, size) + np.bincount(column, logs, size)).astype(float)
    objective = sparse.csr_array(np.ones((n, 1))) @ sparse.eye_array(1, size, k=size - 1)
    variables = sparse.eye_array(n, size)
    constraints = sparse.csr_array((np.ones(m), (np.arange(m), n + groups)), shape=(m, size))
    for powers, values in (
        (objective + 2 * variables, curvatures),
        (objective + variables, q),
        (constraints, b),
    ):
        used = powers.tocsr()[np.flatnonzero(values)]
        normal += used.T @ used
        right -= used.T @ np.log(abs(values[values != 0]))
    jacobi = sparse.diags_array(1 / np.maximum(normal.diagonal(), 1))
    factors = np.exp(cg(normal, right, rtol=1e-8, maxiter=100, M=jacobi)[0])
    return factors[:n], factors[n + groups], float(factors[-1])
