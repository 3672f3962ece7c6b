"""The presentation tree of a formula: what is printed, with no meaning attached.

As in TeX, a formula is a flat row in which brackets are items of their own and a script hangs on
one item. So a line can break anywhere in a row, inside brackets too.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice

from derive_reports.glyphs import BRACKETS, SIGNS, Glyph


@dataclass(frozen=True)
class Letter:
    """`x`, `alpha` or a word. The font is a LaTeX command's name, such as `mathbf`."""

    name: str
    font: str = ""


@dataclass(frozen=True)
class Number:
    digits: str


@dataclass(frozen=True)
class Sign:
    """A relation, an operation, a mark or a space: a key of `glyphs.SIGNS`."""

    name: str

    @property
    def glyph(self) -> Glyph:
        return SIGNS[self.name]


@dataclass(frozen=True)
class Words:
    """Upright text inside a formula."""

    text: str


@dataclass(frozen=True)
class Operator:
    """`sum`, or the upright name of a function such as `log` or `min`."""

    name: str
    whole: bool = field(default=True, compare=False)  # a sum runs over all of its index's range


@dataclass(frozen=True)
class Bracket:
    """One side of a pair in `glyphs.BRACKETS`. Size 0 is that of the text, 2 holds a sum."""

    kind: str
    opens: bool
    size: int = 0

    @property
    def glyph(self) -> Glyph:
        return BRACKETS[self.kind][not self.opens]


@dataclass(frozen=True)
class Accent:
    """A base under a key of `glyphs.ACCENTS`."""

    base: MathNode
    name: str


@dataclass(frozen=True)
class Script:
    """A base with a subscript, a superscript or both. On `sum`, `min` and `max` they are limits."""

    base: MathNode
    sub: MathNode | None = None
    sup: MathNode | None = None


@dataclass(frozen=True)
class Fraction:
    numerator: MathNode
    denominator: MathNode


@dataclass(frozen=True)
class Root:
    body: MathNode


@dataclass(frozen=True)
class Cases:
    """Rows of a value and its condition behind one brace."""

    rows: tuple[tuple[MathNode, MathNode], ...]


@dataclass(frozen=True)
class Matrix:
    """Rows of entries in square brackets."""

    rows: tuple[tuple[MathNode, ...], ...]


@dataclass(frozen=True)
class Row:
    """Items side by side, none of them a row. Build it with `row`."""

    items: tuple[MathNode, ...]


MathNode = (
    Letter | Number | Sign | Words | Operator | Bracket | Accent | Script | Fraction | Root | Cases
) | (Matrix | Row)
Part = MathNode | str | int


def items(formula: MathNode) -> tuple[MathNode, ...]:
    return formula.items if isinstance(formula, Row) else (formula,)


def row(*parts: Part) -> MathNode:
    """Parts side by side. An integer is a number; a string is a sign, or else a letter."""
    flat = tuple(item for part in parts for item in items(_formula(part)))
    return flat[0] if len(flat) == 1 else Row(flat)


def _formula(part: Part) -> MathNode:
    if isinstance(part, int):
        return Number(str(part)) if part >= 0 else row("-", -part)
    if isinstance(part, str):
        return Sign(part) if part in SIGNS else Letter(part)
    return part


def joined(parts: Iterable[Part], *separator: Part) -> MathNode:
    """The parts with a separator between them, by default a comma."""
    between = row(*separator or ",")
    return row(*[piece for part in parts for piece in (between, part)][1:])


def fenced(body: Part, kind: str = "(", closing: str | None = None) -> MathNode:
    """The body in brackets tall enough for it. `closing` is for half-open intervals."""
    size = _bracket_size(row(body))
    return row(Bracket(kind, True, size), body, Bracket(closing or kind, False, size))


def _bracket_size(formula: MathNode) -> int:
    match formula:
        case Operator("sum" | "prod") | Fraction() | Cases() | Matrix():
            return 2
        case Bracket(kind, _, size):
            return max(size, int(kind == "("))
        case Script(base) | Accent(base) | Root(base):
            return _bracket_size(base)
        case Row(parts):
            return max(map(_bracket_size, parts), default=0)
    return 0


def script(base: Part, sub: Part | None = None, sup: Part | None = None) -> MathNode:
    """Hang scripts on the last item of `base`, in brackets if the place is taken."""
    *rest, last = items(row(base))
    below = None if sub is None else row(sub)
    above = None if sup is None else row(sup)
    if not isinstance(last, Script):
        return row(*rest, Script(last, below, above) if below or above else last)
    if (below and last.sub) or (above and last.sup):
        return script(fenced(base), sub, sup)
    return row(*rest, replace(last, sub=below or last.sub, sup=above or last.sup))


def fraction(numerator: Part, denominator: Part) -> MathNode:
    return Fraction(row(numerator), row(denominator))


def call(function: Part, *arguments: Part) -> MathNode:
    return row(function, fenced(joined(arguments)))


def core(item: MathNode) -> MathNode:
    """An item without its scripts."""
    return item.base if isinstance(item, Script) else item


def is_kind(item: MathNode, *kinds: str) -> bool:
    return isinstance(item, Sign) and item.glyph.kind in kinds


def is_opening(item: MathNode) -> bool:
    return isinstance(item, Bracket) and item.opens


def is_closing(item: MathNode) -> bool:
    bracket = core(item)
    return isinstance(bracket, Bracket) and not bracket.opens


def is_infix(parts: tuple[MathNode, ...], position: int) -> bool:
    """Whether the item at this position is a sign between two operands, unlike the minus of −x."""
    if is_kind(parts[position], "relation", "binary"):
        return True
    if position == 0 or not is_kind(parts[position], "additive"):
        return False
    if all(is_kind(part, "space") for part in islice(parts, position)):
        return True  # an indented line continues the one above
    before = parts[position - 1]
    starts = is_kind(before, "relation", "additive", "binary", "punctuation", "space")
    return not (starts or is_opening(before) or isinstance(core(before), Operator | Words))
