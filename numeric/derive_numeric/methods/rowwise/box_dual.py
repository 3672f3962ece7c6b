"""A dual that is separable but for a low-rank term, and the way to a feasible point of it.

    maximise  sum(offset alpha - curvature alpha^2 / 2) - sum(penalty*(A^T alpha))
    over      lower <= alpha <= upper

A coefficient without a ridge turns its term penalty* into a constraint on A^T alpha.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from derive_numeric.methods.driver import GapScale
from derive_numeric.methods.rowwise.linear_model import Design, Floats, Indices, Iterate, Penalty
from derive_numeric.methods.rowwise.newton_system import newton_solver

# A constraint holds if it is off by less than this share of the size of its terms.
ROUNDING = 1e-13


@dataclass(frozen=True)
class BoxLoss:
    """loss(z) = max of alpha z - curvature alpha^2 / 2 over lower <= alpha <= upper.

    This covers a kink, a square, a square that turns straight, and a hard constraint.
    """

    offset: Floats
    curvature: Floats
    lower: Floats
    upper: Floats

    def rows(self, which: Indices) -> BoxLoss:
        parts = self.offset, self.curvature, self.lower, self.upper
        return BoxLoss(*(part.take(which, 1) for part in parts))

    def slack(self, z: Floats, alpha: Floats) -> Floats:
        """How far z must move before each multiplier leaves its bound; at most 0 if it is free."""
        slope = z - self.curvature * alpha
        return np.where(alpha <= self.lower, -slope, np.where(alpha >= self.upper, slope, 0.0))

    def measure(self, z: Floats, alpha: Floats) -> tuple[float, float, float]:
        """The loss, its share of the duality gap, and the worst violation of a hard constraint."""
        best = np.where(z > 0, self.upper, self.lower)
        if self.curvature.any():
            np.divide(z, self.curvature, out=best, where=self.curvature > 0)
            np.clip(best, self.lower, self.upper, out=best)
        hard, infeasibility = np.isinf(best), 0.0
        if hard.any():
            infeasibility = float(np.abs(z[hard]).max())
            best[hard] = 2 * alpha[hard]  # charges the violation at its multiplier
        value = np.vdot(best, z - 0.5 * self.curvature * best)
        gap = np.abs((best - alpha) * (z - 0.5 * self.curvature * (best + alpha))).sum()
        return float(value), float(gap), infeasibility


def relative_gap(
    loss: BoxLoss,
    penalty: Penalty,
    theta: Floats,
    z: Floats,
    alpha: Floats,
    adjoint: Floats,
    scale: GapScale,
) -> float:
    """What the certificate will find at z = offset - A theta and adjoint = A^T alpha."""
    value, gap, infeasibility = loss.measure(z, alpha)
    size = scale(value + penalty.value(theta))
    return max((gap + penalty.gap(theta, adjoint)) / size, infeasibility)


def repaired(design: Design, loss: BoxLoss, penalty: Penalty, point: Iterate) -> Iterator[Iterate]:
    """Yield the point with alpha moved onto the constraints on A^T alpha, if its box allows."""
    flat, alpha = np.flatnonzero(penalty.ridge == 0), point.rows
    design, penalty, theta = design.columns(flat), penalty[flat], point.theta[flat]
    noise = ROUNDING * np.sqrt(design.squares(np.ones_like(alpha))) * np.linalg.norm(alpha)
    held = (penalty.lower == penalty.upper) | (theta != 0)
    for _ in range(8):
        adjoint = design.adjoint(alpha)
        broken = np.abs(penalty.soft_threshold(adjoint)) > noise
        if not broken.any():
            yield replace(point, rows=alpha)
            return
        held |= broken
        which = np.flatnonzero(held)
        # The least change, where each multiplier moves in proportion to its room.
        room = np.minimum(np.minimum(alpha - loss.lower, loss.upper - alpha), np.abs(alpha).max())
        part, miss = design.columns(which), (penalty.slope(theta, adjoint) - adjoint)[which]
        change = newton_solver(part, room, np.zeros(len(which)), 1e-8)(miss)
        alpha = np.clip(alpha + room * part.times(change), loss.lower, loss.upper)
