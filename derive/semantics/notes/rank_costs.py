"""What it costs to read a symbol as a number, a vector or a matrix, before any formula is seen."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

from derive.semantics.notes.context import Form
from derive.semantics.notes.facts import Fact
from derive.semantics.notes.ranks import Costs
from derive.syntax.nodes import Name, Node
from derive.syntax.vocabulary import BOLD

if TYPE_CHECKING:
    from derive.semantics.notes.symbols import Symbols


class RankCosts:
    """Called on an occurrence, it gives its unknown and the costs. Each form is costed once."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols, self.context = symbols, symbols.context
        self.costed: set[Form] = set()

    def __call__(self, node: Node) -> tuple[Hashable, Costs]:
        if isinstance(node, Name):
            form = self.symbols.form(node)[0]
            return form, (0, 0, 0) if form in self.costed else self.of_symbol(node, form)
        head = node.children[0]
        assert isinstance(head, Name)
        is_bold = head.spelling.font in BOLD and not head.subscripts
        return self.symbols.call_form(node), (2, 0, 2) if is_bold else (0, 1, 2.5)

    def of_symbol(self, name: Name, form: Form) -> Costs:
        self.costed.add(form)
        symbols, arrays, (text, count, _) = self.symbols, self.context.notation.arrays, form
        is_letter = not count and text in symbols.sizes | symbols.running | symbols.bound
        if is_letter and (text, False) not in arrays:
            return 0, 9, 9
        facts = [fact for fact in symbols.facts if symbols.form(fact.name)[0][0] == text]
        if declared := self.as_declared(facts, count):
            return declared
        if name.name in symbols.mode.matrices:
            return 9, 9, 0
        costs, is_whole = self.by_looks(name, form)
        likely = [
            f.rank for f in facts if f.rank is not None and symbols.form(f.name)[0][1] == count
        ]
        earlier = self.context.ranks.get(form)
        if earlier and symbols.counts(earlier[1]) and not is_whole:
            likely.append(earlier[0])
        if not symbols.mode.is_local:
            costs[0] += 1.0 * ((name.name, bool(count)) in arrays and count < 2)
        for rank in likely[:1]:
            costs = [cost + 3 if k != rank else 0 for k, cost in enumerate(costs)]
        return costs[0], costs[1], costs[2] + 9 * (count > 1)

    def as_declared(self, facts: Sequence[Fact], count: int) -> Costs | None:
        """By the latest membership, such as x ∈ R^n, that fits so many subscripts."""
        for fact in (each for each in facts if each.sizes is not None):
            rank = self.symbols.form(fact.name)[0][1] + len(fact.sizes or ()) - count
            if 0 <= rank <= 2 and (count or not fact.name.subscripts):
                weight = 9.0 if fact.block.section == self.symbols.section else 2.0
                stated = [weight * (k != rank) for k in range(3)]
                if count == len(fact.sizes or ()) == 1 and not fact.name.subscripts:
                    stated[1] = 1.0  # beside x in R^n, x_i may be a sample
                return stated[0], stated[1], stated[2]
        return None

    def by_looks(self, name: Name, form: Form) -> tuple[list[float], bool]:
        """By its case and font; or, with True, by the entries of it that stand beside it."""
        (text, count, raised), is_capital = form, name.name[:1].isupper()
        siblings = self.symbols.siblings.get(text, ())
        longer = [n - count for _, n, up in siblings if n > count and (up == raised or not count)]
        if longer:
            has_samples = any(up for _, _, up in siblings)
            costs = [3.0 if count or not has_samples else 1.0, 0.5, 0.5 + 2 * (not is_capital)]
            costs[1] += 2.0 * (min(longer) > 1 and not has_samples)
            costs[min(2, max(longer))] = 0
            return costs, True
        if name.spelling.font in BOLD:
            return [1.0 if count else 4.0, *([1, 0] if is_capital and count < 2 else [0, 3])], False
        return [0, 1.5, 0.5] if is_capital and not count else [
            0,
            0.5,
            2 if is_capital else 4,
        ], False
