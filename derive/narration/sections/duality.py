"""From the problem to its dual: the Lagrangian, each variable in turn, and what is left."""

from __future__ import annotations

from collections.abc import Iterator

from derive.algebra import Delta, base_of, total
from derive.atoms import NamedSet
from derive.duality import results
from derive.duality.results import ConjugateStep
from derive.messages import plural
from derive.narration import displays
from derive.narration.context import ReportContext
from derive.narration.formulas import shifts
from derive.narration.formulas.printer import Printer
from derive.narration.prose import Phrase, heading, listed, sentences, tell
from derive_reports import metrics
from derive_reports.document import Block, Paragraph
from derive_reports.formula import Operator, fenced, row, script


def lagrangian(context: ReportContext) -> list[Block]:
    shown = displays.lagrangian(context.derivation)
    return [heading("lagrangian"), *_new_variables(context), _multipliers(context), shown]


def _new_variables(context: ReportContext) -> list[Block]:
    derivation = context.derivation
    new = [n for n in derivation.split.problem.variables if n not in derivation.problem.variables]
    if not new:
        return []
    lead = tell("duality.new_variables", plural(new), new=context.names(new))
    return [lead, context.printer.display()]


def _multipliers(context: ReportContext) -> Paragraph:
    printer, split = context.printer, context.derivation.split
    if not split.constraints:
        return tell("duality.unconstrained")
    cones = {cone.names[0]: printer.relation(cone.dual).formula for cone in split.cones}
    plain = [c for c in split.constraints if not c.in_cone]
    named = [
        cones.get(c.name) or printer.inline(c.multiplier, *(">=", 0) if c.is_signed else ())
        for c in split.constraints
        if c in plain or c.name in cones
    ]
    kinds = {"equality" if c.is_equality else "inequality" for c in plain} or {"inequality"}
    form = tell("duality.form", *kinds) if len(kinds) == 1 else tell("duality.form", "both")
    return sentences(
        tell("duality.implied", implied=context.relations(split.implied)) if split.implied else "",
        tell("duality.in_cones") if split.cones else "",
        tell("duality.multipliers", plural(named), named=listed(named)),
        context.tell("duality.lagrangian", plural(named), form=form),
    )


def elimination(context: ReportContext) -> list[Block]:
    each = (block for _, blocks in steps(context) for block in blocks)
    return [heading("stationarity"), bound(context), *each]


def bound(context: ReportContext) -> Paragraph:
    derivation = context.derivation
    variables = context.names(block.name for block in derivation.blocks)
    lead = context.tell("duality.bound", L=context.lagrangian, variables=variables)
    apart = tell("duality.apart") if derivation.blocks[1:] else ""
    used = [r for step in derivation.simplifications if step.rule == "uses" for r in step.because]
    shortcut = tell("duality.shortcut", used=context.relations(used)) if used else ""
    whole = derivation.split.problem
    symmetric = [name for name in whole.variables if whole.quantities[name].structure]
    remark = tell("duality.symmetric", names=context.names(symmetric)) if symmetric else ""
    return sentences(lead, apart, shortcut, remark)


def steps(context: ReportContext) -> Iterator[tuple[list[str], list[Block]]]:
    """The step for each variable, with the names of those that it treats."""
    derivation = context.derivation
    conjugates = {step.name: step for step in derivation.conjugates}
    shown = displays.stationarity(derivation)
    for block in derivation.blocks:
        group, blocks = context.companions[block.name], list[Block]()
        is_held = bool(block.terms) and isinstance(block.terms[0].atom, NamedSet)
        if block.kind == "conjugate" and block.terms[0].atom.name in conjugates and not is_held:
            blocks += _conjugate(context, conjugates.pop(block.terms[0].atom.name), group)
        if block.gradient is not None or block.kind == "open" or block is group[0]:
            blocks += [
                _lead(context, block, group),
                shown[block.name],
                *_outcome(context, block, group),
            ]
        if blocks:
            yield [b.name for b in ([block] if block.gradient is not None else group)], blocks


def _conjugate(
    context: ReportContext, step: ConjugateStep, group: list[results.Block]
) -> list[Block]:
    printer = Printer(step.problem)
    paired = [total(u * v, *u.args[1:]) for u, v in zip(step.u, step.v, strict=True)]
    over = script(Operator("sup"), printer.symbols(base_of(u).name for u in step.u))
    head = row(over, fenced(printer.inline([*paired, -step.function])))
    claim = printer.statement(head, "=", step.conjugate.value)
    domain = printer.relations(step.conjugate.domain)
    names = context.names(block.name for block in group)
    lead = tell("duality.conjugate", "domain" if domain else "other", v=names, name=step.name)
    return [lead, displays.provided(claim, domain)]


def _lead(context: ReportContext, block: results.Block, group: list[results.Block]) -> Paragraph:
    kink = block.gradient is None and block.kind != "open"
    is_held = kink and isinstance(block.terms[0].atom, NamedSet)
    return context.tell(
        "duality.step",
        "set" if is_held else "kink" if kink else block.kind,
        L=context.lagrangian,
        v=context.names(each.name for each in (group if kink else [block])),
    )


def _outcome(
    context: ReportContext, block: results.Block, group: list[results.Block]
) -> list[Block]:
    printer = context.printer
    if block.kind == "conjugate" and block.gradient is not None and block is group[-1]:
        lead = tell("duality.by_conjugate", v=context.names(b.name for b in group))
        return [lead, displays.best_value(context, block)]
    if block.kind != "quadratic" or block.minimiser is None:
        return []
    phrases: dict[str, Phrase] = {"v": printer.symbol(block.name)}
    phrases["solution"] = context.solved(block.entry, block.minimiser).formula
    phrases["value"] = value = printer.inline(context.sign * block.value)
    limit: Phrase = ""
    if block.divisor is not None:
        limit = tell("duality.quotient", zero=printer.inline(block.divisor, "=", 0, vector=False))
    if block.minimiser.has(Delta):  # a row for each boundary term is too tall for a sentence
        then = tell("duality.and_come_to", **phrases)
        shown = (
            context.solved(block.entry, block.minimiser),
            then,
            displays.best_value(context, block),
        )
        return [tell("duality.so"), *shown, *([sentences(limit)] if limit else [])]
    if metrics.width(value) < metrics.INLINE_WIDTH:
        solved = tell("duality.solved", "short", **phrases)
        return [sentences(solved, limit)]
    solved = tell("duality.solved", "long", **phrases)
    return [solved, displays.best_value(context, block), *([sentences(limit)] if limit else [])]


def dual(context: ReportContext) -> list[Block]:
    derivation, final = context.derivation, displays.dual(context.derivation)
    if final is None:
        return []
    lead = tell("duality.best_bound", lagrangian=context.cite("lagrangian"))
    blocks: list[Block] = [heading("dual"), lead]
    if derivation.dual_function and (derivation.eliminated or derivation.changes):
        blocks.append(Printer(derivation.dual_function).display(context.number("dual function")))
        blocks += _simplifications(context)
    if any(step.rule == "support" for step in derivation.simplifications):
        blocks[1] = sentences(tell("duality.support"), lead)
    sizes = shifts.least_sizes(derivation.dual) if derivation.dual else []
    apart = [tell("duality.boundary_terms", sizes=context.relations(sizes))] if sizes else []
    return [*blocks, final, *apart, *_strong_duality(context)]


def _simplifications(context: ReportContext) -> list[Block]:
    """A sentence for each step, running on until a multiplier's value needs a display."""
    blocks: list[Block] = []
    said: list[Phrase] = []
    for step, formula in (
        (s, s.eliminated) for s in context.derivation.simplifications if s.eliminated
    ):
        sentence = tell(
            "duality.simplified",
            "vacuous" if step.rule == "slack" and not step.gives else step.rule,
            name=context.printer.symbol(formula.name),
            because=context.relations(step.because) if step.because else "",
            gives=context.relations(step.gives) if step.gives else "",
        )
        if step.rule == "slack":
            said.append(sentence)
            continue
        lead = sentences(*said, sentence)
        blocks += [lead, context.solved(formula.target, formula.value)]
        said = [tell("duality.put_in")]
    dual = context.derivation.dual
    for change in context.derivation.changes if dual else ():
        printer = Printer(
            context.printer.problem.with_quantities(*dual.quantities.values() if dual else ())
        )
        said.append(
            tell(
                "duality.change",
                name=printer.symbol(change.name),
                change=printer.inline(change.target, "=", change.value),
            )
        )
    return [*blocks, sentences(*said, tell("duality.remains"))]


def _strong_duality(context: ReportContext) -> list[Block]:
    strong = context.derivation.strong_duality
    if strong is None:
        return []
    form: str = strong.condition
    if form == "slater" and context.derivation.split.cones:
        form = "cones"
    elif form == "always" and strong.slacks:
        form = "slacks"
    slacks = context.names(strong.slacks) if strong.slacks else ""
    cited = {key: context.cite(key) for key in ("problem", "dual")}
    return [tell("duality.strong", form, slacks=slacks, **cited)]
