"""Data from files or from Python, and what a solver makes of them."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from derive.api.files import File
from derive.api.notices import warn
from derive.duality.results import Derivation
from derive.errors import InputError
from derive.problem import Problem

if TYPE_CHECKING:
    from derive.solving import Loaded, Scorer

Data = File | Mapping[str, Any] | None
SHOWN = 8  # entries of an array in a summary
WIDE = 100_000  # columns


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """What the generated solver found.

    `status` is optimal, local, infeasible, unbounded or not_converged. `gap` is the duality gap
    relative to max(1, |objective|), and None without a dual. A solution can be pickled.
    """

    status: str
    objective: float
    gap: float | None
    variables: dict[str, Any]
    multipliers: dict[str, Any]
    _scorer: Scorer = field(repr=False)

    def decision_function(self, rows: Any) -> Any:
        """The score of each new row. `rows` is a matrix, or a file like that of the data."""
        if isinstance(rows, str | os.PathLike):
            return self._scorer.of_file(Path(rows), lambda note: warn([note]))
        return self._scorer.of_rows(rows)

    def __repr__(self) -> str:
        rows = {"status": self.status}
        if self.variables or self.multipliers:
            rows["objective"] = f"{self.objective:.9g}"
        if self.gap is not None:
            rows["gap"] = f"{self.gap:.1e}"
        pairs = [*rows.items(), *summaries(self.variables), *summaries(self.multipliers)]
        width = max(len(name) for name, _ in pairs)
        return "\n".join(f"{name:{width}}  {value}" for name, value in pairs)


def summaries(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(name, _summary(value)) for name, value in values.items()]


def _summary(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, list):
        return _bracketed([_summary(block) for block in value[:2]], len(value))
    entries = [f"{entry + 0.0:.6g}" for entry in value.flat[:SHOWN]]  # + 0.0 turns -0 into 0
    whole = value.ndim == 1 and value.size <= SHOWN
    shape = "" if whole else f"  ({' × '.join(map(str, value.shape))} entries)"
    return _bracketed(entries, value.size) + shape


def _bracketed(shown: list[str], count: int) -> str:
    """The first entries of a list, with dots if it has more."""
    return f"[{', '.join([*shown, '...'] if count > len(shown) else shown)}]"


def gather(
    problem: Problem, data: Data, values: Mapping[str, Any], target: str | None
) -> tuple[dict[str, Any], Loaded | None]:
    """All values by name, and the file that they came from, if any. `values` override `data`."""
    from derive import solving

    if isinstance(data, str | os.PathLike):
        loaded = solving.load_data(problem, Path(data), values, target)
        warn([*loaded.file.notes, *_of_variables(problem, loaded.file.unread)])
        return loaded.values, loaded
    if target is not None:
        raise InputError("--target names a column of a data file, and there is no data file")
    if not isinstance(data, Mapping | None):
        kind = type(data).__name__
        raise InputError(f"data are a file or values by name, as in x=..., y=..., not a {kind}")
    given = {k.removesuffix("_"): v for part in (data or {}, values) for k, v in part.items()}
    warn(_of_variables(problem, given))
    return given, None


def _of_variables(problem: Problem, names: Collection[str]) -> list[str]:
    hint = " It was only guessed to be one: if it is data, list the others with --variables."
    return [
        f"The data give {name}, which is a variable, so that value is ignored."
        + (hint if name in problem.guessed else "")
        for name in problem.variables
        if name in names
    ]


def solve(
    derivation: Derivation, values: Mapping[str, Any], file: Loaded | None, **options: Any
) -> Solution:
    from derive import solving

    # A starting point has an entry for every column.
    columns = solving.used_columns(derivation, file) if file and "start" not in options else None
    result = solving.solve(derivation, columns.data(values) if columns else values, **options)
    variables, multipliers = (
        columns.restored(part) if columns else part
        for part in (result.variables, result.multipliers)
    )
    scorer = solving.Scorer(result, file, columns)
    return Solution(result.status, result.objective, result.gap, variables, multipliers, scorer)


def estimator(derivation: Derivation, scalars: Mapping[str, Any]) -> Any:
    from derive.solving.learning import task_of

    task = task_of(derivation)
    try:
        from derive.solving.estimators import estimator_class
    except ImportError as error:
        message = "an estimator needs scikit-learn 1.6 or later: run `pip install scikit-learn`"
        raise ImportError(message) from error
    names = [*dict(task.defaults), "tol"]
    given = {
        f"{name}_" if name not in names and f"{name}_" in names else name: v
        for name, v in scalars.items()
    }
    if unknown := given.keys() - names:
        hint = f"Its parameters are {', '.join(names)}."
        raise InputError(f"the problem has no number named {min(unknown)}", hint=hint)
    return estimator_class(task)(**given)


def for_report(
    derivation: Derivation, values: dict[str, Any], file: Loaded | None
) -> dict[str, Any]:
    """The values, without the empty columns of a very wide file."""
    from derive import solving

    columns = solving.used_columns(derivation, file) if file else None
    if columns is None or columns.width <= max(WIDE, 2 * len(columns.kept)):
        return values
    used = f"{len(columns.kept):,} of the {columns.width:,} columns of {columns.matrix}"
    warn([f"Only {used} hold a value. The report's numbers rest on those and one empty column."])
    return columns.data(values)
