"""A conic program in standard form: its scaling, and the tests of a point or a ray."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from derive_numeric.methods.conic.cones import Cone, Orthant
from derive_numeric.methods.conic.scaling import block_scaling
from derive_numeric.methods.linalg.affine import Array


def largest_entry(*vectors: Array) -> float:
    return float(np.abs(np.concatenate(vectors)).max(initial=0))


def is_certificate(ray: Array, cost: Array, residual: Array) -> bool:
    """Is the residual zero up to rounding, and cost·ray negative by far more than that?"""
    error, descent = largest_entry(residual), -cost @ ray
    clear = descent > max(1e6 * error, 1e-12 * np.abs(cost) @ np.abs(ray))
    return bool(clear and error <= 1e-13 * largest_entry(ray))


@dataclass(frozen=True)
class ConeRows:
    """Consecutive constraints that form a batch of cones."""

    kind: type[Cone]
    rows: slice
    dimension: int
    # One of Clarabel's classes and its argument, where `kind` only says that it is not exponential.
    cone: str = ""
    argument: Any = None

    def of(self, vector: Array) -> Array:
        """A view of these rows of the vector, one cone to a row."""
        return vector[self.rows].reshape(-1, self.dimension)


@dataclass(frozen=True)
class ConicProgram:
    """min ½ xᵀP x + qᵀx + constant with A x + s = b; s is in the cones, and 0 in other rows."""

    P: sparse.csr_array
    q: Array
    constant: float
    A: sparse.csr_array
    b: Array
    cones: tuple[ConeRows, ...]
    blocks: tuple[Array, Array] | None = None  # for each column and row, the array that it is of

    @cached_property
    def adjoint(self) -> sparse.csc_array:
        return self.A.T

    def objective(self, x: Array) -> float:
        return float(x @ (self.P @ x) / 2 + self.q @ x + self.constant)

    def error(self, x: Array, s: Array, z: Array, units: tuple[Any, Any] = (1, 1)) -> float:
        """The worst of the relative primal residual, dual residual and gap.

        `units` are the least sizes that the entries of the two residuals are compared with.
        """
        Px = self.P @ x
        primal = largest_entry((self.A @ x + s - self.b) / (units[0] + np.abs(self.b) + np.abs(s)))
        size = np.maximum(units[1], largest_entry(Px, self.q))
        dual = largest_entry((Px + self.adjoint @ z + self.q) / size)
        gap = max(s @ z, abs(x @ Px + self.q @ x + self.b @ z)) / max(1, abs(self.objective(x)))
        return float(np.max([primal, dual, gap]))

    def with_bound_multipliers(self, x: Array, z: Array, only_rising: bool = False) -> Array:
        """z, where the multiplier of each variable's nearest bound takes up its dual residual.

        A method makes that residual small beside the largest terms, but the certificate compares
        each entry with its own. One that rises takes up all of it, but adds to the gap.
        """
        A, is_bound = self.A, np.zeros(len(z), bool)
        for batch in self.cones:
            is_bound[batch.rows] = batch.dimension == 1
        rows = np.flatnonzero(is_bound & (np.diff(A.indptr) == 1))
        columns, factors = A.indices[A.indptr[rows]], A.data[A.indptr[rows]]
        room = (self.b[rows] - factors * x[columns]) / abs(factors)
        rises = -(self.P @ x + self.q + self.adjoint @ z)[columns] / factors
        room[only_rising & (rises < 0)] = np.finfo(float).max
        least, nearest = np.full(len(x), np.inf), np.full(len(x), -1)
        np.minimum.at(least, columns, room)
        ties = np.flatnonzero(room == least[columns])
        nearest[columns[ties]] = ties
        own, z = nearest[nearest >= 0], z.copy()
        z[rows[own]] = np.maximum(z[rows[own]] + rises[own], 0)
        return z

    def refutes_primal(self, z: Array) -> bool:
        """Farkas: Aᵀz = 0 and bᵀz < 0, with z in the dual cones, leave no feasible x."""
        return is_certificate(z, self.b, self.adjoint @ z)

    def refutes_dual(self, x: Array, s: Array) -> bool:
        """With P x = 0, A x + s = 0 and qᵀx < 0, the objective falls along x for ever."""
        return is_certificate(x, self.q, np.r_[self.P @ x, self.A @ x + s])

    def without_objective(self) -> ConicProgram:
        return replace(self, P=sparse.csr_array(self.P.shape), q=0 * self.q, constant=0.0)

    def recession(self) -> ConicProgram:
        """min qᵀx over the directions that stay feasible and have P x = 0."""
        A = sparse.vstack([self.A, self.P[np.diff(self.P.indptr) > 0]], format="csr")
        return replace(self.without_objective(), q=self.q, A=A, b=np.zeros(A.shape[0]), blocks=None)

    def slow_recession(self) -> ConicProgram | None:
        """Like `recession`, for an objective that falls like a logarithm: over pairs (d, e).

        Where a cone says u ≤ log t, a direction e that costs nothing and raises t makes room for
        any rise of u along d. None if there is no such cone.
        """
        plain = self.recession()
        fixed, height = (np.diff(self.A.indptr) == 0) & (self.b > 0), len(plain.b)
        logs = [c for c in self.cones if c.kind.exponential and c.of(fixed)[:, 1].all()]
        if not logs:
            return None
        u = np.concatenate([batch.of(np.arange(height))[:, 0] for batch in logs])
        A = sparse.diags_array(np.where(np.isin(np.arange(height), u), -1.0, 1.0)) @ plain.A
        room = sparse.csr_array((np.ones(len(u)), (u, u + 2)), shape=(height, height)) @ A
        A = sparse.block_array([[A, room], [None, A], [None, self.q[None]]], format="csr")
        cones = [ConeRows(Orthant, c.rows, 1) if c in logs else c for c in self.cones]
        cones += [
            replace(c, rows=slice(c.rows.start + height, c.rows.stop + height)) for c in cones
        ]
        cones.append(ConeRows(Orthant, slice(2 * height, 2 * height + 1), 1))
        P, q = sparse.csr_array((A.shape[1],) * 2), np.r_[self.q, 0 * self.q]
        return ConicProgram(P, q, 0.0, A, np.zeros(A.shape[0]), tuple(cones))

    def levelling(self, s: Array, z: Array) -> sparse.csr_array:
        """A map L that keeps every cone, for which the entries of L s are of one size."""
        size = len(self.b)
        change = sparse.csr_array((size, size))
        for batch in self.cones:
            maps = batch.kind(batch.of(s), batch.of(z)).levelling()
            own = batch.of(np.arange(size))[:, : maps.shape[1], None]
            parts = np.broadcast_arrays(maps - np.eye(maps.shape[1]), own, own.swapaxes(1, 2))
            values, rows, columns = (part.ravel() for part in parts)
            change += sparse.csr_array((values, (rows, columns)), shape=(size, size))
        return sparse.eye_array(size, format="csr") + change

    def kkt_matrix(self) -> sparse.csr_array:
        return sparse.block_array([[self.P, self.A.T], [self.A, None]], format="csr")

    def equilibrated(self) -> tuple[ConicProgram, Array, Array, float]:
        """The program in x / columns, s · rows and z · cost / rows, and these three factors."""
        columns, rows, cost = self._unit_factors(np.ones(len(self.b)))
        more_columns, more_rows = self._scaled(columns, rows, cost)._ruiz_factors()
        columns, rows = columns * more_columns, rows * more_rows
        demand = rows * self.b  # how far x = 0 is from feasible: a unit for x
        for batch in self.cones:
            if batch.dimension == 1:
                batch.of(demand)[:] = np.minimum(batch.of(demand), 0)
        unit = max(1, largest_entry(demand))
        columns, rows = columns * unit, rows / unit
        scaled = self._scaled(columns, rows, 1.0)
        cost = 1 / (largest_entry(scaled.q, scaled.P.data) or 1)
        return (
            replace(scaled, P=cost * scaled.P, q=cost * scaled.q, constant=cost * self.constant),
            columns,
            rows,
            cost,
        )

    def _scaled(self, columns: Array, rows: Array, cost: float) -> ConicProgram:
        D, E = sparse.diags_array(columns), sparse.diags_array(rows)
        P, q = cost * (D @ self.P @ D).tocsr(), cost * columns * self.q
        return replace(self, P=P, q=q, A=(E @ self.A @ D).tocsr(), b=rows * self.b)

    def balanced(self) -> ConicProgram:
        """With each cone |u|² ≤ t · 1 as |u|² ≤ (t / c) · c, where c is the unit of u.

        Such a cone is stored as (t + 1, t − 1, 2u), which loses a t that is far from 1.
        Only its own multipliers change, which no caller reads.
        """
        size = len(self.b)
        curved = [c for c in self.cones if c.dimension > 2 and not c.kind.exponential]
        sums = np.array([k for c in curved for k in c.of(np.arange(size))[:, 0]], dtype=int)
        alike = abs(self.A[sums] - self.A[sums + 1]).sum(axis=1) == 0
        sums = sums[alike & (self.b[sums] - self.b[sums + 1] == 2)]
        if not len(sums):
            return self
        # With the rows (t, 0, 2u) in their place, t takes the square of the factor of u.
        b, powers, kept = self.b.copy(), np.ones(size), np.ones(size)
        b[sums] -= 1
        powers[sums], kept[sums + 1] = 2, 0
        bare = replace(self, A=sparse.diags_array(kept) @ self.A, b=kept * b)
        unit = 1 / bare._unit_factors(powers)[1][sums + 2]
        rows = np.ones(size)
        rows[sums] = rows[sums + 1] = 1 / unit
        b[sums], b[sums + 1] = b[sums] / unit + unit, b[sums] / unit - unit
        return replace(self, A=sparse.diags_array(rows) @ self.A, b=b)

    def _unit_factors(self, powers: Array) -> tuple[Array, Array, float]:
        """Factors for the columns, the rows and the objective that undo the data's units."""
        if self.blocks is None:
            return np.ones(len(self.q)), np.ones(len(self.b)), 1.0
        return block_scaling(self.P.diagonal(), self.q, self.A, self.b, self.blocks, powers)

    def _ruiz_factors(self) -> tuple[Array, Array]:
        """Factors that bring the largest entry in each row of the KKT matrix near to 1."""
        n, kkt = len(self.q), abs(self.kkt_matrix())
        scale, filled = np.ones(kkt.shape[0]), np.diff(kkt.indptr) > 0
        for _ in range(10):
            norms, entries = np.zeros_like(scale), kkt.data * scale[kkt.indices]
            norms[filled] = np.maximum.reduceat(entries, kkt.indptr[:-1][filled]) * scale[filled]
            for batch in self.cones:  # only a common factor keeps a cone's shape
                batch.of(norms[n:])[:] = batch.of(norms[n:]).max(axis=1, keepdims=True)
            scale /= np.sqrt(np.where(norms > 0, norms, 1))
        return scale[:n], scale[n:]
