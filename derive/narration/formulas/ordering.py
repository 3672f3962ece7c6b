"""The order of terms and factors, which SymPy does not keep."""

from collections.abc import Sequence

from sympy import Add, Basic, Expr, Symbol, default_sort_key, log

from derive.algebra import Entry, Index, Over, Sign, Sum, free_indices, mentions, symbols, walk
from derive.narration.formulas.pieces import Piece, Precedence
from derive.narration.formulas.spelling import quantity_of
from derive.problem import Problem

_ROLES = ("multiplier", "data", "size", "function", "set", "cone", "variable")
_NONLINEAR = 3


def is_negative(term: Expr) -> bool:
    return bool(term.as_coeff_Mul()[0] < 0)


def terms_in_order(problem: Problem, expr: Expr) -> list[Expr]:
    """The terms in the author's order; else positive ones first, and linear before quadratic."""
    terms = sorted(Add.make_args(expr), key=lambda term: _term_key(problem, term))
    if _only_counts(problem, expr):
        return sorted(terms, key=lambda term: (is_negative(term), term.is_number))
    typed = problem.notation.ordered(expr)
    if typed:
        order = list(map(symbols, typed))
        terms.sort(key=lambda term: order.index(symbols(term)))
        # The order ignores signs, so it may be that of the negated sum.
        keep = expr == problem.objective or not is_negative(terms[0])
        return terms if keep else sorted(terms, key=is_negative)
    roles = {quantity_of(problem, symbol.name).role for symbol in symbols(expr)}
    if not {"variable", "multiplier"} <= roles:
        return terms
    # As in a Lagrangian: the objective's terms, then those of each constraint in turn.
    objective = _of_objective(problem, terms) if expr != problem.objective else []
    terms.sort(key=lambda term: _lagrangian_key(problem, term, objective))
    lead = next((term for term in terms if not is_negative(term)), terms[0])
    return terms if terms[0] in objective else [lead, *(term for term in terms if term != lead)]


def _of_objective(problem: Problem, terms: list[Expr]) -> list[Expr]:
    """Those of the terms that the objective has, in its order."""
    shared = set(terms).intersection(Add.make_args(problem.objective))
    if len(shared) < 2:
        return list(shared)
    return [term for term in terms_in_order(problem, problem.objective) if term in shared]


def symbols_in_role(problem: Problem, expr: Basic, *roles: str) -> frozenset[Symbol]:
    return frozenset(s for s in symbols(expr) if quantity_of(problem, s.name).role in roles)


def _only_counts(problem: Problem, expr: Expr) -> bool:
    return all(quantity_of(problem, symbol.name).role == "size" for symbol in symbols(expr))


def _term_key(problem: Problem, term: Expr) -> tuple:
    varying = symbols_in_role(problem, term, "variable", "multiplier")
    ranks = _ranks(problem, varying), _ranks(problem, symbols(term))
    return (
        is_negative(term),
        _degree(term, varying),
        ranks,
        sum(1 for _ in walk(term)),
        default_sort_key(term),
    )


def _lagrangian_key(problem: Problem, term: Expr, objective: list[Expr]) -> tuple:
    multipliers = symbols_in_role(problem, term, "multiplier")
    place = objective.index(term) if term in objective else len(objective)
    constant = not symbols_in_role(problem, term, "variable")
    return _ranks(problem, multipliers), place, constant


def _ranks(problem: Problem, found: frozenset[Symbol]) -> list[int]:
    """Where the symbols stand among the problem's."""
    names = [*problem.variables, *problem.quantities]
    return sorted(names.index(s.name) if s.name in names else -1 for s in found)


def _degree(expr: Basic, varying: frozenset[Symbol]) -> int:
    if not mentions(expr, varying):
        return 0
    if isinstance(expr, Symbol | Entry):
        return 1
    if isinstance(expr, Sum | Over):
        return _degree(expr.body, varying)
    if expr.is_Add or expr.is_Mul:
        degrees = [_degree(arg, varying) for arg in expr.args]
        return max(degrees) if expr.is_Add else sum(degrees)
    return 2 * _degree(expr.base, varying) if expr.is_Pow and expr.exp == 2 else _NONLINEAR


def factor_key(problem: Problem, indices: Sequence[Index], factor: Expr, piece: Piece) -> tuple:
    """The key by which the factors of a product are sorted.

    Symbols, then brackets, then functions and sums: C α_i y_i (1 − ξ_i) log α_i.
    """
    base = factor.base if factor.is_Pow else factor
    simple = isinstance(base, Symbol | Entry)
    kind = 0 if simple or base.is_number else 1 if base.is_Add else 3 if base.func is log else 2
    roles = [_ROLES.index(quantity_of(problem, s.name).role) for s in symbols(factor)]
    parameter = not free_indices(factor) and kind < 2 and set(roles) <= {1, 2}
    places = [indices.index(i) for i in free_indices(factor) if i in indices]
    ranks = _ranks(problem, symbols(factor))
    order = (
        not parameter,
        kind,
        not isinstance(base, Sign),
        bool(places),
        min(roles, default=0),
        ranks,
        places,
    )
    return piece.level == Precedence.OPEN, order, default_sort_key(factor)


def comes_first(problem: Problem, one: Expr, other: Expr, indices: Sequence[Index]) -> bool:
    """Which vector of an inner product is the transposed one: w^T x_i, c^T x, x^T (Q x)."""

    def roles(expr: Expr) -> set[str]:
        return {quantity_of(problem, symbol.name).role for symbol in symbols(expr)}

    def key(vector: Expr) -> tuple:
        shown = [indices.index(i) for i in free_indices(vector) if i in indices]
        fixed = roles(vector) <= {"data"}
        typed = isinstance(vector, Entry) and vector.base.name in problem.notation.leading
        weighs = roles(vector) == {"multiplier"} and "variable" in roles(one * other)
        return isinstance(vector, Sum), vector.is_Add, not weighs, not typed, shown, not fixed

    return key(one) <= key(other)


def as_in_entries(expr: Basic, indices: Sequence[Index]) -> tuple[Index, ...]:
    """The indices in the order in which an entry such as c_ij has them, if one has just these."""
    orders = (entry.indices for entry in sorted(expr.atoms(Entry), key=str))
    same = (order for order in orders if len(order) == len(indices) and set(order) == set(indices))
    return next(same, tuple(indices))
