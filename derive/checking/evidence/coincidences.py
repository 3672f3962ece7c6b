"""Edits after which a claim holds, though they are no sign of a slip."""

from __future__ import annotations

from derive.checking.edits.places import Edit, unsigned
from derive.checking.evidence.trials import Trial
from derive.evaluation.conditions import SIGNS
from derive.semantics.notes.trees import is_zero, literal, replaced, unbracketed
from derive.semantics.patterns.usage import terms_of
from derive.syntax.nodes import Chain, Name, Node, args_of, is_op, names_in, walk

MANY = 4  # definitions


def explains_nothing(edit: Edit, trial: Trial) -> bool:
    typed = trial.claim.node
    edited = edit.applied(typed)
    if _cancelled(edited) > _cancelled(typed) or _is_a_fact_in_words(edit, trial):
        return True
    if not isinstance(edited, Chain):
        return False
    if _is_too_free(edit, trial):
        return True
    if edit.kind == "direction" and edit.old is not typed and trial.obligation.role == "identity":
        return True  # a bound may hold over the other half-line too
    tests = _is_vacuous, _copies_the_other_side, _repeats_a_term, _scales_to_zero, _negates_a_norm
    return any(test(edit, edited, trial) for test in tests) or _squares_a_point(edit, typed)


def _is_too_free(edit: Edit, trial: Trial) -> bool:
    """Whether some edit of its kind is likely to fit, since the trial leaves so much to choose."""
    role, claim, defined = trial.obligation.role, trial.claim, len(trial.symbols.definitions)
    if role not in ("identity", "consequence"):
        return False
    if defined >= MANY or (edit.kind == "symbol" and defined > 1):
        return True  # one of the definitions may be out of date
    if edit.kind == "factor" and set(edit.new.symbols) != set(edit.old.symbols):
        return role == "consequence" or not claim.place
    return edit.kind == "sign" and claim.sign in SIGNS and bool(claim.place)


def _cancelled(node: Node) -> int:
    """How many differences u - u it has."""
    sums = (args_of(each, "+") for each in walk(node))
    return sum(u in terms for terms in sums for term in terms for u in args_of(term, "neg"))


def _is_a_fact_in_words(edit: Edit, trial: Trial) -> bool:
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


def _is_vacuous(edit: Edit, edited: Chain, trial: Trial) -> bool:
    """Whether both sides are now the same text, or one a term of the other."""
    left, right = map(_plain, edited.parts)
    is_step = edited.ops[0] in ("<-", ":=") or trial.obligation.role == "update"
    is_added_to = left in args_of(right, "+") and not is_step
    return left == right or is_added_to or right in args_of(left, "+")


def _copies_the_other_side(edit: Edit, edited: Chain, trial: Trial) -> bool:
    """Whether it brings in that side, or the function that only that side has."""
    is_whole = any(edit.old is side for side in trial.claim.sides)
    if edit.kind in ("symbol", "index"):
        return edit.new in edited.parts and not is_whole
    if edit.kind == "function" and is_op(edit.new, "call"):
        return names_in(edit.new)[0].name in trial.claim.one_sided_functions
    factors = args_of(unbracketed(edit.new), "*") if literal(edit.old) == 1 and is_whole else ()
    return any(each in edited.parts for each in factors)


def _repeats_a_term(edit: Edit, edited: Chain, trial: Trial) -> bool:
    """Whether the term that it adds only cancels one of either side."""
    if edit.kind != "term":
        return False
    added = unbracketed(edit.new).children[-1]
    for side in trial.claim.sides:
        is_own = any(each is edit.old for each in walk(side))
        if (unsigned(added) if is_own and not literal(added) else added) in terms_of(side):
            return not (is_own and literal(added))
    return False


def _scales_to_zero(edit: Edit, edited: Chain, trial: Trial) -> bool:
    """Whether it multiplies the e of e = 0, which only a factor that is tiny could mend."""
    sides = trial.claim.sides
    is_side = any(edit.old is side for side in sides)
    is_kept = any(each is edit.old for each in walk(edit.new))
    return edit.kind == "factor" and is_side and is_kept and any(map(is_zero, sides))


def _negates_a_norm(edit: Edit, edited: Chain, trial: Trial) -> bool:
    """Whether it makes a bound on a norm hold by the sign alone."""
    norm = (args_of(edit.old, "^") or (edit.old,))[0]
    is_side = any(edit.old is side for side in trial.claim.sides)
    return edit.kind == "sign" and edited.ops[0] in SIGNS and is_side and is_op(norm, "|", "||")


def _squares_a_point(edit: Edit, typed: Node) -> bool:
    """Whether it squares the x of ∇f(x), which nobody forgets."""
    points = (each for slope in walk(typed) if is_op(slope, "gradient") for each in walk(slope))
    return edit.kind == "square" and any(each is edit.old for each in points)


def _plain(node: Node) -> Node:
    return replaced(
        node, lambda each: _plain(unbracketed(each)) if len(args_of(each, "(")) == 1 else None
    )
