"""Each symbol of a problem, with its role, its shape and the way its author writes it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from sympy import S, Tuple

from derive.algebra import Apply, ConeIndicator, Index, Indicator, symbols, upto
from derive.errors import InputError
from derive.problem import Encoding, Quantity, Role, Spelling, Structure
from derive.semantics.elaboration.ranks import shown
from derive.semantics.elaboration.shapes import ElaboratedProblem, size_names
from derive.semantics.names.mentions import declared_by
from derive.semantics.names.resolved import ResolvedProblem
from derive.semantics.passages.statements import Proximity
from derive.semantics.patterns.declarations import STRUCTURES
from derive.syntax.nodes import Name, names_in
from derive.syntax.vocabulary import BOLD


def quantities_of(elaborated: ElaboratedProblem, text: ResolvedProblem) -> dict[str, Quantity]:
    """The symbols that occur in the problem, by name. Refuses a variable that cancels out."""
    whole = Tuple(
        elaborated.objective, *(relation.residual for relation, _ in elaborated.relations)
    )
    present = {symbol.name for symbol in symbols(whole)}
    roles: dict[str, Role] = dict.fromkeys(text.variables, "variable")
    for call in whole.atoms(Apply):
        is_set = isinstance(call, Indicator)
        roles[call.name] = (
            "cone" if isinstance(call, ConeIndicator) else "set" if is_set else "function"
        )
    known, sizes = elaborated.elaborator.known, elaborated.elaborator.sizes
    dimensions = [size for d in text.declarations for size in d.sizes or ()]
    uses: dict[str, list[Name]] = {}
    for use in (
        *names_in(*text.nodes, *dimensions),
        *(member for _, member in known.apart.values()),
    ):
        uses.setdefault(use.name, []).append(use)
    present |= {lengths for (name, _), lengths in known.lengths.items() if name in present}
    names = dict.fromkeys([*text.variables, *(name for name in uses if name in (*present, *roles))])
    found = {
        name: _quantity(uses[name], roles.get(name, "data"), elaborated, text) for name in names
    }
    ranges = [axis for name in sorted(present) for axis in elaborated.axes.get(name, ())]
    ranges += [index.range for index in (*elaborated.elaborator.letters, *whole.atoms(Index))]
    for name in (name for each in ranges for name in sorted(size_names([each]))):
        if name in text.variables:
            raise InputError(f"the variable {name} is also a size", uses[name][0].span)
        letter, _, label = name.partition("_")
        spelling = uses[name][0].spelling if name in uses else Spelling(letter, label=label)
        found[name] = Quantity(spelling, "size", encoding="set" if name in sizes.whole_sets else "")
    for name in (name for name in text.variables if name not in present):
        raise InputError(f"the variable {name} cancels out of the problem", uses[name][0].span)
    return found


def _quantity(
    uses: Sequence[Name], role: Role, elaborated: ElaboratedProblem, text: ResolvedProblem
) -> Quantity:
    name, elaborator = uses[0].name, elaborated.elaborator
    own = [d for d in text.declarations if d.name.name == name]
    counts = Counter(map(shown, uses))
    spellings = [
        n.spelling for n in (*uses, *text.listed, *(d.name for d in own)) if n.name == name
    ]
    families = {member.name: family for family, (_, member) in elaborator.known.apart.items()}
    found = Quantity(
        max(spellings, key=lambda spelling: spelling.font in BOLD),
        role,
        elaborated.axes.get(name, ()),
        min(counts, key=lambda count: (-counts[count], count)),
        any(use.raised for use in uses),
        text.expander.feature_maps.get(name, ""),
        next((tuple(sorted(set(d.members))) for d in own if d.members and role == "data"), ()),
        _structure(name, role, text),
        value=text.constants.values.get(name),
        member_of=families.get(name, ""),
    )
    if name in elaborator.masks:
        encoding: Encoding = "optional set" if name in elaborator.sizes.optional_sets else "set"
        return replace(
            found, encoding=encoding, members=(S.Zero, S.One), shown=elaborator.masks[name]
        )
    if name in elaborator.targets:
        if role == "variable":
            raise InputError(
                f"the variable {name} is a subscript, so it takes whole values", uses[0].span
            )
        return replace(found, encoding="position", target=elaborator.targets[name], members=())
    if name in elaborator.known.lengths.values():
        return replace(found, encoding="lengths", target=upto(f"{name}_max"))
    return found


def _structure(name: str, role: Role, text: ResolvedProblem) -> Structure:
    """A variable is at most symmetric: its definiteness is a constraint."""
    if role == "variable":
        near = (s for s in text.statements if s.proximity != Proximity.LATER)
        own = [d for statement in near for d in declared_by(statement) if d.name.name == name]
        is_vector = any(d.sizes is not None and len(d.sizes) < 2 for d in own)
        return "symmetric" if any(d.structure for d in own) and not is_vector else ""
    stated = (d.structure for d in text.declarations if d.name.name == name and role == "data")
    return max(stated, key=["", *STRUCTURES.values()].index, default="")
