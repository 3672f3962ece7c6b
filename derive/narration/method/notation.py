"""The author's notation, with letters for what a method adds."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr, Symbol

from derive.algebra import Index, entry
from derive.narration.formulas.printer import Link, Printer
from derive.narration.prose import unused
from derive.problem import Problem, Quantity, Spelling
from derive_reports.document import Conditions
from derive_reports.formula import MathNode, Operator, call


class MethodNotation:
    """Each new quantity gets a letter that means nothing yet."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.letters: dict[str, str] = {}

    @property
    def printer(self) -> Printer:
        return Printer(self.problem)

    def new(self, letters: str, *indices: Index, label: str = "", accent: str = "") -> Expr:
        if letters not in self.letters:
            self.letters[letters] = unused(self.problem, *letters.split())
        return self.declared(Spelling(self.letters[letters], label=label, accent=accent), indices)

    def declared(self, spelling: Spelling, indices: Sequence[Index]) -> Expr:
        if spelling.name not in self.problem.quantities:
            axes = tuple(index.range for index in indices)
            self.problem = self.problem.with_quantities(Quantity(spelling, "data", axes, len(axes)))
        return entry(Symbol(spelling.name), *indices)

    def inline(self, *links: Link, vector: bool = True) -> MathNode:
        return self.printer.inline(*links, vector=vector)

    def lines(self, *lines: Sequence[Link], vector: bool = True) -> Conditions:
        return Conditions(tuple(self.printer.statement(*line, vector=vector) for line in lines))

    def clip(self, value: MathNode, lower: Expr, upper: Expr) -> MathNode:
        for name, end in ("max", lower), ("min", upper):
            value = value if end.is_infinite else call(Operator(name), self.inline(end), value)
        return value
