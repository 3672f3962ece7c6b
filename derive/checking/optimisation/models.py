"""A problem of the text, with optima of random instances at which to try what is said of it."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from sympy import Expr, S, Symbol, Tuple

from derive.algebra import (
    Abs,
    Apply,
    Max,
    MaxOver,
    Nonzero,
    Over,
    Relation,
    base_of,
    canonical,
    derivative,
    entry,
    free_indices,
    reindex,
    symbols,
    walk,
)
from derive.checking.optimisation.arrays import Frame, Point
from derive.checking.optimisation.proofs import Rules
from derive.checking.optimisation.samples import admissible, draws, planted
from derive.checking.optimisation.solver import Solver, multiplier
from derive.problem import Problem, Quantity, Spelling

ENOUGH = 12  # instances on which a claim must hold
TRIES, PATIENCE = 90, 30  # draws in all, and without any optimum
MODERATE = 300  # a larger optimum is too ill-conditioned to trust
KINKS = (Abs, Max, MaxOver, Nonzero)


class Optima:
    """Solved on demand, and only once."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.shifted: dict[frozenset[Symbol], Optima] = {}
        self.found: dict[bool, list[Point]] = {False: [], True: []}
        self.sources = {small: self.search(small) for small in self.found}

    @cached_property
    def solver(self) -> Solver:
        return Solver(self.problem)

    @cached_property
    def is_convex(self) -> bool:
        """Whether the objective stays below its chords. If not, it may well be mistyped."""
        problem, random = self.problem, np.random.default_rng(0)
        for point in admissible(problem, 12):
            step = {n: random.normal(size=np.shape(point[n])) / 4 for n in problem.variables}
            ends = ({**point, **{n: point[n] + k * step[n] for n in step}} for k in (-1, 0, 1))
            low, middle, high = (Frame(end).value(problem.objective) for end in ends)
            if problem.sign * (2 * middle - low - high) > 1e-9 * (1 + abs(middle)):
                return False
        return True

    def search(self, small: bool) -> Iterator[Point]:
        """Each inequality binds in one of the first few, if it does in any.

        A slip beside a multiplier shows only where that multiplier is not zero.
        """
        numbered = enumerate(self.problem.constraints)
        idle = {f"#{k}" for k, relation in numbered if relation.op != "=" and not small}
        waiting = []
        for count, point in enumerate(self.solved(small)):
            binding = {name for name in idle if np.any(np.abs(point.get(name, 0)) > 0.01)}
            if idle and not binding and count >= ENOUGH // 2:
                waiting.append(point)
                continue
            idle -= binding
            yield point
        yield from waiting

    def solved(self, small: bool) -> Iterator[Point]:
        if self.problem.objective.has(Nonzero):
            return
        for k, data in enumerate(admissible(self.problem, 32 if small else TRIES, small)):
            if k >= PATIENCE and not self.found[small]:
                return
            point = self.solver.solve(planted(self.problem, data, k) if k % 3 else data)
            if not point or any(np.max(np.abs(v), initial=0) >= MODERATE for v in point.values()):
                continue
            if all(point[name] > 0.01 for name in radii(self.problem)):
                yield {name: _snapped(value) for name, value in point.items()}

    def points(self, small: bool = False) -> Iterator[Point]:
        found = self.found[small]
        for k in itertools.count():
            if k == len(found):
                found += itertools.islice(self.sources[small], 1)
            if k >= len(found):
                return
            yield found[k]


def radii(problem: Problem) -> list[str]:
    """The variables that stand for their squares, which authors take to be positive."""
    whole = Tuple(problem.objective, *(relation.excess for relation in problem.constraints))
    scalars = (Symbol(name) for name in problem.variables if not problem.quantities[name].axes)
    squared = (r for r in scalars if problem.constraints and not whole.xreplace({r**2: 1}).has(r))
    return [r.name for r in squared if any(c.excess.has(r) for c in problem.constraints)]


def _snapped(value: Any) -> Any:
    return np.where(abs(value) < 1e-8, 0, value) if isinstance(value, np.ndarray) else value


@dataclass(frozen=True)
class Slip:
    """A wrong equation, zero = 0. For a wrong `lagrangian`, `zero` is its error."""

    line: int
    zero: Expr
    lagrangian: Expr | None = None


def _aligned(expr: Expr, other: Expr) -> Expr:
    """`expr` with the free indices of `other`, or 0 if they do not fit."""
    mine, theirs = free_indices(expr), free_indices(other)
    if [i.range for i in mine] != [i.range for i in theirs]:
        return S.Zero
    return reindex(expr, dict(zip(mine, theirs, strict=True)))


@dataclass(frozen=True)
class Model:
    """`setting` is the problem with the text's multipliers among its symbols."""

    optima: Optima
    setting: Problem
    line: int
    assumed: tuple[str, ...] = ()  # beyond what the formulas say
    stated: bool = True  # or else the text only defines the objective
    bindings: Mapping[str, Over] = field(default_factory=dict)  # multipliers, from the solver's
    lagrangian: Expr | None = None
    lagrangian_name: str = ""
    dual: Optima | None = None  # the last one confirmed
    inferred: bool = False  # from its Lagrangian alone
    slips: tuple[Slip, ...] = ()

    @property
    def problem(self) -> Problem:
        return self.optima.problem

    @cached_property
    def multipliers(self) -> list[str]:
        return [quantity.name for quantity in self.setting.having("multiplier")]

    @cached_property
    def unknowns(self) -> list[str]:
        return [*self.problem.variables, *self.multipliers]

    @cached_property
    def functions(self) -> set[str]:
        parts = (
            self.problem.objective,
            *(relation.excess for relation in self.problem.constraints),
        )
        return {node.name for part in parts for node in walk(part) if isinstance(node, Apply)}

    def shifted(self, names: Collection[str]) -> Model:
        """With the constraints of these multipliers moved at random.

        Its optima are stationary points of the same Lagrangian, but not of the dual function.
        """
        problem, constraints = self.problem, list(self.problem.constraints)
        moved = symbols(Tuple(*(self.bindings[name] for name in names)))
        for k, relation in enumerate(constraints):
            if Symbol(f"#{k}") in moved:
                axes = tuple(index.range for index in relation.indices)
                problem = problem.with_quantities(Quantity(Spelling(f"#shift{k}"), "data", axes))
                shift = entry(Symbol(f"#shift{k}"), *relation.indices) / 4
                constraints[k] = replace(relation, right=relation.right + shift)
        key = frozenset(moved)
        if key not in self.optima.shifted:
            self.optima.shifted[key] = Optima(replace(problem, constraints=tuple(constraints)))
        return replace(self, optima=self.optima.shifted[key], dual=None)

    def tightened(self) -> Model:
        """Its optima are feasible for this problem and its dual, but leave a gap between them."""
        step = {"<=": -S.One / 16, ">=": S.One / 16, "=": S.Zero}
        tight = tuple(replace(r, right=r.right + step[r.op]) for r in self.problem.constraints)
        optima = Optima(replace(self.problem, constraints=tight))
        return replace(self, optima=self.optima.shifted.setdefault(frozenset([S.One]), optima))

    @property
    def exists(self) -> bool:
        return next(self.optima.points(), None) is not None

    def points(self, setting: Problem | None = None, small: bool = False) -> Iterator[Point]:
        """Optima with the text's multipliers, and with any further symbols of `setting`."""
        for k, solved in enumerate(self.optima.points(small)):
            frame = Frame(solved)
            point = {
                **solved,
                **{n: frame.value(a.body, a.indices) for n, a in self.bindings.items()},
            }
            if self.dual and not set(self.multipliers) <= set(point):
                answer = self.dual.solver.solve(point)
                if answer is None:
                    continue
                point |= {name: _snapped(answer[name]) for name in self.multipliers}
            if setting and not set(setting.quantities) <= set(point):
                point = dict(next(itertools.islice(draws(setting, small, point), k, None)))
            yield point

    def stationarity(self, function: Expr | None = None) -> list[Expr]:
        """The gradients that vanish, where they exist."""
        problem = self.problem
        function = self.lagrangian if function is None else function
        function = problem.objective if function is None and not problem.constraints else function
        if function is None or function.has(*KINKS):
            return []
        divisors = {name: Symbol(name) for name in radii(problem)}
        slopes = {name: derivative(function, problem.entry(name)) for name in problem.variables}
        return [canonical(slope / divisors.get(name, 1)) for name, slope in slopes.items()]

    def rules_from(self, zeros: list[Expr]) -> Rules:
        equalities = [r.excess for r in self.problem.constraints if r.op == "="]
        unknowns = [Symbol(name) for name in self.unknowns]
        return Rules(zeros, unknowns, self.setting.facts, len(self.problem.variables), equalities)

    @cached_property
    def rules(self) -> Rules:
        return self.rules_from(self.stationarity())

    @cached_property
    def inequalities(self) -> list[Relation]:
        signs = [r for r in self.setting.assumptions if r not in self.problem.assumptions]
        return [*(r for r in self.problem.constraints if r.op != "="), *signs]

    @cached_property
    def slackness(self) -> list[Expr]:
        """Each multiplier of the text times its constraint."""
        constraints = enumerate(self.problem.constraints)
        own = {multiplier(k, r): r for k, r in constraints if r.op != "="}
        return [
            entry(Symbol(name), *relation.indices) * relation.excess
            for name, bound in self.bindings.items()
            for theirs, relation in own.items()
            if bound.body.has(theirs)
        ]

    def proves(self, claim: Relation) -> bool:
        if claim.op == "=":
            return self.rules.proves(claim.left - claim.right, self.slackness)
        return claim.op in ("<=", ">=") and self.rules.orders(claim, self.inequalities)

    def inside(self, claim: Relation) -> Iterator[tuple[Relation, ...]]:
        """Conditions that put the claim's index on a margin: there it and all bounds are tight."""
        named = [index for index in claim.indices if index.name]
        rows = [
            (Relation(entry(Symbol(f"#{k}"), *named), ">"), r)
            for k, r in enumerate(self.problem.constraints)
            if r.op != "=" and len(named) == 1 and [i.range for i in r.indices] == [named[0].range]
        ]
        bounds = [test for test, relation in rows if is_bound(relation)]
        yield from ((test, *bounds) for test, relation in rows if not is_bound(relation))

    def with_slip(self, slip: Slip) -> Model:
        return replace(self, slips=(*self.slips[-3:], slip))

    def origin_of(self, zero: Expr) -> int | None:
        """The line of the first wrong formula from which `zero = 0` would follow."""
        sound = self.stationarity()
        for slip in self.slips:
            if slip.lagrangian is None:
                own = symbols(slip.zero) & set(map(Symbol, self.unknowns))
                kept = [z for z in sound if symbols(z) & set(map(Symbol, self.unknowns)) != own]
                rules, errors = self.rules_from([slip.zero, *kept]), [S.Zero]
            else:
                rules = self.rules_from(self.stationarity(slip.lagrangian))
                errors = [S.Zero, slip.zero, -slip.zero]
                errors += [k * e for e in self.stationarity(slip.zero) for k in (1, -1)]
            if any(rules.proves(zero + _aligned(error, zero)) for error in errors):
                return slip.line
        return None


def is_bound(relation: Relation) -> bool:
    """Whether it is the sign of one symbol."""
    return relation.op != "=" and base_of(relation.excess.as_coeff_Mul()[1]).is_Symbol
