"""The update rule of a problem without constraints, and what its penalties do."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sympy import Basic, Expr

from derive.algebra import Abs, Apply, Nonzero, Over, Relation, derivative, rebuild
from derive.atoms import Scope, Term
from derive.atoms.spectral import Spectral
from derive.duality.results import Descent, Update
from derive.narration import displays
from derive.narration.context import ReportContext
from derive.narration.formulas.printer import Printer
from derive.narration.prose import Phrase, heading, sentences, tell, unused
from derive.problem import Quantity, Spelling
from derive_reports.document import Block, Conditions, Equation
from derive_reports.formula import fenced, joined, row


@dataclass(frozen=True)
class _Smooth:
    """The smooth part of what is minimised, under a name."""

    printer: Printer
    call: Apply

    @classmethod
    def of(cls, descent: Descent) -> _Smooth:
        problem = displays.stepping(descent)
        whole = problem.sense == "min" and not any(u.penalty for u in descent.updates)
        spelling = Spelling(unused(problem, "F", "S", "G", "Smooth"))
        if whole:
            spelling = problem.objective_name or Spelling(unused(problem, "Obj", "J", "Cost"))
        if isinstance(descent.smooth.expr, Apply):  # it has a name already
            return cls(Printer(problem), descent.smooth.expr)
        entries = (update.entry for update in descent.updates)
        operands = tuple(Over(e, *e.args[1:]) if e.args else e for e in entries)
        named = problem.with_quantities(Quantity(spelling, "function"))
        return cls(Printer(named), Apply(spelling.name, operands))

    def slope(self, update: Update) -> Expr:
        return derivative(self.call, update.entry)


def update_rule(context: ReportContext) -> list[Block]:
    descent = context.derivation.descent
    if descent is None:
        return []
    smooth = _Smooth.of(descent)
    blocks = [heading("update"), *_gradients(context, descent, smooth)]
    shown = displays.updates(context.derivation)
    for k, update in enumerate(descent.updates):
        rule = (
            shown[update.name] if update.penalty else _collected(context, descent, smooth, update)
        )
        blocks += [_lead(descent, smooth, update, first=not k), rule]
        blocks += _effect(descent, smooth, update)
    if formula := descent.closed_form:
        lead = tell("descent.closed_form")
        number = context.number("closed form")
        blocks += [lead, smooth.printer.equation(formula.target, "=", formula.value, number=number)]
    for update in descent.updates:
        blocks += _sparsity(descent, smooth, update)
    return blocks


def _gradients(context: ReportContext, descent: Descent, smooth: _Smooth) -> list[Block]:
    printer, vector = smooth.printer, not displays.by_entries(descent)
    has_penalty = any(update.penalty for update in descent.updates)
    part = context.tell("descent.part", "smooth" if has_penalty else "whole")
    named = smooth.call == descent.smooth.expr
    blocks: list[Block] = [
        tell("descent.write", part=part),
        printer.equation(smooth.call, "=", descent.smooth.expr),
        tell("descent.gradient", "vector" if vector else "entries"),
    ]
    if named:
        blocks = [tell("descent.named", part=part, f=printer.inline(smooth.call))]
    for update in descent.updates:
        links = [update.gradient] if named else [smooth.slope(update), "=", update.gradient]
        number = context.number(f"gradient:{update.name}")
        blocks.append(printer.equation(*links, number=number, vector=vector))
    return blocks


def _collected(context: ReportContext, descent: Descent, smooth: _Smooth, update: Update) -> Block:
    """The plain step, and what it comes to."""
    plain = [update.entry, -descent.step * smooth.slope(update)]
    links = (update.entry, "<-", plain, "=", displays.moved(descent, update))
    number = context.number(f"update:{update.name}")
    return smooth.printer.equation(*links, number=number, vector=not displays.by_entries(descent))


def _lead(descent: Descent, smooth: _Smooth, update: Update, first: bool) -> Block:
    printer = smooth.printer
    phrases: dict[str, Phrase] = {"v": printer.symbol(update.name)}
    phrases["step"] = printer.inline(descent.step, ">", 0)
    order = "first" if first else "next"
    if update.penalty is None or update.point is None:
        return tell(
            "descent.step", order, "plain" if update.factor == 1 else "collected", **phrases
        )
    penalty, twice = printer.inline(update.penalty.expr), printer.inline(2 * descent.step)
    return sentences(
        tell("descent.step", order, "proximal", point=printer.inline(update.point), **phrases),
        tell("descent.proximal", penalty=penalty, twice=twice),
    )


def _effect(descent: Descent, smooth: _Smooth, update: Update) -> list[Block]:
    printer, name = smooth.printer, smooth.printer.symbol(update.name)
    said: list[Phrase] = []
    if update.penalty and isinstance(update.penalty.atom.value(), Abs):
        amount = printer.inline(descent.step * update.penalty.weight, vector=False)
        said.append(tell("descent.soft", amount=amount))
    if update.penalty and not update.penalty.atom.convex:
        said.append(tell("descent.hard"))
    if update.step_bound is not None:
        steps = printer.inline(0, "<", descent.step, "<", update.step_bound, vector=False)
        factor = printer.inline(update.factor, vector=False)
        said.append(
            tell("descent.decay", steps=steps, factor=factor, unit=fenced(joined([0, 1])), v=name)
        )
    return [sentences(*said)] if said else []


def _sparsity(descent: Descent, smooth: _Smooth, update: Update) -> list[Block]:
    penalty, printer = update.penalty, smooth.printer
    if penalty is None:
        return []
    if not penalty.atom.convex:
        entry, weight = (printer.inline(e, vector=False) for e in (update.entry, penalty.weight))
        return [
            tell(
                "descent.coordinate",
                entry=entry,
                weight=weight,
                smooth=printer.symbol(smooth.call.name),
            )
        ]
    return [*_subgradient(descent, smooth, update, penalty), *_all_zero(printer, update)]


def _subgradient(descent: Descent, smooth: _Smooth, update: Update, penalty: Term) -> list[Block]:
    """For a penalty whose one kink is at zero, where the conjugate's domain is its subgradients."""
    atom, slope, problem = penalty.atom, smooth.slope(update), descent.problem
    at_kink = atom.conjugate([-slope], penalty.weight, Scope(problem.unknowns, problem.facts))
    if at_kink.value != 0 or atom.operands != (update.entry,) or (atom.inner and atom.polyhedral):
        return []
    if isinstance(atom, Spectral):  # which has kinks at every matrix of low rank
        return []
    size = atom.value() if atom.inner else update.entry
    balance = Relation(slope + derivative(penalty.expr, update.entry), "=")
    rows = (
        smooth.printer.implication([Relation(size, "!=")], [balance]),
        smooth.printer.implication([Relation(size, "=")], at_kink.domain),
    )
    return [tell("descent.subgradient"), Conditions(rows)]


def _all_zero(printer: Printer, update: Update) -> list[Block]:
    if update.zero_from is None:
        return []
    name, test = printer.symbol(update.name), printer.relation(update.zero_from)
    lead = tell("descent.all_zero", zero=row(name, "=", 0), v=name)
    claim = row(name, "=", 0, "quad", "<=>", "quad", test.formula)
    return [lead, Equation(claim, None, test.quantifier)]


def relaxation(context: ReportContext) -> list[Block]:
    if context.derivation.convex or not context.derivation.descent:
        return []

    def relaxed(node: Basic) -> Basic:
        return Abs(*node.args) if isinstance(node, Nonzero) else rebuild(node, relaxed)

    problem = context.derivation.problem
    lead = tell("descent.relaxation", interval=fenced(joined([-1, 1]), "["))
    shown = Printer(replace(problem, objective=relaxed(problem.objective))).display()
    return [heading("relaxation"), lead, shown]
