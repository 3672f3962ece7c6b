"""The compiler with all its rules."""

from __future__ import annotations

from derive.evaluation import (
    arithmetic,
    conditions,
    derivatives,
    extrema,
    functions,
    matrices,
    moments,
    reductions,
    relations,
    stand_ins,
    variables,
)
from derive.evaluation.compiler import Compiler, Reading
from derive.semantics.notes.symbols import Symbols

RULES = (
    arithmetic.RULES
    | conditions.RULES
    | derivatives.RULES
    | extrema.RULES
    | functions.RULES
    | matrices.RULES
    | moments.RULES
    | reductions.RULES
    | relations.RULES
    | stand_ins.RULES
    | variables.RULES
)


def compiler_for(symbols: Symbols, reading: Reading) -> Compiler:
    compiler = Compiler(symbols, reading, RULES)
    derivatives.note_expressions(compiler)
    return compiler
