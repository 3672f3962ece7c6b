"""A relation for all values of its free indices: its sides, and how far it is from holding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from derive.evaluation import matrices
from derive.evaluation.arithmetic import aligned, entrywise
from derive.evaluation.compiler import Compiler, Rule
from derive.evaluation.conditions import SIGNS, STRICT, all_hold, is_cone
from derive.evaluation.faults import NotUnderstood, ShapeFault
from derive.evaluation.frames import Frame, Term
from derive.evaluation.indexing import Binder, Scope
from derive.semantics.notes.trees import shift_of, symbols_in
from derive.syntax.nodes import Chain, Name, Node, Op, Reduce, walk

MARGIN = 0.02  # by which a strict inequality is made to hold


@dataclass(frozen=True)
class Relation:
    sign: str
    left: Term
    right: Term
    binders: tuple[Binder, ...]
    conditions: Term | None

    def enter(self, frame: Frame) -> tuple[Frame, Any]:
        """The frame of all its indices, and where in it the relation is meant."""
        where: Any = np.ones((1, 1), bool)
        for binder in self.binders:
            frame, _, mask = binder.enter(frame)
            where = where if mask is None else where & mask
        return frame, where & self.conditions(frame) if self.conditions else where

    def gap(self, inner: Frame) -> Any:
        """Left minus right; for an inequality, with the sign by which it must not be positive."""
        found = self.left(inner) - self.right(inner)
        if is_cone(self.sign, self.left, self.right):
            found = matrices.eigenvalues(found)
        return SIGNS.get(self.sign, 1) * found

    def gaps(self, frame: Frame) -> Any:
        """All of them, along one axis after the batch axes of `frame`."""
        inner, where = self.enter(frame)
        found, count = self.gap(inner), len(self.binders)
        found = found if where.size == 1 and where.all() else np.where(where, found, 0)
        found = found.reshape(*[1] * (inner.depth + 2 - found.ndim), *found.shape)
        found = np.moveaxis(found, range(count), range(-1, -count - 1, -1))
        return found.reshape(*found.shape[: frame.depth], -1)

    def residuals(self, frame: Frame) -> Any:
        if self.sign not in SIGNS:
            return self.gaps(frame)
        return np.maximum(self.gaps(frame) + (MARGIN if self.sign in STRICT else 0), 0)


def side_by_side(parts: Sequence[Any]) -> Any:
    """Arrays that are joined along their last axis, whatever their batch axes."""
    lead = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
    return np.concatenate([np.broadcast_to(p, (*lead, p.shape[-1])) for p in parts], axis=-1)


def relation(compiler: Compiler, statement: Node, scope: Scope) -> Relation:
    """`statement` is one link, perhaps under a "forall" with its ranges."""
    ranged = statement if isinstance(statement, Reduce) else None
    link = ranged.body if ranged else statement
    if not isinstance(link, Chain):
        raise NotUnderstood(link)
    stated = {x: q for q in (ranged.over if ranged else ()) for x in q.letters}
    tests = [t for t in (ranged.conditions if ranged else ()) if _applies(t, link, compiler)]
    letters = [*link.indices, *(letter for test in tests for letter in test.indices)]
    letters += [n.name for n in symbols_in(*tests) if n.name in compiler.symbols.running]
    letters += [n.name for n in symbols_in(link) if n.name in stated and stated[n.name].last]
    binders = []
    for letter in dict.fromkeys(letters):
        is_running = letter in compiler.symbols.running or (
            letter in stated and stated[letter].last
        )
        if is_running and letter not in scope.indices:
            binders.append(
                _inside(compiler, compiler.binder(letter, stated.get(letter), scope), link)
            )
            scope = binders[-1].scope
    left, right = compiler.terms(link.parts, scope)
    is_spread = link.ops[0] in SIGNS or not symbols_in(link.parts[bool(left.axes)])
    if len(left.axes) != len(right.axes) and ((left.axes and right.axes) or not is_spread):
        raise ShapeFault
    for side in (left, right) if is_cone(link.ops[0], left, right) else ():
        matrices.square(compiler, side)
    conditions = all_hold(compiler, tests, scope) if tests else None
    return Relation(link.ops[0], *aligned(compiler, left, right), tuple(binders), conditions)


def _applies(test: Chain, link: Chain, compiler: Compiler) -> bool:
    """`x in X` is no condition on an index."""
    if test.ops[-1] not in ("in", "notin"):
        return True
    letters = {*test.parts[0].indices, *(name.name for name in symbols_in(test.parts[0]))}
    return bool(letters & set(link.indices) & compiler.symbols.running)


def _inside(compiler: Compiler, binder: Binder, link: Chain) -> Binder:
    """With no stated range, an index stays where its shifts do not leave the axis."""
    beneath = (p for each in walk(link) if isinstance(each, Name) for p in each.subscripts)
    shifts = [s[1] for s in map(shift_of, beneath) if s and s[0] == binder.letter] + [0]
    margins = -min(shifts), max(shifts)
    if binder.last or not any(margins) or binder.margins == margins:
        return binder
    compiler.sizes.least.append((binder.size, sum(margins) + 2))
    return replace(binder, margins=margins)


def _complementary(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """Fischer and Burmeister's function, which is 0 where a, b >= 0 and ab = 0."""
    one, other = compiler.terms(node.args, scope)
    if node.name == "complementary" or not one.axes[1:]:
        return entrywise(compiler, lambda a, b: a + b - np.hypot(a, b), one, other)

    def of_matrices(a: Any, b: Any) -> Any:
        a, b = matrices.symmetric(a), matrices.symmetric(b)
        return a + b - matrices.spectral(lambda row: np.sqrt(np.abs(row)), a @ a + b @ b)

    return entrywise(compiler, of_matrices, one, other)


RULES: dict[str | type, Rule] = dict.fromkeys(("complementary", "conic"), _complementary)
