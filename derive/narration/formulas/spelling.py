"""Symbols in the author's fonts, and letters for running indices."""

from collections.abc import Collection, Sequence
from itertools import chain, count, islice

from sympy import Basic

from derive.algebra import Apply, Entry, Index, MatrixPower, Over, Range, at, free_indices
from derive.problem import Problem, Quantity, Spelling
from derive_reports.formula import (
    Accent,
    Letter,
    MathNode,
    Number,
    Part,
    fenced,
    joined,
    row,
    script,
)
from derive_reports.glyphs import ACCENTS

_ARRAY_FONTS = ("boldsymbol", "mathbf", "vec")
_SPARE = "ijklrstpquv"


def quantity_of(problem: Problem, name: str) -> Quantity:
    """A symbol that the problem does not know, such as a step size, is spelled by its name."""
    letter, _, label = name.partition("_")
    return problem.quantities.get(name) or Quantity(Spelling(letter, label=label), "data")


def spelled(
    spelling: Spelling, below: Sequence[MathNode] = (), plain: bool = False, commas: bool = False
) -> MathNode:
    """A symbol with indices below it. `plain` drops the font that marks a vector."""
    font = "" if plain and spelling.font in _ARRAY_FONTS else spelling.font
    base: MathNode = Letter(spelling.letter, "" if font == "vec" else font)
    for accent in (font, spelling.accent):
        base = Accent(base, accent) if accent in ACCENTS else base
    label = [Number(spelling.label) if spelling.label.isdigit() else Letter(spelling.label)]
    is_low = bool(spelling.label) and not spelling.high
    subscripts = [*(label if is_low else ()), *below]
    marks: list[Part] = [Letter(spelling.label, "mathrm")] if spelling.high else []
    marks += ["prime" if mark == "'" else mark for mark in spelling.mark]
    sub = subscript(subscripts, commas or is_low) if subscripts else None
    return script(base, sub, row(*marks) if marks else None)


def subscript(indices: Sequence[MathNode], commas: bool = False) -> MathNode:
    """ij for letters, and with commas for anything longer."""
    short = all(isinstance(index, Letter) for index in indices)
    return row(*indices) if short and not commas else joined(indices)


def indexed(quantity: Quantity, indices: Sequence[MathNode], commas: bool = False) -> MathNode:
    """A symbol with its first indices shown."""
    plain = bool(indices) and len(indices) == len(quantity.axes)
    if indices and quantity.raised and not quantity.spelling.mark:
        return script(spelled(quantity.spelling, indices[1:], plain), sup=fenced(indices[0]))
    return spelled(quantity.spelling, indices, plain, commas)


def is_hidden(problem: Problem, expr: Basic, index: Index) -> bool:
    """Whether the index runs somewhere along an axis that the author hides in vector notation."""
    if index not in free_indices(expr):
        return False
    if isinstance(expr, Entry) and quantity_of(problem, expr.base.name).is_mask:
        return False
    if isinstance(expr, Entry):
        return index in expr.indices[quantity_of(problem, expr.base.name).shown :]
    if isinstance(expr, MatrixPower) and index in expr.indices:
        return True
    if isinstance(expr, Apply) and any(index in along for _, *along in expr.partials):
        arrays = ((expr.operands[k], along) for k, *along in expr.partials if index in along)
        return any(is_hidden(problem, at(array, along), index) for array, along in arrays)
    parts = [expr.body] if isinstance(expr, Over) else expr.args
    return any(is_hidden(problem, part, index) for part in parts)


def letter_for(problem: Problem, index: Index, taken: Collection[MathNode]) -> MathNode:
    """The author's letter for the index's range, or else one that means nothing yet."""
    letters = _letters(problem)
    own = letters.get(index.range, ())
    if index.range not in letters:  # a part of a range takes the letters of the whole
        ends = index.range.last.free_symbols
        own = next(
            (x for axis, x in letters.items() if ends and axis.last.free_symbols == ends), ()
        )
    elsewhere = {letter for each in letters.values() for letter in each}
    spare = [x for x in sorted(_SPARE, key=elsewhere.__contains__) if x not in problem.quantities]
    # A second index over one range takes a neighbour of the first, as in α_i α_j.
    near = [x for x in spare if own and own[0] + x in "ijkl"]
    wanted = [index.name] if index.name in own else []
    numbered = (script("i", k) for k in count(1))
    choices = chain(map(Letter, (*wanted, *own, *near, *spare)), numbered)
    return next(letter for letter in choices if letter not in taken)


def _letters(problem: Problem) -> dict[Range, tuple[str, ...]]:
    """The author's letters, and one for each range that has none: rows first."""
    letters = {axis: own for axis, own in problem.notation.letters.items() if own}
    used = {*problem.quantities, *(letter for own in letters.values() for letter in own)}
    spare = (letter for letter in _SPARE if letter not in used)
    arrays = sorted(problem.quantities.values(), key=lambda q: (q.role != "data", -len(q.axes)))
    for axis in (axis for quantity in arrays for axis in quantity.axes):
        if axis not in letters:
            letters[axis] = tuple(islice(spare, 1))
    return letters


def is_lettered(problem: Problem, axis: Range) -> bool:
    """Whether the author ever runs an index over this range."""
    return bool(problem.notation.letters.get(axis))
