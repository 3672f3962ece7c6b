"""An equation that is the one before it, rearranged. What its symbols mean is beside the point."""

from __future__ import annotations

from collections.abc import Iterator

from derive.checking.claims.consequences import plain_name, plain_spellings
from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.syntax.nodes import Derivative, Optimum, names_in, walk

NEAR = 3  # paragraphs


def obligations(claim: Claim) -> Iterator[Obligation]:
    before = [each for each in claim.record.relations[-6:] if each.block.display][-1:]
    if claim.sign != "=" or claim.place or claim.is_differentiation or claim.is_premise:
        return
    for said in (each for each in before if each.sign == "=" and each.standing != "wrong"):
        nodes, sizes = [claim.node, said.statement.body], claim.record.context.notation.sizes
        own, known = ({plain_name(name.name) for name in e.symbols} - sizes for e in nodes)
        is_plain = not any(
            isinstance(e, Derivative | Optimum) for node in nodes for e in walk(node)
        )
        is_near = said.block.paragraph >= claim.block.paragraph - NEAR
        if own != known or len(own) < 3 or not (is_plain and is_near) or claim.node == nodes[1]:
            continue
        lead = claim.words.lead
        is_step = not lead & {"aside", "definition", "constraint", "subject"} and not claim.cases
        is_concluded = "conclusion" in lead and said.block is not claim.block
        blame = Blame.OMISSION if is_concluded else Blame.SLIP
        yield Obligation(
            claim.goals,
            (said.statement,),
            blame if is_step else Blame.NEVER,
            "consequence",
            dict.fromkeys((name.name for name in names_in(*nodes)), ()),
            plain_spellings(nodes),
            grounds=(said,),
            assuming=said.doubt,
        )
