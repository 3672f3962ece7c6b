"""The symbols of a problem with their shapes and assumptions: as a table, and as a problem file."""

from collections.abc import Iterable

from sympy import Symbol, Tuple

from derive.algebra import Entry, Range, Relation, symbols
from derive.messages import message
from derive.narration.formulas import sets, shifts
from derive.narration.formulas.pieces import Precedence
from derive.narration.formulas.printer import Printer
from derive.narration.formulas.writer import Writer
from derive.problem import Problem, Quantity
from derive_reports import latex
from derive_reports.document import Paragraph, Table, paragraph
from derive_reports.formula import Letter, MathNode, Matrix, Part, fenced, joined, row, script

FORMAT_LINE = "% derive problem, format 1"
_ABSTRACT = {"function": "is a function", "set": "is a set", "cone": "is a cone"}
_STRUCTURES = {"definite": "succ", "semidefinite": "succeq"}


def symbol_table(problem: Problem, as_read: Problem) -> Table:
    """What was understood of each symbol, and the symbols that `problem` adds to `as_read`."""
    printer = Printer(problem)
    rows: list[tuple[Paragraph, ...]] = []
    for quantity in sorted(_declared(problem), key=lambda q: q.name not in as_read.quantities):
        ranges = _ranges(problem, quantity)
        shape = (
            []
            if quantity.is_abstract
            else [row(*_space(problem, quantity)[not quantity.is_mask :]), *ranges]
        )
        mine = [r for r in problem.assumptions if _subject(problem, r) == quantity.symbol]
        assumed = [*_properties(printer, quantity), *(s.formula for s in printer.relations(mine))]
        new = quantity.role == "variable" and quantity.name not in as_read.variables
        role = "variable" if quantity.name in as_read.variables else "new" if new else quantity.role
        rows.append(
            (
                paragraph(printer.typical(quantity.name)),
                _listed(shape),
                paragraph(message("statement.role", role)),
                _listed(assumed),
            )
        )
    padded = [str(q.target) for q in problem.having("data") if q.encoding == "lengths"]
    for encoding, kind in ("", "size"), ("set", "indices"):
        sizes = [
            q.name
            for q in problem.having("size")
            if q.encoding == encoding and q.name not in padded
        ]
        words = message("statement.shape", kind), message("statement.role", kind), ""
        rows += [tuple(map(paragraph, (printer.symbols(sizes), *words)))] if sizes else []
    columns = ("symbol", "shape", "role", "assumption")
    return Table(tuple(message("statement.column", each) for each in columns), tuple(rows))


def problem_file(problem: Problem) -> str:
    """The problem as the report prints it, then all that is needed to read it again."""
    printer, needed = Printer(problem), _needed(problem)
    by_ranges: dict[tuple[MathNode, ...], list[MathNode]] = {}
    for quantity in _declared(problem):
        if (
            quantity.symbol in needed
            and not quantity.is_abstract
            and quantity.encoding != "lengths"
        ):
            shape = row(printer.typical(quantity.name), *_space(problem, quantity))
            is_shaped = quantity.is_mask or not (
                quantity.members or (_is_given(quantity) and quantity.target)
            )
            facts = ([shape] if is_shaped else []) + _properties(printer, quantity)
            by_ranges.setdefault(tuple(_ranges(problem, quantity)), []).extend(facts)
    lines = [
        " for ".join(map(_inline, filter(None, pair[::-1])))
        for pair in by_ranges.items()
        if pair[1]
    ]
    assumptions = [r for r in problem.assumptions if _symbols(r) <= needed]
    assumptions += shifts.least_sizes(problem) if problem.having("multiplier") else []
    lines += [_inline([statement.formula]) for statement in printer.relations(assumptions)]
    for quantity in problem.quantities.values():
        what = "is given" if _is_given(quantity) else _ABSTRACT.get(quantity.role)
        lines += [f"{_inline([printer.symbol(quantity.name)])} {what}"] if what else []
    where = ";\n".join(lines)
    return f"{FORMAT_LINE}\n\\[\n{latex.display(printer.display())}\n\\]\nwhere\n{where}.\n"


def _is_given(quantity: Quantity) -> bool:
    """Whether it could be taken for an entry of a variable, or for a running index."""
    return bool(quantity.member_of) or (quantity.encoding == "position" and not quantity.axes)


def _inline(formulas: Iterable[MathNode]) -> str:
    return ", ".join(f"${latex.formula(formula, small=True)}$" for formula in formulas)


def _symbols(relation: Relation) -> frozenset[Symbol]:
    return symbols(Tuple(relation.left, relation.right))


def _needed(problem: Problem) -> frozenset[Symbol]:
    """The symbols that occur in the problem, and the sizes."""
    found = symbols(problem.objective).union(problem.unknowns, *map(_symbols, problem.constraints))
    sizes = {quantity.symbol for quantity in problem.having("size")}
    return found | sizes


def _declared(problem: Problem) -> list[Quantity]:
    others = (q for q in problem.quantities.values() if q.name not in problem.variables)
    variables = (problem.quantities[name] for name in problem.variables)
    return [*variables, *(q for q in others if q.role != "size")]


def _subject(problem: Problem, assumption: Relation) -> Symbol | None:
    """The symbol in whose row an assumption stands."""
    return next((q.symbol for q in _declared(problem) if q.symbol in _symbols(assumption)), None)


def _space(problem: Problem, quantity: Quantity) -> tuple[Part, MathNode]:
    """A sign such as ∈, and the set after it."""
    shown, hidden = (
        problem.indices(quantity.name)[: quantity.shown],
        quantity.axes[quantity.shown :],
    )
    writer = Writer(problem).showing(shown)

    def values(axis: Range) -> MathNode:
        run = fenced(joined([writer.formula(axis.first), "dots", writer.formula(axis.last)]), "{")
        return sets.named_range(problem, axis) or run

    if quantity.is_mask:
        return "subset", joined(map(values, hidden), "times")
    lengths = {
        q.target: Entry(q.symbol, *shown[:1])
        for q in problem.having("data")
        if q.encoding == "lengths" and shown
    }
    sizes = [writer.write(lengths.get(axis, axis.size)) for axis in hidden]
    shape = [size.formula if len(sizes) == 1 else size.within(Precedence.OPEN) for size in sizes]
    if _is_in_symmetric_space(quantity):
        return "in", script(Letter("S", "mathbb"), sup=sizes[0].formula)
    numbers = Letter("N" if quantity.encoding == "lengths" else "R", "mathbb")
    among = (
        values(quantity.target) if quantity.target and quantity.encoding == "position" else numbers
    )
    return "in", script(among, sup=joined(shape, "times") if shape else None)


def _is_in_symmetric_space(quantity: Quantity) -> bool:
    """Whether its shape is written with S^n, which says that it is symmetric."""
    is_whole = len(quantity.axes) - quantity.shown == 2
    return is_whole and quantity.structure == "symmetric" and quantity.role != "data"


def _ranges(problem: Problem, quantity: Quantity) -> list[MathNode]:
    shown = problem.indices(quantity.name)[: quantity.shown]
    writer = Writer(problem).showing(shown)
    return sets.ranges(writer, shown)


def _properties(printer: Printer, quantity: Quantity) -> list[MathNode]:
    writer, whole = Writer(printer.problem), printer.symbol(quantity.name)
    whole = printer.typical(quantity.name) if len(quantity.axes) > 2 else whole
    if quantity.value is not None:
        rows = tuple(tuple(map(writer.formula, each)) for each in quantity.value.tolist())
        return [row(whole, "=", Matrix(rows))]
    if quantity.members and not quantity.is_mask:
        signs = set(quantity.members) == {-1, 1}
        members = [row(-1), row("+", 1)] if signs else map(writer.formula, sorted(quantity.members))
        hidden = [writer.formula(axis.size) for axis in quantity.axes[quantity.shown :]]
        among = script(
            fenced(joined(members), "{"), sup=joined(hidden, "times") if hidden else None
        )
        return [row(printer.typical(quantity.name), "in", among)]
    if _is_in_symmetric_space(quantity):
        return []
    if quantity.structure == "symmetric":
        return [row(whole, "=", script(whole, sup="top"))]
    return [row(whole, _STRUCTURES[quantity.structure], 0)] if quantity.structure else []


def _listed(formulas: list[MathNode]) -> Paragraph:
    return paragraph(*[part for formula in formulas for part in (", ", formula)][1:])
