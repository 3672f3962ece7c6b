"""Find the user's files, and write ours without harm to what is there."""

from __future__ import annotations

import difflib
import errno
import os
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from derive import documents, examples, limits
from derive.api.provenance import is_generated
from derive.errors import InputError, Source

File = str | os.PathLike[str]
STANDARD_INPUT = "-"


def text_source(file: File) -> Source:
    if file == STANDARD_INPUT:
        return documents.decode("<stdin>", sys.stdin.buffer.read(limits.FILE_BYTES + 1))
    return documents.load(Path(file))


def problem_source(file: File) -> Source:
    """A file's text or, where there is no such file, a bundled example's."""
    name, bundled = os.fspath(file), examples.files()
    is_file = os.path.exists(name) and not os.path.isdir(name)
    if name in bundled and not is_file:
        return documents.decode(bundled[name].name, bundled[name].read_bytes())
    if name == STANDARD_INPUT or os.path.exists(name) or Path(name).name != name or "." in name:
        return text_source(file)
    similar = [each for each in bundled if name.lower() in each]
    similar = similar or difflib.get_close_matches(name.lower(), bundled, n=1)
    hint = "`derive examples` lists them."
    if similar:
        hint = f"Did you mean {', or '.join(similar)}? {hint}"
    raise InputError(f"there is no file or bundled example called {name}", hint=hint)


def reading_options(
    assume: str | Iterable[str], variables: str | None, multipliers: str | None, macros: File | None
) -> dict[str, Any]:
    """The options that problems and notes share, as the reader takes them."""
    return {
        "assume": (assume,) if isinstance(assume, str) else tuple(assume),
        "variables": variables,
        "multipliers": multipliers,
        "macros": None if macros is None else text_source(macros),
    }


def write_together(
    folder: Path, contents: Mapping[str, bytes], inputs: Iterable[File], stale: Sequence[str] = ()
) -> None:
    """Write all the files or none, over nothing but Derive's own, and remove the `stale` ones.

    Each is drafted beside its place, and only then moved there.
    """
    kept = [each for each in inputs if os.path.isfile(each)]
    try:
        for path in (folder / name for name in (*contents, *stale)):
            if path.is_dir():
                raise IsADirectoryError(errno.EISDIR, f"{path.name} is a folder")
            if path.exists() and any(map(path.samefile, kept)):
                message = f"the output would overwrite the input {path}"
                raise InputError(message, hint="Choose another place with -o.")
        if foreign := [str(folder / name) for name in contents if _is_in_the_way(folder / name)]:
            raise InputError(
                f"the output would overwrite {', '.join(foreign)}, which Derive did not write, "
                "or which changed since",
                hint="Move what is in the way, or choose another place with -o.",
            )
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".derive-", dir=folder) as drafts:
            for name, content in contents.items():
                Path(drafts, name).write_bytes(content)
            for name in contents:
                Path(drafts, name).replace(folder / name)
        for name in stale:
            (folder / name).unlink()
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot write into {folder}: {cause}") from None


def _is_in_the_way(path: Path) -> bool:
    """An empty file, such as a new temporary one, holds nothing to lose."""
    is_empty = path.is_file() and not path.stat().st_size
    return os.path.lexists(path) and not (is_empty or is_generated(path))
