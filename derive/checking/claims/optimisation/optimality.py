"""What holds at an optimum: stationarity, KKT conditions, closed forms, and substitutions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from derive.checking.claims.customs import customary_definitions
from derive.checking.claims.identities import RELATIONS
from derive.checking.claims.optimisation.subjects import (
    after_renaming,
    names_and_renames,
    optimal_names,
    speaks_of,
)
from derive.checking.claims.optimisation.updates import updated
from derive.checking.context.models import Model, Naming
from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.evaluation.conditions import SIGNS
from derive.messages import message
from derive.problem import Spelling
from derive.semantics.notes.problems import occurrences
from derive.semantics.notes.trees import (
    for_all,
    has_derivative,
    has_op,
    op,
    relation,
    replaced,
    respelled,
    symbols_in,
)
from derive.syntax.nodes import Chain, Name, Node, Optimum, Reduce, args_of, is_op, names_in, walk

MODELS, NAMINGS = 2, 4  # that are tried


def obligations(claim: Claim) -> Iterator[Obligation]:
    if claim.sign not in RELATIONS or claim.sign == "approx" or updated(claim.node):
        return
    if _is_a_step(claim):
        return
    if (
        claim.is_in_differentiation
        and not _has_decorated(claim)
        and not any(isinstance(e, Optimum) for e in walk(claim.node))
    ):
        return  # at an optimum, any slope is as good as another
    yield from _dual_function(claim)
    stated = [each for each in claim.record.models[::-1] if speaks_of(claim, each)][:MODELS]
    for model in stated[:1]:
        same = (each for each in model.feasibility if each.body == claim.node)
        for each in same:
            yield Obligation(claim.goals, (each,), role="optimality", definitions=model.frozen)
    if any(_is_a_function_of_all(claim, each) for each in stated[:1]):
        return
    for k, model in enumerate(stated):
        has_variables = after_renaming(*names_and_renames(claim, stated[0])) & stated[0].variables
        if not (k and has_variables and model.variables <= stated[0].unknowns):  # nor its dual
            yield from _at_optimum(
                claim, model, Blame.NEVER if k and claim.converse else Blame.OMISSION
            )
    is_aside = claim.is_introduction and len(claim.node.descendants) < 4  # as w = 1 is
    is_aside = is_aside or bool(claim.converse or claim.place) or claim.sign != "="
    sizes = claim.record.context.notation.sizes
    lagrangians = [each.symbols | each.unknowns for each in stated if each.naming]
    others = (
        m
        for m in _unstated(claim)
        if not any(m.symbols - sizes == own - sizes for own in lagrangians)
        and not _is_a_function_of_all(claim, m)
    )
    for model in islice(others, MODELS):
        is_optimised = _is_optimised(model, claim)
        if not is_optimised and _has_on_both_sides(claim, model):
            continue  # it may be a false identity, which holds where the variables are 0
        is_meant = not stated and not is_aside and is_optimised
        yield from _at_optimum(claim, model, Blame.OMISSION if is_meant else Blame.NEVER)


def _is_optimised(model: Model, claim: Claim) -> bool:
    """Whether anything but a likeness of letters says that the text looks for its optimum."""
    own = (each for each in claim.record.objectives if model in each.models.values())
    is_said = claim.words.near & {"gradient", "optimal", "minimise", "maximise", "likelihood"}
    return bool(is_said) or any(
        e.differentiated or e.is_lagrangian or e.parameters[2:] for e in own
    )


def _has_on_both_sides(claim: Claim, model: Model) -> bool:
    return all(model.variables & names for names in claim.typed_names)


def _is_a_step(claim: Claim) -> bool:
    """Whether it is such as x̄ = x - ..., which any optimum would meet if x̄ were taken for x."""
    left, first = claim.sides[0], (*args_of(claim.sides[1], "+"), None)[0]
    return isinstance(left, Name) and left != first == respelled(left, accent="", mark="")


def _is_a_function_of_all(claim: Claim, model: Model) -> bool:
    """Whether it gives f(w) = ... with each variable on both sides, and so holds everywhere."""
    sides = args_of(claim.sides[0], "call")[1:], claim.sides[1:]
    has_all = all(model.variables <= {name.name for name in symbols_in(*own)} for own in sides)
    return has_all and claim.sign == "=" and not claim.place


def _dual_function(claim: Claim) -> Iterator[Obligation]:
    """A new function of the multipliers has the optimal value at theirs."""
    head, *arguments = args_of(claim.sides[0], "call") or (None,)
    context = claim.record.context
    if claim.sign != "=" or not isinstance(head, Name) or context.definitions.get(head.name):
        return
    for model in claim.record.models[-1:]:
        multipliers = model.unknowns - model.variables
        if {
            name.name for name in symbols_in(*arguments)
        } <= multipliers and claim.symbols <= model.symbols | multipliers | context.notation.sizes:
            blame = Blame.OMISSION if "dual" in claim.words.lead else Blame.SLIP
            blame = Blame.NEVER if claim.symbols & model.variables else blame

            def goals(node: Node, value: Node = model.problem.objective) -> list[Reduce]:
                return [for_all(relation(op("fixed", value), "=", node.children[1]))]

            for each in _with_naming(claim, model, model.naming, {}, [], blame):
                yield replace(
                    each, goals=goals, role="dual", optimum=None, hypotheses=model.optimality
                )
                return


def _has_decorated(claim: Claim) -> bool:
    return any(name.spelling.mark == "*" for name in symbols_in(claim.node))


def _at_optimum(claim: Claim, model: Model, blame: Blame) -> Iterator[Obligation]:
    used, renames = names_and_renames(claim, model)
    notation, record = claim.record.context.notation, claim.record
    letters = notation.indices - {each.name for each in used if each.subscripts}
    known = model.symbols | model.unknowns | notation.sizes | letters
    known |= customary_definitions(claim).keys()
    new = [n for n in used if n.name not in known and n.name not in renames]
    new += [
        replace(n, spelling=renames[n.name])
        for n in used
        if n.name in renames and renames[n.name].name not in known
    ]
    renames |= {n.name: respelled(n, mark="").spelling for n in new if n.spelling.mark == "*"}
    new = [replace(n, spelling=renames.get(n.name, n.spelling)) for n in new]
    listed = [n for n in (*model.dual_variables, *record.signed) if n.name not in known]
    if {n.name for n in new} <= {n.name for n in listed} and new:
        new = listed[: len(model.constraints) - len(model.naming)]
    is_new_point = all(
        sum(n.name in {s.name for s in symbols_in(side)} for side in claim.sides) == 2 for n in new
    )
    is_data = any(n.subscripts and n.name.upper() in model.symbols for n in new)  # x_j of X
    namings = list(islice(model.namings(new), NAMINGS)) if new and not is_data else []
    if not new or is_new_point:
        namings.append(dict(model.naming))
    is_certain = not claim.words.lead & {"definition", "loose"} and model.problem.is_whole
    multipliers = after_renaming(used, renames) & (model.unknowns - model.variables)
    if (
        claim.is_introduction
        and not multipliers
        and (
            not isinstance(claim.sides[0], Name)
            or claim.sides[0].name not in model.unknowns | renames.keys()
        )
    ):
        is_certain = is_certain and has_derivative(claim.node)
    is_in_a_list = model.borne_out is claim.block and bool(multipliers) and not claim.place
    is_certain = (is_certain or is_in_a_list) and not claim.is_premise
    has_case = claim.premises or any(
        name.name in model.unknowns - model.variables for name in symbols_in(*claim.ranges)
    )
    beside = symbols_in(*(each.node for each in claim.block.parsed.clauses))
    is_listed = any(name.name in model.unknowns - model.variables for name in beside)
    if claim.sign in SIGNS and not (has_case or multipliers or new or is_listed):
        is_certain = False  # it may well be a constraint of another problem, or a case
    arguments = {a for each in walk(claim.node) for a in args_of(each, "call")[1:]}
    is_certain = is_certain and not arguments.intersection(new)  # that point may be the optimum
    is_certain = is_certain and not (new and model.problem.block.section < claim.block.section - 1)
    for k, naming in enumerate(namings):
        own = blame if is_certain and k < 2 else Blame.NEVER
        own = min(own, Blame.SLIP) if new else own
        yield from _with_naming(claim, model, naming, renames, used, own)


def _with_naming(
    claim: Claim,
    model: Model,
    naming: Naming,
    renames: dict[str, Spelling],
    used: Sequence[Name],
    blame: Blame,
) -> Iterator[Obligation]:
    multipliers = {name.name for name, _ in naming.values()}
    names = after_renaming(used, renames)
    later = {
        n: d[:1]
        for n, d in claim.record.later.items()
        if not claim.record.context.definitions.get(n) and d[0].block is not claim.block
    }
    called = {names_in(e)[0].name for node in model.nodes for e in walk(node) if is_op(e, "call")}
    definitions = {n: d for n, d in later.items() if n not in called} | dict(
        model.definitions(naming)
    )
    definitions = {**customary_definitions(claim), **definitions, **dict.fromkeys(renames, ())}
    tests = tuple(each.body for each in (*claim.premises, *claim.cases) if not has_derivative(each))

    def goals(node: Node, conditions: Sequence[Node] = tests) -> list[Reduce]:
        found = [for_all(node, (*claim.ranges, *conditions))]
        return found + (
            [for_all(claim.converse.body, (*claim.ranges, node))]
            if claim.converse and not has_derivative(claim.converse)
            else []
        )

    is_solved = model.has_kink and not names & multipliers
    if model.has_kink and (tests or has_op([claim.node], "sign") or claim.sign in SIGNS):
        blame = Blame.NEVER  # with its kinks rounded, an optimum meets no bound exactly
    first = Obligation(
        goals,
        () if is_solved else model.optimality,
        Blame.FAILURE if claim.converse and blame and claim.sign in SIGNS else blame,
        "optimality",
        definitions,
        renames,
        model.traits,
        model.mode,
        model.variables,
        model.problem.optimum if is_solved else None,
        is_kinked=model.has_kink and not is_solved,
        is_solved=True,
        may_be_tight=bool(renames or tests)
        or not names & model.variables
        or not names & multipliers,
        adopt=partial(model.adopt, naming, claim.block),
    )
    plain = {n.name for n in used} & {s.name for s in renames.values()} & model.variables
    if plain and claim.sign in SIGNS:
        yield _beside_a_feasible_point(claim, model, first, plain)
    if claim.sign in SIGNS and not first.may_be_tight:
        yield replace(first, hypotheses=model.with_a_gap, blame=Blame.NEVER)
        yield replace(first, hypotheses=(*model.with_a_gap, *model.stationarity))
        first = replace(first, blame=Blame.NEVER)
    yield first
    if not tests and (active := _active(claim, model)):
        yield replace(
            first, goals=partial(goals, conditions=active), assuming=(message("checking.active"),)
        )
        sums = partial(_over_active, model)
        if sums(claim.node) is not claim.node:
            yield replace(
                first,
                goals=lambda node: goals(sums(node), ()),
                assuming=(message("checking.active"),),
            )


def _beside_a_feasible_point(
    claim: Claim, model: Model, first: Obligation, plain: set[str]
) -> Obligation:
    """In f(x^*) <= f(x), the plain x is any feasible point."""

    def other(node: Node) -> Node | None:
        return (
            respelled(node, suffix="feasible")
            if isinstance(node, Name) and node.name in plain
            else None
        )

    feasible = tuple(replaced(each, other) for each in model.feasibility)
    return replace(
        first,
        goals=lambda node: first.goals(replaced(node, other)),
        hypotheses=(*first.hypotheses, *feasible),
        may_be_tight=False,
    )


def _positive_at(model: Model, letter: Node) -> list[Chain]:
    own = (
        c.multiplier
        for c in model.constraints
        if not c.is_equation and len(c.multiplier.subscripts) == 1
    )
    return [relation(replace(each, subscripts=(letter,)), ">", 0) for each in own]


def _active(claim: Claim, model: Model) -> list[Chain]:
    """A formula for b that picks a sample, or a named set of them, means the support vectors."""
    notation = claim.record.context.notation
    letters = [x for x in claim.node.indices if x in notation.indices - notation.sizes]
    is_picked = any(
        not set(letters) & set(side.indices) and symbols_in(side) for side in claim.sides
    )
    is_named = any(
        isinstance(each, Chain) and each.ops == ("in",)
        for each in (*claim.ranges, *walk(claim.node))
    )
    if claim.sign != "=" or not (is_named or (letters and is_picked)):
        return []
    uses = (n for n in names_in(claim.node) if n.name in letters[:1])
    return (
        _positive_at(model, next(uses))
        if letters
        else [relation(claim.sides[0], "=", claim.sides[0])]
    )


def _over_active(model: Model, node: Node) -> Node:
    def restricted(each: Node) -> Node | None:
        if not isinstance(each, Reduce) or [test.ops for test in each.conditions] != [("in",)]:
            return None
        tests = _positive_at(model, names_in(each.conditions[0].parts[0])[-1])
        return replace(each, conditions=tuple(tests), body=replaced(each.body, restricted))

    return replaced(node, restricted)


def _unstated(claim: Claim) -> Iterator[Model]:
    """With no problem, a function of the text is stationary: in the claim's subject, or in more."""
    context = claim.record.context
    for each in claim.record.objectives[:-7:-1]:
        if claim.is_introduction and claim.sides[0] == each.node:
            continue  # it is defined anew
        variables = [*each.differentiated, *each.parameters]
        heads = (
            symbols_in(claim.sides[0])[:1]
            if isinstance(claim.sides[0], Name) and not claim.place
            else []
        )
        decorated = optimal_names(
            heads or (symbols_in(claim.node) if variables else []),
            variables or occurrences([each.node], context),
            each.symbols,
        )
        used = occurrences([claim.node], context, list(decorated))
        variables = (
            variables
            or [n for n in occurrences([each.node], context) if n.spelling in decorated.values()][
                :1
            ]
        )
        renames = optimal_names(used, variables, each.symbols)
        names = after_renaming(used, renames)
        new = names - each.symbols - context.notation.sizes - context.notation.indices
        if (
            [name for name in new if "_bar" not in name]
            or len(set(renames.values())) < len(renames)
            or not names & {n.name for n in variables}
        ):
            continue
        has_both = {each.name for each in used} & {each.name for each in renames.values()}
        if has_both and not (heads and heads[0].indices):
            continue  # it speaks of two points, and not of the best value of one entry
        subject = after_renaming(heads, renames)
        choices = [each.differentiated, [n for n in variables if n.name in subject], variables]
        for own in dict.fromkeys(frozenset(n.name for n in some) for some in choices):
            if own:
                yield each.model(own, context)
