"""A problem between its text and its meaning."""

from __future__ import annotations

from dataclasses import dataclass

from derive.errors import Notice
from derive.problem import Spelling
from derive.semantics.names.calls import Expander
from derive.semantics.names.symbols import SymbolTable
from derive.semantics.passages.statements import Statement
from derive.semantics.patterns.declarations import Declaration
from derive.semantics.patterns.matrices import Constants
from derive.syntax.nodes import (
    Name,
    Node,
    Reduce,
)

Constraint = tuple[Reduce, Statement]  # a "for all", and where it comes from


@dataclass
class ResolvedProblem:
    """Names are resolved, definitions are put in, and the variables are chosen."""

    objective: Node
    constraints: list[Constraint]
    variables: list[str]
    listed: list[Name]
    declarations: list[Declaration]  # the nearest first
    statements: list[Statement]  # all that are around, the nearest first
    consumed: list[Statement]  # those that gave a constraint or a definition
    table: SymbolTable
    expander: Expander
    constants: Constants
    name: Spelling | None  # of the objective
    warnings: list[Notice]

    @property
    def nodes(self) -> list[Node]:
        return [self.objective, *(node for node, _ in self.constraints)]

    def is_consumed(self, statement: Statement) -> bool:
        return any(statement is each for each in self.consumed)
