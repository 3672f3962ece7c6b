"""Check a whole text, or one formula against a problem."""

from __future__ import annotations

import warnings
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from derive.checking.decision import Evidence
from derive.checking.evidence.examination import Gathered
from derive.checking.findings import findings_of
from derive.checking.walk.stated_problems import Directions
from derive.checking.walk.theorems import Theorems
from derive.checking.walk.walker import Judged, Walker
from derive.documents import Directive, Document, FormulaSpan, read_document
from derive.documents.assembly import assembled, joined
from derive.errors import InputError, Notice, Origin, Source, Span
from derive.messages import message
from derive.semantics.passages.options import clauses_at, option_clauses
from derive.semantics.passages.search import find_passage
from derive.semantics.passages.statements import constraint_blocks
from derive.semantics.prose import Block, blocks_of
from derive.syntax.nodes import Node, Op
from derive.verdict import Checked, Finding


class CheckerFault(RuntimeWarning):
    """An exception inside the checker. It costs one formula its verdict, and fails the tests."""


def check_notes(source: Source, **options: Any) -> Checked:
    """All of `findings_in` at once."""
    found = list(findings_in(source, **options))
    return Checked(
        tuple(each for each in found if isinstance(each, Finding)),
        tuple(each for each in found if isinstance(each, Notice)),
    )


def findings_in(
    source: Source,
    *,
    assume: Sequence[str] = (),
    variables: str | None = None,
    multipliers: str | None = None,
    macros: Source | None = None,
) -> Iterator[Finding | Notice]:
    """Each as soon as it is known. Letters start afresh at each `reset`."""
    document = _with_displays(read_document(source, macros))
    yield from document.warnings
    if not any(each.display for each in document.formulas):
        yield Notice(message("checking.no_display", file=source.name))

    def option(name: str, text: str | None) -> list[Node]:
        return [each.node for each in option_clauses(name, text, document)]

    options = Directions(
        [(-1, node) for text in assume for node in option("--assume", text)],
        [(-1, option("--variables", variables))] if variables else [],
        None if multipliers is None else option("--multipliers", multipliers),
    )
    resets = [each.argument.start for each in document.directives if each.name == "reset"]
    blocks = blocks_of(document, keep_ignored=True)
    for part, own in groupby(blocks, lambda b: bisect_right(resets, b.parsed.formula.span.start)):
        directives = [
            d for d in document.directives if bisect_right(resets, d.argument.start) == part
        ]
        yield from _walked(list(own), _directed(options, directives, document), document)


def _directed(
    options: Directions, directives: Sequence[Directive], document: Document
) -> Directions:
    def read(name: str) -> list[tuple[int, list[Node]]]:
        spans = (each.argument for each in directives if each.name == name)
        return [(span.start, [c.node for c in clauses_at(span, document)]) for span in spans]

    assumed = [(place, node) for place, nodes in read("assume") for node in nodes]
    variables = [*read("variables"), *options.variables]
    return replace(options, assumed=[*options.assumed, *assumed], variables=variables)


def _walked(
    blocks: list[Block], directions: Directions, document: Document
) -> Iterator[Finding | Notice]:
    """Every display gets a finding, whatever goes wrong with it."""
    read = [replace(b, parsed=replace(b.parsed, clauses=())) if b.is_ignored else b for b in blocks]
    walker, theorems = Walker(document, read, directions), Theorems(read)
    for k, block in enumerate(blocks):
        evidence = Evidence(introduces=True, role="ignored" if block.is_ignored else "identity")
        judged: list[Judged] = []
        final: list[Judged] = []
        try:
            with np.errstate(all="ignore"):
                stepped = walker.step(k)
                final, judged = list(theorems.taking(k, stepped)), stepped
        except InputError as error:
            evidence = Evidence(obstacle=error.message)
        except Exception as error:
            warnings.warn(CheckerFault(f"{block.parsed.formula.span}: {error!r}"), stacklevel=1)
            evidence = Evidence(obstacle=message("checking.fault"))
        if block.display and not judged:
            whole = Op(block.parsed.formula.body, "row")
            final += theorems.taking(k, [Judged(whole, block, ((whole, Gathered(evidence)),))])
        yield from dict.fromkeys(walker.warnings)
        walker.warnings.clear()
        yield from (finding for each in final for finding in findings_of(each, document))
    yield from (finding for each in theorems.rest() for finding in findings_of(each, document))


def check_formula(
    formula: str,
    problem: Source,
    *,
    line: int | None = None,
    assume: Sequence[str] = (),
    variables: str | None = None,
    multipliers: str | None = None,
    macros: Source | None = None,
) -> Checked:
    """As if the formula came next in the text of the problem."""
    problem = assembled(problem)[0]
    document = read_document(problem, macros)
    blocks = blocks_of(document)
    first = find_passage(document, blocks, line).block
    last = first + constraint_blocks(blocks[first:], True)
    later = (b.parsed.formula.span.start for b in blocks[last + 1 :] if b.display and line)
    own = Source("formula", formula.strip().strip("$"))
    text = Origin(Span(problem, 0, next(later, len(problem.text))))
    whole = joined(
        problem.name, [text, "\n\nThen\n\n\\[", Origin(Span(own, 0, len(own.text))), "\\]\n"]
    )
    checked = check_notes(
        whole, assume=assume, variables=variables, multipliers=multipliers or "", macros=macros
    )
    return Checked(
        tuple(each for each in checked.findings if each.file == own.name),
        tuple(each for each in checked.warnings if each.span and each.span.file == own.name),
    )


def _with_displays(document: Document) -> Document:
    return replace(document, formulas=tuple(_set_apart(document, f) for f in document.formulas))


def _set_apart(document: Document, formula: FormulaSpan) -> FormulaSpan:
    """An inline equation that has its line to itself is displayed in all but name."""
    text, span = document.text, formula.span
    before = text[max(0, span.start - 12) : span.start].rpartition("\n")[2]
    after = text[span.end : span.end + 12].partition("\n")[0]
    body = text[formula.body.start : formula.body.end]
    is_alone = not (before + after).strip(" \t.。") and "=" in body and len(body.strip()) > 12
    return replace(formula, display=True) if is_alone or "\\begin{align" in body else formula
