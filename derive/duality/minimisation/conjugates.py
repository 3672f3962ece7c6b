"""The conjugate of each atom that a derivation used, on its own, for the report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sympy import S

from derive.algebra import base_of
from derive.atoms import Scope
from derive.atoms.spectral import Spectral
from derive.duality.naming import Namer
from derive.duality.results import Block, ConjugateStep
from derive.problem import Problem


def conjugate_steps(problem: Problem, blocks: Sequence[Block]) -> tuple[ConjugateStep, ...]:
    """The conjugate of each kind of atom that the blocks were minimised by."""
    atoms = {
        block.terms[0].atom.name: block.terms[0].atom
        for block in reversed(blocks)
        if block.kind == "conjugate"
    }
    steps = []
    for atom in reversed(atoms.values()):
        namer, sides = Namer(problem), []
        for letters in ("u", "s", "p", "a"), ("v", "t", "q", "c"):
            spelling, count = namer.free(letters), len(atom.operands)
            numbers = [str(k + 1) for k in range(count)] if count != 1 else [""]
            labels = [spelling.label + number for number in numbers]
            side = []
            for k, (label, u) in enumerate(zip(labels, atom.operands, strict=True)):
                if k in atom.symmetric or isinstance(atom, Spectral):
                    capital = namer.free([letter.upper() for letter in letters])
                    side.append(
                        namer.add_matrix(capital, "variable", atom.inner, k in atom.symmetric)
                    )
                else:
                    side.append(
                        namer.add(replace(spelling, label=label), "variable", atom.inner_of(u))
                    )
            sides.append(tuple(side))
        u, v = sides
        plain = atom.on(*u)
        conjugate = plain.conjugate(v, S.One, Scope(frozenset(map(base_of, v)), problem.facts))
        steps.append(ConjugateStep(atom.name, plain.value(), conjugate, u, v, namer.problem))
    return tuple(steps)
