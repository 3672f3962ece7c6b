"""The report's section that works an example through."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from derive.algebra import Relation, members
from derive.algebra.evaluate import COMPARISONS
from derive.crosscheck.reference import as_lists
from derive.duality.results import Box, Case, Constraint
from derive.handouts.worked import tables
from derive.handouts.worked.solution import Example, in_fractions
from derive.handouts.worked.steps import first_steps
from derive.handouts.worked.substitution import Substituted, TooLong
from derive.lowering.inputs import used_data, used_sizes
from derive.messages import message, plural, translated
from derive.narration.context import ReportContext
from derive.narration.formulas.numerals import Numerals, decimal, is_short
from derive.narration.formulas.printer import Printer
from derive.narration.prose import listed, sentences, tell, unused
from derive.narration.sections.optimality import weighs_support_vectors
from derive_reports.document import Block, Equation, Heading, Ref
from derive_reports.formula import Letter, Words, joined, row

_DUAL_ENTRIES = 12  # of the dual's variables; beyond this, it is not written out
_TIGHT = 1e-6  # in floats, this near to a bound is at it


def worked_section(context: ReportContext, example: Example) -> dict[str, list[Block]]:
    """The parts by name, each under its heading. `context` gives the report's equation numbers."""
    writer = _Writer(context, example)
    has_dual = context.derivation.dual is not None
    parts = {
        "data": writer.data(),
        "steps": writer.steps(),
        "dual": writer.dual() if has_dual else [],
        "multipliers": writer.multipliers() if has_dual else [],
        "cases": writer.cases() if has_dual else [],
        "variables": writer.variables(),
        "objectives": writer.objectives(),
    }
    return {
        name: [Heading(message("worked.heading", name), 2), *blocks]
        for name, blocks in parts.items()
        if blocks
    }


class _Writer:
    def __init__(self, context: ReportContext, example: Example) -> None:
        self.context, self.example, self.derivation = context, example, example.derivation
        self.printer = ReportContext(example.derivation).printer
        split = self.derivation.split
        names = [*split.problem.variables, *(constraint.name for constraint in split.constraints)]
        kernel = self.derivation.kernel if example.problem.kernel else None
        features = split.problem.quantities[kernel.data].axes[1] if kernel else None
        self.known = {
            name: example.values[name]
            for name in (*names, *(root.name for root in self.derivation.roots))
            if name in example.values
            and (name not in names or features not in split.problem.quantities[name].axes)
        }
        self.exact = example.exact and is_short(example.objective, *self.known.values())
        self.numerals, self.sign = Numerals(self.exact), "=" if self.exact else "approx"

    def values(self, names: Sequence[str]) -> list[Block]:
        shown = {name: self.known[name] for name in names if name in self.known}
        return tables.value_blocks(self.printer, shown, self.numerals, self.sign)

    def data(self) -> list[Block]:
        example, problem = self.example, self.derivation.problem
        quantities, inline = used_data(problem), self.printer.inline
        sizes = [
            row(inline(problem.quantities[k].symbol), "=", int(example.data[k]))
            for k in used_sizes(problem)
        ]
        calls = Printer(self.context.derivation.problem.with_quantities(*quantities))
        stand_ins = [calls.inline(call, "=", value) for call, value in example.stand_ins]
        is_exact = all(
            tables.is_typed_exactly(example.data[q.name][:20] if q.axes else example.data[q.name])
            for q in quantities
        )
        lead = sentences(
            translated(example.origin),
            tell("worked.sizes", sizes=joined(sizes, ",", "thick")) if sizes else "",
            tell("worked.stand_in", functions=listed(stand_ins)) if stand_ins else "",
            tell("worked.masks") if any(q.is_mask for q in quantities) else "",
            "" if is_exact else tell("worked.rounded_data"),
        )
        return [lead, *tables.data_blocks(problem, quantities, example.data)]

    def steps(self) -> list[Block]:
        descent, reported = self.derivation.descent, self.context.derivation.descent
        if not (descent and reported) or self.example.problem.kernel:
            return []
        size, points = first_steps(self.example, descent)
        if not points:
            return []
        count = Letter(unused(self.printer.problem, "t", "k", "tau"))
        rules = listed(self.context.cite(f"update:{update.name}") for update in reported.updates)
        step = row(Printer(reported.problem).inline(reported.step), "=", Numerals(True).array(size))
        lead = tell("worked.steps", rules=rules, step=step)
        columns = {
            self.printer.symbol(u.name): [p[u.name] for p, _ in points] for u in descent.updates
        }
        objective = {message("worked.column", "objective"): [value for _, value in points]}
        narrow = {title: each for title, each in columns.items() if np.ndim(each) <= 2}
        narrow = {title: each for title, each in narrow.items() if np.size(each[0]) <= 8}
        for shown in narrow | objective, objective:
            exact = {title: is_short(*each, digits=4) for title, each in shown.items()}
            cells = [map(Numerals(exact[title]).array, each) for title, each in shown.items()]
            rows = list(zip(map(row, range(len(points))), *cells, strict=True))
            if tables.fits(table := tables.table([count, *shown], rows)):
                break
        return [sentences(lead, "" if all(exact.values()) else tell("worked.rounded")), table]

    def dual(self) -> list[Block]:
        example, dual, cited = self.example, self.example.dual, self.context.cite("dual")
        if dual is None or self.derivation.dual_in_roots:
            return []
        too_long: list[Block] = [tell("worked.dual_too_long", dual=cited)]
        entries = sum(
            math.prod(len(members(axis, example.values)) for axis in dual.quantities[name].axes)
            for name in dual.variables
        )
        data = in_fractions(self.derivation.problem, example.data)
        if entries > _DUAL_ENTRIES or data is None:
            return too_long
        written = Substituted(dual, as_lists(example.values) if example.problem.kernel else data)
        try:
            display = written.display(Printer(dual).symbols(dual.variables))
        except TooLong:
            return too_long
        rounded = tell("worked.rounded") if written.is_rounded else ""
        return [sentences(rounded, tell("worked.dual", dual=cited)), display]

    def accuracy(self) -> Any:
        if self.exact:
            return tell(
                "worked.accuracy",
                "exact" if self.context.number("kkt") else "verified",
                kkt=self.context.cite("kkt"),
            )
        return tell("worked.accuracy", "long" if self.example.exact else "decimal")

    def multipliers(self) -> list[Block]:
        names = [c.name for c in self.derivation.split.constraints if c.name in self.known]
        lead = sentences(self.accuracy(), tell("worked.multipliers", plural(names)))
        return [lead, *self.values(names)] if names else []

    def cases(self) -> list[Block]:
        boxes = [box for box in self.derivation.boxes if box.cases]
        own = self.derivation.split.constraints
        plain = [_as_box(constraint) for constraint in own if constraint.is_signed]
        blocks = [block for box in boxes or plain for block in self.cases_of(box)]
        return [tell("worked.cases", kkt=self.context.cite("kkt")), *blocks] if blocks else []

    def cases_of(self, box: Box) -> list[Block]:
        """Each index with its case; or, where there are many, each case with its count."""
        indices, printer = box.multiplier.args[1:], self.printer
        values = self.example.of(box.multiplier, indices)
        # A case at a bound takes precedence, since in floats the open ones overlap it.
        order = sorted(box.cases, key=lambda case: all(r.op != "=" for r in case.when))
        for tolerance in _TIGHT, 1e-4:
            holding = [self.holds(case, indices, tolerance) for case in order]
            if np.any(holding, axis=0).all():
                break
        else:
            return []
        chosen = np.argmax(holding, axis=0)
        when, then = (
            [
                joined(
                    (printer.inline(*c, vector=False) for c in printer.chains(side)), ",", "thick"
                )
                for side in sides
            ]
            for sides in ([c.when for c in order], [c.then for c in order])
        )
        case, so = (message("worked.column", each) for each in ("case", "so"))
        counts = [
            (when[k], then[k], row(int(np.sum(chosen == k)))) for k in map(order.index, box.cases)
        ]
        shown = tables.table([case, so, message("worked.column", "count")], counts)
        if len(indices) == 1 and len(values) <= tables.ROWS:
            cleaned = values if self.exact else self.numerals.cleaned(values.astype(float))
            columns = [
                (printer.inline(box.multiplier, vector=False), *map(self.numerals.array, cleaned)),
                (case, *(when[k] for k in chosen)),
                (so, *(then[k] for k in chosen)),
            ]
            shown = tables.by_index(printer.problem, indices[0], self.example.values, columns)
        if not weighs_support_vectors(self.context, box):
            return [shown]
        is_zero = self.holds(Case((Relation(box.multiplier, "="),), ()), indices, tolerance)
        rows = np.array(members(indices[0].range, self.example.values))[~is_zero].tolist()
        if 0 < len(rows) <= tables.ROWS:
            return [shown, tell("worked.support", "listed", rows=listed(map(row, rows)))]
        return [shown, tell("worked.support", "counted", count=str(len(rows)))]

    def holds(self, case: Case, indices: Sequence[Any], tolerance: float) -> Any:
        """Where the case applies and its consequences are true: exactly, or within a tolerance."""
        found = []
        for relation in (*case.when, *case.then):
            left, right = (
                self.example.of(side, indices) for side in (relation.left, relation.right)
            )
            residual = left - right
            if not self.example.exact:
                least = 1e-3 if relation in case.when else 100.0
                scale = np.max(np.abs(left), initial=least)
                residual = np.where(np.abs(residual) <= tolerance * scale, 0, residual)
            found.append(np.array(COMPARISONS[relation.op](residual, 0), dtype=bool))
        return np.all(found, axis=0)

    def variables(self) -> list[Block]:
        reported = self.context.derivation
        names = (reported.stated or reported.problem).variables
        if not reported.dual:
            lead = tell("worked.variables", "optimum" if reported.convex else "local")
            return [sentences(self.accuracy(), lead), *self.values(names)]
        numbers = [n for name in names if (n := self.context.number(f"recovery:{name}"))]
        cited = listed([self.context.cite("kkt"), *map(Ref, numbers)])
        lead = tell("worked.variables", "recovered", by=cited)
        has_multipliers = any(c.name in self.known for c in reported.split.constraints)
        blocks = self.values(names)
        return (
            [sentences("" if has_multipliers else self.accuracy(), lead), *blocks] if blocks else []
        )

    def objectives(self) -> list[Block]:
        example, cite = self.example, self.context.cite
        write = self.numerals.array if self.exact else lambda value: decimal(float(value), 7)
        if example.dual_objective is None or not self.context.derivation.dual:
            form, value = "exact" if self.exact else "decimal", write(example.objective)
            return [tell("worked.objective", form, problem=cite("problem"), value=value)]
        primal = row(Words(message("worked.column", "primal")), self.sign, write(example.objective))
        dual = row(
            Words(message("worked.column", "dual")), self.sign, write(example.dual_objective)
        )
        gap = abs(example.objective - example.dual_objective) / max(1, abs(example.objective))
        form = "equal" if example.exact else "near" if gap <= _TIGHT else "apart"
        lead = tell("worked.objectives", form, problem=cite("problem"), dual=cite("dual"))
        return [lead, Equation(joined([primal, dual], ",", "quad"))]


def _as_box(constraint: Constraint) -> Box:
    """The two cases of complementary slackness."""
    multiplier, relation = constraint.multiplier, constraint.relation
    tight = Relation(relation.left, "=", relation.right)
    cases = (
        Case((Relation(multiplier, "="),), (relation,)),
        Case((Relation(multiplier, ">"),), (tight,)),
    )
    return Box(multiplier, cases)
