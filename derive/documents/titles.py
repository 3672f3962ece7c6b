"""The title of a text, or the heading under which one of its formulas stands, as plain text."""

from __future__ import annotations

import re

from derive.documents.assembly import is_latex
from derive.documents.macros import argument_at
from derive.documents.markup import Document, FormulaSpan
from derive_reports.glyphs import NAMED_LETTERS

LONGEST = 200
_TITLE = re.compile(r"\\title\s*(?:\[[^\]\n]*\])?\s*(?=\{)")
_SECTION = re.compile(r"\\(?:chapter|(?:sub)*section)\*?\s*(?:\[[^\]\n]*\])?\s*(?=\{)")
_FRONT_MATTER = re.compile(r"---\s*\n(?:(?!---).*\n){0,30}?title: *[\"']?(.+?)[\"']? *\n")
_HEADING = re.compile(r"(?m)^(#{1,6}) +(\S.{0,200}?)[ #]*$|^(\w.{0,200})\n(?:={3,}|-{3,}) *$")
_CODE = re.compile(r"(?ms)^ *(```|~~~).*?^ *\1")
# A short line that is no sentence, and after which prose begins anew.
_FIRST_LINE = re.compile(
    r"\s*([^\W\d_][^\n$\\=:：,，.。;；]{1,59})\n"
    r"(?:\s*\n(?=[A-Z][a-z ]|[^\x00-\x7f])|(?=[\u4e00-\u9fff]))"
)


def title_of(document: Document, formula: FormulaSpan) -> str:
    """Empty if the text has neither."""
    before = document.text[: formula.span.start]
    if is_latex(document.source):
        for command in [*_TITLE.finditer(before)][:1] or [*_SECTION.finditer(before)][-1:]:
            return _plain(argument_at(before, command.end())[0])[:LONGEST]
    headings = list(_HEADING.finditer(_CODE.sub("", before)))
    chosen = [each for each in headings if each[1] == "#"]
    chosen = chosen if len(chosen) == 1 else headings[-1:]
    if found := _FRONT_MATTER.match(before):
        title = found[1]
    elif chosen:
        title = chosen[0][2] or chosen[0][3]
    else:
        title = found[1] if (found := _FIRST_LINE.match(before)) else ""
    formulas = r"\$([^$]*[\\_^][^$]*)\$|\\\((.*?)\\\)"
    return re.sub(formulas, lambda m: _plain(m[1] or m[2] or ""), title).strip()[:LONGEST]


def _plain(latex: str) -> str:
    """What a reader sees of it: without footnotes, fonts, braces and the marks of scripts."""

    def seen(found: re.Match[str]) -> str:
        return found["escaped"] or NAMED_LETTERS.get(found["word"], "")

    latex = re.sub(r"\\(?:thanks|footnote|label|vspace\*?)\s*\{(?:[^{}]|\{[^{}]*\})*\}", "", latex)
    latex = re.sub(r"\\\\(?:\[[^\]]*\])?|~|\\[ ,;]", " ", latex).replace("---", "—")
    latex = latex.replace("--", "–")
    marks = r"\\(?P<escaped>[%&#_$])|\\(?P<word>[A-Za-z]+)|\\.|[{}$_^]"
    return " ".join(re.sub(marks, seen, latex).split())
