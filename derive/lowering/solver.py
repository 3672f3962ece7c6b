"""From a derivation to the specification of its solver."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from derive.algebra import Range, free_indices
from derive.choices import METHODS, require_choice
from derive.duality import results
from derive.duality.convexity import scope_of
from derive.duality.results import Derivation
from derive.errors import InputError
from derive.lowering import certificate, coupled, inputs, rowwise
from derive.lowering.arrays import lower
from derive.lowering.citing import cite
from derive.lowering.conic import RANK, conic_model, needs_library
from derive.lowering.descent import gradient_method
from derive.lowering.encodings import bounds_of, encodings_of, ragged_in
from derive.lowering.forms import lower_convex
from derive.lowering.multipliers import multiplier_method
from derive.lowering.scoring import score_of
from derive.lowering.zero_weights import closed
from derive.messages import message
from derive.problem import Problem
from derive_numeric.assembly import render, solver_file
from derive_numeric.program import with_fused_sums
from derive_numeric.specification import ArrayFunction, Method, Solver


@dataclass(frozen=True)
class Backend:
    """What can solve the conic model. An `optional` one is a library that may be missing."""

    function: str
    points: str
    doc: str
    optional: bool = True
    iterates: bool = False  # each point improves on the one before


PIQP = Backend("piqp", "piqp_points", "Hand `conic_model` to PIQP.")
CLARABEL = Backend("clarabel", "clarabel_points", "Hand `conic_model` to Clarabel.")
INTERIOR_POINT = Backend(
    "interior_point", "conic_points", "Follow the central path of `conic_model`.", False, True
)


def solver_source(derivation: Derivation, method: str = "auto") -> str:
    """The text of solver.py. Raises `InputError` if the method does not fit."""
    return solver_file(specification(derivation.for_solvers, methods(derivation, method)))


def methods(derivation: Derivation, method: str = "auto") -> tuple[Method, ...]:
    """The methods that the solver tries in turn, each with its `name` and `reason`."""
    require_choice("method", method, METHODS)
    derivation = derivation.for_solvers
    if derivation.is_general:
        message = "this is a general form, with sets or families of functions known only by name"
        raise InputError(f"{message}, so it has no solver", hint="Write them out in the problem.")
    if derivation.problem.kernel and not derivation.kernel:
        raise InputError("no kernel applies: the data do not enter through inner products only")
    if method == "gradient" or (method == "auto" and not derivation.dual):
        return (_gradient(derivation, search=method == "auto"),)
    if not derivation.dual:
        raise _refusal(method, "it needs a dual, and this problem has none")
    if method in ("interior-point", "conic"):
        return (_general(derivation, method, alone=True),)
    fast = [] if method == "admm" else rowwise.rowwise_methods(derivation, method)
    if not fast and (choice := coupled.choose(derivation, method)):
        fast = [coupled.lower_method(derivation, choice, _sparse_variables(derivation))]
    if method == "auto":
        return (*fast, _general(derivation, method, alone=not fast))
    if not fast:
        why = (
            coupled.why_not(derivation) if method == "admm" else rowwise.why_not(derivation, method)
        )
        raise _refusal(method, why)
    return tuple(fast)


def _refusal(method: str, reason: str) -> InputError:
    message = f"the {method} method does not fit this problem: {reason.rstrip('.')}"
    return InputError(message, hint="Leave out --method, and one that fits is chosen.")


def _gradient(derivation: Derivation, search: bool) -> Method:
    if derivation.problem.constraints and not derivation.dual:
        return multiplier_method(derivation)
    if not derivation.descent and search:
        reason = f"it has no dual, and no update rule since {derivation.no_descent.rstrip('.')}"
        raise InputError(f"a solver for this problem is not supported: {reason}")
    if not derivation.descent:
        raise _refusal("gradient", derivation.no_descent)
    if derivation.problem.kernel:
        raise _refusal("gradient", "its rule moves weights that a kernel leaves implicit")
    return gradient_method(derivation, derivation.descent, search)


def _general(derivation: Derivation, method: str, alone: bool) -> Method:
    """The interior-point method, or Clarabel where it is asked for or its cones are needed."""
    doc = f"The problem{cite(derivation, 'problem')} in cones, with a name for each multiplier."
    model = conic_model(derivation, doc, _features(derivation))
    matrix = derivation.kernel.data if derivation.kernel and derivation.problem.kernel else ""
    sparse = _sparse_variables(derivation)
    is_needed = needs_library(model.steps)
    if is_needed and method == "interior-point":
        raise _refusal(method, "it has no semidefinite or power cones")
    reason: str
    if is_needed or method == "conic":
        name, backends = "conic", [replace(CLARABEL, optional=False)]
        reason = message("method.conic", "alone" if alone else "fallback")
    else:
        name, backends = "interior-point", [INTERIOR_POINT]
        reason = message("method.interior_point", "alone" if alone else "fallback")
        if method == "auto":
            is_quadratic = not any(step.value.detail == "model.inside" for step in model.steps)
            backends = [PIQP, CLARABEL, *backends] if is_quadratic else [CLARABEL, *backends]
            libraries = message("method.libraries", "quadratic" if is_quadratic else "other")
            reason += message("words.sentence_gap") + libraries
    source = render("conic.py.j2", backends=backends, matrix=matrix, rank=RANK, sparse=sparse)
    *first, last = (f"by_{each.function}" for each in backends)
    return Method(name, reason, last, source, (model,), libraries=tuple(first))


def _sparse_variables(derivation: Derivation) -> list[str]:
    """The variables under a norm whose kink makes entries, or groups of them, exactly zero."""
    problem = derivation.problem
    forms = [derivation.objective, *(c.form for c in derivation.split.constraints)]
    atoms = [term.atom for form in forms for term in form.terms]
    operands = [u for atom in atoms if atom.primitive in ("abs", "norm") for u in atom.operands]
    scope = scope_of(problem)
    kinked = {
        str(varying.base) for _, varying in map(scope.split, operands) if hasattr(varying, "base")
    }
    return [name for name in problem.variables if name in kinked]


def _features(derivation: Derivation) -> Range | None:
    """The axis that a kernel replaces."""
    if not (derivation.problem.kernel and derivation.kernel):
        return None
    return derivation.problem.quantities[derivation.kernel.data].axes[-1]


def specification(derivation: Derivation, chosen: Sequence[Method]) -> Solver:
    problem, split, features = derivation.problem, derivation.split, _features(derivation)
    given = tuple(map(inputs.as_input, inputs.used_data(problem)))
    hidden = {q.name for q in split.problem.quantities.values() if features in q.axes}
    kernel = derivation.kernel if problem.kernel else None
    stated = derivation.stated or problem
    score, data = score_of(derivation), [each.name for each in given]
    return Solver(
        statement=tuple(_statement(problem)),
        maximise=problem.sense == "max",
        inputs=given,
        functions=tuple(quantity.name for quantity in problem.having("function")),
        free_sizes=inputs.free_sizes(problem),
        variables=tuple(inputs.as_input(stated.quantities[name]) for name in stated.variables),
        hidden=tuple(name for name in problem.variables if name in hidden),
        multipliers=tuple(c.name for c in split.constraints if c.name not in hidden),
        roles=dict(_roles(derivation, features)),
        completions=(*_completions(derivation, chosen), *_roots(derivation)),
        repairs=tuple(_repairs(derivation)),
        methods=tuple(chosen),
        assumptions=_assumptions(problem),
        labels=inputs.undeclared_labels(problem),
        score=_score(derivation, score) if score else None,
        matrix=kernel.data if kernel else score.data if score else "",
        kernel=problem.kernel,
        encodings=encodings_of(problem),
        ragged={k: how for k, how in ragged_in(split.problem).items() if k not in data},
        bounds=bounds_of(problem),
    )


def _statement(problem: Problem) -> Iterator[str]:
    objective = inputs.plain(lower_convex(problem.objective, (), scope_of(problem)))
    yield f"{problem.sense}imise     {objective}"
    yield f"over         {', '.join(problem.variables)}"
    for k, constraint in enumerate(problem.constraints):
        yield ("" if k else "subject to").ljust(13) + inputs.relation_text(constraint)
    if problem.kernel:
        yield f"with         the {problem.kernel} kernel for each inner product of two rows"


def _roles(derivation: Derivation, features: Range | None) -> Iterator[tuple[str, ArrayFunction]]:
    sides = [("", "problem", derivation.problem)]
    sides += (
        [("dual_", "dual", closed(derivation.dual, derivation.problem))] if derivation.dual else []
    )
    for prefix, word, problem in sides:
        of = f"the {word}{cite(derivation, word)}"
        value = with_fused_sums(lower_convex(problem.objective, (), scope_of(problem)))
        formulas = [ArrayFunction(f"{prefix}objective", f"The objective of {of}.", value)]
        if calls := certificate.violations(problem, features):
            doc = f"How far a point is from each constraint of {of}, written as a sum of terms."
            formulas.append(ArrayFunction(f"{prefix}violations", doc, calls))
        for formula in formulas:
            leading = tuple(name for name in problem.variables if name in formula.parameters)
            yield formula.name, ArrayFunction(formula.name, formula.doc, formula.result, leading)


def _repairs(derivation: Derivation) -> Iterator[ArrayFunction]:
    problem, dual = derivation.problem, derivation.dual
    if not dual:
        return
    doc = "Put the variables within their bounds."
    primal = certificate.repair(problem, "repair_variables", doc, problem.variables)
    doc = f"Move the multipliers onto the constraints of the dual{cite(derivation, 'dual')}."
    own = [name for name in dual.variables if name not in problem.variables]
    yield from filter(None, (certificate.repair(dual, "repair_multipliers", doc, own), primal))


def _completions(
    derivation: Derivation, chosen: Sequence[Method]
) -> tuple[tuple[str, ArrayFunction], ...]:
    """Formulas for what a method leaves out."""
    names = {method.name for method in chosen if method.is_partial}
    if not names or not derivation.dual:
        return ()
    from_primal = derivation.descent.multipliers if derivation.descent else ()
    groups = [
        (from_primal, "{}_from_variables", "{} at an optimum, from the variables"),
        (derivation.split.definitions, "define_{}", "The argument that {} stands for"),
    ]
    if names != {"gradient"}:
        groups += [
            (derivation.recovery, "recover_{}", "{} from the multipliers, by stationarity"),
            (derivation.slacks, "least_{}", "The best {}, given the other variables"),
        ]
    groups.append((derivation.eliminated, "eliminated_{}", "{}, which has left the dual"))
    found = []
    for formulas, name, doc in groups:
        for each in formulas:
            cited = cite(derivation, f"recovery:{each.name}") if name == "recover_{}" else ""
            value = lower(each.value, each.target.args[1:])
            found.append(
                (
                    each.name,
                    ArrayFunction(
                        name.format(each.name), f"{doc.format(each.name)}{cited}.", value
                    ),
                )
            )
    wanted = {*derivation.problem.variables, *derivation.dual.variables}
    wanted |= {constraint.name for constraint in derivation.split.constraints}
    wanted |= {p for target, formula in found if target in wanted for p in formula.parameters}
    return tuple((target, formula) for target, formula in found if target in wanted)


def _roots(derivation: Derivation) -> Iterator[tuple[str, ArrayFunction]]:
    for each in derivation.roots:
        value = lower(each.value, each.target.args[1:])
        yield each.name, ArrayFunction(f"root_{each.name}", f"{each.name}, from its square.", value)


def _assumptions(problem: Problem) -> ArrayFunction | None:
    doc = "Each assumption of the problem, and where the data break it."
    faults = inputs.assumptions(problem)
    return ArrayFunction("broken_assumptions", doc, faults) if faults else None


def _score(derivation: Derivation, score: results.Score) -> ArrayFunction:
    indices = (score.row, *(i for i in free_indices(score.value) if i != score.row))
    count = "the scores of" if indices[1:] else "one score for"
    doc = f"The decision function{cite(derivation, 'decision')}: {count} each row."
    return ArrayFunction("score", doc, lower(score.value, indices), leading=(score.data,))
