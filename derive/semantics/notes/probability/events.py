"""Probabilities of events, and densities.

The operators are normal (point, mean, variance); P (head, and a row each of the events asked about,
those given, and the parameters); and joint (head, *values), an unknown density of all variables.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING

from derive.errors import Span
from derive.semantics import conventions
from derive.semantics.notes.context import Defined
from derive.semantics.notes.trees import (
    bare,
    literal,
    number,
    op,
    relation,
    respelled,
    symbol,
    symbols_in,
    unbracketed,
)
from derive.semantics.patterns.definitions import Definition
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Op,
    Piecewise,
    Quantifier,
    Reduce,
    args_of,
    is_op,
    plain_letter,
    walk,
)

if TYPE_CHECKING:
    from derive.semantics.notes.desugaring import Desugarer

Meaning = Callable[[Node], Node]


def cuts_in(arguments: Sequence[Node]) -> dict[str, int]:
    """Where the bar and the semicolon stand among them."""
    text, found = arguments[0].span.source.text, dict[str, int]()
    for k, (one, other) in enumerate(pairwise(arguments), 1):
        gap = re.sub(r"\\[;,]", "", text[one.span.end : other.span.start])
        if ";" in gap or (gap.strip() and "," not in gap):
            found.setdefault(";" if ";" in gap else "|", k)
    return found


def density_of(head: Name, bracket: Op, desugarer: Desugarer) -> Node | None:
    span, parts, meaning = head.span.to(bracket.span), bracket.args, desugarer.meaning
    if head.spelling.letter == conventions.NORMAL and len(parts) == 3:
        return Op(span, "normal", tuple(map(meaning, parts)))
    is_indexed = any(plain_letter(each) in conventions.INDICES for each in head.subscripts)
    if is_indexed or not desugarer.notation.is_density(head):
        return None
    cuts = cuts_in(parts)
    end = cuts.get(";", len(parts))
    bar = min(cuts.get("|", end), end)
    if either := args_of(parts[0], "cup"):
        options = (either[0], either[1], op("cap", *either))
        each = [
            density_of(head, replace(bracket, args=(o, *parts[1:])), desugarer) for o in options
        ]
        return each[0] and each[1] and each[2] and op("+", each[0], each[1], op("neg", each[2]))
    asked, given = (_events(some, meaning) for some in (parts[:bar], parts[bar:end]))
    if not all(isinstance(each, Name | Chain) or literal(each) is not None for each in asked):
        return None
    return probability(head, asked, given, [meaning(each) for each in parts[end:]], span)


def _events(parts: Sequence[Node], meaning: Meaning) -> list[Node]:
    found: list[Node] = []
    for part in map(unbracketed, parts):
        several = args_of(part, "cap") or args_of(part, "*")
        base, *exponent = args_of(part, "^") or (part,)
        if several and all(isinstance(each, Name | Op) for each in several) and _are_events(part):
            found += _events(several, meaning)
        elif isinstance(base, Name) and [*map(plain_letter, exponent)] == ["c"]:
            found.append(relation(base, "=", 0))
        elif isinstance(base, Name) and base.spelling.accent == "bar" and base.name[:1].isupper():
            found.append(relation(respelled(base, accent=""), "=", 0))
        else:
            found.append(meaning(part))
    return found


def _are_events(part: Node) -> bool:
    return is_op(part, "cap") or all(name.name[:1].isupper() for name in symbols_in(part))


def probability(
    head: Name, asked: Sequence[Node], given: Sequence[Node], rest: Sequence[Node], span: Span
) -> Op:
    parameters = (*rest, *(each for each in head.subscripts if isinstance(each, Name)))
    rows = (Op(span, "row", tuple(each)) for each in (asked, given, parameters))
    letter = "P" if head.spelling.letter in conventions.PROBABILITIES else head.spelling.letter
    return Op(span, "P", (respelled(bare(head), letter=letter, font=""), *rows))


@dataclass(frozen=True)
class Event:
    """That a variable has a value. In p(x), the variable is named after its value."""

    variable: str
    value: Node
    is_understood: bool = True


def events_of(node: Node) -> tuple[list[Event], list[Event]]:
    """Those asked about, and those given."""
    rows = [each.children for each in node.children[1:3]]
    names = [n.name for row in rows for each in row for n in symbols_in(each)[:1]]

    def event(part: Node) -> Event:
        is_equation = isinstance(part, Chain) and part.ops == ("=",)
        subject, value = part.children if is_equation else (part, part)
        if isinstance(base := (args_of(part, "^") or (None,))[0], Name):  # as σ² is
            subject = value = base
        if not isinstance(subject, Name):
            return Event("", value, literal(value) is not None)
        is_apart = names.count(subject.name) > 1 or not subject.indices
        own = "".join(each.span.text for each in subject.subscripts) if is_apart else ""
        small = subject.name.lower()  # x is a value of X, unless both stand here
        return Event((subject.name if small in names else small) + own, value)

    return [event(part) for part in rows[0]], [event(part) for part in rows[1]]


class Joint:
    """One unknown density, of all variables that some probabilities speak of."""

    def __init__(self, probabilities: Iterable[Node], summed_letters: set[str]) -> None:
        self.values: dict[str, list[Node]] = {}
        self.parameters: dict[str, Name] = {}
        self.summed_letters = summed_letters
        for each in probabilities:
            for event in (event for row in events_of(each) for event in row):
                self.values.setdefault(event.variable, []).append(event.value)
            self.parameters |= {n.name: n for n in symbols_in(each.children[3]) if not n.indices}

    def probability(self, node: Node) -> Node:
        asked, given = events_of(node)
        is_known = all(e.is_understood and e.variable in self.values for e in (*asked, *given))
        if len(self.values) > 5 or not is_known:
            return Op(node.span, "restriction", (node,))
        head = node.children[0]
        return Op(node.span, "/", (self.marginal(head, given + asked), self.marginal(head, given)))

    def marginal(self, head: Node, events: Sequence[Event]) -> Node:
        known = {each.variable: self.value_of(each) for each in events}
        domains = {v: self.domain(v) for v in self.values if v not in known}
        values = [known.get(v) or domains[v][0] for v in self.values]
        found: Node = op("joint", head, op("(", number(0, head.span)), *values)
        if self.parameters:
            found = op("joint", head, op("row", *self.parameters.values()), *values)
        for _, binder in domains.values():
            if isinstance(binder, Quantifier):
                found = Reduce(head.span, "sum", (binder,), (), found)
            else:
                found = op("total", found, binder)
        return found

    def value_of(self, event: Event) -> Node:
        """An event that is negated somewhere has the values 1 and 0."""
        has_literals = any(literal(each) is not None for each in self.values[event.variable])
        is_event = isinstance(event.value, Name) and event.value.name[:1].isupper()
        return number(1, event.value.span) if has_literals and is_event else event.value

    def domain(self, variable: str) -> tuple[Node, Node]:
        """The variable's value under a sum over all its values, and what that sum binds."""
        values, span = self.values[variable], self.values[variable][0].span
        letter = f"each {variable}"
        index, numbers = symbol(letter, span), {literal(each) for each in values} - {None}
        if numbers:
            low, high = (1, 2) if -1 in numbers else (0, max(1, *numbers))  # type: ignore[type-var]
            value = op("+", op("*", number(2, span), index), number(-3, span)) if low else index
            return value, Quantifier(span, (letter,), number(low, span), number(high, span))
        for each in values:
            if plain_letter(each) in self.summed_letters:
                return index, Quantifier(span, (letter,), None, op("like", each))
            is_summed = len(each.indices) == 1 and each.indices[0] in self.summed_letters
            if isinstance(each, Name) and is_summed and len(each.subscripts) == 1:
                return replace(each, subscripts=(index,)), Quantifier(span, (letter,))
        first = next((each for each in values if isinstance(each, Name)), symbol(variable, span))
        return first, first


def with_events(node: Node, known: Sequence[Defined]) -> tuple[Node, list[Defined]] | None:
    """A probability by the definitions that fit it, and those definitions."""
    asked, _ = events_of(node)
    fitting = [each for each in known if _fits(node, each)]
    cases: dict[float, Defined] = {}
    for each in fitting:
        values = [literal(event.value) for event in events_of(each.left)[0]]
        wanted = [literal(event.value) for event in asked]
        if all(v is None or v == w for v, w in zip(values, wanted, strict=True)):
            return _substituted(node, each), [each]
        if values[0] is not None and not asked[1:]:
            cases.setdefault(values[0], each)
    if not 0 < len(cases) < 3 or not set(cases) <= {-1, 0, 1}:
        return None
    (value, first), *others = cases.items()
    chance = _substituted(node, first)
    other = (
        _substituted(node, others[0][1])
        if others
        else op("+", number(1, node.span), op("neg", chance))
    )
    if literal(asked[0].value) is not None:
        return op("(", other), list(cases.values())
    conditions = (
        op("and", relation(asked[0].value, "=", number(value, node.span))),
        Op(node.span, "and"),
    )
    return Piecewise(node.span, (chance, other), conditions), list(cases.values())


def _fits(node: Node, defined: Defined) -> bool:
    (asked, given), (own, theirs) = events_of(node), events_of(defined.left)
    if [each.variable for each in asked] != [each.variable for each in own]:
        return False
    is_of_all = any(isinstance(each, Reduce) for each in walk(defined.body)) and any(
        name.indices and name.name.lower() == own[0].variable for name in symbols_in(defined.body)
    )
    if is_of_all and asked[0].value.indices and not own[0].value.indices:
        return False  # it is the likelihood of all samples, and `node` that of one
    one, other = ({each.variable for each in some} for some in (given, theirs))
    values = {each.variable: literal(each.value) for each in given}
    agree = all(literal(each.value) in (None, values.get(each.variable)) for each in theirs)
    return agree and bool(one) == bool(other) and (one <= other or other <= one)


def _substituted(node: Node, defined: Defined) -> Node:
    values = {each.variable: each.value for row in events_of(node) for each in row}
    pairs = [
        (each.value, values.get(each.variable)) for row in events_of(defined.left) for each in row
    ]
    own, theirs = (each.children[3].children for each in (defined.left, node))
    pairs += zip(own, theirs, strict=False)
    changed = {p: a for p, a in pairs if isinstance(p, Name) and a is not None and a != p}
    head = symbol("P", node.span)
    return Definition(head, tuple(changed), defined.body).applied(head, tuple(changed.values()))
