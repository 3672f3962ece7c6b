"""Which subscripts are indices and which are labels, and which letters are constants."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from derive.errors import InputError, Notice, Span
from derive.syntax.nodes import (
    Chain,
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
    rebuild,
    walk,
)

USUAL_INDICES = frozenset("ijklt")


@dataclass(frozen=True)
class Usage:
    """How a text uses its letters."""

    running: frozenset[str]  # letters that are indices
    sizes: frozenset[str]
    indexed: Mapping[str, int]  # the most running indices that each symbol carries
    stated: frozenset[str]  # declared or listed under min, by their names with labels
    vectors: frozenset[str]  # known to have entries, though none is ever indexed
    from_zero: bool  # some index takes the value 0
    has_ones: Span | None = None  # where e is transposed, which makes it the vector of ones
    small_t: Span | None = None  # where a raised t shows that it is the transpose
    warnings: list[Notice] = field(default_factory=list, compare=False)


def usage_of(
    nodes: Sequence[Node],
    stated: Iterable[Name] = (),
    sizes: Iterable[Node] = (),
    vectors: Collection[str] = (),
    ranges: Sequence[Quantifier] = (),
) -> Usage:
    """`sizes` are declared dimensions, and `ranges` those that the prose gives to indices."""
    every = [each for node in nodes for each in walk(node)]
    own = [each for each in every if isinstance(each, Quantifier)]
    ends = [end for q in (*own, *ranges) for end in (q.first, q.last) if end]
    bound = {letter for q in own for letter in q.letters}
    size_letters = frozenset(map(plain_letter, names_in(*ends, *sizes))) - bound
    running = (USUAL_INDICES.union(bound, *(q.letters for q in ranges))) - size_letters
    indexed: dict[str, int] = {}
    for name in names_in(*nodes):
        if name.subscripts and all(_runs(part, running) for part in name.subscripts):
            indexed[name.name] = max(indexed.get(name.name, 0), len(name.subscripts))
    steps_back = any(
        is_op(e, "neg") for n in names_in(*nodes) for s in n.subscripts for e in walk(s)
    )
    from_zero = steps_back or any(isinstance(end, Number) and end.value == 0 for end in ends)
    alone = [part for each in every if isinstance(each, Chain) for part in each.parts]
    primed = [_with_prime(part) for part in alone if is_op(part, "prime")]
    labelled = [_labelled(n, [s for s in n.subscripts if not _runs(s, running)]) for n in stated]
    names = frozenset(name.name for name in (*labelled, *primed) if isinstance(name, Name))
    ones = next((a.span for each in every for a in args_of(each, "T", "prime") if _is_e(a)), None)
    small_t = None if "t" in bound | names else _small_transpose(every)
    return Usage(
        running, size_letters, indexed, names, frozenset(vectors), from_zero, ones, small_t
    )


def _small_transpose(nodes: Sequence[Node]) -> Span | None:
    """The t of w^t x, in a text that counts no steps as in w^{t+1}."""
    powers = [power for node in nodes for power in args_of(node, "^")[1:]]
    if any(is_op(p, "+") and "t" in map(plain_letter, args_of(p, "+")) for p in powers):
        return None
    leading = (args_of(f, "^") for node in nodes for f in args_of(node, "*", "cdot")[:-1])
    return next((p[1].span for p in leading if p and _is_small_t(*p)), None)


def _is_small_t(base: Node, power: Node) -> bool:
    return plain_letter(power) == "t" and not (_is_e(base) or isinstance(base, Number))


def _runs(subscript: Node, running: Collection[str]) -> bool:
    return is_op(subscript, ":") or any(plain_letter(n) in running for n in names_in(subscript))


def _with_prime(node: Node) -> Node:
    (base,) = args_of(node, "prime")
    if not isinstance(base, Name):
        return node
    return replace(
        base, span=node.span, spelling=replace(base.spelling, mark=base.spelling.mark + "'")
    )


def unprimed(node: Node) -> Node:
    """x' as a symbol of its own, where a list or a declaration names it."""
    return _with_prime(node) if is_op(node, "prime") else node


def _labelled(name: Name, labels: Sequence[Node]) -> Name:
    texts = [
        str(part.value) if isinstance(part, Number) else part.spelling.letter
        for part in labels
        if isinstance(part, Number | Name)
    ]
    rest = tuple(part for part in name.subscripts if not any(part is each for each in labels))
    spelling = replace(name.spelling, label=name.spelling.label + "".join(texts))
    return replace(name, spelling=spelling, subscripts=rest, raised=name.raised and bool(rest))


def resolve(node: Node, usage: Usage) -> Node:
    """Move labels into spellings, and recognise e, I and Kronecker's delta."""
    if isinstance(node, Reduce):
        letters = usage.running.union(*(quantifier.letters for quantifier in node.over))
        usage = replace(usage, running=letters)
    if isinstance(node, Name):
        return _name(node, usage)
    if isinstance(node, Op) and (special := _special(node, usage)):
        return special
    return rebuild(node, lambda child: resolve(child, usage))


def _name(name: Name, usage: Usage) -> Node:
    name = _labelled(name, _labels(name, usage))
    if name.name not in usage.stated:
        if name.spelling.letter == "I" and not name.subscripts and _is_bare(name, usage):
            return Op(name.span, "identity")
        if usage.has_ones and _is_e(name):
            usage.warnings.append(Notice("e is read as the vector of ones", usage.has_ones))
            return Op(name.span, "ones")
        if name.name == "delta" and len(name.subscripts) == 2:
            return Op(name.span, "delta", name.subscripts)
    return name


def _is_e(node: Node) -> bool:
    return isinstance(node, Name) and node.name == "e" and not node.subscripts


def _is_bare(name: Name, usage: Usage) -> bool:
    spelling = name.spelling
    return not (spelling.accent or spelling.mark) and spelling.label in ("", *usage.sizes)


def _labels(name: Name, usage: Usage) -> list[Node]:
    parts = name.subscripts
    fixed = [part for part in parts if not _runs(part, usage.running)]
    for part in parts:
        if any(each.subscripts for each in names_in(part)):
            hint = "Select with a 0/1 matrix instead, as in \\sum_k Y_{ik} w_k."
            raise InputError("a subscript that is itself data is not supported", part.span, hint)
    if not fixed:
        return []
    if len(parts) > 1 and all(map(plain_letter, parts)) and "," not in name.span.text:
        return list(parts)  # a word, as in b_{in}
    if any(not isinstance(part, Number | Name) for part in fixed):
        return []  # x_{n-1}
    has_entries = usage.indexed.get(name.name, int(name.name in usage.vectors)) >= len(parts)
    is_entry = all(
        part.value > 0 or usage.from_zero
        if isinstance(part, Number)
        else plain_letter(part) in usage.sizes
        for part in fixed
    )
    is_own = _labelled(name, fixed).name in usage.stated
    return [] if has_entries and is_entry and not is_own else fixed


def _special(node: Op, usage: Usage) -> Node | None:
    base, *weights = node.args or (node,)
    if node.name == "||" and any(
        n.name in usage.stated and n.name[0].isupper() and n.name != "F" for n in names_in(*weights)
    ):
        form = Op(node.span, "*", (Op(base.span, "T", (base,)), *weights, base))
        return resolve(Op(node.span, "sqrt", (form,)), usage)  # a weighted norm
    if node.name == "^" and usage.small_t and _is_small_t(*node.args):
        usage.warnings.append(Notice("the superscript t is read as a transpose", usage.small_t))
        return resolve(Op(node.span, "T", (base,)), usage)
    if not isinstance(base, Name):
        return None
    if node.name == "prime":
        primed = resolve(_with_prime(node), usage)
        return primed if isinstance(primed, Name) and primed.name in usage.stated else None
    if node.name == "^" and _is_e(base) and "e" not in usage.stated:
        return Op(node.span, "exp", (resolve(node.args[1], usage),))
    letter = plain_letter(node.args[1]) if node.name == "^" else ""
    if letter in usage.running and (letter == "i" or (base.spelling.font and not base.subscripts)):
        usage.warnings.append(Notice(f"the superscript {letter} is read as an index", node.span))
        raised = (node.args[1], *base.subscripts)
        return resolve(replace(base, span=node.span, subscripts=raised, raised=True), usage)
    return None


def resolved_names(names: Iterable[Name], usage: Usage) -> list[Name]:
    return [each for name in names if isinstance(each := resolve(name, usage), Name)]


def both_stars(node: Node) -> list[Node]:
    r"""\xi^{(*)} stands for \xi and for \xi^*."""

    def marked(part: Node, mark: str) -> Node:
        if isinstance(part, Name) and part.spelling.mark == "(*)":
            return replace(part, spelling=replace(part.spelling, mark=mark))
        return rebuild(part, lambda child: marked(child, mark))

    is_double = any(name.spelling.mark == "(*)" for name in names_in(node))
    return [marked(node, ""), marked(node, "*")] if is_double else [node]
