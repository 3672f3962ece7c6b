"""The path of the coefficients as a penalty's weight grows, with training and validation loss."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from derive.figures.context import FigureContext
from derive.figures.regularised import RegularisedModel
from derive.messages import message
from derive.narration.formulas.printer import Printer
from derive.narration.labels import labels_of
from derive.narration.prose import sentences, tell
from derive_numeric.methods.values import Values
from derive_reports import plots
from derive_reports.document import Figure

_ROWS, _COLUMNS = 20, 10  # of a seeded training set
_MOST_ROWS, _MOST_COLUMNS = 400, 30  # of the user's data
_PER_DECADE, _DECADES = 4, 4


def coefficient_path(context: FigureContext) -> Figure:
    model = RegularisedModel.of(context)
    training, validation, origin = _halves(model)
    fit = cache(lambda step: model.fit(training, 10 ** (step / _PER_DECADE)))
    steps = _steps(lambda decade: fit(decade * _PER_DECADE)[model.coefficients.name])
    weights, name = 10 ** (np.array(steps) / _PER_DECADE), context.label(model.weight)
    path = np.array([np.ravel(fit(step)[model.coefficients.name]) for step in steps])
    errors = [
        plots.Curve(
            weights,
            np.array([model.error(data, fit(step)) for step in steps]),
            message("figures.label", label),
        )
        for label, data in (("training", training), ("validation", validation))
    ]
    curves = [plots.Curve(weights, column) for column in path.T]
    entries = message("figures.label", "entries", name=context.label(model.coefficients.name))
    own = context.scalars.get(model.weight)
    marked = (own, plots.label(context.setting(model.weight, own))) if own else None
    panels = [
        plots.Chart(curves, name, entries, logarithmic="x", marked=marked),
        plots.Chart(errors, name, message("figures.label", "loss"), logarithmic="x"),
    ]
    weight = Printer(context.problem).symbol(model.weight)
    lead = sentences(
        tell("figures.path", "vanish" if _vanish(path) else "shrink", weight=weight),
        tell("figures.losses", origin=origin),
    )
    caption = sentences(lead, model.stand_in(), context.settings(training, apart_from=model.weight))
    return Figure("path", plots.charts(panels), caption)


def _vanish(path: Any) -> bool:
    """Whether some coefficient ends at zero, to the solver's accuracy."""
    sizes = np.abs(path)
    return bool(np.any(sizes[-1] <= 1e-7 * sizes.max()))


def _halves(model: RegularisedModel) -> tuple[Values, Values, str]:
    """A training and a validation set of equal size, so that their losses compare."""
    context, matrix, random = model.context, model.matrix, np.random.default_rng(1)
    if context.given and matrix:
        count, columns = context.given[matrix.name].shape
        if count >= 8 and columns <= _MOST_COLUMNS:
            half = min(count, _MOST_ROWS) // 2
            order = random.permutation(count)
            parts = order[:half], order[half : 2 * half]
            one, other = (context.rows(context.given, matrix, part) for part in parts)
            return one, other, message("figures.origin", "halves", count=half)
    truth = np.r_[2.0, -1.5, 1.0, np.zeros(_COLUMNS - 3)]
    # Few rows with labels are separable, and then the coefficients never settle.
    count = _ROWS * (3 if labels_of(context.derivation) else 1)
    sets = (random.normal(size=(count, _COLUMNS)) for _ in range(2))
    one, other = (model.instance(x, x @ truth, 1.5 * random.normal(size=count)) for x in sets)
    return one, other, message("figures.origin", "features", count=count, columns=_COLUMNS)


def _steps(at_decade: Callable[[int], Any]) -> range:
    """From a weight at which the coefficients have all but vanished, down to where they settle."""

    def size(decade: int) -> float:
        return float(np.linalg.norm(at_decade(decade)))

    top = 0
    while size(top - 1) < 1e-9 and top > -8:
        top -= 1
    start = size(top - 2)
    while size(top) > 0.05 * start and top < 12:
        top += 1
    low = top - 2
    while top - low < _DECADES and abs(size(low + 1) - size(low)) >= 0.15 * size(low):
        low -= 1
    return range(low * _PER_DECADE, top * _PER_DECADE + 1)
