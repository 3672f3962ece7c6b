"""Try an obligation, in one reading, on batches of instances."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from derive.checking.context.obligations import Claim, Obligation
from derive.checking.evidence.comparison import (
    ROUNDED,
    SEARCHED,
    Compared,
    Tolerance,
    compared,
    tolerance_for,
)
from derive.checking.evidence.corners import corners
from derive.checking.evidence.hypotheses import Hypotheses
from derive.evaluation.compiler import Reading
from derive.evaluation.conditions import SIGNS
from derive.evaluation.extrema import solver_for
from derive.evaluation.faults import OverBudget, ShapeFault
from derive.evaluation.frames import Budget, Frame
from derive.evaluation.functions import has_kinks
from derive.evaluation.instances import Domain, Instance, Plan
from derive.evaluation.interpreter import compiler_for
from derive.evaluation.relations import Relation, relation
from derive.evaluation.sizes import Lengths
from derive.semantics.notes.binding import Bound, bind
from derive.semantics.notes.facts import Traits, of_kind
from derive.semantics.notes.symbols import BindingMode, Key
from derive.syntax.nodes import Derivative, Name, Node, Optimum, Piecewise, args_of

PATTERNS = ((4, 2, 3), (3, 4, 2), (2, 3, 4), (3, 3, 3))  # of lengths, for the free sizes
SEARCHED_INSTANCES = 5
SMALL = ((3, 2, 2), (2, 3, 2))  # where a problem has matrices for variables
LARGE, MANY = (24, 2, 3), (8, 2, 2)
PLAIN, MOVED, SOLVED = Plan((4, 2, 2, 2)), Plan((0, 8, 0, 0)), Plan((0, 3, 0, 1))
OPTIMAL = Plan((0, 10, 0, 0), decades=0.7)
ON_DOMAIN, SOLVED_ON_DOMAIN = Plan((0, 4, 0, 4)), Plan((0, 2, 0, 3))
WIDE = Plan((64, 32, 12, 12), decades=3)
POSITIVE = Traits(low=0, is_strict=True)
Extra = Mapping[Hashable, Traits]
NO_TRAITS: Extra = {}


@dataclass(frozen=True)
class Outcome:
    """`domain` is the widest on which the goals held. With neither, they had no value."""

    domain: Domain | None = None
    failure: Frame | None = None
    is_trivial: bool = False  # both sides were always 0
    is_tight: bool = False  # the sides were always equal
    is_sharp: bool = False  # they were nearly equal somewhere


def bound_for(claim: Claim, obligation: Obligation, mode: BindingMode, node: Node) -> Bound:
    optimum = [obligation.optimum] if obligation.optimum else []
    statements = [*obligation.hypotheses, *optimum, *obligation.goals(node)]
    context, renames = claim.record.context, obligation.renames
    return bind(statements, claim.block, context, obligation.definitions, renames, mode)


class Trial:
    """Its instances and their values are kept, so that an edited claim is quickly tried."""

    def __init__(
        self, claim: Claim, obligation: Obligation, bound: Bound, reading: Reading, budget: Budget
    ) -> None:
        self.claim, self.obligation, self.bound = claim, obligation, bound
        self.symbols, self.reading, self.budget = bound.symbols, reading, budget
        self.compiler = compiler_for(bound.symbols, reading)
        count = len(obligation.hypotheses)
        own = bound.statements[:count]
        self.hypotheses = Hypotheses(own, self.compiled(own), obligation, bound.symbols, budget)
        self.solve = None
        if obligation.optimum:
            self.solve, count = solver_for(self.compiler, bound.statements[count]), count + 1
        self.statements = bound.statements[count:]
        self.goals = self.compiled(self.statements)
        self.compiler.sizes.settle()
        self.frames: dict[Hashable, Frame | None] = {}
        self.is_moved = bool(self.hypotheses or self.solve)

    def compiled(self, statements: Sequence[Node]) -> list[Relation]:
        return [relation(self.compiler, each, self.compiler.root) for each in statements]

    def edited(self, node: Node, is_screened: bool = False) -> list[Relation]:
        goals = (self.obligation.screen if is_screened else None) or self.obligation.goals
        found = self.compiled([*map(self.bound.expander.expanded, goals(node))])
        self.compiler.sizes.settle()
        return found

    @cached_property
    def is_searched(self) -> bool:
        parts = self.symbols.parts
        return bool(self.solve) or (
            self.reading.is_solved and any(isinstance(e, Optimum) for e in parts)
        )

    @cached_property
    def has_multipliers(self) -> bool:
        return self.symbols.has("complementary")

    @cached_property
    def has_kink(self) -> bool:
        parts = self.symbols.parts
        return has_kinks(parts) or any(isinstance(each, Piecewise) for each in parts)

    @cached_property
    def has_loose_size(self) -> bool:
        """Whether a size stands as a number and counts nothing, beside an axis with no name."""
        sizes, symbols = self.compiler.sizes, self.symbols
        named = {sizes.resolved(sizes.unknown(n)): n for n in symbols.sizes if n in sizes.unknowns}
        axes = {sizes.resolved(a) for each in self.compiler.table.values() for a in each.axes}
        counted = axes | {*map(sizes.resolved, sizes.summed)}
        letters = {use.name for use in symbols.uses if not use.subscripts}
        letters = letters & symbols.context.notation.sizes - {
            named[a] for a in counted & named.keys()
        }
        return bool(letters and axes - named.keys())

    @cached_property
    def is_rounded(self) -> bool:
        """Whether its instances are optima that were found with the kinks rounded."""
        is_rounded = self.is_searched and (self.has_kink or self.solve)
        return bool(is_rounded or self.obligation.is_kinked)

    @cached_property
    def tolerance(self) -> Tolerance:
        sign, parts = self.goals[0].sign, self.symbols.parts
        return tolerance_for(
            sign,
            self.statements[0],
            parts,
            self.is_moved,
            ROUNDED if self.is_rounded else SEARCHED if self.is_searched else None,
        )

    @cached_property
    def usual(self) -> dict[Hashable, Traits]:
        """What moved instances meet from the start: weights are positive, and forms definite."""
        symbols, obligation = self.symbols, self.obligation
        found: dict[Hashable, Traits] = {
            key: obligation.traits[key[0]]
            for key in self.compiler.table
            if key[0] in obligation.traits
        }
        spreads = (
            args_of(e, "normal")[2:] or args_of(e, "divergence")[1::2] for e in symbols.parts
        )
        variances = {symbols.key(n) for own in spreads for n in own if isinstance(n, Name)}
        found |= dict.fromkeys(variances & self.compiler.forms, of_kind("definite"))
        if not self.is_moved and not self.reading.is_solved:
            return found
        found = dict.fromkeys(self.forms, of_kind("definite")) | found
        determinants = (args_of(each, "det", "logdet") for each in symbols.parts)
        regular = {symbols.key(n) for own in determinants for n in own if isinstance(n, Name)}
        found |= {key: of_kind("definite") for key in regular if key[0] in obligation.variables}
        if obligation.variables or self.goals[0].sign in SIGNS:
            numbers = (
                k
                for k, n in symbols.free.items()
                if not k[1] and n.name not in obligation.variables
            )
            found |= {
                k: POSITIVE
                for k in numbers
                if k in symbols.weights and not symbols.traits(k).is_real
            }
        return found

    @cached_property
    def forms(self) -> list[Key]:
        """The matrices that are symmetric by custom: in a form, and nowhere transposed."""
        table, sizes, symbols = self.compiler.table, self.compiler.sizes, self.symbols
        own = (k for k in symbols.free if k in self.compiler.forms and k in table and k[1] > 1)
        square = (k for k in own if sizes.are_equal(*table[k].axes[-2:]))
        return [k for k in square if k not in symbols.transposed and not symbols.traits(k).kinds]

    def frame(self, pattern: tuple[int, ...], plan: Plan, extra: Extra) -> Frame | None:
        """None if no instance could be moved onto the hypotheses."""
        key = pattern, plan, tuple(extra.items())
        if key not in self.frames:
            lengths = Lengths(self.compiler.sizes, pattern)
            traits = {**self.compiler.traits(lengths), **self.usual, **extra}
            instance = self.moved(Instance(lengths, plan, sum(pattern[:2]) + len(extra), traits))
            self.frames[key] = Frame(instance, self.budget) if instance.is_valid.any() else None
        return self.frames[key]

    def moved(self, instance: Instance) -> Instance:
        if self.hypotheses:
            instance = self.hypotheses.met_by(instance, self.claim.record.instances)
        if self.is_searched:
            instance = instance.selected(self.some(instance)) if self.hypotheses else instance
        return self.solve(Frame(instance, self.budget)) if self.solve else instance

    def some(self, instance: Instance) -> Any:
        """The places of a few valid instances, first of those that meet the goal's conditions."""
        is_meant = np.zeros(instance.count, bool)
        if self.goals[0].conditions and not self.goals[0].binders and not self.solve:
            is_meant |= self.goals[0].conditions(Frame(instance, self.budget)).ravel()
        order = np.lexsort((~is_meant, ~instance.is_valid))
        return order[: min(SEARCHED_INSTANCES, max(1, instance.is_valid.sum()))]

    def batches(self, goals: Sequence[Relation]) -> Iterator[tuple[tuple[int, ...], Plan]]:
        """Those on which a claim must hold. Only the first two with values are needed."""
        is_of_logarithms = self.symbols.has("log", "ln", "sqrt")
        plan = ON_DOMAIN if is_of_logarithms else OPTIMAL if self.has_multipliers else MOVED
        if not self.hypotheses:
            searched = SOLVED_ON_DOMAIN if is_of_logarithms else SOLVED
            plan = searched if self.is_searched else PLAIN
        is_written_out = self.compiler.sizes.least and not (
            self.symbols.running or self.symbols.bound
        )
        patterns: Sequence[tuple[int, ...]] = PATTERNS if self.compiler.sizes.free else PATTERNS[:1]
        patterns = [(2,)] if is_written_out else patterns
        if self.has_multipliers and goals[0].conditions:  # among few samples, a case may not occur
            patterns = (MANY, patterns[0])
        if self.is_moved:
            has_matrices = any(
                self.hypotheses.is_unknown(key) and key[1] > 1 for key in self.compiler.table
            )
            patterns = SMALL if has_matrices else patterns[:2]
        return ((pattern, plan) for pattern in patterns)

    def searches(self, goals: Sequence[Relation]) -> Iterator[tuple[tuple[int, ...], Plan]]:
        """Smooth functions that agree at random points agree everywhere; others may not."""
        if self.is_moved or self.is_searched or not (self.has_kink or goals[0].sign in SIGNS):
            return
        parts = self.symbols.parts
        is_rough = any(isinstance(e, Derivative | Optimum) for e in parts) or self.symbols.has(
            "integral", "limit"
        )
        plan = replace(WIDE, decades=0.8) if is_rough else WIDE
        yield next(self.batches(goals))[0], plan
        if self.compiler.sizes.free and not is_rough and len(self.symbols.bound) < 3:
            yield LARGE, Plan((10, 6, 4, 4), decades=1)

    def on(self, frame: Frame, goals: Sequence[Relation]) -> Compared:
        found = compared(goals[0], frame, self.tolerance)
        for each in goals[1:]:
            if found.fails.sum() > frame.instance.count // 2:
                break
            found &= compared(each, frame, self.tolerance)
        return found

    def test(
        self, goals: Sequence[Relation], extra: Extra = NO_TRAITS, widest: Domain = Domain.UNIT
    ) -> Outcome:
        """It gives up once the goals fail on `widest`, and so on all wider domains."""
        results: list[tuple[Frame, Compared]] = []
        failed = -1  # the narrowest domain with a failure

        def tried(pattern: tuple[int, ...], plan: Plan) -> None:
            nonlocal failed
            frame = self.frame(pattern, plan, extra)
            found = self.on(frame, goals) if frame else None
            if frame and found and (found.passes.any() or found.fails.any()):
                results.append((frame, found))
                own = frame.instance.domains[found.fails]
                failed = max(
                    failed, Domain.UNIT if self.is_moved and own.size else own.max(initial=-1)
                )

        for k, batch in enumerate(self.batches(goals)):
            if len(results) > 1 or failed >= widest or (k > 1 and results):
                break
            tried(*batch)
        for batch in self.searches(goals) if results else ():
            try:
                if failed < widest:
                    tried(*batch)
            except (OverBudget, ShapeFault):
                if batch[0] != LARGE:
                    raise
        is_open = bool(results) and failed < min(widest, Domain.WEIGHTS)
        for frame, found in corners(self, results[0][0], goals) if is_open else ():
            results.append((frame, found))
            own = frame.instance.domains[found.fails].max(initial=-1)
            if own > failed:
                return _outcome(results, Domain.UNIT if self.is_moved else own)
        return _outcome(results, failed)

    def restated(self) -> Iterator[tuple[Node, int]]:
        """The hypotheses that differ from the goal by a sign at most, each with that sign."""
        frame = Frame(
            Instance(Lengths(self.compiler.sizes, PATTERNS[0]), PLAIN, 0, {}), self.budget
        )
        own = self.goals[0].gaps(frame)
        for node, each in zip(self.hypotheses.statements, self.hypotheses.relations, strict=True):
            other = each.gaps(frame) if each.sign == "=" else own[..., :0]
            if other.shape == own.shape:
                yield from ((node, s) for s in (1, -1) if np.allclose(own, s * other, atol=1e-6))


def _outcome(results: Sequence[tuple[Frame, Compared]], failed: int) -> Outcome:
    failure = next((frame for frame, found in results if found.fails.any()), None)
    passes, unclear, size, is_slack, is_sharp = 0, 0, 0.0, False, False
    for frame, found in results:
        own = frame.instance.domains > failed
        passes += (found.passes & own).sum()
        unclear += (found.is_unclear & own).sum()
        size = max(size, found.size[own].max(initial=0))
        is_slack |= bool((found.is_slack & own).any())
        is_sharp |= bool((found.is_sharp & own).any())
    if passes < max(2, 3 * unclear):
        return Outcome(None, failure)
    return Outcome(Domain(failed + 1), failure, bool(size < 1e-6), not is_slack, is_sharp)
