"""Check notes, or one formula against a problem."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from derive.api.files import File, reading_options, text_source, write_together
from derive.api.notices import warn
from derive.api.reporting import typeset
from derive.choices import ENGINES, require_choice
from derive.errors import InputError, Notice, Source
from derive.messages import speaking
from derive.verdict import GRAVEST_FIRST
from derive_reports import markdown

if TYPE_CHECKING:
    from derive.checking import Finding


@dataclass(frozen=True, repr=False)
class Verdict:
    """The judgement of one formula: `verdict` is proved, tested, wrong, given or unchecked."""

    file: str
    line: int
    tag: str | None
    verdict: str
    reason: str
    counterexample: dict[str, Any] | None
    correction: str | None
    _finding: Finding = field(compare=False)
    _language: str = field(default="en", compare=False)

    @property
    def cell(self) -> int | None:
        """In a notebook, the number of the formula's cell, from 1."""
        return self._finding.cell

    @property
    def assuming(self) -> tuple[str, ...]:
        """The facts on which the verdict rests, and which no formula states."""
        return self._finding.assuming

    @property
    def holds_if(self) -> str | None:
        """For an unchecked formula, the LaTeX of a fact under which it would hold."""
        return self._finding.holds_if

    def __repr__(self) -> str:
        from derive.narration.verdicts import described

        with speaking(self._language):
            return described(self._finding)


def _verdict(found: Finding, language: str = "en") -> Verdict:
    judged = found.verdict, str(found.reason), found.counterexample, found.correction
    return Verdict(found.file, found.line, found.tag, *judged, found, language)


class Verdicts(Sequence[Verdict]):
    """A `Verdict` for each formula of some notes, in their order."""

    def __init__(
        self,
        findings: Sequence[Finding],
        notices: Sequence[Notice],
        inputs: Iterable[File],
        language: str = "en",
    ) -> None:
        self._findings, self._notices, self._language = findings, notices, language
        self._inputs = {*inputs, *(each.file for each in findings)}  # with what \input brought
        self._verdicts = tuple(_verdict(each, language) for each in findings)

    def __len__(self) -> int:
        return len(self._verdicts)

    def __getitem__(self, index: Any) -> Any:
        return self._verdicts[index]

    @property
    def wrong(self) -> tuple[Verdict, ...]:
        return tuple(each for each in self._verdicts if each.verdict == "wrong")

    def write_report(self, path: File, *, engine: str = "typst") -> Path:
        """Write the annotated report as this PDF, and its LaTeX source beside it."""
        from derive.narration.verdicts import as_document

        require_choice("engine", engine, ENGINES)
        path = Path(path)
        if path.suffix.lower() != ".pdf":
            raise InputError(f"the report is a PDF, so {path} should end in .pdf")
        with speaking(self._language):
            contents = typeset(as_document(self._findings, self._notices), path.name, engine)
        write_together(path.parent, contents, self._inputs)
        return path

    def __repr__(self) -> str:
        from derive.narration.verdicts import as_text

        with speaking(self._language):
            return as_text(self._findings)

    def _repr_markdown_(self) -> str:
        from derive.narration.verdicts import as_document

        with speaking(self._language):
            return markdown.document(as_document(self._findings))


def check(
    *files: File,
    assume: str | Iterable[str] = (),
    variables: str | None = None,
    multipliers: str | None = None,
    macros: File | None = None,
    language: str = "en",
) -> Verdicts:
    """Give each display formula of these Markdown, LaTeX, text or notebook files a verdict."""
    options = reading_options(assume, variables, multipliers, macros)
    return check_files(files, options, macros, language, lambda verdict: None)


def check_files(
    files: Sequence[File],
    options: dict[str, Any],
    macros: File | None,
    language: str,
    on_verdict: Callable[[Verdict], None],
) -> Verdicts:
    """As `check`, and it calls `on_verdict` with each as soon as it is known."""
    from derive.checking import findings_in

    sources = [text_source(file) for file in files]  # a missing file is reported at once
    findings: list[Finding] = []
    notices: list[Notice] = []
    with speaking(language):
        for found in (each for source in sources for each in findings_in(source, **options)):
            if isinstance(found, Notice):
                warn([found])
                notices.append(found)
            else:
                on_verdict(_verdict(found, language))
                findings.append(found)
    return Verdicts(findings, notices, filter(None, (*files, macros)), language)


def check_one(formula: str, problem: Source, options: dict[str, Any]) -> Verdict:
    """Where the formula makes several statements, the gravest verdict on one of them."""
    from derive.checking import check_formula

    checked = check_formula(formula.strip().strip("$"), problem, **options)
    if not checked.findings or not formula.strip(" \n$"):
        raise InputError("there is no formula to check")
    return _verdict(min(checked.findings, key=lambda each: GRAVEST_FIRST.index(each.verdict)))
