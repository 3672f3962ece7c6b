"""Expressions and chains of relations, by precedence climbing."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from sympy import Rational

from derive import limits
from derive.errors import InputError, LimitError, Notice, Span
from derive.problem import Spelling
from derive.syntax import operators, scripts
from derive.syntax.cursor import Cursor, split
from derive.syntax.layout import separator_in
from derive.syntax.nodes import Chain, Clause, Name, Node, Number, Op, is_op
from derive.syntax.scanner import Token
from derive.syntax.vocabulary import CLOSERS, RELATIONS

OPERANDS = (
    r"letter digit word prose function optimum font accent command begin frac binom sqrt sum prod "
    r"int lim partial nabla infty langle ( [ { \{ | || ... \underbrace \overbrace"
)
STARTS = frozenset(OPERANDS.split())


@dataclass
class Session:
    """What the parsers of one formula share."""

    clauses: Callable[[Sequence[Token], Session], list[Clause]]
    warnings: list[Notice] = field(default_factory=list)
    remarks: list[Chain] = field(default_factory=list)
    depth: int = 0

    def warn(self, message: str, span: Span) -> None:
        self.warnings.append(Notice(message, span))


def unexpected(token: Token) -> InputError:
    if token.kind == "command" and token.text[1:].isalpha():
        hint = r"Define it with \newcommand in this file, or in one given with --macros."
        return InputError(f"unknown macro {token.text}", token.span, hint)
    if token.kind == "nothing":
        return InputError("the formula breaks off after this", token.span)
    if token.kind in CLOSERS.values():
        return InputError("this bracket is unmatched: nothing opens it", token.span)
    return InputError(f"syntax error: unexpected '{token.span.text[:40]}'", token.span)


class Parser(Cursor):
    def __init__(self, tokens: Sequence[Token], session: Session, span: Span) -> None:
        super().__init__(_without_layout(tokens), span)
        self.session = session
        self.bars: list[str] = []  # the absolute values and norms that are open

    def parse(self, tokens: Sequence[Token]) -> Node:
        """All of `tokens`, as an expression or a chain."""
        for kind, name in ("over", "/"), ("choose", "binom"):
            if len(cuts := split(tokens, kind)) == 2 and all(cuts):
                return Op(tokens[0].span.to(tokens[-1].span), name, tuple(map(self.parse, cuts)))
        if len(tokens) == 1 and re.fullmatch(r"[A-Za-z]+(?:[ -][A-Za-z]+)+", tokens[0].text):
            name = re.sub("[ -]", "", tokens[0].text)  # an event or a count, in words
            return Name(tokens[0].span, Spelling(name, "mathrm"))
        parser = Parser(tokens, self.session, self.peek(-1).span if self.tokens else self.end.span)
        node = parser.chain()
        if not parser.at("nothing"):
            raise unexpected(parser.peek())
        return node

    def chain(self) -> Node:
        first, parts, ops = self.peek(), [self.union()], []
        while self.peek().kind in RELATIONS:
            ops.append(self.take().kind)
            self.accept(ops[-1])  # repeated at the start of the next row
            parts.append(self.union())
        return Chain(self.since(first), tuple(parts), tuple(ops)) if ops else parts[0]

    def union(self) -> Node:
        first, node = self.peek(), self.sum()
        for _ in range(limits.NESTING):
            if not (sign := self.accept("cup", "cap", "setminus")):
                break
            right = self.sum()
            node = Op(self.since(first), sign.kind, (node, right))
        return node

    def sum(self) -> Node:
        first, terms = self.peek(), [self.signed(self.product)]
        while self.at("+", "-"):
            terms.append(self.signed(self.product))
        return terms[0] if len(terms) == 1 else Op(self.since(first), "+", tuple(terms))

    def signed(self, operand: Callable[[], Node]) -> Node:
        first, signs = self.peek(), []
        while self.at("+", "-", "pm"):
            signs.append(self.take().kind)
        if len(signs) > 1 and signs != ["+", "-"]:
            self.session.warn("two signs in a row are read as their product", self.since(first))
        node = operand()
        name = "pm" if "pm" in signs else "neg" * (signs.count("-") % 2)
        return Op(self.since(first), name, (node,)) if name else node

    def product(self) -> Node:
        """Factors side by side bind tighter than a dot: a x . b y is (a x) . (b y)."""
        first, node = self.peek(), self.factors()
        for _ in range(limits.NESTING):
            if not (dot := self.accept("cdot", "times", "*", "odot", "otimes")):
                return node
            name = "cdot" if dot.kind == "*" else dot.kind
            right = self.signed(self.factors)
            node = Op(self.since(first), name, (node, right))
        raise LimitError(f"a product past the limit of {limits.NESTING} dots", self.since(first))

    def factors(self) -> Node:
        first, found = self.peek(), [self.factor()]
        while self.starts_factor() or self.at("/"):
            if self.accept("/"):
                above = _side_by_side(found)
                found = [operators.quotient(above, self.denominator(), self.since(first))]
            else:
                found.append(self.factor())
            if len(found) > limits.SYMBOLS:
                raise LimitError(
                    f"a product past the limit of {limits.SYMBOLS} factors", first.span
                )
        return operators.evaluated(self, _side_by_side(found))

    def denominator(self) -> Node:
        first, node = self.peek(), self.factor()
        touching = self.at("letter") and self.peek().span.start == node.span.end
        if isinstance(node, Number) and touching and self.peek(1).kind not in ("^", "_", "'"):
            node = _side_by_side([node, self.factor()])
            self.session.warn(f"all of {node.span.text} is read as the divisor", self.since(first))
        return node

    def starts_factor(self) -> bool:
        token = self.peek()
        if token.kind in ("|", "||") and self.bars and self.bars[-1] == token.kind:
            return token.side > 0 or token.text in (r"\lVert", r"\lvert")
        return token.kind in STARTS and not (token.kind == "|" and self.peek(1).kind == "_")

    def factor(self) -> Node:
        self.session.depth += 1
        try:
            if self.session.depth > limits.NESTING:
                message = f"nested past the limit of {limits.NESTING} levels"
                raise LimitError(message, self.peek().span)
            node = scripts.attach(self, self.primary())
            return (
                Op(node.span.to(self.peek(-1).span), "factorial", (node,))
                if self.accept("!")
                else node
            )
        finally:
            self.session.depth -= 1

    def primary(self) -> Node:
        token = self.peek()
        if self.at("digit") or (self.at(".") and self.peek(1).kind == "digit"):
            return self.number()
        if self.at("letter", "word") or (self.at("prose") and token.text.isalpha()):
            self.take()
            if not token.text.isascii() or not token.text.isalnum():
                raise unexpected(token)
            return Name(
                token.span, Spelling(token.text, "" if token.kind == "letter" else "mathrm")
            )
        if self.at("font", "accent"):
            return self.decorated()
        if self.at("(", "[", "{", "\\{", "langle"):
            return self.brackets()
        if self.at("|", "||"):
            return self.between_bars()
        if self.accept("infty", "..."):
            return Op(token.span, token.kind)
        if token.kind in operators.PARSERS:
            return operators.PARSERS[token.kind](self)
        raise unexpected(token)

    def number(self) -> Node:
        first, text = self.peek(), ""
        while self.at("digit") or (self.at(".") and self.peek(1).kind == "digit"):
            if text and self.peek().gap:
                raise unexpected(self.peek())
            text += self.take().text
        if len(text) > limits.DIGITS or len(text.lower().partition("e-")[2]) > 2:
            raise LimitError(f"a number past the limit of {limits.DIGITS} digits", first.span)
        if text.count(".") > 1 or "." in text.lower().partition("e")[2] or text.count("-") > 1:
            raise InputError(f"syntax error: {text} is no number", self.since(first))
        return Number(self.since(first), Rational(text))

    def decorated(self) -> Node:
        mark = self.take()
        node = scripts.decorate(self.parse(self.argument()), mark)
        if isinstance(node, Op) and node.name == "*" and self.at("_"):  # as \mathbf{wx}_i prints
            node = replace(node, args=(*node.args[:-1], scripts.attach(self, node.args[-1])))
        return replace(node, span=self.since(mark))

    def brackets(self) -> Node:
        opener = self.peek()
        inside, closer = self.bracketed()
        span, pair = self.since(opener), opener.kind + closer.kind
        if pair == "\\{\\}" and (bar := separator_in(inside)):
            conditions = operators.statements(self, inside[bar + 1 :])
            return Op(span, "setof", (self.parse(inside[:bar]), *conditions))
        parts = split(inside, ",", ";")
        is_interval = pair in ("(]", "[)") and len(parts) == 2
        if closer.kind != CLOSERS[opener.kind] and not is_interval:
            raise InputError(f"this bracket is closed by an unmatched {closer.text}", opener.span)
        if not inside:
            raise InputError("these brackets are empty", span)
        blocks = split(inside, "|") if any(token.text == r"\mid" for token in inside) else ()
        if pair == "[]" and len(blocks) == 2 and all(blocks):  # [A | B]
            return operators.matrix(self, [list(blocks)], span)
        args = tuple(map(self.parse, parts))
        if len(args) == 1 and is_op(args[0], "matrix") and inside[0].kind == "begin":
            return replace(args[0], span=span)
        if pair == "[]" and len(rows := split(inside, ";")) > 1:  # [a; b], as in MATLAB
            return operators.matrix(self, [split(row, ",") for row in rows], span)
        if opener.kind == "langle" and len(args) == 1 and self.at("_"):
            return Op(span, "mean", args)
        if opener.kind == "langle":
            if len(args) != 2:
                raise InputError("an inner product needs two parts, with a comma between", span)
            return Op(span, "inner", args)
        if opener.kind == "{" and len(args) == 1 and not scripts.is_compound(args[0]):
            return replace(args[0], span=span)
        is_set = all(isinstance(a, Number) or is_op(a, "neg") for a in args) and len(args) > 1
        name = {"{": "{" if is_set else "(", "\\{": "{"}.get(opener.kind, opener.kind)
        return Op(span, pair if is_interval else name, args)

    def between_bars(self) -> Node:
        opener = self.take()
        self.bars.append(opener.kind)
        ahead = [self.peek(k).kind for k in range(4)]
        is_braced = ahead == ["{", "cdot", "}", opener.kind]
        if is_braced or (ahead[0] in ("cdot", ".") and ahead[1] == opener.kind):
            inside: Node = Op(self.argument()[0].span, "blank")
        else:
            inside = self.sum()
        self.bars.pop()
        if not self.accept(opener.kind):
            if self.at("command"):
                raise unexpected(self.peek())
            raise InputError("this bar is never closed", opener.span)
        return Op(self.since(opener), opener.kind, (inside,))


def _side_by_side(factors: list[Node]) -> Node:
    if len(factors) == 1:
        return factors[0]
    return Op(factors[0].span.to(factors[-1].span), "*", tuple(factors))


def _without_layout(tokens: Sequence[Token]) -> list[Token]:
    """Row breaks and alignment marks mean something only inside an environment such as cases."""
    kept: list[Token] = []
    depth = 0
    for token in tokens:
        depth += (token.kind == "begin") - (token.kind == "end")
        if token.kind == "}" and kept and kept[-1].kind == "{":
            kept.pop()
        elif depth or token.kind not in ("&", "\\\\", "no bracket"):
            kept.append(token)
    return kept
