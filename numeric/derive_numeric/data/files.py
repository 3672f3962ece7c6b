"""Opening a data file. Its content says which format it has; its extension is not trusted."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from derive_numeric.data.request import Data, DataError, Wanted


def read_data(path: str | Path, wanted: Wanted, target: str | None = None) -> Data:
    """The wanted values that the file holds. `target` is the column of a table for the vector."""
    from derive_numeric.data.libsvm import Samples, libsvm_data
    from derive_numeric.data.named import named_data

    with _faults_in(path):
        content = _parse(Path(path), wanted)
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


def read_rows(path: str | Path, wanted: Wanted, training: Data) -> Any:
    """New rows of the data matrix, dense or sparse, with the columns of the training data."""
    from derive_numeric.data.libsvm import Samples, libsvm_rows
    from derive_numeric.data.named import named_rows

    with _faults_in(path):
        name = wanted.matrix or ""
        shape: Any = getattr(training.values.get(name), "shape", ())
        if len(shape) != 2:
            raise DataError("The problem has no data matrix, so there are no rows to predict.")
        only_matrix = Wanted((name,), name)
        content = _parse(Path(path), only_matrix)
        if isinstance(content, dict | list):
            rows = named_rows(content, name)
        elif isinstance(content, Samples):
            rows = libsvm_rows(content, training.first_index, shape[1])
        else:
            from derive_numeric.data.tables import table_rows

            rows = table_rows(content, training, shape[1])
        if rows.shape[1] != shape[1]:
            counts = f"These rows have {rows.shape[1]} columns, but {name} has {shape[1]}."
            one_more = rows.shape[1] == shape[1] + 1 and training.target is None
            raise DataError(counts + " If one of them is the target, remove it." * one_more)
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
        return parse_libsvm(text)
    if text.lstrip()[0] in "{[" and path.suffix.lower() not in (".csv", ".tsv"):
        return parse_json(text)
    if path.suffix.lower() == ".json":
        return [parse_json(text)]
    from derive_numeric.data.grid import parse_grid

    return parse_grid(text)


def _text(content: bytes) -> str:
    advice = "Data must be UTF-8 text (JSON, CSV, TSV, LIBSVM) or .npz."
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DataError(f"This is not UTF-8 text. {advice}", line) from None
    if "\0" in text:
        raise DataError(f"This is a binary or UTF-16 file. {advice}")
    if not text.strip():
        raise DataError("The file is empty.")
    return text
