"""Widths of typeset formulas and text in em, estimated from above for Computer Modern."""

import unicodedata

from derive_reports.document import Code, Emphasis, Inline, Paragraph, Ref, Strong
from derive_reports.formula import (
    Accent,
    Bracket,
    Cases,
    Fraction,
    Letter,
    MathNode,
    Matrix,
    Number,
    Operator,
    Root,
    Row,
    Script,
    Sign,
    Words,
    core,
    is_infix,
    is_kind,
)
from derive_reports.glyphs import NAMED_LETTERS

TEXT_WIDTH = 41.0  # 160 mm at 11 pt
DISPLAY_WIDTH = 36.0  # leaves room for the equation's number
INLINE_WIDTH = 17.0  # a formula in running text that is narrower than this is never broken
WITH_LIMITS = frozenset({"sum", "prod", "min", "max", "inf", "sup", "argmin", "argmax"})
_SCRIPT_SCALE = 0.8
_LETTER_WIDTHS = {
    **dict.fromkeys("ijlt", 0.42),
    **dict.fromkeys("bcegorsz", 0.5),
    **dict.fromkeys("mwNHKUX", 0.92),
    **dict.fromkeys("MW", 1.09),
}


def width(formula: MathNode, spaced: bool = True) -> float:
    """The width in a display. Scripts are not `spaced`: their signs have no room around them."""
    match formula:
        case Letter(name, font):
            letters = NAMED_LETTERS.get(name, name)
            plain = sum(_LETTER_WIDTHS.get(c, 0.82 if c.isupper() else 0.6) for c in letters)
            return plain * (1.15 if font else 1.0)
        case Number(text) | Words(text):
            return text_width(text)
        case Sign():
            return formula.glyph.width
        case Bracket(size=size):
            return formula.glyph.width + 0.13 * size
        case Operator(name):
            return 1.45 if name in ("sum", "prod") else 0.62 * len(name)
        case Accent(base):
            return width(base, spaced)
        case Script(base, sub, sup):
            scripts = _SCRIPT_SCALE * max(width(s, False) for s in (sub, sup) if s)
            if isinstance(base, Operator) and base.name in WITH_LIMITS:
                return max(width(base), scripts)
            return width(base, spaced) + scripts + 0.05
        case Fraction(numerator, denominator):
            return max(width(numerator, spaced), width(denominator, spaced)) + 0.25
        case Root(body):
            return width(body, spaced) + 1.0
        case Cases(rows):
            return 2.2 + max(width(v) for v, _ in rows) + max(width(c) for _, c in rows)
        case Matrix(entries):
            return sum(1.0 + max(map(width, column)) for column in zip(*entries, strict=True))
        case Row(parts):
            room = sum(_room(parts, k) for k in range(len(parts))) if spaced else 0.0
            return room + sum(width(part, spaced) for part in parts)


def height(formula: MathNode) -> float:
    """The height of a line of a display."""
    match formula:
        case Script(Operator(name), _, sup) if name in WITH_LIMITS:
            return 3.1 if sup else 2.4 if name in ("sum", "prod") else 1.8
        case Fraction() | Operator("sum"):
            return 2.2
        case Cases(rows):
            return 1.5 * len(rows)
        case Matrix(entries):
            return 1.3 * len(entries)
        case Root(body) | Script(body):
            return height(body)
        case Row(parts):
            return max(map(height, parts), default=0)
    return 1.2


def _room(parts: tuple[MathNode, ...], position: int) -> float:
    part = parts[position]
    if is_infix(parts, position):
        return 0.56 if is_kind(part, "relation") else 0.45
    if isinstance(core(part), Operator):
        return 0.34
    return 0.17 if is_kind(part, "punctuation") else 0.0


def columns(text: str) -> int:
    """The columns that text takes in a terminal or a listing."""
    if text.isascii():
        return len(text)
    visible = (c for c in text if unicodedata.category(c) != "Mn")
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)


def text_width(text: str) -> float:
    broad = sum(c.isupper() or c in "mw%#&@" for c in text)
    return 0.5 * columns(text) + 0.35 * broad


def paragraph_width(paragraph: Paragraph) -> float:
    return sum(map(_inline_width, paragraph.parts))


def _inline_width(part: Inline) -> float:
    match part:
        case str():
            return text_width(part)
        case Ref(number):
            return text_width(f"({number})")
        case Emphasis(text) | Strong(text) | Code(text):
            return 1.15 * text_width(text)
    return width(part)
