"""The figures of a report: chosen by the problem's structure, computed with its own solver."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from derive.crosscheck import CrossCheck
from derive.crosscheck.reference import checked
from derive.duality.results import Derivation
from derive.figures.classifier import decision_boundary
from derive.figures.context import FigureContext, NoFigure
from derive.figures.convergence import gap_by_iteration
from derive.figures.path import coefficient_path
from derive.figures.polynomial import polynomial_fit
from derive.lowering.inputs import used_data
from derive.solving import load_solver
from derive_reports.document import Figure

__all__ = ["figures"]


def figures(
    derivation: Derivation,
    source: str,
    check: CrossCheck,
    data: Mapping[str, Any] | None = None,
    settings: Mapping[str, float] | None = None,
    origin: str = "yours",
) -> tuple[Figure, ...]:
    """The figures that fit the problem, and for which the solver in `source` finds each optimum.

    `settings` are scalars given without data. The `origin` of the data is "yours" or "example".
    """
    drawn = []
    with warnings.catch_warnings(action="ignore"):  # the cross-check has warned of the data
        usable = data is not None and not derivation.problem.having("function")
        given = checked(derivation.problem, data) if usable and data else None
        known = {name.removesuffix("_"): x for name, x in (given or data or settings or {}).items()}
        numbers = (q.name for q in used_data(derivation.problem) if not q.axes)
        scalars = {name: float(known[name]) for name in numbers if name in known}
        context = FigureContext(derivation, load_solver(source), check, given, scalars, origin)
        is_plain = not any(q.encoding for q in derivation.problem.having("data"))
        of_plain_data = [decision_boundary, coefficient_path, polynomial_fit] if is_plain else []
        for draw in (*of_plain_data, gap_by_iteration):
            with suppress(NoFigure):
                drawn.append(draw(context))
    return tuple(drawn)
