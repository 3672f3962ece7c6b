"""A density sums to 1, a likelihood is a product of densities, and a normal law has its moments."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from derive.checking.claims.identities import facts_for
from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.semantics import conventions
from derive.semantics.notes.context import Defined, solved_for_head
from derive.semantics.notes.facts import Traits
from derive.semantics.notes.probabilities import events_of
from derive.semantics.notes.problems import occurrences
from derive.semantics.notes.trees import (
    for_all,
    has_op,
    is_value,
    literal,
    number,
    op,
    relation,
    replaced,
    symbols_in,
    unbracketed,
)
from derive.syntax.nodes import Name, Node, Op, Reduce, args_of, is_op, walk


def obligations(claim: Claim) -> Iterator[Obligation]:
    if claim.place or claim.sign not in ("", "=", "sim"):
        return
    yield from _moments(claim)
    if claim.is_introduction and claim.sign != "sim":
        yield from _normalised(claim)
        yield from _likelihood(claim)


def normal_law(link: Node) -> tuple[Node, ...]:
    """The variable, the mean and the variance of `p(u) = N(m, V)` or `u ~ N(m, V)`."""
    drawn, law = link.children if len(link.children) == 2 else (link, link)
    head, *parameters = args_of(law, "call") or (law,)
    if not isinstance(head, Name) or head.spelling.letter != conventions.NORMAL:
        return ()
    drawn = args_of(drawn, "call")[-1] if len(args_of(drawn, "call")) == 2 else drawn
    return (drawn, *parameters) if len(parameters) == 2 else ()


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


def _likelihood(claim: Claim) -> Iterator[Obligation]:
    """Or its logarithm, perhaps negated or averaged, for the density that was last defined."""
    context = claim.record.context
    body = claim.sides[1] if claim.sides else claim.node
    known = [each for each in context.definitions.get("P", ()) if is_op(each.left, "P")][-1:]
    sums = [
        each for each in walk(body) if isinstance(each, Reduce) and each.name in ("sum", "prod")
    ]
    if "likelihood" not in claim.words.near or not known or not sums or has_op([body], "P"):
        return
    if claim.sides and not solved_for_head(*claim.sides):
        return
    whole, chance = sums[0], _for_one_sample(known[0], sums[0])
    if not chance:
        return
    own, theirs = ({n.name for n in occurrences([e], context)} for e in (body, chance))
    if not own - context.notation.sizes <= theirs:
        return
    lost = [n for n in occurrences([chance], context) if n.name not in own]
    zeros = {n.name: [Defined(n, number(0, n.span), claim.block)] for n in lost}
    if len(zeros) > 1:  # one is an intercept, which the weights have taken in
        return
    total = replace(whole, body=chance if whole.name == "prod" else op("log", chance))
    scale = replaced(unbracketed(body), lambda n: number(1, n.span) if n is whole else None)
    is_scaled = all(is_value(n) or n.name in context.notation.sizes for n in scale.symbols)
    is_mean = is_scaled and bool(scale.symbols)
    forms: list[Node] = [op("/", total, scale.symbols[0]) if is_mean else total]
    forms += [op("neg", forms[0])] if whole.name == "sum" else []
    binary = {name.name: Traits(members=(0, 1)) for name in symbols_in(chance.children[1])}
    is_binary = literal(events_of(known[0].left)[0][0].value) is not None
    for form in forms:
        yield Obligation(
            partial(_is_value_of, form),
            blame=Blame.NEVER if claim.words.is_loose or not is_scaled else Blame.SLIP,
            role="likelihood",
            definitions=zeros,
            traits=binary if is_binary else {},
        )


def _for_one_sample(density: Defined, over: Reduce) -> Node | None:
    """The density, with the symbols that run under the sum in the place of its variables."""
    letters = {letter for each in over.over for letter in each.letters}
    samples = {n.name.lower(): n for n in symbols_in(over.body) if letters & set(n.indices)}
    asked, given = (
        [samples.get(e.variable, e.value) for e in row] for row in events_of(density.left)
    )
    if not isinstance(asked[0], Name) or not asked[0].indices:
        return None
    head, *_, parameters = density.left.children
    rows = (Op(over.span, "row", tuple(each)) for each in (asked, given))
    return Op(over.span, "P", (head, *rows, parameters))


def _is_value_of(expected: Node, node: Node) -> list[Reduce]:
    typed = node.children[1] if getattr(node, "ops", ()) else node
    return [for_all(relation(op("fixed", expected), "=", typed))]
