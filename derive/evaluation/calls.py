"""The value of a function that the text defines, or only names."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from derive.evaluation import stand_ins
from derive.evaluation.interpreter import Frame, Interpreter, nudged
from derive.evaluation.values import Unevaluable, Value, as_entries, as_value, is_array
from derive.semantics.patterns.definitions import Definition
from derive.syntax.nodes import Name, Op, Reduce, args_of, is_op, names_in, plain_letter, walk

OF_ARRAYS = ("T", "prime", "||", "inner", "tr", "det", "pick", "cdot", "|")


def call(run: Interpreter, node: Op, frame: Frame) -> Value:
    head, *arguments = node.args
    assert isinstance(head, Name)
    defined = run.symbols.definitions.get(head.name)
    if defined and len(defined.parameters) != len(arguments):
        return run.value(head, frame)  # L(w, b) for an L that was defined with no list, or another
    if defined and any(each.subscripts for each in defined.parameters):
        return run.value(defined.applied(head, tuple(arguments)), run.deeper(frame))
    value = applied(run, head, [run.value(each, frame) for each in arguments], frame, arguments)
    return as_value(nudged(as_entries(value), head.name, frame)) if frame.nudges else value


def applied(
    run: Interpreter,
    head: Name,
    values: Sequence[Value],
    frame: Frame,
    typed: Sequence[object] = (),
) -> Value:
    """`typed` are the arguments as they were written, if they are not moved."""
    defined = run.symbols.definitions.get(head.name)
    family = [run.whole_number(part, frame) for part in head.subscripts]
    if defined is None:
        key = head.name, *map(int, family)
        if run.reading.by_entries and not values[1:]:
            return stand_ins.increasing_function(run.instance, key, values[0])
        if "map" in getattr(run.instance.traits.get(head.name), "kinds", ()):
            shape = (run.instance.length((head.name, "image")),)
            return as_value(stand_ins.smooth_map(run.instance, key, values, shape))
        return stand_ins.convex_function(run.instance, key, values)
    if len(defined.parameters) != len(values):
        raise Unevaluable(f"{head.name} is defined with other arguments")
    if not values[1:] and is_array(values[0]) and _is_of_numbers(defined, run):
        if run.is_probe:
            return values[0]
        each = [applied(run, head, [entry], frame) for entry in values[0].flat]
        return np.reshape(each, values[0].shape)
    letters = dict(zip(map(plain_letter, defined.head.subscripts), family, strict=False))
    pairs = zip(defined.parameters, values, strict=True)
    bound = {
        p.name: as_entries(value)
        for p, value in pairs
        if p not in typed or typed.index(p) != defined.parameters.index(p)
    }
    inner = run.deeper(frame.at(**letters))
    if bound:  # a nudge has reached the arguments already
        kept = tuple(nudge for nudge in frame.nudges if nudge[0] not in bound)
        inner = inner.changed(bound={**frame.bound, **bound}, nudges=kept)
    return run.value(defined.body, inner)


def _is_of_numbers(defined: Definition, run: Interpreter) -> bool:
    """Whether it is a function of one number, to be applied to each entry of an array."""
    (parameter,) = defined.parameters
    others = [name for name in names_in(defined.body) if name != parameter]
    heads = {
        getattr(args_of(each, "call")[0], "name", "")
        for each in walk(defined.body)
        if is_op(each, "call")
    }
    has_arrays = any(
        is_op(each, *OF_ARRAYS) or isinstance(each, Reduce) for each in walk(defined.body)
    )
    return not (
        has_arrays
        or heads
        or any(name.subscripts or run.symbols.ranks.get(name.name) for name in others)
    )


def inverse(run: Interpreter, node: Op, frame: Frame) -> Value:
    """Of a monotone function of one number, by bisection."""
    head, argument = node.args[0], node.args[-1]
    if not isinstance(head, Name):
        raise Unevaluable("this inverse is not understood")
    target, low, high = run.value(argument, frame), -30.0, 30.0
    if run.is_probe or is_array(target):
        return target
    ends = [applied(run, head, [np.float64(end)], frame) for end in (low, high)]
    if not min(ends) < target < max(ends):
        return np.float64(np.nan)
    for _ in range(50):
        middle = np.float64(low + high) / 2
        is_below = (applied(run, head, [middle], frame) < target) == (ends[0] < ends[1])
        low, high = (middle, high) if is_below else (low, middle)
    return np.float64(low)
