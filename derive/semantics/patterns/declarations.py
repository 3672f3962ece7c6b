r"""What a membership such as `x_i \in \mathbb{R}^n_+`, or a word such as "symmetric", declares."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from sympy import Expr, S

from derive.problem import Spelling, Structure
from derive.syntax.nodes import Chain, Name, Node, Number, Op, Reduce, args_of, is_op, plain_letter

STRUCTURES: dict[str, Structure] = {"": "symmetric", "+": "semidefinite", "++": "definite"}
INTERVALS = {"[": (">=", "<="), "(": (">", "<"), "(]": (">", "<="), "[)": (">=", "<")}
RANKS = {"scalar": 0, "vector": 1, "row": 1, "matrix": 2, "diagonal": 2}


@dataclass(frozen=True)
class Declaration:
    """`name` has the axes `sizes` after its subscripts, and its entries meet `bounds`."""

    name: Name
    sizes: tuple[Node, ...] | None = None  # None where the set says nothing of the shape
    bounds: tuple[tuple[str, Node], ...] = ()
    members: tuple[Expr, ...] = ()
    structure: Structure = ""
    whole: bool = False  # entries are whole numbers, or come from a finite set
    within: tuple[Node, ...] = ()  # it is a subset of the product of these sets
    is_row: bool = False
    rank: int | None = None  # where words give the number of axes but not their sizes

    @property
    def inequalities(self) -> list[Chain]:
        return [Chain(self.name.span, (self.name, end), (op,)) for op, end in self.bounds]

    @property
    def cone(self) -> list[Chain]:
        """Its definiteness, as the constraint that this is on a variable."""
        op = {"semidefinite": "succeq", "definite": "succ"}.get(self.structure)
        return (
            [Chain(self.name.span, (self.name, Number(self.name.span, S.Zero)), (op,))]
            if op
            else []
        )


def unprimed(node: Node) -> Node:
    """x' as a symbol of its own, where a list or a declaration names it."""
    (base,) = args_of(node, "prime") or (None,)
    if not isinstance(base, Name):
        return node
    spelling = replace(base.spelling, mark=base.spelling.mark + "'")
    return replace(base, span=node.span, spelling=spelling)


def subjects_of(node: Node) -> list[Name]:
    """The symbols that words beside `node` describe: the x of `x`, `x > 0` or `(x, y) in S`."""
    if isinstance(node, Chain):
        inner = node.parts[1:-1] if isinstance(node.parts[0], Number) else ()
        return subjects_of((inner or node.parts)[0])
    if isinstance(node, Reduce) and node.name in ("array", "forall"):
        return subjects_of(node.body)
    parts = args_of(node, "(", "{")
    if parts:
        return [name for part in parts for name in subjects_of(part)]
    return [name] if isinstance(name := unprimed(node), Name) else []


def declared_in_words(node: Node, facts: Collection[str]) -> Iterator[Declaration]:
    """What the `facts` of the words beside `node` declare of its symbols."""
    structure: Structure = next(
        (each for each in reversed(STRUCTURES.values()) if each in facts), ""
    )
    op = ">" if "positive" in facts else ">=" if "nonnegative" in facts else ""
    ranks = {rank for fact, rank in RANKS.items() if fact in facts}
    for name in subjects_of(node) if structure or op or ranks else ():
        # A covariance c_ij is an entry of one, and a positive matrix may well be definite.
        is_matrix = len(name.subscripts) < 2
        yield Declaration(
            name,
            bounds=((op, Number(name.span, S.Zero)),) if op and "matrix" not in facts else (),
            structure=structure if is_matrix else "",
            is_row="row" in facts,
            rank=max(ranks) if ranks and is_matrix else None,
        )


def declarations_in(node: Node) -> list[Declaration] | None:
    """What `node` declares; None if nothing, or if it names a set that is not understood."""
    if not isinstance(node, Chain):
        return None
    first = unprimed(node.parts[0])
    if len(node.ops) == 1 and (special := _without_set(first, node.ops[0], node.parts[1])):
        return [special]
    if node.ops[-1] != "in" or not set(node.ops[:-1]) <= {"="}:
        return None
    targets, sets = args_of(node.parts[0], "(") or node.parts[:1], [node.parts[-1]]
    if len(targets) > 1:
        sets = factors_of(node.parts[-1])
    if len(sets) != len(targets):
        return None
    found = [_member(unprimed(name), of) for name, of in zip(targets, sets, strict=True)]
    return [each for each in found if each] if all(found) else None


def _without_set(name: Node, op: str, other: Node) -> Declaration | None:
    """y = ±1, Q = Q^T, definiteness, and a subset."""
    if not isinstance(name, Name):
        return None
    if op == "subset":
        squared = args_of(other, "^")
        is_square = squared and isinstance(squared[1], Number) and squared[1].value == 2
        return Declaration(name, within=squared[:1] * 2 if is_square else tuple(factors_of(other)))
    if op == "=" and is_op(other, "pm") and (members := _numbers(other)):
        return Declaration(name, members=members, whole=True)
    if op == "=" and any(isinstance(a, Name) and a.name == name.name for a in args_of(other, "T")):
        return Declaration(name, structure="symmetric")
    is_zero = isinstance(other, Number) and other.value == 0
    if op in ("succ", "succeq") and is_zero and name.spelling.letter[0].isupper():
        return Declaration(name, structure="definite" if op == "succ" else "semidefinite")
    return None


def factors_of(node: Node) -> list[Node]:
    """The m and n of m × n, also where a letter x stands for the sign."""
    parts = args_of(node, "times", "cdot")
    side_by_side = args_of(node, "*")
    if len(side_by_side) > 2 and {*map(plain_letter, side_by_side[1::2])} == {"x"}:
        parts = side_by_side[::2]
    return [each for part in parts for each in factors_of(part)] if parts else [node]


def _is_one(node: Node) -> bool:
    return isinstance(node, Number) and node.value == 1


def _is_infinite(node: Node) -> bool:
    inner = args_of(node, "neg", "pm", "{", "(")
    return all(map(_is_infinite, inner)) if inner else is_op(node, "infty")


def _member(name: Node, of: Node) -> Declaration | None:
    if not isinstance(name, Name):
        return None
    declared = Declaration(name, ())
    if isinstance(of, Op) and of.name in ("^", "T"):
        sizes = factors_of(of.args[1]) if of.name == "^" else [Name(of.span, Spelling("T"))]
        is_row = len(sizes) == 2 and _is_one(sizes[0])
        sizes = [size for size in sizes if not _is_one(size) or len(sizes) != 2]
        declared, of = Declaration(name, tuple(sizes), is_row=is_row and bool(sizes)), of.args[0]
    of = args_of(of, "(")[0] if len(args_of(of, "(")) == 1 else of
    if is_op(of, "cup") and _is_infinite(args_of(of, "cup")[1]):
        of = args_of(of, "cup")[0]
    if isinstance(of, Name):
        return _in_named_set(declared, of)
    declared = replace(declared, sizes=declared.sizes or None)
    if isinstance(of, Op) and of.name == "{":
        members = tuple(number for arg in of.args for number in _numbers(arg))
        is_run = any(isinstance(arg, Reduce) for arg in of.args)
        is_complete = all(map(_numbers, of.args))
        return replace(
            declared,
            members=members if is_complete else (),
            whole=True,
            within=(of,) if is_run else (),
        )
    if isinstance(of, Op) and of.name in INTERVALS and len(of.args) == 2:
        ends = zip(INTERVALS[of.name], of.args, strict=True)
        return replace(declared, bounds=tuple(end for end in ends if not _is_infinite(end[1])))
    return None


def _in_named_set(declared: Declaration, of: Name) -> Declaration | None:
    letter = of.spelling.letter
    signs = [each.spelling.letter for each in of.subscripts if isinstance(each, Name)]
    sign = "".join(signs) + of.spelling.label + of.spelling.mark.replace("*", "")
    if sign not in STRUCTURES or len(signs) != len(of.subscripts):
        return None
    if letter == "S" and declared.sizes and len(declared.sizes) == 1:
        return replace(declared, sizes=declared.sizes * 2, structure=STRUCTURES[sign])
    is_numbers = letter == "R" or (letter in "ZN" and of.spelling.font in ("mathbb", "mathbf"))
    if not (is_numbers or (letter in "ZN" and declared.sizes)):
        return None
    op = {"+": ">=", "++": ">"}.get(sign, ">=" if letter == "N" else "")
    bounds = ((op, Number(of.span, S.Zero)),) if op else ()
    return replace(declared, bounds=bounds, whole=letter != "R")


def _numbers(node: Node) -> tuple[Expr, ...]:
    if isinstance(node, Number):
        return (node.value,)
    values = [value for arg in args_of(node, "neg", "pm") for value in _numbers(arg)]
    negated = tuple(-value for value in values)
    return (*negated, *values) if is_op(node, "pm") else negated
