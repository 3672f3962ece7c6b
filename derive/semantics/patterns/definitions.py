"""Symbols and functions that a text defines, and putting their definitions in their place."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from derive.problem import Spelling
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Op,
    Optimum,
    Quantifier,
    Reduce,
    args_of,
    is_op,
    names_in,
    plain_letter,
    rebuild,
    walk,
)

SPARE_LETTERS = "jklrsuvpqabcdefgh"


@dataclass(frozen=True)
class Definition:
    """head(parameters) = body. The head's subscripts are parameters too."""

    head: Name
    parameters: tuple[Name, ...]
    body: Node
    explicit: bool = False  # typed with := or its like

    def applied(self, head: Name, arguments: tuple[Node, ...]) -> Node:
        """The body, for these subscripts and arguments."""
        missing = self.head.subscripts[len(head.subscripts) :]
        if missing:  # Q for the whole of Q_ij
            whole = self.applied(replace(head, subscripts=head.subscripts + missing), arguments)
            over = Quantifier(head.span, tuple(map(plain_letter, missing)))
            return Reduce(head.span, "array", (over,), (), whole)
        letters = dict(zip(map(plain_letter, self.head.subscripts), head.subscripts, strict=False))
        for parameter, argument in zip(self.parameters, arguments, strict=False):
            if isinstance(argument, Name) and argument.name == parameter.name:
                own = map(plain_letter, parameter.subscripts)
                letters |= zip(own, argument.subscripts, strict=False)
        taken = set(map(plain_letter, names_in(head, *arguments)))
        values = dict(zip(map(_key, self.parameters), arguments, strict=False))
        taken |= {old for old, new in letters.items() if plain_letter(new) != old}
        body = _substituted(_avoiding(self.body, taken), values, letters)
        extra = head.subscripts[len(self.head.subscripts) :]
        whole = Op(body.span, "(", (body,))
        return Op(head.span, "pick", (whole, *extra)) if extra else whole


def head_of(node: Node) -> tuple[Name, tuple[Name, ...]] | None:
    """f and (x, y), if `node` is f(x, y), or a lone symbol with no parameters."""
    if isinstance(node, Name):
        return node, ()
    factors = args_of(node, "*")
    if len(factors) != 2 or not isinstance(factors[0], Name) or not is_op(factors[1], "(", "["):
        return None
    inside = args_of(factors[1], "(", "[")
    parameters = tuple(each for each in inside if isinstance(each, Name))
    return (factors[0], parameters) if len(parameters) == len(inside) else None


def definition_in(node: Node) -> Definition | None:
    """What `node` would define, if it is a definition."""
    if not isinstance(node, Chain) or node.ops[0] not in ("=", ":=", "=:"):
        return None
    left, body = node.parts[:2][:: -1 if node.ops[0] == "=:" else 1]
    found = head_of(left)
    if found is None or any(isinstance(each, Optimum | Derivative) for each in walk(body)):
        return None
    head, parameters = found
    is_circular = any(name.name == head.name for name in names_in(body))
    if is_circular or not all(map(plain_letter, head.subscripts)):
        return None
    return Definition(head, parameters, body, node.ops[0] != "=")


def _key(name: Name) -> tuple[str, tuple[Node, ...]]:
    return name.name, name.subscripts


def _substituted(
    node: Node, values: Mapping[tuple[str, tuple[Node, ...]], Node], letters: Mapping[str, Node]
) -> Node:
    if not isinstance(node, Name):
        return rebuild(node, lambda child: _substituted(child, values, letters))
    if _key(node) in values:
        value = values[_key(node)]
        return value if isinstance(value, Name) else Op(value.span, "(", (value,))
    if plain_letter(node) and plain_letter(node) in letters:
        return letters[plain_letter(node)]
    subscripts = tuple(_substituted(part, {}, letters) for part in node.subscripts)
    whole = values.get((node.name, ()))
    if isinstance(whole, Name):
        return replace(whole, subscripts=whole.subscripts + subscripts)
    return (
        Op(node.span, "pick", (whole, *subscripts))
        if whole
        else replace(node, subscripts=subscripts)
    )


def _avoiding(node: Node, taken: set[str]) -> Node:
    """The same expression, with none of `taken` as a bound index."""
    node = rebuild(node, lambda child: _avoiding(child, taken))
    if not isinstance(node, Reduce):
        return node
    used = taken | set(map(plain_letter, names_in(node)))
    spare = (letter for letter in SPARE_LETTERS if letter not in used)
    new = {old: next(spare, old + "'") for q in node.over for old in q.letters if old in taken}
    letters = {old: Name(node.span, Spelling(letter)) for old, letter in new.items()}

    def renamed(child: Node) -> Node:
        if isinstance(child, Quantifier):
            return replace(child, letters=tuple(new.get(old, old) for old in child.letters))
        return _substituted(child, {}, letters)

    return rebuild(node, renamed)
