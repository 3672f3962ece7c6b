"""Find the formulas and directives in Markdown, LaTeX, reStructuredText or plain text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from derive import limits
from derive.documents.assembly import assembled, is_latex
from derive.documents.macros import Macro, find_macros
from derive.errors import InputError, LimitError, Notice, Source, Span

ENVIRONMENTS = (
    "equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|aligned|array"
    "|IEEEeqnarray|dmath"
)
MATH = re.compile(
    rf"""
    (?P<fence>^[ \t]*(?P<ticks>```+|~~~+)[ \t]*\{{?(?P<language>[\w-]*)\}}?[^\n`]*\n)
    | (?P<directive>^(?P<indent>[ \t]*)\.\.\ math\ ?::)
    | :math:`(?P<role>[^`]+)`
    | \$`(?P<ticked>[^`]+)`\$
    | (?<!`)``(?P<doubled>(?:(?!'')[^`\n])+)``
    | (?P<environment>\\begin\{{(?P<name>(?:{ENVIRONMENTS})\*?)\}})
    | (?P<opener>\$\$|\$|\\\\?\[(?!\s*[\d.]+\s*(?:pt|ex|em|mm|cm)\s*\])|\\\\?\()
    | \\.
    """,
    re.VERBOSE | re.MULTILINE,
)
DELIMITER = re.compile(rf"\\(?:begin|end)\{{(?:{ENVIRONMENTS})\*?\}}|\\[\[\]]")
RELATION = re.compile(r"[=<>]|\\[lg]eq?\b")
DIRECTIVE = re.compile(
    r"<!--\s*derive\s*:([^\x1e]{0,2000}?)-->|(?:(?<![\\%])%+|^[ \t]*\.\.)[ \t]*derive[ \t]*:(.*)",
    re.MULTILINE | re.IGNORECASE,
)
DIRECTIVES = ("assume", "variables", "ignore", "reset")
# Words of a sentence, at the start of a paragraph: where they stand, no formula goes on.
SENTENCE = r"\x1e|\n[ \t]*\n(?:#+ |[*_>\d. -]{0,9}(?:(?:[A-Za-z']{2,},? ){3}|[\u3040-\ud7af]{4}))"
BARE_PROBLEM = re.compile(
    r"\\(?:arg)?(?:min|max)(?![a-z])|\b(?:min|max)_|\{\s*(?:min|max)imi[sz]e|^(?:min|max)\b"
    r"|^[Mm](?:in|ax)imi[sz]e\b(?!.*(?:[$`]|\\[(\[]))(?=.*[\^_|+])",
    re.M,
)
BARE_END = re.compile(r"\n\s*\n|\n[ \t]*(?:where|with|Here|for)\b|\b(?:where|with)[^$\\\n]*(?=\$)")
HAND_NUMBER = r"(?m)(?<=\$\$)[ \t]*\\?[(（](?:[\d.-]+|\\?\*)\\?[)）][ \t]*$"
ESCAPED_BRACES = re.compile(r"(?<!\\)\\\\\{([^{}\n]{1,200}?)\\\\\}")
ESCAPED_BARS = re.compile(r"(?<!\\)\\\\\|([^|&=\n]{1,200}?)\\\\\|(?=\\?[_^])")
ESCAPED_WORDS = re.compile(r"\A[^\\=^_<>]*(?:[^\W\d]{4}|[\u3040-\u9fff])[^\\=^_<>]*\Z")
UNSEEN = dict.fromkeys(map(ord, "\u00a0\u200b\u200c\u200d\u2009\u202f\u2060\u3000\ufeff\r"), " ")


@dataclass(frozen=True)
class FormulaSpan:
    """`span` includes the delimiters and `body` does not."""

    span: Span
    body: Span
    display: bool
    closed: bool = True


@dataclass(frozen=True)
class Directive:
    """A comment that speaks to Derive: one of `DIRECTIVES`, and the text after it."""

    name: str
    argument: Span


@dataclass(frozen=True)
class Document:
    """`text` is the source with comments and macro definitions blanked out, place for place."""

    source: Source
    text: str
    formulas: tuple[FormulaSpan, ...]
    macros: Mapping[str, Macro]
    directives: tuple[Directive, ...] = ()
    warnings: tuple[Notice, ...] = ()

    def prose_between(self, first: FormulaSpan, second: FormulaSpan) -> str:
        return self.text[first.span.end : second.span.start].strip()


def read_document(source: Source, macros: Source | None = None) -> Document:
    """`macros` is a file of definitions that the text uses."""
    if len(source.text) > limits.FILE_BYTES:
        raise LimitError(f"{source.name} is past the limit of {limits.FILE_BYTES:,} characters")
    source, warnings = assembled(source)
    text = source.text.translate(UNSEEN)
    directives = tuple(_directives(source, text))
    text = DIRECTIVE.sub(lambda found: _spaces(found[0]), text)
    if is_latex(source):
        text = _blank(_without_latex_comments(text), r"(?s)\\iffalse\b.*?(?:\\(?:fi|else)\b|\Z)")
    else:
        text = _blank(text, r"(?m)^[ \t]*%.*|<!--[^\x1e]*?(?:-->|(?=\x1e)|\Z)|^(?:[ \t]*>(?!=))+")
        text = _blank(text, HAND_NUMBER + r"|^[ \t]*:(?:label|nowrap|name|class):(?!`).*")
        text = ESCAPED_BRACES.sub(r" \\{\1 \\}", text)
        text = ESCAPED_BARS.sub(r" \\|\1 \\|", text)
    known = find_macros(_without_latex_comments(macros.text))[0] if macros else {}
    found, definitions = find_macros(text)
    text = _without(text, definitions)
    formulas = list(_formulas(source, _with_delimiters(text, known | found)))
    if not any(BARE_PROBLEM.search(text, f.body.start, f.body.end) for f in formulas):
        formulas = _with_bare_problem(source, text, formulas)
    return Document(source, text, tuple(formulas), known | found, directives, tuple(warnings))


def _directives(source: Source, text: str) -> Iterator[Directive]:
    for found in DIRECTIVE.finditer(text):
        start, end = found.span(found.lastindex or 0)
        word = re.compile(r"\s*([A-Za-z]*):?").match(text, start, end)
        assert word
        if word[1].lower() not in DIRECTIVES:
            hint = f"The directives are {', '.join(DIRECTIVES)}."
            raise InputError(f"there is no directive '{word[1]}'", Span(source, start, end), hint)
        yield Directive(word[1].lower(), Span(source, word.end(), end))


def _without_latex_comments(text: str) -> str:
    text = _blank(text, r"(\\[\\%])|%.*")
    return _blank(text, r"(?s)\\begin\{(?:verbatim|comment|lstlisting)\}.*?(?:\\end\{\w+\}|\Z)")


def _blank(text: str, pattern: str) -> str:
    """Spaces for every match, but for one that has a group: that is an escape, and stays."""
    return re.sub(pattern, lambda m: m[0] if m.lastindex else _spaces(m[0]), text)


def _spaces(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _without(text: str, regions: list[tuple[int, int]]) -> str:
    parts, position = [], 0
    for start, end in regions:
        parts += [text[position:start], _spaces(text[start:end])]
        position = end
    return "".join(parts) + text[position:]


def _with_delimiters(text: str, macros: Mapping[str, Macro]) -> str:
    r"""A macro for the start or the end of a display, such as \be, is written as \[ or \]."""
    delimiters = {}
    for name, macro in macros.items():
        if not macro.arguments and (found := DELIMITER.fullmatch(macro.body.strip())):
            is_start = found[0].startswith((r"\begin", r"\["))
            delimiters[name] = r"\[".rjust(len(name)) if is_start else r"\]".ljust(len(name))
    if not delimiters:
        return text
    return re.sub(r"\\[A-Za-z]+|\\.", lambda found: delimiters.get(found[0], found[0]), text)


def _formulas(source: Source, text: str) -> Iterator[FormulaSpan]:
    position, pieces = 0, text.split("$$")
    sets_apart = any(re.search(r"(?<!\\)\$", piece) for piece in pieces[::2])
    sets_apart = sets_apart or all(RELATION.search(p) or p[40:] for p in pieces[1::2])
    # Julia's Documenter pairs ```math fences with ``inline`` mathematics; elsewhere that is code.
    quotes = ("role", "ticked", "doubled") if "```math" in text else ("role", "ticked")
    prose_fences: list[str] = []  # that are open
    while found := MATH.search(text, position):
        start, position = found.span()
        if quoted := next((group for group in quotes if found[group]), None):
            yield FormulaSpan(
                Span(source, start, position), Span(source, *found.span(quoted)), False
            )
        if _is_prose_fence(found):
            prose_fences.append(found["ticks"])
            continue
        if found["fence"] and not found["language"] and prose_fences[-1:] == [found["ticks"]]:
            prose_fences.pop()
            continue
        if not (ending := _ending(found)):
            continue
        closer = ending.search(text, position, position + 10 * limits.FORMULA_TOKENS)
        if closer is None or closer.lastgroup == "paragraph" or _is_stray(found, closer):
            if found["opener"] not in ("$", "\\(", "\\\\(", "\\\\[") and not found["fence"]:
                yield FormulaSpan(
                    Span(source, start, position), Span(source, start, start), True, False
                )
            continue
        whole = Span(source, start, closer.end())
        body = whole if found["environment"] else Span(source, position, closer.start())
        position = closer.end()
        if found["opener"] == "\\[" and ESCAPED_WORDS.search(body.text):
            continue
        if not found["fence"] or found["language"] in ("math", "latex", "tex", "katex"):
            yield FormulaSpan(whole, body, _is_display(found, text, whole, sets_apart))


def _is_stray(opening: re.Match[str], closer: re.Match[str]) -> bool:
    """A `$$` within a sentence does not pair with one that starts a later paragraph."""
    if opening["opener"] != "$$":
        return False
    between = opening.string[opening.end() : closer.start()]
    return bool(re.search(r"(?:[A-Za-z']{2,} ){2}[A-Za-z']+[.!?:]\s*\n\s*\n\s*\Z", between[-200:]))


def _is_prose_fence(opening: re.Match[str]) -> bool:
    """MyST sets notes and theorems between fences, as it does code."""
    name = opening["language"] or ""
    is_code = name == "math" or name.startswith(("code", "eval", "raw", "r", "python", "julia"))
    return bool(opening["fence"]) and "{" in opening["fence"] and not (is_code and name != "remark")


def _ending(opening: re.Match[str]) -> re.Pattern[str] | None:
    opener = opening["opener"]
    if opening["fence"]:
        return re.compile(rf"(?m)^[ \t]*{opening['ticks']}|(?=\x1e)")
    if opening["directive"]:
        return re.compile(rf"(?=\n[ \t]{{0,{len(opening['indent'])}}}\S)|\Z")
    if opening["environment"]:
        return re.compile(re.escape(f"\\end{{{opening['name']}}}") + "|(?P<paragraph>\x1e)")
    if not opener:
        return None
    closer = re.escape(opener.replace("[", "]").replace("(", ")"))
    inline = opener == "$" or opener.endswith("(")
    is_blank = inline and re.compile(r"\s*\$").match(opening.string, opening.end())
    limit = r"\n[ \t]*\n" if inline and not is_blank else SENTENCE  # it only defined macros
    return re.compile(rf"(?<![^\\]\\){closer}|(?P<paragraph>{limit})")


def _is_display(opening: re.Match[str], text: str, whole: Span, sets_apart: bool) -> bool:
    """A short `$$x$$` in a sentence is inline; a relation only if lone symbols are set so."""
    if opening["opener"] != "$$":
        return opening["opener"] not in ("$", "\\(", "\\\\(")
    before = text[max(0, whole.start - 200) : whole.start].rpartition("\n")[2]
    after = text[whole.end : whole.end + 200].partition("\n")[0]
    in_sentence = re.search(r"[^\W\d]", before + re.sub(r"\\?\(\w+\\?\)", "", after))
    is_long = re.search(r"\n|\\(?:begin|tag|frac|sum|min|max|nabla|partial)", whole.text)
    return bool(is_long) or not in_sentence or (sets_apart and bool(RELATION.search(whole.text)))


def _with_bare_problem(source: Source, text: str, formulas: list[FormulaSpan]) -> list[FormulaSpan]:
    """A problem that was pasted with no delimiters runs to an empty line, or to prose."""
    found = BARE_PROBLEM.search(text)
    if not found or any(f.span.start <= found.start() < f.span.end for f in formulas):
        return formulas
    start = text.rfind("\n", 0, found.start()) + 1
    ends = [f.span.start for f in formulas if f.span.start > start and not f.display]
    if prose := BARE_END.search(text, start):
        ends.append(prose.start())
    span = Span(source, start, min(ends, default=len(text)))
    others = [f for f in formulas if f.span.end <= span.start or f.span.start >= span.end]
    return sorted([*others, FormulaSpan(span, span, True)], key=lambda f: f.span.start)
