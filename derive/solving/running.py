"""Load a generated solver from its source, and call it."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import sys
import tempfile
import threading
import warnings
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from derive.duality.results import Derivation
from derive.errors import InputError
from derive.lowering import solver_source
from derive_numeric.assembly import KERNEL_OPTIONS, argument
from derive_numeric.methods.values import DataWarning

if TYPE_CHECKING:
    from derive_numeric.methods.driver import Result

# A module stands in `sys.modules` while it is still being run, where no other thread may find it.
_LOADING = threading.Lock()
_RECORDING = threading.Lock()


def load_solver(source: str) -> ModuleType:
    """Import a solver from a real file, named by its content, so that Numba can cache its loops."""
    content = source.encode()
    name = f"derive_solver_{hashlib.sha256(content).hexdigest()[:24]}"
    with _LOADING:
        if name not in sys.modules:
            _import(name, content)
        return sys.modules[name]


def _import(name: str, content: bytes) -> None:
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
    # All solvers share one category of warnings, by which they can be filtered.
    vars(module).update(DataWarning=DataWarning, __source__=content.decode())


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
    except ImportError as error:
        raise InputError(str(error)) from None
    except MemoryError:
        raise InputError("these data need more memory than there is") from None


def _keyword(name: str) -> str:
    is_option = any(name in options for options in KERNEL_OPTIONS.values())
    return name if is_option or not name.isidentifier() else argument(name)


def gap_history(solver: ModuleType, data: Mapping[str, Any], **options: Any) -> dict[int, float]:
    """By iteration, what the progress line would show in one solve.

    A library shows no iterates, so the solver's own interior-point method runs in its place.
    """
    history: dict[int, float] = {}
    thread, names = threading.current_thread(), vars(solver)

    def record(progress: Any, iteration: int, gap: float) -> None:
        if threading.current_thread() is thread:
            history[iteration] = gap

    with _RECORDING, warnings.catch_warnings(action="ignore", category=DataWarning):
        original, solver.Progress.__call__ = solver.Progress.__call__, record
        library = names.get("library") if "by_interior_point" in names else None
        if library:
            names["library"] = lambda n: (
                None if threading.current_thread() is thread else library(n)
            )
        try:
            run_solver(solver, data, **options)
        finally:
            solver.Progress.__call__ = original
            names.update({"library": library} if library else {})
    return history
