"""Undo a slip of the pen: a sign, a number, a transpose, an index or a bracket."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from derive.checking.edits.places import (
    Edit,
    axes_of,
    bracketed,
    edit_of,
    places_in,
    with_factors,
)
from derive.errors import Span
from derive.semantics.notes.symbols import Symbols
from derive.semantics.notes.trees import (
    literal,
    number,
    op,
    symbol,
    unbracketed,
)
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Number,
    Op,
    Optimum,
    Reduce,
    args_of,
    is_op,
    plain_letter,
    walk,
)

OPPOSITES = {
    "max": "min",
    "min": "max",
    "argmax": "argmin",
    "argmin": "argmax",
    "sin": "cos",
    "cos": "sin",
}
TURNED = {"<=": ">=", "<": ">", "preceq": "succeq", "prec": "succ"}
TURNED |= {new: old for old, new in TURNED.items()}
TYPED = {"<=": r"\le", ">=": r"\ge", "<": "<", ">": ">"}


def slips_of_the_pen(node: Node, symbols: Symbols | None) -> Iterator[Edit]:
    """The likeliest first. With no `symbols`, any symbol may be a matrix."""
    places = list(places_in(node))
    nodes, terms = [p.node for p in places], [p.node for p in places if p.is_term]
    yield from (edit for each in nodes for edit in _opposites(each))
    yield from map(_sign, (term for term in terms if literal(term) != 0))
    yield from (edit for each in nodes for edit in _without_number(each))
    yield from (edit for each in nodes for edit in _numbers(each))
    for term in terms:
        yield from with_factors(term, [(number(2, term.span), "2")])
    reshaping = [edit for each in nodes for edit in _of_matrices(each, symbols)]
    yield from sorted(reshaping, key=lambda edit: edit.kind == "order")
    letters = [
        x
        for each in walk(node)
        for x in each.indices
        if symbols and x in symbols.running | symbols.bound
    ]
    yield from (
        edit
        for each in nodes
        for edit in _indices(each, list(dict.fromkeys(letters)), bool(symbols and symbols.shifted))
    )
    yield from (edit for each in nodes for edit in _operators(each))
    sizes = [
        (symbol(x, node.span), x) for x in sorted(symbols.sizes if symbols else ()) if len(x) == 1
    ]
    for term in terms:
        yield from with_factors(term, sizes)
    yield from (edit for each in nodes for edit in _brackets(each))


def _sign(term: Node) -> Edit:
    span, text = term.span, term.span.source.text
    if sized := re.search(r"\\(?:left|[bB]igg?l?)\s*$", text[max(0, span.start - 8) : span.start]):
        span = replace(span, start=span.start - len(sized[0]))
    before, typed = text[max(0, span.start - 12) : span.start].rstrip(), span.text
    is_first = (
        not before
        or before[-1] in "=({[&,$<>"
        or bool(re.search(r"\\(?:[lg]eq?|quad|\\)$|(?:matrix|cases)\}$", before))
    )
    if inner := args_of(term, "neg"):
        return edit_of("sign", term, inner[0], ("" if is_first else "+ ") + inner[0].span.text)
    if re.search(r"-\s*-$", before):
        span = replace(span, start=text.rindex("-", 0, span.start))
        return Edit("sign", term, op("neg", term), typed, span)
    if before.endswith("+"):
        span = replace(span, start=text.rindex("+", 0, span.start))
    typed = typed.removeprefix("+").strip()
    return Edit(
        "sign", term, op("neg", term), f"- ({typed})" if is_op(term, "+") else f"- {typed}", span
    )


def _opposites(node: Node) -> Iterator[Edit]:
    if isinstance(node, Chain) and node.ops[0] in TURNED and len(node.ops) == 1:
        sign, (left, right) = TURNED[node.ops[0]], node.parts
        between = Span(node.span.source, left.span.end, max(left.span.end, right.span.start))
        yield Edit(
            "direction",
            node,
            replace(node, ops=(sign,)),
            f" {TYPED.get(sign) or chr(92) + sign} ",
            between,
        )
    if isinstance(node, Op | Reduce | Optimum) and node.name in OPPOSITES:
        other = OPPOSITES[node.name]
        if word := re.search(node.name[-3:], node.span.text):
            span = replace(
                node.span, start=node.span.start + word.start(), end=node.span.start + word.end()
            )
        yield Edit(
            "function", node, replace(node, name=other), other[-3:], span if word else node.span
        )


def _without_number(node: Node) -> Iterator[Edit]:
    """Rather than with a factor, a divisor or a power of 1."""
    first, *rest = args_of(node, "*") or (node,)
    is_small = all(literal(each) in (1, 2) for each in args_of(unbracketed(first), "/") or (first,))
    if rest and is_small:
        text = node.span.source.text[rest[0].span.start : node.span.end]
        yield edit_of("factor", node, op("*", *rest), text)
    base, *second = args_of(node, "^", "/") or (node,)
    if second and literal(second[0]) == 2 and base.symbols:
        yield edit_of(
            "square" if is_op(node, "^") else "factor", node, op("(", base), bracketed(base)
        )


def _numbers(node: Node) -> Iterator[Edit]:
    if isinstance(node, Number) and node.value.is_Integer and node.value < 13:
        own = int(node.value)
        for value in dict.fromkeys([own - 1, own + 1, 2 * own, own // 2]):
            if value != own and value > 0:
                yield edit_of("number", node, number(value, node.span), str(value))


def _of_matrices(node: Node, symbols: Symbols | None) -> Iterator[Edit]:
    text, axes = node.span.text, axes_of(node, symbols)
    base, *power = args_of(node, "^") or (node,)
    is_raised = node.span.source.text.startswith("^", node.span.end)
    if inner := args_of(node, "T"):
        yield edit_of("transpose", node, inner[0], inner[0].span.text)
    elif (isinstance(node, Name) or is_op(node, "(", "call")) and max(axes) > 0:
        yield edit_of(
            "transpose",
            node,
            op("T", node),
            rf"{{{text}}}^\top" if "^" in text or is_raised else rf"{text}^\top",
        )
    if power and literal(power[0]) == -1:
        yield edit_of("inverse", node, base, base.span.text)
        yield edit_of("transpose", node, op("T", node), rf"({text})^\top")
    elif (isinstance(node, Name) or is_op(node, "(")) and max(axes) > 1:
        yield edit_of("inverse", node, op("^", node, number(-1, node.span)), f"{text}^{{-1}}")
    factors = args_of(node, "*") if max(axes) > 1 or axes.count(1) > 1 else ()
    for k, n in combinations(range(len(factors[:6])), 2):
        one, other = factors[k], factors[n]
        if n > k + 2 or not (max(axes_of(one, symbols)) and max(axes_of(other, symbols))):
            continue
        between = node.span.source.text[one.span.end : other.span.start]
        for first, second in [(other, one), *_with_moved_transpose(one, other)]:
            new = Op(
                node.span,
                "*",
                (*factors[:k], first, *factors[k + 1 : n], second, *factors[n + 1 :]),
            )
            yield Edit(
                "order",
                node,
                new,
                f"{_text(first)} {between} {_text(second)}",
                one.span.to(other.span),
            )


def _with_moved_transpose(one: Node, other: Node) -> Iterator[tuple[Node, Node]]:
    if is_op(one, "T") != is_op(other, "T"):
        first, second = ((args_of(e, "T") or (op("T", e),))[0] for e in (one, other))
        yield from ((first, second), (second, first))


def _text(node: Node) -> str:
    is_new = is_op(node, "T") and node.span == node.children[0].span
    return node.span.text + (r"^\top" if is_new else "")


def _indices(node: Node, letters: Sequence[str], may_shift: bool) -> Iterator[Edit]:
    if (
        isinstance(node, Reduce)
        and node.over
        and node.over[0].first
        and literal(node.over[0].first) == 2
    ):
        first = node.over[0].first
        yield edit_of("index", first, number(1, first.span), "1")
    if not isinstance(node, Name):
        return
    for k, part in enumerate(node.subscripts):
        others: list[tuple[Node, str]] = [
            (symbol(x, part.span), x) for x in letters if x != plain_letter(part)
        ]
        if isinstance(part, Number):
            others = [
                (number(part.value + d, part.span), str(part.value + d))
                for d in (1, -1)
                if part.value + d >= 0
            ]
        elif plain_letter(part) and may_shift:
            others += [
                (op("+", part, number(d, part.span)), f"{part.span.text}{d:+}") for d in (-1, 1)
            ]
        is_bare = part.span.source.text.endswith(("_", "^"), 0, part.span.start)
        for new, text in others:
            subscripts = (*node.subscripts[:k], new, *node.subscripts[k + 1 :])
            yield Edit(
                "index",
                node,
                replace(node, subscripts=subscripts),
                f"{{{text}}}" if text[1:] and is_bare else text,
                part.span,
            )
    if len(node.subscripts) > 1 and all(map(plain_letter, node.subscripts[-2:])):
        *rest, one, other = node.subscripts
        new = replace(node, subscripts=(*rest, other, one))
        text = node.span.source.text
        low, high = sorted((one.span, other.span), key=lambda span: span.start)
        yield Edit(
            "index", node, new, high.text + text[low.end : high.start] + low.text, low.to(high)
        )


def _operators(node: Node) -> Iterator[Edit]:
    text = node.span.text
    head, *rows = args_of(node, "P") or (node,)
    if rows and len(rows[0].children) == len(rows[1].children) == 1:
        asked, given = (row.children[0].span.text for row in rows[:2])
        turned = op("P", head, rows[1], rows[0], rows[2])
        yield edit_of("condition", node, turned, rf"{head.span.text}({given} \mid {asked})")
    if parts := args_of(node, "/"):
        typed = rf"\frac{{{parts[1].span.text}}}{{{parts[0].span.text}}}"
        yield edit_of("quotient", node, op("/", *parts[::-1]), typed)
    if isinstance(node, Name) or is_op(node, "(", "||", "call"):
        typed = f"{{{text}}}^2" if "^" in text and isinstance(node, Name) else f"{text}^2"
        yield edit_of("square", node, op("^", node, number(2, node.span)), typed)


def _brackets(node: Node) -> Iterator[Edit]:
    """The last term inside a bracket or a function belongs after it."""
    inside = args_of(node, "call")[1:] or args_of(node, "(", "|", "log", "exp", "ln")
    terms = args_of(unbracketed(inside[0]), "+") if len(inside) == 1 else ()
    if terms and isinstance(node, Op):
        rest = op("+", *terms[:-1]) if terms[2:] else terms[0]
        new = op("(", op("+", replace(node, args=(*node.args[:-1], rest)), terms[-1]))
        text, start = node.span.text, node.span.start
        cut, end = terms[-2].span.end - start, terms[-1].span.end - start
        yield edit_of("bracket", node, new, f"({text[:cut]}{text[end:]}{text[cut:end]})")
