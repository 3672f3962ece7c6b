"""The interior-point method's iterates, as points for the certificate."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import partial

import numpy as np

from derive_numeric.methods.conic.interior_point import conic_iterates
from derive_numeric.methods.conic.model import MODEL, named_point
from derive_numeric.methods.driver import ITERATION, REFERENCE, VERDICT, Settings
from derive_numeric.methods.values import Values


def conic_points(named: Values, settings: Settings) -> Iterator[Values]:
    """`named` has the model, and its variables and multipliers under their names."""
    program = named.pop(MODEL).standard_form().balanced()
    for point in conic_iterates(program, settings.max_iter or 200):
        settings.progress(point.iteration, point.error)
        if point.status in ("infeasible", "unbounded"):
            yield {VERDICT: point.status}
        # Iterates that run off to infinity can have a small gap; the method's own error shows them.
        elif point.error <= settings.tol / 10 or point.status != "running":
            marks: Values = {ITERATION: point.iteration}
            marks[REFERENCE] = partial(named_point, named, *point.units)
            if not point.error <= max(settings.tol, 1e-5):
                marks[VERDICT] = "unsettled"
            yield named_point(named, point.x, point.z) | marks
            if point.status == "stalled" and VERDICT not in marks:
                z = program.with_bound_multipliers(point.x, point.z, only_rising=True)
                yield named_point(named, point.x, z) | marks


def with_exact_zeros(points: Iterator[Values], names: Collection[str]) -> Iterator[Values]:
    """Interior points only come near zero. Offer each with its small entries set to zero.

    The certificate accepts the sparsest version that is still optimal.
    """
    point: Values = {}
    for point in points:
        if VERDICT in point:
            break
        for threshold in (1.0, 1e-4, 1e-6):
            yield point | {name: without_small(point[name], threshold) for name in names}
    if point and VERDICT not in point:
        for threshold in (1e-8, 1e-10, 1e-12):
            yield point | {name: without_small(point[name], threshold) for name in names}
    if point:
        yield point


def without_small(array: np.ndarray, threshold: float) -> np.ndarray:
    return np.where(abs(array) <= threshold * np.max(abs(array), initial=0.0), 0.0, array)
