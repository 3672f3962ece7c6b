"""Typeset a formula of the user's from its syntax tree, so that none of its LaTeX is passed on."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise, takewhile
from typing import Any

from derive.documents import Document, FormulaSpan
from derive.errors import Source, Span
from derive.syntax import nodes
from derive.syntax.clauses import parse_formula
from derive.syntax.nodes import Node, Op
from derive_reports import formula as tree
from derive_reports.formula import MathNode, Operator, Part, Words, fenced, joined, row, script
from derive_reports.glyphs import ACCENTS, BOXED, BRACKETS, SIGNS

LINKS: dict[str, tuple[Part, ...]] = {
    "": (",", "quad"),
    "forall": (",", "quad"),
    "implies": ("=>",),
    "iff": ("<=>",),
}
RAISED: dict[str, Part] = {"T": "top", "prime": "prime"}
MARKS = {"*": "*", "'": "prime", "+": "+", "-": "-"}
BAR = re.compile(r"\||\\(?:mid|vert)\b")
WORDS = ("log", "ln", "exp", "sin", "cos", "tan", "tanh", "tr", "det", "diag", "sign", "max", "min")


class _Unsupported(Exception):
    """The formula is shown as it was typed."""


def typeset(latex: str, macros: Mapping[str, Any]) -> MathNode | None:
    """None if some part cannot be read, or has no sign here."""
    source = Source("formula", latex)
    span = Span(source, 0, len(latex))
    parts: list[Part] = []
    try:
        parsed = parse_formula(Document(source, latex, (), macros), FormulaSpan(span, span, True))
        for clause in parsed.clauses:
            link = LINKS.get(clause.link, ("quad", Words(clause.link), "quad"))
            parts += [*(link if parts else ()), _node(clause.node)]
    except _Unsupported:
        return None
    return row(*parts) if parts else None


def marked(written: MathNode, mended: MathNode) -> tuple[MathNode, MathNode]:
    """Each with a box around the items in which it differs from the other."""
    one, other = tree.items(written), tree.items(mended)
    start = _shared(one, other)
    end = _shared(one[start:][::-1], other[start:][::-1])
    if min(len(one), len(other)) == start + end:  # something is lost, so box its neighbour too
        start, end = (start, end - 1) if end else (max(0, start - 1), end)

    def boxed(own: tuple[MathNode, ...]) -> MathNode:
        stop = len(own) - end
        return row(*own[:start], tree.Accent(row(*own[start:stop]), BOXED), *own[stop:])

    return boxed(one), boxed(other)


def _shared(one: tuple[MathNode, ...], other: tuple[MathNode, ...]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))


def _sign(name: str) -> MathNode:
    if name not in SIGNS:
        raise _Unsupported
    return tree.Sign(name)


def _node(node: Node) -> MathNode:
    match node:
        case nodes.Number():
            return tree.Number(str(node.value if node.value.is_Integer else float(node.value)))
        case nodes.Name():
            return _name(node)
        case nodes.Chain():
            links = (row(_sign(sign), _node(right)) for _, sign, right in node.links())
            return row(_node(node.parts[0]), *links)
        case nodes.Quantifier(letters=letters, first=first, last=last):
            ends = ("=", _node(first), ",", "dots", ",", _node(last)) if first and last else ()
            return row(*([] if ends else ["forall"]), joined(letters), *ends)
        case nodes.Reduce(name="sum" | "prod" | "max" | "min"):
            return _reduction(node)
        case nodes.Optimum():
            under = joined(map(_node, node.under)) if node.under else None
            return row(script(Operator(node.name), under), _node(node.body))
        case nodes.Derivative():
            return _derivative(node)
        case nodes.Piecewise():
            tests = (
                joined(map(_node, t.args)) if t.args else Words("otherwise")
                for t in node.conditions
            )
            return tree.Cases(tuple(zip(map(_node, node.values), tests, strict=True)))
        case Op():
            return _operator(node)
    raise _Unsupported


def _name(name: nodes.Name) -> MathNode:
    spelling, indices = name.spelling, [*map(_node, name.subscripts)]
    base: MathNode = tree.Letter(spelling.letter, "" if spelling.font == "vec" else spelling.font)
    for accent in filter(None, (spelling.accent, "vec" if spelling.font == "vec" else "")):
        if accent not in ACCENTS:
            raise _Unsupported
        base = tree.Accent(base, accent)
    above: list[Part] = [MARKS.get(mark, "*") for mark in spelling.mark]
    if name.raised:
        above.append(fenced(indices.pop(0)))
    if spelling.label:
        (above if spelling.high else indices).insert(0, Words(spelling.label))
    return script(base, joined(indices) if indices else None, row(*above) if above else None)


def _reduction(node: nodes.Reduce) -> MathNode:
    starts = (
        row(joined(q.letters), *(("=", _node(q.first)) if q.first else ())) for q in node.over
    )
    under = [*starts, *map(_node, node.conditions)]
    last = next((_node(each.last) for each in node.over if each.last), None)
    return row(
        script(Operator(node.name), joined(under) if under else None, last), _node(node.body)
    )


def _derivative(node: nodes.Derivative) -> MathNode:
    body, order = _node(node.body), max(node.order, len(node.by))
    if not node.by or "nabla" in node.span.text[:16]:
        under = joined(map(_node, node.by)) if node.by else None
        return row(script("nabla", under, node.order if node.order > 1 else None), body)
    above = script("partial", None, order if order > 1 else None)
    below = row(*(row("partial", _node(each)) for each in node.by))
    if len(node.body.descendants) > 5:
        return row(tree.fraction(above, below), body)
    return tree.fraction(row(above, body), below)


def _separators(bracket: Op) -> Iterator[MathNode]:
    """As they were typed: the tree keeps no difference between p(a, b) and p(a | b)."""
    for one, other in pairwise(bracket.args):
        gap = re.sub(r"\\[;,]", "", bracket.span.source.text[one.span.end : other.span.start])
        bars = BAR.findall(gap)
        if bars[1:] or r"\|" in gap or not (bars or "," in gap or ";" in gap):
            raise _Unsupported
        yield _sign("mid" if bars else ";" if ";" in gap else ",")


def _operator(node: Op) -> MathNode:
    name = node.name
    if name == "matrix":
        if r"\begin" not in node.span.text and BAR.search(node.span.text):
            raise _Unsupported  # it may be the [Y | X] of an expectation
        return tree.Matrix(tuple(tuple(map(_node, each.children)) for each in node.args))
    if name in ("infty", "...", ":"):
        return _sign(name.replace("...", "dots"))
    parts = [*map(_node, node.args)]
    if name == "+":
        signed = (
            p if nodes.is_op(a, "neg") else row("+", p)
            for a, p in zip(node.args, parts, strict=True)
        )
        return row(parts[0], *[*signed][1:])
    if name in ("neg", "partial", "*"):
        return row(*{"neg": ["-"], "partial": ["partial"], "*": []}[name], *parts)
    if name in ("cdot", "times"):
        return joined(parts, name)
    if name in ("/", "sqrt"):
        return tree.fraction(*parts) if name == "/" else tree.Root(parts[0])
    if name in ("^", *RAISED):
        return script(parts[0], None, RAISED.get(name) or parts[1])
    if name in ("|", "||", "pick"):
        base = parts[0] if name == "pick" else fenced(parts[0], name)
        return script(base, joined(parts[1:]) if parts[1:] else None)
    if name in BRACKETS or name == "inner":
        rest = (each for pair in zip(_separators(node), parts[1:], strict=True) for each in pair)
        return fenced(row(*parts[:1], *rest), name.replace("inner", "<"))
    if name in WORDS:
        is_bare = isinstance(node.args[0], nodes.Name) or nodes.is_op(node.args[0], "(", "[", "|")
        return row(Operator(name), parts[0] if is_bare and not parts[1:] else fenced(joined(parts)))
    raise _Unsupported
