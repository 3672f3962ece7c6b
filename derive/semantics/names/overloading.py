"""Operators that mean something else by convention: 1 as a vector, e^x, x^t, x^i and Δu."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from derive import messages
from derive.errors import Notice, Span
from derive.problem import Spelling
from derive.semantics import conventions
from derive.semantics.names.letters import Letters, Mentions
from derive.semantics.patterns.declarations import unprimed
from derive.semantics.patterns.usage import under_scripts, unscripted
from derive.syntax.nodes import (
    Name,
    Node,
    Number,
    Op,
    args_of,
    is_op,
    names_in,
    plain_letter,
    walk,
)


class OverloadResolver(Letters, ABC):
    """The part of a `SymbolTable` that reads operators."""

    stated: set[str]  # the symbols that the text lists or declares

    def __init__(self, nodes: Sequence[Node], mentions: Mentions) -> None:
        super().__init__(nodes, mentions)
        every = [each for node in nodes for each in walk(node)]
        named = {name.name for name in (*mentions.listed, *(d.name for d in mentions.declared))}
        self.small_t = None if "t" in self.bound | named else _small_transpose(every)
        self.raised = [args_of(e, "^") for e in every if args_of(e, "^")]

    @abstractmethod
    def _resolved(self, node: Node) -> Node: ...

    def _special(self, node: Op) -> Node | None:
        base, *weights = node.args or (node,)
        if node.name == "||" and any(map(self._is_weight, names_in(*weights))):
            form = Op(node.span, "*", (Op(base.span, "T", (base,)), *weights, base))
            return self._resolved(Op(node.span, "sqrt", (form,)))
        if node.name in ("T", "prime") and _is_one(base):
            return replace(node, args=(Op(base.span, "ones"),))
        if node.name == "pick" and is_op(base, "inner"):  # the subscript names the space
            return self._resolved(base)
        if node.name == "*":
            return self._product(node)
        if node.name == "inner" and any(map(_is_one, node.args)):
            args = (Op(a.span, "ones") if _is_one(a) else self._resolved(a) for a in node.args)
            return replace(node, args=tuple(args))
        if node.name == "^" and self.small_t and _is_small_t(*node.args):
            self.warnings.append(
                Notice(messages.message("reading.superscript", "transpose"), self.small_t)
            )
            return self._resolved(Op(node.span, "T", (base,)))
        if node.name == "prime" and isinstance(base, Name):
            primed = self._resolved(unprimed(node))
            return primed if isinstance(primed, Name) and primed.name in self.stated else None
        return self._power(node, base) if node.name == "^" and isinstance(base, Name) else None

    def _is_weight(self, name: Name) -> bool:
        """The Q of a norm with that subscript. F stands for Frobenius."""
        is_capital = name.name[0].isupper() and name.spelling.font != "mathcal"
        return (
            is_capital
            and name.name != "F"
            and not name.spelling.label
            and (
                name.name in self.stated
                or (len(name.name) == 1 and not name.subscripts and name.name not in "HKL")
            )
        )

    def _product(self, node: Op) -> Node:
        """A 1 after a factor is the vector of ones, and a stated Δu is one symbol."""
        factors: list[Node] = []
        for factor in node.args:
            inner = unscripted(factor)
            if factors and _is_one(factor) and not isinstance(factors[-1], Number):
                factors.append(Op(factor.span, "ones"))
            elif factors and isinstance(inner, Name) and self._is_increment(factors[-1], inner):
                spelling = Spelling(conventions.INCREMENT, label=inner.spelling.letter)
                whole = replace(inner, span=factors[-1].span.to(inner.span), spelling=spelling)
                factors[-1] = under_scripts(factor, whole)
            else:
                factors.append(factor)
        resolved = tuple(map(self._resolved, factors))
        return replace(node, args=resolved) if resolved[1:] else resolved[0]

    def _is_increment(self, sign: Node, name: Name) -> bool:
        stated = (args_of(head, "*") for head in self.mentions.heads)
        return plain_letter(sign) == conventions.INCREMENT and any(
            len(pair) == 2 and pair[0] == sign and getattr(pair[1], "name", "") == name.name
            for pair in stated
        )

    def _power(self, node: Op, base: Name) -> Node | None:
        """A raised letter may be an index, as in x^i, or a label, as in x^u."""
        exponent, letter = node.args[1], plain_letter(node.args[1])
        if plain_letter(base) == conventions.ONES and base.name not in self.stated:
            return Op(node.span, "exp", (self._resolved(exponent),))
        if not letter or base.spelling.font == "mathbb" or base.spelling.letter in "RSZN":
            return None
        listed = {name.name for name in self.mentions.listed}
        if letter in self.running:
            bases = {getattr(b, "name", "") for b, power in self.raised if power == exponent}
            is_array = base.name in listed or (base.spelling.font and not base.subscripts)
            if letter in self.bound or len(bases) > 1:
                if not (is_array or len(bases) > 1):
                    return None
                self.warnings.append(
                    Notice(
                        messages.message("reading.superscript", "index", letter=letter), node.span
                    )
                )
                raised = (exponent, *base.subscripts)
                return self._resolved(replace(base, span=node.span, subscripts=raised, raised=True))
        is_number = letter in self.sizes or letter in self.stated - listed
        if is_number or base.name in self.sets or (letter not in listed and self._is_value(letter)):
            return None
        self.warnings.append(
            Notice(messages.message("reading.superscript", "name", letter=letter), node.span)
        )
        spelling = replace(base.spelling, label=base.spelling.label + letter, high=True)
        return self._resolved(replace(base, span=node.span, spelling=spelling))

    def _is_value(self, letter: str) -> bool:
        """Whether the letter also stands somewhere other than in an exponent."""
        count = sum(plain_letter(name) == letter for name in self.uses)
        return count > sum(plain_letter(power) == letter for _, power in self.raised)


def _is_one(node: Node) -> bool:
    return isinstance(node, Number) and node.value == 1


def _small_transpose(nodes: Sequence[Node]) -> Span | None:
    """The t of w^t x, in a text that counts no steps as in w^{t+1}."""
    powers = [power for node in nodes for power in args_of(node, "^")[1:]]
    if any(is_op(p, "+") and "t" in map(plain_letter, args_of(p, "+")) for p in powers):
        return None
    leading = (args_of(f, "^") for node in nodes for f in args_of(node, "*", "cdot")[:-1])
    return next((p[1].span for p in leading if p and _is_small_t(*p)), None)


def _is_small_t(base: Node, power: Node) -> bool:
    is_exponential = plain_letter(base) == conventions.ONES or isinstance(base, Number)
    return plain_letter(power) == "t" and not is_exponential
