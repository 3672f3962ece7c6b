"""Find the problem in a text: its objective, its constraints, and the list under min."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from derive.checking.optimisation.reading.sets import declarations_in
from derive.documents.markup import Document
from derive.errors import InputError, LimitError, Notice, Span
from derive.problem import Sense
from derive.semantics.patterns.definitions import definition_in, head_of
from derive.syntax.clauses import Parsed
from derive.syntax.nodes import (
    Chain,
    Clause,
    Derivative,
    Name,
    Node,
    Optimum,
    Quantifier,
    Unreadable,
    args_of,
    names_in,
    sides_of,
    walk,
)
from derive.syntax.vocabulary import LINKS, OPTIMA, squeezed

LOOKS_LIKE_A_PROBLEM = re.compile(r"(?:min|max)(?!\s*(?:\\left|\\[bB]ig+l?)?\s*(?:[(\[]|\\\{))")
OBJECTIVE_LETTERS = ("J", "L", "E", "F", "G", "R", "S", "Q", "f", "g", "ell")
SUBJECT_TO = tuple(
    p for p, link in LINKS.items() if link == "subject to" and len(p) > 3 * p.isascii()
)
NEARBY = 40  # characters of prose that may part a block of constraints from its objective


@dataclass(frozen=True)
class Statement:
    """A problem as typed. It covers the formulas numbered `first` to `last` of its document."""

    sense: Sense
    objective: Node
    under: tuple[Node, ...]
    clauses: tuple[Clause, ...]
    first: int
    last: int
    span: Span
    head: Node | None = None  # the J(w) of `min J(w) = ...`
    tag: str = ""
    warnings: tuple[Notice, ...] = ()


def find_statement(document: Document, parsed: Sequence[Parsed], line: int | None) -> Statement:
    def is_wanted(k: int) -> bool:
        span = parsed[k].formula.span
        return line is None or span.line <= line <= span.last_line

    wanted = sorted(
        filter(is_wanted, range(len(parsed))), key=lambda k: not parsed[k].formula.display
    )
    for k in wanted:
        if statement := statement_at(document, parsed, k):
            return statement
    for k in sorted(wanted):
        if statement := after_a_word(document, parsed, k):
            return statement
    if statement := _last_objective(parsed, wanted):
        return _with_later_blocks(statement, document, parsed)
    broken = (c.node for k in wanted for c in parsed[k].clauses if parsed[k].formula.display)
    if first := next((node for node in broken if isinstance(node, Unreadable)), None):
        raise first.error
    where = f"on line {line} of" if line else "in"
    hint = "A problem looks like \\[ \\min_x f(x) \\quad \\text{s.t.} \\quad Ax = b \\]."
    raise InputError(f"no optimisation problem was found {where} {document.source.name}", hint=hint)


def statement_at(document: Document, parsed: Sequence[Parsed], k: int) -> Statement | None:
    """The problem over numbers, vectors or matrices that the k-th formula starts, if any."""
    formula = parsed[k]
    for position, clause in enumerate(formula.clauses):
        node = clause.node
        if isinstance(node, Unreadable) and formula.formula.display:
            text = document.text[node.span.start : node.span.end]
            if LOOKS_LIKE_A_PROBLEM.search(text) or isinstance(node.error, LimitError):
                raise node.error
        parts = (
            node.parts
            if isinstance(node, Chain) and set(node.ops) <= {"=", ":=", "in"}
            else (node,)
        )
        optima = [part for part in parts if isinstance(part, Optimum)]
        if not optima or isinstance(optima[0].body, Optimum) or _over_functions(optima[0]):
            continue
        optimum, head = optima[0], None
        objective = optimum.body
        if optimum is parts[0] and len(parts) > 1 and head_of(objective):
            head, objective = objective, parts[1]
            objective = objective.body if isinstance(objective, Optimum) else objective
        rest = formula.clauses[position + 1 :]
        rest = rest[: next((n for n, c in enumerate(rest) if _has(c.node, Optimum)), None)]
        sense: Sense = "min" if optimum.name.endswith("min") else "max"
        tag, span = next(iter(formula.tags), ""), formula.formula.span
        found = Statement(
            sense, objective, optimum.under, rest, k, k, span, head, tag, formula.warnings
        )
        return _with_later_blocks(found, document, parsed)
    return None


def after_a_word(document: Document, parsed: Sequence[Parsed], k: int) -> Statement | None:
    """A formula that the prose before it says to minimise."""
    block, span = parsed[k], parsed[k].formula.span
    word = re.search(
        r"(?i)((?:min|max)imi[sz]e|最[小大]化)[\s:：*]*$",
        document.text[max(0, span.start - 40) : span.start],
    )
    if not word or not block.clauses:
        return None
    first, *rest = block.clauses
    head, objective = first.node.parts[:2] if isinstance(first.node, Chain) else (None, first.node)
    if head and not (head_of(head) and definition_in(first.node)):
        return None
    sense: Sense = "min" if OPTIMA[word[1].lower()] == "min" else "max"
    tag = next(iter(block.tags), "")
    found = Statement(sense, objective, (), tuple(rest), k, k, span, head, tag, block.warnings)
    return _with_later_blocks(found, document, parsed)


def _has(node: Node, kind: type) -> bool:
    parts = sides_of(node)
    return any(isinstance(part, kind) and getattr(part, "under", True) for part in parts)


def _over_functions(optimum: Optimum) -> bool:
    """Whether a variable is called, as the f of f(x_i) is."""
    listed = {name.name for item in optimum.under for name in names_in(item)[:1]}
    pairs = (args_of(each, "*") for each in walk(optimum.body))
    called = {
        a.name
        for factors in pairs
        for a, b in itertools.pairwise(factors)
        if isinstance(a, Name)
        and not a.subscripts
        and any(isinstance(x, Name) for x in args_of(b, "("))
    }
    return bool(listed & called & {"f", "g", "h", "F"})


def _with_later_blocks(found: Statement, document: Document, parsed: Sequence[Parsed]) -> Statement:
    for k in range(found.first + 1, len(parsed)):
        block = parsed[k]
        prose = document.prose_between(parsed[k - 1].formula, block.formula)
        if not block.clauses or any(
            _has(c.node, Optimum) or _has(c.node, Derivative) for c in block.clauses
        ):
            break
        words, warnings = squeezed(prose), block.warnings
        is_marked = (
            block.clauses[0].link == "subject to" or words.endswith(SUBJECT_TO) or words == "st"
        )
        goes_on = words == "" or LINKS.get(words) in ("and", "forall")
        if is_marked and (len(prose) <= 5 * NEARBY or not found.clauses):
            pass
        elif goes_on and block.formula.display == parsed[k - 1].formula.display:
            if not all(_fits(clause.node, found) for clause in block.clauses):
                break
        elif block.formula.display and len(prose) <= NEARBY and are_first_constraints(block, found):
            warnings += (
                Notice("this block is read as the problem's constraints", block.formula.span),
            )
        else:
            break
        rows = 1 + max((clause.row for clause in found.clauses), default=0)
        rows -= not block.formula.display  # a sentence is one row
        added = tuple(replace(clause, row=clause.row + rows) for clause in block.clauses)
        tag = block.tags[-1] if block.tags and found.tag else found.tag
        found = replace(
            found,
            clauses=found.clauses + added,
            last=k,
            tag=tag,
            warnings=found.warnings + warnings,
        )
    return found


def _fits(node: Node, found: Statement) -> bool:
    """Whether it may be one more constraint, rather than the definition of something new."""
    if isinstance(node, Quantifier | Unreadable) or declarations_in(node):
        return True
    if not isinstance(node, Chain) or {"<-", ":=", "->"} & set(node.ops):
        return False
    known = {
        name.name
        for name in names_in(found.objective, *found.under, *(c.node for c in found.clauses))
    }
    defined = definition_in(node)
    return not (
        defined and (defined.parameters or defined.head.name not in known or not found.clauses)
    )


def are_first_constraints(block: Parsed, found: Statement) -> bool:
    chains = [clause.node for clause in block.clauses if isinstance(clause.node, Chain)]
    has_inequality = any({"<=", ">=", "succeq", "preceq"} & set(chain.ops) for chain in chains)
    listed = {name.name for name in names_in(*found.under) or names_in(found.objective)}
    is_about_them = any(name.name in listed for name in names_in(*chains))
    fits = all(_fits(clause.node, found) for clause in block.clauses)
    return not found.clauses and has_inequality and is_about_them and fits


def _objectives(
    parsed: Sequence[Parsed], wanted: Sequence[int]
) -> Iterator[tuple[int, Chain, Name]]:
    for k in sorted(wanted):
        for clause in parsed[k].clauses if parsed[k].formula.display else ():
            defined = definition_in(clause.node)
            if defined and isinstance(clause.node, Chain) and not defined.head.spelling.mark:
                spelling = defined.head.spelling
                if spelling.letter in OBJECTIVE_LETTERS or spelling.font in ("mathrm", "mathcal"):
                    yield k, clause.node, defined.head


def _last_objective(parsed: Sequence[Parsed], wanted: Sequence[int]) -> Statement | None:
    found = list(_objectives(parsed, wanted))
    if not found:
        return None
    k, chain, head = next(each for each in found if each[2].name == found[-1][2].name)
    message = f"no problem is stated, so {head.name}, the last objective defined, is minimised"
    warnings = (Notice(message, chain.span), *parsed[k].warnings)
    tag, span = next(iter(parsed[k].tags), ""), parsed[k].formula.span
    rest = tuple(itertools.dropwhile(lambda c: c.link != "subject to", parsed[k].clauses))
    return Statement("min", chain.parts[1], (), rest, k, k, span, chain.parts[0], tag, warnings)
