"""The symbol table of some formulas: which occurrences are one symbol, and what is known of it.

A symbol is a name and its number of axes, so x and x_i are one if x_i is an entry of x, and two
if x_i is a sample and x a new point.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from derive.semantics import conventions
from derive.semantics.notes.context import Context, Form
from derive.semantics.notes.facts import Fact, Traits
from derive.semantics.notes.rank_costs import RankCosts
from derive.semantics.notes.ranks import RankSearch
from derive.semantics.notes.trees import (
    bare,
    has_op,
    literal,
    number,
    relation,
    replaced,
    shift_of,
    symbols_in,
    unbracketed,
)
from derive.semantics.patterns.definitions import Definition
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Number,
    Op,
    Optimum,
    Quantifier,
    Reduce,
    args_of,
    is_op,
    names_in,
    plain_letter,
    walk,
)
from derive.syntax.vocabulary import BOLD

Key = tuple[str, int]  # a symbol: its name with its labels, and its number of axes
MOMENTS = ("E", "Var", "Cov")


@dataclass(frozen=True)
class BindingMode:
    """What bears on the ranks, beyond the formulas."""

    by_entries: bool = False  # two vectors side by side are multiplied entry by entry
    is_local: bool = False  # what other parts of the text say of a letter is set aside
    since: int = 0  # the sentence before which that is so of facts
    as_labels: bool = False  # a free index only labels a number
    matrices: frozenset[str] = frozenset()  # names that are read so, whatever they look like
    affine: frozenset[str] = frozenset()  # of the functions that are known only by name


class Symbols:
    """`statements` and `definitions` are expanded. They stand in this `section`."""

    def __init__(
        self,
        statements: Sequence[Node],
        definitions: Sequence[Definition],
        context: Context,
        mode: BindingMode,
        section: int,
    ) -> None:
        self.context, self.mode, self.section = context, mode, section
        self.statements, self.all_definitions = statements, definitions
        self.nodes = [*statements, *(relation(d.head, "=", d.body) for d in definitions)]
        self.parts = [each for node in self.nodes for each in walk(node)]
        self.operators = {each.name for each in self.parts if isinstance(each, Op)}
        self.uses = symbols_in(*self.nodes) + [
            name
            for each in self.parts
            if isinstance(each, Reduce)
            for test in each.conditions
            if test.ops[-1] not in ("in", "notin")
            for name in symbols_in(test)
        ]
        known = (
            f for name in {u.name for u in self.uses} for f in context.facts.get(name, ())[-12:]
        )
        self.facts = [
            f for f in known if self.counts(f.block.section) and f.block.sentence >= mode.since
        ]
        self.facts.sort(key=lambda fact: -fact.block.parsed.formula.span.start)
        self._find_indices()
        self.forms: dict[int, tuple[Name, Form, tuple[Node, ...]]] = {}
        self.siblings: dict[str, set[Form]] = {}
        for use in self.uses:
            form = self.form(use)[0]
            self.siblings.setdefault(form[0], set()).add(form)
        self.ranks = RankSearch(RankCosts(self), mode.by_entries).ranks(self.nodes, self.primed)
        self.definitions = self._without_circles()

    def has(self, *operators: str) -> bool:
        return not self.operators.isdisjoint(operators)

    def counts(self, section: int) -> bool:
        """Whether what that section says of a letter is taken."""
        return section == self.section or not self.mode.is_local

    def _find_indices(self) -> None:
        stated = [each for each in self.parts if isinstance(each, Quantifier)]
        self.bound = {letter for each in stated for letter in each.letters}
        beneath = [part for use in self.uses for part in use.subscripts]
        letters = {
            letter
            for use in self.parts
            for letter in (
                use.indices
                if isinstance(use, Name | Op)
                and not isinstance(use, Chain)
                and (isinstance(use, Name) or use.name in ("pick", "delta"))
                else ()
            )
        }
        self.ranges = {x: q for x, q in self.context.ranges.items() if x in letters | self.bound}
        whole = [q for q in stated if q.last and (q.first is None or literal(q.first) in (0, 1))]
        self.ranges |= {
            x: q for q in whole[::-1] if not self.bound & set(q.indices) for x in q.letters
        }
        self._count_means(stated)
        moving = {s[0] for s in map(shift_of, beneath) if s and s[1] > 0}
        moving |= {plain_letter(p) for d in self.all_definitions for p in d.head.subscripts}
        ends = [
            q.last for q in (*stated, *self.ranges.values()) if q.last and not is_op(q.last, "like")
        ]
        ends += [size for fact in self.facts for size in fact.sizes or ()]
        notation = self.context.notation
        self.sizes = {n.name for n in symbols_in(*ends)} - (moving & notation.indices)
        self.sizes |= (letters & notation.sizes) - notation.indices - self.bound
        if self.has("det", "logdet"):  # beside these, a size is the matrix's
            lone = {use.name for use in self.uses if not use.subscripts}
            self.sizes |= (lone & notation.sizes) - notation.indices
        if self.has("divergence") or (
            self.has("normal") and has_op(self.statements, "pi")
        ):  # as in (2π)^n
            counts = {*conventions.SAMPLE_COUNTS, *conventions.FEATURE_COUNTS}
            self.sizes |= {use.name for use in self.uses if not use.subscripts} & counts
        self.running = letters - self.sizes
        self.labels = self.running - self.bound if self.mode.as_labels else set()
        self.running -= self.labels
        self.from_zero = any(q.first and literal(q.first) == 0 for q in stated)
        self.runs = {
            _position(use, k)
            for use in self.uses
            for k, part in enumerate(use.subscripts)
            if not self.is_fixed(part)
        }
        self.shifted = {u.name for u in self.uses if any(is_op(p, "+") for p in u.subscripts)}
        self.bare = {use.name for use in self.uses if not use.subscripts}

    def _count_means(self, stated: Sequence[Quantifier]) -> None:
        """The n of (1/n) Σ_i counts its terms, where nothing else does."""
        unranged = [q for q in stated if not q.last and not self.ranges.keys() & set(q.letters)]
        divisors = (plain_letter(args_of(e, "/")[1]) for e in self.parts if is_op(e, "/"))
        counts = [x for x in divisors if x in conventions.SAMPLE_COUNTS] if unranged else []
        for each in unranged[: bool(counts)]:
            count = next(n for n in self.uses if plain_letter(n) == counts[0])
            self.ranges[each.letters[0]] = replace(each, last=count)

    def is_fixed(self, subscript: Node) -> bool:
        shifted = shift_of(subscript)
        if shifted and shifted[0] in self.labels:
            return True
        is_size = (
            plain_letter(subscript) in self.sizes and plain_letter(subscript) not in self.bound
        )
        return isinstance(subscript, Number) or is_size

    def form(self, name: Name) -> tuple[Form, tuple[Node, ...]]:
        """Its form, and the subscripts that pick entries. The others are labels."""
        if not name.subscripts:
            return (name.name, 0, False), ()
        if id(name) not in self.forms:
            own = self._with_digits(name)
            kept = [k for k in range(len(own.subscripts)) if self._picks(own, k)]
            labels = (part for k, part in enumerate(own.subscripts) if k not in kept)
            label = "".join(f"_{_text(part)}" for part in labels)
            subscripts = tuple(own.subscripts[k] for k in kept)
            form = name.name + label, len(kept), own.raised and 0 in kept
            self.forms[id(name)] = name, form, subscripts
        return self.forms[id(name)][1:]

    def _with_digits(self, name: Name) -> Name:
        """K_{12} is an entry of a matrix."""
        only = name.subscripts[0]
        if name.subscripts[1:] or not isinstance(only, Number) or len(str(only.value)) != 2:
            return name
        is_matrix = (name.name, False, 2, 0) in self.runs or name.name in self.bare
        digits = tuple(number(int(digit), only.span) for digit in str(only.value))
        return replace(name, subscripts=digits) if is_matrix else name

    def _picks(self, name: Name, k: int) -> bool:
        part, arrays = name.subscripts[k], self.context.notation.arrays
        if not self.is_fixed(part):
            return True
        if not isinstance(part, Number) and plain_letter(part) not in self.sizes:
            return False
        if literal(part) == 0 and not (self.from_zero or name.name in self.shifted):
            return False
        if _position(name, k) in self.runs:
            return True
        is_array = (name.name, False) in arrays or any(
            fact.sizes
            for fact in self.facts
            if fact.name.name == name.name and not fact.name.subscripts
        )
        targets = (by for each in self.parts if isinstance(each, Derivative) for by in each.by)
        is_array = is_array or any(by == bare(name) for by in targets)
        is_number = (name.name, True) not in arrays and name.spelling.font not in BOLD
        is_entry = len(name.subscripts) == 1 + name.name[:1].isupper() and not name.raised
        return name.name in self.bare and is_array and is_number and is_entry and literal(part) != 0

    def call_form(self, call: Node) -> Hashable:
        head, first, *_ = call.children
        assert isinstance(head, Name)
        beneath = len(first.subscripts) if isinstance(first, Name) else -1
        return self.form(head)[0], beneath

    def key(self, name: Name) -> Key:
        """A form that only an edit has brought takes the rank of one that was there."""
        form = self.form(name)[0] if name.subscripts else (name.spelling.name, 0, False)
        if form in self.ranks:
            return form[0], form[1] + self.ranks[form]
        totals = [f[1] + self.ranks.get(f, 0) for f in self.siblings.get(form[0], ())]
        return form[0], max([form[1], *totals])

    def call_key(self, call: Node) -> Key:
        """Of the function, whose axes are those of its family and then those of its values."""
        head = call.children[0]
        assert isinstance(head, Name)
        form = self.form(head)[0]
        others = [rank for key, rank in self.ranks.items() if key[0] == form]  # type: ignore[index]
        return form[0], form[1] + self.ranks.get(self.call_form(call), max(others, default=0))

    def _without_circles(self) -> dict[Key, Definition]:
        """A symbol may rest on itself only at another index, as in a recurrence."""
        found: dict[Key, Definition] = {}
        self.recurrences: set[Key] = set()
        self.upstream: dict[Key, set[Key]] = {}
        for each in sorted(self.all_definitions, key=lambda d: -d.head.span.start):
            key = self.key(each.head)
            if key in found or not all(map(plain_letter, self.form(each.head)[1])):
                continue
            direct = {self.key(name) for name in symbols_in(each.body, *_tests(each.body))}
            above = direct.union(*(self.upstream.get(other, ()) for other in direct))
            if key in above:
                circle = [
                    each,
                    *(d for k, d in found.items() if k in above and key in self.upstream[k]),
                ]
                if not any(n.name in self.shifted for d in circle for n in symbols_in(d.body)):
                    continue
                self.recurrences.add(key)
            found[key], self.upstream[key] = each, above
            for other in self.upstream.values():
                other |= above if key in other else set()
        return found

    @property
    def telling_ranks(self) -> dict[Form, int]:
        """Of the symbols that are transposed or stand in a norm, as only arrays do."""
        operands = (each for part in self.parts for each in args_of(part, "T", "||", "inner")[:2])
        forms = {self.form(name)[0] for name in symbols_in(*operands)}
        return {form: self.ranks[form] for form in forms if self.ranks.get(form)}

    def facts_of(self, key: Key) -> list[Fact]:
        """The latest first."""
        return [fact for fact in self.facts if self.form(fact.name)[0][0] == key[0]]

    def traits(self, key: Key) -> Traits:
        found = Traits()
        for fact in self.facts_of(key):
            found |= fact.traits
        return found

    @cached_property
    def free(self) -> dict[Key, Name]:
        """The symbols that have no definition, each with an occurrence."""
        heads = {
            id(each.args[0])
            for each in self.parts
            if isinstance(each, Op) and each.name in ("call", "joint")
        }
        found: dict[Key, Name] = {}
        for use in (each for each in self.uses if id(each) not in heads):
            is_letter = not use.subscripts and use.name in self.sizes | self.running | self.bound
            key = self.key(use)
            if (
                key not in self.definitions
                and not (is_letter and not key[1])
                and " " not in use.name
            ):
                found.setdefault(key, use)
        return found

    def behind(self, *nodes: Node) -> set[Key]:
        """The free symbols on which the nodes depend."""
        direct = {self.key(name) for name in symbols_in(*nodes)}
        return direct.union(*(self.upstream.get(key, ()) for key in direct)) & self.free.keys()

    @cached_property
    def random(self) -> set[Key]:
        """The free symbols over which a moment is taken. What all are conditioned on is fixed."""
        own = [each for each in walk(self.statements[-1]) if is_op(each, *MOMENTS)]
        own = own or [each for each in self.parts if is_op(each, *MOMENTS)]
        pairs = (args_of(each, "given") for each in self.parts if is_op(each, "given"))
        conditions = {id(moment): self.behind(*given) for moment, *given in pairs}
        fixed = {k for k in self.given if all(k in conditions.get(id(each), ()) for each in own)}
        return (self._in_moments() | self.given) - fixed

    @cached_property
    def given(self) -> set[Key]:
        """The free symbols on which some moment is conditioned."""
        return self.behind(*(name for each in self.parts for name in args_of(each, "given")[1:]))

    def _in_moments(self) -> set[Key]:
        """Those that are called random, or stand alone in one, or else stand nowhere else."""
        moments = [each for each in self.parts if is_op(each, *MOMENTS)]
        alone = [a for each in moments for a in each.children if isinstance(a, Name)]
        found = {key for key in self.free if "random" in self.traits(key).kinds}
        found |= {self.key(name) for name in alone} & self.free.keys()
        if all(self.behind(each) & found for each in moments):
            return found

        def outside(node: Node) -> Node | None:
            return number(1, node.span) if is_op(node, *MOMENTS, "given") else None

        only = self.behind(*moments) - self.behind(*(replaced(n, outside) for n in self.statements))
        return (found | only) or self.behind(*moments)

    @cached_property
    def varied(self) -> set[str]:
        """The symbols that are differentiated by or given values, and so are no sizes."""
        found = [by for each in self.parts if isinstance(each, Derivative) for by in each.by]
        found += [each.under[0] for each in self.parts if isinstance(each, Optimum)]
        found += [arg for each in self.parts for arg in args_of(each, "limit", "integral")[1:2]]
        found += [fact.name for fact in self.facts if fact.traits.high <= 1 or fact.traits.members]
        return {name.name for name in symbols_in(*found)}

    @cached_property
    def weights(self) -> set[Key]:
        """The numbers that stand as a factor or a divisor, or under a root."""
        places = (a for e in self.parts for a in args_of(e, "*", "cdot", "/", "sqrt", "^"))
        names = (unbracketed((args_of(each, "neg") or (each,))[0]) for each in places)
        return {self.key(each) for each in names if isinstance(each, Name)}

    @cached_property
    def transposed(self) -> set[Key]:
        inner = (unbracketed(each) for part in self.parts for each in args_of(part, "T"))
        bases = ((args_of(each, "^") or (each,))[0] for each in inner)
        return {self.key(each) for each in bases if isinstance(each, Name)}

    @cached_property
    def optimised(self) -> int:
        """How many variables the optima have."""
        listed = (each.under[0] for each in self.parts if isinstance(each, Optimum))
        return len({name.name for name in symbols_in(*listed)})

    @cached_property
    def acts_on_entries(self) -> bool:
        """Whether a function from vectors to vectors is meant entry by entry."""
        return self.mode.by_entries or self.has("odot", "scaled")

    @cached_property
    def stacks(self) -> dict[Key, Key]:
        """X and x_i, where one may be made of the other, from the undefined to the other."""
        keys, found = {self.key(use) for use in self.uses}, {}
        whole = {self.key(use) for use in self.uses if not self.form(use)[1]}
        for name, rank in keys:
            other = name[:1].swapcase() + name[1:], rank
            is_pair = rank and other in keys and ((name, rank) in whole) != (other in whole)
            is_source = other in self.definitions or other in whole
            is_circular = (name, rank) in self.upstream.get(other, ()) or other in found
            if is_pair and is_source and not is_circular and (name, rank) not in self.definitions:
                found[name, rank] = other
        return found

    @cached_property
    def primed(self) -> set[str]:
        """The functions whose derivative is written with a prime."""
        slopes = (
            each.args[0] for each in self.parts if isinstance(each, Op) and each.name == "entrywise"
        )
        bodies = (each.body for each in slopes if isinstance(each, Derivative))
        return {names_in(body)[0].name for body in bodies if is_op(body, "call")}


def _tests(node: Node) -> Iterator[Node]:
    return (test for each in walk(node) if isinstance(each, Reduce) for test in each.conditions)


def _position(name: Name, k: int) -> tuple[str, bool, int, int]:
    if name.raised and not k:
        return name.name, True, 0, 0
    return name.name, False, len(name.subscripts) - name.raised, k - name.raised


def _text(subscript: Node) -> str:
    if isinstance(subscript, Number):
        return str(subscript.value)
    letter, shift = shift_of(subscript) or ("", 0)
    return f"{letter}{shift:+}" if shift else letter
