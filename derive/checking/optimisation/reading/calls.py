"""Tell a call such as f(x) from a product such as y(a + b), and expand what the text defines."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from derive import limits
from derive.errors import InputError, LimitError, Notice
from derive.semantics.patterns.definitions import Definition
from derive.syntax.nodes import Name, Node, Op, args_of, names_in, rebuild, walk

FEATURE_MAPS = ("phi", "varphi", "Phi", "psi")
KERNELS = ("K", "k", "kappa")
FUNCTION_LETTERS = ("f", "g", "h", "F", "H", "L", "ell", "Omega", "sigma", *FEATURE_MAPS)
SCRIPTS = ("^", "T", "prime", "pick")


def used_as_values(nodes: Sequence[Node]) -> set[str]:
    """The symbols that occur somewhere with no bracket after them."""
    found: set[str] = set()

    def visit(node: Node) -> None:
        factors = args_of(node, "*")
        called = [a for a, b in itertools.pairwise(factors) if _bracket(b) and _head(a)]
        if isinstance(node, Name):
            found.add(node.name)
        for child in node.children:
            if not any(child is each for each in called):
                visit(child)

    for node in nodes:
        visit(node)
    return found


def _head(node: Node) -> Name | None:
    r"""The f of f(x), or of f^2(x) and \phi^T(x)."""
    base = node.args[0] if isinstance(node, Op) and node.name in ("^", "T") else node
    return base if isinstance(base, Name) else None


def _bracket(node: Node) -> Op | None:
    while isinstance(node, Op) and node.name in SCRIPTS:
        node = node.args[0]
    return node if isinstance(node, Op) and node.name == "(" else None


def _under_scripts(node: Node, core: Node) -> Node:
    """The scripts of `node`, on `core` instead."""
    if isinstance(node, Op) and node.name in SCRIPTS:
        return replace(node, args=(_under_scripts(node.args[0], core), *node.args[1:]))
    return core


@dataclass
class Expander:
    """Leaves an Op "call" only for a function known by its name alone."""

    definitions: Mapping[str, Definition]
    values: Collection[str]  # symbols that are numbers, vectors or matrices
    feature_maps: dict[str, str] = field(default_factory=dict)  # by the data that they map
    kernel: str = ""  # the letter under which the text calls one
    warnings: list[Notice] = field(default_factory=list)
    budget: int = limits.FORMULA_TOKENS

    def expand(self, node: Node, depth: int = 0) -> Node:
        if isinstance(node, Name):
            known = self.definitions.get(node.name)
            if known and len(known.head.subscripts) <= len(node.subscripts) + 2:
                return self.defined(known, node, (), depth)
            return node
        if isinstance(node, Op) and node.name == "*":
            factors = self.factors(list(node.args), depth)
            return factors[0] if len(factors) == 1 else replace(node, args=tuple(factors))
        return rebuild(node, lambda child: self.expand(child, depth))

    def factors(self, left: list[Node], depth: int) -> list[Node]:
        found = []
        while left:
            first = left.pop(0)
            head, bracket = _head(first), _bracket(left[0]) if left else None
            if head and bracket and self.is_call(head, bracket.args):
                call = self.call(
                    replace(head, span=head.span.to(bracket.span)), bracket.args, depth
                )
                found.append(_under_scripts(left.pop(0), _under_scripts(first, call)))
            else:
                found.append(self.expand(first, depth))
        return found

    def is_call(self, head: Name, arguments: tuple[Node, ...]) -> bool:
        known = self.definitions.get(head.name)
        if len(arguments) > 1 or (known and known.parameters):
            return True
        if head.name in self.values and not known:
            return False
        if head.spelling.letter in FUNCTION_LETTERS or head.spelling.font in ("mathrm", "mathcal"):
            return True
        is_loss = head.spelling.letter in ("rho", "l") and bool(head.spelling.label)
        return is_loss or (isinstance(arguments[0], Name) and not head.subscripts)

    def call(self, head: Name, typed: tuple[Node, ...], depth: int) -> Node:
        known, letter = self.definitions.get(head.name), head.spelling.letter
        is_data = all(isinstance(each, Name) and each.subscripts for each in typed)
        if letter in KERNELS and len(typed) == 2 and is_data:
            self.kernel = letter
            return Op(head.span, "inner", tuple(self.mapped(each, "phi") for each in typed))
        if known and len(known.parameters) in (0, len(typed)):
            return self.defined(known, head, typed[: len(known.parameters)], depth)
        if letter in FEATURE_MAPS and len(typed) == 1 and is_data:
            return self.mapped(typed[0], letter)
        arguments = tuple(self.expand(a, depth) for each in typed for a in self.parameters(each))
        if head.name == "sigma" and len(typed) == 1:
            self.warnings.append(Notice("σ is read as the sigmoid, 1 / (1 + exp(-u))", head.span))
            return Op(head.span, "sigmoid", arguments)
        if head.subscripts or not all(isinstance(a, Name) and not a.subscripts for a in arguments):
            hint = (
                f"Define it in the text, as in ${head.spelling.latex}(u) = ...$. "
                "If it is a number, write \\cdot after it."
            )
            raise InputError(
                f"the function {head.name} has no atom: it is not defined", head.span, hint
            )
        return Op(head.span, "call", (head, *arguments))

    def parameters(self, argument: Node) -> tuple[Node, ...]:
        """In L(F), for a model F(x; w), the argument is w."""
        known = self.definitions.get(argument.name) if isinstance(argument, Name) else None
        if not known or not known.parameters:
            return (argument,)
        return tuple(p for p in known.parameters if p.name in self.values) or known.parameters[-1:]

    def mapped(self, row: Node, letter: str) -> Node:
        self.feature_maps.setdefault(names_in(row)[0].name, letter)
        return row

    def defined(
        self, known: Definition, head: Name, arguments: tuple[Node, ...], depth: int
    ) -> Node:
        body = known.applied(head, arguments)
        for _ in walk(body):
            self.budget -= 1
            if self.budget < 0 or depth >= limits.MACRO_DEPTH // 4:
                message = f"the definition of {head.name} uses itself, or grows past the limit"
                raise LimitError(message, head.span)
        return replace(self.expand(body, depth + 1), span=head.span)
