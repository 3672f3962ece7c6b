"""An optimisation problem at symbolic sizes, with the notation of its author."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from sympy import Add, Expr, ImmutableMatrix, Symbol

from derive.algebra import (
    Entry,
    Facts,
    Index,
    Interval,
    Range,
    Relation,
    base_of,
    entry,
    symbols,
    walk,
)
from derive.errors import Notice, Span

Role = Literal["variable", "multiplier", "data", "size", "function", "set", "cone"]
Encoding = Literal["", "set", "optional set", "position", "lengths"]
Sense = Literal["min", "max"]
Structure = Literal["", "symmetric", "semidefinite", "definite"]


@dataclass(frozen=True)
class Spelling:
    """How a symbol is written, without its running indices."""

    letter: str  # a Latin letter, a LaTeX name such as "varepsilon", or a word such as "Obj"
    font: str = ""  # "boldsymbol", "mathbf", "mathcal", "mathrm", "vec", ...
    accent: str = ""  # "hat", "bar", "tilde", ...
    label: str = ""  # the fixed subscript of gamma_2, C_+ or w_{max}
    mark: str = ""  # the superscript of xi^*, xi^+, xi^- or x'
    suffix: str = ""  # only in the name, to tell d_j from d_ij
    high: bool = False  # the label is written above, as in w^{max}

    @cached_property
    def is_plain(self) -> bool:
        return self == Spelling(self.letter)

    @cached_property
    def name(self) -> str:
        """The name in data files and code: gamma_2, epsilon, xi_star, xi_hat."""
        words = {"*": "star", "+": "plus", "-": "minus", "'": "prime"}
        letter = self.letter.removeprefix("var") if self.letter in VARIANTS else self.letter
        parts = (letter, self.accent, self.label, *self.mark, self.suffix)
        return "_".join(words.get(part, part) for part in parts if part)

    @property
    def latex(self) -> str:
        """For messages that suggest what to type."""
        text = f"\\{self.letter}" if len(self.letter) > 1 else self.letter
        text = f"\\{self.accent}{{{text}}}" if self.accent else text
        if self.label:
            text += f"_{{{self.label}}}" if len(self.label) > 1 else f"_{self.label}"
        return text + (self.mark if self.mark in "'" else f"^{self.mark}")


VARIANTS = {"varepsilon", "varphi", "vartheta", "varrho", "varsigma", "varkappa", "varpi"}


@dataclass(frozen=True)
class Quantity:
    """A symbol of a problem: its shape, its role and how it is written.

    The author shows the first `shown` axes as indices and hides the rest in vector notation:
    x_i in R^n has two axes and shows one, a matrix A shows none, and c_ij shows both.

    `encoding` says what stands behind an array. A "set" of indices is its 0/1 mask, and an
    "optional set" is the whole axis unless the data say otherwise. A "position" is a subscript
    on the axis `target`, and "lengths" are those of blocks that are padded to `target`.
    A size that is a "set" is the number of its members.
    """

    spelling: Spelling
    role: Role
    axes: tuple[Range, ...] = ()
    shown: int = 0
    raised: bool = False  # the first index is written x^{(i)}
    feature_map: str = ""  # "phi", where the symbol only occurs as phi(x_i)
    members: tuple[Expr, ...] = ()  # entries are assumed to lie in this finite set
    structure: Structure = ""  # assumed of a square matrix; a variable is at most symmetric
    encoding: Encoding = ""
    target: Range | None = None
    value: ImmutableMatrix | None = None  # where the text writes the entries out
    member_of: str = ""  # "x", for a given x_0 that stands apart from the variable x_1, ..., x_N

    @property
    def name(self) -> str:
        return self.spelling.name

    @property
    def symbol(self) -> Symbol:
        return Symbol(self.name)

    @property
    def is_mask(self) -> bool:
        return self.role == "data" and self.encoding in ("set", "optional set")

    @property
    def is_abstract(self) -> bool:
        """Whether it is a function or a set that is known only by its name."""
        return self.role in ("function", "set", "cone")


@dataclass(frozen=True)
class Notation:
    """The author's choices of notation that are not tied to one symbol."""

    letters: Mapping[Range, tuple[str, ...]] = field(default_factory=dict)  # of running indices
    transpose: str = "top"  # or "T", "prime"
    inner: str = "transpose"  # or "angle", "dot": how an inner product is written
    square: str = "plain"  # or "two", for the subscript of a squared 2-norm
    leading: frozenset[str] = frozenset()  # vectors that are typed first in an inner product
    logarithm: str = "log"  # or "ln"
    positive_part: str = "max"  # or "bracket", for [u]_+
    trace: bool = False  # an inner product of matrices is written as a trace
    kernel: str = "K"
    lagrangian: Spelling | None = None  # where the text writes one
    macros: Mapping[str, str] = field(default_factory=dict)  # the body of each, by name
    multipliers: tuple[Spelling | None, ...] = ()  # names given in the text, by constraint
    term_order: Mapping[frozenset[frozenset[Symbol]], tuple[frozenset[Symbol], ...]] = field(
        default_factory=dict
    )

    def ordered(self, expr: Expr) -> list[Expr] | None:
        """The terms of a sum in the author's order, if the author wrote a sum like it."""
        terms = Add.make_args(expr)
        order = self.term_order.get(frozenset(map(symbols, terms)))
        return sorted(terms, key=lambda term: order.index(symbols(term))) if order else None


@dataclass(frozen=True)
class Problem:
    """Optimise `objective` over `variables`, subject to `constraints`.

    `quantities` holds every symbol by name. Whatever is not in `variables` is fixed, so a dual is
    a problem whose variables have the role "multiplier". `assumptions` are inequalities on data.
    """

    sense: Sense
    objective: Expr
    constraints: tuple[Relation, ...]
    variables: tuple[str, ...]
    quantities: Mapping[str, Quantity]
    assumptions: tuple[Relation, ...] = ()
    notation: Notation = field(default_factory=Notation)
    name: str = "problem"
    title: str = ""  # the text's own
    objective_name: Spelling | None = None  # as in J(w) = ...
    tag: str = ""  # the author's equation number
    kernel: str = ""  # "rbf", "poly" or "precomputed", where the solver is to use one
    span: Span | None = None
    places: tuple[tuple[Expr, Span], ...] = ()  # of the terms as typed
    warnings: tuple[Notice, ...] = ()
    others: tuple[Span, ...] = ()  # the other problems of the text
    guessed: tuple[str, ...] = ()  # the variables that no list names

    @property
    def sign(self) -> int:
        """The objective times this is minimised."""
        return 1 if self.sense == "min" else -1

    @cached_property
    def unknowns(self) -> frozenset[Symbol]:
        return frozenset(map(Symbol, self.variables))

    @cached_property
    def facts(self) -> Facts:
        return facts_of(self.quantities, self.assumptions)

    def having(self, role: Role) -> list[Quantity]:
        return [quantity for quantity in self.quantities.values() if quantity.role == role]

    def indices(self, name: str) -> tuple[Index, ...]:
        """One index for each axis of a symbol, lettered as the author would."""
        found: list[Index] = []
        for axis in self.quantities[name].axes:
            letters = (*self.notation.letters.get(axis, ()), *"jklirs")
            found.append(Index(next(x for x in letters if x not in map(str, found)), axis))
        return tuple(found)

    def entry(self, name: str) -> Expr:
        """A typical entry of a symbol, such as w_j; a scalar is its own."""
        return entry(Symbol(name), *self.indices(name))

    def place(self, expr: Expr, within: Span | None) -> Span | None:
        """The simplest typed term inside `within` that has all ingredients of `expr`."""
        wanted = _ingredients(expr)
        spans = [
            (len(_ingredients(term)), span.end - span.start, span)
            for term, span in self.places
            if within and within.to(span) == within and wanted <= _ingredients(term)
        ]
        return min(spans, key=lambda found: found[:2])[2] if spans else within

    def with_quantities(self, *added: Quantity) -> Problem:
        return replace(self, quantities={**self.quantities, **{q.name: q for q in added}})


def _ingredients(expr: Expr) -> set[object]:
    functions = (node for node in walk(expr) if node.args and not (node.is_Add or node.is_Mul))
    return {*symbols(expr), *(node.exp if node.is_Pow else type(node) for node in functions)}


def facts_of(quantities: Mapping[str, Quantity], assumptions: tuple[Relation, ...]) -> Facts:
    """What the algebra may use of the declarations and assumptions."""

    def those(*, members: tuple[int, ...] = (), structures: tuple[str, ...] = ()) -> frozenset:
        return frozenset(
            q.symbol
            for q in quantities.values()
            if (members and set(q.members) == set(members)) or q.structure in structures
        )

    facts = Facts(
        signs=those(members=(-1, 1)),
        binary=those(members=(0, 1)),
        symmetric=those(structures=("symmetric", "semidefinite", "definite")),
        semidefinite=those(structures=("semidefinite", "definite")),
        definite=those(structures=("definite",)),
    )
    for quantity in quantities.values():
        if quantity.role == "size":
            facts = facts.within(quantity.symbol, Interval(1))
        if quantity.members:
            low, high = float(min(quantity.members)), float(max(quantity.members))
            nonzero = 0 not in quantity.members
            facts = facts.within(quantity.symbol, Interval(low, high, nonzero=nonzero))
    for relation in assumptions * 2:  # twice, so that a > b and b > 0 work in either order
        facts = _with_bound(_with_bound(facts, relation), relation.mirrored())
    return facts


def _with_bound(facts: Facts, relation: Relation) -> Facts:
    target = relation.left
    if not isinstance(target, Symbol | Entry) or len(set(target.args)) < len(target.args):
        return facts
    other, strict = facts.interval(relation.right), relation.op in "<>"
    if relation.op in (">", ">="):
        bound = Interval(low=other.low, open_low=strict or (other.low == 0 and other.positive))
    elif relation.op in ("<", "<="):
        bound = Interval(high=other.high, open_high=strict)
    else:
        bound = Interval(nonzero=relation.op == "!=" and relation.right == 0)
    return facts.within(base_of(target), bound)
