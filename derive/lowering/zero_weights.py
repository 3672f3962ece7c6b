"""The dual where a weight that it divides by is zero: there each term is read as its limit."""

from __future__ import annotations

from dataclasses import replace

from sympy import Add, Expr, Mul, S

from derive.algebra import Cases, Condition, Relation
from derive.atoms import Form, Scope, Term, analyse
from derive.duality.convexity import scope_of
from derive.problem import Problem

# As d falls to 0, these tend to 0 where u stands so to 0, and to infinity elsewhere:
# u^2 / d, [u]_+^2 / d, u log(u / d) and d exp(u / d).
_FINITE_IF = {"square": "=", "quad_form": "=", "pos_square": "<=", "rel_entr": "=", "exp": "<="}


def closed(dual: Problem, primal: Problem) -> Problem:
    """The dual with no more assumptions than the problem."""
    scope = Scope(dual.unknowns, replace(dual, assumptions=primal.assumptions).facts)
    form = analyse(dual.objective, scope_of(dual))
    limits = [_limit(term, scope) for term in form.terms]
    if not any(limits):
        return dual
    terms = (limit[0] if limit else term for term, limit in zip(form.terms, limits, strict=True))
    return replace(
        dual,
        objective=Form(form.affine, tuple(terms)).expr,
        constraints=(*dual.constraints, *(limit[1] for limit in limits if limit)),
    )


def _limit(term: Term, scope: Scope) -> tuple[Term, Relation] | None:
    """A term that is 0 where its divisor is, and the constraint that holds in its place."""
    atom, weight, u = term.atom, term.weight, term.atom.u
    if atom.primitive not in _FINITE_IF or len(atom.operands) > 1:
        return None
    inside = _divisor(u, scope) if atom.primitive in ("exp", "rel_entr") else S.One
    if inside != 1 and _divisor(inside / weight, scope) == 1 != _divisor(1 / weight, scope):
        divisor, parts = inside, Add.make_args(u.expand(deep=False))
        u = Add(*(part * divisor for part in parts if _divisor(part, scope) != 1))
        term = replace(term, atom=atom.on(atom.u - u / divisor + u * _inverse(divisor)))
    elif atom.primitive == "rel_entr":
        divisor = _divisor(1 / atom.parameters[0], scope)
        safe = Cases((atom.parameters[0], Condition(divisor, "!=", 0)), (S.One,))
        term = replace(
            term, weight=weight * _if(divisor, "!="), atom=replace(atom, parameters=(safe,))
        )
    else:
        divisor = _divisor(weight, scope) if atom.primitive != "exp" else S.One
        term = replace(term, weight=weight * divisor * _inverse(divisor))
    if divisor == 1:
        return None
    return term, Relation(_if(divisor, "=") * u, _FINITE_IF[atom.primitive])


def _divisor(expr: Expr, scope: Scope) -> Expr:
    """The product of the data that the terms of `expr` divide by, and that may be zero."""
    factors = (factor for term in Add.make_args(expr) for factor in Mul.make_args(term))
    bases = {f.base for f in factors if f.is_Pow and f.exp.is_negative and not scope.varies(f)}
    return Mul(*(base for base in bases if not scope.facts.nonzero(base)))


def _if(divisor: Expr, op: str) -> Expr:
    return Cases((S.One, Condition(divisor, op, 0)), (S.Zero,))


def _inverse(divisor: Expr) -> Expr:
    return Cases((1 / divisor, Condition(divisor, "!=", 0)), (S.Zero,))
