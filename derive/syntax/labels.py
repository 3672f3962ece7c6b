"""What stands beside a statement only to name it: an equation's number, or its multiplier."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from derive.syntax.cursor import outermost, split
from derive.syntax.layout import ROW, has_relation
from derive.syntax.scanner import WIDE, Token
from derive.syntax.vocabulary import RELATIONS

NUMBER = re.compile(r"[A-Z]?\.?\d[\d.-]*(?:(?<!-)[a-z])?'*")
SYMBOL = re.compile(r"(?:font |accent |\{ )*letter (?:\} )*(?:[_^] (?:\{ [^}]*\} |\S+ ))*")
OPERATORS = frozenset(["+", "-", "cdot", "times", "/", "*", "^", "_", "function", "optimum"])


def without_labels(tokens: list[Token]) -> tuple[list[Token], tuple[str, ...]]:
    r"""The tokens and the numbers. A multiplier, as in `\quad (\nu)`, follows the link "label"."""
    tags = [token.text for token in tokens if token.kind == "tag"]
    kept: list[Token] = []
    for part in split([token for token in tokens if token.kind != "tag"], ROW):
        end = len(part) - _count_trailing(part)
        row = _without_leading_number(list(part[:end]), tags)
        kept += [*_without_last_label(row, tags), *part[end:]]
        kept += [replace(last, kind=ROW, text=ROW) for last in (kept or tokens)[-1:]]
    return kept, tuple(tags)


def _count_trailing(row: Sequence[Token]) -> int:
    marks = [token.kind in (".", ",", ";", "&") for token in reversed(row)]
    return marks.index(False) if False in marks else len(marks)


def _text(tokens: Sequence[Token]) -> str:
    return "".join(token.text for token in tokens)


def _without_leading_number(row: list[Token], tags: list[str]) -> list[Token]:
    r"""(1) ... a = b, and (P) \quad \min."""
    start = next((k for k, token in enumerate(row) if token.kind != "&"), 0)
    close = next((k for k, token in enumerate(row) if token.kind == ")"), 0)
    rest = [token for token in row[close + 1 :] if token.kind not in ("&", ":")]
    if not (close and rest and row[start].kind == "("):
        return row
    name = _text(row[start + 1 : close])
    if NUMBER.fullmatch(name) and (rest[0].kind == "..." or rest[0].gap == WIDE):
        tags.append(name)
        return rest[rest[0].kind == "..." :]
    return rest if rest[0].kind == "optimum" and not has_relation(row[start + 1 : close]) else row


def _without_last_label(row: list[Token], tags: list[str]) -> list[Token]:
    start, opener = next(reversed(list(outermost(row))), (0, None))
    before = [token for token in row[:start] if token.kind != "&"]
    if not (opener and before and opener.kind in ("(", "[")):
        return _with_multiplier_after_colon(row)
    inside = [token for token in row[start + 1 : -1] if token.kind != "no bracket"]
    if before[-1].kind in OPERATORS | RELATIONS:
        return row
    is_apart = opener.gap == WIDE or before[-1].kind in (",", ".", ";", ":", "...")
    is_spaced = opener.gap or opener.span.start > before[-1].span.end
    name = _text(inside)
    # 1 (2a) is hardly a product, but x (2a) and x (0.5) may well be.
    is_label = (
        is_apart or (opener.gap and not name[-1:].isalpha()) or (is_spaced and name[:1] == "1")
    )
    is_worded = bool(re.match(r"[\u3040-\u9fff]", name))  # as (条件5) is
    if opener.kind == "(" and (is_worded or (NUMBER.fullmatch(name) and is_label)):
        tags.append(name)
        return before[:-1] if before[-1].kind == "..." else row[:start]
    if inside and all(token.kind in ("prose", "word", "link") for token in inside) and is_spaced:
        return [*row[:start], *(replace(token, kind="prose") for token in inside)]
    is_set_off = is_apart or (is_spaced and before[-1].kind == "digit")
    if is_set_off and has_relation(before) and _are_symbols(inside):
        return [*row[:start], replace(opener, kind="link", text="label"), *inside]
    return row


def _with_multiplier_after_colon(row: list[Token]) -> list[Token]:
    r"""Ax = b \quad : \lambda."""
    colon = max((k for k, token in outermost(row) if token.kind == ":"), default=0)
    is_label = colon and row[colon].gap and has_relation(row[:colon])
    if is_label and _are_symbols(row[colon + 1 :]):
        row[colon] = replace(row[colon], kind="link", text="label")
    return row


def _are_symbols(tokens: Sequence[Token]) -> bool:
    kinds = ("".join(f"{token.kind} " for token in part) for part in split(tokens, ","))
    return all(map(SYMBOL.fullmatch, kinds))
