"""Whether an author could have meant the edited formula, by its looks alone.

A step that puts in a fact is one edit away from a step that does nothing. So an edit that leaves
nothing to say, or something that nobody would write, is no sign of a slip even if it then holds.
"""

from __future__ import annotations

from derive.checking.edits.places import Edit, unsigned
from derive.evaluation.conditions import SIGNS
from derive.semantics.notes.context import is_head
from derive.semantics.notes.trees import is_zero, literal, replaced, respelled, unbracketed
from derive.syntax.nodes import Chain, Name, Node, args_of, is_op, names_in, walk


def is_plausible(edit: Edit, typed: Node, is_step: bool) -> bool:
    """`is_step` if the right side is the next value of the left."""
    edited = edit.applied(typed)
    if _redundancies(edited) > _redundancies(typed):
        return False
    spreads = (each for part in walk(typed) for each in args_of(part, "normal")[2:])
    if isinstance(edit.old, Name) and any(each is edit.old for each in spreads):
        return False  # a normal law is written with its standard deviation too
    if not (isinstance(typed, Chain) and isinstance(edited, Chain)):
        return True
    is_side = any(edit.old is side for side in typed.parts)
    return not (
        _is_vacuous(edited, is_step)
        or (not is_step and _is_circular(edit, typed))
        or _changes_the_subject(edit, typed)
        or _copies_the_other_side(edit, typed, edited)
        or (is_side and _holds_by_size(edit, typed))
    )


def _redundancies(node: Node) -> int:
    """How often it has such as u - u, u + u, u / u, u^1, log 1, log(-u) or a double transpose."""
    count = 0
    for each in walk(node):
        first, *rest = map(unbracketed, each.children or (each,))
        terms = _terms(each) if is_op(each, "+") else []
        count += sum(u in terms for term in terms for u in args_of(term, "neg"))
        count += len(terms) - len(set(terms)) if not any(map(literal, terms)) else 0
        count += (
            (is_op(each, "/") and rest == [first])
            or (is_op(each, "^") and literal(rest[0]) == 1)
            or (is_op(each, "log", "ln") and (literal(first) == 1 or is_op(first, "neg")))
            or (is_op(each, "T") and is_op(first, "T"))
        )
    return count


def _terms(node: Node) -> list[Node]:
    inside = args_of(unbracketed(node), "+")
    return [term for each in inside for term in _terms(each)] or [unbracketed(node)]


def _is_vacuous(edited: Chain, is_step: bool) -> bool:
    """Whether both sides are now the same text, or one a term of the other."""
    left, right = map(_plain, edited.parts)
    is_added_to = left in args_of(right, "+") and not is_step and edited.ops[0] not in ("<-", ":=")
    return left == right or is_added_to or right in args_of(left, "+")


def _is_circular(edit: Edit, typed: Chain) -> bool:
    """Whether it turns x = f(p) into p = f(p), or x̂ = f(p) into x̂ = f(x)."""
    left, right = typed.parts
    if edit.kind != "symbol" or not isinstance(left, Name):
        return False
    plain = respelled(left, accent="", mark="")
    return edit.new in right.symbols if edit.old is left else edit.new == plain != left


def _changes_the_subject(edit: Edit, typed: Chain) -> bool:
    """Whether it is inside the f(x) of f(x) = ..., or squares the x of ∇f(x)."""
    slopes = (each for each in walk(typed) if is_op(each, "gradient") and edit.kind == "square")
    subjects = [
        *slopes,
        *(side for side in typed.parts[:1] if is_head(side) and is_op(side, "call")),
    ]
    return any(each is edit.old for subject in subjects for each in subject.descendants)


def _copies_the_other_side(edit: Edit, typed: Chain, edited: Chain) -> bool:
    """Whether it brings in that side, a term of it, or the function that only it has."""
    is_left, is_side = (
        edited.parts[0] is not typed.parts[0],
        any(edit.old is e for e in typed.parts),
    )
    own, other = edited.parts[:: 1 if is_left else -1]
    if edit.kind in ("symbol", "index"):
        loses_an_index = set(other.indices) & set(edit.old.indices) - set(own.indices)
        return (edit.new == other and not is_side) or bool(loses_an_index)
    if edit.kind == "term":
        added = unbracketed(edit.new).children[-1]
        return added in _terms(other) or (
            not literal(added) and _terms(own).count(unsigned(added)) > (added is unsigned(added))
        )
    if edit.kind == "function" and is_op(edit.new, "call"):
        heads = [names_in(each)[0].name for each in walk(own) if is_op(each, "call")]
        return heads.count(names_in(edit.new)[0].name) == 1
    factors = args_of(unbracketed(edit.new), "*") if literal(edit.old) == 1 and is_side else ()
    return other in factors


def _holds_by_size(edit: Edit, typed: Chain) -> bool:
    """Whether it scales the e of e = 0, or makes a bound on a norm hold by the sign alone."""
    if edit.kind == "factor":
        return any(map(is_zero, typed.parts)) and any(each is edit.old for each in walk(edit.new))
    norm = (args_of(edit.old, "^") or (edit.old,))[0]
    return edit.kind == "sign" and typed.ops[0] in SIGNS and is_op(norm, "|", "||")


def _plain(node: Node) -> Node:
    return replaced(
        node, lambda each: _plain(unbracketed(each)) if len(args_of(each, "(")) == 1 else None
    )
