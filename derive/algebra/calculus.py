"""Derivatives by one entry of an array, at symbolic sizes."""

from __future__ import annotations

from sympy import Add, Expr, Function, Mul, S, Symbol, log

from derive.algebra.binding import at, avoiding, base_of, free_indices, mentions, opened
from derive.algebra.nodes import (
    Abs,
    Apply,
    Cases,
    Condition,
    Delta,
    Determinant,
    Entry,
    Huber,
    MatrixPower,
    Max,
    MaxOver,
    Nonzero,
    Over,
    Product,
    Sign,
    Sum,
)
from derive.algebra.sums import total


def derivative(expr: Expr, target: Expr) -> Expr:
    """d expr / d target, for a scalar or an entry such as w_k. Valid away from kinks."""
    if not mentions(expr, [base_of(target)]) or isinstance(expr, Sign | Nonzero):
        return S.Zero
    if isinstance(expr, Symbol):
        return S.One
    if isinstance(expr, Entry):
        return Mul(*map(Delta, expr.indices, target.indices))
    if isinstance(expr, Sum | MaxOver):
        array = avoiding(expr.args[0], free_indices(target))
        slope = derivative(array.body, target)
        if isinstance(expr, MaxOver):
            slope *= Cases((1, Condition(array.body, ">=", expr)), (0,))
        return total(slope, *array.indices)
    if isinstance(expr, Cases):
        return Cases(*((derivative(value, target), *when) for value, when in expr.branches))
    if isinstance(expr, Apply):
        return Add(*(_through_operand(expr, k, target) for k in range(len(expr.operands))))
    if isinstance(expr, MatrixPower):
        return _of_inverse(expr, target)
    if isinstance(expr, Determinant):
        body, (r, c) = opened(expr.matrix)
        return expr * total(MatrixPower(expr.matrix, -1, c, r) * derivative(body, target), r, c)
    if isinstance(expr, Product):
        body, indices = opened(expr.args[0])
        return expr * total(derivative(body, target) / body, *indices)
    slopes = {k: derivative(arg, target) for k, arg in enumerate(expr.args)}
    return Add(*(_partial(expr, k) * slope for k, slope in slopes.items() if slope != 0))


def _partial(expr: Expr, k: int) -> Expr:
    """The derivative of a scalar function by its k-th argument."""
    arg, others = expr.args[k], expr.args[:k] + expr.args[k + 1 :]
    if expr.is_Add:
        return S.One
    if expr.is_Mul:
        return Mul(*others)
    if expr.is_Pow:
        return expr * log(expr.base) if k else expr.exp * expr.base ** (expr.exp - 1)
    if isinstance(expr, Abs):
        return Sign(arg)
    if isinstance(expr, Max):
        return Cases((1, *(Condition(arg, ">", other) for other in others)), (0,))
    if isinstance(expr, Huber):
        u, width = expr.args
        return Max(0, Abs(u) - width) if k else Max(-width, -Max(-u, -width))
    if isinstance(expr, Function):
        return expr.fdiff(k + 1)
    raise NotImplementedError(f"no derivative of {type(expr).__name__}")


def _through_operand(call: Apply, k: int, target: Expr) -> Expr:
    operand = call.operands[k]
    body, indices = opened(operand) if isinstance(operand, Over) else (operand, ())
    partial = Apply(call.name, call.operands, (*call.partials, (k, *indices)))
    return total(partial * derivative(body, target), *indices)


def _of_inverse(expr: MatrixPower, target: Expr) -> Expr:
    """d(M^-1) = -M^-1 (dM) M^-1."""
    if expr.power != -1:
        raise NotImplementedError("no derivative of a root of a matrix")
    (i, j), (r, c) = expr.indices, (index.fresh() for index in expr.matrix.indices)
    left, right = MatrixPower(expr.matrix, -1, i, r), MatrixPower(expr.matrix, -1, c, j)
    return -total(left * derivative(at(expr.matrix, (r, c)), target) * right, r, c)
