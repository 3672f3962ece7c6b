"""Powers and functions of matrices in CVXPY, by the names that they have in `methods`."""

from __future__ import annotations

from collections.abc import Callable
from math import isqrt
from typing import Any

import cvxpy as cp
import numpy as np

Cones = list[Any]  # the constraints on new variables that stand for a value


def _symmetric(matrix: Any) -> Any:
    return (matrix + matrix.T) / 2


def _factor_diagonal(cones: Cones, matrix: Any) -> Any:
    """A vector whose product can reach the determinant, and no more."""
    n = matrix.shape[0]
    upper = cp.vec_to_upper_tri(cp.Variable(n * (n + 1) // 2))
    diagonal = cp.vec(upper, order="C")[:: n + 1]
    cones.append(cp.bmat([[cp.diag(diagonal), upper], [upper.T, _symmetric(matrix)]]) >> 0)
    return diagonal


def _trace_root(cones: Cones, matrix: Any, t: Any = 1.0) -> Any:
    root = cp.Variable(matrix.shape, symmetric=True)
    cones.append(cp.bmat([[_symmetric(matrix), root], [root, t * np.eye(matrix.shape[0])]]) >> 0)
    return cp.trace(root)


def _power_perspective(cones: Cones, u: Any, t: Any, p: float) -> Any:
    value = cp.Variable(nonneg=True)
    above, below = cp.Variable(), cp.Variable()
    cones += [cp.abs(u) <= above, below <= t, cp.PowCone3D(value, below, above, 1 / p)]
    return value


def _mean(u: Any) -> Any:
    return cp.geo_mean(u) if u.size > 1 else cp.sum(u)


# The number of axes that it takes of each argument, and the function on one member of a family.
_ATOMS: dict[str, tuple[tuple[int, ...], Callable[..., Any]]] = {
    "lambda_max": ((2,), lambda _, m: cp.lambda_max(_symmetric(m))),
    "lambda_min": ((2,), lambda _, m: cp.lambda_min(_symmetric(m))),
    "spectral_norm": ((2,), lambda _, m: cp.sigma_max(m)),
    "nuclear_norm": ((2,), lambda _, m: cp.normNuc(m)),
    "log_det": ((2,), lambda _, m: cp.log_det(_symmetric(m))),
    "log_det_perspective": (
        (2, 0),
        lambda cones, m, t: -cp.sum(cp.rel_entr(t, _factor_diagonal(cones, m))),
    ),
    "root_det": ((2,), lambda cones, m: _mean(_factor_diagonal(cones, m))),
    "mean_of_entries": ((1,), lambda _, u: _mean(u)),
    "trace_inverse": ((2,), lambda _, m: cp.tr_inv(_symmetric(m))),
    "trace_root": ((2,), _trace_root),
    "trace_root_perspective": ((2, 0), _trace_root),
    "matrix_fraction": ((1, 2), lambda _, u, m: cp.matrix_frac(u, _symmetric(m))),
    "p_norm": ((1, 0), lambda _, u, p: cp.pnorm(u, float(p), approx=False)),
    "power_perspective": ((0, 0, 0), _power_perspective),
}


def applied(name: str, cones: Cones, *args: Any) -> Any:
    """The function of this name, on arguments of which some hold variables."""
    if name == "block_matrix":
        return _block_matrix(*args)
    if name == "merged_axes":
        return cp.reshape(args[0], (*args[0].shape[: -args[1]], -1), order="C")
    if name in ("abs_power", "nonnegative_power"):
        base = cp.abs(args[0]) if name == "abs_power" else args[0]
        return cp.power(base, float(args[1]), approx=False)
    ranks, function = _ATOMS[name]
    family = args[0].shape[: args[0].ndim - ranks[0]]
    if not family:
        return function(cones, *args)
    members = (
        function(cones, *(_member(arg, place) if np.shape(arg) else arg for arg in args))
        for place in np.ndindex(family)
    )
    return cp.reshape(cp.hstack([cp.vec(each, order="C") for each in members]), family, order="C")


def _member(array: Any, place: tuple[int, ...]) -> Any:
    if not isinstance(array, cp.Expression):
        return array[place]
    places = np.arange(array.size).reshape(array.shape)[place]
    return cp.reshape(cp.vec(array, order="C")[np.ravel(places)], np.shape(places), order="C")


def _block_matrix(*blocks: Any) -> Any:
    count = isqrt(len(blocks))
    starts = np.cumsum([0, *(block.size for block in blocks)])
    places = [
        start + np.arange(b.size).reshape(b.shape) for start, b in zip(starts, blocks, strict=False)
    ]
    whole = np.block([places[k : k + count] for k in range(0, len(places), count)])
    entries = cp.hstack([cp.vec(block, order="C") for block in blocks])
    return cp.reshape(entries[whole.ravel()], whole.shape, order="C")
