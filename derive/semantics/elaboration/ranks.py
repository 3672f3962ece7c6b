"""Which symbols are numbers, vectors or matrices, where the text does not declare it.

Every reading is followed through the formulas at once. Conventions give each a cost,
and the cheapest wins. A value's kind is N (a literal), S, V, R (a row) or M.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from derive import limits
from derive.errors import LimitError
from derive.semantics.elaboration import spectra
from derive.semantics.patterns.matrices import grid_of
from derive.semantics.patterns.usage import only_added, sums_in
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
PARTS = (":", "slice", "subset")  # subscripts that leave their axis
Outcome = tuple[str, float]


@dataclass(frozen=True)
class _Reading:
    cost: float
    ranks: Mapping[str, int]
    stack: str = ""
    doubts: frozenset[str] = frozenset()


def shown(name: Name) -> int:
    """The number of axes that the name's subscripts index."""
    return sum(not is_op(part, *PARTS) for part in name.subscripts)


def infer_ranks(
    scalars: Sequence[Node],
    others: Sequence[Node],
    known: Mapping[str, int],
    variables: Collection[str] = (),
    likely: Mapping[str, int] = {},
) -> tuple[dict[str, int], frozenset[str]]:
    """The number of axes of each symbol, and the symbols for which another was nearly as good.

    `likely` holds what words or a strict bound suggest, which the formulas may overrule.
    """
    search = _Search([*scalars, *others], known, variables, likely)
    for node in (*scalars, *others):
        search.visit(node)
        search.apply(1, _as_scalar if any(node is each for each in scalars) else lambda _: ("", 0))
    best = search.beam[0]
    return {**known, **best.ranks}, best.doubts


class _Search:
    def __init__(
        self,
        nodes: list[Node],
        known: Mapping[str, int],
        variables: Collection[str],
        likely: Mapping[str, int],
    ) -> None:
        self.known, self.variables = known, variables
        self.likely = dict.fromkeys(_offsets(nodes, variables), 0) | dict(likely)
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
        if is_capital and not least and name in self.variables:
            costs[0] = 1
        if any(use.spelling.font in BOLD for use in deepest):
            costs = [0.25 if least else 3, *([1, 0] if is_capital else [0, 3])]
        elif name in self.likely:
            costs = [0.0 if least + more == self.likely[name] else 5.0 for more in range(3)]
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
        elif isinstance(node, Derivative) and node.by:
            self.fold((node.body, *node.by * node.order), lambda _: _derivative)
        elif isinstance(node, Reduce | Optimum):
            tests = node.conditions if isinstance(node, Reduce) else ()
            for condition in (test for test in tests if test.ops[-1] not in ("in", "notin")):
                self.visit(condition)
                self.apply(1, _as_scalar)
            self.visit(node.body)
            if isinstance(node, Reduce) and node.name == "array":
                count = len(node.over[0].letters)
                self.apply(1, lambda kind: ("SVMM"[count + (kind not in "NS")], 0))
            if isinstance(node, Optimum):
                self.apply(1, lambda kind: ("S", 0 if (kind in "NS") == bool(node.under) else 2))
                for variable in names_in(*node.under)[: node.name.startswith("arg")]:
                    self.visit(variable)
                    self.apply(2, lambda _, kind: (kind, 0))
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
            self.fold(args, lambda k: lambda a, b: self.product(a, b, name, args[k - 1], args[k]))
        elif name in ("ones", "identity", "delta", "indicator"):
            self.apply(0, lambda: ({"ones": "V", "identity": "M"}.get(name, "S"), 0))
        elif name in ("call", "member"):
            self.apply(0, lambda: ("S", 0))
            for argument in args[1:]:
                self.visit(argument)
                self.apply(2, lambda _, kind: ("S", 2 if kind == "S" else 0))
        elif name == "blocks":
            cells = list(itertools.chain(*grid_of(args[0])))
            for cell in cells:
                self.visit(cell)
            self.apply(len(cells), _of_blocks)
        elif name in spectra.FUNCTIONS:
            self.visit(args[0])
            self.apply(1, lambda kind: ("S", 0 if kind == "M" else 20))
        elif name == "matrix" or (name in ("(", "[") and args[1:]):
            grid = grid_of(node)
            for cell in itertools.chain(*grid):
                self.visit(cell)
                self.apply(1, _as_scalar)
            kind = "V" if name != "matrix" or not grid[0][1:] else "M" if grid[1:] else "R"
            self.apply(0, lambda: (kind, 0))
        elif name in ("det", "lambda_min", "lambda_max", "Var", "Cov"):
            self.fold(args, lambda _: _alike)
            is_moment = name in ("Var", "Cov")
            self.apply(
                1,
                lambda k: (
                    "M" if is_moment and k == "V" else "S",
                    0 if k == "M" or is_moment else 8,
                ),
            )
        elif name in ("turned", "length"):
            turned = {"V": "R", "R": "V", "M": "M"} if name == "turned" else {}
            self.visit(args[0])
            self.apply(1, lambda kind: (turned.get(kind, "S"), 0))
        elif name == "^" and len(args_of(args[0], "|")) == 1:  # |w|^2
            self.visit(args_of(args[0], "|")[0])
            self.apply(1, lambda kind: ("S", 0 if kind in "NS" else 1))
        elif name in ("|", "||", "pick", "T", "prime", "tr", "diag", "logsumexp"):
            self.visit(args[0])
            self.apply(1, lambda kind: _of_array(node, kind))
        else:
            rule = {"inner": _inner, "/": _quotient, "^": _quotient}.get(name, _alike)
            self.fold(args, lambda _: rule)
            if name not in ("+", "neg", "(", "[", "{", "/", "odot", "and"):  # entry by entry
                self.apply(1, lambda kind: (kind, 1 if kind in "VR" else 0))

    def product(self, a: str, b: str, how: str, left: Node, right: Node) -> Outcome:
        touching = (args_of(left, "*") or (left,))[-1], (args_of(right, "*") or (right,))[0]
        pair = [each for each in touching if isinstance(each, Name)]
        whole = [each for each in pair if each.name in self.variables and not each.subscripts]
        if a in "NS" and b in "NS":
            is_dot = how == "cdot" and len(pair) == 2 and any(each.subscripts for each in pair)
            is_dot = is_dot and bool(whole or pair[0].name == pair[1].name)
            cost = _like_a_matrix(left) if right in whole else 0
            return max(a, b), cost + 2 if is_dot else cost
        if b in "NS":  # the w of Xw is hardly a number
            follows_a_matrix = right in whole and (a == "M" or _like_a_matrix(left))
            return a, _like_a_matrix(right) + (10 if follows_a_matrix else 2)
        if a in "NS":
            return b, 0 if is_op(right, "ones", "identity") else _like_a_matrix(left)
        if a + b == "VV":
            return "S", 0 if how == "cdot" else 8 if is_op(right, "|") else 2
        return PRODUCTS.get(a + b, ("S", IMPOSSIBLE))


def _offsets(nodes: Sequence[Node], variables: Collection[str]) -> set[str]:
    """The variables that are only added, to a product with another one, and have no bound."""
    chains = (each for node in nodes for each in walk(node) if isinstance(each, Chain))
    alone = {part.name for chain in chains for part in chain.parts if isinstance(part, Name)}
    beside = {
        term.name
        for terms in sums_in(nodes)
        if any(
            name.name in variables
            for t in terms
            if is_op(t, "*", "cdot", "inner")
            for name in names_in(t)
        )
        for term in terms
        if isinstance(term, Name)
    }
    return only_added(nodes) & set(variables) & beside - alone


def _as_scalar(kind: str) -> Outcome:
    return "", 0 if kind in "NS" else 4


def _alike(*kinds: str) -> Outcome:
    arrays = set(kinds) - {"N", "S"}
    if len(arrays) > 1:
        return kinds[0], IMPOSSIBLE
    kind = reduce(max, arrays) if arrays else max(kinds)
    broadcast = {"V": 2, "R": 4, "M": 4}.get(kind, 0) if "S" in kinds else 0
    return kind, broadcast + 0.5 if kind == "R" else broadcast


def _of_blocks(*kinds: str) -> Outcome:
    """Those on the diagonal are numbers or matrices, and decide what the others are."""
    count = math.isqrt(len(kinds))
    wide = [kind == "M" for kind in kinds[:: count + 1]]
    wanted = ("SRVM"[2 * rows + columns] for rows in wide for columns in wide)
    return "M", 10 * sum(kind not in ("N", each) for kind, each in zip(kinds, wanted, strict=False))


def _like_a_matrix(factor: Node) -> float:
    """A capital beside a vector is seldom a number."""
    is_capital = isinstance(factor, Name) and factor.name[0].isupper() and not factor.subscripts[1:]
    return 2 if is_capital else 0


def _inner(a: str, b: str) -> Outcome:
    return "S", IMPOSSIBLE if a != b else 4 if a == "S" else 0


def _quotient(a: str, b: str) -> Outcome:
    if b in "NS":
        return (max(a, b) if a in "NS" else a), 0
    return b, 3 if a in ("N", "S", b) else IMPOSSIBLE


def _derivative(of: str, by: str) -> Outcome:
    return (by, 0) if of in "NS" else (of, 1) if by in "NS" else ("M", 2)


def _of_array(node: Op, kind: str) -> Outcome:
    wanted = 8 if kind in "NS" else 0
    if node.name in ("T", "prime"):
        is_form = any(is_op(each, "T", "prime") for each in walk(node.args[0]))  # as (x^T y)^T
        return {"V": "R", "R": "V"}.get(kind, kind), 0 if is_form else wanted
    if node.name == "pick":
        left = {"V": 1, "R": 1, "M": 2}.get(kind, 0) - sum(
            not is_op(a, *PARTS) for a in node.args[1:]
        )
        return ("SVM"[left], left) if left >= 0 else ("S", IMPOSSIBLE)
    if node.name == "diag":
        return {"V": ("M", 0), "M": ("V", 1)}.get(kind, ("S", IMPOSSIBLE))
    if node.name == "|" and len(node.args) == 1:
        return kind.replace("M", "S"), 0 if kind in "NS" else 1
    of_matrix = any(getattr(label, "name", "") in ("F", "star") for label in node.args[1:])
    return "S", wanted if (kind == "M") == (of_matrix or node.name == "tr") else wanted + 3
