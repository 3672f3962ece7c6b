"""What the words around a formula say, as far as it bears on its verdict."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from derive.semantics.prose import Block, stances_in

QUALIFYING = frozenset(["aside", "constraint", "subject", "definition", "qualified"])
FOR_ANY = re.compile(r"for(?: \$| and|,| )+$")  # as in "For x in R^n,"
REACH = 40  # formulas, over which a word such as "convex" holds


@dataclass(frozen=True)
class Words:
    """The cues and stances of the lexicons: in its sentence, near it, and in its passage."""

    lead: frozenset[str] = frozenset()
    near: frozenset[str] = frozenset()
    passage: frozenset[str] = frozenset()

    @property
    def is_universal(self) -> bool:
        return "universal" in self.lead and not self.lead & QUALIFYING


def words_of(blocks: Sequence[Block], k: int) -> Words:
    block = blocks[k]
    opening = blocks[k - 1] if k and block.is_joined and blocks[k - 1].display else block
    lead = stances_in(opening.lead) | opening.cues
    lead |= (
        {"universal"}
        if FOR_ANY.match(re.sub(r"^.*?\bfor\b", "for", opening.lead))
        and opening.lead.lstrip("$ ").startswith("for")
        else set()
    )
    near = (
        lead
        | block.stances
        | stances_in(" ".join(b.skipped[-150:] for b in blocks[k + 1 : k + 2])[:150])
    )
    for other in blocks[max(0, k - 4) : k][::-1]:
        if other.display or other.paragraph < block.paragraph - 1:
            break
        near |= other.stances
    passage = frozenset().union(*(b.stances for b in blocks[max(0, k - REACH) : k + 1]))
    return Words(lead, near, passage)
