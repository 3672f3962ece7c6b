"""What slowly converging iterations share: acceleration, and when to ask the certificate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from derive_numeric.methods.driver import Settings
from derive_numeric.methods.linalg.affine import Array


class Anderson:
    """Extrapolates v <- T(v): the mix of the latest images whose mix of residuals is least."""

    def __init__(self, memory: int) -> None:
        self.images = self.residuals = np.zeros((0, 0))  # differences of successive ones
        self.gram, self.overlaps = np.zeros((memory, memory)), np.zeros(memory)
        self.forget()

    def forget(self) -> None:
        self.count = 0
        self.latest: tuple[Array, Array] | None = None

    def __call__(self, image: Array, residual: Array) -> Array:
        before, self.latest = self.latest, (image, residual)
        if before is None:
            shape = len(self.gram), len(image)
            if (self.images.shape, self.images.dtype) != (shape, image.dtype):
                self.images, self.residuals = np.empty((2, *shape), image.dtype)
            return image
        place, self.count = self.count % len(self.gram), self.count + 1
        used = min(self.count, len(self.gram))
        np.subtract(image, before[0], out=self.images[place])
        change = np.subtract(residual, before[1], out=self.residuals[place])
        self.gram[place, :used] = self.gram[:used, place] = self.residuals[:used] @ change
        gram = self.gram[:used, :used]
        self.overlaps[:used] += gram[place]  # with the latest residual
        self.overlaps[place] = change @ residual
        if not 0 < (trace := gram.trace()) < np.inf:
            return image
        damped, ridge = gram.copy(), 1.2e-6 if image.dtype == np.float32 else 1e-10
        damped.flat[:: used + 1] += ridge * gram.diagonal() + 1e-16 * trace
        *_, weights, failed = linalg.lapack.dgesv(damped, self.overlaps[:used])
        return image if failed else image - weights.astype(image.dtype) @ self.images[:used]


@dataclass
class StoppingRule:
    """Judges a method's own measure of error, which only roughly follows the certificate's."""

    settings: Settings
    threshold: float
    patience: int  # iterations in which the error must halve
    best: float = np.inf
    idle: int = 0

    def is_due(self, iteration: int, error: float) -> bool:
        """Whether the point is worth a certificate."""
        self.settings.progress(iteration, error)
        self.idle += 1
        if error < self.best / 2:
            self.best, self.idle = error, 0
        return error <= self.threshold

    def rejected(self, error: float) -> None:
        """The next try waits longer, the more was missing."""
        missing = self.settings.tol / max(self.settings.scale.error, self.settings.tol)
        self.threshold = error * max(0.7 * missing**0.5, 0.03)

    @property
    def has_stalled(self) -> bool:
        return self.idle > self.patience or self.threshold < 1e-16
