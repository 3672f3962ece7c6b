"""Which algorithms a problem's structure allows, in the order in which to try them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sympy import oo

from derive.algebra import base_of
from derive.atoms.spectral import Spectral
from derive.duality.results import Derivation
from derive.lowering.algorithms import NotApplicable, reason_for
from derive.lowering.rowwise.boxes import BoxDual, box_dual
from derive.lowering.rowwise.layout import Layout, layout_of
from derive.lowering.rowwise.linear import require_kernel_form
from derive.lowering.rowwise.smooth import NotSmooth, SmoothLoss, smooth_loss

Structure = BoxDual | SmoothLoss
Found = dict[type, Structure | NotApplicable]  # each kind of structure, or why it is lacking


@dataclass(frozen=True)
class Algorithm:
    """An entry of `LINEAR` or `KERNEL`."""

    function: str  # a generator in `derive_numeric.methods.rowwise`
    kind: str  # the `--method` that it counts as
    needs: type[Structure]
    objections: tuple[Callable[[Any], str], ...] = ()  # each says why it cannot run, or nothing
    suits: str = ""  # a test of the data, without which the next method is faster
    only_if: Callable[[Found], bool] = lambda found: True  # else this entry is passed over
    needs_features: bool = False  # under a kernel, it runs on a factor of the Gram matrix


@dataclass(frozen=True)
class Choice:
    algorithm: Algorithm
    structure: Structure
    optional: bool = False  # it steps aside on data that do not suit it

    @property
    def reason(self) -> str:
        return reason_for(self.algorithm.function, self.optional)


def choose(derivation: Derivation, method: str) -> list[Choice]:
    """The algorithms to try in turn. Raises `NotApplicable` if none of this kind fits."""
    found = _structures(derivation)
    offers = {
        each.function: _offer(each, found[each.needs])
        for each in (KERNEL if derivation.problem.kernel else LINEAR)
        if method in ("auto", each.kind) and each.only_if(found)
    }
    fitting = [each for each in offers.values() if isinstance(each, Choice)]
    if not fitting:
        reasons = list(offers.values())
        # What stands against a structure that was found says more than why another was not.
        objections = [why for why in reasons if why not in found.values()]
        # A kink is no reason by itself: the box-constrained dual is made for kinks.
        reasons = [why for why in reasons if not isinstance(why, NotSmooth)] or reasons
        raise NotApplicable(", and ".join(dict.fromkeys(map(str, objections[-1:] or reasons))))
    if method == "auto" and fitting[0].algorithm.suits and fitting[1:]:
        return [replace(fitting[0], optional=True), fitting[1]]
    return fitting[:1]


def _structures(derivation: Derivation) -> Found:
    split = derivation.split
    atoms = [
        t.atom
        for form in (split.objective, *(c.form for c in split.constraints))
        for t in form.terms
    ]
    if split.cones or any(a.symmetric or isinstance(a, Spectral) for a in atoms):
        raise NotApplicable("it has a matrix inequality, or a function of a matrix")
    if any("power" in atom.primitive or atom.primitive == "norm_p" for atom in atoms):
        raise NotApplicable("it has a power other than a square")
    layout = layout_of(derivation)
    return {
        BoxDual: _attempt(box_dual, layout, derivation),
        SmoothLoss: _attempt(smooth_loss, layout, derivation),
    }


def _attempt(
    find: Callable[[Layout], Structure], layout: Layout, of: Derivation
) -> Structure | NotApplicable:
    try:
        found = find(layout)
        if of.kernel and of.problem.kernel:
            require_kernel_form(layout, of.kernel.data, found.matrix, found.penalties[0])
    except NotApplicable as reason:
        return reason
    return found


def _offer(algorithm: Algorithm, found: Structure | NotApplicable) -> Choice | NotApplicable:
    if isinstance(found, NotApplicable):
        return found
    objection = next(filter(None, (each(found) for each in algorithm.objections)), "")
    return NotApplicable(objection) if objection else Choice(algorithm, found)


def _is_smooth_but_for_the_penalty(found: Found) -> bool:
    smooth = found[SmoothLoss]
    return isinstance(smooth, SmoothLoss) and bool(_kink(smooth))


def _has_sparse_weights(found: Found) -> bool:
    box = found[BoxDual]
    return isinstance(box, BoxDual) and box.penalties[0].kinked


def _has_dense_weights(found: Found) -> bool:
    return not _has_sparse_weights(found)


def _has_free_multipliers(found: Found) -> bool:
    """Where no multiplier has a bound, none is zero, and there is nothing for pairs to save."""
    box = found[BoxDual]
    blocks = box.blocks if isinstance(box, BoxDual) else ()
    return all((block.slopes.lower, block.slopes.upper) == (-oo, oo) for block in blocks)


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


_WORKING_SET = Algorithm("working_set_descent", "coordinate", SmoothLoss, (_penalised_scalar,))
_SEMISMOOTH = Algorithm("proximal_newton", "newton", BoxDual, (_only_constraints,))
_KERNEL_NEWTON = Algorithm(
    "kernel_newton", "newton", SmoothLoss, (_penalised_scalar, _scaled_score)
)

# The first entry that fits is taken. An algorithm that stands twice takes its first place.
LINEAR = (
    Algorithm("smooth_newton", "newton", SmoothLoss, (_kink,)),
    replace(_WORKING_SET, only_if=_is_smooth_but_for_the_penalty),
    Algorithm("dual_coordinate_ascent", "coordinate", BoxDual, (_no_ridge,), "too_wide_to_factor"),
    replace(_SEMISMOOTH, function="sieved_newton", only_if=_has_sparse_weights),
    replace(_SEMISMOOTH, only_if=_has_dense_weights),
    _WORKING_SET,
)
KERNEL = (
    replace(_KERNEL_NEWTON, only_if=_has_free_multipliers),
    Algorithm("smo", "coordinate", BoxDual, (_curved_scalar,), "many_rows"),
    replace(_SEMISMOOTH, objections=(), needs_features=True),
    _KERNEL_NEWTON,
)
FUNCTIONS = frozenset(each.function for each in (*LINEAR, *KERNEL))
