"""Files that give values by name: JSON and .npz."""

from __future__ import annotations

import io
import json
import keyword
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from derive_numeric.data.cells import is_missing, is_word, parse_number, quoted
from derive_numeric.data.labels import map_labels
from derive_numeric.data.request import Data, DataError, Wanted


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_int=float)
    except json.JSONDecodeError as error:
        raise DataError(
            f"This is not valid JSON: {error.msg}.", error.lineno, error.colno
        ) from None
    except RecursionError:
        raise DataError("The JSON is nested too deeply to be data.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for name, value in pairs:
        if name in entries:
            raise DataError(f"{quoted(name)} is given twice. Keep one.")
        entries[name] = value
    return entries


def parse_npz(content: bytes, wanted: Wanted) -> dict[str, Any]:
    """The archive's entries; those that are not wanted stay unread, as None."""
    entries: dict[str, Any] = {}
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            if not all(name.endswith(".npy") for name in archive.zip.namelist()):
                raise DataError("This is a workbook or an archive, not .npz. Save it as CSV UTF-8.")
            for name in archive.files:
                entries[name] = _npz_entry(archive, name) if wanted.takes(_symbol(name)) else None
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        raise DataError(f"The .npz file is damaged ({error}). Save it again.") from None
    return entries


def _npz_entry(archive: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    try:
        return archive[name]
    except ValueError as error:
        raise DataError(
            f"{name} is not a plain array, and pickled objects are never loaded ({error}). "
            "Save it as a dense array of numbers."
        ) from None


def _symbol(name: str) -> str:
    """`lambda_` is `lambda`."""
    return name[:-1] if name.endswith("_") and keyword.iskeyword(name[:-1]) else name


def named_data(entries: Any, wanted: Wanted) -> Data:
    if not isinstance(entries, dict):
        example = ", ".join(f'"{name}": ...' for name in wanted.needed)
        raise DataError(f"The JSON must be one object that gives values by name: {{{example}}}.")
    values: dict[str, Any] = {}
    notes: tuple[str, ...] = ()
    for key, value in entries.items():
        name = _symbol(key)
        if name in values:
            raise DataError(f"{name} is given twice, also as {name}_. Keep one.")
        if wanted.takes(name) and name in wanted.lists:
            values[name] = value
        elif wanted.takes(name):
            array = to_array(name, value, name == wanted.vector, name in wanted.bounds)
            if name == wanted.vector:
                array, mapping = map_labels(array, wanted)
                notes += mapping
            values[name] = array if array.ndim else float(array)
    for name in filter(wanted.takes, wanted.names):
        for key in entries:
            if name not in values and key not in values and key.strip().lower() == name.lower():
                notes += (f"The file has {quoted(key)}, but the problem's name is {name!r}.",)
    return Data(
        values, notes, unread=tuple(key for key in map(_symbol, entries) if key not in values)
    )


def named_rows(entries: dict[str, Any] | list[Any], name: str) -> np.ndarray:
    """The data matrix, under its name or as a bare list of rows."""
    if isinstance(entries, dict) and name not in entries:
        raise DataError(f"The file does not give {name}, the rows to predict.")
    rows = to_array(name, entries[name] if isinstance(entries, dict) else entries)
    if rows.ndim != 2:
        raise DataError(f"{name} must be a list of rows, each a list of numbers.")
    return rows


def to_array(name: str, value: Any, words: bool = False, infinite: bool = False) -> np.ndarray:
    """Float64 numbers, finite unless `infinite`; or, if allowed and present, words."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise DataError(_uneven(name, value)) from None
    if array.dtype.kind in "biuf":
        numbers = array.astype(float, copy=False)
    elif array.dtype.kind in "OUS":
        cells = np.char.strip(array.astype(str))
        if words and array.dtype.kind != "O" and any(map(is_word, cells.flat)):
            _require(name, array, ~np.vectorize(is_missing)(cells))
            return cells
        # A comma in a string could be either mark, so it is neither.
        parsed = [np.nan if "," in cell else parse_number(cell, ".") for cell in cells.flat]
        numbers = np.reshape(parsed, array.shape)
    else:
        raise DataError(f"{name} holds values of type {array.dtype}, not real numbers.")
    _require(name, array, ~np.isnan(numbers) if infinite else np.isfinite(numbers))
    return numbers


def _require(name: str, array: np.ndarray, usable: np.ndarray) -> None:
    if usable.all():
        return
    index = tuple(np.argwhere(~usable)[0])
    entry = name + "".join(f"[{i}]" for i in index)
    if len(index) == 2:
        entry += f" (row {index[0] + 1}, column {index[1] + 1})"
    value = array.item(index)
    shown = "null" if value is None else "NaN" if value != value else quoted(value)
    raise DataError(f"{entry} is {shown}, not a finite number. Fill it in, or remove its row.")


def _uneven(name: str, rows: list[Any]) -> str:
    """Where nested lists stop being a rectangular array."""

    def size(row: Any) -> str:
        return f"has length {len(row)}" if isinstance(row, list) else "is a single value"

    for i, row in enumerate(rows):
        if size(row) != size(rows[0]):
            return f"{name} is ragged: row {i + 1} {size(row)}, but row 1 {size(rows[0])}."
    for i, row in enumerate(rows):
        if isinstance(row, list) and len(set(map(size, row))) > 1:
            return _uneven(f"{name}[{i}]", row)
    return f"{name} is ragged: its rows do not all have the same shape."
