"""What was typed, before any shape or role is known. Every node has its place in the source."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cache
from itertools import islice
from typing import Any, Generic, TypeVar, cast

from sympy import Expr

from derive.errors import InputError, Span
from derive.problem import Spelling

T = TypeVar("T")


class _cached(Generic[T]):
    """As `functools.cached_property`, without the lock that makes it slow in Python 3.11."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, node: Any, owner: type) -> T:
        return node.__dict__.setdefault(self.compute.__name__, self.compute(node))


@dataclass(frozen=True)
class Node:
    span: Span = field(compare=False, repr=False)

    @_cached
    def children(self) -> tuple[Node, ...]:
        found: list[Node] = []
        for name in _branches(cast(type, type(self))):
            value = getattr(self, name)
            found += value if isinstance(value, tuple) else [value] if value else []
        return tuple(found)

    @_cached
    def descendants(self) -> tuple[Node, ...]:
        """In the order of the text."""
        found: list[Node] = []
        for child in self.children:
            found += (child, *child.descendants)
        return tuple(found)

    @_cached
    def indices(self) -> tuple[str, ...]:
        """The letters in its subscripts and ranges that nothing inside it binds."""
        inside = (self.body,) if isinstance(self, Optimum) else self.children
        inside = () if is_op(self, "all") else inside
        found = [letter for child in inside for letter in child.indices]
        beneath = self.subscripts if isinstance(self, Name) else args_of(self, "pick")[1:]
        beneath = self.children if isinstance(self, Quantifier) else beneath
        found += map(plain_letter, names_in(*beneath, *args_of(self, "delta")))
        over = self.over if isinstance(self, Reduce) else ()
        bound = {"", *(letter for each in over for letter in each.letters)}
        return tuple(letter for letter in dict.fromkeys(found) if letter not in bound)

    @_cached
    def symbols(self) -> tuple[Name, ...]:
        """The names outside subscripts, ranges and the conditions of sums."""
        if isinstance(self, Name) or is_op(self, "delta"):
            return (self,) if isinstance(self, Name) else ()
        inside = (self.body,) if isinstance(self, Reduce) else args_of(self, "pick", "||")[:1]
        return tuple(name for child in inside or self.children for name in child.symbols)


@cache
def _branches(kind: type) -> tuple[str, ...]:
    """The fields that hold nodes."""
    nodes = re.compile(r"(?:tuple\[)?(?:Node|Op|Chain|Quantifier)\b")
    return tuple(each.name for each in fields(kind) if nodes.match(str(each.type)))


@dataclass(frozen=True)
class Number(Node):
    value: Expr


@dataclass(frozen=True)
class Name(Node):
    """A symbol. Until names are resolved, `subscripts` also holds labels, as in gamma_2."""

    spelling: Spelling
    subscripts: tuple[Node, ...] = ()
    raised: bool = False  # the first subscript was typed x^{(i)}

    @property
    def name(self) -> str:
        return self.spelling.name


@dataclass(frozen=True)
class Op(Node):
    """An operator or a known function, such as "log", on its arguments. The operators are:

    + neg pm; * (side by side) cdot times odot; / ^ T prime; ( [ { (brackets; several arguments
    make a tuple or set), (] and [) (intervals); | and || (a second argument is the subscript);
    cup cap setminus; setof (member, *conditions); matrix (*rows), row; slice (first, last);
    inner; pick (base, *subscripts); call (Name, *arguments); the constants ones, identity, delta,
    infty, :, ... and blank (the dot of |.|); integral (body, variable, *limits); limit (body,
    variable, value); total (body, row of what is summed over, *last); at (body, *equations); mean;
    all (of a symbol's entries, whatever its indices).
    """

    name: str
    args: tuple[Node, ...] = ()


@dataclass(frozen=True)
class Chain(Node):
    """parts[0] ops[0] parts[1] ops[1] ..."""

    parts: tuple[Node, ...]
    ops: tuple[str, ...]

    def links(self) -> Iterator[tuple[Node, str, Node]]:
        return zip(self.parts, self.ops, self.parts[1:], strict=False)


@dataclass(frozen=True)
class Quantifier(Node):
    """For all `letters` from `first` to `last`, where those are given."""

    letters: tuple[str, ...]
    first: Node | None = None
    last: Node | None = None


@dataclass(frozen=True)
class Reduce(Node):
    """sum, prod, max or min over indices, where `conditions` hold; or an "array" of them."""

    name: str
    over: tuple[Quantifier, ...]
    conditions: tuple[Chain, ...]
    body: Node


@dataclass(frozen=True)
class Optimum(Node):
    """min, max, argmin or argmax over variables. `under` is what was typed beneath it."""

    name: str
    under: tuple[Node, ...]
    body: Node


@dataclass(frozen=True)
class Derivative(Node):
    """Of `body`, by each of `by` in turn. A nabla may have none, and a higher `order`."""

    body: Node
    by: tuple[Node, ...]
    order: int = 1


@dataclass(frozen=True)
class Piecewise(Node):
    """values[k] where the chains in conditions[k], an Op "and", hold. None means otherwise."""

    values: tuple[Node, ...]
    conditions: tuple[Op, ...]


@dataclass(frozen=True)
class Unreadable(Node):
    """Of a chain, `rest` keeps the parts that can be read, with an `Unreadable` for each other."""

    error: InputError
    rest: list[Chain] = field(default_factory=list, compare=False)


@dataclass(frozen=True)
class Clause:
    """One statement of a formula.

    `link` joins it to the one before: "", "subject to", "implies", "iff", "forall", "and",
    "where", "if", "otherwise", "or" or "label". `prose` holds any other words in front of it.
    """

    node: Node
    link: str = ""
    row: int = 0
    prose: str = ""


def walk(node: Node) -> tuple[Node, ...]:
    return (node, *node.descendants)


def rebuild(node: Node, change: Callable[[Node], Node]) -> Any:
    """`node` with `change` applied to each of its children; itself if that changes none."""
    old = node.children
    new = [change(child) for child in old]
    if all(map(operator.is_, old, new)):
        return node
    if type(node) is Op:
        return Op(node.span, node.name, tuple(new))
    rest, changes = iter(new), dict[str, Any]()
    for name in _branches(cast(type, type(node))):
        value = getattr(node, name)
        if value:
            changes[name] = (
                tuple(islice(rest, len(value))) if isinstance(value, tuple) else next(rest)
            )
    return replace(node, **changes)


def names_in(*nodes: Node) -> list[Name]:
    return [each for node in nodes for each in walk(node) if isinstance(each, Name)]


def is_op(node: Node | None, *names: str) -> bool:
    return isinstance(node, Op) and node.name in names


def args_of(node: Node | None, *names: str) -> tuple[Node, ...]:
    """The arguments, if `node` is one of these operators."""
    return node.args if isinstance(node, Op) and node.name in names else ()


def sides_of(node: Node) -> tuple[Node, ...]:
    """The parts of a chain. Anything else is its own one side."""
    return node.parts if isinstance(node, Chain) else (node,)


def plain_letter(node: Node) -> str:
    """The letter of a symbol with no decoration at all, else ''."""
    if isinstance(node, Name) and not node.subscripts:
        return node.spelling.letter if node.spelling.is_plain else ""
    return ""


def index_letters(node: Node) -> list[str]:
    """The letters that occur in subscripts, in order."""
    found = []
    for each in walk(node):
        subscripts = each.subscripts if isinstance(each, Name) else args_of(each, "pick")[1:]
        found += [plain_letter(name) for name in names_in(*subscripts, *args_of(each, "delta"))]
    return [letter for letter in dict.fromkeys(found) if letter]
