"""A Lagrangian is the objective plus each constraint times a multiplier of the right sign."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sympy import Add, Expr, S

from derive.algebra import (
    Over,
    Relation,
    canonical,
    derivative,
    entry,
    free_indices,
    mentions,
    ratio,
    substitute,
    total,
)
from derive.checking.optimisation.expansion import Known
from derive.checking.optimisation.identities import identity, is_proved, small_first
from derive.checking.optimisation.meaning import Meaning
from derive.checking.optimisation.models import Model, Slip, is_bound
from derive.checking.optimisation.outcomes import Failure, Outcome
from derive.checking.optimisation.printing import missing_symbols, rewritten
from derive.checking.optimisation.readings import NEW, with_twins
from derive.checking.optimisation.scope import Scope
from derive.checking.optimisation.shapes import shape_failure
from derive.checking.optimisation.solver import multiplier
from derive.checking.optimisation.trials import Trial
from derive.errors import ShapeError
from derive.problem import Problem, Quantity
from derive.semantics.patterns.definitions import Definition
from derive.syntax.nodes import Chain, Name, Number, Unreadable


@dataclass(frozen=True)
class Pairing:
    """The Lagrangian has `factor` times this multiplier times the k-th constraint's excess."""

    quantity: Quantity
    k: int
    factor: Expr
    sign: int = 0  # of the multiplier, for an inequality


def judge_lagrangian(scope: Scope, defined: Definition) -> Outcome | None:
    """None if the definition is no attempt at the Lagrangian of a stated problem."""
    expansion = scope.expand(defined.body, withheld=[defined.head.name])
    names, first = scope.symbols_in(*expansion.nodes), None
    for model in scope.models(stated=True):
        problem = model.problem
        new = names - with_twins(set(problem.quantities)) - scope.functions_in(expansion.nodes)
        if not (new and names & set(problem.variables) and len(new) <= len(problem.constraints)):
            continue
        try:
            for meaning in scope.meanings(expansion, problem, scalars=1):
                outcome = _judged(scope, defined, model, meaning)
                if outcome and outcome.verdict != "wrong":
                    return outcome
                first = first or outcome
        except ShapeError as error:
            if defined.head.spelling.letter in ("L", "Lambda"):
                first = first or _misshapen(scope, defined, model, error)
        if first:
            break
    return first


def _misshapen(scope: Scope, defined: Definition, model: Model, error: ShapeError) -> Outcome:
    broken = scope.defining(replace(defined, body=Unreadable(defined.body.span, error)))
    return shape_failure(broken, error, (defined.body,), model)


def _judged(scope: Scope, defined: Definition, model: Model, meaning: Meaning) -> Outcome | None:
    problem, setting, claimed = model.problem, meaning.setting, meaning.relations[0][0].left
    new = [
        q
        for name, q in setting.quantities.items()
        if name not in problem.quantities and q.role != "size"
    ]
    if lost := next((q for q in new if q.spelling.label == NEW), None):
        raise ShapeError(f"shape mismatch: {lost.spelling.letter} has no index", defined.body.span)
    none = {q.symbol: Over(S.Zero, *setting.indices(q.name)) for q in new}
    rest = substitute(claimed, none)
    way = 1 if _likeness(rest, problem.objective, problem)[1] >= 0 else -1
    way = 1 if problem.sense == "min" and rest != -problem.objective else way
    ranges = {index.range for relation in problem.constraints for index in relation.indices}
    for q in new:
        if any(axis not in ranges and axis.last in {r.last for r in ranges} for axis in q.axes):
            message = f"shape mismatch: {q.name} has another range than any constraint"
            raise ShapeError(message, defined.body.span)
    pairings = _paired(scope, claimed, new, setting, problem, way * problem.sign)
    if not pairings:
        return None
    bound = with_multipliers(model, setting, pairings, way, defined.head.name)
    actual = bound.lagrangian
    after = scope.with_model(bound).defining(
        replace(defined, body=Known(defined.body.span, actual))
    )
    trial = Trial(Relation(actual, "=", claimed))
    left_out = [r for k, r in enumerate(problem.constraints) if k not in {p.k for p in pairings}]
    reason = f"the Lagrangian of the problem on line {model.line}"
    tally = identity(trial, bound.setting)
    if tally.failure is None:
        scaled = [p for p in pairings if p.sign and abs(p.factor) != 1]
        listed = {each.name for each in defined.parameters} - set(setting.quantities)
        if scaled or not tally.held:
            return Outcome("unchecked", f"{reason}, but with a rescaled multiplier", after)
        if not all(map(is_bound, left_out)) or (left_out and listed):
            return Outcome("unchecked", f"{reason}, but with a constraint left out", after)
        verdict = "proved" if is_proved(trial, bound.setting) else "tested"
        return Outcome(verdict, reason, after, None, meaning.warnings)  # type: ignore[arg-type]
    slip = Slip(defined.body.span.line, claimed - actual, claimed)
    failure = Failure(
        lambda: trial.counterexample(small_first(trial, bound.setting)),
        (defined.body,),
        _likeness(rest, problem.objective, problem)[0] > 0.4
        and all(map(is_bound, left_out))
        and scope.functions_in(meaning.reading.nodes) == model.functions,
        missing_symbols(setting),
        lambda: rewritten(defined.body, claimed, actual, bound.setting, bound.unknowns),
        lambda: Outcome("unchecked", f"it differs too much from {reason}", scope.defining(defined)),
    )
    return Outcome(
        "wrong", f"this is not {reason}", after.with_model(bound.with_slip(slip)), failure
    )


def _likeness(one: Expr, other: Expr, problem: Problem) -> tuple[float, int]:
    """The share of terms that both have, whatever their numbers; and how many agree in sign."""
    mine, theirs = (
        dict(t.as_coeff_Mul()[::-1] for t in Add.make_args(canonical(e, problem.facts)))
        for e in (one, other)
    )
    common = mine.keys() & theirs.keys()
    agreeing = sum(1 if mine[term] * theirs[term] > 0 else -1 for term in common)
    return len(common) / len(mine.keys() | theirs.keys()), agreeing


def _paired(
    scope: Scope, claimed: Expr, new: list[Quantity], setting: Problem, problem: Problem, way: int
) -> list[Pairing]:
    """Each multiplier with the constraint that is most like its coefficient."""
    options = []
    for quantity in new:
        for k, relation in enumerate(problem.constraints):
            if quantity.axes == tuple(index.range for index in relation.indices):
                slope = derivative(claimed, entry(quantity.symbol, *relation.indices))
                if mentions(slope, [q.symbol for q in new]):
                    return []
                share, agreeing = _likeness(slope, relation.excess, problem)
                exact = ratio(slope, relation.excess, problem.unknowns, problem.facts)
                exact = exact if exact is not None and not free_indices(exact) else None
                factor = S(1 if agreeing >= 0 else -1) if exact is None else exact
                sign = declared_sign(scope, quantity.name)
                fits = relation.op == "=" or problem.facts.sign(factor) == way * (sign or 1)
                options.append(
                    (
                        (exact is not None, share, fits, abs(agreeing)),
                        Pairing(quantity, k, factor, sign),
                    )
                )
    found: list[Pairing] = []
    for (_, share, *_), option in sorted(options, key=lambda pair: pair[0], reverse=True):
        is_free = not any(option.k == p.k or option.quantity == p.quantity for p in found)
        if is_free and (
            share > 0
            or found
            or (len(problem.constraints) == 1 == len(new) and _is_named(scope, option))
        ):
            found.append(option)
    return _signed(found, problem, way) if len(found) == len(new) else []


def _is_named(scope: Scope, pairing: Pairing) -> bool:
    return bool(pairing.quantity.axes) or pairing.quantity.name in scope.page.differentiated


def _signed(found: list[Pairing], problem: Problem, way: int) -> list[Pairing]:
    """A multiplier whose sign is not stated has that of the others."""
    signed = [p for p in found if problem.constraints[p.k].op != "="]
    implied = {p.k: way * (problem.facts.sign(p.factor) or 1) for p in signed}
    usual = 1 if sum([p.sign for p in signed if p.sign] or implied.values()) >= 0 else -1
    return [
        replace(p, sign=(sign := p.sign or usual), factor=p.factor * sign * implied[p.k])
        if p.k in implied
        else replace(p, sign=0)
        for p in found
    ]


def declared_sign(scope: Scope, name: str) -> int:
    """The unusual sign counts only if it is stated by the end of the Lagrangian's paragraph."""
    page = scope.page
    end = page.parsed[page.after(scope.place).stop - 1].formula.span
    for chain in page.bounded(name, scope.place):
        is_late = chain.span.source is end.source and chain.span.start > end.end
        if sign := _sign_in(chain):
            return 1 if is_late else sign
    return 0


def _sign_in(chain: Chain) -> int:
    left, right = chain.parts
    zero = right if isinstance(left, Name) else left
    if not (isinstance(zero, Number) and zero.value == 0):
        return 0
    return 1 if (chain.ops[0][0] in ">s") == isinstance(left, Name) else -1


def with_multipliers(
    model: Model, setting: Problem, pairings: Sequence[Pairing], way: int, name: str
) -> Model:
    """`way` is -1 for the Lagrangian of the negated objective."""
    problem, terms, bindings, signs = model.problem, [], {}, []
    pairings = sorted(pairings, key=lambda pairing: pairing.k)
    for p in pairings:
        relation = problem.constraints[p.k]
        own = entry(p.quantity.symbol, *relation.indices)
        terms.append(total(p.factor * own * relation.excess, *relation.indices))
        value = way * problem.sign * multiplier(p.k, relation) / p.factor
        bindings[p.quantity.name] = Over(value, *relation.indices)
        signs += [Relation(own, ">=" if p.sign > 0 else "<=")] * bool(p.sign)
    multipliers = (replace(p.quantity, role="multiplier") for p in pairings)
    setting = replace(
        problem, notation=setting.notation, assumptions=(*problem.assumptions, *signs)
    )
    return replace(
        model,
        setting=setting.with_quantities(*multipliers),
        bindings=bindings,
        lagrangian=way * problem.objective + Add(*terms),
        lagrangian_name=name,
        dual=None,
    )
