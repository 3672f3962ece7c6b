"""Prefix operators: fractions, functions, sums, optima, derivatives and cases."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from sympy import S

from derive.errors import InputError, Span
from derive.syntax.binders import binders_of, unbound_letters
from derive.syntax.cursor import matching, outermost, span_of, split
from derive.syntax.layout import separator_in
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
    Unreadable,
    args_of,
    index_letters,
    is_op,
    sides_of,
)
from derive.syntax.scanner import Token
from derive.syntax.vocabulary import RELATIONS

if TYPE_CHECKING:
    from derive.syntax.parser import Parser

BRACKETS = ("(", "[", "\\{")
LETTER_D = ["d"], ["plain", "d"], ["plain", "{", "d", "}"], ["{", "plain", "d", "}"]
DIFFERENTIATED = ("letter", "font", "accent", "{")  # what may follow the d of dx


def fraction(parser: Parser) -> Node:
    first = parser.take()
    above, below = _with_partials(parser.argument(), parser.argument())
    kinds = [token.kind for token in above if token.kind not in ("{", "}")]
    is_operator = kinds in (["partial"], ["partial", "^", "digit"])
    if is_operator and (by := _differentials(parser.parse(below), len(kinds) > 1)):
        body = parser.signed(parser.product)
        return Derivative(parser.since(first), body, by)
    node = quotient(parser.parse(above), parser.parse(below), parser.since(first))
    if isinstance(node, Derivative) and isinstance(node.body, Name) and parser.at("("):
        start, bracket = parser.position, parser.brackets()
        typed = args_of(bracket, "(")
        if typed[1:] or typed == node.by:  # the point, as in dL/db (w, b)
            call = Op(node.body.span, "*", (node.body, bracket))
            return Derivative(parser.since(first), call, node.by)
        parser.position = start
    return node


def binomial(parser: Parser) -> Node:
    first = parser.take()
    parts = parser.parse(parser.argument()), parser.parse(parser.argument())
    return Op(parser.since(first), "binom", parts)


def _with_partials(*parts: Sequence[Token]) -> list[Sequence[Token]]:
    """In d/dx and dL/dx, the letter d is an operator."""
    rests = []
    for part in parts:
        texts = [token.text for token in part]
        rests += [part[len(start) :] for start in LETTER_D if texts[: len(start)] == start]
    if len(rests) < 2 or not rests[1] or rests[1][0].kind not in DIFFERENTIATED:
        return list(parts)
    return [[replace(p[0], kind="partial"), *rest] for p, rest in zip(parts, rests, strict=True)]


def _differentials(node: Node, is_second: bool) -> tuple[Node, ...]:
    """The x and y of a denominator dx dy, and in a second derivative twice the x of dx^2."""
    found: list[Node] = []
    for part in args_of(node, "*") or (node,):
        if not is_op(part, "partial"):
            return ()
        by = args_of(part, "partial")[0]
        is_twice = is_second and part is node and is_op(by, "^")
        found += args_of(by, "^")[:1] * 2 if is_twice else (by,)
    return tuple(found)


def quotient(above: Node, below: Node, span: Span) -> Node:
    weight, *differentials = args_of(below, "*", "cdot") or (below,)
    is_weighted = len(differentials) == 1 and not is_op(weight, "partial")
    if is_weighted and is_op(differentials[0], "partial"):  # dL / (T dx)
        return Op(span, "/", (quotient(above, differentials[0], span), weight))
    *front, last = args_of(above, "*") or (above,)
    start = next((k for k, part in enumerate([*front, last]) if is_op(part, "partial")), None)
    first, *rest = [*front, last][start:]
    body, *order = args_of(first, "partial") or (first,)
    if start is None or not (by := _differentials(below, bool(order))):
        return Op(span, "/", (above, below))
    derivative = Derivative(span, Op(above.span, "*", (body, *rest)) if rest else body, by)
    return Op(span, "*", (*front[:start], derivative)) if start else derivative


def differential(parser: Parser) -> Node:
    r"""\nabla_w L and \partial_w L, or the \partial L of a quotient."""
    first = parser.take()
    under, over = _limits(parser)
    if first.kind == "partial" and not under:
        parts = parser.factor(), *([parser.parse(over)] if over else [])
        return Op(parser.since(first), "partial", parts)
    by = tuple(parser.parse(part) for part in split(under, ",")) if under else ()
    order = 2 if [token.text for token in over] == ["2"] else 1
    body = parser.signed(parser.factors)
    return Derivative(parser.since(first), body, by, order)


def _limits(parser: Parser) -> tuple[Sequence[Token], Sequence[Token]]:
    found: dict[str, Sequence[Token]] = {}
    if parser.at("{") and parser.peek(2).kind == "=":
        found["_"] = parser.argument()
        parser.session.warn("read as if an underscore had been lost", span_of(found["_"]))
    while parser.at("_", "^") and parser.peek().kind not in found:
        kind = parser.take().kind
        found[kind] = parser.argument()
    return found.get("_", ()), found.get("^", ())


def root(parser: Parser) -> Node:
    first = parser.take()
    degree = parser.parse(parser.bracketed()[0]) if parser.at("[") else None
    body = parser.parse(parser.argument())
    span = parser.since(first)
    if degree is None:
        return Op(span, "sqrt", (body,))
    return Op(span, "^", (body, Op(span, "/", (Number(span, S.One), degree))))


def function(parser: Parser) -> Node:
    first = parser.take()
    under, over = _limits(parser)
    if parser.at(*BRACKETS):
        inside = parser.brackets()
        args = args_of(inside, "(", "[", "{") or (inside,)
        if first.text == "diag" and args[1:]:  # the entries of a vector
            args = (inside,)
    else:
        args = (parser.signed(lambda: _unbracketed(parser, first.text == "tr")),)
    extra = (parser.parse(under),) if under else ()
    node = Op(parser.since(first), first.text, args + extra)
    if len(args) > 1 and first.text not in ("huber", "logsumexp"):
        raise InputError(f"{first.text} takes one argument", node.span)
    return Op(node.span, "^", (node, parser.parse(over))) if over else node


def _unbracketed(parser: Parser, is_trace: bool) -> Node:
    """The argument in log x, log 2x, log h(x), log a^T x or tr AB."""
    first, parts = parser.peek(), [parser.factor()]
    is_row = is_op(parts[0], "T")
    while (
        (isinstance(parts[-1], Number) and parser.at("letter", "font"))
        or (isinstance(parts[-1], Name) and parser.at("("))
        or (is_trace and parser.at("letter") and parser.peek().text.isupper())
        or (is_row and parser.at("letter", "font", "accent", "("))
    ):
        parts.append(parser.factor())
    if parser.at("letter", "font") and not parser.peek().gap:
        message = "the function is read as applied to this alone, without the factor after it"
        parser.session.warn(message, parser.since(first))
    return parts[0] if len(parts) == 1 else Op(parser.since(first), "*", tuple(parts))


def series(parser: Parser) -> Node:
    first = parser.take()
    under, over = _limits(parser)
    items = statements(parser, under)
    body = parser.signed(parser.product)
    last = parser.parse(over) if over else None
    binders = binders_of(items, last, body)
    if binders is None and first.kind == "sum" and all(map(_names_values, items)):
        listed = Op(span_of(under), "row", tuple(items))
        return Op(parser.since(first), "total", (body, listed, *([last] if last else [])))
    if binders is None:
        hint = r"Write it as i = 1 to m, or as i \in S."
        raise InputError("cannot read the range of this sum", first.span.to(span_of(under)), hint)
    return Reduce(parser.since(first), first.kind, *binders, body)


def _names_values(item: Node) -> bool:
    """Whether it is such as x_1, x' or x' in D, over whose values a sum may run."""
    subject = item.parts[0] if isinstance(item, Chain) else item
    return isinstance(subject, Name | Reduce) or is_op(subject, "prime", "...")


def integral(parser: Parser) -> Node:
    first = parser.take()
    under, over = _limits(parser)
    rest, inner = parser.tokens[parser.position :], 0
    if parser.at("{") and any(_differential_at(rest, k) for k in range(matching(rest, 0))):
        inside = parser.bracketed()[0]  # the braces take in the differential
        whole = parser.parse([*parser.tokens[parser.tokens.index(first) : -len(rest)], *inside])
        return replace(whole, span=parser.since(first))
    for k, token in outermost(rest):
        inner += token.kind == "int"
        length = _differential_at(rest, k)
        if length and k and (inner := inner - 1) < 0:
            body = parser.parse(rest[:k])
            parser.position += k + length
            variable = parser.factor()
            ends = [sides_of(parser.parse(end))[-1] for end in (under, over) if over and under]
            return Op(parser.since(first), "integral", (body, variable, *ends))
        if token.kind in RELATIONS:
            break
    raise InputError("this integral has no differential, such as dx", first.span)


def _differential_at(tokens: Sequence[Token], start: int) -> int:
    """How many tokens the d of a dx takes here, or 0."""
    texts = [token.text for token in tokens[start : start + 4]]
    for spelling in LETTER_D:
        following = tokens[start + len(spelling) :][:1]
        is_script = start and tokens[start - 1].kind in ("_", "^")
        if texts[: len(spelling)] == spelling and following and not is_script:
            return len(spelling) if following[0].kind in DIFFERENTIATED else 0
    return 0


def limit(parser: Parser) -> Node:
    first = parser.take()
    under, _ = _limits(parser)
    approach = parser.parse(under) if under else None
    if not isinstance(approach, Chain) or approach.ops != ("->",):
        raise InputError("this limit does not say what tends to what", first.span)
    body = parser.signed(parser.product)
    return Op(parser.since(first), "limit", (body, *approach.parts))


def evaluated(parser: Parser, node: Node) -> Node:
    """With the point of `node |_{x = a}`, if one follows."""
    if parser.bars or not parser.at("|") or parser.peek(1).kind != "_":
        return node
    bar = parser.take()
    under, _ = _limits(parser)
    items = statements(parser, under)
    if not all(isinstance(item, Chain) and item.ops == ("=",) for item in items):
        raise InputError("this bar does not say where it evaluates, as |_{x = a} does", bar.span)
    return Op(node.span.to(parser.peek(-1).span), "at", (node, *items))


def statements(parser: Parser, tokens: Sequence[Token]) -> list[Node]:
    nodes = [clause.node for clause in parser.session.clauses(tokens, parser.session)]
    for node in nodes:
        if isinstance(node, Unreadable):
            raise node.error
    return nodes


def optimum(parser: Parser) -> Node:
    """A problem, the largest of several terms, or the largest over an index."""
    first = parser.take()
    name = first.text
    if name == "arg" and parser.at("optimum"):
        name += parser.take().text
    under, over = _limits(parser)
    parser.accept(":")
    if not under and parser.at(*BRACKETS, "{"):
        inside = parser.tokens[parser.position + 1 : matching(parser.tokens, parser.position)]
        if len(split(inside, ",")) > 1 and not (parser.at("\\{") and separator_in(inside)):
            args = args_of(parser.brackets(), "(", "[", "{")
            return Op(parser.since(first), name, args)
    items, start = statements(parser, under), parser.peek()
    terms = [parser.signed(parser.product)]
    binders = binders_of(items, parser.parse(over) if over else None, terms[0]) if items else None
    letters = {letter for each in binders[0] for letter in each.letters} if binders else set()
    is_index = bool(letters) and letters <= set(index_letters(terms[0])) and name in ("min", "max")
    # The w of h_w(x) is no index, and neither is that of a price p_w beside w itself.
    is_index = is_index and letters.isdisjoint(_values(terms[0]))
    while parser.at("+", "-"):
        position, term = parser.position, parser.signed(parser.product)
        is_next = is_op(terms[0], "[", "(", "{") and not terms[1:] and _starts_an_optimum(term)
        if (
            is_next
            or is_op(terms[0], "setof")
            or (is_index and letters.isdisjoint(unbound_letters(term)))
        ):
            parser.position = position
            break
        terms.append(term)
    body = terms[0] if len(terms) == 1 else Op(parser.since(start), "+", tuple(terms))
    if binders and is_index:
        return Reduce(parser.since(first), name, *binders, body)
    return Optimum(parser.since(first), name, tuple(items), body)


def _starts_an_optimum(term: Node) -> bool:
    """As the second of max_x [a] - max_y [b] does, which is no part of the first."""
    found = (args_of(term, "neg") or (term,))[0]
    return isinstance(found, Optimum) and bool(found.under)


def _values(node: Node) -> set[str]:
    """The letters that stand outside subscripts, and those on the name of a function."""
    if isinstance(node, Name):
        return {node.spelling.letter}
    factors = args_of(node, "*")
    found = {
        letter
        for head, bracket in itertools.pairwise(factors)
        for argument in args_of(bracket, "(")
        if isinstance(argument, Name) and argument.subscripts
        for letter in set(index_letters(head)) - set(index_letters(argument))
    }
    inner = args_of(node, "pick")[:1] or [c for c in node.children if not isinstance(c, Chain)]
    return found.union(*map(_values, inner))


def braced_comment(parser: Parser) -> Node:
    """A relation under or over the brace, such as `= 0`, is kept as a remark."""
    first = parser.take()
    body = parser.parse(parser.argument())
    for sign, *rest in filter(None, _limits(parser)):
        with suppress(InputError):
            if sign.kind in RELATIONS and rest:
                parts = body, parser.parse(rest)
                parser.session.remarks.append(Chain(parser.since(first), parts, (sign.kind,)))
    return Op(parser.since(first), "(", (body,))


def _with_bare_condition(row: Sequence[Token]) -> Sequence[Token]:
    """Without the brackets of `value & (condition)`."""
    for start, token in enumerate(row[1:], 1):
        if token.kind == "(" and row[start - 1].kind == "&":
            end = matching(row, start)
            if all(each.kind in (",", ".", ";") for each in row[end + 1 :]):
                first = replace(row[start + 1], gap=token.gap)
                return [*row[:start], first, *row[start + 2 : end]] if end > start + 1 else row
    return row


def matrix(parser: Parser, rows: list[list[Sequence[Token]]], span: Span) -> Node:
    """An empty cell is zero."""
    if len(rows) == 1 and len(rows[0]) == 1:
        rows = [split(rows[0][0], ",")]
    cells = [
        [parser.parse(_without_commas(cell)) if cell else Number(span, S.Zero) for cell in row]
        for row in rows
    ]
    if not cells:
        raise InputError("this matrix is empty", span)
    return Op(span, "matrix", tuple(Op(span, "row", tuple(row)) for row in cells))


def _without_commas(cell: Sequence[Token]) -> Sequence[Token]:
    return cell[:-1] if cell[1:] and cell[-1].kind == "," else cell


def environment(parser: Parser) -> Node:
    first = parser.peek()
    inside, _ = parser.bracketed()
    if first.text != "cases":
        rows = [split(row, "&") for row in split(inside, "\\\\") if row]
        node = matrix(parser, rows, parser.since(first))
        return Op(node.span, "det", (node,)) if first.text == "vmatrix" else node
    values, conditions = [], []
    for row in split(inside, "\\\\"):
        if nodes := statements(parser, _with_bare_condition(row)):
            tests, either = tuple(nodes[1:]), any(token.text == "or" for token in row)
            if either or not all(isinstance(test, Chain) for test in tests):
                raise InputError("cannot read the condition of this case", span_of(row))
            values.append(nodes[0])
            conditions.append(Op(span_of(row), "and", tests))
    if not values:
        raise InputError("there are no cases here", first.span)
    return Piecewise(parser.since(first), tuple(values), tuple(conditions))


PARSERS: dict[str, Callable[[Parser], Node]] = {
    "frac": fraction,
    "binom": binomial,
    "sqrt": root,
    "function": function,
    "sum": series,
    "prod": series,
    "int": integral,
    "lim": limit,
    "optimum": optimum,
    "partial": differential,
    "nabla": differential,
    "begin": environment,
    r"\underbrace": braced_comment,
    r"\overbrace": braced_comment,
}
