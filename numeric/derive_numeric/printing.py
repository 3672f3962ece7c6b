"""Array programs as vectorised NumPy source."""

from __future__ import annotations

import keyword
import math
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction

from derive_numeric import program
from derive_numeric.program import Array
from derive_numeric.specification import ArrayFunction, Step

WIDTH = 100
COMPARISON, LOGIC, SUM, PRODUCT, SIGN, POWER, ATOM = range(7)
Printed = tuple[str, int]  # the text, and how tightly it binds

_FUNCTIONS = {
    **{op: f"np.{op}" for op in ("exp", "log", "sqrt", "sign", "maximum", "minimum", "where")},
    **{op: op for op in ("abs", "sigmoid", "logistic", "huber", "xlogx", "relative_entropy")},
    **{op: op for op in ("quad_over_lin", "exp_perspective", "geometric_mean", "nonzero")},
    **{op: f"np.{op}" for op in ("hypot", "logaddexp")},
    **{op: op for op in ("norm", "logsumexp")},
}
# What a formula may mention besides the author's names, and the letters that look like digits.
_RESERVED = frozenset(
    {"np", "model", "l", "O", "I", "balance", "shrinkage", "shift"}
    | {"matrix_power", "apply_power", "diagonal", "outside", "spectrum_fault"}
    | {"lambda_max", "lambda_min", "p_norm", "partial", "clipped", "inner_product"}
    | {"SecondOrder", "Exponential", "Model", "squared_norm", "dense", "broadcast", "differ", "min"}
    | {"inequality_residual", "equality_residual", "entrywise_sum"}
    | set(_FUNCTIONS.values())
)


def identifier(name: str, reserved: Iterable[str] = _RESERVED) -> str:
    """A symbol's name in Python: with a trailing underscore where the plain one is taken."""
    if not name.isidentifier() or unicodedata.normalize("NFKC", name) != name:
        raise ValueError(f"the symbol {name!r} has no name in Python")
    return name + "_" if keyword.iskeyword(name) or name in reserved else name


def python(array: Array) -> str:
    return _print(array)[0]


def definition(formula: ArrayFunction) -> str:
    """A formula as a function with a docstring."""
    result = formula.result
    if isinstance(result, Array):
        body = statement("return ", python(result))
    elif isinstance(result, Mapping):
        body = listing("return {", [f"{_literal(k)}: {python(v)}" for k, v in result.items()], "}")
    elif isinstance(result, list):
        body = listing("return [", [python(array) for array in result], "]")
    else:
        body = listing("return (", [python(array) for array in result], ")")
    head = signature(formula.name, [identifier(name) for name in formula.parameters])
    return "\n".join([head, docstring(formula.doc), *map(_step, formula.steps), body])


def _step(step: Step) -> str:
    comment = [f"    # {row}" for row in textwrap.wrap(step.comment, WIDTH - 6)]
    start, value = f"{identifier(step.target)} = " if step.target else "", step.value
    if value.op == "call" and len(start + python(value)) > WIDTH - 4:
        arguments = folded(", ".join(map(python, value.args)), 8)
        return "\n".join([*comment, f"    {start}{value.detail}(", *arguments, "    )"])
    return "\n".join([*comment, statement(start, python(value))])


def signature(name: str, parameters: list[str]) -> str:
    line = f"def {name}({', '.join(parameters)}):"
    if len(line) <= WIDTH:
        return line
    rows = textwrap.wrap(", ".join(parameters), WIDTH - 4)
    return "\n".join([f"def {name}(", *(f"    {row}" for row in rows), "):"])


def escaped(text: str) -> str:
    """Text that stays text between triple quotes."""
    return text.replace("\\", "\\\\").replace('"', "'")


def docstring(text: str) -> str:
    rows = textwrap.wrap(f'"""{escaped(text)}"""', WIDTH - 4, break_long_words=False)
    return "\n".join(f"    {row}" for row in rows)


def statement(start: str, expression: str, indent: int = 4) -> str:
    """`start` and then an expression, in brackets over several lines if it is long."""
    margin = " " * indent
    if len(margin + start + expression) <= WIDTH:
        return margin + start + expression
    return "\n".join([f"{margin}{start}(", *folded(expression, indent + 4), f"{margin})"])


def listing(start: str, items: list[str], end: str, indent: int = 4) -> str:
    """Items between brackets: on one line if they are few and short, else one to a line."""
    margin = " " * indent
    comma = "," if len(items) == 1 and end == ")" else ""
    line = margin + start + ", ".join(items) + comma + end
    if len(line) <= WIDTH and (len(items) < 2 or len(line) <= 72):
        return line
    rows = [row for item in items for row in folded(item + ",", indent + 4)]
    return "\n".join([margin + start, *rows, margin + end])


def folded(text: str, indent: int) -> list[str]:
    """Break text that stands inside brackets, at the outermost operator or comma that fits."""
    room = WIDTH - indent
    if len(text) <= room:
        return [" " * indent + text]
    breaks, depth = [], 0
    for token in re.finditer(r'"(?:[^"\\]|\\.)*"|[(\[{]|[)\]}]|(?<=,) | (?=[-+*/@&|] )', text):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] == " ":
            tight = text[token.end()] in "*/@"
            breaks.append((token.start() > room, depth, tight, -token.start()))
    if not breaks:
        return [" " * indent + text]
    cut = -min(breaks)[-1]
    return [" " * indent + text[:cut], *folded(text[cut + 1 :], indent)]


def _print(array: Array) -> Printed:
    if array.op in _RULES:
        return _RULES[array.op](array)
    if array.op in program.REDUCTIONS:
        return _reduction(array)
    if array.op in _FUNCTIONS:
        return _call(_FUNCTIONS[array.op], array.args)
    left, right = (_operand(arg, SUM) for arg in array.args)
    return f"{left} {array.op} {right}", LOGIC if array.op in "&|" else COMPARISON


def _operand(array: Array, level: int) -> str:
    text, binds = _print(array)
    return text if binds >= level else f"({text})"


def _call(function: str, args: Iterable[Array], *more: str) -> Printed:
    return f"{function}({', '.join([*map(python, args), *more])})", ATOM


def _number(array: Array) -> Printed:
    value = array.detail
    if isinstance(value, float):
        if math.isnan(value):
            return "np.nan", ATOM
        return {math.inf: "np.inf", math.pi: "np.pi"}.get(value, repr(value)), ATOM
    if value.denominator == 1:
        return (str(value) if value < 2**53 else repr(float(value))), ATOM
    if Fraction(repr(float(value))) == value:
        return repr(float(value)), ATOM
    return f"{value.numerator} / {value.denominator}", PRODUCT


def _literal(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))}{',' if len(value) == 1 else ''})"
    return f'"{escaped(value)}"' if isinstance(value, str) else repr(value)


def _add(array: Array) -> Printed:
    text = _operand(array.args[0], SUM)
    for term in array.args[1:]:
        sign, size = ("-", term.args[0]) if term.op == "negate" else ("+", term)
        text += f" {sign} {_operand(size, PRODUCT)}"
    return text, SUM


def _negate(array: Array) -> Printed:
    (inner,) = array.args
    # `-x.T @ v` would negate, and so copy, the matrix.
    level = SIGN if inner.op == "matmul" and inner.args[0].ndim > 1 else PRODUCT
    return f"-{_operand(inner, level)}", PRODUCT


def _multiply(array: Array) -> Printed:
    return " * ".join(_operand(arg, POWER) for arg in array.args), PRODUCT


def _infix(symbol: str, array: Array) -> Printed:
    left, right = array.args
    level = PRODUCT if symbol == "/" or (left.op == "matmul" and right.ndim > 1) else POWER
    return f"{_operand(left, level)} {symbol} {_operand(right, POWER)}", PRODUCT


def _power(array: Array) -> Printed:
    base, exponent = (_operand(arg, ATOM) for arg in array.args)
    simple = all(arg.op in ("name", "number") for arg in array.args)
    return f"{base}**{exponent}" if simple else f"{base} ** {exponent}", POWER


def _reduction(array: Array) -> Printed:
    (inner,) = array.args
    if array.op == "sum" and inner.ndim == 1 and inner.op == "power":
        base, exponent = inner.args
        if exponent == program.TWO and base.op == "name":
            return _print(program.matmul(base, base))
        if exponent == program.TWO:
            return _call("squared_norm", [base])
    is_pair = inner.op == "multiply" and [(a.op, a.ndim) for a in inner.args] == [("name", 2)] * 2
    if array.op == "sum" and is_pair and not array.shape:
        return _call("inner_product", inner.args)
    axes = array.detail[0] if len(array.detail) == 1 else array.detail
    along = [f"axis={axes}"] if array.shape else []
    if array.op in _FUNCTIONS:
        return _call(array.op, [inner], *along)
    return f"{_operand(inner, ATOM)}.{array.op}({''.join(along)})", ATOM


def _quadratic_form(array: Array) -> Printed:
    vector, matrix = array.args
    if matrix.op == "call" and matrix.detail == "matrix_power" and vector.ndim == 1:
        base, exponent = matrix.args
        image = program.call("apply_power", base, exponent, vector, shape=vector.shape)
        return _print(program.matmul(vector, image))
    if vector.ndim == 1:
        return _print(program.matmul(vector, program.matmul(matrix, vector)))
    product = program.multiply(program.matmul(vector, matrix), vector)
    return _print(program.reduce("sum", product, range(product.ndim)))


def _transpose(array: Array) -> Printed:
    method = "T" if array.ndim == 2 else f"transpose{array.detail}"
    return f"{_operand(array.args[0], ATOM)}.{method}", ATOM


def _expand(array: Array) -> Printed:
    index = ", ".join("None" if new else ":" for new in array.detail)
    return f"{_operand(array.args[0], ATOM)}[{index}]", ATOM


def _window(array: Array) -> Printed:
    inner, start, *size = array.args
    index = python(start)
    if size:
        index = f"{index if start != program.ZERO else ''}:{python(program.add(*size, start))}"
    return f"{_operand(inner, ATOM)}[{':, ' * array.detail}{index}]", ATOM


def _callback(array: Array) -> Printed:
    function, *args = array.args
    if array.detail is None:
        return _call(f"{python(function)}.value", args)
    position = [f"part={array.detail}"] if len(args) > 1 else []
    return _call(f"{python(function)}.gradient", args, *position)


_RULES: dict[str, Callable[[Array], Printed]] = {
    "name": lambda array: (identifier(array.detail), ATOM),
    "number": _number,
    "literal": lambda array: (_literal(array.detail), ATOM),
    "word": lambda array: (array.detail, ATOM),
    "keyword": lambda array: (f"{array.detail}={python(array.args[0])}", ATOM),
    "deferred": lambda array: (f"lambda: {python(array.args[0])}", COMPARISON),
    "add": _add,
    "negate": _negate,
    "multiply": _multiply,
    "divide": lambda array: _infix("/", array),
    "matmul": lambda array: _infix("@", array),
    "power": _power,
    "quadratic_form": _quadratic_form,
    "transpose": _transpose,
    "expand": _expand,
    "broadcast": lambda array: _call("broadcast", array.args),
    "window": _window,
    "call": lambda array: _call(array.detail, array.args),
    "callback": _callback,
}
