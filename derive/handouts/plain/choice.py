"""The first short algorithm that fits, and whose answer CVXPY confirms."""

from __future__ import annotations

import warnings
from itertools import cycle
from typing import Any

import numpy as np

from derive.algebra import Over, evaluate
from derive.crosscheck import CrossCheck, crosscheck, stand_ins
from derive.crosscheck.reference import Values, as_lists, solve_by_cvxpy
from derive.duality.results import Derivation
from derive.handouts.plain.algorithms import dual_ascent, extragradient, gradient_descent
from derive.handouts.plain.code import NotApplicable
from derive.lowering.arrays import lower
from derive.lowering.inputs import used_data, used_sizes
from derive.problem import Problem
from derive.solving import load_solver
from derive_numeric.assembly import argument
from derive_numeric.cvxpy_model import compute
from derive_numeric.methods.inputs import dense

AGREEMENT = 1e-5
_ENTRIES = 20_000  # of data; on more, so many plain iterations take too long


class NoPlainSolver(Exception):
    """The message says why."""


def plain_solver(derivation: Derivation, solver: str, check: CrossCheck) -> tuple[str, list[str]]:
    """The source and any warnings. `check` is the cross-check of the full `solver`."""
    problem = derivation.problem
    if problem.kernel or any(q.encoding or q.value is not None for q in used_data(problem)):
        what = "a kernel" if problem.kernel else "index sets, blocks or written-out matrices"
        raise NoPlainSolver(f"no short algorithm fits a problem with {what}")
    sources, why = [], ""
    for algorithm in gradient_descent, dual_ascent, extragradient:
        try:
            sources.append(algorithm(derivation))
        except NotApplicable as unfit:
            why = str(unfit)
    if not sources:
        raise NoPlainSolver(f"no short algorithm fits this problem: {why}")
    if not check.passed:
        raise NoPlainSolver("there is no instance on which to cross-check it")
    remarks = []
    if sum(np.prod(np.shape(check.instance[q.name])) for q in used_data(problem)) > _ENTRIES:
        remarks = ["plain.py is cross-checked on a small random instance, as the data are large"]
        check = crosscheck(derivation, solver)
    for source in sources if check.passed else ():
        if _agrees(source, problem, check):
            return source, remarks
    small = dict(zip(used_sizes(problem), cycle((4, 2, 3)), strict=False))
    other = crosscheck(derivation, solver, settings=small)
    for source in sources if other.passed else ():
        if _agrees(source, problem, other):
            missed = f"plain.py does not reach the optimum on {check.description}"
            return source, [f"{missed} in its default iterations; it does on {other.description}"]
    raise NoPlainSolver(f"no short algorithm reaches the optimum on {check.description}")


def _agrees(source: str, problem: Problem, check: CrossCheck) -> bool:
    """Whether plain loops find its point feasible, and as good as CVXPY's."""
    names = [
        q.name for q in (*problem.having("function"), *used_data(problem), *problem.having("size"))
    ]
    known = {name: check.instance[name] for name in names if name in check.instance}
    given = {argument(k): v if callable(v) else dense(v) for k, v in known.items()}
    if problem.having("function"):
        given["start"] = {name: _zeros(problem, name, known) for name in problem.variables}
    with warnings.catch_warnings(action="ignore"):
        try:
            point = load_solver(source).solve(**given)
        except (ArithmeticError, np.linalg.LinAlgError):
            return False
    if not all(np.isfinite(value).all() for value in point.values()):
        return False
    problem, data = stand_ins.with_concrete_functions(problem, check.instance)
    values, optimum = as_lists(data | point), check.primal
    if stand_ins.counts_nonzeros(problem):  # only a local optimum is claimed
        optimum = solve_by_cvxpy(*stand_ins.on_support(problem, data, point)).value
    size = max(np.max(np.abs(value), initial=1.0) for value in point.values())
    for constraint in problem.constraints:
        residual = np.array(evaluate(Over(constraint.residual, *constraint.indices), values), float)
        if not np.all((abs(residual) if constraint.op == "=" else residual) <= AGREEMENT * size):
            return False
    value = float(evaluate(problem.objective, values))
    return optimum is not None and abs(value - optimum) <= AGREEMENT * max(1.0, abs(optimum))


def _zeros(problem: Problem, name: str, sizes: Values) -> Any:
    axes = problem.quantities[name].axes
    return np.zeros([int(compute(lower(axis.size), sizes)) for axis in axes])
