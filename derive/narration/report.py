"""A derivation as a document: the order of its sections."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

from derive.duality.results import Derivation
from derive.errors import Notice
from derive.messages import current_language, message, translated
from derive.narration.context import ReportContext
from derive.narration.prose import heading, tell
from derive.narration.sections import descent, duality, evidence, kernel, optimality, statement
from derive_reports.document import Block, Document, Figure, Note

if TYPE_CHECKING:
    from derive.crosscheck import CrossCheck


def narrate(derivation: Derivation, with_warnings: bool = False) -> Document:
    """The report without the solver, the cross-check and the figures."""
    context = ReportContext(derivation)
    warnings = _warnings(derivation) if with_warnings else []
    return titled(derivation, [*statement.result(context), *warnings, *steps_of(context)])


def full_report(
    derivation: Derivation,
    method: str = "auto",
    check: CrossCheck | None = None,
    figures: Sequence[Figure] = (),
    worked: Sequence[Block] = (),
) -> Document:
    """The mathematics, then the solver, its cross-check, and what it computes."""
    from derive.narration.method import method_section  # which loads the solver's templates

    context = ReportContext(derivation)
    blocks = [*statement.result(context), *([evidence.verdict(context, check)] if check else [])]
    blocks += [*_warnings(derivation), *steps_of(context)]
    blocks += [heading("worked"), *worked] if worked else []
    blocks += [heading("solver"), *method_section(derivation, method)]
    blocks += evidence.cross_check(context, check) if check else []
    blocks += [heading("figures"), *figures] if figures else []
    return titled(derivation, blocks)


def steps_of(context: ReportContext) -> list[Block]:
    by_duality = (
        duality.lagrangian,
        duality.elimination,
        duality.dual,
        optimality.conditions,
        optimality.cases,
        optimality.related_problems,
    )
    sections = (
        statement.symbols,
        *(by_duality if context.number("lagrangian") else ()),
        kernel.kernel_form,
        descent.update_rule,
        descent.relaxation,
    )
    return [block for section in sections for block in section(context)]


def _warnings(derivation: Derivation) -> list[Block]:
    return list(map(_warning, derivation.warnings))


def _warning(notice: Notice) -> Block:
    forms, line = (("placed",), str(notice.span.line)) if notice.span else ((), "")
    text = translated(notice.message).rstrip(".。")
    return Note(message("report.warning"), tell("report.notice", *forms, line=line, notice=text))


def titled(derivation: Derivation, blocks: list[Block]) -> Document:
    """A document of the blocks, under the text's own title or else the problem's name."""
    problem, span = derivation.problem, derivation.problem.span
    origin = message("report.origin", file=PurePath(span.file).name, line=span.line) if span else ""
    title, macros = problem.title or problem.name, problem.notation.macros
    return Document(title, tuple(blocks), origin, current_language(), macros=macros)
