"""Symmetric and semidefinite matrices, up to the rounding of each entry."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import eigsh, splu

from derive_numeric.methods.linalg.affine import nonzeros

ARITHMETIC = 1e-9  # what computing may have cost an entry, relative to its row and column
LARGEST_DENSE = 3_000  # rows of a sparse matrix whose eigenvalues are all computed
SMALL_PART = 400  # rows of a sparse matrix that are factored faster as a dense one
WRITTEN_DIGITS = range(6, 13)  # a number with fewer digits is taken to end in zeros
WRITTEN_DECIMALS = range(6, 11)


def written_error(entries: Any) -> Any:
    """How far each nonzero entry may be off, judging by the digits that all of them have."""
    size = np.abs(entries)
    decade = 10.0 ** np.floor(np.log10(size))
    significant = (decade / 10 ** (digits - 1) for digits in WRITTEN_DIGITS)
    # A fixed number of decimals counts if it leaves the largest entry three digits or more.
    decimals = (10.0**-digits for digits in WRITTEN_DECIMALS if 10.0 ** (2 - digits) <= size.max())
    error = size * (4e-7 if np.array_equal(size, size.astype(np.float32)) else 0.0)
    for units in significant, decimals:
        fitting = (u for u in units if np.allclose(np.round(size / u) * u, size, 1e-15, 0))
        error = np.maximum(error, next(fitting, 0.0) / 2)
    return error


def rounding_of(matrix: Any) -> Any:
    """`written_error` as a sparse matrix."""
    errors = sparse.csr_array(matrix, copy=True)
    errors.eliminate_zeros()
    errors.data = written_error(errors.data)
    return errors


def asymmetric(matrix: Any) -> bool:
    if matrix.ndim > 2:
        return any(map(asymmetric, matrix))
    if not matrix.shape[0] or not abs(matrix - matrix.T).max():
        return False
    largest = abs(matrix).max(axis=1)
    root = np.sqrt(np.ravel(largest.toarray() if sparse.issparse(largest) else largest))
    skew = sparse.coo_array(abs(matrix - matrix.T))
    skew.data -= 10 * ARITHMETIC * root[skew.row] * root[skew.col]
    return bool(skew.data.max() > 0 and (skew - 2 * rounding_of(matrix)).max() > 0)


def indefinite(matrix: Any, strictly: bool = False) -> bool:
    """Whether a matrix fails to be positive semidefinite up to rounding, or strictly definite.

    It is scaled to a unit diagonal, so that no large entry excuses a small one.
    """
    if matrix.ndim > 2:
        return any(indefinite(each, strictly) for each in matrix)
    diagonal = matrix.diagonal()
    if asymmetric(matrix) or np.any(diagonal <= 0 if strictly else diagonal < 0):
        return True
    if not matrix.shape[0] or not abs(matrix).max():
        return False
    if strictly:
        return not has_cholesky_factor(matrix, -1e-15 * diagonal)
    # Beside a zero on the diagonal, the whole row must vanish.
    empty = np.finfo(float).eps ** 2 * diagonal.max() + np.finfo(float).tiny
    shift = np.where(diagonal > 0, ARITHMETIC * np.sqrt(len(diagonal)) * diagonal, empty)
    if has_cholesky_factor(matrix, shift):
        return False
    errors = rounding_of(matrix)
    # A zero on the diagonal may stand for what a fixed number of decimals rounded away.
    lost = np.where(diagonal > 0, 0.0, min(errors.data.min(), 5e-7))
    root = np.sqrt(diagonal + lost + empty)
    # By Gershgorin's theorem, this shift makes up for any errors within their bounds.
    return not has_cholesky_factor(matrix, shift + lost + root * (errors @ (1 / root)))


def has_cholesky_factor(matrix: Any, shift: Any) -> bool:
    """Whether the matrix is positive definite once `shift` is added to its diagonal."""
    try:
        if not sparse.issparse(matrix):
            linalg.cholesky(matrix + np.diag(shift), overwrite_a=True)
            return True
        # With pivots on the diagonal, LU is Cholesky's method up to scaling.
        shifted = sparse.csc_array(matrix + sparse.diags_array(shift))
        lu = splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return bool((lu.perm_r == lu.perm_c).all() and (lu.U.diagonal() > 0).all())
    except (linalg.LinAlgError, RuntimeError):
        return False


def is_plainly_semidefinite(matrix: Any) -> bool:
    """A quick proof: exact symmetry, and a dominant diagonal or a small part that has a factor."""
    if not sparse.issparse(matrix):
        is_dominant = (2 * matrix.diagonal() >= abs(matrix).sum(axis=1)).all()
        return bool(is_dominant and np.array_equal(matrix, matrix.T))
    (rows, columns, values), size = nonzeros(matrix), matrix.shape[0]
    along, across = np.argsort(rows, kind="stable"), np.argsort(columns, kind="stable")
    mirrored = (rows, columns), (columns, rows), (values, values)
    if not all(np.array_equal(one[along], other[across]) for one, other in mirrored):
        return False
    diagonal = np.bincount(rows, values * (rows == columns), size)
    sums = np.bincount(rows, abs(values), size)
    if (2 * diagonal >= sums).all():
        return True
    used, place = np.flatnonzero(sums), np.cumsum(sums > 0) - 1
    if len(used) ** 2 > SMALL_PART**2 + 10 * len(values):
        return False
    part = np.zeros((len(used), len(used)))
    kept = values != 0
    part[place[rows[kept]], place[columns[kept]]] = values[kept]
    np.fill_diagonal(part, (1 + ARITHMETIC) * diagonal[used])
    return not linalg.lapack.dpotrf(part.T, overwrite_a=True, clean=False)[1]


def spectrum_fault(matrix: Any, structure: str) -> str:
    """How a matrix, or one of a family, fails to be symmetric, semidefinite or definite."""
    if matrix.ndim > 2:
        faults = (spectrum_fault(each, structure) for each in matrix)
        return next(
            (
                f"in member {k} (counting from 1), {fault}"
                for k, fault in enumerate(faults, 1)
                if fault
            ),
            "",
        )
    if structure != "definite" and is_plainly_semidefinite(matrix):
        return ""
    is_skew = asymmetric(matrix)
    if not (is_skew or (structure != "symmetric" and indefinite(matrix, structure == "definite"))):
        return ""
    part = (matrix + matrix.T) / 2
    if sparse.issparse(part) and part.shape[0] > LARGEST_DENSE:
        least = eigsh(part, 1, which="SA", tol=1e-4, return_eigenvectors=False)[0]
    else:
        least = linalg.eigvalsh(part.toarray() if sparse.issparse(part) else part)[0]
    if not is_skew:
        return f"its least eigenvalue is {least:.4g}"
    skew = f"it differs from its transpose by {abs(matrix - matrix.T).max():.4g}"
    return f"{skew}, and the least eigenvalue of its symmetric part is {least:.4g}"
