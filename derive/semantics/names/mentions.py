"""What the statements around a problem say of its symbols, gathered by kind."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sympy import Integer

from derive.algebra import Range
from derive.semantics.names.letters import Mentions
from derive.semantics.passages.statements import Proximity, Statement
from derive.semantics.patterns.declarations import (
    Declaration,
    declarations_in,
    declared_in_words,
    subjects_of,
)
from derive.semantics.patterns.ranges import at_most, for_all, ranges_by_letter, reaches
from derive.syntax.nodes import Chain, Name, Node, args_of, plain_letter


def having(fact: str, statements: Sequence[Statement]) -> list[Name]:
    """The symbols of which the words say this, such as "variable" or "cone"."""
    return [name for s in statements if fact in s.facts for name in subjects_of(s.node)]


def functions_in(statements: Sequence[Statement]) -> set[str]:
    r"""Those that the words call functions, and the f of `f : R^n \to R`."""
    maps = (s.node for s in statements if isinstance(s.node, Chain) and "to" in s.node.ops)
    called = (args_of(s.node, "*") for s in statements if "function" in s.facts)
    names = [*having("function", statements), *(n for each in maps for n in subjects_of(each))]
    return {name.name for name in (*names, *(c[0] for c in called if c)) if isinstance(name, Name)}


def declared_by(statement: Statement) -> list[Declaration]:
    """What the statement declares, in symbols or in words. An aside declares nothing."""
    if statement.is_aside:
        return []
    in_words = declared_in_words(statement.node, statement.facts)
    return [*(declarations_in(statement.node) or ()), *in_words]


def runs_in(nodes: Sequence[Node]) -> dict[str, Range]:
    """The range of the first subscript in `x_1, ..., x_N` or `x_i, i = 1, ..., N`."""
    return {name.name: run for node in nodes[::-1] for name, run in reaches(node, {}) if run}


def listed_runs(statements: Sequence[Statement]) -> dict[str, Range]:
    lists = [s for s in statements if subjects_of(s.node) and s.proximity != Proximity.LATER]
    lists = [s for s in lists if not isinstance(s.node, Chain) or declarations_in(s.node)]
    return runs_in([for_all(s.node, s.ranges, ()) for s in lists])


def mentions_in(
    statements: Sequence[Statement], listed: Sequence[Name], items: Sequence[Node]
) -> Mentions:
    """What the statements say of symbols that bears on name resolution.

    `items` are what stands under min, and `listed` their symbols.
    """
    near = [s for s in statements if s.proximity != Proximity.LATER]
    equations = (s.node for s in near if isinstance(s.node, Chain) and s.node.ops[0] in ("=", ":="))
    return Mentions(
        list(listed),
        runs_in(items),
        [declared for statement in near for declared in declared_by(statement)],
        having("data", near),
        {name.name for name in having("subset", near) if name.name[0].isupper()},
        [equation.parts[0] for equation in equations],
        [each for s in near for each in ((s.node,) if s.link == "forall" else s.ranges)],
    )


def of_members(
    declared: Declaration, statement: Statement, names: Sequence[Name]
) -> Iterator[Declaration]:
    """The declarations that an H_0 with a name of its own inherits from H_k, k = 0, ..., K."""
    family = declared.name
    letter = plain_letter(family.subscripts[0]) if len(family.subscripts) == 1 else ""
    run = ranges_by_letter(statement.ranges).get(letter)
    is_ragged = any(getattr(size, "subscripts", ()) for size in declared.sizes or ())
    for name in names if letter and not is_ragged else ():
        label = name.spelling.label
        if not label or name.subscripts or replace(name.spelling, label="").name != family.name:
            continue
        is_declared = label.isdigit() and (not run or at_most(run.first, Integer(label)))
        if is_declared:
            yield replace(declared, name=name)
