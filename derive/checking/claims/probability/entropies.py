"""A relation between entropies and mutual informations holds for every joint distribution."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.evaluation.conditions import SIGNS
from derive.messages import message
from derive.semantics import conventions
from derive.semantics.notes.probability.events import cuts_in
from derive.semantics.notes.trees import difference, op, replaced, respelled, symbol
from derive.syntax.nodes import Name, Node, Op, args_of, walk


def obligations(claim: Claim) -> Iterator[Obligation]:
    if is_of_entropies(claim):
        is_closed = all(_written_out(side) is not side for side in claim.sides)
        is_plain = not claim.words.near & {"independent", "aside"} and claim.sign == "="
        yield Obligation(
            lambda node: claim.goals(_written_out(node)),
            blame=Blame.SLIP if is_closed and is_plain else Blame.NEVER,
            role="entropy",
            definitions={"P": ()},
            assuming=(message("checking.entropies"),),
        )


def is_of_entropies(claim: Claim) -> bool:
    is_relation = claim.sign in ("=", *SIGNS) and "entropy" in claim.words.passage
    return is_relation and any(map(_of_probabilities, walk(claim.node)))


def _written_out(node: Node) -> Any:
    return replaced(node, _of_probabilities)


def _of_probabilities(node: Node) -> Node | None:
    """H(X, Y | Z) or I(X; Y | Z), by the entropies of joint distributions."""
    head, *arguments = args_of(node, "call") or (node,)
    names = [each for each in arguments if isinstance(each, Name) and not each.indices]
    are_variables = names == arguments and all(each.name[:1].isupper() for each in names)
    if not (isinstance(head, Name) and names and are_variables) or head.subscripts:
        return None
    cuts = cuts_in(names)
    asked, given = names[: cuts.get("|")], names[cuts.get("|", len(names)) :]
    if head.name == conventions.ENTROPY and ";" not in cuts:
        return _entropy(asked, given)
    if head.name == conventions.INFORMATION and asked[1:] and (";" in cuts or not asked[2:]):
        one, other = asked[: cuts.get(";", 1)], asked[cuts.get(";", 1) :]
        return op("(", difference(_entropy(one, given), _entropy(one, [*other, *given])))
    return None


def _entropy(asked: Sequence[Name], given: Sequence[Name]) -> Node:
    span = asked[0].span

    def values(names: Sequence[Name]) -> tuple[Name, ...]:
        return tuple(
            respelled(each, letter=each.spelling.letter.lower(), font="") for each in names
        )

    def chance(*rows: Sequence[Name]) -> Node:
        return op("P", symbol("P", span), *(Op(span, "row", values(each)) for each in (*rows, ())))

    every = [*dict.fromkeys((*asked, *given))]
    surprise = op("neg", op("log", op("/", chance(every, ()), chance(given, ()))))
    return op("total", op("*", chance(every, ()), surprise), *values(every))
