"""Seeded random data that meet a problem's assumptions, varied until some have an optimum."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sympy import Symbol

from derive.algebra import Entry, Interval, Relation, base_of, is_matrix_inequality, walk
from derive.algebra import members as members_of
from derive.crosscheck.encoding import with_zero_padding
from derive.crosscheck.reference import Values
from derive.lowering.arrays import lower
from derive.lowering.inputs import (
    as_input,
    assumptions,
    checked_assumptions,
    undeclared_labels,
    used_data,
    used_sizes,
)
from derive.problem import Problem, Quantity
from derive_numeric.cvxpy_model import compute
from derive_numeric.methods.inputs import read_size

ATTEMPTS = 60
PLAIN_ATTEMPTS = 12  # after these, some instances have large entries


def random_instances(
    problem: Problem, fixed: Mapping[str, float] | None = None
) -> Iterator[Values]:
    """Data with their sizes, the plainest first. `fixed` gives some sizes or numbers."""
    faults, fixed = assumptions(problem), dict(fixed or {})
    sizes = {k: read_size(k, fixed.pop(k), {}) for k in used_sizes(problem) if k in fixed}
    for attempt in range(ATTEMPTS):
        draw = _Draw(problem, attempt)
        data = draw.data(draw.sizes() | sizes) | {k: np.float64(v) for k, v in fixed.items()}
        if not any(np.any(compute(fault, data)) for fault in faults.values()):
            yield data


def _written(quantity: Quantity) -> Any:
    return np.array(quantity.value, float).reshape([int(axis.size) for axis in quantity.axes])


class _Draw:
    def __init__(self, problem: Problem, attempt: int) -> None:
        self.problem, self.attempt = problem, attempt
        self.random = np.random.default_rng(attempt)
        self.quantities = used_data(problem)
        self.labels = undeclared_labels(problem)

    def sizes(self) -> dict[str, int]:
        """All different, so that no two axes can be confused. Tall, then wide, then at random."""
        shapes = [as_input(q).axes for q in self.quantities if len(q.axes) > 1]
        rows = [str(axes[0]).split()[0] for axes in shapes if axes[0] != axes[1]]
        names = sorted(used_sizes(self.problem), key=lambda name: name not in rows[:1])
        lengths = [14 if rows else 6, 4, 3, 5, *range(7, 7 + len(names))][: len(names)]
        if self.attempt % 3 == 1 and len(names) > 1:
            lengths[:2] = 4, 9
        elif self.attempt % 3 == 2:
            lengths = self.random.permutation([*lengths, 2 if self.attempt > 2 else 11]).tolist()
        return dict(zip(names, lengths, strict=False))

    def data(self, sizes: Values) -> Values:
        data = dict(sizes)
        for quantity in self.quantities:
            shape = tuple(int(compute(lower(axis.size), sizes)) for axis in quantity.axes)
            data[quantity.name] = self.entries(quantity, shape, sizes)[()]
        if self.attempt % 2 == 0:
            self.separate(data)
        if self.attempt >= PLAIN_ATTEMPTS and self.attempt % 4 == 0:
            self.amplify(data)
        for relation in checked_assumptions(self.problem) * 2:
            self.enforce(relation, data)
        with_zero_padding(self.problem, data)
        return data | {q.name: _written(q) for q in self.quantities if q.value is not None}

    def entries(self, quantity: Quantity, shape: tuple[int, ...], sizes: Values) -> Any:
        if quantity.is_mask:
            return 1.0 * (self.random.random(shape) < 0.6)
        if quantity.target:  # each value in turn, from the last: a longest block must occur
            values = members_of(quantity.target, sizes)[::-1]
            start = 0 if shape else self.quantities.index(quantity)
            return np.resize(np.roll(np.array(values, float), start), shape)
        members = [-1, 1] if quantity.name in self.labels else sorted(quantity.members)
        if members == [0, 1] and len(shape) == 2 and self.attempt % 4 != 3:
            return np.eye(shape[1])[self.random.permutation(shape[0]) % shape[1]]  # one-hot rows
        if members:
            every = np.resize(np.array(members, float), math.prod(shape))
            return self.random.permutation(every).reshape(shape)
        if quantity.structure:
            return self.structured(quantity.structure, shape)
        entry = self.problem.entry(quantity.name)
        return np.asarray(self.within(self.problem.facts.interval(entry), shape))

    def structured(self, structure: str, shape: tuple[int, ...]) -> Any:
        n = shape[-1]
        rank = max(1, n - 1) if structure == "semidefinite" and self.attempt % 2 else n + 2
        factor = self.random.normal(size=(*shape[:-1], rank))
        gram = factor @ np.swapaxes(factor, -1, -2) / rank
        return gram + np.eye(n) * {"definite": 0.3, "symmetric": -0.5}.get(structure, 0)

    def within(self, interval: Interval, shape: tuple[int, ...]) -> Any:
        low, high = interval.low, interval.high
        if math.isfinite(high - low):
            return low + (high - low) * self.random.uniform(0.15, 0.85, shape)
        scale = 1.0 if self.attempt < 3 else self.random.choice([0.1, 1, 1, 5])
        size = scale * self.random.uniform(0.3, 1.2, shape)
        if math.isfinite(low) or math.isfinite(high):
            return low + size if math.isfinite(low) else high - size
        # Of no declared sign: vectors and numbers are often meant to be positive, matrices seldom.
        positive = (0.25 if len(shape) > 1 else 0.6) if self.attempt else float(not shape)
        style = self.random.random()
        if style < positive or (style > 0.93 and self.attempt > 5):
            return size if style < positive else -size
        return scale * self.random.normal(size=shape)

    def separate(self, data: Values) -> None:
        """Move the rows of each class apart, so that a hyperplane divides them."""
        signs = [q for q in self.quantities if set(q.members) == {-1, 1} or q.name in self.labels]
        for matrix in (q for q in self.quantities if len(q.axes) == 2 and not q.structure):
            free = self.problem.facts.interval(self.problem.entry(matrix.name)) == Interval()
            classes = [q for q in self.quantities if set(q.members) == {0, 1} and q is not matrix]
            for labels in (q for q in signs + classes if free and q.axes[:1] == matrix.axes[:1]):
                rows, y = data[matrix.name], data[labels.name].reshape(len(data[labels.name]), -1)
                directions = self.random.normal(size=(y.shape[1], rows.shape[1]))
                directions /= np.linalg.norm(directions, axis=1, keepdims=True)
                # The first instance keeps some overlap, which gives slacks something to do.
                data[matrix.name] = rows + (3.0 if self.attempt else 0.8) * y @ directions

    def amplify(self, data: Values) -> None:
        """Enlarge the arrays of free sign, so that a loss outweighs even a heavy penalty."""
        factor = 3.0 ** ((self.attempt - PLAIN_ATTEMPTS) // 4 % 6 + 1)
        for q in (q for q in self.quantities if not q.encoding):
            free = self.problem.facts.interval(self.problem.entry(q.name)) == Interval()
            if q.axes and free and not (q.members or q.structure or q.name in self.labels):
                data[q.name] = factor * data[q.name]

    def enforce(self, relation: Relation, data: Values) -> None:
        """Meet an assumption that ties entries together, such as l <= u or sum p = 1."""
        if is_matrix_inequality(relation):
            return
        indices = relation.indices
        residual = compute(lower(relation.residual, indices), data)
        if relation.op == "!=" or (relation.op != "=" and np.all(residual < 0)):
            return
        for side in relation, relation.mirrored():
            target = side.left
            name = base_of(target).name if isinstance(target, Symbol | Entry) else ""
            if name and name not in used_sizes(self.problem) and {*target.args[1:]} == {*indices}:
                direction = {"<": -1, "=": 0, ">": 1}[side.op[0]]
                other = compute(lower(side.right, target.args[1:]), data)
                moved = other + direction * self.random.uniform(0.2, 1, np.shape(other))
                keeps_sign = np.all(other > 0) and np.all(data[name] > 0) and direction < 0
                data[name] = other * self.random.uniform(0.2, 0.8) if keeps_sign else moved
                return
        self.rescale(relation, data)

    def rescale(self, relation: Relation, data: Values) -> None:
        """Scale one symbol of the left side, row by row if the relation has rows."""
        sides = relation.left, relation.right
        left, right = (compute(lower(side, relation.indices), data) for side in sides)
        with np.errstate(all="ignore"):
            factor = np.divide(right, left) * {"<": 0.7, "=": 1.0, ">": 1.4}[relation.op[0]]
        if not np.all(np.isfinite(factor)):  # no scale moves a side that is zero
            return
        for node in walk(relation.left):
            if isinstance(node, Entry) and set(relation.indices) <= set(node.indices):
                name = node.base.name
                shape = [-1 if i in relation.indices else 1 for i in node.indices]
                if shape.count(-1) < 2:
                    data[name] = data[name] * np.reshape(factor, shape)
                return
