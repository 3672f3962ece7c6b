"""Derivatives by central differences of the fourth order, through all definitions.

The whole stencil is one more batch axis, so a derivative costs one evaluation. Near a kink, where
the differences at two widths disagree, it is NaN.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from derive.evaluation.arithmetic import transposed
from derive.evaluation.compiler import Compiler, Rule, shape_of
from derive.evaluation.faults import NotUnderstood, ShapeFault
from derive.evaluation.frames import Frame, Term, as_matrix
from derive.evaluation.indexing import Scope
from derive.evaluation.sizes import Size
from derive.evaluation.variables import moved, shifted, variable
from derive.semantics.notes.trees import unbracketed
from derive.syntax.nodes import Derivative, Name, Node, Op, args_of

STEP = 1e-3
SHORT = 1e-4  # of the two points that do while instances are moved onto equations


@dataclass(frozen=True, eq=False)
class Target:
    """What a derivative is by. `shift` makes the frame in which some steps are added to it."""

    axes: tuple[Size, ...]
    shift: Callable[[Frame, Any], Frame]

    def shape(self, frame: Frame) -> tuple[int, ...]:
        return tuple(frame.instance.lengths[size] for size in self.axes)


def note_expressions(compiler: Compiler) -> None:
    """Before anything is compiled: the expressions, such as w^T x, that are differentiated by."""
    parts = (each for each in compiler.symbols.parts if isinstance(each, Derivative))
    for by in (unbracketed(by) for each in parts for by in each.by):
        if not isinstance(by, Name) and not _is_simple(by):
            compiler.nudged.setdefault(by, ("expression", len(compiler.nudged)))


def _is_simple(by: Node) -> bool:
    """Whether it is a symbol under a transpose, a power or a logarithm."""
    return isinstance(unbracketed((args_of(by, "T", "^", "log", "ln") or (by,))[0]), Name)


def _target(compiler: Compiler, by: Node, scope: Scope) -> Target:
    if -id(by) not in scope.terms:
        if key := compiler.nudged.get(by) if compiler.nudged else None:
            term = compiler.term(by, scope)

            def shift(frame: Frame, steps: Any) -> Frame:
                added = as_matrix(steps, len(term.axes))
                return frame.changing(len(steps), nudges={key: added.mT if term.is_row else added})

            found = Target(term.axes, shift)
        else:
            own = variable(compiler, by, scope)
            found = Target(own.axes, lambda f, steps: shifted(f, len(steps), [own], [steps]))
        scope.terms[-id(by)] = by, found
    return scope.terms[-id(by)][1]


@cache
def _stencil(shape: tuple[int, ...], is_uniform: bool, is_short: bool) -> Any:
    count = math.prod(shape)
    directions = np.ones((1, count)) if is_uniform else np.eye(count)
    multiples = np.array([SHORT, -SHORT] if is_short else [STEP, -STEP, 2 * STEP, -2 * STEP])
    steps = multiples[:, None, None] * directions
    return steps.reshape(-1, *shape)


def slopes(frame: Frame, body: Term, target: Target, is_uniform: bool = False) -> Any:
    """By each entry of the target, along a first axis; or by all of them at once."""
    is_short = frame.instance.depth > 1
    if (target, is_uniform) not in frame.memo:
        steps = frame.on_new_axis(_stencil(target.shape(frame), is_uniform, is_short))
        frame.memo[target, is_uniform] = target.shift(frame, steps), len(steps)
    inner, length = frame.memo[target, is_uniform]
    values = frame.broadcast(body(inner), length)
    if is_short:
        return (values[: length // 2] - values[length // 2 :]) / (2 * SHORT)
    ahead, behind, far_ahead, far_behind = values.reshape(4, -1, *values.shape[1:])
    near, far = (ahead - behind) / (2 * STEP), (far_ahead - far_behind) / (4 * STEP)
    curvature = np.abs(ahead + behind - far_ahead - far_behind) / STEP
    is_smooth = np.abs(near - far) + curvature / 300 < 1e-3 * (1 + np.abs(near))
    return np.where(is_smooth, (4 * near - far) / 3, np.nan)


def _first(compiler: Compiler, body: Term, by: Node, scope: Scope, node: Node) -> Term:
    by = unbracketed(by)
    if not isinstance(by, Name) and _is_simple(by):
        found = _first(compiler, body, by.children[0], scope, node)
        if args_of(by, "T"):
            return (
                transposed(found)
                if len(found.axes) != 2 or not body.axes
                else _layout(found, compiler)
            )
        rate = _first(compiler, compiler.term(by, scope), by.children[0], scope, node)
        if rate.axes:
            raise NotUnderstood(by)
        return Term(found.shape, lambda frame: found(frame) / rate(frame))
    target, layout = _target(compiler, by, scope), compiler.reading.layout
    if not target.axes:
        return Term(body.shape, lambda frame: slopes(frame, body, target)[0])
    if not body.axes:

        def gradient(frame: Frame) -> Any:
            found = np.moveaxis(slopes(frame, body, target)[..., 0, 0], 0, -1)
            return as_matrix(
                found.reshape(*found.shape[:-1], *target.shape(frame)), len(target.axes)
            )

        return Term(shape_of(target.axes), gradient)
    compiler.ambiguities |= {"layout", "entries"}
    if compiler.symbols.mode.by_entries and len(body.axes) == len(target.axes):
        for one, other in zip(body.axes, target.axes, strict=True):
            compiler.sizes.equate(one, other)
        return Term(body.shape, lambda frame: slopes(frame, body, target, True)[0])
    if body.axes[1:] or target.axes[1:]:
        raise NotUnderstood(node)
    found = Term((body.axes[0], target.axes[0]), lambda frame: _jacobian(frame, body, target))
    return transposed(found) if layout == "denominator" else found


def _layout(jacobian: Term, compiler: Compiler) -> Term:
    """By a row, a column's derivative has a row for each of its entries."""
    return transposed(jacobian) if compiler.reading.layout == "denominator" else jacobian


def _jacobian(frame: Frame, body: Term, target: Target) -> Any:
    """Of all entries by all entries, whatever the shapes."""
    found = slopes(frame, body, target)
    return np.moveaxis(found.reshape(*found.shape[:-2], -1), 0, -1)


def _derivative(compiler: Compiler, node: Derivative, scope: Scope) -> Term:
    if not node.by:
        raise NotUnderstood(node)
    found = compiler.term(node.body, scope)
    for by in node.by * node.order:
        found = _first(compiler, found, by, scope, node)
    return found


def _entrywise(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """f'(u), of a function that acts on each entry, is a vector and no Jacobian."""
    own = node.args[0]
    assert isinstance(own, Derivative)
    found, target = compiler.term(own.body, scope), _target(compiler, own.by[0], scope)
    if not found.axes:
        return compiler.term(own, scope)
    for _ in range(own.order):
        found = Term(found.shape, lambda f, body=found: slopes(f, body, target, True)[0])  # type: ignore[misc]
    return found


def _chain_rule(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """Each factor is contracted with the next, in whatever layout that takes."""
    own = [each for arg in node.args if isinstance(each := unbracketed(arg), Derivative)]
    if own[1:] and own[0].by != (own[1].body,):
        own = own[::-1]
    is_plain = all(
        len(d.by) == 1 == d.order and isinstance(unbracketed(d.by[0]), Name) for d in own
    )
    pairs = [
        (compiler.term(d.body, scope), _target(compiler, unbracketed(d.by[0]), scope))
        for d in own
        if is_plain
    ]
    if len(pairs) < len(node.args) or not any(target.axes for _, target in pairs[:-1]):
        return compiler.term(replace(node, name="*"), scope)
    for (_, target), (body, _) in itertools.pairwise(pairs):
        if len(target.axes) != len(body.axes):
            raise ShapeFault
        for one, other in zip(target.axes, body.axes, strict=True):
            compiler.sizes.equate(one, other)
    first, last = pairs[0][0], pairs[-1][1]
    axes = (*first.axes, *last.axes)
    if axes[2:]:
        raise NotUnderstood(node)

    def rule(frame: Frame) -> Any:
        found = _jacobian(frame, *pairs[0])
        for pair in pairs[1:]:
            found = found @ _jacobian(frame, *pair)
        shape = (frame.instance.lengths[size] for size in axes)
        return as_matrix(found.reshape(*found.shape[:-2], *shape), len(axes))

    found = Term(shape_of(axes), rule)
    compiler.ambiguities |= {"layout"} if first.axes and last.axes else set()
    return _layout(found, compiler) if first.axes and last.axes else found


def _inverse(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """Of a monotone function of one number, by bisection."""
    body, value = compiler.terms((node.args[0], node.args[2]), scope)
    point = variable(compiler, node.args[1], scope)

    for one, other in zip(body.shape, value.shape, strict=True):
        compiler.sizes.equate(one, other)

    def rule(frame: Frame) -> Any:
        wanted = value(frame)

        def at(points: Any) -> Any:
            entries = points[(..., *[0] * (2 - len(point.axes)))]
            return body(moved(frame, 0, [point], [entries]))

        low, high = np.full(wanted.shape, -25.0), np.full(wanted.shape, 25.0)
        low = np.where(np.isnan(at(low)), 1e-9, low)
        high = np.where(np.isnan(at(high)), 1 - 1e-9, high)
        is_rising = at(low) < at(high)
        for _ in range(45):
            middle = (low + high) / 2
            is_below = (at(middle) < wanted) == is_rising
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return np.where(np.abs(at(low) - wanted) < 1e-8, low, np.nan)

    for one, other in zip(point.axes, value.axes, strict=False):
        compiler.sizes.equate(one, other)
    return Term(value.shape, rule)


RULES: dict[str | type, Rule] = {
    Derivative: _derivative,
    "entrywise": _entrywise,
    "chain": _chain_rule,
    "inverse": _inverse,
}
