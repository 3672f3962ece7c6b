"""Which methods the solver uses, and why."""

from __future__ import annotations

from derive.duality.results import Derivation
from derive.lowering import coupled, methods
from derive.lowering.rowwise import choice
from derive.messages import message
from derive.narration.context import ReportContext
from derive.narration.method.coupled import COUPLED_RULES
from derive.narration.method.rowwise import ROWWISE_RULES
from derive.narration.method.rowwise_notation import RowwiseNotation
from derive.narration.prose import sentences, tell
from derive_reports.document import Block, Heading, paragraph


def method_section(derivation: Derivation, method: str) -> list[Block]:
    derivation = derivation.for_solvers
    tried = methods(derivation, method)
    first, blocks, told = tried[0].function.removeprefix("by_"), [], 0
    if first in choice.FUNCTIONS:
        chosen = choice.choose(derivation, method)
        notation, told = RowwiseNotation(derivation, chosen[0].structure), len(chosen)
        blocks += notation.structure()
        for each in chosen:
            name = each.algorithm.function
            blocks += [_title(name), paragraph(each.reason)]
            if name in ROWWISE_RULES:
                blocks += ROWWISE_RULES[name](notation)
    elif first in coupled.KINDS and (found := coupled.choose(derivation, method)):
        blocks += [_title(first), paragraph(found.reason)]
        if first in COUPLED_RULES:
            blocks += COUPLED_RULES[first](found.structure)
        told = 1
    elif method == "auto" and derivation.dual:
        why = coupled.why_not(derivation) or message("method.why_not", "quadratic")
        blocks.append(tell("method.none", why=why))
    if told:
        blocks.append(_title("certificate"))
    judged = (
        tell("method.judged", dual=ReportContext(derivation).cite("dual"))
        if derivation.dual
        else ""
    )
    return [*blocks, sentences(*(each.reason for each in tried[told:]), judged)]


def _title(name: str) -> Heading:
    return Heading(message("method.title", name), 2)
