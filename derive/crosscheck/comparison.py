"""Compare CVXPY on the problem, CVXPY on the derived dual, and the generated solver."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any

import numpy as np

from derive.algebra import base_of, members
from derive.crosscheck import stand_ins
from derive.crosscheck.encoding import as_users_give, padded
from derive.crosscheck.feasibility import made_feasible
from derive.crosscheck.instances import ATTEMPTS, random_instances
from derive.crosscheck.reference import (
    Values,
    checked,
    is_moderate,
    loop_fault,
    program_of,
    solve_by_cvxpy,
    trustworthy,
)
from derive.crosscheck.subsample import subsample
from derive.duality.results import Assignment, Derivation
from derive.errors import InputError
from derive.lowering.encodings import bounds_of
from derive.lowering.inputs import used_data, used_sizes
from derive.lowering.zero_weights import closed
from derive.messages import message
from derive.problem import Problem
from derive.solving import load_solver, run_solver
from derive_numeric.cvxpy_model import Solution, value_if_feasible
from derive_numeric.methods.driver import Result
from derive_numeric.methods.inputs import dense
from derive_numeric.methods.open_bounds import REACHES, closed_bounds

AGREEMENT = 1e-6
RANDOM, GIVEN = message("instance.random"), message("instance.given")
TRIVIAL = 1e-4  # next to this, the tolerance of the comparison is no longer small
INSTANCES = 2  # random ones, of different sizes
LOOP_ENTRIES = 3_000  # beyond this many entries of data, plain loops over a dual take too long


@dataclass(frozen=True)
class CrossCheck:
    """The three optimal values on one instance.

    `passed` is None where nothing could be compared. `reason` then says why, and after a failure
    what failed. `status` is "infeasible" or "unbounded" where the user's data are so.
    """

    passed: bool | None
    primal: float | None = None
    dual: float | None = None
    solver: float | None = None
    description: str = ""  # of the instance, such as "your data with m = 40, n = 5"
    reason: str = ""
    status: str = ""
    instance: Values = field(default_factory=dict, repr=False)
    result: Result | None = field(default=None, repr=False)
    trivial: bool = False  # whether a wrong dual might have passed on this instance too


@dataclass(frozen=True)
class _Reference:
    """CVXPY's answer to a problem with nothing abstract left in it."""

    problem: Problem
    data: Values
    solution: Solution

    @classmethod
    def of(cls, problem: Problem, data: Values) -> _Reference:
        return cls(problem, data, solve_by_cvxpy(problem, data))

    def own_fault(self) -> str:
        return loop_fault(self.problem, self.data, self.solution.variables, self.solution.value)

    def is_trivial(self) -> bool:
        """Whether the optimum is zero, or lies at zero, or equalities leave only one point."""
        problem, point = self.problem, list(self.solution.variables.values())
        equalities = sum(
            math.prod(len(members(i.range, self.data)) for i in c.indices)
            for c in problem.constraints
            if c.op == "="
        )
        # An offset beside weights that are all zero shows little.
        arrays = [each for each in point if np.ndim(each)] or point
        at_zero = all(np.all(np.abs(each) < TRIVIAL) for each in arrays)
        is_fixed = equalities >= sum(map(np.size, point))
        return at_zero or is_fixed or abs(self.solution.value) < TRIVIAL

    def is_unreliable(self, result: Result) -> bool:
        """Whether CVXPY admits to missing the optimum, or a feasible point of `result` beats it."""
        if self.solution.status in ("inaccurate", "failed"):
            return True
        point = result.variables | result.multipliers
        if self.solution.status == "unbounded" or not point.keys() >= set(self.problem.variables):
            return False
        value = value_if_feasible(program_of(self.problem), self.data | point)
        if self.solution.status == "infeasible":
            return math.isfinite(value)
        return self.problem.sign * (self.solution.value - value) > AGREEMENT / 2 * max(
            1, abs(value)
        )


def crosscheck(
    derivation: Derivation,
    source: str,
    data: Mapping[str, Any] | None = None,
    settings: Mapping[str, float] | None = None,
) -> CrossCheck:
    """The optimal values of problem, dual and solver on one instance, and whether they agree.

    On the data, or else on seeded random instances, in which `settings` fix some numbers.
    """
    matrix = derivation.kernel.data if derivation.kernel and derivation.problem.kernel else ""
    dual = closed(derivation.dual, derivation.problem) if derivation.dual else None
    checker = _Checker(derivation.problem, dual, load_solver(source), matrix, derivation.roots)
    check = checker.on_random(dict(settings or {})) if data is None else checker.on_data(data)
    return checker.confirmed(check) if data is not None or settings else check


@dataclass(frozen=True)
class _Checker:
    problem: Problem
    dual: Problem | None
    solver: ModuleType
    matrix: str  # whose rows a kernel takes
    roots: tuple[Assignment, ...] = ()  # what the solver returns in the place of squares

    def confirmed(self, check: CrossCheck) -> CrossCheck:
        """Where the user's numbers give a trivial optimum, a telling instance must pass too."""
        if not (check.passed and check.trivial):
            return check
        other = self.on_random({})
        if other.passed is False:
            return other
        if other.passed is None or other.trivial:
            return check
        both = message("instance.also", what=check.description, other=other.description)
        return replace(check, description=both)

    def on_data(self, given: Mapping[str, Any]) -> CrossCheck:
        # The variables of an abstract function have no data to give their sizes.
        open_sizes = used_sizes(self.problem) if self.problem.having("function") else []
        whole = checked(self.problem, dict.fromkeys(open_sizes, 5) | dict(given))
        if unbounded := [k for k in bounds_of(self.problem) if np.isinf(dense(whole[k])).any()]:
            whole = closed_bounds(whole, unbounded, REACHES[0])
        data = subsample(self.problem, whole, self.matrix)
        is_whole = self.sizes(data) == self.sizes(whole)
        what = message(
            "instance.yours" if is_whole else "instance.subsample", sizes=self.sizes(whole)
        )
        what = message("instance.far_bounds", what=what) if unbounded else what
        if not is_whole and any(q.encoding for q in used_data(self.problem)):
            return self.on_random({})  # a subsample would cut sets and positions from their axes
        check = self.compare(data, what, random=False)
        if check.passed is not None or (check.status and is_whole) or not data:
            return check
        other, why = self.on_random({}), {"what": what, "reason": check.reason}
        if other.passed is None:
            return replace(other, reason=message("instance.neither", other=other.reason, **why))
        return replace(
            other, description=message("instance.instead", other=other.description, **why)
        )

    def on_random(self, settings: Values) -> CrossCheck:
        passed: list[CrossCheck] = []
        doubts: list[str] = []
        since_first = 0
        needed = {
            *used_sizes(self.problem),
            *(q.name for q in used_data(self.problem) if q.value is None),
        }
        drawn = not needed <= settings.keys()
        reason, tried = "", 0
        for data in self.instances(settings):
            tried += 1
            try:
                check = self.compare(data, RANDOM if drawn else GIVEN, random=drawn)
            except InputError as error:  # as where a gradient method finds no start
                reason = message("instance.refused", why=error.message)
                continue
            if check.passed is False or not drawn:
                return check
            passed += [check] if check.passed else []
            if check.reason and not check.instance:
                doubts.append(check.reason)
            passed.sort(key=lambda each: each.trivial)
            since_first += bool(passed)
            telling = bool(passed) and not passed[0].trivial
            if telling and (len(passed) >= INSTANCES or since_first > 4):
                break
        if not passed and len(doubts) > ATTEMPTS / 2:  # too often for a lapse of CVXPY's
            return CrossCheck(False, description=RANDOM, reason=f"at CVXPY's point, {doubts[0]}")
        lacking = "optimum" if tried else "assumptions"
        reason = reason or message("instance.none", lacking, count=tried or ATTEMPTS)
        return passed[0] if passed else CrossCheck(None, reason=reason)

    def instances(self, settings: Values) -> Iterator[Values]:
        for data in random_instances(self.problem, settings):
            if self.problem.kernel == "precomputed":
                rows = data[self.matrix]
                width = str(self.problem.quantities[self.matrix].axes[1].size)
                data |= {self.matrix: (1 + rows @ rows.T / rows.shape[1]) ** 2, width: len(rows)}
            yield data

    def compare(self, data: Values, what: str, random: bool) -> CrossCheck:
        problem, data = stand_ins.with_concrete_functions(self.problem, data)
        primal = self.reference(problem, data)
        infeasible = random and primal.solution.status == "infeasible"
        if infeasible and (moved := made_feasible(primal.problem, primal.data)):
            data |= moved
            primal = self.reference(problem, data)
        if random and not trustworthy(primal.problem, primal.data, primal.solution):
            return CrossCheck(
                None, reason=primal.own_fault() if is_moderate(primal.solution) else ""
            )
        dual = self.reference(self.dual, data) if self.dual else None
        check = _judge(primal, dual, self.run(data), weights_hidden=bool(self.matrix))
        trivial = bool(check.passed) and primal.is_trivial()
        return replace(
            check, description=self.described(what, data), instance=data, trivial=trivial
        )

    def reference(self, problem: Problem, data: Values) -> _Reference:
        if stand_ins.counts_nonzeros(problem):
            problem, data = stand_ins.on_support(problem, data, self.run(data).variables)
        if self.matrix:
            problem, data = stand_ins.with_features(problem, self.problem.kernel, self.matrix, data)
        return _Reference.of(problem, data)

    def run(self, data: Values) -> Result:
        with warnings.catch_warnings(action="ignore"):  # `checked` has given them
            data = as_users_give(self.problem, data)
            result = run_solver(self.solver, data, tol=AGREEMENT / 100)
            if result.status == "not_converged":
                result = run_solver(self.solver, data, tol=AGREEMENT / 2)
        variables, multipliers = padded(result.variables), padded(result.multipliers)
        for root in (each for each in self.roots if each.name in variables):
            variables[base_of(root.value.base).name] = variables[root.name] ** 2
        return replace(result, variables=variables, multipliers=multipliers)

    def sizes(self, data: Values) -> str:
        counts = {q.name: f"|{q.name}|" for q in self.problem.having("size") if q.encoding}
        return ", ".join(f"{counts.get(k, k)} = {data[k]}" for k in used_sizes(self.problem))

    def described(self, what: str, data: Values) -> str:
        sizes = self.sizes(data)
        text = message("instance.sized", what=what, sizes=sizes) if sizes else what
        for function in self.problem.having("function"):
            text = message("instance.stand_in", what=text, name=function.name)
        return text


def _judge(
    primal: _Reference, dual: _Reference | None, result: Result, weights_hidden: bool
) -> CrossCheck:
    solutions = [side.solution for side in (primal, dual) if side]
    values = primal.solution.value, dual.solution.value if dual else math.nan, result.objective
    shown: list[Any] = [value if math.isfinite(value) else None for value in values]
    check = CrossCheck(None, shown[0], shown[1], shown[2], result=result)
    if result.status == primal.solution.status and result.status != "optimal":
        reason = f"the problem is {result.status}, as CVXPY and the solver agree"
        return replace(check, reason=reason, status=result.status)
    # Clarabel ends far out, and may call that optimal, where the objective falls like a logarithm.
    if (
        result.status == "unbounded"
        and primal.solution.variables
        and not is_moderate(primal.solution)
    ):
        reason = "the solver proves the problem unbounded, and CVXPY reaches no accurate answer"
        return replace(check, reason=reason, status=result.status)
    fault = _disagreement(solutions, result)
    if fault and any(side.is_unreliable(result) for side in (primal, dual) if side):
        return replace(check, reason=message("instance.inaccurate"))
    fault = fault or next(_loop_faults(primal, dual, None if weights_hidden else result), "")
    return replace(check, passed=not fault, reason=fault)


def _disagreement(solutions: list[Solution], result: Result) -> str:
    primal = solutions[0]
    for name, each in zip(("problem", "derived dual"), solutions, strict=False):
        if each.status == "optimal" and not math.isfinite(each.value):
            return f"the objective of the {name} is not a finite number on these data"
    if not math.isfinite(primal.value):
        return f"CVXPY finds the problem {primal.status}, but the solver ends as {result.status}"
    if not math.isfinite(solutions[-1].value):
        return f"the problem has an optimum, but CVXPY finds the dual {solutions[-1].status}"
    if result.status not in ("optimal", "local"):
        return f"CVXPY finds an optimum, but the solver ends as {result.status}"
    values = dict(zip(("problem", "dual"), (each.value for each in solutions), strict=False))
    values["solver"] = result.objective
    if max(values.values()) - min(values.values()) <= AGREEMENT * max(1.0, abs(primal.value)):
        return ""
    return "the optimal values differ: " + ", ".join(f"{k} {v:.9g}" for k, v in values.items())


def _loop_faults(
    primal: _Reference, dual: _Reference | None, result: Result | None
) -> Iterator[str]:
    """Model and solver share their lowering; plain loops share nothing with either."""
    problem, data = primal.problem, primal.data
    if fault := primal.own_fault():
        yield f"at CVXPY's point, {fault}"
    if result and (fault := loop_fault(problem, data, result.variables, result.objective)):
        yield f"at the solver's point, {fault}"
    entries = sum(math.prod(np.shape(data[quantity.name])) for quantity in used_data(problem))
    if dual and entries <= LOOP_ENTRIES and (fault := dual.own_fault()):
        yield f"at CVXPY's point of the dual, {fault}"
