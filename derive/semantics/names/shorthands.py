"""Which equations of a text define a symbol of the problem, and which only look as if they did."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from derive.semantics.passages.statements import Proximity, Statement
from derive.semantics.patterns.definitions import Definition, definition_in
from derive.semantics.patterns.matrices import numbers_of
from derive.semantics.patterns.usage import values_in
from derive.syntax.nodes import Chain, Name, Node, args_of, is_op, names_in, walk

Shorthands = dict[str, tuple[Definition, Statement]]


def shorthands_for(
    nodes: Sequence[Node], statements: Sequence[Statement], variables: Collection[str]
) -> Shorthands:
    """The nearest definition of each symbol that the problem's `nodes` need."""
    offered: dict[str, list[tuple[Definition, Statement]]] = {}
    for statement in statements:
        defined = definition_in(statement.node)
        if defined and defined.head.name not in variables and _may_define(defined, statement):
            offered.setdefault(defined.head.name, []).append((defined, statement))
    nearest = {name: pairs[0][0] for name, pairs in offered.items()}
    given = {n.name for s in statements if "data" in s.facts for n in names_in(s.node)[:1]}
    present = {name.name for name in values_in(*nodes)}
    found: Shorthands = {}
    pending, seen = list(nodes), set[str]()
    for node in pending:
        for name in (name.name for name in names_in(node) if name.name not in seen):
            seen.add(name)
            for defined, statement in offered.get(name, ()):
                inside = set(_ingredients(defined, nearest, {name}))
                varying = inside & set(variables) if variables else inside
                is_sure = defined.explicit or defined.parameters
                if name in inside or not (
                    is_sure or _is_shorthand(defined, statement, bool(varying))
                ):
                    continue
                is_apart = bool(nodes[1:]) and not inside & present
                if not (is_sure or variables) and (
                    statement.proximity == Proximity.ADJACENT or is_apart
                ):
                    continue  # with no variables listed, its head may be one
                if (
                    is_sure
                    or not varying
                    or not (name in given or _is_model(name, inside, varying, nodes))
                ):
                    found[name] = defined, statement
                    pending.append(defined.body)
                    break
    return found


def _may_define(defined: Definition, statement: Statement) -> bool:
    body = defined.body
    if statement.is_aside or is_op(body, "setof", "{") or numbers_of(body) is not None:
        return False
    if defined.explicit:
        return True
    if defined.parameters:  # h(x) = 0 and h(x) = b are constraints
        own = {name.name for name in defined.parameters}
        is_formula = bool(names_in(body)) and not isinstance(body, Name)
        return bool(own & {name.name for name in names_in(body)}) or (
            is_formula and statement.proximity != Proximity.CONSTRAINT
        )
    return statement.proximity not in (Proximity.CONSTRAINT, Proximity.LATER) and bool(
        names_in(body)
    )


def _ingredients(
    defined: Definition, others: Mapping[str, Definition], seen: set[str]
) -> Iterator[str]:
    for name in (name.name for name in values_in(defined.body)):
        if name in others and name not in seen:
            seen.add(name)
            yield from _ingredients(others[name], others, seen)
        elif name not in others or name == defined.head.name:
            yield name


def _is_shorthand(defined: Definition, statement: Statement, has_variable: bool) -> bool:
    """`r_i = y_i - w^T x_i` is one, and so is `where Q = X^T X`. A list of entries is none."""
    body = defined.body
    is_list = (
        args_of(body, "(", "[")[1:] or is_op(body, "matrix") or getattr(body, "name", "") == "array"
    )
    if is_list or any(is_op(each, "...") for each in walk(body)):
        return False
    is_formula = any(n.subscripts for n in names_in(body)) or any(is_op(e, "T") for e in walk(body))
    return has_variable or (is_formula and statement.proximity <= Proximity.WHERE)


def _is_model(head: str, inside: set[str], varying: set[str], nodes: Sequence[Node]) -> bool:
    """Whether it says how the data came about, as `y = Xw + e` does beside `||y - Xw||`."""
    parts = (each for node in nodes for each in walk(node))
    groups = (each for each in parts if is_op(each, "(", "||", "|") or isinstance(each, Chain))
    together = ({name.name for name in names_in(group)} for group in groups)
    present = {name.name for name in values_in(*nodes)}
    shares_data = len(inside & present) > 1 or bool(inside - varying & present)
    return shares_data and any(head in names and names & varying for names in together)
