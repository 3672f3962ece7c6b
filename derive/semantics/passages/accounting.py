"""Every relation near a problem is put to use, or a warning says that it is left out."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from derive import messages
from derive.errors import InputError, Notice, ShapeError
from derive.semantics.passages.statements import INEQUALITIES, Proximity, Statement
from derive.semantics.patterns.declarations import Declaration, declarations_in, subjects_of
from derive.semantics.patterns.definitions import definition_in
from derive.semantics.patterns.ranges import ranged_letters
from derive.semantics.patterns.usage import values_in
from derive.semantics.prose import cues_in, facts_in
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Optimum,
    Unreadable,
    index_letters,
    is_op,
    walk,
)

RELATION = re.compile(r"[=<>≤≥∈]|\\(?:[lg]eq?|in|succ|prec)")
CONNECTIVES = ("if", "or", "otherwise", "implies", "iff")


def require_plain(statement: Statement) -> Iterator[Notice]:
    """Refuse what cannot stand among the constraints."""
    node = statement.node
    if isinstance(node, Unreadable):
        raise node.error
    if statement.link in CONNECTIVES:
        raise InputError(f"a constraint with '{statement.link}' is not supported", node.span)
    members = {
        x for each in statement.ranges if isinstance(each, Chain) for x in ranged_letters(each)
    }
    values = members & symbols_of(statement) - set(index_letters(node))
    if values or (
        statement.link == "for" and "in" in getattr(node, "ops", ()) and not statement.is_inline
    ):
        hint = "Write out its worst case."
        raise InputError("a constraint for all points of a set is not supported", node.span, hint)
    if "integer" in facts_in(statement.prose):
        raise InputError("integer variables are not convex, and not supported", node.span)
    is_label = re.fullmatch(r"[(（].*[)）]", statement.prose)
    if (
        statement.prose
        and not is_label
        and not facts_in(statement.prose)
        and not cues_in(statement.prose)
    ):
        yield Notice(messages.message("reading.words", words=statement.prose), node.span)
    is_described = subjects_of(node) and (statement.prose or statement.facts or statement.is_inline)
    if not (isinstance(node, Chain) or is_op(node, "...") or is_described):
        raise InputError("an equation or an inequality is expected here", node.span)


def is_relation(statement: Statement) -> bool:
    node = statement.node
    return isinstance(node, Chain) and set(node.ops) <= {*INEQUALITIES, "=", "!=", "in"}


def symbols_of(statement: Statement) -> set[str]:
    node = statement.node
    parts = node.parts[:-1] if isinstance(node, Chain) and node.ops[-1] == "in" else (node,)
    return {name.name for name in values_in(*parts)}


def reads_as_a_constraint(
    statement: Statement, variables: Collection[str], known: Collection[str]
) -> bool:
    """Whether a relation outside the problem's own formula is meant as a constraint."""
    node = statement.node
    if (
        statement.is_aside
        or statement.proximity > Proximity.DEMANDED
        or not isinstance(node, Chain)
    ):
        return False
    if any(isinstance(each, Derivative | Optimum) for each in walk(node)):
        return False
    if not statement.is_announced and node.ops[0] == "=":
        first, *others = node.parts
        # `where x = (u, v)` says what x is, and `where y = Ax` brings data that constrain it.
        is_lone = isinstance(first, Name) and (first.name in variables or len(others) > 1)
        brings_data = symbols_of(replace(statement, node=others[0])) - set(known)
        is_named = isinstance(first, Name) and first.name not in known
        if is_lone or (is_named and not brings_data):
            return False
    is_bound = set(node.ops) <= INEQUALITIES and len(list(values_in(node))) == 1
    return statement.is_direct or statement.is_announced or is_bound


def bounds_of(declared: Declaration, statement: Statement) -> Iterator[Statement]:
    """The inequalities of a declaration, each with the proximity of its statement."""
    is_formula = bool(declarations_in(statement.node))
    for chain in declared.inequalities:
        span = statement.node.span if is_formula else chain.span
        yield replace(statement, node=replace(chain, span=span))


def left_out(statement: Statement, why: str = "") -> Notice:
    """The warning that a statement is not part of the problem."""
    if why:
        return Notice(messages.message("reading.ignored", why=why), statement.node.span)
    return Notice(messages.message("reading.outside"), statement.node.span)


def taken_in(statement: Statement) -> Notice:
    """The warning that a statement outside the problem's formula is taken as a constraint."""
    return Notice(messages.message("reading.taken_in"), statement.node.span)


def unread(statement: Statement) -> Iterator[Notice]:
    """A warning for what may be a relation of the problem, but cannot be parsed."""
    node = statement.node
    is_near = statement.proximity <= Proximity.ADJACENT and not statement.is_aside
    if isinstance(node, Unreadable) and is_near and RELATION.search(node.span.text):
        if statement.is_announced and statement.proximity <= Proximity.DEMANDED:
            raise node.error
        yield left_out(statement, node.error.message)


def require_continuous(declared: Declaration, statement: Statement) -> None:
    """Refuse a variable that is declared to take discrete values."""
    name = declared.name
    if declared.whole:
        message = f"{name.name} takes whole values, so the problem is not convex"
        raise InputError(message, name.span, "Relax the set to an interval.")


def to_set_aside(
    statements: Sequence[Statement], error: InputError, has_variable: Callable[[Statement], bool]
) -> list[Statement]:
    """The remarks to which an error may be due. What states a constraint is never one."""
    for each in statements:
        if error.span and each.node.span.covers(error.span):
            is_stated = each.proximity <= Proximity.CONSTRAINT or declarations_in(each.node)
            is_announced = each.is_announced and each.proximity <= Proximity.DEMANDED
            defined = definition_in(each.node)
            is_needed = defined and (defined.parameters or has_variable(each))
            return [] if is_stated or is_announced or is_needed else [each]
    is_shape = isinstance(error, ShapeError)
    return [each for each in statements if is_shape and each.proximity == Proximity.LATER]


def beyond_definition(statement: Statement) -> Statement | None:
    """The constraint that is left of `g(x) = Ax - b <= 0` once g is defined."""
    node = statement.node
    if not isinstance(node, Chain) or not node.ops[1:]:
        return None
    return replace(statement, node=replace(node, parts=node.parts[1:], ops=node.ops[1:]))
