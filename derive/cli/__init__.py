"""The `derive` command: a thin layer over the Python API."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from derive.cli.arguments import parse
from derive.errors import DerivationError, InputError

# As a shell reports a process that SIGINT or SIGPIPE ended.
INTERRUPTED, BROKEN_PIPE = 130, 141


def main() -> int:
    """The process. Imports make many objects and little garbage, so the collector runs rarely."""
    gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    gc.freeze()  # spares the collection at exit
    return status


def run(argv: Sequence[str]) -> int:
    """Run one command. 0: all is well; 1: the mathematics says no; 2: unusable input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        return _answer(argv)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except InputError as error:
        return _fail(str(error), 2)
    except DerivationError as error:
        return _fail(f"error: {error}", 1)
    except MemoryError:
        return _fail("error: this needs more memory than there is", 2)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        fault = f"error: Derive failed on this input ({type(error).__name__}: {error})"
        return _fail(f"{fault}\n  The fault is Derive's. PYTHONDEVMODE=1 shows where it lies.", 2)


def _answer(argv: Sequence[str]) -> int:
    arguments = parse(argv)
    from derive.cli.commands import execute  # after parsing, so that --help answers at once

    with redirect_stdout(sys.stderr):  # whatever a library prints must not spoil the answer
        answer, status = execute(arguments)
    try:
        for piece in [answer] if isinstance(answer, str) else answer:
            print(piece, end="")
        print(end="\n" if answer else "", flush=True)
    except OSError as error:
        # Python flushes again as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return BROKEN_PIPE
        raise InputError(f"cannot write to standard output: {error.strerror}") from None
    return status


def _fail(message: str, status: int) -> int:
    print(message, file=sys.stderr)
    return status
