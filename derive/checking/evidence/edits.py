"""The slips that authors make, undone: each formula that differs from a claim by one small edit."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from derive.errors import Span
from derive.semantics.notes.symbols import Symbols
from derive.semantics.notes.trees import (
    is_zero,
    literal,
    number,
    op,
    replaced,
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
    Optimum,
    Piecewise,
    Reduce,
    args_of,
    is_op,
    plain_letter,
    rebuild,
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
PRODUCTS = ("*", "cdot", "times", "odot", "chain")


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


def _edit(kind: str, old: Node, new: Node, text: str) -> Edit:
    return Edit(kind, old, new, text, old.span)


@dataclass(frozen=True)
class _Place:
    node: Node
    is_term: bool  # of a sum, or standing like one


def _places(node: Node, is_term: bool = True) -> Iterator[_Place]:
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
        yield _Place(node, False)
        yield from (place for side in sides for place in _places(side))
        return
    is_statement = isinstance(node, Reduce) and node.name == "forall"
    if not is_statement:
        yield _Place(node, is_term and not isinstance(node, Optimum))
    if isinstance(node, Optimum):
        is_named = is_op(unbracketed(node.body), "call")
        inner: Sequence[Node] = node.under[1:] if is_named else (node.body, *node.under[1:])
    elif isinstance(node, Reduce):
        inner = (node.body, *(each for each in node.conditions if "in" not in each.ops))
    elif isinstance(node, Derivative):
        inner = () if is_op(unbracketed(node.body), "call") else (node.body,)
    elif isinstance(node, Piecewise):
        inner = (*node.values, *(test for each in node.conditions for test in each.args))
    elif isinstance(node, Name) or is_op(node, "P", "delta", "fixed"):
        inner = ()
    elif is_op(node, "slope", "gradient"):
        inner = node.children[0].children[1:]
    elif is_op(node, "pick", "||", "|", "total", "integral", "E", "limit", "at"):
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
        yield from _places(child, opens and not is_op(child, "+", "row"))


def slips_of_the_pen(node: Node, symbols: Symbols | None) -> Iterator[Edit]:
    """The likeliest first. With no `symbols`, any symbol may be a matrix."""
    places = list(_places(node))
    nodes, terms = [p.node for p in places], [p.node for p in places if p.is_term]
    yield from (edit for each in nodes for edit in _opposites(each))
    yield from map(_sign, (term for term in terms if literal(term) != 0))
    yield from (edit for each in nodes for edit in _numbers(each))
    for term in terms:
        yield from _factors(term, [(number(2, term.span), "2")])
    yield from (edit for each in nodes for edit in _of_matrices(each, symbols))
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
        yield from _factors(term, sizes)
    yield from (edit for each in nodes for edit in _brackets(each))


def omissions(node: Node, symbols: Symbols, is_derived: bool) -> Iterator[Edit]:
    """Something is lost, or a factor is too much, or a symbol stands for another.

    A factor is too much only in what `is_derived`. Elsewhere a fact in words may make it 1.
    """
    inside = {
        id(e) for each in walk(node) if isinstance(each, Derivative) for e in each.descendants
    }
    places = [each for each in _places(node) if id(each.node) not in inside]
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
    for each in (each for each in nodes if is_op(each, "T") and _axes(each, symbols) == [2]):
        matrix, text = each.children[0], each.span.text
        yield _edit("matrix", each, op("(", op("*", matrix, each)), f"{matrix.span.text} {text}")
        yield _edit("matrix", each, op("(", op("*", each, matrix)), f"{text} {matrix.span.text}")
    for total in (each for each in nodes if isinstance(each, Reduce) and each.over):
        index = symbol(total.over[0].letters[0], total.span)
        weights = [replace(n, subscripts=(index,)) for n, _ in numbers if len(n.indices) == 1]
        own = {n: f"{n.spelling.latex}_{{{index.spelling.latex}}}" for n in weights}
        yield from _factors(total.body, [*(own | dict(numbers)).items()])
    for term in terms:
        yield from _factors(term, numbers)
    for each in (f for e in nodes for f in args_of(e, "*") if f in dict(numbers)):
        turned = op("/", number(1, each.span), each)
        yield _edit("quotient", each, turned, rf"\frac{{1}}{{{each.span.text}}}")
    for part in (p for each in nodes for p in args_of(each, "/") if len(p.symbols) == 2):
        yield from _both_symbols(part, names[:6])
    for each in (each for each in nodes if isinstance(each, Name)):
        others = (pair for pair in names[:12] if pair[0].spelling.letter != each.spelling.letter)
        others = (pair for pair in others if _axes(pair[0], symbols) == _axes(each, symbols))
        if each.name in symbols.sizes:  # words may say what else it counts
            others = (pair for pair in others if pair[0].name in symbols.sizes)
        yield from (_edit("symbol", each, n, text) for n, text in others)
        for name in "exp", "log":
            yield _edit("function", each, op(name, each), rf"\{name}({each.span.text})")
    # An intercept θ_0 is often left to a constant feature, so it is never missed.
    terms_alone = [pair for pair in names[:8] if not any(map(is_zero, pair[0].subscripts))]
    added = [(number(1, node.span), "1"), *terms_alone, *_terms_in(nodes), *_own_share(node)]
    for term in terms:
        yield from _factors(term, _marginals(node))
    for each in (
        each
        for each in nodes
        if is_op(each, "+") or (any(each is t for t in terms) and _is_whole(each, nodes))
    ):
        for term, text in (
            pair for pair in added if pair[0] not in terms_of(each) or literal(pair[0])
        ):
            yield _edit("term", each, op("(", op("+", each, term)), f"{each.span.text} + {text}")
            yield _edit(
                "term", each, op("(", op("+", each, op("neg", term))), f"{each.span.text} - {text}"
            )
    for each in (each for each in nodes if isinstance(each, Name) or is_op(each, "(", "|", "call")):
        for power, text in [(number(0.5, each.span), "1/2"), *numbers[:3]]:
            yield _edit("power", each, op("^", each, power), f"{each.span.text}^{{{text}}}")


def _both_symbols(square: Node, names: Sequence[tuple[Name, str]]) -> Iterator[Edit]:
    """For u·u, the same of each other symbol."""
    one, other = square.symbols
    for name, text in names if one == other else ():
        swap: dict[Node, Node] = {one: name}
        new = replaced(square, swap.get)
        yield _edit("symbol", square, new, square.span.text.replace(one.span.text, text))


def _own_share(node: Node) -> list[tuple[Node, str]]:
    """In u = f(a) / c, the term c u, which is lost if u was to be taken out of a."""
    left, right = node.parts if isinstance(node, Chain) else (node, node)
    divisors = args_of(right, "/")[1:] if isinstance(left, Name) else ()
    return [(op("*", each, left), f"{_bracketed(each)} {left.span.text}") for each in divisors]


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
    terms = (_unsigned(term) for each in nodes for term in args_of(each, "+"))
    found = {t: t.span.text for t in terms if not isinstance(t, Name | Number)}
    for each in nodes:
        base, *power = args_of(each, "^") or (each,)
        pair = args_of(unbracketed(base), "+") if power and literal(power[0]) == 2 else ()
        for one, other in combinations(map(_unsigned, pair[:3]), 2):
            found[op("*", number(2, each.span), one, other)] = (
                f"2 {one.span.text} {other.span.text}"
            )
    return list(found.items())[-6:]


def _unsigned(term: Node) -> Node:
    return (args_of(term, "neg") or (term,))[0]


def _bracketed(node: Node) -> str:
    return f"({node.span.text})" if is_op(node, "+", "neg") else node.span.text


def _sign(term: Node) -> Edit:
    span, text = term.span, term.span.source.text
    before = text[max(0, span.start - 12) : span.start].rstrip()
    is_first = (
        not before or before[-1] in "=({[&,$<>" or bool(re.search(r"\\(?:[lg]eq?|quad)$", before))
    )
    if inner := args_of(term, "neg"):
        return _edit("sign", term, inner[0], "+ " * (not is_first) + inner[0].span.text)
    if before.endswith("+"):
        span = replace(span, start=text.rindex("+", 0, span.start))
    typed = term.span.text.removeprefix("+").strip()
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


def _numbers(node: Node) -> Iterator[Edit]:
    if isinstance(node, Number) and node.value.is_Integer and node.value < 13:
        own = int(node.value)
        for value in dict.fromkeys([own - 1, own + 1, 2 * own, own // 2]):
            if value != own and value > 0:
                yield _edit("number", node, number(value, node.span), str(value))


def _factors(term: Node, factors: Sequence[tuple[Node, str]]) -> Iterator[Edit]:
    term = _unsigned(term)
    for factor, text in factors if literal(term) != 0 else ():
        if literal(term) is None or not isinstance(factor, Number):
            yield _edit("factor", term, op("*", factor, term), f"{text} {_bracketed(term)}")
        typed = rf"\frac{{1}}{{{text}}} {_bracketed(term)}"
        yield _edit("factor", term, op("/", term, factor), typed)


def _axes(node: Node, symbols: Symbols | None) -> list[int]:
    if symbols is None:
        return [2]
    return [symbols.key(name)[1] - len(symbols.form(name)[1]) for name in symbols_in(node)] or [0]


def _of_matrices(node: Node, symbols: Symbols | None) -> Iterator[Edit]:
    text, axes = node.span.text, _axes(node, symbols)
    base, *power = args_of(node, "^") or (node,)
    is_raised = node.span.source.text.startswith("^", node.span.end)
    if inner := args_of(node, "T"):
        yield _edit("transpose", node, inner[0], inner[0].span.text)
    elif (isinstance(node, Name) or is_op(node, "(", "call")) and max(axes) > 0:
        yield _edit(
            "transpose",
            node,
            op("T", node),
            rf"{{{text}}}^\top" if "^" in text or is_raised else rf"{text}^\top",
        )
    if power and literal(power[0]) == -1:
        yield _edit("inverse", node, base, base.span.text)
        yield _edit("transpose", node, op("T", node), rf"({text})^\top")
    elif (isinstance(node, Name) or is_op(node, "(")) and max(axes) > 1:
        yield _edit("inverse", node, op("^", node, number(-1, node.span)), f"{text}^{{-1}}")
    factors = args_of(node, "*") if max(axes) > 1 or axes.count(1) > 1 else ()
    for k, n in combinations(range(len(factors[:6])), 2):
        one, other = factors[k], factors[n]
        if n > k + 2 or not (max(_axes(one, symbols)) and max(_axes(other, symbols))):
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
        yield first, second


def _text(node: Node) -> str:
    is_new = is_op(node, "T") and node.span == node.children[0].span
    return node.span.text + r"^\top" * is_new


def _indices(node: Node, letters: Sequence[str], may_shift: bool) -> Iterator[Edit]:
    if (
        isinstance(node, Reduce)
        and node.over
        and node.over[0].first
        and literal(node.over[0].first) in (0, 2)
    ):
        first = node.over[0].first
        yield _edit("index", first, number(1, first.span), "1")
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
        for new, text in others:
            subscripts = (*node.subscripts[:k], new, *node.subscripts[k + 1 :])
            yield Edit(
                "index",
                node,
                replace(node, subscripts=subscripts),
                text if len(text) == 1 else f"{{{text}}}",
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
        yield _edit("condition", node, turned, rf"{head.span.text}({given} \mid {asked})")
    if parts := args_of(node, "/"):
        typed = rf"\frac{{{parts[1].span.text}}}{{{parts[0].span.text}}}"
        yield _edit("quotient", node, op("/", *parts[::-1]), typed)
    if isinstance(node, Name) or is_op(node, "(", "||", "call"):
        yield _edit("square", node, op("^", node, number(2, node.span)), f"{text}^2")


def _brackets(node: Node) -> Iterator[Edit]:
    """The last term inside a bracket or a function belongs after it."""
    inside = args_of(node, "call")[1:] or args_of(node, "(", "|", "log", "exp", "ln")
    terms = args_of(unbracketed(inside[0]), "+") if len(inside) == 1 else ()
    if terms and isinstance(node, Op):
        rest = op("+", *terms[:-1]) if terms[2:] else terms[0]
        new = op("(", op("+", replace(node, args=(*node.args[:-1], rest)), terms[-1]))
        text, start = node.span.text, node.span.start
        cut, end = terms[-2].span.end - start, terms[-1].span.end - start
        yield _edit("bracket", node, new, f"({text[:cut]}{text[end:]}{text[cut:end]})")


def _without_part(node: Node) -> Iterator[Edit]:
    if not isinstance(node, Op):
        return
    text, start = node.span.text, node.span.start
    if node.name in PRODUCTS and node.args[1:]:
        for k, part in enumerate(node.args):
            if isinstance(part, Derivative):
                continue  # it may be 1, by a definition that was missed
            rest = node.args[:k] + node.args[k + 1 :]
            new = (
                replace(node, args=rest, name=node.name.replace("chain", "*"))
                if rest[1:]
                else rest[0]
            )
            low = node.args[k - 1].span.end if k else start
            high = part.span.end if k else node.args[1].span.start
            yield _edit("factor", node, new, text[: low - start] + text[high - start :])
    if node.name in ("^", "/"):
        yield _edit(
            "power" if node.name == "^" else "factor",
            node,
            op("(", node.args[0]),
            _bracketed(node.args[0]),
        )
