"""An index expression as a formula, in vector notation along the indices that are to be hidden."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sympy import Add, Expr, Mul, Rational, S, Symbol

from derive.algebra import (
    Apply,
    Decomposition,
    Delta,
    Entry,
    Index,
    MatrixPower,
    Over,
    Sum,
    free_indices,
    is_symmetric,
    opened,
    symbols,
    uses,
)
from derive.narration.formulas import functions, matrices, products, reductions, sets
from derive.narration.formulas.ordering import factor_key, is_negative, terms_in_order
from derive.narration.formulas.pieces import (
    ONES,
    NoArrayForm,
    Piece,
    Precedence,
    added,
    divided,
    is_decimal,
    multiplied,
    number,
    raised,
)
from derive.narration.formulas.spelling import (
    indexed,
    is_hidden,
    letter_for,
    quantity_of,
    subscript,
)
from derive.problem import Problem
from derive_reports.formula import (
    Letter,
    MathNode,
    Operator,
    call,
    fenced,
    items,
    joined,
    row,
    script,
)

Hidden = tuple[Index, ...]


@dataclass(frozen=True)
class Writer:
    """Writes expressions in a problem's notation. `letters` holds the indices that show.

    Inner products of two rows of the data named `kernel` are written K(x_i, x_j).
    """

    problem: Problem
    kernel: str = ""
    letters: Mapping[Index, MathNode] = field(default_factory=dict)
    rows: Mapping[Index, MathNode] = field(default_factory=dict)  # new ones, such as x in K(x_i, x)

    whole: bool = False  # arrays are written whole even where the author shows their indices

    def varies(self, expr: Expr) -> bool:
        return any(quantity_of(self.problem, s.name).role != "data" for s in symbols(expr))

    def showing(self, indices: Sequence[Index]) -> Writer:
        letters = dict(self.letters)
        for index in indices:
            letters[index] = letter_for(self.problem, index, list(letters.values()))
        return replace(self, letters=letters)

    def reading(self, index: Index, value: MathNode) -> Writer:
        """With an index standing for a value such as i + 1."""
        return replace(self, letters={**self.letters, index: value})

    def hiding(self, indices: Sequence[Index]) -> Writer:
        return replace(self, letters={i: x for i, x in self.letters.items() if i not in indices})

    def hides(self, expr: Expr, index: Index) -> bool:
        if index in self.rows:
            return False
        rows = (e.indices[0] for e in expr.atoms(Entry) if e.base.name == self.kernel)
        return is_hidden(self.problem, expr, index) and not (self.kernel and index in rows)

    def formula(self, expr: Expr) -> MathNode:
        return self.write(expr).formula

    def write(self, expr: Expr, hidden: Hidden = ()) -> Piece:
        """A scalar, or with one or two hidden indices a vector or a matrix.

        Raises NoArrayForm only if there are hidden indices.
        """
        if expr.is_Add and expr.has(Delta):
            expr = sets.with_members_joined(self.problem, expr)
        if sets.is_mask(self.problem, expr) and not hidden and not isinstance(1 - expr, Delta):
            return Piece(fenced(sets.condition(self, expr), "["))
        if hidden and (diagonal := matrices.diagonal(self, expr, hidden)):
            return diagonal
        if expr.is_Mul or (hidden and not uses(expr, hidden) and expr != 0):
            return self.product(Mul.make_args(expr), hidden)
        if expr.is_Number and expr.is_finite:
            return number(expr)
        if not hidden and (component := self._component(expr)):
            return component
        if expr.is_Add:
            return added([self.write(t, hidden) for t in terms_in_order(self.problem, expr)])
        if not set(hidden) <= set(free_indices(expr)):
            raise NoArrayForm
        return self._leaf(expr, hidden)

    def _leaf(self, expr: Expr, hidden: Hidden) -> Piece:
        match expr:
            case Index():
                letter = self.letters[self._scalar(expr, hidden)]
                return Piece(letter, Precedence.ATOM if len(items(letter)) == 1 else Precedence.SUM)
            case Symbol():
                quantity = quantity_of(self.problem, expr.name)
                name = indexed(quantity, ())
                return Piece(fenced(name, "|") if quantity.encoding == "set" else name)
            case Entry():
                return self._entry(expr, hidden)
            case Sum():
                return reductions.summation(self, expr, hidden)
            case MatrixPower():
                return self._matrix_power(expr, hidden)
            case Decomposition():
                return matrices.factor(self, expr, hidden)
            case Apply():
                return functions.application(self, expr, hidden)
            case Delta() if len(hidden) == 2 and set(hidden) == set(expr.args):
                if hidden[0].range == hidden[1].range and "I" not in self.problem.quantities:
                    return Piece(Letter("I"))
        if self._scalar(expr, hidden).is_Pow and is_negative(expr.exp):
            return self.product([expr])
        return functions.function(self, expr)

    @staticmethod
    def _scalar(expr: Expr, hidden: Hidden) -> Expr:
        if hidden:
            raise NoArrayForm
        return expr

    def _component(self, expr: Expr) -> Piece | None:
        """(A x − b)_i, where the author hides the range of i."""
        free = free_indices(expr)
        is_whole = all(set(free_indices(term)) == set(free) for term in Add.make_args(expr))
        if not (isinstance(expr, Sum) or (expr.is_Add and expr.has(Sum) and is_whole)):
            return None
        if 0 < len(free) <= 2 and all(self.hides(expr, index) for index in free):
            with suppress(NoArrayForm):
                array, free = reductions.least_transposed(self.hiding(free), expr, free)
                if Operator("sum") not in [getattr(x, "base", x) for x in items(array.body)]:
                    below = subscript([self.letters[index] for index in free])
                    return Piece(script(fenced(array.formula), below))
        return None

    def _entry(self, expr: Entry, hidden: Hidden) -> Piece:
        quantity = quantity_of(self.problem, expr.base.name)
        count = len(expr.indices) - len(hidden)
        shown, rest = expr.indices[:count], expr.indices[count:]
        customary = (
            bool(self.rows)
            or self.whole
            or not hidden
            or count == quantity.shown
            or len(expr.indices) == 1
        )
        if (
            quantity.is_mask
            or not customary
            or set(rest) != set(hidden)
            or set(shown) & set(hidden)
        ):
            raise NoArrayForm
        if shown and shown[0] in self.rows:
            return Piece(script(self.rows[shown[0]], self.letters[shown[1]] if shown[1:] else None))
        letters = [self.letters[index] for index in shown]
        if quantity.feature_map and count >= quantity.shown:
            sample = indexed(quantity, letters[: quantity.shown])
            extra = subscript(letters[quantity.shown :]) if count > quantity.shown else None
            return Piece(script(call(quantity.feature_map, sample), extra))
        has_value = any(
            getattr(letter, "name", "") in self.problem.quantities for letter in letters
        )
        piece = Piece(indexed(quantity, letters, commas=has_value))
        return piece if rest == hidden or quantity.structure else self.transposed(piece)

    def exponent(self, power: Expr) -> MathNode:
        if isinstance(power, Rational) and not power.is_Integer:
            return row(power.p, "/", power.q)
        above, below = power.as_numer_denom()
        if below != 1:
            return row(
                self.write(above).within(Precedence.OPEN),
                "/",
                self.write(below).within(Precedence.POWER),
            )
        return self.formula(power)

    def transposed(self, piece: Piece) -> Piece:
        as_typed = self.problem.notation.transpose == "T" and "T" not in self.problem.quantities
        turned = raised(replace(piece, negative=False), "T" if as_typed else "top")
        return replace(turned, negative=piece.negative)

    def array(self, array: Over) -> Piece:
        """A whole array: in vector notation if it has one, else by its typical entry."""
        body, indices = opened(array)
        if isinstance(body, Entry) and body.indices == indices:
            return Piece(indexed(quantity_of(self.problem, body.base.name), ()))
        with suppress(NoArrayForm):
            return self.write(body, indices)
        inner = self.showing(indices)
        below = joined(inner.letters[index] for index in indices)
        return Piece(script(fenced(inner.formula(body), "["), below), Precedence.POWER)

    def _matrix_power(self, expr: MatrixPower, hidden: Hidden) -> Piece:
        power = raised(self.array(expr.matrix), self.exponent(expr.power))
        if not hidden:
            below = subscript([self.letters[index] for index in expr.indices])
            return Piece(script(fenced(power.formula), below))
        if len(hidden) != 2 or set(hidden) != set(expr.indices) or uses(expr.matrix, hidden):
            raise NoArrayForm
        straight = hidden == expr.indices or is_symmetric(expr.matrix, self.problem.facts)
        return power if straight else self.transposed(power)

    def product(self, factors: Sequence[Expr], hidden: Hidden = ()) -> Piece:
        """Scalars, then the one vector or matrix that the other factors make."""
        arrays = [factor for factor in factors if uses(factor, hidden)]
        scalars = [factor for factor in factors if factor not in arrays]
        if not hidden:
            return self.scaled(scalars)
        if not arrays and len(hidden) == 1:
            return self.scaled(scalars, ONES)
        if not arrays and self.whole and len(hidden) == 2:
            return self.scaled(scalars, multiplied([ONES, self.transposed(ONES)]))
        return self.scaled(scalars, products.chain(self, arrays, (), hidden))

    def scaled(self, scalars: Sequence[Expr], last: Piece | None = None) -> Piece:
        """A product of scalars, with at most one fraction, times an already written piece."""
        numbers = Mul(*(f for f in scalars if f.is_Number and f.is_finite))
        rest = functions.under_one_root([f for f in scalars if not (f.is_Number and f.is_finite)])
        below = [f.base**-f.exp for f in rest if f.is_Pow and is_negative(f.exp)]
        above = [f for f in rest if not (f.is_Pow and is_negative(f.exp))]
        size = abs(numbers)
        top, bottom = (size, S.One) if is_decimal(size) else (S(size.p), S(size.q))
        written = self._factors(above, negative=numbers < 0)
        tail = [last] if last else []
        coefficient = [number(top)] if top != 1 else []
        if bottom == 1 and not below:
            front = [*coefficient, *(piece for _, piece in written)]
        else:
            lifted = self._lifted(written, below, alone=not tail)
            numerator = [*coefficient, *(piece for f, piece in written if f in lifted)]
            # A denominator keeps its sign: 1 / u is convex only where u is positive.
            kept = [self.write(f) if f.is_Add else p for f, p in self._factors(below)]
            denominator = [number(bottom), *kept] if bottom != 1 else kept
            front = [divided(multiplied(numerator), multiplied(denominator))]
            front += [piece for f, piece in written if f not in lifted]
        piece = multiplied([*front, *tail], Precedence.SCALED)
        return -piece if numbers < 0 else piece

    def _factors(self, factors: list[Expr], negative: bool = False) -> list[tuple[Expr, Piece]]:
        written = [(factor, self._factor(factor, negative)) for factor in factors]
        return sorted(written, key=lambda pair: factor_key(self.problem, list(self.letters), *pair))

    def _factor(self, factor: Expr, negative: bool) -> Piece:
        if factor.is_Add and all(map(is_negative, factor.args)):
            return -self.write(-factor)
        minimum = functions.minimum(self, factor) if negative else None
        return -minimum if minimum else self.write(factor)

    def _lifted(
        self, above: list[tuple[Expr, Piece]], below: list[Expr], alone: bool
    ) -> list[Expr]:
        """The factors that go above the fraction's bar: γ/(2n) ‖w‖², but α_i²/v_i."""
        parameters = [factor for factor, _ in above if self._is_parameter(factor)]
        small = [factor for factor, piece in above if not reductions.is_tall(piece)]
        lone = (
            alone and len(above) == 1 and isinstance(above[0][0].as_base_exp()[0], Symbol | Entry)
        )
        return small if lone or not all(map(self._is_fixed, below)) else parameters

    def _is_fixed(self, factor: Expr) -> bool:
        roles = {quantity_of(self.problem, symbol.name).role for symbol in symbols(factor)}
        return roles <= {"data", "size"} and not free_indices(factor)

    def _is_parameter(self, factor: Expr) -> bool:
        return self._is_fixed(factor) and not factor.has(Over)
