"""A link that holds in no reading: whether that is the text's fault, and how sure it is."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from sympy import Add, Symbol

from derive.algebra import Relation, base_of, canonical, mentions, symbols
from derive.checking.examined import Examined, is_slope, trial_of
from derive.checking.expansion import Known
from derive.checking.identities import FEWEST, identity, small_first
from derive.checking.meaning import Meaning
from derive.checking.models import ENOUGH, Model
from derive.checking.outcomes import Edit, Failure, Outcome
from derive.checking.printing import missing_symbols, rewritten
from derive.checking.shapes import shape_failure
from derive.checking.statements import is_case
from derive.checking.trials import SOLVED, Trial
from derive.errors import InputError, LimitError, ShapeError
from derive.problem import Problem
from derive.syntax.nodes import (
    Name,
    Node,
    Number,
    Reduce,
    args_of,
    is_op,
    names_in,
    walk,
)

EXPLAINED = re.compile(
    r"\}[_^]\{(?:\s|\\(?:text|substack)|\{)*(?:=|[Ee]qual)|\\because"
)  # at a brace
NOISE = ("epsilon", "varepsilon", "e", "eta")


class Refutation(Examined):
    @cached_property
    def is_delicate(self) -> bool:
        """Whether a failure says more about the reading than about the text."""
        typed = names_in(self.link.chain)
        marked = {
            replace(n.spelling, mark="", font="").name for n in typed if "*" in n.spelling.mark
        }
        mixed = any(n.name in marked and "*" not in n.spelling.mark for n in typed)
        mixed = mixed and not (
            self.model and any("star" in n for n in self.model.setting.quantities)
        )
        mapped = [
            n for n in names_in(*self.sides) if n.name in self.expansion.expander.feature_maps
        ]
        calls = [e for e in walk(self.link.chain) if is_op(e, "*")]
        is_unmapped = bool(mapped) and not all(
            _is_argument(n, calls) for n in typed if n.name in self.expansion.expander.feature_maps
        )
        entries = any(isinstance(s, Number) for n in names_in(*self.sides) for s in n.subscripts)
        functions = [self.scope.functions_in([side]) for side in self.sides]
        is_open = functions[0] != functions[1] and not (self.model and not self.link.slope)
        is_open |= bool(self.model and self.model.functions and not any(functions))
        is_explained = bool(EXPLAINED.search(self.link.left.span.text))
        return self.link.claim.hedged or is_explained or mixed or is_unmapped or entries or is_open

    def of_shapes(self, error: ShapeError) -> Outcome:
        if self.is_delicate or not (self.is_closed or self.model):
            raise error
        return shape_failure(self.scope, error, (self.link.right, self.link.left), self.model)

    def failed(self) -> Outcome:
        link, meaning, model = self.link, self.meanings[0], self.model
        claim, trial = link.claim, trial_of(meaning)
        before, after = self.symbols
        if self.is_delicate:
            return self.unsure("it does not hold as it is read here, but the reading is unsure")
        if model and model.exists and not self.is_strict:
            return self.failed_at_optimum(model, meaning)
        setting, _ = self.scope.customary(meaning)
        compound = not any(isinstance(side, Name | Number) for side in self.sides)
        is_step = bool(link.earlier) and self.is_closed and bool(after)
        is_near = claim.unfolds and len(after - before) == 1 and compound
        is_near |= not (link.earlier or claim.leads) and self.uses_definition
        if link.op != "=" or not (
            self.is_strict or is_step or is_near or (before == after and compound)
        ):
            return self.not_an_identity()
        if identity(trial, setting).failure is None:
            return self.unsure("no values were found at which both sides are defined")
        if is_step and (name := self.taken_as_symmetric(trial, setting)):
            return self.unsure(f"it holds only if {name} is symmetric, which no formula says")
        is_alike = before == after and (is_step or _share_terms(trial.claim, setting))
        is_firm = (
            self.is_strict and (not link.earlier or before == after or bool(model))
        ) or is_alike
        is_firm = is_firm and not (self.scope.functions_in(self.sides) - set(self.scope.called))
        failure = Failure(
            lambda: trial.counterexample(small_first(trial, setting)),
            (link.right, link.left),
            is_firm and not meaning.reading.guessed and not claim.hints,
            missing_symbols(setting),
            lambda: rewritten(
                link.right, trial.claim.right, trial.claim.left, setting, [*self.scope.varying]
            ),
            None if self.is_strict or is_step else self.not_an_identity,
            origin=lambda: self.origin(model) if model else None,
        )
        reason = (
            "this is not the derivative"
            if link.slope and not link.earlier
            else "the two sides differ"
        )
        return Outcome("wrong", reason, self.scope, failure)

    def taken_as_symmetric(self, trial: Trial, setting: Problem) -> str:
        """A step from A + A^T to 2A is no slip of the pen: words have said that A is symmetric."""
        left, right = ({n.name for n in _transposed(side)} for side in self.sides)
        for name in (left - right) & setting.quantities.keys():
            quantity = setting.quantities[name]
            uses = sum(n.name == name for n in names_in(self.sides[0]))
            is_both = uses > sum(n.name == name for n in _transposed(self.sides[0]))
            if is_both and quantity.axes[1:] and quantity.axes[0] == quantity.axes[1]:
                symmetric = setting.with_quantities(replace(quantity, structure="symmetric"))
                is_sum = any(is_op(each, "+") for each in walk(self.sides[0]))
                if is_sum and identity(trial, symmetric).failure is None:
                    return quantity.spelling.latex
        return ""

    @property
    def uses_definition(self) -> bool:
        return any(name.name in self.scope.definitions for name in names_in(self.link.chain))

    def unsure(self, reason: str) -> Outcome:
        return Outcome("unchecked", reason, self.scope)

    @property
    def is_model_of_data(self) -> bool:
        """As y = X w + noise."""
        left, terms = self.link.left, args_of(self.link.right, "+")
        is_noisy = any(isinstance(t, Name) and t.spelling.letter in NOISE for t in terms)
        return isinstance(left, Name) and left.name in ("y", "Y", "t") and is_noisy

    def not_an_identity(self) -> Outcome:
        before, after = self.symbols
        has_slope = self.link.slope or any(map(is_slope, self.sides))
        powers = (p for each in walk(self.link.right) for p in args_of(each, "^")[1:])
        is_claim = before == after or any(is_op(power, "neg") for power in powers)
        is_premise = self.link.op == "=" and not (before | after) & self.scope.varying
        is_scaling = is_premise and not after and not has_slope  # as in z = sum x^2 = 1
        is_asked = self.scope.aims or self.link.earlier or has_slope or is_claim
        if self.is_model_of_data:
            return Outcome("given", "a model of the data", self.scope.granting(self.link.chain))
        if self.link.claim.leads or is_scaling or not is_asked:
            scope = self.scope.granting(self.link.chain) if is_premise else self.scope
            return Outcome("given", "a condition, not an identity", scope)
        if self.model:
            return self.unsure(f"no optimum of the problem on line {self.model.line} was found")
        known = {name for m in self.scope.models() for name in m.setting.quantities}
        new = sorted((before | after) - known if known and not has_slope else after - before)
        why = (
            f"nothing that was read ties {', '.join(new)} to the rest"
            if new
            else "no problem has all its symbols"
        )
        return self.unsure(f"it is no identity, and {why}")

    def failed_at_optimum(self, model: Model, meaning: Meaning) -> Outcome:
        link, claim = self.link, self.link.claim
        trial = replace(trial_of(meaning), tolerance=SOLVED, literal=True)
        tally = trial.run(model.points(meaning.setting), ENOUGH)
        if tally.failure is None:
            return self.unsure("too few random instances meet its conditions, or it is not strict")
        names = self.symbols[0] | self.symbols[1]
        is_new_row = any(
            name not in model.setting.quantities for name in meaning.setting.quantities
        )
        is_bare = is_case(link.chain) and not (claim.premises or link.earlier or claim.implied)
        is_value = is_case(self.expansion.nodes[0]) and not self.symbols[1] & set(model.unknowns)
        is_bare = is_bare and (link.op != "=" or is_value)
        is_law = claim.listed or bool(names & set(model.multipliers))
        is_law |= any(isinstance(each, Reduce) for each in walk(link.chain))
        is_sign = is_law and link.op in ("<=", ">=", "succeq", "preceq") and not claim.hints
        is_setup = is_new_row and not link.earlier and not (self.symbols[0] & self.symbols[1])
        if (is_bare and not is_sign) or is_setup or not names & set(model.unknowns):
            verdict = (
                "given" if claim.leads or is_setup or (is_bare and claim.hints) else "unchecked"
            )
            return Outcome(verdict, "a condition that does not hold at every optimum", self.scope)  # type: ignore[arg-type]
        if self.is_offset and not trial.premises:
            trial = replace(trial, premises=next(model.inside(trial.claim), ()))
        is_step = bool(link.earlier) or any(isinstance(e, Known) for e in walk(self.sides[0]))
        follows = bool(claim.premises) or (claim.implied and not claim.dangling)
        is_firm = (model.stated and not self.is_partial and link.op == "=") and (
            is_step or follows or self.is_product or self.is_recovery(model, trial.claim)
        )
        points = itertools.chain(*(model.points(meaning.setting, small) for small in (True, False)))
        failure = Failure(
            lambda: trial.counterexample(points, model.setting.quantities),
            (link.right, link.left, *claim.premises),
            is_firm
            and model.optima.is_convex
            and not (meaning.reading.guessed or self.holds_elsewhere(model)),
            missing_symbols(meaning.setting),
            lambda: self.offers(model, meaning),
            origin=lambda: self.origin(model),
        )
        reason = f"it fails at an optimum of the problem on line {model.line}"
        return Outcome("wrong", reason, self.scope, failure)

    def is_recovery(self, model: Model, claim: Relation) -> bool:
        """Whether it gives a variable in just those symbols in which stationarity does."""
        if claim.op != "=" or base_of(claim.left) not in model.problem.unknowns:
            return False
        derived = symbols(model.rules.reduced(claim.left)) if model.bindings else set()
        return derived == symbols(claim.right) and bool({*map(Symbol, model.bindings)} & derived)

    def holds_elsewhere(self, model: Model) -> bool:
        """Whether it is true of another problem of the text, which the author may have in mind."""
        for other in self.scope.covering(self.expansion):
            with suppress(InputError):
                if other.optima is not model.optima and other.exists:
                    meaning = next(self.scope.meanings(self.expansion, other.setting))
                    trial = replace(trial_of(meaning), tolerance=SOLVED)
                    if trial.run(other.points(meaning.setting), FEWEST).failure is None:
                        return True
        return False

    def offers(self, model: Model, meaning: Meaning) -> Iterator[Edit]:
        claim = meaning.relations[0][0]
        if claim.op == "=":
            actual, claimed = map(model.rules.reduced, (claim.left, claim.right))
            if not mentions(
                actual, symbols(claim.left) & model.problem.unknowns
            ) and actual != canonical(claim.left):
                yield from rewritten(
                    self.link.right, claimed, actual, meaning.setting, model.unknowns
                )

    def origin(self, model: Model) -> int | None:
        claim = self.meanings[0].relations[0][0]
        return model.origin_of(claim.excess) if claim.op == "=" else None


def _transposed(node: Node) -> list[Name]:
    return [a for each in walk(node) for a in args_of(each, "T") if isinstance(a, Name)]


def _is_argument(name: Name, products: list[Node]) -> bool:
    brackets = (f for p in products for factor in args_of(p, "*")[1:] for f in walk(factor))
    return any(name is inside for bracket in brackets for inside in args_of(bracket, "("))


def _share_terms(claim: Relation, setting: Problem) -> bool:
    """Whether most of the expanded terms are on both sides."""
    with suppress(LimitError):
        left, right = (
            set(Add.make_args(canonical(s, setting.facts))) for s in (claim.left, claim.right)
        )
        return 2 * len(left & right) > len(left | right)
    return False
