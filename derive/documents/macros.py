r"""Find the definitions of macros: \newcommand, \def, \let and their kin."""

from __future__ import annotations

import re
from dataclasses import dataclass

from derive import limits

DEFINITION = re.compile(
    r"""\\(?P<how>(?:re)?newcommand|providecommand|DeclareMathOperator|DeclarePairedDelimiter
               |def|let)(?![A-Za-z])\*?
        \s*(?:\{\s*(?P<braced>\\[A-Za-z]+|\\.)\s*\}|(?P<bare>\\[A-Za-z]+|\\.))
        \s*(?:\[\s*(?P<count>\d)\s*\])?\s*(?:\[(?P<default>[^\]\n]{0,200})\])?
        (?P<parameters>(?:\s*\#\d)*)\s*=?\s*""",
    re.VERBOSE,
)
ONE_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|.", re.S)
BRACE = re.compile(r"\\.|[{}]", re.S)


@dataclass(frozen=True)
class Macro:
    body: str
    arguments: int = 0
    default: str | None = None  # of an optional first argument


# What KaTeX, MathJax or the physics package define, so that notes use it undeclared.
COMMON = {
    r"\R": Macro(r"\mathbb{R}"),
    r"\reals": Macro(r"\mathbb{R}"),
    r"\Reals": Macro(r"\mathbb{R}"),
    r"\norm": Macro(r"\left\| #1 \right\|", 1),
    r"\abs": Macro(r"\left| #1 \right|", 1),
    r"\Pr": Macro(r"\operatorname{Pr}"),
    r"\dd": Macro(r"\mathrm{d}"),
    r"\dv": Macro(r"\frac{\partial #1}{\partial #2}", 2),
    r"\pdv": Macro(r"\frac{\partial #1}{\partial #2}", 2),
    r"\lfloor": Macro(r"\operatorname{floor}("),
    r"\lceil": Macro(r"\operatorname{ceil}("),
    r"\rfloor": Macro(")"),
    r"\rceil": Macro(")"),
    r"\bbox": Macro("{#2}", 2, ""),
}


def find_macros(text: str) -> tuple[dict[str, Macro], list[tuple[int, int]]]:
    """The macros by name, and the regions of the text that define them."""
    macros, regions, position = {}, [], 0
    while found := DEFINITION.search(text, position):
        body, position = argument_at(text, found.end())
        count = int(found["count"] or found["parameters"].count("#"))
        if found["how"] == "DeclareMathOperator":
            body = rf"\operatorname{{{body}}}"
        elif found["how"] == "DeclarePairedDelimiter":
            closer, position = argument_at(text, position)
            body, count = rf"\left{body} #1 \right{closer}", 1
        macros[found["braced"] or found["bare"]] = Macro(body, count, found["default"])
        regions.append((found.start(), position))
    return macros, regions


def argument_at(text: str, start: int) -> tuple[str, int]:
    """The braced group or single token at `start`, and where it ends."""
    if text.startswith("{", start):
        depth = 0
        for brace in BRACE.finditer(text, start, start + limits.FORMULA_TOKENS):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if depth == 0:
                return text[start + 1 : brace.start()], brace.end()
    token = ONE_TOKEN.match(text, start)
    return (token[0], token.end()) if token else ("", start)
