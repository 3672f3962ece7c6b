"""Try a relation on numbers, and turn a failure into a counterexample."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from sympy import Expr, Tuple

from derive.algebra import Index, Relation, evaluate, positions, symbols, walk
from derive.checking.optimisation.arrays import Frame, Point
from derive.checking.optimisation.samples import MARGIN, truth
from derive.checking.optimisation.stand_ins import concrete, described

Counterexample = dict[str, Any]
EXACT, SOLVED = 1e-9, 2e-5  # relative errors: of plain arithmetic, and at a computed optimum


@dataclass(frozen=True)
class Tally:
    held: int = 0  # instances
    failure: Point | None = None
    slack: bool = False  # an inequality was strict somewhere
    tight: bool = False  # its sides were equal somewhere


@dataclass(frozen=True)
class Trial:
    """`claim`, wherever all `premises` hold."""

    claim: Relation
    premises: tuple[Relation, ...] = ()
    tolerance: float = EXACT
    literal: bool = False  # in "a_i > 0 implies b_j = 0", any one i is enough

    def errors(self, point: Point) -> np.ndarray:
        """By how much each entry misses, relatively. NaN where nothing is claimed."""
        frame, order = Frame(point), self.claim.indices
        left, right = (frame.value(side, order) for side in (self.claim.left, self.claim.right))
        with np.errstate(all="ignore"):
            error = (left - right) / (1 + np.maximum(abs(left), abs(right)))
        error = abs(error) if self.claim.op == "=" else -error if ">" in self.claim.op else error
        for premise in self.premises:
            others = {i.range for i in order if i.name and i not in premise.indices}
            loose = tuple(i for i in premise.indices if i.name and i.range in others)
            loose = tuple(i for i in loose if self.literal and i not in order)
            met = truth(premise, frame, (*loose, *order)).any(tuple(range(len(loose))))
            error = np.where(met, error, np.nan)
        return np.asarray(error)

    def run(self, points: Iterable[Point], enough: int = 100) -> Tally:
        held, slack, tight, unclear = 0, False, False, 0
        for point in points:
            errors = self.errors(point)
            errors = errors[np.isfinite(errors)]
            if not errors.size:
                continue
            if errors.max() > max(100 * self.tolerance, 1e-6):
                return Tally(held, point)
            unclear += errors.max() > self.tolerance
            held += errors.max() <= self.tolerance
            slack |= errors.min() < -MARGIN
            tight |= errors.max() > -self.tolerance
            if held >= enough:
                break
        return Tally(held if 4 * unclear <= held else 0, None, slack, tight)

    def counterexample(
        self, points: Iterable[Point], shown: Iterable[str] = ()
    ) -> Counterexample | None:
        """The first failure that the plain evaluator confirms."""
        for point in points:
            errors = np.nan_to_num(self.errors(point), nan=0, posinf=0)
            if not errors.size or errors.max() <= max(100 * self.tolerance, 1e-6):
                continue
            values, order = exact(point), self.claim.indices
            place = list(positions(order, values))[int(errors.argmax())]
            sides = self.claim.left, self.claim.right
            actual, claimed = (evaluate(concrete(side), values, place) for side in sides)
            miss = abs(actual - claimed) / (1 + max(abs(actual), abs(claimed)))
            if abs(miss - errors.max()) < errors.max() / 10:
                exprs = [*sides, *(premise.excess for premise in self.premises)]
                return evidence(values, exprs, shown, claimed, actual, place)
        return None


def exact(point: Point) -> dict[str, Any]:
    """Nested lists of fractions: the nearest simple one, or else six decimals."""

    def convert(value: Any) -> Any:
        if isinstance(value, list):
            return [convert(item) for item in value]
        simple = Fraction(value).limit_denominator(2000)
        return simple if abs(simple - value) < 2e-9 else Fraction(round(value * 10**6), 10**6)

    return {name: convert(np.nan_to_num(value).tolist()) for name, value in point.items()}


def evidence(
    values: Mapping[str, Any],
    exprs: Sequence[Expr],
    shown: Iterable[str],
    claimed: Any,
    actual: Any,
    place: Mapping[Index, int] | None = None,
) -> Counterexample:
    """In the form of the JSON output. It lists the symbols of `exprs`, and those in `shown`."""
    ends = [i.range.last for i in walk(Tuple(*exprs)) if isinstance(i, Index)]
    names = {symbol.name for symbol in symbols(Tuple(*exprs, *ends))} | set(shown)
    found = {k: plain(v) for k, v in values.items() if k in names and not k.startswith("#")}
    found |= described(*exprs)
    for index, value in (place or {}).items():
        if index.name:
            found[index.name] = value
        else:
            found["entry"] = [*found.get("entry", ()), value]
    return {"values": found, "claimed": plain(claimed), "actual": plain(actual)}


def plain(value: Any) -> Any:
    if isinstance(value, list):
        return [plain(item) for item in value]
    rounded = round(float(value), 6)
    return int(rounded) if rounded.is_integer() else rounded
