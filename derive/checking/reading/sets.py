r"""What a membership such as `x_i \in \mathbb{R}^n_+` or `y \in \{-1, +1\}^m` declares."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sympy import Expr, S

from derive.checking.reading.names import unprimed
from derive.problem import Spelling, Structure
from derive.syntax.nodes import Chain, Name, Node, Number, Op, args_of, is_op

STRUCTURES: dict[str, Structure] = {"": "symmetric", "+": "semidefinite", "++": "definite"}
INTERVALS = {"[": (">=", "<="), "(": (">", "<"), "(]": (">", "<="), "[)": (">=", "<")}


@dataclass(frozen=True)
class Declaration:
    """`name` has the axes `sizes` after its subscripts, and its entries meet `bounds`."""

    name: Name
    sizes: tuple[Node, ...] | None = None  # None where the set says nothing of the shape
    bounds: tuple[tuple[str, Node], ...] = ()
    members: tuple[Expr, ...] = ()
    structure: Structure = ""
    whole: bool = False  # entries are whole numbers, or come from a finite set

    @property
    def inequalities(self) -> list[Chain]:
        return [Chain(self.name.span, (self.name, end), (op,)) for op, end in self.bounds]


def declarations_in(node: Node) -> list[Declaration] | None:
    """None if `node` declares nothing, or names a set that is not understood."""
    if not isinstance(node, Chain):
        return None
    if len(node.ops) == 1 and (
        special := _without_set(unprimed(node.parts[0]), node.ops[0], node.parts[1])
    ):
        return [special]
    if node.ops[-1] != "in" or not set(node.ops[:-1]) <= {"="}:
        return None
    targets, sets = args_of(node.parts[0], "(") or node.parts[:1], [node.parts[-1]]
    if len(targets) > 1:
        sets = _factors(node.parts[-1])
    if len(sets) != len(targets):
        return None
    found = [_member(unprimed(name), of) for name, of in zip(targets, sets, strict=True)]
    return [each for each in found if each] if all(found) else None


def _without_set(name: Node, op: str, other: Node) -> Declaration | None:
    """y = ±1, Q = Q^T, and definiteness."""
    if not isinstance(name, Name):
        return None
    if op == "=" and is_op(other, "pm") and (members := _numbers(other)):
        return Declaration(name, members=members, whole=True)
    if op == "=" and any(isinstance(a, Name) and a.name == name.name for a in args_of(other, "T")):
        return Declaration(name, structure="symmetric")
    is_zero = isinstance(other, Number) and other.value == 0
    if op in ("succ", "succeq") and is_zero and name.spelling.letter[0].isupper():
        return Declaration(name, structure="definite" if op == "succ" else "semidefinite")
    return None


def _factors(node: Node) -> list[Node]:
    parts = args_of(node, "times", "cdot")
    return [each for part in parts for each in _factors(part)] if parts else [node]


def _member(name: Node, of: Node) -> Declaration | None:
    if not isinstance(name, Name):
        return None
    sizes: tuple[Node, ...] = ()
    if isinstance(of, Op) and of.name in ("^", "T"):
        stated = _factors(of.args[1]) if of.name == "^" else [Name(of.span, Spelling("T"))]
        is_column = len(stated) == 2 and isinstance(stated[1], Number) and stated[1].value == 1
        sizes, of = tuple(stated[:1] if is_column else stated), of.args[0]
    if isinstance(of, Name):
        return _in_named_set(Declaration(name, sizes), of)
    if is_op(of, "{") and isinstance(of, Op):
        members = tuple(number for arg in of.args for number in _numbers(arg))
        is_complete = all(map(_numbers, of.args))
        return Declaration(name, sizes or None, members=members * is_complete, whole=True)
    if isinstance(of, Op) and of.name in INTERVALS and len(of.args) == 2:
        ends = zip(INTERVALS[of.name], of.args, strict=True)
        finite = tuple(e for e in ends if not is_op((args_of(e[1], "neg") or e[1:])[0], "infty"))
        return Declaration(name, sizes or None, finite)
    return None


def _in_named_set(declared: Declaration, of: Name) -> Declaration | None:
    letter, signs = (
        of.spelling.letter,
        [s.spelling.letter for s in of.subscripts if isinstance(s, Name)],
    )
    sign = "".join(signs) + of.spelling.label + of.spelling.mark.replace("*", "")
    if sign not in STRUCTURES or len(signs) != len(of.subscripts):
        return None
    if letter == "S" and declared.sizes and len(declared.sizes) == 1:
        return replace(declared, sizes=declared.sizes * 2, structure=STRUCTURES[sign])
    if letter not in ("R", "Z", "N") or of.spelling.accent:
        return None
    op = {"+": ">=", "++": ">"}.get(sign, ">=" * (letter == "N"))
    bounds = ((op, Number(of.span, S.Zero)),) * bool(op)
    return replace(declared, bounds=bounds, whole=letter != "R")


def _numbers(node: Node) -> tuple[Expr, ...]:
    if isinstance(node, Number):
        return (node.value,)
    values = [value for arg in args_of(node, "neg", "pm") for value in _numbers(arg)]
    return tuple(-value for value in values) + tuple(values) * is_op(node, "pm")
