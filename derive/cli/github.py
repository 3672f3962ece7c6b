"""Findings as the workflow commands that GitHub Actions shows beside a file's lines."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from derive.api import Verdict

MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
PROPERTY = MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def workflow_command(found: Verdict, failing: Collection[str]) -> str:
    """An error if the verdict fails the run, a notice if it is unchecked, and else nothing."""
    if found.verdict not in ("wrong", "unchecked"):
        return ""
    return (
        f"::{'error' if found.verdict in failing else 'notice'} "
        f"file={found.file.translate(PROPERTY)},line={found.line},title=Derive%3A {found.verdict}"
        f"::{repr(found).translate(MESSAGE)}"
    )
