"""Vector and matrix notation as index expressions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sympy import Add, Expr, Mul, S, sqrt

from derive import limits
from derive.algebra import (
    Abs,
    Delta,
    Index,
    MaxOver,
    Nonzero,
    Over,
    Sum,
    fresh_index,
    matrix_power,
    reindex,
    total,
    upto,
)
from derive.errors import InputError, LimitError, ShapeError, Span
from derive.semantics.elaboration.sizes import Sizes

NOUNS = {"S": "a number", "V": "a vector", "R": "a row vector", "M": "a matrix"}


@dataclass(frozen=True)
class Tensor:
    """The array whose entries are `body`, along `axes`."""

    body: Expr
    axes: tuple[Index, ...] = ()
    row: bool = False

    @property
    def kind(self) -> str:
        return "R" if self.row else "SVM"[min(2, len(self.axes))]

    @property
    def noun(self) -> str:
        return NOUNS[self.kind]

    def along(self, *axes: Index) -> Expr:
        return reindex(self.body, dict(zip(self.axes, axes, strict=False)))

    def transposed(self) -> Tensor:
        return Tensor(self.body, self.axes[::-1], len(self.axes) == 1 and not self.row)

    def renewed(self) -> Tensor:
        axes = tuple(axis.fresh() for axis in self.axes)
        return Tensor(self.along(*axes), axes, self.row)


def entrywise(
    combine: Callable[..., Expr], parts: Sequence[Tensor], sizes: Sizes, span: Span
) -> Tensor:
    """The parts combined entry by entry. Numbers are broadcast; arrays must agree in shape."""
    widest = max(parts, key=lambda part: len(part.axes))
    for part in parts:
        if part.axes and (part.kind != widest.kind or len(part.axes) != len(widest.axes)):
            raise ShapeError(f"shape mismatch: {widest.noun} and {part.noun} are combined", span)
        for one, other in zip(widest.axes, part.axes, strict=False):
            sizes.same(one.range, other.range, span, "the two sides")
    return replace(widest, body=combine(*(part.along(*widest.axes) for part in parts)))


def product(left: Tensor, right: Tensor, sizes: Sizes, span: Span) -> Tensor:
    """The scalar, inner, outer or matrix product, whichever the two shapes allow."""
    kinds = left.kind + right.kind
    if "S" in kinds:
        return replace(left if left.axes else right, body=left.body * right.body)
    if kinds == "VR":
        return Tensor(left.body * right.body, left.axes + right.axes)
    if kinds not in ("RV", "VV", "MV", "RM", "MM"):
        message = f"shape mismatch: {left.noun} cannot multiply {right.noun}"
        raise ShapeError(message, span, "Check the transposes.")
    inner = left.axes[-1]
    sizes.same(inner.range, right.axes[0].range, span, "the factors of this product")
    body = total(left.body * right.along(inner), inner)
    return Tensor(body, left.axes[:-1] + right.axes[1:], kinds == "RM")


def summed(tensor: Tensor) -> Tensor:
    return Tensor(total(tensor.body, *tensor.axes))


def square_axes(tensor: Tensor, sizes: Sizes, span: Span) -> tuple[Index, Index]:
    """The row and the column index. Refuses anything but a square matrix."""
    if len(tensor.axes) != 2:
        raise ShapeError(f"shape mismatch: this needs a square matrix, not {tensor.noun}", span)
    rows, columns = tensor.axes
    sizes.same(rows.range, columns.range, span, "the rows and columns of this square matrix")
    return rows, columns


def diagonal(tensor: Tensor, sizes: Sizes, span: Span) -> Tensor:
    """The diagonal matrix of a vector, or the diagonal of a matrix."""
    if len(tensor.axes) == 1:
        other = tensor.axes[0].fresh()
        return Tensor(tensor.body * Delta(tensor.axes[0], other), (*tensor.axes, other))
    rows, _ = square_axes(tensor, sizes, span)
    return Tensor(tensor.along(rows, rows), (rows,))


def power(base: Tensor, exponent: Tensor, sizes: Sizes, span: Span) -> Tensor:
    p = exponent.body
    if p.is_number and not (
        p.is_Rational and max(abs(p.p), p.q) <= limits.EXPONENT**2 and abs(p) <= limits.EXPONENT
    ):
        raise LimitError(f"an exponent past the limit of {limits.EXPONENT}", span)
    if base.body.is_Pow and isinstance(base.body.base, Sum) and base.body.exp * p == 1:
        return replace(base, body=base.body.base)  # the p-th power of a p-norm
    if base.kind != "M":
        return entrywise(lambda u, v: _bounded(u**v, span), [base, exponent], sizes, span)
    rows, columns = square_axes(base, sizes, span)
    if p == 2:
        return product(base, base.renewed(), sizes, span)
    if p not in (-1, S.Half, -S.Half):
        raise InputError("this power of a matrix is not supported", span)
    r, c = rows.fresh(), columns.fresh()
    return Tensor(matrix_power(Over(base.body, rows, columns), p, r, c), (r, c))


def _bounded(value: Expr, span: Span) -> Expr:
    """Powers of powers multiply their exponents, and powers of numbers their digits."""
    for factor in Mul.make_args(value):
        if factor.is_Rational and max(abs(factor.p), factor.q) > 10**limits.DIGITS:
            raise LimitError(f"a number past the limit of {limits.DIGITS} digits", span)
        if factor.is_Pow and factor.exp.is_number and abs(factor.exp) > limits.EXPONENT:
            raise LimitError(f"an exponent past the limit of {limits.EXPONENT}", span)
    return value


def norm(tensor: Tensor, which: str, span: Span) -> Expr:
    """The norm with the subscript `which`: "0", "1", "2", "infty", "F", or another power."""
    body, axes = tensor.body, tensor.axes
    if which in ("2", "F"):
        return sqrt(total(body**2, *axes)) if axes else Abs(body)
    if which == "infty":
        return MaxOver(Over(Abs(body), *axes)) if axes else Abs(body)
    if which in ("0", "1"):
        return total((Abs if which == "1" else Nonzero)(body), *axes)
    if not which.isdigit() or int(which) > limits.EXPONENT:
        hint = "A subscript may be a number, p, q, \\infty or F; of a matrix also * or op."
        raise InputError(f"the norm with the subscript {which} is not supported", span, hint)
    return p_norm(tensor, S(int(which)), span)


def p_norm(tensor: Tensor, p: Expr, span: Span) -> Expr:
    if p.is_number and not 0 < p <= limits.EXPONENT:
        raise InputError(f"the norm with the subscript {p} is not supported", span)
    return (
        total(Abs(tensor.body) ** p, *tensor.axes) ** (1 / p) if tensor.axes else Abs(tensor.body)
    )


def written_out(cells: Sequence[Sequence[Tensor]], span: Span) -> Tensor:
    """A matrix or a vector whose entries are given one by one."""
    if any(cell.axes for row in cells for cell in row):
        hint = "Write the product out, block by block."
        raise InputError("a block matrix is not supported here", span, hint)
    counts = len(cells), len(cells[0])
    r, c = (fresh_index(upto(count)) if count > 1 else S.One for count in counts)
    terms = (
        Delta(r, i) * Delta(c, j) * cell.body
        for i, row in enumerate(cells, 1)
        for j, cell in enumerate(row, 1)
    )
    return Tensor(Add(*terms), tuple(k for k in (r, c) if k != 1), r == 1 and c != 1)
