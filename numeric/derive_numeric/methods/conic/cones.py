"""What the interior-point method asks of a cone, and the simplest one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from derive_numeric.methods.linalg.affine import Affine, Array


@dataclass(frozen=True)
class Cone(ABC):
    """A batch of equal cones at a slack s and its multiplier z, each with one row per cone."""

    s: Array
    z: Array

    exponential: ClassVar[bool] = False

    @staticmethod
    @abstractmethod
    def arrange(*parts: Any) -> Affine:
        """The parts of a constraint as one array, whose last axis runs through a cone."""

    @staticmethod
    @abstractmethod
    def centre(dimension: int) -> Array:
        """The point e for which s = z = e is on the central path; e·e is the cone's degree."""

    @abstractmethod
    def scaling(self) -> tuple[Array, Array, Array]:
        """(d, F, signs) of a positive definite H = diag(d) + F diag(signs) Fᵀ with H z = s.

        Near the optimum H is too ill-conditioned to be multiplied out.
        """

    @abstractmethod
    def correction(self, target: float, ds: Array, dz: Array) -> Array:
        """c such that Δs + H Δz = c − s aims at μ = target, given the predicted (ds, dz)."""

    @abstractmethod
    def centrality(self) -> float:
        """The least μ of any cone, as its barrier sees it. Not positive outside the cones."""

    def levelling(self) -> Array:
        """For each cone, a map of its first entries that keeps the cone and evens out s."""
        return np.ones((len(self.s), 1, 1))


class Orthant(Cone):
    """s ≥ 0."""

    @staticmethod
    def arrange(*parts: Any) -> Affine:
        return Affine.of(*parts)[..., None]

    @staticmethod
    def centre(dimension: int) -> Array:
        return np.ones(dimension)

    def scaling(self) -> tuple[Array, Array, Array]:
        return self.s / self.z, np.zeros((*self.s.shape, 0)), np.zeros(0)

    def correction(self, target: float, ds: Array, dz: Array) -> Array:
        return (target - ds * dz) / self.z

    def centrality(self) -> float:
        return float((self.s * self.z).min()) if self.s.min() > 0 else 0.0
