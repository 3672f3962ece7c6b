"""Overfitting and its cure: a polynomial of high degree, with and without a squared penalty."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from derive.atoms import Square
from derive.figures.context import FigureContext, NoFigure
from derive.figures.regularised import RegularisedModel
from derive.messages import message
from derive.narration.prose import sentences, tell
from derive_reports import plots
from derive_reports.document import Figure

_POINTS, _DEGREE = 20, 15
_WEIGHTS = (0.01, 0.1, 1.0, 10.0)
_NEGLIGIBLE = 1e-7


def polynomial_fit(context: FigureContext) -> Figure:
    model = RegularisedModel.of(context)
    squares = [term for term in context.derivation.objective.terms if isinstance(term.atom, Square)]
    is_vector = len(context.problem.variables) == len(model.coefficients.axes) == 1
    least_squares = len(squares) == len(context.derivation.objective.terms) or not model.matrix
    if (
        not (model.penalty in squares and is_vector and least_squares)
        or context.problem.constraints
    ):
        raise NoFigure
    x, grid = np.linspace(-1, 1, _POINTS), np.linspace(-1, 1, 400)
    noise = 0.25 * np.random.default_rng(0).normal(size=_POINTS)
    powers, on_grid = (np.vander(t, _DEGREE + 1, increasing=True) for t in (x, grid))

    def fit(rows: Any, weight: float) -> Any:
        return model.fit(model.instance(rows, x, noise), weight)[model.coefficients.name]

    held = {weight: on_grid @ fit(powers, weight) for weight in _WEIGHTS}
    best = min(held, key=lambda weight: np.sum((held[weight] - grid) ** 2))
    if np.abs(held[best] - grid).max() > 0.5:  # the loss is no fit of the responses after all
        raise NoFigure
    if (own := context.scalars.get(model.weight)) is not None:
        best, held = own, {own: on_grid @ fit(powers, own)}
    # Without a penalty the basis does not matter, and an orthonormal one is well conditioned.
    basis, triangle = np.linalg.qr(powers)
    free = on_grid @ np.linalg.solve(triangle, fit(basis, _NEGLIGIBLE))

    label = partial(message, "figures.label")

    def panel(title: str, values: Any) -> plots.Chart:
        curves = [
            plots.Curve(grid, values, label("fit")),
            plots.Curve(grid, grid, label("line"), "dashed"),
            plots.Curve(x, x + noise, label("data"), "dots"),
        ]
        return plots.Chart(curves, label("input"), label("response"), title, y_limits=(-2, 2))

    setting = plots.label(context.setting(model.weight, best))
    drawing = plots.charts([panel(label("free"), free), panel(setting, held[best])])
    lead = tell(
        "figures.polynomial",
        "tuned" if own is None else "given",
        degree=str(_DEGREE),
        count=str(_POINTS),
    )
    return Figure("polynomial", drawing, sentences(lead, model.stand_in()))
