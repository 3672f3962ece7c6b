"""A problem as users hold it: read once, derived on demand."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

from derive import documents, duality, semantics
from derive import problem as model
from derive.api import formulas, solutions
from derive.api.files import STANDARD_INPUT, File, problem_source, reading_options, write_together
from derive.api.formulas import Derivation, Formula
from derive.api.notices import warn
from derive.api.provenance import sealed
from derive.api.reporting import Report, ReportOptions, write_report
from derive.api.solutions import Data, Solution
from derive.api.verdicts import Verdict, check_one
from derive.choices import KERNELS, LANGUAGES, require_choice
from derive.duality import results
from derive.errors import Notice, Source
from derive.messages import speaking
from derive.narration import conditions, displays
from derive.narration.declarations import problem_file
from derive.narration.formulas.printer import Printer
from derive.narration.report import narrate
from derive_reports import latex
from derive_reports.document import Conditions, Equation


@dataclass(frozen=True)
class _Origin:
    """The text, how it was read, and the files that no output may overwrite."""

    source: Source
    options: dict[str, Any] = field(default_factory=dict)
    files: tuple[File, ...] = ()
    language: str = "en"


class Problem:
    """An optimisation problem, from `derive.read` or `derive.load`.

    It is derived when a result is first asked for. That raises `InputError` if it is not convex.
    """

    def __init__(self, stated: model.Problem, origin: _Origin) -> None:
        self._stated, self._origin = stated, origin

    @property
    def _model(self) -> model.Problem:
        return self._stated

    @cached_property
    def _derived(self) -> results.Derivation:
        derivation = duality.derive(self._model)
        warn(each for each in derivation.warnings if each not in self._model.warnings)
        return derivation

    @property
    def name(self) -> str:
        return self._stated.name

    @property
    def sense(self) -> str:
        """Either "min" or "max"."""
        return self._stated.sense

    @property
    def variables(self) -> tuple[str, ...]:
        return self._stated.variables

    @property
    def objective(self) -> Formula:
        shown = Printer(self._stated).display().objective
        return Formula(Equation(shown), self._stated.objective)

    @property
    def constraints(self) -> tuple[Formula, ...]:
        printer, relations = Printer(self._stated), self._stated.constraints
        return tuple(Formula(Conditions((printer.relation(r),)), [r]) for r in relations)

    @property
    def latex(self) -> str:
        """The problem with its shapes and assumptions, as text that `derive.read` reads again."""
        return problem_file(self._stated)

    @property
    def lagrangian(self) -> Formula:
        return Formula(displays.lagrangian(self._derived), self._derived.lagrangian)

    @property
    def stationarity(self) -> dict[str, Formula]:
        """For each variable's name, the condition under which it is best for the Lagrangian."""
        shown = displays.stationarity(self._derived)
        blocks = filter(conditions.has_condition, self._derived.blocks)
        return {
            b.name: Formula(shown[b.name], conditions.stationarity(self._derived, b))
            for b in blocks
        }

    @cached_property
    def dual(self) -> Problem | None:
        """None where there is none: with an abstract function or an L0 term."""
        if not self._derived.dual:
            return None
        dual = replace(self._derived.dual, name=f"{self.name}-dual")
        if not (dual.kernel and self._derived.kernel):
            return _Dual(dual, "")
        matrix = self._derived.kernel.data
        typed = self._stated.quantities[matrix].feature_map
        rows = replace(dual.quantities[matrix], feature_map=typed)
        return _Dual(dual.with_quantities(rows), matrix)

    @property
    def kkt(self) -> Formula | None:
        """None where some variable has no stationarity condition."""
        if not all(map(conditions.has_condition, self._derived.blocks)):
            return None
        return Formula(displays.kkt(self._derived), list(conditions.kkt(self._derived)))

    @property
    def update_rule(self) -> dict[str, Formula]:
        """For each variable's name, its gradient or proximal step. Empty with constraints."""
        shown, descent = displays.updates(self._derived), self._derived.descent
        updates = descent.updates if descent else ()
        return {each.name: Formula(shown[each.name], conditions.updated(each)) for each in updates}

    @property
    def derivation(self) -> Derivation:
        with speaking(self._origin.language):
            return Derivation(narrate(self._derived))

    def solve(
        self,
        data: Data = None,
        *,
        tol: float = 1e-6,
        method: str = "auto",
        target: str | None = None,
        max_iter: int | None = None,
        step: float | None = None,
        start: Solution | Mapping[str, Any] | None = None,
        **values: Any,
    ) -> Solution:
        """Generate the solver and run it on `data`, a file or a mapping, and on `values`."""
        derived = self._derived
        given, file = solutions.gather(derived.problem, data, values, target)
        options = {"max_iter": max_iter, "step": step, "start": start}
        options = {name: value for name, value in options.items() if value is not None}
        return solutions.solve(derived, given, file, tol=tol, method=method, **options)

    def estimator(self, **scalars: Any) -> Any:
        """A scikit-learn classifier or regressor, whose parameters are the problem's scalars."""
        return solutions.estimator(self._derived, scalars)

    def to_cvxpy(self, data: Data = None, *, target: str | None = None, **values: Any) -> Any:
        """A `cvxpy.Problem` on these data. Its `var_dict` has the variables by name."""
        from derive.crosscheck import cvxpy_problem

        problem = self._derived.problem
        return cvxpy_problem(problem, solutions.gather(problem, data, values, target)[0])

    def write_solver(self, path: File = "solver.py", *, method: str = "auto") -> Path:
        """Write the standalone solver. Unlike `write_report`, this does not cross-check it."""
        from derive.lowering import solver_source

        path, source = Path(path), solver_source(self._derived, method)
        write_together(path.parent, {path.name: sealed(source.encode(), b"#")}, self._origin.files)
        return path

    def write_report(
        self,
        folder: File | None = None,
        data: Data = None,
        *,
        method: str = "auto",
        engine: str = "typst",
        language: str | None = None,
        worked: bool = False,
        slides: bool = False,
        exercise: bool = False,
        plain: bool = False,
        target: str | None = None,
        **values: Any,
    ) -> Report:
        """Do what `derive run` does. With numbers only, or no data, instances are random."""
        from derive.solving import checked_settings

        derived = self._derived
        given, file = solutions.gather(derived.problem, data, values, target)
        random = data is None and all(isinstance(value, Real) for value in given.values())
        settings = checked_settings(derived.problem, given) if random else {}
        place = Path("out", self.name) if folder is None else Path(folder)
        own = None if random else solutions.for_report(derived, given, file)
        options = ReportOptions(
            method, engine, language or self._origin.language, worked, slides, exercise, plain
        )
        return write_report(derived, place, own, settings, options, self._origin.files)

    def check(self, formula: str) -> Verdict:
        """Judge a formula in LaTeX as if it stood right after the problem."""
        return check_one(formula, self._origin.source, self._origin.options)

    def __repr__(self) -> str:
        return formulas.as_text(Printer(self._stated).display())

    def _repr_latex_(self) -> str:
        return f"$${latex.display(Printer(self._stated).display())}$$"


class _Dual(Problem):
    """It prints as it was derived, and is worked on as its file would be read.

    `matrix` is the one whose rows a kernel takes, which the dual's text need not show.
    """

    def __init__(self, stated: model.Problem, matrix: str) -> None:
        super().__init__(stated, _Origin(Source(stated.name, problem_file(stated))))
        self._matrix = matrix

    @cached_property
    def _model(self) -> model.Problem:
        read = semantics.read_problem(
            self._origin.source, name=self.name, kernel=self._stated.kernel
        )
        if (rows := read.quantities.get(self._matrix)) and not rows.feature_map:
            return read.with_quantities(replace(rows, feature_map="phi"))
        return read


def read(
    text: str,
    *,
    line: int | None = None,
    assume: str | Iterable[str] = (),
    variables: str | None = None,
    multipliers: str | None = None,
    macros: File | None = None,
    kernel: str | None = None,
    language: str = "en",
) -> Problem:
    """Read a problem from LaTeX or Markdown. The options are those of the command line."""
    source = documents.text_source("<text>", text.encode(errors="replace").decode())
    options = {"line": line, **reading_options(assume, variables, multipliers, macros)}
    return _read(_Origin(source, options, (macros,) if macros else (), language), "problem", kernel)


def load(
    file: File,
    *,
    line: int | None = None,
    assume: str | Iterable[str] = (),
    variables: str | None = None,
    multipliers: str | None = None,
    macros: File | None = None,
    kernel: str | None = None,
    language: str = "en",
) -> Problem:
    """Read a problem from a file, or the bundled example of this name."""
    options = {"line": line, **reading_options(assume, variables, multipliers, macros)}
    origin = _Origin(problem_source(file), options, (file, macros) if macros else (file,), language)
    return _read(origin, "problem" if file == STANDARD_INPUT else Path(file).stem, kernel)


def _read(origin: _Origin, name: str, kernel: str | None) -> Problem:
    require_choice("language", origin.language, LANGUAGES)
    if kernel:
        require_choice("kernel", kernel, KERNELS)
    problem = semantics.read_problem(
        origin.source, name=name, kernel=kernel or "", **origin.options
    )
    warn([*problem.warnings, *_of_others(problem)])
    return Problem(problem, origin)


def _of_others(problem: model.Problem) -> list[Notice]:
    if not problem.others:
        return []
    named = [f"line {span.line} ({textwrap.shorten(span.text, 60)})" for span in problem.others]
    if len(named) > 5:
        named = [f"line {span.line}" for span in problem.others]
    said = f"the text has other problems, which --line chooses: {'; '.join(named)}"
    return [Notice(said, problem.span)]
