"""A problem's data from a file, with the values that the caller gives in their place."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Number
from pathlib import Path
from typing import Any

from derive.errors import InputError
from derive.lowering.encodings import bounds_of, encodings_of, ragged_in
from derive.lowering.inputs import free_sizes, used_data, used_sizes
from derive.problem import Problem, Quantity
from derive_numeric.assembly import KERNEL_OPTIONS
from derive_numeric.data import Data, DataError, Wanted, read_data


@dataclass(frozen=True)
class Loaded:
    """All values by name, what the file gave, and what it was asked for."""

    values: dict[str, Any]
    file: Data
    wanted: Wanted


def load_data(
    problem: Problem, path: Path, overrides: Mapping[str, Any], target: str | None = None
) -> Loaded:
    given = _checked_overrides(problem, overrides)
    for name in sorted(
        given.keys() & set(used_sizes(problem)) - {*free_sizes(problem), *encodings_of(problem)}
    ):
        raise InputError(f"--set {name}: this size follows from the shapes of the data")
    wanted = _wanted(problem, given)
    try:
        file = read_data(path, wanted, target=target)
    except DataError as error:
        raise InputError(str(error)) from None
    values = {**file.values, **given}
    needed = (q for q in used_data(problem) if q.name not in wanted.optional)
    if missing := [quantity for quantity in needed if quantity.name not in values]:
        numbers = " ".join(f"--set {q.name}=VALUE" for q in missing if not q.axes)
        hint = f"Give each number as in {numbers}." if numbers else ""
        hint += (
            " Arrays come by name from a JSON or .npz file." if any(q.axes for q in missing) else ""
        )
        names = ", ".join(quantity.name for quantity in missing)
        raise InputError(f"{path} gives no value for {names}", hint=hint.strip())
    return Loaded(values, file, wanted)


def _checked_overrides(problem: Problem, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Arrays and functions of the problem, and its numbers, under their symbols' names."""
    others = {q.name for q in (*used_data(problem), *problem.having("function"))} | {
        *encodings_of(problem)
    }
    named = {name.removesuffix("_"): value for name, value in overrides.items()}
    numbers = {k: v for k, v in named.items() if isinstance(v, Number) or k not in others}
    return named | checked_settings(problem, numbers)


def checked_settings(problem: Problem, settings: Mapping[str, float]) -> dict[str, float]:
    """The settings under their symbols' names. A name that nothing uses is likely a slip."""
    numbers = [quantity.name for quantity in used_data(problem) if not quantity.axes]
    numbers += [*used_sizes(problem), *KERNEL_OPTIONS.get(problem.kernel, ())]
    named = {name.removesuffix("_"): value for name, value in settings.items()}
    for name in named:
        if name not in numbers:
            hint = f"Its numbers are {', '.join(numbers)}." if numbers else ""
            raise InputError(f"--set {name}: the problem has no number of that name", hint=hint)
    return named


def _wanted(problem: Problem, given: Collection[str]) -> Wanted:
    data = used_data(problem)
    kinds = {name: how[0] for name, how in encodings_of(problem).items()}
    lists = [
        *ragged_in(problem),
        *(name for name, kind in kinds.items() if "set" in kind or kind == "axis"),
    ]
    defaulted = [name for name, kind in kinds.items() if kind not in ("set", "position")]
    defaulted += [str(q.target) for q in data if q.encoding == "lengths"]
    plain = [q for q in data if q.name not in (*lists, *defaulted)]
    matrix = _only([q for q in plain if len(q.axes) == 2], given)
    vector = _only([q for q in plain if matrix and q.axes == matrix.axes[:1]], given)
    members = sorted(map(float, vector.members)) if vector else []
    options = KERNEL_OPTIONS.get(problem.kernel, ())
    return Wanted(
        names=(*(quantity.name for quantity in data), *used_sizes(problem), *options),
        optional=(
            *(n for n in used_sizes(problem) if n not in free_sizes(problem)),
            *options,
            *defaulted,
        ),
        matrix=matrix.name if matrix else None,
        vector=vector.name if vector else None,
        labels=(members[0], members[1]) if len(members) == 2 else None,
        overridden=tuple(given),
        gram=problem.kernel == "precomputed",
        lists=tuple(lists),
        bounds=tuple(bounds_of(problem)),
    )


def _only(quantities: list[Quantity], given: Collection[str]) -> Quantity | None:
    """The one that a table can stand for: the only one, or the only one that is not given."""
    if len(quantities) > 1:
        quantities = [each for each in quantities if each.name not in given]
    return quantities[0] if len(quantities) == 1 else None
