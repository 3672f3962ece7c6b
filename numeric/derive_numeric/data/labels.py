"""Two classes under other names, mapped onto the two labels that the problem declares."""

from __future__ import annotations

import numpy as np

from derive_numeric.data.cells import quoted
from derive_numeric.data.request import DataError, Wanted


def map_labels(values: np.ndarray, wanted: Wanted) -> tuple[np.ndarray, tuple[str, ...]]:
    """The per-row vector, given as numbers or words, as numbers; and a note if it was changed."""
    words = values.dtype.kind == "U"
    declared = sorted(wanted.labels or ())
    if not words and (len(declared) != 2 or np.isin(values, declared).all()):
        return values, ()
    keys = np.char.lower(values) if words else values
    _, first, classes = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    found = [quoted(str(v)) if words else f"{v:g}" for v in values.ravel()[first[:6]]]
    listed = ", ".join(found[:5]) + (", ..." if len(found) > 5 else "")
    if len(declared) != 2:
        raise DataError(
            f"{wanted.vector} holds words ({listed}), not numbers. If they are two classes, "
            f"state that in the problem, as in {wanted.vector}_i \\in \\{{-1, +1\\}}."
        )
    low, high = (f"{label:+g}" if declared[0] < 0 and label else f"{label:g}" for label in declared)
    if len(first) != 2:
        count = "only one value" if len(first) == 1 else f"{len(first)} different values"
        raise DataError(
            f"{wanted.vector} must be {low} or {high}, but it has {count} ({listed}). "
            "Give exactly two classes; in a table, --target names their column."
        )
    note = f"Labels of {wanted.vector}: {found[0]} is read as {low}, and {found[1]} as {high}."
    return np.array(declared, dtype=float)[classes].reshape(values.shape), (note,)
