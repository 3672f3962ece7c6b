"""Which problem a claim speaks of, and which of its names stand for optimal values."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from derive.checking.context.models import Model
from derive.checking.context.obligations import Claim
from derive.problem import Spelling
from derive.semantics.notes.problems import occurrences
from derive.semantics.notes.trees import (
    symbols_in,
)
from derive.syntax.nodes import Name


def optimal_names(
    used: Sequence[Name], unknowns: Collection[Name], data: Collection[str]
) -> dict[str, Spelling]:
    """w^*, ŵ and w_{ML} are the variable w, at the optimum."""
    found = {}
    for use in (each for each in used if each.name not in data):
        own = [
            n.spelling
            for n in unknowns
            if n.spelling.letter.removeprefix("var") == use.spelling.letter.removeprefix("var")
        ]
        if any(each.name == use.name for each in own):
            continue
        same = [
            s
            for s in own
            if s.accent in ("", use.spelling.accent) and use.spelling.label.startswith(s.label)
        ]
        if same:
            found[use.name] = max(same, key=lambda spelling: len(spelling.name))
    return found


def names_and_renames(claim: Claim, model: Model) -> tuple[list[Name], dict[str, Spelling]]:
    """The claim's symbols, and the unknowns of the model that decorated ones stand for."""
    nodes = [claim.node, *claim.premises]
    unknowns = [
        *model.problem.variables,
        *(name for name, _ in model.naming.values()),
        *model.dual_variables,
    ]
    heads = [each for each in symbols_in(*nodes) if claim.record.context.definitions.get(each.name)]
    decorated = optimal_names(heads, unknowns, model.symbols) if not claim.place else {}
    used = occurrences(nodes, claim.record.context, [*model.unknowns, *decorated])
    return used, optimal_names(used, unknowns, model.symbols)


def after_renaming(names: Sequence[Name], renames: Mapping[str, Spelling]) -> set[str]:
    return {renames[each.name].name if each.name in renames else each.name for each in names}


def speaks_of(claim: Claim, model: Model) -> bool:
    used, renames = names_and_renames(claim, model)
    names = after_renaming(used, renames)
    new = names - model.symbols - model.unknowns - claim.record.context.notation.sizes
    unpaired = len(model.constraints) - len(model.naming)
    shared = len(names) - len(new)
    if len({each.name for each in renames.values()}) < len(renames):
        return False  # it speaks of two points
    is_about = names & model.unknowns or (
        new and unpaired and (shared or names <= {n.name for n in claim.record.signed})
    )
    return bool(is_about) and len(new) <= unpaired + 1
