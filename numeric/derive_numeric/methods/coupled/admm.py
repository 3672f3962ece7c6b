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

from derive_numeric.methods.conic.model import MODEL
from derive_numeric.methods.coupled.composite import (
    Composite,
    Piece,
    QuadraticPart,
    composite_point,
    signed_pieces,
)
from derive_numeric.methods.coupled.fixed_points import Anderson, StoppingRule
from derive_numeric.methods.driver import ITERATION, Settings
from derive_numeric.methods.linalg.affine import Array, dense_array
from derive_numeric.methods.linalg.products import iterated_products
from derive_numeric.methods.linalg.systems import Operator, cholesky_solver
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
        self.piece = piece
        self.A, self.b = model.matrix_of(piece.argument), piece.argument.offset.ravel()
        self.kept: Any = slice(None)
        if piece.keeps_zeros and sparse.issparse(self.A):
            self.kept = np.flatnonzero(np.diff(self.A.indptr) | (self.b != 0))
            self.A, self.b = self.A[self.kept], self.b[self.kept]
        parts = (self.A.indices, self.A.indptr[:-1]) if sparse.issparse(self.A) else ()
        self.is_identity = bool(parts) and self.A.nnz == model.width and (self.A.data == 1).all()
        self.is_identity &= all(np.array_equal(part, np.arange(model.width)) for part in parts)
        self.times, self.transposed_times = iterated_products(self.A)
        # Of few dense rows, the Gram matrix would be far larger than they are.
        self.is_flat = not parts and 2 * len(self.b) < model.width
        self.gram: Any = None
        if not self.is_flat:
            self.gram = self.A if self.is_identity else self.A.T @ self.A
        self.u, self.y, self.rho = self.argument(x), np.zeros_like(self.b), 1.0
        self.z, self.weight = self.u, piece.weight
        self.anchor = self.u, self.y

    def argument(self, x: Array) -> Array:
        return (x if self.is_identity else self.times(x)) + self.b

    def adjoint(self, slopes: Array) -> Array:
        return slopes if self.is_identity else self.transposed_times(slopes)

    def whole(self, part: Array) -> Array:
        if isinstance(self.kept, slice):
            return part
        entries = np.zeros(self.piece.argument.size)
        entries[self.kept] = part
        return entries

    def cast(self, dtype: type) -> None:
        self.b, self.u, self.y, self.z = (a.astype(dtype) for a in (self.b, self.u, self.y, self.z))
        self.weight = np.asarray(self.piece.weight, dtype)

    def project(self, v: Array) -> None:
        assert self.piece.prox
        whole = self.whole(v).reshape(self.piece.argument.shape)
        z = np.ravel(self.piece.prox(whole, self.weight / self.rho))[self.kept]
        self.z = np.where(np.isnan(z), v, z) if np.isnan(z.sum()) else z  # 0 / 0 at a weight of 0
        self.y = self.rho * (v - self.z)

    def better_rho(self) -> float:
        """The one under which argument and scaled multiplier lately moved about equally far."""
        (u, y), self.anchor = self.anchor, (self.u, self.y)
        primal, dual = np.linalg.norm(self.u - u), np.linalg.norm(self.y - y)
        if not (primal > 0 and dual > 0):  # a multiplier at rest lets the argument take long steps
            return self.rho / 3 if primal > 0 else self.rho
        return float(self.rho * np.clip((2 * dual / primal / self.rho) ** 0.85, 1 / 30, 30))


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
    x = x.astype(float)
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

    def restart(self, dtype: type) -> Array:
        """Factor for the present penalties, and return the state under them."""
        for each in filter(None, (*self.copies, self.own)):
            each.cast(dtype)
        self.x = self.x.astype(dtype)
        self.cost: Array = self.smooth.cost.astype(dtype)
        if own := self.own:  # the system is a multiple of the identity
            stiffnesses = (each.rho * each.gram[0, 0] for each in self.copies)
            own.rho = float(sum(stiffnesses, self.smooth.hessian[0, 0]))
            self.solve: Operator = lambda right: right / own.rho
        else:
            self.solve = copies_solver(self.smooth.hessian, self.copies)
        return np.concatenate([c.rho**0.5 * (c.z + c.y / c.rho) for c in self.copies])

    def residual(self, state: Array) -> Array:
        hessian = self.smooth.hessian
        gradient = self.cost + hessian @ self.x if hessian.size else self.cost
        for each, part in zip(self.copies, np.split(state, self.ends), strict=True):
            each.project(part / each.rho**0.5)
            gradient = gradient + each.adjoint(each.y + each.rho * (each.u - each.z))
        self.x = self.x - self.solve(gradient)
        if own := self.own:  # what x minimises is a multiple of the squared distance from here
            own.project(own.argument(self.x).astype(state.dtype, copy=False))
            self.x = own.adjoint(own.z)
        residual = np.empty_like(state)
        for each, part in zip(self.copies, np.split(residual, self.ends), strict=True):
            each.u = each.argument(self.x)
            np.subtract(each.u, each.z, out=part)
            part *= each.rho**0.5
        return residual

    def retune(self) -> bool:
        """Change the penalties, if any is far enough off to be worth a new factor."""
        better = [each.better_rho() for each in self.copies]
        if all(
            1 / 2.5 < rho / each.rho < 2.5 for rho, each in zip(better, self.copies, strict=True)
        ):
            return False
        for rho, each in zip(better, self.copies, strict=True):
            each.rho = rho
        return True


def admm_points(named: Values, settings: Settings) -> Iterator[Values]:
    """`named` has the model. Yield each point that seems optimal, and then the last one."""
    model: Composite = named.pop(MODEL)
    if not model.width:
        return
    if not model.pieces:
        model.add(np.zeros(0), prox=lambda v, c: v)
    method = Splitting(model, named, settings.start)
    # A decomposition in every iteration is worth single precision, while the answer is far away.
    dtype: type = np.float32 if method.own else np.float64
    state, size, retuning = method.restart(dtype), np.inf, 3
    plain, mix = state, Anderson(6 if method.own else 12)
    stopping, limit = (
        StoppingRule(settings, settings.tol**0.73, 500),
        settings.max_iter or ADMM_STEPS,
    )
    for iteration in range(1, limit + 1):
        residual = method.residual(state)
        if state is not plain and not np.linalg.norm(residual) <= size:  # the mix did harm
            state, residual = plain, method.residual(plain)
            mix.forget()
        size = float(np.linalg.norm(residual))
        if not np.isfinite(size):
            return
        error = size / float(np.linalg.norm(state) or 1.0)
        if stopping.is_due(iteration, error) or stopping.has_stalled or iteration == limit:
            slopes = {
                c.piece: c.whole(c.y).astype(float) for c in (*method.copies, method.own) if c
            }
            x = with_copied_zeros(method.x, method.copies)
            yield composite_point(named, x, slopes) | {ITERATION: iteration}
            stopping.rejected(error)
            if stopping.has_stalled:
                return
        restarts = False
        for each in method.copies if iteration == 1 else ():  # the first move says little
            each.anchor = each.u, each.y
        if iteration >= retuning:
            retuning, restarts = iteration + 1 + iteration // 2, method.retune()
        if dtype is np.float32 and (error < 2e-5 or iteration == 100):
            dtype, restarts = np.float64, True
        if restarts:
            state = plain = method.restart(dtype)
            mix.forget()
        else:
            plain = state + RELAXATION * residual
            state = mix(plain, residual)
