"""One procedure for every problem, as a list of stages."""

from __future__ import annotations

import re
from dataclasses import replace

from sympy import Expr, Symbol

from derive import messages
from derive.algebra import free_indices, mentions, symbols
from derive.atoms import Form, analyse
from derive.duality.checks import Checker
from derive.duality.consequences.cases import boxes_of
from derive.duality.consequences.descent import descent_of
from derive.duality.consequences.kernels import data_matrix, kernel_form, score_of
from derive.duality.consequences.slacks import slack_values, strong_duality
from derive.duality.convexity import is_convex, made_convex, scope_of
from derive.duality.dual_problem.assembly import as_problem, first_draft, without_implied
from derive.duality.dual_problem.roots import without_roots
from derive.duality.dual_problem.simplifying import on_supports, simplify
from derive.duality.lagrangian.splitting import Arguments, lagrangian_of, split
from derive.duality.lagrangian.substitution import with_squares
from derive.duality.minimisation.conjugates import conjugate_steps
from derive.duality.minimisation.elimination import dual_scope, eliminate, open_blocks
from derive.duality.results import Assignment, Derivation, KernelForm, Slackness, Split
from derive.errors import InputError, Notice
from derive.problem import Problem


def derive(problem: Problem) -> Derivation:
    """Everything that is derived from the problem. Refuses one that is not proved convex.

    A problem that is not convex as it stands may be so in the squares of some variables.
    """
    try:
        convex = made_convex(problem)
    except InputError as error:
        changed, roots = with_squares(problem)
        try:
            convex = made_convex(changed)
        except InputError:
            raise error from None
        return replace(_derived(*convex), stated=problem, roots=roots)
    return _derived(*convex)


def _derived(problem: Problem, objective: Form, forms: list[Form]) -> Derivation:
    if not _has_dual(problem, [objective, *forms]):
        result, checker = _opened(problem, objective, split(problem, objective, forms, "none"))
    else:
        result, checker = _dualised(problem, objective, forms)
        result = _with_meaning(result, forms)
    result = _with_kernel(_with_descent(result, checker))
    if result.dual and not result.kernel:
        dual, changes = without_roots(result.dual, result.split.problem, problem)
        if changes:
            result = replace(result, dual=dual, dual_in_roots=result.dual, changes=changes)
    return replace(result, numbers=_numbers(result), checks=checker.count)


def _opened(problem: Problem, objective: Form, parts: Split) -> tuple[Derivation, Checker]:
    """The Lagrangian, stationarity and complementary slackness."""
    inequalities = (c for c in parts.constraints if c.is_signed)
    result = Derivation(
        problem,
        objective,
        parts,
        lagrangian_of(parts),
        open_blocks(parts),
        slackness=tuple(Slackness(c.multiplier, c.relation.residual) for c in inequalities),
        warnings=problem.warnings,
    )
    checker = Checker(parts)
    checker.splitting(problem)
    checker.stationarity(result.lagrangian, result.blocks)
    return result, checker


def _dualised(problem: Problem, objective: Form, forms: list[Form]) -> tuple[Derivation, Checker]:
    """With few new variables; or, if that dual cannot be proved concave, with one for each atom."""
    choices: tuple[Arguments, ...] = ("coupling", "all")
    for which in choices:
        result, checker = _opened(problem, objective, split(problem, objective, forms, which))
        result = _with_dual(result, checker)
        if result.dual and is_convex(result.dual):
            return replace(result, dual=without_implied(result.dual)), checker
    raise InputError("this problem is not supported: its dual is not proved concave", problem.span)


def _has_dual(problem: Problem, forms: list[Form]) -> bool:
    scope = scope_of(problem)
    terms = [term for form in forms for term in form.terms]
    inner = [analyse(u, scope) for term in terms for u in term.atom.operands if not scope.affine(u)]
    return all(term.atom.has_conjugate for term in terms) and (
        not inner or _has_dual(problem, inner)
    )


def _with_dual(result: Derivation, checker: Checker) -> Derivation:
    whole, scope = result.split.problem, dual_scope(result.split)
    found = eliminate(result.split, result.blocks)
    checker.minima(result.blocks, found)
    draft = first = first_draft(result.split, found)
    if not first.entries:
        raise InputError(
            "a linear objective with no constraints is unbounded, or constant", whole.span
        )
    steps = list(found.steps)
    for simpler, step in simplify(draft, lambda each: is_convex(as_problem(each, whole))):
        checker.simplification(draft, simpler, step)
        draft = simpler
        steps.append(step)
    for simpler, step in on_supports(draft):
        draft = simpler
        steps.append(step)
    divisors = [
        b.divisor for b in found.blocks if b.divisor is not None and not scope.varies(b.divisor)
    ]
    numbers = (divisor for divisor in dict.fromkeys(divisors) if not free_indices(divisor))
    return replace(
        result,
        blocks=found.blocks,
        conjugates=conjugate_steps(whole, found.blocks),
        dual_function=as_problem(first, whole),
        simplifications=tuple(steps),
        dual=as_problem(draft, whole, numbers),
        recovery=tuple(
            Assignment(b.entry, b.minimiser) for b in found.blocks if b.minimiser is not None
        ),
        warnings=(*result.warnings, *(_not_zero(divisor, whole) for divisor in divisors)),
    )


def _not_zero(divisor: Expr, problem: Problem) -> Notice:
    names = ", ".join(sorted(s.name for s in symbols(divisor) if not problem.facts.positive(s)))
    message = messages.message("reading.zero_weight", "named" if names else "other", names=names)
    return Notice(message, problem.span)


def _with_meaning(result: Derivation, forms: list[Form]) -> Derivation:
    assert result.dual
    slacks, without = slack_values(result.problem, result.objective)
    return replace(
        result,
        strong_duality=strong_duality(result.problem, result.objective, forms),
        boxes=boxes_of(result.split, result.blocks, result.dual),
        slacks=slacks,
        without_slacks=without,
    )


def _with_descent(result: Derivation, checker: Checker) -> Derivation:
    descent = descent_of(result.problem, result.objective, result.split, result.blocks)
    if isinstance(descent, str):
        if not result.convex:
            message = f"the problem is not convex, and has no update rule: {descent}"
            raise InputError(
                message, result.problem.span, "The 1-norm is the convex relaxation of the count."
            )
        return replace(result, no_descent=descent)
    checker.descent(descent)
    return replace(result, descent=descent)


def _with_kernel(result: Derivation) -> Derivation:
    problem, data = result.problem, data_matrix(result.problem)
    if data and (
        result.split.cones
        or problem.unknowns & problem.facts.symmetric
        or any(t.atom.symmetric for t in result.objective.terms)
    ):
        data = None  # rows that build a matrix are no samples with a score
    if data:
        result = replace(result, score=score_of(problem, data))
    if data and result.dual:
        found = kernel_form(problem, result.dual, result.recovery, result.score, data)
        if isinstance(found, KernelForm):
            return replace(result, kernel=found)
        result = replace(result, no_kernel=(data.name, found))
    if not problem.kernel:
        return result
    if not result.no_kernel:
        why = "it has no dual" if data else "it has no one data matrix whose rows are the samples"
        raise InputError(f"the problem has no kernel form: {why}", problem.span)
    name, term = result.no_kernel
    spans = [problem.span, *(c.span for c in problem.constraints)]
    places = [place for span in spans if (place := problem.place(term, span)) != span]
    is_typed = not mentions(term, [Symbol(c.name) for c in result.split.constraints])
    why = (
        "this term needs the features themselves"
        if is_typed and places
        else "the dual needs the features themselves"
    )
    message = (
        f"the problem has no kernel form: {why}, not just inner products of the rows of {name}"
    )
    hint = "With a kernel, the weights may enter only through scores and their 2-norm."
    raise InputError(message, places[0] if is_typed and places else problem.span, hint)


def _numbers(result: Derivation) -> dict[str, str]:
    """Variables under one atom with a kink share one condition, and so one number."""
    leaders: dict[object, str] = {}
    shared = {
        block.name: leaders.setdefault(block.terms, block.name)
        if block.gradient is None
        else block.name
        for block in result.blocks
    }
    keys = []
    if result.dual or result.problem.constraints:
        keys += ["lagrangian", *(f"stationarity:{name}" for name in dict.fromkeys(shared.values()))]
        if result.eliminated or result.changes:
            keys.append("dual function")
        if result.dual:
            keys.append("dual")
        keys.append("kkt")
    keys += [f"recovery:{f.name}" for f in result.recovery if f.name in result.problem.variables]
    if result.kernel:
        keys.append("kernel dual")
    if result.score:
        keys.append("decision")
    if result.descent:
        updates = result.descent.updates
        keys += [f"{kind}:{update.name}" for kind in ("gradient", "update") for update in updates]
        if result.descent.closed_form:
            keys.append("closed form")
    tag = re.fullmatch(r"(.*?)(\d{1,9})\D?", result.problem.tag)
    prefix, first = (tag[1], int(tag[2])) if tag else ("", 1 - bool(result.problem.tag))
    numbers = {key: f"{prefix}{first + k}" for k, key in enumerate(keys, 1)}
    for name, leader in shared.items() if "lagrangian" in numbers else ():
        numbers[f"stationarity:{name}"] = numbers[f"stationarity:{leader}"]
    return {"problem": result.problem.tag or "1", **numbers}
