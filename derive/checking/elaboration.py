"""The forms that notes have and problems do not: derivatives, products."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from sympy import Add, S, Symbol, exp

from derive.algebra import (
    Apply,
    Entry,
    Index,
    Over,
    Relation,
    Sum,
    assignment,
    derivative,
    free_indices,
    reindex,
    substitute,
    total,
)
from derive.checking.expansion import Known
from derive.checking.reading import tensors
from derive.checking.reading.elaborate import COMPARISONS, Elaborator, Indices
from derive.checking.reading.tensors import Tensor
from derive.errors import InputError, ShapeError
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Number,
    Op,
    Piecewise,
    Reduce,
    is_op,
    plain_letter,
)

FAR = 10**6  # beyond any value on a random instance


@dataclass
class NotesElaborator(Elaborator):
    aliases: Mapping[str, Symbol] = field(default_factory=dict)  # other letters for one size
    loose: bool = False

    def compound(self, node: Node, indices: Indices) -> Tensor:
        if isinstance(node, Known):
            return Tensor(node.value)
        if isinstance(node, Derivative):
            return self.derivative(node, indices)
        if isinstance(node, Reduce) and node.name == "prod":
            logs = replace(node, name="sum", body=Op(node.span, "ln", (node.body,)))
            return Tensor(exp(self.scalar(logs, indices)))
        if isinstance(node, Reduce) and node.name in ("min", "max") and node.conditions:
            far = Number(node.span, S(FAR if node.name == "min" else -FAR))
            tests = Op(node.span, "and", node.conditions), Op(node.span, "and")
            body = Piecewise(node.span, (node.body, far), tests)
            return self.reduction(replace(node, conditions=(), body=body), indices)
        return super().compound(node, indices)

    def name(self, node: Name, indices: Indices) -> Tensor:
        if node.name in self.aliases and node.name not in indices:
            return Tensor(self.aliases[node.name])
        return super().name(node, indices)

    def derivative(self, node: Derivative, indices: Indices) -> Tensor:
        body, by = self.tensor(node.body, indices), self.tensor(node.by[0], indices)
        axes = (*by.axes, *body.axes) if self.loose else (*body.axes, *by.axes)
        if len(axes) > 2:
            raise InputError("a derivative with more than two axes is not supported", node.span)
        if self.sizes.settled is None:
            return Tensor(Apply("d", (body.body, by.body)), axes)
        try:
            if isinstance(by.body, Sum):  # by one fixed entry, as in d/dw_1
                (target,) = [f for f in by.body.body.args if isinstance(f, Entry)]
                slope = derivative(body.body, target) * by.body.body / target
                return Tensor(total(slope, *by.body.indices), axes)
            if isinstance(by.body, Index) or not isinstance(by.body, Symbol | Entry):
                raise ValueError
            return Tensor(derivative(body.body, by.body), axes, body.row and not by.axes)
        except (NotImplementedError, ValueError):
            raise InputError("this derivative is not supported", node.span) from None

    def operator(self, node: Op, indices: Indices) -> Tensor:
        if node.name == "at":
            slope, target, value = (self.tensor(arg, indices) for arg in node.args)
            pair = [replace(each, row=False) for each in (target, value)]
            if len(target.axes) != len(value.axes):
                raise InputError("the shape of this variable is unclear", node.span)
            put = tensors.entrywise(lambda _, v: v, pair, self.sizes, node.span).body
            if self.sizes.settled is None:
                return slope
            return replace(slope, body=substitute(slope.body, assignment(target.body, put)))
        if node.name == "+" and self.loose:
            parts = [replace(self.tensor(arg, indices), row=False) for arg in node.args]
            return tensors.entrywise(Add, parts, self.sizes, node.span)
        if node.name == "^" and plain_letter(node.args[1]) in indices:
            raise InputError("this superscript may be an index or a power", node.span)
        return super().operator(node, indices)

    def of_arrays(self, node: Op, parts: list[Tensor]) -> Tensor:
        if self.loose and node.name in ("*", "cdot", "times"):
            vectors = [k for k, part in enumerate(parts) if part.axes]
            if [parts[k].kind for k in vectors] in (["V", "R"], ["R", "R"]):
                parts = [replace(part, row=False) for part in parts]
        return super().of_arrays(node, parts)

    def relations(self, chain: Node, indices: Indices) -> list[Relation]:
        if not isinstance(chain, Chain) or not set(chain.ops) <= set(COMPARISONS):
            return super().relations(chain, indices)
        found = []
        for left, op, right in chain.links():
            sides = [replace(self.tensor(side, indices), row=False) for side in (left, right)]
            if op[:4] in ("succ", "prec") and any(side.kind == "M" for side in sides):
                raise InputError("an order between matrices is not supported", chain.span)
            if isinstance(left, Derivative | Name) or is_op(left, "at"):
                sides[0] = self.as_entry(sides[0], sides[1], left, indices)
            span = left.span.to(right.span)
            if op == "=" and bool(sides[0].axes) != bool(sides[1].axes):
                self.require_constant(min(sides, key=lambda side: len(side.axes)), sides, left)
            widest = tensors.entrywise(lambda *_: Symbol("_"), sides, self.sizes, span)
            one, other = (side.along(*widest.axes) for side in sides)
            order = (*indices.values(), *widest.axes)
            found.append(Relation(one, COMPARISONS[op], other, order, span))
        return found

    def require_constant(self, number: Tensor, sides: list[Tensor], node: Node) -> None:
        """x = 0 and alpha = C speak of every entry, but a vector is no inner product."""
        if number.body.has(Over):
            nouns = " and ".join(side.noun for side in sides)
            raise ShapeError(f"shape mismatch: the two sides are {nouns}", node.span)

    def as_entry(self, whole: Tensor, other: Tensor, node: Node, indices: Indices) -> Tensor:
        """In dL/dxi = C - alpha_i, the left side means its i-th entry."""
        own = free_indices(whole.body)
        spare = [i for i in free_indices(other.body) if i in indices.values() and i not in own]
        if len(whole.axes) != 1 or other.axes or len(spare) != 1:
            return whole
        self.sizes.same(whole.axes[0].range, spare[0].range, node.span, "the two sides")
        return Tensor(reindex(whole.body, {whole.axes[0]: spare[0]}))
