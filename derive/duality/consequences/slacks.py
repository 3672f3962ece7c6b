"""Variables that only loosen constraints: they prove feasibility, and can be removed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sympy import Expr, S, Symbol

from derive.algebra import Max, MaxOver, Over, assignment, derivative, mentions, substitute, symbols
from derive.atoms import Form, NamedSet, Square, analyse
from derive.duality.convexity import scope_of
from derive.duality.dual_problem.assembly import restricted
from derive.duality.linear import Linear, indices_of, linear_in, renamed, resummed
from derive.duality.results import Assignment, StrongDuality
from derive.problem import Problem


def _lines(problem: Problem, name: str) -> dict[int, Linear] | None:
    """By constraint, how the variable enters, if that is always as one entry times data."""
    if problem.quantities[name].structure:  # its entries are not free of one another
        return None
    found = {}
    for k, constraint in enumerate(problem.constraints):
        if mentions(constraint.residual, [Symbol(name)]):
            line = linear_in(constraint.residual, Symbol(name))
            if (
                not line
                or scope_of(problem).varies(line.slope)
                or not problem.facts.nonzero(line.slope)
            ):
                return None
            found[k] = line
    return found


def _most_axes_first(problem: Problem) -> list[str]:
    return sorted(problem.variables, key=lambda name: -len(problem.quantities[name].axes))


def _has_domain(form: Form, problem: Problem) -> bool:
    scope = scope_of(problem)
    inner = (analyse(u, scope) for term in form.terms for u in term.atom.operands)
    own = (scope.varies(r.residual) for term in form.terms for r in term.atom.domain())
    is_named = any(isinstance(term.atom, NamedSet) for term in form.terms)
    return any(own) or is_named or any(_has_domain(each, problem) for each in inner)


def strong_duality(problem: Problem, objective: Form, forms: Sequence[Form]) -> StrongDuality:
    """The condition under which the problem and its dual have the same optimal value."""
    if any(_has_domain(form, problem) for form in (objective, *forms)):
        return StrongDuality("slater")
    left, slacks = set(range(len(forms))), []
    for name in _most_axes_first(problem):
        lines = _lines(problem, name) or {}
        signs = {problem.facts.sign(line.slope) for line in lines.values()}
        own = [problem.constraints[k] for k in lines]
        loosens = all(c.op != "=" for c in own) and signs in ({1}, {-1})
        solves = len(own) == 1 and {*own[0].indices} == {*next(iter(lines.values())).indices}
        if lines and set(lines) <= left and (loosens or solves):
            left -= set(lines)
            slacks.append(name)
    if not left:
        return StrongDuality("always", tuple(slacks))
    return StrongDuality("slater" if any(form.terms for form in forms) else "feasible")


def slack_values(
    problem: Problem, objective: Form
) -> tuple[tuple[Assignment, ...], Problem | None]:
    """Each variable that costs, and has only lower bounds, at the largest of them."""
    found: list[Assignment] = []
    used: set[int] = set()
    for name in _most_axes_first(problem):
        lines, target = _lines(problem, name), problem.entry(name)
        floor = _floor(problem, objective, target)
        if not lines or floor is None or not used.isdisjoint(lines):
            continue
        is_lower = all(
            problem.constraints[k].op != "=" and problem.facts.positive(-line.slope)
            for k, line in lines.items()
        )
        if is_lower and any(scope_of(problem).varies(line.rest) for line in lines.values()):
            bounds = [_largest(problem, k, line, target) for k, line in lines.items()]
            bounds = sorted(dict.fromkeys([*floor, *bounds]), key=scope_of(problem).varies)
            found.append(Assignment(target, Max(*bounds) if len(bounds) > 1 else bounds[0]))
            used |= set(lines)
    values = {s: value for f in found for s, value in assignment(f.target, f.value).items()}
    rest = replace(
        problem,
        objective=resummed(substitute(problem.objective, values)),
        constraints=tuple(c for k, c in enumerate(problem.constraints) if k not in used),
        tag="",
    )
    return tuple(found), restricted(rest, problem.variables) if found else None


def _floor(problem: Problem, objective: Form, target: Expr) -> list[Expr] | None:
    """The objective rises with the variable from these points on; None if that is not known."""
    terms = [term for term in objective.terms if mentions(term.atom.value(), symbols(target))]
    slope = derivative(objective.affine, target)
    if not terms:
        return [] if slope != 0 and problem.facts.nonnegative(slope) else None
    is_square = all(
        isinstance(t.atom, Square)
        and symbols(t.atom.u) == symbols(target)
        and t.atom.u.func == target.func
        for t in terms
    )
    return [S.Zero] if is_square and slope == 0 else None


def _largest(problem: Problem, k: int, line: Linear, target: Expr) -> Expr:
    extra = [i for i in problem.constraints[k].indices if i not in line.indices]
    bound = MaxOver(Over(line.root, *extra)) if extra else line.root
    return renamed(bound, line.indices, indices_of(target))
