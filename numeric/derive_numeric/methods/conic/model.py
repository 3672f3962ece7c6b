"""Writing a convex problem down, in cones."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from derive_numeric.methods.conic.cones import Cone, Orthant
from derive_numeric.methods.conic.program import ConeRows, ConicProgram
from derive_numeric.methods.linalg.affine import (
    Affine,
    Array,
    compressed,
    dense_array,
    nonzeros,
    stacked,
)
from derive_numeric.methods.values import Values

MODEL = "#model"


@dataclass(frozen=True)
class Multiplier:
    """Where a constraint's multiplier stands among all of them."""

    rows: Any  # a slice, or positions
    shape: tuple[int, ...]
    scale: Any = 1.0


def named_point(named: Values, x: Array, z: Array) -> Values:
    """The value of each expression at x, and each constraint's multiplier in z."""
    return {
        name: (
            key.at(x) if isinstance(key, Affine) else (key.scale * z[key.rows]).reshape(key.shape)
        )[()]
        for name, key in named.items()
    }


class Unknowns:
    """Variables, as pieces of one long vector, and a linear cost of them."""

    def __init__(self) -> None:
        self.width = 0
        self.sizes: list[int] = []  # of the variables
        self.linear = Affine.of(0)

    def variable(self, *shape: int) -> Affine:
        places = np.arange(math.prod(shape))
        found = Affine(places, self.width + places, np.ones(len(places)), np.zeros(shape))
        self.width += found.size
        self.sizes.append(found.size)
        return found

    def symmetric(self, *shape: int) -> Affine:
        """A variable that is symmetric in its last two axes."""
        rows, columns = np.triu_indices(shape[-1])
        places = np.zeros(shape[-2:], int)
        places[rows, columns] = places[columns, rows] = np.arange(len(rows))
        return self.variable(*shape[:-2], len(rows))[..., places]

    def minimise(self, terms: Any) -> None:
        """Add the sum of affine terms to the objective."""
        self.linear += Affine.of(terms).sum()

    def costs(self) -> Array:
        return np.bincount(self.linear.columns, self.linear.values, self.width).astype(float)


class Model(Unknowns):
    """A minimisation, built term by term, with L = f + Σ α g + Σ ν h for g ≤ 0 and h = 0."""

    def __init__(self) -> None:
        super().__init__()
        self.height = 0
        self.quadratics = [nonzeros(np.zeros((0, 0)))]  # the entries of the Hessian
        self.slacks = [Affine.of([])]
        self.cones: list[ConeRows] = []

    def add_squares(self, weight: Any, terms: Any) -> None:
        """Add Σ weight · terms² to the objective."""
        weight, terms = dense_array(weight), Affine.of(terms)
        shape = np.broadcast_shapes(weight.shape, terms.shape)
        places = np.arange(math.prod(shape))
        self._add_form(
            terms.broadcast_to(shape), places, places, np.broadcast_to(weight, shape).ravel()
        )

    def add_quadratic(self, matrix: Any, vectors: Affine) -> None:
        """Add vᵀ matrix v to the objective, for each v along the last axis."""
        rows, columns, values = nonzeros(matrix)
        starts = vectors.shape[-1] * np.arange(math.prod(vectors.shape[:-1]))[:, None]
        places = (starts + rows).ravel(), (starts + columns).ravel()
        self._add_form(vectors, *places, np.tile(values, len(starts)))

    def _add_form(self, terms: Affine, rows: Array, columns: Array, values: Array) -> None:
        if np.bincount(terms.rows).max(initial=0) > 1 or terms.offset.any():
            # Multiplied out, the form would lose sparsity and digits.
            definition, terms = terms, self.variable(*terms.shape)
            self.equal(terms - definition)
        place, factor = np.zeros(terms.size, np.intp), np.zeros(terms.size)
        place[terms.rows], factor[terms.rows] = terms.columns, terms.values
        rows, columns, values = place[rows], place[columns], values * factor[rows] * factor[columns]
        self.quadratics += [(rows, columns, values), (columns, rows, values)]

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
        rows, columns, values = map(np.concatenate, zip(*self.quadratics, strict=True))
        P, q = compressed(rows, columns, values, self.width, self.width), self.costs()
        slacks = stacked(self.slacks)
        A, b = (-slacks).widened(self.width), slacks.offset
        if not all(np.isfinite(part).all() for part in (P.data, q, A.data, b, self.linear.offset)):
            raise ValueError("with these data, a coefficient of the problem is not a finite number")
        sizes = self.sizes, [slack.size for slack in self.slacks]
        columns, rows = (np.repeat(np.arange(len(each)), each) for each in sizes)
        constant = float(self.linear.offset)
        return ConicProgram(P, q, constant, A, b, tuple(self.cones), (columns, rows))
