"""The document model. Every string in it is plain text: no printer reads markup into it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from derive_reports.formula import MathNode


@dataclass(frozen=True)
class Ref:
    """A reference to an equation, printed as its number in brackets."""

    number: int | str


@dataclass(frozen=True)
class Emphasis:
    text: str


@dataclass(frozen=True)
class Strong:
    text: str


@dataclass(frozen=True)
class Code:
    text: str


Inline = str | MathNode | Ref | Emphasis | Strong | Code


@dataclass(frozen=True)
class Paragraph:
    """Running text. It is also what list items, cells, notes and captions hold."""

    parts: tuple[Inline, ...]


def paragraph(*parts: Inline | Paragraph) -> Paragraph:
    """The parts one after another, with no space added."""
    nested = (part.parts if isinstance(part, Paragraph) else (part,) for part in parts)
    return Paragraph(tuple(inline for group in nested for inline in group))


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1
    numbered: bool = True
    new_page: bool = False


@dataclass(frozen=True)
class Statement:
    """A formula, the range of indices it holds for, and a few words that name it."""

    formula: MathNode
    quantifier: MathNode | None = None
    label: str = ""


@dataclass(frozen=True)
class Equation:
    """One formula or a chain `a = b = c`. A long one breaks at its relations, then at its signs."""

    formula: MathNode
    number: int | str | None = None
    quantifier: MathNode | None = None


@dataclass(frozen=True)
class Conditions:
    """Statements one under another, with one number for all."""

    statements: tuple[Statement, ...]
    number: int | str | None = None


@dataclass(frozen=True)
class Optimisation:
    """`min` or `max` over variables of an objective, subject to constraints."""

    sense: str
    variables: MathNode
    objective: MathNode
    constraints: tuple[Statement, ...] = ()
    number: int | str | None = None


Display = Equation | Conditions | Optimisation


@dataclass(frozen=True)
class Bullets:
    items: tuple[Paragraph, ...]


@dataclass(frozen=True)
class Table:
    header: tuple[Inline | Paragraph, ...]
    rows: tuple[tuple[Paragraph, ...], ...]

    @property
    def titles(self) -> tuple[Paragraph, ...]:
        return tuple(map(paragraph, self.header))


@dataclass(frozen=True)
class Listing:
    """Source code, or a user's LaTeX, shown as it was typed."""

    text: str
    language: str = ""


@dataclass(frozen=True)
class Note:
    """A paragraph set off from the text under a label such as "Warning"."""

    label: str
    body: Paragraph

    @property
    def lead(self) -> str:
        return self.label + ("." if self.label.isascii() else "：")


@dataclass(frozen=True)
class Figure:
    """A vector drawing as wide as the text. `name` is its file's stem, in ASCII."""

    name: str
    pdf: bytes
    caption: Paragraph

    @property
    def file_name(self) -> str:
        return f"{self.name}.pdf"


Block = Heading | Paragraph | Display | Bullets | Table | Listing | Note | Figure


@dataclass(frozen=True)
class Document:
    title: str
    blocks: tuple[Block, ...]
    subtitle: str = ""
    language: str = "en"  # or "zh"
    slides: bool = False
    macros: Mapping[str, str] = field(default_factory=dict)  # the author's LaTeX, by name

    def figure_files(self) -> dict[str, bytes]:
        """The files that must lie beside the LaTeX source, by name."""
        return {block.file_name: block.pdf for block in self.blocks if isinstance(block, Figure)}
