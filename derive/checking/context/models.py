"""The optimality conditions of a problem, as hypotheses, and the names of its multipliers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from derive.duality.naming import MULTIPLIERS
from derive.evaluation.conditions import SIGNS
from derive.evaluation.functions import has_kinks
from derive.semantics import conventions
from derive.semantics.notes.context import Context, Defined, Definitions
from derive.semantics.notes.expansion import Expander
from derive.semantics.notes.facts import Traits, of_kind
from derive.semantics.notes.problems import Stated, occurrences
from derive.semantics.notes.symbols import BindingMode
from derive.semantics.notes.trees import (
    bare,
    difference,
    for_all,
    is_zero,
    number,
    op,
    relation,
    symbol,
)
from derive.semantics.prose import Block
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Quantifier,
    Reduce,
    is_op,
    names_in,
    walk,
)

SYMMETRIC = frozenset(["symmetric", "semidefinite", "definite"])


@dataclass(frozen=True, eq=False)
class Constraint:
    """`slack` is 0, or not negative. A minimum's Lagrangian subtracts `multiplier` times it."""

    statement: Reduce
    multiplier: Name

    @property
    def link(self) -> Chain:
        assert isinstance(self.statement.body, Chain)
        return self.statement.body

    @property
    def is_equation(self) -> bool:
        return self.link.ops[0] == "="

    @property
    def is_conic(self) -> bool:
        return self.link.ops[0][:4] in ("succ", "prec")

    @cached_property
    def slack(self) -> Node:
        large, small = self.link.parts[:: 1 if SIGNS.get(self.link.ops[0]) == -1 else -1]
        return op("(", op("neg", small) if is_zero(large) else difference(large, small))

    def paired_with(self, multiplier: Node) -> Node:
        """Summed over its indices."""
        letters = [each.name for each in self.multiplier.subscripts if isinstance(each, Name)]
        stated = {x: q for q in self.statement.over for x in q.letters}
        over = tuple(
            Quantifier(
                self.link.span, (x,), *((stated[x].first, stated[x].last) if x in stated else ())
            )
            for x in letters
        )
        term = op("pairing", multiplier, self.slack)
        return Reduce(term.span, "sum", over, self.statement.conditions, term) if over else term

    def with_body(self, link: Chain) -> Reduce:
        return for_all(link, (*self.statement.over, *self.statement.conditions))


Naming = dict[
    int, tuple[Name, float]
]  # by constraint: the text's multiplier, as a multiple of ours


@dataclass(eq=False)
class Model:
    problem: Stated
    context: Context
    naming: Naming = field(default_factory=dict)
    borne_out: Block | None = None  # the last display that has held at its optimum
    dual_variables: list[Name] = field(default_factory=list)  # that are not yet paired

    def __post_init__(self) -> None:
        notation = self.context.notation
        self.constraints: list[Constraint] = []
        self.domain: list[Reduce] = []  # strict inequalities, which no multiplier belongs to
        for each in self.problem.constraints:
            ends = {x for part in walk(each) if isinstance(part, Quantifier) for x in part.indices}
            letters = (x for x in each.body.indices if x in notation.indices and x not in ends)
            own = symbol(
                f"multiplier {len(self.constraints)}",
                each.span,
                *(symbol(x, each.span) for x in letters),
            )
            if each.children[-1].ops[0] in ("<", ">", "prec", "succ"):  # type: ignore[attr-defined]
                self.domain.append(each)
            else:
                self.constraints.append(Constraint(each, own))
        self.variables = frozenset(each.name for each in self.problem.variables)
        self.nodes = [self.problem.objective, *(each.link for each in self.constraints)]
        self.symbols = frozenset(
            n.name for n in occurrences(self.nodes, self.context, list(self.variables))
        )
        self.frozen = self.definitions_now()

    def adopt(self, naming: Naming, block: Block) -> None:
        self.naming.update(naming)
        self.borne_out = block

    def definitions_now(self) -> Definitions:
        """Those that the problem uses, which later ones must not replace."""
        hidden = dict.fromkeys(self.variables, ())
        expander = Expander(self.context, {**self.context.definitions, **hidden}, {})
        self.expanded = [expander.expanded(each) for each in self.nodes]
        self.parts = [
            p for e in (*self.expanded, *expander.bodies_behind(*self.expanded)) for p in walk(e)
        ]
        used = {d.head.name: tuple(self.context.definitions[d.head.name]) for d in expander.used}
        return dict.fromkeys(self.symbols, ()) | used | hidden

    @property
    def unknowns(self) -> set[str]:
        return {*self.variables, *(name.name for name, _ in self.naming.values())}

    @cached_property
    def has_kink(self) -> bool:
        objective = walk(self.expanded[0])
        return has_kinks(self.parts) or has_kinks(objective, at_zero=True)

    @cached_property
    def mode(self) -> BindingMode:
        """A function that an equation sets to 0 is affine, and so is a feature map."""
        pairs = zip(self.constraints, self.expanded[1:], strict=True)
        calls = (part for own, link in pairs if own.is_equation for part in walk(link))
        of_data = (e for e in self.parts if not self.variables & {n.name for n in names_in(e)})
        return BindingMode(
            affine=frozenset(names_in(e)[0].name for e in (*calls, *of_data) if is_op(e, "call"))
        )

    @cached_property
    def traits(self) -> dict[str, Traits]:
        found: dict[str, Traits] = {}
        for each in (*(own.statement for own in self.constraints), *self.domain):
            link = each.body
            if isinstance(link, Chain) and link.ops[0].startswith(("succ", "prec")):
                kind = "symmetric" if link.ops[0].endswith("eq") else "definite"
                own = (n.name for n in link.parts if isinstance(n, Name))
                found |= dict.fromkeys(self.variables.intersection(own), of_kind(kind))
        for constraint in self.constraints:
            sides = (self.is_symmetric(side, found) for side in constraint.link.parts)
            if constraint.is_conic or all(sides):
                found[constraint.multiplier.name] = of_kind("symmetric")
        return found

    def is_symmetric(self, node: Node, traits: Mapping[str, Traits]) -> bool:
        if not isinstance(node, Name) or node.subscripts:
            return False
        known = [fact.traits for fact in self.context.facts.get(node.name, ())]
        return any(each.kinds & SYMMETRIC for each in (*known, traits.get(node.name, Traits())))

    def lagrangian(self, multiplier: Callable[[int], Node | None]) -> Node:
        """Of the problem as a minimum, with the terms of the constraints that have a multiplier."""
        objective = op("(", self.problem.objective)
        terms = [objective if self.problem.sense > 0 else op("neg", objective)]
        for k, each in enumerate(self.constraints):
            if own := multiplier(k):
                terms.append(op("neg", each.paired_with(own)))
        return op("+", *terms) if terms[1:] else terms[0]

    @cached_property
    def stationarity(self) -> tuple[Reduce, ...]:
        whole = self.lagrangian(lambda k: self.constraints[k].multiplier)
        found = []
        for each in self.problem.variables:
            slope: Node = Derivative(whole.span, whole, (each,))
            slope = op("symmetric", slope) if self.is_symmetric(each, self.traits) else slope
            found.append(for_all(relation(slope, "=", 0)))
        return tuple(found)

    @cached_property
    def feasibility(self) -> tuple[Reduce, ...]:
        return (*(each.statement for each in self.constraints), *self.domain)

    @cached_property
    def optimality(self) -> tuple[Reduce, ...]:
        """The KKT conditions."""
        found = [*self.stationarity, *(e for e in self.domain if e.children[-1].ops[0] in "<>")]  # type: ignore[attr-defined]
        for each in self.constraints:
            name = "conic" if each.is_conic else "complementary"
            both = relation(op(name, each.multiplier, each.slack), "=", 0)
            found.append(each.statement if each.is_equation else each.with_body(both))
        return tuple(found)

    @cached_property
    def with_a_gap(self) -> tuple[Reduce, ...]:
        """Both the point and the multipliers are feasible."""
        signed = (c for c in self.constraints if not c.is_equation)
        signs = (
            c.with_body(relation(c.multiplier, "succeq" if c.is_conic else ">=", 0)) for c in signed
        )
        return (*self.feasibility, *signs)

    @cached_property
    def without_features(self) -> Definitions:
        """If it has no feature map, a kernel that the text brings in later is the inner product."""
        names = {each.spelling.letter for each in names_in(*self.nodes, *self.expanded)}
        if names & {*conventions.FEATURE_MAPS, *conventions.KERNELS[:1]}:
            return {}
        head, point = (symbol(x, self.nodes[0].span) for x in (conventions.FEATURE_MAPS[0], "u"))
        return {head.name: [Defined(op("call", head, point), point, self.problem.block)]}

    def definitions(self, naming: Naming) -> Definitions:
        """Each of the text's multipliers is a multiple of ours."""
        found = {**self.frozen, **self.without_features}
        for k, (use, factor) in naming.items():
            own = self.constraints[k].multiplier
            head = Name(use.span, use.spelling, own.subscripts, use.raised and bool(own.subscripts))
            if use.subscripts and not use.indices:
                head = use
            body = own if factor == 1 else op("*", op("(", number(factor, own.span)), own)
            found[use.name] = (*found.get(use.name, ()), Defined(head, body, self.problem.block))
        return found

    def namings(self, names: Sequence[Name]) -> Iterator[Naming]:
        """Ways to pair new symbols with the constraints that have no multiplier yet, in order."""
        names = list({name.name: name for name in names[::-1]}.values())[::-1]
        open_places = [k for k in range(len(self.constraints)) if k not in self.naming]

        def fits(name: Name, k: int) -> bool:
            return (
                len(name.indices) <= len(self.constraints[k].multiplier.subscripts)
                or not name.indices
                or not self.constraints[k].multiplier.subscripts
            )

        def extended(rest: Sequence[Name], places: Sequence[int]) -> Iterator[Naming]:
            if not rest:
                yield dict(self.naming)
            for k in (k for k in places if rest and fits(rest[0], k)):
                for others in extended(rest[1:], [n for n in places if n != k]):
                    for sign in (-1, 1) if self.constraints[k].is_equation else (1,):
                        yield {
                            k: (
                                rest[0]
                                if rest[0].subscripts and not rest[0].indices
                                else bare(rest[0]),
                                sign,
                            )
                        } | others

        return extended(names, open_places)

    def name_as_usual(self, given: Sequence[Name]) -> None:
        """As a derivation would: L = f + Σ α g + Σ ν h for a minimum, with the usual letters."""
        taken = self.symbols | {name.name for name in given}
        usual = (
            symbol(letter, self.problem.objective.span)
            for letter in MULTIPLIERS
            if letter not in taken
        )
        signed = [
            f.name
            for own in self.context.facts.values()
            for f in own
            if f.traits.low == 0 and f.name.name not in taken and not f.traits.is_strict
        ]
        names = [*(given or signed), *usual]
        self.naming = {
            k: (bare(name), 1) for k, name in zip(range(len(self.constraints)), names, strict=False)
        }
        head = symbol(conventions.LAGRANGIAN, self.problem.objective.span)
        if head.name not in self.symbols and not self.context.definitions.get(head.name):
            whole = self.lagrangian(
                lambda k: replace(
                    self.naming[k][0], subscripts=self.constraints[k].multiplier.subscripts
                )
            )
            self.context.define(
                Defined(
                    head, whole if self.problem.sense > 0 else op("neg", whole), self.problem.block
                )
            )
