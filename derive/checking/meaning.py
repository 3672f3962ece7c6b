"""Give meaning to a few statements of a page, beside symbols whose shapes are settled."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from sympy import Expr, S, Symbol, Tuple

from derive.algebra import Index, Range, Relation, symbols, upto, walk
from derive.checking.elaboration import NotesElaborator
from derive.checking.page import Page
from derive.checking.reading.ranks import infer_ranks, shown
from derive.checking.reading.sets import Declaration
from derive.checking.reading.shapes import (
    Quantified,
    declared_axes,
    divisors_of,
    quantified,
    ranges_by_letter,
    relations_under,
    require_numbers,
    size_names,
)
from derive.checking.reading.sizes import Sizes
from derive.checking.readings import NEW, Reading
from derive.errors import InputError, Notice
from derive.problem import Problem, Quantity, Role, Spelling
from derive.syntax.nodes import Chain, Name, Node, Number, Quantifier, names_in

NOTHING = Problem("min", S.Zero, (), (), {})


@dataclass(frozen=True)
class Meaning:
    """`setting` holds the symbols and their assumptions. A lone expression e stands as e = 0."""

    setting: Problem
    relations: tuple[tuple[Relation, ...], ...]  # of each statement
    reading: Reading
    warnings: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Interpreter:
    """For statements at the formula numbered `place`."""

    page: Page
    place: int
    settled: Problem = NOTHING
    variables: Collection[str] = ()
    ranges: tuple[Quantifier, ...] = ()

    def meaning(self, reading: Reading, scalars: int = 0) -> Meaning:
        """The first `scalars` nodes are numbers."""
        nodes = list(reading.nodes)
        uses: dict[str, list[Name]] = {}
        for name in names_in(*nodes):
            uses.setdefault(name.name, []).append(name)
        ranks, axes = self.shapes(nodes, scalars, uses)
        chains = [Quantified(_as_chain(node), self.ranges) for node in reading.nodes]
        aliases: dict[str, Symbol] = {}

        def run(sizes: Sizes) -> tuple[NotesElaborator, list[tuple[Relation, ...]]]:
            own = NotesElaborator(ranks, sizes, aliases=aliases, loose=reading.loose)
            running = self.page.usage.running - set(self.settled.quantities)
            free = [quantified(own, each, running) for each in chains]
            for each, indices in zip(chains[1:], free[1:], strict=True):  # the i and j of "i = j"
                bare = {name.name for name in names_in(each.chain)} - indices.keys()
                indices |= {x: index for x, index in free[0].items() if x in bare}
            pairs = zip(chains, free, strict=True)
            return own, [tuple(own.relations(each.chain, indices)) for each, indices in pairs]

        first, found = run(sizes := Sizes(axes))
        if other_letters := _aliases(sizes, self.settled):
            aliases |= other_letters
            first, found = run(sizes := Sizes(axes))
        self.settle(sizes, first, found[0][0].left, uses)
        elaborator, found = run(sizes)
        warnings = elaborator.warnings + [
            Notice(f"{name} is read as the size {size}", uses[name][0].span)
            for name, size in aliases.items()
            if size.name in self.page.letters and name in uses
        ]
        setting = self.setting(found, uses, elaborator)
        return Meaning(setting, tuple(found), reading, tuple(warnings))

    def declared(self, name: str) -> list[Declaration]:
        return self.page.declared(name, self.place)

    def shapes(
        self, nodes: list[Node], scalars: int, uses: Mapping[str, list[Name]]
    ) -> tuple[dict[str, int], dict[str, tuple[Range | None, ...]]]:
        axes: dict[str, tuple[Range | None, ...]] = {
            name: quantity.axes for name, quantity in self.settled.quantities.items()
        }
        known = {name: len(own) for name, own in axes.items()}

        for name in uses.keys() & {f"{old}_{NEW}" for old in axes if len(axes[old]) == 2}:
            axes[name], known[name] = axes[name.partition("_")[0]][1:], 1
        shaped = {}
        for name in uses.keys() - known.keys():
            is_raised = any(use.raised for use in uses[name])  # x^{(j)} is a row, x_j an entry
            fitting = (
                d
                for d in self.declared(name)
                if d.name.raised or not (is_raised and d.name.subscripts and d.sizes == ())
            )
            declared = next((d for d in fitting if d.sizes is not None), None)
            if declared:
                shaped[name] = declared
                rank = len(declared.name.subscripts) + len(declared.sizes or ())
                counts = {len(use.subscripts) for use in uses[name]}
                if declared.name.subscripts or rank > 1 or (0 in counts and max(counts) <= rank):
                    known[name] = max(rank, *counts)
            elif any(d.structure for d in self.declared(name)):
                known[name] = 2
        known |= {
            size: 0
            for size in self.page.usage.sizes & uses.keys()
            if size not in known and size.islower() and not any(u.subscripts for u in uses[size])
        }
        inferred, _ = infer_ranks(nodes[:scalars], nodes[scalars:], known, self.variables)
        for name, declared in shaped.items():
            with suppress(InputError):
                if inferred[name] >= len(declared.sizes or ()):
                    axes[name] = declared_axes(declared, inferred[name])
        return inferred, axes

    def settle(
        self, sizes: Sizes, first: NotesElaborator, objective: Expr, uses: Collection[str]
    ) -> None:
        open_letters = {i.name for i in first.letters if sizes.is_open(i.range)}
        stated = [
            q for x in open_letters for q in self.page.ranges.near(x, self.place, self.place)[:1]
        ]
        by_letter = ranges_by_letter([*self.ranges, *stated]) | {
            i.name: i.range for i in reversed(first.letters) if not sizes.is_open(i.range)
        }
        taken = {*self.settled.quantities, *self.variables}
        found = divisors_of(objective, sizes, taken, by_letter)
        sizes.hints += [(slot, upto(name)) for name, slot in found.items()]
        sizes.settle(by_letter, {*self.page.letters, *uses, *taken, *self.page.usage.running})

    def setting(
        self,
        found: Sequence[Sequence[Relation]],
        uses: Mapping[str, list[Name]],
        elaborator: NotesElaborator,
    ) -> Problem:
        whole = Tuple(*(Tuple(r.left, r.right, *r.order) for some in found for r in some))
        present = {symbol.name for symbol in symbols(whole)}
        slots = {key[0] for key in elaborator.sizes.slots if isinstance(key, tuple)}
        new: dict[str, Quantity] = {}
        for name in (n for n in uses if n not in self.settled.quantities):
            if name in present or name in slots or name in self.variables:
                rank = elaborator.ranks.get(name, 0)
                axes = tuple(elaborator.sizes.axis(name, k) for k in range(rank))
                new[name] = self.quantity(uses[name], axes)
        ranges = [i.range for i in walk(whole) if isinstance(i, Index)]
        ranges += [axis for quantity in new.values() for axis in quantity.axes]
        ends = size_names(ranges)
        require_numbers(ends, elaborator.ranks, (own[0] for own in uses.values()))
        for size in ends | (present - new.keys() - self.settled.quantities.keys()):
            new[size] = Quantity(uses[size][0].spelling if size in uses else Spelling(size), "size")
        quantities = {
            **self.settled.quantities,
            **dict(sorted(new.items(), key=lambda p: (p[1].role == "size", p[0]))),
        }
        fresh = [name for name, q in quantities.items() if name in new and q.role == "data"]
        assumptions = [r for name in fresh for r in self.assumptions(name, quantities)]
        letters = dict(self.settled.notation.letters)
        for index in elaborator.letters:
            letters[index.range] = tuple(dict.fromkeys((*letters.get(index.range, ()), index.name)))
        return replace(
            self.settled,
            quantities=quantities,
            assumptions=(*self.settled.assumptions, *assumptions),
            notation=replace(self.settled.notation, letters=letters),
        )

    def quantity(self, uses: list[Name], axes: tuple[Range, ...]) -> Quantity:
        name = uses[0].name
        declared = self.declared(name)
        role: Role = "variable" if name in self.variables else "data"
        sets = [d.members for d in declared if d.members or d.sizes == ()]
        is_square = len(axes) == 2 and axes[0] == axes[1]
        structures = {d.structure for d in declared if is_square}
        return Quantity(
            uses[0].spelling,
            role,
            axes,
            min(len(axes), max(map(shown, uses)) if all(u.subscripts for u in uses) else 0),
            any(use.raised for use in uses),
            members=tuple(sorted(set(sets[0]))) if sets and role == "data" else (),
            structure=next(
                (s for s in ("definite", "semidefinite", "symmetric") if s in structures), ""
            ),
        )

    def assumptions(self, name: str, quantities: Mapping[str, Quantity]) -> list[Relation]:
        """The nearest bound from each side. Of an array, only a sign is assumed."""
        quantity, found = quantities[name], dict[str, Relation]()
        is_assumed = any(name.name == quantity.name for name in names_in(*self.page.assumed))
        if (
            quantity.members
            or quantity.structure
            or (name in self.page.differentiated and not is_assumed)
        ):
            return []
        axes = {n: q.axes for n, q in quantities.items()}
        for chain in self.page.bounded(name, self.place):
            others = {
                n.name for n in names_in(*(p for p in chain.parts if not isinstance(p, Name)))
            }
            others |= {p.name for p in chain.parts if isinstance(p, Name)} - {name}
            fixed = all(n in quantities and quantities[n].role != "variable" for n in others)
            if fixed and not any(axes[n] for n in others) and not (others and quantity.axes):
                with suppress(InputError):
                    (relation,) = relations_under(axes, Quantified(chain), self.page.usage.running)
                    relation = (
                        relation if Symbol(name) in symbols(relation.left) else relation.mirrored()
                    )
                    opposite = any(other.right == relation.right for other in found.values())
                    if not opposite:
                        found.setdefault(relation.op[0], relation)
        return list(found.values())


def _as_chain(node: Node) -> Node:
    zero = Number(node.span, S.Zero)
    return node if isinstance(node, Chain) else Chain(node.span, (node, zero), ("=",))


def _aliases(sizes: Sizes, settled: Problem) -> dict[str, Symbol]:
    """A second letter for the size of an axis, if it is the size of no other."""
    first = {root: stated.last for root, stated in sizes.declared.items()}
    for slot, use in sizes.uses:
        if use.last.is_Symbol:
            first.setdefault(sizes.root(slot), use.last)
    taken = {*first.values(), *(quantity.symbol for quantity in settled.quantities.values())}
    pairs = ((use.last, first.get(sizes.root(slot))) for slot, use in sizes.uses)
    return {
        other.name: size
        for other, size in pairs
        if other.is_Symbol and other not in taken and size is not None and size.is_Symbol
    }
