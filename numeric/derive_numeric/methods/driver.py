"""Run the methods in turn until the certificate accepts a point."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from derive_numeric.methods.certificate import TINY, Certificate, Derived, certify
from derive_numeric.methods.values import Values, parameters_of

# Keys of a point that no symbol can have.
ITERATION = "#iteration"
# What a method knows and the certificate cannot see: infeasible, unbounded, local or unsettled.
VERDICT = "#verdict"
# A function that gives values of the size that the data suggest, if the origin is not such a point.
REFERENCE = "#reference"
QUIET_SECONDS = 1.0
# Once a method can do no better, this many times the rounding error still counts as zero.
LAST_ALLOWANCE = 1e3


@dataclass(frozen=True)
class Result:
    """`status` is optimal, local, infeasible, unbounded or not_converged."""

    status: str
    objective: float
    gap: float | None
    variables: Values
    multipliers: Values
    _scores: Callable[[Any], Any] | None = field(default=None, repr=False, compare=False)

    def decision_function(self, rows: Any) -> Any:
        """The score of each new row."""
        if self._scores is None:
            reason = "the data do not enter through one score per row"
            solved = self.status not in ("infeasible", "unbounded")
            raise ValueError(f"no scores: {reason if solved else 'the problem is ' + self.status}")
        return self._scores(rows)


class Progress:
    """One line on a terminal's standard error, once a solve has taken a while.

    It is not tqdm's, since a solver file stands alone.
    """

    def __init__(self) -> None:
        self.due = time.monotonic() + QUIET_SECONDS
        self.width = 0

    def __call__(self, iteration: int, gap: float) -> None:
        if time.monotonic() >= self.due and sys.stderr and sys.stderr.isatty():
            self.due = time.monotonic() + 0.2
            line = f"iteration {iteration}, gap {gap:.1e}".ljust(self.width)
            self.width = len(line)
            print("\r" + line, end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self.width:
            print("\r" + " " * self.width, end="\r", file=sys.stderr, flush=True)


@dataclass
class GapScale:
    """What a method divides its gap by. The certificate lowers `unit` where 1 is too coarse."""

    unit: float = 1.0
    error: float = np.inf  # what the certificate found at the latest point

    def __call__(self, objective: float) -> float:
        return max(self.unit, abs(objective))


@dataclass(frozen=True)
class Settings:
    tol: float
    max_iter: int | None = None  # for each method; None leaves it to the method
    step: float | None = None
    start: Values = field(default_factory=dict)  # variables, and an earlier result's multipliers
    progress: Progress = field(default_factory=Progress)
    scale: GapScale = field(default_factory=GapScale)

    def __post_init__(self) -> None:
        for name, value in (("tol", self.tol), ("step", 1 if self.step is None else self.step)):
            if not (isinstance(value, Real) and 0 < float(value) < np.inf):
                raise ValueError(f"{name} must be a positive number, not {value!r}")
        limit: Any = 1 if self.max_iter is None else self.max_iter
        if not isinstance(limit, Integral) or int(limit) < 1:
            raise ValueError(f"max_iter must be a whole number, 1 or more, not {limit!r}")


@cache
def reuse_freed_memory() -> None:
    """Free one large, untouched block, after which glibc keeps smaller ones for reuse.

    Until then it returns each temporary array to the system, which has to zero the next one.
    """
    np.empty(30 * 2**20, np.uint8)


def run_methods(
    derived: Derived,
    methods: Sequence[Callable[[Values, Settings], Iterator[Values]]],
    data: Values,
    settings: Settings,
    scores: Callable[[Values, Values], Callable[[Any], Any]] | None = None,
) -> Result:
    reuse_freed_memory()
    ends: list[Certificate] = []
    status = "not_converged"
    try:
        with np.errstate(all="ignore"):  # the certificate rejects whatever is not finite
            for method in methods:
                status, end = follow(derived, method(data, settings), data, settings)
                ends += [end] if end else []
                if status != "not_converged":
                    break
    finally:
        settings.progress.clear()
    if status in ("infeasible", "unbounded"):
        falls = (status == "unbounded") != derived.maximise
        return Result(status, -np.inf if falls else np.inf, None, {}, {})
    if not ends:
        raise ValueError(
            "no method of this solver can take these data: they are too large, or a square that "
            "the method needs has the weight zero"
        )
    best = min(reversed(ends), key=lambda end: end.error)
    variables, multipliers = (
        {name: as_result(best.values[name]) for name in names if name in best.values}
        for names in (derived.variables, derived.multipliers)
    )
    decide = scores(data, best.values) if scores else None
    return Result(status, best.objective, best.gap, variables, multipliers, decide)


def follow(
    derived: Derived, points: Iterator[Values], data: Values, settings: Settings
) -> tuple[str, Certificate | None]:
    """Certify one method's points until one is good enough or the method gives up."""
    last, best, latest = None, None, None
    for point in points:
        if point.get(VERDICT) in ("infeasible", "unbounded"):
            return point[VERDICT], None
        reference = partial(reference_of, derived, point, data)
        last = certify(derived, data | point, reference, settings.tol)
        settings.scale.error = last.error
        if ITERATION in point and last.gap is not None:
            settings.progress(point[ITERATION], last.gap)
        if point.get(VERDICT) == "unsettled":
            continue
        # A reference that the method offers is a guess, so it is trusted only as a last resort.
        guessed = REFERENCE in point and last.unit is not None
        if last.error <= settings.tol and not guessed:
            return "optimal", last
        if point.get(VERDICT) == "local" and last.gap is None and last.residual <= settings.tol:
            return "local", last
        if last.unit is not None:
            settings.scale.unit = min(1.0, LAST_ALLOWANCE * last.unit + TINY)
        latest = last, reference
        if best is None or (last.error, last.residual) <= (best[0].error, best[0].residual):
            best = latest
    # Near an optimum of zero the relative error grows, so the latest point may be the better one.
    for found, reference in filter(None, (best, latest) if derived.dual_objective else ()):
        for values in found.values, without_multipliers(derived, found.values):
            end = certify(derived, values, reference, settings.tol, LAST_ALLOWANCE)
            if end.error <= settings.tol:
                return "optimal", end
    return "not_converged", last


def reference_of(derived: Derived, point: Values, data: Values) -> Values:
    return data | origin_of(derived, point, data) | point.get(REFERENCE, dict)()


def origin_of(derived: Derived, point: Values, data: Values) -> Values:
    """The point with its variables and multipliers at zero.

    What stands for data is kept. Slacks are left out, to be computed from the rest.
    """
    known = {*data, *point} - {*derived.multipliers}
    slacks = {name for name, f in derived.completions if known.issuperset(parameters_of(f))}
    return {
        name: value if name in data or name.startswith("#") else 0.0 * value
        for name, value in point.items()
        if name not in slacks
    }


def without_multipliers(derived: Derived, values: Values) -> Values:
    """Where the optimum is zero, so may the multipliers be, and then the bound has no rounding.

    The values stay as they are if the dual would not judge all of the multipliers.
    """
    formulas = filter(None, (derived.dual_objective, derived.dual_violations))
    judged = {name for formula in formulas for name in parameters_of(formula)}
    eliminated = ({*derived.multipliers} - judged) & {name for name, _ in derived.completions}
    rest = {name: value for name, value in values.items() if name not in eliminated}
    zeros = {name: 0.0 * rest[name] for name in derived.multipliers if name in rest}
    return rest | zeros if zeros.keys() <= judged else values


def as_result(value: Any) -> Any:
    return np.require(value, float, ["O", "E"]) if np.ndim(value) else float(value)
