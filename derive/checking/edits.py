"""The slips that authors make, undone: each formula that differs from a link by one small edit."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from sympy import Integer, Rational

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
    index_letters,
    is_op,
    names_in,
    plain_letter,
    rebuild,
    walk,
)

OTHER = {"max": "min", "min": "max", "sin": "cos", "cos": "sin"}
TURNED = {"<=": r"\ge", ">=": r"\le", "<": ">", ">": "<"}


@dataclass(frozen=True)
class Edit:
    """`new` in the place of `old`, which is `text` in the place of `span`."""

    kind: str  # such as "a sign"
    old: Node
    new: Node
    text: str
    span: Span

    def applied(self, node: Node) -> Node:
        if node is self.old:
            return self.new
        is_above = any(each is self.old for each in walk(node))
        return rebuild(node, self.applied) if is_above else node


def edits_of(link: Chain, ranks: dict[str, int], sizes: Collection[str]) -> Iterator[Edit]:
    """The likeliest first, and of each kind the later side first."""
    places = [each for side in link.parts[::-1] for each in _places(side, True)]
    terms = [node for node, is_term in places if is_term]
    nodes = [node for node, _ in places]
    yield from map(_sign, terms)
    for node in nodes:
        yield from _numbers(node)
    for term in terms:
        yield from _factors(term, {"2 ": Integer(2), r"\frac{1}{2} ": Rational(1, 2)})
    for node in nodes:
        yield from _of_matrices(node, ranks)
    letters = index_letters(link)
    for node in nodes:
        yield from _indices(node, letters)
        yield from _operators(node)
    for term in terms:
        yield from _counts(term, sizes)


def _places(node: Node, is_term: bool) -> Iterator[tuple[Node, bool]]:
    """Each part that is a value, and whether it is a term of a sum or stands like one."""
    yield node, is_term
    if isinstance(node, Name) or is_op(node, "P", "indicator", "delta"):
        return
    inner = args_of(node, "call")[1:] or args_of(node, "pick", "||", "|", "slope")[:1]
    inner = inner or ((node.body,) if isinstance(node, Reduce | Derivative) else node.children)
    for child in (each for each in inner if not isinstance(each, Quantifier | Chain)):
        yield from _places(
            child, is_op(node, "+", "exp", "row", "call", "sigmoid") and not is_op(child, "+")
        )


def _bracketed(node: Node) -> str:
    return f"({node.span.text})" if is_op(node, "+") else node.span.text


def _sign(term: Node) -> Edit:
    span, text = term.span, term.span.source.text
    before = text[max(0, span.start - 12) : span.start].rstrip()
    is_first = not before or before[-1] in "=({[&,$"
    if inner := args_of(term, "neg"):
        return Edit("a sign", term, inner[0], "+ " * (not is_first) + inner[0].span.text, span)
    if before.endswith("+"):
        span = replace(span, start=text.rindex("+", 0, span.start))
    return Edit("a sign", term, Op(span, "neg", (term,)), f"- {_bracketed(term)}", span)


def _numbers(node: Node) -> Iterator[Edit]:
    if isinstance(node, Number) and node.value.is_Integer and 0 < node.value < 13:
        for value in dict.fromkeys(
            [node.value - 1, node.value + 1, 2 * node.value, node.value // 2]
        ):
            if value:
                yield Edit("a number", node, replace(node, value=value), str(value), node.span)


def _factors(term: Node, factors: dict[str, object]) -> Iterator[Edit]:
    term = (args_of(term, "neg") or (term,))[0]
    for text, value in factors.items() if not isinstance(term, Number) else ():
        new = Op(term.span, "*", (Number(term.span, value), term))
        yield Edit("a factor", term, new, text + _bracketed(term), term.span)


def _counts(term: Node, sizes: Collection[str]) -> Iterator[Edit]:
    term = (args_of(term, "neg") or (term,))[0]
    for size in (name for name in sizes if len(name) == 1):
        count = Name(term.span, Spelling(size))
        yield Edit(
            "a factor",
            term,
            Op(term.span, "*", (count, term)),
            f"{size} {_bracketed(term)}",
            term.span,
        )
        text = rf"\frac{{1}}{{{size}}} {_bracketed(term)}"
        yield Edit("a factor", term, Op(term.span, "/", (term, count)), text, term.span)


def _of_matrices(node: Node, ranks: dict[str, int]) -> Iterator[Edit]:
    span = node.span
    if inner := args_of(node, "T"):
        yield Edit("a transpose", node, inner[0], inner[0].span.text, span)
    has_axes = [ranks.get(name.name, 0) - len(name.subscripts) for name in names_in(node)]
    if isinstance(node, Name) and has_axes[0] > 0:
        yield Edit("a transpose", node, Op(span, "T", (node,)), rf"{span.text}^\top", span)
    if (isinstance(node, Name) or is_op(node, "(")) and 2 in has_axes:
        yield Edit(
            "an inverse",
            node,
            Op(span, "^", (node, Number(span, Integer(-1)))),
            f"{span.text}^{{-1}}",
            span,
        )
    factors = args_of(node, "*") if 2 in has_axes or has_axes.count(1) > 1 else ()
    for k in range(len(factors) - 1 if not any(is_op(each, "/") for each in factors) else 0):
        one, other = factors[k : k + 2]
        new = Op(span, "*", (*factors[:k], other, one, *factors[k + 2 :]))
        yield Edit(
            "the order of two factors",
            node,
            new,
            f"{other.span.text} {one.span.text}",
            one.span.to(other.span),
        )


def _indices(node: Node, letters: Collection[str]) -> Iterator[Edit]:
    if not isinstance(node, Name):
        return
    for k, part in enumerate(node.subscripts):
        for letter in (x for x in letters if plain_letter(part) not in ("", x) and len(x) == 1):
            parts = (
                *node.subscripts[:k],
                Name(part.span, Spelling(letter)),
                *node.subscripts[k + 1 :],
            )
            yield Edit("an index", node, replace(node, subscripts=parts), letter, part.span)
    if len(node.subscripts) == 2 and all(map(plain_letter, node.subscripts)) and not node.raised:
        one, other = node.subscripts
        yield Edit(
            "an index",
            node,
            replace(node, subscripts=(other, one)),
            other.span.text + one.span.text,
            one.span.to(other.span),
        )


def _operators(node: Node) -> Iterator[Edit]:
    span = node.span
    if isinstance(node, Op | Reduce) and node.name in OTHER:
        other = OTHER[node.name]
        yield Edit(
            "a function",
            node,
            replace(node, name=other),
            span.text.replace(node.name, other, 1),
            span,
        )
    if parts := args_of(node, "/"):
        text = rf"\frac{{{parts[1].span.text}}}{{{parts[0].span.text}}}"
        yield Edit("a quotient upside down", node, Op(span, "/", parts[::-1]), text, span)
    if isinstance(node, Name) or is_op(node, "(", "||"):
        yield Edit(
            "a square",
            node,
            Op(span, "^", (node, Number(span, Integer(2)))),
            f"{span.text}^2",
            span,
        )


def turned(link: Chain) -> Edit | None:
    """The inequality the other way round."""
    if link.ops[0] not in TURNED:
        return None
    left, right = link.parts
    op = link.ops[0].translate(str.maketrans("<>", "><"))
    between = Span(link.span.source, left.span.end, right.span.start)
    return Edit(
        "the direction", link, replace(link, ops=(op,)), f" {TURNED[link.ops[0]]} ", between
    )
