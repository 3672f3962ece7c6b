"""The rule by which the interpreter evaluates each kind of node."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from derive.evaluation import calls, derivatives, extrema, probability
from derive.evaluation.interpreter import Frame, Interpreter
from derive.evaluation.values import (
    FUNCTIONS,
    ShapeFault,
    Unevaluable,
    Value,
    as_entries,
    as_value,
    entrywise,
    is_array,
    is_matrix,
    is_vector,
    norm,
    power,
    product,
    require_equal,
)
from derive.syntax.nodes import (
    Derivative,
    Name,
    Node,
    Number,
    Op,
    Optimum,
    Piecewise,
    Reduce,
    Unreadable,
    args_of,
)

Rule = Callable[[Interpreter, Any, Frame], Value]


def _arguments(run: Interpreter, node: Op, frame: Frame) -> list[Value]:
    return [run.value(arg, frame) for arg in node.args]


def _folding(combine: Callable[[Any, Any], Any]) -> Rule:
    return lambda run, node, frame: reduce(
        lambda a, b: entrywise(combine, a, b), _arguments(run, node, frame)
    )


def _product(run: Interpreter, node: Op, frame: Frame) -> Value:
    """From the right, so that x y^T z needs no matrix, and a product by entries comes last."""
    values = _arguments(run, node, frame)
    if run.reading.by_entries:
        return reduce(lambda right, left: product(left, right, True), reversed(values))
    return reduce(product, values)


def _quotient(run: Interpreter, node: Op, frame: Frame) -> Value:
    above, below = _arguments(run, node, frame)
    if is_matrix(below):
        raise Unevaluable("it divides by a matrix")
    return entrywise(np.divide, above, below)


def _power(run: Interpreter, node: Op, frame: Frame) -> Value:
    exponent = run.value(node.args[1], frame)
    if len(inside := args_of(node.args[0], "|")) == 1 and is_vector(
        base := run.value(inside[0], frame)
    ):
        return norm(base, "") ** exponent
    base = run.value(node.args[0], frame)
    if run.is_probe and is_matrix(base):
        require_equal(*base.shape)
        return base
    if is_vector(base) and not run.reading.by_entries and not is_array(exponent) and exponent == 2:
        return product(base, base)
    return power(base, exponent)


def _function(run: Interpreter, node: Op, frame: Frame) -> Value:
    if node.args[1:]:
        raise Unevaluable(f"this use of {node.name} is not understood")
    value = run.value(node.args[0], frame)
    if (
        run.is_probe
        and node.name in ("sqrt", "det", "lambda_min", "lambda_max")
        and is_matrix(value)
    ):
        require_equal(*value.shape)
        return value if node.name == "sqrt" else np.float64(0.5)
    return FUNCTIONS[node.name](value)


def _logarithm(run: Interpreter, node: Op, frame: Frame) -> Value:
    value, *base = _arguments(run, node, frame)
    return np.log(value) / np.log(base[0] if base else run.reading.log_base)


def _bars(run: Interpreter, node: Op, frame: Frame) -> Value:
    inside, *below = node.args
    if (
        node.name == "|"
        and isinstance(inside, Name)
        and ("set", inside.name) in run.instance.sizes.numbers
    ):
        return np.float64(
            run.subset(inside, run.instance.length(("set", inside.name)), frame).sum()
        )
    value = run.value(inside, frame)
    if node.name == "|" and not below:
        return _function(run, Op(node.span, "det" if is_matrix(value) else "abs", (inside,)), frame)
    which = "".join(
        str(float(x.value)) if isinstance(x, Number) else getattr(x, "name", "?") for x in below
    )
    if which not in ("", "F", "infty") and not all(isinstance(x, Number) for x in below):
        raise Unevaluable("this norm is not understood")
    return np.float64(0.5) if run.is_probe else norm(value, which.removesuffix(".0"))


def _brackets(run: Interpreter, node: Op, frame: Frame) -> Value:
    """A list is a column."""
    if not node.args[1:]:
        return run.value(node.args[0], frame)
    return _matrix(
        run, Op(node.span, "matrix", tuple(Op(a.span, "row", (a,)) for a in node.args)), frame
    )


def _matrix(run: Interpreter, node: Op, frame: Frame) -> Value:
    cells = [
        [np.atleast_2d(run.value(cell, frame)) for cell in args_of(row, "row")] for row in node.args
    ]
    try:
        return as_value(np.block(cells))
    except ValueError:
        raise ShapeFault("the blocks of a matrix do not fit") from None


def _inner(run: Interpreter, node: Op, frame: Frame) -> Value:
    return np.sum(entrywise(np.multiply, *_arguments(run, node, frame)))


def _constant(run: Interpreter, node: Op, frame: Frame) -> Value:
    count = run.instance.length((node.name, node.span.start))
    return np.ones((count, 1)) if node.name == "ones" else np.eye(count)


def _delta(run: Interpreter, node: Op, frame: Frame) -> Value:
    return np.float64(run.link_holds(node.args[0], "=", node.args[1], frame))


def _indicator(run: Interpreter, node: Op, frame: Frame) -> Value:
    return np.float64(run.all_hold(node.args, frame))


def _pick(run: Interpreter, node: Op, frame: Frame) -> Value:
    return run.picked("", as_entries(run.value(node.args[0], frame)), node.args[1:], frame)


def _binomial(run: Interpreter, node: Op, frame: Frame) -> Value:
    whole = [1 if run.is_probe else run.whole_number(arg, frame) for arg in node.args]
    if not 0 <= min(whole) <= max(whole) < 170:
        return np.float64(np.nan)
    return np.float64(math.comb(*whole) if node.name == "binom" else math.factorial(*whole))


def _reduction(run: Interpreter, node: Reduce, frame: Frame) -> Value:
    values = [run.value(node.body, each) for each in run.frames(node, frame)]
    if not node.over:
        return np.sum(values[0])
    if node.name == "array":
        count = run.range_of(node.over[0].letters[0], node.over[0], frame)[0].count or 1
        rows = np.array([as_entries(value) for value in values * (count if run.is_probe else 1)])
        return as_value(rows.T if all(is_vector(v) and v.shape[1] == 1 for v in values) else rows)
    combine, empty = REDUCTIONS[node.name]
    return reduce(lambda a, b: entrywise(combine, a, b), values) if values else np.float64(empty)


def _cases(run: Interpreter, node: Piecewise, frame: Frame) -> Value:
    if run.is_probe:
        for test in (test for tests in node.conditions for test in tests.args):
            run.holds(test, frame)
        return max((run.value(value, frame) for value in node.values), key=np.size)
    for value, tests in zip(node.values, node.conditions, strict=True):
        if all(run.holds(test, frame) for test in tests.args):
            return run.value(value, frame)
    raise Unevaluable("none of its cases applies to some values")


def _unreadable(run: Interpreter, node: Unreadable, frame: Frame) -> Value:
    raise Unevaluable(node.error.message)


REDUCTIONS = {
    "sum": (np.add, 0.0),
    "prod": (np.multiply, 1.0),
    "max": (np.maximum, np.nan),
    "min": (np.minimum, np.nan),
}
RULES: dict[str | type[Node], Rule] = {
    **dict.fromkeys(FUNCTIONS, _function),
    **dict.fromkeys(("*", "cdot", "times"), _product),
    **dict.fromkeys(("(", "[", "{"), _brackets),
    **dict.fromkeys(("|", "||"), _bars),
    **dict.fromkeys(("ones", "identity"), _constant),
    **dict.fromkeys(("binom", "factorial"), _binomial),
    **dict.fromkeys(("E", "Var", "Cov"), probability.moment),
    "+": _folding(np.add),
    "odot": _folding(np.multiply),
    "max": _folding(np.maximum),
    "min": _folding(np.minimum),
    "otimes": lambda run, node, frame: as_value(np.kron(*_arguments(run, node, frame))),
    "/": _quotient,
    "^": _power,
    "log": _logarithm,
    "matrix": _matrix,
    "inner": _inner,
    "delta": _delta,
    "indicator": _indicator,
    "pick": _pick,
    "infty": lambda run, node, frame: np.float64(np.inf),
    "pi": lambda run, node, frame: np.float64(np.pi),
    "call": calls.call,
    "inverse": calls.inverse,
    "slope": derivatives.slope,
    "P": probability.probability,
    "normal": probability.normal_density,
    Reduce: _reduction,
    Piecewise: _cases,
    Derivative: derivatives.derivative,
    Optimum: extrema.optimum,
    Unreadable: _unreadable,
}
