"""An objective that is pasted alone, without the text that would explain it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from derive.documents import Document, FormulaSpan
from derive.errors import Notice, Span
from derive.messages import message
from derive.semantics.passages.search import Passage
from derive.semantics.patterns.definitions import head_of
from derive.semantics.prose import Block
from derive.syntax.nodes import Name, Node, args_of, is_op, names_in, rebuild, walk


def with_lone_formula(document: Document) -> Document:
    """The document with its formula as a display, if it is one equation and nothing else."""
    text, formulas = document.text.strip(), document.formulas
    if len(formulas) == 1 and formulas[0].span.text.strip() == text:
        return replace(document, formulas=(replace(formulas[0], display=True),))
    if formulas or "\n" in text or "=" not in text:
        return document
    start = document.text.index(text)
    span = Span(document.source, start, start + len(text))
    return replace(document, formulas=(FormulaSpan(span, span, display=True),))


def over_parameters(passage: Passage, blocks: Sequence[Block]) -> Passage:
    """The passage with a model's parameters as its variables, if it has such a model.

    In J(F) = L(F) + γ‖ω‖, F is a model with the parameters ω, or the penalty would be constant.
    So it is where F is only ever the argument of a call, and the text says nothing more of it.
    """
    (objective, under), head = passage.objectives[0], passage.head and head_of(passage.head)
    if under or not head or len(head[1]) != 1:
        return passage
    (model,), terms = head[1], args_of(objective, "+")
    losses = [term for term in terms if model in names_in(term)]
    if not losses or not all(_is_call_on(term, model) for term in losses):
        return passage
    clauses = (c.node for block in blocks for c in block.parsed.clauses)
    if any(model in names_in(node) for node in clauses if not node.span.covers(objective.span)):
        return passage
    bars = (n for term in terms if term not in losses for n in walk(term) if is_op(n, "|", "||"))
    penalised = {args_of(each, "|", "||")[0] for each in bars}
    if len(penalised) != 1 or not isinstance(name := penalised.pop(), Name):
        return passage
    parameters = replace(name, subscripts=()) if _is_summed(objective, name) else name
    if any(
        "data" in b.facts and parameters in names_in(*(c.node for c in b.parsed.clauses))
        for b in blocks
    ):
        return passage

    def renamed(node: Node) -> Node:
        return replace(parameters, span=node.span) if node == model else rebuild(node, renamed)

    said = message("reading.model", model=model.name, parameters=parameters.name)
    return replace(
        passage,
        objectives=((renamed(objective), ()),),
        head=passage.head and renamed(passage.head),
        warnings=(*passage.warnings, Notice(said, name.span)),
    )


def _is_call_on(term: Node, argument: Name) -> bool:
    *front, last = args_of(term, "*") or (term,)
    return args_of(last, "(") == (argument,) and bool(front) and argument not in names_in(*front)


def _is_summed(objective: Node, name: Name) -> bool:
    bound = {x for each in walk(objective) for q in getattr(each, "over", ()) for x in q.letters}
    return any(each.name in bound for each in names_in(*name.subscripts))
