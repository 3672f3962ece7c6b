"""What a text has defined and declared up to some place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from derive.semantics.notes.facts import Fact
from derive.semantics.notes.notation import Notation
from derive.semantics.notes.trees import is_value, literal, number, op, symbols_in, unbracketed
from derive.semantics.prose import Block
from derive.syntax.nodes import Name, Node, Op, Quantifier, args_of, is_op, names_in, walk

Form = tuple[str, int, bool]  # a name, how many subscripts it has, and whether one is raised


@dataclass(frozen=True, eq=False)
class Defined:
    """`left` is a symbol, a call on symbols, or a probability."""

    left: Node
    body: Node
    block: Block

    @cached_property
    def head(self) -> Name:
        return names_in(self.left)[0]

    @cached_property
    def parameters(self) -> tuple[Name, ...]:
        return tuple(each for each in args_of(self.left, "call")[1:] if isinstance(each, Name))

    @cached_property
    def is_value(self) -> bool:
        return is_value(self.body) and not self.parameters


Definitions = Mapping[str, Sequence[Defined]]  # by name, the latest last


def is_head(node: Node) -> bool:
    """Whether it can be the left side of a definition."""
    arguments = args_of(node, "call")[1:]
    return (
        isinstance(node, Name)
        or is_op(node, "P")
        or (bool(arguments) and all(isinstance(each, Name) for each in arguments))
    )


def solved_for_head(left: Node, right: Node) -> tuple[Node, Node] | None:
    """`-log L(w) = e` as `L(w) = exp(-e)`, and likewise for a square, a transpose and a weight."""
    left = unbracketed(left)
    if is_head(left):
        return left, right
    if not isinstance(left, Op) or not left.args:
        return None
    first, *rest = left.args
    if left.name in ("neg", "T"):
        return solved_for_head(first, op(left.name, op("(", right)))
    if left.name in ("log", "ln") and not rest:
        return solved_for_head(first, op("exp", right))
    if left.name == "^" and isinstance(first, Name) and literal(rest[0]) == 2:
        return first, op("sqrt", right)
    is_weighted = left.name == "*" and len(rest) == 1 and is_op(rest[0], "log", "ln")
    if is_weighted and literal(first.children[0] if is_op(first, "/") else first):
        return solved_for_head(rest[0], op("*", op("/", number(1, first.span), first), right))
    return None


@dataclass
class Context:
    """Each list has the latest last."""

    notation: Notation
    definitions: dict[str, list[Defined]] = field(default_factory=lambda: defaultdict(list))
    aside: dict[str, list[Defined]] = field(default_factory=dict)
    values: dict[str, list[Defined]] = field(default_factory=lambda: defaultdict(list))
    facts: dict[str, list[Fact]] = field(default_factory=lambda: defaultdict(list))
    ranges: dict[str, Quantifier] = field(default_factory=dict)
    ranks: dict[Form, tuple[int, int]] = field(
        default_factory=dict
    )  # in formulas that held, and where
    differentiated: list[Name] = field(default_factory=list)  # or optimised over
    occurrences: dict[object, list[Name]] = field(default_factory=dict)  # until the next definition

    def define(self, defined: Defined) -> None:
        self.occurrences.clear()
        is_worked = defined.is_value and isinstance(defined.left, Name)
        (self.values if is_worked else self.definitions)[defined.head.name].append(defined)

    def offering(self, others: Definitions) -> Definitions:
        """The definitions, with these in the place of those of the same names."""
        return {**self.definitions, **others} if others else self.definitions

    def forget(self, name: str) -> None:
        self.occurrences.clear()
        self.definitions[name] = []

    @contextmanager
    def without(self, names: Collection[str]) -> Iterator[None]:
        """For a while, the definitions of these names are only in `aside`."""
        self.aside = {name: self.definitions.pop(name) for name in sorted(names)}
        self.occurrences.clear()
        try:
            yield
        finally:
            for name, earlier in self.aside.items():
                self.definitions[name][:0] = earlier
            self.aside = {}
            self.occurrences.clear()

    def declare(self, facts: Sequence[Fact]) -> None:
        for fact in facts:
            self.facts[fact.name.name].append(fact)

    def note_ranges(self, node: Node) -> None:
        """An index keeps the range that it was last given, if that is a whole one."""
        for each in walk(node):
            if isinstance(each, Quantifier) and each.last:
                is_whole = each.first is None or literal(each.first) in (0, 1)
                ends = {name.name for name in symbols_in(each.last)}
                if is_whole and not ends & (self.notation.indices - self.notation.sizes):
                    self.ranges |= dict.fromkeys(each.letters, each)
