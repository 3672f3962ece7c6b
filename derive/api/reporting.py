"""Generate the solver, cross-check it, and write it with the report and the dual."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from derive.api.files import File, write_together
from derive.api.notices import warn
from derive.api.provenance import is_generated, sealed
from derive.choices import ENGINES, LANGUAGES, require_choice
from derive.duality.results import Derivation
from derive.errors import InputError
from derive.handouts.exercise import exercise
from derive.handouts.slides import slides
from derive.messages import speaking
from derive.narration.context import ReportContext
from derive.narration.declarations import problem_file
from derive.narration.report import full_report, narrate
from derive_reports import latex
from derive_reports.document import Block, Document, Figure

if TYPE_CHECKING:
    from derive.crosscheck import CrossCheck

FILES = {"pdf": "report.pdf", "tex": "report.tex", "dual": "dual.tex", "solver": "solver.py"}
ON_REQUEST = {"slides": "slides.pdf", "exercise": "exercise.pdf", "plain": "plain.py"}


@dataclass(frozen=True, repr=False)
class Report:
    """The files that were written, and the three optimal values of the cross-check.

    `files` has the keys pdf, tex, dual and solver, and those of slides, exercise and plain that
    were asked for. All are None after a failed cross-check or on data with no optimum, since
    nothing is written then. `passed` is None if nothing was compared.
    """

    files: dict[str, Path | None]
    passed: bool | None
    primal: float | None
    dual: float | None
    solver: float | None
    _instance: str = field(compare=False)

    def __repr__(self) -> str:
        lines = ["Not cross-checked."]
        if self.passed is not None:
            lines = [f"Cross-check {'passed' if self.passed else 'FAILED'} on {self._instance}:"]
            sides = {
                "CVXPY on the problem": self.primal,
                "CVXPY on the derived dual": self.dual,
                "the generated solver": self.solver,
            }
            lines += [f"  {side:26} {x:.8g}" for side, x in sides.items() if x is not None]
        written = [f"  {path}" for path in self.files.values() if path]
        return "\n".join([*lines, "Wrote" if written else "Nothing was written.", *written])


@dataclass(frozen=True)
class ReportOptions:
    method: str
    engine: str
    language: str
    worked: bool = False
    slides: bool = False
    exercise: bool = False
    plain: bool = False

    def __post_init__(self) -> None:
        require_choice("engine", self.engine, ENGINES)
        require_choice("language", self.language, LANGUAGES)

    @property
    def files(self) -> dict[str, str]:
        """The names of the files that are asked for, by their keys."""
        return FILES | {key: name for key, name in ON_REQUEST.items() if getattr(self, key)}


def write_report(
    derivation: Derivation,
    folder: Path,
    data: Mapping[str, Any] | None,
    settings: Mapping[str, float],
    options: ReportOptions,
    inputs: Iterable[File],
) -> Report:
    if derivation.is_general:
        warn(["a general form has no solver and no numbers, so only the derivation is written"])
        with speaking(options.language):
            report = narrate(derivation, with_warnings=True)
            contents = _documents(derivation, report, options, {}, ())
        return _written(Report({}, None, None, None, None, ""), contents, folder, options, inputs)

    from derive.lowering import solver_source

    solver = solver_source(derivation, options.method)  # a misfit is refused before CVXPY is loaded

    from derive.crosscheck import crosscheck

    check = crosscheck(derivation, solver, data, settings)
    files = dict.fromkeys(options.files)
    outcome = Report(files, check.passed, check.primal, check.dual, check.solver, check.description)
    if check.passed is False or (check.status and data is not None):
        warn([check.reason if check.status else f"the cross-check failed: {check.reason}"])
        return outcome
    if check.passed is None:
        warn([f"not cross-checked: {check.reason}"])
    with speaking(options.language):
        worked, drawn = _computed(derivation, solver, check, data, settings, options.worked)
        blocks = [block for part in worked.values() for block in part]
        report = full_report(derivation, options.method, check, drawn, blocks)
        contents = _documents(derivation, report, options, worked, drawn)
    contents[FILES["solver"]] = sealed(solver.encode(), b"#")
    if derivation.dual:
        contents[FILES["dual"]] = problem_file(derivation.dual).encode()
    if options.plain:
        contents |= _plain(derivation, solver, check)
    return _written(outcome, contents, folder, options, inputs)


def _computed(
    derivation: Derivation,
    solver: str,
    check: CrossCheck,
    data: Mapping[str, Any] | None,
    settings: Mapping[str, float],
    is_worked: bool,
) -> tuple[dict[str, list[Block]], tuple[Figure, ...]]:
    """The parts of the worked example, and the figures, which show the same data."""
    from derive.figures import figures

    parts, origin = {}, "yours"
    if is_worked:
        from derive.handouts.worked import NoExample, worked_example, worked_section

        try:
            example = worked_example(derivation, solver, data, settings)
            parts = worked_section(ReportContext(derivation), example)
            if data is None and not any(q.encoding for q in derivation.problem.having("data")):
                data, origin = example.data, "example"
        except NoExample as why:
            warn([f"there is no worked example: {why}"])
    return parts, figures(derivation, solver, check, data, settings, origin)


def _documents(
    derivation: Derivation,
    report: Document,
    options: ReportOptions,
    worked: Mapping[str, list[Block]],
    drawn: Sequence[Figure],
) -> dict[str, bytes]:
    documents, context = {FILES["pdf"]: report}, ReportContext(derivation)
    if options.slides:
        blocks = [block for part in worked.values() for block in part]
        documents[ON_REQUEST["slides"]] = slides(context, blocks, drawn)
    if options.exercise:
        documents[ON_REQUEST["exercise"]] = exercise(context, worked)
    made = (typeset(document, name, options.engine) for name, document in documents.items())
    return {name: content for files in made for name, content in files.items()}


def _plain(derivation: Derivation, solver: str, check: CrossCheck) -> dict[str, bytes]:
    from derive.handouts.plain import NoPlainSolver, plain_solver

    try:
        source, remarks = plain_solver(derivation, solver, check)
    except NoPlainSolver as why:
        warn([f"plain.py is not written: {why}"])
        return {}
    warn(remarks)
    return {ON_REQUEST["plain"]: sealed(source.encode(), b"#")}


def _written(
    report: Report,
    contents: Mapping[str, bytes],
    folder: Path,
    options: ReportOptions,
    inputs: Iterable[File],
) -> Report:
    """An earlier run's file is removed if this one would have replaced it, but has none."""
    lacking = (name for name in options.files.values() if name not in contents)
    write_together(folder, contents, inputs, [k for k in lacking if is_generated(folder / k)])
    files = {k: folder / name if name in contents else None for k, name in options.files.items()}
    return replace(report, files=files)


def typeset(document: Document, name: str, engine: str) -> dict[str, bytes]:
    """The PDF, its LaTeX source and the figures that this needs, by file name."""
    from derive_reports import pdf

    try:
        made = pdf.render(document, engine)
    except pdf.PdfError as error:
        raise InputError(str(error)) from None
    warn(made.warnings)
    source = sealed(latex.document(document).encode(errors="replace"), b"%")
    return {**document.figure_files(), f"{Path(name).stem}.tex": source, name: made.data}
