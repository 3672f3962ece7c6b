"""What every figure works with: the solver, and the user's data or seeded data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from sympy import Expr, Symbol

from derive.algebra import Index
from derive.crosscheck import CrossCheck, random_instances
from derive.duality.results import Derivation
from derive.errors import InputError
from derive.lowering.arrays import lower
from derive.lowering.inputs import used_data
from derive.narration.formulas.numerals import decimal
from derive.narration.formulas.printer import Printer
from derive.narration.prose import Phrase, listed, tell
from derive.problem import Problem, Quantity
from derive.solving import run_solver
from derive_numeric.cvxpy_model import compute
from derive_numeric.methods.driver import Result
from derive_numeric.methods.inputs import dense
from derive_numeric.methods.values import Values
from derive_reports import plots
from derive_reports.formula import MathNode, row


class NoFigure(Exception):
    """The figure does not fit this problem, or the solver finds no optimum to draw."""


@dataclass(frozen=True)
class FigureContext:
    """A problem with its solver, its cross-check and the numbers that the user gave."""

    derivation: Derivation
    solver: ModuleType
    check: CrossCheck
    given: Values | None  # the user's data, with their sizes
    scalars: Mapping[str, float]  # that the user gave, with the data or without
    origin: str = "yours"  # of `given`, or "example"

    @property
    def problem(self) -> Problem:
        return self.derivation.problem

    def solve(self, data: Values, **options: Any) -> Result:
        try:
            result = run_solver(self.solver, data, **options)
        except InputError:  # a weight that the figure tries may break an assumption
            raise NoFigure from None
        if result.status not in ("optimal", "local"):
            raise NoFigure
        return result

    def seeded(self, matrix: Quantity, rows: int, columns: int) -> Values:
        """Random data that meet the assumptions, with the user's numbers where there are any."""
        sizes = [axis.size for axis in matrix.axes]
        if not all(isinstance(size, Symbol) for size in sizes) or sizes[0] == sizes[1]:
            raise NoFigure
        fixed = dict(self.scalars)
        fixed |= {sizes[0].name: rows, sizes[1].name: columns}
        if (data := next(random_instances(self.problem, fixed), None)) is None:
            raise NoFigure
        # Round numbers read better in a caption.
        rounded = {q.name: float(f"{data[q.name]:.1g}") for q in self.numbers()}
        return data | rounded | dict(self.scalars)

    def numbers(self) -> list[Quantity]:
        return [quantity for quantity in used_data(self.problem) if not quantity.axes]

    def by_row(self, matrix: Quantity) -> list[Quantity]:
        """The data with one entry or one row for each row of the matrix."""
        return [q for q in used_data(self.problem) if q.axes[:1] == matrix.axes[:1]]

    def rows(self, data: Values, matrix: Quantity, chosen: Any) -> Values:
        """The data of the chosen rows."""
        cut = {q.name: dense(data[q.name][chosen]) for q in self.by_row(matrix)}
        return data | cut | {str(matrix.axes[0].size): len(chosen)}

    def setting(self, name: str, value: float) -> MathNode:
        return row(Printer(self.problem).symbol(name), "=", decimal(value, 3))

    def settings(self, data: Values, apart_from: str = "") -> Phrase:
        """The sentence of a caption that gives the numbers which the figure holds fixed."""
        held = [self.setting(q.name, data[q.name]) for q in self.numbers() if q.name != apart_from]
        return tell("figures.settings", held=listed(held)) if held else ""

    def label(self, name: str) -> str:
        """A symbol for an axis."""
        return plots.label(Printer(self.problem).symbol(name))


def value_of(expr: Expr, values: Mapping[str, Any], indices: Sequence[Index] = ()) -> Any:
    return compute(lower(expr, indices), values)
