"""Which definitions of earlier passages have nothing to do with a formula.

Authors use a letter again without saying so. The x of one section's x = Σ c_i v_i is not the x of
the next section's f(x), and one can tell: nothing else there speaks of c or v.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from derive.semantics.notes.context import Context, Defined
from derive.semantics.notes.trees import has_op
from derive.semantics.prose import Block, stances_in
from derive.syntax.nodes import Name, Node, args_of, is_op, names_in, walk

NEAR = 12  # paragraphs of one section, within which a definition is in force
PASSING = 4  # and one that was made in passing
LATEST = 3  # definitions of one name that count


def irrelevant_to(nodes: Sequence[Node], block: Block, context: Context) -> set[str]:
    """The names whose definitions are far, and share no symbol with the rest of the nodes."""
    letters = context.notation.indices | context.notation.sizes

    def inside(name: str) -> set[str]:
        own = context.definitions.get(name, ())[-LATEST:]
        return {each.name for each in names_in(*(d.body for d in own))} - letters - {name}

    def reached(names: Iterable[str], left_out: set[str]) -> set[str]:
        found = list(names)
        for name in found:
            found += () if name in left_out else inside(name) - set(found)
        return set(found)

    typed = {name.name for name in names_in(*nodes)}
    every = reached(typed, set())
    far = {name for name in every if _is_far(context.definitions.get(name, ()), block)}
    void = {name for name in far if _is_in_passing(context.definitions[name][-1])}
    observed = {name for name in context.definitions if _noise(name, context) - typed}
    observed = set() if has_op(nodes, "E", "Var", "Cov") else observed
    void |= observed
    while True:
        spoken = reached(typed, far | void)
        bearing = {n for n in far & spoken - void if reached([n], set()) & spoken - {n}}
        if not bearing:
            return ((far | void) & spoken) | observed
        far -= bearing


def _is_far(definitions: Sequence[Defined], block: Block) -> bool:
    """A function or a density is meant wherever it is called."""
    if not definitions or is_op(definitions[-1].left, "call", "P"):
        return False
    own = definitions[-1].block
    near = PASSING if _is_in_passing(definitions[-1]) else NEAR
    return own.section != block.section or own.paragraph < block.paragraph - near


def _is_in_passing(defined: Defined) -> bool:
    """As Ax = b is, with its symbol on the right; or one in a sentence that defines nothing."""
    block = defined.block
    is_aside = (
        not block.display
        and "definition" not in stances_in(block.lead)
        and "where" not in block.cues
    )
    return is_aside or defined.left.span.start > defined.body.span.start


def residuals_in(nodes: Sequence[Node], context: Context) -> Iterator[Name]:
    """The ε of an earlier y = Xw + ε, if the nodes have y - Xw, which would else be just ε."""
    for terms in (args_of(each, "+") for node in nodes for each in walk(node)):
        if len(terms) == 2 and isinstance(terms[0], Name) and is_op(terms[1], "neg"):
            for each in context.definitions.get(terms[0].name, ())[-1:]:
                first, *rest = args_of(each.body, "+") or (each.body,)
                if first == terms[1].children[0] and len(rest) == 1 and isinstance(rest[0], Name):
                    yield rest[0]


def _noise(name: str, context: Context) -> set[str]:
    """The ε of y = Xw + ε. Where it is not spoken of, y is observed."""
    terms = (t for d in context.definitions.get(name, ())[-1:] for t in args_of(d.body, "+"))
    facts = (f for t in terms if isinstance(t, Name) for f in context.facts.get(t.name, ()))
    return {fact.name.name for fact in facts if "random" in fact.traits.kinds}
