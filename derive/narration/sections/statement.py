"""The result, and what was understood of the problem."""

from __future__ import annotations

from dataclasses import replace

from derive.algebra import Delta
from derive.atoms import Abstract, NamedSet
from derive.narration import displays
from derive.narration.declarations import symbol_table
from derive.narration.ordering import terms_in_order
from derive.narration.printer import Printer
from derive.narration.prose import Phrase, Voice, listed, say, sentences
from derive.problem import Problem
from derive_reports.document import Block, Heading, Paragraph
from derive_reports.formula import Letter, script

_PROVISOS = {
    "always": "",
    "feasible": " whenever the problem is feasible",
    "slater": " under Slater's condition",
}


def result(voice: Voice) -> list[Block]:
    derivation = voice.derivation
    blocks: list[Block] = [Heading("Result"), say("The problem"), displays.problem(derivation)]
    if derivation.stated:
        blocks[2:2] = _in_squares(derivation.stated, voice)
    if dual := displays.dual(derivation):
        blocks += [say("has the dual"), replace(dual, number=None)]
        return [
            *blocks,
            sentences(
                _same_value(voice),
                _named_sets(voice),
                _kernel(voice),
                _way_back(voice),
                _rule_ahead(voice),
            ),
        ]
    if derivation.convex and derivation.problem.constraints:
        same = "It has the same optimal value under Slater's condition."
        why = "As a function is known only by name, the inner problem has no explicit solution."
        return [
            *blocks,
            say("has the dual"),
            displays.implicit_dual(derivation),
            sentences(same, why, _named_sets(voice)),
        ]
    why = "is not convex, so no dual is claimed."
    if derivation.convex:
        why = "has no explicit dual, as one of its functions is known only by name."
    rules = [replace(rule, number=None) for rule in displays.updates(derivation).values()]
    if not derivation.descent:
        return [*blocks, say(why)]
    step = Printer(derivation.descent.problem).inline(derivation.descent.step)
    lead = say("With a step size {step}, its update rule is", step=step)
    return [*blocks, sentences(why, lead), *rules]


def _in_squares(stated: Problem, voice: Voice) -> list[Block]:
    roots = voice.derivation.roots
    printer = Printer(stated.with_quantities(*voice.derivation.problem.quantities.values()))
    lead = say(
        "is not convex as it stands, but {names} {occur} only squared. With the {squares} "
        "substituted, so that {roots}, the problem",
        names=listed(printer.symbol(root.name) for root in roots),
        occur="occur" if roots[1:] else "occurs",
        squares="squares" if roots[1:] else "square",
        roots=listed(printer.inline(root.target, "=", root.value) for root in roots),
    )
    return [Printer(stated).display(), lead]


def _named_sets(voice: Voice) -> Phrase:
    """What the signs mean that go with a set or a cone."""
    problem, said = voice.derivation.problem, list[Phrase]()
    for quantity in (*problem.having("set"), *problem.having("cone")):
        name = voice.printer.symbol(quantity.name)
        template = (
            "The {kind} {C} is taken to be closed and convex. {I} is 0 on it and infinite elsewhere"
        )
        if voice.derivation.dual and quantity.role == "cone":
            template += ", and {dual} is its dual cone"
        elif voice.derivation.dual:
            template += ", and {support} is its support function"
        signs = {
            "I": script("I", name),
            "dual": script(name, sup="*"),
            "support": script("sigma", name),
        }
        said.append(say(f"{template}.", kind=quantity.role, C=name, **signs))
    return sentences(*said) if said else ""


def _kernel(voice: Voice) -> Phrase:
    """What K stands for, where the author has a feature map."""
    problem = voice.derivation.problem
    for mapped in (q for q in problem.having("data") if q.feature_map and len(q.axes) == 2):
        template = "Here {K} is the inner product of two images under {phi}."
        kernel = voice.printer.kernel_value(mapped.name)
        return say(template, K=kernel, phi=Letter(mapped.feature_map))
    return ""


def _same_value(voice: Voice) -> Paragraph:
    strong, dual = voice.derivation.strong_duality, voice.cite("dual", "below")
    if strong is None:
        return say("It is derived as {dual}.", dual=dual)
    template = "It is derived below as {dual}, and has the same optimal value{proviso}."
    return say(template, dual=dual, proviso=_PROVISOS[strong.condition])


def _way_back(voice: Voice) -> Phrase:
    derivation = voice.derivation
    formulas = [f for f in derivation.recovery if f.name in derivation.problem.variables]
    if not formulas:
        return ""
    found = listed(
        say("{v} by {n}", v=voice.printer.symbol(f.name), n=voice.cite(f"recovery:{f.name}"))
        if voice.eliminated([f]) or f.value.has(Delta)
        else voice.solved(f.target, f.value).formula
        for f in formulas
    )
    return say("Its solution gives {found}.", found=found)


def _rule_ahead(voice: Voice) -> Phrase:
    descent = voice.derivation.descent
    if not descent:
        return ""
    rules = listed(voice.cite(f"update:{update.name}", "below") for update in descent.updates)
    return say("The problem can also be solved by repeating {rules}.", rules=rules)


def symbols(voice: Voice) -> list[Block]:
    derivation = voice.derivation
    known = derivation.split.problem if voice.number("lagrangian") else derivation.problem
    lead = say("This is how {problem} was read.", problem=voice.cite("problem", "the problem"))
    return [Heading("Symbols"), lead, symbol_table(known, derivation.problem), _convexity(voice)]


def _convexity(voice: Voice) -> Paragraph:
    derivation, printer = voice.derivation, voice.printer
    terms = derivation.objective.terms
    if not derivation.convex:
        counts = listed(printer.inline(t.expr) for t in terms if not t.atom.convex)
        return say("The term {counts} counts nonzero entries, and is not convex.", counts=counts)
    named = [printer.symbol(quantity.name) for quantity in derivation.problem.having("function")]
    taken = named and say("{f} is taken to be convex and differentiable.", f=listed(named))
    typed = terms_in_order(derivation.problem, derivation.problem.objective)
    concrete = [
        voice.sign * term.expr for term in terms if not isinstance(term.atom, Abstract | NamedSet)
    ]
    concrete.sort(key=lambda term: typed.index(term) if term in typed else len(typed))
    proved = [printer.inline(term) for term in concrete]
    if all(isinstance(term.atom, NamedSet) for term in terms):
        objective = say("The objective is linear")
    elif not proved:
        objective = say("The rest of the objective is linear")
    else:
        objective = say(
            "Here {terms} {be} {curved}",
            terms=listed(proved),
            be="are" if proved[1:] else "is",
            curved=voice.either("convex", "concave"),
        )
    constraints = [c for c in derivation.split.constraints if not c.defines]
    region = "" if not constraints else " and the constraints are linear"
    if any(c.form.terms for c in constraints) or any(isinstance(t.atom, NamedSet) for t in terms):
        region = " and the constraints describe a convex set"
    if not terms and region and not any(constraint.form.terms for constraint in constraints):
        objective, region = say("The objective and the constraints are linear"), ""
    if derivation.split.cones and not any(constraint.form.terms for constraint in constraints):
        objective = objective if terms else say("The objective is linear")
        region = " and the constraints are linear, matrix inequalities among them"
    verdict = say(
        "{objective}{region}, so the problem is convex.", objective=objective, region=region
    )
    return sentences(taken or "", verdict)
