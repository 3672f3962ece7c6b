"""The problems that a text states, and the objectives that it only defines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sympy import Tuple

from derive.algebra import mentions
from derive.checking.optimisation.arrays import Frame
from derive.checking.optimisation.meaning import NOTHING, Meaning
from derive.checking.optimisation.models import Model, Optima, radii
from derive.checking.optimisation.page import tidied
from derive.checking.optimisation.reading.constraints import Sorted, sort_clauses
from derive.checking.optimisation.reading.finding import OBJECTIVE_LETTERS, Statement
from derive.checking.optimisation.reading.roles import (
    BESIDE_WEIGHTS,
    WEIGHTS,
    choose_variables,
    listed_names,
)
from derive.checking.optimisation.readings import unmarked
from derive.checking.optimisation.samples import admissible
from derive.checking.optimisation.scope import Aim, Expansion, Scope
from derive.errors import InputError, Notice
from derive.problem import Problem, Sense
from derive.semantics.patterns.definitions import Definition
from derive.syntax.nodes import Chain, Clause, Name, Node, Quantifier, names_in


@dataclass(frozen=True)
class Posed:
    """A problem with its names resolved and its definitions put in."""

    sense: Sense
    typed: tuple[Node, ...]  # the objective, then the constraints
    expansion: Expansion
    variables: tuple[str, ...]
    ranges: tuple[Quantifier, ...] = ()
    warnings: tuple[Notice, ...] = ()

    def problem(self, meaning: Meaning) -> Problem:
        (objective,), *constraints = meaning.relations
        problem = replace(
            meaning.setting, sense=self.sense, objective=objective.left, variables=self.variables
        )
        relations = [r for some in constraints for r in some]
        if any(relation.op == "!=" for relation in relations):
            raise InputError("a constraint with ≠ is not supported", self.typed[0].span)
        if absent := [name for name in self.variables if name not in problem.quantities]:
            raise InputError(f"the variable {absent[0]} does not occur", self.typed[0].span)
        own = [r for r in relations if mentions(Tuple(r.left, r.right), problem.unknowns)]
        closed = tuple(replace(r, op=r.op[0] + "=") if r.op != "=" else r for r in own)
        on_data = [r for r in relations if r not in own and r.op != "=" and not r.indices]
        return replace(problem, constraints=closed, assumptions=(*problem.assumptions, *on_data))

    def model(self, scope: Scope, stated: bool = True) -> tuple[Model, Meaning]:
        meaning = next(scope.meanings(self.expansion, NOTHING, self.ranges, 1, self.variables))
        setting, assumed = scope.customary(replace(meaning, setting=self.problem(meaning)))
        assumed += tuple(f"{name} > 0" for name in radii(setting))
        return Model(Optima(setting), setting, self.typed[0].span.line, assumed, stated), meaning


def constraints_of(scope: Scope, statement: Statement, listed: Sequence[Name]) -> Sorted:
    beneath = [Clause(item, row=-1) for item in statement.under if isinstance(item, Chain)]
    clauses = (
        replace(c, node=scope.page.resolved(tidied(c.node))) for c in (*beneath, *statement.clauses)
    )
    return sort_clauses(list(clauses), {name.name for name in listed})


def posed(
    scope: Scope, statement: Statement, parts: Sorted, listed: Sequence[Name], exact: bool
) -> Posed:
    typed = (scope.page.resolved(statement.objective), *(each.chain for each in parts.relations))
    expansion = scope.expand(*typed, withheld=[name.name for name in listed])
    objective, *chains = expansion.nodes
    present = {name.name for name in names_in(*expansion.nodes)}
    listed = [
        n if n.name in present else replace(n, spelling=unmarked(n.spelling, (), present))
        for n in listed
    ]
    multipliers = {name for model in scope.models(stated=True) for name in model.multipliers}
    listed = listed or [name for name in names_in(objective) if name.name in multipliers]
    declared = {name for name in present if scope.page.declared(name, scope.place)}
    if not exact and {"x", "y"} <= present and any(name.name in WEIGHTS for name in listed):
        # The b beside samples and labels is the offset, which notes forget to list.
        listed += [n for n in names_in(*expansion.nodes) if n.name == "b" and not n.subscripts]
    variables, warnings = choose_variables(listed, objective, chains, declared, exact)
    return Posed(
        statement.sense,
        typed,
        expansion,
        tuple(variables),
        tuple(parts.ranges),
        (*warnings, *parts.warnings),
    )


def variables_under(scope: Scope, under: Sequence[Node]) -> list[Name]:
    resolved = (scope.page.resolved(name) for name in listed_names(under))
    return [replace(name, subscripts=()) for name in resolved if isinstance(name, Name)]


def objective_aim(scope: Scope, defined: Definition, always: bool = False) -> Aim | None:
    """A defined function may be what the text minimises, or maximises, without saying so."""
    head = defined.head
    is_named = head.spelling.letter in (*OBJECTIVE_LETTERS, "C", "l") or head.spelling.font in (
        "mathrm",
        "mathcal",
    )
    if head.subscripts or not (is_named or always or len(head.spelling.letter) > 2):
        return None
    try:
        names = list(dict.fromkeys(n.name for n in names_in(*scope.expand(head).nodes)))
    except InputError:
        names = list(dict.fromkeys(n.name for n in names_in(defined.body)))
    own = [p.name for p in defined.parameters if p.name in names]
    slopes = [name for name in names if name in scope.page.differentiated]
    weights = [name for name in own or names if name.partition("_")[0] in WEIGHTS]
    weights += [name for name in own or names if name in BESIDE_WEIGHTS and weights]
    variables = tuple(
        dict.fromkeys(
            [*weights, *(n for n in slopes if n not in ("x", "y", "lambda"))] or slopes or own
        )
    )
    if head.spelling.letter in ("f", "g") and own and not always and not {*own} & {*variables}:
        return None
    stated = list(scope.models(stated=True))
    multipliers = {name for model in stated for name in model.multipliers}
    data = {q.name for model in stated[:1] for q in model.problem.having("data")}
    if not variables or multipliers & set(names) or set(variables) <= data & {"x", "z"}:
        return None  # the last is a prediction f(x)
    built: dict[tuple[Node, ...], Model | None] = {}

    def build(now: Scope) -> Model | None:
        """Anew whenever a definition that it rests on has changed."""
        try:
            expansion = now.expand(head) if now.definitions.get(head.name) == defined else None
            if expansion and expansion.nodes not in built:
                built[expansion.nodes] = None
                here = replace(now, place=scope.place)
                built[expansion.nodes] = _either_way(
                    Posed("min", (head,), expansion, variables), here
                )
            return built[expansion.nodes] if expansion else None
        except InputError:
            return None

    return Aim(head.name, variables, build)


def _either_way(problem: Posed, scope: Scope) -> Model:
    model, _ = problem.model(scope, stated=False)
    if not curves_down(model.problem):
        return model
    negated = replace(model.problem, sense="max")
    return replace(model, optima=Optima(negated), setting=negated)


def curves_down(problem: Problem) -> bool:
    """Whether the objective lies above its chords at random points, as a likelihood does."""
    bends = []
    for point in admissible(problem, 6):
        ends = ({**point, **{n: point[n] * k for n in problem.variables}} for k in (0.5, 1, 1.5))
        low, middle, high = (Frame(each).value(problem.objective) for each in ends)
        bends.append(2 * middle - low - high)
    return sum(bend > 1e-9 for bend in bends) > sum(bend < -1e-9 for bend in bends)
