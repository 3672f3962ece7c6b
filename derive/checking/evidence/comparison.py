"""Compare the sides of a relation on a batch of instances."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from derive.evaluation.conditions import SIGNS
from derive.evaluation.frames import Frame
from derive.evaluation.relations import Relation
from derive.semantics.notes.trees import has_op
from derive.syntax.nodes import Derivative, Node, Number, Optimum, walk


@dataclass(frozen=True)
class Tolerance:
    """An error below it passes, and one `clearly` times as large fails. Others say nothing."""

    relative: float
    absolute: float
    clearly: float


SHARP = 0.02  # a gap this small, beside the sides
EXACT = Tolerance(1e-8, 1e-11, 1e3)
DIFFERENCES = Tolerance(1e-6, 1e-6, 100)
SEARCHED = Tolerance(1e-4, 2e-5, 10)
ROUNDED = Tolerance(2e-3, 2e-3, 5)  # a search with its kinks rounded


def tolerance_for(
    sign: str, goal: Node, parts: Sequence[Node], is_moved: bool, search: Tolerance | None
) -> Tolerance:
    """A decimal may be rounded in its last place."""
    numbers = (each for each in walk(goal) if isinstance(each, Number))
    places = [len(m[1]) for each in numbers if (m := re.search(r"\.(\d+)", each.span.text))]
    if sign == "approx":
        return Tolerance(0.02, 10.0 ** -max(places) if places else 0, 4)
    if places and max(places) > 1:
        return Tolerance(2e-3, 10.0 ** -max(places), 3)
    if search or has_op([goal], "limit"):
        return search or SEARCHED
    is_inexact = is_moved or any(isinstance(each, Derivative | Optimum) for each in parts)
    return DIFFERENCES if is_inexact or has_op([goal], "integral", "inverse") else EXACT


@dataclass(frozen=True)
class Compared:
    """Each is an array over the instances."""

    passes: Any
    fails: Any
    is_unclear: Any
    is_slack: Any  # the sides differ
    size: Any
    is_sharp: Any  # the sides are nearly equal

    def __and__(self, other: Compared) -> Compared:
        return Compared(
            self.passes & other.passes,
            self.fails | other.fails,
            self.is_unclear | other.is_unclear,
            self.is_slack | other.is_slack,
            np.maximum(self.size, other.size),
            self.is_sharp & other.is_sharp,
        )


def errors_of(
    relation: Relation, frame: Frame, tolerance: Tolerance
) -> tuple[Frame, Any, Any, Any]:
    """The inner frame; the gaps in units of the tolerance, NaN where none is meant; their size."""
    inner, where = relation.enter(frame)
    left, right = relation.left(inner), relation.right(inner)
    if relation.sign == "propto":
        right = right * _ratio(left, right, where)
    gap = left - right if relation.sign == "propto" else relation.gap(inner)
    size = np.abs(left) + np.abs(right)
    if size.shape[-2:] != (1, 1):
        size = size.max(axis=(-2, -1), keepdims=True)
    scale = frame.instance.scale[:, None, None] ** 2
    errors = gap / (tolerance.relative * np.minimum(size, 1e200) + tolerance.absolute * scale)
    if not np.isfinite(size).all():
        has_infinity = frame.instance.plan.decades < 0.75
        errors = np.where(
            np.isinf(size), np.where(left == right, 0, gap if has_infinity else np.nan), errors
        )
    return inner, np.where(where, errors, np.nan), size, where


def _ratio(left: Any, right: Any, where: Any) -> Any:
    """The positive factor that best fits each instance; NaN if there is just one number."""
    left, right, _ = np.broadcast_arrays(left * where, right * where, np.ones((1, 1, 1)))
    others = tuple(k for k in range(left.ndim) if k != left.ndim - 3)
    sums = ((a * right).sum(axis=others, keepdims=True) for a in (left, right))
    return np.abs(np.divide(*sums)) if left.size > left.shape[-3] else np.nan


def by_instance(values: Any, frame: Frame) -> Any:
    """The largest for each instance, of those that are not NaN."""
    if values.ndim > 3:
        values = np.fmax.reduce(values.reshape(-1, *values.shape[-3:]), axis=0)
    values = np.fmax.reduce(values.reshape(*values.shape[:-2], -1), axis=-1)
    return np.where(frame.instance.is_valid, values, np.nan)


def compared(relation: Relation, frame: Frame, tolerance: Tolerance) -> Compared:
    _, errors, size, _ = errors_of(relation, frame, tolerance)
    apart = by_instance(np.abs(errors), frame)
    worst = by_instance(errors, frame) if relation.sign in SIGNS else apart
    passes, fails = worst <= 1, worst > tolerance.clearly
    size = np.nan_to_num(by_instance(np.where(np.isnan(errors[..., :1, :1]), np.nan, size), frame))
    is_sharp = apart * tolerance.relative < SHARP
    return Compared(passes, fails, (worst > 1) & ~fails, apart > tolerance.clearly, size, is_sharp)
