"""Moments on a small sample space, probabilities from a joint table, and the normal density."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from derive.evaluation.interpreter import Frame, Interpreter
from derive.evaluation.values import (
    Unevaluable,
    Value,
    as_value,
    entrywise,
    is_array,
    is_matrix,
    product,
    require_equal,
)
from derive.syntax.nodes import Chain, Name, Node, Op, args_of, plain_letter

OUTCOMES = 3  # of one random variable
VARIABLES = 3  # that can be independent


def outcome_of(run: Interpreter, name: str, frame: Frame) -> int:
    """Independent variables each take one digit of the outcome."""
    assert frame.outcome is not None
    if not run.reading.independent:
        return frame.outcome
    order = run.instance.extras.setdefault("random variables", {})
    return frame.outcome // OUTCOMES ** order.setdefault(name, len(order)) % OUTCOMES


def _weights(run: Interpreter) -> Any:
    if "weights" not in run.instance.extras:
        count = len(run.symbols.random)
        if run.reading.independent and count > VARIABLES:
            raise Unevaluable("it has too many independent variables")
        each = run.instance.random.dirichlet(
            np.full(OUTCOMES, 5.0), count if run.reading.independent else 1
        )
        joint = [np.prod(chances) for chances in itertools.product(*each)]
        run.instance.extras["weights"] = joint[:1] if run.is_probe else joint
    return run.instance.extras["weights"]


def moment(run: Interpreter, node: Op, frame: Frame) -> Value:
    weights = _weights(run)
    frames = [frame.changed(outcome=k) for k in range(len(weights))]
    samples = [[run.value(arg, each) for each in frames] for arg in node.args]
    means = [sum(w * value for w, value in zip(weights, own, strict=True)) for own in samples]
    if node.name == "E":
        return means[0]
    triples = zip(weights, samples[0], samples[-1], strict=True)
    return sum(w * product(a - means[0], np.transpose(b - means[-1])) for w, a, b in triples)


def probability(run: Interpreter, node: Op, frame: Frame) -> Value:
    """The arguments are the events asked about, those given, and all variables of the table."""
    asked, given, variables = (args_of(each, "row") for each in node.args)
    names = [each.name for each in variables if isinstance(each, Name)]
    shape = tuple(run.instance.length(("values", name)) for name in names)
    places = [
        [_place(run, event, names, shape, frame) for event in part] for part in (asked, given)
    ]
    if run.is_probe:
        return np.float64(0.5)
    if "joint" not in run.instance.extras:
        run.instance.extras["joint"] = _joint(run, shape)

    def chance(events: list[tuple[int, int]]) -> Any:
        fixed = dict(events)
        is_possible = all(fixed[axis] == value for axis, value in events)
        where = tuple(fixed.get(axis, slice(None)) for axis in range(len(names)))
        return np.sum(run.instance.extras["joint"][where]) * is_possible

    return chance(places[0] + places[1]) / chance(places[1])


def _joint(run: Interpreter, shape: tuple[int, ...]) -> Any:
    table = run.instance.random.uniform(0.2, 1, shape)
    if run.reading.independent:
        factors = np.meshgrid(
            *(run.instance.random.uniform(0.2, 1, n) for n in shape), indexing="ij"
        )
        table = np.prod(factors, axis=0)
    return table / table.sum()


def variable_of(event: Node) -> Name | None:
    """The Y of `Y = y`, the x of `x`, and the C of `C_k`."""
    first = event.parts[0] if isinstance(event, Chain) and event.ops == ("=",) else event
    return first if isinstance(first, Name) else None


def _place(
    run: Interpreter, event: Node, names: list[str], shape: tuple[int, ...], frame: Frame
) -> tuple[int, int]:
    """The axis of the event's variable, and its value: a running index's, else a fixed one."""
    variable = variable_of(event)
    if variable is None:
        raise Unevaluable(f"the event '{event.span.text[:30]}' is not understood")
    axis = names.index(variable.name)
    value = event.parts[1] if isinstance(event, Chain) else variable
    letters = map(plain_letter, (value, *getattr(value, "subscripts", ())))
    index = next((frame.indices[x] for x in letters if x in frame.indices), None)
    if index is not None:
        require_equal(getattr(index, "count", None) or shape[axis], shape[axis])
        return axis, int(index) - 1
    seen = run.instance.extras.setdefault(("values", variable.name), {})
    return axis, seen.setdefault(value, len(seen)) % shape[axis]


def normal_density(run: Interpreter, node: Op, frame: Frame) -> Value:
    point, mean, spread = (run.value(arg, frame) for arg in node.args)
    offset = entrywise(np.subtract, point, mean)
    if is_array(offset) and is_matrix(spread):
        require_equal(*spread.shape)
        require_equal(offset.size, len(spread))
    elif is_array(spread):
        raise Unevaluable("the variance of this density is no number and no matrix")
    if run.is_probe:
        return np.float64(0.5)
    offset = np.ravel(offset)
    covariance = spread if is_array(spread) else spread * np.eye(len(offset))
    volume = np.linalg.det(2 * np.pi * covariance)
    if not volume > 0:
        return np.float64(np.nan)
    return as_value(np.exp(-offset @ np.linalg.solve(covariance, offset) / 2) / np.sqrt(volume))
