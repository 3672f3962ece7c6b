"""Masks as the conditions that they stand for, and indicators of sets as memberships."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sympy import Add, Expr, Mul, S, log

from derive.algebra import (
    Cases,
    Delta,
    DualConeIndicator,
    Entry,
    Index,
    Indicator,
    Over,
    Range,
    Sum,
    opened,
    rebuild,
    uses,
)
from derive.narration.formulas.spelling import indexed, quantity_of
from derive.problem import Problem
from derive_reports.formula import MathNode, fenced, joined, row, script

if TYPE_CHECKING:
    from derive.narration.formulas.writer import Writer


def is_mask(problem: Problem, factor: Expr) -> bool:
    """Whether it is 1 where a condition on indices holds, and else 0."""
    if isinstance(factor, Cases):
        return [value for value, _ in factor.branches] == [1, 0] and not factor.branches[0][1][1:]
    if factor.is_Add:
        return isinstance(1 - factor, Delta) or is_member(problem, 1 - factor)
    return is_member(problem, factor)


def is_member(problem: Problem, factor: Expr) -> bool:
    return isinstance(factor, Entry) and quantity_of(problem, factor.base.name).is_mask


def masks_in(problem: Problem, product: Expr) -> list[Expr]:
    return [factor for factor in Mul.make_args(product) if is_mask(problem, factor)]


def with_masks_in_front(problem: Problem, body: Expr) -> Expr:
    """The mask inside a logarithm that makes it vanish, as a factor."""
    inside = (part for each in body.atoms(log) for part in each.atoms(Entry, Cases))
    for mask in (part for part in inside if is_mask(problem, part)):
        if body.xreplace({mask: S.Zero}) == 0:
            return mask * body.xreplace({mask: S.One})
    return body


def with_shared_masks_out(problem: Problem, expr: Expr) -> Expr:
    """[i ∈ S] (a − b), for a sum whose terms all have that mask."""
    expr = rebuild(expr, lambda part: with_shared_masks_out(problem, part))
    if not expr.is_Add:
        return expr
    shared = Mul(*set.intersection(*(set(masks_in(problem, term)) for term in expr.args)))
    return expr if shared == 1 else shared * Add(*(term / shared for term in expr.args))


def elements(problem: Problem, mask: Expr) -> tuple[Index, ...]:
    """The i of i ∈ G_g, or the i and j of (i, j) ∈ E; none for any other mask."""
    return (
        mask.indices[quantity_of(problem, mask.base.name).shown :]
        if is_member(problem, mask)
        else ()
    )


def condition(writer: Writer, mask: Expr) -> MathNode:
    if isinstance(mask, Cases):
        (test,) = mask.branches[0][1]
        return row(writer.formula(test.left), test.op, writer.formula(test.right))
    if isinstance(1 - mask, Delta):
        left, right = sorted((1 - mask).args, key=lambda side: not isinstance(side, Index))
        return row(writer.formula(left), "!=", writer.formula(right))
    member = 1 - mask if mask.is_Add else mask
    quantity, letters = (
        quantity_of(writer.problem, member.base.name),
        [writer.letters[i] for i in member.indices],
    )
    own = letters[quantity.shown :]
    name = indexed(quantity, letters[: quantity.shown])
    return row(fenced(joined(own)) if own[1:] else own[0], "notin" if mask.is_Add else "in", name)


def named_range(problem: Problem, values: Range) -> MathNode | None:
    """The set, where a whole axis has the name of one."""
    quantity = problem.quantities.get(str(values))
    return indexed(quantity, ()) if quantity and quantity.encoding == "set" else None


def ranges(writer: Writer, indices: Sequence[Index], masks: Sequence[Expr] = ()) -> list[MathNode]:
    """What a statement holds for: i = 1, ..., m, or j ∈ J, or (i, j) ∈ E."""
    members = [index for mask in masks for index in elements(writer.problem, mask)]
    found = []
    for index in (index for index in indices if index not in members):
        ends = [writer.formula(index.range.first), "dots", writer.formula(index.range.last)]
        name = named_range(writer.problem, index.range)
        found.append(row(writer.letters[index], *(("in", name) if name else ("=", joined(ends)))))
    return found + [condition(writer, mask) for mask in masks]


def set_of(problem: Problem, call: Expr, family: Sequence[MathNode]) -> MathNode:
    name = indexed(quantity_of(problem, call.name), family)
    return script(name, sup="*") if isinstance(call, DualConeIndicator) else name


def without_indicators(expr: Expr) -> tuple[Expr, list[Indicator]]:
    """The other terms, and each indicator, for all values of its free indices."""
    rest, found = [], []
    for term in Add.make_args(expr):
        inner = term.as_coeff_Mul()[1]
        inner = opened(inner.args[0])[0] if isinstance(inner, Sum) else inner
        found += [inner] if isinstance(inner, Indicator) else []
        rest += [] if isinstance(inner, Indicator) else [term]
    return Add(*rest), found


def membership(writer: Writer, call: Indicator) -> MathNode:
    count = quantity_of(writer.problem, call.name).shown
    parts = [
        writer.array(x).formula if isinstance(x, Over) else writer.formula(x) for x in call.operands
    ]
    member = fenced(joined(parts[count:])) if parts[count + 1 :] else parts[count]
    return row(member, "in", set_of(writer.problem, call, parts[:count]))


def with_members_joined(problem: Problem, whole: Expr) -> Expr:
    """A given x_0, where the index is 0, and x_k elsewhere are one x_k again."""
    for term in Add.make_args(whole):
        factors = Mul.make_args(term)
        own = [
            quantity_of(problem, getattr(f, "base", f).name)
            for f in factors
            if f.is_Symbol or isinstance(f, Entry)
        ]
        deltas = [f for f in factors if isinstance(f, Delta)]
        if len(factors) == 2 and own and deltas and own[0].member_of:
            for other in (each for each in Add.make_args(whole) if isinstance(each, Sum)):
                names = [entry.base.name for entry in other.atoms(Entry)]
                if (
                    names == [own[0].member_of]
                    and other.has(Delta)
                    and uses(other, deltas[0].atoms(Index))
                ):
                    return whole - term - other + Joined(*other.args)
    return whole


class Joined(Sum):
    """A sum with a delta that picks one entry, even where that entry stands apart."""


class Pick(Delta):
    """A delta that is known to pick one entry wherever it is printed."""
