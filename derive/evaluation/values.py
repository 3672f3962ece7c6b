"""Numbers, columns, rows and matrices, and the arithmetic that a formula does with them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

Value = Any  # a float, or an array with two axes: a column is n x 1, and a row 1 x n


class Unevaluable(Exception):
    """The formula has no value that the interpreter can find. The message says why."""


class OverBudget(Unevaluable):
    def __init__(self) -> None:
        super().__init__("it is past its budget of steps")


class Mismatch(Exception):
    """Two axes that must be equally long are not."""

    def __init__(self, one: int, other: int) -> None:
        super().__init__(one, other)
        self.lengths = one, other


class ShapeFault(Unevaluable):
    """No choice of sizes makes the shapes fit."""

    def __init__(self, message: str = "its shapes do not fit") -> None:
        super().__init__(message)


class Index(int):
    """The value of a running index. `count` is the length of an axis that it runs over whole."""

    count: int | None = None
    from_zero = False

    @classmethod
    def of(cls, value: int, count: int | None, from_zero: bool = False) -> Index:
        index = cls(value)
        index.count, index.from_zero = count, from_zero
        return index


def is_array(value: Value) -> bool:
    return isinstance(value, np.ndarray) and value.ndim > 0


def is_vector(value: Value) -> bool:
    return is_array(value) and 1 in value.shape


def is_matrix(value: Value) -> bool:
    return is_array(value) and 1 not in value.shape


def as_value(entries: Any) -> Value:
    """Stored entries as a value: one axis makes a column."""
    if not is_array(entries) or entries.size == 1:
        return np.float64(entries.item() if is_array(entries) else entries)
    if entries.ndim > 2:
        raise Unevaluable("an array with more than two axes stands without subscripts")
    return entries[:, None] if entries.ndim == 1 else entries


def as_entries(value: Value) -> Any:
    return value.ravel() if is_vector(value) else np.asarray(value)


def require_equal(one: int, other: int) -> None:
    if one != other:
        raise Mismatch(one, other)


def entrywise(combine: Callable[[Any, Any], Any], left: Value, right: Value) -> Value:
    """A number goes with every entry, and a row is taken for the column beside it."""
    if is_array(left) and is_array(right):
        if is_vector(left) != is_vector(right):
            raise ShapeFault
        if is_vector(left):
            require_equal(left.size, right.size)
            right = right.reshape(left.shape)
        for one, other in zip(left.shape, right.shape, strict=True):
            require_equal(one, other)
    return combine(left, right)


def product(left: Value, right: Value, by_entries: bool = False) -> Value:
    """Two columns give their inner product, or with `by_entries` a column."""
    if not (is_array(left) and is_array(right)):
        return left * right
    if is_vector(left) and is_vector(right) and (left.shape[0] == 1) == (right.shape[0] == 1):
        whole = entrywise(np.multiply, left, right)
        return whole if by_entries else whole.sum()
    if (left.shape[1] == 1) != (right.shape[0] == 1):
        raise ShapeFault
    require_equal(left.shape[1], right.shape[0])
    return as_value(left @ right)


def square(value: Value) -> Any:
    if not is_array(value):
        return np.reshape(value, (1, 1))
    if is_vector(value):
        raise ShapeFault("a vector stands where a square matrix must")
    require_equal(*value.shape)
    return value


def power(base: Value, exponent: Value) -> Value:
    if not is_matrix(base):
        return entrywise(np.power, base * 1.0, exponent)
    matrix = square(base)
    if is_array(exponent) or not np.isfinite(matrix).all() or abs(exponent) > 64:
        raise Unevaluable("this power of a matrix is not understood")
    if exponent == int(exponent):
        is_singular = exponent < 0 and np.linalg.cond(matrix) > 1e9
        return matrix * np.nan if is_singular else np.linalg.matrix_power(matrix, int(exponent))
    values, vectors = np.linalg.eigh(matrix)
    return (
        (vectors * values**exponent) @ vectors.T
        if np.allclose(matrix, matrix.T)
        else matrix * np.nan
    )


def norm(value: Value, which: str) -> Value:
    """`which` is the subscript. With none, a matrix has the Frobenius norm."""
    if which == "2" and is_matrix(value):
        return np.linalg.norm(value, 2) if np.isfinite(value).all() else np.nan
    order = {"": 2.0, "F": 2.0, "infty": np.inf}.get(which) or float(which)
    return np.linalg.norm(np.ravel(value), order)


def _softmax(value: Value) -> Value:
    weights = np.exp(value - np.max(value))
    return weights / (weights.sum(axis=1, keepdims=True) if is_matrix(value) else np.sum(weights))


def _diagonal(value: Value) -> Value:
    return np.diag(value.ravel()) if is_vector(value) else as_value(np.diag(square(value)))


def _eigenvalue(value: Value, place: int) -> Value:
    matrix = square(value)
    return np.linalg.eigvalsh(matrix + matrix.T)[place] / 2 if np.isfinite(matrix).all() else np.nan


FUNCTIONS: dict[str, Callable[[Value], Value]] = {
    "neg": np.negative,
    "ln": np.log,
    "lg": np.log10,
    "exp": np.exp,
    "abs": np.abs,
    "sign": np.sign,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "sqrt": lambda u: power(u, 0.5),
    "pos": lambda u: np.maximum(u, 0),
    "hinge": lambda u: np.maximum(1 - u, 0),
    "softplus": lambda u: np.logaddexp(0, u),
    "sigmoid": lambda u: 1 / (1 + np.exp(-u)),
    "logit": lambda u: np.log(u / (1 - u)),
    "softmax": _softmax,
    "logsumexp": lambda u: np.logaddexp.reduce(np.ravel(u)),
    "T": np.transpose,
    "prime": np.transpose,
    "tr": lambda u: np.trace(square(u)),
    "det": lambda u: np.linalg.det(square(u)),
    "diag": _diagonal,
    "vec": lambda u: as_value(np.ravel(u, order="F")),
    "lambda_min": lambda u: _eigenvalue(u, 0),
    "lambda_max": lambda u: _eigenvalue(u, -1),
}
