"""Sums against Kronecker's delta as shifted subscripts, with the boundary terms set apart.

The derivative of sum_t mu_t x_(t+1) by x_s is sum_t delta(t + 1, s) mu_t. That is mu_(s-1), but
only where s - 1 lies in the range of t. So the ends of the range of s are written out one by one.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sympy import Add, Basic, Expr, Mul, S

from derive.algebra import (
    Delta,
    Entry,
    Index,
    MatrixPower,
    Over,
    Range,
    Relation,
    Sum,
    at,
    free_indices,
    fresh_index,
    nested,
    opened,
    rebuild,
    split_factors,
    uses,
    walk,
)
from derive.narration.formulas import sets
from derive.narration.formulas.reductions import solved, stays_in_range
from derive.problem import Problem

MOST_ENDS = 3  # boundary terms at each end


@dataclass(frozen=True)
class Subrange:
    """One value, `offset` from a range's start (end = 1) or end (-1); or an index between."""

    value: Expr
    end: int = 0
    offset: int = 0


def resolved(problem: Problem, expr: Basic) -> Expr:
    """With each delta beside the sum that it picks from, and the ends of sums set apart."""
    return _peeled(problem, _regrouped(problem, expr))


def stretches(problem: Problem, expr: Basic, index: Index) -> list[Subrange]:
    """The parts of the range on each of which `expr` has one formula; none if that is all of it."""
    front, back = _margins(problem, expr, index)
    first, last = index.range.first, index.range.last
    if not (front or back):
        return []
    between = fresh_index(Range(first + front, last - back), index.name)
    return [
        *(Subrange(first + k, 1, k) for k in range(front)),
        Subrange(between),
        *(Subrange(last - k, -1, k) for k in reversed(range(back))),
    ]


def on(expr: Basic, index: Index, stretch: Subrange) -> Expr:
    """The expression where the index lies in the stretch."""
    if not uses(expr, [index]):
        return expr
    if expr == index:
        return stretch.value
    if isinstance(expr, Entry):
        return Sum(Over(sets.Pick(stretch.value, index) * expr, index))
    if isinstance(expr, Delta) and (place := _place(expr, index)):
        return S.One if place == (stretch.end, stretch.offset) else S.Zero
    if isinstance(expr, Sum) and (found := _shift(expr, index)):
        delta, gaps = found
        if stretch.end and stretch.offset < gaps[stretch.end < 0]:
            return S.Zero
        pick = sets.Pick(*(side.xreplace({index: stretch.value}) for side in delta.args))
        return Sum(Over(pick * on(expr.body / delta, index, stretch), *expr.indices))
    changed = rebuild(expr, lambda part: on(part, index, stretch))
    if isinstance(changed, Sum):
        scale, body = split_factors(changed.body, changed.indices)
        return changed if body == 1 and scale != 0 else scale * Sum(Over(body, *changed.indices))
    return changed


def least_sizes(problem: Problem) -> list[Relation]:
    """That the ranges are long enough for the boundary terms at their two ends to differ."""
    least: dict[Expr, int] = {}
    for part in (problem.objective, *(c.residual for c in problem.constraints)):
        part = _regrouped(problem, part)
        arrays = (node for node in walk(part) if isinstance(node, Over))
        for array in (Over(part, *free_indices(part)), *arrays):
            for index in array.indices:
                offset, size = index.range.size.as_coeff_Add()
                needed = sum(_margins(problem, array.body, index)) - int(offset)
                if (
                    size != 0
                    and needed > least.get(size, 1)
                    and any(_margins(problem, array.body, index))
                ):
                    least[size] = needed
    return [Relation(size, ">=", S(needed)) for size, needed in least.items()]


def _is_pick(factor: Basic) -> bool:
    """Whether it is a delta other than an entry of the identity."""
    ranges = {getattr(side, "range", None) for side in factor.args}
    return isinstance(factor, Delta) and (len(ranges) > 1 or None in ranges)


def _terms(expr: Expr, over: tuple[Index, ...]) -> Iterator[tuple[list[Expr], tuple[Index, ...]]]:
    """The factors and bound indices of each term, multiplied out up to the deltas of `over`."""
    if not _reaches_a_pick(expr, over) or _is_pick(expr):
        yield [expr], ()
    elif expr.is_Add:
        for term in expr.args:
            yield from _terms(term, over)
    elif isinstance(expr, Sum):
        body, indices = opened(expr.args[0])
        yield from ((factors, indices + bound) for factors, bound in _terms(body, over + indices))
    else:
        for parts in itertools.product(*(_terms(factor, over) for factor in expr.args)):
            yield [f for factors, _ in parts for f in factors], sum((b for _, b in parts), ())


def _reaches_a_pick(expr: Basic, over: tuple[Index, ...]) -> bool:
    """Whether it is linear in a delta of these indices that is not printed well as it stands."""
    if isinstance(expr, Sum):
        return not isinstance(expr, _Settled) and _reaches_a_pick(expr.body, over)
    if expr.is_Add:
        is_mask = isinstance(1 - expr, Delta)
        return not is_mask and any(_reaches_a_pick(term, over) for term in expr.args)
    if expr.is_Mul:
        holders = [factor for factor in expr.args if _reaches_a_pick(factor, over)]
        return bool(holders) and sum(not _is_pick(factor) for factor in holders) < 2
    return _is_pick(expr) and uses(expr, over)


class _Settled(Sum):
    """A sum over one index, which its delta holds within range."""


def _regrouped(problem: Problem, expr: Basic) -> Expr:
    if not any(map(_is_pick, expr.atoms(Delta))):
        return expr
    joined = _settled(problem, expr)
    return _gathered(_as_sums(_around_picks(problem, joined)))


def _settled(problem: Problem, expr: Basic) -> Expr:
    """With the picks marked that need nothing done."""
    expr = sets.with_members_joined(problem, expr) if expr.is_Add else expr
    if isinstance(expr, sets.Joined):
        return _Settled(Over(*(_picking(expr.body), *expr.indices)))
    expr = rebuild(expr, lambda part: _settled(problem, part))
    if isinstance(expr, Sum) and len(expr.indices) == 1:
        picks = [
            factor for factor in Mul.make_args(expr.body) if _reaches_a_pick(factor, expr.indices)
        ]
        value = solved(picks[0], *expr.indices) if len(picks) == 1 and _is_pick(picks[0]) else None
        if value is not None and stays_in_range(problem, value, *expr.indices):
            return _Settled(*expr.args)
    return expr


def _picking(body: Expr) -> Expr:
    return Mul(*(sets.Pick(*f.args) if _is_pick(f) else f for f in Mul.make_args(body)))


def _as_sums(expr: Basic) -> Expr:
    expr = rebuild(expr, _as_sums)
    return Sum(*expr.args) if isinstance(expr, _Settled) else expr


def _around_picks(problem: Problem, expr: Basic) -> Expr:
    if not (isinstance(expr, Sum) and _reaches_a_pick(expr, expr.indices)):
        return rebuild(expr, lambda part: _around_picks(problem, part))
    body, over = opened(expr.args[0])
    terms = []
    for factors, indices in _terms(body, over):
        factors = [_around_picks(problem, f) for each in factors for f in Mul.make_args(each)]
        bound = [*over, *indices]
        for delta in filter(_is_pick, list(factors)):
            factors = _with_pick(problem, delta, factors, bound)
        terms.append(nested(Mul(*factors), bound))
    return Add(*terms)


def _gathered(expr: Basic) -> Expr:
    """Sums of one entry times neighbours as one sum, as in sum_i a_i (y_(i+1) - y_i)."""
    expr = rebuild(expr, _gathered)
    common: dict[Range, Index] = {}
    groups: dict[Expr, list[tuple[Expr, Expr]]] = {}
    for term in expr.args if expr.is_Add else ():
        scale, whole = term.as_coeff_Mul()
        if isinstance(whole, Sum) and len(whole.indices) == 1:
            index = common.setdefault(whole.indices[0].range, whole.indices[0].fresh())
            factors = Mul.make_args(at(whole.args[0], [index]))
            picked = [
                f
                for f in factors
                if isinstance(f, Sum) and any(map(_is_pick, Mul.make_args(f.body)))
            ]
            if len(factors) == 2 and len(picked) == 1:
                groups.setdefault(Mul(*factors) / picked[0], []).append((term, scale * picked[0]))
    for shared, members in (group for group in groups.items() if group[1][1:]):
        body = shared * Add(*(neighbour for _, neighbour in members))
        (index,) = {*free_indices(body)} - {*free_indices(expr)}
        expr += Sum(Over(body, index)) - Add(*(term for term, _ in members))
    return expr


def _with_pick(
    problem: Problem, delta: Delta, factors: list[Expr], bound: list[Index]
) -> list[Expr]:
    """With the delta summed over one index, which leaves `bound`: if possible, one in range."""
    if delta not in factors:
        return factors
    values = {i: v for i in bound if uses(delta, [i]) and (v := solved(delta, i)) is not None}
    if not values:
        return factors
    index = max(values, key=lambda i: stays_in_range(problem, values[i], i))
    bound.remove(index)
    others, own = split_factors(Mul(*factors), [index])
    return [*Mul.make_args(others), Sum(Over(own, index))]


def _place(delta: Delta, index: Index) -> tuple[int, int] | None:
    """The end, and the distance from it, of the one value at which the delta holds."""
    value = solved(delta, index)
    if value is None or free_indices(value):
        return None
    gaps = (1, value - index.range.first), (-1, index.range.last - value)
    return next(((end, int(gap)) for end, gap in gaps if gap.is_Integer and gap >= 0), None)


def _shift(expr: Sum, index: Index) -> tuple[Delta, tuple[int, int]] | None:
    """The sum's delta, and at how many values at each end of the index it picks nothing."""
    for delta in filter(_is_pick, Mul.make_args(expr.body)) if len(expr.indices) == 1 else ():
        (inner,), value = expr.indices, solved(delta, *expr.indices)
        if value is not None and uses(value, [index]) and not free_indices(step := value - index):
            gaps = (
                inner.range.first - index.range.first - step,
                index.range.last + step - inner.range.last,
            )
            if all(gap.is_Integer for gap in gaps):
                return delta, (max(0, int(gaps[0])), max(0, int(gaps[1])))
    return None


def _margins(problem: Problem, expr: Basic, index: Index) -> tuple[int, int]:
    """How many values at the start and at the end of the range are boundary terms."""
    margins = [0, 0]
    for node in _with_index(expr, index) if not index.range.size.is_number else ():
        if sets.is_member(problem, node) or (
            isinstance(node, MatrixPower) and index in node.indices
        ):
            return 0, 0
        if type(node) is Delta and (place := _place(node, index)):
            margins[place[0] < 0] = max(margins[place[0] < 0], place[1] + 1)
        if isinstance(node, Sum) and (found := _shift(node, index)) and type(found[0]) is Delta:
            margins = list(map(max, margins, found[1]))
    return (margins[0], margins[1]) if max(margins) <= MOST_ENDS else (0, 0)


def _with_index(expr: Basic, index: Index) -> Iterator[Basic]:
    if uses(expr, [index]):
        yield expr
        for part in expr.args:
            yield from _with_index(part, index)


def _peeled(problem: Problem, expr: Basic) -> Expr:
    if not expr.has(Delta):
        return expr
    for index in expr.indices if isinstance(expr, Sum) else ():
        is_picked = any(_is_pick(f) and uses(f, [index]) for f in Mul.make_args(expr.body))
        if parts := [] if is_picked else stretches(problem, expr.body, index):
            others = [i for i in expr.indices if i != index]
            terms = (
                _summed(on(expr.body, index, part), [*others, *free_indices(part.value)])
                for part in parts
            )
            return Add(*(_peeled(problem, term) for term in terms))
    return rebuild(expr, lambda part: _peeled(problem, part))


def _summed(body: Expr, indices: Sequence[Index]) -> Expr:
    scale, rest = body.as_coeff_Mul()
    return scale * Sum(Over(rest, *indices)) if indices and body != 0 else body
