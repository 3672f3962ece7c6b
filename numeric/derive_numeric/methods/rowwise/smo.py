"""Sequential minimal optimisation of a box-constrained dual with a kernel.

In u = factor alpha the dual is: maximise offset.u - curvature.u^2 / 2 - u K u / (2 ridge).
Multipliers that enter the couplings alike form a group with a fixed total, so a step moves two
of one group. Steps are taken inside a working set, whose Gram block comes from a bounded cache.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from derive_numeric.methods.compiling import runnable
from derive_numeric.methods.driver import GapScale, Settings
from derive_numeric.methods.rowwise.box_dual import BoxLoss
from derive_numeric.methods.rowwise.kernel_rows import RowCache
from derive_numeric.methods.rowwise.linear_model import Design, Floats, Indices, Iterate, Penalty
from derive_numeric.methods.rowwise.newton_system import SMALL_ORDER
from derive_numeric.methods.rowwise.pair_steps import pair_steps

WORKING_SIZE = 4096
# Steps per multiplier, after which the method gives way.
PAIR_BUDGET = 500


def many_rows(design: Design) -> bool:
    return design.factor.shape[1] > SMALL_ORDER


def feasible_start(box: BoxLoss, groups: list[Indices], totals: Floats) -> Floats | None:
    """A point of the box with these totals over the groups and few nonzeros; None if none."""
    u = np.clip(0.0, box.lower, box.upper)
    for group, total in zip(groups, totals, strict=True):
        need, order = total - u[group].sum(), np.random.default_rng(0).permutation(group)
        ends = box.upper if need > 0 else box.lower
        room = np.minimum(np.abs(ends - u)[order], abs(need))
        if room.sum() < abs(need) * (1 - 1e-12):
            return None
        u[order] += np.sign(need) * np.clip(abs(need) - (np.cumsum(room) - room), 0.0, room)
    return np.clip(u, box.lower, box.upper)


class PairAscent:
    """The multipliers u, with scores = K u / ridge kept up to date."""

    def __init__(
        self, cache: RowCache, box: BoxLoss, groups: list[Indices], ridge: float, u: Floats
    ) -> None:
        self.cache, self.box, self.groups, self.ridge, self.u = cache, box, groups, ridge, u
        self.chosen, self.steps = np.zeros(0, np.intp), 0
        self.reach = 1e10 * ridge / (cache.x.diagonal().mean() or 1.0)
        self.refresh()

    def refresh(self) -> None:
        """Recompute the scores in double precision."""
        x, c = self.cache.x, self.u.reshape(-1, self.cache.m).sum(axis=0)
        self.scores = np.tile(x @ (x.T @ c) / self.ridge, len(self.u) // len(c))

    def slope(self) -> Floats:
        return self.box.offset - self.box.curvature * self.u - self.scores

    def threshold(self, group: Indices) -> float:
        """The multiplier of a group's total that is best for the primal, found by bisection.

        At it the best responses keep the total. For a hinge that is an order statistic.
        """
        box, slope = self.box, self.slope()[group]
        down, up = (box.lower - self.u)[group], (box.upper - self.u)[group]
        rate, low, high = 1 / (box.curvature[group] + 1 / self.reach), slope.min(), slope.max()
        for _ in range(50):
            middle = (low + high) / 2
            surplus = np.minimum(np.maximum(rate * (slope - middle), down), up).sum()
            if surplus == 0:
                break
            low, high = (middle, high) if surplus > 0 else (low, middle)
        return float(middle)

    def choose(self, slope: Floats) -> Indices:
        """The worst offenders on each side of each group, and the free ones of earlier rounds."""
        size, can_rise, can_fall = (
            self.cache.largest_block,
            self.u < self.box.upper,
            self.u > self.box.lower,
        )
        rising, falling = np.where(can_rise, slope, -np.inf), np.where(can_fall, -slope, -np.inf)
        count, picks = max(1, size // (8 * max(1, len(self.groups)))), []
        for group in self.groups or [np.arange(len(slope))]:
            for violation, other in (
                (rising[group], falling[group]),
                (falling[group], rising[group]),
            ):
                wanted = np.flatnonzero(violation + (other.max() if self.groups else 0.0) > 0)
                picks.append(group[wanted[np.argsort(-violation[wanted])[:count]]])
        new = np.unique(np.concatenate(picks))
        old = self.chosen[(can_rise & can_fall)[self.chosen] & ~np.isin(self.chosen, new)]
        self.chosen = np.concatenate([new, old])[:size]
        return self.chosen

    def round(self, budget: int) -> bool:
        """Optimise over one working set. Return whether anything moved."""
        slope, box, cache = self.slope(), self.box, self.cache
        chosen = self.choose(slope)
        if not len(chosen):
            return False
        members = [np.intersect1d(chosen, group, assume_unique=True) for group in self.groups]
        which = np.concatenate(members) if members else np.sort(chosen)
        edges = np.unique(np.cumsum([0, *map(len, members)])) if members else np.zeros(0, np.intp)
        gram, u, merit = cache.block(which % cache.m), self.u[which], np.empty(len(which))
        diagonal = gram.diagonal() + self.ridge * box.curvature[which]
        limits, scratch = (
            (diagonal, box.lower[which], box.upper[which]),
            (merit, merit.view(np.int64)),
        )
        budget = min(budget, 20 * len(u))
        self.steps += runnable(pair_steps, (self.steps + 3 * cache.m) * cache.m)(
            gram, edges, limits, u, self.ridge * slope[which], scratch, budget
        )
        moved = u != self.u[which]
        change = cache.combine(which[moved] % cache.m, (u - self.u[which])[moved] / self.ridge)
        self.u[which] = u
        self.scores += np.tile(change, len(self.u) // cache.m)
        return bool(moved.any())

    def measure(self, totals: Floats, scale: GapScale) -> tuple[float, Floats]:
        """The relative gap, and the threshold of each group."""
        z, thresholds = self.box.offset - self.scores, np.array([*map(self.threshold, self.groups)])
        for group, threshold in zip(self.groups, thresholds, strict=True):
            z[group] -= threshold
        value, gap, infeasibility = self.box.measure(z, self.u)
        value += 0.5 * self.u @ self.scores + thresholds @ totals
        return max(gap / scale(value), infeasibility), thresholds

    def ascend(self, totals: Floats, settings: Settings) -> Iterator[Floats]:
        """Yield the thresholds whenever the gap is within tol, and at the end."""
        target, refreshes = 0.8 * settings.tol, 0
        budget = settings.max_iter or PAIR_BUDGET * (len(self.u) + 100)
        while self.steps < budget and refreshes < 10:
            moved = self.round(budget - self.steps)
            gap = self.measure(totals, settings.scale)[0]
            settings.progress(self.steps, gap)
            if gap <= target or not moved:
                self.refresh()
                gap, thresholds = self.measure(totals, settings.scale)
                if gap <= settings.tol:
                    yield thresholds
                target, refreshes = target / 2, refreshes + 1
        yield self.measure(totals, settings.scale)[1]


def smo(design: Design, loss: BoxLoss, penalty: Penalty, settings: Settings) -> Iterator[Iterate]:
    """Yield points whose theta holds c and then the scalars. penalty[0] stands for all the weights.

    An inequality among the couplings is first held tight, and let go if its multiplier's sign
    turns out wrong. The method steps aside if the couplings do not fix the groups' totals.
    """
    factor, ridge, scalars = design.factor.ravel(), penalty.ridge[0], penalty[1:]
    if not factor.all():
        return
    ends = loss.lower.ravel() * factor, loss.upper.ravel() * factor
    curvature = loss.curvature.ravel() / factor**2
    box = BoxLoss(loss.offset.ravel() / factor, curvature, np.minimum(*ends), np.maximum(*ends))
    cache = RowCache(design.x, design.factor.shape[1], min(WORKING_SIZE, 4 * len(factor)))
    levels = np.where(np.isfinite(scalars.lower), scalars.lower, scalars.upper)
    equal = scalars.lower == scalars.upper
    for held in [equal] if equal.all() else [np.ones_like(equal), equal]:
        directions, groups = grouped(design.extra[held].reshape(-1, len(factor)) / factor)
        totals = np.linalg.lstsq(directions, levels[held])[0]
        fixed = np.linalg.matrix_rank(directions) == len(groups) if groups else True
        u = feasible_start(box, groups, totals) if fixed else None
        if u is None or not np.allclose(directions @ totals, levels[held]):
            continue
        state, theta = PairAscent(cache, box, groups, ridge, u), np.zeros(len(held))
        for thresholds in state.ascend(totals, settings):
            theta[held] = np.linalg.lstsq(directions.T, thresholds)[0]
            wrong = np.isinf(np.where(theta > 0, scalars.upper, scalars.lower)) & (theta != 0)
            alpha = (state.u / factor).reshape(design.factor.shape)
            yield Iterate(
                np.append(design.combine(alpha) / ridge, theta * ~wrong), alpha, state.steps
            )
            if wrong.any():
                break


def grouped(couplings: Floats) -> tuple[Floats, list[Indices]]:
    """The distinct columns, up to rounding, and where each stands. No groups without a row."""
    if not len(couplings):
        return np.zeros((0, 0)), []
    _, first, kind = np.unique(couplings.astype(np.float32), True, True, axis=1)
    # More groups than couplings cannot all be fixed: one over is enough to show it.
    first = first[: len(couplings) + 1]
    return couplings[:, first], [np.flatnonzero(kind == g) for g in range(len(first))]
