"""What a generated solver consists of: formulas, methods, and the data it takes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from derive_numeric.program import Array

Returned = Array | tuple[Array, ...] | list[Array] | Mapping[str, Array]


@dataclass(frozen=True)
class Step:
    """`target = value`, or with no target a call, under an optional comment."""

    target: str
    value: Array
    comment: str = ""


def needed_steps(steps: Sequence[Step], results: Iterable[Array]) -> tuple[Step, ...]:
    """The steps that the results depend on, in their order."""
    names, kept = {name for array in results for name in array.names}, []
    for step in reversed(steps):
        if step.target in names:
            kept.append(step)
            names |= step.value.names
    return tuple(reversed(kept))


@dataclass(frozen=True)
class ArrayFunction:
    """A function of the solver file. Its parameters are `leading`, then its other names, sorted."""

    name: str
    doc: str
    result: Returned
    leading: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()

    @property
    def arrays(self) -> tuple[Array, ...]:
        result = [self.result] if isinstance(self.result, Array) else self.result
        returned = result.values() if isinstance(result, Mapping) else result
        return (*(step.value for step in self.steps), *returned)

    @property
    def parameters(self) -> tuple[str, ...]:
        free: set[str] = set()
        known = set(self.leading)
        for array, step in zip_longest(self.arrays, self.steps):
            free |= array.names - known
            known |= {step.target} if step else set()
        return self.leading + tuple(sorted(free, key=lambda text: (text.lower(), text)))


@dataclass(frozen=True)
class Method:
    """An algorithm, with the formulas that it needs.

    `source` defines `function(data, settings)`, a generator of candidate points. It may use the
    formulas and any top-level name of `derive_numeric.methods`.
    """

    name: str
    reason: str
    function: str
    source: str
    formulas: tuple[ArrayFunction, ...] = ()
    is_partial: bool = False  # its points leave out values that stationarity gives
    libraries: tuple[str, ...] = ()  # more such functions, which run first


@dataclass(frozen=True)
class Input:
    """A keyword argument of `solve`. An axis is the name of a size, or a length."""

    name: str
    axes: tuple[str | int, ...]
    description: str


@dataclass(frozen=True)
class Solver:
    """Everything that goes into solver.py."""

    statement: tuple[str, ...]  # the problem in plain text, for the file's docstring
    maximise: bool
    inputs: tuple[Input, ...]
    functions: tuple[str, ...]  # abstract functions, which the caller supplies
    free_sizes: tuple[str, ...]  # sizes that no input's shape gives
    variables: tuple[Input, ...]
    hidden: tuple[str, ...]  # the variables that a kernel leaves in feature space
    multipliers: tuple[str, ...]
    roles: Mapping[str, ArrayFunction]  # by the field of `certificate.Derived` that they fill
    completions: tuple[tuple[str, ArrayFunction], ...]
    repairs: tuple[ArrayFunction, ...]
    methods: tuple[Method, ...]
    assumptions: ArrayFunction | None = None
    labels: tuple[str, ...] = ()  # vectors used as labels of ±1, though not declared so
    score: ArrayFunction | None = None
    matrix: str = ""  # whose rows are scored, and replaced by their features under a kernel
    kernel: str = ""
    encodings: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # see `read_encoded`
    ragged: Mapping[str, tuple[str, int]] = field(default_factory=dict)  # see `unpadded`
    bounds: Mapping[str, int] = field(default_factory=dict)  # see `read_inputs`

    @property
    def scores_distance(self) -> bool:
        """Whether the score squares the entries of a row."""
        nodes = (
            node for array in (self.score.arrays if self.score else ()) for node in array.walk()
        )
        return any(
            node.op == "power" and node.ndim > 1 and self.matrix in node.names for node in nodes
        )

    @property
    def formulas(self) -> tuple[ArrayFunction, ...]:
        """Every formula once, in the order of the file."""
        listed = [
            *self.roles.values(),
            *(formula for _, formula in self.completions),
            *self.repairs,
            *(formula for formula in (self.score, self.assumptions) if formula),
            *(formula for method in self.methods for formula in method.formulas),
        ]
        return tuple({formula.name: formula for formula in listed}.values())
