"""A step that puts in what the text has solved for, such as w = Σ α_i y_i x_i."""

from __future__ import annotations

from collections.abc import Iterator

from derive.checking.claims.customs import customary_definitions
from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.semantics.notes.context import Defined
from derive.semantics.notes.trees import has_derivative, is_value
from derive.syntax.nodes import Name

RECENT = 12  # relations among which solutions are looked for


def obligations(claim: Claim) -> Iterator[Obligation]:
    if claim.sign != "=" or claim.premises or has_derivative(claim.node):
        return
    left, right = claim.typed_names
    solved: dict[str, list[Defined]] = {}
    for said in claim.record.relations[-RECENT:]:
        head, body = said.statement.body.children
        is_solution = said.sign == "=" and not is_value(body) and head not in body.symbols
        is_taken_out = isinstance(head, Name) and head.name in left - right
        if is_solution and is_taken_out and said.standing in ("held", "assumed"):
            solved[head.symbols[0].name] = [Defined(head, body, said.block)]
    if solved and not isinstance(claim.sides[0], Name):
        yield Obligation(
            claim.goals,
            blame=Blame.NEVER if claim.is_introduction else Blame.SLIP,
            role="substitution",
            definitions={**customary_definitions(claim), **solved},
        )
