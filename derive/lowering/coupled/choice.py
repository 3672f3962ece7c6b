"""Which algorithm a composite problem's structure allows."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from derive.algebra import Delta
from derive.duality.results import Derivation
from derive.lowering.algorithms import NotApplicable, reason_for
from derive.lowering.coupled.composite import Composite, composite_of
from derive.lowering.coupled.marginals import Scalings, scalings_of
from derive.lowering.coupled.scores import ScoreMatrix, score_matrix
from derive.messages import message

# By the function that runs it, the name under which `--method` or a report knows each algorithm.
KINDS = {
    "kronecker_newton": "newton",
    "block_working_set": "coordinate",
    "block_ascent": "coordinate",
    "box_path": "predictor-corrector",
    "admm": "admm",
}


@dataclass(frozen=True)
class Choice:
    function: str
    structure: ScoreMatrix | Scalings | Composite
    optional: bool = False  # it steps aside on small data

    @property
    def reason(self) -> str:
        return reason_for(self.function, self.optional)


def choose(derivation: Derivation, method: str) -> Choice | None:
    """The first algorithm of this kind that fits. The general method is its fallback."""
    with suppress(NotApplicable):
        composite = composite_of(derivation)
        if method == "admm":
            return _admm(composite, optional=False)
        special = _special(derivation, composite)
        if special and method in ("auto", KINDS[special.function]):
            return special
        if method == "auto":
            return _for_any(composite)
    return None


def why_not(derivation: Derivation) -> str:
    """Why ADMM does not fit, as a clause. Empty if it does."""
    try:
        _admm(composite_of(derivation), optional=False)
    except NotApplicable as reason:
        return str(reason)
    return ""


def _special(derivation: Derivation, composite: Composite) -> Choice | None:
    with suppress(NotApplicable):
        found = score_matrix(composite)
        return Choice("block_working_set" if found.penalty else "kronecker_newton", found)
    with suppress(NotApplicable):
        return Choice("block_ascent", scalings_of(derivation, composite))
    return None


def _for_any(composite: Composite) -> Choice | None:
    """A plain quadratic program is left to the libraries, which are made for it."""
    others = [piece for piece in composite.pieces if not piece.is_quadratic]
    if not all(piece.cone == "zero" or composite.box(piece) for piece in others):
        return _admm(composite, optional=True)
    has_equality = any(piece.cone == "zero" for piece in others)
    is_special = any(piece.atom or piece.argument.has(Delta) for piece in others)
    return Choice("box_path", composite) if is_special and not has_equality else None


def _admm(composite: Composite, optional: bool) -> Choice:
    for piece in composite.pieces:
        by_root = piece.is_smooth and piece.atom and not piece.atom.inner
        if piece.atom and not (piece.is_quadratic or piece.has_prox or by_root):
            raise NotApplicable(message("method.why_not", "no_prox", name=piece.atom.name))
    return Choice("admm", composite, optional)
