"""Results as objects that print in a terminal, render in Jupyter, and can be taken away."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from textwrap import dedent

from sympy import Add, And, Basic, Expr, Rel

from derive.algebra import (
    Relation,
    assignment,
    free_indices,
    substitute,
    to_sympy,
    total,
)
from derive.duality import results
from derive.narration.prose import Voice
from derive_reports import latex, markdown, text
from derive_reports.document import Display, Document


class Formula:
    """One expression, or conditions that hold for all values of their free indices."""

    def __init__(self, display: Display, meaning: Expr | Sequence[Relation]) -> None:
        self._display, self._meaning = replace(display, number=None), meaning

    @property
    def latex(self) -> str:
        """As the report prints it, without delimiters."""
        return latex.display(self._display)

    @property
    def sympy(self) -> Basic:
        """An expression in `Indexed` and `Sum`, a relation, or an `And` of several."""
        if isinstance(self._meaning, Expr):
            return to_sympy(self._meaning)
        return And(*map(_relational, self._meaning))

    def __repr__(self) -> str:
        return as_text(self._display)

    def _repr_latex_(self) -> str:
        return f"$${self.latex}$$"


class Derivation:
    """Every step with its reason, as `derive show` prints it."""

    def __init__(self, document: Document) -> None:
        self._document = document

    @property
    def text(self) -> str:
        return text.document(self._document)

    @property
    def markdown(self) -> str:
        return markdown.document(self._document)

    @property
    def latex(self) -> str:
        """The body of a document that loads amsmath and amssymb."""
        return latex.fragment(self._document)

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return self.markdown


def as_text(display: Display) -> str:
    return dedent(text.document(Document("", (display,)))).rstrip()


def _relational(relation: Relation) -> Basic:
    sign = "==" if relation.op == "=" else relation.op
    return Rel(to_sympy(relation.left), to_sympy(relation.right), sign, evaluate=False)


def stationarity(derivation: results.Derivation, block: results.Block) -> list[Relation]:
    """A zero gradient or, at a kink, that the variable's terms reach their infimum."""
    if block.gradient is not None:
        return [Relation(block.gradient, "=")]
    shared = Voice(derivation).companions[block.name]
    owner = shared[0]
    linear = (total(each.coefficient * each.entry, *free_indices(each.entry)) for each in shared)
    reached = Relation(Add(*(term.expr for term in owner.terms), *linear), "=", owner.value)
    return [reached, *owner.conditions]


def has_condition(block: results.Block) -> bool:
    """A kink beside an abstract function, or an L0 term, leaves neither gradient nor infimum."""
    return block.kind != "open" or block.gradient is not None


def kkt(derivation: results.Derivation) -> Iterator[Relation]:
    for block in derivation.blocks:
        yield from stationarity(derivation, block)
    yield from derivation.split.problem.constraints
    yield from derivation.split.signs
    for cone in derivation.split.cones:
        yield from cone.slackness
    for each in derivation.slackness:
        yield Relation(each.multiplier * each.excess, "=")


def updated(update: results.Update) -> Expr:
    """The entry's value after one step."""
    if update.prox is None or update.point is None:
        return update.moved
    return substitute(update.prox, assignment(update.point, update.moved))
