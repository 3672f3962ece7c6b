"""The derivation as slides. It begins with the problem, and leaves the solver to the report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from derive.narration import displays
from derive.narration.prose import Voice, heading
from derive.narration.report import steps_of, titled, warnings_of
from derive.narration.sections import statement
from derive_reports.document import Block, Document, Figure


def slides(voice: Voice, worked: Sequence[Block], figures: Sequence[Figure]) -> Document:
    derivation = voice.derivation
    blocks = [
        heading("problem"),
        *statement.in_squares(voice),
        displays.problem(derivation),
        *warnings_of(derivation),
        *steps_of(voice),
        *worked,
        heading("figures"),
        *figures,
    ]
    return replace(titled(derivation, blocks), slides=True)
