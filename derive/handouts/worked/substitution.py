"""A problem with its data put in: sums written out, and like terms collected."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np
from sympy import Add, Dummy, Expr, Float, Mul, Rational, S, Symbol, Tuple, exp, log

from derive import algebra
from derive.algebra import (
    Entry,
    Semidefinite,
    base_of,
    evaluate,
    free_indices,
    mentions,
    positions,
)
from derive.algebra.evaluate import Position
from derive.crosscheck.reference import Values
from derive.handouts.worked.exact import entries_of, is_exact
from derive.narration.formulas.numerals import decimal
from derive.narration.formulas.pieces import (
    Piece,
    Precedence,
    added,
    divided,
    multiplied,
    number,
    raised,
)
from derive.narration.formulas.printer import Printer
from derive.narration.formulas.spelling import indexed
from derive.problem import Problem
from derive_reports import metrics
from derive_reports.document import Optimisation, Statement
from derive_reports.formula import (
    MathNode,
    Matrix,
    Operator,
    Root,
    call,
    fenced,
    joined,
    row,
    script,
)

_WIDEST_MATRIX, _LONGEST, _ROWS = 22.0, 260.0, 14  # em; em of all formulas; constraints


class TooLong(Exception):
    """Written out, the problem would not fit a page, or has a function with no such form."""


class Substituted:
    """Each entry of a variable, and each function of them, is a symbol with its own formula."""

    def __init__(self, problem: Problem, data: Values) -> None:
        self.problem, self.data, self.is_rounded = problem, data, False
        arrays = (data[q.name] for q in problem.having("data") if q.axes and q.name in data)
        self.has_decimals = any(entry % 1 for array in arrays for entry in np.ravel(array))
        self.symbols: dict[Piece, Symbol] = {}
        for name in problem.variables:  # so that terms stand in the order of the variables
            for at in positions(problem.indices(name), data):
                self.value(problem.entry(name), at)

    def display(self, variables: MathNode) -> Optimisation:
        objective = self.piece(self.problem.objective, {}).formula
        chains = Printer.chains(self.problem.constraints)
        rows = [row for links in chains for row in self.constraint(links)]
        if len(rows) > _ROWS or sum(map(metrics.width, (objective, *rows))) > _LONGEST:
            raise TooLong
        return Optimisation(self.problem.sense, variables, objective, tuple(map(Statement, rows)))

    def constraint(self, links: Sequence[Any]) -> list[MathNode]:
        """Sides with signs between them, for each index. Bounds on lone entries share a line."""
        rows, are_bounds = [], not isinstance(links[0], Semidefinite)
        for at in positions(free_indices(Tuple(*links[::2])), self.data):
            if isinstance(links[0], Semidefinite):
                matrix = self.matrix(entries_of(links[0], self.data, at, self.piece))
                rows.append(row(matrix, "succ" if links[1] == ">" else "succeq", 0))
                continue
            sides, parts = [self.value(S(side), at).expand() for side in links[::2]], list(links)
            if any(side.free_symbols for side in sides):
                parts[::2] = [self.written(side).formula for side in sides]
                rows.append(row(*parts))
                are_bounds &= all(side.is_Atom for side in sides) and metrics.width(rows[-1]) < 9
        rows = list(dict.fromkeys(rows))
        return [joined(rows, ",", "quad")] if are_bounds and rows else rows

    def piece(self, expr: Expr, at: Position) -> Piece:
        return self.written(self.value(expr, at))

    def symbol(self, piece: Piece) -> Symbol:
        return self.symbols.setdefault(piece, Dummy())

    def value(self, expr: Expr, at: Position) -> Expr:
        """A polynomial in the symbols."""
        if not mentions(expr, self.problem.unknowns):
            return self.constant(expr, at)
        if isinstance(expr, Symbol | Entry):
            quantity = self.problem.quantities[base_of(expr).name]
            place = [at[index] for index in expr.args[1:]]
            place[-2:] = sorted(place[-2:]) if quantity.structure else place[-2:]
            return self.symbol(Piece(indexed(quantity, list(map(row, place)))))
        if isinstance(expr, algebra.Sum):
            return Add(*(self.value(expr.body, {**at, **p}) for p in self.places(expr)))
        if expr.is_Add:
            return Add(*(self.value(term, at) for term in expr.args))
        if expr.is_Mul:
            factors = [self.value(factor, at) for factor in expr.args]
            if expr.has(log, exp):  # (1 − u) log(1 − u) is not multiplied out
                factors = [self.symbol(self.written(f)) if f.is_Add else f for f in factors]
            return Mul(*factors)
        if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
            return self.value(expr.base, at) ** expr.exp
        return self.symbol(self.function(expr, at))

    def constant(self, expr: Expr, at: Position) -> Expr:
        value = evaluate(expr, self.data, at)
        if is_exact(value):
            return Rational(*Fraction(value).as_integer_ratio())
        if not Float(value).is_finite:
            raise TooLong
        return Float(value)

    def places(self, array: Any) -> Any:
        return positions(array.indices, self.data)

    def function(self, expr: Expr, at: Position) -> Piece:
        if isinstance(expr, algebra.OfMatrix):
            return self.of_matrix(expr, at)
        if isinstance(expr, algebra.MaxOver):
            entries = (self.piece(expr.body, {**at, **p}).formula for p in self.places(expr))
            return Piece(call(Operator("max"), *entries))
        if not isinstance(expr, log | exp | algebra.Abs | algebra.Max) and not expr.is_Pow:
            raise TooLong
        summed = expr.base if expr.is_Pow and expr.exp == S.Half else None
        if isinstance(summed, algebra.Sum) and summed.body.as_base_exp()[1] == 2:
            parts = (self.piece(summed.body.base, {**at, **p}) for p in self.places(summed))
            return Piece(script(fenced(fenced(joined(e.formula for e in parts)), "||"), 2))
        first, *others = (self.piece(argument, at) for argument in expr.args)
        if expr.is_Pow and expr.exp == S.Half:
            return Piece(Root(first.formula))
        if expr.is_Pow and expr.exp == -1:
            return divided(Piece(row(1)), first)
        if expr.is_Pow:
            return raised(first, others[0].formula)
        if isinstance(expr, algebra.Abs):
            return Piece(fenced(first.formula, "|"))
        name = self.problem.notation.logarithm if isinstance(expr, log) else type(expr).__name__
        return Piece(call(Operator(name.lower()), *(each.formula for each in (first, *others))))

    def of_matrix(self, expr: algebra.OfMatrix, at: Position) -> Piece:
        down, across = (list(positions([i], self.data)) for i in expr.matrix.indices)
        pieces = [self.piece(expr.matrix.body, {**at, **r, **c}) for r, c in product(down, across)]
        matrix = self.matrix(
            [pieces[k : k + len(across)] for k in range(0, len(pieces), len(across))]
        )
        if isinstance(expr, algebra.Determinant):
            return Piece(row(Operator("det"), matrix), Precedence.OPEN)
        if isinstance(expr, algebra.LargestEigenvalue):
            return Piece(call(script("lambda", Operator("max")), matrix))
        norm = 2 if isinstance(expr, algebra.SpectralNorm) else "*"
        return Piece(script(fenced(matrix, "||"), norm))

    @staticmethod
    def matrix(rows: list[list[Piece]]) -> MathNode:
        matrix = Matrix(tuple(tuple(piece.formula for piece in each) for each in rows))
        if metrics.width(matrix) > _WIDEST_MATRIX or len(rows) > 6:
            raise TooLong
        return matrix

    def written(self, polynomial: Expr) -> Piece:
        """By rising degree, and within a degree in the order of the symbols."""
        pieces, symbols = list(self.symbols), list(self.symbols.values())
        terms = polynomial.expand().as_poly(*symbols).terms()
        largest = max(abs(coefficient) for _, coefficient in terms)
        written = []
        for powers, weight in sorted(terms, key=lambda t: (sum(t[0]), [-k for k in t[0]])):
            if weight.is_Float and abs(weight) < 1e-12 * largest:
                continue
            pairs = [(piece, k) for piece, k in zip(pieces, powers, strict=True) if k]
            factors = [raised(piece, k) if k > 1 else piece for piece, k in pairs]
            factors.sort(key=lambda piece: piece.level != Precedence.SUM)
            front = [] if factors and abs(weight) == 1 else [self.coefficient(abs(weight))]
            term = multiplied([*front, *factors])
            written.append(-term if weight < 0 else term)
        return added(written)

    def coefficient(self, size: Expr) -> Piece:
        if size.is_Rational and max(size.p, size.q) < 10**7:
            if self.has_decimals and 10**6 % size.q == 0:
                return Piece(decimal(float(size), 14))
            return divided(Piece(row(size.p)), Piece(row(size.q))) if size.q > 1 else number(size)
        self.is_rounded = True
        return Piece(decimal(float(size)))
