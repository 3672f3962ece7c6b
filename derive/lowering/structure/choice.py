"""Which algorithms a problem's structure allows, in the order in which to try them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from sympy import oo

from derive.algebra import base_of
from derive.atoms.spectral import Spectral
from derive.duality.results import Derivation
from derive.lowering.structure.boxes import BoxDual, box_dual
from derive.lowering.structure.layout import Layout, Misfit, layout_of
from derive.lowering.structure.linear import require_kernel_form
from derive.lowering.structure.smooth import NotSmooth, SmoothLoss, smooth_loss
from derive.messages import message

Found = TypeVar("Found", BoxDual, SmoothLoss)


@dataclass(frozen=True)
class Algorithm:
    """A generator of `derive_numeric.methods`, and the `--method` that it counts as."""

    function: str
    kind: str
    title: str  # for the solver file
    suits: str = ""  # a test of the data, without which the next method is faster


PROXIMAL_NEWTON = Algorithm(
    "proximal_newton",
    "newton",
    "Semismooth Newton on the dual's proximal point",
)
SIEVED_NEWTON = replace(PROXIMAL_NEWTON, function="sieved_newton")
DUAL_COORDINATE = Algorithm(
    "dual_coordinate_ascent",
    "coordinate",
    "Coordinate ascent on the dual",
    "too_wide_to_factor",
)
SMO = Algorithm(
    "smo",
    "coordinate",
    "Sequential minimal optimisation",
    "many_rows",
)
SMOOTH_NEWTON = Algorithm(
    "smooth_newton",
    "newton",
    "Newton's method",
)
KERNEL_NEWTON = Algorithm(
    "kernel_newton",
    "newton",
    "Newton's method in the kernel's coefficients",
)
WORKING_SET = Algorithm(
    "working_set_descent",
    "coordinate",
    "Coordinate descent on a working set",
)


@dataclass(frozen=True)
class Choice:
    algorithm: Algorithm
    structure: BoxDual | SmoothLoss
    optional: bool = False  # it steps aside on data that do not suit it

    @property
    def reason(self) -> str:
        reason = message("method.reason", self.algorithm.function)
        if not self.optional:
            return reason
        return (
            reason + message("words.sentence_gap") + message("method.when", self.algorithm.function)
        )


def choose(derivation: Derivation, method: str) -> list[Choice]:
    """Raises `Misfit` if no structured method of this kind fits."""
    split = derivation.split
    atoms = [
        t.atom
        for form in (split.objective, *(c.form for c in split.constraints))
        for t in form.terms
    ]
    if split.cones or any(a.symmetric or isinstance(a, Spectral) for a in atoms):
        raise Misfit("it has a matrix inequality, or a function of a matrix")
    if any("power" in atom.primitive or atom.primitive == "norm_p" for atom in atoms):
        raise Misfit("it has a power other than a square")
    layout = layout_of(derivation)
    box = _attempt(box_dual, layout, derivation)
    smooth = _attempt(smooth_loss, layout, derivation)
    offers = (_with_kernel if derivation.problem.kernel else _without_kernel)(box, smooth)
    fitting = [each for each in offers.values() if isinstance(each, Choice)]
    if method != "auto":
        fitting = [choice for choice in fitting if choice.algorithm.kind == method]
    if not fitting:
        reasons = [why for each, why in offers.items() if method in ("auto", each.kind)]
        # What stands against a structure that was found says more than why another was not.
        objections = [why for why in reasons if why not in (box, smooth)]
        # A kink is no reason by itself: the box-constrained dual is made for kinks.
        reasons = [why for why in reasons if not isinstance(why, NotSmooth)] or reasons
        raise Misfit(", and ".join(dict.fromkeys(map(str, objections[-1:] or reasons))))
    if method == "auto" and fitting[0].algorithm.suits and fitting[1:]:
        return [replace(fitting[0], optional=True), fitting[1]]
    return fitting[:1]


def _attempt(find: Callable[[Layout], Found], layout: Layout, of: Derivation) -> Found | Misfit:
    try:
        found = find(layout)
        if of.kernel and of.problem.kernel:
            require_kernel_form(layout, of.kernel.data, found.matrix, found.penalties[0])
    except Misfit as reason:
        return reason
    return found


def _offer(
    algorithm: Algorithm, found: Found | Misfit, *objections: Callable[[Found], str]
) -> tuple[Algorithm, Choice | Misfit]:
    if isinstance(found, Misfit):
        return algorithm, found
    objection = next(filter(None, (each(found) for each in objections)), "")
    return algorithm, Misfit(objection) if objection else Choice(algorithm, found)


def _without_kernel(
    box: BoxDual | Misfit, smooth: SmoothLoss | Misfit
) -> dict[Algorithm, Choice | Misfit]:
    descent = _offer(WORKING_SET, smooth, _penalised_scalar)
    kinked = not isinstance(smooth, Misfit) and _kink(smooth)
    sparing = not isinstance(box, Misfit) and box.penalties[0].kinked
    offers = [
        _offer(SMOOTH_NEWTON, smooth, _kink),
        *[descent] * bool(kinked),
        _offer(DUAL_COORDINATE, box, _no_ridge),
        _offer(SIEVED_NEWTON if sparing else PROXIMAL_NEWTON, box, _only_constraints),
        descent,
    ]
    return dict(offers)


def _with_kernel(
    box: BoxDual | Misfit, smooth: SmoothLoss | Misfit
) -> dict[Algorithm, Choice | Misfit]:
    newton = _offer(KERNEL_NEWTON, smooth, _penalised_scalar, _scaled_score)
    # Where no multiplier has a bound, none is zero, and there is nothing for pairs to save.
    bounded = not isinstance(box, Misfit) and any(
        (block.slopes.lower, block.slopes.upper) != (-oo, oo) for block in box.blocks
    )
    offers = [
        *[newton] * (not bounded),
        _offer(SMO, box, _curved_scalar),
        _offer(PROXIMAL_NEWTON, box),
        newton,
    ]
    return dict(offers)


def _kink(found: SmoothLoss) -> str:
    names = [base_of(each.entry) for each in found.penalties if each.kinked]
    return f"{names[0]} has a kink or a bound at zero" if names else ""


def _penalised_scalar(found: SmoothLoss) -> str:
    names = [each.entry for each in found.penalties[1:] if each.kinked or each.ridge != 0]
    return f"the scalar {names[0]} has a penalty or a bound" if names else ""


def _curved_scalar(found: BoxDual) -> str:
    for each in found.penalties[1:]:
        if each.ridge != 0 or (each.kinked and oo not in (-each.lower, each.upper)):
            return f"the scalar {each.entry} has a penalty"
    return ""


def _scaled_score(found: SmoothLoss) -> str:
    return "" if found.factors[0] == 1 else "the rows are scaled unlike the scalars"


def _no_ridge(found: BoxDual) -> str:
    name = found.layout.weight.base
    return "" if found.penalties[0].ridge != 0 else f"the objective has no square of {name}"


def _only_constraints(found: BoxDual) -> str:
    """Without a loss or a ridge, nothing here does better than the interior-point method."""
    slopes = [block.slopes for block in found.blocks]
    hard = all(each.curvature == 0 and each.upper - each.lower == oo for each in slopes)
    flat = found.penalties[0].ridge == 0
    return "it is a linear program with no loss for its rows" if hard and flat else ""
