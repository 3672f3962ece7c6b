"""Confirm each derived step on small random numbers, with the plain evaluator."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from sympy import Add, Expr, Symbol

from derive.algebra import (
    Apply,
    ConeIndicator,
    DualConeIndicator,
    Entry,
    Facts,
    Indicator,
    Over,
    Relation,
    Support,
    assignment,
    base_of,
    entry,
    evaluate,
    is_matrix_inequality,
    members,
    nudged,
    positions,
    substitute,
    total,
    upto,
)
from derive.algebra.sampling import draw
from derive.duality.dual_problem.drafts import Draft, key_of
from derive.duality.linear import at_zero, indices_of
from derive.duality.minimisation.blocks import minimise, parts_of
from derive.duality.minimisation.elimination import Elimination, dual_scope, groups_of
from derive.duality.results import Assignment, Block, Descent, Simplification, Split
from derive.errors import DerivationError
from derive.problem import Problem

TRIES = 12  # to find a point inside all domains
LARGEST = 5_000  # entries; only sizes that the text fixes can be past this
STEP, TOLERANCE = 1e-6, 1e-5
Values = dict[str, Any]
Pairs = Iterator[tuple[float, float]]


class Checker:
    """`count` is the number of steps confirmed, without any whose domain no draw met."""

    def __init__(self, split: Split) -> None:
        self.split, self.problem = split, split.problem
        self.facts, self.count = dual_scope(split).facts, 0
        self.random = random.Random(0)

    def confirm(
        self, step: str, pairs: Callable[[Values], Pairs], facts: Facts | None = None
    ) -> None:
        shapes = {name: q.axes for name, q in self.problem.quantities.items() if not q.is_abstract}
        shapes |= {f"1..{q.name}": (upto(q.name),) for q in self.problem.having("size")}
        for attempt in range(TRIES):
            values = draw(
                shapes, facts or self.facts, self.random, positive=attempt % 2 == 1, most=LARGEST
            )
            if values is None:
                return
            values |= _stand_ins(self.problem) | self.whole_numbers(values)
            found = list(pairs(values))
            if found and all(math.isfinite(b) and abs(a) < 1e4 for a, b in found):
                if any(abs(a - b) > TOLERANCE * max(1, abs(a)) for a, b in found):
                    raise DerivationError(
                        f"{step} failed its numerical check, so no result is given"
                    )
                self.count += 1
                return

    def whole_numbers(self, values: Values) -> Values:
        """Values for the data that are positions or lengths."""
        found = {}
        for quantity in self.problem.having("data"):
            if quantity.target:
                choices = members(quantity.target, values)
                found[quantity.name] = _mapped(
                    values[quantity.name], partial(self.random.choice, choices)
                )
        return found

    def same(self, step: str, left: Expr, right: Expr, relation: Relation | None = None) -> None:
        indices = relation.indices if relation else ()
        self.confirm(
            step,
            lambda v: (
                (evaluate(left, v, at), evaluate(right, v, at)) for at in positions(indices, v)
            ),
        )

    def slope(self, step: str, function: Expr, target: Expr, gradient: Expr) -> None:
        def pairs(values: Values) -> Pairs:
            for last in list(positions(indices_of(target), values))[-1:]:  # none from j to n < j
                yield (
                    _difference(function, target, last, values, self.facts),
                    evaluate(gradient, values, last),
                )

        self.confirm(step, pairs)

    def splitting(self, original: Problem) -> None:
        known = _values(self.split.definitions)
        rewritten = substitute(self.split.objective.expr, known)
        self.same("the objective in atoms", original.sign * original.objective, rewritten)
        plain = (c for c in original.constraints if not is_matrix_inequality(c))
        for old, new in zip(
            plain, (c for c in self.split.constraints if not c.in_cone), strict=False
        ):
            self.same("a constraint in atoms", old.residual, substitute(new.form.expr, known), old)

    def stationarity(self, lagrangian: Expr, blocks: Sequence[Block]) -> None:
        parts = parts_of(self.split)
        linear = (
            total(block.coefficient * block.entry, *indices_of(block.entry)) for block in blocks
        )
        whole = Add(
            at_zero(parts.affine, [b.entry for b in blocks]),
            *linear,
            *(t.expr for t in parts.terms),
        )
        self.same("the Lagrangian by blocks", self.problem.sign * lagrangian, whole)
        for block in blocks:
            if block.gradient is not None:
                self.slope(f"stationarity in {block.name}", lagrangian, block.entry, block.gradient)

    def minima(self, opened: Sequence[Block], found: Elimination) -> None:
        """Any point is a block's minimiser for the coefficient that cancels the slope there."""
        scope, raw = (
            dual_scope(self.split),
            [at_zero(parts_of(self.split).affine, [b.entry for b in opened])],
        )
        coefficients = {block.name: block.coefficient for block in opened}
        for entries, terms in groups_of(self.split, parts_of(self.split)):
            if terms:
                free = [entry(Symbol(f"({k})"), *indices_of(e)) for k, e in enumerate(entries)]
                block = minimise(entries, free, terms, scope)[0]
                function = Add(*(term.expr for term in terms))
                self.confirm(
                    f"the minimum over {block.name}",
                    _at_minimum(block, function, entries, free, self.facts),
                )
                pairs = zip(entries, free, strict=True)
                raw.append(
                    substitute(
                        block.value,
                        _values([Assignment(l, coefficients[base_of(e).name]) for e, l in pairs]),
                    )
                )
        values = _values([_meeting(relation) for step in found.steps for relation in step.because])
        self.same(
            "the dual function", substitute(Add(*raw), values), substitute(found.value, values)
        )

    def simplification(self, before: Draft, after: Draft, step: Simplification) -> None:
        assert step.eliminated
        name, values = f"removing {step.eliminated.name}", _values([step.eliminated])
        self.same(name, substitute(before.value, values), after.value)

        def feasible(constraints: Sequence[Relation], numbers: Values) -> Iterator[bool]:
            for c in constraints:
                residuals = (
                    evaluate(c.residual, numbers, at) for at in positions(c.indices, numbers)
                )
                yield all((abs(e) if c.op == "=" else e) <= 1e-9 for e in residuals)

        kept = {key_of(c, after.facts) for c in after.constraints if c not in step.gives}
        old = [c.map(lambda side: substitute(side, values)) for c in before.constraints]
        old = [c for c in old if key_of(c, after.facts) not in kept]

        def pairs(numbers: Values) -> Pairs:
            yield all(feasible(old, numbers)), all(feasible(step.gives, numbers))

        signs = after.with_signs(tuple(c for c in after.constraints if c not in step.gives))
        self.confirm(name, pairs, signs)

    def descent(self, descent: Descent) -> None:
        for update in descent.updates:
            self.slope(
                f"the gradient in {update.name}", descent.smooth.expr, update.entry, update.gradient
            )
        if descent.closed_form:
            gradient = substitute(descent.updates[0].gradient, _values([descent.closed_form]))
            self.same("the closed form", gradient, Add(), Relation(descent.updates[0].entry, "="))


def _mapped(array: Any, drawn: Callable[[], int]) -> Any:
    return [_mapped(item, drawn) for item in array] if isinstance(array, list) else drawn()


def _stand_ins(problem: Problem) -> Values:
    """For the functions of a set, |u - 1|^2 / 2 and its conjugate, which obey the same rules."""

    def entries(*operands: Any) -> list[float]:
        return [
            u for each in operands for u in (entries(*each) if isinstance(each, list) else [each])
        ]

    def indicator(*operands: Any) -> float:
        return sum((u - 1) ** 2 / 2 for u in entries(*operands) if not isinstance(u, int) or not u)

    def support(*operands: Any, sign: int = 1) -> float:
        return sum(v**2 / 2 + sign * v for v in entries(*operands) if not isinstance(v, int))

    functions = {Apply: _stand_in, Indicator: indicator, ConeIndicator: indicator, Support: support}
    functions[DualConeIndicator] = partial(support, sign=-1)
    names = [q.name for q in problem.quantities.values() if q.is_abstract]
    return {kind(name, ()).key: function for name in names for kind, function in functions.items()}


def _stand_in(*operands: Any) -> float:
    """A smooth function, in place of one that is known by its name alone."""
    return sum(
        _stand_in(*each) if isinstance(each, list) else math.cosh(each + k)
        for k, each in enumerate(operands[:4])
    )


def _values(formulas: Sequence[Assignment]) -> dict[Symbol, Expr]:
    return {s: value for f in formulas for s, value in assignment(f.target, f.value).items()}


def _meeting(relation: Relation) -> Assignment:
    """The multiplier, moved so that its sum is what the relation says."""
    count = math.prod(i.range.size for i in relation.left.indices)
    target: Entry = relation.left.body
    return Assignment(target, target + (relation.right - relation.left) / count)


def _difference(function: Expr, target: Expr, at: dict, values: Values, facts: Facts) -> float:
    """A symmetric matrix stays so: each of two mirrored entries takes half the step."""
    name = base_of(target).name
    path = [at[i] - members(i.range, values).start for i in indices_of(target)]
    mirrored = [*path[:-2], *path[:-3:-1]] if base_of(target) in facts.symmetric else path
    up, down = (
        evaluate(function, {**values, name: nudged(nudged(values[name], path, h), mirrored, h)})
        for h in (STEP / 2, -STEP / 2)
    )
    return (up - down) / (2 * STEP)


def _at_minimum(
    block: Block, function: Expr, entries: Sequence[Expr], free: Sequence[Expr], facts: Facts
) -> Callable[[Values], Pairs]:
    def pairs(values: Values) -> Pairs:
        if sum(1 for e in entries for _ in positions(indices_of(e), values)) > 100:
            yield math.nan, math.nan
            return
        bounds = [relation for term in block.terms for relation in term.atom.domain()]
        if any(
            evaluate(r.residual, values, at) >= 0
            for r in bounds
            for at in positions(r.indices, values)
        ):
            yield math.nan, math.nan
            return
        for target, coefficient in zip(entries, free, strict=True):
            slopes = evaluate(Over(Add(), *indices_of(target)), values)
            for at in positions(indices_of(target), values):
                path = [at[i] - members(i.range, values).start for i in indices_of(target)]
                slopes = nudged(slopes, path, -_difference(function, target, at, values, facts))
            values[base_of(coefficient).name] = slopes
        linear = (total(l * e, *indices_of(e)) for l, e in zip(free, entries, strict=True))
        yield evaluate(Add(function, *linear), values), evaluate(block.value, values)
        for c in block.conditions:
            for at in positions(c.indices, values):
                residual = evaluate(c.residual, values, at)
                yield 0, residual if c.op == "=" or math.isnan(residual) else max(0, residual)
        for at in positions(indices_of(block.entry), values) if block.minimiser is not None else ():
            if block.divisor is None or evaluate(block.divisor, values, at) != 0:
                yield evaluate(block.entry, values, at), evaluate(block.minimiser, values, at)

    return pairs
