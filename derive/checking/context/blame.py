"""How much it takes to call an identity wrong: the more of it is understood, the less."""

from __future__ import annotations

from collections.abc import Sequence

from derive.checking.context.obligations import Blame, Claim
from derive.checking.context.record import Said
from derive.evaluation.conditions import SIGNS
from derive.semantics.notes.context import Defined, Definitions
from derive.semantics.notes.differentials import is_sign
from derive.semantics.notes.expansion import Expander
from derive.semantics.notes.problems import occurrences_under
from derive.semantics.notes.trees import (
    has_derivative,
    has_op,
    is_value,
    literal,
    symbols_in,
)
from derive.semantics.prose import Block
from derive.syntax.nodes import (
    Derivative,
    Name,
    Optimum,
    args_of,
    is_op,
    names_in,
    walk,
)

APART = 2  # symbols that only one side has, past which no one slip explains a failure


NEAR = 6  # paragraphs, within which a definition is surely the one that is meant


def free_symbols(claim: Claim, definitions: Definitions) -> list[set[str]]:
    """The free symbols of each side."""
    context = claim.record.context
    found = (occurrences_under([side], context, definitions) for side in claim.sides)
    return [{name.name for name in own} - context.notation.sizes for own in found]


def imbalance(claim: Claim, definitions: Definitions) -> int:
    """How many symbols one side has and the other lacks. A derivative may lose some."""
    own, other = free_symbols(claim, definitions)
    return len(other - own if claim.is_differentiation else own ^ other)


def is_nearby(earlier: Block, block: Block) -> bool:
    return earlier.section == block.section and earlier.paragraph >= block.paragraph - NEAR


def blame_of(claim: Claim, used: Sequence[Defined], definitions: Definitions) -> Blame:
    words, sides = claim.words, claim.sides
    if all(map(is_value, sides)):  # what is near a fraction may be a truncated series
        is_rounded = claim.sign != "approx" or literal(sides[1]) is not None
        return Blame.FAILURE if is_rounded else Blame.NEVER
    if claim.sign in ("approx", "propto"):
        return Blame.SLIP if claim.sign == "propto" else Blame.NEVER
    if claim.is_introduction or _may_be_of_gradients(claim):
        return Blame.NEVER
    if "update" in words.lead and claim.sign == "=" and _recurs(claim):
        return Blame.NEVER
    if "aside" in words.lead and used and all(each.block is claim.block for each in used):
        return Blame.NEVER  # a list of examples
    if words.is_universal and _is_self_contained(claim, used):
        return Blame.FAILURE
    own, other = free_symbols(claim, definitions)
    if len(other - own if has_derivative(claim.node) else own ^ other) > APART:
        return Blame.NEVER
    if "expansion" in words.lead and claim.sign == "=" and own == other:
        return Blame.FAILURE
    if claim.is_differentiation and other <= own:
        is_near = all(each.block.paragraph >= claim.block.paragraph - NEAR for each in used)
        is_plain = is_near and len(used) < 2 and len(own) < 3 and not has_derivative(sides[1])
        return Blame.FAILURE if is_plain and _is_explicit(claim) else Blame.OMISSION
    if sum(not is_op(each, "(") for each in walk(claim.node)) < 7 and not claim.is_differentiation:
        return Blame.NEVER
    has_an_example = any(d.parameters and d.block.section != claim.block.section for d in used)
    is_close = (
        claim.sign == "="
        and (own <= other or other <= own)
        and not (has_an_example and has_op(sides, "slope"))
    )
    return Blame.OMISSION if is_close else Blame.SLIP


def follows_from_moments(claim: Claim, facts: Sequence[Said]) -> bool:
    """Whether it works out a moment, and the stated ones have all that only one side has."""
    stated = [each for each in facts if has_op([each.statement], "E", "Var")]
    known = {name for e in stated if e.block.section == claim.block.section for name in e.symbols}
    is_result = claim.sign == "=" and not (claim.is_introduction or claim.premises or claim.cases)
    if not (is_result and known and has_op(claim.sides, "E", "Var", "Cov")):
        return False
    own, other = free_symbols(claim, {})
    lost = (own - other) & claim.typed_names[0]  # which may be random too
    return (other - own) | lost <= known


def _is_self_contained(claim: Claim, used: Sequence[Defined]) -> bool:
    """Whether "for all" can speak of the whole claim, so that it rests on nothing else."""
    sides = claim.sides
    is_step = bool(claim.chain and [sign for sign in claim.chain.ops if ":" not in sign][1:])
    is_condition = claim.sign == "=" and any(map(is_value, sides)) and bool(claim.node.indices)
    is_of_some_functions = claim.sign in SIGNS and has_op(sides, "call") and not used
    is_of_a_model = has_op(sides, "gradient", "E", "Var", "Cov")
    has_iterates = any(
        is_op(part, "+") for each in names_in(claim.node) for part in each.subscripts
    )
    is_solution = isinstance(sides[1], Optimum) and "arg" in sides[1].name
    left, right = claim.typed_names
    has_a_dependent = claim.sign == "=" and bool(left) and left < right  # as an angle is
    return not (
        is_step
        or has_a_dependent
        or is_condition
        or is_of_some_functions
        or is_of_a_model
        or has_iterates
        or is_solution
        or _has_one_sided_function(claim)
    )


def _may_be_of_gradients(claim: Claim) -> bool:
    """Whether it starts as dz = ..., and nothing shows that dz is a differential and no ∂L/∂z."""
    whole = claim.chain or claim.node
    bodies = [each.children[0] for each in walk(whole) if is_op(each, "differential")]
    if not bodies:
        first = args_of(whole.children[0], "*")
        return len(first) == 2 and is_sign(first[0])
    is_named = "differential" in claim.words.passage
    return not (is_named or claim.place) and all(isinstance(each, Name) for each in bodies)


def _recurs(claim: Claim) -> bool:
    """Whether the right side has all the letters of the left, as a step of an algorithm does."""
    left, right = claim.typed_names
    return not claim.place and not claim.is_differentiation and left < right


def _has_one_sided_function(claim: Claim) -> bool:
    """Whether only one side has some function that is not defined near it."""
    known = claim.record.context.definitions
    return not all(
        any(is_nearby(each.block, claim.block) for each in known.get(head.name, ()))
        for head in claim.one_sided_functions
    )


def _is_explicit(claim: Claim) -> bool:
    """Whether the left side is one derivative, of something for which the text has a formula."""
    context = claim.record.context
    expander = Expander(context, context.definitions, {})
    found = expander.expanded(claim.sides[0])
    while is_op(found, "at", "entrywise"):
        found = found.children[0]
    if not isinstance(found, Derivative):
        return False
    nodes = [found.body, *expander.bodies_behind(found.body)]
    inside = {name.name for name in symbols_in(*nodes)}
    is_reached = all(name.name in inside for name in symbols_in(*found.by))
    is_written = not isinstance(found.body, Name) or bool(nodes[1:])
    return is_reached and is_written and not has_op(nodes, "call", "P")
