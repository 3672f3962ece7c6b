"""Method of multipliers: gradient steps on the augmented Lagrangian, then in each multiplier."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from derive_numeric.methods.driver import ITERATION, VERDICT, Settings
from derive_numeric.methods.gradient.descent import (
    GRADIENT_STEPS,
    first_point,
    flattened,
    gradient_descent,
)
from derive_numeric.methods.values import Values, evaluate

MULTIPLIER_ROUNDS = 50
LARGEST_PENALTY = 1e10


@dataclass(frozen=True)
class AugmentedLagrangian:
    """The objective, plus a g + r g^2 / 2 for each constraint g with multiplier a and penalty r.

    For an inequality that term is flat once a + r g < 0. The gradient is that of the ordinary
    Lagrangian at the multipliers a + r g, which are also those of the next round.
    """

    data: Values
    objective: Callable[..., Any]
    gradient: Callable[..., Values]  # of the Lagrangian of what is minimised
    constraints: Callable[..., Values]  # each g, under its multiplier's name
    signed: tuple[str, ...]  # the multipliers of inequalities
    sign: int  # the objective times this is minimised
    multipliers: Values = field(default_factory=dict)
    penalties: Values = field(default_factory=dict)
    convex_penalty = True

    def shifts(self, point: Values) -> Values:
        """What each multiplier gains at this point: r g, unless it would then be negative."""
        residuals = evaluate(self.constraints, self.data | point)
        shifts = {name: r * residuals[name] for name, r in self.penalties.items()}
        return shifts | {k: np.maximum(shifts[k], -self.multipliers[k]) for k in self.signed}

    def next_multipliers(self, point: Values) -> Values:
        return {name: self.multipliers[name] + d for name, d in self.shifts(point).items()}

    def value(self, point: Values) -> float:
        terms = (
            np.sum(d * (self.multipliers[name] + d / 2) / self.penalties[name])
            for name, d in self.shifts(point).items()
        )
        return float(self.sign * evaluate(self.objective, self.data | point) + sum(terms))

    def slopes(self, point: Values) -> Values:
        return evaluate(self.gradient, self.data | point | self.next_multipliers(point))

    def slope(self, point: Values) -> Any:
        return flattened(self.slopes(point))

    def moved(self, point: Values, step: float) -> Values:
        return {name: point[name] - step * slope for name, slope in self.slopes(point).items()}


def balanced(problem: AugmentedLagrangian, zeros: Values) -> AugmentedLagrangian:
    """With multipliers of zero, and penalties under which no constraint's scale matters."""
    random = np.random.default_rng(0)
    probes = [{k: 1 + random.uniform(size=np.shape(z)) for k, z in zeros.items()} for _ in range(9)]
    values = [evaluate(problem.constraints, problem.data | probe) for probe in probes]
    # A uniform draw has the variance 1 / 12, so this is about the squared length of g's gradient.
    squares = {name: 12 * np.var([each[name] for each in values], axis=0) for name in values[0]}
    penalties = {k: 1 / np.where((s > 1e-24) & np.isfinite(s), s, 1.0) for k, s in squares.items()}
    return replace(problem, penalties=penalties, multipliers={k: 0 * penalties[k] for k in squares})


def method_of_multipliers(
    problem: AugmentedLagrangian, zeros: Values, settings: Settings
) -> Iterator[Values]:
    """Yield the variables and multipliers of each round. `max_iter` counts the gradient steps."""
    problem = balanced(problem, zeros)
    point, scales = first_point(problem, zeros, settings.start), problem.penalties
    penalty, accuracy, before, steps, length = 1.0, 0.1, np.inf, 0, 0.0
    for _ in range(MULTIPLIER_ROUNDS):
        accuracy = max(settings.tol, accuracy / 10)
        inner = replace(settings, tol=accuracy, start=point)
        for end in gradient_descent(problem, zeros, inner, done=steps):
            if VERDICT in end:
                break
        point, steps = {name: end[name] for name in zeros}, end[ITERATION]
        # A multiplier rests if its constraint holds, and is tight unless the multiplier is 0.
        moves = {k: d / (penalty * np.sqrt(scales[k])) for k, d in problem.shifts(point).items()}
        length = max(length, np.max(abs(flattened(point)), initial=0.0))
        distance = np.max(abs(flattened(moves)), initial=0.0) / (min(1.0, length) or 1.0)
        multipliers = problem.next_multipliers(point)
        settled = VERDICT in end and max(accuracy, distance) <= settings.tol
        yield point | multipliers | ({VERDICT: "local"} if settled else {})
        if distance > max(before / 4, settings.tol):
            penalty *= 10
        spent = steps >= (settings.max_iter or GRADIENT_STEPS)
        if spent or penalty > LARGEST_PENALTY or not np.isfinite(distance):
            return
        penalties, before = {name: penalty * scale for name, scale in scales.items()}, distance
        problem = replace(problem, multipliers=multipliers, penalties=penalties)
