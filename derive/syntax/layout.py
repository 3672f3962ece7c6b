"""Undo a formula's layout: environments, wrapped cells, stacked limits and set-builder braces."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace

from derive.syntax.cursor import Cursor, matching, outermost, span_of, split
from derive.syntax.repairs import repaired
from derive.syntax.scanner import WIDE, Token
from derive.syntax.vocabulary import RELATIONS

ROW = "\\\\"
WITH_ARGUMENT = ("array", "alignat", "alignedat", "subarray", "IEEEeqnarray")
BEFORE_A_LIST = (ROW, "&", "link", "prose", "implies", "iff", ",", ":", ".")


def flattened(tokens: Sequence[Token]) -> list[Token]:
    """Rows of plain tokens, in which only cases and matrices remain environments."""
    rows = _rows(_unstacked(_braced_lists(repaired(list(tokens)))))
    return _set_builder(_without_reasons(_unwrapped(_with_asides(_with_tags(rows)))))


def has_relation(tokens: Sequence[Token]) -> bool:
    return any(token.kind in RELATIONS for _, token in outermost(tokens))


def _braced_lists(tokens: list[Token]) -> list[Token]:
    r"""\left\{ rows \right. is the environment cases, and \left. f \right| is (f)|."""
    opened, bars = [], []
    for position, token in enumerate(tokens):
        if token.side > 0 and token.text.startswith(("\\{", r"\lbrace", ".", "(", "[", r"\|", "|")):
            opened.append(position)
        elif token.side < 0 and opened:
            start = opened.pop()
            if tokens[start].kind == "\\{" and token.kind == "no bracket":
                tokens[start] = replace(tokens[start], kind="begin", text="cases")
                tokens[position] = replace(token, kind="end", text="cases")
            elif (
                tokens[start].kind == "no bracket" and token.kind == "|" and tokens[position + 1 :]
            ):
                tokens[start] = replace(tokens[start], kind="(")
                bars.append(position)
    for position in reversed(bars):
        tokens.insert(position, replace(tokens[position], kind=")"))
    return tokens


def _unstacked(tokens: list[Token]) -> list[Token]:
    r"""\underset{x}{\min} is \min_{x}; a remark over or under anything else is dropped."""
    if not tokens:
        return []
    cursor, result = Cursor(tokens, tokens[0].span), []
    while not cursor.at("nothing"):
        token = cursor.take()
        if token.kind not in (r"\underset", r"\overset", r"\stackrel"):
            result.append(token)
            continue
        remark, base = cursor.argument(), _unstacked(list(cursor.argument()))
        bare = [each for each in base if each.kind not in ("{", "}", "font")]
        if bare and bare[0].kind in ("optimum", "sum", "prod"):
            script = "_" if token.kind == r"\underset" else "^"
            marks = [replace(token, kind=kind) for kind in (script, "{", "}")]
            base = [*(bare if len(bare) <= 2 else base), *marks[:2], *remark, marks[2]]
        elif "def" in "".join(each.text for each in remark).lower().replace("delta", "def"):
            base = [replace(each, kind=":=") if each.kind == "=" else each for each in base]
        result += base
    return _bare_operators(result)


def _bare_operators(tokens: list[Token]) -> list[Token]:
    r"""{\min}_x and \mathop{\arg\min}_x lose their braces."""
    result: list[Token] = []
    for token in tokens:
        result.append(token)
        for count in 1, 2:
            kinds = [each.kind for each in result[-count - 2 :]]
            if kinds in (["{", *[kind] * count, "}"] for kind in ("optimum", "sum", "function")):
                start = -count - 2 - (len(result) > count + 2 and result[-count - 3].kind == "font")
                if len(result) == count + 2 or result[-count - 3].kind not in ("_", "^"):
                    result[start:] = result[-count - 1 : -1]
    return result


def _rows(tokens: list[Token]) -> list[Token]:
    if not tokens:
        return []
    cursor = Cursor(tokens, tokens[0].span)
    result: list[Token] = []
    kept: list[bool] = []
    while not cursor.at("nothing"):
        token = cursor.take()
        if token.kind == "begin":
            previous = next((each.kind for each in reversed(result) if each.kind != "&"), ROW)
            is_value = token.text.endswith("cases") and previous not in BEFORE_A_LIST
            cells = list(itertools.takewhile(lambda t: t.kind != "end", tokens[cursor.position :]))
            is_fenced = bool(result) and result[-1].kind in ("(", "[", "|", "||")
            is_matrix = "matrix" in token.text or (is_fenced and token.text in ("array", "aligned"))
            # A matrix with no brackets, or with relations in it, only lays out statements.
            is_list = has_relation(cells) or (token.text == "matrix" and previous == ROW)
            kept.append(is_value or (is_matrix and (any(kept) or not is_list)))
            if cursor.at("[") and cursor.peek(2).kind == "]" and cursor.peek(1).text in "tbc":
                cursor.bracketed()
            if token.text in WITH_ARGUMENT:
                cursor.argument()
            token = replace(token, text="cases") if is_value else token
        if token.kind in ("begin", "end"):
            stays = kept[-1] if token.kind == "begin" else bool(kept) and kept.pop()
            token = token if stays else replace(token, kind=ROW)
        result.append(token)
    return result


def _unwrapped(tokens: list[Token]) -> list[Token]:
    """Braces around a whole cell, or around a whole relation, only group for TeX."""
    dropped: set[int] = set()
    for start, token in enumerate(tokens):
        if token.kind != "{":
            continue
        before = tokens[start - 1].kind if start else ROW
        if before not in (*BEFORE_A_LIST, "begin") and start - 1 not in dropped:
            continue
        end = matching(tokens, start)
        inside = tokens[start + 1 : end]
        after = tokens[end + 1].kind if end + 1 < len(tokens) else ROW
        fills_cell = after in (ROW, "&", "end", "tag") or end + 1 in dropped
        is_quotient = any(each.kind in ("over", "choose") for _, each in outermost(inside))
        if not is_quotient and (fills_cell or has_relation(inside)):
            dropped |= {start, end}
            tokens[start + 1] = replace(tokens[start + 1], gap=token.gap)
    return [token for position, token in enumerate(tokens) if position not in dropped]


def _with_tags(tokens: list[Token]) -> list[Token]:
    """A number in brackets, alone in the last cell after a statement, is the row's tag."""
    changed: dict[int, list[Token]] = {}
    for start, token in outermost(tokens):
        if token.kind == "&" and start and [t.kind for t in tokens[start + 1 : start + 2]] == ["("]:
            end = matching(tokens, start + 1)
            inside, after = tokens[start + 2 : end], tokens[end + 1 : end + 2]
            is_alone = all(t.kind == ROW for t in after) and {t.kind for t in inside} == {"digit"}
            if is_alone and tokens[start - 1].kind not in (*RELATIONS, ROW, "+", "-"):
                changed |= {k: [] for k in range(start, end + 1)}
                changed[start] = [replace(inside[0], kind="tag", text=span_of(inside).text)]
    return [each for k, token in enumerate(tokens) for each in changed.get(k, [token])]


def _with_asides(tokens: list[Token]) -> list[Token]:
    r"""The condition in `... \qquad (C > 0)` is a statement of its own."""
    changed: dict[int, list[Token]] = {}
    for start, token in outermost(tokens):
        braces = int(token.kind == "{")
        if token.gap == WIDE and [t.kind for t in tokens[start + braces :][:1]] == ["("]:
            end = matching(tokens, start + braces)
            inside, after = tokens[start + braces + 1 : end], tokens[end + braces + 1 :][:1]
            is_last = all(t.kind in (ROW, ".", ",", "tag") for t in after)
            if is_last and has_relation(inside) and inside[0].kind not in (*RELATIONS, "because"):
                changed |= {k: [] for k in (start + braces, end, end + braces)}
                changed[start] = [replace(token, kind=",")]
    return [each for k, token in enumerate(tokens) for each in changed.get(k, [token])]


def _without_reasons(tokens: list[Token]) -> list[Token]:
    r"""A \because that interrupts a chain, or follows a statement in its row, is a remark."""
    if not any(token.kind == "because" for token in tokens):
        return tokens
    rows = [list(row) for row in split(tokens, ROW)]
    firsts = [next((t.kind for t in row if t.kind != "&"), "") for row in rows]
    result: list[Token] = []
    for row, first, following in zip(rows, firsts, [*firsts[1:], ""], strict=True):
        start = next((k for k, token in outermost(row) if token.kind == "because"), len(row))
        opens = first == "because" and (following not in RELATIONS or not has_relation(result))
        result += row[start + 1 :] if opens else row[:start]
        result += [replace(row[-1], kind=ROW)] if row else []
    return result


def _set_builder(tokens: list[Token]) -> list[Token]:
    r"""\min \{ f(x) : constraints \}."""
    if not any(token.kind == "optimum" for _, token in outermost(tokens)):
        return tokens
    for start, token in outermost(tokens):
        if token.kind == "\\{":
            end = matching(tokens, start)
            inside = tokens[start + 1 : end]
            is_side = any(each.kind in RELATIONS | {"+"} for each in _after(tokens, end)[:1])
            if (bar := separator_in(inside)) and ends_with_optimum(tokens[:start]) and not is_side:
                inside[bar] = replace(inside[bar], kind="link", text="subject to")
                return [*tokens[:start], *inside, *tokens[end + 1 :]]
    return tokens


def _after(tokens: Sequence[Token], end: int) -> list[Token]:
    return [each for each in tokens[end + 1 :] if each.kind not in ("&", ROW, "\\\\")]


def ends_with_optimum(tokens: Sequence[Token]) -> bool:
    r"""Whether the tokens end with \min or \min_{...}."""
    kinds = [token.kind for _, token in outermost(tokens) if token.kind != "&"]
    is_label = kinds[-2:-1] in (["_"], ["^"])
    return ("optimum" in kinds[-1:] and not is_label) or kinds[-3:-1] == ["optimum", "_"]


def separator_in(tokens: Sequence[Token]) -> int:
    r"""The place of the colon or bar in the braces of \{x : conditions\}, or 0."""
    outside = list(outermost(tokens))
    cuts = [k for k, t in outside if t.kind == ":" or t.text in (r"\mid", "subject to")]
    cuts = cuts or [k for k, each in outside if each.kind == "|"][:1]
    return cuts[0] if cuts and has_relation(tokens[cuts[0] :]) else 0
