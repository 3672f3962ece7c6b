"""Proximal point on a box-constrained dual, with semismooth Newton steps in the primal.

Adding -(alpha - centre)^2 / (2 sigma) to the dual rounds the loss's kinks. The primal is then
piecewise quadratic, and only rows whose multiplier is strictly inside its box have curvature.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from derive_numeric.methods.driver import Settings
from derive_numeric.methods.rowwise.box_dual import BoxLoss, relative_gap, repaired
from derive_numeric.methods.rowwise.linear_model import (
    THETA,
    Design,
    Floats,
    Indices,
    Iterate,
    Penalty,
)
from derive_numeric.methods.rowwise.newton_system import newton_solver

PROXIMAL_ROUNDS = 40
NEWTON_BUDGET = 600


@dataclass(frozen=True)
class Ramp:
    """The slope of a rounded kink: z -> clip(base + rate z, lower, upper)."""

    base: Floats
    rate: Floats
    lower: Floats
    upper: Floats

    def at(self, z: Floats) -> tuple[Floats, Floats]:
        """The slope and its derivative."""
        raw = self.base + self.rate * z
        slope = np.minimum(np.maximum(raw, self.lower), self.upper)
        return slope, self.rate * ((slope == raw) & (self.lower < self.upper))


@dataclass(frozen=True)
class RoundedPrimal:
    """One proximal round's problem: ramps for the rows and for the penalty's kinks."""

    design: Design
    rows: Ramp
    kinks: Ramp
    ridge: Floats

    def exact_step(self, theta: Floats, z: Floats, move: Floats, dz: Floats, start: float) -> float:
        """Minimise along `move`: a safeguarded Newton search for the root of the slope."""
        low, high, step = 0.0, np.inf, 1.0
        for _ in range(60):
            alpha, weights = self.rows.at(z + step * dz)
            slope, curvature = self.kinks.at(theta + step * move)
            first = np.vdot(alpha, dz) + move @ (self.ridge * (theta + step * move) + slope)
            if abs(first) <= 0.01 * abs(start):
                return step
            second = np.vdot(weights * dz, dz) + move @ ((self.ridge + curvature) * move)
            low, high = (step, high) if first < 0 else (low, step)
            step = float(step - first / second) if second > 0 else np.nan
            if not low < step < high:
                step = 4 * low if high == np.inf else np.sqrt(low * high) if low else high / 8
        return low

    def minimise(
        self, theta: Floats, z: Floats, enough: Callable[[Floats], float], budget: int
    ) -> tuple[Floats, Floats, int]:
        """Step until the gain falls to enough(alpha). Return theta, z and the number of steps."""
        damping = 1e-13 * self.kinks.rate * (self.ridge == 0)
        for steps in range(1, budget + 1):
            (alpha, weights), (slope, curvature) = self.rows.at(z), self.kinks.at(theta)
            gradient = self.ridge * theta + slope - self.design.adjoint(alpha)
            solve = newton_solver(
                self.design, weights, self.ridge + curvature + damping, 0.05, True
            )
            move = -solve(gradient)
            dz, descent = -self.design.times(move), float(gradient @ move)
            step = self.exact_step(theta, z, move, dz, descent)
            theta, z = theta + step * move, z + step * dz
            # A short step has met a new kink, and says little about how much is left to gain.
            if not -descent * np.clip(1.0, step, 1e3 * step) > enough(alpha):
                return theta, z, steps
        return theta, z, budget


def row_ramp(loss: BoxLoss, centre: Floats, sigma: float) -> Ramp:
    """alpha(z) = clip(centre + sigma z), or clip(z / curvature) where a row has no kink."""
    rate = 1 / np.where(loss.curvature > 0, loss.curvature, 1 / sigma)
    return Ramp(centre * (loss.curvature == 0), rate, loss.lower, loss.upper)


def first_sigma(loss: BoxLoss, penalty: Penalty, typical: Floats) -> float:
    """A sigma that spreads each kink over part of the range of the offsets."""
    widths = (loss.upper - loss.lower)[np.isfinite(loss.upper - loss.lower)]
    if widths.any():
        spread = loss.offset.std() or np.abs(loss.offset).max() or 1.0
        # The fewer rows there are to a column, the less of its box a multiplier uses.
        tall = min(1.0, widths.size / (10 * len(typical)))
        return float(4 * tall**2 * widths.mean() / spread)
    if loss.curvature.all():
        return float(1 / loss.curvature.mean())
    return float(100 * (penalty.ridge.max() or 1.0) / typical.sum())


def sampled_start(
    design: Design, loss: BoxLoss, penalty: Penalty, sigma: float, stiffness: Floats
) -> Floats:
    """The first round's solution on a sample of the rows, where the data are tall."""
    theta, sample = np.zeros(design.size), design.sample()
    if sample is None:
        return theta
    share, part = len(sample) / design.x.shape[0], loss.rows(sample)
    rows = row_ramp(part, np.zeros_like(part.offset), sigma)
    kinks = Ramp(theta, share * sigma * stiffness, share * penalty.lower, share * penalty.upper)
    primal = RoundedPrimal(design.rows(sample), rows, kinks, share * penalty.ridge)
    return primal.minimise(theta, part.offset, lambda a: 0.01 * np.vdot(a, a / rows.rate), 8)[0]


def merit(design: Design, loss: BoxLoss, penalty: Penalty, theta: Floats) -> tuple[float, float]:
    """The violation of hard constraints, and then the objective."""
    z = loss.offset - design.times(theta)
    value, _, infeasibility = loss.measure(z, np.zeros_like(z))
    return infeasibility, float(np.nan_to_num(value + penalty.value(theta), nan=np.inf))


def rows_near_kinks(loss: BoxLoss, z: Floats, alpha: Floats, spare: int) -> Indices | None:
    """The rows whose multipliers may move in the next round; None if that is most of them."""
    distance = loss.slack(z, alpha).min(axis=0)
    count = 2 * int(np.count_nonzero(distance <= 0)) + spare
    return np.sort(distance.argpartition(count)[:count]) if 2 * count < len(distance) else None


def proximal_newton(
    design: Design, loss: BoxLoss, penalty: Penalty, settings: Settings
) -> Iterator[Iterate]:
    """Yield each point whose gap seems within tol, and then the last one."""
    design = design if design.dense else replace(design, x=design.x.tocsr())
    typical = design.typical_squares()
    sigma, steps, budget = (
        first_sigma(loss, penalty, typical),
        0,
        settings.max_iter or NEWTON_BUDGET,
    )
    # The penalty's kinks are rounded too, each as sharply as up to 200 rows together.
    stiffness = min(200, 8 * loss.offset.size / design.size) * typical
    theta = settings.start.get(THETA, np.zeros(design.size))
    if not theta.any() or merit(design, loss, penalty, theta) > merit(
        design, loss, penalty, 0 * theta
    ):
        theta = sampled_start(design, loss, penalty, sigma, stiffness)
    z = loss.offset - design.times(theta)
    alpha = np.clip(np.zeros_like(z), loss.lower, loss.upper)
    slope = np.clip(np.zeros_like(theta), penalty.lower, penalty.upper)
    near, adjoint = None, slope
    for _ in range(PROXIMAL_ROUNDS):
        which = slice(None) if near is None else near
        part, box = (design, loss) if near is None else (design.rows(near), loss.rows(near))
        # The other rows keep their multipliers, so they add a linear term.
        centre = alpha[:, which]
        held = 0.0 if near is None else adjoint - part.adjoint(centre)
        rows = row_ramp(box, centre, sigma)
        kinks = Ramp(slope - held, sigma * stiffness, penalty.lower - held, penalty.upper - held)
        theta, moved, taken = RoundedPrimal(part, rows, kinks, penalty.ridge).minimise(
            theta, z[:, which], partial(share_of_gain, centre, rows.rate), min(budget - steps, 50)
        )
        alpha, steps = alpha.copy(), steps + taken
        alpha[:, which] = rows.at(moved)[0]
        slope, curvature = kinks.at(theta)
        slope, adjoint = slope + held, held + part.adjoint(alpha[:, which])
        z = moved if near is None else loss.offset - design.times(theta)
        gap = relative_gap(loss, penalty, theta, z, alpha, adjoint, settings.scale)
        settings.progress(steps, gap)
        if gap <= settings.tol:
            yield from repaired(
                design, loss, penalty, Iterate(theta * (curvature == 0), alpha, steps)
            )
        if steps >= budget or not np.isfinite(gap):
            break
        near = rows_near_kinks(loss, z, alpha, 5 * design.size + 500)
        # A round that was hard is followed by a gentler one.
        sigma *= 4 if taken < 10 else 2 if taken < 25 else 1
    yield Iterate(theta, alpha, steps)


def share_of_gain(centre: Floats, rate: Floats, alpha: Floats) -> float:
    """A small part of what the round has gained by moving the multipliers from their centre."""
    size = np.vdot(alpha, alpha / rate)
    return float(0.003 * np.vdot(alpha - centre, (alpha - centre) / rate) + 1e-24 * size)
