"""Predictor-corrector steps on a dual with a box for each multiplier.

With u = A x + b, each multiplier y maximises y u - curvature y^2 / 2 between its bounds. The
distances s to the bounds have multipliers z, and each step aims at s z = μ for a smaller μ. All but
x is eliminated entry by entry, which leaves a banded or a small dense system.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from derive_numeric.methods.conic.model import MODEL
from derive_numeric.methods.coupled.composite import (
    Composite,
    QuadraticPart,
    composite_point,
    weighted_gram,
)
from derive_numeric.methods.driver import ITERATION, Settings
from derive_numeric.methods.linalg.affine import Array, dense_array, stacked
from derive_numeric.methods.linalg.bands import Bands, band_order
from derive_numeric.methods.linalg.systems import Operator, cholesky_solver
from derive_numeric.methods.values import Values

BOX_STEPS = 100


def normal_solvers(hessian: Any, A: Any, heights: list[int]) -> Callable[[Array], Operator] | None:
    """From weights to a solver for hessian + Aᵀ diag(weights) A; None if that has much fill."""
    size, longest = A.shape[1], np.diff(A.indptr).max(initial=0)
    is_sparse = sparse.issparse(hessian)
    if is_sparse and longest <= 30 and (band := band_order(abs(hessian) + abs(A.T) @ abs(A))):
        return Bands(hessian, A, *band).solver
    if is_sparse and size > 300 and size**2 > 4 * (A.nnz + hessian.nnz):
        return None
    ends = np.cumsum([0, *heights])
    spans = list(map(slice, ends[:-1], ends[1:]))
    blocks = [b.toarray() if 10 * b.nnz > np.prod(b.shape) else b for b in (A[s] for s in spans)]

    def solver(weights: Array) -> Operator:
        grams = (weighted_gram(b, weights[span]) for b, span in zip(blocks, spans, strict=True))
        return cholesky_solver(sum(map(dense_array, grams), dense_array(hessian)))

    return solver


def longest_step(least_change: float) -> float:
    """At most 1, and so that what changes by this share of itself stays positive."""
    return 1 / max(1.0, -least_change)


class BoxPath:
    def __init__(self, model: Composite) -> None:
        self.smooth, whole = QuadraticPart(model), stacked([p.argument for p in model.pieces])
        curvature, lower, upper = (
            np.concatenate(
                [np.broadcast_to(p.box[k], p.argument.shape).ravel() for p in model.pieces]
            ).astype(float)
            for k in range(3)
        )
        # A term of weight zero has infinite curvature, or a box that is one point.
        lower[np.isinf(curvature)] = upper[np.isinf(curvature)] = 0.0
        self.moves = lower < upper
        self.curvature = np.where(self.moves, curvature, 1.0)
        self.is_curved = self.smooth.hessian.diagonal().any() or curvature[self.moves].any()
        self.A, self.b = whole.widened(model.width), whole.offset
        self.transposed = self.A.T.tocsr()
        heights = [piece.argument.size for piece in model.pieces]
        self.solvers = normal_solvers(self.smooth.hessian, self.A, heights)
        below, above = (np.flatnonzero(self.moves & np.isfinite(end)) for end in (lower, upper))
        self.rows = np.concatenate([below, above])  # of each finite bound
        self.is_boxed = len(self.rows) == 2 * len(lower)
        self.signs = np.repeat([1.0, -1.0], [len(below), len(above)])
        boxed = np.isfinite(upper - lower) & self.moves
        reach = np.mean((upper - lower)[boxed]) if boxed.any() else abs(self.smooth.cost).mean()
        self.reach = np.where(boxed, upper - lower, 2 * reach or 1.0) / 2
        inside = np.where(np.isfinite(lower), lower + self.reach, upper - self.reach)
        self.y = np.where(self.moves, np.where(np.isfinite(inside), inside, 0.0), lower)
        self.s, self.scratch = self.reach[self.rows], np.empty((2, len(self.rows)))
        self.is_flat = self.is_boxed and not self.curvature.any()

    def collected(self, of_bounds: Array, signed: bool) -> Array:
        """The sum over each multiplier's bounds; if `signed`, with the upper one subtracted."""
        if self.is_boxed:
            return (np.subtract if signed else np.add)(*of_bounds.reshape(2, -1))
        return np.bincount(self.rows, self.signs * of_bounds if signed else of_bounds, len(self.y))

    def begin(self, solvers: Callable[[Array], Operator]) -> None:
        """With each kink replaced by a square, and a z that matches the arguments there."""
        unit = np.sqrt(np.mean(self.b**2)) or np.sqrt(
            2 * abs(self.smooth.constant) / (self.smooth.hessian.diagonal().sum() or np.inf)
        )
        weights = self.moves / (self.curvature + (unit or 1.0) / self.reach)
        self.x = -solvers(weights)(self.smooth.cost + self.transposed @ (self.y + weights * self.b))
        needed = -self.signs * (self.A @ self.x + self.b - self.curvature * self.y)[self.rows]
        self.z = np.maximum(needed, 0) + (np.mean(abs(needed) * self.s) or 1.0) / self.s
        self.infeasibility = 1.0  # the share that is left of the first residuals

    def shares(self, dy: Array, out: Array) -> Array:
        """The change of each distance to a bound, relative to that distance."""
        if self.is_boxed:
            np.divide(dy, self.s.reshape(2, -1), out=out.reshape(2, -1))
            out[len(dy) :] *= -1
            return out
        return np.divide(self.signs * dy[self.rows], self.s, out=out)

    def advance(self, solvers: Callable[[Array], Operator]) -> float:
        """Take one step, and return the Lagrangian before it. The long arrays change in place."""
        s, z, y, (q, work) = self.s, self.z, self.y, self.scratch
        quadratic_slope, free = self.smooth.hessian @ self.x, self.A @ self.x + self.b
        value = self.x @ (quadratic_slope / 2 + self.smooth.cost) + y @ free + self.smooth.constant
        weights = self.collected(np.divide(z, s, out=work), False)
        if not self.is_flat:
            value -= y @ (self.curvature * y) / 2
            free -= self.curvature * y
            weights += self.curvature
        solve = solvers(np.divide(self.moves, weights, out=weights))

        def direction(residual: Array) -> tuple[Array, Array]:
            drift = weights * residual
            dx = -solve(quadratic_slope + self.smooth.cost + self.transposed @ (y + drift))
            dy = self.A @ dx
            dy *= weights
            return dx, np.add(dy, drift, out=dy)

        # Aiming at s z = 0, each s changes by q times itself, and each z by -(1 + q) times itself.
        self.shares(direction(free)[1], q)
        dual, primal, gap = longest_step(q.min()), longest_step(-1 - q.max()), s @ z
        first = np.multiply(z, q, out=work) @ s
        q *= work
        left = (
            gap * (1 - primal) + first * (dual - primal - dual * primal) - dual * primal * (q @ s)
        )
        # The corrector aims at z = μ / s + z q (1 + q).
        work += q
        work += np.divide((left / gap) ** 3 * gap / len(s), s, out=q)
        dx, dy = direction(free + self.collected(work, True))
        work /= z
        work -= self.shares(dy, q)
        dual, primal = 0.995 * longest_step(q.min()), 0.995 * longest_step(work.min() - 1)
        if self.is_curved:  # then both sides share an equation
            dual = primal = min(dual, primal)
        self.x += primal * dx
        y += np.multiply(dy, dual, out=dy)
        s *= np.add(np.multiply(q, dual, out=q), 1, out=q)
        z *= np.add(np.multiply(work, primal, out=work), 1 - primal, out=work)
        self.infeasibility *= 1 - min(dual, primal)
        return float(value)


def box_points(named: Values, settings: Settings) -> Iterator[Values]:
    """`named` has the model. Without an optimum the residuals stay, and nothing is offered."""
    model: Composite = named.pop(MODEL)
    if not model.width or not any(piece.argument.size for piece in model.pieces):
        return
    path = BoxPath(model)
    if path.solvers is None or not len(path.rows):
        return
    path.begin(path.solvers)
    ends = np.cumsum([piece.argument.size for piece in model.pieces])
    for iteration in range(1, (settings.max_iter or BOX_STEPS) + 1):
        value = path.advance(path.solvers)
        gap = path.s @ path.z / settings.scale(value)
        settings.progress(iteration, gap)
        if gap <= 0.9 * settings.tol and path.infeasibility <= 1e-4:
            slopes = dict(zip(model.pieces, np.split(path.y, ends[:-1]), strict=True))
            yield composite_point(named, path.x, slopes) | {ITERATION: iteration}
        if not 1e-5 * settings.tol < gap < np.inf:
            return
