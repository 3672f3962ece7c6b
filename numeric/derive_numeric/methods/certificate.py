"""The certificate: a point is optimal if it is feasible and meets the derived dual's bound."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from typing import Any

import numpy as np

from derive_numeric.methods.values import Values, evaluate, parameters_of

ROUNDING_GAP = 1e-15  # of the objective's scale: a gap that float64 cannot tell from zero
ROUNDING_RESIDUAL = 1e-12  # of a constraint's usual size: what is left where all its terms vanish
TINY = 1e-300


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
    """`gap` is the one reported. `error` is no smaller, and has no unit: it decides."""

    values: Values
    objective: float
    gap: float | None
    residual: float
    error: float
    unit: float | None = None  # below this size an objective counts as zero; None if not needed


def certify(
    derived: Derived,
    point: Values,
    reference: Callable[[], Values],
    tol: float,
    allowance: float = 1.0,
) -> Certificate:
    """Judge a point by the problem and its dual alone, whichever method found it.

    Each error is relative to the terms that it stems from. Where those vanish, what is left of them
    is compared with their size at the `reference` point, times `allowance` times the rounding.
    """
    values = dict(point)
    for repair in derived.repairs:
        complete(derived, values, parameters_of(repair))
        values |= evaluate(repair, values)
    completed(derived, values)
    far = cache(lambda: completed(derived, reference()))
    objective = float(evaluate(derived.objective, values))
    residual = worst_residual(derived, values, far, tol, allowance)
    if not derived.dual_objective:
        return Certificate(values, objective, None, residual, np.inf)
    distance = abs(objective - float(evaluate(derived.dual_objective, values)))
    gap, unit = not_nan(distance / max(1.0, abs(objective))), None
    if tol * abs(objective) < distance <= tol:
        scale = objective_scale(derived, values, far(), near_zero=distance > abs(objective) / 10)
        unit = ROUNDING_GAP * scale / tol
    size = min(max(1.0, abs(objective)), max(abs(objective), allowance * (unit or 0.0), TINY))
    return Certificate(
        values, objective, gap, residual, not_nan(max(distance / size, residual)), unit
    )


def objective_scale(derived: Derived, values: Values, far: Values, near_zero: bool) -> float:
    """The objective at the reference point; near zero, also what shrinking the entries changes."""
    scale = finite_size(evaluate(derived.objective, far))
    if not (near_zero and derived.dual_objective):
        return scale
    scale = scale or finite_size(evaluate(derived.dual_objective, far))
    sides = derived.objective, derived.dual_objective
    shaken = shaken_point(derived, values)
    return max(scale, *(finite_size(evaluate(f, shaken) - evaluate(f, values)) for f in sides))


def shaken_point(derived: Derived, values: Values) -> Values:
    """With each entry shrunk by up to a half, in no pattern, so that terms no longer cancel."""
    shaken, count = dict(values), 0
    for name in (*derived.variables, *derived.multipliers):
        if isinstance(value := values.get(name), np.ndarray | float):
            steps = np.arange(count + 1.0, count + np.size(value) + 1).reshape(np.shape(value))
            shaken[name] = value * (1 - (0.6180339887 * steps**2) % 1 / 2)
            count += np.size(value)
    return shaken


def worst_residual(
    derived: Derived, values: Values, far: Callable[[], Values], tol: float, allowance: float
) -> float:
    worst = 0.0
    for check in filter(None, (derived.violations, derived.dual_violations)):
        at_reference = cache(lambda check=check: evaluate(check, shaken_point(derived, far())))
        nearby = cache(lambda check=check: evaluate(check, shaken_point(derived, values)))
        for k, violation in enumerate(evaluate(check, values)):
            error = violation.relative(1.0)  # too lenient where the terms are small
            if error <= tol < violation.relative():
                own = nearby()[k].magnitude
                rounding = allowance * ROUNDING_RESIDUAL / tol
                floor = np.fmax(own, rounding * finite_size(own))
                if (error := violation.relative(floor)) > tol:  # the reference is dear to find
                    usual = at_reference()[k].magnitude
                    error = violation.relative(np.fmax(floor, rounding * usual))
            worst = max(worst, error)
    return worst


def finite_size(array: Any) -> float:
    return float(np.max(np.abs(array), where=np.isfinite(array), initial=0.0))


def completed(derived: Derived, values: Values) -> Values:
    complete(derived, values, [name for name, _ in derived.completions])
    return values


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


@dataclass(frozen=True)
class Violation:
    """The error in each entry of a constraint, and the terms whose sum it is.

    `size` gives the magnitude of what cancels inside one term, at the cost of more work.
    """

    error: Any
    terms: Sequence[Any]
    size: Callable[[], Any] | None

    @cached_property
    def magnitude(self) -> Any:
        return reduce(np.maximum, map(np.abs, self.terms), self.size() if self.size else 0.0)

    def relative(self, floor: Any = 0.0) -> float:
        """The largest error, each relative to its largest term or to a floor of at most 1."""
        if np.max(self.error, initial=0.0) <= 0:
            return 0.0
        floor = np.minimum(1.0, np.fmax(floor, TINY))
        errors = self.error / np.maximum(self.magnitude, floor)
        return not_nan(np.max(np.where(self.error == -np.inf, 0.0, errors)))


def inequality_residual(*terms: Any, size: Callable[[], Any] | None = None) -> Violation:
    """By how much the sum of the terms exceeds zero."""
    return Violation(reduce(operator.add, terms), terms, size)


def equality_residual(*terms: Any, size: Callable[[], Any] | None = None) -> Violation:
    """By how much the sum of the terms misses zero."""
    return Violation(np.abs(sum(terms)), terms, size)
