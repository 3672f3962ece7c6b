"""An edit, and the places in a formula at which one may be made."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from derive.errors import Span
from derive.semantics.notes.symbols import Symbols
from derive.semantics.notes.trees import (
    literal,
    op,
    symbols_in,
    unbracketed,
)
from derive.semantics.patterns.usage import factors_in
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Number,
    Op,
    Optimum,
    Piecewise,
    Reduce,
    args_of,
    is_op,
    rebuild,
)


@dataclass(frozen=True)
class Edit:
    """`new` in the place of `old`, which is `text` in the place of `span`."""

    kind: str
    old: Node
    new: Node
    text: str
    span: Span

    def applied(self, node: Node) -> Node:
        if node is self.old:
            return self.new
        is_above = any(each is self.old for each in node.descendants)
        return rebuild(node, self.applied) if is_above else node


def edit_of(kind: str, old: Node, new: Node, text: str) -> Edit:
    return Edit(kind, old, new, text, old.span)


@dataclass(frozen=True)
class Place:
    node: Node
    is_term: bool  # of a sum, or standing like one


def places_in(node: Node, is_term: bool = True) -> Iterator[Place]:
    """Each part that is a value, the later side first."""
    if isinstance(node, Chain):
        sides = [
            side
            for side in node.parts[::-1]
            if not isinstance(side, Derivative)
            or not node.parts[1:]
            or side is node.parts[1]
            or not isinstance(side.body, Name | Op)
            or side.body.descendants[3:]
        ]
        yield Place(node, False)
        yield from (place for side in sides for place in places_in(side))
        return
    is_statement = isinstance(node, Reduce) and node.name == "forall"
    if not is_statement:
        yield Place(node, is_term and not isinstance(node, Optimum))
    if isinstance(node, Optimum):
        is_named = is_op(unbracketed(node.body), "call")
        tests = [each for each in node.under[1:] if "in" not in getattr(each, "ops", ())]
        inner: Sequence[Node] = tests if is_named else (node.body, *tests)
    elif isinstance(node, Reduce):
        inner = (node.body, *(each for each in node.conditions if "in" not in each.ops))
    elif isinstance(node, Derivative):
        inner = () if is_op(unbracketed(node.body), "call") else (node.body,)
    elif isinstance(node, Piecewise):
        inner = (*node.values, *(test for each in node.conditions for test in each.args))
    elif isinstance(node, Name) or is_op(node, "P", "delta", "fixed", "differential"):
        inner = ()
    elif is_op(node, "slope", "gradient"):
        inner = node.children[0].children[1:]
    elif is_op(node, "pick", "||", "|", "total", "integral", "E", "limit", "at", "given"):
        inner = node.children[:1]
    else:
        inner = node.children[is_op(node, "call", "inverse") :]
    opens = isinstance(node, Optimum | Piecewise) or is_op(
        node,
        "+",
        "exp",
        "row",
        "call",
        "sigmoid",
        "inner",
        "normal",
        "max",
        "min",
        "log",
        "ln",
        "tr",
    )
    for child in inner:
        yield from places_in(child, opens and not is_op(child, "+", "row"))


def with_factors(term: Node, factors: Sequence[tuple[Node, str]]) -> Iterator[Edit]:
    term = unsigned(term)
    for factor, text in factors if literal(term) != 0 else ():
        if literal(term) is None or not isinstance(factor, Number):
            yield edit_of("factor", term, op("*", factor, term), f"{text} {bracketed(term)}")
        typed = rf"\frac{{1}}{{{text}}} {bracketed(term)}"
        if isinstance(factor, Number) or factor not in factors_in(term):
            yield edit_of("factor", term, op("/", term, factor), typed)


def axes_of(node: Node, symbols: Symbols | None) -> list[int]:
    if symbols is None:
        return [2]
    forms = [(name, *symbols.form(name)) for name in symbols_in(node)]
    own = (
        symbols.key(n)[1] - len(picks) if form[0] in symbols.siblings else 2
        for n, form, picks in forms
    )
    return list(own) or [0]  # a symbol whose definition was put in its place may be a matrix


def unsigned(term: Node) -> Node:
    return (args_of(term, "neg") or (term,))[0]


def bracketed(node: Node) -> str:
    return f"({node.span.text})" if is_op(node, "+", "neg") else node.span.text
