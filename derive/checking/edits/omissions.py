"""Put back a factor, a term or a function that is lost, or the symbol that another stands for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from derive.checking.edits.places import (
    Edit,
    axes_of,
    bracketed,
    edit_of,
    places_in,
    unsigned,
    with_factors,
)
from derive.semantics.notes.symbols import Symbols
from derive.semantics.notes.trees import (
    is_zero,
    literal,
    number,
    op,
    replaced,
    respelled,
    symbol,
    symbols_in,
    unbracketed,
)
from derive.semantics.patterns.usage import terms_of
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Number,
    Op,
    Reduce,
    args_of,
    is_op,
    walk,
)

PRODUCTS = ("*", "cdot", "times", "odot", "scaled", "chain")


def omissions(node: Node, symbols: Symbols, is_derived: bool) -> Iterator[Edit]:
    """Something is lost, or a factor is too much, or a symbol stands for another.

    A factor is too much only in what `is_derived`. Elsewhere a fact in words may make it 1.
    """
    inside = {
        id(e) for each in walk(node) if isinstance(each, Derivative) for e in each.descendants
    }
    places = [each for each in places_in(node) if id(each.node) not in inside]
    nodes, terms = [p.node for p in places], [p.node for p in places if p.is_term]
    known = {name: name.span.text for name in symbols_in(node)}
    known |= {
        n: _typed(n)
        for n in symbols.uses
        if n not in known and " " not in n.name and "call" not in n.name
    }
    heads = {id(each.children[0]) for each in walk(node) if is_op(each, "call", "P")}
    names = [
        (n, text)
        for n, text in known.items()
        if id(n) not in heads
        and n.name in {k[0] for k in (*symbols.free, *symbols.definitions)} | symbols.sizes
    ]
    numbers = [(n, text) for n, text in names if symbols.key(n)[1] == len(symbols.form(n)[1])][:8]
    yield from (edit for each in nodes if is_derived for edit in _without_part(each))
    for each in (each for each in nodes if is_op(each, "T") and axes_of(each, symbols) == [2]):
        matrix, text = each.children[0], each.span.text
        yield edit_of("matrix", each, op("(", op("*", matrix, each)), f"{matrix.span.text} {text}")
        yield edit_of("matrix", each, op("(", op("*", each, matrix)), f"{text} {matrix.span.text}")
    for total in (each for each in nodes if isinstance(each, Reduce) and each.over):
        index = symbol(total.over[0].letters[0], total.span)
        weights = [replace(n, subscripts=(index,)) for n, _ in numbers if len(n.indices) == 1]
        own = {n: f"{n.spelling.latex}_{{{index.spelling.latex}}}" for n in weights}
        yield from with_factors(total.body, [*(own | dict(numbers)).items()])
    for term in terms:
        yield from with_factors(term, numbers)
    for each in (f for e in nodes for f in args_of(e, "*", "cdot") if f in dict(numbers)):
        turned = op("/", number(1, each.span), each)
        yield edit_of("quotient", each, turned, rf"\frac{{1}}{{{each.span.text}}}")
    for part in (p for each in nodes for p in args_of(each, "/") if len(p.symbols) == 2):
        yield from _with_another_letter(part, symbols_in(node))
    for each in (each for each in nodes if isinstance(each, Name)):
        others = (pair for pair in names[:12] if pair[0].spelling.letter != each.spelling.letter)
        others = (pair for pair in others if axes_of(pair[0], symbols) == axes_of(each, symbols))
        if each.name in symbols.sizes:  # words may say what else it counts
            others = (pair for pair in others if pair[0].name in symbols.sizes)
        yield from (edit_of("symbol", each, n, text) for n, text in others)
        for name in "exp", "log":
            yield edit_of("function", each, op(name, each), rf"\{name}({each.span.text})")
    calls = [each for each in nodes if len(args_of(each, "call")) == 2]
    for each in calls:
        yield edit_of("function", each, op("log", each), rf"\log {each.span.text}")
        slope = op("gradient", each, number(1, each.span))
        yield from (
            [edit_of("gradient", each, slope, rf"\nabla {each.span.text}")]
            if slope in walk(node)
            else ()
        )
    for head in dict.fromkeys(each.children[0] for each in calls):
        for each in (each for each in nodes if isinstance(each, Name)):
            typed = f"{head.span.text}({each.span.text})"
            yield edit_of("function", each, op("call", head, each), typed)
    # An intercept θ_0 is often left to a constant feature, so it is never missed.
    terms_alone = [pair for pair in names[:8] if not any(map(is_zero, pair[0].subscripts))]
    added = [(number(1, node.span), "1"), *terms_alone, *_terms_in(nodes), *_own_share(node)]
    for term in terms:
        yield from with_factors(term, _marginals(node))
    for each in (
        each
        for each in nodes
        if is_op(each, "+") or (any(each is t for t in terms) and _is_whole(each, nodes))
    ):
        for term, text in (
            pair for pair in added if pair[0] not in terms_of(each) or literal(pair[0])
        ):
            yield from _with_term(each, term, text)
    for each in (
        part for e in nodes for part in args_of(e, "/") if part.symbols and not is_op(part, "+")
    ):
        for term, text in (pair for pair in terms_alone if pair[0] not in each.symbols):
            yield from _with_term(each, term, text)
    bases = (each for each in nodes if isinstance(each, Name) or is_op(each, "(", "|", "call"))
    for each in (each for each in bases if {n.name for n in each.symbols} - symbols.running):
        for power, text in [(number(0.5, each.span), "1/2"), *numbers[:3]]:
            yield edit_of("power", each, op("^", each, power), f"{each.span.text}^{{{text}}}")


def _with_term(node: Node, term: Node, text: str) -> Iterator[Edit]:
    for sign, own in ("+", term), ("-", op("neg", term)):
        yield edit_of("term", node, op("(", op("+", node, own)), f"{node.span.text} {sign} {text}")


def _with_another_letter(part: Node, names: Sequence[Name]) -> Iterator[Edit]:
    """For u·u or (u_i - ū)², the same of each other letter that the formula has in those forms."""
    one, other = part.symbols
    letters = (
        {name.spelling.letter: None for name in names}
        if one.spelling.letter == other.spelling.letter
        else {}
    )
    for letter in letters:
        twins = [
            next((n for n in names if n == respelled(own, letter=letter)), None)
            for own in (one, other)
        ]
        if letter != one.spelling.letter and twins[0] and twins[1]:
            swaps: dict[Node, Node] = {one: twins[0], other: twins[1]}
            text, whole = part.span.source.text, part.span
            pieces = (
                text[whole.start : one.span.start],
                text[one.span.end : other.span.start],
                text[other.span.end : whole.end],
            )
            typed = f"{pieces[0]}{twins[0].span.text}{pieces[1]}{twins[1].span.text}{pieces[2]}"
            yield edit_of("symbol", part, replaced(part, swaps.get), typed)


def _own_share(node: Node) -> list[tuple[Node, str]]:
    """In u = f(a) / c, the term c u, which is lost if u was to be taken out of a."""
    left, right = node.parts if isinstance(node, Chain) else (node, node)
    divisors = args_of(right, "/")[1:] if isinstance(left, Name) else ()
    return [(op("*", each, left), f"{bracketed(each)} {left.span.text}") for each in divisors]


def _marginals(node: Node) -> list[tuple[Node, str]]:
    """The probability of each event alone."""
    found: dict[Node, str] = {}
    for head, *rows in (args_of(each, "P") for each in walk(node) if is_op(each, "P")):
        nothing = Op(head.span, "row")
        for event in (*rows[0].children, *rows[1].children):
            marginal = op("P", head, op("row", event), nothing, rows[2])
            found[marginal] = f"{head.span.text}({event.span.text})"
    return list(found.items())[:4]


def _is_whole(term: Node, nodes: Sequence[Node]) -> bool:
    return not any(term is part for each in nodes for part in args_of(each, "+"))


def _typed(name: Name) -> str:
    return name.span.text if len(name.span.text) < 30 else name.spelling.latex


def _terms_in(nodes: Sequence[Node]) -> list[tuple[Node, str]]:
    """The products that are terms somewhere, and the mixed term of each square of a sum."""
    terms = (unsigned(term) for each in nodes for term in args_of(each, "+"))
    found = {t: t.span.text for t in terms if not isinstance(t, Name | Number)}
    for each in nodes:
        base, *power = args_of(each, "^") or (each,)
        pair = args_of(unbracketed(base), "+") if power and literal(power[0]) == 2 else ()
        for one, other in combinations(map(unsigned, pair[:3]), 2):
            found[op("*", number(2, each.span), one, other)] = (
                f"2 {one.span.text} {other.span.text}"
            )
    return list(found.items())[-6:]


def _without_part(node: Node) -> Iterator[Edit]:
    if not isinstance(node, Op):
        return
    text, start = node.span.text, node.span.start
    if node.name in PRODUCTS and node.args[1:]:
        for k, part in enumerate(node.args):
            if isinstance(part, Derivative) and part not in node.args[:k]:
                continue  # it may be 1, by a definition that was missed
            rest = node.args[:k] + node.args[k + 1 :]
            new = (
                replace(node, args=rest, name=node.name.replace("chain", "*"))
                if rest[1:]
                else rest[0]
            )
            low = node.args[k - 1].span.end if k else start
            high = part.span.end if k else node.args[1].span.start
            yield edit_of("factor", node, new, text[: low - start] + text[high - start :])
    if node.name in ("^", "/"):
        yield edit_of(
            "power" if node.name == "^" else "factor",
            node,
            op("(", node.args[0]),
            bracketed(node.args[0]),
        )
