r"""One text from several places: a notebook's cells, or a LaTeX file with its \input."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from derive import limits
from derive.documents.files import load
from derive.errors import InputError, LimitError, Notice, Origin, Source, Span

Piece = Origin | str  # a stretch of a file, or text that stands for none
CELL_BREAK = "\n\n\x1e\n\n"  # no comment or formula runs past it
INPUT = re.compile(r"\\[\\%]|%.*|\\(?:input|include|subfile)\s*\{(?P<path>[^{}#\n]+)\}")
STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
ESCAPE = re.compile(r"(\\u[dD][89abAB]..\\u....|\\u....|\\.)")
TEXT_MAGIC = re.compile(r"\s*%%(?:latex|markdown)\b")


def is_latex(source: Source) -> bool:
    return source.name.lower().endswith(".tex") or "\\begin{document}" in source.text


def assembled(source: Source) -> tuple[Source, list[Notice]]:
    """The whole text, and a warning for each file that is left out."""
    warnings: list[Notice] = []
    if source.origins:
        return source, warnings
    if source.name.lower().endswith(".ipynb"):
        return joined(source.name, list(_cells(source))), warnings
    if not is_latex(source):
        return source, warnings
    pieces = list(_included(source, Path(source.name).parent, [source], warnings, ()))
    return joined(source.name, pieces) if pieces[1:] else source, warnings


def joined(name: str, pieces: Sequence[Piece]) -> Source:
    texts, origins, length = [], [], 0
    for piece in pieces:
        texts.append(piece if isinstance(piece, str) else piece.span.text)
        if isinstance(piece, Origin):
            origins.append((length, piece))
        length += len(texts[-1])
    return Source(name, "".join(texts), tuple(origins))


def _included(
    source: Source,
    folder: Path,
    read: list[Source],
    warnings: list[Notice],
    above: tuple[Path, ...],
) -> Iterator[Piece]:
    """As in LaTeX, paths start from the folder of the main file."""
    position, above = 0, (*above, Path(source.name).resolve())
    for found in INPUT.finditer(source.text):
        if not found["path"]:
            continue
        span, path = Span(source, *found.span()), folder / found["path"].strip()
        path = path if path.suffix == ".tex" else path.with_name(path.name + ".tex")
        try:
            if path.resolve() in above:
                raise InputError(f"{path} includes itself")
            read.append(load(path))
        except (InputError, ValueError) as error:
            warnings.append(
                Notice(f"this file is left out: {getattr(error, 'message', error)}", span)
            )
            continue
        if len(read) > limits.INCLUDED_FILES or sum(len(s.text) for s in read) > limits.FILE_BYTES:
            raise LimitError("the included files are past the limit of their number or size", span)
        yield Origin(Span(source, position, span.start))
        yield from _included(read[-1], folder, read, warnings, above)
        yield "\n"
        position = span.end
    yield Origin(Span(source, position, len(source.text)))


def _cells(source: Source) -> Iterator[Piece]:
    """The cells that Jupyter renders as text, each character at its place in the JSON."""
    try:
        cells = [
            (cell["cell_type"], [text] if isinstance(text := cell["source"], str) else list(text))
            for cell in json.loads(source.text)["cells"]
        ]
        shown = [kind == "markdown" or TEXT_MAGIC.match("".join(lines)) for kind, lines in cells]
    except (ValueError, KeyError, TypeError, RecursionError):
        hint = "Save it again from Jupyter."
        raise InputError(f"{source.name} is not a notebook of format 4", hint=hint) from None
    strings = STRING.finditer(source.text)
    for number, ((_, lines), is_shown) in enumerate(zip(cells, shown, strict=True), 1):
        for line in lines:
            found = next((each for each in strings if json.loads(each[0]) == line), None)
            if found and is_shown:
                yield from _characters(Span(source, found.start() + 1, found.end() - 1), number)
        if is_shown:
            yield CELL_BREAK


def _characters(string: Span, cell: int) -> Iterator[Piece]:
    position = string.start
    for k, part in enumerate(ESCAPE.split(string.text)):
        own = Span(string.source, position, position + len(part))
        if k % 2:
            yield from (Origin(replace(own, end=own.start), cell), json.loads(f'"{part}"'))
        else:
            yield Origin(own, cell)
        position = own.end
