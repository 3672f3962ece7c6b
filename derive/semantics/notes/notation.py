"""The mode of one text: which letters are indices, and which symbols are functions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, permutations

from derive.semantics import conventions
from derive.semantics.notes.differentials import relates_differentials
from derive.semantics.notes.trees import literal, op, shift_of, symbols_in, unbracketed
from derive.semantics.patterns.declarations import subjects_of
from derive.semantics.patterns.usage import terms_of, unscripted
from derive.semantics.prose import Block, stances_in
from derive.semantics.prose.lexicon import ends_with
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Number,
    Op,
    Quantifier,
    Reduce,
    args_of,
    is_op,
    names_in,
    plain_letter,
    sides_of,
    walk,
)
from derive.syntax.vocabulary import BOLD

Use = tuple[str, bool]  # a name, and whether it has subscripts


def use_of(name: Name) -> Use:
    return name.name, bool(name.subscripts)


def square_root(node: Node) -> Name | None:
    """The σ of σ²."""
    base, *exponent = args_of(node, "^") or (node,)
    return base if isinstance(base, Name) and exponent and literal(exponent[0]) == 2 else None


def is_divergence(head: Node) -> bool:
    """Whether it is KL, or has that beneath it."""
    letters = "".join(name.spelling.letter + name.spelling.label for name in names_in(head))
    return isinstance(head, Name) and letters.endswith(conventions.DIVERGENCE)


def values_of(formula: Node) -> set[Use]:
    """The symbols that are computed with: not those that are called, differentiated or defined."""
    aside = {id(formula), *map(id, formula.parts[:1] if isinstance(formula, Chain) else ())}
    for each in walk(formula):
        pairs = pairwise(args_of(each, "*"))
        aside |= {id(unscripted(a)) for a, b in pairs if is_op(unscripted(b), "(", "[", "{")}
        if isinstance(each, Derivative) or is_op(each, "partial"):
            aside.add(id(unscripted(each.children[0])))
    return {use_of(name) for name in symbols_in(formula) if id(name) not in aside}


class Notation:
    """Gathered from all formulas of a text, before any is given a meaning."""

    def __init__(self, formulas: Sequence[Node], blocks: Sequence[Block]) -> None:
        parts = [each for formula in formulas for each in walk(formula)]
        names = [each for each in parts if isinstance(each, Name)]
        ranges = [each for each in parts if isinstance(each, Quantifier)]
        self.values: set[Use] = set().union(*map(values_of, formulas))
        self.functions = {use_of(head) for formula in formulas for head in _called(formula)}
        self.raised = {letter for formula in formulas for letter in _raised(formula)}
        lowered = {plain_letter(n) for name in names for n in names_in(*name.subscripts)}
        self.beneath = lowered | self.raised
        self.bound = {x for q in ranges for x in q.letters if q.last or x in self.beneath}
        self.sizes = {plain_letter(n) for q in ranges if q.last for n in names_in(q.last)} - {""}
        self.indices = self.bound | self.raised | conventions.INDICES
        self.indices |= set(self._like_indices(names))
        self.families = {
            n.name for n in names if any(plain_letter(s) in self.indices for s in n.subscripts)
        }
        shifts = (shift_of(part) for name in names for part in name.subscripts)
        self.steps = {each[0] for each in shifts if each and each[1]}  # as the t of x_{t+1}
        self.samples = {name.name for name in names if name.raised}
        firsts = [each.parts[0] for each in formulas if isinstance(each, Chain)]
        firsts += [by for each in parts if isinstance(each, Derivative) for by in each.by]
        self.subjects = {each.name for each in firsts if isinstance(each, Name)}
        calls = (args_of(each, "*") for each in firsts)
        self.of_squares = {
            getattr(call[0], "name", "")
            for call in calls
            if len(call) == 2 and any(map(square_root, args_of(call[1], "(")[1:]))
        }
        pairs = [own for each in firsts if len(own := args_of(each, "*")) == 2]
        pairs = [(head, *inside) for head, b in pairs if len(inside := args_of(b, "(")) == 1]
        self.defined_functions = {head for head, point in pairs if isinstance(point, Name)}
        self.applications = {pair for pair in pairs if getattr(pair[0], "subscripts", ())}
        self.has_differentials = any(map(relates_differentials, formulas))
        self.densities = _densities(parts)
        self.has_increments = _has_increments(parts)
        self.onto = _sets_projected_onto(parts, blocks)
        self.numbered = set(_numbered(parts))
        self.has_transposes = any(is_op(each, "T") for each in parts)
        self.transposes_by_t = not self.has_transposes and any(map(_has_small_t, parts))
        self.scripts = {letter for formula in formulas for letter in _in_two_fonts(formula)}
        self.constants = dict(_constants(blocks))
        self.sets = dict(sets_in(parts))
        self.arrays = {use_of(name) for each in parts for name in _arrays(each, self)}

    def is_increment(self, first: Node, second: Node) -> bool:
        is_sign = self.has_increments and plain_letter(first) == conventions.INCREMENT
        return is_sign and isinstance(unscripted(second), Name)

    def is_density(self, head: Name) -> bool:
        return head.spelling.letter in conventions.PROBABILITIES or head.name in self.densities

    def is_projection(self, head: Name) -> bool:
        """Whether it is such as proj_C or P_C."""
        letter, sets = head.spelling.letter, [name.name for name in names_in(*head.subscripts)[:1]]
        if letter.lower() in ("proj", "projection"):
            return bool(sets)
        return letter in conventions.PROJECTIONS and bool(self.onto.intersection(sets))

    def _like_indices(self, names: Iterable[Name]) -> Iterator[str]:
        """The s of x_s, where the text has x_i too; and any letter that is raised in brackets."""
        beneath = defaultdict(set)
        for name in (each for each in names if each.subscripts):
            shifted = shift_of(name.subscripts[0])
            if shifted and (name.raised or shifted[1]):
                yield shifted[0]
            if not name.subscripts[1:]:
                beneath[name.name].add(plain_letter(name.subscripts[0]))
        for letters in (each for each in beneath.values() if each & self.indices):
            for letter in letters - self.sizes:
                if len(letter) == 1 and letter.islower() and (letter, False) not in self.values:
                    yield letter


def _densities(parts: Sequence[Node]) -> dict[str, Node | None]:
    """The functions that stand beneath an expectation, or beside a density in a divergence.

    Each has its first call as an example, unless it is called on several variables.
    """
    pairs = [pair for each in parts for pair in pairwise(args_of(each, "*"))]
    means = (e for e in parts if isinstance(e, Name) and e.name == conventions.EXPECTATION)
    laws = [sides_of(part)[-1] for each in means for part in each.subscripts]
    for inside in (bracket.children for head, bracket in pairs if is_divergence(head)):
        laws += [law for part in inside for law in args_of(part, "row") or (part,)]
    for above, below in _in_logarithms_of_ratios(parts):
        (head, bracket), (other, point) = above.children, below.children
        is_density = isinstance(head, Name) and head.spelling.letter in conventions.PROBABILITIES
        laws += [other] if is_density and point.children[0] in bracket.children else []
    names = {head.name for law in laws if isinstance(head := (*args_of(law, "*"), law)[0], Name)}
    calls = defaultdict(list)
    for head, bracket in pairs:
        is_called = isinstance(head, Name) and is_op(bracket, "(") and head.name in names
        if is_called and isinstance(head, Name) and head.spelling.letter != conventions.NORMAL:
            calls[head.name].append(op("*", head, bracket))
    return {
        name: own[0] if len({each.children[1].children[0] for each in own}) == 1 else None
        for name, own in calls.items()
    }


def _in_logarithms_of_ratios(parts: Sequence[Node]) -> Iterator[tuple[Node, Node]]:
    """The two calls of log(f(x) / g(x)), in either order."""
    for each in (unbracketed(e) for part in parts for e in args_of(part, "log", "ln")[:1]):
        calls = [e for e in args_of(each, "/") if len(args_of(e, "*")) == 2]
        if len(calls) == 2 and all(is_op(e.children[1], "(") for e in calls):
            yield from permutations(calls, 2)


def _has_increments(parts: Sequence[Node]) -> bool:
    """Whether the sign of an increment always stands before a symbol."""
    pairs = (pair for each in parts for pair in pairwise(args_of(each, "*")))
    leading = {id(first) for first, second in pairs if isinstance(unscripted(second), Name)}
    signs = [each for each in parts if plain_letter(each) == conventions.INCREMENT]
    return all(id(each) in leading for each in signs)


def _sets_projected_onto(parts: Sequence[Node], blocks: Sequence[Block]) -> set[str]:
    """Those that have members, if the words speak of projections."""
    if not any("projection" in each.stances for each in blocks):
        return set()
    members = (each for each in parts if isinstance(each, Chain) and each.ops[-1] == "in")
    return {each.parts[-1].name for each in members if isinstance(each.parts[-1], Name)}


def _called(formula: Node) -> Iterator[Name]:
    """Nobody writes a product as a(x), a(x, y), or a(2x) = ... ."""
    first = formula.parts[0] if isinstance(formula, Chain) else None
    for each in walk(formula):
        for scripted, bracket in pairwise(args_of(each, "*")):
            head, inside = unscripted(scripted), args_of(bracket, "(")
            if not isinstance(head, Name) or not inside or is_op(scripted, "T"):
                continue
            is_head = each is first and len(each.children) == 2 and not is_op(inside[0], "+", "*")
            if inside[1:] or isinstance(unscripted(inside[0]), Name) or is_head:
                yield head


def _powers(node: Node) -> Iterator[tuple[Node, Node, tuple[str, int]]]:
    """Each power whose exponent is such as k or k + 1, with its base."""
    for each in walk(node):
        base, exponent = args_of(each, "^") or (each, None)
        shifted = shift_of(exponent) if exponent else None
        if shifted and plain_letter(base) != conventions.ONES:
            yield each, base, shifted


def _raised(formula: Node) -> Iterator[str]:
    """The letters that number iterates, layers or samples as superscripts."""
    powers = list(_powers(formula))
    if not powers:
        return
    subjects = list(formula.parts[:1]) if isinstance(formula, Chain) else []
    subjects += [by for each in walk(formula) if isinstance(each, Derivative) for by in each.by]
    bound = {x for each in walk(formula) if isinstance(each, Quantifier) for x in each.letters}
    for power, base, (letter, shift) in powers:
        bases = [other for _, other, (own, _) in powers if own == letter]
        if not isinstance(base, Name) or base.spelling.font == "mathbb" or base.name == "R":
            continue
        if letter == "t" and not shift and not any(own == ("t", 1) for *_, own in powers):
            continue  # it may be a transpose
        is_shared = len(set(bases)) > 1 and all(isinstance(each, Name) for each in bases)
        is_subject = any(power is each for each in subjects)
        is_vector = base.spelling.font in BOLD and base.name.islower() and letter.islower()
        if is_vector or (is_subject and (shift or is_shared)) or (is_shared and letter in bound):
            yield letter


def _numbered(parts: Iterable[Node]) -> Iterator[str]:
    """Nobody writes a first power, so w^2 beside w^1 is the second w."""
    for each in parts:
        base, exponent = args_of(each, "^") or (None, each)
        if isinstance(base, Name) and isinstance(exponent, Number) and exponent.value == 1:
            yield base.name


def _has_small_t(node: Node) -> bool:
    return any(
        plain_letter(args_of(f, "^")[-1]) == "t" for f in node.children[:-1] if is_op(f, "^")
    )


def _in_two_fonts(formula: Node) -> set[str]:
    """The letters that one formula has both in script and plain."""
    names = names_in(formula)
    script = {name.name for name in names if name.spelling.font == "mathcal"}
    return script & {name.name for name in names if name.spelling.font != "mathcal"}


def _constants(blocks: Sequence[Block]) -> Iterator[tuple[Name, str]]:
    """The L of "L-smooth" and the m of "strongly convex with constant m", each with that stance."""
    for block in blocks:
        nodes = [clause.node for clause in block.parsed.clauses]
        if block.display or len(nodes) != 1:
            continue
        if block.after.startswith("-"):
            words = block.after.lstrip("- ").replace("-", " ").split()[:2]
        else:
            words = block.before.split()[-5:] if ends_with(block.before, "constant") else []
        kinds = stances_in(" ".join(words)) & {"smooth", "strongly_convex"} if words else ()
        yield from ((name, kind) for kind in kinds for name in subjects_of(nodes[0]))


def sets_in(parts: Iterable[Node]) -> Iterator[tuple[str, Reduce]]:
    """Each set over which some sum runs, with that sum."""
    for each in parts:
        for test in each.conditions if isinstance(each, Reduce) else ():
            if isinstance(each, Reduce) and test.ops == ("in",) and isinstance(test.parts[1], Name):
                yield test.parts[1].name, each


def _arrays(node: Node, notation: Notation) -> Iterator[Name]:
    """The symbols that this node transposes, or takes the norm or an inner product of."""
    operands = args_of(node, "T", "||")[:1] or args_of(node, "inner", "odot")
    base, exponent = args_of(node, "^") or (node, node)
    if notation.transposes_by_t and plain_letter(exponent) == "t":
        operands = (base,)
    if isinstance(node, Op) and literal(exponent) == -1 and base is not node:
        operands = tuple(each for each in (base,) if getattr(each, "name", "")[:1].isupper())
    terms = (term for each in operands for term in terms_of(unbracketed(each)))
    return (term for term in terms if isinstance(term, Name))
