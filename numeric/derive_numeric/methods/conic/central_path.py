"""Predictor-corrector steps on the homogeneous embedding of a conic program.

They drive P x + Aᵀz + q τ, A x + s − b τ and sᵀz + τ κ to zero at one rate. Then either
(x, s, z) / τ is optimal, or τ vanishes and x or z proves that there is no optimum.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from derive_numeric.methods.conic.cones import Cone
from derive_numeric.methods.conic.kkt import Elimination, refined_solution
from derive_numeric.methods.conic.program import ConicProgram, largest_entry
from derive_numeric.methods.linalg.affine import Array

KKT_REGULARISATION = 1e-12
LARGEST_REGULARISATION = 1e-9  # once it is beyond this, a failed step is not tried again
NEIGHBOURHOOD = 1e-3  # no cone's own μ may fall below this share of the mean
STEP_LENGTHS = np.r_[0.999, 0.99, 0.97, 0.94, 0.9 ** np.arange(1, 12), 0.7 ** np.arange(4, 33)]


@dataclass(frozen=True)
class EmbeddedPoint:
    """A point of the embedding, or a direction."""

    x: Array
    s: Array
    z: Array
    tau: float
    kappa: float

    def moved(self, length: float, direction: EmbeddedPoint) -> EmbeddedPoint:
        pairs = zip(vars(self).values(), vars(direction).values(), strict=True)
        return EmbeddedPoint(*(value + length * change for value, change in pairs))

    def cones(self, program: ConicProgram) -> list[Cone]:
        return [batch.kind(batch.of(self.s), batch.of(self.z)) for batch in program.cones]

    @property
    def gap(self) -> float:
        return float(self.s @ self.z + self.tau * self.kappa)


def central_start(program: ConicProgram) -> EmbeddedPoint:
    """A point with μ = 1 in every cone. A slack starts large where x = 0 leaves it so."""
    s, z = np.zeros((2, len(program.b)))
    for batch in program.cones:
        centre = batch.kind.centre(batch.dimension)
        room = np.maximum(1, batch.of(program.b) @ centre)[:, None]
        batch.of(s)[:], batch.of(z)[:] = centre * room, centre / room
    return EmbeddedPoint(np.zeros(len(program.q)), s, z, 1.0, 1.0)


def scaling_block(program: ConicProgram, cones: list[Cone]) -> sparse.csr_array:
    """The cones' part of the KKT matrix: −H, with one more unknown for each column of its F."""
    n, size = len(program.q), len(program.q) + len(program.b)
    entries: list[tuple[Array, Array, Array]] = []
    for batch, cone in zip(program.cones, cones, strict=True):
        diagonal, factors, signs = cone.scaling()
        own = n + batch.of(np.arange(len(program.b)))[:, :, None]
        extra = size + np.arange(len(own) * len(signs)).reshape(len(own), 1, len(signs))
        size += extra.size
        entries += [(-diagonal[:, :, None], own, own), (signs, extra, extra)]
        entries += [(factors, own, extra), (factors, extra, own)]
    if not entries:
        return sparse.csr_array((size, size))
    flat = [[array.ravel() for array in np.broadcast_arrays(*entry)] for entry in entries]
    values, rows, columns = map(np.concatenate, zip(*flat, strict=True))
    return sparse.csr_array((values, (rows, columns)), shape=(size, size))


class CentralPath:
    """The point that follows the path, and what all its Newton systems share."""

    def __init__(self, program: ConicProgram) -> None:
        self.program, self.point = program, central_start(program)
        self.degree = self.point.gap
        block = scaling_block(program, self.point.cones(program))
        block.data[block.data == 0] = 1e-300  # zero at the start only: keep them in the pattern
        n, m = len(program.q), len(program.b)
        self.shift = KKT_REGULARISATION * np.repeat([1, -1, 0], [n, m, block.shape[0] - n - m])
        self.fixed = program.kkt_matrix()
        self.fixed.resize(block.shape)
        self.fixed += sparse.diags_array(self.shift)
        self.elimination = Elimination(self.fixed + block)

    def advance(self) -> bool:
        """Take one step, or say that none can be taken.

        Dependent equalities leave pivots of the size of the regularisation. Where rounding then
        spoils the direction, the regularisation grows.
        """
        while not self._step():
            if largest_entry(self.shift) > LARGEST_REGULARISATION:
                return False
            self.fixed += sparse.diags_array(99 * self.shift)
            self.shift = 100 * self.shift
        return True

    def _step(self) -> bool:
        try:
            system = Linearisation(self)
        except (np.linalg.LinAlgError, RuntimeError):  # a singular block or core
            return False
        point, still = self.point, self.point.moved(-1, self.point)
        predictor = system.direction(0, still)
        sigma = (1 - self.step_length(predictor, 0)) ** 3
        best, progress = point, 0.0
        # Where the corrector misleads or the point is far from the path, aim more at the path.
        for centring, guess in ((sigma, predictor), (max(sigma, 0.5), still), (0.95, still)):
            direction = system.direction(centring, guess)
            length = self.step_length(direction, NEIGHBOURHOOD)
            if length > progress:
                best, progress = point.moved(length, direction), length
            if length > 0.1:
                break
        self.point = best
        return progress > 0

    def step_length(self, direction: EmbeddedPoint, neighbourhood: float) -> float:
        for length in STEP_LENGTHS:
            trial = self.point.moved(length, direction)
            floor = max(neighbourhood * trial.gap / self.degree, 0)
            if (
                trial.tau > 0
                and trial.tau * trial.kappa > floor
                and all(cone.centrality() > floor for cone in trial.cones(self.program))
            ):
                return float(length)
        return 0.0


class Linearisation:
    """The embedding's Newton system at the path's point, factored.

    The unknowns are θ = Δτ / τ and (Δx − θ x, Δz − θ z). In these, the row and the column of τ
    hold residuals, and not large numbers that cancel.
    """

    def __init__(self, path: CentralPath) -> None:
        program, point = path.program, path.point
        self.program, self.point, self.shift = program, point, path.shift
        self.mu = point.gap / path.degree
        self.cones = point.cones(program)
        self.block = scaling_block(program, self.cones)
        self.matrix = path.fixed + self.block
        self.solve = path.elimination.factor(self.matrix)
        self.dual = program.P @ point.x + program.A.T @ point.z + program.q * point.tau
        self.primal = program.A @ point.x + point.s - program.b * point.tau
        self.row = self._padded(self.dual, -self.primal)
        self.column = self._padded(self.dual, self.primal - 2 * point.s)
        self.response = self.solve(self.column)
        # An error in the row of a large slack matters little.
        self.weights = np.r_[np.maximum(1, np.abs(self.matrix.diagonal())) ** -0.5, 1]

    def _padded(self, top: Array, bottom: Array) -> Array:
        return np.r_[top, bottom, np.zeros(len(self.shift) - len(top) - len(bottom))]

    def _apply(self, unknowns: Array) -> Array:
        """The system without its regularisation."""
        d, theta = unknowns[:-1], unknowns[-1]
        image = self.matrix @ d - self.shift * d + theta * self.column
        return self.weights * np.r_[image, self.row @ d - theta * self.point.gap]

    def _invert(self, weighted: Array) -> Array:
        right = weighted / self.weights
        d = self.solve(right[:-1])
        theta = (self.row @ d - right[-1]) / (self.row @ self.response + self.point.gap)
        return np.r_[d - theta * self.response, theta]

    def direction(self, sigma: float, guess: EmbeddedPoint) -> EmbeddedPoint:
        """Towards the path's point at σ μ, with the second-order term of an earlier direction."""
        point, n, m = self.point, len(self.dual), len(self.primal)
        target, rate = sigma * self.mu, sigma - 1
        aim = -point.s  # Δs + H Δz
        for batch, cone in zip(self.program.cones, self.cones, strict=True):
            batch.of(aim)[:] += cone.correction(target, batch.of(guess.s), batch.of(guess.z))
        aim_tau = target - point.tau * point.kappa - guess.tau * guess.kappa  # Δ(τ κ)
        top = self._padded(rate * self.dual, rate * self.primal - aim)
        right = self.weights * np.r_[top, rate * point.gap - aim_tau - point.z @ aim]
        remaining = min(self.mu, largest_entry(self.weights[:-1] * self.row))
        error = max(1e-15 * largest_entry(right), 1e-6 * remaining)
        unknowns = refined_solution(self._apply, self._invert, right, error)
        d, theta = unknowns[:-1], unknowns[-1]
        dx, dz = d[:n] + theta * point.x, d[n : n + m] + theta * point.z
        ds = aim - theta * point.s + (self.block @ d)[n : n + m]
        dkappa = aim_tau / point.tau - theta * point.kappa
        return EmbeddedPoint(dx, ds, dz, theta * point.tau, dkappa)
