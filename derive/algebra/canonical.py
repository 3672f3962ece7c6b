"""The canonical form: equal forms prove two expressions equal at all sizes.

Products are expanded, sums pulled outward, deltas collapsed and declared identities applied.
Each connected group of factors then takes the least labelling of its bound indices.
Other functions stay opaque, with canonical arguments. Unequal forms prove nothing.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cmp_to_key, lru_cache

from sympy import Add, Basic, Expr, Mul, S, exp, log

from derive import limits
from derive.algebra.binding import (
    CACHE,
    at,
    base_of,
    free_indices,
    opened,
    rebuild,
    reindex,
    uses,
    walk,
)
from derive.algebra.facts import NO_FACTS, Facts
from derive.algebra.nodes import (
    Abs,
    Condition,
    Delta,
    Entry,
    Index,
    MatrixPower,
    Max,
    Nonzero,
    Over,
    Sign,
    Sum,
)
from derive.algebra.sums import partner
from derive.errors import LimitError

ORDER = cmp_to_key(Basic.compare)


@dataclass(frozen=True)
class Monomial:
    """The sum of one product over its bound indices."""

    product: Expr
    bound: tuple[Index, ...] = ()

    @property
    def factors(self) -> tuple[Expr, ...]:
        return Mul.make_args(self.product)


def equal(left: Expr, right: Expr, facts: Facts = NO_FACTS) -> bool:
    """Whether the two are provably equal."""
    difference = canonical(S(left - right), facts)
    for _ in range(4):  # clear denominators such as 1 + lambda, one at a time
        factors = (f for term in Add.make_args(difference) for f in Mul.make_args(term))
        under = [f.base for f in factors if f.is_Pow and f.base.is_Add and f.exp.is_negative]
        if not under:
            break
        difference = canonical(Add(*(t * under[0] for t in Add.make_args(difference))), facts)
    return difference == 0


@lru_cache(CACHE)
def canonical(expr: Expr, facts: Facts = NO_FACTS) -> Expr:
    return Add(*(_labelled(term, facts) for term in _expand(expr, facts)))


def monomials(expr: Expr, facts: Facts = NO_FACTS) -> list[Monomial]:
    """The terms of the canonical form, each with fresh bound indices."""
    return _expand(canonical(expr, facts), facts)


def _expand(expr: Expr, facts: Facts) -> list[Monomial]:
    if expr == 0:
        return []
    if expr.is_Add:
        return _merged([term for arg in expr.args for term in _expand(arg, facts)])
    if expr.is_Mul:
        return _multiply([_expand(arg, facts) for arg in expr.args])
    if isinstance(expr, Sum):
        body, indices = opened(expr.args[0])
        return [Monomial(term.product, indices + term.bound) for term in _expand(body, facts)]
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 1:
        return _multiply([_expand(expr.base, facts) for _ in range(int(expr.exp))])
    simpler = _opaque(expr, facts)
    if simpler != expr and (simpler.is_Add or simpler.is_Mul or isinstance(simpler, Sum)):
        return _expand(simpler, facts)
    return [Monomial(simpler)]


def _merged(terms: list[Monomial]) -> list[Monomial]:
    plain = Add(*(term.product for term in terms if not term.bound))
    return [Monomial(p) for p in Add.make_args(plain) if p != 0] + [t for t in terms if t.bound]


def _multiply(factors: list[list[Monomial]]) -> list[Monomial]:
    terms = [Monomial(S.One)]
    for factor in factors:
        if len(terms) * len(factor) > limits.TERMS:
            raise LimitError(f"the expression expands to more than {limits.TERMS} terms")
        pairs = itertools.product(terms, factor)
        terms = _merged([Monomial(a.product * b.product, a.bound + b.bound) for a, b in pairs])
    return terms


@lru_cache(CACHE)
def _opaque(expr: Basic, facts: Facts) -> Expr:
    """A function of canonical arguments, with the few identities that always hold."""
    if isinstance(expr, Entry):
        if expr.base not in facts.symmetric:
            return expr
        return Entry(expr.base, *expr.indices[:-2], *sorted(expr.indices[-2:], key=ORDER))
    if isinstance(expr, Over):
        return _labelled_array(expr, facts)
    expr = rebuild(expr, lambda arg: _argument(arg, facts))
    if isinstance(expr, exp):
        return Mul(*map(exp, Add.make_args(expr.args[0])))
    if isinstance(expr, log):
        return _logarithm(expr.args[0], facts)
    if isinstance(expr, Abs | Sign | Nonzero):
        return _even_or_odd(expr, facts)
    if isinstance(expr, Condition) and expr.op in ("=", "!="):
        left, right = sorted((expr.left, expr.right), key=ORDER)
        is_plain = isinstance(left, Index) and isinstance(right, Index)
        return Condition(left, expr.op, right) if is_plain else expr
    if isinstance(expr, Max):
        return Max(*sorted(expr.args, key=ORDER))
    if isinstance(expr, MatrixPower) and is_symmetric(expr.matrix, facts):
        return MatrixPower(expr.matrix, expr.power, *sorted(expr.indices, key=ORDER))
    if expr.is_Pow and expr.base.is_Mul and all(map(facts.nonnegative, expr.base.args)):
        return Mul(*(factor**expr.exp for factor in expr.base.args))
    return expr


def _argument(arg: Basic, facts: Facts) -> Basic:
    is_scalar = isinstance(arg, Expr) and not isinstance(arg, Over)
    return canonical(arg, facts) if is_scalar else _opaque(arg, facts)


def _logarithm(arg: Expr, facts: Facts) -> Expr:
    if isinstance(arg, exp):
        return arg.args[0]
    if arg.is_Pow and facts.positive(arg.base):
        return arg.exp * log(arg.base)
    positive = [factor for factor in Mul.make_args(arg) if facts.positive(factor)]
    if arg.is_Mul and positive:
        return Add(*map(log, positive)) + log(Mul(*(f for f in arg.args if f not in positive)))
    return log(arg)


def _even_or_odd(expr: Expr, facts: Facts) -> Expr:
    (arg,) = expr.args
    if arg == 0:
        return S.Zero
    if isinstance(expr, Abs) and (sign := facts.sign(arg)):
        return sign * arg
    lead = min((t.as_coeff_Mul() for t in Add.make_args(arg)), key=lambda t: ORDER(t[1]))[0]
    outside = {Abs: abs(lead), Sign: lead / abs(lead), Nonzero: 1}[type(expr)]
    return outside * expr.func(arg / lead)


def is_symmetric(matrix: Over, facts: Facts) -> bool:
    body, (r, c) = opened(matrix)
    return r.range == c.range and canonical(body - at(matrix, (c, r)), facts) == 0


def _labelled(term: Monomial, facts: Facts) -> Expr:
    term = _reduced(term, facts)
    if any(f.is_Add or isinstance(f, Sum) for f in term.factors):  # as from sqrt(S) * sqrt(S)
        return canonical(
            Sum(Over(term.product, *term.bound)) if term.bound else term.product, facts
        )
    parts = [factor for factor in term.factors if not uses(factor, term.bound)]
    parts += [i.range.size for i in term.bound if not uses(term.product, [i])]
    parts += [_least_labelling(group, facts) for group in components(term)]
    product = Mul(*parts)
    return canonical(product, facts) if any(part.is_Add for part in parts) else product


def _reduced(term: Monomial, facts: Facts) -> Monomial:
    """Collapse deltas, apply y^2 = 1 and the like, and cancel M against its inverse."""
    for factor in term.factors:
        for index in term.bound:
            other = partner(factor.as_base_exp()[0], index)
            if other is not None:
                bound = tuple(i for i in term.bound if i != index)
                return _reduced(Monomial(reindex(term.product, {index: other}), bound), facts)
    term = Monomial(_on_diagonals(term.product), term.bound)
    term = Monomial(Mul(*(_lowest_power(f, facts) for f in term.factors)), term.bound)
    shorter = _joined_powers(term, facts)
    return _reduced(shorter, facts) if shorter else term


def _on_diagonals(product: Expr) -> Expr:
    """delta_ij f(j) = delta_ij f(i), for the lesser index i."""
    for delta in (factor for factor in Mul.make_args(product) if isinstance(factor, Delta)):
        first, second = sorted(delta.args, key=ORDER)
        if isinstance(second, Index) and partner(delta, second) and product.has(delta):
            product = delta * reindex(product, {second: first})
    return product


def _lowest_power(factor: Expr, facts: Facts) -> Expr:
    if not factor.is_Pow or not factor.exp.is_Integer:
        return _opaque(factor, facts)
    base, power = _opaque(factor.base, facts), factor.exp
    if base_of(base) in facts.signs:
        return base ** (power % 2)
    if power > 0 and (isinstance(base, Delta | Nonzero) or base_of(base) in facts.binary):
        return base
    return base**power


def _joined_powers(term: Monomial, facts: Facts) -> Monomial | None:
    """sum_k (M^p)_ik (M^q)_kj = (M^(p+q))_ij, where M may be a plain matrix symbol."""
    for power in term.factors:
        if not isinstance(power, MatrixPower):
            continue
        either_way = is_symmetric(power.matrix, facts)
        for side, k in enumerate(power.indices):
            others = [f for f in term.factors if f != power and uses(f, [k])]
            if k not in term.bound or len(others) != 1 or len(set(power.indices)) != 2:
                continue
            ends = [i for i in free_indices(others[0]) if i != k and i.range == k.range]
            if len(ends) != 1:
                continue
            pair = (k, ends[0]) if side or either_way else (ends[0], k)
            exponent = _exponent_of(others[0], power.matrix, pair, facts)
            if exponent is not None:
                outer = (power.indices[0], ends[0]) if side else (ends[0], power.indices[1])
                joined = _power_entry(power.matrix, power.power + exponent, outer)
                rest = term.product / (power * others[0])
                return Monomial(rest * joined, tuple(i for i in term.bound if i != k))
    return None


def _exponent_of(factor: Expr, matrix: Over, pair: Sequence[Index], facts: Facts) -> Expr | None:
    exponent = factor.power if isinstance(factor, MatrixPower) else S.One
    expected = _power_entry(matrix, exponent, pair)
    return exponent if not expected.is_Add and _opaque(expected, facts) == factor else None


def _power_entry(matrix: Over, power: Expr, pair: Sequence[Index]) -> Expr:
    if power == 0:
        return Delta(*pair)
    return at(matrix, pair) if power == 1 else MatrixPower(matrix, power, *pair)


def components(term: Monomial) -> list[Monomial]:
    """The groups of factors that bound indices tie together."""
    groups: list[tuple[set[Index], list[Expr]]] = []
    for factor in term.factors:
        indices = set(free_indices(factor)) & set(term.bound)
        if indices:
            tied = [group for group in groups if group[0] & indices]
            groups = [group for group in groups if not group[0] & indices]
            factors = [f for _, members in tied for f in members]
            groups.append((indices.union(*(group[0] for group in tied)), [*factors, factor]))
    return [Monomial(Mul(*fs), tuple(i for i in term.bound if i in ix)) for ix, fs in groups]


def _labels(body: Expr, indices: Sequence[Index]) -> list[Index]:
    """Labels count up from those inside `body`, so a label never shadows another."""
    inside = [-i.serial for node in walk(body) if isinstance(node, Over) for i in node.indices]
    free = {-i.serial for i in free_indices(body)}
    numbers = (n for n in itertools.count(max([0, *inside]) + 1) if n not in free)
    return [Index("", i.range, -n) for i, n in zip(indices, numbers, strict=False)]


def _labelled_array(array: Over, facts: Facts) -> Over:
    body, indices = opened(array)
    body = canonical(body, facts)
    labels = _labels(body, indices)
    return Over(canonical(reindex(body, dict(zip(indices, labels, strict=True))), facts), *labels)


def _least_labelling(group: Monomial, facts: Facts) -> Expr:
    ordered = sorted(group.bound, key=lambda i: str(i.range))
    labels = _labels(group.product, ordered)
    candidates = []
    for ordering in _orderings(ordered):
        renamed = reindex(group.product, dict(zip(ordering, labels, strict=True)))
        product = Mul(*(_lowest_power(f, facts) for f in Mul.make_args(renamed)))
        candidates.append(product.as_coeff_Mul())
    coefficient, least = min(candidates, key=lambda candidate: ORDER(candidate[1]))
    return coefficient * Sum(Over(least, *labels))


def _orderings(indices: list[Index]) -> Iterator[list[Index]]:
    """Every way to permute indices among those of the same range."""
    groups = [list(group) for _, group in itertools.groupby(indices, lambda i: i.range)]
    if math.prod(math.factorial(len(group)) for group in groups) > limits.ORDERINGS:
        raise LimitError("a term has too many nested sums over one range")
    for choice in itertools.product(*map(itertools.permutations, groups)):
        yield [index for group in choice for index in group]
