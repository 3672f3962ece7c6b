"""Exponential cones, with the primal-dual scaling and corrector of Dahl and Andersen.

The dual cone holds z = (p, q, r) with p < 0 < r and ψ = q − p − p log(−r/p) > 0. Its barrier
f = −log ψ − log(−p) − log r has the Hessian R Rᵀ, where R has the columns ∇ψ/ψ, k a and c/√2, with
a = (1/p, 0, −1/r), c = (1/p, 0, 1/r) and k² = 1/2 − p/ψ.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from derive_numeric.methods.conic.cones import Cone
from derive_numeric.methods.linalg.affine import Affine, Array, join_columns


class Exponential(Cone):
    """v exp(u / v) ≤ t with v > 0, for s = (u, v, t). Inside, vectors are columns."""

    exponential = True

    @staticmethod
    def arrange(*parts: Any) -> Affine:
        arrays = [Affine.of(part) for part in parts]
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
        columns = [array.broadcast_to(shape).reshape(-1, 1) for array in arrays]
        return join_columns(columns).reshape(*shape, 3)

    @staticmethod
    def centre(dimension: int) -> Array:
        return np.array([-0.8278383990656786, 0.8051020015847954, 1.290927709856958])

    @cached_property
    def _dual_margin(self) -> tuple[Array, Array]:
        """ψ and ∇ψ."""
        p, q, r = self.z.T
        log = np.log(-r / p)
        return q - p - p * log, np.array([-log, np.ones_like(p), -p / r])

    @cached_property
    def _root(self) -> Array:
        """The columns of R."""
        (p, _, r), (psi, slope) = self.z.T, self._dual_margin
        a, c = np.array([1 / p, 0 * p, -1 / r]), np.array([1 / p, 0 * p, 1 / r])
        return np.array([slope / psi, np.sqrt(0.5 - p / psi) * a, np.sqrt(0.5) * c])

    def _unscaled(self, s: Array) -> Array:
        """R⁻¹ s."""
        (p, _, r), (psi, slope) = self.z.T, self._dual_margin
        first, last = p * (s[0] - slope[0] * s[1]), r * s[2] + p * s[1]
        middle = (first - last) / np.sqrt(2 - 4 * p / psi)
        return np.array([psi * s[1], middle, (first + last) * np.sqrt(0.5)])

    @cached_property
    def _shadow(self) -> Array:
        """Rᵀ z̃, for the z̃ with −∇f(z̃) = s."""
        u, v, t = self.s.T
        margin = np.log(t / v) - u / v
        root = margin / 2
        for _ in range(5):  # Newton's method on root + log(1 + root) = margin
            root -= (root + np.log1p(root) - margin) * (1 + root) / (2 + root)
        p, r = -1 / (root * v), (1 + 1 / root) / t
        return (self._root * np.array([p, 1 / v + p + p * np.log(-r / p), r])).sum(1)

    def scaling(self) -> tuple[Array, Array, Array]:
        # Where R = I, update μ I by BFGS so that it takes z to s, and z̃ to −∇f(z) = z.
        z, s = np.array([[1], [0], [np.sqrt(2)]]), self._unscaled(self.s.T)
        mu = (s * z).sum(0) / 3
        ds, dz = s / mu - z, z - mu * self._shadow
        dz -= z * (dz * s).sum(0) / (3 * mu)
        # On the central path the two conditions are one, and any direction across z will do.
        central = (ds * dz).sum(0) < 1e-8
        ds[:, central] = dz[:, central] = [[0], [1], [0]]
        normal = np.cross(z, dz, axis=0)
        across = np.array([ds / np.sqrt((ds * dz).sum(0)), normal / np.linalg.norm(normal, axis=0)])
        columns = np.einsum("kin,jkn->nij", self._root, across * np.sqrt(mu))
        along = self.s / np.sqrt(3 * mu)[:, None]
        return np.zeros_like(self.s), np.dstack([along, columns]), np.ones(3)

    def correction(self, target: float, ds: Array, dz: Array) -> Array:
        # −target ∇f + ∇³f[dz, e] / 2 with e = (R Rᵀ)⁻¹ ds, in components along ∇ψ/ψ, a and c.
        (p, _, r), (psi, slope) = self.z.T, self._dual_margin
        g_e, a_e, c_e = self._unscaled(ds.T)
        a_e, c_e = a_e / np.sqrt(0.5 - p / psi), c_e * np.sqrt(2)
        p_e, r_e, p_z, r_z = (c_e + a_e) / 2, (c_e - a_e) / 2, dz[:, 0] / p, dz[:, 2] / r
        g_z, a_z, ratio = (slope * dz.T).sum(0) / psi, p_z - r_z, p / (2 * psi)
        mixed = a_z * g_e + a_e * g_z
        result = (target - g_z * g_e + ratio * a_z * a_e) * slope / psi
        result[0] += (target - p_z * p_e + ratio * (mixed - a_z * a_e + a_e * p_z + a_z * p_e)) / p
        result[2] += (target - r_z * r_e - ratio * (mixed + a_e * r_z + a_z * r_e)) / r
        return result.T

    def centrality(self) -> float:
        u, v, t = self.s.T
        if min(v.min(), t.min(), -self.z[:, 0].max(), self.z[:, 2].min()) <= 0:
            return 0.0
        if min((v * np.log(t / v) - u).min(), self._dual_margin[0].min()) <= 0:
            return 0.0
        return float((3 / (self._shadow[0] + np.sqrt(2) * self._shadow[2])).min())

    def levelling(self) -> Array:
        # (u, v, t) → (u + v log k, v, k t), with the k that brings a large t down to v.
        maps = np.tile(np.eye(3), (len(self.s), 1, 1))
        k = np.clip(self.s[:, 1] / self.s[:, 2], 1e-12, 1e12)
        maps[:, 0, 1], maps[:, 2, 2] = np.log(k), k
        return maps
