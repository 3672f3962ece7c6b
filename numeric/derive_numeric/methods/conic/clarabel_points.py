"""Clarabel as a method. It proposes points, and the certificate judges them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from derive_numeric.methods.conic.libraries import Proposals, library
from derive_numeric.methods.conic.program import ConicProgram, largest_entry
from derive_numeric.methods.driver import VERDICT, Settings
from derive_numeric.methods.linalg.affine import Array
from derive_numeric.methods.values import Values

# For each run: its share of the wanted tolerance, its longest step, and whether units are undone.
CLARABEL_RUNS = (
    (1e-2, 0.99, False),
    (1e-5, 0.9, True),
    (1e-5, 0.7, False),
    (1e-3, 0.5, True),
    (1e-7, 0.8, False),
)
RAY_ERROR = 1e-7  # of the descent along a ray: the most that its residual may be


def clarabel_cones(clarabel: Any, program: ConicProgram) -> list[Any]:
    """The cones in the order of the rows. Rows in no cone are equalities."""
    cones, reached = [], 0
    for batch in program.cones:
        if batch.rows.start > reached:
            cones.append(clarabel.ZeroConeT(batch.rows.start - reached))
        reached, height = batch.rows.stop, batch.rows.stop - batch.rows.start
        if batch.cone:
            cones += [getattr(clarabel, batch.cone)(batch.argument)] * (height // batch.dimension)
        elif batch.kind.exponential:
            cones += [clarabel.ExponentialConeT()] * (height // 3)
        elif batch.dimension == 1:
            cones.append(clarabel.NonnegativeConeT(height))
        else:
            cones += [clarabel.SecondOrderConeT(batch.dimension)] * (height // batch.dimension)
    if len(program.b) > reached:
        cones.append(clarabel.ZeroConeT(len(program.b) - reached))
    return cones


def run_clarabel(program: ConicProgram, tol: float, stride: float, max_iter: int | None) -> Any:
    clarabel = library("clarabel")
    if clarabel is None:
        raise ImportError("this solver needs Clarabel: run `pip install clarabel`")
    options = clarabel.DefaultSettings()
    options.verbose, options.max_step_fraction, options.max_iter = False, stride, max_iter or 200
    options.tol_gap_abs = options.tol_gap_rel = options.tol_feas = tol
    options.tol_infeas_abs = options.tol_infeas_rel = 1e-10
    options.chordal_decomposition_enable = False  # which completes the multiplier less exactly
    P, A = sparse.csc_matrix(sparse.triu(program.P)), sparse.csc_matrix(program.A)
    cones = clarabel_cones(clarabel, program)
    return clarabel.DefaultSolver(P, program.q, A, program.b, cones, options).solve()


def is_ray(descent: float, residual: Array) -> bool:
    return descent > 0 and largest_entry(residual) <= RAY_ERROR * descent


def refutation(program: ConicProgram, found: Any, max_iter: int | None) -> str:
    """What Clarabel's ray proves when it is checked anew: infeasible, unbounded, or nothing."""
    x, s, z, status = np.array(found.x), np.array(found.s), np.array(found.z), str(found.status)
    if status.endswith("PrimalInfeasible") and is_ray(-program.b @ z, program.A.T @ z):
        return "infeasible"
    if status.endswith("DualInfeasible") and is_ray(
        -program.q @ x, np.r_[program.P @ x, program.A @ x + s]
    ):
        rest = program.without_objective()  # a ray of descent needs a feasible point to start from
        start = run_clarabel(rest, 1e-9, 0.99, max_iter)
        return "unbounded" if str(start.status) == "Solved" else refutation(rest, start, max_iter)
    return ""


def clarabel_points(named: Values, settings: Settings, refutes: bool = False) -> Iterator[Values]:
    """`named` has the model, and its variables and multipliers under their names.

    Unless it `refutes`, a lack of optima is left to the next method, whose rays are more exact.
    """
    proposals = Proposals(named, settings)
    for share, stride, is_scaled in CLARABEL_RUNS:
        given = proposals.scaled[0] if is_scaled else proposals.program
        found = run_clarabel(given, max(share * settings.tol, 1e-15), stride, settings.max_iter)
        if str(found.status).endswith("Infeasible"):
            if not refutes:
                return
            scaled = proposals.scaled[0]
            ray = found if is_scaled else run_clarabel(scaled, 1e-9, stride, settings.max_iter)
            if verdict := refutation(scaled, ray, settings.max_iter):
                yield {VERDICT: verdict}
        x, s, z = map(np.nan_to_num, (found.x, found.s, found.z))
        yield proposals.point(x, s, z, found.iterations, is_scaled)
