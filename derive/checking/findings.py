"""The findings on a statement: one for each wrong link, or else one for the whole."""

from __future__ import annotations

from collections.abc import Iterator

from derive.checking.context.obligations import Claim
from derive.checking.decision import decide
from derive.checking.evidence.corrections import spliced
from derive.checking.evidence.examination import Gathered
from derive.checking.walk.walker import Judged
from derive.documents import Document
from derive.errors import Span
from derive.messages import message
from derive.verdict import GRAVEST_FIRST, Finding


def findings_of(judged: Judged, document: Document) -> Iterator[Finding]:
    decided = [(claim, found, *decide(found.evidence)) for claim, found in judged.claims]
    wrong = [each for each in decided if each[2] == "wrong"]
    gravest = min(decided, key=lambda each: GRAVEST_FIRST.index(each[2]))
    whole, tags = judged.node.span, judged.block.parsed.tags
    assuming = tuple(dict.fromkeys(fact for _, found in judged.claims for fact in found.assuming))
    for claim, found, verdict, reason in wrong or [gravest]:
        last = claim.sides[-1].span if isinstance(claim, Claim) and claim.sides else whole
        place = last if wrong and decided[1:] and whole.covers(last) else whole
        facts = assuming if verdict in ("proved", "tested") else ()
        if facts:
            reason = message("checking.assuming", reason=reason, facts="; ".join(facts))
        yield Finding(
            place.file,
            place.line,
            place.column,
            tags[0] if tags else None,
            " ".join(whole.text.split()),
            verdict,
            reason,
            found.counterexample if wrong else None,
            _correction(found, whole, document) if wrong else None,
            cell=place.cell,
            assuming=facts,
            holds_if=found.holds_if if verdict == "unchecked" else None,
            macros=document.macros,
        )


def _correction(found: Gathered, whole: Span, document: Document) -> str | None:
    if not found.edit or found.replacement is None or not whole.covers(found.edit.span):
        return None
    return " ".join(spliced(whole, found.edit.span, document.text, found.replacement).split())
