"""The dual as a problem of its own."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from sympy import Add, Expr, S, Tuple

from derive.algebra import Apply, Facts, Index, Over, Relation, base_of, mostly_negative, symbols
from derive.atoms import Form, Scope, analyse
from derive.duality.dual_problem.drafts import Draft, key_of, pruned
from derive.duality.linear import indices_of, neat
from derive.duality.minimisation.elimination import Elimination
from derive.duality.results import Split
from derive.errors import InputError
from derive.problem import Problem


def first_draft(split: Split, found: Elimination) -> Draft:
    """The unsimplified dual: the dual function, its domain and the multipliers' signs."""
    problem = split.problem
    staying = [block.entry for block in found.blocks if block.kind == "stays"]
    multipliers = [problem.entry(constraint.name) for constraint in split.constraints]
    pairs = zip(multipliers, split.constraints, strict=True)
    signs = [Relation(m, ">=", S.Zero, indices_of(m)) for m, c in pairs if c.is_signed]
    signs += [cone.dual for cone in split.cones]
    conditions = [condition for block in found.blocks for condition in block.conditions]
    for block in found.blocks:
        for condition in block.conditions:
            residual = problem.facts.interval(condition.residual)
            if residual.positive or (condition.op == "=" and residual.excludes_zero):
                message = f"the problem is unbounded for all data: nothing holds {block.name} back"
                raise InputError(message, problem.span, "Is a constraint or a term missing?")
    return pruned(
        Draft(found.value, (*conditions, *signs), (*staying, *multipliers), problem.facts)
    )


def as_problem(draft: Draft, primal: Problem, divisors: Iterable[Expr] = ()) -> Problem:
    """The draft as a `Problem` of the opposite sense, with only the symbols and facts it needs."""
    names = [base_of(entry).name for entry in draft.entries]

    def place(relation: Relation) -> tuple[int, int, bool]:
        subject = getattr(base_of(relation.left), "name", "")
        if relation.op == "=" or subject not in names:
            return int(relation.op != "="), 0, False
        return 2, names.index(subject), relation.op == "<="

    constraints = tuple(sorted(map(_two_sided, draft.constraints), key=place))
    objective = draft.value if primal.sense == "min" else neat(-draft.value, draft.scope)
    problem = replace(
        primal,
        sense="max" if primal.sense == "min" else "min",
        objective=objective,
        constraints=constraints,
        assumptions=(*primal.assumptions, *(Relation(d.as_coeff_Mul()[1], ">") for d in divisors)),
        notation=replace(primal.notation, multipliers=(), term_order={}),
        objective_name=None,
        tag="",
        span=None,
        places=(),
        warnings=(),
    )
    return restricted(problem, names)


def without_implied(dual: Problem) -> Problem:
    """Without the constraints that only repeat the open domain of a function in the objective."""
    bounds = open_domains(analyse(dual.objective, Scope(dual.unknowns, dual.facts)), dual.facts)
    kept = (c for c in dual.constraints if key_of(c, dual.facts) not in bounds)
    return replace(dual, constraints=tuple(kept))


def open_domains(form: Form, facts: Facts) -> set[tuple[bool, Expr]]:
    """The keys of the inequalities without which a logarithm has no value."""
    terms = (t for t in form.terms if facts.nonzero(t.weight) and not t.weight.has(Over))
    atoms = (t.atom for t in terms if t.atom.primitive in ("neg_log", "neg_log_det"))
    return {key_of(relation, facts) for atom in atoms for relation in atom.domain()}


def _two_sided(relation: Relation) -> Relation:
    """a - b >= 0 as b <= a."""
    terms = Add.make_args(relation.residual)
    below = Add(*(term for term in terms if not mostly_negative(term)))
    if relation.right != 0 or below == 0 or below == relation.residual:
        return relation
    return replace(
        relation, left=below, op=relation.op.replace(">", "<"), right=below - relation.residual
    )


def restricted(problem: Problem, variables: Iterable[str]) -> Problem:
    """Without the symbols and assumptions that its formulas do not mention."""
    whole = Tuple(problem.objective, *(Tuple(c.left, c.right) for c in problem.constraints))
    used = {symbol.name for symbol in symbols(whole)}
    used |= {call.name for call in whole.atoms(Apply)}
    ranges = {index.range for index in whole.atoms(Index)}
    used |= {
        q.name for q in problem.having("data") if q.encoding == "lengths" and q.target in ranges
    }
    used |= {s.name for each in ranges for s in Tuple(each.first, each.last).free_symbols}
    return replace(
        problem,
        variables=tuple(name for name in variables if name in used),
        quantities={name: q for name, q in problem.quantities.items() if name in used},
        assumptions=tuple(
            a for a in problem.assumptions if {s.name for s in symbols(a.residual)} <= used
        ),
    )
