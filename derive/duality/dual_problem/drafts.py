"""A dual while it is being simplified."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sympy import Expr, Symbol

from derive.algebra import (
    Entry,
    Facts,
    Interval,
    Over,
    Relation,
    assignment,
    base_of,
    canonical,
    is_matrix_inequality,
    mentions,
    substitute,
)
from derive.atoms import Scope, definiteness
from derive.duality.linear import balanced, indices_of, neat, resummed
from derive.duality.results import Assignment


@dataclass(frozen=True)
class Draft:
    """Maximise `value` over the `entries`, subject to `constraints`. `facts` are of the data."""

    value: Expr
    constraints: tuple[Relation, ...]
    entries: tuple[Expr, ...]
    facts: Facts

    @property
    def scope(self) -> Scope:
        return Scope(frozenset(map(base_of, self.entries)), self.facts)

    def with_signs(self, constraints: tuple[Relation, ...] | None = None) -> Facts:
        signs = filter(is_sign, self.constraints if constraints is None else constraints)
        bounds = {(base_of(relation.left), Interval(0)) for relation in signs}
        return replace(self.facts, intervals=self.facts.intervals | bounds)

    def about(self, target: Expr) -> tuple[bool, list[Relation]]:
        """Whether it has a sign constraint, and its other constraints."""
        wanted = [base_of(target)]
        found = [c for c in self.constraints if any(mentions(e, wanted) for e in (c.left, c.right))]
        return any(map(is_sign, found)), [c for c in found if not is_sign(c)]

    def without(self, formula: Assignment, dropped: tuple[Relation, ...] = ()) -> Draft:
        values = assignment(formula.target, formula.value)
        entries = tuple(e for e in self.entries if base_of(e) not in values)
        scope = replace(self, entries=entries).scope

        def put(expr: Expr) -> Expr:
            return resummed(substitute(expr, values))

        kept = [
            balanced(c.map(put), scope) if mentions(c.residual, values) else c
            for c in self.constraints
            if c not in dropped
        ]
        return pruned(Draft(neat(put(self.value), scope), tuple(kept), entries, self.facts))


def is_sign(relation: Relation) -> bool:
    """Whether it says just that every entry of one symbol is at least 0."""
    is_whole = isinstance(relation.left, Symbol | Entry) and len(relation.indices) == len(
        indices_of(relation.left)
    )
    return is_whole and relation.op == ">=" and relation.right == 0


def pruned(draft: Draft) -> Draft:
    """Without constraints that repeat another, or follow from the signs."""
    kept: dict[tuple[bool, Expr], Relation] = {}
    signs = draft.with_signs()
    for relation in (c for c in draft.constraints if not _is_assumed(c, draft.facts)):
        interval = (draft.facts if is_sign(relation) else signs).interval(relation.residual)
        if interval.high > 0 or (relation.op == "=" and interval.low < 0):
            kept.setdefault(key_of(relation, draft.facts), relation)
    return replace(draft, constraints=tuple(kept.values()))


def _is_assumed(relation: Relation, facts: Facts) -> bool:
    """Whether it says of a matrix of data that it is semidefinite, as that is known to be."""
    first, *others = relation.left.args if is_matrix_inequality(relation) else (None,)
    return first is not None and not others and bool(definiteness(first, facts))


def key_of(relation: Relation, facts: Facts) -> tuple[bool, Expr]:
    """A key that is equal for two relations that say the same."""
    return relation.op == "=", canonical(Over(relation.residual, *relation.indices), facts)
