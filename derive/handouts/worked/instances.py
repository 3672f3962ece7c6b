"""The instance that is worked through: the user's data, or a tiny one of round numbers."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from types import ModuleType
from typing import Any

import numpy as np

from derive import duality
from derive.algebra import mentions
from derive.crosscheck import random_instances
from derive.crosscheck.encoding import as_users_give
from derive.crosscheck.reference import Values, checked, is_moderate, solve_by_cvxpy
from derive.crosscheck.stand_ins import with_squared_distances
from derive.crosscheck.subsample import subsample
from derive.duality.results import Derivation
from derive.errors import InputError
from derive.handouts.worked.solution import Example, solved
from derive.lowering import solver_source
from derive.lowering.arrays import lower
from derive.lowering.inputs import undeclared_labels, used_data, used_sizes
from derive.messages import message
from derive.narration.prose import unused
from derive.problem import Quantity
from derive.solving import load_solver
from derive_numeric.cvxpy_model import compute
from derive_numeric.methods.inputs import dense

# The first size, the second, and all others. Tall data come first.
_SIZES = ((4, 2, 2), (3, 2, 1), (2, 3, 2), (2, 4, 3))
_LARGEST = 4  # of the entries of an array
# Whether each array is scaled to that, and the steps into which 1 is divided. The coarsest first.
_ROUNDINGS = ((True, 1), (False, 2), (False, 10), (False, 100), (False, 10**15))
_DRAWS, _SOLVED = 40, 10  # for each choice of sizes
_CENTRES = (3.0, -2.0, 0.25, 1.0, -4.0)  # of a stand-in; a penalty with a kink zeroes the small one


class NoExample(Exception):
    """The message says why."""


def worked_example(
    derivation: Derivation,
    source: str,
    data: Mapping[str, Any] | None,
    settings: Mapping[str, float],
) -> Example:
    """The data, or a tiny made-up instance, with its optimum. Raises `NoExample`.

    `source` is the problem's solver. Without `data`, `settings` fix some numbers.
    """
    with warnings.catch_warnings(action="ignore"):  # the cross-check has warned of the data
        problem, centres, calls = with_squared_distances(
            derivation.problem, lambda known: unused(known, *"pqcdaeuv")
        )
        if calls:
            derivation = duality.derive(problem)
            source = solver_source(derivation)
        solver = load_solver(source)
        if data is None:
            example = _made_up(derivation, solver, settings, centres)
        else:
            example = _given(derivation, solver, data, centres)
    return replace(example, stand_ins=tuple(calls.items()))


def _centres(centres: list[Quantity], sizes: Values) -> Values:
    shapes = ([int(compute(lower(axis.size), sizes)) for axis in q.axes] for q in centres)
    return {q.name: np.resize(_CENTRES, shape) for q, shape in zip(centres, shapes, strict=True)}


def _given(
    derivation: Derivation, solver: ModuleType, data: Mapping[str, Any], centres: list[Quantity]
) -> Example:
    problem, given = derivation.problem, dict(data)
    if centres:
        quantities = {k: q for k, q in problem.quantities.items() if q not in centres}
        known = replace(problem, quantities=quantities)
        given = checked(known, dict.fromkeys(used_sizes(problem), 3) | given)
        given |= _centres(centres, given)
    whole = part = checked(problem, given)
    if not any(quantity.encoding for quantity in used_data(problem)):
        matrix = derivation.kernel.data if problem.kernel and derivation.kernel else ""
        part = subsample(problem, whole, matrix)
    part = part | {q.name: dense(part[q.name]) for q in used_data(problem)}
    if (example := solved(derivation, solver, part)) is None:
        raise NoExample("the solver finds no optimum on these data")
    is_whole = all(part[name] == whole[name] for name in used_sizes(problem))
    sizes = ", ".join(f"{name} = {whole[name]}" for name in used_sizes(problem))
    origin = message("worked.origin", "yours" if is_whole else "subsample", sizes=sizes)
    return replace(example, origin=origin)


def _made_up(
    derivation: Derivation,
    solver: ModuleType,
    settings: Mapping[str, float],
    centres: list[Quantity],
) -> Example:
    """The one that shows most with the fewest digits."""
    problem = derivation.problem
    found = _candidates(derivation, solver, settings, centres, _ROUNDINGS)
    if all(_flaws(each)[0] for each in found):  # scaling arrays apart can spoil how they relate
        found += _candidates(derivation, solver, settings, centres, _ROUNDINGS[1:])
    if not found:
        raise NoExample("no tiny instance with an optimum was found; give one with --data")
    best = min(found, key=lambda each: (*_flaws(each), _digits(each)))
    is_drawn = any(q.value is None and q.name not in settings for q in used_data(problem))
    return replace(best, origin=message("worked.origin", "made_up" if is_drawn else "stated"))


def _candidates(
    derivation: Derivation,
    solver: ModuleType,
    settings: Mapping[str, float],
    centres: list[Quantity],
    roundings: Sequence[tuple[bool, int]],
) -> list[Example]:
    """Solved instances of one choice of sizes after another, until one has no flaw."""
    names, found = used_sizes(derivation.problem), list[Example]()
    for first, second, other in _SIZES:
        lengths = [first, second, *[other] * len(names)] if names[1:] else [max(first - 1, second)]
        sizes = dict(zip(names, lengths, strict=False)) | dict(settings)
        drawn = _rounded(derivation, sizes, _centres(centres, sizes), roundings)
        drawn = (data for data in drawn if _may_have_an_optimum(derivation, data))
        found += islice(filter(None, (solved(derivation, solver, each) for each in drawn)), _SOLVED)
        if found and min(map(_flaws, found)) == (False, not any(e.exact for e in found), 0):
            break
    return found


def _may_have_an_optimum(derivation: Derivation, data: Values) -> bool:
    """CVXPY sees at once that there is none, where the generated solver may take a second."""
    is_modelled = derivation.convex and not derivation.problem.kernel
    return not is_modelled or is_moderate(solve_by_cvxpy(derivation.problem, data))


def _rounded(
    derivation: Derivation, fixed: Values, centres: Values, roundings: Sequence[tuple[bool, int]]
) -> Iterator[Values]:
    """Random instances in whole numbers, or in the coarsest decimals that meet the assumptions."""
    problem = derivation.problem
    drawn = [q.name for q in used_data(problem) if q.name not in fixed and q.value is None]
    discrete = [q.name for q in used_data(problem) if q.members or q.encoding]
    free = [name for name in drawn if name not in (*discrete, *undeclared_labels(problem))]
    for data in islice(random_instances(problem, fixed), _DRAWS if drawn else 1):
        for is_scaled, steps in roundings:
            given = data | {k: _round(data[k], is_scaled, steps) for k in free} | centres
            if problem.kernel == "precomputed" and derivation.kernel:
                rows = problem.quantities[derivation.kernel.data]
                gram = given[rows.name] @ given[rows.name].T
                given |= {rows.name: gram, str(rows.axes[1].size): len(gram)}
            with suppress(InputError):
                checked(problem, as_users_give(problem, given))
                yield given
                break


def _round(array: Any, is_scaled: bool, steps: int) -> Any:
    """To multiples of 1 / steps. An array may first be scaled, and a number is never made 0."""
    if not np.ndim(array):
        steps = max(steps, 2)
        return (np.round(array * steps) or np.sign(array)) / steps
    if is_scaled:
        array = array * _LARGEST / np.max(np.abs(array), initial=1)
    return np.round(array * steps) / steps + 0.0


def _flaws(example: Example) -> tuple[bool, bool, int]:
    """Whether it is trivial; whether inexact; and how many multipliers show only one case."""
    problem, split = example.derivation.problem, example.derivation.split
    arrays = {k: np.array(v, float) for k, v in example.values.items() if not isinstance(v, str)}
    is_zero = {name: np.abs(array) < 1e-6 for name, array in arrays.items()}
    data = [q for q in used_data(problem) if not q.encoding]
    main = [name for name in problem.variables if problem.quantities[name].axes][:1]
    own = [c for c in split.constraints if c.name in arrays and not c.defines]
    signed = [is_zero[c.name] for c in own if not c.is_equality]
    equalities = sum(arrays[c.name].size for c in own if c.is_equality)
    is_trivial = (
        abs(example.objective) < 1e-6
        or any(is_zero[name].all() for name in (*main, *(q.name for q in data)) if name in arrays)
        or (bool(signed) and all(each.all() for each in signed))
        or equalities >= sum(arrays[name].size for name in problem.variables if name in arrays)
        or any(_repeats_a_row(example.data[q.name]) for q in data if len(q.axes) == 2)
        or _is_on_a_domains_edge(example)
    )
    uniform = sum(each.size > 1 and each.all() == each.any() for each in signed)
    return bool(is_trivial), not example.exact, uniform


def _is_on_a_domains_edge(example: Example) -> bool:
    """Whether the objective's slope may be infinite at the optimum, so that no multipliers exist.

    A solver then returns large ones that depend on its tolerance.
    """
    domains = (r for term in example.derivation.objective.terms for r in term.atom.domain())
    return any(
        np.any(np.abs(example.of(relation.residual, relation.indices).astype(float)) < 1e-6)
        for relation in domains
        if mentions(relation.residual, example.problem.unknowns)
    )


def _repeats_a_row(matrix: Any) -> bool:
    return len(np.unique(matrix, axis=0)) < len(matrix)


def _digits(example: Example) -> int:
    """How long the numbers are that a reader must follow."""
    values = example.values if example.exact else example.data
    return sum(len(str(x)) for value in values.values() for x in np.ravel(value))
