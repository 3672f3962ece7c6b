"""A problem as a model to fit: a loss over rows, plus a weighted penalty on its coefficients."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from sympy import Add, Expr

from derive.algebra import mentions, symbols
from derive.atoms import Term
from derive.figures.context import FigureContext, NoFigure, value_of
from derive.lowering.inputs import used_data
from derive.narration.formulas.printer import Printer
from derive.narration.prose import Phrase, tell
from derive.problem import Quantity
from derive_numeric.methods.values import Values


@dataclass(frozen=True)
class RegularisedModel:
    """Without a `matrix` the loss is an abstract function, and least squares stand in for it."""

    context: FigureContext
    penalty: Term
    weight: str
    coefficients: Quantity
    matrix: Quantity | None
    loss: Expr

    @classmethod
    def of(cls, context: FigureContext) -> RegularisedModel:
        problem = context.problem
        for term in context.derivation.objective.terms:
            variable, *more = (problem.quantities[s.name] for s in symbols(term.atom.value()))
            weights = [q.name for q in context.numbers() if _is_factor(q, term.weight)]
            if more or not variable.axes or not weights:
                continue
            matrices = [q for q in used_data(problem) if q.axes[1:] == variable.axes[:1]]
            if problem.having("function"):
                if {
                    len(problem.having("function")),
                    len(problem.variables),
                    len(variable.axes),
                } == {1}:
                    return cls(context, term, weights[0], variable, None, Add())
            elif len(matrices) == 1 and not (matrices[0].structure or problem.kernel):
                loss = _loss(context, matrices[0])
                return cls(context, term, weights[0], variable, matrices[0], loss)
        raise NoFigure

    @property
    def function(self) -> str:
        return self.context.problem.having("function")[0].name

    def fit(self, data: Values, weight: float) -> Values:
        return self.context.solve(data | {self.weight: weight}).variables

    def error(self, data: Values, variables: Values) -> float:
        if self.matrix is None:
            return data[self.function](variables[self.coefficients.name])[0]
        return float(value_of(self.loss, data | variables))

    def instance(self, rows: Any, scores: Any, noise: Any) -> Values:
        """Data whose responses follow the scores, as far as their assumptions allow."""
        if self.matrix is None:
            return self._least_squares(rows, scores + noise)
        problem = self.context.problem
        by_row = [q for q in self.context.by_row(self.matrix) if q is not self.matrix]
        if not by_row:
            raise NoFigure
        positive = {q: problem.facts.nonnegative(problem.entry(q.name)) for q in by_row}
        response = min(by_row, key=positive.__getitem__)  # positive ones are more likely weights
        data = self.context.seeded(self.matrix, *rows.shape) | {self.matrix.name: rows}
        tasks = range(data[response.name].size // len(rows))
        targets = np.transpose([scores * (1 - 0.6 * k) + np.roll(noise, k) for k in tasks])
        if response.members:
            low, high = float(min(response.members)), float(max(response.members))
            targets = np.where(targets > 0, high, low)
        elif positive[response]:
            targets = np.ceil(np.exp(targets / 3))
        return data | {response.name: targets.reshape(data[response.name].shape)}

    def _least_squares(self, rows: Any, targets: Any) -> Values:
        def mean_square(w: Any) -> tuple[float, Any]:
            residual = rows @ w - targets
            return np.mean(residual**2), 2 * rows.T @ residual / len(rows)

        numbers = {quantity.name: 1.0 for quantity in self.context.numbers()}
        size = str(self.coefficients.axes[0].size)
        return {**numbers, size: rows.shape[1], self.function: mean_square}

    def stand_in(self) -> Phrase:
        """The sentence of a caption that declares it."""
        if self.matrix:
            return ""
        name = Printer(self.context.problem).symbol(self.function)
        return tell("figures.stand_in", name=name)


def _is_factor(number: Quantity, weight: Expr) -> bool:
    return not mentions(weight / number.symbol, [number.symbol])


def _loss(context: FigureContext, matrix: Quantity) -> Expr:
    """The terms of what is minimised that hold the rows, where no constraint does."""
    problem = context.derivation.without_slacks or context.problem
    rows = [quantity.symbol for quantity in context.by_row(matrix)]
    by_row = [q.symbol for q in problem.having("variable") if matrix.axes[0] in q.axes]
    if by_row or any(mentions(constraint.residual, rows) for constraint in problem.constraints):
        raise NoFigure
    terms = Add.make_args(problem.objective)
    return problem.sign * Add(*(term for term in terms if mentions(term, rows)))
