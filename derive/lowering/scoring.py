"""The decision function where each row has several scores: one for each class, or each task."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Add, Expr, Mul, Symbol

from derive.algebra import (
    Entry,
    assignment,
    equal,
    mentions,
    monomials,
    substitute,
    total,
    uses,
)
from derive.atoms import NoAtom, analyse
from derive.duality.convexity import scope_of
from derive.duality.results import Derivation, Score
from derive.problem import Problem, Quantity


def score_of(derivation: Derivation) -> Score | None:
    """The derivation's own score, or else the products of a row with a matrix of weights."""
    problem = derivation.problem
    if derivation.score or problem.kernel:
        return derivation.score
    matrices = [q for q in problem.quantities.values() if len(q.axes) == 2 and not q.structure]
    found = [
        score
        for data in matrices
        if data.role == "data" and not data.encoding and data.axes[0] != data.axes[1]
        for weights in matrices
        if weights.name in problem.variables and weights.axes.count(data.axes[1]) == 1
        if data.axes[0] not in weights.axes and (score := _scores(problem, data, weights))
    ]
    return found[0] if len(found) == 1 else None


def affine_parts(expr: Expr, problem: Problem) -> Iterator[Expr]:
    """What is left of an expression beside its atoms, and within them."""
    form = analyse(expr, scope_of(problem))
    yield form.affine
    for term in form.terms:
        yield from (term.weight, *term.atom.parameters)
        for operand in term.atom.operands:
            yield from affine_parts(operand, problem)


def _scores(problem: Problem, data: Quantity, weights: Quantity) -> Score | None:
    try:
        wholes = (problem.objective, *(each.residual for each in problem.constraints))
        parts = [p for w in wholes for p in affine_parts(w, problem) if mentions(p, [data.symbol])]
    except NoAtom:
        return None
    terms = [term for part in parts for term in monomials(part, problem.facts)]
    terms = [term for term in terms if mentions(term.product, [data.symbol])]
    for term in terms:
        factors = Mul.make_args(term.product)
        own, *others = (f for f in factors if mentions(f, [data.symbol]))
        if others or not isinstance(own, Entry) or own.indices[1] not in term.bound:
            return None
        partners = [f for f in factors if f != own and uses(f, own.indices[1:])]
        if [f.base if isinstance(f, Entry) else f for f in partners] != [weights.symbol]:
            return None
    row, column = (index.fresh() for index in problem.indices(data.name))
    (task,) = (
        index.fresh() for index in problem.indices(weights.name) if index.range != column.range
    )
    weight = Entry(weights.symbol, *(column if a == column.range else task for a in weights.axes))
    entry, shift = Entry(data.symbol, row, column), Entry(Symbol("(shift)"), column)
    offsets = []
    # An offset is a vector that can make up for a shift of all the rows.
    for name in (
        name for name in problem.variables if problem.quantities[name].axes == (task.range,)
    ):
        offset = Entry(Symbol(name), task)
        for sign in 1, -1:
            change = assignment(offset, offset - sign * total(shift * weight, column))
            change |= assignment(entry, entry + shift)
            if all(equal(substitute(part, change), part, problem.facts) for part in parts):
                offsets.append(sign * offset)
    value = Add(total(entry * weight, column), *offsets[:1])
    return Score(data.name, row, value) if terms else None
