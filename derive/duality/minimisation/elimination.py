"""From the Lagrangian to the dual function, with the equalities of some blocks used in others."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sympy import Add, Basic, Expr, Mul, Symbol

from derive.algebra import (
    NONNEGATIVE,
    Entry,
    MatrixPower,
    Over,
    Relation,
    Sum,
    base_of,
    derivative,
    is_symmetric_in,
    mentions,
    monomials,
    rebuild,
    reindex,
    swapped,
    symbols,
    tidy,
    total,
    uses,
)
from derive.atoms import Scope, Term
from derive.duality.linear import at_zero, balanced, neat
from derive.duality.minimisation.blocks import Parts, minimise, parts_of, slope_of
from derive.duality.results import Block, Simplification, Split


@dataclass(frozen=True)
class Elimination:
    blocks: tuple[Block, ...]
    value: Expr  # of the minimised Lagrangian, where the blocks' conditions hold
    steps: tuple[Simplification, ...] = ()


def dual_scope(split: Split) -> Scope:
    """The scope in which the multipliers vary, and those of inequalities are nonnegative."""
    facts = split.problem.facts
    for constraint in split.constraints:
        if constraint.is_signed:
            facts = facts.within(Symbol(constraint.name), NONNEGATIVE)
    return Scope(frozenset(Symbol(constraint.name) for constraint in split.constraints), facts)


def groups_of(split: Split, parts: Parts) -> list[tuple[list[Expr], list[Term]]]:
    """The variables that share an atom, in the order of its operands, with their terms."""
    problem, found = split.problem, {}
    for name in problem.variables:
        terms = [term for term in parts.terms if mentions(term.atom.value(), [Symbol(name)])]
        operands = terms[0].atom.operands if terms else (Symbol(name),)
        names = tuple(s.name for operand in operands for s in symbols(operand) & problem.unknowns)
        found[names] = terms
    return [([problem.entry(name) for name in names], terms) for names, terms in found.items()]


def open_blocks(split: Split) -> tuple[Block, ...]:
    """Each variable's coefficient and gradient, before anything is minimised."""
    problem, parts, scope = split.problem, parts_of(split), dual_scope(split)
    everything = Scope(scope.unknowns | problem.unknowns, scope.facts)
    blocks = []
    for entry in map(problem.entry, problem.variables):
        terms = tuple(t for t in parts.terms if mentions(t.atom.value(), [base_of(entry)]))
        coefficient = _among_symmetric(derivative(parts.affine, entry), entry, scope)
        coefficient = tidy(coefficient, scope.unknowns, scope.facts)
        slopes = [slope_of(term, entry) for term in terms]
        slopes = [each and _among_symmetric(each, entry, scope) for each in slopes]
        gradient = None if None in slopes else Add(coefficient, *slopes)
        gradient = gradient if gradient is None else problem.sign * _collected(gradient, everything)
        blocks.append(Block("open", entry, coefficient, terms, Add(), gradient=gradient))
    return tuple(blocks)


def _among_symmetric(gradient: Expr, entry: Expr, scope: Scope) -> Expr:
    """By a symmetric matrix, only the symmetric part of a gradient counts."""
    indices = entry.args[1:]
    if base_of(entry) not in scope.facts.symmetric or is_symmetric_in(
        gradient, indices, scope.facts
    ):
        return gradient
    return (gradient + swapped(gradient, indices)) / 2


def _collected(gradient: Expr, scope: Scope) -> Expr:
    return gradient if gradient.has(Over) else neat(gradient, scope)


def eliminate(split: Split, opened: Sequence[Block]) -> Elimination:
    """The dual function: each block at its minimum, and the sum of their values."""
    parts, scope = parts_of(split), dual_scope(split)
    by_name = {block.name: block for block in opened}
    for entries, terms in groups_of(split, parts):
        starts = [by_name[base_of(entry).name] for entry in entries]
        found = minimise(entries, [block.coefficient for block in starts], terms, scope)
        for start, block in zip(starts, found, strict=True):
            conditions = tuple(balanced(c, _with_stays(scope, block)) for c in block.conditions)
            by_name[start.name] = replace(block, gradient=start.gradient, conditions=conditions)
    totals = [c for block in by_name.values() for c in block.conditions if _is_total(c)]
    used: list[Relation] = []

    def simplified(expr: Expr) -> Expr:
        for relation in totals:
            new = using(relation, expr, scope)
            if new != expr and relation not in used:
                used.append(relation)
            expr = new
        return expr

    blocks = [_mapped(block, simplified, scope) for block in by_name.values()]
    constant = simplified(at_zero(parts.affine, [block.entry for block in blocks]))
    value = neat(Add(constant, *(block.value for block in blocks)), _with_stays(scope, *blocks))
    return Elimination(tuple(blocks), value, (Simplification("uses", tuple(used)),) if used else ())


def _with_stays(scope: Scope, *blocks: Block) -> Scope:
    staying = {base_of(block.entry) for block in blocks if block.kind == "stays"}
    return replace(scope, unknowns=scope.unknowns | staying)


def _mapped(block: Block, change: Callable[[Expr], Expr], scope: Scope) -> Block:
    scope = _with_stays(scope, block)
    divisor = None if block.divisor is None else change(block.divisor)
    minimiser = block.minimiser
    if minimiser is not None and not minimiser.has(MatrixPower):
        minimiser = neat(change(minimiser), scope)
    kept = [c for c in block.conditions if _is_total(c) or block.kind == "linear"]
    return replace(
        block,
        value=neat(change(block.value), scope),
        conditions=tuple(
            c if c in kept else balanced(c.map(change), scope) for c in block.conditions
        ),
        minimiser=minimiser,
        divisor=None if divisor is None or scope.facts.positive(divisor) else divisor,
    )


def _is_total(relation: Relation) -> bool:
    """Whether it fixes a plain sum of one multiplier, as sum_k alpha_ik = C does."""
    left = relation.left
    if relation.op != "=" or not isinstance(left, Sum) or not isinstance(left.body, Entry):
        return False
    own = left.body.indices
    return len({*own}) == len(own) and {*relation.indices} <= {*own}


def using(known: Relation, expr: Basic, scope: Scope) -> Expr:
    """With the sum that `known` fixes replaced by its value."""
    pattern = known.left.body
    if not mentions(expr, [pattern.base]):
        return expr
    if isinstance(expr, Over) or not isinstance(expr, Expr) or not scope.affine(expr):
        return rebuild(expr, lambda arg: using(known, arg, scope))
    terms, changed = [], False
    for term in monomials(expr, scope.facts):
        product, bound = term.product, term.bound
        for factor in (f for f in term.factors if isinstance(f, Entry) and f.base == pattern.base):
            renaming = dict(zip(pattern.indices, factor.indices, strict=True))
            over = [renaming[i] for i in known.left.indices]
            rest = Mul(*(f for f in term.factors if f != factor))
            is_distinct = len(set(factor.indices)) == len(factor.indices)
            if is_distinct and set(over) <= set(bound) and not uses(rest, over):
                product, changed = rest * reindex(known.right, renaming), True
                bound = tuple(i for i in bound if i not in over)
        terms.append(total(product, *bound))
    return tidy(Add(*terms), scope.unknowns, scope.facts) if changed else expr
