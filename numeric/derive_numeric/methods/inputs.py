"""Check the data: types, shapes, finite entries and the problem's assumptions."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np
from scipy import sparse

from derive_numeric.methods.values import DataWarning, Values, evaluate

Shapes = Mapping[str, tuple[str | int, ...]]


def read_inputs(
    given: Values, shapes: Shapes, stay_sparse: Collection[str] = (), bounds: Mapping[str, int] = {}
) -> Values:
    """The data as float64, and every size that their shapes give.

    One of the `bounds` may be a single number, and infinite on its side: 1 above, or -1 below.
    """
    if missing := [name for name in shapes if given[name] is None]:
        raise ValueError(f"the data lack {', '.join(missing)}")
    single = [name for name in bounds if shapes[name] and np.isscalar(given[name])]
    data = {
        name: as_array(
            name,
            given[name],
            0 if name in single else len(axes),
            name in stay_sparse,
            bounds.get(name, 0),
        )
        for name, axes in shapes.items()
    }
    sizes = sizes_of(data, {name: axes for name, axes in shapes.items() if name not in single})
    for name in single:
        axes = list(map(split_axis, shapes[name]))
        if any(size and size not in sizes for size, _ in axes):
            raise ValueError(f"{name} is one number, and nothing else gives its shape")
        data[name] = np.full([sizes.get(size, 0) + offset for size, offset in axes], data[name])
    return data | sizes


def as_array(name: str, value: Any, ndim: int, stay_sparse: bool = False, side: int = 0) -> Any:
    if sparse.issparse(value) and value.dtype.kind != "c" and stay_sparse and value.ndim == 2:
        kind = sparse.csc_array if value.format == "csc" else sparse.csr_array
        array = value if type(value) is kind and value.dtype == float else kind(value, dtype=float)
        if not array.has_canonical_format:
            array = array.copy()
            array.sum_duplicates()
    else:
        array = as_numbers(name, dense(value))
        # A table's column, or a list of one number, comes with axes of length 1 to spare.
        if ndim < min(2, array.ndim) and sum(length != 1 for length in array.shape) <= ndim:
            array = array.reshape((-1,) * ndim)
    if array.ndim != ndim and not (ndim > 1 and array.shape == (0,)):
        wanted = ("a number", "a vector", "a matrix", f"an array with {ndim} axes")[min(ndim, 3)]
        found = f"has shape {array.shape}" if array.ndim else "is one number"
        raise ValueError(f"{name} must be {wanted}, but {found}")
    is_open = side and not sparse.issparse(array)
    require_finite(name, np.where(array == side * np.inf, 0, array) if is_open else array)
    return array if ndim else np.float64(array)


def dense(value: Any) -> Any:
    return value.toarray() if sparse.issparse(value) else value


def as_numbers(name: str, value: Any) -> Any:
    try:
        if np.ma.is_masked(value):
            value = value.astype(float).filled(np.nan)
        array = np.asarray(value)
        if array.dtype.kind in "biufO":
            return array.astype(float, copy=False)
        cause = f"it holds {'text' if array.dtype.kind in 'US' else array.dtype.name}"
    except (TypeError, ValueError, OverflowError) as error:
        cause = "its rows differ in length" if "inhomogeneous" in str(error) else str(error)
    raise ValueError(f"{name} must hold real numbers only: {cause}")


def require_finite(name: str, array: Any) -> None:
    with np.errstate(all="ignore"):  # one pass through BLAS: a NaN or an infinity spoils its sum
        stored = array.data if sparse.issparse(array) else array
        if np.isfinite(stored @ np.ones(stored.shape[-1]) if stored.ndim == 2 else stored).all():
            return
    if sparse.issparse(array):
        entries = array.tocoo()
        places = np.transpose(entries.coords)[~np.isfinite(entries.data)]
    else:
        places = np.argwhere(~np.isfinite(array))
    if len(places):
        what = "NaN" if np.isnan(array[tuple(places[0])]) else "infinite"
        raise ValueError(f"{name} is {what}{position_text(places[0])}; the data must be finite")


def position_text(place: Any) -> str:
    counted = [str(k + 1) for k in place]
    if len(counted) == 2:
        return f" in row {counted[0]}, column {counted[1]} (counting from 1)"
    return f" at entry {', '.join(counted)} (counting from 1)" if counted else ""


def sizes_of(data: Values, shapes: Shapes, known: Values | None = None) -> Values:
    """The sizes, on which all shapes must agree. An axis is a number, "n", or such as "n - 1"."""
    sizes = dict(known or {})
    witness = dict.fromkeys(sizes, "the data")
    for name in sorted(shapes, key=lambda name: data[name].ndim != len(shapes[name])):
        axes = shapes[name]
        if data[name].ndim != len(axes):  # an empty list is a matrix without rows
            data[name] = np.zeros([0, *(sizes.get(str(axis), 0) for axis in axes[1:])])
        for axis, length in zip(axes, data[name].shape, strict=True):
            size, offset = split_axis(axis)
            if size and size not in sizes:
                sizes[size], witness[size] = length - offset, name
            if length != sizes.get(size, 0) + offset:
                shape, pattern = (" x ".join(map(str, each)) for each in (data[name].shape, axes))
                reason = f", where {size} = {sizes[size]} from {witness[size]}" if size else ""
                raise ValueError(f"{name} has shape {shape}, but must be {pattern}{reason}")
    return sizes


def split_axis(axis: str | int) -> tuple[str, int]:
    size, _, rest = axis.partition(" ") if isinstance(axis, str) else ("", "", str(axis))
    return size, int(rest.replace(" ", "") or 0)


def length_of(axis: str | int, sizes: Values) -> int:
    size, offset = split_axis(axis)
    if size and sizes.get(size) is None:
        raise ValueError(f"the size {size} does not follow from the data")
    return offset + (int(sizes[size]) if size else 0)


def read_size(name: str, given: Any, data: Values) -> int:
    """A size that no shape of the data gives."""
    given = data.get(name) if given is None else given
    if given is None:
        raise ValueError(f"the size {name} does not follow from the data: give {name} a value")
    size = as_array(name, given, 0)
    if size < 1 or size != int(size):
        raise ValueError(f"the size {name} must be a whole number, 1 or more, not {size:g}")
    return int(size)


def require_assumptions(faults: Callable[..., Values], data: Values) -> None:
    """`faults` maps each assumption to where the data break it, or to words that say how."""
    # Python's own integers raise where a size makes a divisor zero, which is for `faults` to say.
    sizes = {name: np.int64(size) for name, size in data.items() if isinstance(size, int)}
    # Threads share the filters, so no more than this one category is ever ignored.
    quiet = warnings.catch_warnings(action="ignore", category=sparse.SparseEfficiencyWarning)
    with quiet, np.errstate(all="ignore"):
        found = evaluate(faults, data | sizes)
    for assumption, fault in found.items():
        if isinstance(fault, str) and fault:
            raise ValueError(f"the data break the assumption {assumption}: {fault}")
        if not isinstance(fault, str) and np.any(fault.data if sparse.issparse(fault) else fault):
            where = position_text(np.argwhere(dense(fault))[0])
            words = assumption.replace(",", " ").split()
            numbers = [name for name in data if name in words and np.ndim(data[name]) == 0]
            shown = "".join(f", {name} = {data[name]:g}" for name in numbers).replace(",", ":", 1)
            raise ValueError(f"the data break the assumption {assumption}{where}{shown}")


def outside(array: Any, *members: float) -> Any:
    return ~np.isin(dense(array), members)


def differ(left: Any, right: Any) -> Any:
    return ~np.isclose(dense(left), dense(right), rtol=1e-9, atol=1e-9)


def warn_of_binary_labels(name: str, labels: Any) -> None:
    if np.any(labels == 0) and np.all((labels == 0) | (labels == 1)):
        warnings.warn(
            f"{name} holds only 0 and 1, and is used as it is: a sample with {name} = 0 has no "
            f"influence. If these are class labels, pass 2 * {name} - 1.",
            DataWarning,
            stacklevel=4,
        )


def warn_of_unused_options(unused: Collection[str]) -> None:
    """Data that the problem does not use are ignored, but not an option in silence."""
    for name in unused:
        word = name.lower()
        close = [
            each for each in ("tol", "max_it", "maxit") if word.startswith(each) or word[1:] == each
        ]
        close = get_close_matches(
            word, ("tol", "max_iter", "method", "target"), 1, 0.4 if close else 0.8
        )
        if close or name == "step" or name.startswith("kernel_"):
            message = f"this solver has no option {name}; it is ignored"
            message += "".join(f". Did you mean {each}?" for each in close if each != name)
            warnings.warn(message, DataWarning, stacklevel=4)


def read_rows(rows: Any, columns: int, stay_sparse: bool) -> Any:
    """New rows for the data matrix. One row may come as a vector."""
    if not sparse.issparse(rows):
        rows = np.atleast_2d(as_numbers("rows", rows))
    rows = as_array("rows", rows, 2, stay_sparse)
    if rows.shape[1] != columns:
        raise ValueError(f"the new rows have {rows.shape[1]} columns, but need {columns}")
    return rows
