"""What the words around a formula say, as far as it bears on its verdict."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from derive.semantics.prose import Block, cues_in, stances_in

QUALIFYING = frozenset(["aside", "constraint", "subject", "definition", "qualified"])
FOR_ANY = re.compile(r"[$ ]*for(?: \$| and|,| )+$")  # as in "For x in R^n,"
ASKING = 4  # characters between two formulas, past which they are not asked for together
NEXT = 150  # characters after a formula that may say how it is meant
ABSURD = 10  # formulas after one, within which it may be called a contradiction
REACH = 80  # formulas, over which a word such as "convex" holds


@dataclass(frozen=True)
class Words:
    """The cues and stances of the lexicons: in its sentence, near it, and in its passage."""

    lead: frozenset[str] = frozenset()
    near: frozenset[str] = frozenset()
    passage: frozenset[str] = frozenset()
    excused: tuple[str, ...] = ()  # the kinds of slip, where something is said to be dropped

    @property
    def is_loose(self) -> bool:
        return bool(self.excused)

    @property
    def is_of_concavity(self) -> bool:
        return "concave" in self.near and "convex" not in self.near

    @property
    def is_universal(self) -> bool:
        return "universal" in self.lead and not self.lead & QUALIFYING


def words_of(blocks: Sequence[Block], k: int) -> Words:
    block = blocks[k]
    opening = blocks[k - 1] if k and block.is_joined and blocks[k - 1].display else block
    lead = stances_in(opening.lead) | opening.cues
    if len(opening.before) > ASKING:  # a word such as "must" asks only for the formula after it
        lead -= {"subject", "constraint"} - cues_in(opening.before)
    lead -= {"definition", "aside"} - _since_the_last_display(blocks, k - (opening is not block))
    if "regular" in lead:  # which random matrices are
        lead -= {"aside"}
    if FOR_ANY.match(opening.lead):
        lead |= {"universal"}
    later = " ".join(f"{each.skipped} {each.before}" for each in blocks[k + 1 : k + 3])
    after = stances_in(f"{block.after} {later}"[:NEXT])
    near = lead | block.stances | after
    for other in blocks[max(0, k - 4) : k][::-1]:
        if other.display or other.paragraph < block.paragraph - 1:
            break
        near |= other.stances
    passage = frozenset[str]().union(*(b.stances for b in blocks[max(0, k - REACH) : k + 1]))
    around = f"{block.skipped[-NEXT:]} {block.after[:NEXT]}"
    if "loose" in lead | stances_in(around) or "constant" in stances_in(
        block.parsed.formula.body.text
    ):
        return Words(lead, near, passage, ("term", "factor", "number", "sign", "symbol"))
    if any("contradiction" in each.stances for each in blocks[k : k + ABSURD]):
        return Words(lead, near, passage, ("direction",))
    return Words(lead, near, passage, ("term",) if "loose" in after else ())


def _since_the_last_display(blocks: Sequence[Block], k: int) -> frozenset[str]:
    """The cues and stances of a sentence, after the display that may stand earlier in it."""
    start = k
    while start and blocks[start - 1].sentence == blocks[k].sentence and k - start < REACH:
        if blocks[start - 1].display and not blocks[start].is_joined:
            break
        start -= 1
    text = " $ ".join(each.before for each in blocks[start : k + 1])
    return cues_in(text) | stances_in(text)
