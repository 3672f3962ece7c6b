"""Problems that a text may call the dual, though their optimal value is not the problem's."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from derive.checking.optimisation.arrays import Frame, Point
from derive.checking.optimisation.models import ENOUGH, Model, Optima
from derive.checking.optimisation.samples import truth
from derive.checking.optimisation.trials import SOLVED

CLEAR = 1e-3  # a relative difference of optimal values that rounding cannot explain


def restates(model: Model, dual: Optima, points: Iterable[Point]) -> bool:
    """Whether its solutions solve the dual that the text has given already."""
    earlier, held = model.dual, 0
    if earlier is None or earlier.problem.variables != dual.problem.variables:
        return False
    for point in itertools.islice(points, ENOUGH):
        mine, theirs = dual.solver.solve(point, point), earlier.solver.solve(point, point)
        if mine and theirs:
            is_feasible = all(truth(r, Frame(mine)) for r in earlier.problem.constraints)
            values = _value(earlier, mine), _value(earlier, theirs)
            if not (is_feasible and np.isclose(*values, SOLVED, SOLVED)):
                return False
            held += 1
    return 2 * held > ENOUGH


def drops_constant(model: Model, dual: Optima, points: Iterable[Point], way: int) -> bool:
    """Whether the optimal values differ by an amount that the data matrices leave alone."""
    gaps = []
    for primal, own in _values(model, dual, points, 2):
        gap = way * primal - own
        if np.ptp(gap) > SOLVED:
            return False
        gaps += [gap[0]] * int(np.ptp(primal) > CLEAR)
    return len(gaps) >= 2 and max(map(abs, gaps)) > CLEAR


def may_be_scaled(model: Model, dual: Optima, points: Iterable[Point]) -> bool:
    """False only if no factor and constant take one optimal value to the other."""
    for primal, own in _values(model, dual, points, 4):
        if np.ptp(primal) > CLEAR:
            line = np.polynomial.Polynomial.fit(primal, own, 1)
            if np.abs(line(primal) - own).max() > 10 * SOLVED * (1 + np.abs(own).max()):
                return False
    return True


def _values(
    model: Model, dual: Optima, points: Iterable[Point], count: int
) -> Iterator[np.ndarray]:
    """Both optimal values, on `count` instances that differ in their data matrices alone."""
    random = np.random.default_rng(0)
    matrices = [q.name for q in model.problem.having("data") if q.axes[1:] and not q.structure]
    for point in itertools.islice(points, 4 * bool(matrices)):
        pairs = []
        for k in range(count):
            moved = {n: point[n] * random.uniform(0.5, 1.5, point[n].shape) for n in matrices}
            primal = model.optima.solver.solve({**point, **moved}) if k else point
            best = primal and dual.solver.solve(primal, primal)
            if not (primal and best):
                break
            pairs.append((_value(model.optima, primal), _value(dual, best)))
        else:
            yield np.transpose(pairs)


def _value(optima: Optima, point: Point) -> float:
    return float(Frame(point).value(optima.problem.objective))
