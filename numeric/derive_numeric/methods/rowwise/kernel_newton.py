"""Newton's method for a smooth loss with a kernel, by products with the Gram matrix only.

With w = sum_i c_i x_i the scores are u = K c + E b and the ridge is c K c / 2. Each step solves
(ridge + W K) dc + W E db = -(slope + ridge c) with E^T dc = 0, where W holds the curvatures.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from derive_numeric.methods.driver import Settings
from derive_numeric.methods.kernels import Features
from derive_numeric.methods.linalg.systems import Operator, cholesky_solver, conjugate_gradients
from derive_numeric.methods.rowwise.linear_model import Design, Floats, Iterate, Penalty
from derive_numeric.methods.rowwise.smooth_loss import SmoothLoss

SKETCH_ENTRIES = 2**23  # 64 MB
KERNEL_STEPS = 50


def nystrom_factor(x: Features, m: int) -> Floats:
    """A thin F with F F^T close to K, from a random choice of its columns."""
    from scipy.linalg import lapack, solve_triangular

    chosen = np.random.default_rng(0).permutation(m)[: max(1, min(1000, SKETCH_ENTRIES // m))]
    corner, pivots, rank, _ = lapack.dpstrf(x.gram(chosen, chosen), lower=True)
    rows = x.gram(chosen[pivots[:rank] - 1], slice(None))
    return solve_triangular(corner[:rank, :rank], rows, lower=True, check_finite=False).T


def sketch_solver(factor: Floats, diagonal: Floats) -> Operator:
    """Apply the inverse of diag(diagonal) + factor factor^T, by Woodbury's identity."""
    root = np.sqrt(diagonal)
    factor = factor / root[:, None]
    inner = cholesky_solver(np.eye(factor.shape[1]) + factor.T @ factor)
    return lambda v: (v / root - factor @ inner(factor.T @ (v / root))) / root


def kernel_direction(
    x: Features, sketch: Floats, extra: Floats, ridge: float, weights: Floats, residual: Floats
) -> tuple[Floats, Floats, Floats]:
    """The step's dc, K dc and db, by conjugate gradients in dc / sqrt(W) that keep E^T dc = 0."""
    root = np.sqrt(weights)
    unseen = np.maximum(x.diagonal() - np.einsum("ij,ij->i", sketch, sketch), 0.0)
    approximate = sketch_solver(root[:, None] * sketch, ridge + weights * unseen)
    border = extra * root
    smoothed = np.array([approximate(row) for row in border]).reshape(border.shape)
    along = np.linalg.pinv(border @ smoothed.T) @ smoothed
    right = -residual / root
    v = conjugate_gradients(
        lambda v: ridge * v + root * (x @ (x.T @ (root * v))),
        lambda left: approximate(left) - along @ left @ smoothed,
        right - along @ right @ border,
        0.01,
    )
    image = x @ (x.T @ (root * v))
    return root * v, image, along @ (right - ridge * v - root * image)


def kernel_newton(
    design: Design, loss: SmoothLoss, penalty: Penalty, settings: Settings
) -> Iterator[Iterate]:
    """Yield points whose theta holds c and then the scalars. penalty[0] stands for the weights."""
    x, extra, ridge, linear = design.x, design.extra[:, 0], penalty.ridge[0], penalty.lower[1:]
    m = extra.shape[1]
    sketch, c, scalars = nystrom_factor(x, m), np.linalg.lstsq(extra, linear / ridge)[0], 0 * linear
    scores = x @ (x.T @ c)
    here, steps = loss.at(scores[None]), 0
    while steps < (settings.max_iter or KERNEL_STEPS) and np.isfinite(here.value):
        weights = np.maximum(here.curvature[0], 1e-8 * (here.curvature.mean() or 1.0))
        residual = here.slope[0] + ridge * c
        dc, image, db = kernel_direction(x, sketch, extra, ridge, weights, residual)
        du = image + db @ extra
        # The penalty along the step is first * t + second * t^2 / 2.
        first, second = ridge * (c @ image) + linear @ db, ridge * (dc @ image)
        gain = -(here.slope[0] @ du + first)
        value = here.value + 0.5 * ridge * (c @ scores) + linear @ scalars
        size = abs(here.value) + abs(value - here.value) + 1e-300
        for step in 0.5 ** np.arange(40):
            there = loss.at(here.u + step * du)
            change = there.value - here.value + step * (first + 0.5 * step * second)
            if change <= 1e-14 * size - 1e-4 * step * gain:
                break
        else:
            break
        c, scores, scalars = c + step * dc, scores + step * image, scalars + step * db
        here, steps = there, steps + 1
        settings.progress(steps, gain / settings.scale(value))
        if gain <= 1e-20 * size:
            break
        if gain <= 10 * settings.tol * settings.scale(value):
            yield Iterate(np.concatenate([c, scalars]), here.u, steps)
    yield Iterate(np.concatenate([c, scalars]), here.u, steps)
