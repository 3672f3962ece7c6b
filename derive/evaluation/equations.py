"""Move a batch of instances onto some equations and inequalities.

All free symbols move, data as well as variables, so there is nearly always a solution nearby.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from derive import limits
from derive.evaluation.faults import OverBudget
from derive.evaluation.frames import Budget, Frame
from derive.evaluation.instances import Instance
from derive.evaluation.relations import side_by_side

ITERATIONS = 30
PATIENCE = 5  # iterations in which some instance must halve its error
ITERATION = 40  # steps, beside those of the terms
STEP = 1e-6
LONGEST, FAR = 1.5, 100  # of an entry of a step, and of a solution
SOLVED = 1e-9
MARGIN = 0.05  # from a strict bound


def move_onto(
    instance: Instance,
    residuals: Callable[[Frame], Any],
    budget: Budget,
    mobility: Callable[[Hashable], float],
) -> Instance:
    """By the steps of Levenberg and Marquardt. Those that do not get there are not valid.

    A symbol of little `mobility` moves only where no other can, and one of none stays.
    """
    residuals(Frame(instance, budget))
    keys = [key for key in instance.raw if instance.movable(key) and mobility(key)]
    shapes = [instance.raw[key].shape[1:] for key in keys]
    flat = [instance.raw[key].reshape(instance.count, -1) for key in keys]
    point = np.concatenate([np.zeros((instance.count, 0)), *flat], axis=1)
    cuts, count = np.cumsum([each.shape[1] for each in flat])[:-1], point.shape[1]
    if count > limits.CHECKED_UNKNOWNS:
        raise OverBudget
    units = np.repeat([mobility(key) for key in keys], [each.shape[1] for each in flat])
    stencil = STEP * units * np.eye(count + 1, count, -1)[:, None]

    def raw_at(points: Any) -> dict[Hashable, Any]:
        pieces = zip(keys, shapes, np.split(points, cuts, axis=-1), strict=False)
        return {key: piece.reshape(*piece.shape[:-1], *shape) for key, shape, piece in pieces}

    def linearised(at: Any) -> tuple[Any, Any]:
        raw = raw_at(at + stencil)
        frame = Frame(instance.with_raw(raw, 2), budget, instance.count * (count + 1))
        found = side_by_side(
            [np.zeros((count + 1, instance.count, 0)), residuals(frame), *_bounds(instance, raw)]
        )
        return found[0], np.nan_to_num(
            (found[1:] - found[0]).transpose(1, 2, 0) / STEP, posinf=0, neginf=0
        )

    errors, jacobian = linearised(point)
    sizes, damping = _size(errors), np.full(instance.count, 0.05)
    history, scale = [sizes], instance.plan.scale  # small data have large multipliers
    for _ in range(ITERATIONS if count else 0):
        is_open = (sizes > SOLVED) & np.isfinite(sizes)
        is_stuck = (
            len(history) > PATIENCE and not (is_open & (sizes < history[-1 - PATIENCE] / 2)).any()
        )
        if is_stuck or is_open.sum() <= (sizes <= SOLVED).sum() // 3:
            break
        step = _step(np.where(is_open[:, None], errors, 0), jacobian, damping * scale**4)
        trial = point + units * step / np.maximum(1, _largest(step) * scale**2 / LONGEST)
        new_errors, new_jacobian = linearised(trial)
        is_better = _size(new_errors) < sizes
        point, errors = (
            np.where(is_better[:, None], a, b) for a, b in ((trial, point), (new_errors, errors))
        )
        jacobian = np.where(is_better[:, None, None], new_jacobian, jacobian)
        budget.steps -= ITERATION
        damping, sizes = damping * np.where(is_better, 0.3, 12), _size(errors)
        history.append(sizes)
    found = instance.with_raw(raw_at(point))
    found.is_valid = (sizes <= 30 * SOLVED) & (_largest(point)[:, 0] * scale**2 < FAR)
    return found


def _size(errors: Any) -> Any:
    return np.nan_to_num(np.linalg.norm(errors, axis=-1), nan=np.inf, posinf=np.inf)


def _step(errors: Any, jacobian: Any, damping: Any) -> Any:
    """The shortest that solves the linearised equations, but for the damping."""
    jacobian = np.clip(jacobian, -1e6, 1e6)
    squares = np.minimum(np.square(errors).sum(axis=-1), 1e4)
    weight = (damping * np.minimum(squares, np.sqrt(squares)) + 1e-11)[:, None, None]
    is_wide = jacobian.shape[1] <= jacobian.shape[2]
    gram = jacobian @ jacobian.mT if is_wide else jacobian.mT @ jacobian
    gram = gram + (weight + 1e-14 * gram.max(axis=(1, 2), keepdims=True)) * np.eye(gram.shape[-1])
    if is_wide:
        step = (jacobian.mT @ np.linalg.solve(gram, errors[..., None]))[..., 0]
    else:
        step = np.linalg.solve(gram, jacobian.mT @ errors[..., None])[..., 0]
    return -step


def _largest(rows: Any) -> Any:
    return np.abs(rows).max(axis=1, keepdims=True, initial=0)


def _bounds(instance: Instance, raw: dict[Hashable, Any]) -> list[Any]:
    found = []
    for key, entries in raw.items():
        traits = instance.traits[key]
        if traits.is_bounded and not traits.kinds:
            margin = (MARGIN if traits.is_strict else 0) * min(1, traits.high - traits.low)
            flat = entries.reshape(*entries.shape[:2], -1)
            found.append(flat - np.clip(flat, traits.low + margin, traits.high - margin))
    return found
