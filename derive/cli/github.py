"""Findings as the workflow commands that GitHub Actions shows beside a file's lines."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from derive.api import Verdict

MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
PROPERTY = MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def workflow_commands(verdicts: Iterable[Verdict], failing: Collection[str]) -> str:
    """An error for each verdict that fails the run, and a notice for any other unchecked one."""
    return "\n".join(
        f"::{'error' if each.verdict in failing else 'notice'} "
        f"file={each.file.translate(PROPERTY)},line={each.line},title=Derive%3A {each.verdict}"
        f"::{repr(each).translate(MESSAGE)}"
        for each in verdicts
        if each.verdict in ("wrong", "unchecked")
    )
