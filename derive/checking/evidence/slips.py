"""Find the least edit after which a claim holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, repeat

import numpy as np

from derive import limits
from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.checking.edits.miswritten import slips_of_the_pen
from derive.checking.edits.omissions import omissions
from derive.checking.edits.places import Edit
from derive.checking.edits.plausible import is_plausible
from derive.checking.evidence.doubts import could_be_a_fact, edits_level, is_opaque, mends_a_bound
from derive.checking.evidence.readings import readings_of
from derive.checking.evidence.trials import Outcome, Trial, bound_for
from derive.errors import InputError
from derive.evaluation.conditions import SIGNS
from derive.evaluation.faults import OverBudget, Unevaluable
from derive.evaluation.frames import Budget, Frame
from derive.evaluation.instances import Domain
from derive.evaluation.relations import Relation
from derive.semantics.notes.trees import (
    is_zero,
    relation,
    unbracketed,
)
from derive.syntax.nodes import Chain, Node, Optimum, Reduce, args_of, is_op, walk

EDITS = 700  # that are tried on one failure
SEARCHES = 12  # edits that take a search each, before a screen must let them through
EDIT = 25  # steps, beside those of the terms
FAILURES = 4
DEAR = 1500  # steps of a failure, past which a cheaper one is tried first
RESHAPING = ("transpose", "order", "inverse", "bracket")


@dataclass(frozen=True)
class Failure:
    """With no trial, the shapes did not fit."""

    obligation: Obligation
    trial: Trial | None
    frame: Frame | None
    steps: int = 0  # that it took
    held_on: Domain | None = None  # a narrower domain, on which it did not fail

    @cached_property
    def valued(self) -> int:
        """How many instances of its frame gave the claim a value."""
        assert self.trial and self.frame
        found = self.trial.on(self.frame, self.trial.goals)
        return int((found.fails | found.passes).sum())

    @cached_property
    def share(self) -> float:
        """Of the instances that fail. A search goes astray on some, so there a few show nothing."""
        if not self.trial or not self.frame or not self.trial.is_searched:
            return 1.0
        found = self.trial.on(self.frame, self.trial.goals)
        constraints = self.trial.goals[:-1]  # which take no search
        is_plain = constraints and self.trial.on(self.frame, constraints).fails.any()
        return 1.0 if is_plain else found.fails.sum() / self.valued

    @property
    def is_beyond_doubt(self) -> bool:
        if not self.trial or self.obligation.blame != Blame.FAILURE or is_opaque(self.trial):
            return False
        return self.share > 1 / 2

    @property
    def level(self) -> Blame:
        return edits_level(self.trial) if self.trial else self.obligation.blame

    @cached_property
    def is_misreading(self) -> bool:
        """A side that is always 0 shows a definition that was missed, rather than a slip."""
        trial = self.trial
        if not trial or not self.frame:
            return False
        is_rare = self.share < 1 / 4  # which is so of a dual whose slip seldom binds
        if _is_misread_dual(trial) if self.obligation.role == "dual" else is_rare:
            return True
        return not self.is_beyond_doubt and _has_a_vanishing_side(trial, trial.goals[0], self.frame)


def _has_a_vanishing_side(trial: Trial, goal: Relation, frame: Frame) -> bool:
    """Whether a side that has symbols is always 0, though neither was typed as 0."""
    typed = trial.statements[0].children[-1].children
    if not trial.claim.sides or any(map(is_zero, typed)):
        return False
    inner = goal.enter(frame)[0]
    pairs = zip((goal.left, goal.right), typed, strict=True)
    return any(node.symbols and not (np.abs(side(inner)) > 1e-7).any() for side, node in pairs)


def _is_misread_dual(trial: Trial) -> bool:
    """Whether a size counts nothing, or a variable is not the multiplier that it was taken for."""
    named = {name for name, own in trial.obligation.definitions.items() if own}
    is_loose = any(key[0] in named for key in trial.symbols.free)
    return is_loose or trial.has_loose_size


def bears_out(trial: Trial, outcome: Outcome, node: Node) -> bool:
    """Sides that are both 0 show little, and so does a bound that is always attained."""
    sides = node.parts if isinstance(node, Chain) else ()
    factors = (
        each.children[0] for side in sides for each in args_of(side, "*")[:1] if each.children
    )
    may_be_trivial = any(map(is_zero, (*sides, *factors))) and trial.goals[0].sign not in SIGNS
    if outcome.domain is None or (outcome.is_trivial and not may_be_trivial):
        return False
    if outcome.is_trivial and trial.obligation.grounds and _has_vanishing_terms(trial):
        return False
    return trial.obligation.may_be_tight or not outcome.is_tight or trial.goals[0].sign not in SIGNS


def _has_vanishing_terms(trial: Trial) -> bool:
    """Whether a sum is 0 only since each of its terms is."""
    goal = trial.statements[0]
    terms = [t for side in goal.children[-1].children for t in args_of(unbracketed(side), "+")]
    goals = trial.compiled([replace(goal, body=relation(each, "=", 0)) for each in terms])  # type: ignore[call-arg]
    return bool(goals) and trial.test(goals).domain is not None


def find_slip(claim: Claim, failures: Sequence[Failure]) -> tuple[Failure, Edit, Trial] | None:
    """With the trial in which the edited claim held."""
    chosen = _likeliest(failures)
    is_searched = any(each.trial and each.trial.is_searched for each in chosen)
    budget = Budget(limits.SOLVING_STEPS if is_searched else limits.MENDING_STEPS)
    for level in Blame.SLIP, Blame.OMISSION:
        with suppress(OverBudget):
            for failure in (each for each in chosen if each.level >= level):
                for edit, trial in _mending(claim, failure, level, budget):
                    return failure, edit, trial
        if any(each.obligation.role == "dual" for each in chosen):
            budget.steps = limits.SOLVING_STEPS  # a bound that is too wide passes the screen
        if budget.steps < 0:
            break
    return None


def _likeliest(failures: Sequence[Failure]) -> list[Failure]:
    """Of each obligation, the first readings that have values, or else a fault of shapes."""
    grouped: dict[int, list[Failure]] = {}
    for each in failures:
        grouped.setdefault(id(each.obligation), []).append(each)
    found: list[Failure] = []
    for own in grouped.values():
        valued = [each for each in own if each.trial]
        readings = [(each, each.trial.reading) for each in valued[1:] if each.trial]
        stacked = [each for each, reading in readings if reading.is_stacked]
        others = [each for each, reading in readings if reading.columns]
        others += [each for each, own in readings if own.is_solved and not own.columns]
        found += [*valued[:1], *stacked[:1], *others[:2]]
        found += () if own[0].trial else own[:1]
    return sorted(found[:FAILURES], key=lambda each: each.steps > DEAR)


def _mending(
    claim: Claim, failure: Failure, level: Blame, budget: Budget
) -> Iterator[tuple[Edit, Trial]]:
    trial = failure.trial
    if not trial or not failure.frame:
        edits = slips_of_the_pen(claim.node, None) if level == Blame.SLIP else ()
        arguments = {id(a) for each in walk(claim.node) for a in args_of(each, "call", "row")}
        edits = (each for each in edits if each.kind in RESHAPING and id(each.old) not in arguments)
        edits = (each for each in edits if not (each.kind == "transpose" and is_op(each.old, "^")))
        if _has_open_shape(claim.node):
            return
        for edit in islice(edits, 10):
            yield from ((edit, own) for own in _afresh(claim, failure.obligation, edit, budget))
        return
    trial.budget.steps = budget.steps
    edits = slips_of_the_pen(claim.node, trial.symbols)
    if level == Blame.OMISSION:
        edits = omissions(claim.node, trial.symbols, failure.obligation.role != "identity")
    try:
        edits = (each for each in edits if not could_be_a_fact(each, trial))
        for edit, is_screened in _in_turn(islice(edits, EDITS), failure, level):
            if _mends(edit, trial, failure, is_screened):
                yield edit, trial
    finally:
        budget.steps = trial.budget.steps


def _has_open_shape(node: Node) -> bool:
    """Whether it has a list, which may be a row or a column, or a last 1, which may be a number."""
    lists = (part for each in walk(node) for part in args_of(each, "("))
    lasts = (part for each in walk(node) for part in args_of(each, "*")[-1:])
    is_listed = any(isinstance(each, Reduce) and each.name == "array" for each in lists)
    return is_listed or any(is_op(each, "ones") and each.span.text == "1" for each in lasts)


def _in_turn(edits: Iterator[Edit], failure: Failure, level: Blame) -> Iterator[tuple[Edit, bool]]:
    """Each with whether the screen must let it through, where an edit takes a search."""
    trial = failure.trial
    if not (trial and trial.is_searched and _has_optimum(trial.claim)):
        yield from zip(edits, repeat(False))
    elif not failure.obligation.screen:
        turns: Counter[str] = Counter()  # the first of each kind, then the second of each

        def turn(edit: Edit) -> int:
            turns[edit.kind] += 1
            return turns[edit.kind]

        yield from zip(sorted(edits, key=turn)[: 3 * SEARCHES], repeat(False))
    else:
        first = list(islice(edits, SEARCHES))
        yield from zip(first, repeat(True))
        if level == Blame.SLIP:  # an objective that has lost a part may be solved by any point
            yield from zip(first, repeat(False))
        yield from zip(edits, repeat(True))


def _has_optimum(claim: Claim) -> bool:
    return any(isinstance(each, Optimum) for each in walk(claim.node))


def _mends(edit: Edit, trial: Trial, failure: Failure, is_screened: bool) -> bool:
    node, frame = edit.applied(trial.claim.node), failure.frame
    assert frame
    try:
        trial.budget.steps -= EDIT
        if is_screened and trial.on(frame, trial.edited(node, True)).fails.any():
            return False
        goals = trial.edited(node)
        first = trial.on(frame, goals)
        if (first.fails & (frame.instance.domains >= Domain.WEIGHTS)).any():
            return False
        valued = (first.passes | first.is_unclear).sum()
        if 3 * valued < failure.valued and edit.kind != "inverse":
            return False  # it holds only by having no value; an inverse may have one at other sizes
        if not trial.is_moved and _has_a_vanishing_side(trial, goals[0], frame):
            return False
        outcome = trial.test(goals, widest=Domain.WEIGHTS)
    except OverBudget:
        if trial.budget.steps < 0:
            raise
        return False
    except (Unevaluable, InputError):
        return False
    return outcome.domain != failure.held_on and _is_mended(trial, outcome, edit, node)


def _is_mended(trial: Trial, outcome: Outcome, edit: Edit, node: Node) -> bool:
    if not bears_out(trial, outcome, node) or (outcome.domain or 0) > Domain.WEIGHTS:
        return False
    if outcome.is_trivial and not trial.is_moved:
        return False
    if not is_plausible(edit, trial.claim.node, is_step=trial.obligation.role == "update"):
        return False
    is_inequality = isinstance(node, Chain) and node.ops[0] in SIGNS
    return not is_inequality or mends_a_bound(edit, trial, outcome)


def _afresh(claim: Claim, obligation: Obligation, edit: Edit, budget: Budget) -> Iterator[Trial]:
    node = edit.applied(claim.node)
    try:
        bound = bound_for(claim, obligation, obligation.mode, node)
        reading = next(readings_of(claim, obligation, bound.symbols))
        budget.steps -= 4 * len(bound.symbols.parts)
        trial = Trial(claim, obligation, bound, reading, budget)
        if could_be_a_fact(edit, trial) or not _is_mended(
            trial, trial.test(trial.goals), edit, node
        ):
            return
    except (Unevaluable, InputError):
        return
    if not _holds_as_typed(trial):
        yield trial


def _holds_as_typed(mended: Trial) -> bool:
    """Whether the edit has only led to better ranks, with which the claim needs none."""
    try:
        return mended.test(mended.edited(mended.claim.node)).domain == Domain.REAL
    except (Unevaluable, InputError):
        return False
