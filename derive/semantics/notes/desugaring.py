"""Tell calls from products and indices from labels, and give custom notation its own operators.

It adds these to the operators of the parser: call and inverse (head, *arguments); slope and
gradient (call, order); chain (the factors of a chain rule); indicator (*conditions); and those
of `probabilities`. A `total` is left with (body, *variables), each perhaps as `x in D`, and an
`Optimum` with a row of its variables under it, and then its constraints.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import cast

from derive.semantics import conventions
from derive.semantics.notes import probabilities
from derive.semantics.notes.dots import with_runs
from derive.semantics.notes.notation import Notation, square_root, use_of, values_of
from derive.semantics.notes.trees import (
    bare,
    has_derivative,
    has_op,
    is_zero,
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
    with_blank,
)
from derive.semantics.passages.statements import listed_items
from derive.semantics.patterns.declarations import declarations_in, unprimed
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
    Quantifier,
    Reduce,
    args_of,
    is_op,
    names_in,
    plain_letter,
    rebuild,
    walk,
)
from derive.syntax.operators import binders_of

INDICATORS = ("I", "Ind", "delta", "chi")


def desugared(node: Node, notation: Notation) -> Node:
    found = _Desugarer(node, notation).meaning(node)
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


def _with_longer_sums(node: Node, outside: set[str], notation: Notation) -> Node | None:
    stray = (set(node.indices) - outside) & notation.indices if is_op(node, "+") else None
    return with_longer_sums(node, stray, []) if stray else None


class _Desugarer:
    def __init__(self, formula: Node, notation: Notation) -> None:
        self.formula, self.notation, self.values = formula, notation, values_of(formula)
        powers = (args_of(each, "^") for each in walk(formula) if is_op(each, "^"))
        shifts = (shift_of(power[1]) for power in powers if not isinstance(power[0], Name))
        self.exponents = {each[0] for each in shifts if each}

    def meaning(self, node: Node) -> Node:
        if isinstance(node, Name):
            return self.name(node)
        if isinstance(node, Derivative):
            return self.derivative(node)
        if isinstance(node, Reduce):
            return self.reduction(node)
        if isinstance(node, Optimum):
            return self.optimum(node)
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
        return _primed_letter(part) or (part if plain_letter(part) else self.meaning(part))

    def labels(self, parts: Sequence[Node], name: Name, is_head: bool) -> list[Node]:
        """The subscripts that are part of the name. A function's may be its parameters."""
        notation = self.notation

        def is_label(part: Node) -> bool:
            if not isinstance(part, Name) or part.subscripts:
                return is_head and isinstance(part, Number)
            is_parameter = is_head and (part.name, False) in notation.values
            is_index = part.name in notation.indices or part.name in notation.sizes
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
        if name == "||":
            return replace(node, args=(self.meaning(base), *node.args[1:]))
        if name == "total":
            return self.total(node)
        if name == "prime":
            return self.primed(node)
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
            return probabilities.expectation(self.meaning(args_of(base, "mean")[0]), (), node.span)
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
        example, span = self.reduction(self.notation.sets[of.name]), of.span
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
        factors = self.factors(list(node.args)) if node.name == "*" else []
        factors = factors or [self.meaning(each) for each in node.args]
        if len(factors) == 2 and is_op(factors[0], "sign") and is_op(factors[1], "max", "pos"):
            return Op(node.span, "odot", tuple(factors))  # thresholding acts on each entry
        flat = [f for each in factors for f in args_of(each, "chain") or (each,)]
        if flat[1:] and _is_chain_rule(flat):
            return Op(node.span, "chain", tuple(flat))
        return replace(node, args=tuple(factors)) if factors[1:] else factors[0]

    def factors(self, rest: list[Node]) -> list[Node]:
        found: list[Node] = []
        while rest:
            first = rest.pop(0)
            head, bracket = unscripted(first), unscripted(rest[0]) if rest else first
            inside = args_of(bracket, "(", "[", "{") if rest else ()
            is_sign = is_op(head, "ones") or literal(head) == 1
            is_sign |= isinstance(head, Name) and head.name in INDICATORS
            if is_sign and inside and all(isinstance(each, Chain) for each in inside):
                continue
            if len(inside) == 1 and (slope := self.slope_at(first, inside[0], bracket)):
                found.append(self.with_scripts(rest.pop(0), slope))
                continue
            if isinstance(head, Name) and isinstance(bracket, Op) and inside:
                whole = self.call(first, head, _without_data_sets(bracket), rest[0])
                if whole:
                    found.append(self.with_scripts(rest.pop(0), whole))
                    continue
            if isinstance(first, Name) and rest and probabilities.is_operator(first):
                body = self.product(Op(rest[0].span.to(rest[-1].span), "*", tuple(rest)))
                return [*found, probabilities.moment(first, [body], self.meaning)]
            is_ones = found and literal(first) == 1 and isinstance(first, Number)
            found.append(Op(first.span, "ones") if is_ones else self.meaning(first))
        return found

    def slope_at(self, first: Node, point: Node, bracket: Node) -> Node | None:
        """∂f/∂x_i (a); and ∂f(x) or ∂|·|(x), as the derivative that it is almost everywhere."""
        if (
            isinstance(first, Derivative)
            and isinstance(first.body, Name)
            and isinstance(point, Name)
        ):
            by = self.meaning(first.by[0]) if first.by else None
            if not isinstance(by, Name) or use_of(first.body) not in self.notation.functions:
                return None
            own = replace(first, body=op("call", first.body, bare(by)), by=(by,))
            span = first.span.to(bracket.span)
            return Op(span, "at", (own, relation(bare(by), "=", self.meaning(point))))
        if len(args_of(first, "partial")) != 1:
            return None
        of, span, point = (
            unbracketed(first.children[0]),
            first.span.to(bracket.span),
            self.meaning(point),
        )
        if isinstance(of, Name):
            call = Op(span, "call", (self.name(of, is_head=True), point))
            return Op(span, "gradient", (call, number(1, span)))
        return Derivative(span, with_blank(of, point), (point,)) if has_op([of], "blank") else None

    def with_scripts(self, scripted: Node, core: Node) -> Node:
        """The scripts of `scripted`, on a `core` that has its meaning already."""
        if scripted is unscripted(scripted):
            return core
        stand_in = Op(core.span, "ones")
        whole = self.meaning(under_scripts(scripted, stand_in))
        return replaced(whole, lambda each: core if each is stand_in else None)

    def call(self, scripted: Node, head: Name, bracket: Op, typed: Node) -> Node | None:
        """None if the two are factors. `typed` is the bracket with its scripts."""
        span = head.span.to(bracket.span)
        is_value = use_of(head) in self.values or use_of(head) in self.notation.values
        if moment := probabilities.moment_of(head, bracket, is_value, self.meaning):
            return self.with_scripts(scripted, moment)
        if entry := self.entry(head, bracket):
            return self.with_scripts(scripted, entry)
        if not self.is_function(scripted, head, bracket, typed):
            return None
        if known := probabilities.density_of(head, bracket, self.meaning):
            return self.with_scripts(scripted, known)
        arguments = tuple(map(self.meaning, bracket.args))
        if head.name in self.notation.of_squares:  # L(μ, σ²) is a function of σ
            arguments = tuple(square_root(each) or each for each in arguments)
        if head.name == "prod" and has_derivative(*arguments):
            return Op(span, "chain", arguments)
        exponent = args_of(scripted, "^")[1:]
        if exponent and isinstance(raised := self.power(scripted), Name):  # type: ignore[arg-type]
            return Op(span, "call", (raised, *arguments))
        call = Op(span, "call", (self.name(head, is_head=True), *arguments))
        primes = sum(is_op(each, "prime") for each in walk(scripted))
        if primes and not arguments[1:]:
            return Op(span, "slope", (call, number(primes, span)))
        if exponent and literal(exponent[0]) == -1 and not head.name[:1].isupper():
            return replace(call, name="inverse")
        return self.with_scripts(scripted, call)

    def entry(self, head: Name, bracket: Op) -> Node | None:
        """x(i) and A[i, j], of a symbol that is no function."""
        are_indices = all(plain_letter(each) in self.notation.bound for each in bracket.args)
        letters = {plain_letter(each) for each in bracket.args} - conventions.INDICES
        are_indices = are_indices and not any((x, False) in self.notation.arrays for x in letters)
        if not (are_indices and use_of(head) in self.notation.values) or bracket.name == "{":
            return None
        if probabilities.is_density(head):
            return None
        span = head.span.to(bracket.span)
        return self.name(replace(head, span=span, subscripts=head.subscripts + bracket.args))

    def is_function(self, scripted: Node, head: Name, bracket: Op, typed: Node) -> bool:
        notation, use, first = self.notation, use_of(head), bracket.args[0]
        first = unbracketed(first) if is_op(unbracketed(first), "+") else first
        is_word = head.spelling.font == "mathrm" or len(head.spelling.letter) > 7
        is_unused = use not in notation.values
        if bracket.name != "(":
            return is_unused and (is_word or probabilities.is_density(head))
        if bracket.args[1:] or isinstance(first, Chain):
            return not is_op(scripted, "T") and not any(is_op(a, "...") for a in bracket.args[:1])
        is_usual = is_word or head.spelling.letter in conventions.FUNCTIONS
        is_usual = is_usual or use == (conventions.THRESHOLD, True)
        if is_op(scripted, "T"):
            return is_unused and (is_usual or use in notation.functions)
        is_lone = isinstance(unscripted(first), Name) and not is_op(first, "T")
        is_defined = isinstance(self.formula, Chain) and self.formula.parts[0].children == (
            head,
            bracket,
        )
        if use in self.values and not (is_defined and is_lone):
            return is_lone and typed is bracket and use in notation.functions
        if use in notation.functions:
            return is_unused or not is_op(first, "+") or (is_usual and head not in names_in(first))
        return is_unused and (is_usual or not is_op(first, "+", "neg", "/"))

    def derivative(self, node: Derivative) -> Node:
        r"""A nabla reaches over one call only: `\nabla f(x)^T y` is `(\nabla f(x))^T y`."""
        body, by = self.meaning(node.body), tuple(map(self.meaning, node.by))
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

    def reduction(self, node: Reduce) -> Node:
        found = rebuild(node, self.meaning)
        if is_op(found.body, "row"):  # each row of a matrix with dots
            return replace(found, body=with_runs(op("matrix", found.body)))
        letters = [letter for each in node.over for letter in each.letters]
        if node.name == "sum" and node.over and node.over[0].span == node.body.span:
            elsewhere = replaced(self.formula, lambda n: number(0, n.span) if n is node else None)
            own = [x for x in found.body.indices if x not in (*elsewhere.indices, *letters)]
            more = (Quantifier(node.span, (x,)) for x in own if x in self.notation.indices)
            return replace(found, over=(*found.over, *more))
        values = {name.name for name in symbols_in(found.body) if not name.subscripts}
        values |= {name.name for name in symbols_in(found.body) if name.name in letters}
        has_range = any(each.last for each in node.over)
        is_over_values = letters and set(letters) <= values - set(found.body.indices)
        is_over_values = is_over_values and not (has_range or set(letters) & conventions.INDICES)
        if (
            not is_over_values
            or node.name != "sum"
            or any(t.ops != ("in",) for t in node.conditions)
        ):
            return found
        variables: list[Node] = [symbol(letter, node.span) for letter in letters]
        for test in node.conditions[:1]:
            variables = [relation(each, "in", test.parts[1]) for each in variables]
        return Op(node.span, "total", (found.body, *variables))

    def total(self, node: Op) -> Node:
        """A sum over a primed index, or over the values of symbols."""
        body, listed, *last = node.args
        body, items = self.meaning(body), listed_items(listed.children)
        lettered = [replaced(item, _primed_letter) for item in items]
        binders = binders_of(lettered, last[0] if last else None, body)
        if binders and {x for each in binders[0] for x in each.letters} <= set(body.indices):
            return Reduce(node.span, "sum", *binders, body)
        whole = (bare(symbols_in(each)[0]) if isinstance(each, Reduce) else each for each in items)
        return Op(node.span, "total", (body, *map(self.meaning, whole)))

    def optimum(self, node: Optimum) -> Node:
        body, items = self.meaning(node.body), listed_items(_apart(node.under))
        if inside := args_of(unbracketed(body), "setof"):
            body, items = inside[0], [*items, *inside[1:]]
        items = [self.meaning(each) for each in items if not isinstance(each, Quantifier)]
        lone = [bare(symbols_in(e)[0]) if isinstance(e, Reduce) else e for e in items]
        variables = [each for each in lone if isinstance(each, Name)]
        tests = [each for each in items if isinstance(each, Chain)]
        for test in tests[: len(node.under)] or _bounds_of_variables(tests):
            sides = test.parts[1:2] if test.ops[1:] else test.parts[: 1 + is_zero(test.parts[0])]
            new = [each for each in sides if isinstance(each, Name)]
            whole = {each.name for each in variables if each.indices or not each.subscripts}
            variables += [each for each in new if each.name not in whole and each not in variables]
        if not variables and tests and node.under:  # as under sup over ‖x‖ <= 1
            variables = [bare(each) for each in symbols_in(tests[0].parts[0])[:1]] * (
                len({n.name for n in tests[0].symbols}) == 1
            )
        constraints = [each for test in tests for each in _as_constraints(test)]
        under = (Op(node.span, "row", tuple(variables)), *constraints)
        return replace(node, body=body, under=under)


def _bounds_of_variables(tests: Sequence[Chain]) -> list[Chain]:
    """With nothing under the word, in inf {f(x) : x in X}, if each test names one variable."""
    return list(tests) if all(isinstance(each.parts[0], Name) for each in tests) else []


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


def _apart(under: Sequence[Node]) -> list[Node]:
    """Letters side by side are a list, but a product in a constraint is not."""
    return [each for item in under for each in args_of(item, "cdot") or (item,)]


def _as_constraints(test: Chain) -> list[Chain]:
    declared = declarations_in(test)
    if not declared or any(each.whole for each in declared):
        return [test]
    return [bound for each in declared for bound in (*each.inequalities, *each.cone)]


def _primed_letter(node: Node) -> Name | None:
    """j' as an index."""
    letter = plain_letter(args_of(node, "prime")[0]) if is_op(node, "prime") else ""
    return symbol(letter + "'", node.span) if letter else None


def _is_chain_rule(factors: Sequence[Node]) -> bool:
    """Whether each derivative is by what the next differentiates, in one order or the other."""
    own = [each for f in factors if isinstance(each := unbracketed(f), Derivative)]
    if len(own) < len(factors):
        return False
    return any(all(a.by == (b.body,) for a, b in pairwise(order)) for order in (own, own[::-1]))


def _without_data_sets(bracket: Op) -> Op:
    r"""`L(w; \{x_n, y_n\}_{n=1}^N)` is `L(w)`, and a family of parameters is its symbol."""

    def is_family(part: Node) -> bool:
        picks = (args_of(each, "pick") for each in (part, *args_of(part, "^")[:1]))
        return any(is_op(p[0], "{") and isinstance(p[1], Chain) for p in picks if p)

    arguments: list[Node] = []
    for k, part in enumerate(bracket.args):
        if is_family(part):
            arguments += [] if k else dict.fromkeys(map(bare, symbols_in(unscripted(part))))
        elif isinstance(part, Reduce) and part.name == "array" and isinstance(part.body, Name):
            arguments.append(bare(part.body))
        else:
            arguments.append(part)
    return replace(bracket, args=tuple(arguments))
