"""The verdicts on notes: as a compiler would print them, and as a report."""

from __future__ import annotations

import json
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from derive.errors import Notice
from derive.verdict import Finding, Verdict
from derive_reports.document import Block, Code, Document, Heading, Listing, Note, Strong, paragraph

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
    if finding.counterexample:
        lines += [f"  counterexample: {_values(finding.counterexample)}"]
        lines += [f"    {_sides(finding.counterexample)}"]
    if finding.correction:
        lines += ["  correction:", f"    {finding.correction}"]
    return "\n".join(lines)


def as_text(findings: Sequence[Finding]) -> str:
    shown = (textwrap.indent(described(f), "  " * bool(f.follows)) for f in _in_order(findings))
    return "\n".join([*shown, counts(findings)])


def _in_order(findings: Sequence[Finding]) -> Iterator[Finding]:
    """As in the text, but with each inherited slip under its origin."""
    heirs: dict[tuple[str, int | None], list[Finding]] = {}
    origins = {(f.file, f.line) for f in findings if f.verdict == "wrong" and not f.follows}
    for finding in findings:
        if (finding.file, finding.follows) in origins:
            heirs.setdefault((finding.file, finding.follows), []).append(finding)
    for finding in findings:
        if (finding.file, finding.follows) not in origins:
            yield finding
            yield from (
                heirs.pop((finding.file, finding.line), ()) if finding.verdict == "wrong" else ()
            )


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _values(example: dict[str, Any]) -> str:
    pairs = (f"{name} = {_shown(value)}" for name, value in example["values"].items())
    return ", ".join(pairs) or "any values"


def _sides(example: dict[str, Any]) -> str:
    note = f" ({example['note']})" if "note" in example else ""
    return f"claimed: {_shown(example['claimed'])}; actual: {_shown(example['actual'])}{note}"


def as_document(findings: Sequence[Finding], warnings: Sequence[Notice] = ()) -> Document:
    """The wrong formulas first, and then every statement in the order of the text."""
    files = list(dict.fromkeys(finding.file for finding in findings))
    wrong = [finding for finding in _in_order(findings) if finding.verdict == "wrong"]
    blocks: list[Block] = [paragraph(f"Statements: {counts(findings)}.")]
    blocks += [Heading("Wrong formulas")] * bool(wrong)
    for finding in wrong:
        blocks += _entry(finding, f"{finding.file}, line" if files[1:] else "Line")
        if example := finding.counterexample:
            sides = _sides(example).capitalize()
            blocks.append(Note("Counterexample", paragraph(Code(_values(example)), f". {sides}.")))
        if finding.correction:
            blocks += [paragraph("Correction:"), _listing(finding.correction)]
    for file in files:
        blocks.append(Heading(f"All statements of {file}"))
        blocks += [block for f in findings if f.file == file for block in _entry(f, "Line")]
    blocks += [Heading("Warnings")] * bool(warnings)
    blocks += [paragraph(f"{w.span}: " * bool(w.span) + w.message) for w in warnings]
    return Document("Checked notes", tuple(blocks), ", ".join(files))


def _entry(finding: Finding, where: str) -> list[Block]:
    tag = f" ({finding.tag})" if finding.tag else ""
    head = Strong(f"{where} {finding.line}{tag}: {finding.verdict}.")
    reason = finding.reason[:1].upper() + finding.reason[1:]
    return [paragraph(head, f" {reason}."), _listing(finding.formula)]


def _listing(latex: str) -> Listing:
    return Listing(textwrap.fill(latex, LISTING, break_on_hyphens=False))
