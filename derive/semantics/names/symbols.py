"""Which subscripts are entries and which are labels, and so which occurrences are one symbol."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sympy import Expr, Integer

from derive import messages
from derive.algebra import Range
from derive.errors import Notice
from derive.semantics import conventions
from derive.semantics.names.letters import Mentions, bound_letters
from derive.semantics.names.overloading import OverloadResolver
from derive.semantics.patterns.declarations import unprimed
from derive.semantics.patterns.ellipses import whole_number
from derive.semantics.patterns.ranges import at_most, ranges_by_letter, reaches
from derive.semantics.patterns.usage import arrays_in, sums_in, values_in
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Number,
    Op,
    Reduce,
    args_of,
    is_op,
    plain_letter,
    rebuild,
    sides_of,
    walk,
)


class SymbolTable(OverloadResolver):
    """`resolve` gives each occurrence its symbol."""

    def __init__(self, nodes: Sequence[Node], mentions: Mentions) -> None:
        super().__init__(nodes, mentions)
        self.apart: dict[str, tuple[Expr, Name]] = {}  # a member with a name of its own, by family
        nodes, every = self.nodes, [each for node in nodes for each in walk(node)]
        stated = [*mentions.listed, *(d.name for d in mentions.declared)]
        stated += [
            n for each in every for p in _primed_sides(each) if isinstance(n := unprimed(p), Name)
        ]
        self.stated = {self._labelled(n, self._fixed(n)).name for n in stated}
        self.reach: dict[str, list[Range | None]] = {}
        ranges = dict.fromkeys(self.running) | ranges_by_letter([*nodes, *mentions.ranges])
        for name, reach in (pair for node in nodes for pair in reaches(node, ranges)):
            self.reach.setdefault(name.name, []).append(reach)
        self.pinned = [p for each in every if _is_equation(each) for p in sides_of(each)]
        self.arrays = arrays_in(nodes)
        self.ranks = self._ranks_of_unindexed(nodes)
        self.namesakes = self._namesakes()
        transposed = (arg for each in every for arg in args_of(each, "T", "prime"))
        self.ones = next((a.span for a in transposed if plain_letter(a) == conventions.ONES), None)
        self._set_apart_unnamed()

    def _ranks_of_unindexed(self, nodes: Sequence[Node]) -> dict[str, int]:
        """The vectors and matrices whose numbered subscripts pick entries, as x_1 beside c^T x."""
        declared = self.mentions.declared
        found = {d.name.name: len(d.sizes) for d in declared if d.sizes and not d.name.subscripts}
        bare = {name.name for name in self.uses if not name.subscripts}
        arrays = {name.name for name in self.arrays if not name.subscripts}
        listed = {name.name for name in self.mentions.listed if not name.subscripts}
        for name in (listed & bare) or arrays - {n.name for n in self.mentions.given}:
            found.setdefault(name, 2 if name[0].isupper() else 1)
        points = {
            n.name for n in self.arrays if n.subscripts and not any(map(self.runs, n.subscripts))
        }
        for terms in sums_in(nodes):
            names = [term for term in terms if isinstance(term, Name)]
            points |= {n.name for n in names if n.subscripts} & {
                n.name for n in names if not n.subscripts
            }
        return {name: rank for name, rank in found.items() if name not in points}

    def _namesakes(self) -> dict[tuple[str, int], str]:
        """The suffix for d_j beside d_{ij}, or n_i beside the size n: they are other symbols."""
        found: dict[tuple[str, int], str] = {}
        variables = {name.name for name in self.mentions.listed}
        shaped = {(d.name.name, len(d.name.subscripts)) for d in self.mentions.declared if d.sizes}
        dimensions = [size for d in self.mentions.declared for size in d.sizes or ()]
        for name in (*self.uses, *values_in(*dimensions)):
            count = len(name.subscripts)
            if not count or not all(plain_letter(part) in self.running for part in name.subscripts):
                continue
            is_row = any(n.name == name.name and len(n.subscripts) == count for n in self.arrays)
            is_row = is_row or name.name in variables or (name.name, count) in shaped
            if name.name in self.bare_sizes or (
                count < self.indexed.get(name.name, 0) and not is_row
            ):
                found.setdefault((name.name, count), "".join(map(plain_letter, name.subscripts)))
        return found

    def _set_apart_unnamed(self) -> None:
        """A given x_0 need not stand in the problem for x_{k-1} to reach it."""
        for name in (*self.mentions.given, *(d.name for d in self.mentions.declared)):
            self.resolve(name)
        for family, run in self.mentions.runs.items():
            use = next((name for name in self.uses if name.name == family), None)
            if use and run.first.is_number:
                self.resolve(replace(use, subscripts=(Number(use.span, run.first - 1),)))

    def resolve(self, node: Node) -> Node:
        """With labels in spellings, and e, I, 1 and Kronecker's delta recognised."""
        return self._resolved(self.with_subscripts(node) if self.tabular else node)

    def resolved_names(self, names: Iterable[Name]) -> list[Name]:
        return [each for name in names if isinstance(each := self.resolve(name), Name)]

    def _resolved(self, node: Node) -> Node:
        if isinstance(node, Reduce):
            outer, self.running = self.running, self.running | bound_letters([node, *node.over])
            try:
                return rebuild(node, self._resolved)
            finally:
                self.running = outer
        if isinstance(node, Name):
            return self._name(node)
        if isinstance(node, Op) and (special := self._special(node)):
            return special
        return rebuild(node, self._resolved)

    def _name(self, name: Name) -> Node:
        if (
            name.name == conventions.KRONECKER
            and len(name.subscripts) == 2
            and name.name not in self.stated
        ):
            return Op(name.span, "delta", tuple(map(self._resolved, name.subscripts)))
        name = self._with_digits(name)
        name = self._labelled(name, self._labels(name))
        if suffix := self.namesakes.get((name.name, len(name.subscripts))):
            name = replace(name, spelling=replace(name.spelling, suffix=suffix))
        name = replace(name, subscripts=tuple(map(self._subscript, name.subscripts)))
        spelling = name.spelling
        if name.name in self.stated | self.sets or spelling.accent or spelling.mark:
            return name
        is_sized = not name.subscripts and spelling.label in ("", *self.sizes)
        if spelling.letter == conventions.IDENTITY and is_sized and name.name not in self.sizes:
            return Op(name.span, "identity")
        if self.ones and plain_letter(name) == conventions.ONES:
            self.warnings.append(Notice(messages.message("reading.ones"), self.ones))
            return Op(name.span, "ones")
        return name

    def _subscript(self, part: Node) -> Node:
        if not isinstance(part, Name) or plain_letter(part) in self.running:
            return part
        if self._is_set(part):
            return Op(part.span, "subset", (self._resolved(part),))
        if part.name in self.positions or any(map(self.runs, part.subscripts)):
            return Op(part.span, "position", (self._resolved(part),))
        return self._resolved(part)

    def _is_set(self, part: Name) -> bool:
        is_family = part.spelling.letter[0].isupper() and any(map(self.runs, part.subscripts))
        return part.name in self.sets or (is_family and part.name not in self.positions)

    def _with_digits(self, name: Name) -> Name:
        """X_{12} is an entry of a matrix."""
        (only, *more) = name.subscripts or (name,)
        rank = self.indexed.get(name.name) or self.ranks.get(name.name, 0)
        if more or not isinstance(only, Number) or rank < 2 or len(str(only.value)) != rank:
            return name
        digits = (Number(only.span, Integer(digit)) for digit in str(only.value))
        return replace(name, subscripts=tuple(digits))

    def _fixed(self, name: Name) -> list[Node]:
        return [
            part
            for part in name.subscripts
            if not self.runs(part)
            and not (isinstance(part, Name) and (part.name in self.positions or self._is_set(part)))
        ]

    def _labels(self, name: Name) -> list[Node]:
        """The subscripts that are part of the name."""
        parts, fixed = name.subscripts, self._fixed(name)
        if not fixed:
            return []
        own = {each.name for each in self.mentions.listed if not each.subscripts}
        numbered = [each.subscripts for each in self.mentions.listed if each.name == name.name]
        if name.name in own and parts[:1] in numbered:
            return list(parts[:1])  # both α and α_1 are listed as variables
        is_listed = "," in name.span.text or name.name in self.tabular
        has_entries = self.indexed.get(name.name, self.ranks.get(name.name, 0)) >= len(parts)
        are_sizes = all(isinstance(p, Number) or plain_letter(p) in self.sizes for p in fixed)
        is_word = parts[1:] and all(map(plain_letter, parts)) and not is_listed
        if is_word and not (has_entries and are_sizes):
            return list(parts)  # as in b_{in}
        if any(not isinstance(part, Number | Name) for part in fixed):
            return []  # x_{n-1}
        if not (has_entries and are_sizes):
            return fixed
        if len(parts) > 1:
            return []
        return fixed if self._is_apart(name, whole_number(parts[0])) else []

    def _is_apart(self, name: Name, place: Expr) -> bool:
        """Whether a member such as H_0 or a given x_0 has a name of its own."""
        own = self._labelled(name, name.subscripts)
        known = [reach for reach in self.reach.get(name.name, ()) if reach]
        is_variable = any(each.name == name.name for each in self.mentions.listed)
        is_inside = any(at_most(r.first, place) and at_most(place, r.last) for r in known)
        if not is_inside:
            is_open = not known or None in self.reach[name.name]
            is_outside = not (is_open or is_variable or place.is_positive)
            return own.name in self.stated or place == 0 or is_outside
        run = self.mentions.runs.get(name.name)
        is_given = any(
            n.name == name.name and n.subscripts == name.subscripts for n in self.mentions.given
        )
        is_unlisted = bool(run and not (at_most(run.first, place) and at_most(place, run.last)))
        is_pinned = any(
            isinstance(n, Name) and (n.name, n.subscripts) == (name.name, name.subscripts)
            for n in self.pinned
        )
        is_first = all(at_most(place, reach.first) for reach in known)
        if is_first and (is_given or is_unlisted) and not is_pinned:
            self.apart[name.name] = place, own
        return self.apart.get(name.name, (None,))[0] == place

    @staticmethod
    def _labelled(name: Name, labels: Sequence[Node]) -> Name:
        texts = [
            str(part.value) if isinstance(part, Number) else part.spelling.letter
            for part in labels
            if isinstance(part, Number | Name)
        ]
        rest = tuple(part for part in name.subscripts if not any(part is each for each in labels))
        spelling = replace(name.spelling, label=name.spelling.label + "".join(texts))
        return replace(name, spelling=spelling, subscripts=rest, raised=name.raised and bool(rest))


def _is_equation(node: Node) -> bool:
    return isinstance(node, Chain) and node.ops == ("=",)


def _primed_sides(node: Node) -> list[Node]:
    return [part for part in node.parts if is_op(part, "prime")] if isinstance(node, Chain) else []
