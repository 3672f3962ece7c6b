"""Inner products of sums over samples, written out as sums of inner products of samples."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

from sympy import Add, Expr, Mul

from derive.algebra import Entry, Index, Over, Sum, opened, rebuild, reindex, split_factors, total
from derive.narration.formulas.products import is_sample
from derive.narration.formulas.writer import Writer


@dataclass(frozen=True)
class _Combination:
    """The vector that is the sum over `rows` of weight * sample."""

    weight: Expr
    sample: Entry
    rows: tuple[Index, ...] = ()


def with_gram_sums(writer: Writer, objective: Expr) -> Expr:
    """The objective with inner products of sums written out.

    As textbooks print a dual: only terms with a plain number in front are written out.
    """
    terms = (term.as_coeff_Mul() for term in Add.make_args(objective))
    return Add(*(number * _written_out(writer, rest) for number, rest in terms))


def with_kernel_sums(writer: Writer, expr: Expr) -> Expr:
    """The expression with every inner product of samples written out, as a kernel needs."""
    return _written_out(writer, rebuild(expr, lambda part: with_kernel_sums(writer, part)))


def _written_out(writer: Writer, expr: Expr) -> Expr:
    """⟨Σ_i a_i x_i, Σ_j b_j x_j⟩ = Σ_i Σ_j a_i b_j ⟨x_i, x_j⟩."""
    if not isinstance(expr, Sum) or (len(expr.indices) > 1 and not writer.kernel):
        return expr
    for along in expr.indices:
        scale, body = split_factors(expr.body, [along])
        pair = [body.base] * 2 if body.is_Pow and body.exp == 2 else Mul.make_args(body)
        sides = [_combinations(writer, vector, along) for vector in pair]
        if len(sides) != 2 or not all(sides) or all(isinstance(v, Entry) for v in pair):
            continue
        if writer.kernel or len(sides[0]) == len(sides[1]) == 1:
            others = [index for index in expr.indices if index != along]
            terms = []
            for (k, one), (l, other) in product(*map(enumerate, sides)):
                # In a square, the two products of different terms are equal.
                count = 1 if pair[0] != pair[1] or k == l else 2 if k < l else 0
                inner = Sum(Over(one.sample * other.sample, along))
                body = count * scale * one.weight * other.weight * inner
                terms.append(total(body, *others, *one.rows, *other.rows))
            return Add(*terms)
    return expr


def _combinations(writer: Writer, vector: Expr, along: Index) -> list[_Combination]:
    """The vector as a sum of these, with all sums over the rows in one; empty if it is none."""
    found: list[_Combination] = []
    for term in Add.make_args(vector):
        weight, rest = split_factors(term, [along])
        body, rows = opened(rest.args[0]) if isinstance(rest, Sum) else (rest, ())
        inner, sample = split_factors(body, [along])
        if not is_sample(writer, sample, along):
            return []
        summed = (
            k for k, each in enumerate(found) if each.rows and each.sample.base == sample.base
        )
        k = next(summed, None) if rows == sample.indices[:1] else None
        if k is None or len(found[k].rows) > 1:
            found.append(_Combination(weight * inner, sample, rows))
        else:
            more = reindex(weight * inner, {rows[0]: found[k].rows[0]})
            found[k] = _Combination(found[k].weight + more, found[k].sample, found[k].rows)
    return found
