"""One link of a chain, with its readings and the problem that it may be about."""

from __future__ import annotations

import itertools
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from sympy import Mul, Symbol

from derive.algebra import mentions
from derive.checking.expansion import Known
from derive.checking.meaning import NOTHING, Meaning
from derive.checking.models import Model
from derive.checking.readings import with_twins
from derive.checking.scope import Expansion, Scope
from derive.checking.statements import Claim, has_extremum, joined
from derive.checking.trials import EXACT, Trial
from derive.errors import InputError, ShapeError
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Number,
    is_op,
    names_in,
    walk,
)


@dataclass(frozen=True)
class Link:
    left: Node
    op: str
    right: Node
    claim: Claim
    earlier: tuple[Node, ...] = ()  # the parts of the chain before `left`
    slope: bool = False  # the chain starts from a derivative

    @property
    def chain(self) -> Chain:
        return joined((self.left, self.right), (self.op,))


@dataclass
class Examined:
    scope: Scope
    link: Link
    expansion: Expansion

    @cached_property
    def model(self) -> Model | None:
        """The latest problem that has all symbols of the link."""
        covering = self.scope.covering(self.expansion)
        first = next(covering, None)
        if first is None or first.bindings:
            return first
        return next((m for m in itertools.chain([first], covering) if m.exists), first)

    @cached_property
    def meanings(self) -> list[Meaning]:
        settled, ranges = self.model.setting if self.model else NOTHING, self.link.claim.ranges
        if not self.model and any(
            isinstance(e, Known) for n in self.expansion.nodes for e in walk(n)
        ):
            settled = next((m.setting for m in self.scope.models(True) if m.lagrangian), settled)
        found: list[Meaning] = []
        with suppress(InputError):
            other = self.scope.expand(self.link.chain, *self.link.claim.premises, by_sample=True)
            if other.nodes != self.expansion.nodes and not has_extremum(*other.nodes):
                found += self.scope.meanings(other, settled, ranges)
        try:
            return [*self.scope.meanings(self.expansion, settled, ranges), *found]
        except ShapeError:
            if not found:
                raise
            return found

    @cached_property
    def is_strict(self) -> bool:
        """A gradient that vanishes at the optimum is equal there to too many things."""
        is_zero = any(isinstance(side, Number) and side.value == 0 for side in self.sides)
        if is_zero or self.link.claim.premises:
            return False
        return self.is_rewriting or (self.link.slope and self.is_closed)

    @property
    def is_rewriting(self) -> bool:
        """A function that has just been defined, in another form with the same symbols."""
        typed = [self.scope.symbols_in(side) for side in (self.link.left, self.link.right)]
        is_marked = any("*" in name.spelling.mark for name in names_in(self.link.chain))
        return self.link.claim.unfolds and typed[0] == typed[1] and not is_marked

    @property
    def is_partial(self) -> bool:
        """Whether the text's Lagrangian leaves constraints out, or stands without a problem."""
        model = self.model
        return bool(
            model and (model.inferred or len(model.bindings) < len(model.problem.constraints))
        )

    @property
    def sides(self) -> tuple[Node, ...]:
        chain = self.expansion.nodes[0]
        return chain.parts if isinstance(chain, Chain) else ()

    @property
    def is_offset(self) -> bool:
        """One number, from a formula with an index: that index must be a chosen one."""
        first = (self.link.earlier or (self.link.left,))[0]
        return isinstance(first, Name) and not first.subscripts

    @property
    def is_product(self) -> bool:
        claim = self.meanings[0].relations[0][0]
        unknowns = [Symbol(name) for name in self.scope.unknowns]
        factors = Mul.make_args(claim.left - claim.right)
        return sum(mentions(factor, unknowns) for factor in factors) > 1

    @cached_property
    def symbols(self) -> tuple[set[str], set[str]]:
        """Of all that comes before the sign, and of what follows it."""
        scope, (left, right) = self.scope, self.sides
        earlier: list[Node] = []
        for part in self.link.earlier:
            with suppress(InputError):
                earlier += scope.expand(part).nodes
        before, after = scope.symbols_in(left, *earlier), scope.symbols_in(right)
        return (after, before) if is_slope(right) and not is_slope(left) else (before, after)

    @property
    def is_closed(self) -> bool:
        before, after = self.symbols
        return with_twins(before) >= after


def trial_of(meaning: Meaning) -> Trial:
    (claim,), *premises = meaning.relations
    return Trial(claim, tuple(r for some in premises for r in some), EXACT)


def is_slope(node: Node) -> bool:
    return isinstance(node, Derivative) or is_op(node, "at")
