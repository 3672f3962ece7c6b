"""A relation that holds for all values, by the definitions: algebra, calculus, probability."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.checking.claims import convex_functions
from derive.checking.claims.customs import customary_definitions, customs_of
from derive.checking.context.blame import (
    APART,
    blame_of,
    follows_from_moments,
    free_symbols,
    imbalance,
    is_nearby,
)
from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.checking.context.record import Said
from derive.evaluation.conditions import SIGNS
from derive.messages import message
from derive.semantics.notes import conventional
from derive.semantics.notes.context import Defined, Definitions
from derive.semantics.notes.facts import Traits, of_kind
from derive.semantics.notes.symbols import BindingMode
from derive.semantics.notes.trees import (
    for_all,
    has_derivative,
    has_op,
    is_value,
    is_zero,
    op,
    relation,
    replaced,
    respelled,
)
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Piecewise,
    Reduce,
    args_of,
    is_op,
    names_in,
    walk,
)

RELATIONS = ("=", "approx", "propto", *SIGNS)


def obligations(claim: Claim) -> Iterator[Obligation]:
    if claim.sign not in RELATIONS:
        return
    used, facts = claim.definitions, facts_for(claim)
    first = Obligation(
        claim.goals,
        tuple(each.statement for each in facts),
        blame_of(claim, used, {}),
        "derivative" if claim.is_differentiation and claim.sign not in SIGNS else "identity",
        assuming=tuple(each.words for each in facts if each.words),
    )
    if follows_from_moments(claim, facts):
        first = replace(first, blame=max(first.blame, Blame.SLIP))
    if domain := _where_finite(claim):
        first = replace(first, hypotheses=(*first.hypotheses, *domain))
    if claim.sign in SIGNS:  # an example of an earlier section is not the function that is meant
        far = (d for d in used if d.parameters and d.block.section != claim.block.section)
        first = replace(first, definitions={each.head.name: () for each in far})
    if apart := _distinct_indices(claim.node):
        first = replace(first, goals=lambda node: [for_all(node, (*claim.ranges, *apart))])
    if traits := _structures([each for each in claim.ranges if isinstance(each, Chain)]):
        first = replace(first, traits=traits, is_solved=True)
    if tests := [each.body for each in claim.premises if isinstance(each.body, Chain)]:
        blame = Blame.NEVER if any("=" in t.ops for t in tests) else min(first.blame, Blame.SLIP)
        traits |= _structures(tests)
        tests = [each for each in tests if not _structures([each])]
        first = replace(first, traits=traits)
        if {letter for each in tests for letter in each.indices} <= set(claim.node.indices):
            ranges = (*claim.ranges, *tests)
            yield replace(first, goals=lambda node: [for_all(node, ranges)], blame=blame)
        first = replace(first, blame=Blame.NEVER)
    if customs := customary_definitions(claim):
        yield replace(first, blame=Blame.NEVER)
        blame = first.blame if tests else max(first.blame, blame_of(claim, used, customs))
        words = dict.fromkeys(each.words for each in customs_of(claim))
        first = replace(_under(first, customs, blame), assuming=(*first.assuming, *words))
    is_open = claim.sign in SIGNS or (claim.is_introduction and not customs)
    if is_open and not facts and _has_a_free_side(claim):
        return
    if claim.is_introduction and not (facts or used) and imbalance(claim, customs) > APART:
        return
    if claim.setting:
        yield _under(first, claim.setting, max(first.blame, Blame.SLIP))
    yield first
    if claim.is_of_probabilities and used and not claim.is_introduction:  # as Bayes' rule is
        yield _under(first, {each.head.name: () for each in used}, Blame.OMISSION)
    if _with_longer_logarithms(claim.node) is not claim.node:
        yield replace(first, goals=lambda node: claim.goals(_with_longer_logarithms(node)))
    if facts and facts[-1].words:  # such words may suppose the opposite of what was said before
        yield replace(first, mode=BindingMode(since=facts[-1].block.sentence), blame=Blame.NEVER)
    yield from _with_gradients_of_the_loss(claim, first)
    yield from _with_values(claim, first, used)
    yield from convex_functions.refined(claim, first)
    yield from _with_other_definitions(claim, first, used)
    yield from _with_activation(claim, first)
    yield from _at_the_point(claim, first, used)


def _distinct_indices(node: Node) -> list[Chain]:
    """A sum over k ≠ i, j takes i and j for two."""
    sums = (each for each in walk(node) if isinstance(each, Reduce))
    left_out = ([test.parts[1] for test in each.conditions if test.ops == ("!=",)] for each in sums)
    return [relation(own[0], "!=", own[1]) for own in left_out if len(own) == 2]


def _with_longer_logarithms(node: Node) -> Node:
    """With log a b, which has no brackets, as log(a b)."""

    def longer(product: Node) -> Node | None:
        factors = args_of(product, "*")
        for k, each in enumerate(factors[:-1]):
            is_open = is_op(each, "log", "ln") and each.children[0].span.end == each.span.end
            if is_open and not has_op(factors[k + 1 :], "log", "ln"):
                whole = op("log", op("*", each.children[0], *factors[k + 1 :]))
                return op("*", *factors[:k], whole)
        return None

    return replaced(node, longer)


def _with_gradients_of_the_loss(claim: Claim, first: Obligation) -> Iterator[Obligation]:
    """In a chain that works out ∂L/∂w, ∇z is ∂L/∂z."""
    loss = claim.chain.parts[0] if claim.chain else None

    def of_the_loss(node: Node) -> Node | None:
        is_lone = isinstance(node, Derivative) and not node.by and isinstance(node.body, Name)
        return Derivative(node.span, loss.children[0], node.children) if is_lone and loss else None

    if (
        isinstance(loss, Derivative)
        and loss.by
        and replaced(claim.node, of_the_loss) is not claim.node
    ):
        yield replace(
            first,
            goals=lambda node: claim.goals(replaced(node, of_the_loss)),
            blame=Blame.SLIP,
            assuming=(message("checking.of_the_loss"),),
        )


def _with_activation(claim: Claim, first: Obligation) -> Iterator[Obligation]:
    """In ∂L/∂x = ∂L/∂y φ'(x), y is φ(x)."""
    if not claim.is_differentiation:
        return
    slopes = [each for each in walk(claim.sides[1]) if isinstance(each, Derivative) and each.by]
    calls = [each.children[0] for each in walk(claim.sides[1]) if is_op(each, "slope")]
    if len(slopes) == len(calls) == 1 and isinstance(output := slopes[0].by[0], Name):
        hidden = dict.fromkeys((name.name for name in names_in(claim.node)), ())
        function, point = (each.span.text for each in calls[0].children)
        words = f"{output.span.text} = {function}({point})"
        own = _under(first, hidden | {output.name: [Defined(output, calls[0], claim.block)]})
        yield replace(own, assuming=(words,))


def _at_the_point(claim: Claim, first: Obligation, used: Sequence[Defined]) -> Iterator[Obligation]:
    """After f(û), the other side may have a plain u for û."""
    arguments = (a for each in walk(claim.sides[0]) for a in args_of(each, "call")[1:])
    points = {n.name: respelled(n, accent="", mark="") for n in arguments if isinstance(n, Name)}
    parameters = {name.name for each in used for name in each.parameters}
    left, right = claim.typed_names
    renames = {
        text: plain.spelling
        for text, plain in points.items()
        if text not in right and plain.name in parameters & right - left
    }
    if renames and claim.sign == "=":
        own = _under(first, dict.fromkeys(renames, ()), min(first.blame, Blame.SLIP))
        yield replace(own, renames=renames)


def _has_a_free_side(claim: Claim) -> bool:
    """Whether a side is one symbol that the other lacks, and that nothing defines or bounds."""
    context, own = claim.record.context, free_symbols(claim, {})
    for side, others in zip(claim.sides, own[::-1], strict=True):
        name = side.name if isinstance(side, Name) else ""
        tables = context.definitions, context.values, context.aside
        is_known = any(each.get(name) for each in tables)
        is_known = is_known or any(f.traits.is_bounded for f in context.facts.get(name, ()))
        if name and others and not is_known and name not in others | context.notation.sizes:
            return True
    return False


def _where_finite(claim: Claim) -> list[Reduce]:
    """The equations of cases that are otherwise infinite. No random instance would meet them."""
    for side in claim.sides:
        if isinstance(side, Piecewise) and has_op(side.values[1:], "infty"):
            tests = side.conditions[0].args
            return [for_all(t) for t in tests if isinstance(t, Chain) and t.ops == ("=",)]
    return []


def _structures(tests: Sequence[Chain]) -> dict[str, Traits]:
    """What a premise such as V ≺ 0 says of a matrix, which no random one would meet."""
    kinds = {"succ": ("definite",), "prec": ("definite", "negative")}
    pairs = ((each.parts[0], kinds.get(each.ops[0])) for each in tests if is_zero(each.parts[1]))
    return {name.name: of_kind(*own) for name, own in pairs if own and isinstance(name, Name)}


def _under(first: Obligation, definitions: Definitions, blame: Blame = Blame.NEVER) -> Obligation:
    return replace(first, definitions={**first.definitions, **definitions}, blame=blame)


def _with_other_definitions(
    claim: Claim, first: Obligation, used: Sequence[Defined]
) -> Iterator[Obligation]:
    """A reading in which the two sides have the same symbols is likely the one that is meant."""
    context, section = claim.record.context, claim.block.section
    usual, names = imbalance(claim, {}), {each.head.name for each in used}
    aside = {name: own for name, own in context.aside.items() if name in claim.symbols}
    own = (each for each in used if is_nearby(each.block, claim.block))
    taken = {d.head.name for d in own if conventional.constant(d.head, context.notation)}
    for definitions in (*_fewer(claim, used), *([aside] if aside else [])):
        if not all(definitions.get(name, True) for name in taken):
            continue  # an I that was just defined is not the identity
        unshared = imbalance(claim, definitions)
        is_opaque = not any(definitions.values()) and definitions.keys() == names
        is_likely = (is_opaque and claim.place) or (usual and not unshared)
        is_likely = is_likely or (
            claim.place and claim.is_differentiation and any(definitions.values())
        )
        kept = [each for each in used if definitions.get(each.head.name, True)]
        blame = min(blame_of(claim, kept, definitions), Blame.OMISSION if usual else Blame.SLIP)
        is_possible = unshared <= min(usual, APART) or (is_opaque and unshared <= APART)
        if is_possible or (has_derivative(claim.node) and not claim.is_introduction):
            yield _under(first, definitions, blame if is_likely and first.blame else Blame.NEVER)
    facts = (fact for name in claim.symbols for fact in context.facts.get(name, ()))
    has_ranks = any(form[0] in claim.symbols for form in context.ranks)
    sections = {each.block.section for each in used} | {each.block.section for each in facts}
    if (has_ranks or sections - {section}) and (usual <= APART or used):
        far = {each.head.name: () for each in used if each.block.section != section}
        yield replace(_under(first, far), mode=BindingMode(is_local=True))


def facts_for(claim: Claim) -> list[Said]:
    """The relations that words or the user state of its symbols."""
    is_random = has_op([claim.node], "E", "Var", "Cov")
    own = (each for each in claim.record.facts if each.symbols & claim.symbols)
    own = (s for s in own if not s.words or is_nearby(s.block, claim.block))
    return [each for each in own if is_random or not has_op([each.statement], "E", "Var")][-4:]


def _with_values(claim: Claim, first: Obligation, used: Sequence[Defined]) -> Iterator[Obligation]:
    """Worked numbers, such as w = 2. With no number on either side, only near ones count."""
    context, is_worked = claim.record.context, any(map(is_value, claim.sides))
    names = sorted({name.name for name in names_in(claim.node, *(each.body for each in used))})
    values = {name: context.values[name] for name in names if context.values.get(name)}
    if len(values) == 1 and any(map(is_zero, claim.sides)):
        return  # that a case such as u = 0 makes it vanish shows nothing
    is_near = any(own[-1].block.section == claim.block.section for own in values.values())
    if is_near or (values and is_worked):
        undefined = {n: own for n, own in values.items() if not context.definitions.get(n)}
        is_sure = is_worked and not claim.is_introduction
        yield _under(first, undefined, Blame.SLIP if is_sure else Blame.NEVER)
        yield _under(first, values)


def _fewer(claim: Claim, used: Sequence[Defined]) -> Iterator[Definitions]:
    """A letter may have a new meaning, or one of its earlier ones."""
    known = claim.record.context.definitions
    names = list(dict.fromkeys(each.head.name for each in used))
    direct = {name.name for name in names_in(claim.node)}
    if not names:
        return
    yield dict.fromkeys(names, ())
    yield {name: () for name in names if name not in direct}
    for each in used[:3]:
        name = each.head.name
        yield {name: ()}
        earlier = [d for d in known.get(name, ()) if d is not each]
        is_fresh = (
            each.block.paragraph >= claim.block.paragraph - 2 and "definition" in each.block.stances
        )
        for count in range(len(earlier), max(0, len(earlier) - 2), -1) if not is_fresh else ():
            yield {name: earlier[:count]}
