"""The verdicts on notes: as a compiler would print them, and as a report."""

from __future__ import annotations

import json
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from derive.errors import Notice
from derive.messages import message
from derive.narration.typed import marked, typeset
from derive.verdict import Finding, Verdict
from derive_reports.document import (
    Block,
    Code,
    Document,
    Equation,
    Heading,
    Listing,
    Note,
    Strong,
    paragraph,
)

WIDTH = 100
LISTING = 84  # characters that fit on a line of the report


def counts(findings: Sequence[Finding]) -> str:
    tally = Counter(finding.verdict for finding in findings)
    return ", ".join(f"{tally[verdict]} {verdict}" for verdict in get_args(Verdict))


def described(finding: Finding) -> str:
    """A wrong formula is shown whole; of any other, one line is enough to find it."""
    tag = f" ({finding.tag})" if finding.tag else ""
    place = f"{finding.file}:{finding.line}:{finding.column}"
    place += f" (cell {finding.cell})" if finding.cell else ""
    is_long = len(finding.formula) > WIDTH - 4 and finding.verdict != "wrong"
    formula = finding.formula[: WIDTH - 8] + " ..." if is_long else finding.formula
    lines = [f"{place}: {finding.verdict}{tag}: {finding.reason}", f"    {formula}"]
    if example := finding.counterexample:
        lines += [
            f"  {message('findings.values', values=_values(example))}",
            f"    {_sides(example)}",
        ]
    if finding.correction:
        lines += [f"  {message('findings.correction')}", f"    {finding.correction}"]
    return "\n".join(lines)


def as_text(findings: Sequence[Finding]) -> str:
    """The last line has the counts."""
    return "\n".join([*map(described, findings), counts(findings)])


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _values(example: dict[str, Any]) -> str:
    pairs = (f"{name} = {_shown(value)}" for name, value in example["values"].items())
    return ", ".join(pairs) or message("findings.any_values")


def _sides(example: dict[str, Any]) -> str:
    claimed, actual = _shown(example["claimed"]), _shown(example["actual"])
    return message("findings.sides", claimed=claimed, actual=actual)


def as_document(findings: Sequence[Finding], warnings: Sequence[Notice] = ()) -> Document:
    """The wrong formulas first, and then every statement in the order of the text."""
    files = list(dict.fromkeys(finding.file for finding in findings))
    blocks: list[Block] = [paragraph(message("findings.counts", counts=counts(findings)))]
    if wrong := [finding for finding in findings if finding.verdict == "wrong"]:
        blocks.append(Heading(message("findings.wrong")))
        blocks += [block for each in wrong for block in _refutation(each, bool(files[1:]))]
    for file in files:
        blocks.append(Heading(message("findings.all", file=file)))
        for finding in (each for each in findings if each.file == file):
            formula = typeset(finding.formula, finding.macros)
            blocks += [_lead(finding), Equation(formula) if formula else _listing(finding.formula)]
    if warnings:
        blocks.append(Heading(message("findings.warnings")))
        blocks += [paragraph(f"{w.span}: {w.message}" if w.span else w.message) for w in warnings]
    return Document(message("findings.title"), tuple(blocks), ", ".join(files))


def _refutation(finding: Finding, names_file: bool) -> Iterator[Block]:
    """The formula and its correction, with a box around what differs, and the text to paste."""
    written = typeset(finding.formula, finding.macros)
    mended = typeset(finding.correction, finding.macros) if finding.correction else None
    if written and mended:
        written, mended = marked(written, mended)
    yield _lead(finding, names_file)
    yield Equation(written) if written else _listing(finding.formula)
    if finding.correction:
        yield paragraph(message("findings.should_read"))
        yield from [Equation(mended)] if mended else []
        yield _listing(finding.correction)
    if example := finding.counterexample:
        body = paragraph(Code(_values(example)), f" ({_sides(example)})")
        yield Note(message("findings.counterexample"), body)


def _lead(finding: Finding, names_file: bool = False) -> Block:
    tag = f" ({finding.tag})" if finding.tag else ""
    form = "file" if names_file else "other"
    place = message("findings.place", form, file=finding.file, line=finding.line)
    reason = message("findings.reason", reason=finding.reason[:1].upper() + finding.reason[1:])
    return paragraph(Strong(f"{place}{tag}: {finding.verdict}."), " ", reason)


def _listing(latex: str) -> Listing:
    return Listing(textwrap.fill(latex, LISTING, break_on_hyphens=False))
