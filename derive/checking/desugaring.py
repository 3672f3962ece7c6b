"""Tell calls from products, and give the field's customary notation its own operators."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from sympy import Integer

from derive.evaluation.probability import variable_of
from derive.semantics import conventions
from derive.semantics.patterns.definitions import Definition
from derive.semantics.patterns.usage import under_scripts, unscripted
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Number,
    Op,
    args_of,
    is_op,
    names_in,
    rebuild,
    walk,
)

BUILT_IN = {
    "softmax": "softmax", "vec": "vec", "logit": "logit", "var": "Var", "cov": "Cov",
    "lambda_min": "lambda_min", "lambda_max": "lambda_max",
}  # fmt: skip
BAR = re.compile(r"\||\\mid|\\vert")


@dataclass(frozen=True)
class Desugarer:
    definitions: Mapping[str, Definition]
    values: Collection[str]  # symbols that stand somewhere with no bracket after them
    variable: Name | None = None  # by which the text has last differentiated

    def __call__(self, node: Node) -> Node:
        if isinstance(node, Name):
            is_free = node.name == "pi" and not node.subscripts and not node.spelling.font
            return Op(node.span, "pi") if is_free and "pi" not in self.definitions else node
        if (tests := args_of(node, "(", "[", "{")) and all(isinstance(t, Chain) for t in tests):
            return Op(node.span, "indicator", tuple(map(self, tests)))
        if isinstance(node, Derivative):
            return self.derivative(node)
        if isinstance(node, Op) and node.name == "*":
            factors = self.factors(list(node.args))
            return replace(node, args=tuple(factors)) if factors[1:] else factors[0]
        return rebuild(node, self)

    def factors(self, left: list[Node]) -> list[Node]:
        found = []
        while left:
            first = left.pop(0)
            head, bracket = unscripted(first), unscripted(left[0]) if left else None
            arguments = args_of(bracket, "(", "[", "{")
            is_sign = is_op(head, "ones", "identity") or getattr(head, "name", "") in ("I", "Ind")
            if arguments and is_sign and all(isinstance(each, Chain) for each in arguments):
                continue
            whole = (
                self.call(first, head, bracket)
                if isinstance(head, Name) and isinstance(bracket, Op) and arguments
                else None
            )
            found.append(self(first) if whole is None else under_scripts(left.pop(0), whole))
        return found

    def call(self, scripted: Node, head: Name, bracket: Op) -> Node | None:
        """None if the two are factors."""
        span, typed = head.span.to(bracket.span), bracket.args
        if name := self.built_in(head, bracket):
            if name == "P":
                return _probability(replace(bracket, span=span))
            return under_scripts(scripted, Op(span, name, tuple(map(self, typed))))
        if bracket.name != "(" or not self.is_function(head, typed):
            return None
        call = Op(span, "call", (head, *map(self, typed)))
        primes = sum(is_op(each, "prime") for each in walk(scripted))
        if primes and not typed[1:]:
            return _slope(call, 0, primes)
        exponent = args_of(scripted, "^")[1:]
        if exponent and is_op(exponent[0], "neg") and not typed[1:]:
            return replace(call, name="inverse")
        return under_scripts(scripted, call)

    def built_in(self, head: Name, bracket: Op) -> str:
        letter, font, count = head.spelling.letter, head.spelling.font, len(bracket.args)
        if head.name in self.definitions:
            return ""
        if letter == conventions.EXPECTATION and count == 1 and bracket.name == "[":
            return "E"
        if font in ("mathbb", "mathrm", "mathbf") or head.name not in self.values:
            if letter == conventions.EXPECTATION and count == 1 and font:
                return "E"
            if (
                letter == conventions.EXPECTATION
                and count == 1
                and not isinstance(bracket.args[0], Name)
            ):
                return "E"
            if letter == conventions.NORMAL and count == 3:
                return "normal"
        if letter in conventions.PROBABILITIES and not head.subscripts:
            has_event = any(isinstance(each, Chain) or is_op(each, "cap") for each in bracket.args)
            if has_event or count > 1 or head.name not in self.values:
                return "P"
        if head.name == conventions.SIGMOID and count == 1 and head.name not in self.values:
            return "sigmoid"
        return BUILT_IN.get(head.name.lower(), "")

    def is_function(self, head: Name, typed: Sequence[Node]) -> bool:
        defined = self.definitions.get(head.name)
        if typed[1:] or (defined and defined.parameters):
            return True
        if defined:  # J(w), for a J that was defined with no list
            return isinstance(typed[0], Name) and typed[0].name in {
                n.name for n in names_in(defined.body)
            }
        if head.name in self.values:
            return False
        is_named = (
            head.spelling.font in ("mathrm", "mathcal")
            or head.spelling.letter in conventions.FUNCTIONS
        )
        return is_named or not is_op(typed[0], "+", "neg") or bool(head.spelling.mark)

    def derivative(self, node: Derivative) -> Node:
        r"""A nabla reaches over one call only: `\nabla f(x)^T y` is `(\nabla f(x))^T y`."""
        body, by = self(node.body), tuple(map(self, node.by))
        first, *rest = args_of(body, "*") or (body,)
        core = unscripted(first)
        is_quotient = bool(by) and (
            by[0].span.start > body.span.start or "frac" in node.span.text[:8]
        )
        if is_quotient or not (is_op(core, "call") or (isinstance(core, Name) and not by)):
            return self.at_point(replace(node, body=body, by=by or self.default(body)))
        inner = replace(
            node, span=node.span if not rest else core.span, body=core, by=by or self.default(core)
        )
        found = under_scripts(first, self.at_point(inner))
        return Op(node.span, "*", (found, *rest)) if rest else found

    def default(self, body: Node) -> tuple[Node, ...]:
        defined = self.definitions.get(body.name) if isinstance(body, Name) else None
        if is_op(body, "call"):
            return ()
        if defined and defined.parameters:
            return defined.parameters[:1]
        return (self.variable,) if self.variable else ()

    def at_point(self, node: Derivative) -> Node:
        r"""In `\nabla f(u)`, and in `\nabla_w J(w_0)`, the argument is where it is taken."""
        head, *typed = args_of(node.body, "call") or (None,)
        if not isinstance(head, Name) or not isinstance(node.body, Op) or node.by[1:]:
            return node
        defined = self.definitions.get(head.name)
        if defined and len(defined.parameters) != len(typed):
            return replace(node, by=node.by or tuple(typed[:1]))
        if not node.by:
            return _slope(replace(node.body, span=node.span), 0, node.order)
        (by,), mentioned = node.by, {name.name for name in names_in(*typed)}
        own = (
            [each.name for each in defined.parameters]
            if defined
            else [getattr(t, "spelling", head.spelling).letter for t in typed]
        )
        if (
            isinstance(by, Name)
            and not by.subscripts
            and by.name in own
            and (
                by not in typed
                and (by.name not in mentioned or isinstance(typed[own.index(by.name)], Name))
            )
        ):
            return _slope(replace(node.body, span=node.span), own.index(by.name), node.order)
        return node


def _slope(call: Op, position: int, order: int) -> Node:
    return Op(
        call.span, "slope", (call, *(Number(call.span, Integer(k)) for k in (position, order)))
    )


def bar_in(bracket: Op) -> int:
    """How many of its parts stand before the bar of a condition."""
    parts, text = bracket.args, bracket.span.source.text
    gaps = (text[a.span.end : b.span.start] for a, b in pairwise(parts))
    return next(
        (k for k, gap in enumerate(gaps, 1) if BAR.search(gap) or ";" in gap.replace("\\;", "")),
        len(parts),
    )


def _probability(bracket: Op) -> Node:
    def events(parts: Sequence[Node]) -> tuple[Node, ...]:
        return tuple(e for part in parts for e in (events(args_of(part, "cap")) or (part,)))

    bar = bar_in(bracket)
    rows = (
        Op(bracket.span, "row", events(part)) for part in (bracket.args[:bar], bracket.args[bar:])
    )
    return Op(bracket.span, "P", tuple(rows))


def with_joint_table(nodes: Sequence[Node]) -> list[Node]:
    """Give each probability the list of all variables that any of them speaks of."""
    events = [
        e
        for node in nodes
        for each in walk(node)
        for row in args_of(each, "P")[:2]
        for e in args_of(row, "row")
    ]
    names = {v.name: replace(v, subscripts=()) for v in map(variable_of, events) if v}

    def listed(node: Node) -> Node:
        if isinstance(node, Op) and node.name == "P":
            return replace(node, args=(*node.args[:2], Op(node.span, "row", tuple(names.values()))))
        return rebuild(node, listed)

    return list(map(listed, nodes))


def without_data_sets(node: Node) -> Node:
    r"""`L(w; \{x_n, y_n\}_{n=1}^N)` is `L(w)`, and a family of parameters is its symbol."""

    def is_family(part: Node) -> bool:
        scripts = args_of(unscripted(part) if not is_op(part, "pick") else part, "pick")[1:]
        scripts = scripts or args_of((args_of(part, "^") or (None,))[0], "pick")[1:]
        return any(isinstance(each, Chain) for each in scripts)

    node = rebuild(node, without_data_sets)
    if not isinstance(node, Op) or node.name != "(" or not any(map(is_family, node.args)):
        return node
    first = (replace(name, subscripts=()) for name in names_in(node.args[0])[:1])
    rest = tuple(each for each in node.args[1:] if not is_family(each))
    return replace(node, args=(*(first if is_family(node.args[0]) else node.args[:1]), *rest))
