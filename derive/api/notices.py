"""What was repaired or inferred reaches the user as a Python warning."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterable

from derive.errors import Notice


class InputWarning(UserWarning):
    """Something was repaired or inferred rather than read. `file` and `line` may be None."""

    def __init__(self, notice: Notice) -> None:
        super().__init__(notice)
        self.message: str = notice.message
        self.file: str | None = notice.span.file if notice.span else None
        self.line: int | None = notice.span.line if notice.span else None


def warn(notices: Iterable[Notice | str]) -> None:
    """Each warning is charged to the user's own line of code."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("derive.", "functools")):
        level, frame = level + 1, frame.f_back
    for each in notices:
        notice = Notice(each) if isinstance(each, str) else each
        warnings.warn(InputWarning(notice), stacklevel=level)
