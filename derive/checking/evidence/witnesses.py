"""The smallest counterexample, as the user sees it."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from derive.checking.evidence.comparison import errors_of
from derive.checking.evidence.trials import Trial
from derive.evaluation.conditions import SIGNS
from derive.evaluation.faults import Unevaluable
from derive.evaluation.frames import Frame
from derive.evaluation.instances import Plan
from derive.evaluation.sizes import Lengths
from derive.messages import message

SMALL = Plan((8, 12, 12, 0), is_whole=True)


def counterexample(trial: Trial, failure: Frame) -> dict[str, Any]:
    """In small whole numbers and at the least sizes, unless hypotheses have fixed the values."""
    for pattern in () if trial.is_moved or trial.is_searched else ((1,), (2,), (3, 2), (2, 3)):
        with suppress(Unevaluable):
            frame = trial.frame(pattern, SMALL, {})
            if frame and trial.on(frame, trial.goals).fails.any():
                return _described(trial, frame)
    return _described(trial, failure)


def _described(trial: Trial, frame: Frame) -> dict[str, Any]:
    goal = next(
        (each for each in trial.goals if trial.on(frame, [each]).fails.any()), trial.goals[0]
    )
    fails, instance = trial.on(frame, [goal]).fails, frame.instance
    sizes = sum(
        (np.abs(raw) + (raw < 0)).reshape(instance.count, -1).sum(axis=1)
        for key, raw in instance.raw.items()
        if key in trial.symbols.free
    )
    chosen = int(np.where(fails, sizes, np.inf).argmin())
    inner, errors, _, _ = errors_of(goal, frame, trial.tolerance)
    errors = np.nan_to_num(errors if goal.sign in SIGNS else np.abs(errors)).max(axis=(-2, -1))
    errors = np.broadcast_to(
        errors, np.broadcast_shapes(errors.shape, (*[1] * (inner.depth - 1), instance.count))
    )
    place = (*np.unravel_index(errors[..., chosen].argmax(), errors.shape[:-1]), chosen)

    def at(value: Any, rank: int) -> Any:
        lead = value.shape[: value.ndim - rank]
        return value[
            tuple(
                k if n > 1 else 0
                for k, n in zip(place[len(place) - len(lead) :], lead, strict=True)
            )
        ]

    values = _sizes(trial, instance.lengths)
    values |= {letter: int(at(index, 0)) for letter, index in inner.indices.items()}
    for key, symbol in trial.compiler.table.items():
        if key in trial.symbols.free or (
            key[0] in trial.obligation.definitions and " " not in key[0]
        ):
            with suppress(Unevaluable):
                name = key[0] if key[0] not in values else f"{key[0]} ({key[1]})"
                values[name] = _shown(at(frame.entries(symbol), key[1]))
    actual, claimed = (_shown(np.squeeze(at(side(inner), 2))) for side in (goal.left, goal.right))
    return {"values": values, "claimed": claimed, "actual": actual}


def misfit(mended: Trial) -> dict[str, Any]:
    """Sizes at which the corrected formula has a value, and the typed one has none."""
    lengths = next(filter(None, mended.frames.values())).instance.lengths
    values: dict[str, Any] = _sizes(mended, lengths)
    for key, symbol in mended.compiler.table.items():
        if symbol.axes and " " not in key[0]:
            values[key[0]] = " x ".join(str(lengths[size]) for size in symbol.axes)
    return {
        "values": values,
        "claimed": message("checking.fitting"),
        "actual": message("checking.misfit"),
    }


def _sizes(trial: Trial, lengths: Lengths) -> dict[str, Any]:
    unknowns = trial.compiler.sizes.unknowns
    named = sorted(name for name in trial.symbols.sizes if name in unknowns)
    return {name: lengths[trial.compiler.sizes.unknown(name)] for name in named}


def _shown(value: Any) -> Any:
    if np.ndim(value):
        return [_shown(each) for each in value]
    rounded = float(f"{round(float(value), 7) + 0.0:.5g}")
    if not np.isfinite(rounded):
        return str(rounded)
    return int(rounded) if rounded.is_integer() and abs(rounded) < 1e9 else rounded
