"""The value of a typed formula on an instance."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from derive.evaluation import stand_ins
from derive.evaluation.instances import Instance
from derive.evaluation.values import (
    Index,
    Mismatch,
    OverBudget,
    Unevaluable,
    Value,
    as_entries,
    as_value,
    entrywise,
    is_array,
)
from derive.semantics.patterns.definitions import Definition
from derive.semantics.patterns.ranges import free_letters
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Number,
    Op,
    Quantifier,
    Reduce,
    is_op,
    plain_letter,
)

DEPTH = 24  # of definitions inside definitions
Place = tuple[int, ...]


@dataclass(frozen=True)
class Reading:
    """One way to read what notation leaves open."""

    layout: str = "mixed"  # Jacobians by rows and gradients as columns; "numerator"; "denominator"
    by_entries: bool = False  # products of two columns, and unknown functions, act on each entry
    log_base: float = float(np.e)
    independent: bool = False  # of random variables


@dataclass(frozen=True)
class Symbols:
    """What the names of a formula stand for."""

    ranks: Mapping[str, int]
    definitions: Mapping[str, Definition]
    sizes: frozenset[str]
    running: frozenset[str]
    ranges: Mapping[str, Quantifier]  # that the text gives an index letter elsewhere
    dependents: Mapping[str, tuple[Name, ...]]  # undefined symbols, and what each is a function of
    random: frozenset[str] = frozenset()


@dataclass
class Budget:
    steps: int

    def spend(self, steps: int = 1) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise OverBudget


@dataclass(frozen=True)
class Frame:
    """Where a node is evaluated. `nudges` are added to entries, for the sake of a derivative."""

    indices: Mapping[str, int] = field(default_factory=dict)
    bound: Mapping[str, Any] = field(default_factory=dict)  # entries, for parameters
    nudges: tuple[tuple[str, Place, float], ...] = ()
    outcome: int | None = None  # of the sample space
    depth: int = 0
    memo: dict[Any, Any] = field(default_factory=dict)

    def at(self, **indices: int) -> Frame:
        return Frame(
            {**self.indices, **indices},
            self.bound,
            self.nudges,
            self.outcome,
            self.depth,
            self.memo,
        )

    def changed(self, **changes: Any) -> Frame:
        return replace(self, memo={}, **changes)


class Interpreter:
    def __init__(
        self, symbols: Symbols, instance: Instance, reading: Reading, budget: Budget
    ) -> None:
        from derive.evaluation.operators import RULES  # which call the interpreter in turn

        self.symbols, self.instance, self.reading, self.budget = symbols, instance, reading, budget
        self.is_probe, self.rules = instance.is_probe, RULES
        self.free: dict[str, tuple[str, ...]] = {}  # the indices that a definition leaves free

    def value(self, node: Node, frame: Frame) -> Value:
        self.budget.spend()
        if isinstance(node, Name):
            if not node.subscripts and (index := frame.indices.get(node.name)) is not None:
                return np.float64(index)
            return self.picked(node.name, self.entries(node, frame), node.subscripts, frame)
        if isinstance(node, Number):
            return np.float64(node.value)
        rule = self.rules.get(node.name if isinstance(node, Op) else type(node))
        if rule is None:
            raise Unevaluable(f"'{' '.join(node.span.text.split())[:40]}' is not understood")
        return rule(self, node, frame)

    def whole_number(self, node: Node, frame: Frame) -> int:
        if (index := frame.indices.get(plain_letter(node))) is not None:
            return index
        value = self.value(
            node.args[0] if isinstance(node, Op) and node.name == "position" else node, frame
        )
        if is_array(value) or not (self.is_probe or float(value).is_integer()):
            raise Unevaluable(f"'{node.span.text[:30]}' is no whole number")
        return max(1, int(value)) if self.is_probe else int(value)

    def entries(self, name: Name, frame: Frame) -> Any:
        """All entries of a symbol, along its axes."""
        key = name.name
        if key in frame.bound:
            found = frame.bound[key]
        elif key in self.symbols.definitions or key in self.symbols.dependents:
            found = self.derived(name, frame)
        elif key in self.symbols.sizes and not name.subscripts:
            found = np.asarray(float(self.instance.length(key)))
        elif key in self.symbols.random and frame.outcome is not None:
            return self.random_entries(key, frame)
        else:
            if key not in self.instance.values:
                self.instance.values[key] = self.instance.drawn(key, self.shape(key, frame))
            found = self.instance.values[key]
        return nudged(found, key, frame)

    def shape(self, name: str, frame: Frame) -> tuple[int, ...]:
        rank, traits = self.symbols.ranks.get(name, 0), self.instance.traits.get(name)
        declared = (traits and traits.sizes) or ()
        if rank > 3:
            raise Unevaluable(f"{name} has too many axes")
        declared = declared if len(declared) <= rank else ()
        open_axes = (self.instance.length((name, k)) for k in range(rank - len(declared)))
        return (*open_axes, *(self.whole_number(size, frame) for size in declared))

    def random_entries(self, name: str, frame: Frame) -> Any:
        from derive.evaluation.probability import outcome_of

        key = name, outcome_of(self, name, frame)
        if key not in self.instance.extras:
            self.instance.extras[key] = self.instance.drawn(name, self.shape(name, frame))
        return self.instance.extras[key]

    def derived(self, name: Name, frame: Frame) -> Any:
        """The entries of a defined symbol, or of one that stands for a function of others."""
        defined = self.symbols.definitions.get(name.name)
        if name.name not in self.free:
            own = set(map(plain_letter, defined.head.subscripts)) if defined else set()
            letters = free_letters(defined.body, self.symbols.running) if defined else {}
            self.free[name.name] = tuple(letter for letter in letters if letter not in own)
        key = name.name, *map(frame.indices.get, self.free[name.name])
        if key not in frame.memo:
            inner = self.deeper(frame)
            if defined:
                letters_of_head = [plain_letter(each) for each in defined.head.subscripts]
                frame.memo[key] = self.table(name.name, letters_of_head, defined.body, inner)
            else:
                arguments = [
                    self.entries(each, inner) for each in self.symbols.dependents[name.name]
                ]
                frame.memo[key] = stand_ins.smooth_map(
                    self.instance, name.name, arguments, self.shape(name.name, frame)
                )
        return frame.memo[key]

    def deeper(self, frame: Frame) -> Frame:
        if frame.depth > DEPTH:
            raise Unevaluable("a definition uses itself")
        return replace(frame, depth=frame.depth + 1)

    def table(self, name: str, letters: Sequence[str], body: Node, frame: Frame) -> Any:
        """The array whose entry at these indices is `body`."""
        counts = [self.instance.length((name, k)) for k in range(len(letters))]
        ranges = [[Index.of(k + 1, n) for k in range(1 if self.is_probe else n)] for n in counts]
        places = (dict(zip(letters, each, strict=True)) for each in itertools.product(*ranges))
        found = [as_entries(self.value(body, frame.at(**place))) for place in places]
        shape = (*counts, *found[0].shape)
        return np.broadcast_to(found[0], shape) if self.is_probe else np.reshape(found, shape)

    def picked(self, name: str, entries: Any, subscripts: Sequence[Node], frame: Frame) -> Value:
        if not subscripts:
            return as_value(entries)
        if len(subscripts) > entries.ndim:
            raise Unevaluable(f"{name or 'an expression'} has more subscripts than axes")
        places = self.places(name, entries.shape, subscripts, frame)
        if all(
            not isinstance(k, int) or 0 <= k < n
            for k, n in zip(places, entries.shape, strict=False)
        ):
            return as_value(entries[tuple(places)])
        rest = entries.shape[len(places) :]
        if self.is_probe:
            return as_value(np.broadcast_to(0.5, rest))
        if name not in self.instance.values or not all(isinstance(k, int) for k in places):
            raise Unevaluable(f"a subscript of {name or 'an expression'} leaves its range")
        key = name, *places  # as the x_0 before x_1, ..., x_n
        if key not in self.instance.extras:
            self.instance.extras[key] = self.instance.drawn(name, rest)
        return as_value(self.instance.extras[key])

    def places(
        self, name: str, shape: Place, subscripts: Sequence[Node], frame: Frame
    ) -> list[Any]:
        """Where subscripts point, counting from 0."""
        sizes, found = self.instance.sizes, list[Any]()
        for axis, (part, length) in enumerate(zip(subscripts, shape, strict=False)):
            if is_op(part, ":"):
                found.append(slice(None))
                continue
            if isinstance(part, Op) and part.name == "subset":
                found.append(np.flatnonzero(self.subset(part.args[0], length, frame)))
                continue
            index = self.whole_number(part, frame)
            if self.is_probe:
                count = getattr(index, "count", None) or (
                    index if plain_letter(part) in self.symbols.sizes else None
                )
                if count and count != length and sizes.can_merge(count, length):
                    raise Mismatch(count, length)
                if count == length and getattr(index, "from_zero", False):
                    sizes.from_zero.add((name, axis))
            found.append(
                (int(index) - 1) % length if (name, axis) in sizes.from_zero else int(index) - 1
            )
        return found

    def subset(self, of: Node, length: int, frame: Frame) -> Any:
        """The mask of a named set, which is neither empty nor everything."""
        if not isinstance(of, Name):
            raise Unevaluable(f"the set '{of.span.text[:30]}' is not understood")
        own = self.instance.length(("set", of.name))
        if self.is_probe and own != length:
            raise Mismatch(own, length)
        key = "set", of.name, *(int(self.whole_number(part, frame)) for part in of.subscripts)
        if key not in self.instance.extras:
            mask = np.arange(length) < max(1, (length + 1) * 2 // 3 - (length == 2))
            self.instance.extras[key] = (
                mask | True if self.is_probe else self.instance.random.permutation(mask)
            )
        return self.instance.extras[key]

    def range_of(self, letter: str, stated: Quantifier | None, frame: Frame) -> list[Index]:
        stated = stated if stated and stated.last else self.symbols.ranges.get(letter)
        if stated is None or stated.last is None:
            first, last, is_whole = 1, self.instance.length(("index", letter)), True
        else:
            first = 1 if stated.first is None else int(self.value(stated.first, frame))
            last = self.whole_number(stated.last, frame)
            is_whole = first in (0, 1) and not free_letters(stated, frame.indices)
        if last - first > 1000:
            raise OverBudget
        values = range(first, first + 1 if self.is_probe else last + 1)
        return [Index.of(k, last - first + 1 if is_whole else None, first == 0) for k in values]

    def frames(self, node: Reduce, frame: Frame) -> Iterator[Frame]:
        """One for each combination of the indices that meets the conditions."""

        def extended(frames: Iterator[Frame], pair: tuple[str, Quantifier]) -> Iterator[Frame]:
            return (f.at(**{pair[0]: k}) for f in frames for k in self.range_of(*pair, f))

        letters = [(letter, each) for each in node.over for letter in each.letters]
        for each in reduce(extended, letters, iter([frame])):
            if self.all_hold(node.conditions, each) or self.is_probe:
                yield each

    def all_hold(self, tests: Sequence[Node], frame: Frame) -> bool:
        """Each is evaluated, since each may tell of sizes."""
        return False not in [self.holds(test, frame) for test in tests]

    def holds(self, test: Node, frame: Frame) -> bool:
        if not isinstance(test, Chain):
            raise Unevaluable(f"the condition '{test.span.text[:30]}' is not understood")
        return False not in [self.link_holds(*link, frame) for link in test.links()]

    def link_holds(self, left: Node, op: str, right: Node, frame: Frame) -> bool:
        if op in ("in", "notin"):
            index = self.whole_number(left, frame)
            count = getattr(index, "count", None)
            if count is None:
                raise Unevaluable(f"the set '{right.span.text[:30]}' is not understood")
            return bool(self.subset(right, count, frame)[index - 1]) == (op == "in")
        if op not in COMPARISONS:
            raise Unevaluable("a condition is not understood")
        counts = [
            getattr(frame.indices.get(plain_letter(x)), "count", None) or 0 for x in (left, right)
        ]
        if self.is_probe and all(counts) and self.instance.sizes.can_merge(*counts):
            raise Mismatch(*counts)
        sides = self.value(left, frame), self.value(right, frame)
        return bool(np.all(entrywise(COMPARISONS[op], *sides)))


COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": np.isclose,
    "!=": lambda a, b: ~np.isclose(a, b),
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


def nudged(entries: Any, name: str, frame: Frame) -> Any:
    for target, place, step in frame.nudges:
        if target == name:
            entries = np.array(entries, float)
            entries[place] += step
    return entries
