"""Formulas take their arguments, by name, from one dictionary of values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Values = dict[str, Any]


class DataWarning(UserWarning):
    """The data or the options are usable, but are probably not what was meant."""


def parameters_of(formula: Callable[..., Any]) -> list[str]:
    """The symbols that a formula takes; the parameter `lambda_` stands for "lambda"."""
    code = formula.__code__
    return [name.removesuffix("_") for name in code.co_varnames[: code.co_argcount]]


def evaluate(formula: Callable[..., Any], values: Values) -> Any:
    return formula(*(values[name] for name in parameters_of(formula)))


def bind(formula: Callable[..., Any], data: Values) -> Callable[..., Any]:
    """The formula as a function of those parameters that are not data, in their order."""
    free = [name for name in parameters_of(formula) if name not in data]
    return lambda *given: evaluate(formula, data | dict(zip(free, given, strict=True)))
