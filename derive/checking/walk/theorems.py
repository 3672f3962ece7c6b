"""A theorem's formula is judged once its proof has reached the same quantity."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.checking.claims import obligations_of
from derive.checking.context.obligations import Claim
from derive.checking.decision import decide
from derive.checking.evidence.examination import Gathered, examine
from derive.checking.walk.walker import Judged
from derive.semantics.prose import Block, stances_in
from derive.syntax.nodes import Name

STATEMENT = 8  # formulas after a theorem's, before which its proof must begin
PROOF = 40  # statements, for which findings are held back


class Theorems:
    """Takes in what is judged, and passes it on in order when it is final."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks
        self.held_back: list[Judged] = []
        self.open: dict[Name, int] = {}  # by the subject of a theorem, its place in `held_back`

    def taking(self, k: int, judged: Sequence[Judged]) -> Iterator[Judged]:
        """`judged` are the statements of block `k`."""
        for each in judged:
            claim, found = each.claims[0]
            if isinstance(claim, Claim) and (subject := _subject(claim)):
                if subject in self.open and found.evidence.holds:
                    self.revise(self.open.pop(subject), claim.block)
                elif _is_given(found) and not each.claims[1:] and self.has_a_proof(k):
                    self.open.setdefault(subject, len(self.held_back))
            self.held_back.append(each)
        is_over = self.held_back and self.held_back[0].block.section < self.blocks[k].section
        if not self.open or is_over or self.held_back[PROOF:]:
            yield from self.rest()

    def rest(self) -> list[Judged]:
        found, self.held_back, self.open = self.held_back, [], {}
        return found

    def has_a_proof(self, k: int) -> bool:
        later = self.blocks[k + 1 : k + 1 + STATEMENT]
        return any("proof" in stances_in(f"{each.skipped} {each.before}") for each in later)

    def revise(self, place: int, now: Block) -> None:
        theorem = self.held_back[place]
        claim = theorem.claims[0][0]
        assert isinstance(claim, Claim)
        claim = replace(claim, block=now, is_introduction=False)
        if any(each.block is theorem.block for each in claim.definitions):
            return  # it would rest on itself
        found = examine(claim, obligations_of(claim))
        if decide(found.evidence)[0] != "unchecked":
            self.held_back[place] = replace(theorem, claims=((claim, found),))


def _subject(claim: Claim) -> Name | None:
    """The estimate, such as ŵ or w^*, for which it gives a formula."""
    left = claim.sides[0] if claim.sign == "=" else None
    is_estimate = isinstance(left, Name) and (left.spelling.accent == "hat" or left.spelling.mark)
    return left if isinstance(left, Name) and is_estimate else None


def _is_given(found: Gathered) -> bool:
    return decide(found.evidence)[0] == "given"
