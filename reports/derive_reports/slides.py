"""Blocks dealt out to slides: one step to a slide, and no more than fits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil

from derive_reports import layout, metrics
from derive_reports.document import (
    Block,
    Conditions,
    Display,
    Figure,
    Heading,
    Note,
    Paragraph,
    Table,
)

HEIGHT, SAFE_HEIGHT = 18.0, 15.5  # em, below the title: as estimated, and what surely fits
_LINE, _GAP, _FIGURE = 1.4, 0.7, 13.0


@dataclass(frozen=True)
class Slide:
    title: str
    blocks: tuple[Block, ...]


def dealt(blocks: Sequence[Block]) -> list[Slide]:
    """A heading titles the slides that follow it. A remark joins its step if there is room."""
    slides, title, is_open = list[Slide](), "", False
    for step in _steps([part for block in blocks for part in _divided(block)]):
        if isinstance(step[0], Heading):
            title, is_open = step[0].text, False
            continue
        goes_on = is_open and (_is_text(step) or _is_text(slides[-1].blocks) or _continues(step))
        if goes_on and height(*slides[-1].blocks, *step) <= HEIGHT:
            slides[-1] = Slide(title, (*slides[-1].blocks, *step))
        else:
            slides.append(Slide(title, step))
        is_open = True
    return slides


def _is_text(blocks: Sequence[Block]) -> bool:
    return all(isinstance(block, Paragraph | Note) for block in blocks)


def _continues(step: Sequence[Block]) -> bool:
    """Whether it has no lead of its own, or one of a few words such as "has the dual"."""
    return not isinstance(step[0], Paragraph) or metrics.paragraph_width(step[0]) < 15


def _steps(blocks: Sequence[Block]) -> Iterator[tuple[Block, ...]]:
    """Each block alone, but a display or a table with the sentence that leads to it."""
    pending = list(blocks)
    while pending:
        first, *rest = pending[:2]
        leads = isinstance(first, Paragraph) and rest and isinstance(rest[0], Display | Table)
        count = 2 if leads else 1
        yield tuple(pending[:count])
        del pending[:count]


def _divided(block: Block) -> list[Block]:
    """Many conditions or rows in parts, each with room for a sentence above it."""
    if not isinstance(block, Table | Conditions) or height(block) <= SAFE_HEIGHT - _LINE:
        return [block]
    if isinstance(block, Table) and block.rows[1:]:
        half = ceil(len(block.rows) / 2)
        parts: list[Block] = [
            replace(block, rows=r) for r in (block.rows[:half], block.rows[half:])
        ]
    elif isinstance(block, Conditions) and block.statements[1:]:
        rows = block.statements
        starts = [k for k in range(1, len(rows)) if rows[k].label] or range(1, len(rows))
        half = min(starts, key=lambda k: abs(2 * k - len(rows)))
        parts = [Conditions(each, block.number) for each in (rows[:half], rows[half:])]
    else:
        return [block]
    return [each for part in parts for each in _divided(part)]


def is_too_wide(block: Block) -> bool:
    """Whether it is a display with a part that cannot break, and needs smaller type."""
    lines = layout.lines(block, layout.SLIDE) if isinstance(block, Display) else []
    widest = (
        max((metrics.width(getattr(x, side)) for x in lines), default=0)
        for side in ("left", "right")
    )
    return sum(widest) > layout.SLIDE.text_width


def height(*blocks: Block) -> float:
    """Of blocks one under another on a slide, in em, estimated from above."""
    return sum(_height(block) + _GAP for block in blocks)


def _height(block: Block) -> float:
    if isinstance(block, Display):
        lines = layout.lines(block, layout.SLIDE)
        return _GAP + sum(max(map(metrics.height, (x.left, x.right))) + 0.3 for x in lines)
    if isinstance(block, Table):
        widths = layout.column_widths(block, layout.SLIDE)
        return 1 + sum(_LINE * max(map(_lines, r, widths)) for r in (block.titles, *block.rows))
    if isinstance(block, Figure):
        return _FIGURE + _height(block.caption)
    if isinstance(block, Note):
        return _LINE * _lines(block.body, layout.SLIDE.text_width - 6)
    return (
        _LINE * _lines(block, layout.SLIDE.text_width) if isinstance(block, Paragraph) else HEIGHT
    )


def _lines(text: Paragraph, width: float | None) -> int:
    return max(1, ceil(metrics.paragraph_width(text) / width)) if width else 1
