"""A claim as the text makes it, and the obligations of which any one would bear it out."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

from derive.checking.context.record import Record, Said
from derive.checking.context.words import Words
from derive.problem import Spelling
from derive.semantics.notes.context import Defined, Definitions
from derive.semantics.notes.conventional import is_transform_of_known
from derive.semantics.notes.expansion import Expander
from derive.semantics.notes.facts import Traits
from derive.semantics.notes.problems import occurrences
from derive.semantics.notes.symbols import BindingMode
from derive.semantics.notes.trees import (
    for_all,
    has_derivative,
    is_zero,
    number,
    replaced,
    symbols_in,
)
from derive.semantics.prose import Block
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Optimum,
    Reduce,
    args_of,
    is_op,
    names_in,
    walk,
)


@dataclass(frozen=True)
class Claim:
    """One link of a chain, or an expression or a problem that stands alone."""

    node: Node
    block: Block
    words: Words
    record: Record
    ranges: tuple[Node, ...] = ()
    premises: tuple[Reduce, ...] = ()  # "if ...", and what stands before an arrow
    cases: tuple[Reduce, ...] = ()  # conditions in the words of its sentence
    converse: Reduce | None = None  # what it is said to be equivalent to
    chain: Chain | None = None  # of which it is a link
    place: int = 0  # in that chain
    setting: Definitions = field(
        default_factory=dict, compare=False
    )  # in which the link before held
    is_premise: bool = False
    is_introduction: bool = False  # if it does not hold, it is a definition or a condition

    @property
    def sides(self) -> tuple[Node, ...]:
        return self.node.parts if isinstance(self.node, Chain) else ()

    @property
    def sign(self) -> str:
        return self.node.ops[0] if isinstance(self.node, Chain) else ""

    @cached_property
    def typed_names(self) -> list[frozenset[str]]:
        """Of the symbols of each side, defined or not."""
        return [frozenset(name.name for name in side.symbols) for side in self.sides]

    @cached_property
    def symbols(self) -> frozenset[str]:
        """The undefined ones on which it depends."""
        return frozenset(each.name for each in occurrences([self.node], self.record.context))

    @property
    def definitions(self) -> list[Defined]:
        """Those in force that it uses, directly or not."""
        expander = Expander(self.record.context, self.record.context.definitions, {})
        expander.expanded(self.node)
        return list(expander.used)

    @property
    def one_sided_functions(self) -> list[Name]:
        """Those that only one side calls."""
        calls = ([each for each in walk(side) if is_op(each, "call")] for side in self.sides)
        left, right = ({names_in(e)[0].name: names_in(e)[0] for e in own} for own in calls)
        return [head for name, head in (left | right).items() if (name in left) != (name in right)]

    @cached_property
    def is_differentiation(self) -> bool:
        """Whether it works out a derivative, rather than setting one to zero."""
        sides = self.sides
        terms = args_of(sides[0], "+") or sides[:1] if sides else ()
        is_of_a_slope = bool(terms) and has_derivative(sides[0])
        has_quotient = any(isinstance(each, Derivative) for each in walk(self.node))
        is_of_a_slope = is_of_a_slope and (has_quotient or all(map(has_derivative, terms)))
        return is_of_a_slope and not any(map(is_zero, sides))

    @property
    def is_in_differentiation(self) -> bool:
        """Whether it is a step in working out a derivative."""
        is_later = self.chain and has_derivative(self.chain.parts[0])
        return self.is_differentiation or bool(is_later and not any(map(is_zero, self.sides)))

    @cached_property
    def is_of_probabilities(self) -> bool:
        """Whether it has nothing but probabilities, and its sides have the same variables."""
        outside = replaced(self.node, lambda n: number(1, n.span) if is_op(n, "P") else None)
        if outside is self.node or not self.sides:
            return False
        heads = [{names_in(e)[0] for e in walk(side) if is_op(e, "P")} for side in self.sides]
        binders = (args_of(e, "total")[1:] or args_of(e, "integral")[1:2] for e in walk(self.node))
        aside = {name.name for own in binders for name in symbols_in(*own)}
        if any(name.name not in aside for name in symbols_in(outside)):
            return False
        aside |= {name.name for own in heads for name in own}
        left, right = (
            {(n.name, n.indices) for n in symbols_in(side) if n.name not in aside}
            for side in self.sides
        )
        return left == right and heads[0] <= heads[1]

    @cached_property
    def is_of_an_optimum(self) -> bool:
        """Whether it gives the value of a prox or a conjugate, which only a search can find."""
        if self.sign != "=":
            return False
        heads = (each.children[0] for each in walk(self.node) if is_op(each, "call"))
        has_optimum = [any(isinstance(e, Optimum) for e in walk(side)) for side in self.sides]
        is_worked_out = has_optimum == [True, False] and bool(self.premises or self.ranges)
        return is_worked_out or any(
            is_transform_of_known(head, self.record.context) for head in heads
        )

    @property
    def is_between_optima(self) -> bool:
        """Whether it is a step from one optimum to another, with no saddle point in it."""
        counts = [sum(isinstance(each, Optimum) for each in walk(side)) for side in self.sides]
        return self.sign == "=" and self.place > 0 and max(counts) == 1

    def goals(self, node: Node) -> list[Reduce]:
        return [for_all(node, self.ranges)]


class Blame(IntEnum):
    """What it takes to call a claim wrong when an obligation fails."""

    NEVER = 0
    SLIP = 1  # a slip of the pen, such as a sign or a transpose, must explain it
    OMISSION = 2  # or a factor or a term that is lost, or one symbol for another
    FAILURE = 3  # the failure is enough


@dataclass(frozen=True)
class Obligation:
    """The `goals` of the claim's node, or of an edited one, must hold under the hypotheses."""

    goals: Callable[[Node], Sequence[Reduce]]
    hypotheses: tuple[Reduce, ...] = ()
    blame: Blame = Blame.NEVER
    role: str = "identity"  # names the messages that speak of it
    definitions: Definitions = field(default_factory=dict)  # in the place of the text's
    renames: Mapping[str, Spelling] = field(default_factory=dict)
    traits: Mapping[str, Traits] = field(default_factory=dict)
    mode: BindingMode = field(default_factory=BindingMode)
    variables: frozenset[str] = frozenset()  # if the hypotheses say that these are optimal
    optimum: Optimum | None = None  # to be solved, in the place of hypotheses
    is_kinked: bool = False  # the hypotheses are the stationarity of a function with kinks
    is_solved: bool = False  # optima in the goals are searched for
    may_be_tight: bool = True  # an inequality that holds with equality is borne out
    confirms: bool = True  # else it is only necessary, and the claim stays what it was
    assuming: tuple[str, ...] = ()
    screen: Callable[[Node], Sequence[Reduce]] | None = None  # cheap goals for an edited node
    grounds: tuple[Said, ...] = ()
    adopt: Callable[[], None] | None = None  # what the text has shown, if it holds or is mended
