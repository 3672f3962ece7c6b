"""The LaTeX printer. Formulas are plain amsmath, of the kind that Derive itself reads."""

import re
import unicodedata
from itertools import groupby

from derive_reports import document as model
from derive_reports import formula as tree
from derive_reports import layout
from derive_reports.glyphs import NAMED_LETTERS, SIGNS
from derive_reports.templating import fill

_OPERATORS = frozenset({"sum", "min", "max", "inf", "sup", "log", "ln", "exp", "det", "prod"})
_SIZES = ("", r"\big", r"\Big")
_FALLBACK_FONTS = (
    "Noto Serif CJK SC",
    "Noto Sans CJK SC",
    "FandolSong-Regular.otf",
    "Songti SC",
    "SimSun",
    "Droid Sans Fallback",
    "DejaVu Serif",
)
_ESCAPES = {
    **{glyph.unicode: f"${glyph.latex}$" for glyph in SIGNS.values() if glyph.unicode > "~"},
    **{letter: f"$\\{name}$" for name, letter in NAMED_LETTERS.items()},
    **{character: "\\" + character for character in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}"},
    **{"[": "{[}", "]": "{]}", "*": "{*}"},  # after \item or \\ they would be taken for options
    **{"–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''", "…": r"\dots{}"},
    **{"²": "$^2$", "‖": r"$\|$", "∑": r"$\sum$", "·": r"$\cdot$", "\u00a0": "~"},
}


def document(source: model.Document) -> str:
    """A complete file for pdfLaTeX, LuaLaTeX or XeLaTeX."""
    parts = {
        "title": escape(source.title),
        "subtitle": escape(source.subtitle),
        "body": fragment(source),
    }
    foreign = any(needs_unicode_engine(part) for part in parts.values())
    return fill("report.tex.j2", foreign=foreign, fonts=_FALLBACK_FONTS, **parts)


def needs_unicode_engine(source: str) -> bool:
    return "\\foreign{" in source


def fragment(source: model.Document) -> str:
    """The body alone, to paste into a document."""
    text = ""
    for block in source.blocks:
        # An empty line before a display would set an empty paragraph above it.
        gap = "\n" if isinstance(block, model.Display) else "\n\n"
        text += (gap if text else "") + _block(block)
    return text + "\n"


def formula(node: tree.Formula, small: bool = False) -> str:
    """A formula on one line. In `small` style, that of text and scripts, brackets do not grow."""
    match node:
        case tree.Letter(name, font):
            letter = f"\\{name}" if name in NAMED_LETTERS else name
            font = font or ("mathrm" if len(name) > 1 and name not in NAMED_LETTERS else "")
            return f"\\{font}{{{letter}}}" if font else letter
        case tree.Number(digits):
            return digits
        case tree.Sign():
            return node.glyph.latex
        case tree.Words(text):
            return f"\\text{{{escape(text)}}}"
        case tree.Operator(name):
            if name in ("argmin", "argmax"):
                return f"\\operatorname*{{{name}}}"
            return f"\\{name}" if name in _OPERATORS else f"\\operatorname{{{name}}}"
        case tree.Bracket(_, opens, size):
            grown = _SIZES[size] + "rl"[opens] if size and not small else ""
            return grown + node.glyph.latex
        case tree.Accent(base, name):
            return f"\\{name}{{{formula(base, small)}}}"
        case tree.Script(base, sub, sup):
            return formula(base, small) + _script("_", sub) + _script("^", sup)
        case tree.Fraction(numerator, denominator):
            return f"\\frac{{{formula(numerator, small)}}}{{{formula(denominator, small)}}}"
        case tree.Root(body):
            return f"\\sqrt{{{formula(body, small)}}}"
        case tree.Cases(rows):
            body_rows = r" \\ ".join(f"{formula(v, True)} & {formula(c, True)}" for v, c in rows)
            return rf"\begin{{cases}} {body_rows} \end{{cases}}"
        case tree.Matrix(entries):
            lines = r" \\ ".join(" & ".join(formula(x, True) for x in each) for each in entries)
            return rf"\begin{{bmatrix}} {lines} \end{{bmatrix}}"
        case tree.Row(parts):
            return "".join(
                _gap(parts, k, small) + formula(part, small) for k, part in enumerate(parts)
            )


def _script(mark: str, node: tree.Formula | None) -> str:
    if node is None:
        return ""
    text = re.sub(r"(\\[a-zA-Z]+ )| ", lambda m: m[1] or "", formula(node, small=True))
    single = isinstance(node, tree.Letter | tree.Number | tree.Sign) and "{" not in text
    return mark + text if single and (len(text) == 1 or text[0] == "\\") else f"{mark}{{{text}}}"


def _gap(parts: tuple[tree.Formula, ...], k: int, small: bool) -> str:
    """A space where a person would type one, and always after a command."""
    if k == 0 or tree.is_kind(parts[k], "punctuation"):
        return ""
    before, after = parts[k - 1], parts[k]
    if isinstance(before, tree.Bracket) and before.opens:
        return " " if (before.size and not small) or before.kind == "<" else ""
    if isinstance(bracket := tree.core(after), tree.Bracket) and not bracket.opens:
        return " " if (bracket.size and not small) or bracket.kind == "<" else ""
    unary = before in (tree.Sign("-"), tree.Sign("+")) and not tree.is_infix(parts, k - 1)
    opening = isinstance(after, tree.Bracket) and after.kind == "(" and (small or not after.size)
    called = isinstance(before, tree.Letter | tree.Operator) and opening
    return "" if unary or called else " "


def display(block: model.Display) -> str:
    """The mathematics of a display, without delimiters. A numbered one ends with its tag."""
    lines = layout.lines(block)
    tag = "" if block.number is None else f"\\tag{{{escape(str(block.number))}}}"
    if len(lines) == 1:
        return f"{formula(tree.row(lines[0].left, lines[0].right))} {tag}".rstrip()
    rows = " \\\\\n".join(f"{formula(ln.left)} & {formula(ln.right)}".lstrip() for ln in lines)
    return f"\\begin{{aligned}}\n{rows}\n\\end{{aligned}} {tag}".rstrip()


def escape(text: str) -> str:
    """Text as LaTeX that prints it and does nothing else."""
    plain = "".join(" " if unicodedata.category(c) in ("Cc", "Zl", "Zp") else c for c in text)
    return r"\allowbreak{}".join(
        "".join(_run("".join(run), latin) for latin, run in groupby(piece, _is_latin))
        for piece in layout.breakable(plain)
    )


def _is_latin(character: str) -> bool:
    return character <= "~" or "À" <= character <= "ÿ" or character in _ESCAPES


def _run(text: str, latin: bool) -> str:
    if latin:
        unligated = re.split(r"(?<=-)(?=-)|(?<=,)(?=,)|(?<=')(?=')", text)
        return "{}".join("".join(_ESCAPES.get(c, c) for c in piece) for piece in unligated)
    points = "".join(f"\\codepoint{{{ord(character):04X}}}" for character in text)
    return f"\\foreign{{{text}}}{{{points}}}"


def _inline(part: model.Inline) -> str:
    match part:
        case str():
            return escape(part)
        case model.Ref(number):
            return escape(f"({number})")
        case model.Emphasis(text):
            return f"\\emph{{{escape(text)}}}"
        case model.Strong(text):
            return f"\\textbf{{{escape(text)}}}"
        case model.Code(text):
            return f"\\texttt{{{escape(text)}}}"
    return f"${formula(part, small=True)}$" if tree.items(part) else ""


def _paragraph(block: model.Paragraph) -> str:
    return "".join(map(_inline, block.parts))


def _environment(name: str, *lines: str, arguments: str = "") -> str:
    return "\n".join([f"\\begin{{{name}}}{arguments}", *lines, f"\\end{{{name}}}"])


def _block(block: model.Block) -> str:
    match block:
        case model.Heading(text, level):
            return f"\\{'sub' * (level - 1)}section{{{escape(text)}}}"
        case model.Paragraph():
            return _paragraph(block)
        case model.Bullets(entries):
            bullets = [f"\\item {_paragraph(entry)}" for entry in entries]
            return _environment("itemize", *bullets) if bullets else ""
        case model.Table():
            return _table(block)
        case model.Listing(text):
            rows = [escape(line).replace(" ", "~") for line in layout.listing_lines(text)]
            listing = "\\\\\n".join(f"\\mbox{{{line}}}" for line in rows)
            return _environment("flushleft", r"\small\ttfamily", listing)
        case model.Note(label, body):
            return _environment("quote", f"\\textbf{{{escape(label)}.}} {_paragraph(body)}")
        case model.Figure(caption=caption):
            image = f"\\includegraphics[width=\\linewidth]{{{block.file_name}}}"
            legend = f"\\caption{{{_paragraph(caption)}}}"
            return _environment("figure", image, legend, arguments="[H]")
    return f"\\[\n{display(block)}\n\\]"


def _table(table: model.Table) -> str:
    columns = "".join(
        "l" if width is None else rf">{{\raggedright\arraybackslash}}p{{{width}em}}"
        for width in layout.column_widths(table)
    )
    header = " & ".join(map(escape, table.header)) + r" \\"
    rows = [" & ".join(map(_paragraph, cells)) + r" \\" for cells in table.rows]
    lines = r"\toprule", header, r"\midrule\endhead", *rows, r"\bottomrule"
    return _environment("longtable", *lines, arguments=f"{{{columns}}}")
