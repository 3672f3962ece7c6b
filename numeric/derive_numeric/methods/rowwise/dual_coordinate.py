"""Coordinate ascent on a box-constrained dual, for sparse or wide data.

Each step moves one multiplier and updates the weights through that row alone. The couplings
enter by an augmented Lagrangian, whose multipliers are the primal's scalars.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from derive_numeric.methods.compiling import prefetch, runnable
from derive_numeric.methods.driver import Settings
from derive_numeric.methods.rowwise.box_dual import BoxLoss, relative_gap, repaired
from derive_numeric.methods.rowwise.linear_model import Design, Floats, Indices, Iterate, Penalty
from derive_numeric.methods.rowwise.newton_system import SMALL_ORDER, factorable

SWEEP_BUDGET = 3000
STALLED_SWEEPS = 400
OVER_RELAXATION = 1.4


def too_wide_to_factor(design: Design) -> bool:
    """Whether Newton's system is large, both in the weights and in the rows."""
    return not factorable(design) and design.x.shape[0] > SMALL_ORDER


def dual_sweep(
    order: Indices,
    table: Any,
    matrix: tuple[Any, Floats, Floats],
    penalty: tuple[Floats, Floats, Floats, float],
    adjoint: Floats,
    theta: Floats,
    patience: float,
    relaxation: float,
) -> tuple[int, float, float]:
    """Step each multiplier of `order`, keeping theta = softness * soft_threshold(adjoint).

    Multipliers pressed against a bound by more than `patience` leave `order`. Return how many
    stay, the gain, and the steepest slope. `plain` is the softness if it is the same for all
    weights and their penalty has no kink, and otherwise 0.
    """
    (columns, values, extra), (softness, lower, upper, plain) = matrix, penalty
    n = len(theta) - extra.shape[1]
    kept, gain, steepest = 0, 0.0, 0.0
    for position in range(len(order)):
        if position + 10 < len(order):
            prefetch(table, order[position + 10])
            prefetch(extra, order[position + 10] * extra.shape[1])
            ahead = table[order[position + 5]]
            for p in range(ahead["start"], min(ahead["stop"] + 8, ahead["start"] + 256), 16):
                prefetch(values, p)
                prefetch(values, p + 8)
                prefetch(columns, p)
        t = order[position]
        entry, score = table[t], 0.0
        for p in range(entry["start"], entry["stop"]):
            score += values[p] * theta[columns[p]]
        alpha, low, high = entry["alpha"], entry["lower"], entry["upper"]
        slope = entry["offset"] - entry["factor"] * score - entry["curvature"] * alpha
        for q in range(extra.shape[1]):
            slope -= extra[t, q] * theta[n + q]
        if (alpha <= low and slope < -patience) or (alpha >= high and slope > patience):
            continue
        order[kept] = t
        kept += 1
        if entry["diagonal"] == 0:  # first visit: find the second derivative from the row at hand
            diagonal = 0.0
            for p in range(entry["start"], entry["stop"]):
                diagonal += values[p] * values[p] * softness[columns[p]]
            diagonal = diagonal * entry["factor"] ** 2 + entry["curvature"]
            for q in range(extra.shape[1]):
                diagonal += extra[t, q] ** 2 * softness[n + q]
            entry["diagonal"] = max(diagonal, 1e-100)
        entry["alpha"] = min(max(alpha + relaxation * slope / entry["diagonal"], low), high)
        change = entry["alpha"] - alpha
        if change == 0:
            continue
        gain, steepest = gain + change * slope, max(steepest, abs(slope))
        amount = change * entry["factor"]
        if plain:
            for p in range(entry["start"], entry["stop"]):
                theta[columns[p]] += amount * plain * values[p]
        else:
            for p in range(entry["start"], entry["stop"]):
                j = columns[p]
                adjoint[j] += amount * values[p]
                theta[j] = softness[j] * (adjoint[j] - min(max(adjoint[j], lower[j]), upper[j]))
        for j in range(n, len(theta)):
            adjoint[j] += change * extra[t, j - n]
            theta[j] = softness[j] * (adjoint[j] - min(max(adjoint[j], lower[j]), upper[j]))
    return kept, gain, steepest


def multiplier_table(design: Design, loss: BoxLoss) -> Any:
    """One record per multiplier, so that a step reads one line of the processor's cache."""
    numbers = {
        "alpha": np.clip(0.0, loss.lower, loss.upper),
        "offset": loss.offset,
        "factor": design.factor,
        "curvature": loss.curvature,
        "lower": loss.lower,
        "upper": loss.upper,
        "diagonal": 0.0,
    }
    places = {"start": design.x.indptr[:-1], "stop": design.x.indptr[1:]}
    fields = [(name, "f8") for name in numbers] + [(name, "u4") for name in places]
    table = np.empty(loss.offset.shape, fields)
    for name, column in (numbers | places).items():
        table[name] = column
    return table.ravel()


class DualSweeper:
    """The state of the ascent: multipliers, and the primal point that they give."""

    def __init__(self, design: Design, loss: BoxLoss, penalty: Penalty) -> None:
        x, n = design.x, design.width
        self.design, self.penalty, self.table = design, penalty, multiplier_table(design, loss)
        self.alpha = self.table["alpha"].reshape(loss.offset.shape)
        # The augmented term adds a hundredth of a typical row's own curvature.
        typical = (
            np.mean(design.factor**2) * (x.data @ x.data) / x.shape[0] / penalty.ridge[:n].mean()
        )
        self.rho = 0.01 * (typical or 1.0) / np.maximum((design.extra**2).mean(axis=(1, 2)), 1e-100)
        self.softness = 1 / (penalty.ridge + np.concatenate([np.zeros(n), 1 / self.rho]))
        plain = np.ptp(self.softness[:n]) == 0 and np.all(penalty.lower[:n] == penalty.upper[:n])
        self.plain = float(self.softness[0]) if plain else 0.0
        extra = np.ascontiguousarray(design.extra.reshape(len(self.rho), self.alpha.size).T)
        self.matrix = x.indices.view(f"u{x.indices.itemsize}"), x.data, extra
        self.visits = 50 * len(self.table)  # made and expected
        self.adjoint = design.adjoint(self.alpha) if self.alpha.any() else np.zeros(design.size)
        self.theta = self.softness * penalty.soft_threshold(self.adjoint)
        self.scalars, self.sweeps, self.rng = np.zeros_like(self.rho), 0, np.random.default_rng(0)

    def sweep(self, order: Indices, patience: float) -> tuple[Indices, float, float]:
        """Visit the multipliers in random order, then move the augmented Lagrangian's centre."""
        self.rng.shuffle(order)
        parts = self.softness, self.penalty.lower, self.penalty.upper, self.plain
        relaxation = OVER_RELAXATION if self.sweeps > 2 else 1.0
        self.visits += len(order)
        loop = runnable(dual_sweep, self.visits * (1 + self.design.x.nnz / self.alpha.shape[1]))
        kept, gain, steepest = loop(
            order, self.table, self.matrix, parts, self.adjoint, self.theta, patience, relaxation
        )
        tail = slice(self.design.width, None)
        self.adjoint[tail] += (self.theta[tail] - self.scalars) / self.rho
        self.scalars, self.sweeps = self.theta[tail].copy(), self.sweeps + 1
        self.theta[tail] = self.softness[tail] * self.penalty[tail].soft_threshold(
            self.adjoint[tail]
        )
        return order[:kept], gain, steepest

    def exact_adjoint(self) -> Floats:
        """A^T alpha, without the augmented term."""
        n = self.design.width
        weights = (
            self.theta[:n] / self.plain + self.penalty.lower[:n] if self.plain else self.adjoint[:n]
        )
        return np.concatenate([weights, self.design.couple(self.alpha)])

    def point(self, shifts: Floats) -> Iterate:
        w, scalars = np.split(self.theta, [self.design.width])
        return Iterate(np.concatenate([w, scalars - shifts @ w]), self.alpha.copy(), self.sweeps)


def centred(design: Design, penalty: Penalty) -> tuple[Design, Floats]:
    """The design in sparse rows, dense ones moved to mean zero if a free offset can make up for it.

    The scalars of the original problem are those of the new one minus the second result times w.
    """
    from scipy.sparse import csr_array

    x, n, shifts = design.x, design.width, np.zeros((len(design.extra), design.width))
    free = (penalty.ridge == 0) & (penalty.lower == 0) & (penalty.upper == 0)
    offsets = [
        q for q in np.flatnonzero(free[n:]) if np.array_equal(design.extra[q], design.factor)
    ]
    if design.dense and offsets:
        shifts[offsets[0]] = x.mean(axis=0)
        x = x - shifts[offsets[0]]
    if design.dense:
        columns = np.tile(np.arange(n, dtype=np.int32), len(x))
        x = csr_array((x.ravel(), columns, np.arange(0, x.size + 1, n, dtype=np.int32)), x.shape)
    return Design(csr_array(x), design.factor, design.extra), shifts


def dual_coordinate_ascent(
    design: Design, loss: BoxLoss, penalty: Penalty, settings: Settings
) -> Iterator[Iterate]:
    """Yield each point whose gap seems within tol, and then the last one. Needs a ridge on w."""
    if not penalty.ridge[: design.width].all():
        return
    design, shifts = centred(design, penalty)
    cheapness = np.clip(1e6 // (design.x.nnz + 1), 1, 20)  # small data can afford more sweeps
    state, budget = (
        DualSweeper(design, loss, penalty),
        settings.max_iter or cheapness * SWEEP_BUDGET,
    )
    order, gap = np.arange(loss.offset.size), 1.0
    record, reached = 1.0, 0  # the gap when it last halved, and the sweeps until then
    margin = 0.1
    while state.sweeps < budget:
        order, gain, steepest = state.sweep(order, np.inf)
        # The gap falls as the root of the gain.
        target = gain * np.clip((0.5 * settings.tol / gap) ** 2, 1e-4, 0.25)
        stop = min(budget, state.sweeps + 200)
        while gain > target and state.sweeps < stop:
            order, gain, steepest = state.sweep(order, margin * steepest)
        z, alpha = loss.offset - design.times(state.theta), state.alpha
        last = gap
        adjoint, unit = state.exact_adjoint(), settings.scale.unit
        gap = relative_gap(loss, penalty, state.theta, z, alpha, adjoint, settings.scale) + 1e-300
        if gap > 0.7 * last:  # rows were set aside too eagerly, which can end in a cycle
            margin *= 4
        settings.progress(state.sweeps, gap)
        if gap <= settings.tol:
            yield from repaired(design, loss, penalty, state.point(shifts))
        if settings.scale.unit < unit / 2:  # earlier gaps were measured on a coarser scale
            record = np.inf
        elif gap < 0.5 * record:
            record, reached = gap, state.sweeps
        elif state.sweeps > cheapness * STALLED_SWEEPS + 2 * reached and not settings.max_iter:
            break
        order = np.flatnonzero(loss.slack(z, alpha) <= margin * steepest)
    yield state.point(shifts)
