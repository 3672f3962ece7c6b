"""Bounds that are infinite in the data. A far bound that is not met changes no convex problem."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from derive_numeric.methods.certificate import Derived
from derive_numeric.methods.driver import Result
from derive_numeric.methods.values import Values, evaluate

REACHES = (1e2, 1e5, 1e8)  # in units of the largest finite entry of the data


def closed_bounds(data: Values, bounds: Collection[str], reach: float) -> Values:
    arrays = (
        np.abs(v if isinstance(v, np.ndarray | float) else getattr(v, "data", 0))
        for v in data.values()
    )
    far = reach * max(np.max(a, initial=1.0, where=np.isfinite(a)) for a in arrays)
    return data | {name: np.clip(data[name], -far, far) for name in bounds}


def run_with_open_bounds(
    run: Callable[[Values], Result], derived: Derived, data: Values, bounds: Collection[str]
) -> Result:
    """Solve with ever farther bounds in the place of infinite ones, until none of them is met."""
    bounds = [
        name
        for name in bounds
        if isinstance(data[name], np.ndarray | float) and np.isinf(data[name]).any()
    ]
    if not bounds or not derived.violations:
        return run(data)
    for reach in REACHES:
        result = run(closed_bounds(data, bounds, reach))
        if result.status == "unbounded":
            return result
        if result.variables:
            nearer = closed_bounds(data, bounds, 0.9 * reach) | result.variables
            if all(each.relative(1.0) <= 1e-3 for each in evaluate(derived.violations, nearer)):
                return result
    return replace(result, status="not_converged") if result.variables else result
