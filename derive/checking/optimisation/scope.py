"""What a text has established up to some place: its definitions, problems and conditions."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from derive.algebra import symbols
from derive.checking.optimisation.customs import customary
from derive.checking.optimisation.expansion import Known, NotesExpander
from derive.checking.optimisation.meaning import NOTHING, Interpreter, Meaning
from derive.checking.optimisation.models import Model
from derive.checking.optimisation.page import Page, values_in
from derive.checking.optimisation.readings import NEW, readings, unmarked, with_twins
from derive.errors import InputError, LimitError, Notice, ShapeError
from derive.problem import Problem
from derive.semantics.patterns.definitions import Definition
from derive.syntax.nodes import (
    Node,
    Quantifier,
    args_of,
    index_letters,
    names_in,
    walk,
)

REMEMBERED = 4  # problems, and premises, that a formula may still be about


@dataclass(frozen=True)
class Expansion:
    nodes: tuple[Node, ...]
    expander: NotesExpander


@dataclass(frozen=True)
class Aim:
    """A problem, or an objective that is only defined. Its model is built when first asked for."""

    name: str
    variables: tuple[str, ...]
    build: Callable[[Scope], Model | None]


@dataclass(frozen=True)
class Scope:
    page: Page
    place: int = 0  # the number of the formula at hand
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    called: Mapping[str, Node] = field(default_factory=dict)
    aims: tuple[Aim, ...] = ()  # the latest first
    conditions: tuple[Node, ...] = ()  # derivatives that the text sets to zero
    premises: tuple[Node, ...] = ()  # equations between data that the text has stated
    last_part: Node | None = None  # from which a formula that starts with = goes on
    warnings: list[Notice] = field(default_factory=list)

    def defining(self, definition: Definition) -> Scope:
        return replace(self, definitions={**self.definitions, definition.head.name: definition})

    def granting(self, equation: Node) -> Scope:
        others = (each for each in self.premises if each != equation)
        return replace(self, premises=(*others, equation)[-REMEMBERED:])

    def aiming(self, aim: Aim) -> Scope:
        others = (each for each in self.aims if not (aim.name and each.name == aim.name))
        return replace(self, aims=(aim, *others)[:REMEMBERED])

    def with_model(self, model: Model, name: str = "") -> Scope:
        """With this model in force, in the place of an earlier state of it."""
        others = [a for a in self.aims if a.name or a.build(self).optima is not model.optima]  # type: ignore[union-attr]
        aim = Aim(name, tuple(model.unknowns), lambda _: model)
        return replace(self, aims=tuple(others)).aiming(aim)

    def models(self, stated: bool = False) -> Iterator[Model]:
        for aim in self.aims:
            if not (stated and aim.name) and (model := aim.build(self)):
                yield model

    @cached_property
    def unknowns(self) -> frozenset[str]:
        return frozenset(name for aim in self.aims for name in aim.variables)

    @cached_property
    def varying(self) -> frozenset[str]:
        return self.unknowns | self.page.differentiated

    def expand(
        self, *nodes: Node, withheld: Collection[str] = (), by_sample: bool = False
    ) -> Expansion:
        values = self.page.values | values_in(nodes) | self.unknowns
        values |= {name for model in self.models(stated=True) for name in model.setting.quantities}
        values |= {n.name for n in names_in(*nodes) if self.page.declared(n.name, self.place)}
        expander = NotesExpander(
            self.definitions,
            values - set(self.called),
            called=self.called,
            variables=self.varying,
            by_sample=by_sample,
            withheld=frozenset(withheld),
            inputs=frozenset("x" if "t" in self.page.usage.indexed else "xy"),  # t: the targets
        )
        return Expansion(tuple(map(expander.expand, nodes)), expander)

    def symbols_in(self, *nodes: Node) -> set[str]:
        """Their symbols without indices, sizes, or the star of an optimum."""
        every = [each for node in nodes for each in walk(node)]
        quantifiers = [each for each in every if isinstance(each, Quantifier)]
        indices = {x for node in nodes for x in index_letters(node)}
        indices |= {x for q in quantifiers for x in q.letters} | {
            n.name for n in names_in(*quantifiers)
        }
        names = {unmarked(n.spelling, (), self.unknowns).name for n in names_in(*nodes)}
        names |= {s.name for each in every if isinstance(each, Known) for s in symbols(each.value)}
        return names - indices - self.page.usage.sizes

    def covering(self, expansion: Expansion, spare: int = 0) -> Iterator[Model]:
        """The models that have all symbols of a claim, but for `spare` of them."""
        functions = self.functions_in(expansion.nodes)
        wanted = self.symbols_in(*expansion.nodes) - functions - {"E"}
        for aim in self.aims:
            model = aim.build(self) if wanted & set(aim.variables) or not aim.name else None
            own = with_twins(set(model.setting.quantities)) if model else set()
            if model and functions <= model.functions and len(wanted - own - {f"x_{NEW}"}) <= spare:
                yield model

    @staticmethod
    def functions_in(nodes: Sequence[Node]) -> set[str]:
        calls = (args_of(each, "call")[:1] for node in nodes for each in walk(node))
        return {name.name for heads in calls for name in names_in(*heads)}

    def meanings(
        self,
        expansion: Expansion,
        settled: Problem = NOTHING,
        ranges: Sequence[Quantifier] = (),
        scalars: int = 0,
        variables: Collection[str] = (),
    ) -> Iterator[Meaning]:
        """Each reading that has a meaning. If none has, the likeliest one's error is raised."""
        errors, found = [], False
        interpreter = Interpreter(self.page, self.place, settled, variables, tuple(ranges))
        needs_loose = False
        unknowns = self.unknowns - set(self.definitions)
        for reading in readings(expansion.nodes, settled.quantities, unknowns):
            if reading.loose and not needs_loose:
                continue
            try:
                meaning = interpreter.meaning(reading, scalars)
                for node, relations in zip(
                    reading.nodes[:scalars], meaning.relations, strict=False
                ):
                    if relations[0].indices:
                        raise ShapeError("shape mismatch: this is not one number", node.span)
            except LimitError:
                raise
            except InputError as error:
                errors.append(error)
                needs_loose = isinstance(error, ShapeError)
                continue
            needs_loose = any(len(r.indices) > 1 for some in meaning.relations for r in some)
            found = True
            yield meaning
        if not found:
            raise errors[0]

    def customary(self, meaning: Meaning) -> tuple[Problem, tuple[str, ...]]:
        declared = (d for name in ("y", "t") for d in self.page.declared(name, self.place)[:1])
        real = {d.name.name for d in declared if d.sizes == () and not d.members}
        return customary(meaning, self.varying | set(meaning.setting.variables), real)
