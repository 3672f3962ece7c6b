"""A recognised structure in the author's notation, with letters for what the methods add."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sympy import Add, Expr, S, oo

from derive.algebra import (
    Abs,
    Entry,
    Relation,
    Sign,
    base_of,
    free_indices,
    positive_part,
    substitute,
    total,
)
from derive.atoms import Atom
from derive.duality.results import Derivation
from derive.lowering.rowwise.boxes import BoxDual
from derive.lowering.rowwise.linear import Penalty, Slopes
from derive.lowering.rowwise.smooth import SmoothLoss, score_of
from derive.narration.context import ReportContext
from derive.narration.method.notation import MethodNotation
from derive.narration.prose import tell
from derive.problem import Spelling
from derive_reports.document import Block, Conditions, Equation, Statement
from derive_reports.formula import MathNode, Operator, call, fenced, joined, row, script

# For each term of a row's loss: its slope against the score, its curvature, the score's factors.
Rows = Sequence[tuple[Expr, Expr, Sequence[Expr]]]


class RowwiseNotation(MethodNotation):
    """The formulas of a row-wise structure."""

    def __init__(self, derivation: Derivation, found: Any) -> None:
        super().__init__(found.layout.problem)
        self.context, self.found, self.layout = ReportContext(derivation), found, found.layout
        self.row = found.layout.row
        self.unknowns = self.tuple_of(
            self.printer.symbol(base_of(p.entry).name) for p in found.penalties
        )

    def each_block(self, letters: str, accent: str = "") -> list[Expr]:
        count = len(self.found.blocks)
        labels = map(str, range(1, count + 1)) if count > 1 else [""]
        return [self.new(letters, self.row, label=label, accent=accent) for label in labels]

    def tuple_of(self, parts: Any) -> MathNode:
        parts = list(parts)
        return fenced(joined(parts)) if parts[1:] else parts[0]

    def structure(self) -> list[Block]:
        return self.boxes() if isinstance(self.found, BoxDual) else self.loss()

    def boxes(self) -> list[Block]:
        blocks, residuals = self.found.blocks, self.each_block("z r d e res")
        for block in blocks:
            letter, _, label = block.multiplier.base.name.partition("_")
            self.declared(Spelling(letter, label=label), [self.row])
        pairs = list(zip(blocks, residuals, strict=True))
        terms = (b.multiplier * z - b.slopes.curvature * b.multiplier**2 / 2 for b, z in pairs)
        shown = [self.printer.statement(z, "=", b.residual) for b, z in pairs]
        shown += self.printer.relations(r for b in blocks for r in _box(b.multiplier, b.slopes))
        lead = tell(
            "rowwise.boxes",
            unknowns=self.unknowns,
            row=self.inline(self.row),
            term=self.inline(Add(*terms)),
        )
        return [lead, Conditions(tuple(shown)), *self.renamed(), *self.shifted()]

    def renamed(self) -> list[Block]:
        dual = self.context.derivation.dual
        shown = [f for f in self.found.multipliers if dual and f.name in dual.variables]
        lead = tell("rowwise.others", dual=self.context.cite("dual"))
        return [lead, self.lines(*((f.target, "=", f.value) for f in shown))] if shown else []

    def shifted(self) -> list[Block]:
        if not (shift := self.layout.shift):
            return []
        value = self.inline([shift.target, shift.target - shift.value])
        return [tell("rowwise.shared_square", name=self.inline(shift.target), value=value)]

    def loss(self) -> list[Block]:
        loss: SmoothLoss = self.found
        values = {loss.score: self.new("u s t v score", self.row)}
        lines = [(values[loss.score], "=", score_of(self.layout, loss.matrix, loss.factors))]
        shares = [name for name, part in loss.parts.items() if not isinstance(part, Atom)]
        for name, part in loss.parts.items():
            values[name] = substitute(part.value() if isinstance(part, Atom) else part, values)
            if name in shares:
                label = str(shares.index(name) + 1) if shares[1:] else ""
                share = self.new("p q pi share", self.row, label=label)
                lines.append((share, "=", values[name]))
                values[name] = share
        slope, curvature = self.derivatives()
        lead = tell(
            "rowwise.loss",
            row=self.inline(self.row),
            score=self.inline(values[loss.score]),
            value=self.inline(substitute(loss.value, values)),
            slope=self.inline(slope),
            curvature=self.inline(curvature),
        )
        pairs = (slope, loss.slope), (curvature, loss.curvature)
        return [lead, self.lines(*lines, *((a, "=", substitute(b, values)) for a, b in pairs))]

    def derivatives(self) -> tuple[Expr, Expr]:
        return self.new("s q e slope", self.row), self.new("d h k hess", self.row)

    def adjoint(self, rows: Rows, k: int) -> Expr:
        """The rows' part of the gradient in the k-th of the weights and scalars."""
        matrix = S.One if k else self.found.matrix
        return total(Add(*(slope * factors[k] for slope, _, factors in rows)) * matrix, self.row)

    def newton_step(self, rows: Rows) -> list[Block]:
        penalties: Sequence[Penalty] = self.found.penalties
        g, h, t = (
            self.inline(self.new(x)) for x in ("g G gamma grad", "H M B Hess", "t eta s step")
        )
        parts = [
            self.inline([p.ridge * p.entry, S.Zero if p.kinked else p.lower, self.adjoint(rows, k)])
            for k, p in enumerate(penalties)
        ]
        ridge, vectors = penalties[0].ridge, []
        own = row(*self.times(ridge), "I") if ridge != 0 else row(0)
        own = call(Operator("diag"), self.inline(ridge)) if free_indices(ridge) else own
        if penalties[1:]:
            own = call(Operator("diag"), own, *(self.inline(p.ridge) for p in penalties[1:]))
        hessian = [own] if any(p.ridge != 0 for p in penalties) else []
        for k, (_, curvature, factors) in enumerate(rows, 1):
            a = self.inline(self.new("a v e dir", self.row, label=str(k) if rows[1:] else ""))
            entries = factors[0] * self.found.matrix, *factors[1:]
            vectors.append(Statement(row(a, "=", self.tuple_of(map(self.inline, entries)))))
            over = script(Operator("sum"), self.inline(self.row))
            hessian.append(row(over, self.inline(curvature), a, script(a, sup="top")))
        shown = (
            Statement(row(g, "=", self.tuple_of(parts))),
            Statement(row(h, "=", joined(hessian, "+"))),
        )
        rule = row(self.unknowns, "<-", self.unknowns, "-", t, script(h, sup=-1), g)
        return [
            tell("rowwise.derivatives", unknowns=self.unknowns),
            Conditions((*shown, *vectors)),
            tell("rowwise.line_search", t=t),
            Equation(rule),
        ]

    def times(self, factor: Expr) -> list[MathNode]:
        """A factor to put in front of a formula: nothing for 1."""
        shown = self.inline(factor, vector=False)
        return [] if factor == 1 else [fenced(shown) if factor.is_Add else shown]

    def soft_threshold(self, adjoint: Expr, penalty: Penalty) -> MathNode:
        """The soft threshold: what is left of `adjoint` beyond the penalty's slopes."""
        lower, upper = penalty.lower, penalty.upper
        if not penalty.kinked:
            return self.inline([adjoint, -lower], vector=False)
        if lower == -upper:
            return self.inline(Sign(adjoint) * positive_part(Abs(adjoint) - upper), vector=False)
        above = S.Zero if upper == oo else positive_part(adjoint - upper)
        below = S.Zero if lower == -oo else positive_part(lower - adjoint)
        return self.inline([above, -below], vector=False)


def _box(multiplier: Entry, slopes: Slopes) -> list[Relation]:
    ends = Relation(multiplier, ">=", slopes.lower), Relation(multiplier, "<=", slopes.upper)
    return [each for each in ends if each.right not in (oo, -oo)]
