"""What a derivative is by, and the point at which it is taken."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from derive.semantics.notes.notation import square_root
from derive.semantics.notes.trees import (
    bare,
    literal,
    op,
    relation,
    replaced,
    symbols_in,
    unbracketed,
)
from derive.syntax.nodes import (
    Derivative,
    Name,
    Node,
    Op,
    args_of,
    names_in,
)

if TYPE_CHECKING:
    from derive.semantics.notes.expansion import Expander


def slope(expander: Expander, node: Op) -> Node:
    """f'(u) and ∇f(u) are derivatives by a new symbol, which then is given the value u."""
    call, order = node.args
    head, first, *others = call.children
    point = expander.point(first)
    body = Op(call.span, "call", (head, point, *others))
    found: Node = Derivative(node.span, expander.expanded(body), (point,), int(literal(order) or 1))
    found = op("entrywise", found) if node.name == "slope" else found
    return Op(node.span, "at", (found, relation(point, "=", expander.expanded(first))))


def derivative(expander: Expander, node: Derivative) -> Node:
    by = tuple(_target(expander, each) for each in node.by or _default(expander, node.body))
    body = unbracketed(node.body)
    variable = square_root(by[0]) or by[0] if len(set(by)) == 1 else None
    place = _argument_for(expander, variable, body) if variable else None
    if place is None or not isinstance(variable, Name) or not isinstance(body, Op):
        return replace(node, body=expander.expanded(node.body), by=by)
    point = expander.point(variable)
    call = replace(body, args=(*body.args[:place], point, *body.args[place + 1 :]))
    moved: dict[Node, Node] = {variable: replace(variable, spelling=point.spelling)}
    own = tuple(replaced(each, moved.get) for each in by)
    found = replace(node, body=expander.expanded(call), by=own)
    return Op(node.span, "at", (found, relation(point, "=", expander.expanded(body.args[place]))))


def _target(expander: Expander, by: Node) -> Node:
    expanded = expander.expanded(by)
    is_constant = isinstance(by, Name) and not symbols_in(expanded)
    return by if is_constant else expanded


def _default(expander: Expander, body: Node) -> tuple[Node, ...]:
    """What a lone ∇ is by: the function's parameter, or the text's last such variable."""
    found = expander.candidates(body) if isinstance(body, Name) else []
    if found and found[0].parameters:
        return found[0].parameters[:1]
    expanded = expander.expanded(body)
    inside = {name.name for name in names_in(expanded, *expander.bodies_behind(expanded))}
    latest = expander.context.differentiated[:-9:-1]
    own = [each for each in latest if each.name in inside] or latest
    return tuple(map(bare, own[:1]))


def _argument_for(expander: Expander, by: Node, body: Node) -> int | None:
    r"""In `\nabla_w J(w_0)`, the place of the argument at which the derivative is taken."""
    head, *typed = args_of(body, "call") or (None,)
    if not isinstance(by, Name) or not isinstance(head, Name):
        return None
    inside = symbols_in(*map(expander.expanded, typed))
    if any(n.name == by.name and (not n.subscripts or by.subscripts) for n in inside):
        return None
    found = [d for d in expander.candidates(head, True) if len(d.parameters) == len(typed)]
    own = found[0].parameters if found else typed
    return next(_places_of(by, own), None)


def _places_of(by: Name, parameters: Sequence[Node]) -> Iterator[int]:
    for k, each in enumerate(parameters, 1):
        is_alike = isinstance(each, Name) and by.spelling.label in ("", each.spelling.label)
        if is_alike and names_in(each)[0].spelling.letter == by.spelling.letter:
            yield k
