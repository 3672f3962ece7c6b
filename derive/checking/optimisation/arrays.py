"""Index expressions as NumPy broadcasts, for the many evaluations of a search.

Every array has a leading batch axis. Complex values pass through, with branches taken on the real
part, so that a complex step gives exact derivatives.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from sympy import Expr, Symbol

from derive.algebra import (
    Cases,
    Condition,
    Entry,
    Index,
    MatrixPower,
    MaxOver,
    Range,
    Sum,
    free_indices,
    members,
    opened,
)
from derive.algebra.evaluate import COMPARISONS
from derive.checking.optimisation.stand_ins import concrete
from derive.errors import InputError

Point = Mapping[str, Any]  # arrays and sizes, by name
Order = tuple[Index, ...]
ZERO = 1e-7  # what is nearer to a kink than this lies on it
SINGULAR = 1e8  # a condition number


class Frame:
    """The values of all symbols."""

    def __init__(self, point: Point) -> None:
        self.point = point
        self.values = {name: np.asarray(value, float)[None] for name, value in point.items()}
        self.ranges: dict[Range, range] = {}

    def members(self, index: Index) -> range:
        if index.range not in self.ranges:
            self.ranges[index.range] = members(index.range, self.point)
        return self.ranges[index.range]

    def shape(self, order: Order) -> tuple[int, ...]:
        return tuple(len(self.members(index)) for index in order)

    def batch(self, expr: Expr, order: Order = ()) -> np.ndarray:
        """The values along the batch and then along `order`."""
        with np.errstate(all="ignore"):
            return _full(_compiled(concrete(expr), order)(self), self, order)

    def value(self, expr: Expr, order: Order = ()) -> np.ndarray:
        return self.batch(expr, order)[0]


Compiled = Callable[[Frame], np.ndarray]


def _full(array: np.ndarray, frame: Frame, order: Order) -> np.ndarray:
    shape = (len(array), *frame.shape(order))
    return array if array.shape == shape else np.broadcast_to(array, shape)


def _positive(u: np.ndarray) -> np.ndarray:
    return np.where(u.real >= 0, u, np.nan)


def _abs(u: np.ndarray) -> np.ndarray:
    return u * np.sign(u.real)


FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "Add": lambda *terms: reduce(operator.add, terms),
    "Mul": lambda *factors: reduce(operator.mul, factors),
    "Pow": lambda u, p: np.where(p == np.round(p), u, _positive(u)) ** p,
    "exp": np.exp,
    "log": lambda u: np.log(_positive(u)),
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "Abs": _abs,
    "Max": lambda *parts: reduce(lambda u, v: np.where(u.real < v.real, v, u + 0 * v), parts),
    "Sign": lambda u: np.sign(u.real) * (abs(u.real) > ZERO),
    "Nonzero": lambda u: 1.0 * (abs(u.real) > ZERO),
    "Delta": lambda u, v: 1.0 * (u == v),
    "Huber": lambda u, d: np.where(abs(u.real) <= d.real, u * u / 2, d * (_abs(u) - d / 2)),
}


@lru_cache(20_000)
def _compiled(expr: Expr, order: Order) -> Compiled:
    if isinstance(expr, Index):
        return _placed(lambda frame: np.array([frame.members(expr)], float), (expr,), order)
    if isinstance(expr, Symbol | Entry):
        name, indices = (expr.base.name, expr.indices) if expr.args else (expr.name, ())
        return _placed(lambda frame: frame.values[name], indices, order)
    if not expr.args:
        constant = np.full((1,) * (len(order) + 1), float(expr) if expr.is_real else np.nan)
        return lambda _: constant
    if isinstance(expr, Sum | MaxOver):
        return _placed(_reduction(expr), free_indices(expr), order)
    if isinstance(expr, MatrixPower):
        return _placed(_matrix_power(expr), (*free_indices(expr.matrix), *expr.indices), order)
    if isinstance(expr, Cases):
        return _cases(expr, order)
    if isinstance(expr, Condition):
        left, right = _compiled(expr.left, order), _compiled(expr.right, order)
        compare = COMPARISONS[expr.op]
        return lambda frame: np.asarray(compare(np.round((left(frame) - right(frame)).real, 9), 0))
    if type(expr).__name__ not in FUNCTIONS:
        raise InputError(f"the function {type(expr).__name__} cannot be evaluated")
    parts = [_compiled(arg, order) for arg in expr.args]
    if expr.is_Pow and expr.exp.is_Integer:
        power = int(expr.exp)
        return lambda frame: parts[0](frame) ** power
    function = FUNCTIONS[type(expr).__name__]
    return lambda frame: function(*[part(frame) for part in parts])


def _placed(compute: Compiled, own: Order, order: Order) -> Compiled:
    """An array along `own`, laid along `order`."""
    if own == order:
        return compute
    source = [0, *(order.index(index) + 1 for index in own)]
    target = sorted(set(source))
    spread = tuple(slice(None) if k in source else None for k in range(len(order) + 1))
    if source == target:
        return lambda frame: compute(frame)[spread]
    return lambda frame: np.einsum(compute(frame), source, target)[spread]


def _reduction(expr: Sum | MaxOver) -> Compiled:
    outer = free_indices(expr)
    order = (*outer, *expr.indices)
    body, axes = _compiled(expr.body, order), tuple(range(len(outer) + 1, len(order) + 1))
    if isinstance(expr, Sum):
        return lambda frame: _full(body(frame), frame, order).sum(axes)
    return lambda frame: _full(body(frame), frame, order).max(axes, initial=-np.inf)


def _matrix_power(expr: MatrixPower) -> Compiled:
    body, indices = opened(expr.matrix)
    order = (*free_indices(expr.matrix), *indices)
    entries = _compiled(body, order)

    def compute(frame: Frame) -> np.ndarray:
        matrix = _full(entries(frame), frame, order)
        if not np.isfinite(matrix).all() or not np.all(np.linalg.cond(matrix.real) < SINGULAR):
            return matrix * np.nan
        if expr.power == -1:
            return np.linalg.inv(matrix)
        roots, vectors = np.linalg.eigh(matrix.real)
        return (vectors * roots[..., None, :] ** float(expr.power)) @ vectors.swapaxes(-1, -2)

    return compute


def _cases(expr: Cases, order: Order) -> Compiled:
    branches = [
        (_compiled(value, order), [_compiled(test, order) for test in tests])
        for value, tests in reversed(expr.branches)
    ]

    def compute(frame: Frame) -> np.ndarray:
        result = np.array(np.nan)
        for value, tests in branches:
            holds = reduce(operator.and_, (test(frame) for test in tests), True)
            result = np.where(holds, value(frame), result)
        return result

    return compute
