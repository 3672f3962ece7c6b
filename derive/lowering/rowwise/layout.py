"""Sort a split problem into weights, scalars, and what belongs to one row of the data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count

from sympy import Add, Expr, S, Symbol

from derive.algebra import (
    Entry,
    Index,
    assignment,
    base_of,
    canonical,
    derivative,
    free_indices,
    mentions,
    reindex,
    substitute,
    symbols,
    total,
    uses,
    walk,
)
from derive.atoms import Form, Scope, Square, Term
from derive.duality.linear import resummed
from derive.duality.results import Assignment, Constraint, Derivation
from derive.lowering.algorithms import NotApplicable
from derive.problem import Problem


@dataclass(frozen=True)
class Layout:
    """A problem whose rows meet only in one vector of weights and in a few scalars.

    `row_terms` and `row_constraints` hold for the free index `row`. `penalties` and `bounds` each
    concern one scalar, or the weight with the free index `column`.
    """

    problem: Problem
    row: Index
    weight: Entry
    scalars: tuple[Symbol, ...]
    row_variables: tuple[Entry, ...]
    affine: Expr
    row_terms: tuple[Term, ...] = ()
    row_constraints: tuple[Constraint, ...] = ()
    penalties: tuple[Term, ...] = ()
    bounds: tuple[Constraint, ...] = ()
    copies: tuple[tuple[Constraint, Term], ...] = ()  # a penalty's own copy of its variable
    shift: Assignment | None = None  # a scalar of the problem, from the one that replaces it here

    @property
    def column(self) -> Index:
        return self.weight.indices[0]

    @property
    def coefficients(self) -> tuple[Expr, ...]:
        return self.weight, *self.scalars

    @property
    def scope(self) -> Scope:
        return Scope(self.problem.unknowns, self.problem.facts)

    def slope(self, expr: Expr, target: Expr) -> Expr:
        return canonical(derivative(expr, target), self.problem.facts)

    def without_sign_squares(self, expr: Expr) -> Expr:
        signs = (Entry(symbol, self.row) for symbol in self.problem.facts.signs)
        return expr.xreplace({each**2: S.One for each in signs})

    def among(self, expr: Expr, candidates: Iterable[Expr]) -> list[Expr]:
        return [each for each in candidates if mentions(expr, [base_of(each)])]

    def free_names(self, stem: str) -> Iterator[str]:
        """The stem, then stem_1, stem_2, ..., without the names that the problem uses."""
        names = (f"{stem}_{k}" if k else stem for k in count())
        return (name for name in names if name not in self.problem.quantities)


def with_values(expr: Expr, *pairs: tuple[Expr, Expr]) -> Expr:
    """`expr` with a value for each of these scalars or entries."""
    values = {k: v for pair in pairs for k, v in assignment(*pair).items()}
    return resummed(substitute(expr, values))


def at_zero(expr: Expr, targets: Iterable[Expr]) -> Expr:
    return with_values(expr, *((target, S.Zero) for target in targets))


def layout_of(derivation: Derivation) -> Layout:
    split = derivation.split
    problem = split.problem
    name, row = _weights_and_row(derivation)
    column = problem.indices(name)[0].fresh()
    copies = {
        c.defines.name: c for c in split.constraints if c.defines and _copies(problem, c, name)
    }
    others = [problem.quantities[each] for each in problem.variables if each not in (name, *copies)]
    if odd := [q.name for q in others if q.axes not in ((), (row.range,))]:
        raise NotApplicable(
            f"beside {name}, {odd[0]} is neither a number nor one number for each row"
        )
    layout = Layout(
        problem,
        row,
        Entry(Symbol(name), column),
        tuple(q.symbol for q in others if not q.axes),
        tuple(Entry(q.symbol, row) for q in others if q.axes),
        split.objective.affine,
    )
    for term in split.objective.terms:
        copy = next((c for each, c in copies.items() if mentions(term.expr, [Symbol(each)])), None)
        layout = _with_copy(layout, term, copy) if copy else _with_term(layout, term)
    if len(layout.copies) < len(copies):
        raise NotApplicable(f"a constraint on {name} or on a scalar is more than a sign")
    for constraint in split.constraints:
        if constraint not in copies.values():
            layout = _with_constraint(layout, constraint)
    return _without_shared_square(layout)


def _copies(problem: Problem, constraint: Constraint, weights: str) -> bool:
    """Whether this defines a new variable from one weight, or from one scalar."""
    value, outer = constraint.form.affine, constraint.relation.indices
    entries = [n for n in walk(value) if isinstance(n, Entry) and n.base in problem.unknowns]
    unknowns = symbols(value) & problem.unknowns
    aligned = all(each.indices == outer for each in entries)
    single = len({each.base for each in entries}) == 2 and Symbol(weights) in unknowns
    return constraint.is_equality and len(unknowns) == 2 and aligned and (single or not outer)


def _with_copy(layout: Layout, term: Term, copy: Constraint) -> Layout:
    assert copy.defines
    operands = (
        with_values(u, (copy.defines.target, copy.defines.value)) for u in term.atom.operands
    )
    layout = _with_term(layout, replace(term, atom=term.atom.on(*operands)))
    renamed = _moved(copy, dict.fromkeys(copy.relation.indices, layout.column))
    return replace(layout, copies=(*layout.copies, (renamed, layout.penalties[-1])))


def _weights_and_row(derivation: Derivation) -> tuple[str, Index]:
    """The vector that is summed over within each row's constraint or term."""
    split, found = derivation.split, {}
    places = [(c.form.expr, c.relation.indices) for c in split.constraints]
    places += [(term.atom.value(), term.atom.outer) for term in split.objective.terms]
    for expr, outer in places:
        entries = [node for node in walk(expr) if isinstance(node, Entry)]
        if len(outer) == 1 and any(len(each.indices) == 2 for each in entries):
            for each in entries:
                vector = each.base in split.problem.unknowns and len(each.indices) == 1
                if vector and each.indices != outer:
                    found[each.base.name, outer[0].range] = outer[0]
    if not found:
        raise NotApplicable(
            "no vector of variables enters through its products with the rows of a matrix"
        )
    if len(found) > 1:
        raise NotApplicable("the variables are coupled by more than the rows of one matrix")
    (((name, _), row),) = found.items()
    return name, row.fresh()


def _owner(layout: Layout, expr: Expr, outer: tuple[Index, ...]) -> Index | None:
    """The index of the rows or of the columns, by what `expr` is about. None for one scalar."""
    unknowns = symbols(expr) & layout.problem.unknowns
    entries = {n for n in walk(expr) if isinstance(n, Entry) and n.base in unknowns}
    if not outer and len(unknowns) == 1 and not entries:
        return None
    if unknowns == {layout.weight.base} and {each.indices for each in entries} == {outer}:
        return layout.column
    local = {each.indices for each in entries if each.base != layout.weight.base}
    if len(outer) == 1 and outer[0].range == layout.row.range and local <= {outer}:
        return layout.row
    names = " and ".join(sorted(map(str, unknowns)))
    raise NotApplicable(
        f"a term or constraint in {names} belongs neither to one row nor to one weight"
    )


def _renamed(term: Term, renaming: dict[Index, Index]) -> Term:
    operands, parameters = (
        tuple(reindex(part, renaming) for part in parts)
        for parts in (term.atom.operands, term.atom.parameters)
    )
    atom = replace(term.atom, operands=operands, parameters=parameters)
    return replace(term, weight=reindex(term.weight, renaming), atom=atom)


def _with_term(layout: Layout, term: Term) -> Layout:
    if term.atom.inner or not term.atom.has_conjugate:
        raise NotApplicable(f"the {term.atom.name} does not split into a term for each entry")
    outer = term.atom.outer
    owner = _owner(layout, term.atom.value(), outer)
    weight = total(term.weight, *(index for index in term.indices if index not in outer))
    term = _renamed(Term(weight, term.atom), {outer[0]: owner} if owner else {})
    if owner == layout.row:
        return replace(layout, row_terms=(*layout.row_terms, term))
    return replace(layout, penalties=(*layout.penalties, term))


def _moved(constraint: Constraint, renaming: dict[Index, Index]) -> Constraint:
    terms = tuple(_renamed(term, renaming) for term in constraint.form.terms)
    form = Form(reindex(constraint.form.affine, renaming), terms)
    return replace(constraint, form=form, multiplier=reindex(constraint.multiplier, renaming))


def _with_constraint(layout: Layout, constraint: Constraint) -> Layout:
    outer = constraint.relation.indices
    owner = _owner(layout, constraint.form.expr, outer)
    constraint = _moved(constraint, {outer[0]: owner} if owner else {})
    if owner == layout.row:
        return replace(layout, row_constraints=(*layout.row_constraints, constraint))
    return replace(layout, bounds=(*layout.bounds, constraint))


def _without_shared_square(layout: Layout) -> Layout:
    """Let a scalar take up the square that all rows share, as |a|^2 in |x_i - a|^2 <= s."""
    curved = [c for c in layout.row_constraints if any(term.indices for term in c.form.terms)]
    if not curved:
        return layout
    constraint, weight, facts = curved[0], layout.weight, layout.problem.facts
    expr = constraint.form.expr
    curvature = layout.slope(derivative(expr, weight), weight)
    others = [c.form.expr for c in layout.row_constraints if c is not constraint]
    others += [term.expr for term in layout.row_terms + layout.penalties]
    free = [
        scalar
        for scalar in layout.among(expr, layout.scalars)
        if not mentions(Add(*others), [scalar]) and layout.slope(expr, scalar).is_number
    ]
    square = total(curvature * weight**2 / 2, layout.column)
    rest = canonical(expr - square, facts)
    if curved[1:] or not free or uses(curvature, [layout.row]) or not layout.scope.affine(rest):
        raise NotApplicable(f"each row's constraint is curved in {weight.base}")
    scalar, rate = free[0], -layout.slope(expr, free[0])
    ridge = Term(layout.slope(layout.affine, scalar) * curvature / rate / 2, Square((weight,)))
    if not facts.nonnegative(ridge.weight) or free_indices(ridge.weight):
        raise NotApplicable(f"each row's constraint is curved in {weight.base}")
    straight = replace(constraint, form=Form(rest))
    return replace(
        layout,
        row_constraints=tuple(straight if c is constraint else c for c in layout.row_constraints),
        penalties=(*layout.penalties, ridge),
        shift=Assignment(scalar, scalar + square / rate),
    )


def definitions_of(layout: Layout, curved: bool) -> dict[Entry, Constraint]:
    """The row variables that an equality determines, or if `curved`, any definition."""
    found: dict[Entry, Constraint] = {}
    for constraint in sorted(layout.row_constraints, key=lambda each: not each.defines):
        if not (constraint.is_equality or (curved and constraint.defines)):
            continue
        candidates = [
            variable
            for variable in layout.among(constraint.form.affine, layout.row_variables)
            if variable not in found
            and layout.problem.facts.nonzero(layout.slope(constraint.form.affine, variable))
            and (not constraint.defines or constraint.defines.name == variable.base.name)
        ]
        if candidates:
            found[candidates[0]] = constraint
    return _in_order(layout, found)


def _in_order(layout: Layout, found: dict[Entry, Constraint]) -> dict[Entry, Constraint]:
    """Each definition after those that it uses."""
    ordered: dict[Entry, Constraint] = {}
    while left := [variable for variable in found if variable not in ordered]:
        ready = [v for v in left if layout.among(found[v].form.expr, left) == [v]]
        if not ready:
            raise NotApplicable("the equalities of a row determine its variables only together")
        ordered |= {variable: found[variable] for variable in ready}
    return ordered
