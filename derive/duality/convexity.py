"""The gate: a problem that the rules cannot prove convex is refused, at the term."""

from __future__ import annotations

from dataclasses import replace

from sympy import Expr, Pow, log

from derive import messages
from derive.algebra import (
    Apply,
    Entry,
    MatrixPower,
    Over,
    Relation,
    base_of,
    canonical,
    free_indices,
    is_matrix_inequality,
    tidy,
)
from derive.atoms import Abstract, Form, Need, NoAtom, NotConvex, Scope, analyse, convex_form
from derive.errors import InputError, Notice, Span
from derive.problem import Problem

SIGNS = {">": ">", ">=": "≥", "<": "<", "<=": "≤"}


def scope_of(problem: Problem) -> Scope:
    return Scope(problem.unknowns, problem.facts)


class _Unproved(InputError):
    """`needs` on the data may make the problem convex."""

    needs: tuple[Need, ...] = ()


def made_convex(problem: Problem) -> tuple[Problem, Form, list[Form]]:
    """As `require_convex`, assuming the signs and semidefiniteness it takes, with a warning."""
    try:
        return require_convex(problem)
    except _Unproved as error:
        stronger = problem
        for need in error.needs:
            stronger = _assuming(stronger, need, error.span)
        if stronger.facts == problem.facts:
            raise
        return made_convex(stronger)


def _assuming(problem: Problem, need: Need, span: Span | None) -> Problem:
    if isinstance(need, Relation):
        fact = f"{_typed(problem, need.left)} {SIGNS[need.op]} {need.right}"
        message = messages.message("reading.assumed", "fact", fact=fact)
        problem = replace(problem, assumptions=(*problem.assumptions, need))
    else:
        quantity = problem.quantities[need[0].name]
        if quantity.structure == "definite" or len(set(quantity.axes[-2:])) > 1:
            return problem
        if need[1] == "symmetric" and quantity.structure:
            return problem
        message = messages.message("reading.assumed", need[1], name=quantity.name)
        problem = problem.with_quantities(replace(quantity, structure=need[1]))
    return replace(problem, warnings=(*problem.warnings, Notice(message, span)))


def require_convex(problem: Problem) -> tuple[Problem, Form, list[Form]]:
    """The forms of the minimised objective and of each constraint's residual.

    The problem comes back with the assumptions that its functions' domains put on the data.
    """
    scope = scope_of(problem)
    what = "the objective is {} convex"
    if problem.sense == "max":
        what = "the objective is {} concave, which a maximum needs to be a convex problem"
    objective, needs = _form(
        problem, problem.sign * problem.objective, problem.span, what, not problem.constraints
    )
    forms, notices = [], []
    for constraint in problem.constraints:
        residual = constraint.residual
        if constraint.op == "=" and (form := _of_named_functions(residual, scope)):
            names = ", ".join(sorted({term.atom.value().name for term in form.terms}))
            notices.append(
                Notice(messages.message("reading.assumed", "affine", name=names), constraint.span)
            )
            forms.append(form)
            continue
        if constraint.op == "=" and not scope.affine(residual):
            residual = tidy(residual, scope.unknowns, scope.facts)
            if not scope.affine(canonical(residual, scope.facts)):
                message = (
                    "this equality is not affine in the variables, so the problem is not convex"
                )
                raise InputError(message, constraint.span, "If an inequality would do, write that.")
        form, more = _form(
            problem, residual, constraint.span, "this constraint is {} convex", False
        )
        forms.append(form)
        needs += more
    needs = [need for need in dict.fromkeys(needs) if need not in problem.assumptions]
    for need in needs:
        value = "" if is_matrix_inequality(need) else _typed(problem, need.left)
        said = messages.message("reading.domain", "other" if value else "matrix", value=value)
        notices.append(Notice(said, problem.span))
    notices += _narrowed(problem, [objective, *forms])
    assumptions, warnings = (*problem.assumptions, *needs), (*problem.warnings, *notices)
    return replace(problem, assumptions=assumptions, warnings=warnings), objective, forms


def _of_named_functions(residual: Expr, scope: Scope) -> Form | None:
    """The form of h(x) = 0, for an h that is known only by its name."""
    try:
        form = analyse(residual, scope) if residual.has(Apply) else None
    except NoAtom:
        return None
    return form if form and all(isinstance(term.atom, Abstract) for term in form.terms) else None


def _narrowed(problem: Problem, forms: list[Form]) -> list[Notice]:
    """1 / u has values for u < 0 too, but is convex only for u > 0: say that this is taken."""
    signs = (c.residual for c in problem.constraints if c.op != "=")
    known = {
        canonical(Over(residual, *free_indices(residual)), problem.facts) for residual in signs
    }
    notices = []
    for term in (term for form in forms for term in form.terms):
        value, domain = term.atom.value(), term.atom.domain()
        if value.has(MatrixPower) and any(is_matrix_inequality(r) and r.op == ">" for r in domain):
            if canonical(Over(domain[0].residual, *domain[0].indices), problem.facts) not in known:
                message = messages.message("reading.kept", "matrix")
                notices.append(Notice(message, problem.place(term.origin, problem.span)))
            continue
        divisors = {p.base for p in value.atoms(Pow) if p.exp.is_Integer and p.exp < 0}
        bounded = filter(scope_of(problem).varies, (r.left for r in domain))
        for under in (
            u for u in bounded if not value.has(log) and (u in divisors or value.has(1 / u))
        ):
            if canonical(Over(-under, *free_indices(under)), problem.facts) not in known:
                message = messages.message("reading.kept", "divisor")
                notices.append(Notice(message, problem.place(term.origin, problem.span)))
    return notices


def _form(
    problem: Problem, expr: Expr, span: Span | None, what: str, counts: bool
) -> tuple[Form, list[Relation]]:
    try:
        return convex_form(expr, scope_of(problem), counts)
    except NotConvex as error:
        message = f"{what.format('not' if error.certain else 'not proved')}: {error.why}"
        unproved = _Unproved(message, problem.place(error.expr, span))
        unproved.needs = error.unless
        raise unproved from None


def _typed(problem: Problem, expr: Expr) -> str:
    quantity = problem.quantities.get(getattr(base_of(expr), "name", ""))
    if quantity is None:
        return "a parameter"
    letters = "".join(map(str, problem.indices(quantity.name)[: quantity.shown]))
    is_indexed = isinstance(expr, Entry) and letters and not quantity.spelling.label
    return quantity.spelling.latex + (f"_{{{letters}}}" if is_indexed else "")


def is_convex(problem: Problem) -> bool:
    try:
        require_convex(problem)
    except InputError:
        return False
    return True
