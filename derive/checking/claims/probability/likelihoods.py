"""A likelihood is a product of densities, and a normalising constant is their sum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.messages import message
from derive.semantics.notes.context import Defined, is_head, solved_for_head
from derive.semantics.notes.facts import Traits
from derive.semantics.notes.probability.events import events_of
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
from derive.syntax.nodes import (
    Derivative,
    Name,
    Node,
    Op,
    Optimum,
    Reduce,
    args_of,
    is_op,
    plain_letter,
    walk,
)


def obligations(claim: Claim) -> Iterator[Obligation]:
    if claim.place or claim.sign not in ("", "="):
        return
    yield from _of_a_data_set(claim)
    if claim.is_introduction:
        yield from _likelihood(claim)
        yield from _normaliser(claim)
        yield from _of_two_classes(claim)


def _likelihood(claim: Claim) -> Iterator[Obligation]:
    """Or its logarithm, perhaps negated or averaged, for the density that was last defined."""
    context = claim.record.context
    body = claim.sides[1] if claim.sides else claim.node
    known = _last_density(claim)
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


def _last_density(claim: Claim) -> list[Defined]:
    """Of one sample, if there is one."""
    context = claim.record.context
    known = (each for each in context.definitions.get("P", ()) if is_op(each.left, "P"))
    return [each for each in known if not _data_set(each.left, claim)][-1:]


def _data_set(node: Node, claim: Claim) -> Node | None:
    """The D of p(D), if some sum runs over its members."""
    asked = args_of(node, "P")[1].children if is_op(node, "P") else ()
    sets = claim.record.context.notation.sets
    return asked[0] if len(asked) == 1 and getattr(asked[0], "name", "") in sets else None


def _of_a_data_set(claim: Claim) -> Iterator[Obligation]:
    """Its probability is the product of those of its members."""
    wholes = [each for each in walk(claim.node) if _data_set(each, claim)]
    totals = [
        each for each in walk(claim.node) if is_op(each, "total") and each.children[0].symbols
    ]
    if claim.sign != "=" or len(wholes) != 1 or not totals:
        return
    inside = [each for each in walk(totals[0]) if is_op(each, "P")]
    for density in (inside or [each.left for each in _last_density(claim)])[:1]:
        product = op("fixed", op("exp", op("total", op("log", density), *totals[0].children[1:])))

        def goals(node: Node, product: Node = product) -> list[Reduce]:
            return [for_all(replaced(node, lambda part: product if part == wholes[0] else None))]

        words = (message("checking.independent"),)
        yield Obligation(goals, blame=Blame.OMISSION, role="likelihood", assuming=words)


def _normaliser(claim: Claim) -> Iterator[Obligation]:
    """What divides the last density is the sum of the rest over all values."""
    found = solved_for_head(*claim.sides) if claim.sides else None
    for density in _last_density(claim) if found and has_op([found[1]], "total") else ():
        above, *below = args_of(unbracketed(density.body), "/") or (density.body,)
        if found and below == [found[0]]:
            total = op("total", above, *(each.value for each in events_of(density.left)[0]))

            def goals(node: Node, total: Node = total) -> list[Reduce]:
                own = solved_for_head(*node.children) or node.children
                return [for_all(relation(op("fixed", total), "=", own[1]))]

            yield Obligation(goals, blame=Blame.SLIP, role="density")


def _of_two_classes(claim: Claim) -> Iterator[Obligation]:
    """With y and 1 - y beside logarithms or as exponents, one sample's two chances add up to 1.

    A loss with a plain name may have either sign, so there this refutes and does not confirm.
    """
    body = claim.sides[1] if claim.sides else claim.node
    label = _label_in(body)
    is_optimum = any(isinstance(each, Optimum | Derivative) for each in walk(claim.node))
    if not label or is_optimum or "likelihood" not in claim.words.passage:
        return
    is_named = not claim.sides or is_head(unbracketed(claim.sides[0]))
    is_loss = is_named and has_op([body], "log", "ln") and not is_op(unbracketed(body), "exp")
    sizes = claim.record.context.notation.sizes

    def for_one(node: Node, value: int) -> Node | None:
        if isinstance(node, Reduce) and set(label.indices) & {
            x for q in node.over for x in q.letters
        }:
            return op("(", replaced(node.body, partial(for_one, value=value)))
        if head := args_of(node, "call")[:1]:
            return op(
                "call",
                *head,
                *(replaced(e, partial(for_one, value=value)) for e in node.children[1:]),
            )
        is_size = plain_letter(node) in sizes
        return (
            op("(", number(1 if is_size else value, node.span))
            if node == label or is_size
            else None
        )

    def goals(node: Node) -> list[Reduce]:
        own = (solved_for_head(*node.children) or node.children)[1] if claim.sides else node
        chances = [op("(", replaced(own, partial(for_one, value=k))) for k in (0, 1)]
        total: Node = op("+", *chances)
        if is_loss:
            signed = (chances, [op("neg", each) for each in chances])
            total = op("min", *(op("+", *(op("exp", e) for e in some)) for some in signed))
        return [for_all(relation(op("fixed", number(1, node.span)), "=", total))]

    yield Obligation(goals, blame=Blame.SLIP, role="density", confirms=not is_loss)


def _label_in(body: Node) -> Name | None:
    """The y of a 1 - y that is an exponent, or the factor of a logarithm."""
    for each in walk(body):
        factors = args_of(each, "*", "cdot")
        beside = (
            factors[:-1] if factors and is_op(factors[-1], "log", "ln") else args_of(each, "^")[1:]
        )
        for terms in (args_of(unbracketed(part), "+") for part in beside):
            other = args_of(terms[1], "neg") if len(terms) == 2 and literal(terms[0]) == 1 else ()
            if other and isinstance(other[0], Name) and body.symbols.count(other[0]) == 2:
                return other[0]
    return None
