"""The certificate: a point is optimal if it is feasible and meets the derived dual's bound."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from derive_numeric.methods.values import Values, evaluate, parameters_of


@dataclass(frozen=True)
class Derived:
    """The formulas at the top of this file, by the part they play."""

    maximise: bool
    variables: tuple[str, ...]
    multipliers: tuple[str, ...]
    objective: Callable[..., Any]
    violations: Callable[..., Any] | None = None
    dual_objective: Callable[..., Any] | None = None
    dual_violations: Callable[..., Any] | None = None
    completions: tuple[tuple[str, Callable[..., Any]], ...] = ()  # a name, and a way to find it
    repairs: Sequence[Callable[..., Values]] = ()


@dataclass(frozen=True)
class Certificate:
    values: Values
    objective: float
    gap: float | None
    residual: float

    @property
    def error(self) -> float:
        return max(self.residual, np.inf if self.gap is None else self.gap)


def certify(derived: Derived, point: Values) -> Certificate:
    """Judge a point by the problem and its dual alone, whichever method found it."""
    values = dict(point)
    for repair in derived.repairs:
        complete(derived, values, parameters_of(repair))
        values |= evaluate(repair, values)
    complete(derived, values, [name for name, _ in derived.completions])
    objective = float(evaluate(derived.objective, values))
    checks = [check for check in (derived.violations, derived.dual_violations) if check]
    residual = np.max([0.0, *(each for check in checks for each in evaluate(check, values))])
    gap = None
    if derived.dual_objective:
        bound = float(evaluate(derived.dual_objective, values))
        gap = not_nan(abs(objective - bound) / max(1.0, abs(objective)))
    return Certificate(values, objective, gap, not_nan(residual))


def not_nan(error: float) -> float:
    return np.inf if np.isnan(error) else float(error)


def complete(derived: Derived, values: Values, wanted: Sequence[str]) -> None:
    """Add what the formulas give from the values at hand, until none of `wanted` is missing."""
    for _ in derived.completions:
        if all(name in values for name in wanted):
            return
        for name, formula in derived.completions:
            if name not in values and all(each in values for each in parameters_of(formula)):
                values[name] = evaluate(formula, values)
                break


def excess(*terms: Any, size: Callable[[], Any] | None = None) -> float:
    """By how much the sum of the terms exceeds zero, relative to the largest of them or to 1."""
    return relative_error(sum(terms), terms, size)


def mismatch(*terms: Any, size: Callable[[], Any] | None = None) -> float:
    """By how much the sum of the terms misses zero, on the same scale."""
    return relative_error(np.abs(sum(terms)), terms, size)


def relative_error(error: Any, terms: Sequence[Any], size: Callable[[], Any] | None) -> float:
    """`size` gives the magnitude of what cancels inside one term, at the cost of more work."""
    if (largest := float(np.max(error, initial=0.0))) <= 1e-10:
        return largest
    scale = reduce(np.maximum, map(np.abs, terms), np.maximum(1.0, size() if size else 0.0))
    return float(np.max(np.where(error == -np.inf, 0.0, error / scale)))
