"""A composite problem: a linear cost, plus simple functions of affine arguments."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from derive_numeric.methods.conic.model import Unknowns
from derive_numeric.methods.linalg.affine import Affine, Array, dense_array
from derive_numeric.methods.starts import started
from derive_numeric.methods.values import Values

DENSE_OPERATOR = 0.2  # beyond this share of nonzeros, a matrix is stored in full


@dataclass(frozen=True, eq=False)
class Piece:
    """One function of `argument`. Its multiplier is the function's slope there."""

    argument: Affine
    hessian: Any = None  # of a quadratic, as a sparse matrix
    prox: Callable[..., Any] | None = None  # of any other function, given `weight` times a step
    weight: Any = 1.0
    keeps_zeros: bool = False  # so entries of the argument that are always zero can be left out
    box: tuple[Any, Any, Any] = (0.0, -np.inf, np.inf)  # the conjugate's curvature and bounds

    def __neg__(self) -> tuple[int, Piece]:
        """Stands for a multiplier that is minus the slope."""
        return -1, self


def signed_pieces(named: Values) -> dict[str, tuple[int, Piece]]:
    multipliers = {name: key for name, key in named.items() if not isinstance(key, Affine)}
    return {name: (1, key) if isinstance(key, Piece) else key for name, key in multipliers.items()}


class Composite(Unknowns):
    def __init__(self) -> None:
        super().__init__()
        self.quadratics: list[Piece] = []
        self.pieces: list[Piece] = []
        self.own: Piece | None = None

    def add_squares(self, weight: Any, terms: Affine) -> Piece:
        diagonal = np.broadcast_to(2 * dense_array(weight), terms.shape).ravel()
        self.quadratics.append(Piece(terms, sparse.diags_array(diagonal, format="csr")))
        return self.quadratics[-1]

    def add_quadratic(self, matrix: Any, vectors: Affine) -> Piece:
        form = sparse.csr_array(matrix, dtype=float)
        copies = sparse.eye_array(math.prod(vectors.shape[:-1]))
        self.quadratics.append(Piece(vectors, sparse.kron(copies, form + form.T, "csr")))
        return self.quadratics[-1]

    def add(self, argument: Any, prox: Any, weight: Any = 1.0, keeps_zeros: bool = False) -> Piece:
        self.pieces.append(Piece(Affine.of(argument), None, prox, weight, keeps_zeros))
        return self.pieces[-1]

    def add_own(self, variable: Affine, prox: Any, weight: Any = 1.0) -> Piece:
        """A function of the only variable, where all other arguments are multiples of that."""
        self.own = Piece(variable, None, prox, weight)
        return self.own

    def add_box(self, argument: Any, curvature: Any, lower: Any, upper: Any) -> Piece:
        """Add the most of y argument - curvature y^2 / 2 over lower <= y <= upper."""
        self.pieces.append(Piece(Affine.of(argument), box=(curvature, lower, upper)))
        return self.pieces[-1]

    def matrix_of(self, argument: Affine) -> Any:
        """The linear part, dense or sparse as suits it."""
        shape, every = (argument.size, self.width), np.arange(self.width)
        if (
            all(map(np.array_equal, (argument.rows, argument.columns), (every, every)))
            and shape[0] == shape[1]
        ):
            return sparse.csr_array((argument.values, every, np.arange(self.width + 1)), shape)
        if len(argument.rows) <= DENSE_OPERATOR * math.prod(shape) or min(shape) < 30:
            return argument.widened(self.width)
        places = argument.rows * self.width + argument.columns
        return np.bincount(places, argument.values, math.prod(shape)).reshape(shape)

    def first_point(self, named: Values, start: Values) -> Array:
        x = np.zeros(self.width)
        for name, key in named.items():
            if isinstance(key, Affine) and name in start:
                x[key.columns] = started(start, name, key.offset).ravel()[key.rows]
        return x


def composite_point(named: Values, x: Array, slopes: dict[Piece, Array]) -> Values:
    """`named` has the variables, and for each multiplier its piece."""
    point = {name: key.at(x)[()] for name, key in named.items() if isinstance(key, Affine)}
    for name, (sign, piece) in signed_pieces(named).items():
        is_quadratic = piece.hessian is not None
        slope = piece.hessian @ piece.argument.at(x).ravel() if is_quadratic else slopes[piece]
        point[name] = sign * slope.reshape(piece.argument.shape)[()]
    return point


class QuadraticPart:
    """The linear cost and the quadratics together: xᵀ hessian x / 2 + cost·x + constant."""

    def __init__(self, model: Composite) -> None:
        self.cost, self.constant = model.costs(), float(model.linear.offset)
        self.hessian: Any = sparse.csr_array((model.width, model.width))
        for piece in model.quadratics:
            matrix, offset = model.matrix_of(piece.argument), piece.argument.offset.ravel()
            slope = piece.hessian @ offset
            self.hessian = self.hessian + matrix.T @ (piece.hessian @ matrix)
            self.cost += matrix.T @ slope
            self.constant += offset @ slope / 2


def weighted_gram(matrix: Any, weights: Array) -> Any:
    """matrixᵀ diag(weights) matrix."""
    if sparse.issparse(matrix):
        return matrix.T @ (sparse.diags_array(weights) @ matrix)
    scaled = matrix * np.sqrt(weights)[:, None]
    return scaled.T @ scaled
