"""Which symbols are numbers, vectors or matrices, where the text does not declare it.

Every reading is followed through the formulas at once. Habits of notation give each a cost,
and the cheapest wins. A value's kind is N (a literal), S, V, R (a row) or M.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from derive import limits
from derive.errors import LimitError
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
    walk,
)
from derive.syntax.vocabulary import BOLD

BEAM = 100
CLOSE = 0.75  # readings nearer in cost than this are worth a warning
IMPOSSIBLE = 100.0
PRODUCTS = {"RV": ("S", 0), "VR": ("M", 1), "MV": ("V", 0), "RM": ("R", 0), "MM": ("M", 0)}
MATRICES = ("A", "X", "Sigma")
SETTINGS = ("lambda", "gamma", "epsilon", "varepsilon", "eta", "tau", "kappa", "rho")
WEIGHTS = ("w", "omega", "theta", "beta")
Outcome = tuple[str, float]


@dataclass(frozen=True)
class _Reading:
    cost: float
    ranks: Mapping[str, int]
    stack: str = ""
    doubts: frozenset[str] = frozenset()


def shown(name: Name) -> int:
    return sum(not is_op(part, ":") for part in name.subscripts)


def infer_ranks(
    scalars: Sequence[Node],
    others: Sequence[Node],
    known: Mapping[str, int],
    variables: Collection[str] = (),
) -> tuple[dict[str, int], frozenset[str]]:
    """The number of axes of each symbol, and the symbols for which another was nearly as good."""
    search = _Search([*scalars, *others], known, variables)
    for node in (*scalars, *others):
        search.visit(node)
        search.apply(1, _as_scalar if any(node is each for each in scalars) else lambda _: ("", 0))
    best = search.beam[0]
    return {**known, **best.ranks}, best.doubts


class _Search:
    def __init__(self, nodes: list[Node], known: Mapping[str, int], variables: Collection[str]):
        self.known, self.variables = known, variables
        self.uses: dict[str, list[Name]] = {}
        for name in names_in(*nodes):
            self.uses.setdefault(name.name, []).append(name)
        if len(self.uses) > limits.SYMBOLS:
            raise LimitError(f"past the limit of {limits.SYMBOLS} symbols", nodes[0].span)
        self.left = Counter({name: len(uses) for name, uses in self.uses.items()})
        self.beam = [_Reading(0, {})]

    def keep(self, readings: list[_Reading]) -> None:
        """The cheapest of those that agree on all that still matters."""
        best: dict[object, _Reading] = {}
        for one in sorted(readings, key=lambda reading: reading.cost):
            key = one.stack, tuple(rank for name, rank in one.ranks.items() if self.left[name])
            first = best.setdefault(key, one)
            if first is not one and one.cost - first.cost < CLOSE:
                differing = {name for name, rank in one.ranks.items() if first.ranks[name] != rank}
                best[key] = replace(first, doubts=first.doubts | differing)
        least = next(iter(best.values())).cost
        self.beam = [one for one in best.values() if one.cost < least + IMPOSSIBLE / 4][:BEAM]

    def apply(self, count: int, rule: Callable[..., Outcome]) -> None:
        readings = []
        for one in self.beam:
            cut = len(one.stack) - count
            kind, cost = rule(*one.stack[cut:])
            readings.append(
                _Reading(one.cost + cost, one.ranks, one.stack[:cut] + kind, one.doubts)
            )
        self.keep(readings)

    def name(self, name: Name) -> None:
        self.left[name.name] -= 1
        readings = []
        for one in self.beam:
            fixed = one.ranks.get(name.name, self.known.get(name.name))
            for rank, cost in self.priors(name.name) if fixed is None else [(fixed, 0.0)]:
                ranks = one.ranks if fixed is not None else {**one.ranks, name.name: rank}
                kind = "SVM"[min(2, max(0, rank - shown(name)))]
                readings.append(_Reading(one.cost + cost, ranks, one.stack + kind, one.doubts))
        self.keep(readings)

    def priors(self, name: str) -> list[tuple[int, float]]:
        uses = self.uses[name]
        least, spelling = max(len(use.subscripts) for use in uses), uses[0].spelling
        is_capital = spelling.letter[0].isupper()
        deepest = [use for use in uses if len(use.subscripts) == least]
        costs = [0, 1.5, 0.5] if is_capital and not least else [0, 0.5, 1.5 if is_capital else 4]
        if spelling.letter in MATRICES and not least:
            costs[:2] = 10, 8
        costs[2] += spelling.letter == "C"
        if spelling.letter in SETTINGS and not least and name not in self.variables:
            costs[1] += 4
        if any(use.spelling.font in BOLD for use in deepest):
            costs = [0.25 if least else 3, *([1, 0] if is_capital else [0, 3])]
        elif name in self.variables and (name == "b" or spelling.label == "0"):
            costs[1] = 3  # an offset
        return [(least + more, cost) for more, cost in enumerate(costs)]

    def visit(self, node: Node) -> None:
        if isinstance(node, Name):
            self.name(node)
        elif isinstance(node, Op):
            self.operator(node)
        elif isinstance(node, Chain):
            self.fold(node.parts, lambda _: _alike)
        elif isinstance(node, Piecewise):
            self.fold((*node.values, *node.conditions), lambda _: _alike)
        elif isinstance(node, Derivative) and len(node.by) == 1:
            self.fold((node.body, *node.by), lambda _: _derivative)
        elif isinstance(node, Reduce | Optimum):
            for condition in node.conditions if isinstance(node, Reduce) else ():
                self.visit(condition)
                self.apply(1, _as_scalar)
            self.visit(node.body)
            if isinstance(node, Reduce) and node.name == "array":
                count = len(node.over[0].letters)
                self.apply(1, lambda kind: ("SVMM"[count + (kind not in "NS")], 0))
            if isinstance(node, Optimum):
                self.apply(1, lambda kind: ("S", 2 * (kind in "NS")))
        else:
            self.apply(0, lambda: ("N" if isinstance(node, Number) else "S", 0))

    def fold(self, nodes: Sequence[Node], rule: Callable[[int], Callable[..., Outcome]]) -> None:
        if not nodes:
            self.apply(0, lambda: ("N", 0))
        for k, node in enumerate(nodes):
            self.visit(node)
            if k:
                self.apply(2, rule(k))

    def operator(self, node: Op) -> None:
        name, args = node.name, node.args
        if name in ("*", "cdot", "times"):
            self.fold(args, lambda k: lambda a, b: _product(a, b, name, args[k - 1], args[k]))
        elif name in ("ones", "identity", "delta"):
            self.apply(0, lambda: ({"ones": "V", "identity": "M"}.get(name, "S"), 0))
        elif name == "at":  # an expression, where a symbol has a value of its own kind
            self.fold(
                args[1:], lambda _: lambda a, b: (a, IMPOSSIBLE * ((a in "NS") != (b in "NS")))
            )
            self.visit(args[0])
            self.apply(2, lambda _, kind: (kind, 0))
        elif name == "call":
            self.fold(args[1:], lambda _: lambda a, b: (a, 0))
            self.apply(1, lambda kind: ("S", 2 * (kind == "S")))
        elif name == "^" and len(args_of(args[0], "|")) == 1:  # |w|^2
            self.visit(args_of(args[0], "|")[0])
            self.apply(1, lambda kind: ("S", 1 * (kind not in "NS")))
        elif name in ("|", "||", "pick", "T", "prime", "tr", "diag", "logsumexp"):
            self.visit(args[0])
            self.apply(1, lambda kind: _of_array(node, kind))
        else:
            rule = {"inner": _inner, "/": _quotient, "^": _quotient}.get(name, _alike)
            self.fold(args, lambda _: rule)
            if name not in ("+", "neg", "(", "[", "{", "/", "odot", "and"):  # entry by entry
                self.apply(1, lambda kind: (kind, 1 * (kind in "VR")))


def _as_scalar(kind: str) -> Outcome:
    return "", 4 * (kind not in "NS")


def _alike(*kinds: str) -> Outcome:
    arrays = set(kinds) - {"N", "S"}
    if len(arrays) > 1:
        return kinds[0], IMPOSSIBLE
    kind = reduce(max, arrays) if arrays else max(kinds)
    return kind, ("S" in kinds) * {"V": 2, "R": 4, "M": 4}.get(kind, 0) + (kind == "R") / 2


def _product(a: str, b: str, how: str, left: Node, right: Node) -> Outcome:
    if a in "NS" and b in "NS":
        touching = (args_of(left, "*") or (left,))[-1], (args_of(right, "*") or (right,))[0]
        pair = [each for each in touching if isinstance(each, Name)]
        is_dot = how == "cdot" and len(pair) == 2 and any(each.subscripts for each in pair)
        has_weights = any(each.name in WEIGHTS and not each.subscripts for each in pair)
        return max(a, b), 2 * (is_dot and (has_weights or pair[0].name == pair[1].name == "x"))
    if b in "NS":
        is_mapped = a == "M" and isinstance(right, Name) and right.name in (*WEIGHTS, "x")
        return a, 2 + _like_a_matrix(right) + 8 * is_mapped  # the w of Xw is hardly a number
    if a in "NS":
        return b, 0 if is_op(right, "ones", "identity") else _like_a_matrix(left)
    if a + b == "VV":
        return "S", 0 if how == "cdot" else 4 if is_op(right, "|") else 2
    return PRODUCTS.get(a + b, ("S", IMPOSSIBLE))


def _like_a_matrix(factor: Node) -> float:
    """A capital beside a vector is seldom a number."""
    return 2 * (isinstance(factor, Name) and factor.name[0].isupper() and not factor.subscripts[1:])


def _inner(a: str, b: str) -> Outcome:
    return "S", IMPOSSIBLE if a != b else 4 * (a == "S")


def _quotient(a: str, b: str) -> Outcome:
    if b in "NS":
        return (max(a, b) if a in "NS" else a), 0
    return b, 3 if a in ("N", "S", b) else IMPOSSIBLE


def _derivative(of: str, by: str) -> Outcome:
    return (by, 0) if of in "NS" else (of, 1) if by in "NS" else ("M", 2)


def _of_array(node: Op, kind: str) -> Outcome:
    wanted = 8 * (kind in "NS")
    if node.name in ("T", "prime"):
        is_form = any(is_op(each, "T", "prime") for each in walk(node.args[0]))  # as (x^T y)^T
        return {"V": "R", "R": "V"}.get(kind, kind), 0 if is_form else wanted
    if node.name == "pick":
        left = {"V": 1, "R": 1, "M": 2}.get(kind, 0) - sum(not is_op(a, ":") for a in node.args[1:])
        return ("SVM"[left], left) if left >= 0 else ("S", IMPOSSIBLE)
    if node.name == "diag":
        return {"V": ("M", 0), "M": ("V", 1)}.get(kind, ("S", IMPOSSIBLE))
    if node.name == "|" and len(node.args) == 1:
        return kind, 1 * (kind not in "NS")
    is_frobenius = any(getattr(label, "name", "") == "F" for label in node.args[1:])
    return "S", wanted + 3 * ((kind == "M") != (is_frobenius or node.name == "tr"))
