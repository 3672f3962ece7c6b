r"""Write out what dots abbreviate: `x_1 + \dots + x_n` is a sum over an index."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from sympy import Add, Expr, Mul, S, Symbol

from derive.errors import Span
from derive.problem import Spelling
from derive.syntax.nodes import (
    Chain,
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
)

SPARE = "ijklrstpquv"
REDUCTIONS = {"+": "sum", "*": "prod", "max": "max", "min": "min"}


def whole_number(node: Node) -> Expr | None:
    """A number, a letter, or such as `n - 1` or `2n`, as an expression."""
    if isinstance(node, Number):
        return node.value
    if isinstance(node, Name):
        return None if node.subscripts else Symbol(node.name)
    parts = [whole_number(arg) for arg in args_of(node, "+", "neg", "(", "*")]
    if not parts or None in parts or (is_op(node, "(") and parts[1:]):
        return None
    return Mul(*parts) if is_op(node, "*") else Add(*parts) * (-1 if is_op(node, "neg") else 1)


def as_node(value: Expr, span: Span) -> Node:
    """The inverse of `whole_number`."""
    if isinstance(value, Symbol):
        letter, _, label = value.name.partition("_")
        return Name(span, Spelling(letter, label=label))
    if value.is_number:
        return Number(span, value) if value >= 0 else Op(span, "neg", (Number(span, -value),))
    parts = value.as_ordered_terms() if value.is_Add else value.args
    return Op(span, "+" if value.is_Add else "*", tuple(as_node(part, span) for part in parts))


def is_dots(node: Node) -> bool:
    if isinstance(node, Chain):
        return is_dots(node.parts[0])
    inner = args_of(node, "neg", "row")
    return is_op(node, "...") or (bool(inner) and all(map(is_dots, inner)))


def without_dots(node: Node, taken: Collection[str] = ()) -> Node:
    """The tree with each run of dots as an operation over an index.

    Dots that follow no pattern stay, to be refused where they are met.
    """
    taken = {*taken, *(name.spelling.letter for name in names_in(node))}
    return _written_out(node, [letter for letter in SPARE if letter not in taken] or ["iota"])


def _written_out(node: Node, spare: list[str]) -> Node:
    if isinstance(node, Name):
        return node
    has_dots = any(map(is_dots, node.children))
    node = rebuild(node, lambda child: _written_out(child, spare[has_dots:] or spare))
    if not has_dots:
        return node
    if isinstance(node, Chain):
        return _monotone(node, spare[0])
    if not isinstance(node, Op):
        return node
    items = node.args
    if node.name == "matrix" and all(len(args_of(row, "row")) == 1 for row in items):
        items = tuple(args_of(row, "row")[0] for row in items)
    runs = gathered(items, spare[0], REDUCTIONS.get(node.name, "array"))
    if node.name in REDUCTIONS:
        return runs[0] if len(runs) == 1 else replace(node, args=tuple(runs))
    if len(runs) > 1 or not isinstance(runs[0], Reduce):
        return node
    return replace(node, args=(runs[0],)) if node.name != "matrix" else runs[0]


def gathered(items: Sequence[Node], letter: str, name: str) -> list[Node]:
    """The items, with each run around dots as one `Reduce` of this name."""
    found, rest = list[Node](), list(items)
    while rest:
        item = rest.pop(0)
        run = _run(found[-1], rest[0], letter) if is_dots(item) and found and rest else None
        if not run or (is_op(item, "neg") and not is_op(rest[0], "neg")):  # its signs alternate
            found.append(item)
            continue
        body, first, last = run
        span = found.pop().span.to(rest.pop(0).span)
        while found and _differences(found[-1], _at(body, letter, first - 1)) == []:
            first, span = first - 1, span.to(found.pop().span)
        while rest and _differences(rest[0], _at(body, letter, last + 1)) == []:
            last, span = last + 1, span.to(rest.pop(0).span)
        if found and _run(found[-1], _at(body, letter, last), letter):
            return list(items)  # in steps other than 1
        over = Quantifier(span, (letter,), as_node(first, span), as_node(last, span))
        found.append(Reduce(span, name, (over,), (), body))
    return found


def _monotone(chain: Chain, letter: str) -> Node:
    r"""x_1 \le \dots \le x_n, for each pair of neighbours."""
    runs = gathered(chain.parts, letter, "forall")
    (run, *others) = runs
    if others or not isinstance(run, Reduce) or len(set(chain.ops)) > 1:
        return chain
    (over,) = run.over
    end = whole_number(over.last) if over.last else None
    last = None if end is None else as_node(end - 1, chain.span)
    pair = (run.body, _at(run.body, letter, Symbol(letter) + 1))
    return replace(run, over=(replace(over, last=last),), body=Chain(run.span, pair, chain.ops[:1]))


def _digits(name: Name, count: int) -> tuple[Node, ...]:
    """The two subscripts of a_{11}, where its like has two."""
    (only, *more) = name.subscripts or (name,)
    if more or not isinstance(only, Number) or count < 2 or len(str(only.value)) != count:
        return name.subscripts
    return tuple(Number(only.span, S(int(digit))) for digit in str(only.value))


def _parts(node: Node, other: Node) -> Sequence[Node]:
    if isinstance(node, Name) and isinstance(other, Name):
        return _digits(node, len(other.subscripts))
    return list(node.children)


def _differences(one: Node, other: Node) -> list[tuple[Expr, Expr]] | None:
    """The whole numbers in which two like terms differ; None if they are not alike."""
    values = whole_number(one), whole_number(other)
    if None not in values:
        return [] if values[0] == values[1] else [values]
    mine, theirs = _parts(one, other), _parts(other, one)
    heads = [(type(n), getattr(n, "name", ""), getattr(n, "ops", ())) for n in (one, other)]
    if heads[0] != heads[1] or len(mine) != len(theirs):
        return None
    found = [_differences(a, b) for a, b in zip(mine, theirs, strict=True)]
    return None if None in found else [pair for some in found for pair in some or ()]


def _run(one: Node, other: Node, letter: str) -> tuple[Node, Expr, Expr] | None:
    """The general term, and the first and last value of its index."""
    pairs = _differences(one, other)
    if not pairs:
        return None
    first, last = min(pairs, key=lambda pair: abs(pair[1].as_coeff_Add()[0]))
    if any(b - a != last - first or not (a - first).is_number for a, b in pairs):
        return None
    if (last - first).is_negative or not (first.is_number or first.free_symbols):
        return None

    def general(a: Node, b: Node) -> Node:
        values = whole_number(a), whole_number(b)
        if None not in values:
            is_fixed = values[0] == values[1]
            return b if is_fixed else as_node(Symbol(letter) + values[0] - first, b.span)
        parts = iter([general(x, y) for x, y in zip(_parts(a, b), _parts(b, a), strict=True)])
        if isinstance(b, Name):
            return replace(b, subscripts=tuple(parts))
        return rebuild(b, lambda _: next(parts))

    return general(one, other), first, last


def _at(body: Node, letter: str, value: Expr) -> Node:
    own = whole_number(body)
    if own is not None and letter in map(plain_letter, names_in(body)):
        return as_node(own.subs(Symbol(letter), value), body.span)
    return rebuild(body, lambda child: _at(child, letter, value))
