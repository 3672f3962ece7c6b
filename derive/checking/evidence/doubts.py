"""Which edits show a slip, given how much of a claim's setting is known.

Where the checker knows what a formula must be, as for a derivative or a dual, any edit does. A bare
identity, or a step from other equations, may rest on a fact that only the words give. There an
edit counts only if it could not stand for such a fact.
"""

from __future__ import annotations

from collections import Counter

from derive.checking.context.obligations import Blame, Claim
from derive.checking.edits.places import Edit
from derive.checking.evidence.trials import Outcome, Trial
from derive.evaluation.conditions import SIGNS
from derive.semantics.notes.trees import has_derivative, literal, shift_of
from derive.syntax.nodes import Name, Optimum, args_of, walk

UNGUIDED = ("identity", "consequence")  # the roles that do not say what a formula must be
OPAQUE = ("call", "E", "Var", "Cov", "joint", "total")  # what a stand-in gives its value
MANY = 4  # definitions, of which one may well be out of date


def is_opaque(trial: Trial) -> bool:
    """Whether it has a function or a distribution of which the words may have said more."""
    is_unguided = trial.obligation.role in UNGUIDED and not trial.claim.is_of_probabilities
    return is_unguided and trial.symbols.has(*OPAQUE)


def edits_level(trial: Trial) -> Blame:
    """Up to which the edits are tried."""
    is_crowded = trial.obligation.role in UNGUIDED and len(trial.symbols.definitions) >= MANY
    return Blame.NEVER if is_crowded else trial.obligation.blame


def could_be_a_fact(edit: Edit, trial: Trial) -> bool:
    """Whether a fact in words would have the same effect."""
    claim, obligation = trial.claim, trial.obligation
    if edit.kind in claim.words.excused or _is_of_a_named_fact(edit, trial):
        return True
    if edit.kind == "sign" and claim.sign in SIGNS and claim.place:
        return obligation.role in (*UNGUIDED, "bound")  # as any bound on that term does
    if obligation.role not in UNGUIDED:
        return False
    is_defined = obligation.role == "identity" and bool(trial.symbols.definitions)
    if edit.kind in ("transpose", "order", "index") and is_defined and trial.symbols.stacks:
        return True  # the vectors may be the columns of their matrix
    if edit.kind == "direction":  # a bound may hold over the other half-line too
        return edit.old is not claim.node and obligation.role == "identity"
    if is_opaque(trial) and edit.kind in ("term", "square", "power", "symbol"):
        return True  # as E[S²] = 1, or P(A ∩ B) = 0
    is_grounded = all(each.standing == "held" for each in obligation.grounds)
    if _renames(edit):  # as t = c does
        return is_defined or is_opaque(trial) or (edit.kind == "index" and not is_grounded)
    if edit.kind == "index":
        return not is_grounded
    if edit.kind == "factor" and _is_of_a_lone_factor(edit, claim):  # as c = 1 does
        return obligation.role == "consequence" or not claim.place or is_opaque(trial)
    return False


def _is_of_a_lone_factor(edit: Edit, claim: Claim) -> bool:
    """Whether it brings or takes a symbol that the rest of its term lacks, or the other side."""
    old, new = Counter(edit.old.symbols), Counter(edit.new.symbols)
    shared = set.intersection(*(set(side.symbols) for side in claim.sides or (claim.node,)))
    sizes = claim.record.context.notation.sizes
    return old.keys() != new.keys() or any(e.name not in sizes for e in (new - old).keys() - shared)


def _renames(edit: Edit) -> bool:
    """Whether it puts one quantity for another: x_3 for x_2 as much as y for x."""
    if edit.kind != "index":
        return edit.kind == "symbol"
    changed = set(edit.old.children) ^ set(edit.new.children)
    return any(literal(each) is not None or (shift_of(each) or ("", 0))[1] for each in changed)


def _is_of_a_named_fact(edit: Edit, trial: Trial) -> bool:
    """1/y_i is y_i for a label, and A^T is A for a symmetric matrix."""
    passage, name = trial.claim.words.passage, (args_of(edit.old, "T") or (edit.old,))[0]
    if not isinstance(name, Name):
        return False
    if edit.kind == "quotient":
        return bool(name.indices) and "labels" in passage
    if edit.kind != "transpose" or not trial.is_moved or "symmetric" not in passage:
        return False
    entry = trial.compiler.table.get(trial.symbols.key(name))
    return bool(entry and entry.axes[1:] and trial.compiler.sizes.are_equal(*entry.axes[-2:]))


def mends_a_bound(edit: Edit, trial: Trial, outcome: Outcome) -> bool:
    """Any edit could loosen an inequality, so one that is not its direction must leave it sharp."""
    if edit.kind == "direction":
        is_doubtful = _may_be_attained(trial.claim) or _may_hold_by_chance(trial, outcome)
        return not outcome.is_tight and not is_doubtful
    if outcome.is_tight:  # a step in a chain of bounds may be an equation, but a lone bound is none
        return bool(trial.claim.place) or trial.obligation.role not in UNGUIDED
    is_of_a_function = has_derivative(trial.claim.node) and (
        trial.reading.is_convex or edit.kind == "gradient"
    )
    is_plain = len(trial.symbols.free) < 4 and not trial.is_moved and is_of_a_function
    return is_plain and edit.kind in ("number", "factor", "sign", "gradient") and outcome.is_sharp


def _may_be_attained(claim: Claim) -> bool:
    """Whether a choice makes the sides equal: of an optimal point, or of the c in a / c + b c."""
    parts = walk(claim.node)
    if any(isinstance(each, Optimum) for each in parts):
        return any(
            name.spelling.mark == "*" and name not in claim.one_sided_functions
            for name in claim.node.symbols
        )
    left, right = (set(side.symbols) for side in claim.sides)
    divisors = {name for each in parts for e in args_of(each, "/")[1:] for name in e.symbols}
    return bool(claim.place) and any(
        claim.sides[0].symbols.count(c) > 1 for c in divisors & left - right
    )


def _may_hold_by_chance(trial: Trial, outcome: Outcome) -> bool:
    """A bound by other functions or constants, or a slack one on iterates, may suit the samples."""
    claim, symbols = trial.claim, trial.symbols
    functions = claim.one_sided_functions
    plain = {each.spelling.letter for each in functions if each.spelling.mark == "*"}
    if {each.spelling.letter for each in functions} - plain:
        return True
    if trial.obligation.role != "identity" or plain:
        return False
    left, right = (symbols.behind(side) for side in trial.statements[0].children[-1].children)
    has_constants = is_opaque(trial) and bool((left ^ right) & symbols.weights - _points(trial))
    return has_constants or (bool(symbols.shifted) and not outcome.is_sharp)


def _points(trial: Trial) -> set[tuple[str, int]]:
    """The symbols at which a function or its gradient is taken."""
    calls = (args_of(each, "call", "at")[1:] for each in trial.symbols.parts)
    return trial.symbols.behind(*(point for own in calls for point in own))
