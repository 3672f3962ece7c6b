"""A bound on a function known by name, with the constants and the minimiser that words give it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.evaluation.conditions import SIGNS
from derive.evaluation.stand_ins import CONVEXITY, SMOOTHNESS
from derive.messages import message
from derive.semantics.notes.context import Defined, Definitions
from derive.semantics.notes.trees import difference, number, op, respelled, symbol
from derive.syntax.nodes import Name, Node, args_of, walk

CURVATURES = {"smooth": SMOOTHNESS, "strongly_convex": CONVEXITY}


def refined(claim: Claim, first: Obligation) -> Iterator[Obligation]:
    """`first` takes it for an identity."""
    calls = [own for each in walk(claim.node) if (own := args_of(each, "call"))]
    if claim.sign not in SIGNS or not calls:
        return
    blame = Blame.NEVER if claim.is_introduction else Blame.SLIP
    bound = replace(first, definitions={**first.definitions, **_constants(claim)}, role="bound")
    if bound.definitions != first.definitions:
        yield replace(bound, blame=blame)
    (head, *others) = {own[0] for own in calls}
    if others or not isinstance(head, Name) or any(own[2:] for own in calls):
        return
    if claim.record.context.definitions.get(head.name):
        return
    point, convex = symbol("point of", head.span), respelled(head, suffix="convex")

    def as_function(body: Node, words: str) -> Obligation:
        own = {head.name: [Defined(op("call", head, point), body, claim.block)]}
        assuming = (*first.assuming, words)
        return replace(
            bound, definitions={**bound.definitions, **own}, blame=Blame.NEVER, assuming=assuming
        )

    if claim.words.is_of_concavity:
        words = message("checking.concave", name=head.spelling.latex)
        yield as_function(op("neg", op("call", convex, point)), words)
    elif least := _minimiser([own[1] for own in calls], claim):
        slope = op("gradient", op("call", convex, least), number(1, head.span))
        tilted = difference(op("call", convex, point), op("pairing", slope, point))
        words = message("checking.stationary", name=head.spelling.latex, point=least.span.text)
        yield as_function(tilted, words)


def _constants(claim: Claim) -> Definitions:
    """Where a function is called smooth or strongly convex, its constant is the stand-in's."""
    if not CURVATURES.keys() & claim.words.passage:
        return {}
    return {
        name.name: [Defined(name, number(CURVATURES[kind], name.span), claim.block)]
        for name, kind in claim.record.context.notation.constants.items()
        if name.name in claim.symbols
    }


def _minimiser(points: list[Node], claim: Claim) -> Name | None:
    """The one starred point, where words speak of an optimum and no constraint has been stated."""
    starred = {each for each in points if isinstance(each, Name) and each.spelling.mark == "*"}
    is_free = not any(e.constraints or not e.problem.is_whole for e in claim.record.models[-1:])
    is_named = "optimal" in claim.words.passage and len(starred) == 1
    return starred.pop() if is_free and is_named else None
