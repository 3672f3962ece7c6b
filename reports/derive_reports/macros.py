"""An author's LaTeX macros, recognised in printed formulas.

A macro is used where its body spells what would be printed anyway. It is then defined anew by that
printed form, so nothing of the author's definition is ever copied or run.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

_ALIASES = {
    r"\bm": r"\boldsymbol",
    r"\bf": r"\mathbf",
    r"\cal": r"\mathcal",
    r"\mathrm": r"\operatorname",
    r"\rm": r"\operatorname",
    r"\text": r"\operatorname",
    r"\lVert": r"\|",
    r"\rVert": r"\|",
    r"\Vert": r"\|",
    r"\lvert": "|",
    r"\rvert": "|",
    r"\intercal": r"\top",
    **dict.fromkeys([r"\left", r"\right", r"\ensuremath", r"\mathop", r"\xspace", r"\!"], ""),
}
# Commands on which LaTeX itself runs, so that a page would break if they meant a symbol.
_VITAL = re.compile(
    r"\\(?:(?:if|end|the|new|math|text|every|page|make).*|[gex]?def|let|par|relax|else|fi|or|do"
    r"|[hvm]?(?:box|skip|size|rule)|begin|cr|span|omit|protect|label|ref|input|write|read|space"
    r"|empty|global|long|font|kern|count|dimen|item|left|right|over|number|string|value|ht|wd|dp)"
)


def _spelling(latex: str) -> tuple[str, ...]:
    """The tokens that decide how it looks."""
    tokens = (_ALIASES.get(t, t) for t in re.findall(r"\\[A-Za-z]+|\\.|[^\s{}]", latex))
    return tuple(filter(None, tokens))


class Macros:
    """`bodies` are by name, with #1 for an argument. Names in `taken` keep their own meaning."""

    def __init__(self, bodies: Mapping[str, str], taken: str = "") -> None:
        commands = set(re.findall(r"\\[A-Za-z]+", taken))
        self._names = {
            _spelling(body): name
            for name, body in reversed(list(bodies.items()))
            if re.fullmatch(r"\\[A-Za-z]+", name)
            and not (name in commands or _VITAL.fullmatch(name))
        }
        self._used: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._names)

    def name(self, printed: str) -> str | None:
        """The macro that stands for this LaTeX, which then counts as used."""
        name = self._names.get(_spelling(printed))
        return name if name and self._used.setdefault(name, printed) == printed else None

    def definitions(self) -> list[str]:
        r"""With \def, since an author may have taken over an accent such as \b."""
        return [
            f"\\def{name}{'#1' if '#1' in body else ''}{{{body}}}"
            for name, body in sorted(self._used.items())
        ]
