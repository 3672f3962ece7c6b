"""From the derived formulas to the arrays of a structured method, and from its points to names."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from derive_numeric.methods.driver import ITERATION, Settings
from derive_numeric.methods.rowwise.box_dual import BoxLoss
from derive_numeric.methods.rowwise.linear_model import THETA, Design, Floats, Iterate, Penalty
from derive_numeric.methods.rowwise.smooth_loss import SmoothLoss
from derive_numeric.methods.starts import started
from derive_numeric.methods.values import Values, parameters_of


@dataclass(frozen=True)
class PenaltyTerm:
    """ridge t^2 / 2 + max(lower t, upper t). An infinite slope is a constraint on the sign of t."""

    ridge: Any = 0.0
    lower: Any = 0.0
    upper: Any = 0.0


@dataclass(frozen=True)
class RowBox:
    """A multiplier for each row. A number stands for all rows."""

    factors: tuple[Any, ...]
    offset: Any = 0.0
    curvature: Any = 0.0
    lower: Any = -np.inf
    upper: Any = np.inf


def score_factors(**factors: Any) -> tuple[Any, ...]:
    """Of a row's product with the weights, and then of each scalar."""
    return tuple(factors.values())


@dataclass(frozen=True)
class RowModel:
    design: Design
    loss: Any
    penalty: Penalty
    variables: tuple[str, ...]  # the weights and then the scalars
    per_row: tuple[str, ...]  # the blocks of multipliers, or the score

    def points(
        self, method: Callable[..., Iterator[Iterate]], settings: Settings
    ) -> Iterator[Values]:
        design, penalty = self.design, self.penalty
        # Under a kernel, theta holds a coefficient for each row in place of the weights.
        implicit = not (design.dense or sparse.issparse(design.x))
        if not design.factor.size or not (penalty.ridge[0] if implicit else design.width):
            return
        if not implicit and settings.start.keys() & self.variables:
            zeros = np.zeros(design.width), *np.zeros(len(design.extra))
            theta = np.hstack(
                [started(settings.start, *each) for each in zip(self.variables, zeros, strict=True)]
            )
            # An infinite slope forbids that sign.
            ends = (
                np.where(np.isinf(end), 0.0, sign * np.inf)
                for end, sign in ((penalty.lower, -1), (penalty.upper, 1))
            )
            settings = replace(settings, start={THETA: np.clip(theta, *ends)})
        for point in method(design, self.loss, penalty, settings):
            w, scalars = np.split(point.theta, [len(point.theta) - len(design.extra)])
            values = design.x.T @ w if implicit else w, *scalars, *point.rows, point.iterations
            yield dict(zip((*self.variables, *self.per_row, ITERATION), values, strict=True))


def design_and_penalty(
    x: Any, terms: Mapping[str, PenaltyTerm], factors: Sequence[tuple[Any, ...]]
) -> tuple[Design, Penalty]:
    explicit = isinstance(x, np.ndarray) or sparse.issparse(x)
    m, n = x.shape if explicit else (x.rows.shape[0], 1)
    columns = np.array([as_rows(each, m) for each in zip(*factors, strict=True)])
    weights, *scalars = terms.values()
    ridge, lower, upper = (
        np.append(as_rows([getattr(weights, part)], n), [getattr(each, part) for each in scalars])
        for part in ("ridge", "lower", "upper")
    )
    return Design(x, columns[0], columns[1:]), Penalty(ridge, lower, upper)


def as_rows(values: Sequence[Any], length: int) -> Floats:
    return np.array([np.broadcast_to(value, length) for value in values], dtype=float)


def box_model(x: Any, terms: Mapping[str, PenaltyTerm], boxes: Mapping[str, RowBox]) -> RowModel:
    design, penalty = design_and_penalty(x, terms, [box.factors for box in boxes.values()])
    offset, curvature, lower, upper = (
        as_rows([getattr(box, part) for box in boxes.values()], design.factor.shape[1])
        for part in ("offset", "curvature", "lower", "upper")
    )
    # A square of weight zero has infinite curvature in the dual: its multiplier stays at zero.
    for part in lower, upper, curvature:
        part[np.isinf(curvature)] = 0.0
    loss = BoxLoss(offset, curvature, lower, upper)
    return RowModel(design, loss, penalty, tuple(terms), tuple(boxes))


def smooth_rows(formula: Callable[..., Any], data: Values) -> SmoothLoss:
    return SmoothLoss(formula, tuple(data[name] for name in parameters_of(formula)[1:]))


def smooth_model(
    x: Any, terms: Mapping[str, PenaltyTerm], factors: tuple[Any, ...], loss: SmoothLoss, score: str
) -> RowModel:
    design, penalty = design_and_penalty(x, terms, [factors])
    return RowModel(design, loss, penalty, tuple(terms), (score,))


def with_explicit_features(data: Values, matrix: str) -> Values | None:
    """The data with a factor of the Gram matrix in place of the kernel; None if it is too large."""
    factor = data[matrix].factor()
    return None if factor is None else data | {matrix: np.ascontiguousarray(factor)}
