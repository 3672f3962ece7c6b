"""Semidefinite and power cones, which only Clarabel has."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from derive_numeric.methods.conic.cones import Orthant
from derive_numeric.methods.conic.model import Model, Multiplier
from derive_numeric.methods.conic.program import ConeRows
from derive_numeric.methods.linalg.affine import Affine, Array, join_columns


def triangle(size: int) -> tuple[Array, Array, Array]:
    """Clarabel's order: the upper triangle column by column, times √2 off the diagonal."""
    columns, rows = np.tril_indices(size)
    return rows, columns, np.where(rows == columns, 1.0, np.sqrt(2))


class LibraryModel(Model):
    """A model with semidefinite and power cones."""

    def semidefinite(self, *blocks: Any) -> list[Multiplier]:
        """Require the matrix of these blocks to be ⪰ 0. Returns the blocks of its multiplier."""
        count, parts = round(len(blocks) ** 0.5), [Affine.of(block) for block in blocks]
        starts = np.cumsum([0, *(part.size for part in parts)])
        places = [
            start + np.arange(p.size).reshape(p.shape)
            for start, p in zip(starts, parts, strict=False)
        ]
        whole = np.block([places[k : k + count] for k in range(0, len(places), count)])
        entries = join_columns([part.reshape(1, part.size) for part in parts])[0]
        size = whole.shape[-1]
        rows, columns, scale = triangle(size)
        halves = entries[whole[..., rows, columns]], entries[whole[..., columns, rows]]
        found = self.add_cones((halves[0] + halves[1]) * (scale / 2), "PSDTriangleConeT", size)
        packed, factors = np.zeros(whole.shape, int), np.zeros((size, size))
        own = np.arange(found.rows.start, found.rows.stop).reshape(found.shape)
        packed[..., rows, columns] = packed[..., columns, rows] = own
        factors[rows, columns] = factors[columns, rows] = 1 / scale
        ends = np.cumsum([0, *(part.shape[-1] for part in parts[:count])])
        cuts = [slice(*ends[k : k + 2]) for k in range(count)]
        return [
            Multiplier(packed[..., a, b], packed[..., a, b].shape, factors[a, b])
            for a in cuts
            for b in cuts
        ]

    def power(self, a: Any, b: Any, c: Any, weight: float) -> None:
        """Require a^weight b^(1 - weight) ≥ |c|, entry by entry."""
        parts = [Affine.of(part) for part in (a, b, c)]
        shape = np.broadcast_shapes(*(part.shape for part in parts))
        columns = [part.broadcast_to(shape).reshape(-1, 1) for part in parts]
        self.add_cones(join_columns(columns), "PowerConeT", float(weight))

    def add_cones(self, slack: Affine, cone: str, argument: Any) -> Multiplier:
        found = self._add_slack(slack)
        if slack.size:
            self.cones.append(ConeRows(Orthant, found.rows, slack.shape[-1], cone, argument))
        return found


def block_of(multipliers: list[Multiplier], position: int, *shape: int) -> Multiplier:
    """One block, without the axes of length 1 that made it a matrix."""
    found = multipliers[position]
    return replace(found, shape=shape)
