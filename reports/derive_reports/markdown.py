"""The Markdown printer, with formulas in LaTeX between dollar signs."""

import re

from derive_reports import document as model
from derive_reports import latex

_MARKUP = re.compile(r"[`*_<>$#|&~]")
# A backslash before a bracket would open a formula.
_ENTITIES = str.maketrans({"\\": "&#92;", "[": "&#91;", "]": "&#93;", "\n": " "})


def document(source: model.Document) -> str:
    head = [f"# {_escape(source.title)}" if source.title else "", _escape(source.subtitle)]
    return "\n\n".join(filter(None, [*head, *map(_block, source.blocks)])) + "\n"


def _escape(text: str) -> str:
    return "".join(
        f"\\{letter}" if _MARKUP.match(letter) else letter.translate(_ENTITIES) for letter in text
    )


def _fence(code: str, least: int) -> str:
    """More backticks than the code has in a row."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def _inline(part: model.Inline) -> str:
    match part:
        case str():
            return _escape(part)
        case model.Ref(number):
            return _escape(f"({number})")
        case model.Emphasis(text):
            return f"*{_escape(text)}*"
        case model.Strong(text):
            return f"**{_escape(text)}**"
        case model.Code(text):
            fence, padding = _fence(text, 1), " " if "`" in text else ""
            return f"{fence}{padding}{text}{padding}{fence}"
    # A bar would end a table's cell.
    math = latex.in_markdown(part).replace(r"\|", r"\Vert ").replace("|", r"\vert ")
    return f"${math.strip()}$"


def _paragraph(block: model.Paragraph) -> str:
    return "".join(map(_inline, block.parts))


def _block(block: model.Block) -> str:
    match block:
        case model.Heading(text, level):
            return f"{'#' * (level + 1)} {_escape(text)}"
        case model.Paragraph():
            return _paragraph(block)
        case model.Bullets(entries):
            return "\n".join(f"- {_paragraph(entry)}" for entry in entries)
        case model.Table(header, rows):
            cells = [list(map(_paragraph, block.titles)), ["---"] * len(header)]
            cells += [list(map(_paragraph, entries)) for entries in rows]
            return "\n".join(f"| {' | '.join(line)} |" for line in cells)
        case model.Listing(text, language):
            fence = _fence(text, 3)
            return f"{fence}{language}\n{text.rstrip()}\n{fence}"
        case model.Note(_, body):
            return f"> **{_escape(block.lead)}** {_paragraph(body)}"
        case model.Figure(caption=caption):
            return f"[Figure]({block.file_name}): {_paragraph(caption)}"
    return f"$$\n{latex.in_markdown(block)}\n$$"
