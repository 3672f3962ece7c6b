"""One instance and its optimum: in fractions that meet the KKT conditions, or else in floats."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from types import ModuleType
from typing import Any

import numpy as np
from sympy import Expr

from derive.algebra import Index, Over, base_of, evaluate
from derive.crosscheck import stand_ins
from derive.crosscheck.encoding import as_users_give, padded
from derive.crosscheck.reference import Values, as_lists
from derive.duality.convexity import scope_of
from derive.duality.results import Derivation
from derive.handouts.worked.exact import exact_point, holds_exactly, is_exact
from derive.lowering.arrays import lower
from derive.lowering.forms import lower_convex
from derive.lowering.inputs import used_data
from derive.lowering.zero_weights import closed
from derive.narration.conditions import has_condition, kkt
from derive.problem import Problem
from derive.solving import run_solver
from derive_numeric.cvxpy_model import compute

EXACT_UNKNOWNS, EXACT_DATA = 300, 600  # entries; beyond these, fractions are not sought


@dataclass(frozen=True)
class Example:
    """`data` are as given. `values` hold them again, with all variables and multipliers.

    With a kernel, the rows in `values` are explicit features, and `problem` and `dual` are in them.
    """

    derivation: Derivation
    problem: Problem
    dual: Problem | None
    data: Values
    values: Values
    objective: Any
    dual_objective: Any = None
    exact: bool = False
    origin: str = ""
    stand_ins: tuple[tuple[Expr, Expr], ...] = ()  # each abstract function, and what it is here

    def of(self, expr: Expr, indices: Sequence[Index] = ()) -> Any:
        """The value at the optimum, as an array along the indices."""
        if self.exact:
            return np.array(evaluate(Over(expr, *indices), self.values), dtype=object)
        return np.asarray(compute(lower(expr, indices), self.values))


def in_fractions(problem: Problem, data: Values) -> Values | None:
    """The data as the decimals that were typed. None if they are too many, or infinite."""
    arrays = {q.name: np.asarray(data[q.name], float) for q in used_data(problem)}
    entries = np.concatenate([[], *map(np.ravel, arrays.values())])
    if len(entries) > EXACT_DATA or not np.isfinite(entries).all():
        return None
    typed = np.vectorize(lambda x: Fraction(repr(float(x))), otypes=[object])
    return as_lists(data) | {name: typed(array).tolist() for name, array in arrays.items()}


def solved(derivation: Derivation, solver: ModuleType, data: Values) -> Example | None:
    """The instance with its optimum, exact where it can be; None if the solver finds none."""
    problem, dual = derivation.problem, derivation.for_solvers.dual
    with warnings.catch_warnings(action="ignore"):  # the cross-check has warned of the data
        given = as_users_give(problem, data)
        rough = run_solver(solver, given, tol=1e-7)
        if rough.status not in ("optimal", "local"):
            return None
        finer = (run_solver(solver, given, tol=tol) for tol in (1e-11, 1e-9))
        result = next((each for each in finer if each.status == rough.status), rough)
    values = data | padded(result.variables) | padded(result.multipliers)
    for root in derivation.roots:
        values[base_of(root.value.base).name] = values[root.name] ** 2
    dual = closed(dual, problem) if dual else None
    if problem.kernel and derivation.kernel and dual:
        kernel = problem.kernel, derivation.kernel.data
        dual = stand_ins.with_features(dual, *kernel, values)[0]
        problem, values = stand_ins.with_features(problem, *kernel, values)
    for formula in (*derivation.eliminated, *derivation.recovery, *derivation.split.definitions):
        array = (
            lower(formula.value, formula.target.args[1:]) if formula.name not in values else None
        )
        if array and array.names <= values.keys():
            values[formula.name] = compute(array, values)
    example = Example(derivation, problem, dual, data, values, result.objective)
    if dual and values.keys() >= set(dual.variables):
        with np.errstate(all="ignore"):
            bound = float(compute(lower_convex(dual.objective, (), scope_of(dual)), values))
        example = replace(example, dual_objective=bound if math.isfinite(bound) else None)
    return _exactly(example) or example


def _exactly(example: Example) -> Example | None:
    """With the KKT conditions, the dual's constraints and the equal objectives all verified."""
    derivation, problem, dual = example.derivation, example.problem, example.dual
    split, data = derivation.split, in_fractions(derivation.problem, example.data)
    names = [*split.problem.variables, *(constraint.name for constraint in split.constraints)]
    if not (data and dual and all(map(has_condition, derivation.blocks))) or problem.kernel:
        return None
    if derivation.roots or not example.values.keys() >= {*names, *dual.variables}:
        return None
    point = {name: example.values[name] for name in names}
    if sum(map(np.size, point.values())) > EXACT_UNKNOWNS:
        return None
    symmetric = [name for name in names if split.problem.quantities[name].structure]
    if (found := exact_point(list(kkt(derivation)), data, point, symmetric)) is None:
        return None
    values = data | found
    primal, bound = (evaluate(side.objective, values) for side in (problem, dual))
    is_feasible = all(holds_exactly(c, values) for c in (*problem.constraints, *dual.constraints))
    if not (is_feasible and is_exact(primal) and is_exact(bound) and primal == bound):
        return None
    return replace(example, values=values, objective=primal, dual_objective=bound, exact=True)
