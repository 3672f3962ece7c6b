"""Array programs as CVXPY expressions, solved by Clarabel."""

from __future__ import annotations

import math
import operator
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Inequality

from derive_numeric import cvxpy_atoms
from derive_numeric.methods import certificate, functions, inputs, spectra
from derive_numeric.methods.linalg import definiteness
from derive_numeric.program import REDUCTIONS, Array, summands

DRIFT = 5e-7  # an answer that may be off by more than this share is inaccurate


@dataclass(frozen=True)
class Program:
    """Optimise `objective` subject to `array == 0` or `array <= 0` for each constraint."""

    maximise: bool
    objective: Array
    constraints: tuple[tuple[Array, bool], ...]  # with True for an equality
    variables: tuple[Array, ...]
    symmetric: frozenset[str] = frozenset()  # those that are so in their last two axes


@dataclass(frozen=True)
class Solution:
    status: str  # optimal, inaccurate, infeasible, unbounded or failed
    value: float
    variables: dict[str, Any]
    multipliers: list[Any]


def build(program: Program, data: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The CVXPY problem, whose first constraints are the program's, and its variables."""
    translation = _Translation({name: inputs.dense(value) for name, value in data.items()})
    variables = {
        array.detail: _variable(
            array.detail, translation.lengths(array.shape), array.detail in program.symmetric
        )
        for array in program.variables
    }
    translation.values.update(variables)
    sense = cp.Maximize if program.maximise else cp.Minimize
    objective = sense(translation.expression(program.objective))
    sides = [(translation.expression(array), equal) for array, equal in program.constraints]
    constraints = [side == 0 if equal else side <= 0 for side, equal in sides]
    return cp.Problem(objective, constraints + translation.cones), variables


def _variable(name: str, shape: tuple[int, ...], symmetric: bool) -> Any:
    if not symmetric or len(shape) == 2:
        return cp.Variable(shape, name=name, symmetric=symmetric)
    family = cp.Variable(shape, name=name)
    return (family + _taken(family, lambda places: places.swapaxes(-1, -2))) / 2


def solve(program: Program, data: Mapping[str, Any]) -> Solution:
    """Ask for more digits than Clarabel's default, and for fewer where it cannot give them."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        problem, variables = build(program, data)
        status = "failed"
        for tol, stride in ((1e-10, 0.99), (1e-9, 0.8), (1e-8, 0.5)):
            accuracy = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), tol)
            try:
                problem.solve(cp.CLARABEL, warm_start=False, max_step_fraction=stride, **accuracy)
            except (cp.SolverError, ValueError):  # the latter for a coefficient that is not finite
                continue
            status = _STATUSES.get(problem.status, "failed")
            if status == "optimal" and _drift(problem) > DRIFT * max(
                1.0, abs(problem.solution.opt_val)
            ):
                status = "inaccurate"
            if status not in ("inaccurate", "failed"):
                break
    if status not in ("optimal", "inaccurate"):
        return Solution(status, math.nan, {}, [])
    # A variable that nothing mentions has no value; any will do.
    values = {k: np.zeros(v.shape) if v.value is None else v.value for k, v in variables.items()}
    multipliers = [c.dual_value for c in problem.constraints[: len(program.constraints)]]
    # Not `problem.value`, which is infinite at a point that leaves a domain by rounding.
    return Solution(status, float(problem.solution.opt_val), values, multipliers)


def _drift(problem: Any) -> float:
    """How far the value that Clarabel reports may be off, judging by its own point."""
    sides = (c for c in problem.constraints if isinstance(c, Equality | Inequality))
    charged = sum(abs(np.sum(c.dual_value * c.expr.value)) for c in sides if c.size)
    mismatch = abs(problem.objective.value - problem.solution.opt_val)
    return float(charged + (mismatch if np.isfinite(mismatch) else 0.0))


def value_if_feasible(program: Program, values: Mapping[str, Any]) -> float:
    """The objective at a point that meets the constraints up to rounding; else NaN."""
    values = {name: inputs.dense(value) for name, value in values.items()}
    with np.errstate(all="ignore"):
        for array, equal in program.constraints:
            terms = [compute(term, values) for term in summands(array)]
            residual = certificate.equality_residual if equal else certificate.inequality_residual
            violation = residual(*terms)
            if violation.relative(1.0) > 1e-7:
                return math.nan
        return float(compute(program.objective, values))


def compute(array: Array, data: Mapping[str, Any]) -> Any:
    """The value of a program that has no variables."""
    return _Translation(dict(data)).value(array)


_STATUSES = {
    cp.OPTIMAL: "optimal",
    cp.OPTIMAL_INACCURATE: "inaccurate",
    cp.INFEASIBLE: "infeasible",
    cp.UNBOUNDED: "unbounded",
}


class _Translation:
    """NumPy computes whatever depends on data alone, so CVXPY sees the signs of weights."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.values = values
        self.cones: list[Any] = []

    def lengths(self, shape: Sequence[Array]) -> tuple[int, ...]:
        return tuple(int(self.value(size)) for size in shape)

    def expression(self, array: Array) -> Any:
        value = self.value(array)
        return value if isinstance(value, cp.Expression) else cp.Constant(value)

    def value(self, array: Array) -> Any:
        if array.op == "name":
            return self.values[array.detail]
        if array.op == "literal":
            return array.detail
        if array.op == "number":
            whole = math.isfinite(array.detail) and array.detail == int(array.detail) < 2**53
            return int(array.detail) if whole else float(array.detail)
        args = [self.value(arg) for arg in array.args]
        varies = any(isinstance(arg, cp.Expression) for arg in args)
        if array.op in _SHAPING:
            return _SHAPING[array.op](cp if varies else np, array, *args)
        if array.op in REDUCTIONS:
            axes = array.detail[0] if len(array.detail) == 1 else array.detail
            if not varies:
                return _numpy_function(array.op)(args[0], axis=axes)
            return reduce(_CVXPY[array.op], reversed(array.detail), args[0])
        if not varies:
            return _numpy_function(array.detail if array.op == "call" else array.op)(*args)
        if (array.op, array.detail) == ("call", "diagonal"):
            return _taken(args[0], lambda places: functions.diagonal(places, *args[1:]))
        if array.op == "call":
            return cvxpy_atoms.applied(array.detail, self.cones, *args)
        if array.op in _EPIGRAPHS:
            return self.bound(array.op, *_broadcast(args))
        return _CVXPY[array.op](*(args if array.op in _AS_GIVEN else _broadcast(args)))

    def bound(self, op: str, u: Any, t: Any) -> Any:
        """CVXPY has no entrywise perspectives: a new variable stands for the value."""
        shape = np.broadcast_shapes(u.shape, t.shape)
        value = cp.Variable(shape, nonneg=True)
        flat = (self.affine(_flat(each, shape)) for each in (u, t, value))
        self.cones.append(_EPIGRAPHS[op](*flat))
        return value

    def affine(self, operand: Any) -> Any:
        """A cone takes affine entries: bound a convex one from above, a concave one from below."""
        if operand.is_affine():
            return operand
        bound = cp.Variable(operand.shape)
        self.cones.append(operand <= bound if operand.is_convex() else operand >= bound)
        return bound


def _numpy_function(op: str) -> Callable[..., Any]:
    own = (getattr(module, op, None) for module in (functions, inputs, definiteness, spectra))
    return _NUMPY.get(op) or next(filter(None, own), None) or getattr(np, op.removeprefix("np."))


def _broadcast(args: list[Any]) -> list[Any]:
    args = [arg if isinstance(arg, cp.Expression) else np.asarray(arg, float) for arg in args]
    shape = np.broadcast_shapes(*(arg.shape for arg in args))
    return [arg if arg.shape in ((), shape) else _broadcast_to(arg, shape) for arg in args]


def _broadcast_to(value: Any, shape: tuple[int, ...]) -> Any:
    if not isinstance(value, cp.Expression):
        return value * np.ones(shape)
    return _taken(value, lambda places: np.broadcast_to(places, shape))


def _taken(value: Any, rearrange: Callable[[Any], Any]) -> Any:
    """The entries of an expression, rearranged as NumPy would those of an array."""
    places = rearrange(np.arange(value.size).reshape(value.shape))
    return cp.reshape(cp.vec(value, order="C")[places.ravel()], places.shape, order="C")


def _expand(library: Any, array: Array, value: Any) -> Any:
    lengths = iter(np.shape(value))
    return library.reshape(value, tuple(1 if new else next(lengths) for new in array.detail), "C")


def _window(library: Any, array: Array, value: Any, start: int, size: int | None = None) -> Any:
    return value[
        (*[slice(None)] * array.detail, start if size is None else slice(start, start + size))
    ]


def _along(function: Callable[..., Any]) -> Callable[[Any, int], Any]:
    """A reduction along one axis, by way of a matrix, which every CVXPY atom takes."""

    def reduction(value: Any, axis: int) -> Any:
        if value.ndim <= 2:
            return function(value, axis=axis if value.ndim == 2 else None)
        others = [k for k in range(value.ndim) if k != axis]
        rows = cp.reshape(cp.transpose(value, [*others, axis]), (-1, value.shape[axis]), order="C")
        return cp.reshape(function(rows, axis=1), tuple(value.shape[k] for k in others), order="C")

    return reduction


def _of_pair(function: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    """A reduction of two arrays, entry by entry."""

    def joined(*pair: Any) -> Any:
        shape = np.broadcast_shapes(*(each.shape for each in pair))
        rows = cp.vstack([_flat(each, shape) for each in pair])
        return cp.reshape(function(rows, axis=0), shape, order="C")

    return joined


def _flat(value: Any, shape: tuple[int, ...]) -> Any:
    return cp.vec(value if value.shape == shape else _broadcast_to(value, shape), order="C")


def _divide(above: Any, below: Any) -> Any:
    if isinstance(below, cp.Expression):
        return cp.multiply(above, cp.inv_pos(below))
    return cp.multiply(above, 1 / below)


def _huber(u: Any, threshold: Any) -> Any:
    if np.ndim(threshold) == 0:
        return cp.huber(u, float(threshold)) / 2
    return cp.multiply(threshold**2 / 2, cp.huber(cp.multiply(u, 1 / threshold), 1))


def _rotated(u: Any, s: Any, t: Any) -> Any:
    """u^2 <= s t."""
    return cp.SOC(s + t, cp.vstack([2 * u, s - t]), axis=0)


_SHAPING: dict[str, Callable[..., Any]] = {
    "transpose": lambda library, array, value: library.transpose(value, array.detail),
    "broadcast": lambda library, array, value, *shape: _broadcast_to(value, shape),
    "expand": _expand,
    "window": _window,
}
_AS_GIVEN = ("matmul", "quadratic_form", "power")
_EPIGRAPHS: dict[str, Callable[..., Any]] = {
    "quad_over_lin": _rotated,
    "exp_perspective": cp.ExpCone,
    "geometric_mean": lambda u, t, value: _rotated(value, u, t),
}
_NUMPY: dict[str, Callable[..., Any]] = {
    "matmul": operator.matmul,  # which takes sparse matrices too
    "add": lambda *terms: sum(terms),
    "multiply": lambda *factors: math.prod(factors),
    "negate": operator.neg,
    "keyword": lambda value: value,  # each stands in its parameter's position
    "power": np.float_power,
    "quadratic_form": lambda v, matrix: np.sum((v @ matrix) * v),
    **{"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal},
    **{"==": np.equal, "!=": np.not_equal, "&": np.logical_and, "|": np.logical_or},
}
_CVXPY: dict[str, Callable[..., Any]] = {
    "add": lambda *terms: reduce(operator.add, terms),
    "negate": operator.neg,
    "multiply": lambda *factors: reduce(cp.multiply, factors),
    "divide": _divide,
    "matmul": operator.matmul,
    "power": cp.power,
    # Through the square root, so that rounding in a semidefinite matrix does no harm.
    "quadratic_form": lambda v, M: cp.sum_squares(v @ functions.matrix_power((M + M.T) / 2, 0.5)),
    "abs": cp.abs,
    "exp": cp.exp,
    "log": cp.log,
    "sqrt": cp.sqrt,
    "maximum": cp.maximum,
    "minimum": cp.minimum,
    "logistic": cp.logistic,
    "hypot": _of_pair(cp.norm),
    "logaddexp": _of_pair(cp.log_sum_exp),
    "huber": _huber,
    "xlogx": lambda u: -cp.entr(u),
    "relative_entropy": cp.rel_entr,
    "sum": _along(cp.sum),
    "max": _along(cp.max),
    "min": _along(cp.min),
    "norm": _along(cp.norm),
    "logsumexp": _along(cp.log_sum_exp),
}
