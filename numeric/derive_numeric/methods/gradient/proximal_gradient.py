"""Accelerated proximal gradient steps on a quadratic model plus a penalty."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from derive_numeric.methods.linalg.affine import Array

MODEL_STEPS = 500


def model_minimum(
    product: Callable[[Array], Array],
    prox: Callable[[Array, Any], Array],
    theta: Array,
    gradient: Array,
    scales: Any,
    reduction: float,
) -> Array:
    """From theta, until a step gains `reduction` times what the first did.

    `product` applies the Hessian, whose diagonal is about `scales`. `prox` takes the step sizes.
    """
    point, ahead, slope, slope_ahead = theta, theta, gradient, gradient
    steps, momentum, first = 1 / scales, 1.0, None
    for _ in range(MODEL_STEPS):
        new = prox(ahead - steps * slope_ahead, steps)
        move = new - ahead
        image, scaled_move = product(move), move / steps
        gain, curvature = np.vdot(move, scaled_move), np.vdot(move, image)
        if curvature > 1.1 * gain:  # the step was too long
            steps = steps * (0.9 * gain / curvature)
            continue
        first, new_slope = gain if first is None else first, slope_ahead + image
        if not gain > reduction * first:
            return new
        progress = new - point
        momentum = momentum if np.vdot(scaled_move, progress) > 0 else 1.0  # it led uphill
        following = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        share = (momentum - 1) / following
        ahead, slope_ahead = new + share * progress, new_slope + share * (new_slope - slope)
        point, slope, momentum = new, new_slope, following
    return point
