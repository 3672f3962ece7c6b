"""Writing a convex problem down, for the interior-point method."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from derive_numeric.methods.affine import Affine, Array, dense_array
from derive_numeric.methods.cones import Cone, Orthant
from derive_numeric.methods.conic_program import ConeRows, ConicProgram
from derive_numeric.methods.interior_point import ConicSolution, conic_iterates


@dataclass(frozen=True)
class Multiplier:
    """Where a constraint's multiplier stands among all of them."""

    rows: Any  # a slice, or positions
    shape: tuple[int, ...]
    scale: Any = 1.0


class ModelPoint(ConicSolution):
    """`point[expression]` is its value, and `point[constraint]` its multiplier."""

    def __getitem__(self, key: Affine | Multiplier) -> Array:
        if isinstance(key, Multiplier):
            return (key.scale * self.z[key.rows]).reshape(key.shape)
        return (key.widened(len(self.x)) @ self.x + key.offset.ravel()).reshape(key.shape)


class Model:
    """A minimisation, built term by term, with L = f + Σ α g + Σ ν h for g ≤ 0 and h = 0."""

    def __init__(self) -> None:
        self.width = self.height = 0
        self.sizes: list[int] = []  # of the variables
        self.linear = Affine.of(0)
        self.quadratics: list[tuple[Affine, sparse.csr_array]] = []
        self.slacks = [Affine.of([])]
        self.cones: list[ConeRows] = []

    def variable(self, *shape: int) -> Affine:
        size, first = int(np.prod(shape)), self.width
        self.width += size
        self.sizes.append(size)
        parts = np.ones(size), np.arange(first, self.width), np.arange(size + 1)
        return Affine(sparse.csr_array(parts, shape=(size, self.width)), np.zeros(shape))

    def symmetric(self, *shape: int) -> Affine:
        """A variable that is symmetric in its last two axes."""
        rows, columns = np.triu_indices(shape[-1])
        places = np.zeros(shape[-2:], int)
        places[rows, columns] = places[columns, rows] = np.arange(len(rows))
        return self.variable(*shape[:-2], len(rows))[..., places]

    def minimise(self, terms: Any) -> None:
        """Add the sum of affine terms to the objective."""
        self.linear += Affine.of(terms).sum()

    def add_squares(self, weight: Any, terms: Any) -> None:
        """Add Σ weight · terms² to the objective."""
        weight, terms = dense_array(weight), Affine.of(terms)
        shape = np.broadcast_shapes(weight.shape, terms.shape)
        diagonal = sparse.diags_array(np.broadcast_to(weight, shape).ravel())
        self.add_quadratic(diagonal, terms.broadcast_to(shape).reshape(-1))

    def add_quadratic(self, matrix: Any, vectors: Affine) -> None:
        """Add vᵀ matrix v to the objective, for each v along the last axis."""
        if np.diff(vectors.matrix.indptr).max(initial=0) > 1 or vectors.offset.any():
            # Multiplied out, the form would lose sparsity and digits.
            definition, vectors = vectors, self.variable(*vectors.shape)
            self.equal(vectors - definition)
        form = sparse.csr_array(matrix, dtype=float)
        copies = sparse.eye_array(int(np.prod(vectors.shape[:-1])))
        self.quadratics.append((vectors, sparse.kron(copies, form + form.T, "csr")))

    def equal(self, terms: Any) -> Multiplier:
        """Require terms = 0."""
        return self._add_slack(-Affine.of(terms))

    def less(self, terms: Any) -> Multiplier:
        """Require terms ≤ 0."""
        multiplier = self.inside(Orthant, -Affine.of(terms))
        return Multiplier(multiplier.rows, multiplier.shape[:-1])

    def inside(self, kind: type[Cone], *parts: Any) -> Multiplier:
        """Require the parts to lie in cones of this kind."""
        slack = kind.arrange(*parts)
        multiplier = self._add_slack(slack)
        if slack.size:
            self.cones.append(ConeRows(kind, multiplier.rows, slack.shape[-1]))
        return multiplier

    def _add_slack(self, slack: Affine) -> Multiplier:
        self.slacks.append(slack)
        self.height += slack.size
        return Multiplier(slice(self.height - slack.size, self.height), slack.shape)

    def standard_form(self) -> ConicProgram:
        P = sparse.csr_array((self.width, self.width))
        for vectors, hessian in self.quadratics:
            selection = vectors.widened(self.width)
            P += selection.T @ hessian @ selection
        q = self.linear.widened(self.width).toarray()[0]
        A = -sparse.vstack([slack.widened(self.width) for slack in self.slacks], format="csr")
        b = np.concatenate([slack.offset.ravel() for slack in self.slacks])
        if not all(np.isfinite(part).all() for part in (P.data, q, A.data, b, self.linear.offset)):
            raise ValueError("with these data, a coefficient of the problem is not a finite number")
        sizes = self.sizes, [slack.size for slack in self.slacks]
        columns, rows = (np.repeat(np.arange(len(each)), each) for each in sizes)
        constant = float(self.linear.offset)
        return ConicProgram(P, q, constant, A, b, tuple(self.cones), (columns, rows))

    def iterates(self, max_iter: int = 200) -> Iterator[ModelPoint]:
        """Points that approach the optimum, for as long as the caller wants better ones."""
        for solution in conic_iterates(self.standard_form().balanced(), max_iter):
            yield ModelPoint(**vars(solution))
