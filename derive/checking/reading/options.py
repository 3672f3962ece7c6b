"""What the user adds to a text: assumptions, and names for variables and multipliers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from derive.documents.markup import Document, Formula
from derive.errors import Source, Span
from derive.syntax.clauses import parse_formula
from derive.syntax.nodes import Node, Unreadable


@dataclass(frozen=True)
class Options:
    """What the user adds to the text, as LaTeX."""

    assume: Sequence[str] = ()
    variables: str | None = None
    multipliers: str | None = None
    kernel: str = ""


def option_nodes(name: str, text: str, document: Document) -> tuple[Node, ...]:
    source = Source(name, text)
    whole = Span(source, 0, len(text))
    own = Document(source, text, (), document.macros)
    nodes = tuple(
        clause.node for clause in parse_formula(own, Formula(whole, whole, False)).clauses
    )
    for node in nodes:
        if isinstance(node, Unreadable):
            raise node.error
    return nodes
