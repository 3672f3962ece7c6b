"""Equations and inequalities that hold for all values of their free indices."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from sympy import Expr, S, Tuple

from derive.algebra.binding import free_indices
from derive.algebra.nodes import Index
from derive.errors import Span

MIRRORED = {"=": "=", "!=": "!=", "<=": ">=", ">=": "<=", "<": ">", ">": "<"}


@dataclass(frozen=True)
class Relation:
    """`left op right`. A constraint's op is =, <= or >=; an assumption's may also be strict.

    `order` lists the free indices as a multiplier of this relation would carry them.
    """

    left: Expr
    op: str
    right: Expr = S.Zero
    order: tuple[Index, ...] = field(default=(), compare=False)
    span: Span | None = field(default=None, compare=False)

    @property
    def indices(self) -> tuple[Index, ...]:
        free = free_indices(Tuple(self.left, self.right))
        return tuple(dict.fromkeys([*(i for i in self.order if i in free), *free]))

    @property
    def residual(self) -> Expr:
        """g for an inequality g <= 0, and left - right for an equality."""
        return self.right - self.left if self.op in (">=", ">") else self.left - self.right

    def mirrored(self) -> Relation:
        return replace(self, left=self.right, op=MIRRORED[self.op], right=self.left)

    def closed(self) -> Relation:
        """With <= for <, and >= for >."""
        return replace(self, op=self.op + "=") if self.op in ("<", ">") else self

    def map(self, change: Callable[[Expr], Expr]) -> Relation:
        return replace(self, left=change(self.left), right=change(self.right))

    def __str__(self) -> str:
        return f"{self.left} {self.op} {self.right}"
