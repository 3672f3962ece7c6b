"""Update rules for an unconstrained problem: a gradient step, then each penalty's prox."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sympy import Add, Expr, Mul, S, Symbol

from derive.algebra import (
    Delta,
    MaxOver,
    Over,
    Relation,
    assignment,
    base_of,
    derivative,
    free_indices,
    matrix_power,
    mentions,
    reindex,
    split_factors,
    substitute,
    symbols,
    tidy,
    total,
)
from derive.atoms import Form, QuadraticForm, Scope, Square, Term, analyse, definiteness
from derive.duality.convexity import scope_of
from derive.duality.linear import at_zero, indices_of, linear_in, renamed, resummed
from derive.duality.minimisation.blocks import gathered, slope_of
from derive.duality.naming import ARGUMENTS, Namer
from derive.duality.results import Assignment, Block, Descent, Split, Update
from derive.problem import Problem

STEPS = ("eta", "tau", "t", "s", "h")


def is_smooth(term: Term, scope: Scope) -> bool:
    inner = (t for u in term.atom.operands for t in analyse(u, scope).terms)
    return term.atom.slopes() is not None and all(is_smooth(each, scope) for each in inner)


def _own_variable(term: Term, scope: Scope) -> Symbol | None:
    """The variable, if the atom acts on each of its entries as they are."""
    atom = term.atom
    is_bare = len(atom.operands) == 1 and base_of(atom.u) in scope.unknowns
    own = indices_of(atom.u)
    return (
        base_of(atom.u)
        if is_bare and len({*own}) == len(own) and {*own} == {*atom.outer, *atom.inner}
        else None
    )


def descent_of(
    problem: Problem, objective: Form, split: Split, blocks: Sequence[Block]
) -> Descent | str:
    """The rules, or the reason why there are none."""
    if problem.constraints:
        return "the problem has constraints"
    scope = scope_of(problem)
    if scope.unknowns & scope.facts.symmetric or any(t.atom.symmetric for t in objective.terms):
        return "a step would have to keep a matrix symmetric, and within its domain"
    smooth = Form(objective.affine, tuple(t for t in objective.terms if is_smooth(t, scope)))
    penalties: dict[Symbol, Term] = {}
    for term in (gathered(t) for t in objective.terms if t not in smooth.terms):
        variable = _own_variable(term, scope)
        if variable is None or term.atom.prox(S.One) is None:
            return f"the {term.atom.name} has a kink, and no proximal step in closed form here"
        if penalties.setdefault(variable, term) is not term:
            return f"two terms with kinks act on {variable}"
    namer = Namer(replace(problem, quantities=split.problem.quantities))
    step = namer.add(namer.free(STEPS), "data", ())
    updates = [_update(problem.entry(name), smooth, step, scope) for name in problem.variables]
    for k, update in enumerate(updates):
        if penalty := penalties.get(base_of(update.entry)):
            updates[k] = _with_prox(update, penalty, step, namer)
            least = _zero_from(updates[k], updates, smooth, scope) if len(penalties) == 1 else None
            updates[k] = replace(updates[k], zero_from=least)
    closed = None if penalties else _closed_form(updates, smooth, scope)
    return Descent(namer.problem, step, smooth, tuple(updates), _multipliers(split, blocks), closed)


def _update(entry: Expr, smooth: Form, step: Symbol, scope: Scope) -> Update:
    shrinks = [
        t
        for t in smooth.terms
        if isinstance(t.atom, Square) and _own_variable(t, scope) == base_of(entry)
    ]
    rate = Add(
        *(2 * renamed(gathered(t).weight, indices_of(t.atom.u), indices_of(entry)) for t in shrinks)
    )
    others = (slope_of(term, entry) for term in smooth.terms if term not in shrinks)
    rest = Add(derivative(smooth.affine, entry), *others)
    bound = 1 / rate if scope.facts.positive(rate) and not free_indices(rate) else None
    factor = 1 - step * rate
    return Update(entry, rate * entry + rest, factor, rest, factor * entry - step * rest, bound)


def _with_prox(update: Update, term: Term, step: Symbol, namer: Namer) -> Update:
    renaming = dict(zip(indices_of(term.atom.u), indices_of(update.entry), strict=True))
    inner, outer = (tuple(renaming[i] for i in some) for some in (term.atom.inner, term.indices))
    parameters = tuple(reindex(p, renaming) for p in term.atom.parameters)
    atom = replace(term.atom, operands=(update.entry,), inner=inner, parameters=parameters)
    term = replace(term, weight=reindex(term.weight, renaming), atom=atom, indices=outer)
    point = namer.add(namer.free(ARGUMENTS), "variable", indices_of(update.entry))
    like = namer.problem.quantities[update.name]
    own = namer.problem.quantities[base_of(point).name]
    namer.problem = namer.problem.with_quantities(replace(own, shown=like.shown))
    return replace(update, penalty=term, point=point, prox=atom.on(point).prox(step * term.weight))


def _zero_from(
    update: Update, updates: Sequence[Update], smooth: Form, scope: Scope
) -> Relation | None:
    """Zero is optimal just if the smooth gradient there lies in the penalty's subdifferential."""
    term = update.penalty
    assert term
    atoms = [each.atom for each in (term, *smooth.terms)]
    if any(not atom.has_conjugate or atom.domain() for atom in atoms):
        return None
    gradient = at_zero(update.gradient, [update.entry])
    others = [other for other in updates if other.name != update.name]
    for other in others:  # an offset, whose best value there has a closed form
        line = linear_in(
            tidy(at_zero(other.gradient, [update.entry]), scope.unknowns, scope.facts),
            base_of(other.entry),
        )
        if len(others) > 1 or not line or line.indices or not scope.facts.positive(line.slope):
            return None
        gradient = resummed(substitute(gradient, assignment(other.entry, line.root)))
    scale, gradient = split_factors(gradient, free_indices(gradient))
    if not scope.facts.sign(scale):
        scale, gradient = S.One, scale * gradient
    domain = term.atom.conjugate([gradient], S.One, scope).domain
    numbers = [f for f in Mul.make_args(term.weight) if f.is_Symbol and f not in symbols(gradient)]
    if len(domain) != 1 or not numbers or not scope.facts.positive(term.weight / numbers[0]):
        return None
    least = domain[0].left * scope.facts.sign(scale) * scale * numbers[0] / term.weight
    outside, inside = split_factors(least, term.indices)
    return Relation(
        numbers[0], ">=", outside * (MaxOver(Over(inside, *term.indices)) if term.indices else 1)
    )


def _closed_form(updates: Sequence[Update], smooth: Form, scope: Scope) -> Assignment | None:
    """H x + g = 0, for one vector and a definite H."""
    is_quadratic = all(
        isinstance(t.atom, Square | QuadraticForm) and scope.affine(t.atom.u) for t in smooth.terms
    )
    entry, gradient = updates[0].entry, updates[0].gradient
    if len(updates) > 1 or len(indices_of(entry)) != 1 or not is_quadratic:
        return None
    (r,) = indices_of(entry)
    c = r.fresh()
    hessian = tidy(derivative(gradient, reindex(entry, {r: c})), (), scope.facts)
    if definiteness(Over(hessian, r, c), scope.facts) != "definite":
        return None
    lead = min(Add.make_args(hessian), key=lambda term: term.has(Delta))
    scale = Mul(
        *(f for f in Mul.make_args(lead) if not free_indices(f) and scope.facts.positive(f))
    )
    matrix = Over(Add(*(term / scale for term in Add.make_args(hessian))), r, c)
    right = tidy(-reindex(at_zero(gradient, [entry]), {r: c}) / scale, (), scope.facts)
    return Assignment(entry, total(matrix_power(matrix, S.NegativeOne, r, c) * right, c))


def _multipliers(split: Split, blocks: Sequence[Block]) -> tuple[Assignment, ...]:
    """Stationarity, solved for one multiplier at a time; the new variables' blocks come first."""
    known: dict[Symbol, Expr] = {}
    for formula in split.definitions:
        known |= assignment(formula.target, formula.value)
    left, found = {Symbol(c.name) for c in split.constraints}, []
    gradients = [block.gradient for block in reversed(blocks) if block.gradient is not None]
    for gradient in gradients * len(left):
        unknown = [symbol for symbol in left if mentions(gradient, [symbol])]
        line = linear_in(gradient, unknown[0]) if len(unknown) == 1 else None
        if line and line.slope.is_number and {*line.indices} >= {*free_indices(gradient)}:
            found.append(Assignment(line.entry, substitute(line.root, known)))
            known |= assignment(line.entry, found[-1].value)
            left.remove(unknown[0])
    return () if left else tuple(found)
