"""The findings on a statement: one for each wrong link, or else one for the whole."""

from __future__ import annotations

from collections.abc import Iterator

from derive.checking.context.obligations import Claim
from derive.checking.decision import decide
from derive.checking.walk.walker import Judged
from derive.messages import message
from derive.verdict import GRAVEST_FIRST, Finding


def findings_of(judged: Judged) -> Iterator[Finding]:
    decided = [(claim, found, *decide(found.evidence)) for claim, found in judged.claims]
    wrong = [each for each in decided if each[2] == "wrong"]
    gravest = min(decided, key=lambda each: GRAVEST_FIRST.index(each[2]))
    whole, tags = judged.node.span, judged.block.parsed.tags
    assuming = tuple(dict.fromkeys(fact for _, found, _, _ in decided for fact in found.assuming))
    for claim, found, verdict, reason in wrong or [gravest]:
        last = claim.sides[-1].span if isinstance(claim, Claim) and claim.sides else whole
        place = last if wrong and decided[1:] and whole.covers(last) else whole
        is_confirmed = verdict in ("proved", "tested")
        if assuming and is_confirmed:
            reason = message("checking.assuming", reason=reason, facts="; ".join(assuming))
        yield Finding(
            place.file,
            place.line,
            place.column,
            tags[0] if tags else None,
            " ".join(whole.text.split()),
            verdict,
            reason,
            found.counterexample if wrong else None,
            found.correction if wrong else None,
            follows=found.evidence.inherits,
            cell=place.cell,
            assuming=assuming if is_confirmed else (),
            holds_if=found.holds_if if verdict == "unchecked" else None,
        )
