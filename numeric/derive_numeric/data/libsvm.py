"""LIBSVM files: a label, then `index:value` for each feature that is not zero."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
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


def parse_libsvm(text: str) -> Samples:
    lines, labels, starts = [], [], [0]
    indices: list[int] = []
    values: list[float] = []
    for line, tokens in _rows(text):
        lines.append(line)
        labels.append("" if ":" in tokens[0] else tokens[0])
        features = [
            _feature(token, line, item)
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
    return Samples(lines, labels, sparse.csr_array((values, indices, starts), shape, dtype=float))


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
    first_index = int(samples.matrix.indices.min(initial=1))
    values, notes = {}, tuple[str, ...]()
    if wanted.matrix:
        values[wanted.matrix] = samples.matrix[:, first_index:]
    if wanted.vector:
        values[wanted.vector], notes = map_labels(_vector(samples), wanted)
    return Data(values, notes, first_index=first_index)


def libsvm_rows(samples: Samples, first_index: int, width: int) -> sparse.csr_array:
    """The rows, with the training data's features."""
    matrix, end = samples.matrix.copy(), first_index + width
    matrix.eliminate_zeros()
    for entry in np.flatnonzero((matrix.indices < first_index) | (matrix.indices >= end)):
        line = samples.lines[np.searchsorted(matrix.indptr, entry, side="right") - 1]
        index = matrix.indices[entry]
        raise DataError(
            f"Row {line} has feature {index}, but the training data have {first_index} to "
            f"{end - 1}. If it is zero there, add {index}:0 to one of their rows.",
            line,
        )
    matrix.resize(matrix.shape[0], end)
    return matrix[:, first_index:]
