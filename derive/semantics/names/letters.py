"""Which letters are indices, sizes, sets or positions."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from derive.algebra import Range
from derive.errors import Notice
from derive.semantics import conventions
from derive.semantics.patterns.declarations import Declaration
from derive.semantics.patterns.ellipses import whole_number
from derive.semantics.patterns.ranges import free_letters, ranged_letters, subscripts_of
from derive.semantics.patterns.usage import sums_in, under_scripts, unscripted, values_in
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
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

SET_OPERATORS = ("+", "neg", "cup", "cap", "setminus", "times", "(", "*", "^")


@dataclass
class Mentions:
    """What the text says outside the formulas whose symbols are to be resolved."""

    listed: list[Name] = field(default_factory=list)  # as variables
    runs: dict[str, Range] = field(default_factory=dict)  # listed as x_1, ..., x_N
    declared: list[Declaration] = field(default_factory=list)
    given: list[Name] = field(default_factory=list)  # as data
    sets: set[str] = field(default_factory=set)
    heads: list[Node] = field(default_factory=list)  # the left sides of equations
    ranges: list[Node] = field(default_factory=list)


class Letters:
    """How some formulas use the letters in their subscripts and ranges."""

    def __init__(self, nodes: Sequence[Node], mentions: Mentions) -> None:
        """The first node is an objective, in which no index is free."""
        self.mentions, self.warnings = mentions, list[Notice]()
        every = [each for node in nodes for each in walk(node)]
        self.bound = bound_letters(every)
        ends = [
            e for q in (*every, *mentions.ranges) if isinstance(q, Quantifier) for e in _ends(q)
        ]
        dimensions = [size for d in mentions.declared for size in d.sizes or ()]
        sizes = [n for node in (*ends, *dimensions) for n in values_in(node)]
        self.sizes = {name.spelling.letter for name in sizes} - self.bound
        self.bare_sizes = {name.name for name in sizes if not name.subscripts} - self.bound
        self.sets = (
            mentions.sets | _sets_in(every) | {d.name.name for d in mentions.declared if _is_set(d)}
        )
        self.running = self._running(nodes)
        self.tabular = self._tabular(every)
        self.nodes = nodes = [self.with_subscripts(node) for node in nodes]
        self.uses = names_in(*nodes)
        self.indexed: dict[str, int] = {}
        for name in self.uses:
            if name.subscripts and all(map(self.runs, name.subscripts)):
                self.indexed[name.name] = max(self.indexed.get(name.name, 0), len(name.subscripts))
        self.positions = self._positions(nodes)

    def runs(self, subscript: Node) -> bool:
        is_whole = is_op(subscript, ":", "slice")
        return is_whole or any(plain_letter(n) in self.running for n in names_in(subscript))

    def _running(self, nodes: Sequence[Node]) -> set[str]:
        """Indices are bound somewhere, or shifted, or stand on a symbol that has entries."""
        stated = {letter for each in self.mentions.ranges for letter in ranged_letters(each)}
        holders: dict[str, set[str]] = {}
        shifted, beside = set(), set()
        for node in (each for whole in nodes for each in walk(whole)):
            for part in subscripts_of(node):
                letters = {plain_letter(name) for name in names_in(part)} - {""}
                shifted |= letters if is_op(part, "+") else set()
                for letter in letters:
                    holders.setdefault(letter, set()).add(getattr(node, "name", ""))
        for terms in sums_in(nodes):  # the x_k of x - x_k is a point, not an entry
            names = [term for term in terms if isinstance(term, Name)]
            bare = {name.name for name in names if not name.subscripts}
            beside |= {plain_letter(p) for n in names if n.name in bare for p in n.subscripts}
        indexed = set().union(*(holders[x] for x in self.bound & holders.keys()))
        indexed |= {name.name for name in self.mentions.listed if not name.subscripts}
        listed = {plain_letter(p) for name in self.mentions.listed for p in name.subscripts}
        free = free_letters(nodes[0], holders)
        others = {
            letter
            for letter, names in holders.items()
            if letter not in (*free, *beside, *listed, *self.sets) and letter.islower()
            if letter in shifted or (names & indexed and self._is_index_alone(letter, names, nodes))
        }
        usual = {x for x in conventions.INDICES if x not in beside or x not in free}
        if self.bound:  # in V - {s, t}, t is no index
            usual = {x for x in usual if x in holders or not _is_element(x, nodes)}
        given = set(map(plain_letter, self.mentions.given))
        return (self.bound | stated | ((usual | others) - given)) - self.sizes

    def _is_index_alone(self, letter: str, holders: set[str], nodes: Sequence[Node]) -> bool:
        """Whether some relation would lose all its variables if this subscript were a label."""
        listed = {name.name for name in self.mentions.listed} or holders
        for chain in (each for node in nodes for each in walk(node) if isinstance(each, Chain)):
            own = [name for name in values_in(chain) if name.name in listed]
            marked = [name for name in own if letter in map(plain_letter, name.subscripts)]
            unmarked = {name.name for name in own if name not in marked}
            if any(name.name not in unmarked for name in marked):
                return True
        return False

    def _tabular(self, every: Sequence[Node]) -> set[str]:
        """The symbols that take their indices in brackets, as f(u, v) and x[t] do."""
        return {
            head.name
            for node in every
            for left, right in itertools.pairwise(args_of(node, "*"))
            if isinstance(head := left, Name) and head.name not in self.running
            if (inside := args_of(unscripted(right), "(", "["))
            if all(plain_letter(part) in self.bound for part in inside)
        }

    def with_subscripts(self, node: Node) -> Node:
        node = rebuild(node, self.with_subscripts)
        if not (isinstance(node, Op) and node.name == "*" and node.args):
            return node
        factors: list[Node] = []
        for factor in node.args:
            head, bracket = factors[-1] if factors else None, unscripted(factor)
            inside = args_of(bracket, "(", "[")
            is_table = isinstance(head, Name) and head.name in self.tabular and inside
            if isinstance(head, Name) and is_table and None not in map(whole_number, inside):
                entry = replace(
                    head, span=head.span.to(bracket.span), subscripts=head.subscripts + inside
                )
                factors[-1] = under_scripts(factor, entry)
            else:
                factors.append(factor)
        return replace(node, args=tuple(factors)) if factors[1:] else factors[0]

    def _positions(self, nodes: Sequence[Node]) -> set[str]:
        """The letters that pick an entry by their value: the s of F_{s,j}, beside F_{i,j}."""
        found = {d.name.name for d in self.mentions.declared if d.whole and d.within}
        for name in self.uses:
            is_listed = "," in name.span.text or name.name in self.tabular
            count = 2 if name.name == conventions.KRONECKER else self.indexed.get(name.name)
            if is_listed and count == len(name.subscripts):
                found |= set(map(plain_letter, name.subscripts))
        for node in (each for whole in nodes for each in walk(whole) if isinstance(each, Reduce)):
            for test in node.conditions:
                elements = [x for e in walk(test) for x in args_of(e, "{", "(")]
                elements += (
                    test.parts
                    if set(test.ops) <= {"=", "!="} and plain_letter(test.parts[0])
                    else ()
                )
                found |= set(map(plain_letter, elements))
        return found - self.running - self.sizes - self.sets - {""}


def _ends(quantifier: Quantifier) -> list[Node]:
    return [end for end in (quantifier.first, quantifier.last) if end]


def bound_letters(nodes: Sequence[Node]) -> set[str]:
    return {x for each in nodes if isinstance(each, Quantifier) for x in each.letters}


def _sets_in(nodes: Sequence[Node]) -> set[str]:
    tests = [test for node in nodes if isinstance(node, Reduce) for test in node.conditions]
    tests += [each for node in nodes for each in args_of(node, "[") if isinstance(each, Chain)]
    sets = [test.parts[1] for test in tests if test.ops in (("in",), ("notin",))]
    while any(is_op(each, *SET_OPERATORS) for each in sets):
        sets = [part for each in sets for part in _operands(each)]
    return {each.name for each in sets if isinstance(each, Name)}


def _operands(node: Node) -> Sequence[Node]:
    return args_of(node, "*", "^")[:1] or args_of(node, *SET_OPERATORS) or (node,)


def _is_set(declared: Declaration) -> bool:
    return bool(declared.within) and not declared.whole


def _is_element(letter: str, nodes: Sequence[Node]) -> bool:
    braces = (args_of(each, "{") for node in nodes for each in walk(node))
    tests = (t for node in nodes for each in walk(node) for t in getattr(each, "conditions", ()))
    others = (test.parts[1:] for test in tests if getattr(test, "ops", ()) == ("!=",))
    return any(letter in map(plain_letter, inside) for inside in (*braces, *others))
