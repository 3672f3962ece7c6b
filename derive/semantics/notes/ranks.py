"""Whether each symbol of some formulas is a number, a vector or a matrix.

As for a problem, every reading is followed at once and the cheapest wins. A value's kind is N
(a literal), S, V, R (a row) or M. Notes are looser than problems, so here nothing is impossible.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from functools import cache

from derive.semantics.notes.trees import has_op, symbols_in, unbracketed
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Number,
    Op,
    Optimum,
    Piecewise,
    Reduce,
    args_of,
    is_op,
    names_in,
)

BEAM, MARGIN = 24, 7.0  # readings that are kept, and how much dearer than the best they may be
Outcome = tuple[str, float]
Rule = Callable[..., Outcome]
Costs = tuple[float, float, float]  # of being a number, a vector and a matrix
State = tuple[float, tuple[int, ...], str]  # the cost, the choices so far, and a stack of kinds
PRODUCTS = {
    "RV": ("S", 0), "VR": ("M", 0.5), "MV": ("V", 0), "RM": ("R", 0), "MM": ("M", 0),
    "VV": ("S", 2), "RR": ("S", 4), "VM": ("R", 3), "MR": ("V", 4),
}  # fmt: skip
CONSTANTS = {"ones": "V", "identity": "M", "infty": "N", "...": "N"}
NUMBERS = ("delta", "pi", "P", "like", "restriction", "partial")
AS_FIRST = (
    "(",
    "[",
    "{",
    "fixed",
    "neg",
    "E",
    "total",
    "integral",
    "limit",
    "given",
    "held",
    "symmetric",
)


class RankSearch:
    """`choice` says which unknown an occurrence stands for, and what each rank of it costs."""

    def __init__(self, choice: Callable[[Node], tuple[Hashable, Costs]], by_entries: bool) -> None:
        self.choice, self.by_entries = choice, by_entries
        self.width = BEAM
        self.activations: Collection[str] = ()
        self.places: dict[Hashable, int] = {}
        self.beam: list[State] = [(0.0, (), "")]

    def ranks(self, statements: Sequence[Node], primed: Collection[str]) -> dict[Hashable, int]:
        """Beside ⊙, the functions that are `primed` act on each entry."""
        if has_op(statements, "odot"):  # which shows late that all before it were vectors
            self.width, self.activations = 8 * BEAM, primed
        elif has_op(statements, "matrix") and has_op(statements, "identity"):  # or were blocks
            self.width = 8 * BEAM
        for node in statements:
            self.visit(node)
            self.apply(1, _dropped)
        return dict(zip(self.places, min(self.beam)[1], strict=True))

    def apply(self, count: int, rule: Rule) -> None:
        states = []
        for cost, ranks, stack in self.beam:
            cut = len(stack) - count
            kind, more = rule(*stack[cut:])
            states.append((cost + more, ranks, stack[:cut] + kind))
        self.beam = states

    def push(self, kind: str) -> None:
        self.beam = [(cost, ranks, stack + kind) for cost, ranks, stack in self.beam]

    def unknown(self, node: Node, kept: int = 0) -> None:
        """`kept` counts the axes that a colon leaves."""
        key, costs = self.choice(node)
        if key not in self.places:
            self.places[key] = len(self.places)
            self.beam.sort()
            most = self.beam[0][0] + MARGIN
            alive = [state for state in self.beam[: self.width] if state[0] <= most]
            self.beam = [
                (cost + more, (*ranks, rank), stack)
                for cost, ranks, stack in alive
                for rank, more in enumerate(costs)
                if more < MARGIN + min(costs)
            ]
        place = self.places[key]
        self.beam = [(c, r, stack + "SVMMM"[r[place] + kept]) for c, r, stack in self.beam]

    def fold(self, nodes: Sequence[Node], rule: Rule) -> None:
        self.visit(nodes[0])
        for node in nodes[1:]:
            self.visit(node)
            self.apply(2, rule)

    def aside(self, nodes: Sequence[Node], rule: Rule | None = None) -> None:
        for node in nodes:
            self.visit(node)
            self.apply(1, rule or _dropped)

    def visit(self, node: Node) -> None:
        if isinstance(node, Name):
            self.unknown(node, min(2, sum(is_op(part, ":") for part in node.subscripts)))
        elif isinstance(node, Op):
            self.operator(node)
        elif isinstance(node, Chain) and node.ops[-1] not in ("in", "notin"):
            is_equation = node.ops[0] in ("=", "approx", "propto")
            self.fold(node.parts, _equal if is_equation else _compared)
        elif isinstance(node, Piecewise):
            self.aside([test for each in node.conditions for test in each.args], _as_number)
            self.fold(node.values, _added)
        elif isinstance(node, Derivative) and node.by:
            self.fold((node.body, *node.by * node.order), _derivative)
        elif isinstance(node, Reduce):
            self.aside(node.conditions, _as_number)
            self.visit(node.body)
            if node.name == "array":
                self.apply(1, _stacked if not node.over[0].letters[1:] else lambda _: ("M", 0))
            elif not node.over and node.name != "forall":
                self.apply(1, lambda _: ("S", 0))
        elif isinstance(node, Optimum):
            variables = node.under[0].children
            self.aside((*variables, *node.under[1:]))
            self.aside([node.body], _as_number if variables else _dropped)
            self.visit(variables[0] if variables and "arg" in node.name else Op(node.span, "pi"))
        else:
            self.push("N" if isinstance(node, Number) else "S")

    def operator(self, node: Op) -> None:
        name, args = node.name, node.args
        if name in CONSTANTS or name in NUMBERS or not args:
            self.push(CONSTANTS.get(name, "S"))
        elif name in ("*", "cdot", "times"):
            self.visit(args[0])
            for k, factor in enumerate(args[1:]):
                self.visit(factor)
                self.apply(2, _product(name == "cdot", self.by_entries, _is_capital(args[k])))
        elif name == "call" and names_in(node)[0].name in self.activations and not args[2:]:
            self.visit(args[1])
            self.unknown(node)
            self.apply(2, lambda point, value: (value, _equal(point, value)[1]))
        elif name == "call":
            self.aside(args[1:], _as_argument)
            self.unknown(node)
        elif name in ("joint", "indicator", "all", "layer"):
            self.aside(
                [part for a in args[name == "joint" :] for part in args_of(a, "row") or (a,)]
            )
            self.push("S")
        elif name == "matrix" or (name in ("(", "[") and args[1:]):
            self.matrix(node)
        elif name in AS_FIRST:
            is_on_a_line = name == "limit" or (name == "integral" and args[2:])
            others = [each for each in args[1:] if not isinstance(each, Chain)]
            self.aside(others, _as_number if is_on_a_line else None)
            self.visit(args[0])
        elif name == "entrywise" and isinstance(slope := args[0], Derivative):
            self.fold((slope.body, slope.by[0]), _entrywise)
        elif name == "at":
            self.aside(args[1:])
            self.visit(args[0])
        elif name == "chain":
            self.chain_rule([unbracketed(each) for each in args])
        elif name == "normal":
            self.aside([args[2]])
            self.fold(args[:2], _equal)
            self.apply(1, lambda _: ("S", 0))
        elif name == "divergence":
            self.aside(args[1::2])
            self.fold(args[::2], _equal)
            self.apply(1, lambda _: ("S", 0))
        elif name == "inverse":
            self.aside(args[:1], _as_number)
            self.fold(args[1:], _equal)
        elif name == "^":
            self.aside(args[1:], _as_exponent)
            inner = args_of(args[0], "|")
            self.visit((inner or args)[0])
            self.apply(1, _squared_bars if inner else _powered(self.by_entries))
        elif name in (
            "inner",
            "pairing",
            "complementary",
            "conic",
            "Cov",
            "/",
            "+",
            "odot",
            "scaled",
            "otimes",
            "max",
            "min",
        ):
            self.fold(args, BINARY.get(name, _added))
        else:
            self.visit(args[0])
            picked = sum(not is_op(each, ":") for each in args[1:]) if name == "pick" else 0
            label = "".join(getattr(each, "name", "") for each in args[1:])
            name = "||" if name == "|" and args[1:] else name
            self.apply(1, _unary(name, picked, label in ("F", "star")))

    def matrix(self, node: Op) -> None:
        rows = [each.children for each in node.args] if node.name == "matrix" else [node.args]
        cells = [cell for row in rows for cell in row]
        for cell in cells:
            self.visit(cell)
        is_listed = node.name != "matrix"
        self.apply(len(cells), lambda *kinds: _of_cells(kinds, len(rows), is_listed))

    def chain_rule(self, factors: Sequence[Node]) -> None:
        own = [each for each in factors if isinstance(each, Derivative) and each.by]
        if len(own) < len(factors):
            self.fold(factors, _product(False, self.by_entries, False))
            return
        own = own[::-1] if own[0].by != (own[1].body,) and own[1].by == (own[0].body,) else own
        self.aside([each.body for each in own[1:]])
        self.fold((own[0].body, own[-1].by[0]), _derivative)


def _is_capital(factor: Node) -> bool:
    """A capital before a vector is seldom a number."""
    factor = unbracketed(factor)
    last = symbols_in(factor)[-1:] if isinstance(factor, Name) or is_op(factor, "T") else []
    return any(each.name[:1].isupper() and not each.subscripts[1:] for each in last)


def _dropped(kind: str) -> Outcome:
    return "", 0


def _as_number(kind: str) -> Outcome:
    return "", 5 * (kind not in "NS")


def _as_exponent(kind: str) -> Outcome:
    return "", 3 * (kind not in "NS")


def _as_argument(kind: str) -> Outcome:
    return "", 0.3 * (kind == "S")


def _stacked(kind: str) -> Outcome:
    return ("V", 0) if kind in "NS" else ("M", 0.5 + 4 * (kind == "M"))


def _alike(a: str, b: str, broadcast: float) -> Outcome:
    """`broadcast` is the cost of a number that stands for each entry."""
    if a == b or "N" in (a, b):
        return (b if a == "N" else a), 0
    if "S" in (a, b):
        kind = b if a == "S" else a
        return kind, broadcast + 1.5 * (kind == "M")
    return ("M", broadcast + 2) if "M" in (a, b) else (a, 1.5)


@cache
def _added(a: str, b: str) -> Outcome:
    return _alike(a, b, 2.5)


@cache
def _equal(a: str, b: str) -> Outcome:
    return _alike(a, b, 8)


@cache
def _compared(a: str, b: str) -> Outcome:
    return _alike(a, b, 2)


@cache
def _product(is_dot: bool, by_entries: bool, after_capital: bool) -> Rule:
    @cache
    def rule(a: str, b: str) -> Outcome:
        if a in "NS":
            return (max(a, b), 0) if b in "NS" else (b, 1.5 * after_capital * (a == "S"))
        if b in "NS":
            return a, (b == "S") * (2.5 if a == "M" else 0.6)
        if a == b == "V" and (by_entries or is_dot):
            return ("V", -0.3 + 4 * after_capital) if by_entries else ("S", -0.3)
        return PRODUCTS[a + b]

    return rule


@cache
def _powered(by_entries: bool) -> Rule:
    return lambda kind: (kind, 0) if kind in "NSM" or by_entries else ("S", 2)


def _squared_bars(kind: str) -> Outcome:
    return "S", 0.3 * (kind in "VR")


@cache
def _derivative(of: str, by: str) -> Outcome:
    if of in "NS" or by in "NS":
        return (by, 0) if of in "NS" else (of, 0.5)
    return "M", 1.5 + 4 * ("M" in (of, by))


@cache
def _entrywise(of: str, by: str) -> Outcome:
    return (by, 0.5 * (of != by)) if of in ("N", "S", by) else (of, 2)


def _of_cells(kinds: Sequence[str], rows: int, is_listed: bool) -> Outcome:
    is_line, arrays = rows in (1, len(kinds)), set(kinds) - {"N", "S"}
    if not is_line:
        return "M", 1.0 * bool(arrays) + 6.0 * kinds.count("S") * (arrays == {"M"})
    along = "R" if rows == 1 and not is_listed else "V"
    return (along if arrays <= {along} else "M"), 1.0 * bool(arrays)


@cache
def _unary(name: str, picked: int, of_matrices: bool) -> Rule:
    @cache
    def rule(kind: str) -> Outcome:
        wanted = 6 * (kind in "NS")
        if name == "T":
            return {"V": "R", "R": "V"}.get(kind, kind), 4 * (kind == "S")
        if name == "pick":
            left = {"V": 1, "R": 1, "M": 2}.get(kind, 0) - picked
            return ("SVM"[left], left) if left >= 0 else ("S", 9)
        if name == "mean":
            return "V" if kind == "M" else "S", 0
        if name in ("eigenvalues", "singular_values"):
            return "V", 9 * (kind != "M")
        if name == "diag":
            return {"V": ("M", 0), "R": ("M", 0), "M": ("V", 1)}.get(kind, ("S", 6))
        if name in ("tr", "det", "logdet", "lambda_min", "lambda_max", "rank", "cond"):
            return "S", {"M": 0, "S": 3 if name == "tr" else 6}.get(kind, 9)
        if name == "||":
            return "S", wanted + 2 * ((kind == "M") != of_matrices)
        if name == "|":
            return kind.replace("M", "S"), 1 * (kind in "VR")
        if name == "Var":
            return ("S", 0) if kind in "NS" else ("M", 0.5 + 6 * (kind == "M"))
        if name in ("logsumexp", "softmax", "vec"):
            return {"logsumexp": "S", "vec": "V"}.get(name, kind), wanted
        return kind, 0 if name == "pinv" else 0.7 * (kind in "VR") + 1.5 * (kind == "M")

    return rule


def _inner(a: str, b: str) -> Outcome:
    return "S", _equal(a, b)[1] + 4 * (a == b == "S")


def _quotient(a: str, b: str) -> Outcome:
    if b in "NS":
        return (max(a, b) if a in "NS" else a), 0
    return b, (2 if a in ("N", "S", b) else 6) + 6 * (b == "M")


BINARY: dict[str, Rule] = {
    "inner": _inner,
    "pairing": lambda a, b: ("S", _equal(a, b)[1]),
    "Cov": lambda a, b: ("S", 0) if a + b == "SS" else ("M", 1 + _equal(a, b)[1]),
    **dict.fromkeys(("complementary", "conic"), _equal),
    "/": _quotient,
    "odot": lambda a, b: (_added(a, b)[0], _added(a, b)[1] + 8 * (a + b == "SS")),
    "otimes": lambda a, b: ("M", 2 * (a != "M") + 2 * (b != "M")),
}
