"""Check a whole text.

Each display is tried on instances. Lagrangians, duals and optimality conditions need a model of
the problem, which `optimisation` builds; its findings stand where the trials decide nothing new.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from derive.checking.findings import findings_of
from derive.checking.optimisation import texts
from derive.checking.statements import Walker
from derive.documents import Document, Formula, read_document
from derive.errors import Notice, Source, Span
from derive.semantics.passages.options import clauses_at, option_clauses
from derive.semantics.passages.statements import starts_a_problem
from derive.semantics.prose import Block, blocks_of
from derive.verdict import Checked, Finding

CONFIRMED = frozenset(["proved", "tested"])


def check_notes(
    source: Source,
    *,
    assume: Sequence[str] = (),
    variables: str | None = None,
    multipliers: str | None = None,
    macros: Source | None = None,
) -> Checked:
    document = texts.with_displays(read_document(source, macros))
    modelled, warnings = texts.against_problems(document, assume, variables, multipliers)
    displays = [each for each in document.formulas if each.display]
    starts = [each.span.start for each in displays]

    def by_display(found: Iterable[tuple[Span, Finding]]) -> list[list[Finding]]:
        lists: list[list[Finding]] = [[] for _ in displays]
        for span, finding in found:
            lists[max(0, bisect_right(starts, span.start) - 1)].append(finding)
        return lists

    second = by_display(modelled)
    settled = [start for start, each in zip(starts, second, strict=True) if _is_settled(each)]
    first = by_display(tried(document, assume, settled))
    places = (each.argument.start for each in document.directives if each.name == "ignore")
    ignored = {bisect_left(starts, place) for place in places}
    findings = (
        [_ignored(display)] if k in ignored else _chosen(first[k], second[k])
        for k, display in enumerate(displays)
    )
    chosen = tuple(finding for each in findings for finding in each)
    empty = () if chosen else (Notice(f"{source.name} has no display formula"),)
    return Checked(chosen, (*warnings, *empty))


def tried(
    document: Document, assume: Sequence[str] = (), settled: Collection[int] = ()
) -> Iterator[tuple[Span, Finding]]:
    """The findings of the trials alone. Letters start afresh at each `reset`.

    In a text that states a problem, the displays that start at `settled` are taken as given.
    """
    resets = [each.argument.start for each in document.directives if each.name == "reset"]
    options = [(0, c.node) for text in assume for c in option_clauses("--assume", text, document)]
    spans = [each.argument for each in document.directives if each.name == "assume"]
    directed = [(span.start, c.node) for span in spans for c in clauses_at(span, document)]

    def part_of(block: Block) -> int:
        return bisect_right(resets, block.parsed.formula.span.start)

    for part, grouped in groupby(blocks_of(document), part_of):
        own = [each for each in directed if bisect_right(resets, each[0]) == part]
        blocks = list(grouped)
        given = frozenset(settled if any(map(starts_a_problem, blocks)) else ())
        for judged in Walker(blocks, [*options, *own], given).judged():
            span = judged.block.parsed.formula.span
            yield from ((span, finding) for finding in findings_of(judged))


def _is_settled(findings: list[Finding]) -> bool:
    return bool(findings) and not any(each.verdict in ("wrong", "unchecked") for each in findings)


def _chosen(trials: list[Finding], modelled: list[Finding]) -> list[Finding]:
    """Of two opinions on one display."""
    own, other = ({finding.verdict for finding in each} for each in (trials, modelled))
    if not other or ("wrong" in own and "wrong" not in other):
        return [_as_doubt(each) if each.verdict == "wrong" else each for each in trials]
    is_confirmed = own & CONFIRMED and not own & {"wrong", "unchecked"}
    # A slip in a link that the trials took as given is not theirs to overrule.
    overrules = "wrong" not in other or not any(each.has_given_link for each in trials)
    if is_confirmed and overrules and (other & {"wrong", "unchecked"} or other == {"given"}):
        return trials
    has_rescue = any(finding.holds_if for finding in trials)
    return trials if has_rescue and other <= {"given", "unchecked"} else modelled


def _as_doubt(finding: Finding) -> Finding:
    """On unfamiliar documents, a refutation by the trials alone is too often a false alarm."""
    guess = f"; it would hold as {finding.correction}" if finding.correction else ""
    reason = f"it fails as it was read, which may be a slip or a misreading{guess}"
    return replace(
        finding, verdict="unchecked", reason=reason, counterexample=None, correction=None
    )


def _ignored(display: Formula) -> Finding:
    span, text = display.span, " ".join(display.body.text.split())
    reason = "a directive says to ignore it"
    return Finding(span.file, span.line, span.column, None, text, "given", reason, cell=span.cell)
