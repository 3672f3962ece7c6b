"""Compiled libraries as methods. They propose points, and the certificate judges them."""

from __future__ import annotations

from functools import cached_property
from importlib import import_module
from typing import Any

from derive_numeric.methods.conic.model import MODEL, named_point
from derive_numeric.methods.conic.program import ConicProgram
from derive_numeric.methods.driver import ITERATION, REFERENCE, VERDICT, Settings
from derive_numeric.methods.linalg.affine import Array
from derive_numeric.methods.values import Values


def library(name: str) -> Any:
    """The module, or None if it is not installed."""
    try:
        return import_module(name)
    except ImportError:
        return None


class Proposals:
    """A model's program, as it is and without units, and the way back from a library's answer."""

    def __init__(self, named: Values, settings: Settings) -> None:
        self.program: ConicProgram = named.pop(MODEL).standard_form()
        self.named, self.settings = named, settings

    @cached_property
    def scaled(self) -> tuple[ConicProgram, Array, Array]:
        """The program, and the units of its x and z."""
        program, columns, rows, cost = self.program.equilibrated()
        return program, columns, rows / cost

    def reference(self) -> Values:
        return named_point(self.named, *self.scaled[1:])

    def point(self, x: Array, s: Array, z: Array, iteration: int, is_scaled: bool) -> Values:
        program, x_unit, z_unit = self.scaled if is_scaled else (self.program, 1.0, 1.0)
        values = named_point(self.named, x_unit * x, z_unit * z)
        # Points that run off to infinity can have a small gap; the program's own error shows them.
        if not program.error(x, s, z) <= max(self.settings.tol, 1e-5):
            values[VERDICT] = "unsettled"
        return values | {REFERENCE: self.reference, ITERATION: iteration}
