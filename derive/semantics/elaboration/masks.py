"""A statement about some values of an index is one about all, times a mask of zeros and ones."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace

from sympy import Add, Basic, Expr, Mul, S, Symbol, Tuple, exp, log

from derive.algebra import (
    Abs,
    Apply,
    Cases,
    Condition,
    Delta,
    Entry,
    Index,
    Max,
    MaxOver,
    Over,
    Relation,
    Sum,
    free_indices,
    rebuild,
    reindex,
    total,
    uses,
    walk,
)
from derive.errors import InputError, Span


class Restriction(Apply):
    """A factor 1 that says that its first operand, an index, only runs where the second is 1.

    It marks the entries of x_S and of a padded block until their index is summed over.
    """


def restriction(index: Index, mask: Expr) -> Expr:
    return Restriction("", (index, mask))


def indicator(test: Condition) -> Expr:
    """1 where the test holds and 0 elsewhere; a Kronecker delta where that fits."""
    sides = test.left, test.right
    count = sum(isinstance(side, Index) for side in sides)
    is_counted = count and not Tuple(*sides).has(Entry)
    if (test.op == "=" and is_counted) or (test.op == "!=" and count == 2):
        return Delta(*sides) if test.op == "=" else 1 - Delta(*sides)
    return Cases((1, test), (0,))


def masked(body: Expr, mask: Expr) -> Expr:
    """The body times the mask.

    Where the mask is 0, a logarithm, a root or a quotient gets the argument 1.
    """
    indices = set(free_indices(mask))

    def guarded(node: Basic) -> Basic:
        if not uses(node, indices):
            return node
        is_root = node.is_Pow and not node.exp.is_integer and not node.base.has(Sum)
        if isinstance(node, log) or is_root or (node.is_Pow and node.exp.is_negative):
            inside = node.args[0]
            if isinstance(inside, Expr) and indices <= set(free_indices(inside)):
                return node.func(mask * guarded(inside) + 1 - mask, *node.args[1:])
        return rebuild(node, guarded)

    def times_mask(term: Expr) -> Expr:
        """The logarithm of 1 needs no weight, and a solver does better without a zero one."""
        safe = guarded(term)
        has_log = any(
            isinstance(f, log) and f not in Mul.make_args(term) for f in Mul.make_args(safe)
        )
        return safe if has_log and safe.xreplace({mask: S.Zero}) == 0 else mask * safe

    if mask == 1:
        return body
    return Add(*map(times_mask, Add.make_args(body))) if body.has(log) else mask * guarded(body)


def summed_where(body: Expr, mask: Expr, indices: Sequence[Index]) -> Expr:
    """The sum of the masked body.

    With one delta for a position that both have, as in the sum of f_sv over (s, v) in E.
    """
    if isinstance(1 - mask, Delta) and body.has(Abs, Max, exp, log):
        # As all terms less the diagonal ones, a convex sum would not be seen to be so.
        mask = Cases((1, Condition((1 - mask).args[0], "!=", (1 - mask).args[1])), (0,))
    for one, other in itertools.product(Mul.make_args(mask), Mul.make_args(body)):
        if (
            isinstance(one, Sum)
            and isinstance(other, Sum)
            and len(one.indices + other.indices) == 2
        ):
            mine, theirs = one.body, reindex(other.body, {other.indices[0]: one.indices[0]})
            deltas = [
                f
                for f in Mul.make_args(mine)
                if isinstance(f, Delta) and f in Mul.make_args(theirs)
            ]
            if deltas and one.indices[0].range == other.indices[0].range:
                rest = masked(body / other * theirs, mask / one * mine / deltas[0])
                return total(rest, *indices, *one.indices)
    return total(masked(body, mask), *indices)


def largest(body: Expr, indices: Sequence[Index], mask: Expr, span: Span | None) -> Expr:
    """The maximum of the body where the mask is 1. Only an absolute value may be masked."""
    if mask != 1 and not isinstance(body, Abs):
        raise InputError("a maximum over a subset is not supported", span)
    return MaxOver(Over(body if mask == 1 else Abs(mask * body.args[0]), *indices))


class Restrictions:
    """Turns each `Restriction` into a mask, where it is summed over or stands in a relation."""

    def __init__(self, padded: Collection[str], variables: Collection[str], span: Span) -> None:
        self.padded, self.variables, self.span = padded, variables, span

    def applied(self, expr: Basic) -> Expr:
        if not expr.has(Restriction) or isinstance(expr, Restriction):
            return expr
        if not isinstance(expr, Sum | MaxOver):
            return rebuild(expr, self.applied)
        body, mask = self.lifted(self.applied(expr.body), expr.indices)
        if isinstance(expr, MaxOver):
            return largest(body, expr.indices, mask, self.span)
        return total(masked(body, mask), *expr.indices)

    def in_relation(self, relation: Relation) -> Relation:
        relation = relation.map(self.applied)
        (left, right), mask = self.lifted(Tuple(relation.left, relation.right), relation.indices)
        return replace(relation, left=masked(left, mask), right=masked(right, mask))

    def lifted(self, body: Expr, indices: Sequence[Index]) -> tuple[Expr, Expr]:
        own = [each for each in body.atoms(Restriction) if each.operands[0] in indices]
        plain = body.xreplace(dict.fromkeys(own, S.One))
        needed = {e.operands[1] for e in own if not self.is_harmless(plain, *e.operands)}
        return plain, Mul(*needed)

    def is_harmless(self, body: Expr, index: Index, mask: Expr) -> bool:
        """Whether padding with zeros changes nothing.

        A convex function that is even in the padded variables is least where they are 0.
        """
        entries = [e for e in walk(body) if isinstance(e, Entry) and index in e.indices]
        if not isinstance(mask, Cases) or any(e.base.name not in self.padded for e in entries):
            return False
        free = [e for e in entries if e.base.name in self.variables]
        zeros = {e: S.Zero for e in entries if e not in free}
        rest = body.xreplace(zeros).replace(lambda e: e == Abs(0), lambda _: S.Zero)
        rest = rest.replace(lambda e: isinstance(e, Sum) and e.body == 0, lambda _: S.Zero)
        even: list[Expr | Symbol] = [f(e) for e in free for f in (Abs, lambda u: u**2)]
        return rest in (0, Tuple(0, 0), *even)
