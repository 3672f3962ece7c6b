"""Each formula of a document with the words around it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from derive.documents import Document
from derive.semantics.prose.descriptions import facts_after, facts_before, is_singular
from derive.semantics.prose.lexicon import cues_in, grammar, stances_in
from derive.syntax.clauses import Parsed, parse_formula

HEADING = re.compile(
    r"(?m)^#{1,6} .*|^\S.*\n(?:={4,}|-{4,}|~{4,}|\^{4,})[ \t]*$"
    r"|\\(?:chapter|(?:sub)*section|frametitle)\*?\{.*"
)
ITEM = re.compile(r"(?m)^[ \t]*(?:[-*+•]|\d{1,2}[.)、]|\\item\b(?:\[.*?\])?)[ \t]+|\\item\b")
MARKUP = re.compile(
    r"\]\([^)\n]*\)|</?[a-z][^<>\n]*>|&\w+;|\\(?:begin|end|label|eqref|ref|cite)\{[^{}]*\}"
    r"|\\[A-Za-z]+|[*_`{}\[\]\\~]"
)
BLANK_LINE = re.compile(r"\n[ \t]*\n")
REACH = 600  # characters of a sentence that are read on each side of a formula


@dataclass
class Block:
    """A formula in its sentence. Words are in lower case, without markup."""

    parsed: Parsed
    before: str  # the words of its sentence since the formula before it
    lead: str  # all words of its sentence before it
    sentence: int
    paragraph: int
    section: int
    introduction: str = ""  # of the list in which it stands
    skipped: str = ""  # whole sentences since the formula before it
    after: str = ""  # the words of its sentence up to the next formula
    facts: set[str] = field(default_factory=set)  # that the words put on its symbol
    is_ignored: bool = False  # by a directive

    @property
    def display(self) -> bool:
        return self.parsed.formula.display

    @cached_property
    def cues(self) -> frozenset[str]:
        return cues_in(self.lead)

    @cached_property
    def stances(self) -> frozenset[str]:
        """Of the words since the formula before it, and of those up to the next."""
        return stances_in(f"{self.skipped[-REACH:]} {self.before} {self.after}")

    @property
    def is_described(self) -> bool:
        """Whether the words after it say what it is."""
        return bool(re.match(grammar("copula"), self.after))

    @cached_property
    def is_joined(self) -> bool:
        """Whether nothing but commas and "and" part it from the formula before it."""
        return not self.skipped and not re.sub(rf"{grammar('joiner')}|\W", "", self.before)


def blocks_of(document: Document, keep_ignored: bool = False) -> list[Block]:
    blocks = list(_in_sentences(document))
    for run in _runs(blocks):
        last = run[-1]
        ends_at_formula = any(each.sentence == last.sentence for each in _next(blocks, last))
        leading, trailing = facts_before(run[0].before), facts_after(last.after, ends_at_formula)
        is_one = is_singular(run[0].before) or ("variable" in leading and "data" in trailing)
        for block in run[:1] if is_one else run:
            block.facts |= leading
        for block in run[-1:] if is_singular(last.after) else run[is_one and len(run) > 1 :]:
            block.facts |= trailing
    ignored = _ignored_displays(document)
    for block in blocks:
        block.is_ignored = block.parsed.formula.span.start in ignored
    return [block for block in blocks if keep_ignored or not block.is_ignored]


def _ignored_displays(document: Document) -> set[int]:
    """Where each display starts that a directive sets aside."""
    starts = [formula.span.start for formula in document.formulas if formula.display]
    places = (d.argument.start for d in document.directives if d.name == "ignore")
    return {next((start for start in starts if start >= place), -1) for place in places}


def _next(blocks: list[Block], block: Block) -> list[Block]:
    start = block.parsed.formula.span.start
    k = bisect_right(blocks, start, key=lambda each: each.parsed.formula.span.start)
    return blocks[k : k + 1]


def _runs(blocks: list[Block]) -> Iterator[list[Block]]:
    """Inline formulas that are listed together, as in "A, b and c are given"."""
    run: list[Block] = []
    for block in blocks:
        is_listed = run and block.is_joined and block.sentence == run[-1].sentence
        if run and not (is_listed and not block.display and not run[-1].display):
            yield run
            run = []
        run.append(block)
    if run:
        yield run


def _sentences(prose: str) -> list[str]:
    """Cut at full stops, empty lines, headings and the items of a list."""
    text = ITEM.sub("\0", HEADING.sub("\0", prose)).lower()
    text = re.sub(grammar("abbreviation"), lambda found: found[0].replace(".", "\1"), text)
    parts = re.split(r"\0|[.!?](?![\w.])|[。！？]|\n[ \t]*\n", MARKUP.sub(" ", text))
    return [" ".join(part.replace("\1", ".").split()) for part in parts]


def _in_sentences(document: Document) -> Iterator[Block]:
    text, position = document.text, 0
    previous: Block | None = None
    sentence = paragraph = section = 0
    lead = introduction = ""
    for formula in document.formulas:
        gap = text[position : formula.span.start]
        position = formula.span.start + len(formula.span.text.rstrip())
        # The mark of a list item counts only at the start of a line.
        marked = "$" + gap if previous else gap
        parts = _sentences(marked)
        parts[0] = parts[0].removeprefix("$").strip()
        if previous:
            previous.after = parts[0][:REACH]
            if len(parts) == 1 and _ends_sentence(previous, text):
                parts.append("")
        items, headings = list(ITEM.finditer(marked)), len(HEADING.findall(marked))
        if not items and not headings and not re.search(r"[.!?。！？]\s*$", gap):
            while parts[1:] and not parts[-1] and formula.display:  # an empty line before a display
                parts.pop()
        if items and not (
            introduction and not BLANK_LINE.search(marked[: items[0].start()].strip())
        ):
            opening = [part for part in _sentences(marked[: items[0].start()]) if part.strip("$")]
            introduction = opening[-1] if opening else introduction or lead or " "
        elif not items and (headings or (BLANK_LINE.search(gap) and any(parts[1:]))):
            introduction = ""
        sentence += len(parts) > 1
        paragraph += sum(bool(part.strip()) for part in BLANK_LINE.split(gap)[1:])
        section += headings
        lead = (parts[-1] if parts[1:] else f"{lead} $ {parts[0]}")[-REACH:]
        block = Block(
            parse_formula(document, formula), parts[-1][-REACH:], lead, sentence, paragraph, section
        )
        block.introduction, block.skipped = introduction, " ".join(parts[:-1]).strip()
        if previous:
            yield previous
        previous = block
    if previous:
        previous.after = _sentences("$" + text[position : position + REACH])[0][1:].strip()
        yield previous


def _ends_sentence(block: Block, text: str) -> bool:
    body = block.parsed.formula.body
    ending = re.sub(
        r"\\end\{\w+\*?\}|\\[\\,;]|\s", "", text[max(body.start, body.end - 60) : body.end]
    )
    return ending.endswith((".", "。")) and not ending.endswith(("..", "right.", "s.t."))
