"""Make random data feasible by moving their right-hand sides as little as possible."""

from __future__ import annotations

from dataclasses import replace

from sympy import Add, Expr, Rational, S, Symbol

from derive.algebra import Relation, entry, mentions, total
from derive.atoms import Scope
from derive.crosscheck.reference import Values, solve_by_cvxpy
from derive.lowering.forms import domains
from derive.lowering.inputs import checked_assumptions, used_data
from derive.problem import Problem, Quantity

ROOM = Rational(1, 20)  # left in every inequality, so that Slater's condition holds


def made_feasible(problem: Problem, data: Values) -> Values | None:
    """New values for the data that are only ever added in the constraints; None if none help."""
    relations = [*problem.constraints, *domains(problem)]
    sides = [q.name for q in used_data(problem) if _is_right_hand_side(q, relations, problem)]
    if not sides:
        return None
    unknown = list(map(Symbol, sides))
    relations += [each for each in checked_assumptions(problem) if mentions(each.residual, unknown)]
    variables = (*problem.variables, *sides)
    nearest = replace(
        problem,
        sense="min",
        objective=Add(*(_distance(problem, name, name in sides) for name in variables)),
        constraints=tuple(_with_room(each) for each in relations if each.op != "!="),
        variables=variables,
    )
    solution = solve_by_cvxpy(nearest, data | {f"{name}_drawn": data[name] for name in sides})
    if solution.status != "optimal":
        return None
    return {name: solution.variables[name][()] for name in sides}


def _distance(problem: Problem, name: str, is_drawn: bool) -> Expr:
    indices = problem.indices(name)
    origin = entry(Symbol(f"{name}_drawn"), *indices) if is_drawn else S.Zero
    return total((problem.entry(name) - origin) ** 2, *indices)


def _with_room(relation: Relation) -> Relation:
    return relation if relation.op == "=" else Relation(relation.residual + ROOM, "<=")


def _is_right_hand_side(quantity: Quantity, relations: list[Relation], problem: Problem) -> bool:
    if quantity.members or quantity.structure or quantity.encoding or quantity.value is not None:
        return False
    data = frozenset(each.symbol for each in used_data(problem))
    everything = Scope(data | problem.unknowns, problem.facts)
    terms = [term for relation in relations for term in Add.make_args(relation.residual)]
    own = [term for term in terms if mentions(term, [quantity.symbol])]
    tied = [
        a.residual for a in checked_assumptions(problem) if mentions(a.residual, [quantity.symbol])
    ]
    return bool(own) and all(map(everything.affine, own + tied))
