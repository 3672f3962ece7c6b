"""What checking says of a formula."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from derive.errors import Notice

Verdict = Literal["proved", "tested", "wrong", "given", "unchecked"]
GRAVEST_FIRST = ("wrong", "unchecked", "tested", "proved", "given")


@dataclass(frozen=True)
class Finding:
    """The verdict on one statement. `follows` is the line of the slip that it inherits."""

    file: str
    line: int
    column: int
    tag: str | None
    formula: str
    verdict: Verdict
    reason: str
    counterexample: dict[str, Any] | None = None
    correction: str | None = None
    follows: int | None = None
    cell: int | None = None  # of a notebook
    assuming: tuple[str, ...] = ()  # facts that it rests on, and that no formula states
    holds_if: str | None = None


@dataclass(frozen=True)
class Checked:
    findings: tuple[Finding, ...]
    warnings: tuple[Notice, ...]
