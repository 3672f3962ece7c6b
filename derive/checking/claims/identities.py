"""A relation that holds for all values, given the definitions: algebra, derivatives, probability."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.checking.obligations import Blame, Claim, Obligation
from derive.checking.record import Said
from derive.evaluation.conditions import SIGNS
from derive.evaluation.stand_ins import CONVEXITY, SMOOTHNESS
from derive.messages import message
from derive.semantics.notes.context import Context, Defined, Definitions
from derive.semantics.notes.expansion import Expander
from derive.semantics.notes.problems import occurrences
from derive.semantics.notes.symbols import Habits
from derive.semantics.notes.trees import (
    bare,
    for_all,
    has_derivative,
    has_op,
    is_value,
    number,
    op,
    respelled,
    summed,
    symbol,
    symbols_in,
)
from derive.syntax.nodes import Chain, Derivative, Name, Node, Reduce, is_op, names_in, walk

RELATIONS = ("=", "approx", "propto", *SIGNS)
NEAR = 6  # paragraphs, within which a definition is surely the one that is meant


def obligations(claim: Claim) -> Iterator[Obligation]:
    if claim.sign not in RELATIONS:
        return
    context, used = claim.record.context, definitions_used(claim)
    facts = facts_for(claim)
    tests = tuple(each.body for each in claim.premises if isinstance(each.body, Chain))
    first = Obligation(
        claim.goals,
        tuple(each.statement for each in facts),
        _blame(claim, used),
        "derivative" if claim.is_differentiation else "identity",
        assuming=tuple(each.words for each in facts if each.words),
    )
    if claim.sign in SIGNS:  # an example of an earlier section is not the function that is meant
        far = (d for d in used if d.parameters and d.block.section != claim.block.section)
        first = replace(first, definitions={each.head.name: () for each in far})
    if claim.premises:
        first = replace(
            first,
            blame=min(first.blame, Blame.SLIP)
            if all(t.ops[0] != "=" for t in tests)
            else Blame.NEVER,
        )
        yield replace(first, goals=lambda node: [for_all(node, (*claim.ranges, *tests))])
        first = replace(first, blame=Blame.NEVER)
    if means := first_definitions(claim):
        yield replace(first, blame=Blame.NEVER)
        first = replace(
            first,
            definitions={**first.definitions, **means},
            assuming=(*first.assuming, message("checking.mean")),
        )
    yield first
    if values := _values(claim, used):
        blame = (
            Blame.SLIP
            if any(map(is_value, claim.sides)) and not claim.is_introduction
            else Blame.NEVER
        )
        yield replace(
            first,
            definitions={n: v for n, v in values.items() if not context.definitions.get(n)},
            blame=blame,
        )
        yield replace(first, definitions=values, blame=Blame.NEVER)
    yield from _with_constants(claim, first)
    for definitions in _fewer(claim, used):
        is_opaque = len(definitions) == len({each.head.name for each in used})
        blame = min(first.blame, Blame.SLIP) if is_opaque and claim.place else Blame.NEVER
        yield replace(first, definitions={**first.definitions, **definitions}, blame=blame)
    known = (fact for name in claim.symbols for fact in context.facts.get(name, ()))
    if any(each.block.section != claim.block.section for each in (*used, *known)) or any(
        form[0] in claim.symbols for form in context.ranks
    ):
        yield replace(
            first,
            definitions={d.head.name: () for d in used if d.block.section != claim.block.section},
            habits=Habits(is_local=True),
            blame=Blame.NEVER,
        )


def first_definitions(claim: Claim) -> Definitions:
    """Those that go without saying."""
    return dict(_means(claim))


def definitions_used(claim: Claim) -> list[Defined]:
    expander = Expander(claim.record.context, claim.record.context.definitions, {})
    expander.expanded(claim.node)
    return list(expander.used)


def facts_for(claim: Claim) -> list[Said]:
    """The relations that words or the user state of its symbols."""
    is_random = has_op([claim.node], "E", "Var", "Cov")
    own = (each for each in claim.record.facts if each.symbols & claim.symbols)
    return [each for each in own if is_random or not has_op([each.statement], "E", "Var")][-4:]


def _blame(claim: Claim, used: Sequence[Defined]) -> Blame:
    """The more of it is understood, the less it takes."""
    words, sides, context = claim.words, claim.sides, claim.record.context
    if claim.sign in ("approx", "propto") and not all(map(is_value, sides)):
        return Blame.SLIP if claim.sign == "propto" else Blame.NEVER
    if all(map(is_value, sides)):
        return Blame.FAILURE
    if claim.is_introduction or "loose" in words.near:
        return Blame.NEVER
    if (
        words.is_universal
        and not has_op(sides, "gradient")
        and not (claim.sign in SIGNS and has_op(sides, "call") and not used)
    ):
        return Blame.FAILURE
    own, other = (
        {n.name for n in occurrences([side], context)} - context.notation.sizes for side in sides
    )
    is_near = all(each.block.paragraph >= claim.block.paragraph - NEAR for each in used)
    if claim.is_differentiation and other <= own:
        is_explicit = (
            isinstance(sides[0], Derivative)
            and not has_derivative(sides[1])
            and _is_explicit(sides[0], context)
        )
        return (
            Blame.FAILURE
            if is_explicit and is_near and len(used) < 2 and len(own) < 3
            else Blame.OMISSION
        )
    size = sum(not is_op(each, "(") for each in walk(claim.node))
    if size < 7 and not claim.is_differentiation:
        return Blame.NEVER
    return Blame.OMISSION if claim.sign == "=" and (own <= other or other <= own) else Blame.SLIP


def _is_explicit(derivative: Derivative, context: Context) -> bool:
    """Whether the text gives a formula for what is differentiated."""
    expander = Expander(context, context.definitions, {})
    body = expander.expanded(derivative.body)
    nodes = [body, *expander.bodies_behind(body)]
    inside = {name.name for name in symbols_in(*nodes)}
    is_reached = all(name.name in inside for name in symbols_in(*derivative.by))
    return (
        is_reached
        and not has_op(nodes, "call", "P")
        and (not isinstance(body, Name) or bool(nodes[1:]))
    )


def _values(claim: Claim, used: Sequence[Defined]) -> Definitions:
    """Worked numbers, such as w = 2."""
    names = {name.name for name in names_in(claim.node, *(each.body for each in used))}
    values = claim.record.context.values
    return {name: values[name] for name in sorted(names) if values.get(name)}


def _fewer(claim: Claim, used: Sequence[Defined]) -> Iterator[Definitions]:
    """A letter may have a new meaning, or one of its earlier ones."""
    known = claim.record.context.definitions
    names = list(dict.fromkeys(each.head.name for each in used))
    direct = {name.name for name in names_in(claim.node)}
    if not names:
        return
    yield dict.fromkeys(names, ())
    yield {name: () for name in names if name not in direct}
    for each in used[:3]:
        name = each.head.name
        yield {name: ()}
        earlier = [d for d in known.get(name, ()) if d is not each]
        is_fresh = (
            each.block.paragraph >= claim.block.paragraph - 2 and "definition" in each.block.stances
        )
        for count in range(len(earlier), max(0, len(earlier) - 2), -1) if not is_fresh else ():
            yield {name: earlier[:count]}


def _means(claim: Claim) -> Iterator[tuple[str, Sequence[Defined]]]:
    """A bar over a symbol that has entries is their mean."""
    context = claim.record.context
    for name in occurrences([claim.node], context):
        plain = respelled(bare(name), accent="")
        if (
            name.spelling.accent == "bar"
            and not name.subscripts
            and plain.name in context.notation.families
        ):
            index = symbol("sample", name.span)
            entry = replace(
                plain, subscripts=(index,), raised=plain.name in context.notation.samples
            )
            yield (
                name.name,
                [
                    Defined(
                        bare(name),
                        op(
                            "mean",
                            Reduce(
                                name.span,
                                "array",
                                summed(entry, ["sample"]).children[:1],
                                (),
                                entry,
                            ),
                        ),
                        claim.block,
                    )
                ],
            )


def _with_constants(claim: Claim, first: Obligation) -> Iterator[Obligation]:
    """Where a function is called smooth or strongly convex, a number in a bound is its constant."""
    kinds = {"smooth": SMOOTHNESS, "strongly_convex": CONVEXITY}
    stated = [value for kind, value in kinds.items() if kind in claim.words.passage]
    if claim.sign not in SIGNS or not stated or not has_op([claim.node], "call", "gradient"):
        return
    constants = [n for n in claim.record.context.notation.constants if n.name in claim.symbols]
    found = {}
    for name in constants:
        value = kinds[claim.record.context.notation.constants[name]]
        found[name.name] = [Defined(name, number(value, name.span), claim.block)]
    if found:
        blame = (
            Blame.NEVER
            if claim.is_introduction
            else Blame.FAILURE
            if "conclusion" in claim.words.lead
            else Blame.SLIP
        )
        yield replace(
            first,
            definitions={**first.definitions, **found},
            blame=min(blame, Blame.SLIP),
            role="bound",
        )
