"""Try a link between two expressions on instances: does it hold, or where does it fail?"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from derive.checking.binding import Bound
from derive.evaluation.derivatives import is_derivative
from derive.evaluation.equations import move_onto
from derive.evaluation.instances import Draw, Instance, Traits
from derive.evaluation.interpreter import Budget, Frame, Interpreter, Reading
from derive.evaluation.sizes import Sizes
from derive.evaluation.values import (
    Mismatch,
    OverBudget,
    ShapeFault,
    Unevaluable,
    Value,
    entrywise,
    is_array,
    is_matrix,
)
from derive.semantics.patterns.ranges import for_all
from derive.syntax.nodes import (
    Chain,
    Node,
    Number,
    Optimum,
    Piecewise,
    Reduce,
    is_op,
    names_in,
    walk,
)

KINKS = ("max", "min", "|", "abs", "sign", "pos", "indicator")
TURNS = 3
COMBINATIONS = 12  # of free indices, on one instance
DOMAINS = (Traits(), Traits(low=0), Traits(0, 1))  # tried in turn, while a formula has no value
EXTREMES = (
    Draw(3, 8.0),
    Draw(4, 0.05),
    Draw(5, 60.0),
    Draw(5, 60.0, mirrored=True),
    Draw(6, zeros=True),
    Draw(7, 3.0),
    Draw(8, 0.3),
    Draw(9, 0.1, least=24),
)
SIGNS = {"<=": 1, "<": 1, "preceq": 1, "prec": 1, ">=": -1, ">": -1, "succeq": -1, "succ": -1}


@dataclass(frozen=True)
class Witness:
    values: Mapping[str, Any]
    claimed: Any
    actual: Any


@dataclass(frozen=True)
class Outcome:
    """With neither `holds` nor a witness, no instance gave both sides a value."""

    holds: bool = False
    witness: Witness | None = None
    is_trivial: bool = False  # both sides were always 0


@dataclass
class Trial:
    """One reading of a claim. Instances are kept, so that an edited claim can be tried on them."""

    bound: Bound
    reading: Reading
    budget: Budget
    traits: Mapping[str, Traits]
    sizes: Sizes = field(default_factory=Sizes)
    instances: dict[Draw, Instance | None] = field(default_factory=dict)
    binders: dict[int, tuple[Reduce, Reduce]] = field(default_factory=dict)

    def interpreter(self, instance: Instance) -> Interpreter:
        return Interpreter(self.bound.symbols, instance, self.reading, self.budget)

    def probe(self, statements: Sequence[Reduce]) -> Instance:
        """Merge sizes until all shapes fit."""
        while True:
            run = self.interpreter(Instance(self.sizes, self.traits, Draw(None)))
            try:
                for statement in statements:
                    for sides in self.sides(run, statement):
                        entrywise(np.subtract, *sides[1:])
                return run.instance
            except Mismatch as mismatch:
                self.sizes.merge(*mismatch.lengths)

    def quantified(self, statement: Reduce) -> Reduce:
        """With a binder for each free index, also those that its definitions leave free."""
        link, running = statement.body, self.bound.symbols.running
        if id(statement) not in self.binders:
            everything = Chain(link.span, (link, *self.bound.ambient), ("=",))
            whole = for_all(everything, (*statement.over, *statement.conditions), running)
            self.binders[id(statement)] = statement, whole
        return self.binders[id(statement)][1]

    def sides(self, run: Interpreter, statement: Reduce) -> Iterator[tuple[Frame, Value, Value]]:
        """Both sides of a link, for some values of its free indices."""
        link, whole = statement.body, self.quantified(statement)
        assert isinstance(link, Chain)
        frames = list(itertools.islice(run.frames(whole, Frame()), 64))
        is_hypothesis = any(statement is each for each in self.bound.hypotheses)
        for frame in frames[:: 1 if is_hypothesis else len(frames) // COMBINATIONS * 2 + 1]:
            left, right = (run.value(side, frame) for side in link.parts)
            if is_array(left) != is_array(right) and not _may_spread(link, is_array(left)):
                raise ShapeFault("one side is a number, and the other is not")
            yield frame, left, right

    def instance(self, draw: Draw) -> Instance | None:
        """None if the draw cannot be moved onto the hypotheses."""
        if draw not in self.instances:
            instance = Instance(self.sizes, self.traits, draw)
            run, hypotheses = self.interpreter(instance), self.bound.hypotheses

            def residuals() -> Any:
                found = [np.zeros(0)]
                for statement in hypotheses:
                    sign = SIGNS.get(getattr(statement.body, "ops", "=")[0])
                    errors = (
                        np.ravel(entrywise(np.subtract, *s[1:])) for s in self.sides(run, statement)
                    )
                    found += [
                        np.maximum(sign * each + 1e-3, 0) if sign else each for each in errors
                    ]
                return np.concatenate(found)

            is_met = not hypotheses or (
                residuals().size and move_onto(instance, residuals, list(instance.values))
            )
            self.instances[draw] = instance if is_met else None
        return self.instances[draw]

    def test(self, claim: Reduce, within: Traits | None = None, quick: bool = False) -> Outcome:
        """`within` bounds the symbols that have no bounds. `quick` leaves out the search."""
        if not self.instances:
            self.probe([*self.bound.hypotheses, claim])
        try:
            for domain in DOMAINS if within is None else (within,):
                found = self.search(claim, [Draw(turn, within=domain) for turn in range(TURNS)], 2)
                if found.holds and not quick and self.needs_search(claim):
                    further = self.search(
                        claim, [replace(each, within=domain) for each in EXTREMES], 0
                    )
                    return further if further.witness else found
                if found.holds or found.witness:
                    return found
        except Mismatch:
            raise ShapeFault from None
        return Outcome()

    def search(self, claim: Reduce, draws: Sequence[Draw], least: int) -> Outcome:
        count, largest = 0, 0.0
        for draw in draws:
            if draw.least > 2 and (self.bound.hypotheses or _depth(self.bound.nodes) > 1):
                continue
            instance = self.instance(draw)
            compared = list(self.sides(self.interpreter(instance), claim)) if instance else []
            valid = [each for each in compared if all(np.isfinite(side).all() for side in each[1:])]
            for frame, left, right in valid:
                if instance and not self.is_met(claim, left, right, draw):
                    return Outcome(witness=_witness(instance, frame, left, right))
                largest = max(largest, np.max(np.abs(left)), np.max(np.abs(right)))
            count += bool(valid)
        return Outcome(holds=count >= least, is_trivial=largest < 1e-7)

    def needs_search(self, claim: Reduce) -> bool:
        """Smooth functions that agree at random points agree everywhere; others may not."""
        parts = [each for node in (claim, *self.bound.nodes) for each in walk(node)]
        is_costly = any(is_derivative(each) or isinstance(each, Optimum) for each in parts)
        return _op(claim) in SIGNS or (
            has_kink([claim, *self.bound.nodes]) and not is_costly and not self.bound.hypotheses
        )

    def is_met(self, claim: Reduce, left: Value, right: Value, draw: Draw) -> bool:
        op, errors = _op(claim), entrywise(np.subtract, left, right)
        size = max(np.max(np.abs(left)), np.max(np.abs(right)))
        if op not in SIGNS and np.max(np.abs(errors)) > 0.1 * size + 1:
            return False  # whatever the tolerance
        relative, absolute = self.tolerance(claim)
        room = relative * size + absolute * max(1.0, draw.scale**2)
        if op not in SIGNS:
            return bool(np.max(np.abs(errors)) <= room)
        if op[:4] in ("succ", "prec") and is_matrix(errors):
            errors = np.linalg.eigvalsh(errors + errors.T) / 2
        is_strict = op in "<>" and draw.zeros and not is_array(errors) and self.is_semidefinite
        return bool(np.max(SIGNS[op] * errors) <= (-1e-12 if is_strict else room))

    @property
    def is_semidefinite(self) -> bool:
        return any(
            "semidefinite" in each.kinds and "definite" not in each.kinds
            for name, each in self.traits.items()
            if name in self.bound.spellings
        )

    def tolerance(self, claim: Reduce) -> tuple[float, float]:
        """Relative and absolute. A decimal may be rounded in its last place."""
        parts = [each for node in (claim, *self.bound.nodes[1:]) for each in walk(node)]
        digits = [
            len(m[1])
            for each in walk(claim)
            if isinstance(each, Number) and (m := re.search(r"\.(\d+)", each.span.text))
        ]
        if _op(claim) == "approx":
            return 0.02, 10.0 ** -min(digits) if digits else 0.0
        if digits and not names_in(claim.body) and min(digits) > 1:
            return 1e-3, 10.0 ** -min(digits)
        if any(isinstance(each, Optimum) for each in parts):
            return 2e-4, 2e-4
        is_inexact = self.bound.hypotheses or any(map(is_derivative, parts))
        return (2e-5, 2e-6) if is_inexact else (1e-7, 1e-10)

    def attempt(self, claim: Reduce, within: Traits | None = None, quick: bool = False) -> Outcome:
        """As `test`, but a claim that has no value does not hold."""
        try:
            return self.test(claim, within, quick)
        except OverBudget:
            raise
        except Unevaluable:
            return Outcome()


def has_kink(nodes: Sequence[Node]) -> bool:
    parts = (each for node in nodes for each in walk(node))
    return any(is_op(each, *KINKS) or isinstance(each, Piecewise) for each in parts)


def _op(claim: Reduce) -> str:
    return getattr(claim.body, "ops", "=")[0]


def _may_spread(link: Chain, left_is_array: bool) -> bool:
    """Whether the number may stand for each entry, as in Ax = 0 and x <= C."""
    return link.ops[0] in SIGNS or not names_in(link.parts[left_is_array])


def _depth(nodes: Sequence[Node]) -> int:
    """Of sums inside sums; a derivative counts twice."""
    found = [0]
    for each in (part for node in nodes for part in walk(node)):
        if isinstance(each, Reduce) and each.name != "forall":
            found.append(sum(len(q.letters) for q in each.over) + _depth([each.body]))
        found.append(2 * (is_derivative(each) or isinstance(each, Optimum)))
    return max(found)


def _witness(instance: Instance, frame: Frame, left: Value, right: Value) -> Witness:
    sizes = {key: length for key, length in instance.lengths.items() if isinstance(key, str)}
    values = {**sizes, **{k: int(v) for k, v in frame.indices.items()}}
    values |= {name: _shown(entries) for name, entries in instance.values.items()}
    return Witness(values, _shown(right), _shown(left))


def _shown(value: Value) -> Any:
    entries = np.squeeze(value)
    return np.vectorize(lambda x: float(f"{x + 0.0:.6g}"))(entries).tolist()
