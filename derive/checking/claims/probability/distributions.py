"""A density sums to 1, and a normal law has its moments."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.checking.claims.identities import facts_for
from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.semantics.notes.facts import Traits
from derive.semantics.notes.probability.events import events_of
from derive.semantics.notes.probability.laws import normal_parameters
from derive.semantics.notes.trees import (
    for_all,
    has_op,
    number,
    op,
    relation,
    replaced,
)
from derive.syntax.nodes import (
    Name,
    Node,
    Op,
    Reduce,
    args_of,
    is_op,
    walk,
)


def obligations(claim: Claim) -> Iterator[Obligation]:
    if claim.sign != "sim" and (claim.place or claim.sign not in ("", "=")):
        return
    yield from _moments(claim)
    if claim.is_introduction and claim.sign != "sim":
        yield from _normalised(claim)


def normal_law(link: Node) -> tuple[Node, ...]:
    """The variable, the mean and the variance of `p(u) = N(m, V)` or `u ~ N(m, V)`."""
    drawn, law = link.children if len(link.children) == 2 else (link, link)
    parameters = normal_parameters(law)
    drawn = args_of(drawn, "call")[-1] if len(args_of(drawn, "call")) == 2 else drawn
    return (drawn, *parameters) if parameters else ()


def _moments(claim: Claim) -> Iterator[Obligation]:
    """Of a combination of variables whose own moments are known."""

    def goals(node: Node) -> list[Reduce]:
        drawn, mean, variance = normal_law(node) or normal_law(claim.node)
        pairs = ("Var", variance), ("E", mean)
        return [for_all(relation(op(name, drawn), "=", value)) for name, value in pairs]

    law = normal_law(claim.node)
    if law and is_op(law[0], "+", "*"):
        moments = replace(claim, node=op("E", claim.node))
        if known := tuple(each.statement for each in facts_for(moments)):
            blame = Blame.FAILURE if "independent" in claim.words.near else Blame.SLIP
            yield Obligation(goals, known, blame, "moments")


def _normalised(claim: Claim) -> Iterator[Obligation]:
    """Over 0 and 1 where its variable is an exponent or a factor of a logarithm, else the line."""
    if not claim.sides or not is_op(claim.sides[0], "P") or has_op(claim.sides[1:], "P"):
        return
    asked, body = events_of(claim.sides[0])[0], claim.sides[1]
    value = asked[0].value
    if asked[1:] or not isinstance(value, Name) or value not in body.symbols:
        return

    def over_two(node: Node, values: Sequence[int] = (0, 1)) -> list[Reduce]:
        def at(k: int) -> Node:
            own = op("(", number(k, node.span))
            return op("(", replaced(node.children[1], lambda n: own if n == value else None))

        return [
            for_all(relation(op("fixed", number(1, node.span)), "=", op("+", *map(at, values))))
        ]

    def over_the_line(node: Node) -> list[Reduce]:
        end = Op(node.span, "infty")
        total = op("integral", node.children[1], value, op("neg", end), end)
        return [for_all(relation(op("fixed", number(1, node.span)), "=", total))]

    powers = [args_of(each, "^") for each in walk(body) if is_op(each, "^")]
    chances = {n.name: Traits(0, 1) for base, _ in powers for n in [base] if isinstance(n, Name)}
    if sum(value in exponent.symbols for _, exponent in powers) == 2 and not has_op([body], "exp"):
        if not has_op([body], "binom", "factorial"):
            yield Obligation(over_two, blame=Blame.OMISSION, role="density", traits=chances)
    elif has_op([body], "exp") and not has_op([body], "call", "factorial"):
        is_normal = has_op([body], "sqrt") and any(n.name == "pi" for n in body.symbols)
        is_sure = is_normal and not has_op([body], "T", "||", "|")
        yield Obligation(
            over_the_line, blame=Blame.SLIP if is_sure else Blame.NEVER, role="density"
        )
