"""Gather the evidence on one claim: try its obligations, then facts that rescue it, then slips."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from derive import limits
from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.checking.decision import Evidence
from derive.checking.edits.places import Edit
from derive.checking.evidence.corrections import typed_correction
from derive.checking.evidence.proofs import is_proved
from derive.checking.evidence.readings import other_modes, possible_matrices, readings_of
from derive.checking.evidence.rescue import Rescue, narrowed, rescues
from derive.checking.evidence.slips import Failure, bears_out, find_slip
from derive.checking.evidence.trials import Outcome, Trial, bound_for
from derive.checking.evidence.witnesses import counterexample, misfit
from derive.errors import InputError
from derive.evaluation.faults import OverBudget, ShapeFault, Unevaluable
from derive.evaluation.frames import Budget
from derive.evaluation.instances import Domain
from derive.messages import message
from derive.semantics.notes.binding import Bound
from derive.semantics.notes.problems import occurrences
from derive.semantics.notes.trees import has_derivative, is_zero
from derive.syntax.nodes import Node, Piecewise, is_op, walk

SEARCHING = ("restated", "update", "interval")  # the roles that are given more steps
# What was meant as one of these defines nothing.
CLAIMED, STEPS = (
    {"lagrangian", "dual", "restated"},
    {"consequence", "likelihood", "update", "optimality"},
)
BINDING = 4  # steps for each node that is bound


@dataclass
class Gathered:
    evidence: Evidence = field(default_factory=Evidence)
    trial: Trial | None = None  # in which it held, or was mended
    edit: Edit | None = None
    counterexample: dict[str, Any] | None = None
    replacement: str | None = None  # to type in the place of the edit's span
    assuming: tuple[str, ...] = ()
    holds_if: str | None = None

    def note(self, **found: Any) -> None:
        self.evidence = replace(self.evidence, **found)


def examine(claim: Claim, obligations: Iterable[Obligation]) -> Gathered:
    examination = _Examination(claim)
    try:
        for obligation in obligations:
            if examination.discharges(obligation):
                return examination.found
            if examination.budget.steps < 0:
                break
    except InputError as error:
        examination.found.note(obstacle=error.message, is_incomplete=True)
    if not examination.found.evidence.is_incomplete:
        examination.blame()
    return examination.found


def has_value(claim: Claim) -> bool:
    """Whether its sides can be evaluated in some reading."""
    found = _Examination(claim)
    is_held = found.discharges(Obligation(claim.goals))
    return is_held or found.found.evidence.fails or not found.found.evidence.obstacle


class _Examination:
    def __init__(self, claim: Claim) -> None:
        self.claim, self.budget = claim, Budget(limits.CHECKING_STEPS)
        self.found = Gathered(Evidence(introduces=claim.is_introduction))
        self.failures: list[Failure] = []
        self.is_excused = False  # a fact that the words may have stated would rescue it
        self.has_searched = False
        self.seen: set[object] = set()

    def bounds(self, obligation: Obligation, ambiguities: set[str]) -> Iterator[Bound]:
        first = bound_for(self.claim, obligation, obligation.mode, self.claim.node)
        if not self.is_new(first.statements, first.definitions, first.mode, obligation.is_solved):
            return
        symbols = first.symbols
        self.budget.steps -= BINDING * len(symbols.parts)
        table = *symbols.definitions.values(), *symbols.ranks.items(), len(symbols.facts)
        if not self.is_new(first.statements, table, obligation.is_solved):
            return
        yield first
        for mode in other_modes(first, obligation, ambiguities):
            yield bound_for(self.claim, obligation, mode, self.claim.node)

    def is_new(self, *key: object) -> bool:
        """Whether no obligation before it has come to the same."""
        count = len(self.seen)
        self.seen.add(key)
        return len(self.seen) > count

    def discharges(self, obligation: Obligation) -> bool:
        failed: list[Failure] = []
        ambiguities: set[str] = set()
        is_long = obligation.is_solved and obligation.role in SEARCHING
        is_long = is_long or self.claim.is_of_an_optimum or self.claim.is_between_optima
        if is_long and not self.has_searched:
            self.budget.steps, self.has_searched = self.budget.steps + limits.SOLVING_STEPS, True
        for bound in self.bounds(obligation, ambiguities):
            for reading in readings_of(self.claim, obligation, bound.symbols, ambiguities):
                try:
                    trial = Trial(self.claim, obligation, bound, reading, self.budget)
                    ambiguities |= trial.compiler.ambiguities
                    before = self.budget.steps
                    outcome = trial.test(trial.goals)
                    steps = before - self.budget.steps
                    if self.accepts(trial, outcome, None):
                        return True
                    if outcome.failure:
                        failed.append(
                            Failure(obligation, trial, outcome.failure, steps, outcome.domain)
                        )
                except ShapeFault as fault:
                    failed.append(Failure(obligation, None, None))
                    ambiguities |= (
                        {"entries", "layout"} if has_derivative(*bound.statements) else {"entries"}
                    )
                    self.stopped_by(fault, obligation)
                except Unevaluable as fault:
                    self.stopped_by(fault, obligation)
        self.failures += failed
        trials = [each.trial for each in failed if each.trial]
        self.found.note(fails=self.found.evidence.fails or bool(trials))
        return bool(obligation.blame) and any(
            map(self.is_rescued, trials[:1] + [t for t in trials[1:] if t.reading.is_stacked][:1])
        )

    def stopped_by(self, fault: Unevaluable, obligation: Obligation) -> None:
        evidence = self.found.evidence
        is_cut_short = isinstance(fault, OverBudget) and obligation.role == "identity"
        is_cut_short = is_cut_short and not self.failures  # a later reading is less likely
        obstacle = fault.reason if is_cut_short else evidence.obstacle or fault.reason
        self.found.note(obstacle=obstacle, is_incomplete=evidence.is_incomplete or is_cut_short)

    def accepts(self, trial: Trial, outcome: Outcome, rescue: Rescue | None) -> bool:
        """Whether the outcome settles it. If it only tells what would, that is noted."""
        if not bears_out(trial, outcome, self.claim.node):
            return False
        needed = [rescue] if rescue else []
        if outcome.domain and not trial.is_moved:
            needed.append(narrowed(trial, outcome.domain))
        is_random = trial.symbols.has("E", "Var", "Cov", "joint")
        if (
            is_random
            and trial.reading.is_independent
            and "independent" not in self.claim.words.near
        ):
            needed.append(
                Rescue(message("checking.independent"), "independent" in self.claim.words.passage)
            )
        needed += self.as_numbers(trial)
        if doubtful := [each for each in needed if not each.is_convention]:
            if not self.found.evidence.rescue and (not rescue or not needed[1:]):
                self.found.note(rescue=doubtful[0].words)
                self.found.holds_if, self.is_excused = doubtful[0].latex, doubtful[0].is_likely
            return False
        obligation, found = trial.obligation, self.found
        slips = [each for each in obligation.grounds if each.standing == "wrong"]
        if slips and slips[0].block is self.claim.block and self.slip():
            return False  # it has a slip of its own
        if slips:
            found.note(inherits=slips[0].statement.span.line)
            return True
        if trial.is_moved and self.is_slip_likelier(obligation) and self.slip():
            return False
        chain = self.claim.chain
        is_set_to_zero = chain and chain.ops[-1] == "=" and is_zero(chain.parts[-1])
        if obligation.grounds and self.claim.is_differentiation and is_set_to_zero:
            return False  # where a slope is 0, any multiple of it is
        if not obligation.confirms:
            return True
        found.note(holds=True, role=obligation.role, is_proved=not needed and is_proved(trial))
        found.trial = trial
        found.assuming = (*_worded(trial), *obligation.assuming, *(each.words for each in needed))
        if obligation.adopt:
            obligation.adopt()
        return True

    def as_numbers(self, trial: Trial) -> list[Rescue]:
        """That some capitals are numbers, if as matrices they would lack a transpose."""
        names = possible_matrices(self.claim, trial.symbols)
        if not names or trial.obligation.mode.matrices:
            return []
        mode = replace(trial.obligation.mode, matrices=frozenset(each.name for each in names))
        found = examine(self.claim, [replace(trial.obligation, mode=mode, blame=Blame.SLIP)])
        if not found.edit or found.edit.kind not in ("transpose", "order"):
            return []
        latex = ", ".join(rf"{each.spelling.latex} \in \mathbb{{R}}" for each in names)
        return [Rescue(latex, False, latex)]

    def is_slip_likelier(self, obligation: Obligation) -> bool:
        """Than that it rests on these hypotheses. A step that uses an optimum loses a variable."""
        if any(each.standing == "doubted" for each in obligation.grounds):
            return True
        if any(each.obligation.role == "lagrangian" for each in self.blamed()):
            return True
        claim = self.claim
        if claim.is_differentiation or any(
            each.obligation.renames and not each.obligation.hypotheses for each in self.blamed()
        ):
            return True
        if claim.place:
            found = [side.symbols for side in claim.sides]
        elif claim.definitions and claim.sign == "=" and not has_derivative(claim.node):
            found = [tuple(occurrences([side], claim.record.context)) for side in claim.sides]
        else:
            return False
        left, right = ({name.name for name in own} for own in found)
        return bool(obligation.variables) and obligation.variables <= left and left == right

    def is_rescued(self, trial: Trial) -> bool:
        try:
            for rescue in rescues(trial):
                if self.accepts(
                    trial, trial.test(trial.goals, rescue.traits, Domain.WEIGHTS), rescue
                ):
                    return True
            is_random = trial.symbols.has("E", "Var", "Cov", "joint") and not trial.symbols.given
            others = [replace(trial.reading, is_independent=True)] if is_random else []
            for reading in (each for each in others if each != trial.reading):
                other = Trial(self.claim, trial.obligation, trial.bound, reading, self.budget)
                if not self.claim.words.is_universal and self.accepts(
                    other, other.test(other.goals), None
                ):
                    return True
        except Unevaluable:
            pass
        return False

    def blamed(self) -> list[Failure]:
        """If shapes fit in some reading, those that do not fit show only a misreading."""
        self.budget.steps = max(self.budget.steps, limits.CHECKING_STEPS // 5)
        own = [each for each in self.failures if each.obligation.blame and not each.is_misreading]
        is_misread = any(each.trial for each in self.failures) and self.claim.definitions[2:]
        return [each for each in own if each.trial or not is_misread]

    def slip(self) -> tuple[Failure, Edit, Trial] | None:
        return None if self.is_excused else find_slip(self.claim, self.blamed())

    def blame(self) -> None:
        found, failures, mended = self.found, self.blamed(), self.slip()
        certain = [each for each in failures if each.is_beyond_doubt]
        certain = [] if self.claim.words.is_loose else certain
        if not mended and not certain:
            roles, chain = {each.obligation.role for each in failures}, self.claim.chain
            is_step = roles & STEPS and chain and not chain.ops[1:] and not _has_cases(chain)
            is_claim = roles & CLAIMED or is_step
            found.note(introduces=found.evidence.introduces and not is_claim)
            return
        failure, found.edit, found.trial = mended or (certain[0], None, None)
        found.note(slip=found.edit.kind if found.edit else "", role=failure.obligation.role)
        found.note(rescue=found.evidence.rescue if self.is_excused else "")
        found.note(is_beyond_doubt=bool(certain), has_no_shapes=not failure.trial)
        self.budget.steps = limits.CHECKING_STEPS
        if found.edit and found.trial:
            found.trial.budget.steps = limits.SOLVING_STEPS
            found.replacement = typed_correction(found.edit, found.trial)
        if failure.trial and failure.frame:
            found.counterexample = counterexample(failure.trial, failure.frame)
        elif found.trial:
            found.counterexample = misfit(found.trial)
        if found.edit and failure.obligation.adopt:
            failure.obligation.adopt()


def _has_cases(node: Node) -> bool:
    """A formula with cases or a threshold may define a map, rather than claim a plain step."""
    return any(isinstance(each, Piecewise) or is_op(each, "max") for each in walk(node))


def _worded(trial: Trial) -> Iterator[str]:
    """The facts of the trial that no formula states."""
    symbols = trial.symbols
    for key, use in symbols.free.items():
        for fact in [f for f in symbols.facts_of(key) if f.words and (f.rank or 0) <= key[1]][:1]:
            yield message("checking.worded", name=use.spelling.latex, words=fact.words)
        if key in trial.usual and "definite" in trial.usual[key].kinds:
            yield rf"{use.spelling.latex} \succ 0"
    for one, other in symbols.stacks.items() if trial.reading.is_stacked else ():
        whole, part = sorted((one[0], other[0]))
        yield message("checking.stacked", whole=whole, part=part)
    if trial.compiler.has_turned and symbols.context.notation.has_transposes:
        yield message("checking.turned")
    if trial.reading.whole_sets:
        yield message("checking.whole_sets")
