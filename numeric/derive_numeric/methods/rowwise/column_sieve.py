"""Newton's method on a growing set of columns, where a kink holds most weights at zero."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from derive_numeric.methods.driver import Settings
from derive_numeric.methods.rowwise.box_dual import BoxLoss
from derive_numeric.methods.rowwise.linear_model import THETA, Design, Iterate, Penalty
from derive_numeric.methods.rowwise.newton_system import SMALL_ORDER
from derive_numeric.methods.rowwise.proximal_newton import NEWTON_BUDGET, proximal_newton

SIEVE_ROUNDS = 40
ROUGH_TOLERANCE = 1e-2


def sieved_newton(
    design: Design, loss: BoxLoss, penalty: Penalty, settings: Settings
) -> Iterator[Iterate]:
    """Solve on a few columns, add those that violate optimality at zero, and repeat."""
    if design.size <= SMALL_ORDER // 2:
        yield from proximal_newton(design, loss, penalty, settings)
        return
    used = (penalty.lower == penalty.upper) | (settings.start.get(THETA, 0) != 0)
    used[0] = used[design.width :] = True
    tol, steps = max(settings.tol, ROUGH_TOLERANCE), 0
    for _ in range(SIEVE_ROUNDS):
        which, theta = np.flatnonzero(used), np.zeros(design.size)
        part = design.columns(which), loss, penalty[which]
        found = next(proximal_newton(*part, replace(settings, tol=tol, start={})))
        theta[which], steps = found.theta, steps + found.iterations
        adjoint = design.adjoint(found.rows)
        violation = np.maximum(adjoint - penalty.upper, penalty.lower - adjoint)
        waiting = int(np.count_nonzero(violation[~used] > 0))
        spent = (
            steps >= settings.max_iter if settings.max_iter else found.iterations >= NEWTON_BUDGET
        )
        if spent:
            break
        if not waiting and tol == settings.tol:
            unit = settings.scale.unit
            yield Iterate(theta, found.rows, steps)
            if settings.scale.unit > unit / 2:  # the same scale would give the same point
                return
        support = int(np.count_nonzero(theta))
        tol = tol if waiting > 0.1 * support else settings.tol
        # Columns that are close to moving come along, which saves rounds near the end.
        count = min(waiting, 100 + support) + support // 4
        used[np.argsort(np.where(used, np.inf, -violation))[:count]] = True
    yield Iterate(theta, found.rows, steps)
