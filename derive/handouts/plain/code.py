"""Formulas as lines of plain NumPy, and the file around them."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sympy import Expr

from derive.algebra import Index
from derive.duality.results import Derivation
from derive.lowering.arrays import lower
from derive.lowering.citing import cite
from derive.lowering.inputs import used_data, used_sizes
from derive.problem import Problem, Quantity
from derive_numeric import program
from derive_numeric.assembly import argument
from derive_numeric.printing import identifier, python, statement
from derive_numeric.program import Array

MOST_LINES = 80  # with the checksum that ends the file
# A helper is written into the file only if it is called.
_HELPERS = {
    "length": "*arrays):\n    return np.sqrt(sum(np.sum(np.square(each)) for each in arrays))",
    "root": """increasing):
    low, high = -1.0, 1.0
    while high < 1e30 and (increasing(low) > 1e-12 or increasing(high) < -1e-12):
        low, high = 2 * low, 2 * high
    for _ in range(60):  # bisection
        middle = (low + high) / 2
        low, high = (middle, high) if increasing(middle) < 0 else (low, middle)
    return high""",
    "nearest_semidefinite": """matrix):
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    return vectors * np.maximum(values, 0) @ vectors.T""",
    "squared_norm": "u):\n    return u @ u",
    "norm": "u, axis=None):\n    return np.sqrt(np.sum(u**2, axis=axis))",
    "sigmoid": "u):\n    return (1 + np.tanh(u / 2)) / 2",
    "logistic": "u):\n    return np.logaddexp(0, u)",
    "logsumexp": "u, axis=None):\n    return np.logaddexp.reduce(u, axis=axis)",
}


class NotApplicable(Exception):
    """The algorithm does not fit the problem. The message says why."""


@dataclass(frozen=True)
class Line:
    """The Python name of a quantity, a formula for it, and the equations that this comes from."""

    name: str
    code: str
    cited: str


def code(expr: Expr, indices: Iterable[Index] = (), full: bool = False) -> str:
    return python(_plain(lower(expr, tuple(indices), full)))


def line(derivation: Derivation, name: str, expr: Expr, like: Expr, *keys: str) -> Line:
    """The formula as an array with the indices of the entry `like`."""
    formula = code(expr, like.args[1:], full=True)
    return Line(identifier(name), formula, cite(derivation, *keys).strip())


def _plain(array: Array) -> Array:
    """With NumPy's own functions in the place of a solver's helpers."""
    args = tuple(map(_plain, array.args))
    if array.op == "callback":
        function, *operands = map(python, args)
        part = f"[{array.detail}]" if operands[1:] else ""
        picked = "[0]" if array.detail is None else f"[1]{part}"
        return program.word(f"{function}({', '.join(operands)}){picked}")
    if array.op == "broadcast":
        value, *sizes = args
        shape = python(sizes[0]) if len(sizes) == 1 else f"({', '.join(map(python, sizes))})"
        if value == program.ZERO:
            return program.call("np.zeros", program.word(shape), shape=sizes)
        return program.multiply(value, program.call("np.ones", program.word(shape), shape=sizes))
    name = array.detail if array.op == "call" else ""
    if name == "shift":
        is_identity = args[0] == args[1] and args[2] == program.ZERO
        return replace(array, detail="np.eye", args=args[:1] if is_identity else args)
    if name == "dense":
        return args[0]
    if name == "diagonal":
        axes = (program.ZERO, *args[1:]) if args[0].ndim > 2 else ()
        return replace(array, detail="np.diagonal", args=(args[0], *axes))
    if name == "matrix_power" and args[1] == program.number(-1):
        return replace(array, detail="np.linalg.inv", args=args[:1])
    return replace(array, args=args)


def source(derivation: Derivation, template: str, **values: Any) -> str:
    """The whole file. Raises `NotApplicable` if it is too long, or needs more than NumPy."""
    import jinja2

    problem = derivation.problem
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        trim_blocks=True,
        keep_trailing_newline=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["each"] = _each
    given = [*problem.having("function"), *used_data(problem)]
    sizes, free = _sizes(problem)
    stated = (derivation.stated or problem).variables
    head, body = (
        environment.get_template(template)
        .render(
            parameters=[*(argument(q.name) for q in given), *map(argument, free)],
            reading=[*_reading(given, free), *sizes],
            result="{" + ", ".join(f'"{name}": {identifier(name)}' for name in stated) + "}",
            problem=cite(derivation, "problem").strip(),
            **values,
        )
        .split("\n\n\n", 1)
    )
    body = "\n".join(map(_folded, body.splitlines()))
    helpers = [
        f"def {k}({text}" for k, text in _HELPERS.items() if re.search(rf"(?<![.\w]){k}\(", body)
    ]
    whole = "\n\n\n".join([head, body, *helpers]) + "\n"
    _require_self_contained(whole)
    if len(whole.splitlines()) >= MOST_LINES:
        raise NotApplicable(f"it would take more than {MOST_LINES} lines")
    return whole


def _each(items: Iterable[Any], pattern: str, separator: str = ", ") -> str:
    return separator.join(pattern.replace("@", getattr(item, "name", item)) for item in items)


def _folded(text: str) -> str:
    """A long assignment over several lines, with its comment above it."""
    found = re.fullmatch(r"( +)([\w, ]+ = |return )(.*?)(?:  (# .*))?", text)
    if len(text) <= 100 or not found:
        return text
    margin, start, value, comment = found.groups()
    return (f"{margin}{comment}\n" if comment else "") + statement(start, value, len(margin))


def _reading(given: list[Quantity], free: list[str]) -> Iterator[str]:
    arrays = [quantity.name for quantity in given if quantity.axes]
    if arrays:
        own, passed = (", ".join(map(name_of, arrays)) for name_of in (identifier, argument))
        converted = f"(np.asarray(each, float) for each in ({passed}))"
        yield f"{own} = {converted if arrays[1:] else f'np.asarray({passed}, float)'}"
    for name in (*(quantity.name for quantity in given if not quantity.axes), *free):
        if identifier(name) != argument(name):
            yield f"{identifier(name)} = {argument(name)}"


def _sizes(problem: Problem) -> tuple[list[str], list[str]]:
    """A line that reads sizes off the arrays' shapes, and the sizes that must be passed."""
    arrays = [(identifier(q.name), q) for q in used_data(problem)]
    if problem.having("function"):
        arrays += [(f'start["{name}"]', problem.quantities[name]) for name in problem.variables]
    found: dict[str, str] = {}
    for text, quantity in arrays:
        for k, axis in enumerate(quantity.axes):
            offset, size = axis.size.as_coeff_Add()
            length = f"{text}.shape[{k}]" if k else f"len({text})"
            if str(size) in used_sizes(problem):
                found.setdefault(str(size), length + (f" - {offset}" if offset else ""))
    lines = [f"{', '.join(map(identifier, found))} = {', '.join(found.values())}"] if found else []
    return lines, [name for name in used_sizes(problem) if name not in found]


def _require_self_contained(text: str) -> None:
    try:
        compile(text, "plain.py", "exec")
    except SyntaxError:
        raise NotApplicable("one of its symbols has the name of an option") from None
    nodes = list(ast.walk(ast.parse(text)))
    known = {"np", "warnings", *vars(builtins)}
    known |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    known |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    known |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
    if missing := sorted({node.id for node in names} - known):
        raise NotApplicable(f"its formulas need {', '.join(missing)}, which NumPy does not have")
