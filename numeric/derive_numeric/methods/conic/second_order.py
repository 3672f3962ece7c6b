"""Second-order cones, with the Nesterov-Todd scaling."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from derive_numeric.methods.conic.cones import Cone
from derive_numeric.methods.linalg.affine import Affine, Array, join_columns


def row_dots(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->i", a, b)[:, None]


def mirrored(v: Array) -> Array:
    """J v = (t, −u) for each row (t, u)."""
    return np.hstack([v[:, :1], -v[:, 1:]])


def lorentz_norm(v: Array) -> Array:
    """√(t² − |u|²) for each row (t, u), and 0 outside the cone."""
    head, radius = v[:, :1], np.sqrt(row_dots(v[:, 1:], v[:, 1:]))
    return np.sqrt(np.maximum(head - radius, 0) * np.abs(head + radius))


def lorentz_boost(w: Array, v: Array) -> Array:
    """The symmetric automorphism of the cone that takes (1, 0) to w, applied to v."""
    head = row_dots(w, v)
    return np.hstack([head, v[:, 1:] + (head + v[:, :1]) / (1 + w[:, :1]) * w[:, 1:]])


class SecondOrder(Cone):
    """|u|₂ ≤ t, for s = (t, u)."""

    @staticmethod
    def arrange(*parts: Any) -> Affine:
        """A head t, then tails. The axes of a tail beyond those of t run within the norm."""
        head = Affine.of(parts[0])
        columns = []
        for part in map(Affine.of, parts):
            inner = part.shape[head.ndim :]
            full = part.broadcast_to(head.shape + inner)
            columns.append(full.reshape(head.size, int(np.prod(inner))))
        joined = join_columns(columns)
        return joined.reshape(*head.shape, joined.shape[1])

    @staticmethod
    def centre(dimension: int) -> Array:
        return np.eye(1, dimension)[0]

    @cached_property
    def _nesterov_todd(self) -> tuple[Array, Array]:
        """(η, w) of W = η boost(w), for which W z = W⁻¹ s."""
        s_norm, z_norm = lorentz_norm(self.s), lorentz_norm(self.z)
        s, z = self.s / s_norm, self.z / z_norm
        return np.sqrt(s_norm / z_norm), (s + mirrored(z)) / np.sqrt(2 + 2 * row_dots(s, z))

    def scaling(self) -> tuple[Array, Array, Array]:
        # W²/η² has the eigenvalues (w₀ + |w₁|)^±2 along (1, ±w₁/|w₁|), and 1 elsewhere.
        eta, w = self._nesterov_todd
        radius = np.sqrt(row_dots(w[:, 1:], w[:, 1:]))
        stretch = w[:, :1] + radius
        axis = np.hstack([np.ones_like(eta), w[:, 1:] / np.where(radius > 0, radius, 1)])
        longer = eta * np.sqrt(radius * stretch) * axis
        factors = np.stack([longer, mirrored(longer) / stretch], axis=2)
        return np.broadcast_to(eta**2, w.shape), factors, np.array([1.0, -1.0])

    def correction(self, target: float, ds: Array, dz: Array) -> Array:
        # target z⁻¹ − W v, where λ ∘ v = W⁻¹ds ∘ W dz in the Jordan product and λ = W z.
        _, w = self._nesterov_todd
        a, b = lorentz_boost(mirrored(w), ds), lorentz_boost(w, dz)
        product = np.hstack([row_dots(a, b), a[:, :1] * b[:, 1:] + b[:, :1] * a[:, 1:]])
        scaled, determinant = lorentz_boost(w, self.z), lorentz_norm(self.z) ** 2
        head = row_dots(mirrored(scaled), product) / determinant
        v = np.hstack([head, (product[:, 1:] - head * scaled[:, 1:]) / scaled[:, :1]])
        return target * mirrored(self.z) / determinant - lorentz_boost(w, v)

    def centrality(self) -> float:
        product = lorentz_norm(self.s) * lorentz_norm(self.z)
        return float((product**2 / row_dots(self.s, self.z)).min()) if product.all() else 0.0

    def levelling(self) -> Array:
        # u² ≤ a b is stored as (a + b, a − b, 2u), which loses b beside a large a. Make them equal.
        if self.s.shape[1] < 3:
            return super().levelling()
        larger = self.s[:, 0] + np.abs(self.s[:, 1])
        product = np.maximum((self.s[:, 2:] ** 2).sum(axis=1), larger * (2 * self.s[:, 0] - larger))
        angle = np.sign(self.s[:, 1]) * np.log(np.maximum(product / larger**2, 1e-12)) / 2
        return np.array([[np.cosh(angle), np.sinh(angle)], [np.sinh(angle), np.cosh(angle)]]).T
