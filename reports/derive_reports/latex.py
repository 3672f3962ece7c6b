"""The LaTeX printer. Formulas are plain amsmath, of the kind that Derive itself reads."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from derive_reports import document as model
from derive_reports import fonts, layout, slides
from derive_reports import formula as tree
from derive_reports.glyphs import NAMED_LETTERS, SIGNS
from derive_reports.macros import Macros
from derive_reports.templating import fill

_OPERATORS = frozenset({"sum", "min", "max", "inf", "sup", "log", "ln", "exp", "det", "prod"})
_CHINESE = re.compile(r"[\u3001-\u303f\u4e00-\u9fff\uff01-\uff5e—“”]")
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
    """A complete file for LuaLaTeX or XeLaTeX and, unless it is in Chinese, for pdfLaTeX."""
    plain = _file(source, Macros({}))
    return _file(source, Macros(source.macros, taken=plain)) if source.macros else plain


def _file(source: model.Document, macros: Macros) -> str:
    numbers = (str(b.number) for b in source.blocks if isinstance(b, model.Display) and b.number)
    labels = frozenset(number for number in numbers if re.fullmatch(r"[A-Za-z0-9.-]+", number))
    medium = layout.SLIDE if source.slides else layout.PAGE
    printer = _Printer(source.language == "zh", medium, labels, macros)
    parts = {
        "title": printer.escape(source.title),
        "subtitle": printer.escape(source.subtitle),
        "body": printer.frames(source.blocks) if source.slides else printer.blocks(source.blocks),
    }
    return fill(
        "slides.tex.j2" if source.slides else "report.tex.j2",
        foreign=any(needs_unicode_engine(part) for part in parts.values()),
        fonts=_FALLBACK_FONTS,
        chinese=fonts.CHINESE if printer.chinese else (),
        macros=macros.definitions(),
        **parts,
    )


def needs_unicode_engine(source: str) -> bool:
    return "\\foreign{" in source


def fragment(source: model.Document) -> str:
    """The body alone, with no labels or macros, to paste into any document."""
    return _Printer(source.language == "zh").blocks(source.blocks)


def formula(node: tree.MathNode, small: bool = False) -> str:
    """A formula on one line. In `small` style, that of text and scripts, brackets do not grow."""
    return _Printer().formula(node, small)


def display(block: model.Display) -> str:
    """The mathematics of a display, without delimiters. A numbered one ends with its tag."""
    return _Printer().display(block)


def in_markdown(node: tree.MathNode | model.Display) -> str:
    """For MathJax and KaTeX, which take Chinese words as they are."""
    printer = _Printer(chinese=True)
    return printer.display(node) if isinstance(node, model.Display) else printer.formula(node, True)


@dataclass
class _Printer:
    chinese: bool = False  # the document's own font has these characters
    medium: layout.Medium = layout.PAGE
    labels: frozenset[str] = frozenset()  # the equations' numbers that can be referred to
    macros: Macros = field(default_factory=lambda: Macros({}))
    labelled: set[str] = field(default_factory=set)

    def formula(self, node: tree.MathNode, small: bool = False) -> str:
        if isinstance(node, tree.Letter | tree.Accent | tree.Operator | tree.Sign) and self.macros:
            return self._by_macro(node, small) or self._formula(node, small)
        return self._formula(node, small)

    def _by_macro(self, node: tree.MathNode, small: bool) -> str | None:
        r"""\w for a whole symbol, or \vect{w} for its font or accent."""
        plain = formula(node, small)
        if len(plain) > 1 and (name := self.macros.name(plain)):
            return name
        marked = re.fullmatch(r"(\\[a-z]+)\{(.*)\}", plain)
        name = self.macros.name(marked[1] + "{#1}") if marked else None
        return f"{name}{{{marked[2]}}}" if name and marked else None

    def _formula(self, node: tree.MathNode, small: bool) -> str:
        inner = partial(self.formula, small=small)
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
                return f"\\text{{{self.escape(text)}}}"
            case tree.Operator(name):
                if name in ("argmin", "argmax"):
                    return f"\\operatorname*{{{name}}}"
                return f"\\{name}" if name in _OPERATORS else f"\\operatorname{{{name}}}"
            case tree.Bracket(_, opens, size):
                grown = _SIZES[size] + "rl"[opens] if size and not small else ""
                return grown + node.glyph.latex
            case tree.Accent(base, name):
                return f"\\{name}{{{inner(base)}}}"
            case tree.Script(base, sub, sup):
                return inner(base) + self._script("_", sub) + self._script("^", sup)
            case tree.Fraction(numerator, denominator):
                return f"\\frac{{{inner(numerator)}}}{{{inner(denominator)}}}"
            case tree.Root(body):
                return f"\\sqrt{{{inner(body)}}}"
            case tree.Cases(rows):
                return rf"\begin{{cases}} {self._grid(rows)} \end{{cases}}"
            case tree.Matrix(entries):
                return rf"\begin{{bmatrix}} {self._grid(entries)} \end{{bmatrix}}"
            case tree.Row(parts):
                return self._row(parts, small)

    def _grid(self, rows: Sequence[Sequence[tree.MathNode]]) -> str:
        return r" \\ ".join(" & ".join(self.formula(x, True) for x in each) for each in rows)

    def _row(self, parts: tuple[tree.MathNode, ...], small: bool) -> str:
        r"""With \norm{x} for a pair of brackets of the text's size, if the author has that."""
        texts = [self.formula(part, small) for part in parts]
        gaps, opened = [_gap(parts, k, small) for k in range(len(parts))], list[int]()
        for k, part in enumerate(parts if self.macros else ()):
            bracket = tree.core(part)
            if tree.is_opening(part):
                opened.append(k)
            elif opened and isinstance(bracket, tree.Bracket) and (start := opened.pop()) >= 0:
                closer = bracket.glyph.latex
                if texts[k].startswith(closer) and texts[start] not in "([":
                    name = self.macros.name(f"{texts[start]} #1 {closer}")
                    if name:
                        texts[start], texts[k] = name + "{", "}" + texts[k].removeprefix(closer)
        return "".join(gap + text for gap, text in zip(gaps, texts, strict=True))

    def _script(self, mark: str, node: tree.MathNode | None) -> str:
        if node is None:
            return ""
        text = re.sub(r"(\\[a-zA-Z]+ )| ", lambda m: m[1] or "", self.formula(node, small=True))
        single = isinstance(node, tree.Letter | tree.Number | tree.Sign) and "{" not in formula(
            node
        )
        is_bare = single and (len(text) == 1 or text[0] == "\\")
        return mark + text if is_bare else f"{mark}{{{text}}}"

    def display(self, block: model.Display) -> str:
        lines = layout.lines(block, self.medium)
        tag = "" if block.number is None else f"\\tag{{{self.escape(str(block.number))}}}"
        if len(lines) == 1:
            return f"{self.formula(tree.row(lines[0].left, lines[0].right))} {tag}".rstrip()
        rows = (f"{self.formula(x.left)} & {self.formula(x.right)}".lstrip() for x in lines)
        return "\\begin{aligned}\n" + " \\\\\n".join(rows) + f"\n\\end{{aligned}} {tag}".rstrip()

    def escape(self, text: str) -> str:
        """Text as LaTeX that prints it and does nothing else."""
        plain = "".join(" " if unicodedata.category(c) in ("Cc", "Zl", "Zp") else c for c in text)
        runs = (groupby(piece, self._script_of) for piece in layout.breakable(plain))
        return r"\allowbreak{}".join(
            "".join(_run("".join(run), script) for script, run in each) for each in runs
        )

    def _script_of(self, character: str) -> str:
        if self.chinese and _CHINESE.match(character):
            return "native"
        is_latin = character <= "~" or "À" <= character <= "ÿ" or character in _ESCAPES
        return "latin" if is_latin else "foreign"

    def _inline(self, part: model.Inline) -> str:
        match part:
            case str():
                return self.escape(part)
            case model.Ref(number):
                is_labelled = str(number) in self.labels
                return f"\\eqref{{eq:{number}}}" if is_labelled else self.escape(f"({number})")
            case model.Emphasis(text):
                return f"\\emph{{{self.escape(text)}}}"
            case model.Strong(text):
                return f"\\textbf{{{self.escape(text)}}}"
            case model.Code(text):
                return f"\\texttt{{{self.escape(text)}}}"
        return f"${self.formula(part, small=True)}$" if tree.items(part) else ""

    def _paragraph(self, block: model.Paragraph) -> str:
        return "".join(map(self._inline, block.parts))

    def frames(self, blocks: Sequence[model.Block]) -> str:
        frames = []
        for slide in slides.dealt(blocks):
            title, body, options = self.escape(slide.title), self.blocks(slide.blocks).rstrip(), ""
            is_drawing = isinstance(slide.blocks[0], model.Figure)  # which is scaled to fit
            if slides.height(*slide.blocks) > slides.SAFE_HEIGHT and not is_drawing:
                options, body = "[shrink]", f"\\vspace*{{1ex}}\n{body}"
            frames.append(_environment("frame", body, arguments=f"{options}{{{title}}}"))
        return "\n\n".join(frames) + "\n"

    def blocks(self, blocks: Sequence[model.Block]) -> str:
        text = ""
        for block in blocks:
            # An empty line before a display would set an empty paragraph above it.
            gap = "\n" if isinstance(block, model.Display) else "\n\n"
            own = self._block(block)
            if self.medium is layout.SLIDE and slides.is_too_wide(block):
                own = f"{{\\footnotesize\n{own}}}"
            text += (gap if text else "") + own
        return text + "\n"

    def _block(self, block: model.Block) -> str:
        match block:
            case model.Heading(text, level, numbered, new_page):
                page, star = "\\clearpage\n" if new_page else "", "" if numbered else "*"
                return f"{page}\\{'sub' * (level - 1)}section{star}{{{self.escape(text)}}}"
            case model.Paragraph():
                return self._paragraph(block)
            case model.Bullets(entries):
                bullets = [f"\\item {self._paragraph(entry)}" for entry in entries]
                return _environment("itemize", *bullets) if bullets else ""
            case model.Table():
                return self._table(block)
            case model.Listing(text):
                rows = [self.escape(line).replace(" ", "~") for line in layout.listing_lines(text)]
                listing = "\\\\\n".join(f"\\mbox{{{line}}}" for line in rows)
                return _environment("flushleft", r"\small\ttfamily", listing)
            case model.Note(_, body):
                note = f"\\textbf{{{self.escape(block.lead)}}} {self._paragraph(body)}"
                return note if self.medium is layout.SLIDE else _environment("quote", note)
            case model.Figure():
                return self._figure(block)
        number = str(block.number)
        if number not in self.labels - self.labelled:
            return f"\\[\n{self.display(block)}\n\\]"
        self.labelled.add(number)
        return _environment("equation", f"{self.display(block)} \\label{{eq:{number}}}")

    def _figure(self, figure: model.Figure) -> str:
        caption, size = self._paragraph(figure.caption), r"width=\linewidth"
        if self.medium is layout.SLIDE:
            size += r",height=0.62\textheight,keepaspectratio"
            image = f"\\centerline{{\\includegraphics[{size}]{{{figure.file_name}}}}}"
            return f"{image}\n\n{{\\footnotesize {caption}\\par}}"
        image = f"\\includegraphics[{size}]{{{figure.file_name}}}"
        return _environment("figure", image, f"\\caption{{{caption}}}", arguments="[H]")

    def _table(self, table: model.Table) -> str:
        columns = "".join(
            "l" if width is None else rf">{{\raggedright\arraybackslash}}p{{{width}em}}"
            for width in layout.column_widths(table, self.medium)
        )
        header, *rows = (
            " & ".join(map(self._paragraph, cells)) + r" \\"
            for cells in (table.titles, *table.rows)
        )
        if self.medium is layout.SLIDE:
            lines = r"\toprule", header, r"\midrule", *rows, r"\bottomrule"
            return _environment(
                "center", _environment("tabular", *lines, arguments=f"{{{columns}}}")
            )
        lines = r"\toprule", header, r"\midrule\endhead", *rows, r"\bottomrule"
        return _environment("longtable", *lines, arguments=f"{{{columns}}}")


def _gap(parts: tuple[tree.MathNode, ...], k: int, small: bool) -> str:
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


def _run(text: str, script: str) -> str:
    if script == "native":
        return text
    if script == "latin":
        unligated = re.split(r"(?<=-)(?=-)|(?<=,)(?=,)|(?<=')(?=')", text)
        return "{}".join("".join(_ESCAPES.get(c, c) for c in piece) for piece in unligated)
    points = "".join(f"\\codepoint{{{ord(character):04X}}}" for character in text)
    return f"\\foreign{{{text}}}{{{points}}}"


def _environment(name: str, *lines: str, arguments: str = "") -> str:
    return "\n".join([f"\\begin{{{name}}}{arguments}", *lines, f"\\end{{{name}}}"])
