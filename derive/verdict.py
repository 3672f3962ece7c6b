"""What checking says of a formula."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from derive.errors import Notice

Verdict = Literal["proved", "tested", "wrong", "given", "unchecked"]
GRAVEST_FIRST = ("wrong", "unchecked", "tested", "proved", "given")


@dataclass(frozen=True)
class Finding:
    """The verdict on one statement."""

    file: str
    line: int
    column: int
    tag: str | None
    formula: str
    verdict: Verdict
    reason: str
    counterexample: dict[str, Any] | None = None
    correction: str | None = None
    cell: int | None = None  # of a notebook
    assuming: tuple[str, ...] = ()  # facts that it rests on, and that no formula states
    holds_if: str | None = None
    macros: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)  # the text's


@dataclass(frozen=True)
class Checked:
    findings: tuple[Finding, ...]
    warnings: tuple[Notice, ...]
