"""What the way a symbol is used shows of it, before any shape is inferred."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.syntax.nodes import Chain, Name, Node, Op, Reduce, args_of, is_op, walk
from derive.syntax.vocabulary import BOLD

SCRIPTS = ("^", "T", "prime", "pick")


def terms_of(node: Node) -> list[Node]:
    """The terms of a sum, or of both sides of a relation, without their signs and brackets."""
    inner = node.parts if isinstance(node, Chain) else args_of(node, "+", "neg", "(", "[")
    return [term for each in inner for term in terms_of(each)] if inner else [node]


def factors_in(node: Node) -> list[Node]:
    inner = args_of(node, "*", "cdot", "times", "odot")
    return [factor for each in inner for factor in factors_in(each)] if inner else [node]


def values_in(*nodes: Node) -> Iterator[Name]:
    """The symbols that stand for values: not those in subscripts, ranges or names of functions."""
    for node in nodes:
        if isinstance(node, Name):
            yield node
        elif isinstance(node, Reduce):
            yield from values_in(node.body)
        elif isinstance(node, Op) and node.name in ("call", "member"):
            yield from values_in(*node.args[1:])
        elif isinstance(node, Op) and node.name in ("pick", "|", "||"):
            yield from values_in(node.args[0])
        else:
            yield from values_in(*node.children)


def arrays_in(nodes: Sequence[Node]) -> list[Name]:
    """The occurrences that must be vectors or matrices: transposed, in a norm, bold, and so on."""
    found: list[Node] = []
    for node in (each for whole in nodes for each in walk(whole)):
        if isinstance(node, Name) and node.spelling.font in BOLD:
            found.append(node)
        inner = args_of(node, "T", "prime", "||", "tr", "diag", "det", "pick")[:1] or args_of(
            node, "inner"
        )
        found += [term for each in inner for term in terms_of(each)]
        found += args_of(node, "cdot")
        for left, right in itertools.pairwise(args_of(node, "*")):
            is_capital = isinstance(left, Name) and left.spelling.letter[0].isupper()
            if is_op(left, "T", "prime") or (is_capital and not left.subscripts[1:]):  # type: ignore[attr-defined]
                found += terms_of(right)
    return [each for each in found if isinstance(each, Name)]


def transposed_in(node: Node) -> list[Name]:
    operands = (each for part in walk(node) for each in args_of(part, "T", "prime"))
    return [each for each in operands if isinstance(each, Name)]


def sums_in(nodes: Sequence[Node]) -> Iterator[list[Node]]:
    """The terms of each sum and of each relation."""
    for node in (each for whole in nodes for each in walk(whole)):
        if isinstance(node, Chain) or is_op(node, "+"):
            yield terms_of(node)


def only_added(nodes: Sequence[Node]) -> set[str]:
    """The symbols that only ever stand as whole terms, beside others, with no subscript."""
    added = {
        id(term)
        for terms in sums_in(nodes)
        for term in terms
        if isinstance(term, Name) and not term.subscripts
    }
    names = list(values_in(*nodes))
    return {name.name for name in names} - {name.name for name in names if id(name) not in added}


def unscripted(node: Node) -> Node:
    return unscripted(node.args[0]) if isinstance(node, Op) and node.name in SCRIPTS else node


def under_scripts(node: Node, core: Node) -> Node:
    """The scripts of `node`, on `core` instead."""
    if isinstance(node, Op) and node.name in SCRIPTS:
        span = core.span.to(node.span) if core.span.start < node.span.start else node.span
        return replace(node, span=span, args=(under_scripts(node.args[0], core), *node.args[1:]))
    return core
