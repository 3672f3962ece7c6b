"""Put solver.py together: the formulas, `solve`, and the algorithms that they reach."""

from __future__ import annotations

import json
import re
import textwrap
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from derive_numeric import printing
from derive_numeric.program import used_as_dense
from derive_numeric.specification import Solver
from derive_numeric.splicing import splice

KERNEL_OPTIONS: dict[str, dict[str, float | None]] = {
    "rbf": {"kernel_gamma": None},
    "poly": {"kernel_gamma": None, "kernel_degree": 3, "kernel_coef0": 0.0},
}
OPTIONS = frozenset({"tol", "max_iter", "step", "start", "unused", *KERNEL_OPTIONS["poly"]})


def argument(name: str) -> str:
    """The keyword under which `solve` takes a symbol."""
    return printing.identifier(name, OPTIONS)


def solver_file(solver: Solver) -> str:
    context = {
        "solver": solver,
        "kernel_options": KERNEL_OPTIONS.get(solver.kernel, {}),
        "descends": any(method.name == "gradient" for method in solver.methods),
        "stay_sparse": _stay_sparse(solver),
    }
    context["arguments"] = {
        name: argument(name)
        for name in (
            *(each.name for each in solver.inputs),
            *solver.functions,
            *solver.free_sizes,
            *solver.encodings,
        )
        if ("lengths", name, 1) not in solver.encodings.values()
    }
    own = render("solver.py.j2", **context)
    spliced = splice(own)
    head = render("head.py.j2", **context, imports=spliced.imports, lint=_excused(solver))
    return f"{head}\n\n{own}\n\n\n{spliced.library}\n"


def render(template: str, **context: Any) -> str:
    text = _environment().get_template(template).render(context)
    return re.sub(r"\n{4,}", "\n\n\n", text).strip("\n")


def _stay_sparse(solver: Solver) -> tuple[str, ...]:
    data = {each.name for each in solver.inputs} | {
        a for i in solver.inputs for a in map(str, i.axes)
    }
    arrays = [
        array
        for formula in solver.formulas
        for array in formula.arrays
        # A sparse matrix can be compared with a number, as in the assumption A >= 0.
        if formula is not solver.assumptions or any(arg.args for arg in array.args)
    ]
    dense = set().union(*(used_as_dense(array, data) for array in arrays))
    dense -= {solver.matrix} if solver.kernel else set()
    return tuple(i.name for i in solver.inputs if len(i.axes) == 2 and i.name not in dense)


def _excused(solver: Solver) -> bool:
    """Whether `solve` has an argument that linters take for a digit."""
    return bool({"l", "O", "I"} & {*(each.name for each in solver.inputs), *solver.functions})


def _source(value: Any) -> str:
    """Python for nested tuples and dictionaries of names and numbers."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_source(k)}: {_source(v)}" for k, v in value.items()) + "}"
    if isinstance(value, tuple | list):
        return "(" + ", ".join(map(_source, value)) + (",)" if len(value) == 1 else ")")
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def _wrapped(text: str, first: str = "", rest: str | None = None) -> str:
    rest = first if rest is None else rest
    options: Any = {"initial_indent": first, "subsequent_indent": rest, "break_long_words": False}
    return textwrap.fill(printing.escaped(text), printing.WIDTH - 4, **options)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        definition=printing.definition,
        source=_source,
        wrapped=_wrapped,
        folded=lambda text, indent: "\n".join(printing.folded(text, indent)),
    )
    environment.globals.update(signature=printing.signature, listing=printing.listing)
    return environment
