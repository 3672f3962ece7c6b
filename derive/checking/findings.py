"""The findings on a statement: one for each wrong link, or else one for the whole."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from derive.checking.decision import decide
from derive.checking.evidence import Gathered
from derive.checking.statements import Judged
from derive.errors import Span
from derive.verdict import GRAVEST_FIRST, Finding


def findings_of(judged: Judged) -> Iterator[Finding]:
    decided = [(node, found, *decide(found.evidence)) for node, found in judged.links]
    gravest = min(decided, key=lambda each: GRAVEST_FIRST.index(each[2]))
    whole, tags = judged.node.span, judged.block.parsed.tags
    assuming = tuple(dict.fromkeys(fact for _, found, _, _ in decided for fact in found.assuming))
    for node, found, verdict, reason in [each for each in decided if each[2] == "wrong"] or [
        gravest
    ]:
        last = getattr(node, "parts", [node])[-1].span
        place = last if verdict == "wrong" and len(decided) > 1 and whole.covers(last) else whole
        yield Finding(
            place.file,
            place.line,
            place.column,
            tags[0] if tags else None,
            _in_one_line(whole.text),
            verdict,
            reason + f", assuming {', '.join(assuming)}" * (bool(assuming) and verdict == "tested"),
            _counterexample(found) if verdict == "wrong" else None,
            _corrected(whole, found) if verdict == "wrong" else None,
            cell=place.cell,
            assuming=assuming if verdict in ("proved", "tested") else (),
            holds_if=found.holds_if if verdict == "unchecked" else None,
            has_given_link=any(each[2] == "given" for each in decided),
        )


def _in_one_line(text: str) -> str:
    return " ".join(text.split())


def _counterexample(found: Gathered) -> dict[str, Any]:
    if found.witness is None:
        return {"values": {}, "claimed": "shapes that fit", "actual": "they fit for no sizes"}
    return {
        "values": found.witness.values,
        "claimed": found.witness.claimed,
        "actual": found.witness.actual,
    }


def _corrected(whole: Span, found: Gathered) -> str | None:
    edit, text = found.edit, whole.source.text
    if edit is None or not whole.covers(edit.span):
        return None
    return _in_one_line(
        text[whole.start : edit.span.start] + edit.text + text[edit.span.end : whole.end]
    )
