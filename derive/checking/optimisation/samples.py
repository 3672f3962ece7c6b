"""Seeded random values that meet the assumptions of a text."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sympy import Add, Expr, S, Symbol, Tuple

from derive import limits
from derive.algebra import (
    Index,
    Interval,
    Relation,
    base_of,
    entry,
    free_indices,
    members,
    mentions,
    symbols,
    total,
)
from derive.checking.optimisation.arrays import Frame, Point
from derive.checking.optimisation.proofs import solved
from derive.checking.optimisation.solver import Solver
from derive.errors import LimitError
from derive.problem import Problem, Quantity

MARGIN = 1e-4  # by which a strict condition must hold
SLACK = 1e-6  # by which another may fail
SPREADS = ((-2, 2), (-2, 2), (0, 2), (0, 1), (-0.5, 0.5), (-2, 2))
SMALL = ((1, 1), (2, 1), (1, 2), (2, 2), (3, 1), (3, 2), (2, 3), (4, 2))  # rows, other sizes


def draws(setting: Problem, small: bool = False, given: Point | None = None) -> Iterator[Point]:
    """Endless values for all that is not `given`. Small ones are for a reader to redo."""
    rng, given = np.random.default_rng(7), given or {}
    rows, others = _sizes(setting)
    for k in itertools.count():
        if small:
            tall, wide = SMALL[min(k // 4, len(SMALL) - 1)]
            point: dict[str, Any] = dict.fromkeys(rows, tall) | dict.fromkeys(others, wide)
        else:  # distinct, and mostly with more rows than columns
            count = len(rows) + len(others)
            chosen = (rng.permutation(max(5, count))[:count] + 2).tolist()
            chosen = chosen if k % 4 == 3 else sorted(chosen, reverse=True)
            point = dict(zip(rows + others, chosen, strict=True))
        point |= given
        for quantity in setting.quantities.values():
            if quantity.name not in point and quantity.role != "function":
                spread = SPREADS[k % len(SPREADS)]
                point[quantity.name] = _drawn(quantity, setting, point, rng, spread, small)
        yield point


def _sizes(setting: Problem) -> tuple[list[str], list[str]]:
    sizes = [quantity.name for quantity in setting.having("size")]
    matrices = [q.axes for q in setting.quantities.values() if len(q.axes) > 1]
    leading = {s.name for a in matrices if a[0] != a[1] for s in a[0].last.free_symbols}
    trailing = {s.name for axes in matrices for s in axes[-1].last.free_symbols}
    rows = [name for name in sizes if name in leading - trailing]
    return rows, [name for name in sizes if name not in rows]


def _drawn(
    quantity: Quantity,
    setting: Problem,
    sizes: Point,
    rng: np.random.Generator,
    spread: tuple[float, float],
    small: bool,
) -> np.ndarray:
    shape = tuple(len(members(axis, sizes)) for axis in quantity.axes)
    if math.prod(shape) > limits.CHECKED_ENTRIES:
        raise LimitError(f"{quantity.name} is past the limit of {limits.CHECKED_ENTRIES} entries")
    if quantity.members:  # every member occurs, where there is room
        pool = np.resize(rng.permutation([*map(float, quantity.members)]), math.prod(shape))
        return rng.permutation(pool).reshape(shape)
    bounds = setting.facts.interval(quantity.symbol)
    if quantity.structure and len(shape) == 2:
        root = _within(Interval(), rng, shape, (-1, 1), small)
        square = root @ root.T + np.eye(shape[0])
        return root + root.T if quantity.structure == "symmetric" and small else square
    if not shape and not small and bounds.low == 0 and bounds.high == math.inf:
        return np.array(round(math.exp(rng.uniform(-1.8, 1.5)), 3))  # a weight, large or small
    return _within(bounds, rng, shape, spread, small)


def _within(
    bounds: Interval,
    rng: np.random.Generator,
    shape: tuple[int, ...],
    spread: tuple[float, float],
    small: bool,
) -> np.ndarray:
    low, high = max(bounds.low, spread[0]), min(bounds.high, spread[1])
    if low >= high or math.isfinite(bounds.high - bounds.low):
        low = bounds.low if math.isfinite(bounds.low) else bounds.high - 2
        high = bounds.high if math.isfinite(bounds.high) else low + 2
    if not small:
        return np.round(low + (high - low) * rng.uniform(0.02, 0.98, shape), 3)
    whole = [
        v for v in (1.0, 2.0, -1.0, 3.0, -2.0) if bounds.low < v < bounds.high and low <= v <= high
    ]
    return rng.choice(np.array(whole or [(low + high) / 2, (low + 3 * high) / 4], float), shape)


def truth(relation: Relation, frame: Frame, order: tuple = ()) -> np.ndarray:
    """Where along `order` a condition clearly holds, for all values of its other indices."""
    own = tuple(index for index in relation.indices if index not in order)
    excess = frame.value(relation.excess, order + own)
    if relation.op in ("=", "!="):
        holds = abs(excess) < SLACK if relation.op == "=" else abs(excess) > MARGIN
    else:
        holds = excess < (SLACK if "=" in relation.op else -MARGIN)
    return np.asarray(holds.all(tuple(range(len(order), holds.ndim))))


def admissible(setting: Problem, tries: int, small: bool = False) -> Iterator[Point]:
    """Those of the first draws that meet the assumptions."""
    for point in itertools.islice(draws(setting, small), tries):
        frame = Frame(point)
        if all(truth(assumption, frame) for assumption in setting.assumptions):
            yield point


def planted(problem: Problem, data: Point, seed: int) -> Point:
    """With each right-hand side, such as the b of Ax = b, moved to admit some distribution."""
    rng, point = np.random.default_rng(seed), dict(data)
    for name in problem.variables:
        weights = rng.integers(1, 4, np.shape(point[name])).astype(float)
        point[name] = weights / weights.sum()
    for relation in problem.constraints:
        terms = (term.as_coeff_Mul()[1] for term in Add.make_args(relation.excess))
        alone = [s for s in map(base_of, terms) if s.is_Symbol and s not in problem.unknowns]
        alone = [s for s in alone if not mentions(problem.objective, [s])]
        slack = S.Zero if relation.op == "=" else S.Half ** (1 + 3 * (seed % 2))
        if found := solved(relation.excess + slack, alone, problem.facts):
            target, value = found
            moved = {**point, base_of(target).name: Frame(point).value(value, target.args[1:])}
            quantity = problem.quantities[base_of(target).name]
            is_free = quantity.role == "data" and not quantity.members
            if is_free and all(truth(each, Frame(moved)) for each in problem.assumptions):
                point = moved
    return point


def meeting(
    setting: Problem, conditions: Sequence[Relation], tries: int, small: bool = False
) -> Iterator[Point]:
    """Draws that are moved to meet the equations among `conditions`."""
    equations = [c for c in conditions if c.op == "=" and not isinstance(c.left, Index)]
    if not equations:
        yield from admissible(setting, tries, small)
        return
    involved = symbols(Tuple(*(each.excess for each in equations)))
    movable = [q for q in setting.quantities.values() if q.symbol in involved and q.role != "size"]
    rules = [solved(each.excess, [q.symbol for q in movable], setting.facts) for each in equations]
    projection = None
    for k, drawn in enumerate(admissible(setting, tries, small)):
        point = dict(drawn)
        for target, value in filter(None, rules + rules[::-1]):
            name, entries = base_of(target).name, Frame(point).value(value, target.args[1:])
            if _is_case(target, value):
                entries = np.concatenate([entries[:1], point[name][1:]])
            point[name] = entries if entries.shape == np.shape(point[name]) else point[name]
        laws = (
            e for e, rule in zip(equations, rules, strict=True) if not (rule and _is_case(*rule))
        )
        if all(truth(each, Frame(point)) for each in laws):
            yield point
        elif k < 16 and (free := [q for q in movable if not (q.members or q.structure)]):
            projection = projection or _projection(setting, free, conditions)
            goals = {f"#{q.name}": drawn[q.name] for q in free}
            if moved := projection.solve({**drawn, **goals}):
                yield moved


def _is_case(target: Expr, value: Expr) -> bool:
    """alpha_i = 0 speaks of one index."""
    return bool(target.args) and bool(target.args[1].name) and not free_indices(value)


def _projection(setting: Problem, free: list[Quantity], conditions: Sequence[Relation]) -> Solver:
    """Moves the unknowns, or else all symbols, as little as the conditions allow."""
    free = [q for q in free if q.role != "data"] or [q for q in free if q.axes] or free
    squares = []
    for quantity in free:
        indices = setting.indices(quantity.name)
        goal = entry(Symbol(f"#{quantity.name}"), *indices)
        squares.append(total((setting.entry(quantity.name) - goal) ** 2, *indices))
    moved = {quantity.symbol for quantity in free}
    wanted = (*conditions, *setting.assumptions)
    rows = tuple(r for r in wanted if r.op != "!=" and symbols(r.excess) & moved)
    names = tuple(quantity.name for quantity in free)
    return Solver(
        replace(setting, sense="min", objective=Add(*squares), constraints=rows, variables=names)
    )
