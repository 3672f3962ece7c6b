"""From a point that nearly meets some conditions to a rational one that meets them exactly.

Near the point, a piecewise polynomial condition is a polynomial one. Those that are tight there are
solved as equations over the rationals. That only proposes a point: `holds_exactly` judges it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from sympy import QQ, Expr, Matrix, ring
from sympy.polys.matrices import DomainMatrix

from derive.algebra import Relation, Semidefinite, evaluate, positions
from derive.algebra.evaluate import COMPARISONS, Position

Values = Mapping[str, Any]
# How near counts as tight, and how far an entry that nothing determines may be rounded.
_TOLERANCES = ((1e-6, 2e-2), (1e-4, 1e-3), (1e-6, 1e-6), (1e-8, 1e-8))


@dataclass(frozen=True, eq=False)
class _Local:
    """A number near the point, and the polynomial that gives it there. `ties` collects kinks.

    Whatever is no polynomial, such as a logarithm or a float, raises TypeError.
    """

    value: float
    polynomial: Any
    ties: list[_Local]

    def _with(self, other: Any, operation: Callable[[Any, Any], Any]) -> _Local:
        if isinstance(other, int | Fraction):
            other = _Local(float(other), QQ(other.numerator, other.denominator), self.ties)
        if not isinstance(other, _Local):
            raise TypeError("not rational")
        polynomial = operation(self.polynomial, other.polynomial)
        return _Local(operation(self.value, other.value), polynomial, self.ties)

    def __add__(self, other: Any) -> _Local:
        return self._with(other, operator.add)

    def __sub__(self, other: Any) -> _Local:
        return self._with(other, operator.sub)

    def __mul__(self, other: Any) -> _Local:
        return self._with(other, operator.mul)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> _Local:
        return self * (Fraction(1) / other)

    def __pow__(self, power: int) -> _Local:
        if power < 0:
            raise TypeError("not a polynomial")
        return _Local(self.value**power, self.polynomial**power, self.ties)

    def __abs__(self) -> _Local:
        return self if self > 0 else self * -1

    def __gt__(self, other: Any) -> bool:
        self.ties.append(self - other)
        return self.ties[-1].value > 0

    def __lt__(self, other: Any) -> bool:
        return not self > other

    __ge__, __le__ = __gt__, __lt__


def exact_point(
    conditions: Sequence[Relation], data: Values, point: Values, symmetric: Collection[str]
) -> dict[str, Any] | None:
    """Nested lists of `Fraction`s by name, or None. `data` are exact, and `point` is in floats."""
    places = [(name, at) for name, value in point.items() for at in np.ndindex(np.shape(value))]

    def own(name: str, at: tuple[int, ...]) -> tuple[str, tuple[int, ...]]:
        return name, (*at[:-2], *sorted(at[-2:])) if name in symmetric else at

    numbers = {place: k for k, place in enumerate(dict.fromkeys(own(*p) for p in places))}
    near = [float(np.asarray(point[name])[at]) for name, at in numbers]

    def arranged(entries: Sequence[Any]) -> dict[str, Any]:
        arrays = {name: np.empty(np.shape(value), object) for name, value in point.items()}
        for name, at in places:
            arrays[name][at] = entries[numbers[own(name, at)]]
        return {name: array.tolist() for name, array in arrays.items()}

    _, *unknowns = ring([f"u{k}" for k in range(len(near))], QQ)
    ties: list[_Local] = []
    local = {**data, **arranged([_Local(*each, ties) for each in zip(near, unknowns, strict=True)])}
    try:
        sides = [(c.op, side) for c in conditions for side in _residuals(c, local)]
    except TypeError:
        return None
    equations = [side.polynomial for op, side in sides if op == "="]
    ties += [side for op, side in sides if op != "="]
    for tight, rounding in _TOLERANCES:
        active = [tie.polynomial for tie in ties if abs(tie.value) <= tight]
        found = _solved([*equations, *active], unknowns, near, rounding)
        if found and all(holds_exactly(c, {**data, **arranged(found)}) for c in conditions):
            return arranged(found)
    return None


def _residuals(condition: Relation, values: Values) -> Iterator[_Local]:
    if not isinstance(condition.left, Semidefinite):
        for at in positions(condition.indices, values):
            if isinstance(residual := evaluate(condition.residual, values, at), _Local):
                yield residual


def _solved(
    equations: list[Any], unknowns: list[Any], near: list[float], rounding: float
) -> list[Fraction] | None:
    """Linear equations are used up first. Where none is left, the roundest unknown is rounded."""
    values, free = list(unknowns), dict(zip(unknowns, near, strict=True))
    while free:
        if (known := _linear_consequences(equations)) is None:
            return None
        if not known:
            rounded = {u: _simplest(value, rounding) for u, value in free.items()}
            chosen = min(rounded, key=lambda u: rounded[u].denominator)
            known = [(chosen, QQ(*rounded[chosen].as_integer_ratio()))]
        equations = [left for each in equations if (left := each.compose(known))]
        values = [value.compose(known) for value in values]
        for unknown, _ in known:
            del free[unknown]
    return [Fraction(int(value.LC.numerator), int(value.LC.denominator)) for value in values]


def _linear_consequences(equations: list[Any]) -> list[tuple[Any, Any]] | None:
    """Unknowns with their values, by elimination over the monomials. None if they contradict."""
    if not (equations := [each for each in equations if each]):
        return []
    monomials = sorted({m for each in equations for m in each}, key=lambda m: (-sum(m), m))
    column = {monomial: k for k, monomial in enumerate(monomials)}
    rows = {r: {column[m]: c for m, c in each.items()} for r, each in enumerate(equations)}
    reduced, pivots = DomainMatrix(rows, (len(rows), len(monomials)), QQ).rref()
    entries, polynomial, known = reduced.to_dod(), equations[0].ring.from_dict, []
    for r, pivot in enumerate(pivots):
        if sum(monomials[pivot]) == 0:
            return None
        if sum(monomials[pivot]) == 1:
            unknown = polynomial({monomials[pivot]: 1})
            whole = polynomial({monomials[k]: c for k, c in entries[r].items()})
            known.append((unknown, unknown - whole))
    return known


def _simplest(value: float, tolerance: float) -> Fraction:
    limits = (*range(1, 13), *(10**k for k in range(2, 10)))
    candidates = (Fraction(value).limit_denominator(limit) for limit in limits)
    return next(each for each in candidates if abs(each - value) <= tolerance)


def holds_exactly(condition: Relation, values: Values) -> bool:
    """Whether it holds at every index, with no rounding anywhere."""
    for at in positions(condition.indices, values):
        if isinstance(condition.left, Semidefinite):
            rows = entries_of(condition.left, values, at, lambda e, p: evaluate(e, values, p))
            if not all(is_exact(entry) for row in rows for entry in row):
                return False
            matrix = Matrix(rows)
            holds = matrix.is_positive_definite if condition.op == ">" else _is_semidefinite(matrix)
        else:
            left, right = (evaluate(side, values, at) for side in (condition.left, condition.right))
            holds = is_exact(left) and is_exact(right) and COMPARISONS[condition.op](left, right)
        if not holds:
            return False
    return True


def _is_semidefinite(matrix: Matrix) -> bool:
    """A symmetric M is so exactly when det(t I + M) has no negative coefficient."""
    return matrix.is_symmetric() and min((-matrix).charpoly().all_coeffs()) >= 0


def is_exact(value: Any) -> bool:
    return isinstance(value, int | Fraction)


def entries_of(
    matrix: Semidefinite, sizes: Values, at: Position, entry: Callable[[Expr, Position], Any]
) -> list[list[Any]]:
    """The rows of a block matrix, with `entry` applied to each place."""
    axes = enumerate(matrix.axes)
    places = [(k, tuple(p.values())) for k, axis in axes for p in positions(axis, sizes)]

    def of(block: Any, place: tuple[int, ...]) -> Any:
        return entry(block.body, {**at, **dict(zip(block.indices, place, strict=True))})

    return [[of(matrix.grid[a][b], r + c) for b, c in places] for a, r in places]
