"""Small builders and queries for the trees of notes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from sympy import Rational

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
    is_op,
    names_in,
    plain_letter,
    rebuild,
    walk,
)


def op(name: str, *args: Node) -> Op:
    return Op(args[0].span, name, args)


def number(value: Any, span: Span) -> Node:
    literal = Number(span, abs(Rational(value)))
    return op("neg", literal) if value < 0 else literal


def symbol(letter: str, span: Span, *subscripts: Node) -> Name:
    return Name(span, Spelling(letter), subscripts)


def relation(left: Node, sign: str, right: Node | int) -> Chain:
    other = right if isinstance(right, Node) else number(right, left.span)
    return Chain(left.span.to(other.span), (left, other), (sign,))


def difference(left: Node, right: Node) -> Node:
    return left if is_zero(right) else op("+", left, op("neg", right))


def summed(body: Node, letters: Iterable[str], conditions: Sequence[Chain] = ()) -> Node:
    over = tuple(Quantifier(body.span, (letter,)) for letter in letters)
    return Reduce(body.span, "sum", over, tuple(conditions), body) if over else body


def for_all(node: Node, ranges: Sequence[Node] = ()) -> Reduce:
    """A statement: `ranges` are quantifiers and conditions, and other free indices run whole."""
    over = tuple(each for each in ranges if isinstance(each, Quantifier))
    tests = tuple(each for each in ranges if isinstance(each, Chain))
    return Reduce(node.span, "forall", over, tests, node)


def links_of(chain: Chain) -> list[Chain]:
    return [relation(left, sign, right) for left, sign, right in chain.links()]


def respelled(name: Name, **changes: Any) -> Name:
    return replace(name, spelling=replace(name.spelling, **changes))


def bare(name: Name) -> Name:
    return replace(name, subscripts=(), raised=False) if name.subscripts else name


def unbracketed(node: Node) -> Node:
    inside = args_of(node, "(", "[", "{", "fixed")
    return unbracketed(inside[0]) if len(inside) == 1 else node


def literal(node: Node) -> float | None:
    """The value of a number, perhaps with a sign."""
    node = unbracketed(node)
    if isinstance(node, Number):
        return float(node.value)
    inner = literal(node.args[0]) if isinstance(node, Op) and node.name == "neg" else None
    return None if inner is None else -inner


def is_zero(node: Node) -> bool:
    return isinstance(node, Number) and node.value == 0


def shift_of(subscript: Node) -> tuple[str, int] | None:
    """The t and the 1 of t + 1."""
    subscript = unbracketed(subscript)
    if letter := plain_letter(subscript):
        return letter, 0
    terms = args_of(subscript, "+")
    first, offsets = shift_of(terms[0]) if terms else None, [literal(t) for t in terms[1:]]
    if first is None or None in offsets:
        return None
    return first[0], first[1] + int(sum(filter(None, offsets)))


def has_derivative(*nodes: Node) -> bool:
    parts = (each for node in nodes for each in walk(node))
    return any(isinstance(each, Derivative) or is_op(each, "slope", "gradient") for each in parts)


def has_op(nodes: Iterable[Node], *names: str) -> bool:
    return any(isinstance(e, Op) and e.name in names for node in nodes for e in walk(node))


def is_value(node: Node) -> bool:
    """Whether it has numbers only."""
    return all(name.name == "pi" and not name.subscripts for name in names_in(node))


def symbols_in(*nodes: Node) -> list[Name]:
    return [name for node in nodes for name in node.symbols]


def replaced(node: Node, change: Callable[[Node], Node | None]) -> Any:
    """With `change` applied from the top, wherever it gives a node."""
    return change(node) or rebuild(node, lambda child: replaced(child, change))


def with_letters(node: Node, letters: dict[str, Node]) -> Any:
    """With these in the place of some free indices."""
    if isinstance(node, Reduce):
        bound = {letter for each in node.over for letter in each.letters}
        letters = {old: new for old, new in letters.items() if old not in bound}
    if not letters:
        return node
    return letters.get(plain_letter(node)) or rebuild(node, lambda c: with_letters(c, letters))


def with_blank(function: Node, argument: Node) -> Any:
    """With the argument in the place of the dot of ‖·‖."""
    return replaced(function, lambda each: argument if is_op(each, "blank") else None)


def differing(one: Node, other: Node) -> tuple[Node, Node]:
    """The least parts of the two outside which they are the same."""
    one, other = unbracketed(one), unbracketed(other)
    if isinstance(one, Name) or type(one) is not type(other):
        return one, other
    if getattr(one, "name", "") != getattr(other, "name", ""):
        return one, other
    own, theirs = list(one.children), list(other.children)
    for end in 0, -1:
        while own[1:] and theirs[1:] and own[end] == theirs[end]:
            del own[end], theirs[end]
    if len(own) == len(theirs) == 1:
        return differing(own[0], theirs[0])
    if len(theirs) == 1 and isinstance(one, Op) and one.name in ("+", "*"):
        return op(one.name, *own), unbracketed(theirs[0])
    return one, other
