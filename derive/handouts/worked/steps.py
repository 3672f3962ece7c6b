"""The first steps of the update rule on an instance, from the origin."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice, pairwise
from typing import Any

import numpy as np

from derive.algebra import Over, evaluate, members
from derive.crosscheck.reference import Values
from derive.duality.results import Descent
from derive.handouts.worked.solution import Example, in_fractions
from derive.lowering.arrays import lower
from derive.narration.conditions import updated
from derive_numeric.cvxpy_model import compute

STEPS = 3
_TRIED = 12  # steps over which a step size must lower the objective


def first_steps(example: Example, descent: Descent) -> tuple[Fraction, list[tuple[Values, Any]]]:
    """A round step size that would still descend if doubled, and each point with its objective."""
    sizes = (Fraction(1, k * 10**power) for power in range(12) for k in (2, 5, 10))
    for size in sizes:
        if _descends(descent, example.data, 2 * size) and _descends(descent, example.data, size):
            exact = in_fractions(example.derivation.problem, example.data)
            data = (exact or example.data) | {descent.step.name: size if exact else float(size)}
            return size, list(islice(_iterates(descent, data, bool(exact)), STEPS + 1))
    return Fraction(0), []


def _descends(descent: Descent, data: Values, size: Fraction) -> bool:
    iterates = _iterates(descent, data | {descent.step.name: float(size)}, exact=False)
    with np.errstate(all="ignore"):
        values = [descent.problem.sign * value for _, value in islice(iterates, _TRIED)]
    return all(after <= before + 1e-12 * abs(before) for before, after in pairwise(values))


def _iterates(descent: Descent, data: Values, exact: bool) -> Iterator[tuple[Values, Any]]:
    """Plain loops keep fractions exact, as far as the rule is rational."""

    def of(expr: Any, indices: Any, values: Values) -> Any:
        if exact:
            return evaluate(Over(expr, *indices), values)
        return compute(lower(expr, indices), values)

    point = {}
    for update in descent.updates:
        zeros = np.zeros([len(members(i.range, data)) for i in update.entry.args[1:]])
        point[update.name] = np.full(zeros.shape, Fraction(0)).tolist() if exact else zeros
    while True:
        yield point, of(descent.problem.objective, (), data | point)
        point = {u.name: of(updated(u), u.entry.args[1:], data | point) for u in descent.updates}
