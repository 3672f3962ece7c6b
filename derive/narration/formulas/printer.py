"""Statements and problems as formulas, in the notation of a problem's author."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, groupby
from typing import TypeAlias

from sympy import Add, Expr, Mul, S, Symbol, Tuple

from derive.algebra import (
    Abs,
    Delta,
    Entry,
    Indicator,
    MaxOver,
    Over,
    Relation,
    Semidefinite,
    Sum,
    free_indices,
    fresh_index,
    rebuild,
    reindex,
    symbols,
    uses,
)
from derive.narration.formulas import matrices, sets, shifts
from derive.narration.formulas.functions import partial
from derive.narration.formulas.gram import with_gram_sums, with_kernel_sums
from derive.narration.formulas.ordering import as_in_entries, symbols_in_role, terms_in_order
from derive.narration.formulas.pieces import NoArrayForm, added, provided_that
from derive.narration.formulas.spelling import indexed, quantity_of
from derive.narration.formulas.writer import Hidden, Writer
from derive.problem import Problem
from derive_reports.document import Equation, Optimisation, Statement
from derive_reports.formula import Cases, MathNode, Part, call, items, joined, row, script

_COMPARISONS = ("<", "<=", ">", ">=", "!=")


@dataclass(frozen=True)
class Gradient:
    """The label ∇_ω L, or ∂L/∂ω_i where `partial` is set and the target is a single number."""

    function: Part
    target: Expr
    partial: bool = False


# A list is a sum whose terms keep their order; a string is a sign such as "<=".
Link: TypeAlias = Expr | int | list[Expr] | Gradient | MathNode | str


@dataclass(frozen=True)
class Printer:
    """`kernel` names the data whose inner products print as K(x_i, x_j), as under a feature map."""

    problem: Problem
    kernel: str = ""

    @property
    def _writer(self) -> Writer:
        mapped = (q.name for q in self.problem.quantities.values() if q.feature_map)
        return Writer(self.problem, self.kernel or next(mapped, ""))

    def symbol(self, name: str) -> MathNode:
        """A whole array, as it stands under min."""
        return indexed(quantity_of(self.problem, name), ())

    def symbols(self, names: Iterable[str]) -> MathNode:
        return joined(map(self.symbol, names))

    def call(self, function: Part, names: Iterable[str]) -> MathNode:
        return call(function, self.symbols(names))

    def typical(self, name: str) -> MathNode:
        """A symbol with the indices that its author shows."""
        quantity = quantity_of(self.problem, name)
        shown = self.problem.indices(name)[: quantity.shown] if quantity.axes else ()
        return indexed(quantity, list(self._writer.showing(shown).letters.values()))

    def statement(self, *links: Link, vector: bool = True, label: str = "") -> Statement:
        """Expressions with signs between them, for all values of their free indices.

        Indices that the author hides vanish if every link has a vector form.
        """
        if isinstance(matrix := links[0], Semidefinite):
            return self.about_matrices(
                matrix, lambda w: matrices.inequality(w, matrix, str(links[1])), label
            )
        links = tuple(
            _mapped(link, lambda expr: shifts.resolved(self.problem, expr)) for link in links
        )
        whole = Tuple(*(expr for link in links for expr in _expressions(link)))
        free = as_in_entries(whole, free_indices(whole))
        links = tuple(
            sets.with_shared_masks_out(self.problem, x) if isinstance(x, Expr) else x for x in links
        )
        links, masks = self._unmasked(links)
        wished = [
            i
            for i in free
            if vector and self._writer.hides(whole, i) and not uses(Mul(*masks), [i])
        ]
        compares = any(isinstance(link, str) and link in _COMPARISONS for link in links)
        entrywise = any(isinstance(link, str) and link in ("=>", "<=>", "!=") for link in links)
        for count in range(0 if entrywise else 1 if compares else 2, 0, -1):
            for hidden in combinations(wished, count):
                with suppress(NoArrayForm):
                    return self._statement(links, free, hidden, label, masks)
        return self._statement(links, free, (), label, masks)

    def statements(self, *links: Link) -> list[Statement]:
        """As `statement`, with one of its own for each boundary term of a shifted index."""
        if isinstance(links[0], Semidefinite):
            return [self.statement(*links)]
        resolved = tuple(
            _mapped(link, lambda expr: shifts.resolved(self.problem, expr)) for link in links
        )
        whole = Tuple(*(expr for link in resolved for expr in _expressions(link)))
        for index in free_indices(whole):
            if parts := shifts.stretches(self.problem, whole, index):
                changes = (
                    functools.partial(shifts.on, index=index, stretch=part) for part in parts
                )
                rows = (tuple(_mapped(link, change) for link in resolved) for change in changes)
                rows = (own[::-1] if own[:2] == (0, "=") else own for own in rows)
                return [
                    each for own in rows if not _is_trivial(own) for each in self.statements(*own)
                ]
        return [self.statement(*links)]

    def about_matrices(
        self, matrix: Expr, write: Callable[[Writer], MathNode], label: str = ""
    ) -> Statement:
        """A formula about a matrix, for all values of that matrix's free indices."""
        free = free_indices(matrix)
        writer = self._writer.showing(free)
        ranges = joined(sets.ranges(writer, free), ",", "thick") if free else None
        return Statement(write(writer), ranges, label)

    def _unmasked(self, links: tuple[Link, ...]) -> tuple[tuple[Link, ...], list[Expr]]:
        """A mask on all sides of a relation says for which indices it holds."""
        sides = [link for link in links[::2] if link != 0]
        is_relation = links[1:] and all(link in ("=", "<=", ">=") for link in links[1::2])
        if not (is_relation and sides and all(isinstance(side, Expr) for side in sides)):
            return links, []
        first, *others = (sets.masks_in(self.problem, side) for side in sides)
        masks = [
            mask for mask in first if free_indices(mask) and all(mask in each for each in others)
        ]
        return tuple(x / Mul(*masks) if isinstance(x, Expr) else x for x in links), masks

    def membership(self, call: Indicator) -> Statement:
        writer = self._writer.showing(free_indices(call))
        ranges = sets.ranges(writer, free_indices(call))
        return Statement(
            sets.membership(writer, call), joined(ranges, ",", "thick") if ranges else None
        )

    def _statement(
        self, links: Sequence[Link], free: Hidden, hidden: Hidden, label: str, masks: list[Expr]
    ) -> Statement:
        shown = [index for index in free if index not in hidden]
        writer = self._writer.showing(shown)
        formula = row(*(_link(writer, link, hidden) for link in links))
        ranges = sets.ranges(writer, shown, masks)
        return Statement(formula, joined(ranges, ",", "thick") if shown else None, label)

    def inline(self, *links: Link, vector: bool = True) -> MathNode:
        return self.statement(*links, vector=vector).formula

    def equation(
        self, *links: Link, number: int | str | None = None, vector: bool = True
    ) -> Equation:
        statement = self.statement(*links, vector=vector)
        return Equation(statement.formula, number, statement.quantifier)

    def kernel_value(self, data: str) -> MathNode:
        """K(x_i, x_j)."""
        first, column = self.problem.indices(data)
        one, other = (Entry(Symbol(data), i, column) for i in (first, fresh_index(first.range)))
        return Printer(self.problem, data).inline(Sum(Over(one * other, column)), vector=False)

    def at_new_row(self, expr: Expr, point: MathNode) -> MathNode:
        """With `point` for the row of the data that the free index picks."""
        writer = replace(self._writer, rows=dict.fromkeys(free_indices(expr), point))
        terms = sorted(Add.make_args(expr), key=lambda term: not free_indices(term))
        return row(_link(writer, terms, ()))

    def relation(self, relation: Relation, label: str = "") -> Statement:
        return self.statement(relation.left, relation.op, relation.right, label=label)

    def relations(self, relations: Iterable[Relation]) -> tuple[Statement, ...]:
        """Each relation for all its indices, with two bounds on one thing in one line."""
        chains = map(self._as_norm, self.chains(relations))
        return tuple(each for links in chains for each in self.statements(*links))

    @staticmethod
    def chains(relations: Iterable[Relation]) -> list[tuple]:
        """The links of the relations. A lower and an upper bound on one thing make one chain."""
        left, chains = list(relations), []
        while left:
            first = left.pop(0)
            if first.op != "=" and first.right == 0 and (-first.left).is_Atom:
                first = Relation(S.Zero, first.op, -first.left).mirrored()  # t ≤ 0 for −t ≥ 0
            sides = _sides(first)
            merged = ((o, _between(first, o)) for o in left if not sides.isdisjoint(_sides(o)))
            other, links = next(((o, m) for o, m in merged if m), (None, None))
            left = [relation for relation in left if relation is not other]
            chains.append(links or (first.left, first.op, first.right))
        return chains

    def implication(self, when: Iterable[Relation], then: Iterable[Relation]) -> Statement:
        """At each value of the indices, which the two sides share."""
        sides = (
            [link for chain in self.chains(side) for link in (",", "quad", *chain)][2:]
            for side in (when, then)
        )
        return Statement(self.inline(*next(sides), "quad", "=>", "quad", *next(sides)))

    def _as_norm(self, links: tuple) -> tuple:
        """In a dual, −c ≤ v_j ≤ c is |v_j| ≤ c, and that is ‖v‖_∞ ≤ c where j is hidden."""
        primal = symbols_in_role(self.problem, Tuple(*links[::2]), "variable")
        if primal or any(S(side).has(Delta) for side in links[::2]) or set(links[1::2]) != {"<="}:
            return links
        if len(links) == 5 and links[0] == -links[4]:
            lone = isinstance(links[2], Symbol | Entry)
            hidden = any(self._writer.hides(links[2], i) for i in free_indices(links[2]))
            links = links if lone and not hidden else (Abs(links[2]), "<=", links[4])
        if len(links) == 3 and isinstance(links[0], Abs):
            size, _, bound = links
            along = [i for i in free_indices(size) if self._writer.hides(size, i)]
            if len(along) == 1 and not uses(bound, along):
                return MaxOver(Over(size, *along)), "<=", bound
        return links

    def display(self, number: int | str | None = None) -> Optimisation:
        problem = self.problem
        dual = all(problem.quantities[name].role == "multiplier" for name in problem.variables)
        objective = with_gram_sums(self._writer, problem.objective) if dual else problem.objective
        objective, members = sets.without_indicators(objective)
        variables = self.symbols(problem.variables)
        constraints = (
            *compacted(self.relations(problem.constraints)),
            *map(self.membership, members),
        )
        return Optimisation(problem.sense, variables, self.inline(objective), constraints, number)


def compacted(statements: Iterable[Statement]) -> tuple[Statement, ...]:
    """With neighbouring sign constraints on one line."""
    rows: list[Statement] = []
    sign = items(row(">=", 0))
    kinds = groupby(statements, lambda each: (items(each.formula)[1:] == sign, each.quantifier))
    for (is_sign, quantifier), group in kinds:
        alike = list(group)
        signs = joined((statement.formula for statement in alike), ",", "quad")
        rows += [Statement(signs, quantifier)] if is_sign else alike
    return tuple(rows)


def _mapped(link: Link, change: Callable[[Expr], Expr]) -> Link:
    if isinstance(link, Gradient):
        return replace(link, target=change(link.target))
    if isinstance(link, list):
        return list(map(change, link))
    return change(link) if isinstance(link, Expr) else link


def _is_trivial(links: Sequence[Link]) -> bool:
    return all(side == 0 for side in links[::2])


def _expressions(link: Link) -> list[Expr]:
    if isinstance(link, Gradient):
        return [link.target]
    return link if isinstance(link, list) else [link] if isinstance(link, Expr) else []


def _link(writer: Writer, link: Link, hidden: Hidden) -> Part:
    if isinstance(link, Gradient):
        target = writer.write(link.target, hidden).formula
        if link.partial and not hidden:
            return partial(row(link.function), target)
        return row(script("nabla", target), link.function)
    if not isinstance(link, Expr | int | list):
        return link
    terms = [
        _numbers_out(S(term)) for term in (link if isinstance(link, list) else [link]) if term != 0
    ]
    if cases := _by_stretches(writer, Add(*terms), hidden):
        return cases
    if writer.kernel:
        terms = [with_kernel_sums(writer, term) for term in terms]
    parts = [p for t in terms for p in (terms_in_order(writer.problem, t) if terms[1:] else [t])]
    return added([writer.write(part, hidden) for part in parts or [S.Zero]]).formula


def _by_stretches(writer: Writer, expr: Expr, hidden: Hidden) -> MathNode | None:
    """Behind a brace, a row for each boundary term of a shifted index."""
    for index in free_indices(expr) if expr.has(Delta) else ():
        parts = shifts.stretches(writer.problem, expr, index)
        if parts and index in hidden:
            raise NoArrayForm
        rows = []
        for part in parts:
            own = writer.reading(part.value, writer.letters[index]) if not part.end else writer
            value = row(_link(own, shifts.on(expr, index, part), hidden))
            test = row(writer.letters[index], "=", own.formula(part.value))
            rows.append((part.end == 0, value, provided_that([test] if part.end else [])))
        if rows:
            return Cases(tuple(each[1:] for each in sorted(rows, key=lambda each: each[0])))
    return None


def _numbers_out(expr: Expr) -> Expr:
    """2 Σ α_i (x_i − a), where SymPy has made it Σ α_i (2 x_i − 2 a)."""
    expr = rebuild(expr, _numbers_out)
    if not (isinstance(expr, Sum) and expr.body.is_Mul):
        return expr
    for factor in (factor for factor in expr.body.args if factor.is_Add):
        content, rest = factor.primitive()
        if content != 1 and all(abs(term.as_coeff_Mul()[0]) == 1 for term in rest.args):
            return content * Sum(Over(expr.body / factor * rest, *expr.indices))
    return expr


def _sides(relation: Relation) -> set[frozenset[Symbol]]:
    """The symbols of each side that is not a number."""
    return {symbols(relation.left), symbols(relation.right)} - {frozenset()}


def _between(one: Relation, other: Relation) -> tuple | None:
    """(low, <=, middle, <=, high), if the two bound the same expression from both sides."""
    if not {one.op, other.op} <= {"<", "<=", ">", ">="} or len(one.indices) != len(other.indices):
        return None
    if [i.range for i in one.indices] != [i.range for i in other.indices]:
        return None
    renaming = dict(zip(other.indices, one.indices, strict=True))
    other = other.map(lambda side: reindex(side, renaming))
    one, other = (r if r.op in ("<", "<=") else r.mirrored() for r in (one, other))
    for low, high in ((one, other), (other, one)):
        middle = low.right
        if (
            middle == high.left
            and not middle.is_number
            and len(free_indices(middle)) == len(one.indices)
        ):
            return low.left, low.op, middle, high.op, high.right
    return None
