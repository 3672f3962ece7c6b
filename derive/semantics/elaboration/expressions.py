"""From syntax with resolved names to index expressions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import sympy
from sympy import Add, Expr, Mul, S, Symbol, exp, log, sqrt

from derive import messages
from derive.algebra import (
    Abs,
    Apply,
    Cases,
    ConeIndicator,
    Delta,
    Entry,
    Huber,
    Index,
    Indicator,
    Max,
    Over,
    Product,
    Relation,
    Sign,
    SpectralNorm,
    fresh_index,
    positive_part,
    symbols,
    total,
)
from derive.errors import InputError, Notice, ShapeError, Span
from derive.semantics.elaboration import spectra, tensors
from derive.semantics.elaboration.indexing import Indexer, Indices
from derive.semantics.elaboration.masks import largest, summed_where
from derive.semantics.elaboration.tensors import Tensor
from derive.semantics.patterns.matrices import grid_of
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Number,
    Op,
    Optimum,
    Piecewise,
    Reduce,
    Unreadable,
    args_of,
    is_op,
    names_in,
    plain_letter,
)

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
class Elaborator(Indexer):
    """Run it over the same nodes twice: before `sizes` is settled, and after."""

    places: list[tuple[Expr, Span]] = field(default_factory=list)
    orders: list[tuple[frozenset[Symbol], ...]] = field(default_factory=list)  # of typed sums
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
                return Tensor(_extreme(node.name, inside.body, inside.axes, S.One, node.span))
        if isinstance(node, Unreadable):
            raise node.error
        kinds = {Optimum: "an inner minimum or maximum", Chain: "a relation"}
        raise InputError(f"{kinds.get(type(node), 'this')} is not supported here", node.span)

    def operator(self, node: Op, indices: Indices) -> Tensor:
        name, sizes, span = node.name, self.sizes, node.span
        if name in ("|", "||", "length") or (name == "^" and len(args_of(node.args[0], "|")) == 1):
            return self.bars(node, indices)
        if name == "pick":
            return self.pick(self.tensor(node.args[0], indices), node, node.args[1:], indices)
        if name in ("ones", "identity"):
            k = fresh_index(sizes.unknown())
            ones = Tensor(S.One, (k,))
            return ones if name == "ones" else tensors.diagonal(ones, sizes, span)
        if name == "indicator":
            return Tensor(Mul(*(self.holds(test, indices) for test in node.args)))
        if name in ("call", "member") and isinstance(head := node.args[0], Name):
            parts = [self.tensor(arg, indices) for arg in (*head.subscripts, *node.args[1:])]
            operands = [Over(part.body, *part.axes) if part.axes else part.body for part in parts]
            member = ConeIndicator if head.name in self.known.cones else Indicator
            return Tensor((Apply if name == "call" else member)(head.name, tuple(operands)))
        if name == "matrix" or (name in ("(", "[") and node.args[1:]):
            cells = [[self.tensor(cell, indices) for cell in row] for row in grid_of(node)]
            array = tensors.written_out(cells, span)
            return array if name == "matrix" else array.transposed()
        if name == "^" and (product := _product_in(node.args[0])):
            inner, bound, mask = self.bind(product, indices)
            if mask == 1 or sizes.settled is None:
                whole = Tensor(Product(Over(self.scalar(product.body, inner), *bound)))
                return tensors.power(whole, self.tensor(node.args[1], indices), sizes, span)
        parts = [self.tensor(arg, indices) for arg in node.args]
        if name in ("log", "ln") and parts[0].kind == "M" and isinstance(parts[0].body, Abs):
            self.warnings.append(Notice(messages.message("reading.bars", "determinant"), span))
            return spectra.of_matrix(
                "logdet", replace(parts[0], body=parts[0].body.args[0]), sizes, span
            )
        if name in spectra.FUNCTIONS and len(parts) == 1:
            return spectra.of_matrix(name, parts[0], sizes, span)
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
            if [part.kind for part in arrays] == ["R", "M", "V"]:
                arrays[1:] = [tensors.product(arrays[1], arrays[2], sizes, span)]
            whole = reduce(lambda a, b: tensors.product(a, b, sizes, span), arrays)
            return replace(whole, body=Mul(whole.body, *(p.body for p in parts if not p.axes)))
        if name in ("T", "turned") or (name == "prime" and parts[0].axes):
            return parts[0].transposed()
        if name == "^":
            if isinstance(parts[0].body, SpectralNorm):
                message = messages.message("reading.bars", "spectral")
                self.warnings.append(Notice(message, span))
            spectra.hint_size(parts[0].body, parts[1].body, sizes)
            return tensors.power(parts[0], parts[1], sizes, span)
        if name == "inner" and len(parts[0].axes) == len(parts[1].axes):
            columns = [replace(part, row=False) for part in parts]
            return tensors.summed(tensors.entrywise(Mul, columns, sizes, span))
        if name == "inner":
            raise ShapeError(f"shape mismatch: {parts[0].noun} with {parts[1].noun}", span)
        if name == "delta":
            one, other = (part.body for part in parts)
            self.compare(one, other)
            for index, side in (one, other), (other, one):
                if isinstance(index, Index) and isinstance(side, Entry):
                    self.targets[side.base.name] = index.range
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
                self.warnings.append(Notice(messages.message("reading.bars", "norm"), node.span))
            length = Tensor(tensors.norm(value, "2", node.span))
            return tensors.power(length, exponent, self.sizes, node.span)
        inside = node.args[0]
        is_named = isinstance((args_of(inside, "call", "*") or (inside,))[0], Name)
        if node.name == "|" and is_named and names_in(inside)[0].name in self.known.sets:
            return Tensor(self.cardinality(inside, indices))
        value = self.tensor(inside, indices)
        if node.name == "|" and len(node.args) == 1:
            return replace(value, body=Abs(value.body))
        which = _which_norm(node.args[1]) if node.args[1:] else ""
        if value.kind == "M" and which in spectra.NORMS:
            return Tensor(spectra.NORMS[which](Over(value.body, *value.axes)))
        if value.kind == "M" and which != "F":
            self.warnings.append(Notice(messages.message("reading.bars", "entries"), node.span))
        if which not in ("", "0", "1", "2", "infty", "F") and _is_exponent(node.args[1]):
            return Tensor(tensors.p_norm(value, self.scalar(node.args[1], indices), node.span))
        return Tensor(tensors.norm(value, which or "2", node.span))

    def reduction(self, node: Reduce, indices: Indices) -> Tensor:
        indices, bound, mask = self.bind(node, indices)
        inside = self.tensor(node.body, indices)
        if node.name == "sum" and not bound and inside.axes:
            return tensors.summed(inside)
        if not bound:
            raise InputError("this sum has no index", node.span)
        if node.name == "array":
            return Tensor(inside.body, (*bound, *inside.axes))
        if node.name == "sum":
            return replace(inside, body=summed_where(inside.body, mask, bound))
        if node.name == "prod":
            hint = "To maximise a product, maximise its n-th root or the sum of the logarithms."
            raise InputError("a product over an index is not supported", node.span, hint)
        mask = S.One if self.sizes.settled is None else mask
        return replace(inside, body=_extreme(node.name, inside.body, bound, mask, node.span))

    def statement(self, node: Reduce) -> list[tuple[Relation, Expr]]:
        """The relations under a "for all", each with the mask of the indices that it is for."""
        indices, _, mask = self.bind(node, {})
        return [(relation, mask) for relation in self.relations(node.body, indices)]

    def relations(self, chain: Node, indices: Indices) -> list[Relation]:
        if not isinstance(chain, Chain) or not set(chain.ops) <= set(COMPARISONS):
            raise InputError("an equation or an inequality is expected here", chain.span)
        found = []
        for left, op, right in chain.links():
            if is_op(left, "blocks"):
                grid = grid_of(*args_of(left, "blocks"))
                cells = [[self.tensor(cell, indices) for cell in row] for row in grid]
                matrix = spectra.in_blocks(cells, self.sizes, chain.span)
                return [Relation(matrix, COMPARISONS[op], S.Zero, (*indices.values(),), chain.span)]
            sides = [replace(self.tensor(side, indices), row=False) for side in (left, right)]
            span = left.span.to(right.span)
            if op[:4] in ("succ", "prec") and any(side.kind == "M" for side in sides):
                large, small = sides if op[:4] == "succ" else sides[::-1]
                matrix = spectra.difference(large, small, self.sizes, span)
                found.append(
                    Relation(
                        matrix,
                        ">" + ("=" if op.endswith("eq") else ""),
                        S.Zero,
                        (*indices.values(),),
                        span,
                    )
                )
                continue
            pair: Any = tensors.entrywise(sympy.Tuple, sides, self.sizes, span)
            order = (*indices.values(), *pair.axes)
            found.append(Relation(pair.body[0], COMPARISONS[op], pair.body[1], order, span))
        return found


def _extreme(name: str, body: Expr, indices: Sequence[Index], mask: Expr, span: Span) -> Expr:
    sign = 1 if name == "max" else -1
    return sign * largest(sign * body, indices, mask, span)


def _product_in(node: Node) -> Reduce | None:
    inside = args_of(node, "(", "[")
    if len(inside) == 1:
        return _product_in(inside[0])
    return node if isinstance(node, Reduce) and node.name == "prod" else None


def _is_exponent(node: Node) -> bool:
    """Whether a norm's subscript is a number such as 3/2, p or p/(p - 1)."""
    if isinstance(node, Name):
        return node.name in ("p", "q", "r")
    return isinstance(node, Number) or is_op(node, "/")


def _which_norm(node: Node) -> str:
    if isinstance(node, Name) and node.spelling.font == "mathcal":
        return "2"  # of a Hilbert space
    if isinstance(node, Number):
        return str(node.value)
    if isinstance(node, Name) and node.name.startswith(("ell_", "l_", "L_")):
        return node.spelling.label
    if is_op(node, "*"):  # a word in italics, such as nuc
        return "".join(map(plain_letter, args_of(node, "*")))
    return node.name.replace("star", "*") if isinstance(node, Name | Op) else "?"


def _unsupported(node: Op) -> InputError:
    if node.name == "prime":
        hint = "If the prime is part of a name, list that symbol under \\min or declare it."
        return InputError("a prime on a number is neither a transpose nor known", node.span, hint)
    if node.name.isalpha() and node.args and node.name != "pm":
        return InputError(f"the function {node.name} has no atom: it is not supported", node.span)
    what = {"...": "a sum with dots", "infty": "infinity", "pm": "±"}.get(node.name, "this")
    hint = "Write it with \\sum." if node.name == "..." else ""
    return InputError(f"{what} is not supported here", node.span, hint)
