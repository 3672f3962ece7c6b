"""A local optimum of a tiny instance, with its multipliers, by a primal-dual interior-point method.

It works from the problem as read. So it shares nothing with a derivation, and needs no proof of
convexity. The multiplier of the k-th constraint is named `#k`, in L = sign f + sum #k excess_k.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sympy import Add, Expr, Mul, S, Symbol

from derive.algebra import (
    Abs,
    Huber,
    Max,
    MaxOver,
    Relation,
    Sum,
    derivative,
    entry,
    free_indices,
    mentions,
    opened,
    total,
)
from derive.checking.optimisation.arrays import Frame, Order, Point
from derive.checking.optimisation.stand_ins import concrete
from derive.problem import Problem

ITERATIONS = 70
FAR = 1e4  # an iterate beyond this is taken to diverge
STEP = 1e-30  # the imaginary step of a derivative
BOX = 20


def multiplier(k: int, relation: Relation) -> Expr:
    return entry(Symbol(f"#{k}"), *relation.indices)


class _Epigraphs:
    """Replace each kink that is pushed downwards by a new variable above it."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.entries: list[Expr] = []
        self.bounds: list[Relation] = []

    def lifted(self, expr: Expr, sign: int = 1) -> Expr:
        unknowns, facts = self.problem.unknowns, self.problem.facts
        if not mentions(expr, unknowns):
            return expr
        if expr.is_Add:
            return Add(*(self.lifted(term, sign) for term in expr.args))
        if expr.is_Mul:
            varying = [factor for factor in expr.args if mentions(factor, unknowns)]
            weight = Mul(*(factor for factor in expr.args if factor not in varying))
            if len(varying) > 1 or not (way := facts.sign(weight)):
                return expr
            return weight * self.lifted(varying[0], sign * way)
        if isinstance(expr, Sum):
            return total(self.lifted(expr.body, sign), *expr.indices)
        if expr.is_Pow and expr.exp.is_Integer and expr.exp > 1 and facts.nonnegative(expr.base):
            return self.lifted(expr.base, sign) ** expr.exp
        if isinstance(expr, Huber) and sign > 0:  # the least of v^2 / 2 + d |u - v|
            inlier = entry(Symbol(f"#t{len(self.entries)}"), *free_indices(expr))
            self.entries.append(inlier)
            return inlier**2 / 2 + expr.args[1] * self.lifted(Abs(expr.args[0] - inlier))
        is_norm = expr.is_Pow and expr.exp == S.Half and facts.nonnegative(expr.base)
        if sign < 0 or not (is_norm or isinstance(expr, Abs | Max | MaxOver)):
            return expr
        top = entry(Symbol(f"#t{len(self.entries)}"), *free_indices(expr))
        self.entries.append(top)
        if is_norm:
            below = [S.Zero, expr.base / top]
        elif isinstance(expr, MaxOver):
            below = [self.lifted(opened(expr.args[0])[0])]
        else:
            parts = expr.args if isinstance(expr, Max) else (expr.args[0], -expr.args[0])
            below = [self.lifted(part) for part in parts]
        self.bounds += [Relation(part, "<=", top) for part in below]
        return top


class Solver:
    def __init__(self, problem: Problem) -> None:
        epigraphs = _Epigraphs(problem)
        objective = epigraphs.lifted(concrete(problem.sign * problem.objective))
        rows = [
            Relation(concrete(r.excess), "=", order=r.indices)
            if r.op == "="
            else Relation(epigraphs.lifted(concrete(r.excess)), "<=", order=r.indices)
            for r in problem.constraints
        ]
        self.rows = rows = rows + epigraphs.bounds
        self.unknowns = [*map(problem.entry, problem.variables), *epigraphs.entries]
        self.variables = self.unknowns[: len(problem.variables)]
        self.multipliers = [multiplier(k, row) for k, row in enumerate(rows)]
        pairs = zip(self.multipliers, rows, strict=True)
        penalty = Add(*(total(a * row.excess, *row.indices) for a, row in pairs))
        fresh = [_afresh(unknown) for unknown in self.unknowns]
        self.slopes = [(derivative(objective + penalty, u), _axes(u)) for u in fresh]

    def solve(self, data: Point, start: Point | None = None) -> dict[str, Any] | None:
        """`data` with the variables and multipliers at an optimum. None if none is found."""
        system = _System(self, Frame(data))
        with np.errstate(all="ignore"):
            x = system.first_point(start or {})
            found = None if x is None else _follow_path(system, x)
        if found is None:
            return None
        named = system.unpacked(self.unknowns, found.x[None])
        named |= system.unpacked(self.multipliers, found.y[None])
        return {**data, **{name: value[0] for name, value in named.items()}}


def _axes(unknown: Expr) -> Order:
    return unknown.args[1:]


def _afresh(unknown: Expr) -> Expr:
    return entry(unknown.args[0], *(i.fresh() for i in _axes(unknown))) if unknown.args else unknown


@dataclass(frozen=True)
class _Iterate:
    x: np.ndarray
    y: np.ndarray  # the multipliers
    s: np.ndarray  # the slacks, which are 0 for equalities
    residual: np.ndarray  # the gradient of L, then excess + slack
    jacobian: np.ndarray  # of the residual, by x

    def merit(self, target: np.ndarray) -> float:
        return math.hypot(np.linalg.norm(self.residual), np.linalg.norm(self.s * self.y - target))


class _System:
    """The KKT conditions of one instance."""

    def __init__(self, solver: Solver, frame: Frame) -> None:
        self.solver, self.frame = solver, frame
        self.size = sum(math.prod(frame.shape(_axes(u))) for u in solver.unknowns)
        self.own = sum(math.prod(frame.shape(_axes(u))) for u in solver.variables)
        counts = [math.prod(frame.shape(row.indices)) for row in solver.rows]
        self.signed = np.repeat([row.op != "=" for row in solver.rows], counts).astype(bool)
        self.parts = [*solver.slopes, *((row.excess, row.indices) for row in solver.rows)]
        self.feasibility_only = False

    def unpacked(self, entries: list[Expr], flat: np.ndarray) -> dict[str, np.ndarray]:
        found, start = {}, 0
        for each in entries:
            shape = self.frame.shape(_axes(each))
            block = flat[:, start : start + math.prod(shape)]
            found[(each.args[0] if each.args else each).name] = block.reshape(len(flat), *shape)
            start += math.prod(shape)
        return found

    def at(self, x: np.ndarray, y: np.ndarray, s: np.ndarray | None = None) -> _Iterate:
        n, frame = self.size, self.frame
        frame.values |= self.unpacked(self.solver.unknowns, x + 1j * STEP * np.eye(n))
        frame.values |= self.unpacked(self.solver.multipliers, y[None])
        values, start = np.empty((n, n + len(y)), complex), 0
        for expr, order in self.parts:
            block = frame.batch(expr, order)
            values[:, start : start + block[0].size] = block.reshape(len(block), -1)
            start += block[0].size
        residual, jacobian = values[0].real.copy(), values.imag.T / STEP
        if self.feasibility_only:
            residual[:n], jacobian[:n] = jacobian[n:].T @ y, 0.01 * np.eye(n)
        if s is None:  # a linear inequality that holds at the start goes on holding
            s = np.where(residual[n:] < -1e-3, -residual[n:], 1.0) * self.signed
        residual[n:] += s
        return _Iterate(x, y, s, residual, jacobian)

    def first_point(self, start: Point) -> np.ndarray | None:
        """A point inside the domains of all functions."""

        def filled(level: float, given: Point) -> np.ndarray:
            parts = []
            for u in self.solver.unknowns:
                name = (u.args[0] if u.args else u).name
                value = given.get(name, 2.0 if name.startswith("#t") else level)
                parts.append(np.broadcast_to(value, self.frame.shape(_axes(u))).ravel())
            return np.concatenate(parts) * (1 + 0.01 * np.cos(np.arange(self.size)))

        def is_inside(x: np.ndarray) -> bool:
            return bool(np.isfinite(self.at(x, 1.0 * self.signed).residual).all())

        tries = (filled(*each) for each in ((0.3, {}), (0.3, start), (0.02, {}), (-0.3, {})))
        if (x := next(filter(is_inside, tries), None)) is not None:
            return x
        self.feasibility_only = True
        found = _follow_path(self, filled(0.3, {}))
        self.feasibility_only = False
        return found.x if found and is_inside(found.x) else None


def _follow_path(system: _System, x: np.ndarray) -> _Iterate | None:
    n, signed = system.size, system.signed
    now, length, stalls = system.at(x, 1.0 * signed), 0.5, 0
    for _ in range(ITERATIONS):
        if not np.isfinite(now.jacobian).all() or not abs(np.append(now.x, now.y)).max() < FAR:
            return None
        gap = now.s @ now.y / max(1, signed.sum())
        if system.feasibility_only and abs(now.residual[n:]).max(initial=0) < 1e-9:
            return now
        target = max(gap * (0.05 if length > 0.9 else 0.3), 1e-13) * signed
        shift = _lack_of_curvature(now, signed)
        dx, dy, ds = _newton_step(now, signed, target, shift)
        rests = abs(dx[: system.own]).max(initial=0) < 1e-4  # an epigraph's variable may drift
        if abs(now.residual).max() < 1e-9 and gap < 1e-11 and rests:
            return None if shift else now
        falls = np.append(-ds[signed] / now.s[signed], -dy[signed] / now.y[signed])
        length, merit = 1 / max(1, falls.max(initial=0) / 0.99), now.merit(target)
        for halvings in range(30):
            then = system.at(now.x + length * dx, now.y + length * dy, now.s + length * ds)
            allowed = merit * (math.inf if halvings > 5 else 3 if signed.any() or shift else 1)
            if then.merit(target) < allowed + 1e-12:
                break
            length /= 2
        now, stalls = then, stalls + (length < 0.02)
        if stalls > 8:
            break
    is_near = abs(now.residual).max() < 1e-7 and gap < 1e-9 and rests
    return now if is_near and not shift else None


def _lack_of_curvature(now: _Iterate, signed: np.ndarray) -> float:
    """What must be added to the Hessian for the step to aim at a minimum."""
    n = len(now.x)
    hessian, rows = now.jacobian[:n], now.jacobian[n:]
    stiffness = np.minimum(1e6, np.where(signed, now.y / now.s, np.inf))
    least = np.linalg.eigvalsh(hessian + rows.T * stiffness @ rows)[0]
    return -2 * least if least < -1e-6 * (1 + abs(hessian).max()) else 0.0


def _newton_step(
    now: _Iterate, signed: np.ndarray, target: np.ndarray, shift: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n = len(now.x)
    ratio, centring = (np.where(signed, u / now.y, 0) for u in (now.s, target - now.s * now.y))
    matrix = np.diag(np.append(np.full(n, shift + 1e-10), np.where(signed, -ratio, -1e-10)))
    matrix[:, :n] += now.jacobian
    matrix[:n, n:] = now.jacobian[n:].T
    try:
        step = np.linalg.solve(matrix, -now.residual - np.append(np.zeros(n), centring))
    except np.linalg.LinAlgError:
        step = np.full(len(matrix), np.nan)
    return step[:n], step[n:], centring - ratio * step[n:]


def boxed(problem: Problem) -> Problem:
    """The problem within a large box, where even an unbounded one has a best point."""
    entries = map(problem.entry, problem.variables)
    box = (Relation(sign * each, "<=", S(BOX)) for each in entries for sign in (1, -1))
    return replace(problem, constraints=(*problem.constraints, *box))
