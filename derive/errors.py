"""Places in the user's text, and the messages that point at them."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from functools import cached_property

EXCERPT = 100  # characters of a source line that a message shows


@dataclass(frozen=True, eq=False)
class Source:
    """A text and the name under which messages mention it.

    One that was put together from several places has `origins`, each with its offset in `text`.
    """

    name: str
    text: str = field(repr=False)
    origins: tuple[tuple[int, Origin], ...] = field(default=(), repr=False)

    @cached_property
    def line_ends(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]

    def origin(self, offset: int) -> Origin:
        """Where the user finds the character at `offset`."""
        if not self.origins:
            return Origin(Span(self, offset, offset + 1))
        k = max(0, bisect_right(self.origins, offset, key=lambda pair: pair[0]) - 1)
        start, piece = self.origins[k]
        span = piece.span
        place = min(span.start + max(0, offset - start), max(span.start, span.end - 1))
        return Origin(span.source.origin(place).span, piece.cell or span.cell)


@dataclass(frozen=True)
class Origin:
    """A stretch of a user's file, and in a notebook the number of its cell."""

    span: Span
    cell: int | None = None


@dataclass(frozen=True)
class Span:
    """The characters from `start` up to `end` of a source."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def file(self) -> str:
        return self.source.origin(self.start).span.source.name

    @property
    def cell(self) -> int | None:
        return self.source.origin(self.start).cell

    @property
    def line(self) -> int:
        place = self.source.origin(self.start).span
        return bisect_left(place.source.line_ends, place.start) + 1

    @property
    def last_line(self) -> int:
        return Span(self.source, max(self.start, self.end - 1), self.end).line

    @property
    def column(self) -> int:
        place = self.source.origin(self.start).span
        return place.start - place.source.text.rfind("\n", 0, place.start)

    def to(self, other: Span) -> Span:
        """The span that covers both."""
        if other.source is not self.source:
            return self
        return Span(self.source, min(self.start, other.start), max(self.end, other.end))

    def covers(self, other: Span) -> bool:
        return other.source is self.source and self.start <= other.start <= other.end <= self.end

    def excerpt(self) -> str:
        """The line on which the span starts, with carets under the span."""
        text = self.source.text
        first = max(text.rfind("\n", 0, self.start) + 1, self.start - EXCERPT // 2)
        line = text[first : first + EXCERPT].split("\n")[0].expandtabs(1)
        before, marked = line[: self.start - first], line[self.start - first : self.end - first]
        return f"    {line}\n    {' ' * _width(before)}{'^' * max(1, _width(marked))}"

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}"
        return f"{place} (cell {self.cell})" if self.cell else place


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _describe(level: str, message: str, span: Span | None, hint: str = "") -> str:
    lines = [f"{span}: {level}: {message}", span.excerpt()] if span else [f"{level}: {message}"]
    return "\n".join(lines + ([f"  {hint}"] if hint else []))


@dataclass(frozen=True)
class Notice:
    """A warning: something that was repaired or inferred rather than read."""

    message: str
    span: Span | None = None

    def __str__(self) -> str:
        return _describe("warning", self.message, self.span)


class InputError(ValueError):
    """The input cannot be used. Says where, why, and what to do."""

    def __init__(self, message: str, span: Span | None = None, hint: str = "") -> None:
        super().__init__(message)
        self.message, self.span, self.hint = message, span, hint

    def __str__(self) -> str:
        return _describe("error", self.message, self.span, self.hint)


class ShapeError(InputError):
    """Two sizes or shapes that must agree do not."""


class LimitError(InputError):
    """The input is past one of the stated limits."""


class DerivationError(Exception):
    """A derived step failed its own numerical check, so no result is given."""
