"""A cache of rows of the Gram matrix, of bounded size."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from derive_numeric.methods.compiling import runnable
from derive_numeric.methods.kernels import GRAM_BLOCK, Features
from derive_numeric.methods.rowwise.linear_model import Floats, Indices

CACHE_BYTES = 2**28  # 256 MB


def copy_block(block: Floats, rows: Floats, slots: Indices, columns: Any) -> None:
    for k in range(len(slots)):
        source, target = rows[slots[k]], block[k]
        for i in range(len(columns)):
            target[i] = source[columns[i]]


def add_rows(total: Floats, rows: Floats, slots: Indices, amounts: Floats) -> None:
    for k in range(len(slots)):
        source, amount = rows[slots[k]], amounts[k]
        for i in range(len(total)):
            total[i] += amount * source[i]


class RowCache:
    """The most recently used rows: in double precision for a small matrix, else in single."""

    def __init__(self, x: Features, m: int, largest_block: int) -> None:
        dtype = np.dtype(np.float64 if 32 * m * m <= CACHE_BYTES else np.float32)
        capacity = min(m, max(16, CACHE_BYTES // (dtype.itemsize * m)))
        self.x, self.m, self.rows = x, m, np.empty((capacity, m), dtype)
        self.slot, self.owner = np.full(m, -1), np.full(capacity, -1)
        self.used, self.clock = np.zeros(capacity), 0
        self.largest_block = largest_block if capacity == m else min(largest_block, capacity)
        self.buffer = np.empty(self.largest_block**2, dtype)

    def fast(self, loop: Callable[..., Any]) -> Callable[..., Any]:
        return runnable(loop, (self.clock / 4 + 3) * self.m**2)

    def fetch(self, which: Indices) -> Indices:
        """Where these rows stand in `rows`. They replace the least recently used."""
        self.clock += 1
        slots = self.slot[which]
        self.used[slots[slots >= 0]] = self.clock
        missing = np.unique(which[slots < 0])
        free = np.argsort(self.used, kind="stable")[: len(missing)]
        evicted = self.owner[free]
        self.slot[evicted[evicted >= 0]] = -1
        self.slot[missing], self.owner[free], self.used[free] = free, missing, self.clock
        height = max(64, GRAM_BLOCK // self.m)
        for start in range(0, len(missing), height):
            part = slice(start, start + height)
            self.rows[free[part]] = self.x.gram(missing[part], slice(None))
        return self.slot[which]

    def block(self, which: Indices) -> Floats:
        """K[which][:, which], valid until the next call."""
        block = self.buffer[: len(which) ** 2].reshape(len(which), len(which))
        self.fast(copy_block)(block, self.rows, self.fetch(which), which.astype(np.uint32))
        return block

    def combine(self, which: Indices, amounts: Floats) -> Floats:
        """amounts @ K[which]."""
        total = np.zeros(self.m)
        self.fast(add_rows)(total, self.rows, self.fetch(which), amounts)
        return total
