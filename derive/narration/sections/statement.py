"""The result, and what was understood of the problem."""

from __future__ import annotations

from dataclasses import replace

from derive.algebra import Delta
from derive.atoms import Abstract, NamedSet
from derive.messages import plural
from derive.narration import displays
from derive.narration.context import ReportContext
from derive.narration.declarations import symbol_table
from derive.narration.formulas.ordering import terms_in_order
from derive.narration.formulas.printer import Printer
from derive.narration.prose import Phrase, heading, listed, sentences, tell
from derive_reports.document import Block, Paragraph
from derive_reports.formula import Letter, script


def result(context: ReportContext) -> list[Block]:
    derivation = context.derivation
    blocks = [heading("result"), tell("statement.problem"), *in_squares(context)]
    blocks.append(displays.problem(derivation))
    if dual := displays.dual(derivation):
        blocks += [tell("statement.has_dual"), replace(dual, number=None)]
        return [
            *blocks,
            sentences(
                _same_value(context),
                _named_sets(context),
                _kernel(context),
                _way_back(context),
                _rule_ahead(context),
            ),
        ]
    if derivation.convex and derivation.problem.constraints:
        return [
            *blocks,
            tell("statement.has_dual"),
            displays.implicit_dual(derivation),
            sentences(tell("statement.implicit"), _named_sets(context)),
        ]
    why = tell("statement.no_dual", "convex" if derivation.convex else "other")
    rules = [replace(rule, number=None) for rule in displays.updates(derivation).values()]
    if not derivation.descent:
        return [*blocks, why]
    step = Printer(derivation.descent.problem).inline(derivation.descent.step)
    lead = tell("statement.update_rule", step=step)
    return [*blocks, sentences(why, lead), *rules]


def in_squares(context: ReportContext) -> list[Block]:
    """The problem as it was stated, where the derivation has squares for its variables."""
    stated, roots = context.derivation.stated, context.derivation.roots
    if stated is None:
        return []
    printer = Printer(stated.with_quantities(*context.derivation.problem.quantities.values()))
    lead = tell(
        "statement.in_squares",
        plural(roots),
        names=listed(printer.symbol(root.name) for root in roots),
        roots=listed(printer.inline(root.target, "=", root.value) for root in roots),
    )
    return [Printer(stated).display(), lead]


def _named_sets(context: ReportContext) -> Phrase:
    """What the signs mean that go with a set or a cone."""
    problem, said = context.derivation.problem, list[Phrase]()
    for quantity in (*problem.having("set"), *problem.having("cone")):
        name = context.printer.symbol(quantity.name)
        forms = quantity.role, "dual" if context.derivation.dual else "other"
        signs = {
            "I": script("I", name),
            "dual": script(name, sup="*"),
            "support": script("sigma", name),
        }
        said.append(tell("statement.named", *forms, C=name, **signs))
    return sentences(*said) if said else ""


def _kernel(context: ReportContext) -> Phrase:
    """What K stands for, where the author has a feature map."""
    problem = context.derivation.problem
    for mapped in (q for q in problem.having("data") if q.feature_map and len(q.axes) == 2):
        kernel = context.printer.kernel_value(mapped.name)
        return tell("statement.kernel", K=kernel, phi=Letter(mapped.feature_map))
    return ""


def _same_value(context: ReportContext) -> Paragraph:
    strong = context.derivation.strong_duality
    form = strong.condition if strong else "other"
    return tell("statement.same_value", form, dual=context.cite("dual"))


def _way_back(context: ReportContext) -> Phrase:
    derivation = context.derivation
    formulas = [f for f in derivation.recovery if f.name in derivation.problem.variables]
    if not formulas:
        return ""
    found = listed(
        tell(
            "statement.by_equation",
            v=context.printer.symbol(f.name),
            n=context.cite(f"recovery:{f.name}"),
        )
        if context.eliminated([f]) or f.value.has(Delta)
        else context.solved(f.target, f.value).formula
        for f in formulas
    )
    return tell("statement.way_back", found=found)


def _rule_ahead(context: ReportContext) -> Phrase:
    descent = context.derivation.descent
    if not descent:
        return ""
    rules = listed(context.cite(f"update:{update.name}") for update in descent.updates)
    return tell("statement.rule_ahead", rules=rules)


def symbols(context: ReportContext) -> list[Block]:
    derivation = context.derivation
    known = derivation.split.problem if context.number("lagrangian") else derivation.problem
    lead = tell("statement.as_read", problem=context.cite("problem"))
    return [heading("symbols"), lead, symbol_table(known, derivation.problem), convexity(context)]


def convexity(context: ReportContext) -> Paragraph:
    derivation, printer = context.derivation, context.printer
    terms = derivation.objective.terms
    if not derivation.convex:
        counts = listed(printer.inline(t.expr) for t in terms if not t.atom.convex)
        return tell("statement.counts", counts=counts)
    named = [printer.symbol(quantity.name) for quantity in derivation.problem.having("function")]
    taken = named and tell("statement.taken_convex", f=listed(named))
    typed = terms_in_order(derivation.problem, derivation.problem.objective)
    concrete = [
        context.sign * term.expr for term in terms if not isinstance(term.atom, Abstract | NamedSet)
    ]
    concrete.sort(key=lambda term: typed.index(term) if term in typed else len(typed))
    proved = [printer.inline(term) for term in concrete]
    if proved:
        objective = context.tell(
            "statement.objective", "curved", plural(proved), terms=listed(proved)
        )
    else:
        is_linear = all(isinstance(term.atom, NamedSet) for term in terms)
        objective = tell("statement.objective", "linear" if is_linear else "rest")
    return sentences(taken or "", tell("statement.convex", _region(context), objective=objective))


def _region(context: ReportContext) -> str:
    """What kind of feasible set the problem has."""
    split, terms = context.derivation.split, context.derivation.objective.terms
    constraints = [constraint for constraint in split.constraints if not constraint.defines]
    if any(constraint.form.terms for constraint in constraints):
        return "set"
    if split.cones:
        return "cones"
    if any(isinstance(term.atom, NamedSet) for term in terms):
        return "set"
    if not constraints:
        return "unconstrained"
    return "linear" if terms else "all_linear"
