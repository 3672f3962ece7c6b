"""A step from its premises, or from relations that the text has stated before."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.checking.claims.customs import customary_definitions
from derive.checking.claims.identities import RELATIONS, facts_for
from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.checking.context.record import Said
from derive.evaluation.conditions import SIGNS
from derive.problem import Spelling
from derive.semantics.notes.trees import for_all, has_derivative, respelled, symbols_in
from derive.syntax.nodes import Chain, Node, Optimum, Reduce, names_in, walk

RECENT = 40  # relations among which grounds are looked for
TOGETHER = 5
NEAR = 4  # paragraphs


def obligations(claim: Claim) -> Iterator[Obligation]:
    is_alone = claim.words.is_universal and not claim.premises
    if claim.sign not in RELATIONS or claim.sign == "approx" or is_alone:
        return
    stated = [each for each in (*claim.premises, *claim.cases) if not _is_inequation(each)]
    if isinstance(claim.sides[0], Optimum):  # its conditions are on all entries of the data
        stated += [for_all(each) for each in claim.ranges if isinstance(each, Chain)]
    always = (*stated, *(each.statement for each in facts_for(claim)))
    first = Obligation(
        claim.goals, always, role="consequence", definitions=customary_definitions(claim)
    )
    if stated:
        is_step = not claim.is_introduction and (claim.premises or "qualified" in claim.words.lead)
        yield replace(first, blame=Blame.SLIP if is_step else Blame.NEVER)
    for grounds in filter(None, dict.fromkeys(map(tuple, _grounds(claim)))):
        renames = plain_spellings([claim.node, *(each.statement for each in grounds)])
        typed = {name.name for each in grounds for name in names_in(each.statement)}
        is_within = all(each.block is claim.block for each in grounds)
        is_within = is_within and {name.name for name in names_in(claim.node)} <= typed
        hidden = [*renames, *(sorted(typed) if is_within and not claim.place else ())]
        yield replace(
            first,
            hypotheses=(*(each.statement for each in grounds), *always),
            blame=_blame(claim, grounds),
            definitions={**first.definitions, **dict.fromkeys(hidden, ())},
            renames=renames,
            may_be_tight=False,
            grounds=grounds,
            assuming=tuple(words for each in grounds for words in each.doubt),
        )


def _is_inequation(statement: Reduce) -> bool:
    return isinstance(statement.body, Chain) and statement.body.ops == ("!=",)


def plain_spellings(nodes: Sequence[Node]) -> dict[str, Spelling]:
    """An equation for w is solved by ŵ or w^*, unless one formula has both."""
    each = [{name.name: name for name in symbols_in(node)} for node in nodes]
    every = {text: name for own in each for text, name in own.items()}
    found = {}
    for text, name in every.items():
        plain = respelled(name, mark="", accent="").spelling
        is_apart = any(text in own and plain.name in own for own in each)
        if plain_name(text) != text and plain.name in every and not is_apart:
            found[text] = plain
    return found


def plain_name(name: str) -> str:
    return name.replace("_hat", "").replace("_star", "")


def _likeness(claim: Claim, said: Said) -> float:
    own, other = ({*map(plain_name, each.symbols)} for each in (claim, said))
    return len(own & other) / (len(own | other) or 1)


def _grounds(claim: Claim) -> Iterator[Sequence[Said]]:
    """The relation before, those most like it, and then several together. A slip comes last."""
    unique = {each.statement.body: each for each in claim.record.relations[-RECENT:]}
    recent = [each for each in [*unique.values()][::-1] if _may_ground(claim, each)]
    sound = [each for each in recent if each.standing != "wrong"]
    sound = [each for each in sound if each.statement.body != claim.node]
    near = [each for each in sound if each.block.paragraph >= claim.block.paragraph - NEAR]
    alike = sorted(sound, key=lambda each: -_likeness(claim, each))
    yield [each for each in near[:1] if _likeness(claim, each) > 0.3]
    yield [each for each in alike[:1] if _likeness(claim, each) > 0.4]
    for group in [each for each in sound if each.symbols <= claim.symbols], near:
        known = frozenset[str]().union(*(each.symbols for each in group[:TOGETHER]))
        others = {*map(plain_name, claim.symbols)} - {*map(plain_name, known)}
        yield group[:TOGETHER] if len(others) < (2 if claim.is_introduction else 3) else ()
    yield [each for each in recent[:3] if each.standing == "wrong"][:1]


def _may_ground(claim: Claim, said: Said) -> bool:
    if not _likeness(claim, said) or any(isinstance(e, Optimum) for e in walk(said.statement)):
        return False
    if claim.is_in_differentiation and said.is_stationarity:
        return False  # at a stationary point, any slope is as good as another
    problems = (each.problem.block.parsed.formula.span for each in claim.record.models[-1:])
    if has_derivative(said.statement) and any(said.statement.span.end < p.start for p in problems):
        return False  # it is the stationarity of another problem
    return claim.sign in SIGNS or said.sign == "="


def _blame(claim: Claim, grounds: Sequence[Said]) -> Blame:
    """Only what is plainly the next step: it has the symbols of its grounds, and no new case."""
    first = grounds[0]
    lead = claim.words.lead if first.block is not claim.block else frozenset()
    is_near = first.block.paragraph >= claim.block.paragraph - NEAR and first.standing != "wrong"
    if not is_near or len(claim.node.descendants) < 7 or claim.is_premise:
        return Blame.NEVER
    if claim.place and claim.sign == "=":
        return Blame.NEVER if first.standing == "doubted" else Blame.SLIP
    own = {*map(plain_name, claim.symbols)}
    known = {plain_name(name) for each in grounds for name in each.symbols}
    is_same = own == known and not grounds[1:] and claim.sign == first.sign == "="
    goes_on = first.block is claim.block and first.standing == "held" and claim.sign == "="
    if goes_on and own <= known and not claim.is_introduction and not claim.premises:
        return Blame.OMISSION
    if lead & {"aside", "definition", "constraint", "subject"} or claim.sign in SIGNS:
        return Blame.NEVER
    displayed = [each for each in claim.record.relations[-6:] if each.block.display]
    if is_same and displayed[-1:] == [first]:
        return (
            Blame.OMISSION
            if "conclusion" in lead and first.block is not claim.block
            else Blame.SLIP
        )
    is_step = ("conclusion" in lead or first.block is claim.block) and not claim.is_introduction
    return Blame.SLIP if is_step and own <= known else Blame.NEVER
