"""Find which axes must be equally long, by evaluating with a different length for each."""

from __future__ import annotations

from collections.abc import Hashable

from derive.evaluation.values import ShapeFault, Unevaluable

FIRST, SPACING = 14, 5  # of the probing lengths. A length below FIRST - 2 was written out.
CLASSES = 60


class Sizes:
    """Classes of lengths. Each is another's plus an offset, a number, or free."""

    def __init__(self) -> None:
        self.numbers: dict[Hashable, int] = {}
        self.parent: dict[int, tuple[int | None, int]] = {}
        self.named: set[int] = set()  # the sizes that the text names, which are never merged
        self.from_zero: set[tuple[str, int]] = set()  # axes

    def length(self, key: Hashable, turn: int | None, least: int = 2) -> int:
        """While probing, `turn` is None. Else the classes get different lengths, in rotation."""
        number = self.numbers.setdefault(key, len(self.numbers))
        if number > CLASSES:
            raise Unevaluable("it has too many sizes")
        if isinstance(key, str) and turn is None and (own := self._root(number)[0]) is not None:
            self.named.add(own)
        root, offset = self._root(number)
        if root is None:
            return offset
        if turn is None:
            return FIRST + SPACING * root + offset
        roots = [k for k in range(root) if k not in self.parent]
        shortest = min(self._root(k)[1] for k in self.numbers.values() if self._root(k)[0] == root)
        return least + (len(roots) + turn) % 3 + offset - min(shortest, 0)

    def merge(self, one: int, other: int) -> None:
        """Make two probing lengths equal."""
        (a, over_a), (b, over_b) = sorted(map(self._decoded, (one, other)), key=self._is_bound)
        if a == b or a is None or a in self.parent or (a in self.named and b in self.named):
            raise ShapeFault
        self.parent[a] = b, over_b - over_a
        if a in self.named and b is not None:
            self.named.add(b)

    def can_merge(self, one: int, other: int) -> bool:
        a, b = (self._decoded(length)[0] for length in (one, other))
        return a != b and not (a in self.named and b in self.named)

    def _is_bound(self, decoded: tuple[int | None, int]) -> tuple[bool, bool]:
        return decoded[0] is None, decoded[0] in self.named

    def _decoded(self, length: int) -> tuple[int | None, int]:
        if length < FIRST - 2:
            return None, length
        number = round((length - FIRST) / SPACING)
        if number >= len(self.numbers):
            raise ShapeFault
        return number, length - FIRST - SPACING * number

    def _root(self, number: int) -> tuple[int | None, int]:
        root: int | None = number
        offset = 0
        while root is not None and root in self.parent:
            root, more = self.parent[root]
            offset += more
        return root, offset
