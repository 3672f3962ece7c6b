"""Index expressions as array programs."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial, reduce
from typing import Any

from sympy import Add, Expr, Mul, Pow, S, Symbol, exp, log

from derive import algebra
from derive.algebra import (
    Delta,
    Index,
    Over,
    Semidefinite,
    Sum,
    free_indices,
    fresh_index,
    opened,
    upto,
)
from derive.errors import InputError
from derive.lowering.tensors import (
    Tensor,
    contracted,
    entrywise,
    joint_indices,
    product,
    reduced,
    sum_of,
)
from derive_numeric import program
from derive_numeric.program import Array


def lower(expr: Expr, indices: Sequence[Index] = (), full: bool = True) -> Array:
    """The array with one axis for each index. Unless `full`, it may only broadcast to that."""
    return laid_out(tensor(S(expr)), indices, full)


def laid_out(value: Tensor, indices: Sequence[Index], full: bool = True) -> Array:
    if stray := set(value.indices) - set(indices):
        raise ValueError(f"the indices {stray} have no axis")
    array = value.along(indices)
    return program.broadcast(array, shape_of(indices)) if full else array


def shape_of(indices: Sequence[Index]) -> tuple[Array, ...]:
    return tuple(tensor(index.range.size).array for index in indices)


def tensor(expr: Expr) -> Tensor:
    """The expression as an array over its free indices."""
    if expr.is_Number or expr.is_NumberSymbol:
        return Tensor(_number(expr))
    if isinstance(expr, Index):
        ends = (lower(expr.range.first), lower(expr.range.last + 1))
        return Tensor(program.call("np.arange", *ends, shape=shape_of([expr])), (expr,))
    if isinstance(expr, Symbol):
        return Tensor(program.name(expr.name))
    if type(expr) not in _RULES:
        raise InputError(f"a solver cannot compute {type(expr).__name__} yet")
    return _RULES[type(expr)](expr)


def applied(op: str, *operands: Tensor) -> Tensor:
    return entrywise(partial(program.elementwise, op), *operands)


def summed(factors: Sequence[Tensor], indices: Sequence[Index]) -> Tensor:
    """The sum of a product. An index that no factor has multiplies it by its range's size."""
    present = joint_indices(factors)
    counts = [tensor(i.range.size) for i in indices if i not in present]
    return contracted([*factors, *counts], [i for i in indices if i in present])


def over_all(op: str, value: Tensor, indices: Sequence[Index]) -> Tensor:
    order = tuple(dict.fromkeys([*value.indices, *indices]))
    return reduced(op, Tensor(laid_out(value, order), order), indices)


def _number(value: Expr) -> Array:
    if value.is_Rational:
        return program.number(Fraction(value.p, value.q))
    return program.number(float(value))


def _entry(expr: Any) -> Tensor:
    return _labelled(program.name(expr.base.name, shape_of(expr.indices)), expr.indices)


def _labelled(array: Array, indices: Sequence[Index]) -> Tensor:
    """An index that stands twice picks a diagonal."""
    for second, index in enumerate(indices):
        if (first := indices.index(index)) < second:
            rest = (*(i for k, i in enumerate(indices) if k not in (first, second)), index)
            axes = program.number(first), program.number(second)
            return _labelled(program.call("diagonal", array, *axes, shape=shape_of(rest)), rest)
    return Tensor(array, tuple(indices))


def factors_of(expr: Expr) -> list[Tensor]:
    """The factors of a product, with those joined that would overflow or give 0 * inf apart."""
    rest, joined = list(Mul.make_args(expr)), []
    for factor in Mul.make_args(expr):
        if factor not in rest:
            continue
        if isinstance(factor, log) and factor.args[0] in rest:
            partner, value = factor.args[0], applied("xlogx", tensor(factor.args[0]))
        elif factor.is_Pow and factor.exp == -1 and (found := _share(factor.base, rest)):
            partner, value = found
        else:
            continue
        rest = [other for other in rest if other not in (factor, partner)]
        joined.append(value)
    return [*map(tensor, rest), *joined]


def _share(below: Expr, others: list[Expr]) -> tuple[Expr, Tensor] | None:
    """exp(u) / (1 + exp(u)) or exp(u) / sum exp(v), if `others` has the numerator."""
    for above in (other for other in others if isinstance(other, exp)):
        if below == 1 + above:
            return above, applied("sigmoid", tensor(above.args[0]))
        if isinstance(below, Sum) and isinstance(below.body, exp):
            difference = entrywise(program.subtract, tensor(above.args[0]), tensor(log(below)))
            return above, applied("exp", difference)
    return None


def _sum(expr: Any) -> Tensor:
    body, indices = opened(expr.args[0])
    return _sum_over(body, indices)


def _sum_over(body: Expr, indices: Sequence[Index]) -> Tensor:
    for factor in Mul.make_args(body):
        # Term by term, a delta is a slice or a sparse product; in a bracket, a dense matrix.
        if factor.is_Add and any(
            isinstance(f, Delta) for t in factor.args for f in Mul.make_args(t)
        ):
            return sum_of([_sum_over(body / factor * term, indices) for term in factor.args])
    picked = _picked(body, indices)
    if picked is not None:
        return picked
    factors, queue, bound = [], list(Mul.make_args(body)), list(indices)
    while queue:
        factor = queue.pop(0)
        # Open an inner sum with two free indices: it may be a Gram matrix that is never needed.
        if isinstance(factor, Sum) and len(free_indices(factor)) > 1 and body != factor:
            inner, more = opened(factor.args[0])
            queue, bound = [*queue, *Mul.make_args(inner)], [*bound, *more]
        else:
            factors.append(factor)
    return summed(factors_of(Mul(*factors)), bound)


def _picked(body: Expr, indices: Sequence[Index]) -> Tensor | None:
    """sum_j delta(i + 1, j) x_j as a slice of x, where it stays within the range of j."""
    delta, rest = body.as_independent(Delta, as_Add=False)[::-1]
    if len(indices) != 1 or not isinstance(delta, Delta) or indices[0] not in delta.args:
        return None
    (j,), (place,) = indices, set(delta.args) - set(indices)
    running = free_indices(place)
    if j not in free_indices(rest) or len(running) > 1 or algebra.uses(rest, running):
        return None
    first, last = (
        algebra.reindex(place, {i: getattr(i.range, end) for i in running})
        for end in ("first", "last")
    )
    if running:
        shifted = not free_indices(place - running[0])
        inside = shifted and (first - j.range.first).is_nonnegative
        inside = inside and (j.range.last - last).is_nonnegative
    else:
        inside = place in (j.range.first, j.range.last)
    if not inside:
        return None
    value = tensor(rest)
    axis, size = value.indices.index(j), shape_of(running)[0] if running else None
    array = program.window(value.array, axis, lower(first - j.range.first), size)
    return Tensor(array, value.indices[:axis] + running + value.indices[axis + 1 :])


def _delta(expr: Expr) -> Tensor:
    indices = free_indices(expr)
    for row, column in (indices, indices[::-1]) if len(indices) == 2 else ():
        offset = column - row - (expr.args[0] - expr.args[1])
        if not free_indices(offset):
            offset += row.range.first - column.range.first
            shape = shape_of((row, column))
            ones = program.call("shift", *shape, lower(offset), shape=shape)
            return Tensor(program.call("dense", ones, shape=shape), (row, column))
    same = applied("==", *map(tensor, expr.args))
    return applied("where", same, Tensor(program.ONE), Tensor(program.ZERO))


def _power(expr: Pow) -> Tensor:
    base, exponent = expr.args
    if exponent == -1 and isinstance(base - 1, exp):
        return applied("sigmoid", tensor(-(base - 1).args[0]))
    if exponent.is_negative:
        return entrywise(program.divide, Tensor(program.ONE), tensor(base**-exponent))
    if exponent != S.Half:
        return entrywise(program.power, tensor(base), tensor(exponent))
    if isinstance(base, Sum) and base.body.is_Pow and base.body.exp == 2:
        return over_all("norm", tensor(base.body.base), base.indices)
    return applied("sqrt", tensor(base))


def _log(expr: log) -> Tensor:
    (inner,) = expr.args
    if isinstance(inner - 1, exp):
        return applied("logistic", tensor((inner - 1).args[0]))
    if isinstance(inner, Sum) and isinstance(inner.body, exp):
        return over_all("logsumexp", tensor(inner.body.args[0]), inner.indices)
    return applied("log", tensor(inner))


def largest(*operands: Tensor) -> Tensor:
    return reduce(partial(applied, "maximum"), operands)


def _cases(expr: Any) -> Tensor:
    result = Tensor(program.number(math.nan))
    for value, conditions in reversed(expr.branches):
        if conditions:
            holds = reduce(partial(applied, "&"), map(tensor, conditions))
            result = applied("where", holds, tensor(value), result)
        else:
            result = tensor(value)
    return result


def _matrix_power(expr: Any) -> Tensor:
    family = free_indices(expr.matrix)
    matrix = lower(expr.matrix.body, (*family, *expr.matrix.indices))
    function = "matrix_powers" if family else "matrix_power"
    power = program.call(function, matrix, lower(expr.power), shape=matrix.shape)
    return _labelled(power, (*family, *expr.indices))


def of_arrays(function: str, *arrays: Over) -> Tensor:
    """A function of whole arrays. The axes of any free indices go in front."""
    family = tuple(dict.fromkeys(i for array in arrays for i in free_indices(array)))
    operands = [lower(array.body, (*family, *array.indices)) for array in arrays]
    return Tensor(program.call(function, *operands, shape=shape_of(family)), family)


def blocks_of(
    matrix: Semidefinite, change: Callable[[Array], Array] = lambda block: block
) -> list[Array]:
    """Each block with two axes, after those of the free indices."""
    family, found = free_indices(matrix), []
    for rows, blocks in zip(matrix.axes, matrix.grid, strict=True):
        for columns, block in zip(matrix.axes, blocks, strict=True):
            own = iter(block.indices)
            axes = (next(own) if axis else fresh_index(upto(1)) for axis in (rows, columns))
            order = (*family, *axes)
            found.append(
                program.broadcast(change(lower(block.body, order, full=False)), shape_of(order))
            )
    return found


def joined(blocks: Sequence[Array]) -> Array:
    return program.call("block_matrix", *blocks) if blocks[1:] else blocks[0]


def _least_eigenvalue(expr: Semidefinite) -> Tensor:
    family = free_indices(expr)
    return Tensor(
        program.call("lambda_min", joined(blocks_of(expr)), shape=shape_of(family)), family
    )


def _decomposition(expr: Any) -> Tensor:
    family = free_indices(expr.matrix)
    matrix, indices = (
        lower(expr.matrix.body, (*family, *expr.matrix.indices)),
        (*family, *expr.indices),
    )
    return _labelled(program.call(expr.part, matrix, shape=shape_of(indices)), indices)


def _product_over(expr: Any) -> Tensor:
    family = free_indices(expr)
    axes = program.literal(tuple(range(-len(expr.indices), 0)))
    entries = lower(expr.body, (*family, *expr.indices))
    return Tensor(program.call("np.prod", entries, axes, shape=shape_of(family)), family)


def _apply(expr: Any) -> Tensor:
    """The caller's function gets whole arrays, with the axes of any free indices in front."""
    outer = tuple(dict.fromkeys(i for operand in expr.operands for i in free_indices(operand)))
    bodies = (opened(each) if isinstance(each, Over) else (each, ()) for each in expr.operands)
    operands = [lower(body, (*outer, *inner)) for body, inner in bodies]
    if len(expr.partials) > 1:
        raise InputError(f"a solver cannot use the second derivatives of {expr.name}")
    part, *inner = expr.partials[0] if expr.partials else (None,)
    position, indices = None if part is None else int(part), (*outer, *inner)
    return _labelled(program.callback(expr.name, operands, position, shape_of(indices)), indices)


def _function(op: str) -> Callable[[Expr], Tensor]:
    return lambda expr: applied(op, *map(tensor, expr.args))


_RULES: dict[type, Callable[[Any], Tensor]] = {
    Add: lambda expr: sum_of([tensor(term) for term in expr.args]),
    Mul: lambda expr: product(factors_of(expr)),
    Pow: _power,
    exp: _function("exp"),
    log: _log,
    Sum: _sum,
    Delta: _delta,
    algebra.Entry: _entry,
    algebra.MaxOver: lambda expr: over_all("max", tensor(expr.body), expr.indices),
    algebra.MatrixPower: _matrix_power,
    algebra.Determinant: lambda expr: of_arrays("determinant", expr.matrix),
    algebra.LargestEigenvalue: lambda expr: of_arrays("lambda_max", expr.matrix),
    algebra.SpectralNorm: lambda expr: of_arrays("spectral_norm", expr.matrix),
    algebra.NuclearNorm: lambda expr: of_arrays("nuclear_norm", expr.matrix),
    algebra.Decomposition: _decomposition,
    algebra.Product: _product_over,
    Semidefinite: _least_eigenvalue,
    algebra.Abs: _function("abs"),
    algebra.Sign: _function("sign"),
    algebra.Nonzero: _function("nonzero"),
    algebra.Huber: _function("huber"),
    algebra.Max: lambda expr: largest(*map(tensor, expr.args)),
    algebra.Condition: lambda expr: applied(
        "==" if expr.op == "=" else expr.op, tensor(expr.left), tensor(expr.right)
    ),
    algebra.Cases: _cases,
    algebra.Apply: _apply,
}
