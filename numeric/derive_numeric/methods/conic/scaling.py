"""The units of a conic program: Curtis and Reid's least squares of logarithms, by blocks.

A block is one array of variables or of constraints. A change of the data's units multiplies whole
blocks, so the scaled program is the same in any units. A block counts by its largest entry: small
entries do no harm, and must not pull the others away from 1.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from derive_numeric.methods.linalg.affine import Array


def block_scaling(
    curvatures: Array,
    q: Array,
    A: sparse.csr_array,
    b: Array,
    blocks: tuple[Array, Array],
    powers: Array,
) -> tuple[Array, Array, float]:
    """Factors for the columns, the rows and the objective.

    `blocks` numbers the block of each column and row. A row takes its block's factor to its power.
    """
    columns, rows = blocks
    m, n = A.shape
    first_row = columns.max(initial=-1) + 1
    last = first_row + rows.max(initial=-1) + 1
    # The unknowns are the factors' logarithms. q is one more row, and b a column with no factor.
    rows, powers = np.r_[first_row + rows, last], np.r_[powers, 1]
    of_row = sparse.csr_array((powers, (np.arange(m + 1), rows)), shape=(m + 1, last + 1))
    of_column = sparse.csr_array((np.ones(n), (np.arange(n), columns)), shape=(n + 1, last + 1))
    bordered = sparse.block_array([[A, b[:, None]], [q[None], None]], format="coo")
    kinds = (2 * rows + (powers == 2))[bordered.row] * (last + 1) + np.r_[columns, last][
        bordered.col
    ]
    entry, curved = largest_of_each(bordered.data, kinds), largest_of_each(curvatures, columns)
    equations = sparse.vstack(
        [
            of_row[bordered.row[entry]] + of_column[bordered.col[entry]],
            of_row[np.full(len(curved), m)] + 2 * of_column[curved],
        ]
    )
    sizes = np.log(abs(np.r_[bordered.data[entry], curvatures[curved]]))
    offsets = np.r_[bordered.col[entry] == n, np.zeros(len(curved), dtype=bool)]
    logs = levelling_logs(equations.tocsr(), sizes, offsets)
    return np.exp(of_column @ logs)[:n], np.exp(of_row @ logs)[:m], float(np.exp(logs[-1]))


def levelling_logs(equations: sparse.csr_array, sizes: Array, offsets: Array) -> Array:
    """Least squares, without those offsets that stay tiny: they are zeros with rounding errors."""
    while True:
        logs = lsqr(equations, -sizes, atol=1e-12, btol=1e-12, iter_lim=20 * equations.shape[1])[0]
        scaled = np.where(offsets, equations @ logs + sizes, 0.0)
        if scaled.min(initial=0.0) > np.log(1e-3):
            return logs
        kept = np.delete(np.arange(len(sizes)), scaled.argmin())
        equations, sizes, offsets = equations[kept], sizes[kept], offsets[kept]


def largest_of_each(values: Array, kinds: Array) -> Array:
    """For each kind that has a value other than zero, the position of its largest."""
    distinct, kinds = np.unique(kinds, return_inverse=True)
    largest, positions = np.zeros(len(distinct)), np.zeros(len(distinct), dtype=int)
    np.maximum.at(largest, kinds, abs(values))
    found = np.flatnonzero(abs(values) == largest[kinds])
    positions[kinds[found]] = found
    return positions[largest > 0]
