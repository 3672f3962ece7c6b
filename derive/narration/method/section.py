"""Which methods the solver uses, and why."""

from __future__ import annotations

from derive.duality.results import Derivation
from derive.lowering import methods
from derive.lowering.structure import choice, misfit
from derive.narration.method.rules import RULES
from derive.narration.method.words import Words
from derive.narration.prose import Voice, say, sentences
from derive_reports.document import Block, Heading, paragraph


def method_section(derivation: Derivation, method: str) -> list[Block]:
    derivation = derivation.for_solvers
    tried = methods(derivation, method)
    structured = tried[0].name in ("newton", "coordinate")
    chosen = choice.choose(derivation, method) if structured else []
    blocks: list[Block] = []
    if chosen:
        words = Words(derivation, chosen[0].structure)
        blocks += words.structure()
    elif method == "auto" and derivation.dual:
        blocks.append(say("No faster method fits: {why}.", why=misfit(derivation, method)))
    for each in chosen:
        rule = RULES[each.algorithm.function](words)
        blocks += [Heading(each.algorithm.title, 2), paragraph(each.reason), *rule]
    if chosen and derivation.dual:
        blocks.append(Heading("The certificate", 2))
    judged = say(
        "A point is called optimal only if it is feasible and its value is within the tolerance "
        "of that of {dual} at a feasible dual point, computed anew in double precision.",
        dual=Voice(derivation).cite("dual", "the dual"),
    )
    rest = (each.reason for each in tried[len(chosen) :])
    return [*blocks, sentences(*rest, judged if derivation.dual else "")]
