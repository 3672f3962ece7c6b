"""Where lines break. TeX and Typst both let a long display run off the page, so it is done here."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from derive_reports import metrics
from derive_reports.document import Conditions, Display, Equation, Optimisation, Statement, Table
from derive_reports.formula import (
    Fraction,
    MathNode,
    Operator,
    Root,
    Sign,
    Words,
    fenced,
    is_closing,
    is_infix,
    is_kind,
    is_opening,
    items,
    row,
    script,
)

_LINE_COST = 100.0
_DEPTH_COST = 200.0
_RAGGED_COST = 20.0
_OVERFLOW_COST = 1e4
_BREAK_COSTS = {"comma": 0.0, "relation": 10.0, "additive": 30.0, "product": 200.0}
_WIDEST_HEAD = 0.5  # of the line
_LISTING_COLUMNS = 84
_LONG_WORD = re.compile(r"[^\s\u3000-\u9fff\uff00-\uffef]{20,}")  # Chinese can break anywhere
_COLUMN_GAP = 1.2
_IMPLIES = Sign("=>")


@dataclass(frozen=True)
class Medium:
    """How formulas are measured, and how wide a display may be in that unit."""

    measure: Callable[[MathNode], float]
    width: float
    text_width: float = metrics.TEXT_WIDTH


PAGE = Medium(metrics.width, metrics.DISPLAY_WIDTH)
SLIDE = Medium(metrics.width, 31.0, 34.0)  # 144 mm at 12 pt


@dataclass(frozen=True)
class Line:
    """One line of a display. The lines are aligned at the point between `left` and `right`."""

    left: MathNode
    right: MathNode


def lines(display: Display, medium: Medium = PAGE) -> list[Line]:
    match display:
        case Equation(formula, _, quantifier):
            return _equation(Statement(formula, quantifier), medium)
        case Conditions(statements) if all(_IMPLIES in items(s.formula) for s in statements):
            return _implications(statements, medium)
        case Conditions(statements):
            labels = [row(Words(s.label), "quad") if s.label else row() for s in statements]
            return _headed(labels, statements, medium)
        case Optimisation(sense, variables, objective, constraints):
            heads = [row(script(Operator(sense), variables), "quad")]
            heads += [row() if k else row(Words("s.t."), "quad") for k in range(len(constraints))]
            statements = (Statement(objective), *constraints)
            if medium.measure(heads[0]) <= medium.width * _WIDEST_HEAD:
                return _headed(heads, statements, medium)
            # A long list of variables would leave no room beside it, so it gets its own line.
            sense_line = Line(row(), script(Operator(sense), variables))
            return [sense_line, *_headed([row(), *heads[1:]], statements, medium)]


def _implications(statements: tuple[Statement, ...], medium: Medium) -> list[Line]:
    """Cases are aligned at their arrows, if what stands before those is short."""
    heads, tails = [], []
    for statement in statements:
        parts = items(statement.formula)
        arrow = parts.index(_IMPLIES)
        heads.append(row(*parts[:arrow]))
        tails.append(Statement(row(*parts[arrow:]), statement.quantifier))
    if max(map(medium.measure, heads), default=0) > medium.width * _WIDEST_HEAD:
        return _headed([row()] * len(statements), statements, medium)
    return _headed(heads, tuple(tails), medium)


def _equation(statement: Statement, medium: Medium) -> list[Line]:
    """A long chain is aligned at its first relation, if what stands before that is short."""
    whole = _statement(statement, medium, medium.width)
    parts = items(statement.formula)
    first = next((k for k, cut in _cuts(parts).items() if cut == ("relation", 0)), 0)
    head = row(*parts[:first])
    if len(whole) == 1 or not first or medium.measure(head) > medium.width / 3:
        return [Line(row(), text) for text in whole]
    return _headed([head], (Statement(row(*parts[first:]), statement.quantifier),), medium)


def _headed(heads: list[MathNode], statements: tuple[Statement, ...], medium: Medium) -> list[Line]:
    margin = max(map(medium.measure, heads), default=0)
    room = medium.width - min(margin, medium.width * _WIDEST_HEAD)
    return [
        Line(row() if k else head, text)
        for head, statement in zip(heads, statements, strict=True)
        for k, text in enumerate(_statement(statement, medium, room))
    ]


def _statement(statement: Statement, medium: Medium, room: float) -> list[MathNode]:
    *before, last = _broken(statement.formula, medium, room)
    if statement.quantifier is None:
        return [*before, last]
    together = row(last, ",", "quad", statement.quantifier)
    if medium.measure(together) <= room:
        return [*before, together]
    return [*before, row(last, ","), *_broken(row("quad", statement.quantifier), medium, room)]


def _broken(formula: MathNode, medium: Medium, room: float) -> list[MathNode]:
    """The cheapest way to cut a row into lines, by dynamic programming over the cuts."""
    if medium.measure(formula) <= room:
        return [formula]
    parts = items(_opened(formula, medium, room))
    cuts = {**_cuts(parts), len(parts): ("relation", 0)}
    # For each cut: the least cost up to it, and the start and text of the line that ends there.
    best: dict[int, tuple[float, int, MathNode]] = {0: (0.0, 0, row())}
    for end, (kind, depth) in cuts.items():
        options = []
        for start in reversed(best):
            text = row(_indent(parts, cuts.get(start)), *parts[start:end])
            slack = 1 - medium.measure(text) / room
            cost = _RAGGED_COST * slack**2 if slack >= 0 else _OVERFLOW_COST * (1 - slack)
            options.append((best[start][0] + cost, start, text))
            if slack < 0:
                break
        cost, start, text = min(options, key=lambda option: option[0])
        best[end] = (cost + _LINE_COST + _BREAK_COSTS[kind] + _DEPTH_COST * depth**2, start, text)
    texts, end = [], len(parts)
    while end:
        _, end, text = best[end]
        texts.append(text)
    return texts[::-1]


def _indent(parts: tuple[MathNode, ...], cut: tuple[str, int] | None) -> MathNode:
    """What a continued line begins with. The links of an aligned chain begin with nothing."""
    if cut is None or (cut == ("relation", 0) and is_kind(parts[0], "relation")):
        return row()
    return row(*["quad"] * (1 + cut[1]), *["cdot"] if cut[0] == "product" else [])


def _cuts(parts: tuple[MathNode, ...]) -> dict[int, tuple[str, int]]:
    """The positions before which a line may break, each with its kind and depth in brackets."""
    cuts, depth = {}, 0
    for k, part in enumerate(parts):
        if k and is_infix(parts, k) and isinstance(part, Sign) and part.glyph.kind != "binary":
            cuts[k] = (str(part.glyph.kind), depth)
        elif k and is_kind(parts[k - 1], "punctuation"):
            cuts[k] = ("comma", depth)
        elif k and is_closing(parts[k - 1]) and not (is_closing(part) or isinstance(part, Sign)):
            cuts[k] = ("product", depth)
        depth += is_opening(part) - is_closing(part)
    return cuts


def _opened(formula: MathNode, medium: Medium, room: float) -> MathNode:
    """Fractions and roots too wide for a line, rewritten with brackets, in which a line can end."""

    def opened(part: MathNode) -> MathNode:
        match part:
            case Fraction(numerator, denominator) if medium.measure(part) > 0.85 * room:
                above, below = (fenced(_opened(f, medium, room)) for f in (numerator, denominator))
                return row(above, script(below, sup=-1))
            case Root(body) if medium.measure(part) > 0.85 * room:
                return script(fenced(_opened(body, medium, room)), sup=row(1, "/", 2))
        return part

    return row(*map(opened, items(formula)))


def column_widths(table: Table, medium: Medium = PAGE) -> list[float | None]:
    """For each column the width in em at which it wraps, or None if it need not wrap."""
    natural = [
        max(
            [
                1.15 * metrics.paragraph_width(name),
                *(metrics.paragraph_width(r[k]) for r in table.rows),
            ]
        )
        for k, name in enumerate(table.titles)
    ]
    widths: list[float | None] = [None] * len(natural)
    room = medium.text_width - _COLUMN_GAP * len(natural)
    for done, k in enumerate(sorted(range(len(natural)), key=natural.__getitem__)):
        share = room / (len(natural) - done)
        widths[k] = None if natural[k] <= share else round(share, 1)
        room -= min(natural[k], share)
    return widths


def listing_lines(text: str) -> list[str]:
    """The lines of a listing, cut where they would leave the page."""
    cut = []
    for line in text.expandtabs(4).splitlines():
        cut.append("")
        for character in line:
            if metrics.columns(cut[-1] + character) > _LISTING_COLUMNS:
                cut.append("    ")
            cut[-1] += character
    return cut


def breakable(text: str) -> list[str]:
    """Text in pieces between which a line may end: long words, such as paths, are divided."""
    points = [k for word in _LONG_WORD.finditer(text) for k in range(*word.span(), 10)[1:]]
    return [text[a:b] for a, b in zip([0, *points], [*points, len(text)], strict=True)]
