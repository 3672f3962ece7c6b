"""The inner loop of sequential minimal optimisation, on one block of the Gram matrix."""

from __future__ import annotations

from typing import Any

from derive_numeric.methods.rowwise.linear_model import Floats, Indices

Limits = tuple[Floats, Floats, Floats]  # second derivatives, lower bounds, upper bounds


def position_of_largest(bits: Any) -> int:
    """The argmax of at most 4096 floats, given as integers of the same bits.

    Each carries its position in its last bits, so that a plain maximum, which vectorises, will do.
    """
    best = -(1 << 63)
    for t in range(len(bits)):
        ordered = bits[t] ^ ((bits[t] >> 63) & ((1 << 63) - 1))
        best = max(best, (ordered & -4096) | t)
    return best & 4095


def best_pair(
    gram: Floats,
    limits: Limits,
    u: Floats,
    slope: Floats,
    scratch: tuple[Floats, Any],
    a: int,
    b: int,
) -> tuple[float, int, int, float]:
    """In the group a:b, the steepest multiplier that can rise, and its best partner to fall.

    Return the gain, the two positions and the step, all before clipping.
    """
    diagonal, lower, upper = limits[0][a:b], limits[1][a:b], limits[2][a:b]
    u, slope, merit, bits = u[a:b], slope[a:b], scratch[0][a:b], scratch[1][a:b]
    for t in range(len(u)):
        merit[t] = slope[t] if u[t] < upper[t] else -1e100
    i = position_of_largest(bits)
    steepest, own, row = merit[i], diagonal[i], gram[a + i, a:b]
    for t in range(len(u)):
        rise = max(steepest - slope[t], 0.0) * (u[t] > lower[t])
        merit[t] = rise * rise / max(own + diagonal[t] - 2 * row[t], 1e-12 * own + 1e-100)
    j = position_of_largest(bits)
    return merit[j], a + i, a + j, merit[j] / max(steepest - slope[j], 1e-100)


def best_single(
    limits: Limits, u: Floats, slope: Floats, scratch: tuple[Floats, Any]
) -> tuple[float, int, int, float]:
    """The multiplier that gains most by moving alone, in the form of `best_pair`."""
    (diagonal, lower, upper), (merit, bits) = limits, scratch
    for t in range(len(u)):
        movable = ((slope[t] > 0) & (u[t] < upper[t])) | ((slope[t] < 0) & (u[t] > lower[t]))
        merit[t] = movable * slope[t] * slope[t] / max(diagonal[t], 1e-100)
    i = position_of_largest(bits)
    return merit[i], i, i, slope[i] / max(diagonal[i], 1e-100)


def pair_steps(
    gram: Floats,
    edges: Indices,
    limits: Limits,
    u: Floats,
    slope: Floats,
    scratch: tuple[Floats, Any],
    budget: int,
) -> int:
    """Step until the best gain has shrunk 300-fold, and return the number of steps.

    Group g is edges[g]:edges[g + 1]. With no edges there is no coupling, and steps are single.
    """
    diagonal, lower, upper = limits
    paired, greatest = len(edges) > 0, 0.0
    for steps in range(budget):
        gain, i, j, step = (0.0, 0, 0, 0.0) if paired else best_single(limits, u, slope, scratch)
        for g in range(len(edges) - 1):
            pair = best_pair(gram, limits, u, slope, scratch, edges[g], edges[g + 1])
            if pair[0] > gain:
                gain, i, j, step = pair
        greatest = max(greatest, gain)
        if gain <= 0.003 * greatest:
            return steps
        step = min(max(1.5 * step, lower[i] - u[i]), upper[i] - u[i])  # over-relaxed
        back = 0.0
        if paired:
            step = back = min(step, u[j] - lower[j])
            u[j] = lower[j] if back == u[j] - lower[j] else u[j] - back
        u[i] = upper[i] if step == upper[i] - u[i] else max(u[i] + step, lower[i])
        rising, falling = gram[i], gram[j]
        for t in range(len(u)):
            slope[t] -= step * rising[t] - back * falling[t]
        slope[i] -= step * (diagonal[i] - rising[i])
        slope[j] += back * (diagonal[j] - falling[j])
    return budget
