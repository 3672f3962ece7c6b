"""Derivatives by central differences, through all definitions, in each layout."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from derive.evaluation import calls
from derive.evaluation.interpreter import Frame, Interpreter
from derive.evaluation.values import Unevaluable, Value, as_entries, as_value, is_array, is_vector
from derive.syntax.nodes import Derivative, Name, Node, Number, Op, args_of

STEPS = (1e-5, 2e-4)  # for a first derivative, and for each of a second
Moved = Callable[[tuple[int, ...], float], Value]  # the value, with one entry moved by a step


def derivative(run: Interpreter, node: Derivative, frame: Frame) -> Value:
    if not node.by:
        raise Unevaluable("it does not say by what it differentiates")
    by, *others = node.by * node.order
    body = replace(node, by=tuple(others), order=1) if others else node.body
    turned = args_of(by, "T", "prime")
    target = (turned or args_of(by, "(") or (by,))[0]
    target = (args_of(target, "call") or (target,))[0]
    if not isinstance(target, Name):
        raise Unevaluable("it differentiates by an expression")
    whole = run.value(by, frame) if args_of(by, "call") else run.entries(target, frame)
    whole = as_entries(whole) if args_of(by, "call") else whole
    places = (
        ()
        if args_of(by, "call")
        else run.places(target.name, whole.shape, target.subscripts, frame)
    )
    if not all(
        isinstance(k, int) and (0 <= k < n or run.is_probe)
        for k, n in zip(places, whole.shape, strict=False)
    ):
        raise Unevaluable("it differentiates by an entry outside the range")

    def moved(place: tuple[int, ...], step: float) -> Value:
        nudge = target.name, (*places, *place), step
        return run.value(body, frame.changed(nudges=(*frame.nudges, nudge)))

    step = STEPS[bool(others or frame.nudges)]
    found = _differences(run, moved, run.value(body, frame), whole.shape[len(places) :], step)
    return np.transpose(found) if turned else found


def slope(run: Interpreter, node: Op, frame: Frame) -> Value:
    """f'(u) or ∇f(u). The arguments are the call, which argument, and the order."""
    head, *typed = args_of(node.args[0], "call")
    position, order = (int(each.value) for each in node.args[1:] if isinstance(each, Number))
    assert isinstance(head, Name)
    values = [run.value(each, frame) for each in typed]

    def at(point: Any, order: int) -> Value:
        if not order:
            return calls.applied(
                run, head, [*values[:position], as_value(point), *values[position + 1 :]], frame
            )

        def moved(place: tuple[int, ...], step: float) -> Value:
            other = np.array(point, float)
            other[place] += step
            return at(other, order - 1)

        step = STEPS[bool(node.args[2] != Number(node.span, 1) or frame.nudges)]
        here = at(point, order - 1)
        found = _differences(run, moved, here, point.shape, step)
        is_of_each = (
            order == 1 and is_vector(here) and here.size == point.size and "'" in node.span.text
        )
        return as_value(np.diag(found)) if is_of_each and not is_vector(found) else found

    return at(as_entries(values[position]), order)


def _differences(
    run: Interpreter, moved: Moved, here: Value, shape: tuple[int, ...], step: float
) -> Value:
    if is_array(here) and shape and (len(shape) > 1 or not is_vector(here)):
        raise Unevaluable("a derivative with more than two axes is not understood")
    if run.is_probe:
        slopes = np.full((*shape, *np.shape(here)), 0.5)
    else:
        each = [
            (moved(place, step) - moved(place, -step)) / (2 * step) for place in np.ndindex(shape)
        ]
        slopes = np.reshape(each, (*shape, *np.shape(here)))
    layout = run.reading.layout
    if not shape or not is_array(here):
        return as_value(slopes).T if shape and layout == "numerator" else as_value(slopes)
    jacobian = slopes.reshape(shape[0], -1).T
    is_square = jacobian.shape[0] == jacobian.shape[1]
    if run.reading.by_entries and is_square and layout == "mixed":
        return as_value(np.diag(jacobian))
    return jacobian.T if layout == "denominator" else jacobian


def is_derivative(node: Node) -> bool:
    return isinstance(node, Derivative) or bool(args_of(node, "slope"))
