"""What the KKT conditions say where a multiplier lies in a box."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sympy import Expr, S, Symbol, Tuple

from derive.algebra import Abs, Relation, base_of, mentions, symbols, tidy
from derive.duality.convexity import scope_of
from derive.duality.dual_problem.assembly import restricted
from derive.duality.linear import at_zero, indices_of, linear_in, renamed
from derive.duality.minimisation.elimination import dual_scope
from derive.duality.results import Assignment, Block, Box, Case, Constraint, Split
from derive.problem import Problem

Found = tuple[
    Expr, Expr, Expr, list[tuple[Relation, ...]]
]  # low, multiplier, high, and three cases


def boxes_of(split: Split, blocks: Sequence[Block], dual: Problem) -> tuple[Box, ...]:
    """The KKT cases of each multiplier that the dual bounds."""
    if split.cones or split.problem.unknowns & split.problem.facts.symmetric:
        return ()
    boxes: list[Box] = []
    for block in blocks:
        found = _of_slack(split, block) if block.kind == "linear" else _of_kink(split, block)
        if found is None:
            continue
        low, multiplier, high, (below, inside, above) = found
        is_wide = split.problem.facts.positive(high - low)
        wide = () if is_wide else (Relation(high, ">", low),)
        cases = (
            Case((Relation(multiplier, "=", low), *wide), below),
            Case((Relation(multiplier, ">", low), Relation(multiplier, "<", high)), inside),
            Case((Relation(multiplier, "=", high), *wide), above),
        )
        limit = None if any(box.limit for box in boxes) else _limit(dual, high)
        boxes.append(Box(multiplier, cases, _offset(split.problem, blocks, inside[0]), limit))
    return tuple(boxes) or _for_an_offset(split, blocks)


def _for_an_offset(split: Split, blocks: Sequence[Block]) -> tuple[Box, ...]:
    """With no upper bound, a tight constraint on one row still gives the offset."""
    solved = {block.name for block in blocks if block.minimiser is not None}
    for constraint in (c for c in split.constraints if c.relation.indices):
        relation, multiplier = constraint.relation, constraint.multiplier
        tight = replace(relation, op="=")
        offset = _offset(split.problem, blocks, tight)
        if offset and {s.name for s in symbols(offset.value) & split.problem.unknowns} <= solved:
            cases = (
                Case((Relation(multiplier, "="),), (relation,)),
                Case((Relation(multiplier, ">"),), (tight,)),
            )
            return (Box(multiplier, () if constraint.is_equality else cases, offset),)
    return ()


def _of_slack(split: Split, block: Block) -> Found | None:
    """A variable s >= 0 with a cost, which loosens one other inequality."""
    symbol, scope = base_of(block.entry), dual_scope(split)
    own = [c for c in split.constraints if mentions(c.relation.residual, [symbol])]
    lines = [linear_in(c.relation.residual, symbol) for c in own]
    if len(own) != 2 or any(c.is_equality for c in own):
        return None
    pairs = sorted(
        ((line, c) for line, c in zip(lines, own, strict=True) if line),
        key=lambda p: p[0].rest != 0,
    )
    if (
        len(pairs) < 2
        or pairs[0][0].rest != 0
        or not scope_of(split.problem).varies(pairs[1][0].rest)
    ):
        return None
    if not all(
        {*line.indices} == {*c.relation.indices} and split.problem.facts.positive(-line.slope)
        for line, c in pairs
    ):
        return None
    (_, sign), (line, main) = pairs
    cost = renamed(
        at_zero(block.coefficient, [sign.multiplier, main.multiplier]),
        indices_of(block.entry),
        line.indices,
    )
    if cost == 0 or scope.varies(cost):
        return None
    bare = _without(main, line.entry)
    tight, none = replace(bare, op="="), Relation(line.entry, "=")
    past = replace(bare.mirrored(), left=bare.left, right=bare.right)
    amount = Relation(line.entry, "=", line.root)
    return (
        S.Zero,
        main.multiplier,
        -cost / line.slope,
        [(bare, none), (tight, none), (past, amount)],
    )


def _without(constraint: Constraint, slack: Expr) -> Relation:
    return constraint.relation.map(lambda side: at_zero(side, [slack]))


def _of_kink(split: Split, block: Block) -> Found | None:
    """A new variable under a function with one kink, at zero: its multiplier is a slope there."""
    ties = [c for c in split.constraints if c.defines and c.defines.name == block.name]
    atom = block.terms[0].atom
    if (
        not ties
        or not ties[0].is_equality
        or not atom.polyhedral
        or atom.inner
        or len(atom.operands) > 1
    ):
        return None
    (tie,), (term,) = ties, block.terms
    assert tie.defines
    weight = renamed(term.weight, indices_of(atom.u), indices_of(tie.defines.target))
    if dual_scope(split).varies(weight):
        return None
    atom = replace(
        atom,
        parameters=tuple(
            renamed(p, indices_of(atom.u), indices_of(tie.defines.target)) for p in atom.parameters
        ),
    )
    domain = atom.conjugate([tie.multiplier], weight, dual_scope(split)).domain
    low, high = (
        (-domain[0].right, domain[0].right)
        if isinstance(domain[0].left, Abs)
        else (r.right for r in domain)
    )
    sides = [(_arranged(Relation(tie.defines.value, op)),) for op in ("<=", "=", ">=")]
    return low, tie.multiplier, high, list(sides)


def _arranged(relation: Relation) -> Relation:
    """1 - m <= 0 as m >= 1, with the author's grouping kept."""
    constant, rest = relation.left.as_coeff_Add()
    moved = replace(relation, left=rest, right=-constant)
    return (
        replace(moved.mirrored(), left=-rest, right=constant)
        if rest.could_extract_minus_sign() and constant
        else moved
    )


def _offset(problem: Problem, blocks: Sequence[Block], tight: Relation) -> Assignment | None:
    for block in blocks:
        line = (
            linear_in(tight.residual, block.entry)
            if block.kind == "linear" and block.entry.is_Symbol
            else None
        )
        if line and not scope_of(problem).varies(line.slope):
            root = line.root
            root = root if line.slope.is_number else tidy(root, problem.unknowns, problem.facts)
            return Assignment(block.entry, root)
    return None


def _limit(dual: Problem, high: Expr) -> tuple[Symbol, Problem] | None:
    """The dual without the bounds that one number sets, where that number is in nothing else."""
    factors = [f for f in high.as_ordered_factors() if f.is_Symbol and f.name in dual.quantities]
    grows = next((f for f in factors if dual.quantities[f.name].role == "data"), None)
    if grows is None or mentions(dual.objective, [grows]):
        return None
    own = [c for c in dual.constraints if grows in symbols(Tuple(c.left, c.right))]
    if not all(
        c.op == "<="
        and grows not in symbols(c.left)
        and dual.facts.positive(c.right / grows)
        and not mentions(c.right / grows, [grows])
        for c in own
    ):
        return None
    rest = replace(dual, constraints=tuple(c for c in dual.constraints if c not in own))
    return grows, restricted(rest, dual.variables)
