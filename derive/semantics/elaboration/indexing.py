"""Indices, the sets that they run over, and the entries that subscripts pick."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sympy import Add, Expr, Mul, S, Symbol

from derive import limits
from derive.algebra import (
    Condition,
    Delta,
    Index,
    Range,
    Relation,
    entry,
    free_indices,
    fresh_index,
    reindex,
    total,
    upto,
)
from derive.errors import InputError, LimitError, ShapeError, Span
from derive.semantics.elaboration.masks import indicator, restriction
from derive.semantics.elaboration.sizes import Sizes
from derive.semantics.elaboration.tensors import Tensor
from derive.semantics.patterns.declarations import factors_of
from derive.semantics.patterns.ranges import at_most, run_of
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Number,
    Op,
    Quantifier,
    Reduce,
    args_of,
    is_op,
    names_in,
    plain_letter,
)

Indices = Mapping[str, Index]


@dataclass(frozen=True)
class SymbolFacts:
    """What is known of the symbols before their sizes are."""

    ranks: Mapping[str, int]
    sets: Collection[str] = ()
    subsets: Collection[str] = ()  # sets that are not all of their axis
    positions: Collection[str] = ()
    apart: Mapping[str, tuple[Expr, Name]] = field(default_factory=dict)
    lengths: Mapping[tuple[str, int], str] = field(default_factory=dict)  # of ragged axes
    cones: Collection[str] = ()
    sizes: Collection[str] = ()
    margins: Collection[Expr] = ()  # such as n - k, where the text says k <= n


@dataclass
class Indexer(ABC):
    """The part of an `Elaborator` that deals with indices."""

    known: SymbolFacts
    sizes: Sizes
    letters: list[Index] = field(default_factory=list)
    targets: dict[str, Range] = field(default_factory=dict)  # the axis of each position
    masks: dict[str, int] = field(default_factory=dict)  # of each set, the axes of its family
    needs: list[Relation] = field(default_factory=list)  # of the sizes, such as k <= n

    @abstractmethod
    def scalar(self, node: Node, indices: Indices) -> Expr: ...

    @abstractmethod
    def relations(self, chain: Node, indices: Indices) -> list[Relation]: ...

    def name(self, node: Name, indices: Indices) -> Tensor:
        if plain_letter(node) in indices:
            return Tensor(indices[plain_letter(node)])
        if node.spelling.font == "mathbb":
            hint = "Write an expectation as a sum over scenarios."
            raise InputError("an expectation or a probability is not supported", node.span, hint)
        whole = self.whole(node, self.known.ranks.get(node.name, len(node.subscripts)))
        self.sizes.whole |= {axis.range for axis in whole.axes[len(node.subscripts) :]}
        if node.name not in self.known.apart or not node.subscripts:
            return self.pick(whole, node, node.subscripts, indices)
        place, member = self.known.apart[node.name]
        where, first = (
            self.scalar(node.subscripts[0], indices),
            self.whole(member, len(whole.axes) - 1),
        )
        for one, other in zip(whole.axes[1:], first.axes, strict=True):
            self.sizes.same(one.range, other.range, node.span, f"{member.name} and {node.name}")
        rest = self.picked(whole, whole.axes[0], where, node.span, place + 1)
        if at_most(_reach(where).first, place):
            rest = replace(rest, body=rest.body + Delta(where, place) * first.along(*rest.axes))
        return self.pick(rest, node, node.subscripts[1:], indices)

    def whole(self, node: Name, rank: int) -> Tensor:
        if rank > limits.AXES:
            raise LimitError(f"{node.name} is past the limit of {limits.AXES} axes", node.span)
        axes = tuple(fresh_index(self.sizes.axis(node.name, k)) for k in range(rank))
        body = entry(Symbol(node.name), *axes)
        for k, axis in enumerate(axes):
            if lengths := self.known.lengths.get((node.name, k)):
                self.sizes.same(axes[0].range, self.sizes.axis(lengths, 0), node.span, "the blocks")
                test = Condition(axis, "<=", entry(Symbol(lengths), axes[0]))
                body *= restriction(axis, indicator(test))
        return Tensor(body, axes)

    def pick(self, whole: Tensor, node: Node, parts: Sequence[Node], indices: Indices) -> Tensor:
        if len(parts) > len(whole.axes):
            raise ShapeError(f"shape mismatch: too many subscripts for {whole.noun}", node.span)
        result = whole
        for axis, part in zip(whole.axes, parts, strict=False):
            if is_op(part, ":"):
                self.sizes.whole.add(axis.range)
            elif isinstance(part, Op) and part.name == "subset":
                mask = self.member([axis], part.args[0], indices, is_subset=True)
                result = replace(result, body=result.body * restriction(axis, mask))
            elif isinstance(part, Op) and part.name == "slice":
                first, last = (self.size(end, indices) for end in part.args)
                k, place = fresh_index(upto(last - first + 1)), result.axes.index(axis)
                result = self.picked(result, axis, k + first - 1, node.span)
                result = replace(result, axes=(*result.axes[:place], k, *result.axes[place:]))
            elif isinstance(part, Op) and part.name == "position":
                self.targets[names_in(part)[0].name] = axis.range
                result = _at(result, axis, self.scalar(part.args[0], indices))
            else:
                result = self.picked(result, axis, self.scalar(part, indices), node.span)
        if len(result.axes) > 2:
            raise ShapeError("shape mismatch: this array needs more subscripts", node.span)
        return result

    def picked(
        self, tensor: Tensor, axis: Index, where: Expr, span: Span, start: Expr | None = None
    ) -> Tensor:
        """The slice at a whole number, which may depend on indices. None lies below `start`."""
        sizes, running = self.sizes, free_indices(where)
        if not _is_size(where):
            raise InputError("this subscript is not supported", span, "Use an index plus a number.")
        reach = _reach(where)
        if start is not None and at_most(reach.first, start):
            reach = replace(reach, first=start)
        if sizes.settled is not None:
            self.require_within(reach, axis.range, span)
            return _at(tensor, axis, where)
        if any(sizes.is_open(index.range) for index in running):
            if free_indices(where - running[0]):
                raise InputError(f"the range of the index {running[0]} is not stated", span)
            sizes.reaches(running[0].range, axis.range, where - running[0])
        elif running or not where.is_positive:  # x_2 says nothing of the size of x
            sizes.reaches(reach if running or where == 0 else upto(where), axis.range)
        rest = tuple(each for each in tensor.axes if each != axis)
        return Tensor(reindex(tensor.body, dict(zip([axis], running, strict=False))), rest)

    def require_within(self, reach: Range, axis: Range, span: Span) -> None:
        """The k of 1..k is assumed to fit a declared size n, or one that k+1..n goes on to."""
        lengths = [self.sizes.axis(*key).last for key in self.sizes.slots if isinstance(key, tuple)]
        starts = {s for _, use in self.sizes.uses for s in use.first.free_symbols}
        for low, high in (axis.first, reach.first), (reach.last, axis.last):
            if (high - low).is_nonnegative or (low.is_number and low <= 1 and high.free_symbols):
                continue
            own = low.free_symbols - high.free_symbols
            is_free = own and axis in self.sizes.declared and not any(x.has(*own) for x in lengths)
            if not (
                at_most(low, high) or is_free or own & starts or high - low in self.known.margins
            ):
                message = (
                    f"shape mismatch: this subscript reaches {reach}, on an axis of size {axis}"
                )
                raise ShapeError(message, span, "Check the index, or declare the symbol's size.")
            self.needs.append(Relation(high, ">=", low, span=span))

    def size(self, node: Node, indices: Indices) -> Expr:
        value = self.scalar(node, indices)
        if not _is_size(value):
            raise InputError("an end of a range must be a size or a whole number", node.span)
        return value

    def index(self, letter: str, stated: Quantifier, indices: Indices) -> tuple[Index, Expr]:
        """An index, and the mask that stands for ends which depend on other indices."""
        first = self.size(stated.first, indices) if stated.first else None
        last = self.scalar(stated.last, indices) if stated.last else None
        ends = [(op, end) for op, end in ((">=", first), ("<=", last)) if end is not None]
        outer = [index for _, end in ends for index in free_indices(end)]
        if stated.last and not outer:
            whole = Range(S.One if first is None else first, self.size(stated.last, indices))
            if (whole.last - whole.first).is_negative:
                raise InputError("this range is empty: it ends before it starts", stated.span)
        else:
            whole = self.sizes.unknown(letter)
        index = fresh_index(whole, letter)
        self.letters.append(index)
        if last is not None and outer and _is_size(last):
            self.nest(index, S.One if first is None else first, last, stated.span)
        tests = [
            Condition(index, op, end) for op, end in ends if end not in (whole.first, whole.last)
        ]
        return index, Mul(*map(indicator, tests))

    def nest(self, index: Index, first: Expr, last: Expr, span: Span) -> None:
        """The values that j takes in i+1..n, or in 1..i, must all lie in its range."""
        outer = (*free_indices(first), *free_indices(last))[0]
        reach = Range(_reach(first).first, _reach(last).last)
        if self.sizes.settled is not None:
            self.require_within(reach, index.range, span)
        elif self.sizes.is_open(outer.range):
            self.sizes.reaches(index.range, outer.range)
        else:
            is_later = free_indices(first) and at_most(outer.range.first, reach.first)
            hint = replace(reach, first=outer.range.first) if is_later else reach
            self.sizes.hints.append((index.range, hint))

    def bind(self, node: Reduce, indices: Indices) -> tuple[Indices, list[Index], Expr]:
        """All indices inside a sum or a "for all", those that it binds, and its mask."""
        bound, masks = [], []
        for quantifier in node.over:
            for letter in quantifier.letters:
                index, mask = self.index(letter, quantifier, indices)
                indices = {**indices, letter: index}
                bound.append(index)
                masks.append(mask)
        masks += [self.holds(test, indices) for test in node.conditions]
        return indices, bound, Mul(*masks)

    def holds(self, test: Node, indices: Indices) -> Expr:
        """1 where the condition holds, and 0 elsewhere."""
        if not isinstance(test, Chain) or test.ops[-1] not in ("in", "notin"):
            return Mul(*map(indicator, self.conditions(test, indices)))
        *subjects, of = test.parts
        elements = args_of(subjects[-1], "(", "{", "*") or subjects[-1:]
        mask = self.member([self.scalar(each, indices) for each in elements], of, indices)
        before = Chain(test.span, tuple(subjects), test.ops[:-1])
        return (mask if test.ops[-1] == "in" else 1 - mask) * (
            self.holds(before, indices) if before.ops else 1
        )

    def conditions(self, chain: Node, indices: Indices) -> list[Condition]:
        found = [Condition(r.left, r.op, r.right) for r in self.relations(chain, indices)]
        for test in found:
            self.compare(test.left, test.right, is_equality=test.op in ("=", "!="))
        return found

    def compare(self, *sides: Expr, is_equality: bool = True) -> None:
        """Indices that are compared run alike, and a position beside one is on its axis."""
        running = [side for side in sides if isinstance(side, Index)]
        for one, other in itertools.pairwise(running):
            for slot, hint in (one.range, other.range), (other.range, one.range):
                if self.sizes.is_open(slot) and not self.sizes.is_open(hint):
                    self.sizes.hints.append((slot, hint))
            if self.sizes.is_open(one.range) and self.sizes.is_open(other.range):
                self.sizes.reaches(one.range, other.range)
        for side in sides if running else ():
            if type(side) is Symbol and side.name not in self.known.sizes and is_equality:
                self.targets[side.name] = running[0].range

    def member(
        self, elements: Sequence[Expr], of: Node, indices: Indices, is_subset: bool = False
    ) -> Expr:
        """1 where the index, or the tuple of indices, is in the set."""
        if run := run_of(of):
            ends = zip((">=", "<="), (self.size(end, indices) for end in run), strict=True)
            return Mul(*(indicator(Condition(elements[0], op, end)) for op, end in ends))
        head, *arguments = args_of(of, "call", "*") or (of,)
        if isinstance(head, Name):
            family = [each for a in arguments for each in args_of(a, "(", "[") or (a,)]
            return self.in_named(elements, head, [*head.subscripts, *family], indices, is_subset)
        if not isinstance(of, Op):
            raise InputError("this set is not supported", of.span)
        if of.name == "{" and len(elements) == 1 and not any(is_op(a, "...") for a in of.args):
            listed = [self.scalar(each, indices) for each in of.args]
            self.compare(*elements, *listed)
            return 1 - Mul(*(indicator(Condition(elements[0], "!=", each)) for each in listed))
        is_power = of.name == "^" and of.args[1] == Number(of.span, S(len(elements)))
        factors = [of.args[0]] * len(elements) if is_power else factors_of(of)
        if len(factors) == len(elements) > 1:
            pairs = zip(elements, factors, strict=True)
            return Mul(*(self.member([each], factor, indices) for each, factor in pairs))
        if of.name == "setof" and len(letters := args_of(of.args[0], "(") or of.args[:1]) == len(
            elements
        ):
            inner = {**indices, **dict(zip(map(plain_letter, letters), elements, strict=True))}
            return Mul(*(self.holds(test, inner) for test in of.args[1:]))
        return self.in_combination(elements, of, indices)

    def in_combination(self, elements: Sequence[Expr], of: Op, indices: Indices) -> Expr:
        first, *rest = of.args or (of,)
        is_difference = of.name == "setminus" or (
            of.name == "+" and all(is_op(a, "neg") for a in rest)
        )
        if not is_difference and of.name not in ("cup", "cap") and (of.name != "(" or rest):
            raise InputError("this set is not supported", of.span)
        whole = self.member(elements, first, indices, of.name in ("cup", "cap"))
        others = [self.member(elements, (*args_of(a, "neg"), a)[0], indices, True) for a in rest]
        if of.name == "cup":
            return 1 - Mul(*(1 - each for each in (whole, *others)))
        return whole * Mul(*(1 - each if is_difference else each for each in others))

    def in_named(
        self,
        elements: Sequence[Expr],
        name: Name,
        family: list[Node],
        indices: Indices,
        is_subset: bool,
    ) -> Expr:
        self.masks[name.name] = len(family)
        rank = len(family) + len(elements)
        if len(self.sizes.axes_of(name.name)) not in (0, rank):
            raise ShapeError(f"shape mismatch: {name.name} is used as two kinds of set", name.span)
        if rank == 1 and not is_subset and name.name not in self.known.subsets:
            self.sizes.sets.setdefault(name.name, self.sizes.axis(name.name, 0))
        whole = self.whole(name, rank)
        for axis, where in zip(whole.axes[len(family) :], elements, strict=True):
            is_position = where.is_Symbol and where.name in self.known.positions
            self.targets |= {where.name: axis.range} if is_position else {}
            whole = (
                _at(whole, axis, where)
                if is_position
                else self.picked(whole, axis, where, name.span)
            )
        mask = self.pick(whole, name, family, indices).body
        return S.One if name.name in self.sizes.whole_sets else mask

    def cardinality(self, of: Node, indices: Indices) -> Expr:
        name = names_in(of)[0]
        own = len(name.subscripts) + len(args_of(of, "call", "*")[1:])
        count = max(1, len(self.sizes.axes_of(name.name)) - own)
        members = [fresh_index(self.sizes.unknown()) for _ in range(count)]
        return total(self.member(members, of, indices), *members)


def _at(tensor: Tensor, axis: Index, where: Expr) -> Tensor:
    rest = tuple(each for each in tensor.axes if each != axis)
    if isinstance(where, Index) and where.range == axis.range:
        return Tensor(reindex(tensor.body, {axis: where}), rest)
    k = fresh_index(axis.range)
    return Tensor(total(Delta(k, where) * reindex(tensor.body, {axis: k}), k), rest)


def _reach(where: Expr) -> Range:
    """The least and the greatest value, over all values of its indices."""
    indices = free_indices(where)
    ends = [(i.range.first, i.range.last)[:: 1 if where.coeff(i) > 0 else -1] for i in indices]
    low, high = ({i: pair[k] for i, pair in zip(indices, ends, strict=True)} for k in (0, 1))
    return Range(where.xreplace(low), where.xreplace(high))


def _is_size(end: Expr) -> bool:
    terms = (term.as_coeff_Mul() for term in Add.make_args(end))
    return all(k.is_Integer and abs(k) < 10**9 and (x == 1 or x.is_Symbol) for k, x in terms)
