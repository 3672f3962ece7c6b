"""Give each name of a formula its definition, and put functions' bodies in the place of calls.

A defined symbol stays a symbol, so that a derivative can be taken by it. What is left of the
calls is those of functions that are known only by name, and `at` (body, *equations).
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from derive import limits
from derive.errors import LimitError
from derive.problem import Spelling
from derive.semantics.notes import conventional, differentials, slopes
from derive.semantics.notes.context import Context, Defined, Definitions
from derive.semantics.notes.probability.events import Joint, with_events
from derive.semantics.notes.trees import (
    bare,
    number,
    op,
    relation,
    respelled,
    shift_of,
    symbol,
    symbols_in,
    unbracketed,
    with_letters,
)
from derive.semantics.patterns.definitions import Definition
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Number,
    Op,
    Optimum,
    args_of,
    index_letters,
    is_op,
    names_in,
    plain_letter,
    rebuild,
    walk,
)


class Expander:
    """`definitions` holds each one that was used, expanded; `used` has them as they were typed."""

    def __init__(
        self, context: Context, offered: Definitions, renames: Mapping[str, Spelling]
    ) -> None:
        self.context, self.notation = context, context.notation
        self.offered, self.renames = offered, renames
        self.joints: dict[str, Joint] = {}
        self.definitions: dict[Defined, Definition] = {}
        self.used: dict[Defined, None] = {}
        self.open: list[Defined] = []
        self.memo: dict[int, tuple[Node, Node]] = {}
        self.points = 0

    def expanded(self, node: Node) -> Node:
        """Parts that were expanded before come out as the same objects."""
        if id(node) not in self.memo:
            if len(self.memo) > limits.CHECKED_NODES:
                raise LimitError("with its definitions it is too long to check", node.span)
            self.memo[id(node)] = node, self.meaning(node)
        return self.memo[id(node)][1]

    def meaning(self, node: Node) -> Node:
        if isinstance(node, Name):
            return self.name(node)
        if isinstance(node, Derivative):
            return slopes.derivative(self, node)
        if isinstance(node, Chain) and node.ops[-1] in ("in", "notin"):
            return replace(node, parts=(*map(self.renamed, node.parts[:-1]), node.parts[-1]))
        if not isinstance(node, Op):
            return rebuild(node, self.expanded)
        if node.name == "call":
            return self.call(node)
        if node.name == "P":
            return self.probability(node)
        if node.name == "differential":
            return differentials.expanded(node, self)
        if node.name in ("slope", "gradient"):
            return slopes.slope(self, node)
        if node.name == "inverse":
            point = self.point(node)
            body = self.expanded(replace(node, name="call", args=(node.args[0], point)))
            return replace(node, args=(body, point, self.expanded(node.args[1])))
        kept = (
            1
            if node.name in ("pick", "||")
            else (len(node.args) if node.name not in ("like", "restriction") else 0)
        )
        own = tuple(map(self.expanded, node.args[:kept]))
        return (
            node
            if all(a is b for a, b in zip(own, node.args, strict=False))
            else Op(node.span, node.name, own + node.args[kept:])
        )

    def renamed(self, node: Node) -> Node:
        if isinstance(node, Name) and node.name in self.renames:
            return replace(node, spelling=self.renames[node.name])
        return node

    def point(self, near: Node) -> Name:
        """A new symbol, for the argument of a function."""
        self.points += 1
        return symbol(f"point {self.points}", near.span)

    def is_fixed(self, subscript: Node) -> bool:
        shifted = shift_of(subscript)
        return not shifted or not (shifted[0] in self.notation.indices or "'" in shifted[0])

    def candidates(self, use: Name, is_call: bool = False) -> list[Defined]:
        """The definitions that fit its subscripts, the best first."""

        def distance(each: Defined) -> int:
            own = each.head.subscripts
            fixed = [k for k, part in enumerate(own) if self.is_fixed(part)]
            fixed = [k for k in fixed if not self.is_parameter(own[k], each)]
            if is_op(each.left, "P") or any(
                use.subscripts[k : k + 1] != own[k : k + 1] for k in fixed
            ):
                return 9
            is_alike = (len(own), each.head.raised) == (len(use.subscripts), use.raised)
            if each.parameters and not is_call and not use.subscripts:
                return 1
            if is_call and not is_alike and (each in self.open or not each.parameters):
                return 9
            if is_call and not is_alike and any(n.name == use.name for n in each.body.symbols):
                return 9  # f is made of the f_i
            return 2 - is_alike - bool(fixed and is_alike)

        ranked = [(distance(each), each) for each in self.offered.get(use.name, ())[:-9:-1]]
        return [each for far, each in sorted(ranked, key=lambda pair: pair[0]) if far < 9]

    def is_parameter(self, subscript: Node, of: Defined) -> bool:
        """The θ of h_θ(x)."""
        return bool(of.parameters) and isinstance(subscript, Name) and self.is_fixed(subscript)

    def name(self, use: Name) -> Node:
        renamed = self.renamed(use)
        assert isinstance(renamed, Name)
        renamed = self.labelled(renamed)
        found = self.candidates(renamed) if self.offered.get(renamed.name) else ()
        if not found:
            return conventional.constant(renamed, self.notation) or renamed
        return self.reference(renamed, found[0])

    def labelled(self, use: Name) -> Name:
        """Where C is made of C_0, that is another symbol and no entry of it."""
        if not use.subscripts or use.indices:
            return use
        whole = (each for each in self.offered.get(use.name, ()) if not each.head.subscripts)
        if not any(use in each.body.symbols for each in whole):
            return use
        label = "".join(part.span.text for part in use.subscripts)
        return respelled(bare(use), label=use.spelling.label + label)

    def reference(self, use: Name, defined: Defined) -> Node:
        """Its fixed subscripts become a label, and it gains its body's free indices."""
        self.used[defined] = None
        head, use = self.without_fixed(defined.head, defined), self.without_fixed(use, defined)
        if defined in self.open:
            return use
        self.open.append(defined)
        try:
            body = self.aligned(head, defined.body)
            head = replace(head, subscripts=tuple(map(_unshifted, head.subscripts)))
            is_lifted = use.raised and not head.subscripts and use.subscripts[1:] == ()
            if is_lifted and (lifted := conventional.for_sample(body, use, self.notation)):
                return self.expanded(lifted)
            if any(isinstance(e, Derivative) and e.by for e in walk(body)) and not _is_shifted(
                defined.head
            ):
                return self.expanded(Definition(head, (), body).applied(use, ()))
            if defined not in self.definitions:
                body = self.expanded(body)
                own = (
                    set(map(plain_letter, head.subscripts))
                    | self.notation.sizes - self.notation.bound
                )
                free = [x for x in body.indices if x in self.notation.indices and x not in own]
                free = [x for x in free if x not in self.notation.sizes or x in index_letters(body)]
                more = tuple(symbol(letter, head.span) for letter in free)
                head = replace(head, subscripts=head.subscripts + more)
                self.definitions[defined] = Definition(head, more, body)
        finally:
            self.open.pop()
        ambient = self.definitions[defined].parameters
        is_whole = len(use.subscripts) + len(ambient) == len(
            self.definitions[defined].head.subscripts
        )
        return replace(use, subscripts=use.subscripts + ambient) if ambient and is_whole else use

    def without_fixed(self, name: Name, defined: Defined) -> Name:
        own = defined.head.subscripts
        fixed = [k for k, part in enumerate(own) if self.is_fixed(part)]
        labels = [own[k] for k in fixed if not self.is_parameter(own[k], defined)]
        if not fixed:
            return name
        label = "".join(
            str(getattr(part, "value", None) or getattr(part, "name", 0)) for part in labels
        )
        kept = tuple(part for k, part in enumerate(name.subscripts) if k not in fixed)
        name = respelled(
            name, label=name.spelling.label + label + ("f" if len(fixed) > len(labels) else "")
        )
        return replace(name, subscripts=kept, raised=name.raised and 0 not in fixed)

    def aligned(self, head: Name, body: Node) -> Node:
        """The body of x_{t+1}, as that of x_t."""
        shifts = (each for each in map(shift_of, head.subscripts) if each and each[1])
        span = head.span
        return with_letters(
            body, {x: op("+", symbol(x, span), number(-k, span)) for x, k in shifts}
        )

    def call(self, node: Op) -> Node:
        head, *typed = node.args
        assert isinstance(head, Name)
        found = [each for each in self.candidates(head, is_call=True) if each not in self.open]
        defined = next((d for d in found if len(d.parameters) == len(typed)), None)
        if not found or (not defined and not self.pairs(found[0], typed, head)[1]):
            return self.unknown(node, head, typed)
        defined = defined or found[0]
        pairs, _ = self.pairs(defined, typed, head)
        use = self.reference(head, defined)
        changed = [(p, new) for p, a in pairs if unbracketed(new := self.expanded(a)) != p]
        if not changed:
            return use
        known = self.definitions.get(defined)
        if known and not self.depends_on(known, [parameter for parameter, _ in changed]):
            return self.unknown(node, head, typed)  # as H(X) = -Σ p log p says nothing of H(Y)
        if not isinstance(use, Name) or known is None or self.needs_binding(known, changed):
            return Op(node.span, "at", (use, *(relation(p, "=", a) for p, a in changed)))
        parameters, arguments = zip(*changed, strict=True)
        own = known.head.subscripts[: len(known.head.subscripts) - len(known.parameters)]
        function = Definition(replace(known.head, subscripts=own), parameters, known.body)
        typed_head = self.without_fixed(head, defined)
        return function.applied(typed_head, arguments)

    def pairs(
        self, defined: Defined, typed: Sequence[Node], head: Name
    ) -> tuple[list[tuple[Name, Node]], bool]:
        """Each parameter with its argument, and whether the call fits this definition."""
        beneath = zip(defined.head.subscripts, head.subscripts, strict=False)
        found = [
            (p, a) for p, a in beneath if isinstance(p, Name) and self.is_parameter(p, defined)
        ]
        if len(defined.parameters) == len(typed):
            return [*found, *zip(defined.parameters, typed, strict=True)], True
        inside = [*defined.parameters, *map(bare, symbols_in(defined.body))]
        known = {name.spelling.letter: name for name in inside[::-1]}
        if len(known) == 1 == len(typed):
            return [*found, (inside[0], typed[0])], True
        lone = [each for each in typed if isinstance(each, Name)]
        own = [(known[a.spelling.letter], a) for a in lone if a.spelling.letter in known]
        found += [(p, a) for p, a in own if p.name != a.name and a.name not in map(_name, inside)]
        return found, len(lone) == len(typed) or is_op(defined.body, "call")

    def depends_on(self, known: Definition, parameters: Sequence[Name]) -> bool:
        """Whether its body has one of them, or is a constant."""
        inside = {name.name for name in names_in(known.body, *self.bodies_behind(known.body))}
        return not inside or any(each.name in inside for each in parameters)

    def needs_binding(self, known: Definition, changed: Sequence[tuple[Name, Node]]) -> bool:
        """Whether a parameter is differentiated by, or reached through another definition."""
        pinned = [by for each in walk(known.body) for by in getattr(each, "by", ())]
        pinned += [each.under[0] for each in walk(known.body) if isinstance(each, Optimum)]
        pinned += [part for each in walk(known.body) for part in args_of(each, "total")[1:]]
        pinned += [e.children[0] for each in walk(known.body) for e in args_of(each, "at")[1:]]
        hidden = {name.name for name in names_in(*pinned, *self.bodies_behind(known.body))}
        return any(parameter.name in hidden for parameter, _ in changed)

    def bodies_behind(self, *nodes: Node) -> list[Node]:
        """Of the definitions that the nodes use, directly or not."""
        return [each.body for each in self.reached(*nodes)]

    def reached(self, *nodes: Node) -> list[Definition]:
        rest, found, pending = list(self.definitions.values()), [], list(nodes)
        for node in pending:
            names = {name.name for name in names_in(node)}
            found += (new := [each for each in rest if each.head.name in names])
            rest = [each for each in rest if each.head.name not in names]
            pending += [each.body for each in new]
        return found

    def unknown(self, node: Op, head: Name, typed: Sequence[Node]) -> Node:
        """A function's fixed subscripts are arguments too."""
        usual = conventional.function(node, self.point)
        if usual:
            return self.expanded(usual)
        indices = tuple(
            part for part in head.subscripts if not self.is_fixed(part) or isinstance(part, Number)
        )
        arguments = (*typed, *(part for part in head.subscripts if part not in indices))
        head = replace(head, subscripts=indices, raised=head.raised and bool(indices))
        return replace(
            node,
            args=(
                respelled(head, suffix=head.spelling.suffix + "call"),
                *map(self.expanded, arguments),
            ),
        )

    def probability(self, node: Op) -> Node:
        head = node.args[0]
        assert isinstance(head, Name)
        known = [each for each in self.offered.get(head.name, ())[::-1] if each not in self.open]
        found = with_events(node, [each for each in known if is_op(each.left, "P")])
        if found is None:
            joint = self.joints.get(head.name)
            return self.expanded(joint.probability(node)) if joint else node
        body, used = found
        self.used |= dict.fromkeys(used)
        self.open += used
        try:
            return self.expanded(body)
        finally:
            del self.open[-len(used) :]


def _name(name: Name) -> str:
    return name.name


def _is_shifted(head: Name) -> bool:
    return any(shifted and shifted[1] for shifted in map(shift_of, head.subscripts))


def _unshifted(subscript: Node) -> Node:
    shifted = shift_of(subscript)
    return symbol(shifted[0], subscript.span) if shifted else subscript
