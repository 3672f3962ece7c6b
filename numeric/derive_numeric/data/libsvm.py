"""LIBSVM files: a label, then `index:value` for each feature that is not zero.

scikit-learn's reader is not used: it names no row in its errors, takes no words as labels, and
would make that library a requirement.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from derive_numeric.data.cells import is_missing, is_word, parse_number, quoted
from derive_numeric.data.labels import map_labels
from derive_numeric.data.request import Data, DataError, Wanted

LARGEST_INDEX = 100_000_000
_SAMPLE = re.compile(
    r"""(?mx) ^[ \t]* (?:[^\s:;#"]+[ \t]+)?  # a label
    (?:\d+|qid):[^\s:,;]+                    # a feature
    (?:[ \t]+\d+: | [ \t]*(?:\#|$))          # another, or the end"""
)


@dataclass(frozen=True)
class Samples:
    """The file's rows. Column j of the matrix holds the feature with the index j."""

    lines: list[int]
    labels: list[str]
    matrix: sparse.csr_array
    serials: list[str]  # of a precomputed kernel: what each row has under the index 0, if anything


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    for line, content in enumerate(text.split("\n"), 1):
        if tokens := content.partition("#")[0].split():
            yield line, tokens


def is_libsvm(text: str) -> bool:
    """Does one of the first lines go on, after at most a label, with an `index:value`?"""
    return bool(_SAMPLE.search(text, 0, 100_000))


def _feature(token: str, line: int, item: int) -> tuple[int, float]:
    index, _, value = token.partition(":")
    try:
        feature = int(index), float(value)
    except ValueError:
        problem = "is not of the form index:value, as in 3:0.25"
    else:
        if 0 <= feature[0] <= LARGEST_INDEX and math.isfinite(feature[1]):
            return feature
        problem = f"needs an index from 0 to {LARGEST_INDEX:,} and a finite value"
    raise DataError(f"Row {line}, item {item}: {quoted(token)} {problem}.", line)


def parse_libsvm(text: str, gram: bool = False) -> Samples:
    lines, labels, serials, starts = [], [], [], [0]
    indices: list[int] = []
    values: list[float] = []
    for line, tokens in _rows(text):
        lines.append(line)
        labels.append("" if ":" in tokens[0] else tokens[0])
        serials.append(next((token[2:] for token in tokens[:2] if token.startswith("0:")), ""))
        features = [
            _feature("0:0" if gram and token == "0:?" else token, line, item)
            for item, token in enumerate(tokens, 1)
            if (item > 1 or not labels[-1]) and not token.startswith("qid:")
        ]
        row = dict(sorted(features))
        if len(row) < len(features):
            raise DataError(f"Row {line} gives the same index twice. Keep one.", line)
        indices += row
        values += row.values()
        starts.append(len(indices))
    shape = len(lines), max(indices, default=0) + 1
    matrix = sparse.csr_array((values, indices, starts), shape, dtype=float)
    return Samples(lines, labels, matrix, serials)


def _vector(samples: Samples) -> np.ndarray:
    for line, label in zip(samples.lines, samples.labels, strict=True):
        if is_missing(label) or "," in label:
            raise DataError(f"Row {line} must start with one label, not {quoted(label)}.", line)
    if all(map(is_word, samples.labels)):
        return np.array(samples.labels)
    numbers = np.array([parse_number(label, ".") for label in samples.labels])
    for i in np.flatnonzero(~np.isfinite(numbers)):
        line, label = samples.lines[i], quoted(samples.labels[i])
        raise DataError(f"Row {line}: the label {label} is not a finite number.", line)
    return numbers


def libsvm_data(samples: Samples, wanted: Wanted) -> Data:
    serials = _serials(samples) if wanted.gram else ()
    first_index = 1 if serials else int(samples.matrix.indices.min(initial=1))
    values, notes = {}, tuple[str, ...]()
    if wanted.matrix and wanted.takes(wanted.matrix):
        matrix = _kernel_values(samples, serials) if serials else samples.matrix[:, first_index:]
        values[wanted.matrix] = matrix
    if wanted.vector and wanted.takes(wanted.vector):
        values[wanted.vector], notes = map_labels(_vector(samples), wanted)
    return Data(values, notes, first_index=first_index, serials=serials)


def _serials(samples: Samples) -> tuple[int, ...]:
    """Each row's `0:serial`. None at all where the file is a plain square matrix."""
    rows, columns = samples.matrix.shape
    if rows == columns or not any(samples.serials):
        return ()
    serials = [parse_number(text, ".") for text in samples.serials]
    for line, serial in zip(samples.lines, serials, strict=True):
        if not (1 <= serial < columns and serial == int(serial)):
            raise DataError(
                f"Row {line} of a precomputed kernel must start with 0:i, where i from 1 to "
                f"{columns - 1} is the index that holds its kernel value with itself.",
                line,
            )
    return tuple(map(int, serials))


def _kernel_values(samples: Samples, serials: Sequence[int]) -> sparse.csr_array:
    """The columns of the training rows, which may be any subset in any order."""
    if max(serials) >= samples.matrix.shape[1]:
        raise DataError(
            f"The rows end at index {samples.matrix.shape[1] - 1}, but the training rows' serial "
            f"numbers run to {max(serials)}. Give every kernel value, zeros too."
        )
    return samples.matrix[:, list(serials)]


def libsvm_rows(
    samples: Samples, wanted: Wanted, training: Data, width: int
) -> tuple[sparse.csr_array, tuple[str, ...]]:
    """The training data's features, then any others; and a note if there are such."""
    if training.serials:
        return _kernel_values(samples, training.serials), ()
    entries, first = samples.matrix.tocoo(), training.first_index
    if wanted.gram and first:  # a serial number says nothing of a new row
        entries.data[entries.col == 0] = 0.0
    entries.eliminate_zeros()
    columns = entries.col - first
    unseen = (columns < 0) | (columns >= width)
    extra, places = np.unique(entries.col[unseen], return_inverse=True)
    columns[unseen] = width + places
    shape = entries.shape[0], width + len(extra)
    rows = sparse.csr_array((entries.data, (entries.row, columns)), shape=shape)
    if not len(extra):
        return rows, ()
    found = f"Feature {extra[0]} is outside the training data's {first} to {first + width - 1}"
    if wanted.gram:
        raise DataError(f"{found}, so it is no kernel value of a training row.")
    others = f", as are {len(extra) - 1} more" if len(extra) > 1 else ""
    return rows, (f"{found}{others}. Such a feature counts as zero in every training row.",)
