"""A dual must have the problem's multipliers as its solution, and the problem's optimal value."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sympy import Add, Expr, Symbol, Tuple

from derive.algebra import Relation, canonical, equal, evaluate, mentions, substitute, symbols
from derive.checking.arrays import Frame, Point
from derive.checking.edits import edits
from derive.checking.models import ENOUGH, Model, Optima
from derive.checking.outcomes import Edit, Failure, Outcome, assuming
from derive.checking.printing import end_of, missing_symbols, rewritten, typeset
from derive.checking.problems import Posed
from derive.checking.proofs import multiple
from derive.checking.readings import with_twins
from derive.checking.relatives import CLEAR, drops_constant, may_be_scaled, restates
from derive.checking.scope import Scope
from derive.checking.shapes import shape_failure
from derive.checking.solver import Solver, boxed
from derive.checking.stand_ins import concrete
from derive.checking.trials import SOLVED, Counterexample, Trial, evidence, exact
from derive.errors import ShapeError
from derive.problem import Problem
from derive.syntax.nodes import Chain, Name, is_op, walk

# A lone term may be rescaled at will, so a factor is no slip of it.
UNSCALED = ("a sign", "a direction", "a bound", "an index", "a transpose", "a symbol", "a number")
DUAL = re.compile("(?i)dual|对偶|對偶|双対|쌍대|двойствен")


def judge_dual(scope: Scope, posed: Posed) -> Outcome | None:
    """None if the problem is no attempt at the dual of an earlier one."""
    names = scope.symbols_in(*posed.expansion.nodes)
    data, first = names - set(posed.variables), None
    for model in scope.models(stated=True):
        primal = set(model.problem.variables)
        is_named = bool(set(posed.variables) & set(model.bindings))
        fixed = with_twins(set(model.problem.quantities) - primal)
        is_opposite = posed.sense != model.problem.sense and not set(posed.variables) <= primal
        if {*posed.variables} & {q.name for q in model.problem.having("data")}:
            continue
        if not (data and data <= fixed) or not (
            is_named or is_opposite or primal.isdisjoint(posed.variables)
        ):
            continue
        try:
            for meaning in scope.meanings(
                posed.expansion, _without(model, posed), posed.ranges, 1, posed.variables
            ):
                outcome = _Dual(scope, model, posed, posed.problem(meaning)).outcome()
                if outcome and outcome.verdict != "wrong":
                    return replace(outcome, warnings=meaning.warnings)
                first = first or outcome
        except ShapeError as error:
            first = first or _misshapen(scope, error, posed, model, is_named)
        if first:
            break
    return first


def _misshapen(
    scope: Scope, error: ShapeError, posed: Posed, model: Model, is_named: bool
) -> Outcome:
    outcome = shape_failure(scope, error, posed.typed, model)
    if is_named or outcome.failure is None:
        return outcome
    other = Outcome("given", "", scope)
    return replace(outcome, failure=replace(outcome.failure, otherwise=lambda: other))


def _without(model: Model, posed: Posed) -> Problem:
    """The symbols whose shapes bind the dual. Only the Lagrangian's multipliers are among them."""
    kept = model.problem.quantities.keys() | model.bindings.keys()
    quantities = {n: q for n, q in model.setting.quantities.items() if n in kept}
    return replace(model.problem, quantities=quantities, notation=model.setting.notation)


@dataclass
class _Dual:
    scope: Scope
    model: Model
    posed: Posed
    dual: Problem

    @cached_property
    def optima(self) -> Optima:
        return Optima(self.dual)

    @cached_property
    def bounded(self) -> Solver:
        return Solver(boxed(self.dual))

    @property
    def is_named(self) -> bool:
        return set(self.dual.variables) <= {*self.model.bindings, *self.model.problem.variables}

    @property
    def is_announced(self) -> bool:
        return bool(DUAL.search(self.scope.page.gap(self.scope.place)[-200:]))

    @property
    def way(self) -> int:
        """-1 if the dual is written with its objective negated."""
        return 1 if self.dual.sense != self.model.problem.sense else -1

    def points(self, small: bool = False) -> Iterator[Point]:
        return replace(self.model, dual=None).points(small=small)

    def outcome(self) -> Outcome | None:
        if (
            self.dual.quantities.keys()
            - self.model.setting.quantities.keys()
            - {*self.dual.variables}
        ):
            return None
        if limit := self.as_limit():
            return limit
        values, solved = [], 0
        if not self.is_named and restates(self.model, self.optima, self.points()):
            reason = f"it has the solution of the dual of the problem on line {self.model.line}"
            return Outcome("tested", assuming(reason, self.model.assumed), self.scope)
        is_loose = not (self.is_named or self.has_constant())
        if is_loose and drops_constant(self.model, self.optima, self.points(), self.way):
            reason = f"the dual of the problem on line {self.model.line}, but for a constant"
            return Outcome("tested", assuming(reason, self.model.assumed), self.adopted())
        for count, point in enumerate(itertools.islice(self.points(), ENOUGH)):
            if self.refuted_at(point):
                return self.failed()
            best = self.best(point)
            solved += best is not None and not best.get("#boxed")
            if count >= 2 and not (solved or self.is_named):
                break
            value = Frame(point if self.is_named else best or point)
            if best is not None or self.is_named:
                values.append((self.primal_value(point), float(value.value(self.dual.objective))))
        if solved < 3 or 2 * solved < len(values):
            reason = "too few random instances of this dual and its problem could be solved"
            is_meant = self.is_named or self.is_announced
            return Outcome("unchecked", reason, self.scope) if is_meant else None
        return self.by_values(np.array([pair for pair in values if np.isfinite(pair).all()]))

    def primal_value(self, point: Point) -> float:
        return self.way * float(Frame(point).value(self.model.problem.objective))

    def best(self, point: Point) -> Point | None:
        """The optimum of the text's dual, or else its best point in a large box."""
        data = {k: v for k, v in point.items() if not k.startswith("#")}
        if found := self.optima.solver.solve(data, data):
            return found
        found = self.bounded.solve(data, data)
        return found and {**found, "#boxed": 1}

    def refuted_at(self, point: Point) -> Counterexample | None:
        shown, objective = self.model.setting.quantities, self.dual.objective
        for relation in self.dual.constraints if self.is_named else ():
            if found := Trial(relation, (), SOLVED).counterexample([point], shown):
                return found | {"note": "the true multipliers break a constraint of this dual"}
        best = self.best(point)
        if best is None:
            return None
        own = float(Frame(best).value(objective))
        true = float(Frame(point).value(objective)) if self.is_named else self.primal_value(point)
        gain = self.dual.sign * (true - own) / (1 + abs(true))
        if not (gain > CLEAR or (gain < -CLEAR and not self.is_named and not best.get("#boxed"))):
            return None
        values = exact({**point, **best})
        claimed, actual = evaluate(concrete(objective), values), self.primal_value(point)
        if not abs(claimed - own) < CLEAR / 10 * (1 + abs(own)):
            return None
        others = {*self.model.unknowns} - {*self.dual.variables}
        found = evidence(values, [objective], shown.keys() - others, claimed, actual)
        if abs(true - actual) > CLEAR * (1 + abs(true)) and abs(claimed - actual) < CLEAR:
            found["actual"] = round(true, 6)
            return found | {"note": "this dual's value at this point, and at the true multipliers"}
        return found | {"note": "this dual's value at this feasible point, and the true optimum"}

    def by_values(self, values: np.ndarray) -> Outcome | None:
        """Its solution is right. Its value may be off by terms without multipliers."""
        primal, own = values.T
        reason = f"the dual of the problem on line {self.model.line}"
        if not np.allclose(own, primal, SOLVED, SOLVED):
            large = abs(primal) > CLEAR
            scaled = large.sum() > 2 and np.ptp(own[large] / primal[large]) < CLEAR
            if scaled and self.model.dual is None:
                why = f"it has the solution of {reason}, but its value is scaled"
                return Outcome("unchecked", why, self.adopted())
            if not scaled and self.has_constant():
                return self.failed(constant=True)
            reason += ", but for a constant"
        if self.way < 0:
            reason += ", negated"
        verdict = "proved" if self.is_named and self.is_derived() else "tested"
        return Outcome(verdict, assuming(reason, self.model.assumed), self.adopted())  # type: ignore[arg-type]

    def has_constant(self) -> bool:
        """A term that is typed without multipliers was not dropped, so it must be right."""
        terms = Add.make_args(self.dual.objective)
        return any(not mentions(term, self.dual.unknowns) for term in terms)

    def adopted(self) -> Scope:
        model = replace(self.model, dual=self.optima)
        new = [n for n in self.dual.variables if n not in model.problem.variables]
        if not model.bindings:
            own = (replace(self.dual.quantities[name], role="multiplier") for name in new)
            model = replace(model, setting=model.problem.with_quantities(*own))
        return self.scope.with_model(model)

    @cached_property
    def conditions(self) -> list[Relation]:
        """What stationarity and the signs leave for the multipliers."""
        rules = self.model.rules
        signs = [r for r in self.model.inequalities if r not in self.model.problem.constraints]
        found = [Relation(zero, "=") for zero in rules.others]
        found += [r.map(lambda side: substitute(side, rules.values)) for r in signs]
        return [r for r in found if not self.mentions_others(r.excess)]

    def mentions_others(self, expr: Expr) -> bool:
        return mentions(expr, {*map(Symbol, self.model.unknowns)} - self.dual.unknowns)

    def is_derived(self) -> bool:
        """Whether eliminating the variables from the Lagrangian gives just this."""
        model, facts = self.model, self.dual.facts
        if model.lagrangian is None or len(model.bindings) < len(model.problem.constraints):
            return False
        rules = model.rules
        count = len(rules.others) + len(model.inequalities)
        count -= sum(r.op != "=" for r in model.problem.constraints)
        difference = rules.reduced(model.lagrangian - self.way * self.dual.objective)
        if count != len(self.conditions) or not equal(difference, 0, facts):
            return False

        mine, theirs = self.dual.constraints, self.conditions
        return _imply(mine, theirs, self.dual) and _imply(theirs, mine, self.dual)

    def as_limit(self) -> Outcome | None:
        """After C -> infinity, the last dual without the bounds that C sets."""
        page = self.scope.page
        earlier = next((model.dual for model in self.scope.models(True) if model.dual), None)
        remarks = [node for k in page.before(self.scope.place) for node in page.nodes[k]]
        for chain in (node for node in remarks if isinstance(node, Chain)):
            name = chain.parts[0]
            is_infinite = any(is_op(each, "infty") for each in walk(chain.parts[-1]))
            if is_infinite and isinstance(name, Name) and chain.ops[0] in ("->", "="):
                whole = Tuple(self.dual.objective, *(r.excess for r in self.dual.constraints))
                if Symbol(name.name) in symbols(whole):
                    continue
                if earlier and _same_without(earlier.problem, self.dual, Symbol(name.name)):
                    return Outcome(
                        "proved", f"the dual without the bounds that {name.name} sets", self.scope
                    )
                return Outcome("unchecked", f"a limit in {name.name} is not supported", self.scope)
        return None

    def failed(self, constant: bool = False) -> Outcome:
        model, typed = self.model, self.posed.typed

        def found() -> Counterexample | None:
            points = itertools.chain(
                self.points(small=True), itertools.islice(self.points(), ENOUGH)
            )
            if constant:
                sides = self.way * model.problem.objective, self.dual.objective
                return Trial(Relation(*sides[:1], "=", sides[1]), (), SOLVED).counterexample(
                    points, model.setting.quantities
                )
            return next(filter(None, map(self.refuted_at, points)), None)

        is_whole = len(model.bindings) == len(model.problem.constraints)
        reason = f"this is not the dual of the problem on line {model.line}"
        is_saddle = self.way < 0 and bool({*self.dual.variables} & {*model.problem.variables})
        is_sure = bool(self.dual.constraints) and not (constant or is_saddle or model.inferred)

        def unmended() -> Outcome:
            """A dual in letters of its own may be scaled, or no dual at all."""
            if not self.is_announced:
                return Outcome("given", "", self.scope)
            doubt = f"it is not understood as the dual of the problem on line {model.line}"
            unsure = Outcome("unchecked", doubt, self.scope)
            if not is_sure or may_be_scaled(model, self.optima, self.points()):
                return unsure
            firm = replace(failure, firm=True, otherwise=lambda: unsure, kinds=())
            return Outcome("wrong", reason, self.scope, firm)

        failure = Failure(
            found,
            typed,
            is_sure and is_whole and self.is_named,
            missing_symbols(self.dual),
            self.offers,
            None if self.is_named else unmended,
            kinds=None if self.is_named or is_op(typed[0], "+") else UNSCALED,
            likeliest=lambda: itertools.chain(self.other_sense(), self.in_constraints()),
            origin=self.origin,
        )
        return Outcome("wrong", reason, self.scope, failure)

    def other_sense(self) -> Iterator[Edit]:
        """A min for a max."""
        span, sense = self.posed.typed[0].span, self.dual.sense
        start = span.source.text.rfind(sense, max(0, span.start - 80), span.start)
        if start >= 0 and self.way < 0:
            turned = "max" if sense == "min" else "min"
            yield Edit(replace(span, start=start, end=start + 3), turned, "a direction")

    def in_constraints(self) -> Iterator[Edit]:
        """Where the objective has the right value, the slip is in a constraint."""
        points = list(itertools.islice(self.points(), 3)) if self.is_named else []
        own = [Frame(point).value(self.dual.objective) for point in points]
        if own and np.allclose(own, [self.primal_value(point) for point in points], CLEAR):
            if constraints := self.posed.typed[1:]:
                yield from itertools.islice(edits(constraints, missing_symbols(self.dual)), 80)
            yield from self.additions(1)

    def additions(self, count: int) -> Iterator[Edit]:
        last = max(self.posed.typed, key=lambda node: node.span.end)
        lead = ", \\quad " if self.posed.typed[1:] else " \\quad \\text{s.t.} \\quad "
        texts = (
            [typeset(self.model.setting, *_balanced(r)) for r in self.conditions]
            if self.is_named
            else []
        )
        for some in itertools.combinations(texts, count):
            yield Edit(end_of(last.span), lead + ", \\quad ".join(some), "a missing constraint")

    def offers(self) -> Iterator[Edit]:
        yield from itertools.chain(self.additions(1), self.additions(2))
        if self.model.lagrangian is not None:
            rules = self.model.rules
            actual, claimed = map(
                rules.reduced, (self.way * self.model.lagrangian, self.dual.objective)
            )
            if not self.mentions_others(actual):
                yield from rewritten(
                    self.posed.typed[0], claimed, actual, self.model.setting, self.model.unknowns
                )

    def origin(self) -> int | None:
        model = self.model
        if model.lagrangian is None or not model.slips or not self.is_named:
            return None
        zeros = [model.lagrangian - self.way * self.dual.objective]
        zeros += [r.excess for r in self.dual.constraints if r.op == "="]
        unsound = (zero for zero in zeros if not model.rules.proves(zero))
        return next(filter(None, map(model.origin_of, unsound)), None)


def _balanced(relation: Relation) -> tuple[Expr, str, Expr]:
    """With the terms of either sign on a side of their own."""
    terms = Add.make_args(canonical(relation.excess))
    minus = Add(*(-term for term in terms if term.as_coeff_Mul()[0] < 0))
    plus = Add(*terms) + minus
    if plus.is_number:
        return minus, "=" if relation.op == "=" else ">=", plus
    return plus, "=" if relation.op == "=" else "<=", minus


def _imply(some: Sequence[Relation], others: Sequence[Relation], dual: Problem) -> bool:
    """Whether each of `others` is a multiple of one of `some`."""

    def is_multiple(one: Relation, other: Relation) -> bool:
        k = multiple(one.excess, other.excess, dual.unknowns, dual.facts)
        if k is None or (one.op == "=") != (other.op == "="):
            return False
        return dual.facts.nonzero(k) if one.op == "=" else dual.facts.positive(k)

    return all(any(is_multiple(one, other) for one in some) for other in others)


def _same_without(earlier: Problem, limit: Problem, bound: Symbol) -> bool:
    kept = [r for r in earlier.constraints if not mentions(r.excess, [bound])]
    same = _imply(kept, limit.constraints, limit) and _imply(limit.constraints, kept, limit)
    same = same and earlier.sense == limit.sense
    return same and equal(earlier.objective, limit.objective, limit.facts)
