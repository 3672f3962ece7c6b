"""From syntax with resolved names to index expressions."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import sympy
from sympy import Add, Expr, Mul, S, Symbol, exp, log, sqrt

from derive import limits
from derive.algebra import (
    Abs,
    Apply,
    Cases,
    Condition,
    Delta,
    Huber,
    Index,
    Max,
    MaxOver,
    Over,
    Range,
    Relation,
    Sign,
    entry,
    free_indices,
    fresh_index,
    positive_part,
    symbols,
    total,
)
from derive.checking.reading import tensors
from derive.checking.reading.sizes import Sizes
from derive.checking.reading.tensors import Tensor
from derive.errors import InputError, LimitError, Notice, ShapeError, Span
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Number,
    Op,
    Optimum,
    Piecewise,
    Quantifier,
    Reduce,
    Unreadable,
    args_of,
    is_op,
    plain_letter,
)

Indices = Mapping[str, Index]
COMPARISONS = {"succeq": ">=", "preceq": "<=", "succ": ">", "prec": "<"} | {
    op: op for op in ("=", "!=", "<", "<=", ">", ">=")
}
ENTRYWISE: dict[str, Callable[..., Expr]] = {
    "+": Add,
    "neg": lambda u: -u,
    "odot": Mul,
    "/": lambda u, v: u / v,
    "log": lambda u, base=S.Exp1: log(u) / log(base),
    "ln": log,
    "exp": exp,
    "sqrt": sqrt,
    "abs": Abs,
    "sign": Sign,
    "pos": positive_part,
    "hinge": lambda u: positive_part(1 - u),
    "softplus": lambda u: log(1 + exp(u)),
    "sigmoid": lambda u: 1 / (1 + exp(-u)),
    "huber": lambda u, width=S.One: Huber(u, width),
    "max": Max,
    "min": lambda *parts: -Max(*(-part for part in parts)),
    "sin": sympy.sin,
    "cos": sympy.cos,
    "tanh": sympy.tanh,
}
WITH_SECOND_ARGUMENT = ("+", "odot", "/", "log", "huber", "max", "min")


@dataclass
class Elaborator:
    """Run it over the same nodes twice: before `sizes` is settled, and after."""

    ranks: Mapping[str, int]
    sizes: Sizes
    places: list[tuple[Expr, Span]] = field(default_factory=list)
    orders: list[tuple[frozenset[Symbol], ...]] = field(default_factory=list)  # of typed sums
    letters: list[Index] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)

    def tensor(self, node: Node, indices: Indices) -> Tensor:
        result = self.compound(node, indices)
        if isinstance(node, Op | Reduce | Piecewise):
            self.places.append((result.body, node.span))
            if result.body.is_number and not (result.body.is_finite and result.body.is_real):
                raise InputError("this is no finite real number", node.span)
        return result

    def scalar(self, node: Node, indices: Indices) -> Expr:
        result = self.tensor(node, indices)
        if result.axes:
            hint = "For the size of a vector, write \\|w\\|_1, \\|w\\|_2 or \\|w\\|^2."
            raise ShapeError(
                f"shape mismatch: this is {result.noun}, not a number", node.span, hint
            )
        return result.body

    def compound(self, node: Node, indices: Indices) -> Tensor:
        if isinstance(node, Number):
            return Tensor(node.value)
        if isinstance(node, Name):
            return self.name(node, indices)
        if isinstance(node, Op):
            return self.operator(node, indices)
        if isinstance(node, Reduce):
            return self.reduction(node, indices)
        if isinstance(node, Piecewise):
            tests = [
                [c for t in each.args for c in self.conditions(t, indices)]
                for each in node.conditions
            ]
            values = [self.scalar(value, indices) for value in node.values]
            return Tensor(
                Cases(*((value, *when) for value, when in zip(values, tests, strict=True)))
            )
        if isinstance(node, Optimum) and not node.under and node.name in ("min", "max"):
            inside = self.tensor(node.body, indices)
            if inside.axes:
                return Tensor(_extreme(node.name, inside.body, inside.axes))
        if isinstance(node, Unreadable):
            raise node.error
        kinds = {Optimum: "an inner minimum or maximum", Chain: "a relation"}
        raise InputError(f"{kinds.get(type(node), 'this')} is not supported here", node.span)

    def name(self, node: Name, indices: Indices) -> Tensor:
        if plain_letter(node) in indices:
            return Tensor(indices[plain_letter(node)])
        rank = self.ranks.get(node.name, len(node.subscripts))
        if rank > limits.AXES:
            raise LimitError(f"{node.name} is past the limit of {limits.AXES} axes", node.span)
        axes = tuple(fresh_index(self.sizes.axis(node.name, k)) for k in range(rank))
        return self.pick(
            Tensor(entry(Symbol(node.name), *axes), axes), node, node.subscripts, indices
        )

    def pick(
        self, whole: Tensor, node: Node, subscripts: Sequence[Node], indices: Indices
    ) -> Tensor:
        if len(subscripts) > len(whole.axes):
            raise ShapeError(f"shape mismatch: too many subscripts for {whole.noun}", node.span)
        result = whole
        for axis, part in zip(whole.axes, subscripts, strict=False):
            if not is_op(part, ":"):
                result = tensors.picked(
                    result, axis, self.scalar(part, indices), self.sizes, node.span
                )
        if len(result.axes) > 2:
            raise ShapeError("shape mismatch: this array needs more subscripts", node.span)
        return result

    def operator(self, node: Op, indices: Indices) -> Tensor:
        name, sizes, span = node.name, self.sizes, node.span
        if name in ("|", "||") or (name == "^" and len(args_of(node.args[0], "|")) == 1):
            return self.bars(node, indices)
        if name == "pick":
            return self.pick(self.tensor(node.args[0], indices), node, node.args[1:], indices)
        if name in ("ones", "identity"):
            k = fresh_index(sizes.unknown())
            ones = Tensor(S.One, (k,))
            return ones if name == "ones" else tensors.diagonal(ones, sizes, span)
        parts = [self.tensor(arg, indices) for arg in node.args[name == "call" :]]
        if name == "call" and isinstance(node.args[0], Name):
            operands = [Over(part.body, *part.axes) if part.axes else part.body for part in parts]
            return Tensor(Apply(node.args[0].name, tuple(operands)))
        if name == "+":
            terms = (term for part in parts for term in Add.make_args(part.body))
            self.orders.append(tuple(map(symbols, terms)))
        if name in ENTRYWISE and (len(parts) == 1 or name in WITH_SECOND_ARGUMENT):
            if name == "/" and (parts[1].kind == "M" or parts[1].body == 0):
                raise InputError("cannot divide by this", node.args[1].span)
            return tensors.entrywise(
                ENTRYWISE[name], parts[: None if name != "log" else 2], sizes, span
            )
        return self.of_arrays(node, parts)

    def of_arrays(self, node: Op, parts: list[Tensor]) -> Tensor:
        name, sizes, span = node.name, self.sizes, node.span
        if name in ("(", "[", "{") and len(parts) == 1:
            return parts[0]
        if name in ("*", "cdot", "times"):
            arrays = [part for part in parts if part.axes] or [Tensor(S.One)]
            whole = reduce(lambda a, b: tensors.product(a, b, sizes, span), arrays)
            return replace(whole, body=Mul(whole.body, *(p.body for p in parts if not p.axes)))
        if name == "T" or (name == "prime" and parts[0].axes):
            return parts[0].transposed()
        if name == "^":
            return tensors.power(parts[0], parts[1], sizes, span)
        if name == "inner" and len(parts[0].axes) == len(parts[1].axes):
            columns = [replace(part, row=False) for part in parts]
            return tensors.summed(tensors.entrywise(Mul, columns, sizes, span))
        if name == "inner":
            raise ShapeError(f"shape mismatch: {parts[0].noun} with {parts[1].noun}", span)
        if name == "delta":
            one, other = (part.body for part in parts)
            if isinstance(one, Index) and isinstance(other, Index) and sizes.settled is None:
                sizes.same(one.range, other.range, span, "")
            return Tensor(Delta(one, other))
        if name in ("diag", "tr") and len(parts) == 1:
            if name == "tr":
                tensors.square_axes(parts[0], sizes, span)
            result = tensors.diagonal(parts[0], sizes, span)
            return tensors.summed(result) if name == "tr" else result
        if name == "logsumexp":
            return Tensor(log(Add(*(total(exp(part.body), *part.axes) for part in parts))))
        raise _unsupported(node)

    def bars(self, node: Op, indices: Indices) -> Tensor:
        if node.name == "^":
            (inside,) = args_of(node.args[0], "|")
            value, exponent = self.tensor(inside, indices), self.tensor(node.args[1], indices)
            if value.axes:
                self.warnings.append(Notice("these bars are read as the 2-norm", node.span))
            length = Tensor(tensors.norm(value, "2", node.span))
            return tensors.power(length, exponent, self.sizes, node.span)
        value = self.tensor(node.args[0], indices)
        if node.name == "|" and len(node.args) == 1:
            return replace(value, body=Abs(value.body))
        which = _which_norm(node.args[1]) if node.args[1:] else ""
        if value.kind == "M" and which == "2":
            hint = "Write \\|W\\|_F for the root of the sum of squares."
            raise InputError("the spectral norm of a matrix is not supported", node.span, hint)
        if value.kind == "M" and which != "F":
            self.warnings.append(
                Notice("this norm is taken over all entries of the matrix", node.span)
            )
        return Tensor(tensors.norm(value, which or "2", node.span))

    def index(
        self, letter: str, stated: Quantifier | None, indices: Indices
    ) -> tuple[Index, list[Condition]]:
        """An index, and the conditions that stand for ends which depend on other indices."""
        ends = (
            [end and self.scalar(end, indices) for end in (stated.first, stated.last)]
            if stated
            else [None] * 2
        )
        first, last = (None if end is None or free_indices(end) else end for end in ends)
        for end in first, last:
            if stated and end is not None and not _is_size(end):
                raise InputError("an end of a range must be a size or a whole number", stated.span)
        whole = (
            self.sizes.unknown(letter)
            if last is None
            else Range(S.One if first is None else first, last)
        )
        if stated and last is not None and (whole.last - whole.first).is_negative:
            raise InputError("this range is empty: it ends before it starts", stated.span)
        index = Index(letter, whole) if letter not in indices else fresh_index(whole, letter)
        self.letters.append(index)
        loose = [(op, end) for op, end in zip((">=", "<="), ends, strict=True) if end is not None]
        return index, [
            Condition(index, op, end) for op, end in loose if end not in (whole.first, whole.last)
        ]

    def reduction(self, node: Reduce, indices: Indices) -> Tensor:
        bound, tests = [], []
        if any("in" in chain.ops for chain in node.conditions):
            raise InputError("a sum over this set is not supported", node.conditions[0].span)
        for quantifier in node.over:
            for letter in quantifier.letters:
                index, conditions = self.index(letter, quantifier, indices)
                index = index.fresh()
                indices = {**indices, letter: index}
                bound.append(index)
                tests += [Condition(index, test.op, test.right) for test in conditions]
        tests += [test for chain in node.conditions for test in self.conditions(chain, indices)]
        for test in tests if self.sizes.settled is None else ():  # compared indices run alike
            for one, other in itertools.pairwise(free_indices(test)):
                self.sizes.same(one.range, other.range, node.span, "")
        inside = self.tensor(node.body, indices)
        if node.name == "sum" and not bound and inside.axes:
            return tensors.summed(inside)
        if not bound:
            raise InputError("this sum has no index", node.span)
        if node.name == "array":
            return Tensor(inside.body, (*bound, *inside.axes))
        if node.name == "sum":
            return replace(inside, body=total(Mul(inside.body, *map(_indicator, tests)), *bound))
        if node.name == "prod" or tests:
            what = "a product over an index" if node.name == "prod" else "a maximum over a subset"
            raise InputError(f"{what} is not supported", node.span)
        return replace(inside, body=_extreme(node.name, inside.body, bound))

    def conditions(self, chain: Node, indices: Indices) -> list[Condition]:
        return [Condition(r.left, r.op, r.right) for r in self.relations(chain, indices)]

    def relations(self, chain: Node, indices: Indices) -> list[Relation]:
        if not isinstance(chain, Chain) or not set(chain.ops) <= set(COMPARISONS):
            raise InputError("an equation or an inequality is expected here", chain.span)
        found = []
        for left, op, right in chain.links():
            sides = [replace(self.tensor(side, indices), row=False) for side in (left, right)]
            span = left.span.to(right.span)
            if op[:4] in ("succ", "prec") and any(side.kind == "M" for side in sides):
                raise InputError("a semidefinite constraint is not supported", span)
            pair: Any = tensors.entrywise(sympy.Tuple, sides, self.sizes, span)
            order = (*indices.values(), *pair.axes)
            found.append(Relation(pair.body[0], COMPARISONS[op], pair.body[1], order, span))
        return found


def _is_size(end: Expr) -> bool:
    terms = (term.as_coeff_Mul() for term in Add.make_args(end))
    return all(
        k.is_Integer and abs(k) < 10**9 and (rest == 1 or rest.is_Symbol) for k, rest in terms
    )


def _extreme(name: str, body: Expr, indices: Sequence[Index]) -> Expr:
    sign = 1 if name == "max" else -1
    return sign * MaxOver(Over(sign * body, *indices))


def _indicator(test: Condition) -> Expr:
    if test.op == "!=" and isinstance(test.left, Index) and isinstance(test.right, Index):
        return 1 - Delta(test.left, test.right)
    return Cases((1, test), (0,))


def _which_norm(node: Node) -> str:
    if isinstance(node, Name) and node.spelling.font == "mathcal":
        return "2"  # of a Hilbert space
    if isinstance(node, Number):
        return str(node.value)
    if isinstance(node, Name) and node.name.startswith(("ell_", "l_", "L_")):
        return node.spelling.label
    return node.name if isinstance(node, Name | Op) else "?"


def _unsupported(node: Op) -> InputError:
    if node.name == "prime":
        hint = "If the prime is part of a name, list that symbol under \\min or declare it."
        return InputError("a prime on a number is neither a transpose nor known", node.span, hint)
    if node.name.isalpha() and node.args and node.name != "pm":
        return InputError(f"the function {node.name} has no atom: it is not supported", node.span)
    what = {"...": "a sum with dots", "infty": "infinity", "pm": "±"}.get(node.name, "this")
    hint = "Write it with \\sum." if node.name == "..." else ""
    return InputError(f"{what} is not supported here", node.span, hint)
