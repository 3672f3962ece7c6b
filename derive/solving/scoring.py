"""The decision function of a solution: on arrays or files, in this process or another."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from derive.errors import InputError
from derive.solving.columns import UsedColumns
from derive.solving.data import Loaded
from derive.solving.running import load_solver
from derive_numeric.data import DataError, read_rows
from derive_numeric.methods import inputs

if TYPE_CHECKING:
    from derive_numeric.methods.driver import Result


class Scorer:
    """It keeps the layout of the data's file, which a file of new rows follows, but no values."""

    def __init__(self, result: Result, loaded: Loaded | None, columns: UsedColumns | None) -> None:
        self.result, self.columns = result, columns
        self.layout = None
        if loaded and loaded.wanted.matrix not in loaded.wanted.overridden:
            self.layout = loaded.wanted, replace(loaded.file, values={})

    def of_rows(self, rows: Any) -> Any:
        try:
            if self.columns:
                rows = self.columns.rows(inputs.read_rows(rows, self.columns.width, True))
        except ValueError as error:
            raise InputError(str(error)) from None
        return self._scores(rows)

    def of_file(self, path: Path, note: Callable[[str], object]) -> Any:
        if self.layout is None:
            raise InputError("rows can come from a file only where the data did")
        wanted, training = self.layout
        try:
            rows = read_rows(path, wanted, training, note)
        except DataError as error:
            raise InputError(str(error)) from None
        return self._scores(self.columns.rows(rows) if self.columns else rows[:, : training.width])

    def _scores(self, rows: Any) -> Any:
        try:
            return self.result.decision_function(rows)
        except ValueError as error:
            raise InputError(str(error)) from None

    def __getstate__(self) -> dict[str, Any]:
        """The result's classes live in its solver, so the solver's source travels with it."""
        source = sys.modules[type(self.result).__module__].__source__
        return vars(self) | {"result": (source, pickle.dumps(self.result))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        source, result = state["result"]
        load_solver(source)
        vars(self).update(state, result=pickle.loads(result))
