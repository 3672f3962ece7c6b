"""ADMM, with a copy z of each piece's argument u = A x + b and a penalty ρ for each piece.

Its state is v = u + y / ρ, from which z = prox(v) and the multiplier is y = ρ (v - z). Then x
minimises the quadratics plus ρ |u - z + y / ρ|^2 / 2, and v gains u - z.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from derive_numeric.methods.affine import Array, dense_array
from derive_numeric.methods.composite import (
    Composite,
    Piece,
    QuadraticPart,
    composite_point,
    signed_pieces,
)
from derive_numeric.methods.driver import ITERATION, Settings
from derive_numeric.methods.fixed_points import Anderson, Pacing
from derive_numeric.methods.model import MODEL
from derive_numeric.methods.newton_system import Operator, cholesky_solver
from derive_numeric.methods.starts import started
from derive_numeric.methods.values import Values

ADMM_STEPS = 10_000
RELAXATION = 1.6
# Below so many coefficients an interior-point method ends sooner, and is more accurate.
FEW_COEFFICIENTS = 1_000


def is_large(model: Composite) -> bool:
    pieces = (*model.quadratics, *model.pieces)
    return sum(len(piece.argument.rows) for piece in pieces) > FEW_COEFFICIENTS


class Copy:
    """One piece's part of the state."""

    def __init__(self, model: Composite, piece: Piece, x: Array) -> None:
        self.piece, self.A, self.b = (
            piece,
            model.matrix_of(piece.argument),
            piece.argument.offset.ravel(),
        )
        self.kept: Any = slice(None)
        if piece.keeps_zeros and sparse.issparse(self.A):
            self.kept = np.flatnonzero(np.diff(self.A.indptr) | (self.b != 0))
            self.A, self.b = self.A[self.kept], self.b[self.kept]
        self.transposed = self.A.T
        # Of few dense rows, the Gram matrix would be far larger than they are.
        self.is_flat = not sparse.issparse(self.A) and 2 * len(self.b) < model.width
        self.gram: Any = None if self.is_flat else self.transposed @ self.A
        self.u, self.y, self.rho = self.A @ x + self.b, np.zeros_like(self.b), 1.0
        self.z = self.u
        self.anchor = self.u, self.y

    def whole(self, part: Array) -> Array:
        if isinstance(self.kept, slice):
            return part
        entries = np.zeros(self.piece.argument.size)
        entries[self.kept] = part
        return entries

    def project(self, v: Array, dtype: type) -> None:
        assert self.piece.prox
        whole = self.whole(v).reshape(self.piece.argument.shape)
        if getattr(self.piece.prox, "is_costly", False):
            whole = whole.astype(dtype)
        z = np.ravel(self.piece.prox(whole, self.piece.weight / self.rho))[self.kept].astype(
            float, copy=False
        )
        self.z = np.where(np.isnan(z), v, z) if np.isnan(z.sum()) else z  # 0 / 0 at a weight of 0
        self.y = self.rho * (v - self.z)

    def better_rho(self) -> float:
        """The one under which argument and multiplier have lately moved equally far."""
        (u, y), self.anchor = self.anchor, (self.u, self.y)
        primal, dual = np.linalg.norm(self.u - u), np.linalg.norm(self.y - y)
        if not (primal > 0 and dual > 0):
            return self.rho
        return float(self.rho * np.clip((dual / primal / self.rho) ** 0.7, 1 / 30, 30))


def sparse_solver(matrix: Any, damping: Any) -> Operator:
    diagonal = matrix.diagonal() + damping
    diagonal[diagonal <= 0] = 1.0
    if np.count_nonzero(matrix.diagonal()) == matrix.count_nonzero():
        return lambda right: (right.T / diagonal).T
    matrix = sparse.csc_array(matrix + sparse.diags_array(diagonal - matrix.diagonal()))
    return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve


def copies_solver(hessian: Any, copies: list[Copy]) -> Operator:
    """For hessian + Σ ρ AᵀA. It is damped, which changes the steps but not where they end."""
    matrix = sum((each.rho * each.gram for each in copies if each.gram is not None), hessian)
    flat = [np.sqrt(each.rho) * each.A for each in copies if each.is_flat]
    if not sparse.issparse(matrix) or 4 * matrix.nnz > matrix.shape[0] ** 2:
        return cholesky_solver(sum((rows.T @ rows for rows in flat), dense_array(matrix)), 1e-12)
    if not flat:
        return sparse_solver(matrix, 1e-12 * matrix.diagonal())
    rows = np.vstack(flat)  # Woodbury's identity
    solve = sparse_solver(matrix, 1e-12 * matrix.diagonal() + 1e-8 * (rows**2).sum(axis=0))
    reach = solve(rows.T)
    inner = cholesky_solver(np.eye(len(rows)) + rows @ reach)
    return lambda right: solve(right) - reach @ inner(right @ reach)


def with_copied_zeros(x: Array, copies: list[Copy]) -> Array:
    """A variable is zero where a copy of it is: only the proximal maps make exact zeros."""
    x = x.copy()
    for each in (each for each in copies if sparse.issparse(each.A)):
        is_zero = (np.diff(each.A.indptr) == 1) & (each.b == 0) & (each.z == 0)
        x[each.A.indices[each.A.indptr[:-1][is_zero]]] = 0.0
    return x


class Splitting:
    """The iteration, on the states of all pieces, each times the root of its ρ."""

    def __init__(self, model: Composite, named: Values, start: Values) -> None:
        self.smooth, self.x = QuadraticPart(model), model.first_point(named, start)
        self.copies = [Copy(model, piece, self.x) for piece in model.pieces]
        self.own = Copy(model, model.own, self.x) if model.own else None
        self.ends = np.cumsum([len(each.b) for each in self.copies])[:-1]
        for each in self.copies:
            for name, (sign, piece) in signed_pieces(named).items():
                if piece is each.piece:
                    y = sign * started(start, name, 0 * piece.argument.offset)
                    each.y = y.ravel()[each.kept]
            each.anchor = each.u, each.y

    def restart(self) -> Array:
        """Factor for the present penalties, and return the state under them."""
        self.solve = copies_solver(self.smooth.hessian, self.copies)
        if self.own:
            self.counts = self.own.gram.diagonal()
            self.own.rho = 1 / self.solve(self.counts)[0]
        return np.concatenate([np.sqrt(c.rho) * (c.z + c.y / c.rho) for c in self.copies])

    def residual(self, state: Array, dtype: type) -> Array:
        gradient = self.smooth.hessian @ self.x + self.smooth.cost
        for each, part in zip(self.copies, np.split(state, self.ends), strict=True):
            each.project(part / np.sqrt(each.rho), dtype)
            gradient += each.transposed @ (each.y + each.rho * (each.u - each.z))
        self.x = self.x - self.solve(gradient)
        if own := self.own:  # what x minimises is a multiple of the squared distance from here
            own.project(own.A @ self.x, dtype)
            self.x = own.transposed @ own.z / self.counts
        for each in self.copies:
            each.u = each.A @ self.x + each.b
        return np.concatenate([np.sqrt(c.rho) * (c.u - c.z) for c in self.copies])

    def retune(self) -> bool:
        """Change the penalties, if any is far enough off to be worth a new factor."""
        better = [each.better_rho() for each in self.copies]
        if all(1 / 2 < rho / each.rho < 2 for rho, each in zip(better, self.copies, strict=True)):
            return False
        for rho, each in zip(better, self.copies, strict=True):
            each.rho = rho
        return True


def admm_points(named: Values, settings: Settings) -> Iterator[Values]:
    """`named` has the model. Yield each point that seems optimal, and then the last one."""
    model: Composite = named.pop(MODEL)
    if not model.pieces:
        model.add(np.zeros(0), prox=lambda v, c: v)
    method = Splitting(model, named, settings.start)
    state, size, retuning = method.restart(), np.inf, 2
    plain, mix = state, Anderson(len(state), 8)
    pacing, limit = Pacing(settings, settings.tol**0.7, 500), settings.max_iter or ADMM_STEPS
    for iteration in range(1, limit + 1):
        dtype = np.float32 if pacing.best > 1e-4 and iteration < 100 else np.float64
        residual = method.residual(state, dtype)
        if state is not plain and not np.linalg.norm(residual) <= size:  # the mix did harm
            state, residual = plain, method.residual(plain, dtype)
            mix.forget()
        size = float(np.linalg.norm(residual))
        if not np.isfinite(size):
            return
        error = size / (np.linalg.norm(state) or 1.0)
        is_due = pacing.is_due(iteration, error)
        if is_due or pacing.has_stalled or iteration == limit:
            slopes = {
                each.piece: each.whole(each.y) for each in (*method.copies, method.own) if each
            }
            x = with_copied_zeros(method.x, method.copies)
            yield composite_point(named, x, slopes) | {ITERATION: iteration}
            pacing.rejected(error)
            if pacing.has_stalled:
                return
        if iteration >= retuning:
            retuning = iteration + 1 + iteration // 2
            if method.retune():
                state = plain = method.restart()
                mix.forget()
                continue
        plain = state + RELAXATION * residual
        state = mix(plain, residual)
