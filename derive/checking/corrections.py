"""A correction is the edited text, which is read and checked again before it is offered."""

from __future__ import annotations

from dataclasses import replace

from derive.checking.claims import obligations_of
from derive.checking.decision import decide
from derive.checking.edits import Edit
from derive.checking.evidence import Gathered
from derive.checking.obligations import Claim
from derive.checking.statements import typed_statements, with_meaning
from derive.checking.trials import Trial, bound_for
from derive.checking.walker import Judged, Walker
from derive.documents import Document, Formula
from derive.errors import InputError, Source, Span
from derive.evaluation.faults import Unevaluable
from derive.semantics.notes.trees import links_of
from derive.syntax.clauses import parse_formula
from derive.syntax.nodes import Chain, Node, Optimum, walk


def with_corrections(judged: Judged, walker: Walker, document: Document) -> Judged:
    for claim, found in judged.claims:
        if found.edit and isinstance(claim, Claim) and judged.node.span.covers(found.edit.span):
            whole, edit, text = judged.node.span, found.edit, document.text
            found.correction = " ".join(
                (
                    text[whole.start : edit.span.start]
                    + edit.text
                    + text[edit.span.end : whole.end]
                ).split()
            )
    return judged
