r"""Ranges of indices, such as `i = 1, \dots, m` and `\forall i, j \in [n]`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Sequence

from sympy import S

from derive.errors import InputError
from derive.syntax.cursor import span_of
from derive.syntax.nodes import Node, Number, Quantifier
from derive.syntax.scanner import Token
from derive.syntax.vocabulary import RELATIONS

# The patterns run over one character for each token.
CODES = {"letter": "a", "digit": "0", "...": "~", "in": "e", "forall": "A", "\\{": "<", "\\}": ">"}
CODES |= {"font": "f", "word": "w", "optimum": "w", "|": "|"}
SIZE = r"(?:(?:f?a|f\{a\})(?:_(?:[0awR]|f?\{f?[0awR]+\}))?|\|(?:f?a|f\{a\})\|)"
TERM = rf"(?:0*{SIZE}|0+)"
BOUND = rf"(?:{TERM}(?:[-+]{TERM})?|\{{{TERM}\}}|\({TERM}[-+]0+\))"
RUN = rf"(?P<first>{BOUND})(?:(?:,{BOUND}){{0,2}},?~,?|:|(?:,0+)*,(?=0))(?P<last>{BOUND})"
LETTERS = r"(?P<letters>a(?:,a)*)"
ENDS = r"(?=$|[,;.:)AR?(]|a[=e])"
PATTERNS = [
    re.compile(rf"(?P<all>A*){body}")
    for body in (
        rf"{LETTERS}[=e]{RUN}{ENDS}",
        rf"{LETTERS}[=e][<{{]{RUN}[>}}](?![-x^])",
        rf"{LETTERS}e\[(?:(?P<first>{BOUND})(?:,?~,?|:))?(?P<last>{BOUND})\](?![-x^])",
        rf"(?<=A){LETTERS}e\[(?P<first>{BOUND}),(?P<last>{BOUND})\]",
        rf"(?<=A){LETTERS}(?=$|[,;.:)AR?a])(?!(?:,a)*[_^er=])",
    )
]


def encode(tokens: Sequence[Token]) -> str:
    def code(token: Token) -> str:
        if token.kind == "link":
            return "A" if token.text == "forall" else "?"
        if token.kind in ("\\\\", "&", "prose", "tag", "end"):
            return "R"
        if token.kind in CODES or token.kind in ",;.:=+-_^(){}[]":
            return CODES.get(token.kind, token.kind)
        return "r" if token.kind in RELATIONS else "x"

    return "".join(code(token)[0] for token in tokens)


def quantifier_at(
    tokens: Sequence[Token], codes: str, start: int, parse: Callable[[Sequence[Token]], Node]
) -> tuple[Quantifier, int] | None:
    """The range that starts here, perhaps in parentheses, and the position after it."""
    wrapped = codes[start] == "("
    for pattern in PATTERNS:
        found = pattern.match(codes, start + wrapped)
        if not found or (wrapped and not codes.startswith(")", found.end())):
            continue
        parts = {
            name: tokens[slice(*found.span(name))] for name, v in found.groupdict().items() if v
        }
        letters = tuple(token.text for token in parts["letters"] if token.kind == "letter")
        is_list = "," in found[0][len(found["letters"]) :] and "~" not in found[0]
        if is_list and not found["all"] and not _are_subscripts(letters, tokens):
            continue  # the values of y in {0, 1}
        span = span_of(tokens[start : found.end() + wrapped])
        first = parse(parts["first"]) if "first" in parts else Number(span, S.One)
        last = parse(parts["last"]) if "last" in parts else None
        if "[" not in found[0] and ":" not in found[0]:
            _require_steps_of_one(tokens[found.end("letters") : found.end()])
        return Quantifier(span, letters, last and first, last), found.end() + wrapped
    return None


def _are_subscripts(letters: Sequence[str], tokens: Sequence[Token]) -> bool:
    lowered = (tokens[k + 1 : k + 5] for k, token in enumerate(tokens) if token.kind == "_")
    below = (some if some and some[0].kind == "{" else some[:1] for some in lowered)
    return set(letters) <= {token.text for some in below for token in some}


def _require_steps_of_one(tokens: Sequence[Token]) -> None:
    text = "".join(token.text if token.kind == "digit" else token.kind[0] for token in tokens)
    listed = re.match(r"\D*(\d{1,9}(?:,\d{1,9}(?=,|$))*)", text)
    numbers = [int(number) for number in listed[1].split(",")] if listed else []
    if any(b != a + 1 for a, b in itertools.pairwise(numbers)):
        raise InputError("a range in steps other than 1 is not supported", span_of(tokens))
