"""An update rule must be a gradient, proximal, Newton or coordinate step on the objective."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from sympy import Add, Expr, S, Symbol

from derive.algebra import (
    Cases,
    Condition,
    Nonzero,
    Relation,
    assignment,
    base_of,
    derivative,
    entry,
    free_indices,
    mentions,
    rebuild,
    reindex,
    substitute,
    total,
    walk,
)
from derive.checking.arrays import Frame, Point
from derive.checking.identities import FEWEST, identity, is_proved, small_first
from derive.checking.models import ENOUGH, KINKS, Model
from derive.checking.outcomes import Failure, Outcome
from derive.checking.printing import missing_symbols
from derive.checking.reading.roles import WEIGHTS
from derive.checking.samples import admissible
from derive.checking.scope import Scope
from derive.checking.shapes import shape_failure
from derive.checking.solver import Solver
from derive.checking.statements import Claim, joined
from derive.checking.trials import SOLVED, Trial
from derive.errors import InputError, ShapeError
from derive.problem import Problem, Spelling
from derive.syntax import nodes as syntax
from derive.syntax.nodes import Chain, Derivative, Name, Node, args_of, is_op, names_in

AGES = ("new", "old")


def as_update(scope: Scope, chain: Chain) -> Chain | None:
    """The chain as `w <- ...`, without its marks of time, if it is an update."""
    if chain.ops[0] not in ("<-", "->", ":=", "="):
        return None
    counters = _counters(chain.parts[0]) or _counters(chain.parts[1], "neg")
    parts = [_timeless(part, counters) for part in chain.parts]
    target = parts[0]
    if not isinstance(target, Name):
        return None
    plain = replace(
        target, spelling=replace(target.spelling, mark=target.spelling.mark.strip("'+"))
    )
    first = (args_of(parts[1], "+") or parts[1:])[0]
    recurs = any(name.name == plain.name for name in names_in(parts[1]))
    is_variable = plain.name in scope.varying or plain.spelling.letter in WEIGHTS
    starts_there = first == plain or any(factor == plain for factor in args_of(first, "*"))
    is_marked = chain.ops[0] != "=" or plain != chain.parts[0] or starts_there
    if chain.ops[0] == "<-" or (recurs and is_variable and is_marked):
        return replace(chain, parts=(plain, *parts[1:]), ops=("<-", *chain.ops[1:]))
    return None


def _counters(node: Node, only: str = "") -> set[Node]:
    """The t and t + 1 of w^{(t+1)}, or the t and t - 1 of w_{t-1}."""
    scripts = (
        script
        for each in syntax.walk(node)
        for script in (each.subscripts if isinstance(each, Name) else args_of(each, "^")[1:])
    )
    for script in scripts:
        terms = args_of(script, "+")
        if len(terms) == 2 and isinstance(terms[0], Name) and (not only or is_op(terms[1], only)):
            return {script, terms[0]}
    return set()


def _timeless(node: Node, counters: set[Node]) -> Node:
    if isinstance(node, Name):
        kept = tuple(part for part in node.subscripts if part not in counters)
        label = node.spelling.label
        is_age = label in AGES or any(isinstance(c, Name) and c.name == label for c in counters)
        spelling = replace(node.spelling, label="" if is_age else label)
        raised = node.raised and kept == node.subscripts
        return replace(node, subscripts=kept, spelling=spelling, raised=raised)
    if is_op(node, "^"):
        base, power = args_of(node, "^")
        if power in counters or "".join(n.spelling.letter for n in names_in(power)) in AGES:
            return _timeless(base, counters)
    return syntax.rebuild(node, lambda child: _timeless(child, counters))


def judge_update(scope: Scope, claim: Claim, target: Node, rule: Node) -> Outcome:
    slopes = [each for each in syntax.walk(rule) if isinstance(each, Derivative)]
    own = {name.name for each in slopes for name in names_in(each.body)[:1]}
    try:
        expansion = scope.expand(joined((target, rule), ("=",)), *claim.premises)
    except InputError:
        if own and not own & {*scope.definitions, *scope.called}:
            return Outcome("given", "a step on a function that is not defined", scope)
        raise
    first = None
    fitting = (m for m in scope.covering(expansion, spare=1) if not m.problem.constraints)
    for model in (m for m in fitting if names_in(target)[0].name in m.problem.variables):
        try:
            for meaning in scope.meanings(expansion, model.setting, claim.ranges):
                setting, _ = scope.customary(meaning)
                (relation,), *rest = meaning.relations
                premises = tuple(r for some in rest for r in some)
                outcome = _Step(scope, model, setting, relation, premises, (rule, target)).outcome()
                if outcome.holds:
                    return outcome
                first = first or outcome
        except ShapeError as error:
            first = shape_failure(scope, error, (rule,), model)
        if not own & set(scope.definitions):
            break
    if first is None and own and not own & set(scope.definitions):
        return Outcome("given", "a step on a function that is not defined", scope)
    if first is None and args_of(rule, "+")[:1] == (target,) and len(slopes) == 1:
        return Outcome("given", "a step along the derivative that it names", scope)
    return first or Outcome("unchecked", "no objective that was read has all its symbols", scope)


@dataclass
class _Step:
    scope: Scope
    model: Model
    setting: Problem
    relation: Relation
    premises: tuple[Relation, ...]
    typed: tuple[Node, Node]  # the rule, and its target

    def said(self, proved: bool, kind: str) -> Outcome:
        reason = f"{kind} on the objective of line {self.model.line}"
        return Outcome("proved" if proved else "tested", reason, self.scope)

    def holds(self, left: Expr, right: Expr) -> bool:
        tally = identity(Trial(Relation(left, "=", right), self.premises), self.setting)
        return tally.failure is None and tally.held >= FEWEST

    def outcome(self) -> Outcome:
        problem, old, new = self.model.problem, self.relation.left, self.relation.right
        if not base_of(old).is_Symbol:
            return Outcome("unchecked", "a step in one fixed entry is not supported", self.scope)
        gradient = derivative(problem.sign * problem.objective, old)
        steps = [
            q
            for n, q in self.setting.quantities.items()
            if n not in self.model.setting.quantities and q.role != "size"
        ]
        if not steps:
            return self.without_step(gradient)
        if steps[0].axes or steps[1:]:
            return Outcome("unchecked", "it is unclear which symbol is the step size", self.scope)
        step = steps[0].symbol
        self.setting = replace(
            self.setting, assumptions=(*self.setting.assumptions, Relation(step, ">"))
        )
        trial = Trial(Relation(old - step * gradient, "=", new), self.premises)
        if self.holds(trial.claim.left, new):
            return self.said(is_proved(trial, self.setting), "a gradient step")
        if samples := [i for i in free_indices(new) if i not in free_indices(old)]:
            return self.by_one_sample(total(old - new, *samples), step * gradient, trial)
        if self.is_multiple(old - new, step * gradient):
            return Outcome(
                "unchecked", "a gradient step, but its step size is rescaled", self.scope
            )
        kinked = [t for t in Add.make_args(problem.sign * problem.objective) if _has_kink(t, old)]
        if kinked and _has_kink(new, old):
            return self.proximal(step, Add(*kinked))
        return self.failed(trial, "this is not a gradient step")

    def is_multiple(self, one: Expr, other: Expr) -> bool:
        """By a positive factor that depends on the sizes at most."""
        for point in admissible(self.setting, 3):
            order, frame = free_indices(other), Frame(point)
            scaled = {**point, **{n: point[n] * 0.7 for n in self.model.problem.variables}}
            ratios = np.ravel([f.value(one / other, order) for f in (frame, Frame(scaled))])
            if not (ratios.min() > 0 and np.ptp(ratios) < 1e-7):
                return False
        return True

    def by_one_sample(self, summed: Expr, full: Expr, trial: Trial) -> Outcome:
        sizes = [q.symbol for q in self.setting.having("size")]
        if any(self.holds(summed, k * full) for k in (1, *sizes)):
            return self.said(False, "a stochastic gradient step")
        return self.failed(trial, "its steps do not add up to a gradient step")

    def without_step(self, gradient: Expr) -> Outcome:
        old, new = self.relation.left, self.relation.right
        others = {index: index.fresh() for index in old.args[1:]}
        moved = reindex(old - new, others)
        curved = total(derivative(gradient, reindex(old, others)) * moved, *others.values())
        if self.holds(curved, gradient):
            return self.said(False, "a Newton step")
        trial = Trial(self.relation, self.premises, SOLVED)
        tally = trial.run(self.model.points(), ENOUGH)
        if tally.failure is not None:
            points = itertools.chain(self.model.points(small=True), self.model.points())
            failure = Failure(
                lambda: trial.counterexample(points),
                self.typed,
                names=missing_symbols(self.setting),
            )
            return Outcome("wrong", "this step moves away from an optimum", self.scope, failure)
        if tally.held >= FEWEST and self.holds(derivative(new, old), S.Zero):
            return self.said(False, "an exact step in one coordinate")
        return self.failed(Trial(Relation(gradient, "=", curved)), "this is not a Newton step")

    def proximal(self, step: Symbol, penalty: Expr) -> Outcome:
        problem, old, new = self.model.problem, self.relation.left, self.relation.right
        moved = old - step * derivative(problem.sign * problem.objective - penalty, old)
        indices = old.args[1:]
        if penalty.has(Nonzero):  # keep an entry only if that saves more than it costs
            cost = derivative(_counted(penalty), old)
            kept = Cases((moved, Condition(moved**2, ">", 2 * step * cost)), (0,))
            trial = Trial(Relation(kept, "=", new))
            return (
                self.said(False, "a proximal step")
                if self.holds(kept, new)
                else self.failed(trial, "this is not a proximal step")
            )
        nearest = entry(Symbol("#next"), *indices)
        objective = total((nearest - moved) ** 2, *indices) / (2 * step)
        objective += substitute(penalty, assignment(old, nearest))
        quantity = problem.quantities[base_of(old).name]
        inner = replace(self.setting, sense="min", objective=objective, variables=("#next",))
        solver = Solver(inner.with_quantities(replace(quantity, spelling=Spelling("#next"))))

        def points(small: bool) -> Iterator[Point]:
            return filter(None, map(solver.solve, admissible(self.setting, 24, small)))

        trial = Trial(Relation(nearest, "=", new), (), SOLVED)
        tally = trial.run(points(False), ENOUGH)
        if tally.failure is None and tally.held >= FEWEST:
            return self.said(False, "a proximal step")
        everywhere = itertools.chain(points(True), points(False))
        failure = Failure(
            lambda: trial.counterexample(everywhere),
            self.typed,
            names=missing_symbols(self.setting),
        )
        return Outcome(
            "wrong", "this is neither a gradient nor a proximal step", self.scope, failure
        )

    def failed(self, trial: Trial, reason: str) -> Outcome:
        failure = Failure(
            lambda: trial.counterexample(small_first(trial, self.setting)),
            self.typed,
            names=missing_symbols(self.setting),
        )
        return Outcome(
            "wrong", f"{reason} on the objective of line {self.model.line}", self.scope, failure
        )


def _has_kink(expr: Expr, old: Expr) -> bool:
    roots = (
        n
        for n in walk(expr)
        if isinstance(n, (*KINKS, Cases)) or (n.is_Pow and abs(n.exp) == S.Half)
    )
    return any(mentions(node, [base_of(old)]) for node in roots)


def _counted(expr: Expr) -> Expr:
    """With u for each count of u, so that the slope is the cost of one entry."""
    return expr.args[0] if isinstance(expr, Nonzero) else rebuild(expr, _counted)
