"""The nodes that index expressions add to SymPy's scalars.

SymPy's own `Sum` and `Indexed` capture and confuse bound indices, so there is one binder here,
`Over`, which only this package opens. `to_sympy` gives users the standard objects.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any

from sympy import Basic, Expr, S, Symbol, Tuple, sympify
from sympy.core.symbol import Str

_serials = itertools.count(1)


@dataclass(frozen=True)
class Range:
    """The whole numbers from `first` to `last`, which may be symbolic."""

    first: Expr
    last: Expr

    @property
    def size(self) -> Expr:
        return self.last - self.first + 1

    def __str__(self) -> str:
        return str(self.last) if self.first == 1 else f"{self.first}..{self.last}"


def upto(size: str | int) -> Range:
    """The range 1, ..., size."""
    return Range(S.One, Symbol(size) if isinstance(size, str) else S(size))


class Index(Symbol):
    """A running index. Its name is a hint for printing; `serial` tells namesakes apart."""

    __slots__ = ("range", "serial")
    range: Range
    serial: int

    def __new__(cls, letter: str, range: Range, serial: int = 0) -> Index:
        index = Symbol.__xnew__(cls, letter)
        index.range, index.serial = range, serial
        return index

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.name, self.range, self.serial), {}

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.serial, self.name, self.range.first, self.range.last

    def _sympystr(self, printer: Any) -> str:
        return self.name or f"_{abs(self.serial)}"

    def fresh(self) -> Index:
        """An index over the same range that occurs nowhere yet."""
        return fresh_index(self.range, self.name)


def fresh_index(range: Range, letter: str = "") -> Index:
    return Index(letter, range, next(_serials))


class Node(Expr):
    """A scalar that SymPy's arithmetic treats as opaque."""

    is_commutative = True
    is_number = False

    def __new__(cls, *args: Any) -> Any:
        return Expr.__new__(cls, *(sympify(arg, strict=True) for arg in args))

    def _sympystr(self, printer: Any) -> str:
        return f"{type(self).__name__}({', '.join(map(printer.doprint, self.args))})"


class Entry(Node):
    """`Entry(x, i, j)` is x_ij. Each index runs over exactly the range of its axis."""

    @property
    def base(self) -> Symbol:
        return self.args[0]

    @property
    def indices(self) -> tuple[Index, ...]:
        return self.args[1:]

    def _sympystr(self, printer: Any) -> str:
        return f"{self.base}[{', '.join(map(str, self.indices))}]"


class Over(Node):
    """`Over(body, i, j)` is the array whose entries are `body`. It binds i and j."""

    @property
    def body(self) -> Expr:
        return self.args[0]

    @property
    def indices(self) -> tuple[Index, ...]:
        return self.args[1:]

    def _sympystr(self, printer: Any) -> str:
        return f"{self.body}; {', '.join(map(str, self.indices))}"


class Reduction(Node):
    """A number made of all entries of one `Over`."""

    @property
    def body(self) -> Expr:
        return self.args[0].body

    @property
    def indices(self) -> tuple[Index, ...]:
        return self.args[0].indices


class Sum(Reduction):
    """The sum of an array. Build it with `total`."""


class MaxOver(Reduction):
    """The largest entry of an array. A minimum is -MaxOver(-body)."""


class Product(Reduction):
    """The product of an array's entries."""


class OfMatrix(Node):
    """A number made of a matrix, which is an `Over` with two indices."""

    @property
    def matrix(self) -> Over:
        return self.args[0]


class Determinant(OfMatrix):
    """det M."""


class LargestEigenvalue(OfMatrix):
    """Of a symmetric M. The least one is -LargestEigenvalue(-M)."""


class SpectralNorm(OfMatrix):
    """The largest singular value."""


class NuclearNorm(OfMatrix):
    """The sum of the singular values."""


class Semidefinite(Node):
    """The least eigenvalue of a symmetric block matrix: `Semidefinite(...) >= 0` is M ⪰ 0.

    The arguments are the blocks, row by row. Each is an `Over` with two indices, one or none.
    """

    @property
    def grid(self) -> list[tuple[Over, ...]]:
        count = math.isqrt(len(self.args))
        return [self.args[k : k + count] for k in range(0, len(self.args), count)]

    @property
    def axes(self) -> list[tuple[Index, ...]]:
        """For each row of blocks, an index along it; none where it is one row of numbers."""
        return [row[k].indices[:1] for k, row in enumerate(self.grid)]


class Decomposition(Node):
    """`Decomposition(M, part, *indices)` is an entry of a factor of M = U diag(s) V^T.

    The parts are "eigenvalues" and "eigenvectors"; or "singular_values", "left_vectors" and
    "right_vectors", of which there is one for each column of M, padded with zeros.
    """

    def __new__(cls, matrix: Over, part: str | Str, *indices: Index) -> Any:
        return super().__new__(cls, matrix, Str(part) if isinstance(part, str) else part, *indices)

    @property
    def matrix(self) -> Over:
        return self.args[0]

    @property
    def part(self) -> str:
        return self.args[1].name

    @property
    def indices(self) -> tuple[Index, ...]:
        return self.args[2:]


class Delta(Node):
    """Kronecker's delta of two whole numbers, such as `Delta(i + 1, j)`."""

    def __new__(cls, left: Any, right: Any) -> Any:
        difference = sympify(left - right, strict=True)
        if difference.is_number:
            return S.One if difference == 0 else S.Zero
        return super().__new__(cls, *Tuple(left, right).args[:: _order(left, right)])


def _order(left: Any, right: Any) -> int:
    return 1 if Basic.compare(S(left), S(right)) <= 0 else -1


class MatrixPower(Node):
    """`MatrixPower(Over(M_rc, r, c), p, i, j)` is entry (i, j) of M^p, for p such as -1 or 1/2."""

    @property
    def matrix(self) -> Over:
        return self.args[0]

    @property
    def power(self) -> Expr:
        return self.args[1]

    @property
    def indices(self) -> tuple[Index, ...]:
        return self.args[2:]


class Abs(Node):
    """|u|."""


class Sign(Node):
    """The sign of u: -1, 0 or 1."""


class Nonzero(Node):
    """1 where u is not zero, else 0. Its sum is the L0 'norm'."""


class Max(Node):
    """The largest of its arguments. [u]_+ is `Max(0, u)`; a minimum is -Max(-u, -v)."""


class Huber(Node):
    """`Huber(u, d)` is u^2 / 2 where |u| <= d, and d (|u| - d / 2) elsewhere."""


class Condition(Node):
    """`Condition(left, op, right)`, with op one of = != < <= > >=."""

    def __new__(cls, left: Any, op: str | Str, right: Any) -> Any:
        return super().__new__(cls, left, Str(op) if isinstance(op, str) else op, right)

    @property
    def left(self) -> Expr:
        return self.args[0]

    @property
    def op(self) -> str:
        return self.args[1].name

    @property
    def right(self) -> Expr:
        return self.args[2]


class Cases(Node):
    """`Cases((value, *conditions), ...)`: the first value whose conditions all hold."""

    @property
    def branches(self) -> list[tuple[Expr, tuple[Condition, ...]]]:
        return [(branch[0], tuple(branch[1:])) for branch in self.args]


class Apply(Node):
    """A function known only by its name, or one of its partial derivatives.

    An operand is a scalar or an `Over`; a member g_i of a family has its index first.
    A partial is (position of the operand, *indices).
    """

    def __new__(cls, name: str | Str, operands: Any, partials: Any = ()) -> Any:
        return super().__new__(
            cls, Str(name) if isinstance(name, str) else name, operands, partials
        )

    @property
    def name(self) -> str:
        return self.args[0].name

    @property
    def key(self) -> str:
        """Under which the evaluator finds it: a set gives several functions."""
        return self.name if type(self) is Apply else f"{type(self).__name__} of {self.name}"

    @property
    def operands(self) -> tuple[Expr, ...]:
        return self.args[1].args

    @property
    def partials(self) -> tuple[Tuple, ...]:
        return self.args[2].args


class Indicator(Apply):
    """0 where the operands lie in the convex set of this name, and infinite elsewhere."""


class ConeIndicator(Indicator):
    """The indicator of a convex cone."""


class DualConeIndicator(Indicator):
    """The indicator of the dual of the cone of this name."""


class Support(Apply):
    """The support function of the set of this name: the greatest inner product with a member."""


def entry(base: Symbol, *indices: Index) -> Expr:
    """x_ij, or the scalar x itself where there are no indices."""
    return Entry(base, *indices) if indices else base


def positive_part(u: Expr) -> Expr:
    return Max(0, u)
