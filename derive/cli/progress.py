"""One line of progress on a terminal, which is gone when the work is done."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

CLEAR = "\r\x1b[K"


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """A function that replaces the line. Unless standard error is a terminal, it does nothing."""

    def show(text: str) -> None:
        if sys.stderr.isatty():
            print(CLEAR + text, end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        show("")
