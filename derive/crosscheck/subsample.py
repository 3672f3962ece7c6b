"""Cut large data down to what CVXPY and the plain loops can manage."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from derive.crosscheck.reference import Values
from derive.lowering.arrays import lower
from derive.lowering.inputs import used_data, used_sizes
from derive.problem import Problem, Quantity
from derive_numeric.cvxpy_model import compute

ENTRIES = 100_000  # of one array
LENGTH = 2_000  # of one axis
KERNEL_ROWS = 300


def subsample(problem: Problem, data: Values, matrix: str = "") -> Values:
    """The data cut down to a size that CVXPY and the plain loops can manage.

    Seeded entries along the longest axes. `matrix` is the one whose rows a kernel takes.
    """
    sizes = {name: data[name] for name in used_sizes(problem)}
    arrays = [*used_data(problem), *(problem.quantities[name] for name in problem.variables)]
    if matrix:
        rows, columns = (str(axis.size) for axis in problem.quantities[matrix].axes)
        sizes[rows] = min(data[matrix].shape[0], KERNEL_ROWS)
        if problem.kernel == "precomputed":
            sizes[columns] = sizes[rows]
    for quantity in arrays:
        names = [str(s) for axis in quantity.axes for s in axis.size.free_symbols]
        while names and _too_large(_shape(quantity, sizes)):
            longest = max(names, key=sizes.__getitem__)
            sizes[longest] = min(LENGTH, sizes[longest] * 9 // 10)
    cut = {q.name: _cut(data[q.name], _shape(q, sizes)) for q in used_data(problem)}
    return data | cut | sizes


def _shape(quantity: Quantity, sizes: Values) -> list[int]:
    return [int(compute(lower(axis.size), sizes)) for axis in quantity.axes]


def _too_large(shape: list[int]) -> bool:
    return math.prod(shape) > ENTRIES or max(shape) > LENGTH


def _cut(array: Any, shape: list[int]) -> Any:
    """The same seed for each axis, so that rows keep their labels."""
    for axis, (whole, part) in enumerate(zip(np.shape(array), shape, strict=True)):
        if part < whole:
            chosen = np.sort(np.random.default_rng(0).permutation(whole)[:part])
            array = array[(*[slice(None)] * axis, chosen)]
    return array
