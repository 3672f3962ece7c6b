"""From the problem to its dual: the Lagrangian, each variable in turn, and what is left."""

from __future__ import annotations

from derive.algebra import Delta, base_of, total
from derive.atoms import NamedSet
from derive.duality import results
from derive.duality.results import ConjugateStep
from derive.narration import displays, shifts
from derive.narration.printer import Printer
from derive.narration.prose import Phrase, Voice, listed, say, sentences
from derive_reports import metrics
from derive_reports.document import Block, Heading, Paragraph
from derive_reports.formula import Operator, fenced, row, script

_STEPS = {
    "linear": "{L} is linear in {v}, so it has no {extremum} unless the coefficient vanishes:",
    "quadratic": "{L} is a {curved} quadratic in {v}, and is {best} where its gradient vanishes:",
    "stays": "{L} is a {curved} quadratic in {v}, but its matrix may be singular. "
    "So {v} stays in the dual, held by the condition",
    "open": "{L} is {curved} in {v}, and is {best} where",
    "conjugate": "{L} is {curved} and differentiable in {v}, and is {best} where",
    "set": "{L} is linear in {v}, which must lie in its set:",
    "kink": "{L} has kinks in {v}, so the conjugate takes the place of a vanishing gradient:",
}
_FORMS = {False: "an expression that must be at most zero", True: "the left side minus the right"}
_SIMPLIFICATIONS = {
    "slack": "The multiplier {name} is not in the objective, and only takes up the slack in "
    "{because}. That leaves {gives}.",
    "defined": "The constraint {because} gives {name} outright",
    "bound": "The objective pushes {name} against its bound",
    "ball": "Subject to {because}, the best {name} has a closed form",
    "normaliser": "The derivative by {name} vanishes at one point",
}


def lagrangian(voice: Voice) -> list[Block]:
    shown = displays.lagrangian(voice.derivation)
    return [Heading("The Lagrangian"), *_new_variables(voice), _multipliers(voice), shown]


def _new_variables(voice: Voice) -> list[Block]:
    derivation = voice.derivation
    new = [n for n in derivation.split.problem.variables if n not in derivation.problem.variables]
    if not new:
        return []
    lead = say(
        "The dual can be found one variable at a time once each nonlinear function acts on a "
        "variable of its own. With the new {variables} {new}, the problem becomes",
        variables="variables" if new[1:] else "variable",
        new=voice.names(new),
    )
    return [lead, voice.printer.display()]


def _multipliers(voice: Voice) -> Paragraph:
    printer, split = voice.printer, voice.derivation.split
    if not split.constraints:
        return say("There are no constraints, so the Lagrangian is the objective:")
    cones = {cone.names[0]: printer.relation(cone.dual).formula for cone in split.cones}
    plain = [c for c in split.constraints if not c.in_cone]
    named = [
        cones.get(c.name) or printer.inline(c.multiplier, *(">=", 0) * c.is_signed)
        for c in split.constraints
        if c in plain or c.name in cones
    ]
    forms = [_FORMS[kind] for kind in sorted({c.is_equality for c in plain})] or [_FORMS[False]]
    several = len(named) > 1
    implied = split.implied and say(
        "The objective is finite only where {implied}, so that needs no multiplier.",
        implied=voice.relations(split.implied),
    )
    in_cones = split.cones and say(
        "The multiplier of a matrix inequality lies in the dual cone, which is again that of the "
        "positive semidefinite matrices, and multiplies by the inner product of matrices."
    )
    lead = say(
        "{lead} {named}{order}. The Lagrangian {adds} the objective {each} times its constraint, "
        "written as {form}:",
        lead="The constraints get the multipliers"
        if several
        else "The constraint gets the multiplier",
        named=listed(named),
        order=", in this order" * several,
        adds=voice.either("adds to", "subtracts from"),
        each="each multiplier" if several else "this multiplier",
        form=", or for an equality as ".join(forms),
    )
    return sentences(implied or "", in_cones or "", lead)


def elimination(voice: Voice) -> list[Block]:
    derivation = voice.derivation
    lead = say(
        "For fixed multipliers, the {extremum} of {L} over {variables} bounds the optimal value "
        "from {side}.",
        extremum=voice.either("infimum", "supremum"),
        L=voice.lagrangian,
        variables=voice.names(block.name for block in derivation.blocks),
        side=voice.either("below", "above"),
    )
    apart = "The variables can be taken one at a time." * bool(derivation.blocks[1:])
    used = [r for step in derivation.simplifications if step.rule == "uses" for r in step.because]
    template = "One of them yields {used}, which then simplifies the results for the others."
    shortcut = say(template, used=voice.relations(used)) if used else ""
    whole = derivation.split.problem
    symmetric = [name for name in whole.variables if whole.quantities[name].structure]
    template = "Only the symmetric part of a gradient counts in {names}, which must stay symmetric."
    remark = say(template, names=voice.names(symmetric)) if symmetric else ""
    blocks: list[Block] = [Heading("Stationarity"), sentences(lead, apart, shortcut, remark)]
    conjugates = {step.name: step for step in derivation.conjugates}
    shown = displays.stationarity(derivation)
    for block in derivation.blocks:
        group = voice.companions[block.name]
        is_held = bool(block.terms) and isinstance(block.terms[0].atom, NamedSet)
        if block.kind == "conjugate" and block.terms[0].atom.name in conjugates and not is_held:
            blocks += _conjugate(voice, conjugates.pop(block.terms[0].atom.name), group)
        if block.gradient is not None or block.kind == "open" or block is group[0]:
            blocks += [
                _lead(voice, block, group),
                shown[block.name],
                *_outcome(voice, block, group),
            ]
    return blocks


def _conjugate(voice: Voice, step: ConjugateStep, group: list[results.Block]) -> list[Block]:
    printer = Printer(step.problem)
    paired = [total(u * v, *u.args[1:]) for u, v in zip(step.u, step.v, strict=True)]
    over = script(Operator("sup"), printer.symbols(base_of(u).name for u in step.u))
    head = row(over, fenced(printer.inline([*paired, -step.function])))
    claim = printer.statement(head, "=", step.conjugate.value)
    domain = printer.relations(step.conjugate.domain)
    lead = say(
        "The terms in {v} call for the conjugate of the {name}{elsewhere}:",
        v=voice.names(block.name for block in group),
        name=step.name,
        elsewhere=", which is infinite outside its domain" * bool(domain),
    )
    return [lead, displays.provided(claim, domain)]


def _lead(voice: Voice, block: results.Block, group: list[results.Block]) -> Paragraph:
    kink = block.gradient is None and block.kind != "open"
    is_held = kink and isinstance(block.terms[0].atom, NamedSet)
    return say(
        _STEPS["set" if is_held else "kink" if kink else block.kind],
        L=voice.lagrangian,
        v=voice.names(each.name for each in (group if kink else [block])),
        extremum=voice.either("minimum", "maximum"),
        curved=voice.either("convex", "concave"),
        best=voice.either("least", "greatest"),
    )


def _outcome(voice: Voice, block: results.Block, group: list[results.Block]) -> list[Block]:
    printer = voice.printer
    if block.kind == "conjugate" and block.gradient is not None and block is group[-1]:
        lead = say(
            "By the conjugate, the terms in {v} then come to", v=voice.names(b.name for b in group)
        )
        return [lead, displays.best_value(voice, block)]
    if block.kind != "quadratic" or block.minimiser is None:
        return []
    phrases: dict[str, Phrase] = {"v": printer.symbol(block.name)}
    phrases["solution"] = voice.solved(block.entry, block.minimiser).formula
    phrases["value"] = value = printer.inline(voice.sign * block.value)
    limit: Phrase = ""
    if block.divisor is not None:
        limit = say(
            "Where {zero}, a quotient by it stands for its limit: zero if the numerator is zero, "
            "and infinite otherwise.",
            zero=printer.inline(block.divisor, "=", 0, vector=False),
        )
    if block.minimiser.has(Delta):  # a row for each boundary term is too tall for a sentence
        then = say("and the terms in {v} come to", **phrases)
        shown = voice.solved(block.entry, block.minimiser), then, displays.best_value(voice, block)
        return [say("So"), *shown, *([sentences(limit)] if limit else [])]
    if metrics.width(value) < metrics.INLINE_WIDTH:
        solved = say("So {solution}, and the terms in {v} come to {value}.", **phrases)
        return [sentences(solved, limit)]
    solved = say("So {solution}. The terms in {v} then come to", **phrases)
    return [solved, displays.best_value(voice, block), *([sentences(limit)] if limit else [])]


def dual(voice: Voice) -> list[Block]:
    derivation, final = voice.derivation, displays.dual(voice.derivation)
    if final is None:
        return []
    lead = say(
        "The dual asks for the best of these bounds. Putting the results into {lagrangian} gives",
        lagrangian=voice.cite("lagrangian", "the Lagrangian"),
    )
    blocks: list[Block] = [Heading("The dual"), lead]
    if derivation.dual_function and (derivation.eliminated or derivation.changes):
        blocks.append(Printer(derivation.dual_function).display(voice.number("dual function")))
        blocks += _simplifications(voice)
    if any(step.rule == "support" for step in derivation.simplifications):
        blocks[1] = sentences("A multiplier is taken as zero where it has no constraint.", lead)
    sizes = shifts.least_sizes(derivation.dual) if derivation.dual else []
    apart = (
        [say("The boundary terms are written out for {sizes}.", sizes=voice.relations(sizes))]
        if sizes
        else []
    )
    return [*blocks, final, *apart, *_strong_duality(voice)]


def _simplifications(voice: Voice) -> list[Block]:
    """A sentence for each step, running on until a multiplier's value needs a display."""
    blocks: list[Block] = []
    said: list[Phrase] = []
    for step, formula in (
        (s, s.eliminated) for s in voice.derivation.simplifications if s.eliminated
    ):
        sentence = say(
            _SIMPLIFICATIONS[step.rule],
            name=voice.printer.symbol(formula.name),
            because=voice.relations(step.because) if step.because else "",
            gives=voice.relations(step.gives) if step.gives else "no condition",
        )
        if step.rule == "slack":
            said.append(sentence)
            continue
        lead = sentences(*said, say("{reason}:", reason=sentence))
        blocks += [lead, voice.solved(formula.target, formula.value)]
        said = ["This is put in."]
    dual = voice.derivation.dual
    for change in voice.derivation.changes if dual else ():
        printer = Printer(
            voice.printer.problem.with_quantities(*(dual.quantities.values() if dual else ()))
        )
        template = (
            "The part of {name} that its matrix maps to zero is best at zero, so write {change}."
        )
        said.append(
            say(
                template,
                name=printer.symbol(change.name),
                change=printer.inline(change.target, "=", change.value),
            )
        )
    return [*blocks, sentences(*said, "What remains is")]


def _strong_duality(voice: Voice) -> list[Block]:
    strong = voice.derivation.strong_duality
    if strong is None:
        return []
    if strong.condition == "slater":
        why = say(
            "The problem is convex, so strong duality holds under Slater's condition: some "
            "feasible point lies inside the domains of all functions and meets the nonlinear "
            "inequalities strictly{matrices}. If the data allow such a point,",
            matrices=", with each matrix positive definite" * bool(voice.derivation.split.cones),
        )
    elif strong.condition == "feasible":
        why = say(
            "The problem is convex and its constraints are linear, so Slater's condition asks "
            "only for a feasible point. Provided that there is one,"
        )
    elif strong.slacks:
        why = say(
            "The problem is convex, and whatever the data, {slacks} can be moved until the "
            "constraints hold with room to spare. So Slater's condition is met, and",
            slacks=voice.names(strong.slacks),
        )
    else:
        why = say("The problem is convex and has a feasible point whatever the data. So")
    same = say(
        "{problem} and {dual} have the same optimal value.",
        problem=voice.cite("problem", "the problem"),
        dual=voice.cite("dual", "its dual"),
    )
    return [sentences(why, same)]
