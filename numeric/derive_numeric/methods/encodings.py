"""Data that are not plain arrays: sets, positions, unequal blocks and written matrices.

The formulas take a set as its mask of zeros and ones, and blocks as one array padded with zeros.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from derive_numeric.methods.driver import Result
from derive_numeric.methods.inputs import (
    Shapes,
    as_numbers,
    dense,
    length_of,
    read_inputs,
    split_axis,
)
from derive_numeric.methods.values import DataWarning, Values

# By name: ("written", entries), ("lengths", padded size), ("position", axis, its first index),
# ("set" or "optional set", number of axes of a family), or ("axis",) for a set that is a size.
Encodings = Mapping[str, tuple[Any, ...]]


def read_encoded(given: Values, shapes: Shapes, encodings: Encodings, **options: Any) -> Values:
    """As `read_inputs`. The sizes that follow from sets and blocks are put into `given` too."""
    sets = {name: how[1] for name, how in encodings.items() if how[0] in ("set", "optional set")}
    for name, (kind, *details) in encodings.items():
        if kind == "written" and given[name] is None:
            given[name] = details[0]
        elif kind == "lengths":
            pad_blocks(given, shapes, name, details[0])
        elif kind == "set" and given[name] is None:
            raise ValueError(f"the data lack the set {name}, a list of positions from 0")
    data = read_inputs(given, {k: axes for k, axes in shapes.items() if k not in sets}, **options)
    listed = {
        k: members_of(k, given[k], n, len(shapes[k]))
        for k, n in sets.items()
        if given[k] is not None
    }
    for name, members in listed.items():
        ends = [len(given[name])] * min(1, sets[name]) + [*members.max(axis=0, initial=-1) + 1][
            min(1, sets[name]) :
        ]
        for (size, offset), end in zip(map(split_axis, shapes[name]), ends, strict=True):
            if size and not any(
                size in map(size_of, axes) for k, axes in shapes.items() if k not in sets
            ):
                stated = given.get(size) if np.isscalar(given.get(size)) else 0
                data[size] = max(data.get(size, 0), int(end) - offset, int(stated or 0))
    for name in sets:
        data[name] = as_mask(
            name, listed.get(name), [length_of(axis, data) for axis in shapes[name]]
        )
    for name, (kind, *details) in encodings.items():
        if kind == "position":
            require_positions(name, data[name], length_of(details[0], given | data))
            data[name] = data[name] + details[1]
    for name in (name for name, how in encodings.items() if how[0] == "axis"):
        if np.ndim(given[name]):
            given[name] = data[name] = keep_members(data, shapes, encodings, name, given[name])
    return data


def size_of(axis: str | int) -> str:
    return split_axis(axis)[0]


def require_positions(name: str, positions: Any, length: float) -> None:
    wrong = np.extract((positions % 1 != 0) | (positions < 0) | (positions >= length), positions)
    if wrong.size:
        last = f" to {length - 1}" if np.isfinite(length) else ""
        raise ValueError(f"{name} holds {wrong[0]:g}, but positions are whole numbers from 0{last}")


def members_of(name: str, value: Any, family: int, width: int) -> Any:
    """A row for each member: the places of its set in the family, and then its own positions."""
    if isinstance(value, set | frozenset | range):
        value = sorted(value)
    if not hasattr(value, "__len__") or isinstance(value, str | Mapping):
        raise ValueError(f"{name} must be a list{' of lists' * family} of positions from 0")
    if family:
        parts = [
            members_of(f"{name}[{k}]", each, family - 1, width - 1) for k, each in enumerate(value)
        ]
        return np.vstack(
            [np.zeros((0, width), int), *(np.insert(p, 0, k, axis=1) for k, p in enumerate(parts))]
        )
    if np.asarray(value, dtype=object).size and all(
        isinstance(v, bool | np.bool_) for v in np.ravel(np.asarray(value, dtype=object))
    ):
        return np.argwhere(value)
    members = as_numbers(name, value)
    if members.size and members.shape[1:] != ((width,) if width > 1 else ()):
        what = "positions" if width == 1 else f"lists of {width} positions, such as [0, 1]"
        raise ValueError(f"{name} must be a list of {what}, but has shape {members.shape}")
    require_positions(name, members, np.inf)
    if len(np.unique(members, axis=0)) < len(members):
        raise ValueError(
            f"{name} lists a member twice; give positions from 0, not a mask of 0 and 1"
        )
    return members.reshape(-1, width).astype(int)


def as_mask(name: str, members: Any, shape: list[int]) -> Any:
    if members is None:
        warnings.warn(
            f"the set {name} is not given, so it is taken to hold all", DataWarning, stacklevel=5
        )
        return np.ones(shape)
    for positions, length in zip(members.T, shape, strict=True):
        require_positions(name, positions, length)
    mask = np.zeros(shape)
    mask[tuple(members.T)] = 1
    return mask


def keep_members(data: Values, shapes: Shapes, encodings: Encodings, size: str, value: Any) -> int:
    """Cut the data down to a set that was given for a whole axis. Returns its size."""
    kept = members_of(size, value, 0, 1)[:, 0]
    require_positions(size, kept, data.get(size, np.inf))
    for name, axes in shapes.items():
        kind, *details = encodings.get(name, ("",))
        if kind == "position" and details[0] == size:
            places = np.argwhere(np.ravel(data[name])[:, None] - details[1] == kept)[:, 1]
            if len(places) < np.size(data[name]):
                raise ValueError(f"{name} holds a position that is not in {size}")
            data[name] = (places.reshape(np.shape(data[name])) + float(details[1]))[()]
        for axis in (k for k, each in enumerate(axes) if each == size):
            part = np.take(dense(data[name]), kept, axis)
            if kind == "set" and axis >= details[0] and part.sum() < data[name].sum():
                raise ValueError(f"{name} has a member that is not in {size}")
            data[name] = part
    return len(kept)


def pad_blocks(given: Values, shapes: Shapes, lengths: str, size: str) -> None:
    """The arrays with an axis of this size become whole, and `lengths` holds their sizes."""
    found = None if given[lengths] is None else as_numbers(lengths, given[lengths])
    witness = lengths
    for name, axes in shapes.items():
        if size not in axes or given[name] is None:
            continue
        if not hasattr(given[name], "__len__") or not len(given[name]):
            raise ValueError(f"{name} must be a list of arrays, one for each block")
        blocks = [as_numbers(f"{name}[{k}]", dense(block)) for k, block in enumerate(given[name])]
        if any(block.ndim != len(axes) - 1 for block in blocks):
            raise ValueError(f"each block of {name} must have {len(axes) - 1} axes")
        own = np.array([block.shape[axes.index(size) - 1] for block in blocks])
        if found is not None and not np.array_equal(own, found):
            raise ValueError(
                f"the blocks of {name} have the sizes {own}, but {witness} gives {found}"
            )
        found, witness = own, name
        widths = [[(0, own.max() - n if a == size else 0) for a in axes[1:]] for n in own]
        given[name] = list(map(np.pad, blocks, widths))
    if found is None:
        raise ValueError(f"the data lack {lengths}, the size of each block")
    require_positions(lengths, found, np.inf)
    given[lengths], given[size] = found, int(np.max(found, initial=0))


def unpadded(result: Result, data: Values, ragged: Mapping[str, tuple[str, int]]) -> Result:
    """With a list of blocks for each name in `ragged`, which gives its lengths and their axis."""

    def blocks(name: str, array: Any) -> Any:
        if name not in ragged:
            return array
        lengths, axis = ragged[name]
        return [
            np.take(b, range(int(n)), axis - 1) for b, n in zip(array, data[lengths], strict=True)
        ]

    variables, multipliers = (
        {k: blocks(k, v) for k, v in part.items()}
        for part in (result.variables, result.multipliers)
    )
    return replace(result, variables=variables, multipliers=multipliers)
