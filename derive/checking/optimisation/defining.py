"""An equation with a lone name on one side: a definition, a Lagrangian, or the same thing again."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from derive.algebra import Relation, ratio
from derive.checking.optimisation.examined import Link
from derive.checking.optimisation.identities import FEWEST
from derive.checking.optimisation.inferring import with_its_problem
from derive.checking.optimisation.lagrangians import judge_lagrangian
from derive.checking.optimisation.models import ENOUGH
from derive.checking.optimisation.outcomes import Failure, Outcome, assuming
from derive.checking.optimisation.printing import missing_symbols
from derive.checking.optimisation.problems import objective_aim
from derive.checking.optimisation.reading.calls import FEATURE_MAPS, FUNCTION_LETTERS, KERNELS
from derive.checking.optimisation.reading.roles import WEIGHTS
from derive.checking.optimisation.readings import unmarked
from derive.checking.optimisation.scope import Scope
from derive.checking.optimisation.statements import has_extremum, has_probability
from derive.checking.optimisation.trials import SOLVED, Trial
from derive.errors import InputError
from derive.semantics.patterns.definitions import Definition, head_of
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Unreadable,
    args_of,
    is_op,
    names_in,
    plain_letter,
    walk,
)


def definition(scope: Scope, left: Node, body: Node, explicit: bool = False) -> Definition | None:
    """What `left = body` would define."""
    found = head_of(left)
    if found is None:
        return None
    head, parameters = found
    is_product = parameters[:1] and not parameters[1:] and head.name in scope.unknowns
    if is_product or not all(map(plain_letter, head.subscripts)):
        return None
    if any(name.name == head.name for name in names_in(body)):
        return None
    return Definition(head, parameters, body, explicit)


def is_taken(scope: Scope, head: Name) -> bool:
    """Whether the name is a symbol of the problem in force, or stands for its optimum."""
    model = next(scope.models(stated=True), None)
    own = model.setting.quantities if model else {}
    return head.name in own or unmarked(head.spelling, (), scope.unknowns).name in scope.unknowns


def with_definition(scope: Scope, defined: Definition) -> Scope:
    """With the functions that it calls by name only, which may stand bare from now on."""
    scope = scope.defining(defined)
    called = {name: node for name, node in scope.called.items() if name != defined.head.name}
    with suppress(InputError):
        for call in walk(scope.expand(defined.body).nodes[0]):
            names = args_of(call, "call")
            if names and all(isinstance(each, Name) and not each.subscripts for each in names):
                called[names_in(names[0])[0].name] = call
    return replace(scope, called=called)


def _is_listing(node: Node) -> bool:
    (node,) = args_of(node, "T", "prime") or (node,)
    is_matrix = isinstance(node, Unreadable) and "matrix}" in node.span.text[:20]
    is_worded = isinstance(node, Unreadable) and "condition of this case" in node.error.message
    return is_matrix or is_worded or is_op(node, "...") or len(args_of(node, "(", "[", "{")) > 1


def with_remark(scope: Scope, node: Node) -> Scope:
    """Inline math defines a name only where that cannot be a value or a case."""
    if not isinstance(node, Chain) or node.ops[0] not in ("=", ":="):
        return scope
    defined = definition(scope, node.parts[0], node.parts[1], explicit=node.ops[0] == ":=")
    if defined is None or is_taken(scope, defined.head) or not names_in(defined.body):
        return scope
    is_value = not defined.parameters and (
        defined.head.name
        in (*scope.definitions, *scope.page.usage.running, *scope.page.usage.sizes)
        or defined.head.spelling.letter in WEIGHTS
    )
    return scope if _is_listing(defined.body) or is_value else with_definition(scope, defined)


def judge_head(scope: Scope, link: Link, op: str, plainly: Callable[[], Outcome]) -> Outcome | None:
    """None if neither side is a name that this link may define."""
    defined = (
        None if link.earlier or op == "=:" else definition(scope, link.left, link.right, op != "=")
    )
    is_alone = isinstance(link.claim.node, Chain) and len(link.claim.node.ops) == 1
    if defined and is_alone and not defined.parameters and _is_listing(defined.body):
        return Outcome("given", "a list of entries", scope)
    if defined is None or (is_taken(scope, defined.head) and not defined.parameters):
        last = definition(scope, link.right, link.left, op != "=")
        is_new = last and last.head.name not in scope.definitions and not is_taken(scope, last.head)
        is_value = last and "*" in last.head.spelling.mark and has_extremum(link.left)
        if last and is_new and (last.parameters or op != "=" or link.earlier or is_value):
            return Outcome("given", "a definition", with_definition(scope, last))
        if defined is None:
            return _other_definition(scope, link, op)
        return _of_taken(scope, defined, plainly)
    head = defined.head
    if link.claim.premises or not (names_in(defined.body) or isinstance(defined.body, Unreadable)):
        is_known = head.name in scope.definitions
        return None if is_known else Outcome("given", "a value", scope)
    if head.spelling.letter in (*KERNELS, *FEATURE_MAPS) and defined.parameters:
        return Outcome("given", "a definition", with_definition(scope, defined))
    if head.spelling.letter in WEIGHTS and not (
        defined.parameters or defined.explicit or link.claim.defines
    ):
        outcome = plainly()
        return replace(outcome, scope=outcome.scope if outcome.holds else scope)
    if head.name in scope.definitions and not defined.explicit:
        return _again(scope, link, defined, plainly)
    return _anew(scope, link, defined)


def _other_definition(scope: Scope, link: Link, op: str) -> Outcome | None:
    """Such as P(y = 1) = ..., or any other left side with :=."""
    (left,) = args_of(link.left, "log", "ln")[:1] or (link.left,)
    head, *rest = args_of(left, "*") or (left,)
    is_call = isinstance(head, Name) and len(rest) == 1 and is_op(rest[0], "(")
    is_new = isinstance(head, Name) and head.name not in (
        *scope.definitions,
        *scope.page.values,
        *scope.called,
    )
    is_new |= is_call and isinstance(head, Name) and head.name in "pP" and "mid" in left.span.text
    is_function = isinstance(head, Name) and head.spelling.letter in (*FUNCTION_LETTERS, "P", "p")
    squared = [n.name for n in args_of(link.left, "^")[:1] if isinstance(n, Name)]
    is_square = bool(squared) and squared[0] not in {
        *scope.definitions,
        *scope.varying,
        *(n.name for n in names_in(link.right)),
    }
    is_function |= isinstance(head, Name) and bool(head.spelling.label) and head.name[0] in "lr"
    if link.earlier or not (op != "=" or is_square or (is_call and is_new and is_function)):
        return None
    with suppress(InputError):
        warnings = tuple(
            w for m in [next(scope.meanings(scope.expand(link.right)))] for w in m.warnings
        )
        return Outcome("given", "a definition", scope, None, warnings)
    return Outcome("given", "a definition", scope)


def _of_taken(scope: Scope, defined: Definition, plainly: Callable[[], Outcome]) -> Outcome:
    """The estimate w-hat is w at the optimum, unless this defines it as something else."""
    given = Outcome("given", "a definition", with_definition(scope, defined))
    is_marked = defined.head.name not in scope.unknowns and "*" not in defined.head.spelling.mark
    model = next(scope.models(stated=True), None)
    if (
        model
        and defined.head.name in model.setting.quantities
        and defined.head.name not in model.unknowns
    ):
        return plainly()
    if defined.explicit and is_marked:
        return given
    outcome = plainly()
    is_own = unmarked(defined.head.spelling, (), scope.unknowns).name in {
        n.name for n in names_in(defined.body)
    }
    return given if is_marked and is_own and not outcome.holds else outcome


def _anew(scope: Scope, link: Link, defined: Definition) -> Outcome:
    chain = link.claim.node
    assert isinstance(chain, Chain)
    with suppress(InputError):
        if not has_extremum(defined.body) and (
            outcome := judge_lagrangian(scope, defined) or with_its_problem(scope, defined)
        ):
            return outcome
    if not _is_usable(defined.body):
        usable = filter(_is_usable, chain.parts[2:])
        finite = (p for p in usable if not any(is_op(e, "infty") for e in walk(p)))
        defined = replace(
            defined, body=next(finite, defined.body) if set(chain.ops) == {"="} else defined.body
        )
    after = replace(with_definition(scope, defined), conditions=())
    after = (
        after
        if defined.head.name in scope.definitions
        else replace(after, conditions=scope.conditions)
    )
    if aim := objective_aim(after, defined):
        after = after.aiming(aim)
    given = Outcome("given", "a definition", after)
    if isinstance(link.right, Unreadable):
        return Outcome("unchecked", link.right.error.message, after)
    with suppress(InputError):
        return _as_dual_function(given, link, defined) or given
    return given


def _is_usable(body: Node) -> bool:
    return not (isinstance(body, Unreadable) or has_extremum(body) or has_probability(body))


def _as_dual_function(given: Outcome, link: Link, defined: Definition) -> Outcome | None:
    """A function of the multipliers alone may claim to be the least value of the Lagrangian."""
    scope = given.scope
    model = next(scope.models(stated=True), None)
    own = {parameter.name for parameter in defined.parameters}
    if not (model and model.lagrangian and own and own <= set(model.bindings)) or has_extremum(
        link.right
    ):
        return None
    expansion = scope.expand(link.right)
    if next(scope.covering(expansion), None) is not model:
        return None
    meaning = next(scope.meanings(expansion, model.setting, scalars=1))
    value = meaning.relations[0][0].left
    shifted, trial = model.shifted(own), Trial(Relation(model.lagrangian, "=", value), (), SOLVED)
    tally = trial.run(shifted.points(), ENOUGH)
    if tally.failure is None and tally.held >= FEWEST:
        reason = f"the dual function of the problem on line {model.line}"
        proved = model.rules.proves(model.lagrangian - value)
        return Outcome("proved" if proved else "tested", assuming(reason, model.assumed), scope)
    negated = Trial(Relation(-model.lagrangian, "=", value), (), SOLVED)
    if negated.run(shifted.points(), ENOUGH).failure is None:
        return None
    points = (point for small in (True, False) for point in shifted.points(small=small))
    failure = Failure(
        lambda: trial.counterexample(points, model.setting.quantities),
        (link.right,),
        names=missing_symbols(model.setting),
        otherwise=lambda: given,
    )
    return Outcome("wrong", f"this is not the dual function of line {model.line}", scope, failure)


def _again(
    scope: Scope, link: Link, defined: Definition, plainly: Callable[[], Outcome]
) -> Outcome:
    """A name that is defined already is the same thing in another form, or is used anew."""
    old = scope.definitions[defined.head.name]
    model = next(scope.models(stated=True), None)
    is_lagrangian = model is not None and model.lagrangian_name == defined.head.name
    is_value = any(
        p.spelling.mark or p.spelling.accent for p in defined.parameters if p not in old.parameters
    )
    try:
        before, now = (
            scope.symbols_in(*scope.expand(side).nodes) for side in (link.left, link.right)
        )
    except InputError:
        return plainly() if is_lagrangian or is_value else _anew(scope, link, defined)
    if is_value or (is_lagrangian and now <= before):
        return plainly()
    if model and not model.bindings:
        with suppress(InputError):
            if outcome := judge_lagrangian(scope, defined):
                return outcome
    try:
        outcome = plainly()
    except InputError:
        return _anew(scope, link, defined)
    if outcome.holds:
        return outcome
    between = scope.page.document.text[old.head.span.end : defined.head.span.start]
    is_near = not ("\n#" in between or "section" in between) and len(between) < 2000
    if not (outcome.failure and is_near and before == now) or _is_rescaled(scope, link):
        return _anew(scope, link, defined)
    anew = replace(outcome.failure, firm=False, otherwise=lambda: _anew(scope, link, defined))
    return replace(outcome, failure=anew)


def _is_rescaled(scope: Scope, link: Link) -> bool:
    with suppress(InputError):
        meaning = next(scope.meanings(scope.expand(link.chain)))
        claim, setting = meaning.relations[0][0], meaning.setting
        varying = [q.symbol for q in setting.quantities.values() if q.role != "size"]
        return ratio(claim.left, claim.right, varying, setting.facts) is not None
    return False
