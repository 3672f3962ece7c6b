"""Results as objects that print in a terminal, render in Jupyter, and can be taken away."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from textwrap import dedent

from sympy import And, Basic, Expr, Rel

from derive.algebra import (
    Relation,
    to_sympy,
)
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
