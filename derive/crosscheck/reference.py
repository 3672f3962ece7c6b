"""CVXPY on a problem as it was read, and the plain loops that watch over it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sympy import Add, Expr

from derive.algebra import Over, Relation, evaluate
from derive.duality.convexity import scope_of
from derive.errors import InputError
from derive.lowering.arrays import lower
from derive.lowering.encodings import bounds_of, encodings_of
from derive.lowering.forms import lower_convex
from derive.lowering.inputs import as_input, assumptions, undeclared_labels, used_data, used_sizes
from derive.problem import Problem
from derive_numeric import cvxpy_model
from derive_numeric.cvxpy_model import Program, Solution
from derive_numeric.methods import inputs
from derive_numeric.methods.encodings import read_encoded
from derive_numeric.methods.spectra import symmetric_part

Values = dict[str, Any]
MODERATE = 1e4  # the largest entry of a trustworthy point, on data of size one


def cvxpy_problem(problem: Problem, data: Mapping[str, Any]) -> Any:
    """The problem on these data. Its variables carry their names."""
    if any(q.is_abstract for q in problem.quantities.values()) or problem.kernel:
        raise InputError("a CVXPY model cannot hold an abstract function or a kernel")
    if any(node.op == "nonzero" for node in program_of(problem).objective.walk()):
        raise InputError("a CVXPY model cannot hold a count of nonzeros, which is not convex")
    return cvxpy_model.build(program_of(problem), checked(problem, data))[0]


def checked(problem: Problem, given: Mapping[str, Any]) -> Values:
    """The data as arrays, with their sizes, after the checks that a solver makes."""
    data = {name.removesuffix("_"): value for name, value in given.items()}
    shapes = {quantity.name: as_input(quantity).axes for quantity in used_data(problem)}
    try:
        known = {name: data.get(name) for name in (*shapes, *used_sizes(problem))}
        options = {"stay_sparse": shapes, "bounds": bounds_of(problem)}
        values = read_encoded(known, shapes, encodings_of(problem), **options)
        free = (name for name in used_sizes(problem) if name not in values)
        data |= values | {name: inputs.read_size(name, known[name], {}) for name in free}
        if faults := assumptions(problem):
            needed = {name: inputs.dense(data[name]) for f in faults.values() for name in f.names}
            found = {text: cvxpy_model.compute(fault, needed) for text, fault in faults.items()}
            inputs.require_assumptions(lambda: found, data)
    except ValueError as error:
        raise InputError(str(error)) from None
    for name in undeclared_labels(problem):
        inputs.warn_of_binary_labels(name, data[name])
    return data


def solve_by_cvxpy(problem: Problem, data: Values) -> Solution:
    return cvxpy_model.solve(program_of(problem), data)


def program_of(problem: Problem) -> Program:
    """The problem as array programs, from which the CVXPY model is built."""
    scope = scope_of(problem)
    return Program(
        maximise=problem.sense == "max",
        objective=lower_convex(problem.objective, (), scope),
        constraints=tuple(
            (lower_convex(each.residual, each.indices, scope), each.op == "=")
            for each in problem.constraints
        ),
        variables=tuple(lower(problem.entry(v), problem.indices(v)) for v in problem.variables),
        symmetric=frozenset(v for v in problem.variables if problem.quantities[v].structure),
    )


def as_lists(values: Mapping[str, Any]) -> Values:
    return {
        k: v if callable(v) else np.asarray(inputs.dense(v)).tolist() for k, v in values.items()
    }


def loop_fault(problem: Problem, data: Values, point: Values, value: float) -> str:
    """What plain loops find wrong with a point that is said to be feasible and have this value."""
    values = as_lists(data | point)
    objective = float(evaluate(problem.objective, values))
    # A point that leaves a domain by rounding has no value to compare.
    if math.isfinite(objective) and abs(objective - value) > 1e-5 * max(1.0, abs(value)):
        return f"its objective is {objective:.9g} by plain loops, not {value:.9g}"
    largest = max(np.max(np.abs(v), initial=1.0) for v in point.values())
    for number, constraint in enumerate(problem.constraints, 1):
        terms = [_entries(term, constraint, values) for term in Add.make_args(constraint.residual)]
        residual = abs(sum(terms)) if constraint.op == "=" else sum(terms)
        if np.any(residual > 1e-5 * np.maximum(largest, sum(map(abs, terms)))):
            return f"it breaks constraint {number} by {np.nanmax(residual):.2g}, by plain loops"
    return ""


def _entries(expr: Expr, relation: Relation, values: Values) -> Any:
    return np.array(evaluate(Over(expr, *relation.indices), values), dtype=float)


def is_moderate(solution: Solution) -> bool:
    """Whether it is optimal, with no variable or multiplier so large as to suggest a ray."""
    parts = [*solution.variables.values(), *solution.multipliers]
    return solution.status == "optimal" and all(np.all(np.abs(p) <= MODERATE) for p in parts)


def trustworthy(problem: Problem, data: Values, solution: Solution) -> bool:
    """Whether the point is moderate and meets the KKT conditions of the problem as read.

    Clarabel calls some unbounded problems optimal, so its word is not enough. Stationarity is
    tested without derivatives: no short step, outwards or at random, may lower the Lagrangian.
    """
    if not is_moderate(solution):
        return False
    point, multipliers = solution.variables, solution.multipliers
    lists, slack = as_lists(data), 1e-5 * max(1.0, abs(solution.value))
    least = problem.sign * solution.value
    signed = (m for m, c in zip(multipliers, problem.constraints, strict=True) if c.op != "=")
    # With feasibility and these signs, L = f is complementary slackness.
    at_point = _lagrangian(problem, lists | as_lists(point), multipliers)
    if any(np.any(m < -slack) for m in signed) or abs(at_point - least) > slack:
        return False
    random = np.random.default_rng(0)
    steps = [point, *({k: random.normal(size=np.shape(v)) for k, v in point.items()} for _ in "ab")]
    symmetric = [name for name in point if problem.quantities[name].structure]
    steps = [step | {k: symmetric_part(step[k]) for k in symmetric} for step in steps]
    nearby = (
        {k: v + t * step[k] for k, v in point.items()} for step in steps for t in (0.01, -0.01)
    )
    values = (_lagrangian(problem, lists | as_lists(near), multipliers) for near in nearby)
    return not any(value < least - slack for value in values)  # a NaN is outside the domain


def _lagrangian(problem: Problem, values: Values, multipliers: Sequence[Any]) -> float:
    pairs = zip(multipliers, problem.constraints, strict=True)
    penalty = sum(np.sum(m * _entries(c.residual, c, values)) for m, c in pairs)
    return problem.sign * float(evaluate(problem.objective, values)) + float(penalty)
