"""The problem behind a Lagrangian, where a text writes that down without stating the problem."""

from __future__ import annotations

from dataclasses import replace

from sympy import Add, Expr, S

from derive.algebra import Over, Relation, base_of, canonical, derivative, mentions, substitute
from derive.checking.optimisation.expansion import Known
from derive.checking.optimisation.lagrangians import Pairing, declared_sign, with_multipliers
from derive.checking.optimisation.models import Model, Optima
from derive.checking.optimisation.outcomes import Outcome
from derive.checking.optimisation.page import ORDERS
from derive.checking.optimisation.reading.roles import BESIDE_WEIGHTS, WEIGHTS
from derive.checking.optimisation.scope import Scope
from derive.problem import Problem, Quantity
from derive.semantics.patterns.definitions import Definition
from derive.syntax.nodes import Chain, names_in

MULTIPLIERS = ("alpha", "lambda", "mu", "nu", "beta", "gamma", "eta")


def with_its_problem(scope: Scope, defined: Definition) -> Outcome | None:
    """None unless it is a function plus terms that are linear in what look like multipliers."""
    if defined.head.spelling.letter not in ("L", "Lambda"):
        return None
    meaning = next(scope.meanings(scope.expand(defined.body), scalars=1))
    setting, whole = meaning.setting, meaning.relations[0][0].left
    listed = {parameter.name for parameter in defined.parameters}
    slopes = {
        q.name: slope
        for q in setting.having("data")
        if _may_be_multiplier(scope, q, listed)
        and not mentions(slope := derivative(whole, setting.entry(q.name)), [q.symbol])
    }
    usual = {*WEIGHTS, *BESIDE_WEIGHTS, *scope.page.differentiated}
    variables = tuple(
        q.name for q in setting.having("data") if q.name in (listed or usual) - slopes.keys()
    )
    multipliers = [setting.quantities[name] for name in slopes]
    none = {q.symbol: Over(S.Zero, *setting.indices(q.name)) for q in multipliers}
    problem = replace(setting, objective=substitute(whole, none), variables=variables)
    if not multipliers or not mentions(problem.objective, problem.unknowns):
        return None
    if not all(_is_constraint(slope, problem, multipliers) for slope in slopes.values()):
        return None
    pairings, constraints = [], []
    for k, quantity in enumerate(multipliers):
        slope = slopes[quantity.name]
        sign = declared_sign(scope, quantity.name) or int(_is_bounded(scope, slope, problem))
        order = setting.indices(quantity.name)
        constraints.append(Relation((sign or 1) * slope, "<=" if sign else "=", order=order))
        pairings.append(Pairing(quantity, k, S(sign or 1), sign))
    quantities = {
        name: replace(q, role="variable") if name in variables else q
        for name, q in setting.quantities.items()
        if name not in slopes
    }
    problem = replace(problem, quantities=quantities, constraints=tuple(constraints))
    on_data = tuple(
        r for r in problem.assumptions if not mentions(r.excess, [*none, *problem.unknowns])
    )
    problem, assumed = scope.customary(
        replace(meaning, setting=replace(problem, assumptions=on_data))
    )
    model = Model(Optima(problem), problem, defined.head.span.line, assumed, inferred=True)
    model = with_multipliers(model, setting, pairings, 1, defined.head.name)
    known = replace(defined, body=Known(defined.body.span, model.lagrangian))
    after = replace(scope, conditions=()).with_model(model).defining(known)
    return Outcome("given", "a Lagrangian, whose problem is not stated", after)


def _may_be_multiplier(scope: Scope, quantity: Quantity, listed: set[str]) -> bool:
    is_greek = quantity.spelling.letter in MULTIPLIERS and quantity.name not in scope.unknowns
    if listed:
        return quantity.name in listed and (is_greek or bool(declared_sign(scope, quantity.name)))
    return is_greek and bool(quantity.axes)


def _is_constraint(slope: Expr, problem: Problem, multipliers: list[Quantity]) -> bool:
    """What a penalty's weight multiplies is neither a variable nor a difference."""
    terms = Add.make_args(canonical(slope))
    is_sign = len(terms) == 1 and base_of(terms[0].as_coeff_Mul()[1]) in problem.unknowns
    is_own = mentions(slope, problem.unknowns) and not mentions(
        slope, [q.symbol for q in multipliers]
    )
    return is_own and (is_sign or len(terms) > 1)


def _is_bounded(scope: Scope, slope: Expr, problem: Problem) -> bool:
    """Whether the text has an inequality on the same variables."""
    wanted = {
        name for name in problem.variables if mentions(slope, [problem.quantities[name].symbol])
    }
    chains = (n for nodes in scope.page.nodes for n in nodes if isinstance(n, Chain))
    orders = (chain for chain in chains if set(chain.ops) <= ORDERS)
    return any(
        {n.name for n in names_in(chain)} & {*problem.variables} == wanted for chain in orders
    )
