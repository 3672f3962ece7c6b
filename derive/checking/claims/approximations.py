"""Taylor's expansion, with ≈ or with a remainder such as O(h²); and a value for large n."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import islice

from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.checking.edits.places import unsigned
from derive.messages import message
from derive.semantics import conventions
from derive.semantics.notes.context import Defined
from derive.semantics.notes.trees import (
    difference,
    for_all,
    has_derivative,
    is_value,
    number,
    op,
    relation,
    symbol,
    unbracketed,
)
from derive.semantics.patterns.ellipses import is_dots
from derive.syntax.nodes import Derivative, Name, Node, Reduce, args_of, names_in, walk

NEAR = 4  # paragraphs, past which a letter of an expansion is taken for a new one
LARGE = 100_000
EXPANSIONS = 3  # that are tried


def obligations(claim: Claim) -> Iterator[Obligation]:
    if claim.sign not in ("=", "approx") or is_value(claim.node):
        return
    left, right = claim.sides
    if claim.sign == "=" and _without_remainder(right) is right:
        return
    if is_value(right) and len(names := {*names_in(left)}) == 1:
        (name,) = names
        large = {name.name: [Defined(name, number(LARGE, name.span), claim.block)]}
        words = message("checking.large", name=name.spelling.latex)
        yield Obligation(claim.goals, definitions=large, assuming=(words,))
    stale = (
        each for each in claim.definitions if each.block.paragraph < claim.block.paragraph - NEAR
    )
    far = {each.head.name: () for each in stale if not each.parameters}
    for k, (name, centre) in enumerate(islice(dict(_expansions(left, right)).items(), EXPANSIONS)):
        blame = (
            Blame.SLIP
            if not k and (has_derivative(right) or not claim.symbols - {name.name})
            else Blame.NEVER
        )
        blame = Blame.OMISSION if blame and claim.sign == "=" else blame
        yield Obligation(
            partial(_goals, name, centre), blame=blame, role="expansion", definitions=far
        )


def _without_remainder(node: Node) -> Node:
    *terms, last = args_of(node, "+") or (node,)
    last = unsigned(last)
    head, *_ = args_of(last, "call", "*") or (last,)
    is_remainder = isinstance(head, Name) and head is not last and head.name in conventions.ORDERS
    return op("+", *terms) if terms and (is_remainder or is_dots(last)) else node


def _expansions(left: Node, right: Node) -> Iterator[tuple[Name, Node]]:
    """A symbol that may be near a centre: the x of x - a near a, and else any near 0."""
    for one, *others in filter(None, (args_of(each, "+") for each in walk(right))):
        centre = args_of(others[0], "neg") if len(others) == 1 else ()
        if (
            isinstance(one, Name)
            and one in left.symbols
            and centre
            and one not in centre[0].symbols
        ):
            yield one, centre[0]
            return
    calls = (args_of(each, "call")[1:] for each in walk(right))
    points = {unbracketed(argument) for own in calls for argument in own}
    heads = {each.children[0] for each in walk(left) if args_of(each, "call")}
    for name in (each for each in left.symbols[::-1] if each not in points | heads):
        yield name, number(0, name.span)


def _goals(name: Name, centre: Node, node: Node) -> list[Reduce]:
    """Along the line from the centre, the sides agree to the right one's degree, at most 2."""
    share, span = symbol("share of", node.span), node.span
    point = op("+", centre, op("*", share, op("(", difference(name, centre))))

    def term(side: Node, order: int) -> Node:
        along = op("at", side, relation(name, "=", point))
        found = Derivative(span, along, (share,), order) if order else along
        return op("at", found, relation(share, "=", number(0, span)))

    sides = node.children[0], _without_remainder(node.children[1])
    (a, b), (slope, other), (curvature, own) = ([term(s, k) for s in sides] for k in range(3))
    pairs = (slope, other), (a, b), (op("scaled", curvature, own), op("scaled", own, own))
    return [for_all(relation(one, "=", two)) for one, two in pairs]
