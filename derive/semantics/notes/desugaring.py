"""Tell calls from products and indices from labels, and give custom notation its own operators.

It adds these to the operators of the parser: call and inverse (head, *arguments); slope and
gradient (call, order); chain (the factors of a chain rule); indicator (*conditions); scaled (a
product of entries, which unlike ⊙ does not show its factors to be arrays); and those
of `probability`. A `total` is left with (body, *variables), each perhaps as `x in D`, and an
`Optimum` with a row of its variables under it, and then its constraints.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import cast

from derive.semantics import conventions
from derive.semantics.notes.binders import optimum, primed_letter, reduction, total
from derive.semantics.notes.calls import INDICATORS, factors_of
from derive.semantics.notes.differentials import varying_in
from derive.semantics.notes.dots import with_runs
from derive.semantics.notes.notation import Notation, sets_in, use_of, values_of
from derive.semantics.notes.trees import (
    has_derivative,
    has_op,
    literal,
    number,
    op,
    relation,
    replaced,
    respelled,
    shift_of,
    symbol,
    symbols_in,
    unbracketed,
)
from derive.semantics.patterns.declarations import unprimed
from derive.semantics.patterns.ranges import with_longer_sums
from derive.semantics.patterns.usage import under_scripts, unscripted
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Number,
    Op,
    Optimum,
    Piecewise,
    Quantifier,
    Reduce,
    args_of,
    is_op,
    plain_letter,
    rebuild,
    walk,
)


def desugared(node: Node, notation: Notation) -> Node:
    found = Desugarer(node, notation).meaning(node)
    outside = _free_outside_sums(found)
    return replaced(found, lambda each: _with_longer_sums(each, outside, notation))


def _free_outside_sums(node: Node) -> set[str]:
    """The indices of the terms that follow no sum over them."""
    if not is_op(node, "+"):
        inside = [] if isinstance(node, Name) else map(_free_outside_sums, node.children)
        return set(node.indices) & set().union(*inside) if inside else set(node.indices)
    found, summed = set[str](), set[str]()
    for term in node.children:
        found |= _free_outside_sums(term) - summed
        summed |= {x for each in walk(term) if isinstance(each, Quantifier) for x in each.letters}
    return found


def _is_of_one_vector(node: Node) -> bool:
    """Whether it has nothing of which a product or a square could be that of matrices."""
    is_plain = not has_op([node], "T", "||", "prime") and not has_derivative(node)
    return is_plain and not any(each.name[:1].isupper() for each in node.symbols)


def _by_entries(node: Node) -> Node | None:
    base, *exponent = args_of(node, "^") or (node,)
    factors = (base, base) if [*map(literal, exponent)] == [2] else args_of(node, "*")
    if sum(bool(each.symbols) for each in factors) < 2:
        return node if is_op(node, "call") else None
    return Op(node.span, "scaled", tuple(replaced(each, _by_entries) for each in factors))


def _with_longer_sums(node: Node, outside: set[str], notation: Notation) -> Node | None:
    stray = (set(node.indices) - outside) & notation.indices if is_op(node, "+") else None
    return with_longer_sums(node, stray, []) if stray else None


class Desugarer:
    def __init__(self, formula: Node, notation: Notation) -> None:
        self.formula, self.notation, self.values = formula, notation, values_of(formula)
        self.varying = varying_in(formula) if notation.has_differentials else []
        powers = (args_of(each, "^") for each in walk(formula) if is_op(each, "^"))
        shifts = (shift_of(power[1]) for power in powers if not isinstance(power[0], Name))
        self.exponents = {each[0] for each in shifts if each}

    def meaning(self, node: Node) -> Node:
        if isinstance(node, Name):
            return self.name(node)
        if isinstance(node, Derivative):
            return self.derivative(node)
        if isinstance(node, Reduce):
            return reduction(self, node)
        if isinstance(node, Optimum):
            return optimum(self, node)
        if isinstance(node, Chain) and "in" in node.ops and has_op(node.parts[-1:], "partial"):
            signs = tuple("=" if sign == "in" else sign for sign in node.ops)
            return self.meaning(replace(node, ops=signs))  # where it is smooth, it has one member
        if isinstance(node, Chain) and node.ops == ("perp",):
            return replace(
                relation(op("inner", *map(self.meaning, node.parts)), "=", 0), span=node.span
            )
        is_of_solutions = isinstance(node, Chain) and isinstance(node.parts[-1], Optimum)
        if (
            isinstance(node, Chain) and "in" in node.ops and not is_of_solutions
        ):  # a set is no value
            return replace(node, parts=(*map(self.meaning, node.parts[:-1]), node.parts[-1]))
        return (isinstance(node, Op) and self.operator(node)) or rebuild(node, self.meaning)

    def name(self, name: Name, is_head: bool = False) -> Node:
        tests = [t for part in name.subscripts for t in args_of(part, "{", "(") or (part,)]
        if name.name in INDICATORS and tests and all(isinstance(t, Chain) for t in tests):
            return Op(name.span, "indicator", tuple(map(self.meaning, tests)))
        if name.name in conventions.BARRIERS and tests and all(isinstance(t, Chain) for t in tests):
            values = number(0, name.span), Op(name.span, "infty")
            cases = op("and", *map(self.meaning, tests)), Op(name.span, "and")
            return Piecewise(name.span, values, cases)
        if name.name == conventions.IDENTITY and any(is_op(each, "times") for each in tests):
            return replace(name, subscripts=())  # they give its size
        if name.name in self.notation.scripts and name.spelling.font == "mathcal":
            name = respelled(name, suffix="script")
        is_threshold = is_head and name.name == conventions.THRESHOLD
        if is_threshold and name.subscripts[1:] and not set(name.indices) & conventions.INDICES:
            return replace(name, subscripts=(self.meaning(op("*", *name.subscripts)),))
        if not name.subscripts or is_threshold or name.spelling.letter.lower() == conventions.PROX:
            return name  # its subscripts are values
        parts = [self.subscript(part) for part in name.subscripts]
        labels = self.labels(parts[name.raised :], name, is_head)
        label = "".join(
            e.name if isinstance(e, Name) else str(cast(Number, e).value) for e in labels
        )
        kept = tuple(part for part in parts if not any(part is each for each in labels))
        name = respelled(name, label=name.spelling.label + label) if label else name
        return replace(name, subscripts=kept)

    def subscript(self, part: Node) -> Node:
        return primed_letter(part) or (part if plain_letter(part) else self.meaning(part))

    def labels(self, parts: Sequence[Node], name: Name, is_head: bool) -> list[Node]:
        """The subscripts that are part of the name. A function's may be its parameters."""
        notation = self.notation

        def is_label(part: Node) -> bool:
            if not isinstance(part, Name) or part.subscripts:
                return is_head and isinstance(part, Number)
            is_parameter = is_head and (part.name, False) in notation.values
            is_index = part.name in notation.indices or part.name in notation.sizes
            is_index = is_index and part.name not in ("min", "max")
            return not (is_index or is_parameter or part.name.endswith("'"))

        letters = [plain_letter(part) for part in parts]
        if letters[1:] and all(letters) and "," not in name.span.text and not is_head:
            is_word = letters[2:] and not set(letters) <= notation.bound | conventions.INDICES
            if is_word or any(map(is_label, parts)):
                return list(parts)
        return [part for part in parts if is_label(part)]

    def operator(self, node: Op) -> Node | None:
        base, name = node.args[0] if node.args else node, node.name
        if name in ("*", "cdot", "times"):
            return self.product(node)
        if name in ("(", "[", "{") and all(isinstance(each, Chain) for each in node.args):
            return Op(node.span, "indicator", tuple(map(self.meaning, node.args)))
        if name in ("T", "prime", "pick") and isinstance(base, Number):
            ones = Op(base.span, "ones")
            whole = ones if name == "pick" else Op(node.span, "T", (ones,))
            is_row = base.value == 0 and name != "pick"
            return whole if base.value == 1 else op("*", base, whole) if is_row else base
        if name == "inner":
            sides = (Op(a.span, "ones") if literal(a) == 1 else self.meaning(a) for a in node.args)
            return replace(node, args=tuple(sides))
        if name == "pick":
            return self.pick(node)
        if name == "|" and isinstance(base, Name) and base.name in self.notation.sets:
            return self.count(base)
        if name == "|" and is_op(base, "{") and isinstance(base.children[0], Chain):
            return Op(node.span, "restriction", (base,))  # it counts a set, and is no indicator
        if name == "||":
            return replace(node, args=(self.meaning(base), *node.args[1:]))
        if name == "total":
            return total(self, node)
        if name == "prime":
            return self.primed(node)
        if name == "diag" and not node.args[1:] and _is_of_one_vector(base):
            return replaced(rebuild(node, self.meaning), _by_entries)
        if name == "exp":
            return rebuild(replaced(node, _with_whole_divisor), self.meaning)
        if (
            name == "partial"
            and len(names := set(base.symbols)) == 1
            and not isinstance(base, Name)
        ):
            return Derivative(node.span, self.meaning(base), tuple(map(self.meaning, names)))
        if name == "matrix":
            return with_runs(rebuild(node, self.meaning))
        return self.power(node) if name == "^" else None

    def pick(self, node: Op) -> Node:
        base, *parts = node.args
        if is_op(base, "mean"):
            return Op(node.span, "E", (self.meaning(base.children[0]),))
        stated = [each for each in parts if isinstance(each, Chain)]
        letters = {plain_letter(p) for each in stated for p in each.parts} & self.notation.indices
        if letters:  # (a_i)_{1 <= i <= n}
            over = Quantifier(node.span, tuple(letters - self.notation.sizes or letters))
            return Reduce(node.span, "array", (over,), (), self.meaning(base))
        free = [plain_letter(part) for part in parts]
        if is_op(base, "[") and free[1:] and set(free) <= set(base.indices):  # [a_ij]_{i,j}
            return Reduce(
                node.span, "array", (Quantifier(node.span, tuple(free)),), (), self.meaning(base)
            )
        is_label = any(
            plain_letter(p) and plain_letter(p) not in self.notation.indices for p in parts
        )
        if is_label or is_op(base, "inner") or any(is_op(part, "times") for part in parts):
            is_harmless = is_op(base, "inner", "matrix") or is_op(parts[0], "times")
            return self.meaning(base) if is_harmless else Op(node.span, "restriction", (base,))
        return replace(node, args=(self.meaning(base), *map(self.subscript, parts)))

    def count(self, of: Name) -> Node:
        """|S|, as a sum of ones."""
        span, typed = of.span, (self.notation.sets | dict(sets_in(walk(self.formula))))[of.name]

        def uncounted(node: Node) -> Node | None:
            """The sum that shows what S holds may itself have |S| in it."""
            inside = args_of(node, "|")
            is_count = (
                inside and isinstance(inside[0], Name) and inside[0].name in self.notation.sets
            )
            return number(1, span) if is_count else None

        example = reduction(self, cast(Reduce, replaced(typed, uncounted)))
        if isinstance(example, Reduce):
            member = relation(symbol("member", span), "in", of)
            return Reduce(span, "sum", (Quantifier(span, ("member",)),), (member,), number(1, span))
        return Op(span, "total", (number(1, span), relation(symbol("member", span), "in", of)))

    def primed(self, node: Op) -> Node:
        base = self.meaning(node.args[0])
        is_transpose = not self.notation.has_transposes and any(
            use_of(each) in self.notation.arrays or self.is_before_a_factor(node)
            for each in symbols_in(base)
        )
        if isinstance(base, Name) and not is_transpose:
            return unprimed(replace(node, args=(base,)))
        return Op(node.span, "T", (base,))

    def is_before_a_factor(self, node: Op) -> bool:
        factors = (f for each in walk(self.formula) for f in args_of(each, "*")[:-1])
        return any(is_op(factor, "prime") for factor in factors)

    def power(self, node: Op) -> Node | None:
        (base, exponent), notation = node.args, self.notation
        if plain_letter(exponent) == "t" and notation.transposes_by_t and plain_letter(base) != "e":
            return self.meaning(Op(node.span, "T", (base,)))
        if not isinstance(base, Name):
            return None
        is_letter = literal(exponent) == 2 and (base.name, False) in notation.values
        if base.name == "e" and not base.subscripts and not is_letter:
            return Op(node.span, "exp", (self.meaning(exponent),))
        shifted = shift_of(exponent)
        is_index = shifted and shifted[0] in notation.raised - self.exponents
        is_count = isinstance(exponent, Number) and base.name in notation.numbered
        if (is_index or is_count) and not base.raised and base.spelling.font != "mathbb":
            subscripts = (exponent, *base.subscripts)
            return self.name(replace(base, span=node.span, subscripts=subscripts, raised=True))
        return None

    def product(self, node: Op) -> Node:
        factors = factors_of(self, list(node.args)) if node.name == "*" else []
        factors = factors or [self.meaning(each) for each in node.args]
        if len(factors) == 2 and is_op(factors[0], "sign") and is_op(factors[1], "max", "pos"):
            return Op(node.span, "scaled", tuple(factors))  # thresholding acts on each entry
        flat = [f for each in factors for f in args_of(each, "chain") or (each,)]
        if flat[1:] and _is_chain_rule(flat):
            return Op(node.span, "chain", tuple(flat))
        return replace(node, args=tuple(factors)) if factors[1:] else factors[0]

    def derivative(self, node: Derivative) -> Node:
        r"""A nabla reaches over one call only: `\nabla f(x)^T y` is `(\nabla f(x))^T y`."""
        body, by = self.meaning(node.body), tuple(map(self.meaning, node.by))
        body = unbracketed(body) if is_op(unbracketed(body), "call") and not by else body
        is_quotient = bool(by) and by[0].span.start > body.span.start
        is_operator = bool(by) and "frac" in node.span.text[:8]
        factors = args_of(body, "*", "cdot", "times") if not is_quotient else ()
        first, *rest = factors or (body,)
        core = unscripted(first)
        is_cut = not is_quotient and (is_op(core, "call") or (isinstance(core, Name) and not by))
        if is_operator or not is_cut:
            cut = next((k for k, f in enumerate(factors) if k and has_derivative(f)), 0)
            inner = replace(body, args=factors[:cut]) if cut > 1 else first if cut else body  # type: ignore[call-arg]
            own = replace(node, body=inner, by=by)
            return Op(node.span, "*", (own, *factors[cut:])) if cut else own
        span = (
            replace(node.span, end=core.span.end) if core.span.end > node.span.start else node.span
        )
        inner = replace(node, span=span, body=core, by=by)
        if not by and is_op(core, "call"):
            inner = Op(span, "gradient", (core, number(node.order, span)))
        found = under_scripts(first, inner)
        return Op(node.span, "*", (found, *rest)) if rest else found


def _with_whole_divisor(node: Node) -> Node | None:
    """In an exponent, a/2σ² is a/(2σ²)."""
    *front, last = args_of(node, "*") or (node,)
    above, *below = (args_of(front[-1], "/") if front else ()) or (node,)
    if not (below and isinstance(below[0], Number) and above.symbols and is_op(last, "^")):
        return None
    whole = op("/", above, op("*", below[0], last))
    return (
        Op(node.span, "*", (*front[:-1], whole)) if below[0].span.end == last.span.start else None
    )


def _is_chain_rule(factors: Sequence[Node]) -> bool:
    """Whether each derivative is by what the next differentiates, in one order or the other."""
    own = [each for f in factors if isinstance(each := unbracketed(f), Derivative)]
    if len(own) < len(factors):
        return False
    return any(all(a.by == (b.body,) for a, b in pairwise(order)) for order in (own, own[::-1]))
