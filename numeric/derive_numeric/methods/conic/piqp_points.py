"""PIQP as a method, for linear and quadratic programs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from derive_numeric.methods.conic.libraries import Proposals, library
from derive_numeric.methods.conic.program import ConicProgram
from derive_numeric.methods.driver import Settings
from derive_numeric.methods.linalg.affine import Array
from derive_numeric.methods.values import Values

# Each run's shares of the wanted tolerance: absolute residuals, relative ones, and the gap. The
# certificate judges each entry of a residual by its own terms, and PIQP only the largest entry.
PIQP_RUNS = ((1e-2, 1e-4, 1e-2), (1e-5, 1e-5, 1e-5), (1e-1, 1e-1, 1e-1))
LARGEST_KEPT = 100_000  # entries of a program whose setup is kept for the next call
LATEST_SETUP: dict[str, PiqpSetup] = {}


def with_rows(matrix: Any, rows: Array) -> Any:
    """Increasing rows of a matrix in compressed columns, sooner than by SciPy's indexing."""
    if not len(rows):
        return None
    places = np.full(matrix.shape[0], -1, matrix.indices.dtype)
    places[rows] = np.arange(len(rows))
    indices = places[matrix.indices]
    kept = np.flatnonzero(indices >= 0)
    starts = kept.searchsorted(matrix.indptr).astype(indices.dtype)
    return sparse.csc_matrix(
        (matrix.data[kept], indices[kept], starts), (len(rows), matrix.shape[1])
    )


class PiqpSetup:
    """What depends only on a program's matrices: its ranges, and PIQP's analysis of them.

    PIQP takes inequalities as ranges of each variable, and then of other rows. Row `rows[k]` of
    the program is `factors[k]` times what range `places[k]` bounds.
    """

    def __init__(self, program: ConicProgram) -> None:
        A, n = program.A, len(program.q)
        self.program, self.solver = program, None
        unequal, lengths = np.zeros(len(program.b), bool), np.diff(A.indptr)
        for batch in program.cones:
            unequal[batch.rows] = True
        # Rows that are equal up to their sign have the same product with any vector, up to sign.
        marks = A @ (2 + np.sin(np.arange(n) ** 2.0))
        single = np.flatnonzero(unequal & (lengths == 1))
        longer = np.flatnonzero(unequal & (lengths > 1))
        _, first, groups = np.unique(abs(marks[longer]), return_index=True, return_inverse=True)
        self.equal, self.kept = np.flatnonzero(~unequal), np.sort(longer[first])
        leaders, entries = longer[first][groups], A.indptr[single]
        self.rows = np.concatenate([single, longer])
        self.places = np.concatenate([A.indices[entries], n + self.kept.searchsorted(leaders)])
        signs = np.where(marks[longer] == marks[leaders], 1.0, -1.0)
        self.factors = np.concatenate([A.data[entries], signs])
        self.places += (n + len(first)) * (self.factors > 0)  # lower ends first, then upper ones

    def serves(self, program: ConicProgram) -> bool:
        """Whether the matrices are the same, entry by entry. Programs own their arrays."""
        pairs = (self.program.P, program.P), (self.program.A, program.A)
        return self.program.cones == program.cones and all(
            np.array_equal(getattr(old, part), getattr(new, part))
            for old, new in pairs
            for part in ("indptr", "indices", "data")
        )

    def solve(self, program: ConicProgram, tol: Array, max_iter: int) -> tuple[Array, Array, Any]:
        """x, z and PIQP's account of the run."""
        n, limits = len(program.q), program.b[self.rows] / abs(self.factors)
        ends = np.full(2 * (n + len(self.kept)), np.inf)
        np.minimum.at(ends, self.places, limits)
        lower, upper = ends.reshape(2, -1) * [[-1], [1]]
        vectors = {"c": program.q, "b": program.b[self.equal], "h_l": lower[n:], "h_u": upper[n:]}
        found = self.run(vectors | {"x_l": lower[:n], "x_u": upper[:n]}, tol, max_iter)
        multipliers = np.concatenate([found.z_bl, found.z_l, found.z_bu, found.z_u])
        # The multiplier of each end goes to the rows that set it, in equal parts.
        tight = np.flatnonzero(limits == ends[self.places])
        rows, places = self.rows[tight], self.places[tight]
        shares = 1 / (np.bincount(places)[places] * abs(self.factors[tight]))
        x, z = np.clip(found.x, lower[:n], upper[:n]), np.zeros(len(program.b))
        z[self.equal], z[rows] = found.y, shares * multipliers[places]
        return x, program.with_bound_multipliers(x, z), found.info

    def run(self, vectors: Values, tol: Array, max_iter: int) -> Any:
        solver = self.solver or library("piqp").SparseSolver()
        options = solver.settings
        options.eps_abs, options.eps_rel, gap = np.maximum(tol, 1e-15)
        options.eps_duality_gap_abs = options.eps_duality_gap_rel = gap
        options.max_iter = max_iter
        if self.solver:
            solver.update(**vectors)
        else:
            P, whole = self.program.P, self.program.A.tocsc()
            P = sparse.csc_matrix((P.data, P.indices, P.indptr), P.shape)  # it is symmetric
            A, G = (with_rows(whole, which) for which in (self.equal, self.kept))
            solver.setup(P=P, A=A, G=G, **vectors)
        self.solver = solver
        solver.solve()
        return solver.result


def piqp_points(named: Values, settings: Settings) -> Iterator[Values]:
    """`named` has the model. That there is no optimum is left to a method that gives a ray."""
    proposals = Proposals(named, settings)
    program = proposals.program
    for shares in PIQP_RUNS if len(program.q) else ():
        setup = LATEST_SETUP.pop("piqp", None)  # taken out, so that no other thread uses it
        setup = setup if setup and setup.serves(program) else PiqpSetup(program)
        x, z, info = setup.solve(program, settings.tol * np.array(shares), settings.max_iter or 250)
        iterations, status = info.iter, info.status.name
        s = np.maximum(program.b - program.A @ x, 0)
        s[setup.equal] = 0
        if program.P.nnz + program.A.nnz <= LARGEST_KEPT:
            LATEST_SETUP["piqp"] = setup
        if status.endswith("INFEASIBLE") or not np.isfinite(x.sum() + z.sum()):
            return
        yield proposals.point(x, s, z, iterations, False)
