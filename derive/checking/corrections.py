"""Search for the smallest change to the author's own text that makes a statement hold."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from derive.checking.edits import edits, whole
from derive.checking.outcomes import Edit, Outcome
from derive.checking.scope import Scope
from derive.checking.statements import Claim
from derive.checking.units import Posing, Unit, judge, span_of, units_in
from derive.documents.markup import Document
from derive.errors import InputError, Source, Span
from derive.syntax.clauses import Parsed, parse_formula
from derive.syntax.nodes import Chain

FIRM_TRIES, OTHER_TRIES = 400, 250
ROUNDS = 3  # of edits, where the later links of a chain repeat the slip
LAYOUT = re.compile(r"\\(?:label|tag)\s*\{[^{}]*\}|\\no(?:number|tag)\b")
ENVIRONMENT = re.compile(r"\\(?:begin|end)\{(?:equation|align|gather|eqnarray|split|aligned)\*?\}")


@dataclass(frozen=True)
class Passage:
    """The formulas that hold one statement, which is the `number`-th of the first of them."""

    document: Document
    parsed: tuple[Parsed, ...]
    number: int

    def edited(self, edit: Edit) -> Passage | None:
        start, end = self.parsed[0].formula.span.start, self.parsed[-1].formula.span.end
        span, old = edit.span, self.document.text
        if span.source is not self.document.source or not start <= span.start <= span.end <= end:
            return None
        text = old[start : span.start] + edit.text + old[span.end : end]
        source, growth = Source("", text), len(edit.text) - (span.end - span.start)

        def moved(each: Span) -> Span:
            first = each.start - start + growth * (each.start > span.start)
            return Span(source, first, each.end - start + growth * (each.end >= span.end))

        formulas = [
            replace(p.formula, span=moved(p.formula.span), body=moved(p.formula.body))
            for p in self.parsed
        ]
        document = Document(source, text, tuple(formulas), self.document.macros)
        return Passage(document, tuple(parse_formula(document, f) for f in formulas), self.number)

    def unit(self, scope: Scope) -> Unit | None:
        try:
            return next(iter(units_in(scope, self.document, self.parsed)[self.number :]), None)
        except InputError:
            return None

    def text_of(self, unit: Unit) -> str:
        """As LaTeX on one line."""
        spans = (
            [p.formula.body for p in self.parsed]
            if isinstance(unit, Posing)
            else [whole(span_of(unit))]
        )
        if (
            isinstance(unit, Claim)
            and len(self.parsed[0].clauses) == 1
            and not (unit.leads or unit.implied)
        ):
            spans = [self.parsed[0].formula.body]
        return on_one_line(r" \\ ".join(self.document.text[s.start : s.end] for s in spans))


def on_one_line(text: str) -> str:
    text = re.sub(r"\\{3,4}", r"\\\\", ENVIRONMENT.sub("", LAYOUT.sub("", text)))
    text = " ".join(text.split()).rstrip(" ,;。，").removesuffix(" .")
    is_aligned = "&" in re.sub(r"\\begin.*\\end", "", text)
    return rf"\begin{{aligned}} {text} \end{{aligned}}" if is_aligned else text


@dataclass(frozen=True)
class Correction:
    text: str | None  # None if later links stay wrong
    kind: str
    outcome: Outcome


@dataclass
class Search:
    """`first` is the scope in which the formula is cut up, and `scope` that of the statement."""

    first: Scope
    scope: Scope
    found: Correction | None = None

    def run(self, passage: Passage, outcome: Outcome, rounds: int = ROUNDS) -> None:
        """Leaves its result in `found`, so that running out of time keeps what there is."""
        failure = outcome.failure
        assert failure is not None
        offered = edits(failure.parts, failure.names)
        fitting = (edit for edit in offered if failure.kinds is None or edit.kind in failure.kinds)
        small = itertools.islice(fitting, FIRM_TRIES if failure.firm else OTHER_TRIES)
        sources: Sequence[Callable[[], Iterable[Edit]]] = (failure.likeliest, lambda: small)
        for source in (*sources, *[failure.offers] * failure.firm):
            for edit in source():
                edited = passage.edited(edit)
                unit = edited and edited.unit(self.first)
                if not (edited and unit):
                    continue
                if failure.retry and not ((link := failure.retry(unit)).holds and not link.idle):
                    continue
                result = judge(self.scope, unit)
                kind = self.found.kind if self.found else edit.kind
                if result.holds or (failure.retry and result.verdict == "unchecked"):
                    self.found = Correction(edited.text_of(unit), kind, result)
                    return
                if (
                    result.failure
                    and result.failure.link > failure.link
                    and isinstance(unit, Claim)
                ):
                    self.found = Correction(_up_to(edited, unit, failure.link), kind, result)
                    if rounds > 1:
                        self.run(edited, result, rounds - 1)
                    return


def _up_to(passage: Passage, claim: Claim, link: int) -> str | None:
    """The chain as far as it holds."""
    if not isinstance(claim.node, Chain):
        return None
    span = whole(claim.node.span)
    return on_one_line(passage.document.text[span.start : claim.node.parts[link + 1].span.end])
