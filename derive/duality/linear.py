"""Small manipulations of expressions that are linear in some symbol."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from sympy import Add, Basic, Expr, Mul, S, Symbol

from derive.algebra import (
    Abs,
    Entry,
    Index,
    NuclearNorm,
    Over,
    Relation,
    SpectralNorm,
    Sum,
    base_of,
    is_matrix_inequality,
    mentions,
    mostly_negative,
    rebuild,
    reindex,
    substitute,
    symbols,
    tidy,
    total,
    walk,
)
from derive.algebra.relations import MIRRORED
from derive.atoms import Scope


@dataclass(frozen=True)
class Linear:
    """slope * entry + rest, where neither the slope nor the rest holds the entry's symbol."""

    slope: Expr
    entry: Expr
    rest: Expr

    @property
    def indices(self) -> tuple[Index, ...]:
        return indices_of(self.entry)

    @property
    def root(self) -> Expr:
        """The entry's value at which the whole is zero."""
        return Add(*(-term / self.slope for term in Add.make_args(self.rest)))


def indices_of(target: Expr) -> tuple[Index, ...]:
    return target.indices if isinstance(target, Entry) else ()


def linear_in(expr: Expr, symbol: Symbol) -> Linear | None:
    """Where the symbol occurs as one entry, with distinct indices, under no sum or function."""
    nodes = (n for n in walk(expr) if isinstance(n, Entry) and n.base == symbol)
    entries = set(nodes) or {symbol}
    if len(entries) > 1 or not mentions(expr, [symbol]):
        return None
    (entry,) = entries
    parts = _parts(expr, entry)
    if parts is None or parts[0] == 0 or len(set(indices_of(entry))) < len(indices_of(entry)):
        return None
    return Linear(parts[0], entry, parts[1])


def _parts(expr: Expr, entry: Expr) -> tuple[Expr, Expr] | None:
    if expr == entry:
        return S.One, S.Zero
    having = [arg for arg in expr.args if mentions(arg, [base_of(entry)])]
    if not having:
        return S.Zero, expr
    parts = [_parts(arg, entry) for arg in having] if expr.is_Add or expr.is_Mul else [None]
    found = [part for part in parts if part]
    if len(found) < len(parts) or (expr.is_Mul and len(having) > 1):
        return None
    others = expr.func(*(arg for arg in expr.args if arg not in having))
    if expr.is_Mul:
        return others * found[0][0], others * found[0][1]
    return Add(*(part[0] for part in found)), Add(others, *(part[1] for part in found))


def at_zero(expr: Expr, targets: Iterable[Expr]) -> Expr:
    """With these scalars or entries set to zero."""
    zeros = {base_of(target): Over(S.Zero, *indices_of(target)) for target in targets}
    return resummed(substitute(expr, zeros))


def resummed(expr: Basic) -> Expr:
    """Sums built again, after a substitution has changed what they hold."""
    expr = rebuild(expr, resummed)
    if isinstance(expr, Abs) and expr.args[0].is_number:
        return abs(expr.args[0])
    return total(expr.body, *expr.indices) if isinstance(expr, Sum) else expr


def summed(expr: Expr, indices: Collection[Index], scope: Scope) -> Expr:
    """The sum of `expr`, with its affine terms apart from the others."""
    terms = Add.make_args(expr)
    curved = Add(*(term for term in terms if not scope.affine(term)))
    return total(curved, *indices) + total(Add(*filter(scope.affine, terms)), *indices)


def neat(expr: Expr, scope: Scope) -> Expr:
    """Affine parts collected, and no needless minus sign under a square or an absolute value."""
    if isinstance(expr, Expr) and not isinstance(expr, Over) and scope.degree(expr) == 1:
        return tidy(expr, scope.unknowns, scope.facts)
    if expr.is_Add:
        affine = tidy(Add(*filter(scope.affine, expr.args)), scope.unknowns, scope.facts)
        return Add(affine, *(neat(term, scope) for term in expr.args if not scope.affine(term)))
    if expr.is_Pow and expr.base.is_Add and not scope.varies(expr):
        content, rest = expr.base.primitive()
        return content**expr.exp * rest**expr.exp
    if not scope.varies(expr):
        return expr
    expr = rebuild(expr, lambda arg: neat(arg, scope))
    if isinstance(expr, SpectralNorm | NuclearNorm) and _leans_negative(expr.matrix.body, scope):
        return expr.func(Over(neat(-expr.matrix.body, scope), *expr.matrix.indices))
    if isinstance(expr, Abs) or (expr.is_Pow and expr.exp.is_even and expr.exp > 0):
        inside = -expr.args[0] if _leans_negative(expr.args[0], scope) else expr.args[0]
        return expr.func(neat(inside, scope), *expr.args[1:])
    return total(expr.body, *expr.indices) if isinstance(expr, Sum) else expr


def _leans_negative(expr: Expr, scope: Scope) -> bool:
    """Whether the negation reads better: fewer minus signs, or else none on the first unknown."""
    inside = expr.body if isinstance(expr, Sum) else expr
    sums = [factor for factor in Mul.make_args(inside) if factor.is_Add]
    if len(sums) == 1 and inside.as_coeff_Mul()[0] > 0:
        inside = sums[0]
    if mostly_negative(inside) or mostly_negative(-inside):
        return mostly_negative(inside)
    varying = [term for term in Add.make_args(inside) if scope.varies(term)]
    is_plain = len(varying) == len(Add.make_args(inside))
    first = min(varying, key=lambda t: min(map(str, symbols(t) & scope.unknowns)), default=S.One)
    return is_plain and mostly_negative(first)


def balanced(relation: Relation, scope: Scope) -> Relation:
    """An affine relation with its unknowns on the left, and as few minus signs as may be."""
    relation = relation.closed()
    if not scope.affine(relation.residual) or is_matrix_inequality(relation):
        return relation.map(lambda side: neat(side, scope))
    outside = [f for f in Mul.make_args(relation.left) if base_of(1 - f) in scope.facts.binary]
    if outside and relation.op == "=" and relation.right == 0:  # it holds off a subset
        rest = relation.left / outside[0]
        return replace(
            relation, left=outside[0] * neat(-rest if _leans_negative(rest, scope) else rest, scope)
        )
    terms = Add.make_args(neat(relation.left - relation.right, scope))
    left = Add(*filter(scope.varies, terms))
    right = -Add(*(term for term in terms if not scope.varies(term)))
    scale = scope.split(left)[0] if left.is_Mul else S.One
    if not (scope.facts.nonzero(scale) and scope.facts.sign(scale)):
        scale = S.One
    scale = -scale if _leans_negative(left / scale, scope) else scale
    op = relation.op if scope.facts.positive(scale) else MIRRORED[relation.op]
    return replace(relation, left=neat(left / scale, scope), op=op, right=right / scale)


def renamed(expr: Expr, old: Iterable[Index], new: Iterable[Index]) -> Expr:
    return reindex(expr, dict(zip(old, new, strict=True)))
