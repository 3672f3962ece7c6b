"""Symbolic proofs that lean on equations which the text has established."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from sympy import Add, Expr, Mul, Symbol

from derive.algebra import (
    Facts,
    Relation,
    Sum,
    assignment,
    base_of,
    canonical,
    equal,
    free_indices,
    mentions,
    ratio,
    reindex,
    substitute,
)
from derive.algebra.canonical import ORDER


def solved(zero: Expr, wanted: Sequence[Symbol], facts: Facts) -> tuple[Expr, Expr] | None:
    """An entry of the first of `wanted` that `zero = 0` gives outright, and its value."""
    terms = Add.make_args(canonical(zero, facts))
    for symbol in wanted:
        having = [term for term in terms if mentions(term, [symbol])]
        found = {f for term in having for f in Mul.make_args(term) if mentions(f, [symbol])}
        if len(found) != 1 or base_of(target := found.pop()) != symbol:
            continue
        weight = Add(*(term / target for term in having))
        indices = target.args[1:]
        covers = len(set(indices)) == len(indices) and set(free_indices(zero)) == set(indices)
        if covers and facts.nonzero(weight):
            return target, -Add(*(term for term in terms if term not in having)) / weight
    return None


class Rules:
    """Equations as rewriting rules: a symbol has a value, or a sum has."""

    def __init__(
        self,
        zeros: Sequence[Expr],
        unknowns: Sequence[Symbol],
        facts: Facts,
        primal: int = 0,
        constraints: Sequence[Expr] = (),
    ) -> None:
        """The first `primal` unknowns are eliminated first, and then the others from the last."""
        self.unknowns, self.facts = unknowns, facts
        self.preferred = [*unknowns[:primal], *reversed(unknowns[primal:])]
        self.values: dict[Symbol, Expr] = {}
        self.sums: dict[Expr, Expr] = {}
        self.others: list[Expr] = []  # equations that give no symbol
        for zero in sorted(zeros, key=lambda zero: bool(free_indices(zero))):
            self.add(self.reduced(zero))
        self.constraints = constraints

    def add(self, zero: Expr) -> None:
        if found := solved(zero, self.preferred, self.facts):
            new = assignment(*found)
            self.values = {name: substitute(old, new) for name, old in self.values.items()} | new
        elif zero != 0:
            self.others.append(zero)
            terms = [term.as_coeff_Mul() for term in Add.make_args(zero)]
            sums = [(k, s) for k, s in terms if isinstance(s, Sum) and mentions(s, self.unknowns)]
            if sums and not free_indices(zero):
                k, leading = max(sums, key=lambda pair: ORDER(pair[1]))
                self.sums[leading] = leading - zero / k

    def reduced(self, expr: Expr) -> Expr:
        expr = canonical(substitute(expr, self.values), self.facts)
        return canonical(expr.xreplace(self.sums), self.facts)

    def proves(self, zero: Expr, also: Sequence[Expr] = ()) -> bool:
        """Whether `zero` vanishes, or is a multiple of one of `also`, which do."""
        rest = self.reduced(zero)
        if equal(rest, 0, self.facts):
            return True
        others = map(self.reduced, (*self.others, *self.constraints, *also))
        return any(multiple(rest, other, self.unknowns, self.facts) is not None for other in others)

    def orders(self, claim: Relation, inequalities: Sequence[Relation]) -> bool:
        """Whether the claim is one of the inequalities, up to a positive factor."""
        rest = self.reduced(claim.excess)
        known = (self.reduced(each.excess) for each in inequalities)
        factors = (multiple(rest, each, self.unknowns, self.facts) for each in known)
        return any(k is not None and self.facts.positive(k) for k in factors)


def multiple(expr: Expr, unit: Expr, unknowns: Collection[Symbol], facts: Facts) -> Expr | None:
    """The k for which expr = k * unit, once their free indices are paired up."""
    mine, theirs = (sorted(free_indices(e), key=lambda i: str(i.range)) for e in (expr, unit))
    if unit == 0 or [i.range for i in mine] != [i.range for i in theirs]:
        return None
    return ratio(expr, reindex(unit, dict(zip(theirs, mine, strict=True))), unknowns, facts)
