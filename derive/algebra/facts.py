"""What is assumed of symbols, and the signs that follow by interval arithmetic."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property, reduce

from sympy import Expr, Mul, Symbol, exp, log

from derive.algebra.binding import base_of, reindex, uses
from derive.algebra.nodes import (
    Abs,
    Cases,
    Delta,
    Entry,
    Huber,
    Index,
    MatrixPower,
    Max,
    MaxOver,
    Nonzero,
    NuclearNorm,
    Sign,
    SpectralNorm,
    Sum,
)


@dataclass(frozen=True)
class Interval:
    """The numbers from `low` to `high`; zero is left out where `nonzero` is set."""

    low: float = -math.inf
    high: float = math.inf
    open_low: bool = False
    open_high: bool = False
    nonzero: bool = False

    @property
    def positive(self) -> bool:
        return self.low > 0 or (self.low == 0 and (self.open_low or self.nonzero))

    @property
    def excludes_zero(self) -> bool:
        return self.nonzero or self.positive or (-self).positive

    def __neg__(self) -> Interval:
        return Interval(-self.high, -self.low, self.open_high, self.open_low, self.nonzero)

    def __add__(self, other: Interval) -> Interval:
        return Interval(
            self.low + other.low,
            self.high + other.high,
            self._open_low or other._open_low,
            (-self)._open_low or (-other)._open_low,
        )

    def __mul__(self, other: Interval) -> Interval:
        corners = [
            (a * b if a and b else 0.0, (a_open or b_open) and bool(a and b))
            for a, a_open in ((self.low, self.open_low), (self.high, self.open_high))
            for b, b_open in ((other.low, other.open_low), (other.high, other.open_high))
        ]
        low, open_low = min(corners)
        high, closed_high = max((value, not is_open) for value, is_open in corners)
        nonzero = self.excludes_zero and other.excludes_zero
        return Interval(low, high, open_low, not closed_high, nonzero)

    def __and__(self, other: Interval) -> Interval:
        low, open_low = max((self.low, self.open_low), (other.low, other.open_low))
        high, closed = min((self.high, not self.open_high), (other.high, not other.open_high))
        return Interval(low, high, open_low, not closed, self.nonzero or other.nonzero)

    @property
    def _open_low(self) -> bool:
        return self.open_low or (self.low == 0 and self.nonzero)


NONNEGATIVE = Interval(0)
POSITIVE = Interval(0, open_low=True)


@dataclass(frozen=True)
class Facts:
    """What holds for every entry of a symbol, or for a square matrix as a whole."""

    intervals: frozenset[tuple[Symbol, Interval]] = frozenset()
    signs: frozenset[Symbol] = frozenset()  # entries in {-1, +1}
    binary: frozenset[Symbol] = frozenset()  # entries in {0, 1}
    symmetric: frozenset[Symbol] = frozenset()
    semidefinite: frozenset[Symbol] = frozenset()
    definite: frozenset[Symbol] = frozenset()

    @cached_property
    def _by_symbol(self) -> dict[Symbol, Interval]:
        found: dict[Symbol, Interval] = {}
        for symbol, interval in self.intervals:
            found[symbol] = found.get(symbol, Interval()) & interval
        return found

    def within(self, symbol: Symbol, interval: Interval) -> Facts:
        return replace(self, intervals=self.intervals | {(symbol, interval)})

    def nonnegative(self, expr: Expr) -> bool:
        return self.interval(expr).low >= 0

    def positive(self, expr: Expr) -> bool:
        return self.interval(expr).positive

    def nonzero(self, expr: Expr) -> bool:
        return self.interval(expr).excludes_zero

    def sign(self, expr: Expr) -> int | None:
        """1 if provably >= 0, -1 if provably <= 0, else None."""
        interval = self.interval(expr)
        return 1 if interval.low >= 0 else -1 if interval.high <= 0 else None

    def interval(self, expr: Expr) -> Interval:
        """An interval that holds every value of `expr`, where it is defined."""
        if expr.is_number:
            return Interval(float(expr), float(expr)) if expr.is_real else Interval()
        if isinstance(expr, Index):
            return Interval(self.interval(expr.range.first).low)
        if isinstance(expr, Symbol | Entry):
            return self._by_symbol.get(base_of(expr)) or Interval()
        if expr.is_Add or expr.is_Mul:
            combine = Interval.__add__ if expr.is_Add else Interval.__mul__
            return reduce(combine, map(self.interval, expr.args))
        if expr.is_Pow:
            return self._of_power(expr.base, expr.exp)
        return self._of_function(expr)

    def _of_power(self, base: Expr, power: Expr) -> Interval:
        inner = self.interval(base)
        defined_nonzero = inner.excludes_zero or bool(power.is_negative)
        if power.is_odd:
            sign = Interval(0 if inner.low >= 0 else -math.inf, 0 if inner.high <= 0 else math.inf)
            at_most_one = power < 0 and inner.low >= 1
            return replace(Interval(0, 1) if at_most_one else sign, nonzero=defined_nonzero)
        if power.is_Rational or inner.low >= 0:
            return Interval(0, nonzero=defined_nonzero)
        return Interval()

    def _of_function(self, expr: Expr) -> Interval:
        if isinstance(expr, exp):
            return POSITIVE
        if isinstance(expr, log):
            inner = self.interval(expr.args[0] - 1)
            return Interval(0, nonzero=inner.positive) if inner.low >= 0 else Interval()
        if isinstance(expr, Abs | Huber):
            return Interval(0, nonzero=self.nonzero(expr.args[0]))
        if isinstance(expr, SpectralNorm | NuclearNorm):
            return NONNEGATIVE
        if isinstance(expr, Delta | Nonzero):
            return Interval(0, 1)
        if isinstance(expr, Sign):
            return Interval(-1, 1)
        if isinstance(expr, Sum) and self._is_semidefinite_form(expr):
            return NONNEGATIVE
        if isinstance(expr, Sum):
            body = self.interval(expr.body)
            return body * Interval(1) if body.low >= 0 or body.high <= 0 else Interval()
        if isinstance(expr, MaxOver):
            return self.interval(expr.body)
        if isinstance(expr, Max):
            each = [self.interval(arg) for arg in expr.args]
            return Interval(max(one.low for one in each), max(one.high for one in each))
        if isinstance(expr, Cases):
            each = [self.interval(value) for value, _ in expr.branches]
            return Interval(min(one.low for one in each), max(one.high for one in each))
        return Interval()

    def _is_semidefinite_form(self, whole: Sum) -> bool:
        """Whether it is a^T M a, a^T M^-1 a or the trace of a power of M, for a semidefinite M."""
        factors, bound = list(Mul.make_args(whole.body)), list(whole.indices)
        for inner in (factor for factor in factors if isinstance(factor, Sum) and len(bound) < 2):
            factors += Mul.make_args(inner.body)
            bound += inner.indices
            factors.remove(inner)
        for factor in (f for f in factors if isinstance(f, Entry | MatrixPower)):
            matrix = factor.matrix.body if isinstance(factor, MatrixPower) else factor
            is_plain = isinstance(matrix, Entry) and len(set(matrix.indices)) == len(matrix.indices)
            if is_plain and matrix.base in self.semidefinite and {*factor.indices} == {*bound}:
                rest = [f for f in factors if f is not factor]
                if len(bound) == 1:
                    return not rest
                left, right = (Mul(*(f for f in rest if uses(f, [i]))) for i in bound[:2])
                return reindex(left, {bound[0]: bound[1]}) == right and left * right == Mul(*rest)
        return False


NO_FACTS = Facts()
