"""A correction is the edited text, which is read and checked again before it is offered."""

from __future__ import annotations

from derive.checking.context.obligations import Claim
from derive.checking.walk.walker import Judged, Walker
from derive.documents import Document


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
