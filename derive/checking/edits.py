"""The small changes to a formula's text that might mend it, the likeliest first."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

from derive.checking.outcomes import Edit
from derive.errors import Span
from derive.problem import Spelling
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Number,
    Op,
    Quantifier,
    Reduce,
    args_of,
    children,
    index_letters,
    is_op,
    plain_letter,
)

TURNED = {r"\le": r"\ge", r"\leq": r"\geq", r"\leqslant": r"\geqslant", r"\preceq": r"\succeq"}
TURNED |= {"<": ">", "≤": "≥", r"\lt": r"\gt", r"\min": r"\max"}
TURNED |= {other: one for one, other in TURNED.items()}
SIZING = re.compile(r"\\(?:left|[bB]igg?l?)\s*$")


def whole(span: Span) -> Span:
    r"""With the \left in front of its first bracket."""
    sizing = SIZING.search(span.source.text, max(0, span.start - 12), span.start)
    return Span(span.source, sizing.start(), span.end) if sizing else span


def edits(parts: Sequence[Node], names: Sequence[str]) -> Iterator[Edit]:
    """`names` are symbols that may be missing, with # for an index."""
    nodes = [each for part in parts for each in _typed(part)]
    terms = list(dict.fromkeys((t.span, t) for part in parts for t in _terms(part)))
    stages = (
        _late_starts(nodes),
        _signs(parts, [term for _, term in terms]),
        _relations(parts),
        _numbers(nodes),
        _indices([*nodes, *(by for n in nodes if isinstance(n, Derivative) for by in n.by)], names),
        _transposes(nodes),
        _symbols(nodes, names, alike=True),
        _deletions(nodes),
        _symbols(nodes, names, alike=False),
        _insertions([term for _, term in terms], nodes, names),
    )
    yield from dict.fromkeys(itertools.chain(*stages))


def _typed(node: Node) -> Iterator[Node]:
    """The nodes that can be mistyped. What a derivative is taken of or by is as meant."""
    yield node
    if not isinstance(node, Derivative):
        for child in children(node):
            yield from _typed(child)


def _terms(node: Node, is_term: bool = True) -> Iterator[Node]:
    if is_op(node, "+") or isinstance(node, Chain):
        for child in children(node):
            yield from _terms(child)
        return
    if is_term:
        yield node
    if not isinstance(node, Derivative | Name | Quantifier):
        opens = not isinstance(node, Op | Reduce) or node.name in (
            "(",
            "[",
            "{",
            "exp",
            "max",
            "and",
        )
        for child in children(node):
            yield from _terms(child, opens and not is_op(child, "and"))


def _at(span: Span, start: int, end: int) -> Span:
    return Span(span.source, start, end)


def _sign_of(term: Node) -> Span:
    """The sign in front of a term, which is empty if none is typed."""
    span = whole(term.span)
    if span.text[:1] in "-−":
        return _at(span, span.start, span.start + 1)
    plus = re.compile(r"\+[\s&]*$").search(span.source.text, max(0, span.start - 9), span.start)
    return _at(span, plus.start(), plus.start() + 1) if plus else _at(span, span.start, span.start)


def _signs(parts: Sequence[Node], terms: Sequence[Node]) -> Iterator[Edit]:
    later = {t.span for part in parts for n in _typed(part) for t in args_of(n, "+")[1:]}
    for term in (term for term in terms if not (isinstance(term, Derivative) and term in parts)):
        sign = _sign_of(term)
        if not (isinstance(term, Number) and term.value == 0):
            yield Edit(sign, "-" if sign.text in "+" else "+" * (term.span in later), "a sign")
    for part in (part for part in parts if is_op(part, "+")):
        yield Edit(whole(part.span), f"-\\left({whole(part.span).text}\\right)", "a sign")


def _relations(parts: Sequence[Node]) -> Iterator[Edit]:
    region = parts[0].span
    for part in parts:
        region = region.to(part.span)
    for found in re.compile(r"\\[A-Za-z]+|[<>≤≥]").finditer(
        region.source.text, region.start, region.end
    ):
        if found[0] in TURNED:
            yield Edit(_at(region, *found.span()), TURNED[found[0]], "a direction")


def _late_starts(nodes: Sequence[Node]) -> Iterator[Edit]:
    for first in (node.first for node in nodes if isinstance(node, Quantifier)):
        if isinstance(first, Number) and first.value > 1:
            yield Edit(first.span, "1", "a bound")


def _numbers(nodes: Sequence[Node]) -> Iterator[Edit]:
    limits = {
        end.span for n in nodes if isinstance(n, Quantifier) for end in (n.first, n.last) if end
    }
    scripts = {
        s.span for n in nodes for s in (*args_of(n, "||")[1:], *getattr(n, "subscripts", ()))
    }
    factors = {factor.span for n in nodes for factor in args_of(n, "*", "/", "cdot", "^")}
    for node in nodes:
        if (
            isinstance(node, Number)
            and node.span not in scripts | limits
            and node.span.text.strip("{}").isdigit()
        ):
            values = (node.value / 2, node.value * 2, 1, 2, node.value - 1, node.value + 1)
            least = int(node.span in factors)
            for value in (v for v in values if v == int(v) and v >= least and v != node.value):
                yield Edit(
                    node.span, f"{{{value}}}" if "{" in node.span.text else str(value), "a number"
                )
        if isinstance(node, Quantifier) and is_op(node.last, "+") and node.last:
            yield Edit(node.last.span, args_of(node.last, "+")[0].span.text, "a bound")


def _indices(nodes: Sequence[Node], names: Sequence[str]) -> Iterator[Edit]:
    letters = list(dict.fromkeys(x for node in nodes for x in index_letters(node)))
    letters += [
        x for n in nodes if isinstance(n, Quantifier) for x in n.letters if x not in letters
    ]
    for name in (node for node in nodes if isinstance(node, Name)):
        own = sorted((s for s in name.subscripts if plain_letter(s)), key=lambda s: s.span.start)
        for script, letter in itertools.product(own, letters if len(letters) > 1 else ()):
            if letter != plain_letter(script) and len(script.span.text) == 1:
                yield Edit(script.span, letter, "an index")
        if len(own) == 2:
            first, second = (script.span for script in own)
            between = first.source.text[first.end : second.start]
            yield Edit(first.to(second), second.text + between + first.text, "an index")
    for node in (n for n in nodes if isinstance(n, Name) and not n.subscripts):
        for letter in letters * (f"{node.spelling.latex}_#" in names):
            yield Edit(_at(node.span, node.span.end, node.span.end), f"_{letter} ", "an index")
    ends = [n.last for n in nodes if isinstance(n, Quantifier) and isinstance(n.last, Name)]
    for end, other in itertools.permutations(ends, 2):
        if end != other:
            yield Edit(end.span, other.span.text, "a bound")


def _transposes(nodes: Sequence[Node]) -> Iterator[Edit]:
    turned = [node for node in nodes if is_op(node, "T", "prime")]
    marks = [n.span.source.text[args_of(n, "T", "prime")[0].span.end : n.span.end] for n in turned]
    mark = next((m for m in marks if m[:1] in ("^", "'", "\\")), "^T")
    for front, last in (p for node in nodes for p in itertools.pairwise(args_of(node, "*"))):
        if isinstance(front, Name) and last in turned:
            both = front.span.to(args_of(last, "T", "prime")[0].span)
            yield Edit(both, f"({both.text})", "a transpose")
    for node, own in zip(turned, marks, strict=True):
        yield Edit(_at(node.span, node.span.end - len(own), node.span.end), " ", "a transpose")
    inside = {args_of(node, "T", "prime")[0].span for node in turned}
    for node in (f for n in nodes for f in args_of(n, "*") if f.span not in inside):
        if (isinstance(node, Name) and not node.raised) or is_op(node, "("):
            yield Edit(_at(node.span, node.span.end, node.span.end), mark + " ", "a transpose")


def _deletions(nodes: Sequence[Node]) -> Iterator[Edit]:
    for node in nodes:
        for factor, following in itertools.pairwise((*args_of(node, "*"), None)):
            is_call = len(args_of(following, "(")) > 1
            if factor and (isinstance(factor, Name | Number) or is_op(factor, "/")) and not is_call:
                yield Edit(factor.span, "", "a factor")
        for factor in args_of(node, "*")[:-1]:
            if isinstance(factor, Name) and not factor.subscripts:
                yield Edit(factor.span, f"\\frac{{1}}{{{factor.span.text}}}", "a factor")
        if is_op(node, "^"):
            base = args_of(node, "^")[0].span
            yield Edit(_at(base, base.end, node.span.end), "", "a power")
        if is_op(node, "/"):
            above, below = (whole(arg.span).text for arg in args_of(node, "/"))
            yield Edit(node.span, f"\\frac{{{below}}}{{{above}}}", "a factor")
            yield Edit(node.span, above, "a factor")
        for term in args_of(node, "+"):
            yield Edit(_sign_of(term).to(term.span), "", "a term too many")


def _symbols(nodes: Sequence[Node], names: Sequence[str], alike: bool) -> Iterator[Edit]:
    """`alike` ones differ by a hat or a star only."""
    scripts = {s.span for n in nodes for s in getattr(n, "subscripts", ())}
    own = [n for n in nodes if isinstance(n, Name) and n.span not in scripts]
    for node, name in itertools.product(own, names):
        index = "".join(map(plain_letter, node.subscripts))
        is_other = name.partition("_#")[0] != node.spelling.latex
        is_alike = Spelling(node.spelling.letter).latex in re.findall(r"\\?[A-Za-z]+", name)
        if len(index) == name.count("#") and is_other and is_alike == alike:
            yield Edit(node.span, name.replace("#", index) + " ", "a symbol")


def _insertions(
    terms: Sequence[Node], nodes: Sequence[Node], names: Sequence[str]
) -> Iterator[Edit]:
    bare = [(args_of(term, "neg") or (term,))[0] for term in terms]
    places = [
        whole(each.span) for each in bare if not (isinstance(each, Number) and each.value == 0)
    ]
    below = [args_of(node, "/")[1].span for node in nodes if is_op(node, "/")]
    scalars = [name for name in names if "#" not in name]
    for factor in ("2", r"\frac{1}{2}", *scalars, *(rf"\frac{{1}}{{{name}}}" for name in scalars)):
        for span in below * (not factor.startswith(r"\frac")):
            yield Edit(
                span,
                f"{{{factor} {span.text}}}" if _is_lone(span) else f"{factor} {span.text}",
                "a factor",
            )
        for span in places:
            text = factor + " " if span.text != "1" else factor
            yield Edit(
                _at(span, span.start, span.start if span.text != "1" else span.end),
                text,
                "a factor",
            )
        if factor == r"\frac{1}{2}":
            yield from _indexed_factors(nodes, names)
    for node in (n for n in nodes if isinstance(n, Name) or is_op(n, "(", "||")):
        if not isinstance(node, Name) or node.spelling.latex + "_#" * len(node.subscripts) in names:
            yield Edit(_at(node.span, node.span.end, node.span.end), "^2", "a power")
    for span in places:
        yield from [Edit(_at(span, span.end, span.end), " I", "a missing identity")] * (
            span.text in scalars
        )


def _is_lone(span: Span) -> bool:
    r"""As the 2 of \frac12, which has no braces."""
    return not span.source.text[: span.start].rstrip().endswith("{")


def _indexed_factors(nodes: Sequence[Node], names: Sequence[str]) -> Iterator[Edit]:
    seen = set()
    products = (
        args_of(n, "*") or ((n.body,) if isinstance(n, Reduce) else args_of(n, "+")) for n in nodes
    )
    for k, factors in enumerate(products):
        for factor in (f for f in factors if isinstance(f, Name) and len(f.subscripts) == 1):
            index = plain_letter(factor.subscripts[0])
            if (k, index) not in seen:
                seen.add((k, index))
                end = _at(factor.span, factor.span.end, factor.span.end)
                for name in (name for name in names if "#" in name):
                    yield Edit(end, " " + name.replace("#", index), "a missing factor")
