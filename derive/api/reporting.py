"""Generate the solver, cross-check it, and write it with the report and the dual."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from derive.api.files import File, write_together
from derive.api.notices import warn
from derive.api.provenance import is_generated, sealed
from derive.choices import ENGINES, LANGUAGES, require_choice
from derive.duality.results import Derivation
from derive.errors import InputError
from derive.messages import speaking
from derive.narration.declarations import problem_file
from derive.narration.report import full_report, narrate
from derive_reports import latex
from derive_reports.document import Document

if TYPE_CHECKING:
    from derive.crosscheck import CrossCheck

FILES = {"pdf": "report.pdf", "tex": "report.tex", "dual": "dual.tex", "solver": "solver.py"}


@dataclass(frozen=True, repr=False)
class Report:
    """The files that were written, and the three optimal values of the cross-check.

    `files` has the keys pdf, tex, dual and solver. All are None after a failed cross-check or on
    data with no optimum, since nothing is written then. `passed` is None if nothing was compared.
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
class Options:
    method: str
    engine: str
    language: str

    def __post_init__(self) -> None:
        require_choice("engine", self.engine, ENGINES)
        require_choice("language", self.language, LANGUAGES)


def write_report(
    derivation: Derivation,
    folder: Path,
    data: Mapping[str, Any] | None,
    settings: Mapping[str, float],
    options: Options,
    inputs: Iterable[File],
) -> Report:
    from derive.lowering import solver_source

    method, engine = options.method, options.engine
    if derivation.is_general:
        warn(["a general form has no solver and no cross-check, so only the report is written"])
        with speaking(options.language):
            contents = typeset(narrate(derivation, with_warnings=True), FILES["pdf"], engine)
        others = [
            name for name in FILES.values() if name not in contents and is_generated(folder / name)
        ]
        write_together(folder, contents, inputs, others)
        files = {key: folder / name if name in contents else None for key, name in FILES.items()}
        return Report(files, None, None, None, None, "")
    solver = solver_source(derivation, method)  # a misfit is refused before CVXPY is loaded

    from derive.crosscheck import crosscheck
    from derive.figures import figures

    check = crosscheck(derivation, solver, data, settings)
    if check.passed is False or (check.status and data is not None):
        warn([check.reason if check.status else f"the cross-check failed: {check.reason}"])
        return _report(check, folder, ())
    if check.passed is None:
        warn([f"not cross-checked: {check.reason}"])
    with speaking(options.language):
        document = full_report(derivation, method, check, figures(derivation, solver, check, data))
    contents = typeset(document, FILES["pdf"], engine)
    contents[FILES["solver"]] = sealed(solver.encode(), b"#")
    if derivation.dual:
        contents[FILES["dual"]] = problem_file(derivation.dual).encode()
    stale = [] if derivation.dual or not is_generated(folder / FILES["dual"]) else [FILES["dual"]]
    write_together(folder, contents, inputs, stale)
    return _report(check, folder, contents)


def _report(check: CrossCheck, folder: Path, written: Iterable[str]) -> Report:
    files = {key: folder / name if name in written else None for key, name in FILES.items()}
    return Report(files, check.passed, check.primal, check.dual, check.solver, check.description)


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
