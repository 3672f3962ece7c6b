"""How the duality gap falls, or with an abstract loss, the residual of the update rule."""

from __future__ import annotations

import numpy as np

from derive.crosscheck.encoding import as_users_give
from derive.figures.context import FigureContext, NoFigure
from derive.messages import message
from derive.narration.prose import tell
from derive.solving import gap_history
from derive_reports import plots
from derive_reports.document import Figure

_ROUNDING = 1e-16


def gap_by_iteration(context: FigureContext) -> Figure:
    check = context.check
    if not (check.passed and context.derivation.convex):
        raise NoFigure
    history = gap_history(context.solver, as_users_give(context.problem, check.instance), tol=1e-8)
    gaps = {iteration: gap for iteration, gap in sorted(history.items()) if np.isfinite(gap)}
    if len(gaps) < 2:
        raise NoFigure
    sizes = np.maximum(np.abs(list(gaps.values())), _ROUNDING)
    curve = plots.Curve(np.array(list(gaps)), sizes, style="steps")
    measure = message("figures.label", "gap" if context.derivation.dual else "residual")
    chart = plots.Chart([curve], message("figures.label", "iteration"), measure, logarithmic="y")
    return Figure(
        "gap", plots.charts([chart]), tell("figures.gap", measure=measure, data=check.description)
    )
