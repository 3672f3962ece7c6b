"""A dual whose multipliers each scale slices of one array, and so have closed-form maxima."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Add, Expr, Mul, S, Symbol, exp, log

from derive.algebra import Index, base_of, derivative, equal, free_indices, total
from derive.duality.linear import at_zero, indices_of, linear_in, renamed
from derive.duality.results import Derivation
from derive.lowering.algorithms import NotApplicable
from derive.lowering.coupled.composite import Composite, Piece


@dataclass(frozen=True)
class Marginal:
    """The array's sum over `summed`, which the dual's maximum in `multiplier` sets to its target.

    The array has the factor exp(rate * multiplier), and the target is exp(log_target) over that
    factor to the power `softness`.
    """

    multiplier: Expr
    summed: tuple[Index, ...]
    rate: Expr
    log_target: Expr
    softness: Expr = S.Zero
    signed: bool = False


@dataclass(frozen=True)
class Scalings:
    composite: Composite
    entry: Expr
    exponent: Expr  # the logarithm of the array where all multipliers are zero
    marginals: tuple[Marginal, ...]
    idle: tuple[Piece, ...]  # constraints that a positive array always meets


def scalings_of(derivation: Derivation, composite: Composite) -> Scalings:
    recovered = {each.name: each for each in derivation.recovery}
    formula = recovered.get(composite.variables[0])
    exponent = _logarithm(formula.value) if formula else None
    if composite.variables[1:] or formula is None or exponent is None:
        raise NotApplicable("stationarity does not give one variable as an exponential")
    entry, tied = formula.target, [each for each in composite.pieces if each.multiplier]
    idle = [p for p in tied if p.cone == "nonpositive" and base_of(-p.argument) == base_of(entry)]
    exponent = at_zero(exponent, [composite.problem.entry(each.multiplier) for each in idle])
    marginals = [
        _marginal(derivation, piece, entry, exponent) for piece in tied if piece not in idle
    ]
    if not marginals or len(tied) + 1 != len(composite.pieces):
        raise NotApplicable(f"no sums of {base_of(entry)} are constrained")
    exponent = at_zero(exponent, [each.multiplier for each in marginals])
    return Scalings(composite, entry, exponent, tuple(marginals), tuple(idle))


def _logarithm(value: Expr) -> Expr | None:
    """Of a product that has an exponential among its factors."""
    factors = Mul.make_args(value)
    exponents = [each.args[0] for each in factors if isinstance(each, exp)]
    rest = Mul(*(each for each in factors if not isinstance(each, exp)))
    return Add(*exponents, log(rest)) if exponents else None


def _marginal(derivation: Derivation, piece: Piece, entry: Expr, exponent: Expr) -> Marginal:
    facts = derivation.split.problem.facts
    refusal = NotApplicable(f"the dual's maximum in {piece.multiplier} has no closed form")
    line = linear_in(exponent, Symbol(piece.multiplier))
    if not line or free_indices(line.slope) or len(line.indices) != len(piece.indices):
        raise refusal
    argument = renamed(piece.argument, piece.indices, line.indices)
    summed = tuple(i for i in indices_of(entry) if i not in line.indices)
    scale, rest = derivative(argument, entry), at_zero(argument, [entry])
    if line.indices != tuple(i for i in indices_of(entry) if i not in summed):
        raise refusal
    if not scale.is_number or not equal(argument, scale * total(entry, *summed) + rest, facts):
        raise refusal
    if piece.atom is None:
        is_signed = piece.cone == "nonpositive"
        return Marginal(line.entry, summed, line.slope, log(-rest / scale), signed=is_signed)
    # The sum is the argument of a function, and stationarity in that argument gives the target.
    (tie,) = (c.defines for c in derivation.split.constraints if c.name == piece.multiplier)
    found = next((f for f in derivation.recovery if tie and f.name == tie.name), None)
    target = found and _logarithm(renamed(found.value, indices_of(found.target), line.indices))
    own = linear_in(target, Symbol(piece.multiplier)) if target else None
    if not own or rest != 0 or scale != 1 or free_indices(own.slope):
        raise refusal
    return Marginal(line.entry, summed, line.slope, own.rest, -own.slope / line.slope)
