"""From a typed formula to a term: its symbols, their definitions, and its indices."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from derive import limits
from derive.evaluation.faults import NotUnderstood, ShapeFault, Unevaluable
from derive.evaluation.frames import NUMBER, Frame, Shape, Symbol, Term, as_matrix
from derive.evaluation.indexing import Binder, Index, Scope, picked
from derive.evaluation.sizes import ONE, Size, Sizes, constant, total
from derive.semantics.notes.facts import SQUARE, Traits
from derive.semantics.notes.symbols import Key, Symbols
from derive.semantics.notes.trees import literal, shift_of, unbracketed
from derive.semantics.patterns.definitions import Definition
from derive.syntax.nodes import (
    Name,
    Node,
    Number,
    Op,
    Quantifier,
    Unreadable,
    args_of,
    is_op,
    plain_letter,
)

WRITTEN = 12  # a size that is written as a larger number is taken for any size
SERIES = 60  # terms of an infinite one


@dataclass(frozen=True)
class Reading:
    """One way to read what notation leaves open."""

    layout: str = "numerator"  # or "denominator", of Jacobians. A gradient turns to fit its place.
    is_stacked: bool = False  # X is made of the x_i
    columns: frozenset[bool] = frozenset()  # whether X_j, and whether x_j, is a column
    has_rows: bool = False  # X_i is a row vector
    whole_sets: bool = False  # a named set of indices holds them all
    is_independent: bool = False  # of random variables
    is_convex: bool = False  # of the functions that are known only by name
    is_signed: bool = False  # those functions are negative too
    is_solved: bool = False  # an optimum is searched for, not taken over a sample of points
    log_base: float = float(np.e)


Rule = Callable[["Compiler", Any, Scope], Term]


@dataclass(frozen=True)
class Entry:
    """A symbol, with an index for each of its first axes, or None for all of that axis."""

    symbol: Symbol
    indices: tuple[Index | None, ...]

    @property
    def axes(self) -> tuple[Size, ...]:
        padded = (*self.indices, *[None] * len(self.symbol.axes))
        return tuple(a for a, index in zip(self.symbol.axes, padded, strict=False) if not index)

    def entries(self, frame: Frame) -> Any:
        found, symbol = frame.entries(self.symbol), self.symbol
        return (
            picked(frame, found, symbol.axes, self.indices, symbol.key) if self.indices else found
        )


def shape_of(axes: Sequence[Size]) -> Shape:
    return (*axes, ONE, ONE)[:2]  # type: ignore[return-value]


def fixed(value: float) -> Term:
    array = np.full((1, 1), value)
    return Term(NUMBER, lambda frame: array)


class Compiler:
    """A node is compiled once in a scope, so an edited formula shares the terms that it keeps."""

    def __init__(
        self, symbols: Symbols, reading: Reading, rules: Mapping[str | type, Rule]
    ) -> None:
        self.symbols, self.reading, self.rules = symbols, reading, rules
        self.sizes, self.root = Sizes(), Scope()
        self.table: dict[Key, Symbol] = {}
        self.ambiguities: set[str] = (
            set()
        )  # "layout" and "entries", where another reading would differ
        self.forms: set[Hashable] = set()  # matrices that stand where symmetric ones usually do
        self.has_turned = False  # a column, to be the first factor of a product
        self.nudged: dict[Node, Hashable] = {}  # expressions that are differentiated by
        self.positions: dict[Hashable, Size] = {}  # symbols whose values are indices

    def term(self, node: Node, scope: Scope) -> Term:
        if id(node) not in scope.terms:
            scope.terms[id(node)] = node, self._term(node, scope)
        return scope.terms[id(node)][1]

    def terms(self, nodes: Sequence[Node], scope: Scope) -> list[Term]:
        return [self.term(node, scope) for node in nodes]

    def _term(self, node: Node, scope: Scope) -> Term:
        if isinstance(node, Name):
            return self.name(node, scope)
        if isinstance(node, Number):
            return fixed(float(node.value))
        if isinstance(node, Unreadable):
            raise Unevaluable(node.error.message)
        rule = self.rules.get(node.name if isinstance(node, Op) else type(node))
        if rule is None:
            raise NotUnderstood(node)
        term = rule(self, node, scope)
        key = self.nudged.get(node) if self.nudged else None
        return Term(term.shape, lambda f: term(f) + f.nudges.get(key, 0)) if key else term

    def name(self, name: Name, scope: Scope) -> Term:
        key, letter = self.symbols.key(name), plain_letter(name)
        if not key[1] and not name.subscripts and key not in self.symbols.definitions:
            if letter in scope.indices:
                return Term(NUMBER, lambda frame: 1.0 * frame.indices[letter][..., None, None])
            if name.name in self.symbols.sizes and name.name not in self.symbols.varied:
                size = self.size(name)
                return Term(
                    NUMBER, lambda frame: np.full((1, 1), 1.0 * frame.instance.lengths[size])
                )
        entry = self.entry(name, scope)
        rank = len(entry.axes)
        if rank > 2:
            raise NotUnderstood(name)
        is_row = self.reading.has_rows and bool(entry.indices) and name.name[:1].isupper()
        if rank == 1 and (entry.symbol.is_row or is_row):
            return Term((ONE, entry.axes[0]), lambda frame: entry.entries(frame)[..., None, :])
        return Term(shape_of(entry.axes), lambda frame: as_matrix(entry.entries(frame), rank))

    def entry(self, name: Name, scope: Scope) -> Entry:
        own, subscripts = self.symbols.key(name), self.symbols.form(name)[1]
        symbol = self.symbol(self.stacked.get(own, own))
        if len(subscripts) > len(symbol.axes):
            raise ShapeFault
        skipped = self.is_column(name, len(subscripts), len(symbol.axes))
        indices = self.indices(subscripts, symbol.axes[skipped:], scope)
        return Entry(symbol, (None,) * skipped + indices)

    def is_column(self, name: Name, count: int, rank: int) -> bool:
        return (count, rank) == (1, 2) and name.name[:1].isupper() in self.reading.columns

    @cached_property
    def stacked(self) -> dict[Key, Key]:
        return self.symbols.stacks if self.reading.is_stacked else {}

    def indices(
        self, subscripts: Sequence[Node], axes: Sequence[Size], scope: Scope
    ) -> tuple[Index | None, ...]:
        return tuple(
            self.index(part, size, scope) for part, size in zip(subscripts, axes, strict=False)
        )

    def index(self, part: Node, axis: Size, scope: Scope) -> Index | None:
        if is_op(part, ":"):
            return None
        letter, shift = shift_of(part) or ("", 0)
        if letter in scope.indices:
            size = scope.indices[letter]
            self.sizes.suggest(axis, size, 3 * (size in self.sizes.from_zero))
            return lambda frame: frame.indices[letter] + shift
        if isinstance(part, Number):
            self.sizes.least.append((axis, min(int(part.value), WRITTEN)))
            self.sizes.suggest(axis, axis)
        elif letter in self.symbols.sizes and not shift:
            self.sizes.suggest(axis, self.size(part))
        elif isinstance(part, Name) and self.symbols.key(part) not in self.symbols.definitions:
            self.positions[self.symbols.key(part)] = axis
        term = self.term(part, scope)
        if term.axes:
            raise NotUnderstood(part)
        return lambda frame: np.nan_to_num(term.entries(frame)).round().astype(int)

    def size(self, node: Node) -> Size:
        node, value = unbracketed(node), literal(node)
        if isinstance(node, Name):
            defined = self.symbols.definitions.get((node.name, 0))
            is_written = defined and literal(defined.body) is not None
            return (
                self.size(defined.body) if defined and is_written else self.sizes.unknown(node.name)
            )
        if value is not None and value.is_integer():
            return constant(int(value)) if abs(value) <= WRITTEN else self.sizes.unknown(value)
        if is_op(node, "+"):
            return total(*map(self.size, node.children))
        if is_op(node, "neg"):
            return total(constant(0), self.size(node.children[0]), factor=-1)
        factors = args_of(node, "*")
        if len(factors) == 2 and isinstance(factors[0], Number) and factors[0].value.is_Integer:
            return total(constant(0), self.size(factors[1]), factor=int(factors[0].value))
        return self.sizes.unknown(node)

    def symbol(self, key: Key) -> Symbol:
        if key in self.table:
            return self.table[key]
        if key[1] > limits.AXES:
            raise ShapeFault
        axes = [self.sizes.unknown((key, k)) for k in range(key[1])]
        traits = self.symbols.traits(key)
        for fact in [f for f in self.symbols.facts_of(key) if f.sizes][:1]:
            if len(fact.sizes or ()) + self.symbols.form(fact.name)[0][1] <= key[1]:
                for axis, stated in zip(axes[::-1], (fact.sizes or ())[::-1], strict=False):
                    self.sizes.suggest(axis, self.size(stated), 2)
        if key[1] > 1 and traits.kinds & SQUARE:
            self.sizes.suggest(axes[-2], axes[-1], 3)
        upstream = {self.stacked.get(k, k) for k in self.symbols.upstream.get(key, ())}
        symbol = self.table[key] = Symbol(
            key, tuple(axes), traits, upstream=upstream | set(self.nudged.values())
        )
        if key in self.symbols.definitions:
            self.define(symbol, self.symbols.definitions[key])
        return symbol

    def define(self, symbol: Symbol, defined: Definition) -> None:
        letters = [plain_letter(part) for part in self.symbols.form(defined.head)[1]]
        skipped = self.is_column(defined.head, len(letters), len(symbol.axes))
        own, scope, binders = symbol.axes[skipped:], self.root, []
        for letter, axis in zip(letters, own, strict=False):
            scope = Scope({**scope.indices, letter: axis})
            binders.append(Binder(letter, axis, scope))
            if letter in self.symbols.ranges:
                self.sizes.suggest(axis, self.extent(self.symbols.ranges[letter], self.root), -1)
        body = self.term(defined.body, scope)
        rest = symbol.axes[:1] if skipped else own[len(letters) :]
        if body.axes and len(body.axes) != len(rest):
            raise ShapeFault
        for one, other in zip(rest, body.axes, strict=False):
            self.sizes.equate(one, other)
        symbol.is_row = body.is_row and not letters

        depth = 0  # it is 2 in a recurrence of two symbols

        def table(frame: Frame) -> Any:
            nonlocal depth
            if depth > 1:  # it rests on itself, as x_t = t x_1 does if t is taken for an index
                raise NotUnderstood(defined.head)
            depth += 1
            try:
                found = _tabulated(frame, binders, body)
            finally:
                depth -= 1
            found = found[(..., *[None] * (len(rest) - len(body.axes)))]
            found = np.swapaxes(found, -1, -2) if skipped else found
            return np.broadcast_to(
                found, (*found.shape[: found.ndim - len(symbol.axes)], *symbol.shape(frame))
            )

        def recurrence(frame: Frame) -> Any:
            """Each pass gets one more index right."""
            found = np.zeros(symbol.shape(frame))
            for _ in range(max(frame.instance.lengths[each.size] for each in binders)):
                inner = frame.changing(bound={symbol.key: found})
                inner.nudges = frame.nudges
                found = table(inner)
            return found

        is_recurrent = symbol.key in self.symbols.recurrences and binders
        symbol.definition = recurrence if is_recurrent else table

    def extent(self, stated: Quantifier, scope: Scope) -> Size:
        """The axis that an index runs over, or over part of."""
        assert stated.last
        last = args_of(stated.last, "like") or (stated.last,)
        letter = (shift_of(last[0]) or ("",))[0]
        if letter in scope.indices:
            return scope.indices[letter]
        if is_op(stated.last, "like"):
            known = self.symbols.ranges.get(letter)
            return self.extent(known, scope) if known else self.sizes.unknown(("index", letter))
        if is_op(stated.last, "infty"):
            return constant(SERIES)
        size = self.size(stated.last)
        if stated.first and literal(stated.first) == 0:
            size = total(size, ONE)
            self.sizes.from_zero.append(size)
            return size
        return (max(size[0], 0), size[1]) if size[1] else size

    def binder(self, letter: str, stated: Quantifier | None, scope: Scope) -> Binder:
        key = hash((letter, id(stated)))
        if key not in scope.terms:
            scope.terms[key] = stated, self._binder(letter, stated, scope)
        return scope.terms[key][1]

    def _binder(self, letter: str, stated: Quantifier | None, scope: Scope) -> Binder:
        own = stated if stated and stated.last else self.symbols.ranges.get(letter)
        size = self.extent(own, scope) if own else self.sizes.unknown(("index", letter))
        self.sizes.summed.append(size)
        binder = Binder(letter, size, Scope({**scope.indices, letter: size}))
        if stated and stated.first:
            binder.first = self.end(stated.first, scope)
        if stated and stated.last and not is_op(stated.last, "like"):
            binder.last = self.end(stated.last, scope)
        if stated and stated.first and (start := literal(stated.first)):
            self.sizes.least.append((size, min(int(start) + 1, WRITTEN)))
        return binder

    def end(self, node: Node, scope: Scope) -> Term:
        if is_op(node, "infty"):
            return fixed(SERIES)
        if literal(node) is not None and self.symbols.free and abs(literal(node) or 0) > WRITTEN:
            size = self.size(node)
            return Term(NUMBER, lambda frame: np.full((1, 1), frame.instance.lengths[size]))
        if isinstance(node, Name) and node.name not in scope.indices:
            size = self.size(node)
            return Term(NUMBER, lambda frame: np.full((1, 1), frame.instance.lengths[size]))
        term = self.term(node, scope)

        def whole(frame: Frame) -> Any:
            value = term(frame)
            if term.axes or not np.all(np.abs(value) <= limits.CHECKED_ENTRIES):
                raise NotUnderstood(node)
            return value.round()

        return Term(NUMBER, whole)

    def traits(self, frame_lengths: Any) -> dict[Hashable, Traits]:
        """Of the symbols whose values are indices."""
        whole = Traits(1, kinds=frozenset(["integer"]))
        return {
            key: replace(whole, high=frame_lengths[size]) for key, size in self.positions.items()
        }


def _tabulated(frame: Frame, binders: Sequence[Binder], body: Term) -> Any:
    """The entries of `body`, after an axis for each index."""
    if not binders:
        return body.entries(frame)
    inner, length, _ = binders[0].enter(frame)
    rank = len(binders) - 1 + len(body.axes)
    found = frame.broadcast(_tabulated(inner, binders[1:], body), length, rank)
    return np.moveaxis(found, 0, found.ndim - 1 - rank)
