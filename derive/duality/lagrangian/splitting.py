"""Give a new variable to each argument that couples variables, and a multiplier to each constraint.

Afterwards each variable stands in squares only, or in one atom, so it can be minimised alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from sympy import Add, Expr, Symbol

from derive.algebra import (
    Delta,
    Entry,
    Index,
    Relation,
    free_indices,
    fresh_index,
    is_matrix_inequality,
    is_symmetric_in,
    mentions,
    reindex,
    symbols,
    total,
    walk,
)
from derive.atoms import DECREASING, Form, QuadraticForm, Scope, Square, Term, analyse, definiteness
from derive.atoms.spectral import Spectral
from derive.duality.convexity import scope_of
from derive.duality.dual_problem.assembly import open_domains
from derive.duality.dual_problem.drafts import key_of
from derive.duality.lagrangian.cones import dualised
from derive.duality.linear import Linear, linear_in
from derive.duality.naming import (
    ARGUMENTS,
    MATRIX_ARGUMENTS,
    MATRIX_MULTIPLIERS,
    MULTIPLIERS,
    Namer,
)
from derive.duality.results import Assignment, Constraint, Split
from derive.problem import Problem, Spelling

Arguments = Literal["none", "coupling", "all"]


def on_one_entry(operand: Expr, scope: Scope) -> Linear | None:
    """The operand as a x_j + d, for one variable x and data a != 0 and d; else None."""
    unknowns = symbols(operand) & scope.unknowns
    found = linear_in(operand, *unknowns) if len(unknowns) == 1 else None
    return found if found and scope.facts.nonzero(found.slope) else None


@dataclass
class _Row:
    """The objective, with no relation, or a constraint."""

    form: Form
    relation: Relation | None = None
    defines: Assignment | None = None
    changed: bool = False
    is_matrix: bool = False  # it ties the argument of a function of a matrix


def split(problem: Problem, objective: Form, forms: Sequence[Form], which: Arguments) -> Split:
    """The problem with new variables, and a multiplier for each constraint.

    `which` arguments get a new variable. Squares keep theirs even under "all".
    """
    pairs = zip(forms, problem.constraints, strict=True)
    rows = [
        _Row(objective),
        *(_Row(Form(Add()) if is_matrix_inequality(c) else f, c) for f, c in pairs),
    ]
    domains = open_domains(objective, problem.facts)
    implied = [
        c
        for c in filter(is_matrix_inequality, problem.constraints)
        if key_of(c, problem.facts) in domains
    ]
    namer = Namer(problem)
    if which != "none":
        _Splitter(namer, rows, which).run(len(problem.constraints) > len(implied))
    constraints, cones, relations = [], [], []
    given = iter(problem.notation.multipliers)
    for row in rows[1:]:
        assert row.relation
        relation = (
            replace(row.relation, left=row.form.expr, op="<=", right=Add())
            if row.changed
            else row.relation
        )
        spelling = next(given, None)
        relations.append(relation)
        if not is_matrix_inequality(relation):
            multiplier = _multiplier(row, relation, spelling, namer)
            constraints.append(Constraint(relation, row.form, multiplier, row.defines))
        elif relation not in implied:
            cone, blocks = dualised(relation, spelling, namer)
            cones.append(cone)
            constraints += blocks
    whole = replace(
        namer.problem,
        objective=problem.sign * rows[0].form.expr if rows[0].changed else problem.objective,
        constraints=tuple(relations),
    )
    return Split(whole, rows[0].form, tuple(constraints), tuple(cones), tuple(implied))


def _multiplier(row: _Row, relation: Relation, given: Spelling | None, namer: Namer) -> Expr:
    """A symmetric constraint on a symmetric variable needs only a symmetric multiplier."""
    problem, indices = namer.problem, relation.indices
    is_symmetric = mentions(relation.residual, problem.facts.symmetric & problem.unknowns)
    is_symmetric = is_symmetric and is_symmetric_in(relation.residual, indices, problem.facts)
    if is_symmetric or row.is_matrix:
        spelling = given or namer.free(MATRIX_MULTIPLIERS)
        return namer.add_matrix(spelling, "multiplier", indices, is_symmetric)
    return namer.add(given or namer.free(MULTIPLIERS), "multiplier", indices)


class _Splitter:
    def __init__(self, namer: Namer, rows: list[_Row], which: Arguments) -> None:
        self.namer, self.rows, self.which = namer, rows, which
        self.scope = scope_of(namer.problem)
        self.owners: dict[Symbol, str] = {}  # what each variable already stands in

    def run(self, is_constrained: bool) -> None:
        kept, given = self.claims(self.rows), len(self.rows)
        if (
            not is_constrained
            and len(kept) == len(self.rows[0].form.terms)
            and not self.stays(kept)
        ):
            kept = kept[:-1]  # a dual needs a multiplier
        for position, row in enumerate(self.rows):  # grows as it goes
            kept += self.claims([row] if position >= given else [])
            terms = [t if any(t is k for k in kept) else self.split(t, row) for t in row.form.terms]
            row.form = replace(row.form, terms=tuple(terms))

    def stays(self, terms: list[Term]) -> bool:
        atoms = [term.atom for term in terms if isinstance(term.atom, QuadraticForm)]
        return any(definiteness(atom.matrix, self.scope.facts) != "definite" for atom in atoms)

    def claims(self, rows: Sequence[_Row]) -> list[Term]:
        """The terms that keep their variable: quadratic ones have the first choice."""
        pairs = [(term, row) for row in rows for term in row.form.terms]
        pairs.sort(key=lambda pair: (_kind(*pair) != "form", _kind(*pair) != "squares"))
        return [term for term, row in pairs if self.claim(term, row)]

    def claim(self, term: Term, row: _Row) -> bool:
        atom, kind = term.atom, _kind(term, row)
        linear = on_one_entry(atom.u, self.scope) if len(atom.operands) == 1 else None
        if linear is None or (self.which == "all" and kind == "one"):
            return False
        if isinstance(atom, QuadraticForm):
            is_definite = definiteness(atom.matrix, self.scope.facts) == "definite"
            if (
                (atom.outer and (row.relation or not self.is_shifted(linear.entry)))
                or not linear.slope.is_number
                or linear.indices[-1:] != atom.inner[:1]
                or {*linear.indices[:-1]} != {*atom.outer}
                or (row.relation and not is_definite)
            ):
                return False
        elif kind != "squares" and {*linear.indices} != {*atom.outer, *atom.inner}:
            return False
        (variable,) = symbols(linear.entry)
        if variable in self.scope.facts.symmetric and not self.keeps_symmetry(
            term, row, linear.indices
        ):
            return False
        owner = self.owners.get(variable)
        self.owners.setdefault(variable, kind)
        joins_form = owner == "form" and kind != "one" and not row.relation
        return owner is None or joins_form or owner == kind == "squares"

    def is_shifted(self, entry: Expr) -> bool:
        """Whether it stands in a constraint that ties neighbours together, as dynamics do."""
        residuals = (row.relation.residual for row in self.rows if row.relation)
        return any(each.has(Delta) and mentions(each, symbols(entry)) for each in residuals)

    def keeps_symmetry(self, term: Term, row: _Row, indices: tuple[Index, ...]) -> bool:
        """Whether the term treats a matrix as its transpose. Then a symmetric one minimises it."""
        atom, pair = term.atom, set(indices[-2:])
        if atom.operands[1:] or len(pair & set(atom.inner)) == 1:
            return False
        if row.relation and pair & set(row.relation.indices):
            return False  # the multiplier weighs the entries, and need not be symmetric
        parts = (term.weight, atom.u, *atom.parameters)
        return all(is_symmetric_in(part, indices, self.scope.facts) for part in parts)

    def split(self, term: Term, row: _Row) -> Term:
        row.changed = True
        is_family = (
            isinstance(term.atom, QuadraticForm) and bool(term.atom.outer) and not row.relation
        )
        if (
            isinstance(term.atom, QuadraticForm)
            and not is_family
            and (term.atom.outer or self.stays([term]))
        ):
            term = term.atom.as_squares(term)
        if is_family or term.atom.symmetric or isinstance(term.atom, Spectral):
            term = _with_letters(term)
        atom = term.atom
        order = (*(row.relation.indices if row.relation else ()), *term.indices, *atom.inner)
        operands = []
        for k, operand in enumerate(atom.operands):
            own = {*atom.outer, *free_indices(operand)}
            indices = tuple(sorted((i for i in order if i in own), key=lambda i: not i.name))
            entries = (e.indices for e in walk(operand) if isinstance(e, Entry))
            if not any(i.name for i in indices):  # a matrix faces the way that its terms do
                indices = next(
                    (e for e in entries if len(e) == len(indices) and {*e} == {*indices}), indices
                )
            is_symmetric = k in atom.symmetric or (
                mentions(operand, self.scope.facts.symmetric & self.scope.unknowns)
                and self.keeps_symmetry(term, row, indices)
            )
            is_matrix = k in atom.symmetric or isinstance(atom, Spectral)
            if is_matrix:
                indices = (*(i for i in order if i in atom.outer), *atom.inner)
            if is_family or (atom.symmetric and not is_matrix and atom.inner_of(operand)):
                indices = (*(i for i in order if i in atom.outer), atom.inner[0])
            if is_matrix or is_symmetric:
                spelling = self.namer.free(MATRIX_ARGUMENTS)
                new = self.namer.add_matrix(spelling, "variable", indices, is_symmetric)
            else:
                new = self.namer.add(self.namer.free(ARGUMENTS), "variable", indices)
            self.tie(new, operand, atom.facing(k, self.scope), is_matrix)
            operands.append(new)
        return replace(term, atom=atom.on(*operands))

    def tie(self, new: Expr, operand: Expr, direction: int, is_matrix: bool) -> None:
        """The tie faces the way that makes its multiplier positive."""
        (symbol,) = symbols(new)
        problem = self.namer.problem
        self.namer.problem = replace(problem, variables=(*problem.variables, symbol.name))
        self.scope = scope_of(self.namer.problem)
        op = "=" if self.scope.affine(operand) else "<="
        left, right = (new, operand) if direction == DECREASING else (operand, new)
        relation = Relation(left, op, right, new.args[1:])
        form = analyse(relation.residual, self.scope)
        self.rows.append(_Row(form, relation, Assignment(new, operand), is_matrix=is_matrix))


def _with_letters(term: Term) -> Term:
    """With indices that show, so that a new variable is a family too."""
    named = {i: fresh_index(i.range, i.name or "k") for i in term.indices}
    atom = term.atom.on(*(reindex(u, named) for u in term.atom.operands))
    atom = replace(atom, parameters=tuple(reindex(p, named) for p in atom.parameters))
    return Term(reindex(term.weight, named), atom, (*named.values(),), term.origin)


def _kind(term: Term, row: _Row) -> str:
    if isinstance(term.atom, QuadraticForm):
        return "one" if row.relation else "form"
    return "squares" if isinstance(term.atom, Square) else "one"


def lagrangian_of(split: Split) -> Expr:
    """The Lagrangian, in the problem's own sense."""
    terms = (total(c.multiplier * c.relation.residual, *c.indices) for c in split.constraints)
    return Add(split.problem.objective, *(split.problem.sign * term for term in terms))
