"""A derivation as a document: the order of its sections."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

from derive.duality.results import Derivation
from derive.errors import Notice
from derive.messages import current_language, message, translated
from derive.narration.prose import Voice, heading, tell
from derive.narration.sections import descent, duality, evidence, kernel, optimality, statement
from derive_reports.document import Block, Document, Figure, Note

if TYPE_CHECKING:
    from derive.crosscheck import CrossCheck


def narrate(derivation: Derivation, with_warnings: bool = False) -> Document:
    """The mathematics alone."""
    voice = Voice(derivation)
    warnings = map(_warning, derivation.warnings if with_warnings else ())
    return _document(derivation, [*statement.result(voice), *warnings, *_derivation(voice)])


def full_report(
    derivation: Derivation,
    method: str = "auto",
    check: CrossCheck | None = None,
    figures: Sequence[Figure] = (),
) -> Document:
    """The mathematics, then the solver, its cross-check, and what it computes."""
    from derive.narration.method import method_section  # which loads the solver's templates

    voice = Voice(derivation)
    blocks = [*statement.result(voice), *([evidence.verdict(voice, check)] if check else [])]
    blocks += [*map(_warning, derivation.warnings), *_derivation(voice)]
    blocks += [heading("solver"), *method_section(derivation, method)]
    blocks += evidence.cross_check(voice, check) if check else []
    blocks += [heading("figures"), *figures] if figures else []
    return _document(derivation, blocks)


def _derivation(voice: Voice) -> list[Block]:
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
        *(by_duality if voice.number("lagrangian") else ()),
        kernel.kernel_form,
        descent.update_rule,
    )
    return [block for section in sections for block in section(voice)]


def _warning(notice: Notice) -> Block:
    forms, line = (("placed",), str(notice.span.line)) if notice.span else ((), "")
    text = translated(notice.message).rstrip(".。")
    return Note(message("report.warning"), tell("report.notice", *forms, line=line, notice=text))


def _document(derivation: Derivation, blocks: list[Block]) -> Document:
    """A text that begins with a Markdown heading lends it as the title."""
    span = derivation.problem.span
    first = span and re.match(r"# +(\S.{0,200}?)[ #]*\r?\n", span.source.text)
    title = first[1] if first else derivation.problem.name
    origin = message("report.origin", file=PurePath(span.file).name, line=span.line) if span else ""
    return Document(title, tuple(blocks), origin, current_language())
