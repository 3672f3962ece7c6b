"""The Typst printer. All text is printed as string literals, in which Typst sees no markup."""

import re
import unicodedata
from collections.abc import Sequence

from derive_reports import document as model
from derive_reports import fonts, layout, slides
from derive_reports import formula as tree
from derive_reports.glyphs import NAMED_LETTERS
from derive_reports.metrics import INLINE_WIDTH, WITH_LIMITS, width
from derive_reports.templating import fill

_FONTS = {
    "boldsymbol": "bold({})",
    "mathbf": "bold(upright({}))",
    "mathbb": "bb({})",
    "mathcal": "cal({})",
    "mathrm": "upright({})",
    "mathsf": "sans(upright({}))",
}
_ACCENTS = {"hat": "hat", "tilde": "tilde", "bar": "macron", "dot": "dot", "vec": "arrow"}
_SIZES = ("", "1.2em", "1.8em")


def document(source: model.Document) -> str:
    if source.slides:
        body = "\n\n".join(
            f"#slide({_prose(slide.title)})[\n{_blocks(slide.blocks, layout.SLIDE)}\n]"
            for slide in slides.dealt(source.blocks)
        )
    else:
        body = _blocks(source.blocks, layout.PAGE)
    return fill(
        "slides.typ.j2" if source.slides else "report.typ.j2",
        title=string(source.title),
        subtitle=source.subtitle and string(source.subtitle),
        chinese=", ".join(map(_literal, fonts.CHINESE)) if source.language == "zh" else "",
        body=body,
    )


def _blocks(blocks: Sequence[model.Block], medium: layout.Medium) -> str:
    texts = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        # The sentence that leads to a display or a table stays on its page.
        leads = isinstance(block, model.Paragraph) and isinstance(
            following, model.Display | model.Table
        )
        text = _block(block, medium)
        if medium is layout.SLIDE and slides.is_too_wide(block):
            text = f"#text(size: 0.83em)[{text}]"
        texts.append(f"#block(sticky: true, par[{text}])" if leads else text)
    return "\n\n".join(texts)


def string(text: str) -> str:
    """A string literal. Long words get zero-width spaces, at which a line may end."""
    return _literal("\u200b".join(layout.breakable(text)))


def _prose(text: str) -> str:
    return string(re.sub(r"(?<=\w)'", "’", text))


def _literal(text: str) -> str:
    plain = "".join(" " if unicodedata.category(c) in ("Cc", "Zl", "Zp") else c for c in text)
    return '"' + plain.replace("\\", "\\\\").replace('"', '\\"') + '"'


def formula(node: tree.MathNode, small: bool = False) -> str:
    match node:
        case tree.Letter(name, font):
            letter = NAMED_LETTERS.get(name, name)
            # A string would get spaces around it, so a word is spelled letter by letter.
            word = f"upright({' '.join(map(_symbol, letter))})" if letter[1:] else letter
            return _FONTS.get(font, "{}").format(word)
        case tree.Number(digits):
            return digits
        case tree.Sign(name):
            return name if node.glyph.kind == "space" else _symbol(node.glyph.unicode)
        case tree.Words(text):
            return _literal(text)
        case tree.Operator(name):
            limits = str(name in WITH_LIMITS).lower()
            large = {"sum": "sum", "prod": "product"}
            return large.get(name) or f"op({_literal(name)}, limits: #{limits})"
        case tree.Bracket(_, opens, size):
            glyph = _symbol(node.glyph.unicode)
            grown = f"stretch({glyph}, size: #{_SIZES[size]})" if size and not small else glyph
            return f'class("{"opening" if opens else "closing"}", {grown})'
        case tree.Accent(base, name):
            return f"accent({formula(base, small)}, {_ACCENTS[name]})"
        case tree.Script(base, sub, sup):
            scripts = [f"{at}: {formula(s, True)}" for at, s in (("b", sub), ("t", sup)) if s]
            return f"attach({formula(base, small)}, {', '.join(scripts)})"
        case tree.Fraction(numerator, denominator):
            return f"frac({formula(numerator, small)}, {formula(denominator, small)})"
        case tree.Root(body):
            return f"sqrt({formula(body, small)})"
        case tree.Cases(rows):
            cases = (f"{formula(v, True)} & quad {formula(c, True)}" for v, c in rows)
            return f"cases(gap: #0.4em, {', '.join(cases)})"
        case tree.Matrix(entries):
            lines = "; ".join(", ".join(formula(x, True) for x in each) for each in entries)
            return f'mat(delim: "[", column-gap: #0.9em, {lines})'
        case tree.Row(parts):
            return " ".join(_item(parts, k, small) for k in range(len(parts)))


def _item(parts: tuple[tree.MathNode, ...], k: int, small: bool) -> str:
    """Typst would take a sign that begins a continued line for a unary one."""
    text = formula(parts[k], small)
    binary = tree.is_kind(parts[k], "additive") and tree.is_infix(parts, k)
    return f'class("binary", {text})' if binary else text


def _symbol(character: str) -> str:
    """Escaped, so that Typst neither pairs it, nor divides by it, nor ends an argument at it."""
    return f"\\u{{{ord(character):x}}}"


def _display(block: model.Display, medium: layout.Medium) -> str:
    rows = (f"{formula(x.left)} & {formula(x.right)}" for x in layout.lines(block, medium))
    math = "$ " + " \\\n  ".join(rows) + " $"
    return math if block.number is None else f"#numbered({_literal(f'({block.number})')}, {math})"


def _inline(part: model.Inline) -> str:
    match part:
        case str():
            return f"#{_prose(part)};"
        case model.Ref(number):
            return f"#{_literal(f'({number})')};"
        case model.Emphasis(text):
            return f"#emph({string(text)});"
        case model.Strong(text):
            return f"#strong({string(text)});"
        case model.Code(text):
            return f"#raw({string(text)});"
    math = f"${formula(part, small=True)}$"
    return f"#box({math});" if width(part) < INLINE_WIDTH else math


def _paragraph(block: model.Paragraph) -> str:
    return "".join(map(_inline, block.parts))


def _block(block: model.Block, medium: layout.Medium) -> str:
    match block:
        case model.Heading(text, level, numbered, new_page):
            numbering = "" if numbered else "numbering: none, "
            page = "#pagebreak()\n" if new_page else ""
            return f"{page}#heading(level: {level}, {numbering}{_prose(text)})"
        case model.Paragraph():
            return _paragraph(block)
        case model.Bullets(entries):
            return f"#list(tight: false, {', '.join(f'[{_paragraph(e)}]' for e in entries)})"
        case model.Table():
            return _table(block, medium)
        case model.Listing(text):
            lines = "".join(f"{_literal(line)}, " for line in layout.listing_lines(text))
            return f'#raw(block: true, ({lines}).join("\\n", default: ""))'
        case model.Note(_, body):
            return f"#note[#strong({string(block.lead)}) {_paragraph(body)}]"
        case model.Figure(caption=caption):
            size = (
                "width: 100%"
                if medium is layout.PAGE
                else 'width: 100%, height: 13em, fit: "contain"'
            )
            image = f"image({_literal(block.file_name)}, {size})"
            return f"#figure({image}, caption: [{_paragraph(caption)}])"
    return _display(block, medium)


def _table(table: model.Table, medium: layout.Medium) -> str:
    widths = layout.column_widths(table, medium)
    columns = "".join("auto, " if width is None else f"{width + 1.2:.1f}em, " for width in widths)
    rule = "table.hline(stroke: {}pt)".format
    header = ", ".join([rule(0.8), *(f"[{_paragraph(t)}]" for t in table.titles), rule(0.5)])
    cells = [f"[{_paragraph(cell)}]" for entries in table.rows for cell in entries]
    arguments = ", ".join([f"columns: ({columns})", f"table.header({header})", *cells, rule(0.8)])
    breakable = str(len(table.rows) > 12).lower()
    return f"#align(center, block(breakable: {breakable}, table({arguments})))"
