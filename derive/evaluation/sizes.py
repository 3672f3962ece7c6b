"""Find which axes must be equally long, by unification, and give each class a length."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import suppress

from derive.evaluation.faults import ShapeFault

Size = tuple[int, tuple[tuple[int, int], ...]]  # a number, plus multiples of some unknowns
ONE: Size = (1, ())


def constant(value: int) -> Size:
    return value, ()


def total(*sizes: Size, factor: int = 1) -> Size:
    """Their sum, with all but the first times `factor`."""
    number, terms = sizes[0][0], dict(sizes[0][1])
    for own, others in sizes[1:]:
        number += factor * own
        for unknown, multiple in others:
            terms[unknown] = terms.get(unknown, 0) + factor * multiple
    return number, tuple(sorted(pair for pair in terms.items() if pair[1]))


class Sizes:
    def __init__(self) -> None:
        self.unknowns: dict[Hashable, int] = {}
        self.solved: dict[int, Size] = {}
        self.likely: list[tuple[int, Size, Size]] = []
        self.least: list[tuple[Size, int]] = []
        self.summed: list[Size] = []
        self.products: list[tuple[Size, Size, Size]] = []  # the first is the product of the others
        self.from_zero: list[Size] = []  # axes whose first entry has the index 0
        self.partitions: dict[Size, Sequence[Size]] = {}  # of the axes that are made of blocks
        self.settled = 0  # this many unknowns can no longer be tied to each other

    def unknown(self, key: Hashable) -> Size:
        return 0, ((self.unknowns.setdefault(key, len(self.unknowns)), 1),)

    def product(self, one: Size, other: Size, key: Hashable) -> Size:
        if ONE in (one, other):
            return other if one == ONE else one
        self.products.append((self.unknown(key), one, other))
        return self.unknown(key)

    def joined(self, blocks: Sequence[Size]) -> Size:
        whole = total(*blocks)
        if blocks[1:] and all(size[1] for size in blocks):
            self.partitions.setdefault(whole, blocks)
        return whole

    def resolved(self, size: Size) -> Size:
        for unknown, multiple in size[1]:
            if unknown in self.solved:
                rest = size[0], tuple(pair for pair in size[1] if pair[0] != unknown)
                return self.resolved(total(rest, self.solved[unknown], factor=multiple))
        return size

    def equate(self, one: Size, other: Size) -> None:
        if one == other:
            return
        own, others = self.partitions.get(one, ()), self.partitions.get(other, ())
        if (
            bool(own) != bool(others) and one[1] and other[1]
        ):  # a symbol takes the blocks of its definition
            self.partitions[one] = self.partitions[other] = own or others
        for pair in zip(own, others, strict=True) if len(own) == len(others) else ():
            with suppress(ShapeFault):  # blocks are mostly meant to fit one by one
                self.equate(*pair)
        number, terms = total(self.resolved(one), self.resolved(other), factor=-1)
        if not number and not terms:
            return
        open_terms = [pair for pair in terms if abs(pair[1]) == 1 and pair[0] >= self.settled]
        if not open_terms or ONE in (one, other):
            raise ShapeFault
        wholes = [pair for pair in open_terms if sum(k * pair[1] > 0 for _, k in terms) == 1]
        unknown, sign = (wholes or open_terms)[-1]  # so that no size is a difference
        rest = number, tuple(pair for pair in terms if pair[0] != unknown)
        value = total(constant(0), rest, factor=-sign)
        if not value[1] and value[0] < 1:
            raise ShapeFault
        self.solved[unknown] = value

    def suggest(self, one: Size, other: Size, weight: int = 0) -> None:
        """An index mostly runs over a whole axis. That is settled last, the weightiest first."""
        self.likely.append((-weight, one, other))

    def settle(self) -> None:
        for _, one, other in sorted(self.likely, key=lambda each: each[0]):
            with suppress(ShapeFault):
                self.equate(one, other)
        self.likely, self.settled = [], len(self.unknowns)

    def are_equal(self, one: Size, other: Size) -> bool:
        return self.resolved(one) == self.resolved(other)

    @property
    def free(self) -> list[int]:
        """Those that some index runs over come first."""
        first = (unknown for size in self.summed for unknown, _ in self.resolved(size)[1])
        return [
            u for u in dict.fromkeys((*first, *range(len(self.unknowns)))) if u not in self.solved
        ]


class Lengths:
    """The free sizes take the lengths of `pattern` in turn."""

    def __init__(self, sizes: Sizes, pattern: Sequence[int]) -> None:
        self.sizes, self.pattern = sizes, pattern
        self.chosen = {u: pattern[k % len(pattern)] for k, u in enumerate(sizes.free)}
        for size, least in (*sizes.least, *((each, 1) for each in sizes.solved.values())):
            number, terms = sizes.resolved(size)
            for unknown in [u for u, multiple in terms if multiple > 0][:1]:
                self.chosen[unknown] = max(self.chosen[unknown], least - number)
        self.zeros = {sizes.resolved(each) for each in sizes.from_zero}
        self.known: dict[Size, tuple[int, int]] = {}
        for whole, one, other in sizes.products:
            number, terms = sizes.resolved(whole)
            if not number and [multiple for _, multiple in terms] == [1]:
                self.chosen[terms[0][0]] = self[one] * self[other]
                self.known.clear()

    def axis(self, size: Size) -> tuple[int, int]:
        """Its first index, and its length."""
        if size not in self.known:
            number, terms = resolved = self.sizes.resolved(size)
            length = number + sum(k * self.chosen.get(u, self.pattern[0]) for u, k in terms)
            if length < 1:
                raise ShapeFault
            self.known[size] = int(resolved not in self.zeros), length
        return self.known[size]

    def __getitem__(self, size: Size) -> int:
        return self.axis(size)[1]
