"""Opening a data file. Its content says which format it has; its extension is not trusted."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from derive_numeric.data.request import Data, DataError, Wanted

ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]  # GB 18030 includes GBK


def read_data(path: str | Path, wanted: Wanted, target: str | None = None) -> Data:
    """The wanted values that the file holds. `target` is the column of a table for the vector."""
    with _faults_in(path):
        data = _data(_parse(Path(path), wanted), wanted, target)
    shape: Any = getattr(data.values.get(wanted.matrix or ""), "shape", ())
    return replace(data, width=shape[1]) if len(shape) == 2 else data


def _data(content: Any, wanted: Wanted, target: str | None) -> Data:
    from derive_numeric.data.libsvm import Samples, libsvm_data
    from derive_numeric.data.named import named_data

    if target and isinstance(content, dict | list | Samples):
        raise DataError("--target names a column, but this file is not a CSV or TSV table.")
    if isinstance(content, dict | list):
        return named_data(content, wanted)
    if not (wanted.matrix or wanted.vector):
        raise DataError(
            "A table or a LIBSVM file gives one data matrix and one per-row vector, which "
            f"this problem does not have. Give {', '.join(wanted.needed)} in JSON or .npz."
        )
    if isinstance(content, Samples):
        return libsvm_data(content, wanted)
    from derive_numeric.data.tables import table_data

    return table_data(content, wanted, target)


def read_rows(
    path: str | Path, wanted: Wanted, training: Data, note: Callable[[str], object] = warnings.warn
) -> Any:
    """New rows of the data matrix, dense or sparse, with the columns of the training data.

    Features of a LIBSVM file that the training data lack follow in further columns. `note` is
    told what the user should know.
    """
    from derive_numeric.data.libsvm import Samples, libsvm_rows
    from derive_numeric.data.named import named_rows

    with _faults_in(path):
        name, width = wanted.matrix or "", training.width
        if width is None:
            raise DataError("The problem has no data matrix, so there are no rows to predict.")
        content = _parse(Path(path), Wanted((name,), name, gram=wanted.gram))
        notes: tuple[str, ...] = ()
        if isinstance(content, dict | list):
            rows = named_rows(content, name)
        elif isinstance(content, Samples):
            rows, notes = libsvm_rows(content, wanted, training, width)
        else:
            from derive_numeric.data.new_rows import table_rows

            rows, notes = table_rows(content, wanted, training, width)
        if rows.shape[1] != width and not isinstance(content, Samples):
            counts = f"These rows have {rows.shape[1]} columns, but {name} has {width}."
            one_more = rows.shape[1] == width + 1 and training.target is None
            raise DataError(counts + " If one of them is the target, remove it." * one_more)
    for each in notes:
        note(f"{path}: {each}")
    return rows


@contextmanager
def _faults_in(path: str | Path) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        error.path = str(path)
        raise
    except MemoryError:
        raise DataError(f"{path}: These data need more memory than there is.") from None


def _parse(path: Path, wanted: Wanted) -> Any:
    """A dict or a list for JSON and .npz, Samples for LIBSVM, a Grid for a table."""
    from derive_numeric.data.libsvm import is_libsvm, parse_libsvm
    from derive_numeric.data.named import parse_json, parse_npz

    try:
        content = path.read_bytes()
    except OSError as error:
        raise DataError(f"The file cannot be read: {error.strerror}.") from None
    if content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return parse_npz(content, wanted)
    text = _text(content)
    if is_libsvm(text):
        return parse_libsvm(text, wanted.gram)
    if text.lstrip()[0] in "{[" and path.suffix.lower() not in (".csv", ".tsv"):
        return parse_json(text)
    if path.suffix.lower() == ".json":
        return [parse_json(text)]
    from derive_numeric.data.grid import parse_grid

    return parse_grid(text)


def _text(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # A table is not prose, so no reading is ruled out for its looks, and UTF-8 ranks first.
    found = from_bytes(content, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    best = min(found, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if best is None or "\0" in (text := str(best)):
        raise DataError(
            "This is not text in UTF-8, UTF-16 with a byte-order mark, GBK or Windows-1252. "
            "Data must be JSON, CSV, TSV or LIBSVM text, or .npz."
        )
    if not text.strip():
        raise DataError("The file is empty.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
