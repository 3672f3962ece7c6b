"""Signs that authors type for others, where the tokens around them leave one reading."""

from __future__ import annotations

from dataclasses import replace

from derive.syntax.cursor import CLOSING, matching, outermost
from derive.syntax.scanner import Token
from derive.syntax.vocabulary import CLOSERS, RELATIONS

LOOKAHEAD = 60  # tokens inside one pair of angles
AFTER_A_VALUE = frozenset(["+", "-", "cdot", "^", ",", ".", ";", "&", "\\\\", "tag", "link"])


def repaired(tokens: list[Token]) -> list[Token]:
    tokens = _with_fonts_by_item(_without_bold_operators(_with_bare_signs(tokens)))
    for k, token in enumerate(tokens):
        if token.kind == "letter" and token.text in ("Sigma", "Pi") and _has_limits(tokens, k):
            tokens[k] = replace(token, kind="sum" if token.text == "Sigma" else "prod")
        elif token.kind == ":" and [each.kind for each in tokens[k + 1 : k + 2]] == ["="]:
            tokens[k : k + 2] = [replace(token, kind=":=", span=token.span.to(tokens[k + 1].span))]
        elif token.kind == "<" and (end := _closing_angle(tokens, k)):
            commas = sum(each.kind == "," for _, each in outermost(tokens[k + 1 : end]))
            opener, closer = ("langle", "rangle") if commas == 1 else ("(", ")")
            tokens[k], tokens[end] = replace(token, kind=opener), replace(tokens[end], kind=closer)
        elif token.kind in ("letter", "digit", "word", "prose", "}"):
            for bar, kind in zip(_condition_bar(tokens, k), (";", "no bracket"), strict=False):
                tokens[bar] = replace(tokens[bar], kind=kind)
    return tokens


def _with_bare_signs(tokens: list[Token]) -> list[Token]:
    r"""\mathop{=}\limits_{iid} is =."""
    dropped: set[int] = set()
    for k, token in enumerate(tokens[1:-3], 1):
        around = [each.kind for each in (tokens[k - 1], *tokens[k + 1 : k + 3])]
        if token.kind in RELATIONS and around in (["{", "}", "_"], ["{", "}", "^"]):
            end = matching(tokens, k + 3) if tokens[k + 3].kind == "{" else k + 3
            dropped |= {k - 1, *range(k + 1, end + 1)}
    return [token for k, token in enumerate(tokens) if k not in dropped]


def _without_bold_operators(tokens: list[Token]) -> list[Token]:
    kinds = [token.kind for token in tokens]
    bold = [k for k in range(len(kinds)) if kinds[k : k + 4] == ["font", "{", "nabla", "}"]]
    for k in bold:
        tokens[k + 2] = replace(tokens[k + 2], span=tokens[k].span.to(tokens[k + 3].span))
    dropped = {k + offset for k in bold for offset in (0, 1, 3)}
    return [token for k, token in enumerate(tokens) if k not in dropped]


def _with_fonts_by_item(tokens: list[Token]) -> list[Token]:
    r"""\mathbf{a, b} is \mathbf{a}, \mathbf{b}."""
    found: list[Token] = []
    opened: list[Token | None] = []  # for each open bracket, the font that it follows
    for token in tokens:
        if token.kind in CLOSERS:
            opened.append(
                found[-1] if found and (found[-1].kind, token.kind) == ("font", "{") else None
            )
        elif token.kind in CLOSING:
            del opened[-1:]
        if token.kind == "," and opened and (font := opened[-1]):
            closer, opener = (replace(token, kind=kind) for kind in "}{")
            found += closer, token, replace(font, span=token.span), opener
        else:
            found.append(token)
    return found


def _has_limits(tokens: list[Token], k: int) -> bool:
    r"""\Sigma_{i=1}^m is a sum, and \Sigma_i a matrix."""
    kinds = [token.kind for token in tokens[k + 1 : k + 5]]
    return kinds[:3] == ["_", "{", "letter"] and kinds[3:] in (["="], ["!="], ["in"])


def _closing_angle(tokens: list[Token], start: int) -> int:
    """The > of <u, v>, or 0. In a < b, c > d an operand follows it."""
    has_comma = False
    for k, token in outermost(tokens[start + 1 : start + LOOKAHEAD]):
        has_comma |= token.kind == ","
        if token.kind in RELATIONS or token.kind in CLOSING or token.kind == "\\\\":
            following = tokens[start + k + 2 : start + k + 4]
            kinds = [each.kind for each in following]
            is_bound = kinds[:2] == ["-", "digit"] and tokens[start - 1].kind == "letter"
            ends = not kinds or kinds[0] in {"_"} | AFTER_A_VALUE | RELATIONS | CLOSING
            return start + k + 1 if token.kind == ">" and has_comma and ends and not is_bound else 0
    return 0


def _condition_bar(tokens: list[Token], k: int) -> list[int]:
    """The places of the one bar of P(y | x) or E[y | x], or of the pair in KL(p || q)."""
    if [token.kind for token in tokens[k + 1 : k + 2]] not in (["("], ["["]):
        return []
    bars, depth = [], 0
    for position, token in enumerate(tokens[k + 1 : k + LOOKAHEAD], k + 1):
        depth += (token.kind in CLOSERS) - (token.kind in CLOSING)
        if token.kind in ("|", "||") and depth == 1:
            bars.append(position)
        if depth == 0:
            break
    return bars if len(bars) == 1 or (len(bars) == 2 and bars[1] == bars[0] + 1) else []
