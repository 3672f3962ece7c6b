"""The range of every axis. A first pass over the formulas gathers evidence; a second checks it."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Hashable, Iterable, Mapping
from functools import reduce

from sympy import Expr, S, Symbol

from derive import limits
from derive.algebra import Range, upto
from derive.errors import ShapeError, Span


class Sizes:
    """Until `settle`, a slot is a placeholder range; after it, the range that the text implies."""

    def __init__(self, axes: Mapping[str, tuple[Range | None, ...]]) -> None:
        self.slots: dict[Hashable, Range] = {}
        self.parent: dict[Range, Range] = {}
        self.declared: dict[Range, Range] = {}
        self.uses: list[tuple[Range, Range]] = []
        self.hints: list[tuple[Range, Range]] = []
        self.letters: dict[Range, str] = {}
        self.from_zero: list[str] = []  # symbols whose entries were guessed to count from 0
        self.settled: dict[Range, Range] | None = None
        self.counter = itertools.count()
        for name, ranges in axes.items():
            self.declared |= {self.axis(name, k): one for k, one in enumerate(ranges) if one}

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
            stated = [self.declared[root] for root in (one, other) if root in self.declared]
            if len({each.size for each in stated}) < 2:
                self.parent[other] = one
                self.declared |= dict.fromkeys([one] * bool(stated), *stated[:1])
        elif self.is_open(one) != self.is_open(other):
            self.uses.append((one, other) if self.is_open(one) else (other, one))

    def settle(self, by_letter: Mapping[str, Range], taken: Collection[str]) -> None:
        """Declarations decide first, then the indices used, then hints. The rest get letters."""
        found = dict(self.declared)
        for root in dict.fromkeys(self.root(slot) for slot, _ in self.uses):
            hull = _hull(use for slot, use in self.uses if self.root(slot) == root)
            if hull.last == 0:
                continue
            if root not in found or found[root].size == hull.size:
                found[root] = hull
            elif hull.last.is_Symbol and found[root].size == hull.last + 1 == hull.size + 1:
                found[root] = Range(S.Zero, hull.last)  # n + 1 entries, of which 1 to n are named
                self.from_zero += [name for name, _ in self.axes_in(root)]
        lettered = [
            (s, by_letter[letter]) for s, letter in self.letters.items() if letter in by_letter
        ]
        for slot, hint in lettered + self.hints:
            if hint not in (found.get(other) for other in self.neighbours(slot)):
                found.setdefault(self.root(slot), hint)
        used = {*taken, *(s.name for one in found.values() for s in one.last.free_symbols)}
        for root in dict.fromkeys(map(self.root, self.parent)):
            if root not in found:
                name = next(letter for letter in self.names_for(root) if letter not in used)
                used.add(name)
                found[root] = upto(name)
        self.settled = {slot: found[self.root(slot)] for slot in self.parent}
        self.counter = itertools.count()

    def axes_in(self, slot: Range) -> list[tuple[str, int]]:
        pairs = self.slots.items()
        return [k for k, s in pairs if isinstance(k, tuple) and self.root(s) == self.root(slot)]

    def neighbours(self, slot: Range) -> list[Range]:
        """The other axes of the symbols that have this one."""
        names = {name for name, _ in self.axes_in(slot)}
        return [
            self.root(s) for k, s in self.slots.items() if isinstance(k, tuple) and k[0] in names
        ]

    def names_for(self, root: Range) -> Iterable[str]:
        is_rows = any((name, k + 1) in self.slots for name, k in self.axes_in(root))
        is_columns = any(k for _, k in self.axes_in(root))
        letters = "mNpqM" if is_rows and not is_columns else "ndpmq"
        return itertools.chain(letters, (f"n_{k}" for k in itertools.count(1)))


def _hull(ranges: Iterable[Range]) -> Range:
    def wider(one: Range, other: Range) -> Range:
        first = other.first if at_most(other.first, one.first) else one.first
        return Range(first, other.last if at_most(one.last, other.last) else one.last)

    return reduce(wider, ranges)


def at_most(low: Expr, high: Expr) -> bool:
    """Whether low <= high, where a symbolic size counts as larger than any literal."""
    difference = high - low
    if difference.is_number:
        return bool(difference >= 0)
    return not low.has(Symbol) and bool(high.has(Symbol))
