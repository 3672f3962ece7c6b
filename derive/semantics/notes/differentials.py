"""The differential of an expression: its derivative as each X of a dX moves along that dX."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from derive.semantics import conventions
from derive.semantics.notes.trees import bare, number, op, relation, respelled
from derive.semantics.patterns.usage import unscripted
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Op,
    args_of,
    names_in,
    plain_letter,
    walk,
)

if TYPE_CHECKING:
    from derive.semantics.notes.expansion import Expander


def is_sign(node: Node) -> bool:
    return plain_letter(node) == conventions.DIFFERENTIAL


def operands_in(formula: Node) -> list[Node]:
    """What stands after each d. Empty if a d also stands elsewhere, as a number would."""
    pairs = (pair for each in walk(formula) for pair in pairwise(args_of(each, "*")))
    found = [second for first, second in pairs if is_sign(first)]
    return found if len(found) == sum(map(is_sign, walk(formula))) else []


def relates_differentials(formula: Node) -> bool:
    """Whether it starts with one, and has another on its next side."""
    sides = formula.parts if isinstance(formula, Chain) and formula.ops[0] == "=" else ()
    first = args_of(sides[0], "*") if sides else ()
    return bool(first and is_sign(first[0]) and operands_in(formula) and operands_in(sides[1]))


def varying_in(formula: Node) -> list[Name]:
    """The symbols whose differentials it has."""
    return [name for each in operands_in(formula) if isinstance(name := unscripted(each), Name)]


def differential(body: Node, varying: Sequence[Node]) -> Node:
    names = (each for each in varying if isinstance(each, Name))
    whole = dict.fromkeys(bare(each) if each.indices else each for each in names)
    return op("differential", body, Op(body.span, "fixed", (Op(body.span, "row", tuple(whole)),)))


def expanded(node: Op, expander: Expander) -> Node:
    """A symbol that depends on another one that varies moves with it."""
    body = expander.expanded(node.args[0])
    typed = {expander.expanded(each): each for each in node.args[1].children[0].children}
    names = {name.name for name in names_in(*typed.values())}

    def is_moved(name: Name) -> bool:
        return any(each.name in names for each in names_in(*expander.bodies_behind(name)))

    moving = [each for each in typed if isinstance(each, Name) and not is_moved(each)]
    time = expander.point(node)
    steps = (relation(each, "=", op("+", each, op("*", time, _direction(each)))) for each in moving)
    slope = Derivative(node.span, op("at", body, *steps), (time,))
    return Op(node.span, "at", (slope, relation(time, "=", number(0, node.span))))


def _direction(name: Name) -> Name:
    return respelled(name, suffix="differential")
