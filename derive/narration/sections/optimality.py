"""The KKT conditions, the way back to the variables, and what the conditions mean."""

from __future__ import annotations

from sympy import Symbol

from derive.algebra import symbols
from derive.duality.results import Box
from derive.messages import plural
from derive.narration import displays
from derive.narration.context import ReportContext
from derive.narration.formulas.printer import Printer
from derive.narration.labels import labels_of
from derive.narration.prose import Phrase, heading, sentences, tell
from derive.problem import Problem
from derive_reports.document import Block, Conditions, Statement
from derive_reports.formula import row


def conditions(context: ReportContext) -> list[Block]:
    derivation = context.derivation
    always = derivation.strong_duality and derivation.strong_duality.condition != "slater"
    lead = tell("optimality.kkt", "always" if always else "slater")
    blocks: list[Block] = [heading("conditions"), lead, displays.kkt(derivation)]
    if kinked := [
        block.name for block in derivation.blocks if block.gradient is None and block.kind != "open"
    ]:
        blocks.append(
            context.tell("optimality.kinks", names=context.names(kinked), L=context.lagrangian)
        )
    return [*blocks, *_recovery(context)]


def _recovery(context: ReportContext) -> list[Block]:
    derivation, blocks = context.derivation, list[Block]()
    shown = [
        formula
        for formula in derivation.recovery
        if formula.name in derivation.problem.variables
        or context.number(f"recovery:{formula.name}")
    ]
    if shown:
        names = context.names(formula.name for formula in shown)
        blocks.append(tell("optimality.recovery", names=names))
    for formula in shown:
        number = context.number(f"recovery:{formula.name}")
        blocks.append(context.solved(formula.target, formula.value, number))
    if eliminated := context.eliminated(shown):
        blocks += [
            tell("optimality.as_above"),
            *(context.solved(f.target, f.value) for f in eliminated),
        ]
    offsets = (box.offset for box in derivation.boxes if box.offset)
    known = {formula.name for formula in (*shown, *offsets, *derivation.slacks)}
    known |= set(derivation.dual.variables if derivation.dual else ())
    rest = [name for name in derivation.problem.variables if name not in known]
    if rest and derivation.dual:
        blocks.append(
            tell("optimality.no_formula", rest=context.names(rest), kkt=context.cite("kkt"))
        )
    return blocks


def cases(context: ReportContext) -> list[Block]:
    boxes, printer, blocks = context.derivation.boxes, context.printer, list[Block]()
    for box in (box for box in boxes if box.cases):
        lead = tell(
            "optimality.cases",
            "next" if blocks else "first",
            multiplier=printer.inline(box.multiplier, vector=False),
            kkt=context.cite("kkt"),
        )
        rows = tuple(printer.implication(case.when, case.then) for case in box.cases)
        blocks += [lead, Conditions(rows), *_support(context, box)]
    for name in dict.fromkeys(box.offset.name for box in boxes if box.offset):
        blocks += _offset(context, name)
    has_cases = any(box.cases for box in boxes)
    return [heading("cases"), *blocks] if has_cases else blocks


def weighs_support_vectors(context: ReportContext, box: Box) -> bool:
    """Whether the multiplier alone weighs the rows of a classifier, and may be zero."""
    kernel = context.derivation.kernel
    if not (kernel and labels_of(context.derivation) and len(kernel.expansions) == 1):
        return False
    weight, *_ = kernel.weights.values()
    at_zero = any(r.op == "=" and r.right == 0 for case in box.cases for r in case.when)
    unknowns = {Symbol(c.name) for c in context.derivation.split.constraints} & symbols(weight)
    return at_zero and unknowns == set(box.multiplier.args[:1])


def _support(context: ReportContext, box: Box) -> list[Block]:
    """The three cases in words."""
    kernel, multiplier = context.derivation.kernel, box.multiplier
    if not (kernel and weighs_support_vectors(context, box)):
        return []
    name, *_ = kernel.weights
    zero = context.printer.inline(multiplier, "=", 0, vector=False)
    support = tell("optimality.support", zero=zero, w=context.printer.symbol(name))
    margin = tell("optimality.margin", multiplier=context.printer.inline(multiplier, vector=False))
    return [sentences(support, margin if len(box.cases) == 3 else "")]


def _offset(context: ReportContext, name: str) -> list[Block]:
    derivation, printer = context.derivation, context.printer
    offsets = [(b, b.offset) for b in derivation.boxes if b.offset and b.offset.name == name]
    formulas: list[Block] = []
    for box, offset in offsets:
        inside = next((c.when for c in box.cases if all(r.op != "=" for r in c.when)), ())
        where = [Statement(printer.inline(*c, vector=False)) for c in printer.chains(inside)]
        claim = printer.inline(offset.target, "=", offset.value, vector=False)
        formulas.append(displays.provided(Statement(claim), where))
    needed = {symbol.name for _, offset in offsets for symbol in symbols(offset.value)}
    known = {formula.name: formula for formula in derivation.recovery}
    for new in sorted((needed & set(known)) - set(derivation.problem.variables)):
        lead = tell("optimality.where_stationary", new=printer.symbol(new))
        formulas += [lead, context.solved(known[new].target, known[new].value)]
    others = [each for each in printer.problem.variables if each in needed and each not in known]
    symbol, given = printer.symbol(name), context.names(others) if others else ""
    has_cases = bool(offsets[0][0].cases)
    forms = "inside" if has_cases else "index", plural(others) if others else "alone"
    blocks = [tell("optimality.offset", *forms, name=symbol, v=given), *formulas]
    without = tell("optimality.no_offset", name=symbol, kkt=context.cite("kkt"))
    return [*blocks, without] if has_cases else blocks


def related_problems(context: ReportContext) -> list[Block]:
    limits = {box.limit[0]: box.limit[1] for box in context.derivation.boxes if box.limit}
    blocks = _without_slacks(context)
    blocks += [block for bound, dual in limits.items() for block in _limit(context, bound, dual)]
    return [heading("related"), *blocks] if blocks else []


def _without_slacks(context: ReportContext) -> list[Block]:
    derivation, printer = context.derivation, context.printer
    if not derivation.without_slacks:
        return []
    names = [formula.name for formula in derivation.slacks]
    lead = tell("optimality.slacks", plural(names), names=context.names(names))
    values = tuple(printer.statement(f.target, "=", f.value) for f in derivation.slacks)
    then = tell("optimality.without_slacks", problem=context.cite("problem"))
    return [lead, Conditions(values), then, Printer(derivation.without_slacks).display()]


def _limit(context: ReportContext, bound: Symbol, dual: Problem) -> list[Block]:
    name = context.printer.inline(bound)
    lead = tell("optimality.limit", grows=row(name, "->", "infty"), dual=context.cite("dual"))
    meaning = tell("optimality.limit_means", name=name)
    return [lead, Printer(dual).display(), sentences(meaning, _hard_margin(context, bound))]


def _hard_margin(context: ReportContext, bound: Symbol) -> Phrase:
    derivation = context.derivation
    rows = derivation.score and derivation.score.row.range
    boxes = [box for box in derivation.boxes if box.limit and box.limit[0] == bound]
    by_row = all([i.range for i in box.multiplier.args[1:]] == [rows] for box in boxes)
    if not (labels_of(derivation) and by_row):
        return ""
    return tell("optimality.hard_margin")
