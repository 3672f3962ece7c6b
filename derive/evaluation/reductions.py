"""Sums, products and extremes over indices; sums over values, integrals and limits."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from derive.evaluation.arithmetic import column
from derive.evaluation.compiler import Compiler, Rule, shape_of
from derive.evaluation.conditions import all_hold
from derive.evaluation.faults import NotUnderstood
from derive.evaluation.frames import NUMBER, Frame, Term
from derive.evaluation.functions import ALL, largest
from derive.evaluation.indexing import Binder, Scope
from derive.evaluation.variables import Variable, moved, variable
from derive.syntax.nodes import Chain, Node, Op, Reduce, args_of, is_op

EMPTY = {"sum": 0.0, "prod": 1.0, "max": -np.inf, "min": np.inf}
POINTS = 3  # of a variable that is summed over
NODES = 12  # of a quadrature between two numbers
LINE = 200  # and of one over an unbounded interval


def binders_in(compiler: Compiler, node: Reduce, scope: Scope) -> tuple[list[Binder], Scope]:
    found = []
    for stated in node.over:
        for letter in stated.letters:
            found.append(compiler.binder(letter, stated, scope))
            scope = found[-1].scope
    return found, scope


def _reduction(compiler: Compiler, node: Reduce, scope: Scope) -> Term:
    binders, inside = binders_in(compiler, node, scope)
    body = compiler.term(node.body, inside)
    if not binders:
        return Term(NUMBER, lambda frame: body(frame).sum(axis=ALL, keepdims=True))
    if node.name == "array":
        return _array(compiler, node, binders, column(body))
    if node.name not in EMPTY:
        raise NotUnderstood(node)
    if node.conditions:
        holds, each = all_hold(compiler, node.conditions, inside), body
        body = Term(body.shape, lambda frame: np.where(holds(frame), each(frame), EMPTY[node.name]))
    for binder in binders[::-1]:
        body = _reduced(node.name, binder, body, is_op(node.over[-1].last, "infty"))
    return body


def _reduced(name: str, binder: Binder, body: Term, is_series: bool) -> Term:
    def rule(frame: Frame) -> Any:
        inner, length, mask = binder.enter(frame)
        value = body(inner) if mask is None else np.where(mask, body(inner), EMPTY[name])
        value = frame.broadcast(value, length)
        if name == "sum":
            found = value.sum(axis=0)
            return np.where(np.abs(value[-1]) < 1e-9, found, np.nan) if is_series else found
        sign = 1 if name == "max" else -1
        return (
            value.prod(0) if name == "prod" else sign * largest(sign * value, 0, frame.smoothing)[0]
        )

    return Term(body.shape, rule)


def _array(compiler: Compiler, node: Reduce, binders: Sequence[Binder], body: Term) -> Term:
    """Vectors are its rows."""
    axes = (*(binder.size for binder in binders), *body.axes)
    if len(axes) > 2:
        raise NotUnderstood(node)
    for binder in binders[::-1]:
        body = _listed(binder, body)
    return body


def _listed(binder: Binder, body: Term) -> Term:
    whole = Binder(binder.letter, binder.size, binder.scope)

    def rule(frame: Frame) -> Any:
        inner, length, _ = whole.enter(frame)
        return np.moveaxis(frame.broadcast(body(inner), length)[..., 0], 0, -2)

    return Term(shape_of((binder.size, *body.axes)), rule)


def _total(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """Over a few points. Variables in one set, as in (x, y) in D, take theirs together."""
    groups: dict[object, list[Variable]] = {}
    for k, item in enumerate(node.args[1:]):
        subject, *sets = item.children if isinstance(item, Chain) else (item,)
        names = args_of(subject, "(") or (subject,)
        if compiler.reading.whole_sets and compiler.symbols.has("joint") and not names[1:]:
            sets = []
        groups.setdefault(sets[0] if sets else k, []).extend(
            variable(compiler, n, scope) for n in names
        )
    body = compiler.term(node.args[0], scope)
    for within, variables in groups.items():
        body = _summed_over(variables, within if isinstance(within, Node) else None, body)
    return body


def _summed_over(variables: Sequence[Variable], within: Node | None, body: Term) -> Term:
    def rule(frame: Frame) -> Any:
        key = within, *(each.identity for each in variables)
        if key not in frame.memo:
            points = [each.samples(frame, POINTS, within) for each in variables]
            frame.memo[key] = moved(frame, POINTS, variables, points)
        return frame.broadcast(body(frame.memo[key]), POINTS).sum(axis=0)

    return Term(body.shape, rule)


def _integral(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """With no limits it is a sum over a few points, on which the rules for integrals hold too."""
    over = variable(compiler, node.args[1], scope)
    if not node.args[2:] and not (compiler.reading.is_solved and not over.axes):
        return _summed_over([over], None, compiler.term(node.args[0], scope))
    body, *ends = compiler.terms((node.args[0], *node.args[2:]), scope)
    if over.axes or any(end.axes for end in ends):
        raise NotUnderstood(node)

    def rule(frame: Frame) -> Any:
        low, high = [end.entries(frame) for end in ends] or [np.array(-np.inf), np.array(np.inf)]
        points, weights = _quadrature(frame, low, high)
        values = body(moved(frame, len(points), [over], [points]))
        terms = frame.broadcast(values * weights[..., None, None], len(points))
        if len(points) == NODES:
            return terms.sum(axis=0)
        terms = np.where(np.isnan(terms) & (np.abs(points) > 20)[..., None, None], 0, terms)
        return np.where(np.abs(terms[[0, -1]]).max(axis=0) < 1e-7, terms.sum(axis=0), np.nan)

    return Term(body.shape, rule)


@cache
def _legendre() -> tuple[Any, Any]:
    return np.polynomial.legendre.leggauss(NODES)


def _quadrature(frame: Frame, low: Any, high: Any) -> tuple[Any, Any]:
    """Gauss and Legendre's, or the trapezoid rule after a double-exponential substitution."""
    if np.isfinite(low).all() and np.isfinite(high).all():
        points, weights = map(frame.on_new_axis, _legendre())
        return low + (high - low) * (points + 1) / 2, (high - low) * weights / 2
    t = frame.on_new_axis(np.linspace(-3.2, 3.2, LINE))
    step, inner = 6.4 / (LINE - 1) * np.cosh(t), np.sinh(t)
    if not (np.isfinite(low).all() or np.isfinite(high).all()):
        return np.sinh(inner / 2) * 2, step * np.cosh(inner / 2)
    away = np.exp(np.where(inner < 0, 1.5 * inner, 1.5 * inner))
    return (low + away if np.isfinite(low).all() else high - away), 1.5 * step * away


def _limit(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """By Richardson's extrapolation from three points. It is NaN if they disagree."""
    body, target = compiler.terms((node.args[0], node.args[2]), scope)
    over = variable(compiler, node.args[1], scope)
    if over.axes or target.axes:
        raise NotUnderstood(node)

    def rule(frame: Frame) -> Any:
        end, steps = target.entries(frame), frame.on_new_axis(np.array([4e-4, 2e-4, 1e-4]))
        points = np.where(np.isfinite(end), end + steps, np.sign(end) / steps)
        far, middle, near = frame.broadcast(body(moved(frame, 3, [over], [points])), 3)
        found = (8 * near - 6 * middle + far) / 3
        return np.where(np.abs(2 * near - middle - found) < 1e-5, found, np.nan)

    return Term(body.shape, rule)


RULES: dict[str | type, Rule] = {
    Reduce: _reduction,
    "total": _total,
    "integral": _integral,
    "limit": _limit,
}
