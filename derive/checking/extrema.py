"""Links with a minimum or maximum in them: conjugates, dual functions and optimal values."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from sympy import Add, Symbol

from derive.algebra import Relation, canonical, mentions, ratio, total
from derive.checking.arrays import Frame, Point
from derive.checking.examined import Link
from derive.checking.expansion import Known
from derive.checking.identities import FEWEST
from derive.checking.links import judge_link
from derive.checking.meaning import NOTHING
from derive.checking.outcomes import Failure, Outcome, assuming
from derive.checking.printing import missing_symbols
from derive.checking.problems import variables_under
from derive.checking.reading.sets import declarations_in
from derive.checking.samples import admissible, meeting, truth
from derive.checking.scope import Expansion, Scope
from derive.checking.solver import Solver, boxed
from derive.checking.statements import Claim, has_extremum, joined
from derive.checking.trials import SOLVED, Trial
from derive.errors import InputError
from derive.problem import Problem, Sense
from derive.syntax.nodes import Chain, Node, Op, Optimum, Piecewise, args_of, is_op, rebuild, walk

INSTANCES = 8


def unbracketed(node: Node) -> Node:
    inside = args_of(node, "(", "[", "{")
    return unbracketed(inside[0]) if len(inside) == 1 else node


def judge_extremum(scope: Scope, link: Link, expansion: Expansion) -> Outcome:
    chain = expansion.nodes[0]
    assert isinstance(chain, Chain)
    sides = sorted(map(unbracketed, chain.parts), key=lambda side: not isinstance(side, Optimum))
    best, value = sides
    is_single = isinstance(best, Optimum) and not has_extremum(best.body, value)
    if link.op == "=" and isinstance(best, Optimum):
        is_lagrangian = any(isinstance(each, Known) for each in walk(best.body))
        is_plain = not (isinstance(value, Piecewise) or link.claim.premises)
        if is_single and not (is_lagrangian and is_plain):
            outcome = _Inner(scope, link, expansion, best).judged(value)
            if outcome.verdict != "unchecked" or not is_plain:
                return outcome
        elif isinstance(value, Optimum) and (same := _same_problem(scope, expansion, best, value)):
            return same
    if link.op != "=":
        return _weak_duality(scope, link, chain)
    if turned := _turned_limit(scope, link):
        return turned
    peeled = tuple(_peeled(scope, node) for node in expansion.nodes)
    outcome = judge_link(scope, link, replace(expansion, nodes=peeled))
    if outcome.failure:
        return replace(outcome, failure=replace(outcome.failure, firm=False))
    return (
        replace(outcome, verdict="tested")
        if outcome.holds
        else replace(outcome, verdict="unchecked")
    )


def _turned_limit(scope: Scope, link: Link) -> Outcome | None:
    """The saddle point must lie within what is written under each min and max."""
    extrema = (each for each in walk(link.chain) if isinstance(each, Optimum))
    for limit in (c for each in extrema for c in each.under if isinstance(c, Chain)):
        if limit.ops in (("<=",), (">=",)):
            with suppress(InputError):
                own = Link(limit.parts[0], limit.ops[0], limit.parts[1], Claim(limit, listed=True))
                if (outcome := judge_link(scope, own)).failure:
                    return outcome
    return None


def _peeled(scope: Scope, node: Node) -> Node:
    """At a saddle point, the best value over variables or multipliers is the value there."""
    if isinstance(node, Optimum) and node.under:
        names = {name.name for name in variables_under(scope, node.under)}
        model = next((m for m in scope.models() if names <= set(m.unknowns)), None)
        if model is None or node.name not in ("min", "max"):
            raise InputError("this minimum or maximum is over no problem's variables", node.span)
        is_primal = names <= set(model.problem.variables)
        if (node.name == model.problem.sense) != is_primal:
            raise InputError("this goes the other way than the problem and its dual", node.span)
        return Op(node.span, "(", (_peeled(scope, node.body),))
    return rebuild(node, lambda child: _peeled(scope, child))


def _weak_duality(scope: Scope, link: Link, chain: Chain) -> Outcome:
    low, high = map(unbracketed, chain.parts[:: 1 if link.op == "<=" else -1])
    if isinstance(low, Optimum) and isinstance(high, Optimum) and link.op in ("<=", ">="):
        inner = [unbracketed(side.body) for side in (low, high)]
        names = [getattr(each, "name", "") for each in (low, inner[0], high, inner[1])]
        if (
            names == ["max", "min", "min", "max"]
            and isinstance(inner[0], Optimum)
            and isinstance(inner[1], Optimum)
        ):
            over = [
                {n.name for n in variables_under(scope, o.under)}
                for o in (low, inner[1], inner[0], high)
            ]
            if inner[0].body == inner[1].body and over[0] == over[1] and over[2] == over[3]:
                return Outcome("proved", "a max-min never exceeds the min-max", scope)
    return Outcome("unchecked", "an inequality between optimal values is not supported", scope)


def _same_problem(
    scope: Scope, expansion: Expansion, one: Optimum, other: Optimum
) -> Outcome | None:
    """Equal objectives have equal optima, and proportional ones equal solutions."""
    names, others = ({n.name for n in variables_under(scope, o.under)} for o in (one, other))
    if names != others or has_extremum(one.body, other.body):
        return None
    bodies = replace(expansion, nodes=(one.body, other.body))
    meaning = next(scope.meanings(bodies, NOTHING, (), 2, names))
    first, second = (relations[0].left for relations in meaning.relations)
    setting, _ = scope.customary(meaning)
    unknowns = [Symbol(name) for name in names]
    if one.name.startswith("arg"):  # a constant moves no solution
        terms = (Add.make_args(canonical(each, setting.facts)) for each in (first, second))
        first, second = (Add(*(t for t in some if mentions(t, unknowns))) for some in terms)
    k = ratio(first, second, unknowns, setting.facts)
    way = 1 if one.name[-3:] == other.name[-3:] else -1
    if k is not None and (
        k == 1 == way or (one.name.startswith("arg") and setting.facts.positive(way * k))
    ):
        return Outcome("proved", "the same problem", scope)
    return None


class _Inner:
    """min_u f(u) = value, solved for random values of the other symbols."""

    def __init__(self, scope: Scope, link: Link, expansion: Expansion, best: Optimum) -> None:
        self.scope, self.link, self.expansion, self.best = scope, link, expansion, best
        self.variables = variables_under(scope, best.under)
        self.limits = [c for c in best.under if isinstance(c, Chain) and not declarations_in(c)]

    def judged(self, value: Node) -> Outcome:
        if not isinstance(value, Piecewise):
            return self.branch(value, ())
        finite = [
            (each, tests.args)
            for each, tests in zip(value.values, value.conditions, strict=True)
            if not any(is_op(part, "infty") for part in walk(each))
        ]
        if len(finite) == len(value.values):
            return self.branch(value, ())
        if len(finite) != 1 or not finite[0][1]:
            return Outcome(
                "unchecked", "these cases of an infinite value are not supported", self.scope
            )
        return self.branch(*finite[0], only=True)

    def branch(self, value: Node, tests: tuple[Node, ...], only: bool = False) -> Outcome:
        scope, best, names = self.scope, self.best, tuple(n.name for n in self.variables)
        nodes = (best.body, value, *self.limits, *tests, *self.expansion.nodes[1:])
        expansion = replace(self.expansion, nodes=nodes)
        model = next(scope.covering(expansion), None)
        is_argument = best.name.startswith("arg")
        if is_argument:
            nodes = (best.body, joined((self.variables[0], value), ("=",)), *nodes[2:])
        settled = model.setting if model else NOTHING
        meaning = next(
            scope.meanings(
                replace(expansion, nodes=nodes), settled, self.link.claim.ranges, 0, names
            )
        )
        setting, assumed = scope.customary(meaning)
        (body,), (claimed,), *rest = meaning.relations
        limits = tuple(r for some in rest[: len(self.limits)] for r in some)
        conditions = tuple(r for some in rest[len(self.limits) :] for r in some)
        if mentions(claimed.right if is_argument else claimed.left, map(Symbol, names)):
            return Outcome("unchecked", "the value still has the variable in it", scope)
        objective = total(body.left, *body.indices)
        sense: Sense = "min" if best.name.endswith("min") else "max"
        problem = replace(
            setting, sense=sense, objective=objective, constraints=limits, variables=names
        )
        claim = claimed if is_argument else Relation(body.left, "=", claimed.left)
        return self.compared(problem, Trial(claim, (), SOLVED), conditions, only, assumed)

    def compared(
        self,
        problem: Problem,
        trial: Trial,
        conditions: tuple[Relation, ...],
        only: bool,
        assumed: tuple[str, ...],
    ) -> Outcome:
        solver, within_box = Solver(problem), Solver(boxed(problem))
        beyond = replace(
            trial, claim=replace(trial.claim, op=">=" if problem.sense == "min" else "<=")
        )
        fixed = replace(
            problem,
            quantities={
                n: replace(q, role="variable") if n in problem.variables else q
                for n, q in problem.quantities.items()
            },
        )
        unsolved = []

        def solutions(small: bool) -> Iterator[Point]:
            points = meeting(fixed, conditions, 400, small)
            met = (p for p in points if all(truth(c, Frame(p)) for c in conditions))
            for point in itertools.islice(met, 2 * INSTANCES):
                if found := solver.solve(point):
                    yield found
                    continue
                good = within_box.solve(point) or (None if problem.constraints else point)
                is_meant = conditions or not self.scope.aims or problem.sense == "max"
                if good and is_meant and beyond.run([good]).failure:
                    yield good
                else:
                    unsolved.append(point)

        tally = trial.run(solutions(False), INSTANCES)
        if tally.failure is not None:
            failure = Failure(
                lambda: trial.counterexample(itertools.chain(solutions(True), solutions(False))),
                (self.link.right, self.link.left, *self.link.claim.premises),
                names=missing_symbols(problem),
            )
            return Outcome("wrong", "this is not the best value", self.scope, failure)
        if tally.held < FEWEST or len(unsolved) > tally.held:
            return Outcome("unchecked", "no best value was found on random instances", self.scope)
        outside = (
            p for p in admissible(problem, 4) if not all(truth(c, Frame(p)) for c in conditions)
        )
        if only and any(map(solver.solve, outside)):
            return Outcome(
                "unchecked", "the value is also finite outside its condition", self.scope
            )
        return Outcome("tested", assuming("it is the best value", assumed), self.scope)
