"""Clarabel as a method. It proposes points, and the certificate judges them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from derive_numeric.methods.affine import Affine, Array, join_columns
from derive_numeric.methods.cones import Orthant
from derive_numeric.methods.conic_points import MODEL
from derive_numeric.methods.conic_program import ConeRows, ConicProgram, largest_entry
from derive_numeric.methods.driver import ITERATION, REFERENCE, VERDICT, Settings
from derive_numeric.methods.model import Model, ModelPoint, Multiplier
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


@dataclass(frozen=True)
class LibraryRows(ConeRows):
    """Cones that only Clarabel has: one of its classes, and that class's argument.

    Of their `kind`, scaling uses only that they are not exponential.
    """

    cone: str = ""
    argument: Any = None


def triangle(size: int) -> tuple[Array, Array, Array]:
    """Clarabel's order: the upper triangle column by column, times √2 off the diagonal."""
    columns, rows = np.tril_indices(size)
    return rows, columns, np.where(rows == columns, 1.0, np.sqrt(2))


class LibraryModel(Model):
    """A model with semidefinite and power cones."""

    def semidefinite(self, *blocks: Any) -> list[Multiplier]:
        """Require the matrix of these blocks to be ⪰ 0. Returns the blocks of its multiplier."""
        count, parts = round(len(blocks) ** 0.5), [Affine.of(block) for block in blocks]
        starts = np.cumsum([0, *(part.size for part in parts)])
        places = [
            start + np.arange(p.size).reshape(p.shape)
            for start, p in zip(starts, parts, strict=False)
        ]
        whole = np.block([places[k : k + count] for k in range(0, len(places), count)])
        entries = join_columns([part.reshape(1, part.size) for part in parts])[0]
        size = whole.shape[-1]
        rows, columns, scale = triangle(size)
        halves = entries[whole[..., rows, columns]], entries[whole[..., columns, rows]]
        found = self.add_cones((halves[0] + halves[1]) * (scale / 2), "PSDTriangleConeT", size)
        packed, factors = np.zeros(whole.shape, int), np.zeros((size, size))
        own = np.arange(found.rows.start, found.rows.stop).reshape(found.shape)
        packed[..., rows, columns] = packed[..., columns, rows] = own
        factors[rows, columns] = factors[columns, rows] = 1 / scale
        ends = np.cumsum([0, *(part.shape[-1] for part in parts[:count])])
        cuts = [slice(*ends[k : k + 2]) for k in range(count)]
        return [
            Multiplier(packed[..., a, b], packed[..., a, b].shape, factors[a, b])
            for a in cuts
            for b in cuts
        ]

    def power(self, a: Any, b: Any, c: Any, weight: float) -> None:
        """Require a^weight b^(1 - weight) ≥ |c|, entry by entry."""
        parts = [Affine.of(part) for part in (a, b, c)]
        shape = np.broadcast_shapes(*(part.shape for part in parts))
        columns = [part.broadcast_to(shape).reshape(-1, 1) for part in parts]
        self.add_cones(join_columns(columns), "PowerConeT", float(weight))

    def add_cones(self, slack: Affine, cone: str, argument: Any) -> Multiplier:
        found = self._add_slack(slack)
        if slack.size:
            self.cones.append(LibraryRows(Orthant, found.rows, slack.shape[-1], cone, argument))
        return found


def block_of(multipliers: list[Multiplier], position: int, *shape: int) -> Multiplier:
    """One block, without the axes of length 1 that made it a matrix."""
    found = multipliers[position]
    return replace(found, shape=shape)


def clarabel_cones(clarabel: Any, program: ConicProgram) -> list[Any]:
    """The cones in the order of the rows. Rows in no cone are equalities."""
    cones, reached = [], 0
    for batch in program.cones:
        if batch.rows.start > reached:
            cones.append(clarabel.ZeroConeT(batch.rows.start - reached))
        reached, height = batch.rows.stop, batch.rows.stop - batch.rows.start
        if isinstance(batch, LibraryRows):
            cones += [getattr(clarabel, batch.cone)(batch.argument)] * (height // batch.dimension)
        elif batch.kind.exponential:
            cones += [clarabel.ExponentialConeT()] * (height // 3)
        elif batch.dimension == 1:
            cones.append(clarabel.NonnegativeConeT(height))
        else:
            cones += [clarabel.SecondOrderConeT(batch.dimension)] * (height // batch.dimension)
    return cones + [clarabel.ZeroConeT(len(program.b) - reached)] * (len(program.b) > reached)


def run_clarabel(program: ConicProgram, tol: float, stride: float, max_iter: int | None) -> Any:
    try:
        import clarabel
    except ImportError:
        raise ImportError("this solver needs Clarabel: run `pip install clarabel`") from None
    options = clarabel.DefaultSettings()
    options.verbose, options.max_step_fraction, options.max_iter = False, stride, max_iter or 200
    options.tol_gap_abs = options.tol_gap_rel = options.tol_feas = tol
    options.tol_infeas_abs = options.tol_infeas_rel = 1e-10
    options.chordal_decomposition_enable = False  # which completes the multiplier less exactly
    P, A = sparse.csc_matrix(sparse.triu(program.P)), sparse.csc_matrix(program.A)
    A.eliminate_zeros()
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


def library_points(named: Values, settings: Settings) -> Iterator[Values]:
    """`named` has the model, and its variables and multipliers under their names."""
    program = named.pop(MODEL).standard_form()
    scaled, columns, rows, cost = program.equilibrated()
    units = ModelPoint(columns, rows, rows / cost, 0.0, 0.0, 0, (columns, rows / cost))
    reference = {name: units[key][()] for name, key in named.items()}
    for share, stride, is_scaled in CLARABEL_RUNS:
        given = scaled if is_scaled else program
        found = run_clarabel(given, max(share * settings.tol, 1e-15), stride, settings.max_iter)
        if str(found.status).endswith("Infeasible"):
            ray = found if is_scaled else run_clarabel(scaled, 1e-9, stride, settings.max_iter)
            if verdict := refutation(scaled, ray, settings.max_iter):
                yield {VERDICT: verdict}
        x, z = np.nan_to_num(found.x), np.nan_to_num(found.z)
        point = (
            replace(units, x=columns * x, z=rows * z / cost)
            if is_scaled
            else replace(units, x=x, z=z)
        )
        values = {name: point[key][()] for name, key in named.items()}
        # Points that run off to infinity can have a small gap; Clarabel's own error shows them.
        error = given.error(x, np.nan_to_num(found.s), z)
        unsettled = {} if error <= max(settings.tol, 1e-5) else {VERDICT: "unsettled"}
        yield values | {REFERENCE: reference, ITERATION: found.iterations} | unsettled
