"""Gradient method: apply the derived update rule again and again."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from derive_numeric.methods.driver import ITERATION, VERDICT, Settings
from derive_numeric.methods.values import Values, evaluate

GRADIENT_STEPS = 100_000
COMMON_STEPS = 200  # after so many searched steps, each variable gets a step size of its own


class Steppable(Protocol):
    """What is minimised, and its update rule. A point maps each variable to its value."""

    @property
    def convex_penalty(self) -> bool: ...
    def value(self, point: Values) -> float: ...
    def slope(self, point: Values) -> Any: ...
    def moved(self, point: Values, step: float) -> Values: ...


@dataclass(frozen=True)
class Descent:
    """A problem as the update rule sees it."""

    data: Values
    objective: Callable[..., Any]
    gradient: Callable[..., Values]  # of the smooth part of what is minimised
    update: Callable[..., Values]  # takes the step size first
    sign: int  # the objective times this is minimised
    convex_penalty: bool = True
    latest: Values = field(default_factory=dict)  # a point and its slope

    def value(self, point: Values) -> float:
        return self.sign * float(evaluate(self.objective, self.data | point))

    def slope(self, point: Values) -> Any:
        if self.latest.get("point") is not point:
            slope = flattened(evaluate(self.gradient, self.data | point))
            self.latest.update(point=point, slope=slope)
        return self.latest["slope"]

    def moved(self, point: Values, step: float) -> Values:
        size = self.update.__code__.co_varnames[0].removesuffix("_")
        return evaluate(self.update, self.data | point | {size: step})


def flattened(point: Values) -> Any:
    return np.concatenate([np.ravel(value) for value in point.values()])


def first_point(problem: Steppable, zeros: Values, start: Values) -> Values:
    """`start`, with zeros for the rest, or another constant if zero is outside the domain."""
    for constant in (0.0, 1.0, 0.5, 1e-3, -1.0):
        point = {name: start.get(name, zero + constant) for name, zero in zeros.items()}
        if np.isfinite(problem.value(point)) and np.isfinite(problem.slope(point)).all():
            return point
    raise ValueError(
        "the objective or its gradient is not finite at the starting point: "
        "give a `start` inside the objective's domain"
    )


def gradient_descent(
    problem: Steppable, zeros: Values, settings: Settings, done: int = 0
) -> Iterator[Values]:
    """Yield now and then, and at the end. Without `step`, each step size is searched for.

    `done` iterations have been spent already.
    """
    point = first_point(problem, zeros, settings.start)
    slope = problem.slope(point)
    # Long steps make for fast progress, so a convex problem need only improve on its recent past.
    recent = deque([np.inf], maxlen=10 if problem.convex_penalty else 1)
    step = settings.step or 1.0 / max(1.0, float(np.linalg.norm(slope)))
    steepness = np.max(abs(slope), initial=0.0)
    limit, watch = settings.max_iter or GRADIENT_STEPS, Stagnation()
    for iteration in range(done + 1, limit + 1):
        if settings.step:
            new = problem.moved(point, step)
        else:
            ceiling = problem.value(point) if iteration == done + 1 else max(recent)
            new, step, value = line_search(problem, point, step, ceiling)
            recent = deque([value], recent.maxlen) if iteration == done + 1 else recent
            recent.append(value)
        move, new_slope = flattened(new) - flattened(point), problem.slope(new)
        change, slope, point = new_slope - slope, new_slope, new
        # move / step - change is, up to sign, a subgradient of the objective at the new point.
        residual = np.max(abs(move / step - change), initial=0.0)
        stuck = not move.any() or not np.isfinite(residual)
        stuck = stuck or (not settings.step and watch.is_stuck(value, residual))
        small = residual <= settings.tol and (move.any() or step * settings.tol > 1e-18)
        settled = small and (
            stuck or residual <= settings.tol * slope_scale(steepness, point, move, change)
        )
        if settled or stuck or iteration % 20 == 0 or iteration == limit:
            yield point | {ITERATION: iteration} | ({VERDICT: "local"} if settled else {})
        if stuck:
            return
        settings.progress(iteration, residual)
        if not settings.step:  # Barzilai and Borwein's estimate of one over the curvature
            curvature = move @ change
            step = min(move @ move / curvature if curvature > 0 else 2 * step, 1e30)


def descent_in_any_units(problem: Descent, zeros: Values, settings: Settings) -> Iterator[Values]:
    """Gradient descent that goes on with a step size for each variable, where one is too slow.

    The weights' curvature grows with the square of the data's unit, and that of a bias does not.
    """
    limit = settings.max_iter or GRADIENT_STEPS
    if settings.step or len(zeros) == 1 or limit <= COMMON_STEPS:
        yield from gradient_descent(problem, zeros, settings)
        return
    for last in gradient_descent(problem, zeros, replace(settings, max_iter=COMMON_STEPS)):
        yield last
    point = {name: last[name] for name in zeros}
    curvatures = {name: curvature_in(problem, point, name) for name in point}
    stiffest = max(curvatures.values())
    units = {name: np.sqrt(stiffest / each) if each else 1.0 for name, each in curvatures.items()}
    rescaled = Rescaled(problem, units)
    settings = replace(settings, start={name: point[name] / units[name] for name in point})
    for each in gradient_descent(rescaled, zeros, settings, done=last[ITERATION]):
        yield each | rescaled.original(each)


def curvature_in(problem: Descent, point: Values, name: str) -> float:
    """How fast one variable's slope changes, over the shortest move that changes it clearly."""

    def slope(value: Any) -> Any:
        return evaluate(problem.gradient, problem.data | point | {name: value})[name]

    here = slope(point[name])
    steepness = np.linalg.norm(here)
    direction = here / steepness if steepness else np.ones_like(here) / np.sqrt(np.size(here))
    for length in (np.linalg.norm(point[name]) or 1.0) * np.logspace(-6, 24, 16):
        change = float(np.linalg.norm(slope(point[name] - length * direction) - here))
        if not np.isfinite(change):
            break
        if change > 1e-3 * steepness:
            return change / length
    return 0.0


@dataclass(frozen=True)
class Rescaled:
    """The problem in each variable divided by its unit, whose square multiplies its step size."""

    problem: Descent
    units: Values

    @property
    def convex_penalty(self) -> bool:
        return self.problem.convex_penalty

    def original(self, point: Values) -> Values:
        return {name: unit * point[name] for name, unit in self.units.items()}

    def value(self, point: Values) -> float:
        return self.problem.value(self.original(point))

    def slope(self, point: Values) -> Any:
        slopes = evaluate(self.problem.gradient, self.problem.data | self.original(point))
        return flattened(self.original(slopes))

    def moved(self, point: Values, step: float) -> Values:
        original = self.original(point)
        return {
            name: self.problem.moved(original, step * unit**2)[name] / unit
            for name, unit in self.units.items()
        }


def slope_scale(first: float, point: Values, move: Any, change: Any) -> float:
    """The first slope, or the one that the curvature would build up over the point's own length."""
    if not move.any():
        return first
    return max(first, abs(change).max() / abs(move).max() * abs(flattened(point)).max())


@dataclass
class Stagnation:
    """Notices that neither the value nor the gradient falls, as with a wrong gradient."""

    value: float = np.inf
    residual: float = np.inf
    idle: int = 0

    def is_stuck(self, value: float, residual: float) -> bool:
        self.idle += 1
        if value < self.value - 1e-14 * abs(value) or residual < 0.9 * self.residual:
            self.value, self.residual = min(value, self.value), min(residual, self.residual)
            self.idle = 0
        return self.idle > 200


def line_search(
    problem: Steppable, point: Values, step: float, ceiling: float
) -> tuple[Values, float, float]:
    """Halve the step until the rule gives a value enough below `ceiling`."""
    for _ in range(200):
        new = problem.moved(point, step)
        value, move = problem.value(new), flattened(new) - flattened(point)
        enough = value <= ceiling - 1e-4 * (move @ move) / step + 1e-14 * abs(ceiling)
        if enough and np.isfinite(problem.slope(new)).all():
            return new, step, value
        step /= 2
    return point, step, ceiling


class Callback:
    """An abstract function: the caller's callable from its arguments to (value, gradient)."""

    def __init__(self, name: str, function: Any) -> None:
        if not callable(function):
            raise ValueError(f"{name} must be a function that returns (value, gradient)")
        self.name, self.function = name, function
        self.arguments: tuple[Any, ...] = ()
        self.answer: Any = None

    def answer_at(self, arguments: tuple[Any, ...]) -> Any:
        if self.answer is None or not all(map(np.array_equal, arguments, self.arguments)):
            answer = self.function(*(np.array(each)[()] for each in arguments))
            if not isinstance(answer, tuple | list) or len(answer) != 2:
                raise ValueError(f"{self.name} must return the pair (value, gradient)")
            self.arguments, self.answer = arguments, answer
        return self.answer

    def value(self, *arguments: Any) -> Any:
        return np.array(self.answer_at(arguments)[0], dtype=float)[()]

    def gradient(self, *arguments: Any, part: int | None = None) -> Any:
        """With several arguments, the callable's gradient is a tuple with one part for each."""
        given = self.answer_at(arguments)[1]
        if part is not None and (
            not isinstance(given, tuple | list) or len(given) != len(arguments)
        ):
            raise ValueError(f"the gradient of {self.name} must have one part for each argument")
        gradient = np.array(given if part is None else given[part], dtype=float)
        if gradient.shape != (shape := np.shape(arguments[part or 0])):
            raise ValueError(f"the gradient of {self.name} has shape {gradient.shape}, not {shape}")
        return gradient[()]
