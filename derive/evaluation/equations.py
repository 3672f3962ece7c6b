"""Move an instance onto some equations and inequalities."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from derive.evaluation.instances import Instance, Traits

ITERATIONS = 25
RESTARTS = 2  # Jacobians by differences; between them it is updated
UNKNOWNS = 60


def move_onto(instance: Instance, residuals: Callable[[], Any], names: Sequence[str]) -> bool:
    """By Broyden's steps of least length in these symbols. Returns whether it got there."""
    movable = [n for n in names if n in instance.values and _is_continuous(instance.traits.get(n))]
    shapes = [np.shape(instance.values[name]) for name in movable]
    point = np.concatenate([np.zeros(0), *(np.ravel(instance.values[name]) for name in movable)])

    def at(moved: Any) -> Any:
        pieces = np.split(moved, np.cumsum([int(np.prod(shape)) for shape in shapes])[:-1])
        for name, shape, piece in zip(movable, shapes, pieces, strict=False):
            instance.values[name] = piece.reshape(shape)
        return residuals()

    errors, jacobian, restarts = at(point), None, RESTARTS
    for _ in range(ITERATIONS if 0 < len(point) <= UNKNOWNS else 0):
        if not np.isfinite(errors).all() or np.max(np.abs(errors), initial=0) < 1e-10:
            break
        if jacobian is None:
            if (restarts := restarts - 1) < 0:
                break
            jacobian = (
                np.transpose([at(point + 1e-6 * e) - errors for e in np.eye(len(point))]) * 1e6
            )
        if not np.isfinite(jacobian).all():
            return False
        step = np.linalg.lstsq(jacobian, -errors, rcond=1e-6)[0]
        shorter = ((share * step, at(point + share * step)) for share in (1, 0.4, 0.1))
        better = next((s for s in shorter if np.linalg.norm(s[1]) < np.linalg.norm(errors)), None)
        if better is None:
            jacobian = None
            continue
        step, reached = better
        jacobian = jacobian + np.outer(reached - errors - jacobian @ step, step) / (step @ step)
        point, errors = point + step, reached
    errors = at(point)
    is_inside = all(_is_within(instance.values[n], instance.traits.get(n)) for n in movable)
    return bool(
        np.max(np.abs(errors), initial=0) < 1e-8 and is_inside and np.all(np.abs(point) < 1e3)
    )


def _is_continuous(traits: Traits | None) -> bool:
    return traits is None or not (traits.members or traits.kinds)


def _is_within(entries: Any, traits: Traits | None) -> bool:
    return traits is None or bool(
        np.all((traits.low - 1e-9 <= entries) & (entries <= traits.high + 1e-9))
    )
