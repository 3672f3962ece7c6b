"""An equation that is the one before it, rearranged. What its symbols mean is beside the point."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from derive.checking.claims.consequences import plain_name, plain_spellings
from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.semantics.notes.problems import occurrences
from derive.semantics.notes.trees import literal, replaced, symbol
from derive.syntax.nodes import Derivative, Node, Optimum, is_op, names_in, walk

NEAR = 3  # paragraphs


def obligations(claim: Claim) -> Iterator[Obligation]:
    before = [each for each in claim.record.relations[-6:] if each.block.display][-1:]
    if claim.sign != "=" or claim.place or claim.is_differentiation or claim.is_premise:
        return
    names: dict[Node, Node] = {}
    for said in (each for each in before if each.sign == "=" and each.standing != "wrong"):
        nodes, context = [claim.node, said.statement.body], claim.record.context
        opaque = [name.name for name in names_in(nodes[1])]
        typed = occurrences(nodes[:1], context, opaque), nodes[1].symbols
        own, known = ({plain_name(name.name) for name in e} - context.notation.sizes for e in typed)
        heads = {names_in(each)[0].name for each in walk(nodes[1]) if is_op(each, "call")}
        own, known = own | heads, known | heads
        is_plain = not any(
            isinstance(e, Derivative | Optimum) for node in nodes for e in walk(node)
        )
        is_near = said.block.paragraph >= claim.block.paragraph - NEAR
        if (
            own != known
            or len(set(claim.node.symbols)) < 3
            or not (is_plain and is_near)
            or claim.node == nodes[1]
        ):
            continue
        lead = claim.words.lead if said.block is not claim.block else frozenset()
        is_step = not lead & {"aside", "definition", "constraint", "subject"} and not claim.cases
        is_concluded = "conclusion" in lead and said.block is not claim.block
        blame = Blame.OMISSION if is_concluded else Blame.SLIP
        yield Obligation(
            lambda node: claim.goals(_with_named_slopes(node, names)),
            (_with_named_slopes(said.statement, names),),
            blame if is_step else Blame.NEVER,
            "consequence",
            dict.fromkeys([*opaque, *plain_spellings(nodes)], ()),
            plain_spellings(nodes),
            grounds=(said,),
            assuming=said.doubt,
        )


def _with_named_slopes(node: Node, names: dict[Node, Node]) -> Any:
    """With a symbol for each f''(x), since differences of a high order are too rough to solve."""

    def named(each: Node) -> Node | None:
        if not is_op(each, "slope", "gradient") or literal(each.children[1]) == 1:
            return None
        return names.setdefault(each, symbol(f"slope{len(names)}", each.span))

    return replaced(node, named)
