"""The range of every axis. A first pass over the formulas gathers evidence; a second checks it."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Hashable, Iterable, Mapping
from functools import reduce

from sympy import Expr, S, Symbol

from derive import limits
from derive.algebra import Range, upto
from derive.errors import ShapeError, Span
from derive.semantics.patterns.ranges import at_most

Axis = tuple[str, int]  # a symbol, and which of its axes


class Sizes:
    """Until `settle`, a slot is a placeholder range; after it, the range that the text implies."""

    def __init__(self, axes: Mapping[str, tuple[Range | None, ...]]) -> None:
        self.slots: dict[Hashable, Range] = {}
        self.parent: dict[Range, Range] = {}
        self.found: dict[Range, Range] = {}  # by root
        self.uses: list[tuple[Range, Range]] = []  # a slot, and values that subscripts give it
        self.links: list[tuple[Range, Range, Expr]] = []  # an open index, an axis, and the shift
        self.hints: list[tuple[Range, Range]] = []
        self.letters: dict[Range, str] = {}
        self.whole: set[Range] = set()  # axes that are used with no subscript
        self.sets: dict[str, Range] = {}  # the named sets that may be all of their axis
        self.whole_sets: set[str] = set()
        self.optional_sets: set[str] = set()
        self.guesses: dict[str, str] = {}  # what was guessed of the entries of a symbol
        self.settled: dict[Range, Range] | None = None
        self.counter = itertools.count()
        self.declared = {each for ranges in axes.values() for each in ranges}
        for name, ranges in axes.items():
            self.found |= {self.axis(name, k): one for k, one in enumerate(ranges) if one}

    def slot(self, key: Hashable) -> Range:
        if key not in self.slots:
            placeholder = self.slots[key] = upto(f"?{len(self.slots)}")
            self.parent[placeholder] = placeholder
        return self.slots[key] if self.settled is None else self.settled[self.slots[key]]

    def axis(self, name: str, k: int) -> Range:
        return self.slot((name, k))

    def axes_of(self, name: str) -> tuple[Range, ...]:
        return tuple(self.axis(name, k) for k in range(limits.AXES) if (name, k) in self.slots)

    def unknown(self, letter: str = "") -> Range:
        """The range of a vector of ones, or of an index whose range is not given."""
        found = self.slot(next(self.counter))
        if letter and self.settled is None:
            self.letters[found] = letter
        return found

    def is_open(self, of: Range) -> bool:
        return of in self.parent

    def root(self, slot: Range) -> Range:
        while self.parent[slot] != slot:
            slot = self.parent[slot]
        return slot

    def same(self, one: Range, other: Range, span: Span, what: str) -> None:
        if self.settled is not None:
            if one != other:
                message = f"shape mismatch: {what} have the sizes {one} and {other}"
                raise ShapeError(message, span, "Check the transposes and the declared sizes.")
        elif self.is_open(one) and self.is_open(other):
            one, other = self.root(one), self.root(other)
            stated = [self.found[root] for root in (one, other) if root in self.found]
            if len({each.size for each in stated}) < 2 and one != other:
                self.parent[other] = one
                self.found.pop(other, None)
                self.found |= {one: stated[0]} if stated else {}
        elif self.is_open(one) != self.is_open(other):
            self.uses.append((one, other) if self.is_open(one) else (other, one))

    def reaches(self, index: Range, axis: Range, shift: Expr = S.Zero) -> None:
        """An index over this range, plus `shift`, picks from the axis."""
        if self.is_open(index) and self.is_open(axis):
            self.links.append((index, axis, shift))
        elif self.is_open(axis):
            self.uses.append((axis, _shifted(index, shift)))
        elif self.is_open(index):
            self.uses.append((index, _shifted(axis, -shift)))

    def settle(self, by_letter: Mapping[str, Range], taken: Collection[str]) -> None:
        """Declarations decide first, then the indices used, then hints. The rest get letters."""
        self._from_uses()
        self._propagate()
        self._from_sets()
        lettered = [(s, by_letter[x]) for s, x in self.letters.items() if x in by_letter]
        for slot, hint in self.hints + lettered:
            if hint not in map(self.found.get, self._neighbours(slot)):
                self.found.setdefault(self.root(slot), hint)
                self._propagate()
        used = {*taken, *(s.name for one in self.found.values() for s in one.last.free_symbols)}
        axes = [slot for key, slot in self.slots.items() if isinstance(key, tuple)]
        for root in map(self.root, [*axes, *self.parent]):
            if root not in self.found:
                name = next(letter for letter in self._names_for(root) if letter not in used)
                used.add(name)
                self.found[root] = upto(name)
                self._propagate()
        self.settled = {slot: self.found[self.root(slot)] for slot in self.parent}
        self.counter = itertools.count()

    def _from_uses(self) -> None:
        roots = dict.fromkeys(self.root(slot) for slot, _ in self.uses)
        hulls = {r: _hull([use for s, use in self.uses if self.root(s) == r]) for r in roots}
        whole = set(map(self.root, self.whole))
        for root, hull in hulls.items():
            stated, guess = self.found.get(root), ""
            if hull.last == 0:
                continue
            if stated and hull.first == 0 and stated.size == hull.size + (hull.last.is_Add and 1):
                hull = Range(S.Zero, stated.size - 1)
            elif stated and hull.last.is_Symbol and stated.size == hull.last + 1 == hull.size + 1:
                hull, guess = Range(S.Zero, hull.last), "are counted from 0"
            elif stated and stated.size != hull.size:
                continue
            elif not stated and root in whole and hull.first != 0:
                offset, size = hull.last.as_coeff_Add()
                others = (each for r, each in (hulls | self.found).items() if r != root)
                is_short = offset < 0 and not any(each.last.has(size) for each in others)
                longer = Range(S.One, size if is_short else hull.last)
                hull, guess = longer, f"run from 1 to {longer.last}" if longer != hull else ""
            self.found[root] = hull
            self.guesses |= {name: guess for name, _ in self._axes_in([root])[:1] if guess}

    def _propagate(self) -> None:
        """An open index takes the values that all its axes have. An open axis has all it needs."""
        links = [(self.root(index), self.root(axis), shift) for index, axis, shift in self.links]
        count = -1
        while count < len(self.found):
            count = len(self.found)
            for root in {index for index, _, _ in links} - self.found.keys():
                known = [(a, shift) for i, a, shift in links if i == root and a in self.found]
                if known:
                    self.found[root] = _common([_shifted(self.found[a], -s) for a, s in known])
            for root in {axis for _, axis, _ in links} - self.found.keys():
                known = [(i, shift) for i, a, shift in links if a == root and i in self.found]
                if known:
                    self.found[root] = _hull([_shifted(self.found[i], s) for i, s in known])

    def _from_sets(self) -> None:
        """A set is a whole axis where nothing else runs over that axis."""
        for name, slot in self.sets.items():
            group = self._linked(slot)
            others = [x for x, s in self.sets.items() if x != name and self.root(s) in group]
            if others or group & set(map(self.root, self.whole)) or group & self.found.keys():
                self.optional_sets.add(name)
            else:
                self.whole_sets.add(name)
                self.found[self.root(slot)] = upto(name)
                self._propagate()

    def _linked(self, slot: Range) -> set[Range]:
        pairs = [{self.root(index), self.root(axis)} for index, axis, _ in self.links]
        group, count = {self.root(slot)}, 0
        while count < len(group):
            count = len(group)
            group = group.union(*(pair for pair in pairs if pair & group))
        return group

    def _axes_in(self, roots: Collection[Range]) -> list[Axis]:
        return [k for k, s in self.slots.items() if isinstance(k, tuple) and self.root(s) in roots]

    def _neighbours(self, slot: Range) -> list[Range]:
        """The other axes of the symbols that have this one."""
        names = {name for name, _ in self._axes_in(self._linked(slot))}
        pairs = self.slots.items()
        return [self.root(s) for k, s in pairs if isinstance(k, tuple) and k[0] in names]

    def _names_for(self, root: Range) -> Iterable[str]:
        axes = self._axes_in(self._linked(root))
        is_rows = any((name, k + 1) in self.slots for name, k in axes)
        letters = "mNpqM" if is_rows and not any(k for _, k in axes) else "ndpmq"
        return itertools.chain(letters, (f"n_{k}" for k in itertools.count(1)))


def _shifted(values: Range, shift: Expr) -> Range:
    return Range(values.first + shift, values.last + shift)


def _hull(ranges: list[Range]) -> Range:
    """Of 1..k and k+1..n, that is 1..n."""
    starts: set[Symbol] = set().union(*(each.first.free_symbols for each in ranges))
    starts -= set().union(*(each.first.free_symbols & each.last.free_symbols for each in ranges))

    def wider(one: Range, other: Range) -> Range:
        first = other.first if at_most(other.first, one.first) else one.first
        is_longer = at_most(one.last, other.last) or starts & one.last.free_symbols
        return Range(first, other.last if is_longer else one.last)

    return reduce(wider, ranges)


def _common(ranges: list[Range]) -> Range:
    def narrower(one: Range, other: Range) -> Range:
        first = other.first if at_most(one.first, other.first) else one.first
        return Range(first, other.last if at_most(other.last, one.last) else one.last)

    return reduce(narrower, ranges)
