"""A count of nonzeros: hard-threshold steps, then exact moves in one coordinate at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from derive_numeric.methods.driver import VERDICT, Settings
from derive_numeric.methods.gradient.descent import Descent, flattened, gradient_descent
from derive_numeric.methods.inputs import dense
from derive_numeric.methods.values import Values


@dataclass(frozen=True)
class Coordinates:
    """The problem as a function of one long vector."""

    problem: Descent
    zeros: Values

    def point(self, vector: Any) -> Values:
        ends = np.cumsum([np.size(zero) for zero in self.zeros.values()])
        pieces = zip(self.zeros.items(), np.split(vector, ends[:-1]), strict=True)
        return {name: piece.reshape(np.shape(zero)) for (name, zero), piece in pieces}

    def value(self, vector: Any) -> float:
        return self.problem.value(self.point(vector))

    def slope(self, vector: Any) -> Any:
        return self.problem.slope(self.point(vector))


@dataclass
class OneColumn:
    """The data matrix while one weight moves: each product then takes one column of it."""

    matrix: Any
    weights: Any
    scores: Any
    j: int = 0
    column: Any = 0.0

    def select(self, j: int, weights: Any) -> None:
        self.scores, self.weights = self @ weights, weights
        self.j, self.column = j, dense(self.matrix[:, [j]]).ravel()

    def __matmul__(self, weights: Any) -> Any:
        return self.scores + (weights[self.j] - self.weights[self.j]) * self.column

    @property
    def T(self) -> OneRow:
        return OneRow(self)


@dataclass(frozen=True)
class OneRow:
    """The transpose. Of a product with it, only the moving weight's entry is computed."""

    of: OneColumn

    def __matmul__(self, vector: Any) -> Any:
        return with_entry(np.zeros(len(self.of.weights)), self.of.j, self.of.column @ vector)


def subset_search(
    problem: Descent,
    zeros: Values,
    counted: Collection[str],
    settings: Settings,
    product: tuple[str, str] | None = None,
) -> Iterator[Values]:
    """End at a point that is optimal on its support, and that no single move improves.

    `product` names a matrix and a variable, if the matrix enters only as matrix @ variable.
    """
    steps = replace(settings, max_iter=settings.max_iter or 500)
    (last,) = deque(gradient_descent(problem, zeros, steps), maxlen=1)
    vector = flattened({name: last[name] for name in zeros})
    along = Coordinates(problem, zeros)
    if settings.max_iter == 1:  # one iteration is one application of the update rule
        yield along.point(vector)
        return
    charged = flattened({k: np.full(np.shape(zero), k in counted) for k, zero in zeros.items()})
    for sweep in range(settings.max_iter or 1000):
        vector = refit(along, vector, np.flatnonzero((vector != 0) | ~charged))
        start = along.value(vector)
        vector, best = coordinate_moves(along, vector, start, product)
        if best == start:
            yield along.point(vector) | {VERDICT: "local"}
            return
        settings.progress(sweep + 1, (start - best) / max(1.0, abs(best)))
    yield along.point(vector)


def coordinate_moves(
    whole: Coordinates, vector: Any, best: float, product: tuple[str, str] | None
) -> tuple[Any, float]:
    """Set each entry in turn to zero or to its best value, if that lowers the objective."""
    matrix, moving = product or ("", "")
    for name, places in whole.point(np.arange(len(vector))).items():
        along, data = whole, whole.problem.data
        if name == moving:
            x = sparse.csc_array(data[matrix]) if sparse.issparse(data[matrix]) else data[matrix]
            column = OneColumn(x, vector[places], x @ vector[places])
            along = replace(whole, problem=replace(whole.problem, data=data | {matrix: column}))
        for k, j in enumerate(places.flat):
            if name == moving:
                column.select(k, vector[places])
            for entry in (0.0, line_minimum(along, vector, j)):
                trial = with_entry(vector, j, entry)
                if (value := along.value(trial)) < best - 1e-12 * abs(best):
                    vector, best = trial, value
    return vector, best


def with_entry(vector: Any, j: int, entry: float) -> Any:
    changed = vector.copy()
    changed[j] = entry
    return changed


def refit(along: Coordinates, vector: Any, support: Any) -> Any:
    """Minimise over the support by Newton's method, with differences of the gradient."""
    for _ in range(50 if len(support) else 0):
        slope, value = along.slope(vector)[support], along.value(vector)
        widths = 1e-6 * (abs(vector[support]) + 1e-3 * (abs(vector).max() or 1.0))
        nudged = (
            with_entry(vector, j, vector[j] + h) for j, h in zip(support, widths, strict=True)
        )
        hessian = np.array([along.slope(near)[support] - slope for near in nudged]).T / widths
        if not np.isfinite(hessian).all():
            break
        scale = np.sqrt(abs(hessian.diagonal())) + 1e-150
        move = np.zeros_like(vector)
        move[support] = np.linalg.lstsq(hessian / np.outer(scale, scale), slope / scale)[0] / scale
        trials = (vector - move / 2**k for k in range(30))
        better = next((trial for trial in trials if along.value(trial) < value), None)
        if better is None:
            break
        vector = better
    return vector


def line_minimum(along: Coordinates, vector: Any, j: int) -> float:
    """The value of entry j at which the smooth part is least: a root of its derivative."""

    def derivative(entry: float) -> float:
        return float(along.slope(with_entry(vector, j, entry))[j])

    near, near_slope = vector[j], derivative(vector[j])
    if near_slope == 0:
        return near
    start, first_slope, reach = near, near_slope, -np.sign(near_slope) * (1e-3 + abs(near))
    for _ in range(40):  # until the derivative changes sign or the domain ends
        far, far_slope = start + reach, derivative(start + reach)
        if not far_slope * near_slope > 0:
            break
        near, near_slope, reach = far, far_slope, 8 * reach
    else:
        return near
    for attempt in range(100):  # secants, and every third time a bisection
        secant = attempt % 3 < 2 and np.isfinite(far_slope)
        middle = near + (far - near) * (near_slope / (near_slope - far_slope) if secant else 0.5)
        slope = derivative(middle)
        if abs(slope) <= 1e-8 * abs(first_slope) or middle in (near, far):
            return middle
        if slope * near_slope > 0:
            near, near_slope = middle, slope
        else:
            far, far_slope = middle, slope
    return near
