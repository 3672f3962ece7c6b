"""The plain evaluator: loops over nested lists, independent of every symbolic rule."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from sympy import Expr, Symbol

from derive.algebra import nodes
from derive.algebra.binding import free_indices
from derive.algebra.nodes import Index, Over, Range

Values = Mapping[str, Any]  # by name: numbers, nested lists, sizes, and callables
Position = Mapping[Index, int]
STEP = 1e-5  # of the central differences that stand for an abstract function's partials

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _log(u: Any) -> float:
    return math.log(u) if u > 0 else -math.inf if u == 0 else math.nan


def _exp(u: Any) -> float:
    return math.inf if u > 709 else math.exp(u)


def _power(base: Any, power: Any) -> Any:
    if base == 0 and power < 0:
        return math.inf
    whole = math.isfinite(power) and power == int(power)
    try:
        return base ** int(power) if whole else math.pow(base, power)
    except OverflowError:
        return math.inf
    except ValueError:
        return math.nan


def _product(*factors: Any) -> Any:
    """0 * inf = 0, which closes u log u and u^2 / t at the ends of their domains."""
    return 0 if 0 in factors else math.prod(factors)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": lambda *terms: sum(terms),
    "Mul": _product,
    "Pow": _power,
    "exp": _exp,
    "log": _log,
    "sin": math.sin,
    "cos": math.cos,
    "tanh": math.tanh,
    "Abs": abs,
    "Max": max,
    "Sign": lambda u: int(u > 0) - int(u < 0),
    "Nonzero": lambda u: int(u != 0),
    "Delta": lambda a, b: int(a == b),
    "Huber": lambda u, d: u * u / 2 if abs(u) <= d else d * (abs(u) - d / 2),
}


def evaluate(expr: Expr, values: Values, position: Position | None = None) -> Any:
    """The value of `expr`: exact on `Fraction`s as far as possible, NaN outside its domain.

    `position` gives each free index its value. An `Over` gives nested lists.
    """
    return _Evaluator(values).value(expr, position or {})


def positions(indices: Sequence[Index], values: Values) -> Iterator[dict[Index, int]]:
    """Every combination of values of `indices`."""
    for combination in itertools.product(*(members(i.range, values) for i in indices)):
        yield dict(zip(indices, combination, strict=True))


def members(of: Range, values: Values) -> range:
    return range(int(evaluate(of.first, values)), int(evaluate(of.last, values)) + 1)


class _Evaluator:
    def __init__(self, values: Values) -> None:
        self.values = values
        self.ranges: dict[Range, range] = {}
        self.known: dict[tuple[Any, ...], Any] = {}

    def members(self, index: Index) -> range:
        if index.range not in self.ranges:
            self.ranges[index.range] = members(index.range, self.values)
        return self.ranges[index.range]

    def value(self, expr: Expr, at: Position) -> Any:
        if isinstance(expr, Symbol):
            return at[expr] if isinstance(expr, Index) else self.values[expr.name]
        if isinstance(expr, nodes.Entry):
            return self.pick(self.values[expr.base.name], expr.indices, at)
        if not expr.args:
            if expr.is_Rational:
                return expr.p if expr.q == 1 else Fraction(expr.p, expr.q)
            return float(expr) if expr.is_extended_real else math.nan
        function = FUNCTIONS.get(type(expr).__name__)
        if function:
            if expr.is_Pow and expr.exp.is_negative:  # keep 1 / m exact
                base = self.value(expr.base, at)
                return _power(base * Fraction(1), self.value(expr.exp, at))
            return function(*[self.value(arg, at) for arg in expr.args])
        if isinstance(expr, nodes.MatrixPower):
            whole = self.once(expr.args[:2], expr.matrix, at, lambda: self.matrix_power(expr, at))
            return self.pick(whole, expr.indices, at)
        if isinstance(expr, nodes.Decomposition):
            whole = self.once(expr.args[:2], expr.matrix, at, lambda: self.factor(expr, at))
            return self.pick(whole, expr.indices, at)
        return self.once(expr, expr, at, lambda: self.compound(expr, at))

    def once(self, name: Any, expr: Expr, at: Position, compute: Callable[[], Any]) -> Any:
        key = (name, *(at[i] for i in free_indices(expr)))
        if key not in self.known:
            self.known[key] = compute()
        return self.known[key]

    def pick(self, array: Any, indices: Sequence[Index], at: Position) -> Any:
        for index in indices:
            array = array[at[index] - self.members(index).start]
        return array

    def compound(self, expr: Expr, at: Position) -> Any:
        if isinstance(expr, Over):
            return self.array(expr.body, expr.indices, at)
        if isinstance(expr, nodes.Reduction):
            inner = itertools.product(*map(self.members, expr.indices))
            places = ({**at, **dict(zip(expr.indices, each, strict=True))} for each in inner)
            entries = [self.value(expr.body, place) for place in places]
            if isinstance(expr, nodes.Product):
                return math.prod(entries)
            return sum(entries) if isinstance(expr, nodes.Sum) else max(entries, default=-math.inf)
        if isinstance(expr, nodes.OfMatrix):
            return _of_matrix(type(expr), self.value(expr.matrix, at))
        if isinstance(expr, nodes.Semidefinite):
            negated = [[-entry for entry in row] for row in self.blocks(expr, at)]
            return -_of_matrix(nodes.LargestEigenvalue, negated)
        if isinstance(expr, nodes.Condition):
            return COMPARISONS[expr.op](self.value(expr.left, at), self.value(expr.right, at))
        if isinstance(expr, nodes.Cases):
            for value, conditions in expr.branches:
                if all(self.value(condition, at) for condition in conditions):
                    return self.value(value, at)
            return math.nan
        if isinstance(expr, nodes.Apply):
            operands = [self.value(operand, at) for operand in expr.operands]
            paths = [
                (int(k), *(at[i] - self.members(i).start for i in indices))
                for k, *indices in expr.partials
            ]
            return _partials(self.values[expr.key], operands, paths)
        raise NotImplementedError(f"cannot evaluate {type(expr).__name__}")

    def array(self, body: Expr, indices: Sequence[Index], at: Position) -> Any:
        if not indices:
            return self.value(body, at)
        first, *rest = indices
        return [self.array(body, rest, {**at, first: k}) for k in self.members(first)]

    def blocks(self, expr: nodes.Semidefinite, at: Position) -> list[list[Any]]:
        places = [
            (k, tuple(place.values()))
            for k, axis in enumerate(expr.axes)
            for place in positions(axis, self.values)
        ]

        def entry(block: Over, place: tuple[int, ...]) -> Any:
            return self.value(block.body, {**at, **dict(zip(block.indices, place, strict=True))})

        grid = expr.grid
        return [[entry(grid[a][b], r + c) for b, c in places] for a, r in places]

    def factor(self, expr: nodes.Decomposition, at: Position) -> Any:
        import numpy as np

        matrix = np.array(self.value(expr.matrix, at), dtype=float)
        if expr.part.startswith("eigen"):
            return np.linalg.eigh(matrix)[expr.part == "eigenvectors"].tolist()
        rows, columns = matrix.shape
        left, values, right = np.linalg.svd(np.vstack([matrix, np.zeros((columns, columns))]))
        parts = {"left_vectors": left[:rows, :columns], "right_vectors": right.T}
        return parts.get(expr.part, values).tolist()

    def matrix_power(self, expr: nodes.MatrixPower, at: Position) -> Any:
        matrix = self.value(expr.matrix, at)
        if expr.power == -1:
            return _inverse(matrix)
        import numpy as np

        eigenvalues, vectors = np.linalg.eigh(np.array(matrix, dtype=float))
        if eigenvalues[0] < -1e-7 * max(1.0, eigenvalues[-1]):
            return [[math.nan] * len(matrix)] * len(matrix)
        powers = [_power(max(value, 0.0), float(expr.power)) for value in eigenvalues]
        return ((vectors * powers) @ vectors.T).tolist()


def _of_matrix(kind: type, entries: list[list[Any]]) -> float:
    import numpy as np

    matrix = np.array(entries, dtype=float)
    if not np.isfinite(matrix).all():
        return math.nan
    if kind is nodes.Determinant:
        return float(np.linalg.det(matrix))
    if kind is nodes.LargestEigenvalue:
        return float(np.linalg.eigvalsh((matrix + matrix.T) / 2)[-1])
    return float(np.linalg.norm(matrix, 2 if kind is nodes.SpectralNorm else "nuc"))


def nudged(array: Any, path: Sequence[int], by: float) -> Any:
    """A copy of nested lists with one entry moved."""
    if not path:
        return array + by
    return [nudged(item, path[1:], by) if k == path[0] else item for k, item in enumerate(array)]


def _partials(function: Callable[..., Any], operands: Any, paths: list[tuple[int, ...]]) -> Any:
    if not paths:
        return function(*operands)
    up, down = (
        _partials(function, nudged(operands, paths[0], h), paths[1:]) for h in (STEP, -STEP)
    )
    return (up - down) / (2 * STEP)


def _inverse(matrix: list[list[Any]]) -> list[list[Any]]:
    """Gauss-Jordan elimination, exact on fractions. NaN for a singular matrix."""
    n = len(matrix)
    rows = [[*row, *(Fraction(r == c) for c in range(n))] for r, row in enumerate(matrix)]
    for c in range(n):
        best = max(range(c, n), key=lambda r: abs(rows[r][c]))
        rows[c], rows[best] = rows[best], rows[c]
        if rows[c][c] == 0:
            return [[math.nan] * n] * n
        pivot = [item * Fraction(1) / rows[c][c] for item in rows[c]]
        rows = [[a - row[c] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[c] = pivot
    return [row[n:] for row in rows]
