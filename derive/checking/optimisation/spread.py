"""Problems whose parts stand in several displays, with sentences between them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from derive.checking.optimisation.reading.finding import Statement, are_first_constraints
from derive.documents.markup import Document
from derive.semantics.patterns.definitions import definition_in
from derive.syntax.clauses import Parsed
from derive.syntax.nodes import Chain, Quantifier, index_letters, names_in

CONSTRAINED = re.compile(
    r"(?i)constraint|contrainte|subject|s\.t\.|under|bedingung|restri[cç]|vincol|"
    r"ограничен|约束|約束|制約|제약"
)
SENSES = re.compile(r"(?i)(?P<min>minimi|最小|极小|최소|миними)|maximi|最大|极大|최대|максими")
SENTENCE = 80  # characters that may introduce more constraints


def _next_display(document: Document, parsed: Sequence[Parsed], last: int) -> tuple[int, str]:
    """Its number, or 0 if the section has none; and the text before it."""
    k = next((k for k in range(last + 1, len(parsed)) if parsed[k].formula.display), 0)
    between = document.text[parsed[last].formula.span.end : parsed[k].formula.span.start]
    return (0, "") if "#" in between or "section" in between else (k, between)


def with_distant_constraints(
    document: Document, statement: Statement, parsed: Sequence[Parsed]
) -> Statement:
    """With each next display that reads as constraints, however many words introduce the first."""
    k, between = _next_display(document, parsed, statement.last)
    is_announced = len(between) <= SENTENCE and CONSTRAINED.search(between)
    if not k or not (
        are_first_constraints(parsed[k], statement)
        or (is_announced and _are_more_constraints(parsed[k], statement))
    ):
        return statement
    rows = 1 + max((clause.row for clause in statement.clauses), default=0)
    added = tuple(replace(clause, row=clause.row + rows) for clause in parsed[k].clauses)
    longer = replace(statement, clauses=statement.clauses + added, last=k)
    return with_distant_constraints(document, longer, parsed)


def _are_more_constraints(block: Parsed, statement: Statement) -> bool:
    """Relations between the symbols that the problem has already."""
    nodes = [clause.node for clause in block.clauses if not isinstance(clause.node, Quantifier)]
    own = names_in(statement.objective, *(clause.node for clause in statement.clauses))
    known = {name.name for name in own} | {x for node in nodes for x in index_letters(node)}
    is_known = all(name.name in known for name in names_in(*nodes))
    return bool(nodes) and is_known and all(isinstance(node, Chain) for node in nodes)


def before_its_constraints(document: Document, parsed: Sequence[Parsed]) -> Statement | None:
    """A function that the words around it minimise or maximise under the next display."""
    block, span = parsed[0], parsed[0].formula.span
    defined = definition_in(block.clauses[0].node) if len(block.clauses) == 1 else None
    k, between = _next_display(document, parsed, 0)
    if not (defined and defined.parameters and k and CONSTRAINED.search(between[-SENTENCE:])):
        return None
    before = document.text[max(0, span.start - SENTENCE) : span.start]
    words = [*SENSES.finditer(before + between[: 2 * SENTENCE])]
    head = block.clauses[0].node
    if not words or not isinstance(head, Chain):
        return None
    tag = next(iter(block.tags), "")
    found = Statement(
        "min" if words[-1]["min"] else "max", defined.body, (), (), 0, 0, span, head.parts[0], tag
    )
    found = with_distant_constraints(document, found, parsed)
    return found if found.clauses else None
