"""Where an inequality may fail though it has held on all random instances."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from derive import limits
from derive.checking.evidence.comparison import (
    Compared,
)
from derive.evaluation.conditions import SIGNS, STRICT
from derive.evaluation.equations import move_onto
from derive.evaluation.faults import OverBudget
from derive.evaluation.frames import Budget, Frame
from derive.evaluation.instances import Domain
from derive.evaluation.relations import Relation, side_by_side
from derive.semantics.notes.facts import Traits
from derive.semantics.notes.trees import literal

if TYPE_CHECKING:
    from derive.checking.evidence.trials import Trial

SHRINKING = 0.6
REACHED = 4  # a bound on multipliers up to which random data make it bind
Results = Iterator[tuple[Frame, Compared]]


def corners(trial: Trial, frame: Frame, goals: Sequence[Relation]) -> Results:
    """More instances, starting from those of `frame`, each batch with the goals compared on it."""
    sign, obligation = goals[0].sign, trial.obligation
    is_plain = not (obligation.variables or trial.is_searched or goals[0].conditions)
    if sign in SIGNS and is_plain and (trial.hypotheses or trial.symbols.has("call")):
        yield from _violations(trial, frame, goals)
    sides = (side for each in trial.statements[:-1] for side in each.children[-1].children)
    bound = max((abs(literal(side) or 0) for side in sides), default=0)
    has_a_box = obligation.role == "dual" and sum(each.sign in SIGNS for each in goals) > 1
    if trial.has_multipliers and (bound > REACHED or has_a_box):
        yield from _on_smaller_data(trial, frame, goals, bound)
    if sign in STRICT and not trial.is_moved:
        yield from _on_singular(trial, frame, goals[0])


def _violations(trial: Trial, frame: Frame, goals: Sequence[Relation]) -> Results:
    """Move the instances on, to where the hypotheses hold and the inequality does not."""

    def residuals(at: Frame) -> Any:
        short = np.maximum(0.05 - goals[0].gaps(at).max(axis=-1, keepdims=True), 0)
        return side_by_side([*(each.residuals(at) for each in trial.hypotheses.relations), short])

    start = frame.instance.with_raw({})
    try:
        moved = move_onto(
            start, residuals, Budget(limits.CHECKING_STEPS // 4), trial.hypotheses.mobility
        )
    except OverBudget:
        return
    for key in start.raw.keys() & trial.symbols.free.keys() if not trial.hypotheses else ():
        is_kept = (moved.raw[key] * start.raw[key] > 0).reshape(start.count, -1).all(axis=1)
        moved.is_valid &= is_kept & (start.domains < Domain.UNIT)  # each stays in its domain
    if moved.is_valid.any():
        frame = Frame(moved, trial.budget)
        yield frame, trial.on(frame, goals)


def _on_smaller_data(
    trial: Trial, frame: Frame, goals: Sequence[Relation], bound: float
) -> Results:
    """Follow the optimum while the data shrink, until multipliers pass the largest `bound`.

    A bound that is too wide shows only in the last goal, once the right one binds.
    """
    instance, budget, hypotheses = frame.instance, Budget(limits.SOLVING_STEPS), trial.hypotheses
    data = [k for k in instance.raw if instance.movable(k) and not hypotheses.is_unknown(k)]
    data = [k for k in data if instance.traits[k].low <= 0 <= instance.traits[k].high]
    while instance.plan.scale**-2 < 10 * min(max(bound, 1), 1000):
        instance = instance.with_raw({key: SHRINKING * instance.raw[key] for key in data})
        instance.plan = replace(instance.plan, scale=SHRINKING * instance.plan.scale)
        instance = move_onto(instance, hypotheses.residuals, budget, hypotheses.is_unknown)
        frame = Frame(instance, trial.budget)
        if (found := trial.on(frame, goals[:-1])).fails.any():
            yield frame, found
            return
    if bound <= REACHED and (found := trial.on(frame, goals)).fails.any():
        yield frame, found


def _on_singular(trial: Trial, like: Frame, goal: Relation) -> Results:
    """A strict inequality must hold where a semidefinite matrix is 0."""
    kinds = {key: trial.symbols.traits(key).kinds for key in trial.symbols.free}
    zeros: dict[Hashable, Traits] = {
        key: Traits(members=(0,))
        for key, own in kinds.items()
        if "semidefinite" in own and "definite" not in own
    }
    pattern, plan = tuple(like.instance.lengths.pattern), like.instance.plan
    if zeros and (frame := trial.frame(pattern, plan, zeros)):
        found = trial.on(frame, [goal])
        yield frame, replace(found, fails=found.passes & ~found.is_slack)
