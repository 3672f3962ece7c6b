"""From the canonical form back to what a reader expects: few sums, common factors taken out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from sympy import Add, Expr, Mul, S, Symbol

from derive.algebra.binding import free_indices, mentions, reindex, uses
from derive.algebra.canonical import ORDER, Monomial, canonical, equal, monomials
from derive.algebra.facts import NO_FACTS, Facts
from derive.algebra.nodes import Index, Range, fresh_index
from derive.algebra.sums import nested


def tidy(expr: Expr, unknowns: Collection[Symbol], facts: Facts = NO_FACTS) -> Expr:
    """Collect like terms, and take out the data that terms under one sum share."""
    shared: dict[tuple[Range, int], Index] = {}
    groups: dict[tuple[Index, ...], list[Expr]] = {}
    for term in monomials(expr, facts):
        term = _with_shared_indices(term, shared)
        groups.setdefault(term.bound, []).append(term.product)
    parts = groups.pop((), [])
    if not groups and len(whole := _factored(parts, (), unknowns)) == 1:
        return whole[0]
    for bound, products in groups.items():
        parts += [nested(product, bound) for product in _factored(products, bound, unknowns)]
    return Add(*parts)


def _with_shared_indices(term: Monomial, shared: dict[tuple[Range, int], Index]) -> Monomial:
    seen: Counter[Range] = Counter()
    renaming = {}
    for index in sorted(term.bound, key=lambda i: str(i.range)):
        seen[index.range] += 1
        key = index.range, seen[index.range]
        renaming[index] = shared.setdefault(key, fresh_index(index.range))
    return Monomial(reindex(term.product, renaming), tuple(renaming.values()))


def _factored(
    products: list[Expr], bound: Sequence[Index], unknowns: Collection[Symbol]
) -> list[Expr]:
    counts = Counter(
        factor
        for product in products
        for factor in Mul.make_args(product)
        if not factor.is_number and not mentions(factor, unknowns)
    )
    repeated = sorted((factor for factor, count in counts.items() if count > 1), key=ORDER)
    if not repeated:
        bare = [p for p in products if not p.as_coeff_Mul()[1].is_Mul]
        return [p for p in products if p not in bare] + ([_content_out(bare)] if bare else [])
    best = max(repeated, key=lambda f: (uses(f, bound), counts[f], len(free_indices(f))))
    having = [p for p in products if best in Mul.make_args(p)]
    inner = _content_out(_factored([p / best for p in having], bound, unknowns), best)
    return [inner, *_factored([p for p in products if p not in having], bound, unknowns)]


def _content_out(terms: list[Expr], factor: Expr = S.One) -> Expr:
    content, rest = Add(*terms).primitive()
    if all(term.as_coeff_Mul()[0] < 0 for term in Add.make_args(rest)):
        content, rest = -content, -rest
    return Mul(content, factor, rest)


def mostly_negative(expr: Expr) -> bool:
    """Whether the negation has fewer minus signs."""
    signs = [bool(term.as_coeff_Mul()[0] < 0) for term in Add.make_args(expr)]
    return 2 * sum(signs) > len(signs)


def coefficients(expr: Expr, unknowns: Collection[Symbol], facts: Facts) -> dict[Expr, Expr]:
    """The canonical terms of `expr`, as a table from the part with unknowns to the rest."""
    found: dict[Expr, Expr] = {}
    for term in Add.make_args(canonical(expr, facts)):
        varying = Mul(*(f for f in Mul.make_args(term) if mentions(f, unknowns)))
        found[varying] = found.get(varying, S.Zero) + term / varying
    return found


def ratio(expr: Expr, unit: Expr, unknowns: Collection[Symbol], facts: Facts) -> Expr | None:
    """The k, free of unknowns, for which expr = k * unit."""
    above, below = coefficients(expr, unknowns, facts), coefficients(unit, unknowns, facts)
    key = min(below, key=lambda k: (k == 1, len(Add.make_args(below[k])), ORDER(k)))
    if above.keys() != below.keys() or below[key] == 0:
        return None
    k = canonical(above[key] / below[key], facts)
    return k if equal(expr, k * unit, facts) else None
