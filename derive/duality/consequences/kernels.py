"""How the rows of the data matrix enter: by one score each, and by inner products only."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sympy import Add, Basic, Expr, Mul, Symbol, Tuple

from derive.algebra import (
    Entry,
    Index,
    Over,
    Range,
    Sum,
    assignment,
    canonical,
    derivative,
    equal,
    free_indices,
    mentions,
    rebuild,
    reindex,
    substitute,
    symbols,
    tidy,
    total,
    uses,
    walk,
)
from derive.atoms import NoAtom, Scope, analyse
from derive.duality.convexity import scope_of
from derive.duality.linear import indices_of, linear_in
from derive.duality.results import Assignment, KernelForm, Score
from derive.problem import Problem, Quantity

SCORE = Symbol("(score)")


def data_matrix(problem: Problem) -> Quantity | None:
    """The matrix whose rows are samples: the one that a variable multiplies, or else the x."""
    if mapped := [q for q in problem.having("data") if q.feature_map and len(q.axes) == 2]:
        return mapped[0] if len(mapped) == 1 else None
    axes = {axis for name in problem.variables for axis in problem.quantities[name].axes}
    matrices = [
        q
        for q in problem.having("data")
        if len(q.axes) == 2 and q.axes[0] != q.axes[1] and q.axes[1] in axes and not q.encoding
    ]
    named = [q for q in matrices if q.spelling.letter in ("x", "X")]
    is_linear = scope_of(problem).affine(problem.objective)
    by_rows = [q for q in matrices if q.shown == 1 and not is_linear]
    found = named or by_rows or [q for q in matrices if mentions(problem.objective, [q.symbol])]
    samples = [q for q in problem.having("data") if q.name == "x" and q.shown == 1 and q.axes[1:]]
    found = found or samples  # as in a dual, which has no weights
    return found[0] if len(found) == 1 else None


def _scored(expr: Basic, data: Symbol, cores: list[Over]) -> Expr:
    """With a stand-in for each sum along one row of the data. `cores` gathers those sums."""
    if isinstance(expr, Sum) and len(free_indices(expr)) == 1:
        rows = [
            node.indices for node in walk(expr) if isinstance(node, Entry) and node.base == data
        ]
        if rows and all(row == (*free_indices(expr), *expr.indices) for row in rows):
            cores.append(Over(expr, *free_indices(expr)))
            return Entry(SCORE, *free_indices(expr))
    return rebuild(expr, lambda arg: _scored(arg, data, cores))


def _pieces(problem: Problem) -> list[Expr]:
    return [problem.objective, *(constraint.residual for constraint in problem.constraints)]


def score_of(problem: Problem, data: Quantity) -> Score | None:
    """The one number through which each row of `data` enters the problem, if there is one."""
    cores: list[Over] = []
    pieces = [_scored(piece, data.symbol, cores) for piece in _pieces(problem)]
    is_one = len({canonical(core, problem.facts) for core in cores}) == 1
    if (
        not is_one
        or mentions(Tuple(*pieces), [data.symbol])
        or not mentions(cores[0], problem.unknowns)
    ):
        return None
    others = [problem.quantities[s.name] for s in symbols(cores[0]) - {data.symbol}]
    if any(q.name not in problem.variables or data.axes[0] in q.axes for q in others):
        return None  # a new row would need more than its own entries
    scope = Scope(problem.unknowns | {SCORE}, problem.facts)
    places = [u for piece in pieces for u in _affine_parts(piece, scope) if linear_in(u, SCORE)]
    row = problem.indices(data.name)[0]
    value = reindex(cores[0].body, {cores[0].indices[0]: row})
    for name in problem.variables:  # an offset goes with the score wherever that stands
        ratios = {_ratio(place, Symbol(name), problem) for place in places}
        if not problem.quantities[name].axes and ratios in ({1}, {-1}):
            value += ratios.pop() * Symbol(name)
    return Score(data.name, row, value)


def _affine_parts(expr: Expr, scope: Scope) -> Iterator[Expr]:
    try:
        form = analyse(expr, scope)
    except NoAtom:
        return
    yield form.affine
    for operand in (u for term in form.terms for u in term.atom.operands):
        yield from _affine_parts(operand, scope)


def _ratio(place: Expr, offset: Symbol, problem: Problem) -> Expr | None:
    score, other = linear_in(place, SCORE), linear_in(place, offset)
    return canonical(other.slope / score.slope, problem.facts) if score and other else None


def _in_pairs(expr: Expr, features: Range, problem: Problem) -> bool:
    """Whether each index on the feature axis is summed, and joins exactly two entries."""
    expr = canonical(expr, problem.facts)
    if any(i.range == features for i in free_indices(expr)) or mentions(
        expr, features.size.free_symbols
    ):
        return False
    for node in (
        n for n in walk(expr) if isinstance(n, Expr) and n.args and isinstance(n.args[0], Over)
    ):
        for index in (i for i in node.args[0].indices if i.range == features):
            powers = [f.as_base_exp() for f in Mul.make_args(node.args[0].body) if uses(f, [index])]
            is_plain = all(
                isinstance(base, Entry) and base.indices.count(index) == 1 for base, _ in powers
            )
            if (
                not isinstance(node, Sum)
                or not is_plain
                or sorted(p for _, p in powers) not in ([2], [1, 1])
            ):
                return False
    return True


def kernel_form(
    problem: Problem,
    dual: Problem,
    recovery: Sequence[Assignment],
    score: Score | None,
    data: Quantity,
) -> KernelForm | Expr:
    """The kernel form, or the term that prevents it."""
    features, row = data.axes[1], problem.indices(data.name)[0]
    others = [q.symbol for q in problem.having("data") if features in q.axes and q != data]
    has_weights = any(features in problem.quantities[name].axes for name in problem.variables)
    for owner in (problem, dual) if has_weights else (problem,):
        held = [Symbol(name) for name in dual.variables if features in dual.quantities[name].axes]
        forbidden = others + held if owner is dual else others
        for term in (t for piece in _pieces(owner) for t in Add.make_args(piece)):
            if not _in_pairs(term, features, owner) or mentions(term, forbidden):
                return term
    expansions, weights = [], {}
    for name in (name for name in problem.variables if features in problem.quantities[name].axes):
        formula = next((each for each in recovery if each.name == name), None)
        weight = _weight(formula, data, row.fresh(), problem) if formula else None
        if formula is None or weight is None:  # as under a norm that is not squared
            return KernelForm(data.name, row, (), {})
        expansions.append(formula)
        weights[name] = reindex(weight.body, {weight.indices[0]: row})
    values = {
        s: v for formula in expansions for s, v in assignment(formula.target, formula.value).items()
    }
    decision = substitute(score.value, values) if score else None
    return KernelForm(data.name, row, tuple(expansions), weights, decision)


def _weight(formula: Assignment, data: Quantity, row: Index, problem: Problem) -> Over | None:
    """The c_i of w_j = sum_i c_i x_ij."""
    (column,) = (i for i in indices_of(formula.target) if i.range == data.axes[1])
    entry = Entry(data.symbol, row, column)
    weight = tidy(derivative(formula.value, entry), (), problem.facts)
    holds = not uses(weight, [column]) and equal(
        formula.value, total(weight * entry, row), problem.facts
    )
    return Over(weight, row) if holds else None
