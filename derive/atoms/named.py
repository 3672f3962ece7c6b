"""What the atoms share that are known only by a name."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr

from derive.algebra import Apply, Index, Over, opened
from derive.atoms.atom import Atom
from derive.atoms.scope import Scope


def varying_operands(call: Apply, scope: Scope) -> dict[int, tuple[Expr, tuple[Index, ...]]]:
    """By position, the entry and the indices of each. None at all unless they are affine."""
    found = {
        k: opened(operand) if isinstance(operand, Over) else (operand, ())
        for k, operand in enumerate(call.operands)
        if scope.varies(operand)
    }
    return found if all(scope.affine(body) for body, _ in found.values()) else {}


def called(kind: type[Apply], atom: Atom, operands: Sequence[Expr]) -> Expr:
    """The atom's call, as one of this kind, on other varying operands."""
    call = atom.parameters[0]
    arguments = list(call.operands)
    for k, old, new in zip(atom.places, atom.operands, operands, strict=True):
        inner = atom.inner_of(old)
        arguments[k] = Over(new, *inner) if inner else new
    return kind(call.name, tuple(arguments))
