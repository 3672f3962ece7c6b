"""The numbered displays of a derivation, for the report and for notebooks alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sympy import Expr

from derive.algebra import total
from derive.duality.results import Block, ConeConstraint, Derivation, Descent, Update
from derive.messages import message
from derive.narration.context import ReportContext
from derive.narration.formulas import matrices, sets
from derive.narration.formulas.pieces import multiplied, provided_that
from derive.narration.formulas.printer import Gradient, Printer, compacted
from derive.narration.formulas.writer import Writer
from derive.problem import Problem
from derive_reports import layout
from derive_reports.document import Conditions, Display, Equation, Optimisation, Statement
from derive_reports.formula import MathNode, Operator, fenced, row, script


def problem(derivation: Derivation) -> Display:
    return Printer(derivation.problem).display(derivation.numbers.get("problem"))


def dual(derivation: Derivation) -> Display | None:
    number = derivation.numbers.get("dual")
    return Printer(derivation.dual).display(number) if derivation.dual else None


def implicit_dual(derivation: Derivation) -> Display:
    """The dual with its infimum left standing, where that has no formula."""
    context, split = ReportContext(derivation), derivation.split
    printer, names = context.printer, [constraint.name for constraint in split.constraints]
    over = script(Operator(context.either("inf", "sup")), printer.symbols(split.problem.variables))
    signs = printer.relations(split.signs)
    bound = row(over, fenced(printer.inline(derivation.lagrangian)))
    return Optimisation(
        context.either("max", "min"), printer.symbols(names), bound, compacted(signs)
    )


def lagrangian(derivation: Derivation) -> Display:
    context, split = ReportContext(derivation), derivation.split
    names = [*split.problem.variables, *(constraint.name for constraint in split.constraints)]
    head = context.printer.call(context.lagrangian, names)
    return context.printer.equation(
        head, "=", derivation.lagrangian, number=context.number("lagrangian")
    )


def stationarity(derivation: Derivation) -> dict[str, Display]:
    """A vanishing gradient; for a variable with a kink, the best value of its terms."""
    context, found = ReportContext(derivation), dict[str, Display]()
    for block in derivation.blocks:
        number = context.number(f"stationarity:{block.name}")
        if block.gradient is None and block.kind == "open":
            found[block.name] = Equation(_subgradient(context, block), number)
        elif block.gradient is None:
            found[block.name] = replace(best_value(context, block), number=number)
        else:
            label = Gradient(context.lagrangian, block.entry)
            links = (label, "=", block.gradient, "=", 0)
            first, *others = context.printer.statements(*links)
            single = Equation(first.formula, number, first.quantifier)
            found[block.name] = Conditions((first, *others), number) if others else single
    return found


def _subgradient(context: ReportContext, block: Block) -> MathNode:
    return row(0, "in", script("partial", context.printer.symbol(block.name)), context.lagrangian)


def _own_terms(context: ReportContext, group: Sequence[Block]) -> list[Expr]:
    linear = (total(b.coefficient * b.entry, *b.entry.args[1:]) for b in group)
    return [context.sign * term for term in (*(t.expr for t in group[0].terms), *linear)]


def best_value(context: ReportContext, block: Block) -> Display:
    """inf over a variable of its terms of the Lagrangian, and where that is finite."""
    group, printer = context.companions[block.name], context.printer
    over = script(Operator(context.either("inf", "sup")), printer.symbols(b.name for b in group))
    head = row(over, fenced(printer.inline(_own_terms(context, group))))
    value, members = sets.without_indicators(context.sign * group[0].value)
    conditions = (*printer.relations(group[0].conditions), *map(printer.membership, members))
    return provided(printer.statement(head, "=", value), conditions)


def provided(claim: Statement, conditions: Sequence[Statement]) -> Display:
    """A statement and the conditions under which it holds: on one line, if there is room."""
    ranges = dict.fromkeys(s.quantifier for s in (claim, *conditions) if s.quantifier)
    tests = provided_that(condition.formula for condition in conditions)
    formula = row(claim.formula, "quad", tests) if conditions else claim.formula
    single = Equation(formula, None, next(iter(ranges), None))
    if not conditions or (len(ranges) < 2 and len(layout.lines(single)) == 1):
        return single
    first, others = message("words.if"), message("words.also")
    rows = (replace(s, label=others if k else first) for k, s in enumerate(compacted(conditions)))
    return Conditions((claim, *rows))


def kkt(derivation: Derivation) -> Display:
    context, split = ReportContext(derivation), derivation.split
    printer = context.printer
    groups = {
        "stationarity": [s for block in derivation.blocks for s in _stationary(context, block)],
        "feasibility": compacted(printer.relations(split.problem.constraints)),
        "signs": compacted(printer.relations(split.signs)),
        "slackness": [
            printer.statement(_product(each.multiplier, each.residual), "=", 0, vector=False)
            for each in derivation.slackness
        ]
        + [_complementary(printer, cone) for cone in split.cones],
    }
    rows = (
        replace(statement, label="" if k else message("words.kkt", label))
        for label, statements in groups.items()
        for k, statement in enumerate(statements)
    )
    return Conditions(tuple(rows), context.number("kkt"))


def _complementary(printer: Printer, cone: ConeConstraint) -> Statement:
    """M Z = 0."""

    def write(writer: Writer) -> MathNode:
        factors = (matrices.blocks(writer, each.left) for each in (cone.relation, cone.dual))
        return row(multiplied(list(factors)).body, "=", 0)

    return printer.about_matrices(cone.relation.left, write)


def _product(multiplier: Expr, residual: Expr) -> Expr:
    """μ ξ rather than −μ ξ."""
    product = multiplier * residual
    return -product if product.as_coeff_Mul()[0] < 0 else product


def _stationary(context: ReportContext, block: Block) -> list[Statement]:
    if block.gradient is not None:
        return context.printer.statements(block.gradient, "=", 0)
    if block.kind == "open":
        return [Statement(_subgradient(context, block))]
    group = context.companions[block.name]
    if group[0] is not block:
        return []
    # At a kink: the variable attains the best value of its terms.
    terms = [sets.without_indicators(term) for term in _own_terms(context, group)]
    value, members = sets.without_indicators(context.sign * block.value)
    members = [*(member for _, own in terms for member in own), *members]
    attained = context.printer.statement([term for term, _ in terms], "=", value)
    conditions = compacted(context.printer.relations(block.conditions))
    return [*map(context.printer.membership, members), attained, *conditions]


def updates(derivation: Derivation) -> dict[str, Display]:
    descent = derivation.descent
    return {
        update.name: _update(descent, update, derivation.numbers.get(f"update:{update.name}"))
        for update in (descent.updates if descent else ())
        if descent
    }


def stepping(descent: Descent) -> Problem:
    """The problem with the step size as its first symbol, so that it leads a product: η γ / n."""
    quantities = descent.problem.quantities
    step = {descent.step.name: quantities[descent.step.name]}
    return replace(descent.problem, quantities={**step, **quantities})


def by_entries(descent: Descent) -> bool:
    """Whether the rule is printed by partial derivatives, as reads best for an abstract loss."""
    return bool(descent.problem.having("function"))


def moved(descent: Descent, update: Update) -> list[Expr]:
    """The terms of the gradient step, with the variable's own first."""
    return [update.factor * update.entry, -descent.step * update.rest]


def _update(descent: Descent, update: Update, number: str | None) -> Display:
    printer, vector = Printer(stepping(descent)), not by_entries(descent)
    stepped = moved(descent, update)
    if update.prox is None or update.point is None:
        return printer.equation(update.entry, "<-", stepped, number=number, vector=vector)
    rows = (
        printer.statement(update.point, "=", stepped, vector=vector),
        printer.statement(update.entry, "<-", update.prox, vector=vector),
    )
    return Conditions(rows, number)
