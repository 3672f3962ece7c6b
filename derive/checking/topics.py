"""Sort the sections of a text into topics, each of which gives its letters their own meaning.

A section that is cut off from its problem goes unchecked, so any sign of a tie keeps it there.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from derive.checking.notes import Judged, Walk
from derive.checking.page import has_heading, head_in, optimised, tidied
from derive.checking.reading.sets import declarations_in
from derive.documents.markup import Document
from derive.errors import Span
from derive.syntax.clauses import Parsed
from derive.syntax.nodes import (
    Chain,
    Node,
    Optimum,
    Quantifier,
    index_letters,
    names_in,
    sides_of,
    walk,
)

OPEN = 4  # topics that a section may return to
FAMILIAR = 2 / 3  # the share of a formula's symbols that ties it to a topic
REUSED = "it fails only if its letters mean what they do in other sections"

Letter = tuple[str, bool]  # a name, and whether it has a subscript: x is not x_i


@dataclass(eq=False)
class _Topic:
    blocks: list[Parsed] = field(default_factory=list)
    letters: set[Letter] = field(default_factory=set)
    unknowns: set[str] = field(default_factory=set)
    multipliers: set[str] = field(default_factory=set)
    defined: set[str] = field(default_factory=set)

    def take(self, other: _Topic) -> None:
        self.blocks += other.blocks
        self.letters |= other.letters
        self.unknowns |= other.unknowns
        self.multipliers |= other.multipliers
        self.defined |= other.defined

    def read(self, section: _Section) -> None:
        self.blocks += section.blocks
        for node in section.nodes:
            letters, listed = _letters(node), _listed(node)
            head = head_in(node)
            if head and head[0].spelling.letter in ("L", "Lambda"):
                fresh = {name for name, _ in letters - self.letters} - {head[0].name}
                self.multipliers |= fresh if self.unknowns else {p.name for p in head[1][1:]}
            if _is_problem(node) and not listed:
                listed = {name for name, _ in letters}
            if head and head[0].name not in self.unknowns | self.multipliers:
                self.defined.add(head[0].name)
                listed |= {parameter.name for parameter in head[1]}
            self.letters |= letters
            self.unknowns |= listed


class _Section:
    def __init__(self, blocks: Sequence[Parsed]):
        self.blocks = blocks
        pairs = [(b, [tidied(clause.node) for clause in b.clauses]) for b in blocks]
        self.nodes = [node for _, nodes in pairs for node in nodes]
        self.declared = {d.name.name for node in self.nodes for d in declarations_in(node) or ()}
        self.displays = [nodes for block, nodes in pairs if block.formula.display]
        self.problems = [nodes for nodes in self.displays if any(map(_is_problem, nodes))]
        self.listed = _listed(*self.nodes)

    def borrowed(self) -> set[str]:
        """The names that it uses before it says what they are."""
        own, found = self.declared | self.listed, set[str]()
        for node in self.nodes:
            head = head_in(node)
            own |= {head[0].name} if head else set()
            found |= {name for name, _ in _letters(node)} - own
        return found

    def can_settle(self, span: Span) -> bool:
        """Not of a chain `L = a = b`, whose first link would pass here for a definition."""
        chains = (n for n in self.nodes if isinstance(n, Chain) and n.ops[1:] and head_in(n))
        is_inside = (
            self.blocks[0].formula.span.start <= span.start < self.blocks[-1].formula.span.end
        )
        return is_inside and not any(c.span.start <= span.start < c.span.end for c in chains)

    def continues(self, topic: _Topic) -> bool:
        names = {name.name for name in names_in(*self.nodes)} - self.declared
        if not self.problems and names & (topic.unknowns | topic.multipliers):
            return True
        if self.problems and (_listed(*self.problems[0]) or names) & topic.multipliers:
            return True
        for nodes in self.displays:
            used = {each for each in _letters(*nodes) if each[0] not in self.declared | self.listed}
            known = len(used & topic.letters)
            if known >= max(2, FAMILIAR * len(used)):
                return True
        return False


def topics_in(document: Document, parsed: Sequence[Parsed]) -> list[list[Parsed]]:
    """The formulas of each topic, in the order of the text."""
    topics: list[_Topic] = []
    for section in _sections(document, parsed):
        recent = topics[: -OPEN - 1 : -1]
        hosts = [topic for topic in recent if section.continues(topic)][:1]
        for name in section.borrowed():
            hosts += [topic for topic in recent if name in topic.defined][:1]
        if not (hosts or section.problems or any(map(head_in, section.nodes))):
            hosts = recent[:1]
        own, *others = [topic for topic in reversed(recent) if topic in hosts] or [_Topic()]
        for other in others:
            own.take(other)
        own.read(section)
        topics[-OPEN:] = [*(topic for topic in reversed(recent) if topic not in hosts), own]
    return [sorted(topic.blocks, key=lambda block: block.formula.span.start) for topic in topics]


def with_doubts(
    document: Document,
    topic: Sequence[Parsed],
    found: Sequence[Judged],
    walk_of: Callable[[Sequence[Parsed]], Walk],
) -> list[Judged]:
    """A formula that holds in its section alone may only share a letter with another section."""
    suspects = [each for each in found if each.verdict == "wrong" and not each.follows]
    sections = list(_sections(document, topic)) if suspects else []
    doubted: list[Judged] = []
    for section in sections if sections[1:] else ():
        if own := [each for each in suspects if section.can_settle(each.span)]:
            alone = list(walk_of(section.blocks).judged())
            for each in own:
                verdicts = {other.verdict for other in alone if other.formula == each.formula}
                doubted += [each] if verdicts and verdicts <= {"proved", "tested"} else []
    lines = {each.span.line for each in doubted}
    return [
        Judged(each.span, each.formula, each.tag, "unchecked", REUSED)
        if each in doubted or each.follows in lines
        else each
        for each in found
    ]


def _sections(document: Document, parsed: Sequence[Parsed]) -> Iterator[_Section]:
    """One without a display only prepares the next, unless it is the last."""
    displays = [k for k, block in enumerate(parsed) if block.formula.display]
    start = 0
    for last, following in pairwise(displays):
        for k in range(last + 1, following + 1):
            if has_heading(document, parsed[k - 1], parsed[k]):
                yield _Section(parsed[start:k])
                start = k
                break
    yield _Section(parsed[start:])


def _letters(*nodes: Node) -> set[Letter]:
    """Without indices and sizes, which every topic has."""
    ranges = [each for node in nodes for each in walk(node) if isinstance(each, Quantifier)]
    counting = {x for node in nodes for x in index_letters(node)}
    counting |= {name.name for name in names_in(*ranges)}
    return {(n.name, bool(n.subscripts)) for n in names_in(*nodes) if n.name not in counting}


def _listed(*nodes: Node) -> set[str]:
    return {name.name for name in optimised(*nodes)}


def _is_problem(node: Node) -> bool:
    return any(isinstance(side, Optimum) for side in sides_of(node))
