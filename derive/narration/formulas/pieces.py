"""Printed subexpressions, and the brackets they need when they are put together."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import IntEnum
from itertools import pairwise

from sympy import Expr

from derive.messages import message
from derive_reports.formula import (
    Bracket,
    Letter,
    MathNode,
    Number,
    Operator,
    Part,
    Script,
    Words,
    core,
    fenced,
    fraction,
    is_closing,
    is_opening,
    items,
    joined,
    row,
    script,
)


class Precedence(IntEnum):
    """How tightly a piece holds together."""

    SUM = 0
    OPEN = 1  # ends in an operator that would take in the next factor, as a sum or a logarithm
    SCALED = 2  # a product with a scalar in front
    PRODUCT = 3
    POWER = 4
    ATOM = 5


class NoArrayForm(Exception):
    """The expression cannot be written as a vector or a matrix, so its indices must show."""


@dataclass(frozen=True)
class Piece:
    """A formula, with a leading minus kept apart so that sums and products can take it over."""

    body: MathNode
    level: Precedence = Precedence.ATOM
    negative: bool = False

    @property
    def formula(self) -> MathNode:
        return row("-", self.within(Precedence.OPEN, signed=False)) if self.negative else self.body

    def within(self, level: Precedence, signed: bool = True) -> MathNode:
        """The formula, in brackets unless it holds together at this level."""
        if signed and self.negative:
            return fenced(self.formula)
        return self.body if self.level >= level else fenced(self.body)

    def __neg__(self) -> Piece:
        return replace(self, negative=not self.negative)


ONES = Piece(Letter("1", "mathbf"))


def added(terms: Sequence[Piece]) -> Piece:
    first, *rest = (*map(_bounded, terms[:-1]), terms[-1])
    if not rest:
        return first
    signed = (
        row("-" if t.negative else "+", t.within(Precedence.OPEN, signed=False)) for t in rest
    )
    return Piece(row(first.formula, *signed), Precedence.SUM)


def _bounded(term: Piece) -> Piece:
    """Unlike a sum, a maximum over an index could be taken to reach over the next plus sign."""
    parts, depth = items(term.body), 0
    for part, after in pairwise(parts):
        depth += is_opening(part) - is_closing(part)
        extremum = isinstance(part, Script) and part.base in (Operator("max"), Operator("min"))
        if extremum and depth == 0 and not (isinstance(after, Bracket) and after.kind == "("):
            return Piece(fenced(term.body), negative=term.negative)
    return term


def multiplied(factors: Sequence[Piece], level: Precedence = Precedence.PRODUCT) -> Piece:
    """Factors side by side. Only the last may be open, and only if no other is."""
    if len(factors) < 2:
        return factors[0] if factors else Piece(row(1))
    *front, last = factors
    stays_open = last.level == Precedence.OPEN and all(f.level != Precedence.OPEN for f in front)
    closed = [factor.within(Precedence.SCALED, signed=False) for factor in front]
    end = last.within(Precedence.OPEN if stays_open else Precedence.SCALED, signed=False)
    negative = sum(factor.negative for factor in factors) % 2 == 1
    parts = [*closed, end]
    dotted = (row("cdot", x) if k and _starts_with_digits(x) else x for k, x in enumerate(parts))
    return Piece(row(*dotted), Precedence.OPEN if stays_open else level, negative)


def _starts_with_digits(formula: MathNode) -> bool:
    return isinstance(core(items(formula)[0]), Number)


def divided(above: Piece, below: Piece) -> Piece:
    return Piece(
        fraction(above.body, below.body), Precedence.POWER, above.negative != below.negative
    )


def raised(base: Piece, exponent: Part) -> Piece:
    return Piece(script(base.within(Precedence.ATOM), sup=exponent), Precedence.POWER)


def number(value: Expr) -> Piece:
    """A rational as a fraction, unless it was surely typed as a decimal, as 0.05 is."""
    if value < 0:
        return -number(-value)
    if value.is_Integer:
        return Piece(row(int(value)))
    if not is_decimal(value):
        return divided(Piece(row(value.p)), Piece(row(value.q)))
    exact = Decimal(value.p) / value.q if value.is_Rational else Decimal(repr(float(value)))
    return Piece(Number(f"{exact.normalize():f}"))


def is_decimal(value: Expr) -> bool:
    if not value.is_Rational:
        return True
    return value.q >= 10 and value.q % 5 == 0 and 10**20 % value.q == 0 and abs(value.p) < 10**20


def provided_that(tests: Iterable[MathNode]) -> MathNode:
    """The words "if a and b" inside a formula; with no tests, "otherwise"."""
    if not (tests := list(tests)):
        return Words(message("words.otherwise"))
    both = joined(tests, Words(f" {message('words.also')} "))
    return row(Words(f"{message('words.if')} "), both)
