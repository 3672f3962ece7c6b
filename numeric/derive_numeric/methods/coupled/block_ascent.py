"""Block ascent on a dual in which each multiplier scales slices of one array.

The array is exp(exponent + Σ f), where each block's f is a multiple of its multiplier and runs
over some of the axes. In one block the dual is greatest where the array's sums over the other axes
meet their targets, which takes one division.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from derive_numeric.methods.coupled.fixed_points import Anderson, StoppingRule
from derive_numeric.methods.driver import ITERATION, Settings
from derive_numeric.methods.linalg.affine import Array
from derive_numeric.methods.starts import started
from derive_numeric.methods.values import Values

ASCENT_SWEEPS = 20_000
LARGEST_DRIFT = 200.0  # of an f, before the exponentials are formed anew
SLAB_ENTRIES = 2**20
SWEEP_RELAXATION = 1.8  # below 2, since a sweep never overshoots
LEAST_EXPONENT = -600.0  # below it, products would underflow
WIDEST_EXPONENT = 1_000.0  # a wider one is approached through flatter copies of itself


@dataclass(frozen=True)
class Marginal:
    """The sums along `axes` are to be exp(log_target - softness f), with f = rate * multiplier."""

    axes: tuple[int, ...]
    rate: float
    log_target: Any
    softness: float = 0.0
    signed: bool = False  # the multiplier is at least 0

    def clipped(self, f: Array) -> Array:
        return (np.maximum if self.rate > 0 else np.minimum)(f, 0) if self.signed else f

    def maximiser(self, shortfall: Array) -> Array:
        """The best f, if at f = 0 the logarithms of the sums fall so far short of their target."""
        return self.clipped(shortfall / (1 + self.softness))

    @cached_property
    def target(self) -> Array:
        return np.exp(self.log_target)

    def gain(self, f: Array) -> float:
        """Its own term in the dual."""
        if not self.softness:
            return float(np.vdot(self.target, f))
        return -float(np.exp(self.log_target - self.softness * f).sum()) / self.softness


def log_sums(sums: Array) -> Array:
    return np.log(np.maximum(sums, 1e-300))


class Scaling:
    """The array at the blocks `base`, which is scaled to give it at any blocks nearby.

    `exponent` returns a new array each time, which becomes the only large one in memory.
    """

    def __init__(
        self, exponent: Callable[[], Array], marginals: list[Marginal], f: list[Array]
    ) -> None:
        self.exponent, self.marginals = exponent, marginals
        self.is_matrix = f[0].ndim == 2 and sorted(m.axes for m in marginals) == [(0,), (1,)]
        self.absorb(f)

    def absorb(self, f: list[Array]) -> None:
        """The first block is set so that no entry overflows, and no slice vanishes."""
        logs = self.exponent()
        for each in filter(np.any, f[1:]):
            logs += each
        self.base = [-logs.max(axis=self.marginals[0].axes, keepdims=True), *f[1:]]
        logs += self.base[0]
        self.depth = -logs.min()  # of the least finite exponent
        if not self.depth <= -LEAST_EXPONENT:
            self.depth = -np.min(logs, where=logs > -np.inf, initial=0)
            np.maximum(logs, LEAST_EXPONENT, out=logs)
        self.kernel = np.exp(logs, out=logs)

    def array(self, f: list[Array]) -> Array:
        """It takes the kernel's place in memory, so `absorb` must come before another sweep."""
        if any(abs(a - b).max() > LARGEST_DRIFT + 50 for a, b in zip(f, self.base, strict=True)):
            return np.exp(self.exponent() + sum(f))
        for new, old in zip(f, self.base, strict=True):
            self.kernel *= np.exp(new - old)
        return self.kernel

    def sweep(self, f: list[Array]) -> tuple[list[Array], float]:
        """Each block in turn at its best. Also returns the dual's value."""
        if any(abs(a - b).max() > LARGEST_DRIFT for a, b in zip(f[1:], self.base[1:], strict=True)):
            self.absorb(f)
        f, level = self.matrix_steps(f) if self.is_matrix else self.array_steps(f)
        gains = (marginal.gain(each) for marginal, each in zip(self.marginals, f, strict=True))
        return f, sum(gains) - float(np.exp(level + f[-1]).sum())

    def array_steps(self, f: list[Array]) -> tuple[list[Array], Array]:
        """The new blocks, and the logarithms of the last one's sums without its own factor."""
        f = list(f)
        for k, marginal in enumerate(self.marginals):
            others = [np.exp(f[n] - self.base[n]) for n in range(len(f)) if n != k]
            scaled = np.prod(np.broadcast_arrays(self.kernel, *others), axis=0)
            level = log_sums(scaled.sum(axis=marginal.axes, keepdims=True)) - self.base[k]
            f[k] = marginal.maximiser(marginal.log_target - level)
        return f, level

    def matrix_steps(self, f: list[Array]) -> tuple[list[Array], Array]:
        """As `array_steps`. Each slab of the matrix stays in the cache for both its products."""
        first, second = self.marginals
        rows = self.kernel if first.axes == (1,) else self.kernel.T
        target, base = first.log_target.ravel(), self.base[0].ravel()
        factors, height = np.exp(f[1] - self.base[1]).ravel(), 1 + SLAB_ENTRIES // rows.shape[1]
        new, sums = np.empty(len(rows)), np.zeros(rows.shape[1])
        for start in range(0, len(rows), height):
            span = slice(start, start + height)
            new[span] = first.maximiser(target[span] + base[span] - log_sums(rows[span] @ factors))
            sums += np.exp(new[span] - base[span]) @ rows[span]
        level = log_sums(sums).reshape(f[1].shape) - self.base[1]
        return [new.reshape(f[0].shape), second.maximiser(second.log_target - level)], level


def ascent_sweeps(scaling: Scaling, f: list[Array]) -> Iterator[tuple[list[Array], float]]:
    """Accelerated sweeps that never lower the dual, each with the most that it changed a sum."""
    ends = np.cumsum([0, *(each.size for each in f)])
    spans = list(map(slice, ends[:-1], ends[1:]))
    skipped = f[0].size * (len(f) > 1)  # a sweep does not depend on the first block
    weights = np.sqrt(np.concatenate(([m.target for m in scaling.marginals]), axis=None))
    mix, best, plain = Anderson(12), -np.inf, f
    while True:
        swept, value = scaling.sweep(f)
        if f is not plain and not value >= best - 1e-14 * abs(best):
            f, (swept, value) = plain, scaling.sweep(plain)
            mix.forget()
        image = np.concatenate(swept, axis=None)
        residual = image - np.concatenate(f, axis=None)
        residual[:skipped] = 0.0
        yield swept, float(abs(residual).max())
        mixed = mix(image + (SWEEP_RELAXATION - 1) * residual, weights * residual)
        parts = zip(scaling.marginals, spans, f, strict=True)
        f = [m.clipped(mixed[span].reshape(old.shape)) for m, span, old in parts]
        plain, best = swept, value


def annealed(
    exponent: Array, marginals: list[Marginal], f: list[Array], flatness: float
) -> list[Array]:
    """Rough blocks, from the exponent divided by `flatness` and then by ever less."""
    while flatness > 1:
        flat = [replace(each, softness=each.softness * flatness) for each in marginals]
        sweeps = ascent_sweeps(Scaling(partial(np.divide, exponent, flatness), flat, f), f)
        f = next(new for k, (new, error) in enumerate(sweeps) if not error > 1e-2 or k == 200)
        f, flatness = [min(flatness, 3) * each for each in f], flatness / 3
    return f


def ascent_points(
    name: str,
    shape: tuple[int, ...],
    exponent: Callable[[], Array],
    blocks: Mapping[str, Marginal],
    settings: Settings,
) -> Iterator[Values]:
    """Yield the array under `name` with its multipliers: when they seem optimal, and last."""
    if not all(shape) or not all(0 < abs(each.rate) < np.inf for each in blocks.values()):
        return
    marginals, f = [], []
    for multiplier, each in blocks.items():
        # A sum that is to be zero needs an infinite multiplier, so it is only made negligible.
        target = np.maximum(each.log_target, np.max(each.log_target) - 100)
        first = each.rate * started(settings.start, multiplier, 0 * target)
        marginals.append(replace(each, log_target=np.expand_dims(target, each.axes)))
        f.append(each.clipped(np.expand_dims(first, each.axes)))
    scaling = Scaling(exponent, marginals, f)
    if WIDEST_EXPONENT < scaling.depth < np.inf and not f[-1].any():
        f = annealed(exponent(), marginals, f, scaling.depth / WIDEST_EXPONENT)
        scaling.absorb(f)
    stopping, limit = (
        StoppingRule(settings, settings.tol, 2_000),
        settings.max_iter or ASCENT_SWEEPS,
    )
    sweeps = ascent_sweeps(scaling, f)
    for sweep, (f, error) in zip(range(1, limit + 1), sweeps, strict=False):
        if not np.isfinite(error):
            return
        if stopping.is_due(sweep, error) or stopping.has_stalled or sweep == limit:
            pairs = zip(blocks.items(), f, strict=True)
            multipliers = {k: each.squeeze(m.axes)[()] / m.rate for (k, m), each in pairs}
            yield {name: scaling.array(f), ITERATION: sweep} | multipliers
            stopping.rejected(error)
            scaling.absorb(f)
            if stopping.has_stalled:
                return
