"""The density and the moments of a distribution that is known by name, from `laws.toml`."""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from typing import Any

from derive.documents import read_document
from derive.errors import Source, Span
from derive.semantics import conventions
from derive.semantics.notes.trees import op, replaced, unbracketed
from derive.syntax.clauses import parse_formula
from derive.syntax.nodes import Name, Node, args_of, is_op, plain_letter, rebuild


@dataclass(frozen=True)
class Law:
    """`formulas` is its entry in the table, or empty for the normal law."""

    formulas: dict[str, Any]
    parameters: Sequence[Node]

    @property
    def moments(self) -> Sequence[Node]:
        """The mean and the variance."""
        return (
            [self.filled(key) for key in ("mean", "variance")] if self.formulas else self.parameters
        )

    def density(self, point: Node) -> Node | None:
        if not self.formulas:
            return op("normal", point, *self.parameters)
        return self.filled("density", point) if "density" in self.formulas else None

    def filled(self, key: str, *point: Node) -> Node:
        values = dict(zip("ab", self.parameters, strict=False)) | dict(
            zip("x", point, strict=False)
        )
        body = _placed(_parsed(self.formulas[key]), self.parameters[0].span)
        return op("fixed", replaced(body, lambda each: values.get(plain_letter(each))))


def normal_parameters(law: Node) -> Sequence[Node]:
    """The mean and the variance of N(m, V); empty for anything else."""
    head, *parameters = args_of(law, "call") or (law,)
    is_normal = isinstance(head, Name) and head.spelling.letter == conventions.NORMAL
    return parameters if is_normal and len(parameters) == 2 else ()


def law_of(node: Node) -> Law | None:
    """Of what stands after a tilde, such as Beta(a, b) or U[0, 1]."""
    if is_op(node, "exp"):  # the parser has taken Exp(λ) for the function
        return named_law("exp", [unbracketed(node.children[0])])
    head, *rest = args_of(node, "call", "*") or (node,)
    parameters = args_of(rest[-1], "(", "[") if is_op(node, "*") and not rest[1:] else rest
    if not isinstance(head, Name):
        return None
    if head.spelling.letter == conventions.NORMAL and len(parameters) == 2:
        return Law({}, parameters)
    return named_law(head.spelling.letter, parameters)


def is_named_density(node: Node) -> bool:
    """Whether it is such as Bin(x; n, p). The Greek β and a lone U are other functions."""
    head, *arguments = args_of(node, "call") or (node,)
    name = head.spelling.letter if isinstance(head, Name) else ""
    return len(name) > 2 and name != "beta" and named_law(name, arguments[1:]) is not None


def named_law(name: str, parameters: Sequence[Node]) -> Law | None:
    formulas = _table().get(name.lower())
    count = formulas and len({each.name for each in _parsed(formulas["variance"]).symbols} | {"a"})
    return Law(formulas, parameters) if formulas and count == len(parameters) else None


@cache
def _table() -> dict[str, dict[str, Any]]:
    laws = tomllib.loads(resources.files(__package__).joinpath("laws.toml").read_text("utf-8"))
    return {name: law for key, law in laws.items() for name in (key, *law["names"])}


@cache
def _parsed(latex: str) -> Node:
    document = read_document(Source("laws.md", f"$${latex}$$"))
    return parse_formula(document, document.formulas[0]).clauses[0].node


def _placed(node: Node, span: Span) -> Node:
    """With every part at this place of the user's text."""
    return replace(rebuild(node, lambda each: _placed(each, span)), span=span)
