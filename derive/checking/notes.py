"""Walk through a text, and give each statement of each display formula its verdict."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from derive import limits
from derive.checking.budget import OutOfTime, time_limit
from derive.checking.corrections import Correction, Passage, Search
from derive.checking.defining import with_remark
from derive.checking.models import Slip
from derive.checking.outcomes import Outcome
from derive.checking.page import Page
from derive.checking.reading.shapes import free_letters
from derive.checking.scope import Scope
from derive.checking.statements import Claim
from derive.checking.trials import Counterexample
from derive.checking.units import Posing, Unit, is_on_data, judge, span_of, units_in
from derive.errors import InputError, Notice, Span
from derive.syntax.nodes import Node, names_in
from derive.verdict import Verdict

T = TypeVar("T")
FOLLOWING = 8  # formulas over which the constraints of one problem may be spread


@dataclass(frozen=True)
class Judged:
    span: Span
    formula: str
    tag: str | None
    verdict: Verdict
    reason: str
    counterexample: Counterexample | None = None
    correction: str | None = None
    follows: int | None = None


def _attempt(compute: Callable[[], T]) -> tuple[T | None, str]:
    """The result, or else why there is none. Whatever goes wrong costs one statement only."""
    try:
        with time_limit(limits.CHECK_SECONDS):
            return compute(), ""
    except OutOfTime:
        return None, f"it takes more than the limit of {limits.CHECK_SECONDS:g} seconds"
    except InputError as error:
        return None, error.message
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        return None, f"the checker failed on it ({type(error).__name__})"


def _in_time(compute: Callable[[], T]) -> T | None:
    return _attempt(compute)[0]


@dataclass
class Walk:
    page: Page
    variables: Sequence[Node] = ()
    after_problem: Callable[[Scope], Scope] = lambda scope: scope
    warnings: list[Notice] = field(default_factory=list)

    def judged(self) -> Iterator[Judged]:
        scope, page, done = Scope(self.page, called=self.page.losses), self.page, -1
        for k, block in enumerate(page.parsed):
            scope = replace(scope, place=k)
            self.warnings += block.warnings * block.formula.display
            if k <= done:
                if block.formula.display:
                    yield self.plain(k, "given", "constraints of the problem above")
            elif block.formula.display:
                scope, done = yield from self.display(scope)
            else:
                scope, done = self.inline(scope)

    def plain(self, k: int, verdict: Verdict, reason: str) -> Judged:
        block = self.page.parsed[k]
        text = " ".join(block.formula.body.text.split())
        return Judged(block.formula.span, text, next(iter(block.tags), None), verdict, reason)

    def inline(self, scope: Scope) -> tuple[Scope, int]:
        """It gets no verdict, but may define a name or state a problem."""
        page, k = self.page, scope.place
        for node in page.nodes[k]:
            scope = scope.granting(node) if is_on_data(scope, node) else with_remark(scope, node)
        if re.search("(?i)min|max", page.gap(k)[-12:] + page.parsed[k].formula.body.text):
            units = _in_time(lambda: units_in(scope, page.document, page.parsed[k : k + FOLLOWING]))
            for unit in (
                u
                for u in units or ()
                if isinstance(u, Posing) and (u.statement.under or u.statement.clauses)
            ):
                outcome = _in_time(lambda: judge(scope, unit))  # noqa: B023
                if (
                    outcome
                    and outcome.verdict == "given"
                    and (unit.statement.clauses or not scope.aims)
                ):
                    return outcome.scope, k + unit.statement.last
        return scope, k

    def display(self, scope: Scope) -> Generator[Judged, None, tuple[Scope, int]]:
        page, k = self.page, scope.place
        following, last = page.parsed[k : k + FOLLOWING], k
        try:
            units = units_in(scope, page.document, following)
        except InputError as error:
            yield self.plain(k, "unchecked", error.message)
            return replace(scope, aims=(), conditions=()), k
        if not units:
            yield self.plain(k, "given", "it claims nothing")
        first, found = scope, []
        for number, unit in enumerate(units):
            count = unit.statement.last + 1 if isinstance(unit, Posing) else 1
            last = max(last, k + count - 1)
            passage = Passage(page.document, tuple(following[:count]), number)
            scope = self.looking_ahead(scope, unit, k + count - 1)
            judged, scope = self.statement(first, scope, passage, unit)
            scope = self.after_problem(scope) if isinstance(unit, Posing) else scope
            found.append(judged)
        tags = following[0].tags
        for number, judged in enumerate(sorted(found, key=lambda each: each.span.start)):
            yield replace(
                judged, tag=tags[number if len(tags) == len(found) else 0] if tags else None
            )
        return scope, last

    def looking_ahead(self, scope: Scope, unit: Unit, last: int) -> Scope:
        """With what the words after a formula define of it: "where r_i = ..."."""
        typed = (
            (unit.node,)
            if isinstance(unit, Claim)
            else (unit.statement.objective, *(c.node for c in unit.statement.clauses))
        )
        names = {name.name for name in names_in(*map(self.page.resolved, typed))}
        own = (
            {n.name for n in names_in(*unit.statement.under)} if isinstance(unit, Posing) else set()
        )
        for node in (node for k in self.page.after(last) for node in self.page.nodes[k]):
            heads = [name.name for name in names_in(node)[:1]]
            is_instance = bool(own) and bool(free_letters(node, self.page.usage.running))
            is_instance = is_instance and not names_in(node)[0].subscripts  # as a = beta_j
            if heads and heads[0] in names - own - set(scope.definitions) and not is_instance:
                scope = with_remark(scope, node)
        return scope

    def statement(
        self, first: Scope, scope: Scope, passage: Passage, unit: Unit
    ) -> tuple[Judged, Scope]:
        span = span_of(unit)
        start = unit.statement.objective.span if isinstance(unit, Posing) else span
        base = Judged(start, passage.text_of(unit), None, "unchecked", "")
        outcome, why = _attempt(lambda: judge(scope, unit, self.variables))
        while outcome and outcome.failure:
            search, failed = Search(first, scope), outcome
            _in_time(lambda: search.run(passage, failed))  # noqa: B023
            if (search.found or outcome.failure.firm) and (
                example := _in_time(outcome.failure.evidence)
            ):
                return self.wrong(base, outcome, search.found, example)
            outcome, why = _attempt(outcome.let_go)
        if outcome is None or outcome.verdict == "unchecked":
            later = _in_time(lambda: _with_later_definitions(scope, unit))
            outcome = (
                replace(later, scope=outcome.scope if outcome else scope) if later else outcome
            )
        if outcome is None:
            return replace(base, reason=why), scope
        self.warnings += outcome.warnings
        return replace(base, verdict=outcome.verdict, reason=outcome.reason), outcome.scope

    def wrong(
        self, base: Judged, outcome: Outcome, correction: Correction | None, example: Counterexample
    ) -> tuple[Judged, Scope]:
        failure = outcome.failure
        assert failure is not None
        follows = _in_time(failure.origin)
        reason = outcome.reason + (f" (the slip is {correction.kind})" if correction else "")
        reason = f"follows from line {follows}" if follows else reason
        own = failure.parts[0].span
        span = (
            own
            if own.source is base.span.source and own.start >= base.span.start and failure.link
            else base.span
        )
        text = correction.text if correction else None
        judged = replace(
            base,
            span=span,
            verdict="wrong",
            reason=reason,
            counterexample=example,
            correction=text,
            follows=follows,
        )
        model = next(outcome.scope.models(stated=True), None)
        has_slip = model and any(slip.line >= base.span.line for slip in model.slips)
        scope = (
            correction.outcome.scope
            if correction and correction.outcome.holds and not has_slip
            else outcome.scope
        )
        if (equation := failure.equation) and not has_slip and not follows:
            scope = _in_time(lambda: _with_slip(scope, equation, span.line)) or scope
        return judged, replace(scope, last_part=None)


def _with_later_definitions(scope: Scope, unit: Unit) -> Outcome | None:
    """A text may use f(x) first and say what it is further down. That never makes it wrong."""
    if not isinstance(unit, Claim):
        return None
    ahead = scope
    for name in dict.fromkeys(n.name for n in names_in(unit.node, *unit.premises)):
        for chain in scope.page.defined_later(name, scope.place):
            ahead = ahead if name in scope.definitions else with_remark(ahead, chain)
    outcome = judge(ahead, unit) if ahead.definitions != scope.definitions else None
    return outcome if outcome and outcome.holds and not outcome.idle else None


def _with_slip(scope: Scope, equation: Node, line: int) -> Scope:
    expansion = scope.expand(equation)
    model = next(scope.covering(expansion), None)
    if model is None or not model.stated:
        return scope
    zero = next(scope.meanings(expansion, model.setting)).relations[0][0].excess
    return scope.with_model(model.with_slip(Slip(line, zero)))
