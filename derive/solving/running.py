"""Run a generated solver: read its data, load its file, and call it."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import sys
import tempfile
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from derive.duality.results import Derivation
from derive.errors import InputError
from derive.lowering import solver_source
from derive.lowering.inputs import free_sizes, used_data, used_sizes
from derive.problem import Problem
from derive_numeric.assembly import KERNEL_OPTIONS, argument

if TYPE_CHECKING:
    from derive_numeric.data import Data, Wanted
    from derive_numeric.methods.driver import Result

Values = dict[str, Any]


@dataclass(frozen=True)
class Loaded:
    """The data of a file with the settings, and what was done to them that the user should know."""

    values: Values
    notes: tuple[str, ...]
    file: Data


def load_data(
    problem: Problem, path: Path, settings: Mapping[str, float], target: str | None = None
) -> Loaded:
    from derive_numeric.data import DataError, read_data

    settings = checked_settings(problem, settings)
    for name in sorted(settings.keys() & set(used_sizes(problem)) - set(free_sizes(problem))):
        raise InputError(f"--set {name}: this size follows from the shapes of the data")
    wanted = _wanted(problem)
    try:
        file = read_data(path, wanted, target=target)
    except DataError as error:
        raise InputError(str(error)) from None
    values = {**file.values, **settings}
    if missing := [quantity for quantity in used_data(problem) if quantity.name not in values]:
        numbers = " ".join(f"--set {q.name}=VALUE" for q in missing if not q.axes)
        hint = f"Give each number as in {numbers}." if numbers else ""
        hint += " Arrays come by name from a JSON or .npz file." * any(q.axes for q in missing)
        names = ", ".join(quantity.name for quantity in missing)
        raise InputError(f"{path} gives no value for {names}", hint=hint.strip())
    return Loaded(values, file.notes, file)


def checked_settings(problem: Problem, settings: Mapping[str, float]) -> dict[str, float]:
    """The settings under their symbols' names. A name that nothing uses is likely a slip."""
    numbers = [quantity.name for quantity in used_data(problem) if not quantity.axes]
    numbers += [*used_sizes(problem), *KERNEL_OPTIONS.get(problem.kernel, ())]
    named = {name.removesuffix("_"): value for name, value in settings.items()}
    for name in named:
        if name not in numbers:
            hint = f"Its numbers are {', '.join(numbers)}." if numbers else ""
            raise InputError(f"--set {name}: the problem has no number of that name", hint=hint)
    return named


def load_rows(problem: Problem, path: Path, data: Loaded) -> Any:
    """New rows for the data matrix, with the columns that it has in `data`."""
    from derive_numeric.data import DataError, read_rows

    try:
        return read_rows(path, _wanted(problem), data.file)
    except DataError as error:
        raise InputError(str(error)) from None


def _wanted(problem: Problem) -> Wanted:
    from derive_numeric.data import Wanted

    data = used_data(problem)
    matrices = [quantity for quantity in data if len(quantity.axes) == 2]
    matrix = matrices[0] if len(matrices) == 1 else None
    vectors = [quantity for quantity in data if matrix and quantity.axes == matrix.axes[:1]]
    vector = vectors[0] if len(vectors) == 1 else None
    members = sorted(map(float, vector.members)) if vector else []
    options = KERNEL_OPTIONS.get(problem.kernel, ())
    return Wanted(
        names=(*(quantity.name for quantity in data), *used_sizes(problem), *options),
        optional=(*(n for n in used_sizes(problem) if n not in free_sizes(problem)), *options),
        matrix=matrix.name if matrix else None,
        vector=vector.name if vector else None,
        labels=(members[0], members[1]) if len(members) == 2 else None,
    )


def load_solver(source: str) -> ModuleType:
    """Import a solver from a real file, named by its content, so that Numba can cache its loops."""
    content = source.encode()
    name = f"derive_solver_{hashlib.sha256(content).hexdigest()[:24]}"
    if name not in sys.modules:
        try:
            path = _stored(_cache_folder(), name, content)
        except (OSError, RuntimeError):  # no home folder, or one that cannot be written to
            path = _stored(Path(tempfile.mkdtemp(prefix="derive-")), name, content)
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _cache_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return (Path(base) if base else Path.home() / ".cache") / "derive"


def _stored(folder: Path, name: str, content: bytes) -> Path:
    path = folder / f"{name}.py"
    if not (path.is_file() and path.read_bytes() == content):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
            draft.write(content)
        Path(draft.name).replace(path)
    return path


def solve(
    derivation: Derivation,
    data: Mapping[str, Any],
    tol: float = 1e-6,
    method: str = "auto",
    **options: Any,
) -> Result:
    """Generate the solver and run it. Its warnings are Python's; bad data raise `InputError`."""
    for function in derivation.problem.having("function"):
        if function.name not in data:
            raise InputError(
                f"the function {function.name} is abstract, so only Python can supply it",
                hint=f"Write it out in the problem, or pass {function.name}=... to `solve`, as a "
                "function that returns (value, gradient). `derive run` writes that solver.",
            )
    return run_solver(load_solver(solver_source(derivation, method)), data, tol=tol, **options)


def run_solver(solver: ModuleType, data: Mapping[str, Any], **options: Any) -> Result:
    arguments = {_keyword(name): value for name, value in data.items()}
    try:
        return solver.solve(**arguments, **options)
    except ValueError as error:
        raise InputError(str(error)) from None
    except MemoryError:
        raise InputError("these data need more memory than there is") from None


def _keyword(name: str) -> str:
    is_option = any(name in options for options in KERNEL_OPTIONS.values())
    return name if is_option or not name.isidentifier() else argument(name)


def scores(result: Result, rows: Any) -> Any:
    try:
        return result.decision_function(rows)
    except ValueError as error:
        raise InputError(str(error)) from None


def gap_history(solver: ModuleType, data: Mapping[str, Any], **options: Any) -> dict[int, float]:
    """By iteration, what the progress line would show in one solve."""
    history: dict[int, float] = {}
    original = solver.Progress.__call__
    solver.Progress.__call__ = lambda self, iteration, gap: history.update({iteration: gap})
    try:
        with warnings.catch_warnings(action="ignore"):
            run_solver(solver, data, **options)
    finally:
        solver.Progress.__call__ = original
    return history
