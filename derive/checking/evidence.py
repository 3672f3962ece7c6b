"""Gather the evidence on one link: try its readings, then facts that rescue it, then slips."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import islice

from derive import limits
from derive.checking.binding import Bound
from derive.checking.decision import Evidence
from derive.checking.edits import Edit, edits_of, turned
from derive.checking.proofs import is_proved
from derive.checking.trials import SIGNS, Outcome, Trial, Witness, has_kink
from derive.evaluation.derivatives import is_derivative
from derive.evaluation.instances import Traits
from derive.evaluation.interpreter import Budget, Reading
from derive.evaluation.values import OverBudget, ShapeFault, Unevaluable
from derive.syntax.nodes import Chain, Name, Optimum, Reduce, args_of, is_op, names_in, walk

EDITS = 120  # that are tried on one reading
POSITIVE, UNIT = Traits(low=0), Traits(0, 1)


@dataclass(frozen=True)
class Setting:
    """What the words around a formula say, as far as it bears on the evidence."""

    is_universal: bool = False  # "for any A and B"
    is_convex: bool = False  # functions known by name are called convex
    is_independent: bool = False
    is_premise: bool = False  # a constraint, or what follows "if" or "where"


@dataclass
class Gathered:
    evidence: Evidence = field(default_factory=Evidence)
    witness: Witness | None = None
    edit: Edit | None = None
    assuming: tuple[str, ...] = ()
    holds_if: str | None = None
    bound: Bound | None = None
    failed: list[Trial] = field(default_factory=list)

    def note(self, **found: object) -> None:
        self.evidence = replace(self.evidence, **found)  # type: ignore[arg-type]


@dataclass(frozen=True)
class _Rescuer:
    fact: str
    traits: dict[str, Traits]
    is_convention: bool = False
    within: Traits | None = None
    reading: Reading | None = None


def readings_of(bound: Bound, setting: Setting) -> list[Reading]:
    parts = [each for node in (*bound.nodes, *bound.hypotheses) for each in walk(node)]
    first = Reading(independent=setting.is_independent)
    found = [first]
    has_arrays = any(
        bound.symbols.ranks.get(n.name, 0) > len(n.subscripts) for n in names_in(*bound.nodes)
    )
    if has_arrays and any(map(is_derivative, parts)):
        found += [replace(first, layout="numerator"), replace(first, layout="denominator")]
    if has_arrays:
        found.append(replace(first, by_entries=True))
    if any(is_op(each, "log") for each in parts) and not bound.spellings:
        found += [replace(first, log_base=base) for base in (2.0, 10.0)]
    return found


def try_readings(bound: Bound, setting: Setting, budget: Budget, found: Gathered) -> bool:
    """Returns whether the claim holds. Otherwise `found` keeps the trials in which it failed."""
    for reading in readings_of(bound, setting)[: 1 if bound.hypotheses else None]:
        trial = Trial(bound, reading, budget, bound.traits)
        try:
            outcome = trial.test(bound.claim)
        except OverBudget:
            raise
        except Unevaluable as error:
            found.note(obstacle=found.evidence.obstacle or str(error))
            found.failed += [trial] * isinstance(error, ShapeFault)
            continue
        if _confirms(outcome, bound, setting):
            found.note(holds=True, is_proved=reading == Reading() and is_proved(bound))
            found.assuming, found.bound = bound.worded, bound
            return True
        if outcome.witness:
            found.failed.append(trial)
            found.witness, found.bound = found.witness or outcome.witness, found.bound or bound
            found.note(fails=True)
    return False


def _confirms(outcome: Outcome, bound: Bound, setting: Setting) -> bool:
    """Sides that are both 0 show little, and a stand-in is convex whether the text's is or not."""
    has_stand_in = any(
        is_op(each, "call") and names_in(each)[0].name not in bound.symbols.definitions
        for node in bound.nodes
        for each in walk(node)
    )
    if bound.link.ops[0] in SIGNS and has_stand_in and not (setting.is_convex or bound.hypotheses):
        return False
    return outcome.holds and not (
        outcome.is_trivial and all(map(names_in, bound.link.parts)) and bound.hypotheses
    )


def try_rescuers(setting: Setting, found: Gathered) -> bool:
    """Returns whether a convention makes the claim hold, or a fact would."""
    trials = [each for each in found.failed if each.instances and not each.bound.hypotheses][:2]
    budget = Budget(limits.CHECKING_STEPS)
    for trial, rescuer in ((t, r) for t in trials for r in _rescuers(t, setting)):
        traits = {
            name: own | rescuer.traits.get(name, Traits())
            for name, own in {**rescuer.traits, **trial.traits}.items()
        }
        other = Trial(trial.bound, rescuer.reading or trial.reading, budget, traits)
        other.sizes = deepcopy(trial.sizes)
        if _confirms(other.attempt(trial.bound.claim, rescuer.within), trial.bound, setting):
            if rescuer.is_convention:
                found.note(holds=True)
                found.assuming = (*trial.bound.worded, rescuer.fact)
            else:
                found.note(rescue=rescuer.fact)
                found.holds_if = (
                    rescuer.fact
                    if "$" not in rescuer.fact and " are " not in rescuer.fact
                    else None
                )
            return True
    return False


def _rescuers(trial: Trial, setting: Setting) -> Iterator[_Rescuer]:
    """A convention never overrides the text: "for any A", or a declaration."""
    bound = trial.bound
    ranks, is_inequality = bound.symbols.ranks, bound.link.ops[0] in SIGNS
    if any(is_op(each, "E", "Var", "Cov", "P") for node in bound.nodes for each in walk(node)):
        yield _Rescuer(
            "the random variables are independent",
            {},
            reading=replace(trial.reading, independent=True),
        )
    if setting.is_universal:
        return
    free = {k: name for k, name in bound.spellings.items() if k not in bound.symbols.dependents}
    numbers = [
        name
        for name in free
        if not ranks.get(name) and not trial.traits.get(name, Traits()).is_real
    ]
    is_substantial = len(names_in(bound.link)) > 2 and not (
        is_inequality and bound.symbols.definitions
    )
    is_smooth = not has_kink([bound.link])  # else the signs are what the formula is about
    if numbers and is_smooth:
        fact = ", ".join(f"{free[name].spelling.latex} > 0" for name in numbers)
        yield _Rescuer(fact, dict.fromkeys(numbers, POSITIVE), is_substantial)
    if is_smooth:
        yield _Rescuer("all entries are positive", {}, not is_inequality, POSITIVE)
        yield _Rescuer("all entries are between 0 and 1", {}, False, UNIT)
    squares = _square_matrices(trial)
    if squares and not any(trial.traits.get(name, Traits()).kinds for name in squares):
        fact = ", ".join(
            rf"{free[name].spelling.latex} \succ 0" for name in squares if name in free
        )
        operands = (arg for node in bound.nodes for e in walk(node) for arg in args_of(e, "T"))
        transposed = {each.name for each in operands if isinstance(each, Name)}
        is_form = any(is_op(each, "T", "inner") for each in walk(bound.link)) or any(
            is_derivative(each) for each in walk(bound.link)
        )
        yield _Rescuer(
            fact,
            dict.fromkeys(squares, Traits(kinds=frozenset(["definite"]))),
            is_form and not transposed & set(squares),
        )
    for name, use in list(free.items())[:8]:
        yield from _of_one_symbol(
            name, use.spelling.latex, ranks.get(name, 0), name in squares, bool(use.subscripts)
        )


def _of_one_symbol(
    name: str, typed: str, rank: int, is_square: bool, has_entries: bool
) -> Iterator[_Rescuer]:
    def kind(word: str) -> dict[str, Traits]:
        return {name: Traits(kinds=frozenset([word]))}

    if has_entries or rank == 0:
        yield _Rescuer(rf"{typed} \in \{{-1, 1\}}", {name: Traits(members=(-1, 1))}, rank == 1)
    if rank:
        yield _Rescuer(rf"\mathbf{{1}}^T {typed} = 1", kind("simplex"), has_entries)
        yield _Rescuer(rf"\mathbf{{1}}^T {typed} = 0", kind("centred"))
        yield _Rescuer(f"{typed}^T {typed} = {'I' if rank > 1 else 1}", kind("orthonormal"))
    if is_square:
        yield _Rescuer(f"{typed} = -{typed}^T", kind("skew"))


def _square_matrices(trial: Trial) -> list[str]:
    """Those that are square in the first side that has them, whatever the other asks."""
    bound, shapes = trial.bound, dict[str, tuple[int, ...]]()
    for side in bound.link.parts[::-1]:
        alone = replace(bound.claim, body=replace(bound.link, parts=(side, side)))
        with suppress(ShapeFault):
            instance = Trial(bound, trial.reading, trial.budget, trial.traits).probe([alone])
            shapes |= {name: entries.shape for name, entries in instance.values.items()}
    return [name for name, shape in shapes.items() if shape[1:] and shape[-1] == shape[-2]]


def find_slip(trials: Sequence[Trial], setting: Setting, found: Gathered) -> None:
    """The first small edit after which the claim holds, and still says something."""
    budget = Budget(2 * limits.CHECKING_STEPS)
    with suppress(OverBudget):
        for trial in trials:
            trial.budget = budget
            for edit in islice(_candidates(trial.bound), EDITS):
                if _mends(edit, trial, setting):
                    found.edit, found.bound = edit, trial.bound
                    found.note(slip=edit.kind, shape_fault=not found.evidence.fails)
                    return


def _candidates(bound: Bound) -> Iterator[Edit]:
    if any(isinstance(each, Optimum) for node in bound.nodes for each in walk(node)):
        return  # a search for an optimum is too rough to blame an author
    if all(map(names_in, bound.link.parts)) and (edit := turned(bound.link)):
        yield edit
    yield from edits_of(bound.link, dict(bound.symbols.ranks), sorted(bound.symbols.sizes))


def _mends(edit: Edit, trial: Trial, setting: Setting) -> bool:
    bound, link = trial.bound, edit.applied(trial.bound.link)
    assert isinstance(link, Chain)
    if link.parts[0] == link.parts[1]:
        return False
    if link.ops[0] in SIGNS and edit.old is not bound.link:  # any sign could loosen a bound
        link = replace(link, ops=("=",))
    claim: Reduce = replace(bound.claim, body=link)
    is_reshaped = edit.kind in ("a transpose", "the order of two factors", "an index", "an inverse")
    if not trial.instances and not is_reshaped:
        return False
    if (is_reshaped and not bound.hypotheses) or not trial.instances:
        trial = Trial(replace(bound, claim=claim), trial.reading, trial.budget, trial.traits)
    elif edit.kind != "an index":
        trial.binders[id(claim)] = claim, trial.quantified(bound.claim)
    outcome = trial.attempt(claim)
    is_empty = outcome.is_trivial and (all(map(names_in, link.parts)) or not bound.hypotheses)
    return _confirms(outcome, bound, setting) and not is_empty
