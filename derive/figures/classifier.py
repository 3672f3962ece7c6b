"""A classifier in the plane, with its margins and support vectors, for two weights."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from sympy import Expr, Symbol

from derive.algebra import Max, free_indices, mentions
from derive.figures.context import FigureContext, NoFigure, value_of
from derive.messages import message
from derive.narration.formulas.numerals import decimal
from derive.narration.formulas.printer import Printer
from derive.narration.labels import labels_of
from derive.narration.prose import Phrase, sentences, tell
from derive.problem import Quantity
from derive_numeric.methods.driver import Result
from derive_numeric.methods.values import Values
from derive_reports import plots, text
from derive_reports.document import Figure

_POINTS = 30
_MOST_POINTS = 150  # of the user's; more would hide each other
_GRID = 60  # points along each side, on which the score is computed
_ON_MARGIN = 1e-3  # relative to the margin


def decision_boundary(context: FigureContext) -> Figure:
    score = context.derivation.score
    rows = context.by_row(context.problem.quantities[score.data]) if score else []
    binary = (q.name for q in rows if set(q.members) == {0, 1} and len(q.axes) == 1)
    labels = labels_of(context.derivation) or next(binary, None)
    if not (labels and score) or context.problem.kernel == "precomputed":
        raise NoFigure
    matrix, weight = context.problem.quantities[score.data], _weight(context)
    data, origin = _points(context, matrix, labels, outlier=bool(weight))
    weight = "" if weight in context.scalars else weight  # the user's own is not varied
    if weight:
        panels = _two_weights(context, data, matrix, labels, weight)
        lead = tell("figures.weights", origin=origin, C=Printer(context.problem).symbol(weight))
    else:
        panels, lead = (
            [_panel(context, data, matrix, labels)],
            tell("figures.classifier", origin=origin),
        )
    kernel = context.problem.kernel
    caption = sentences(
        lead,
        kernel and tell("figures.kernel", kernel=kernel),
        context.settings(data, apart_from=weight),
        _legend(context, [panel.margins for panel in panels if panel.margins]),
    )
    return Figure("boundary", plots.boundaries(_worded(panels)), caption)


def _worded(panels: list[plots.Boundary]) -> list[plots.Boundary]:
    """With the names of the axes, and of what the legend shows."""
    words = {
        key: str(message("figures.key", key)) for key in ("boundary", "margin", "on", "inside")
    }
    for key, label in ("high", max(panels[0].labels)), ("low", min(panels[0].labels)):
        words[key] = message("figures.key", "label", label=text.formula(decimal(label)))
    for k, key in enumerate("xy", 1):
        words[key] = message("figures.label", "feature", k=k)
    return [replace(panel, words=words) for panel in panels]


def _two_weights(
    context: FigureContext, data: Values, matrix: Quantity, labels: str, weight: str
) -> list[plots.Boundary]:
    """Far apart, but not so far that the boundary leaves the picture."""

    def first(values: list[float]) -> tuple[float, plots.Boundary]:
        for value in values:
            panel = _panel(context, data | {weight: value}, matrix, labels)
            if panel.scores.min() < -1e-4 and panel.scores.max() > 1e-4:
                return value, replace(panel, title=plots.label(context.setting(weight, value)))
        raise NoFigure

    value, large = first([100.0, 10.0, 1.0, 0.1])
    ratios = [100, 10] if context.problem.kernel else [1000, 100, 10]
    return [first([value / ratio for ratio in ratios])[1], large]


def _weight(context: FigureContext) -> str:
    """The one number of the objective that may be as small or as large as one likes."""
    problem = context.problem
    intervals = {q: problem.facts.interval(q.symbol) for q in context.numbers()}
    free = [q for q, found in intervals.items() if (found.low, found.high) == (0, np.inf)]
    return next((q.name for q in free if mentions(problem.objective, [q.symbol])), "")


def _points(
    context: FigureContext, matrix: Quantity, labels: str, outlier: bool
) -> tuple[Values, str]:
    given = context.given
    if given and given[matrix.name].shape[1] == 2:
        count = given[matrix.name].shape[0]
        chosen = np.random.default_rng(0).permutation(count)[:_MOST_POINTS]
        origin = message(
            "figures.origin",
            context.origin if count <= _MOST_POINTS else "rows",
            count=_MOST_POINTS,
        )
        return context.rows(given, matrix, chosen), origin
    random, side = np.random.default_rng(3), np.resize([1.0, -1.0], _POINTS)
    if context.problem.kernel:  # two interlocking arcs, which no line separates
        angle = np.linspace(0, np.pi, _POINTS)
        points = 2 * side[:, None] * np.c_[np.cos(angle) - 0.5, np.sin(angle) - 0.25]
        points += 0.15 * random.normal(size=points.shape)
        stray = (1.0, -0.8)
    else:
        points = np.outer(side, (1.7, 0.5)) + 0.5 * random.normal(size=(_POINTS, 2)) * (1, 1.5)
        stray = (-1.1, 1.3)
    if outlier:
        points[0] = stray
    origin = message("figures.origin", "outlier" if outlier else "points", count=_POINTS)
    classes = np.maximum(side, 0) if 0 in context.problem.quantities[labels].members else side
    return context.seeded(matrix, _POINTS, 2) | {matrix.name: points, labels: classes}, origin


def _panel(context: FigureContext, data: Values, matrix: Quantity, labels: str) -> plots.Boundary:
    result, points = context.solve(data, tol=1e-8), data[matrix.name]
    low, high = points.min(axis=0), points.max(axis=0)
    sides = 1.24 * (high - low) + (high == low)
    # Both axes get one scale, so that right angles show, unless that would squash the points.
    shape = np.array([1, plots.BOUNDARY_ASPECT])
    to_scale = shape * np.max(sides / shape)
    sides = to_scale if np.all(to_scale < 3 * sides) else sides
    xs, ys = np.linspace((low + high - sides) / 2, (low + high + sides) / 2, _GRID).T
    grid = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    scores = result.decision_function(grid).reshape(_GRID, _GRID)
    margins = _margins(context, data, result, points, data[labels])
    return plots.Boundary("", points, data[labels], xs, ys, scores, margins)


def _margins(
    context: FigureContext, data: Values, result: Result, points: Any, labels: Any
) -> plots.Margins | None:
    if set(np.abs(labels)) != {1}:
        return None
    reach = labels * result.decision_function(points)
    level = _level(context, data, result, labels)
    if level is None or level <= 0:
        return None
    short = level - reach
    on, inside = np.abs(short) <= _ON_MARGIN * level, short > _ON_MARGIN * level
    feet = np.empty((0, 2))
    if not context.problem.kernel:
        origin, *units = result.decision_function(np.vstack([np.zeros(2), np.eye(2)]))
        normal = np.array(units) - origin
        if normal @ normal > 1e-12:
            feet = (points + np.outer(labels * short, normal / (normal @ normal)))[inside]
    return plots.Margins(level, on, inside, feet)


def _level(context: FigureContext, data: Values, result: Result, labels: Any) -> float | None:
    """The value of label × score at which a row's constraint or hinge begins to act."""
    score = context.derivation.score
    assert score is not None
    # Without slacks, a hinge plus label × score is the level, if that is the same for all rows.
    values = dict(data)
    for name in context.problem.variables:
        quantity = context.problem.quantities[name]
        is_slack = quantity.axes == (score.row.range,)
        values[name] = (
            np.zeros(len(labels)) if is_slack else result.variables.get(name, np.zeros(2))
        )
    scores = value_of(score.value, values, [score.row])
    for hinge in _hinges(context, Symbol(score.data)):
        levels = value_of(hinge, values, free_indices(hinge))
        if (
            np.shape(levels) == np.shape(labels)
            and np.ptp(levels := levels + labels * scores) < 1e-9
        ):
            return float(levels[0])
    return None


def _hinges(context: FigureContext, matrix: Symbol) -> list[Expr]:
    """Expressions level − label × score that are held to zero or less, or paid for above it."""
    derivation = context.derivation
    constraints = derivation.split.constraints[: len(context.problem.constraints)]
    found = [c.relation.residual for c in constraints if c.is_signed and not c.form.terms]
    found += [term.atom.u for term in derivation.objective.terms if term.atom.value().has(Max)]
    return [expr for expr in found if mentions(expr, [matrix])]


def _legend(context: FigureContext, margins: list[plots.Margins]) -> Phrase:
    if not margins:
        return ""
    boxes = [box for box in context.derivation.boxes if box.offset] or context.derivation.boxes
    if len(boxes) != 1 or not any(each.inside.any() for each in margins):
        return tell("figures.support")
    printer = Printer(context.derivation.split.problem)
    alpha = printer.inline(boxes[0].multiplier, vector=False)
    return sentences(tell("figures.support"), tell("figures.bounds", alpha=alpha))
