"""What the user adds to a text, by options and by directives."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from derive.documents import Document, FormulaSpan
from derive.errors import InputError, Source, Span
from derive.semantics.passages.statements import starts_a_problem
from derive.semantics.prose import Block
from derive.syntax.clauses import parse_formula
from derive.syntax.nodes import Clause, Node, Unreadable

DOLLARS = re.compile(r"\$+([^$]+)\$+|:math:`([^`]+)`|\\\((.+?)\\\)")


@dataclass(frozen=True)
class Options:
    """As LaTeX."""

    assume: Sequence[str] = ()
    variables: str | None = None
    multipliers: str | None = None
    kernel: str = ""


def option_clauses(name: str, text: str | None, document: Document) -> list[Clause]:
    """The statements of an option, with the document's macros."""
    source = Source(name, text or "")
    return clauses_at(Span(source, 0, len(source.text)), document)


def clauses_at(span: Span, document: Document) -> list[Clause]:
    """The statements of an option or a directive, with or without the marks of a formula."""
    source = span.source
    marked = DOLLARS.finditer(source.text, span.start, span.end)
    bodies = [Span(source, *found.span(found.lastindex or 0)) for found in marked] or [span]
    own = replace(document, source=source, text=source.text)
    found = [
        c for body in bodies for c in parse_formula(own, FormulaSpan(body, body, False)).clauses
    ]
    for clause in found:
        if isinstance(clause.node, Unreadable):
            raise clause.node.error
    if not found and span.text.strip():
        raise InputError("this says nothing that can be read", span)
    return found


def in_scope(document: Document, blocks: Sequence[Block], own: Block) -> list[Block]:
    """The formulas from the `reset` before this one to the one after it."""
    start, end = _scope(document, own)
    return [block for block in blocks if start <= block.parsed.formula.span.start < end]


def assumed_clauses(options: Options, document: Document, own: Block) -> list[list[Clause]]:
    """The clauses of each `--assume`, and of each such directive that is in scope."""
    given = [option_clauses("--assume", text, document) for text in options.assume]
    return given + [clauses_at(span, document) for span in _directed("assume", document, own)]


def listed_by_user(
    options: Options, document: Document, before: Sequence[Block], own: Block
) -> list[Node]:
    """The variables of the option, else of a directive since the problem `before` this one."""
    clauses = option_clauses("--variables", options.variables, document)
    start = max((b.parsed.formula.span.end for b in before if starts_a_problem(b)), default=0)
    spans = (
        s
        for s in _directed("variables", document, own)
        if start <= s.start < own.parsed.formula.span.end
    )
    for span in list(spans)[: not clauses]:
        clauses = clauses_at(span, document)
    return [clause.node for clause in clauses]


def _directed(name: str, document: Document, own: Block) -> list[Span]:
    """The arguments of the directives in scope, the nearest first."""
    start, end = _scope(document, own)
    spans = [
        d.argument
        for d in document.directives
        if d.name == name and start <= d.argument.start < end
    ]
    here = own.parsed.formula.span
    return sorted(spans, key=lambda span: (span.start > here.end, abs(span.start - here.start)))


def _scope(document: Document, own: Block) -> tuple[int, int]:
    offset = own.parsed.formula.span.start
    resets = [d.argument.start for d in document.directives if d.name == "reset"]
    start = max((each for each in resets if each <= offset), default=0)
    return start, min((each for each in resets if each > offset), default=len(document.text))
