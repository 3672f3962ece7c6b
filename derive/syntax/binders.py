"""The indices that the text under a sum or a maximum binds, and the conditions on them."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from sympy import S

from derive.errors import Span
from derive.syntax.nodes import (
    Chain,
    Node,
    Number,
    Quantifier,
    args_of,
    index_letters,
    plain_letter,
    walk,
)

if TYPE_CHECKING:
    pass


def binders_of(
    items: list[Node], last: Node | None, body: Node
) -> tuple[tuple[Quantifier, ...], tuple[Chain, ...]] | None:
    """The indices that the text under a sum introduces, and the conditions on them."""
    over: list[Quantifier] = []
    conditions: list[Chain] = []
    spans: list[Span] = []  # of the conditions
    for item in items:
        bound = [letter for quantifier in over for letter in quantifier.letters]
        letters = tuple(map(plain_letter, args_of(item, "*") or (item,)))
        if isinstance(item, Quantifier):
            over.append(item)
        elif all(letters) and conditions and conditions[-1].ops == ("!=",):  # k != i, j
            conditions.append(replace(conditions[-1], parts=(conditions[-1].parts[0], item)))
        elif all(letters):
            over.append(Quantifier(item.span, letters, last and Number(item.span, S.One), last))
        elif not isinstance(item, Chain):
            return None
        elif stated := range_in(item):
            over.append(stated)
        elif item.ops == ("=",) and plain_letter(item.parts[0]) not in ("", *bound):
            over.append(Quantifier(item.span, (plain_letter(item.parts[0]),), item.parts[1], last))
        elif introduced := introduced_by(item):
            new = tuple(letter for letter in introduced if letter not in bound)
            end = None if item.ops[0] == "!=" else last  # all others, wherever they start
            before = item.span.source.text[items[0].span.end : item.span.start]
            has_colon = re.search(r"[:|]|\\mid|\\colon", before)
            is_filter = over and (has_colon or over[-1].span not in spans)  # j : (i, j) in E
            if new and not is_filter:
                over.append(Quantifier(item.span, new, end and Number(item.span, S.One), end))
            spans.append(item.span)
            conditions.append(item)
        else:
            return None
    if not items and (letters := tuple(unbound_letters(body)[:1])):
        over.append(Quantifier(body.span, letters, last and Number(body.span, S.One), last))
    return tuple(over), tuple(conditions)


def introduced_by(condition: Chain) -> list[str]:
    """The indices that `i in S`, `(i, j) in E`, `j < i`, `y_i = 1` or `1 <= i < j <= n` runs."""
    first = condition.parts[0]
    if len(condition.ops) > 1:
        return list(filter(None, map(plain_letter, condition.parts[1:-1])))
    letters = [plain_letter(each) for each in args_of(first, "(", "{", "*") or (first,)]
    return letters if all(letters) else index_letters(first)


def unbound_letters(node: Node) -> list[str]:
    """The letters in its subscripts that no sum inside it binds."""
    inner = {x for each in walk(node) if isinstance(each, Quantifier) for x in each.letters}
    return [letter for letter in index_letters(node) if letter not in inner]


def range_in(chain: Chain) -> Quantifier | None:
    """1 <= i <= m, as a range."""
    if chain.ops != ("<=", "<=") or not isinstance(chain.parts[0], Number):
        return None
    letter = plain_letter(chain.parts[1])
    return Quantifier(chain.span, (letter,), chain.parts[0], chain.parts[2]) if letter else None
