"""The interior-point method: its iterates, when it gives up, and why there is no optimum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from derive_numeric.methods.conic.central_path import CentralPath
from derive_numeric.methods.conic.program import ConicProgram
from derive_numeric.methods.linalg.affine import Array

IDLE_ITERATIONS = 10  # after so many without progress, the method has stalled
RESTARTS = 2
LEAST_SHARE = 1e-6  # of its unit: the least size that a residual is compared with


@dataclass(frozen=True)
class ConicSolution:
    """An iterate, in the units of the program as it was given."""

    x: Array
    s: Array
    z: Array
    objective: float
    error: float
    iteration: int
    units: tuple[Array, Array]  # of x and z: the sizes that the program's coefficients suggest
    status: str = "running"


def conic_iterates(program: ConicProgram, max_iter: int) -> Iterator[ConicSolution]:
    """Ever better points. The last is "infeasible", "unbounded", or "stalled" and the best one."""
    for solution in with_restarts(program, max_iter):
        stuck = solution.status == "stalled" and solution.iteration < max_iter
        if solution.status == "ray" or (stuck and solution.error > 1e-7):
            solution = replace(solution, status=conic_diagnosis(program, max_iter))
        yield solution


def with_restarts(program: ConicProgram, max_iter: int) -> Iterator[ConicSolution]:
    """Where the path stalls, its best point shows the cones' scales: start again in those."""
    back, spent = sparse.eye_array(len(program.b)), 0
    ends: list[ConicSolution] = []
    curved = any(batch.dimension > 1 for batch in program.cones)
    while True:
        for found in follow_path(program, max_iter - spent):
            solution = replace(found, z=back @ found.z, iteration=spent + found.iteration)
            if found.status != "stalled":
                yield solution
        if found.status != "stalled":
            return
        ends, spent = [*ends, solution], solution.iteration
        if not (curved and len(ends) <= RESTARTS and spent < max_iter and found.error > 1e-13):
            yield replace(min(ends, key=lambda end: end.error), iteration=spent)
            return
        level = program.levelling(found.s, found.z)
        program, back = replace(program, A=level @ program.A, b=level @ program.b), back @ level.T


def conic_diagnosis(program: ConicProgram, max_iter: int) -> str:
    """Seek a feasible point, then a ray of descent: apart, each has a sharper certificate."""
    for solution in follow_path(program.without_objective(), max_iter):
        if solution.status == "infeasible":
            return "infeasible"
        if solution.error < 1e-9:
            directions = filter(None, (program.recession(), program.slow_recession()))
            points = (point for each in directions for point in follow_path(each, max_iter))
            return "unbounded" if any(point.status == "ray" for point in points) else "stalled"
    return "stalled"


def follow_path(program: ConicProgram, max_iter: int) -> Iterator[ConicSolution]:
    """Iterate until the program is "infeasible", a "ray" of descent is found, or it "stalled"."""
    scaled, columns, rows, cost = program.equilibrated()
    path = CentralPath(scaled)
    # In large units, rounding alone leaves residuals above 1.
    floors = np.maximum(1, LEAST_SHARE / rows), np.maximum(1, LEAST_SHARE / (cost * columns))
    best, last_gap, idle = None, np.inf, 0
    for iteration in range(max_iter + 1):
        point = path.point
        x, s = columns * point.x / point.tau, point.s / rows / point.tau
        z = rows * point.z / (cost * point.tau)
        unitless = scaled.error(point.x / point.tau, point.s / point.tau, point.z / point.tau)
        error = float(np.maximum(program.error(x, s, z, floors), unitless))
        current = ConicSolution(
            x, s, z, program.objective(x), error, iteration, (columns, rows / cost)
        )
        if point.tau < point.kappa and scaled.refutes_primal(point.z):
            yield replace(current, status="infeasible")
            return
        if point.tau < point.kappa and scaled.refutes_dual(point.x, point.s):
            yield replace(current, status="ray")
            return
        yield current
        idle += 1
        if best is None or current.error < 0.9 * best.error or 1e-30 < point.gap < last_gap / 2:
            idle, last_gap = 0, point.gap
        if best is None or current.error < best.error:
            best = current
        with np.errstate(all="ignore"):  # a direction with a NaN in it allows no step
            done = iteration == max_iter or idle > IDLE_ITERATIONS or best.error < 1e-15
            done = done or not path.advance()
        if done:
            yield replace(best, iteration=iteration, status="stalled")
            return
