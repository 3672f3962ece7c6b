"""Which methods the solver uses, and why."""

from __future__ import annotations

from derive.duality.results import Derivation
from derive.lowering import coupled, methods
from derive.lowering.structure import choice
from derive.messages import message
from derive.narration.context import ReportContext as Voice
from derive.narration.method.coupled import COUPLED_RULES
from derive.narration.method.rules import RULES
from derive.narration.method.words import Words
from derive.narration.prose import sentences, tell
from derive_reports.document import Block, Heading, paragraph


def method_section(derivation: Derivation, method: str) -> list[Block]:
    derivation = derivation.for_solvers
    tried = methods(derivation, method)
    first, blocks, told = tried[0].function.removeprefix("by_"), [], 0
    if first in RULES:
        chosen = choice.choose(derivation, method)
        words, told = Words(derivation, chosen[0].structure), len(chosen)
        blocks += words.structure()
        for each in chosen:
            name = each.algorithm.function
            blocks += [_title(name), paragraph(each.reason), *RULES[name](words)]
    elif first in COUPLED_RULES and (found := coupled.choose(derivation, method)):
        blocks += [_title(first), paragraph(found.reason), *COUPLED_RULES[first](found.structure)]
        told = 1
    elif method == "auto" and derivation.dual:
        why = coupled.misfit(derivation) or message("method.misfit", "quadratic")
        blocks.append(tell("method.none", why=why))
    if told:
        blocks.append(_title("certificate"))
    judged = tell("method.judged", dual=Voice(derivation).cite("dual")) if derivation.dual else ""
    return [*blocks, sentences(*(each.reason for each in tried[told:]), judged)]


def _title(name: str) -> Heading:
    return Heading(message("method.title", name), 2)
