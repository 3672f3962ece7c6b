"""Numbers and arrays as formulas: fractions where they are exact, and otherwise decimals."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from derive_reports.formula import MathNode, Matrix, Number, fenced, joined, row, script

_NOISE = 1e-7  # of a solver, relative to an array's largest entry


def decimal(value: float, digits: int = 5) -> MathNode:
    sign = ["-"] if value < 0 else []
    if np.isinf(value):
        return row(*sign, "infty")
    mantissa, _, power = f"{abs(value):.{digits}g}".partition("e")
    scale = ["times", script(10, sup=int(power))] if power else []
    return row(*sign, Number(mantissa), *scale)


def is_short(*arrays: Any, digits: int = 9) -> bool:
    """Whether all entries are fractions with so few digits above and below the bar."""
    entries = (x for array in arrays for x in np.array(array, dtype=object).flat)
    return all(
        isinstance(x, int | Fraction) and max(abs(x.numerator), x.denominator) < 10**digits
        for x in entries
    )


@dataclass(frozen=True)
class Numerals:
    """Decimals of up to five digits are a solver's, so what is only its noise is written as 0."""

    exact: bool = False
    digits: int = 5

    def cleaned(self, array: Any) -> Any:
        if self.digits > 5:
            return array
        floor = _NOISE * max(np.max(np.abs(array), initial=0), 1e-2)
        return np.where(np.abs(array) <= floor, 0.0, array)

    def array(self, value: Any) -> MathNode:
        """A number, a vector in round brackets, or a matrix."""
        array = np.array(value, object) if self.exact else self.cleaned(np.array(value, float))
        if array.ndim == 2:
            return Matrix(tuple(tuple(map(self._number, each)) for each in array))
        return fenced(joined(map(self._number, array))) if array.ndim else self._number(array[()])

    def _number(self, value: Any) -> MathNode:
        if not self.exact:
            return decimal(value, self.digits)
        above, below = Fraction(value).as_integer_ratio()
        return row(above) if below == 1 else row(above, "/", below)
