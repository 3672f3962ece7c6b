"""Coordinate descent on the quadratic model of a smooth loss, plus a kinked penalty.

Every step applies the penalty's proximal map to one coefficient, so zeros are exact:
theta_j <- soft_threshold(adjoint_j + h_j theta_j) / (h_j + ridge_j), with the curvature h_j.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from derive_numeric.methods.compiling import machine_code
from derive_numeric.methods.gradient.proximal_gradient import model_minimum
from derive_numeric.methods.linalg.systems import cholesky_solver
from derive_numeric.methods.rowwise.linear_model import Design, Floats, Indices, Penalty
from derive_numeric.methods.rowwise.newton_system import SMALL_ORDER

Slopes = tuple[Floats, Floats, Floats]

SMALL_DENSE = 250_000  # entries of data that are kept dense, and in double precision
LARGE_DENSE = 2_000_000  # up to this many, a whole solve ends before the compiler has started
SMALL_BLOCK = 50
SWEEP_BATCHES = 100


def block_sweeps(
    gram: Floats, adjoint: Floats, theta: Floats, penalty: Slopes, sweeps: int, compiled: bool
) -> tuple[float, int]:
    """Sweep over a Gram block. Return the last sweep's gain and its number of changes of sign."""
    ridge, lower, upper = penalty
    relaxation = 1.4 if sweeps > 1 else 1.0
    for _ in range(sweeps):
        gain, switches = 0.0, 0
        for j in range(len(theta)):
            old, curvature = theta[j], gram[j, j] + ridge[j]
            target = adjoint[j] + gram[j, j] * old
            new = (
                (target - min(max(target, lower[j]), upper[j])) / curvature
                if curvature > 0
                else 0.0
            )
            if new == old:
                continue
            gain += curvature * (new - old) ** 2
            further = old + relaxation * (new - old)
            if new * old <= 0:
                switches += 1
            elif further * old > 0:
                new = further
            theta[j] = new
            row, change = gram[j], new - old
            if compiled:  # the same update, without a temporary array
                for k in range(len(adjoint)):
                    adjoint[k] -= change * row[k]
            else:
                adjoint -= change * row
    return gain, switches


def solve_support(gram: Floats, adjoint: Floats, theta: Floats, penalty: Penalty) -> None:
    """With its signs fixed the model is quadratic: go to the minimum, or to the first zero."""
    support = np.flatnonzero(theta)
    old, part = theta[support], penalty[support]
    matrix = gram[support].take(support, 1).astype(np.float64)
    matrix[np.diag_indices_from(matrix)] += part.ridge
    solve = cholesky_solver(matrix, 10 * float(np.finfo(gram.dtype).eps))
    move = np.zeros_like(theta)
    move[support] = solve(adjoint[support] - part.ridge * old - part.slope(old, old))
    crossing = (theta * (theta + move) < 0) & (penalty.lower < penalty.upper)
    move *= np.min(-theta[crossing] / move[crossing], initial=1.0)
    theta += move
    adjoint -= gram @ move.astype(gram.dtype)


def proximal_steps(
    gram: Floats, adjoint: Floats, theta: Floats, penalty: Penalty, reduction: float
) -> None:
    """In place of many sweeps: these steps move all coefficients at once, and need no compiler."""
    new = model_minimum(
        lambda move: gram @ move.astype(gram.dtype),
        lambda v, steps: penalty.soft_threshold(v / steps) / (1 / steps + penalty.ridge),
        theta,
        -adjoint,
        np.where(gram.diagonal() > 0, gram.diagonal(), 1.0).astype(float),
        reduction,
    )
    adjoint -= gram @ (new - theta).astype(gram.dtype)
    theta[:] = new


class DenseModel:
    """The model at fixed row weights, on the columns seen so far. The scalars are projected out."""

    def __init__(self, design: Design, weights: Floats, dtype: type) -> None:
        self.design, self.weights, self.root = design, weights, np.sqrt(weights[0])
        self.scalars = design.extra[:, 0] * self.root
        self.inverse = np.linalg.pinv(self.scalars @ self.scalars.T, hermitian=True)
        self.place = np.full(design.width, -1)
        self.parts: list[Floats] = []
        self.gram: Floats = np.zeros((0, 0), dtype)
        self.along = np.zeros((0, len(self.scalars)))  # each column's regression on the scalars
        if design.width <= min(SMALL_ORDER, len(self.root)):  # tall data: all columns at once
            n, matrix = design.width, design.normal_matrix(weights)
            self.place, self.along = np.arange(n), matrix[:n, n:] @ self.inverse
            self.gram = matrix[:n, :n] - self.along @ matrix[n:, :n]

    def include(self, which: Indices) -> None:
        """Border the Gram block with the columns that it lacks."""
        new, known = which[self.place[which] < 0], len(self.along)
        if not len(new):
            return
        part = np.empty((len(new), len(self.root)), self.gram.dtype)
        for start in range(0, len(new), 32):
            columns = self.design.x.T[new[start : start + 32]]
            columns *= self.root * self.design.factor[0]
            along = columns @ self.scalars.T @ self.inverse
            if along.size:
                columns -= np.einsum("jq,qi->ji", along, self.scalars)
            part[start : start + 32] = columns
            self.along = np.vstack([self.along, along])
        self.parts.append(part)
        total, start = known + len(new), 0
        if total > len(self.gram):
            order = min(max(2 * total, 2000), self.design.width)
            old, self.gram = self.gram, np.empty((order, order), part.dtype)
            self.gram[:known, :known] = old[:known, :known]
        for other in self.parts:
            border, span = part @ other.T, slice(start, start + len(other))
            self.gram[known:total, span], self.gram[span, known:total] = border, border.T
            start = span.stop
        self.place[new] = np.arange(known, total)

    def step(
        self, which: Indices, theta: Floats, adjoint: Floats, penalty: Penalty, reduction: float
    ) -> Floats:
        """The move of the weights `which` and of the scalars that cuts the gain by `reduction`."""
        self.include(which)
        n, place = self.design.width, self.place[which]
        gram, along, free = (
            self.gram[place, : len(self.along)].take(place, 1),
            self.along[place],
            adjoint[n:] - penalty.lower[n:],
        )
        new, left, part = theta[which], adjoint[which] - along @ free, penalty[which]
        compiled = self.design.x.size > LARGE_DENSE and len(which) > SMALL_BLOCK
        loop = machine_code(block_sweeps) if compiled else block_sweeps
        slopes = part.ridge, part.lower, part.upper
        first, _ = loop(gram, left, new, slopes, 1, compiled)
        period = 1 + len(which) // 20  # a factorisation costs about this many batches
        for batch in range(SWEEP_BATCHES):
            at_once = not compiled and len(which) > SMALL_BLOCK
            if at_once:
                proximal_steps(gram, left, new, part, reduction / 3)
            gain, switches = loop(gram, left, new, slopes, 1 if at_once else 5, compiled)
            if gain <= reduction * first:
                break
            if not switches and (at_once or batch % period == period - 1) and new.any():
                solve_support(gram, left, new, part)
        move = np.zeros_like(theta)
        move[which] = new - theta[which]
        move[n:] = self.inverse @ free - move[which] @ along
        return move


def column_sweep(
    matrix: tuple[Any, Any, Floats],
    weights: Floats,
    change: Floats,
    model: tuple[Floats, Floats],
    theta: Floats,
    penalty: Slopes,
    order: Indices,
) -> float:
    """Sweep over sparse columns, keeping change = weights * A (theta - start). Return the gain."""
    (starts, rows, values), (adjoint, curvature), (ridge, lower, upper) = matrix, model, penalty
    gain = 0.0
    for j in order:
        target = adjoint[j] + curvature[j] * theta[j]
        for p in range(starts[j], starts[j + 1]):
            target -= values[p] * change[rows[p]]
        total = curvature[j] + ridge[j]
        new = (target - min(max(target, lower[j]), upper[j])) / total if total > 0 else 0.0
        step, theta[j] = new - theta[j], new
        if step != 0:
            gain += total * step * step
            for p in range(starts[j], starts[j + 1]):
                change[rows[p]] += step * values[p] * weights[rows[p]]
    return gain


class SparseModel:
    """The model at fixed row weights, on sparse columns, of which the scalars are some."""

    def __init__(self, design: Design, weights: Floats) -> None:
        self.design, self.weights = design, weights

    def step(
        self, which: Indices, theta: Floats, adjoint: Floats, penalty: Penalty, reduction: float
    ) -> Floats:
        """The move of the weights `which` and of the scalars that cuts the gain by `reduction`."""
        from scipy.sparse import csc_array, hstack

        design, weights = self.design, self.weights[0]
        block = design.x[:, which]
        block.data *= design.factor[0][block.indices]
        block = hstack([block, csc_array(design.extra[:, 0].T)], format="csc")
        which = np.concatenate([which, np.arange(design.width, design.size)])
        matrix = block.indptr, block.indices.view(f"u{block.indices.itemsize}"), block.data
        model, new, part = (
            (adjoint[which], block.power(2).T @ weights),
            theta[which],
            penalty[which],
        )
        slopes, change = (part.ridge, part.lower, part.upper), np.zeros_like(weights)
        loop, rng, gains = machine_code(column_sweep), np.random.default_rng(0), []
        for _ in range(2 * SWEEP_BATCHES):
            gains.append(
                loop(matrix, weights, change, model, new, slopes, rng.permutation(len(new)))
            )
            if gains[-1] <= reduction * gains[0]:
                break
        move = np.zeros_like(theta)
        move[which] = new - theta[which]
        return move
