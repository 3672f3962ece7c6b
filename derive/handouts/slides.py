"""The derivation as slides. It begins with the problem, and leaves the solver to the report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from derive.messages import message
from derive.narration import displays
from derive.narration.context import ReportContext
from derive.narration.prose import heading
from derive.narration.report import steps_of, titled
from derive.narration.sections import statement
from derive_reports.document import Block, Document, Figure, Heading


def slides(context: ReportContext, worked: Sequence[Block], figures: Sequence[Figure]) -> Document:
    derivation = context.derivation
    blocks = [
        heading("problem"),
        *statement.in_squares(context),
        displays.problem(derivation),
        *steps_of(context),
        *map(_as_example, worked),
        heading("figures"),
        *figures,
    ]
    return replace(titled(derivation, blocks), slides=True)


def _as_example(block: Block) -> Block:
    return (
        Heading(message("worked.slide", part=block.text)) if isinstance(block, Heading) else block
    )
