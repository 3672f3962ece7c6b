"""An end of the interval to which a step on a pair of entries is clipped."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from derive.checking.claims.optimisation.updates import held_equations, unmarked
from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.evaluation.conditions import SIGNS
from derive.semantics.notes.trees import for_all, number, op, relation, with_letters
from derive.syntax.nodes import Chain, Name, Node, Optimum, Reduce


def bounded_entry(claim: Claim) -> tuple[Name, str] | None:
    """In L <= α_j^new <= H, the entry that the claim's subject bounds, and "min" or "max"."""
    variables = {name for each in claim.record.models[-1:] for name in each.variables}
    for said in claim.record.relations[-6:] if claim.sign == "=" and not claim.place else ():
        link = said.statement.body
        if isinstance(link, Chain) and said.sign in SIGNS and claim.sides[0] in link.parts:
            is_left = link.parts[0] == claim.sides[0]
            entry = link.parts[is_left]
            if isinstance(entry, Name) and entry.subscripts and unmarked(entry).name in variables:
                return unmarked(entry), "min" if is_left == (SIGNS[said.sign] > 0) else "max"
    return None


def obligations(claim: Claim) -> Iterator[Obligation]:
    if not (found := bounded_entry(claim)):
        return
    (entry, sense), model, span = found, claim.record.models[-1], claim.node.span
    letters = {x: number(k, span) for k, x in enumerate(claim.node.indices, 1)}
    own = (unmarked(each) for each in claim.sides[1].symbols if each.subscripts)
    pair = [*dict.fromkeys([entry, *(each for each in own if each.name == entry.name)])]
    cases = (*claim.ranges, *(each.body for each in claim.premises))
    tests: list[Node] = [with_letters(each, letters) for each in cases if isinstance(each, Chain)]
    if len(pair) != 2 or not tests:
        return
    bounds = [each.statement for each in model.constraints if not each.is_equation]
    moving = with_letters(op("row", *pair), letters)
    end = Optimum(span, sense, (moving, *held_equations(model), *bounds), moving.children[0])
    yield Obligation(
        partial(_goals, end, tests, letters),
        model.feasibility,
        Blame.OMISSION,
        "interval",
        model.frozen,
        {n.name: unmarked(n).spelling for n in claim.node.symbols if unmarked(n).name != n.name},
        variables=model.variables,
        is_solved=True,
    )


def _goals(end: Node, tests: list[Node], letters: dict[str, Node], node: Node) -> list[Reduce]:
    return [
        for_all(relation(op("fixed", end), "=", with_letters(node.children[1], letters)), tests)
    ]
