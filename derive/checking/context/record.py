"""What a text has said so far, beyond definitions and facts: relations, problems and objectives."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from derive.checking.context.models import Model
from derive.checking.context.statements import unreadable_in
from derive.documents import Document
from derive.messages import message
from derive.semantics.notes.context import Context, Defined, is_head
from derive.semantics.notes.facts import stated_facts
from derive.semantics.notes.notation import Notation
from derive.semantics.notes.problems import Stated, forms_of, occurrences
from derive.semantics.notes.trees import is_zero, op, unbracketed
from derive.semantics.passages.statements import Statement
from derive.semantics.prose import Block
from derive.syntax.nodes import Chain, Name, Node, Op, Optimum, Reduce, is_op, names_in

# A fact is stated in words or by the user; what is `assumed` was given by a formula.
Standing = Literal["fact", "assumed", "held", "doubted", "wrong"]


@dataclass(frozen=True, eq=False)
class Said:
    """A relation that is no identity, so that a later one may rest on it."""

    statement: Reduce
    block: Block
    standing: Standing
    symbols: frozenset[str]
    words: str = ""  # if no formula states it

    @cached_property
    def is_stationarity(self) -> bool:
        sides = self.statement.body.children
        return any(map(is_zero, sides))

    @property
    def doubt(self) -> tuple[str, ...]:
        """What a claim that rests on it assumes."""
        words = message("checking.line", line=self.statement.span.line)
        return (words,) if self.standing == "doubted" else ()

    @cached_property
    def sign(self) -> str:
        return getattr(self.statement.body, "ops", "=")[0]


@dataclass(eq=False)
class Objective:
    """A function that the text may go on to optimise, though it states no problem."""

    node: Node
    block: Block
    symbols: frozenset[str]
    parameters: list[Name] = field(default_factory=list)
    differentiated: list[Name] = field(default_factory=list)
    is_lagrangian: bool = False
    models: dict[frozenset[str], Model] = field(default_factory=dict)

    def level(self, context: Context) -> Node:
        """Of a likelihood, its logarithm: far away, the likelihood itself is flat."""
        known = (
            context.definitions.get(names_in(self.node)[0].name, ())[-1:]
            if is_head(self.node)
            else ()
        )
        is_flat = any(is_op(unbracketed(each.body), "exp") for each in known)
        return op("log", self.node) if is_flat else self.node

    def model(self, variables: frozenset[str], context: Context) -> Model:
        """Of the problem of minimising it over these."""
        if variables not in self.models:
            forms = forms_of(variables, [self.node], context)
            under = (Op(self.node.span, "row", tuple(forms)),)
            problem = Stated(Optimum(self.node.span, "min", under, self.level(context)), self.block)
            self.models[variables] = Model(problem, context)
        return self.models[variables]


@dataclass
class Record:
    """Each list has the latest last."""

    document: Document
    context: Context
    later: Mapping[str, list[Defined]]  # the functions that the text defines anywhere
    later_signs: dict[str, int]  # that it gives symbols anywhere
    mentioned: dict[str, Name | None] = field(default_factory=dict)  # the last matrix, and so on
    relations: list[Said] = field(default_factory=list)
    identities: set[Node] = field(default_factory=set)  # the links that have held
    facts: list[Said] = field(default_factory=list)
    models: list[Model] = field(default_factory=list)
    objectives: list[Objective] = field(default_factory=list)
    displayed: set[str] = field(default_factory=set)  # the names in the displays so far
    signed: list[Name] = field(default_factory=list)  # since the last problem, as in α >= 0
    multiplier_forms: dict[str, tuple[bool, int]] = field(default_factory=dict)  # as in ADMM
    instances: dict[Any, Any] = field(default_factory=dict)  # that were moved onto hypotheses

    def symbols(self, node: Node) -> frozenset[str]:
        """The undefined ones on which it depends, without sizes and indices."""
        letters = self.context.notation.sizes | self.context.notation.indices
        found = occurrences([node], self.context)
        return frozenset(each.name for each in found if each.subscripts or each.name not in letters)

    def is_dual_of_last(self, model: Model) -> bool:
        """Whether it has the other sense than the last problem, its data, and no variable of it."""
        last = (each for each in self.models[-1:] if each.problem.sense != model.problem.sense)
        return any(model.symbols & m.symbols and not model.symbols & m.variables for m in last)

    def spoken(self) -> set[str]:
        """The symbols of the last problems, and those that have a definition."""
        defined = {name for name, own in self.context.definitions.items() if own}
        return defined.union(*(each.symbols | each.unknowns for each in self.models[-2:]))

    def is_variable(self, name: str, symbols: Set[str] = frozenset()) -> bool:
        """Whether a formula for it is a solution, and so no definition. It has these `symbols`."""
        known: Collection[str] = {n for each in self.models[-2:] for n in each.unknowns}
        recent = (each.name for each in self.context.differentiated[-6:])
        if name in known or name not in recent or self.context.definitions.get(name):
            return name in known
        equations = (each.symbols for each in self.relations[-12:] if each.sign == "=")
        spoken = (*(each.symbols for each in self.objectives[-6:]), *equations)
        return not symbols or any(
            name in each and 2 * len(symbols & each) > len(symbols) for each in spoken
        )


def record_for(
    document: Document,
    blocks: Sequence[Block],
    statements: Sequence[Sequence[Statement]],
    notation: Notation,
) -> Record:
    """With nothing said yet, but with the functions and signs that the text gives anywhere."""
    functions: dict[str, list[Defined]] = {}
    signs: dict[str, int] = {}
    for block, own in zip(blocks, statements, strict=True):
        for chain in (each.node for each in own if isinstance(each.node, Chain)):
            left, right = chain.parts[:2]
            is_function = is_op(left, "call") and is_head(left) and not unreadable_in(right)
            if is_function and chain.ops[0] in ("=", ":="):
                functions.setdefault(names_in(left)[0].name, []).append(Defined(left, right, block))
        signs = dict(() if block.display else signs_in(own, block)) | signs
    return Record(document, Context(notation), functions, signs)


def signs_in(statements: Sequence[Statement], block: Block) -> Iterator[tuple[str, int]]:
    """Each symbol that they compare with 0, with 1 if it is not negative and else -1."""
    for fact in (f for each in statements for f in stated_facts(each.node, block)):
        if 0 in (fact.traits.low, fact.traits.high):
            yield fact.name.name, 1 if fact.traits.low == 0 else -1
