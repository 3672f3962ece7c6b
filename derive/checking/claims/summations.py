"""A sum whose index its terms lack, while they have one that nothing else has."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.semantics.notes.trees import (
    for_all,
    number,
    op,
    relation,
    replaced,
    symbol,
    with_letters,
)
from derive.syntax.nodes import Node, Reduce, names_in, plain_letter, walk


def obligations(claim: Claim) -> Iterator[Obligation]:
    """Such a sum must be the one over the index that its terms have."""
    idle = [each for each in walk(claim.node) if _is_idle(each)]
    rest = replaced(claim.node, lambda each: number(1, each.span) if each in idle else None)
    elsewhere = {name.name for name in names_in(rest, *claim.ranges)}
    notation = claim.record.context.notation
    for total in idle if claim.sign == "=" else ():
        assert isinstance(total, Reduce)
        ends = {plain_letter(e) for part in (*total.over, *total.conditions) for e in part.children}
        stray = set(total.body.indices) & notation.indices - (notation.sizes - ends)
        if len(stray) == 1 and (stray <= ends or not stray & elsewhere):
            own = symbol(total.over[0].letters[0], total.span)
            meant = op("fixed", replace(total, body=with_letters(total.body, {min(stray): own})))
            place = next(k for k, each in enumerate(_sums(claim.node)) if each is total)

            def goals(node: Node, meant: Node = meant, place: int = place) -> list[Reduce]:
                return [
                    for_all(relation(meant, "=", (_sums(node)[place:] or [node.children[0]])[0]))
                ]

            hidden = dict.fromkeys((name.name for name in total.symbols), ())
            yield Obligation(goals, blame=Blame.FAILURE, role="summation", definitions=hidden)
            return


def _sums(node: Node) -> list[Node]:
    return [each for each in walk(node) if isinstance(each, Reduce)]


def _is_idle(node: Node) -> bool:
    if not isinstance(node, Reduce) or node.name != "sum" or len(node.over) != 1:
        return False
    (over,) = node.over
    has_end = (
        [test.ops for test in node.conditions] in ([("<=",)], [("<",)])
        if node.conditions
        else over.last
    )
    return bool(has_end) and not set(over.letters) & {name.name for name in names_in(node.body)}
