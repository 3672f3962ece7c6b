"""A step from its premises, or from relations that the text has stated before."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.checking.claims.identities import RELATIONS, facts_for, first_definitions
from derive.checking.obligations import Blame, Claim, Obligation
from derive.checking.record import Said
from derive.evaluation.conditions import SIGNS
from derive.messages import message
from derive.semantics.notes.trees import has_derivative
from derive.syntax.nodes import Optimum, Reduce, walk

RECENT = 40  # relations among which grounds are looked for
TOGETHER = 5


def obligations(claim: Claim) -> Iterator[Obligation]:
    if (
        claim.sign not in RELATIONS
        or claim.sign == "approx"
        or (claim.words.is_universal and not claim.premises)
    ):
        return
    facts = facts_for(claim)
    premises = (*claim.premises, *claim.cases)
    stated = tuple(each for each in premises if each.children[-1].ops != ("!=",))  # type: ignore[attr-defined]
    first = Obligation(
        claim.goals,
        role="consequence",
        definitions=first_definitions(claim),
        may_be_tight=False,
    )
    always = (*stated, *(each.statement for each in facts))
    if stated:
        blame = Blame.SLIP if claim.premises and not claim.is_introduction else Blame.NEVER
        yield replace(first, hypotheses=always, blame=blame, may_be_tight=True)
    for grounds in dict.fromkeys(map(tuple, _grounds(claim))):
        if grounds:
            yield replace(
                first,
                hypotheses=(*(each.statement for each in grounds), *always),
                blame=_blame(claim, grounds),
                grounds=grounds,
                assuming=tuple(_named(each) for each in grounds if each.standing == "doubted"),
            )


def _named(said: Said) -> str:
    return message("checking.line", line=said.statement.span.line)


def _likeness(claim: Claim, said: Said) -> float:
    return len(claim.symbols & said.symbols) / (len(claim.symbols | said.symbols) or 1)


def _grounds(claim: Claim) -> Iterator[Sequence[Said]]:
    """The relation before, those most like it, and then several together. A slip comes last."""
    recent = [
        each for each in claim.record.relations[-RECENT:][::-1] if each.symbols & claim.symbols
    ]
    recent = [
        each for each in recent if not any(isinstance(e, Optimum) for e in walk(each.statement))
    ]
    if claim.sign not in SIGNS:
        recent = [each for each in recent if each.sign == "="]
    if claim.is_differentiation:  # at a stationary point, any slope is as good as another
        recent = [each for each in recent if not each.is_stationarity]
    recent = list({each.statement.body: each for each in recent[::-1]}.values())[::-1]
    sound = [
        each for each in recent if each.standing != "wrong" and each.statement.body != claim.node
    ]
    covered = [each for each in sound if each.symbols <= claim.symbols]
    near = [each for each in sound if each.block.paragraph >= claim.block.paragraph - 4]
    alike = sorted(sound, key=lambda each: -_likeness(claim, each))
    yield [each for each in near[:1] if _likeness(claim, each) > 0.3]
    yield alike[:1] if alike and _likeness(claim, alike[0]) > 0.4 else ()
    yield covered[:TOGETHER]
    yield near[:TOGETHER]
    yield [each for each in recent[:3] if each.standing == "wrong"][:1]


def _blame(claim: Claim, grounds: Sequence[Said]) -> Blame:
    """Only what is plainly the next step: it has the symbols of its grounds, and no new case."""
    first, words = grounds[0], claim.words
    if claim.is_introduction or words.lead & {"aside", "definition", "constraint", "subject"}:
        return Blame.NEVER
    known = frozenset().union(*(each.symbols for each in grounds))
    is_near = first.block.paragraph >= claim.block.paragraph - 3 and first.standing != "wrong"
    is_step = claim.place > 0 or "conclusion" in words.lead or first.block is claim.block
    is_long = len(claim.node.descendants) > 8
    return (
        Blame.SLIP
        if is_near and is_long and (claim.place or (is_step and claim.symbols <= known))
        else Blame.NEVER
    )
