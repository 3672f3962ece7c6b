"""The KKT conditions, the way back to the variables, and what the conditions mean."""

from __future__ import annotations

from sympy import Symbol

from derive.algebra import symbols
from derive.duality.results import Box
from derive.narration import displays
from derive.narration.labels import labels_of
from derive.narration.printer import Printer
from derive.narration.prose import Phrase, Voice, say, sentences
from derive.problem import Problem
from derive_reports.document import Block, Conditions, Heading, Statement
from derive_reports.formula import row


def conditions(voice: Voice) -> list[Block]:
    derivation = voice.derivation
    always = derivation.strong_duality and derivation.strong_duality.condition != "slater"
    lead = say(
        "{given} point and its multipliers are optimal exactly when they meet the "
        "Karush–Kuhn–Tucker (KKT) conditions:",
        given="A" if always else "Under Slater's condition, a",
    )
    blocks: list[Block] = [Heading("Optimality conditions"), lead, displays.kkt(derivation)]
    if kinked := [
        block.name for block in derivation.blocks if block.gradient is None and block.kind != "open"
    ]:
        template = (
            "In {names}, stationarity means that zero is a subgradient of {L}. "
            "It is stated as the equivalent fact that the {best} found above is attained."
        )
        best = voice.either("infimum", "supremum")
        blocks.append(say(template, names=voice.names(kinked), L=voice.lagrangian, best=best))
    return [*blocks, *_recovery(voice)]


def _recovery(voice: Voice) -> list[Block]:
    derivation, blocks = voice.derivation, list[Block]()
    shown = [
        formula
        for formula in derivation.recovery
        if formula.name in derivation.problem.variables or voice.number(f"recovery:{formula.name}")
    ]
    if shown:
        names = voice.names(formula.name for formula in shown)
        blocks.append(say("From a solution of the dual, they give {names}:", names=names))
    for formula in shown:
        number = voice.number(f"recovery:{formula.name}")
        blocks.append(voice.solved(formula.target, formula.value, number))
    if eliminated := voice.eliminated(shown):
        blocks += [say("where, as above,"), *(voice.solved(f.target, f.value) for f in eliminated)]
    offsets = (box.offset for box in derivation.boxes if box.offset)
    known = {formula.name for formula in (*shown, *offsets, *derivation.slacks)}
    known |= set(derivation.dual.variables if derivation.dual else ())
    rest = [name for name in derivation.problem.variables if name not in known]
    if rest and derivation.dual:
        template = "The dual gives no formula for {rest}: solve {kkt} with the multipliers put in."
        blocks.append(say(template, rest=voice.names(rest), kkt=voice.cite("kkt", "the above")))
    return blocks


def cases(voice: Voice) -> list[Block]:
    boxes, printer, blocks = voice.derivation.boxes, voice.printer, list[Block]()
    for box in (box for box in boxes if box.cases):
        template = (
            "By {kkt}, the value of the multiplier {multiplier} tells what holds at the optimum:"
        )
        lead = say(
            "Likewise for {multiplier}:" if blocks else template,
            multiplier=printer.inline(box.multiplier, vector=False),
            kkt=voice.cite("kkt", "the conditions"),
        )
        rows = tuple(printer.implication(case.when, case.then) for case in box.cases)
        blocks += [lead, Conditions(rows), *_support(voice, box)]
    for name in dict.fromkeys(box.offset.name for box in boxes if box.offset):
        blocks += _offset(voice, name)
    has_cases = any(box.cases for box in boxes)
    return [Heading("What the conditions mean"), *blocks] if has_cases else blocks


def _support(voice: Voice, box: Box) -> list[Block]:
    """The three cases in words, where the multiplier weighs the rows of a classifier."""
    kernel, multiplier = voice.derivation.kernel, box.multiplier
    if not (kernel and labels_of(voice.derivation) and len(kernel.expansions) == 1):
        return []
    (name, weight), *_ = kernel.weights.items()
    at_zero = any(r.op == "=" and r.right == 0 for case in box.cases for r in case.when)
    unknowns = {Symbol(c.name) for c in voice.derivation.split.constraints} & symbols(weight)
    if not at_zero or unknowns != {multiplier.args[0]}:
        return []
    template = "Rows with {zero} do not enter {w}. The others are the support vectors."
    if len(box.cases) == 3:
        template += (
            " They lie on the margin while {multiplier} is strictly between its bounds, and may "
            "cross it only at the other bound."
        )
    inline = voice.printer.inline
    return [
        say(
            template,
            zero=inline(multiplier, "=", 0, vector=False),
            w=voice.printer.symbol(name),
            multiplier=inline(multiplier, vector=False),
        )
    ]


def _offset(voice: Voice, name: str) -> list[Block]:
    derivation, printer = voice.derivation, voice.printer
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
        lead = say("where stationarity in {new} gives", new=printer.symbol(new))
        formulas += [lead, voice.solved(known[new].target, known[new].value)]
    others = [each for each in printer.problem.variables if each in needed and each not in known]
    phrases: dict[str, Phrase] = {"name": printer.symbol(name), "given": ""}
    if others:
        be = "are" if others[1:] else "is"
        phrases["given"] = say(", once {v} {be} known", v=voice.names(others), be=be)
    if not offsets[0][0].cases:
        return [say("Any one index gives {name}{given}:", **phrases), *formulas]
    lead = say("Any one multiplier that is not at a bound gives {name}{given}:", **phrases)
    without = say(
        "If there is none, no such formula applies, and an average over the other indices can be "
        "far from optimal. Each index then only bounds {name} from one side, by the inequality of "
        "its case. Any {name} within these bounds with which {kkt} holds is optimal, and there "
        "may be many.",
        kkt=voice.cite("kkt", "the conditions"),
        **phrases,
    )
    return [lead, *formulas, without]


def related_problems(voice: Voice) -> list[Block]:
    limits = {box.limit[0]: box.limit[1] for box in voice.derivation.boxes if box.limit}
    blocks = _without_slacks(voice)
    blocks += [block for bound, dual in limits.items() for block in _limit(voice, bound, dual)]
    return [Heading("Related problems"), *blocks] if blocks else []


def _without_slacks(voice: Voice) -> list[Block]:
    derivation, printer = voice.derivation, voice.printer
    if not derivation.without_slacks:
        return []
    lead = say(
        "For fixed values of the other variables, the best {names} {be} the cheapest that the "
        "constraints allow:",
        names=voice.names(formula.name for formula in derivation.slacks),
        be="are" if derivation.slacks[1:] else "is",
    )
    values = tuple(printer.statement(f.target, "=", f.value) for f in derivation.slacks)
    problem = voice.cite("problem", "the problem")
    then = say("So {problem} is equivalent to a problem without slacks:", problem=problem)
    return [lead, Conditions(values), then, Printer(derivation.without_slacks).display()]


def _limit(voice: Voice, bound: Symbol, dual: Problem) -> list[Block]:
    name = voice.printer.inline(bound)
    lead = say(
        "As {grows}, the bound that it sets falls away, and {dual} becomes",
        grows=row(name, "->", "infty"),
        dual=voice.cite("dual", "the dual"),
    )
    meaning = say(
        "This is the dual of the problem in which the term that {name} weighs must vanish. "
        "It has a finite optimum only if that is possible.",
        name=name,
    )
    return [lead, Printer(dual).display(), sentences(meaning, _hard_margin(voice, bound))]


def _hard_margin(voice: Voice, bound: Symbol) -> Phrase:
    derivation = voice.derivation
    rows = derivation.score and derivation.score.row.range
    boxes = [box for box in derivation.boxes if box.limit and box.limit[0] == bound]
    by_row = all([i.range for i in box.multiplier.args[1:]] == [rows] for box in boxes)
    if not (labels_of(derivation) and by_row):
        return ""
    return "Here that is a hard margin, which needs separable data."
