"""Put what notes define in its place: functions, shorthands, and both under a derivative."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from sympy import Expr

from derive.checking.optimisation.habits import SHRINKING
from derive.checking.optimisation.reading.calls import FEATURE_MAPS, KERNELS, Expander
from derive.errors import InputError
from derive.problem import Spelling
from derive.semantics.patterns.definitions import Definition
from derive.syntax.nodes import (
    Derivative,
    Name,
    Node,
    Op,
    Unreadable,
    args_of,
    is_op,
    names_in,
    plain_letter,
    rebuild,
    walk,
)


@dataclass(frozen=True)
class Known(Node):
    """A number whose meaning is settled already."""

    value: Expr


@dataclass
class NotesExpander(Expander):
    """An Op "at" (expression, symbol, value) is a derivative by a symbol that has a value."""

    called: Mapping[str, Node] = field(default_factory=dict)  # functions known by name, as typed
    variables: Collection[str] = ()  # by which a bare nabla differentiates
    by_sample: bool = False  # a bare z of that kind is the vector of all z_i
    withheld: frozenset[str] = frozenset()
    inputs: frozenset[str] = frozenset("xy")  # a model y = f(x) does not define the data y

    def expand(self, node: Node, depth: int = 0) -> Node:
        if isinstance(node, Unreadable):
            raise node.error
        if isinstance(node, Derivative):
            return self.derivative(node, depth)
        if not isinstance(node, Name):
            return super().expand(node, depth)
        known = self.definitions.get(node.name)
        if node.name in self.withheld or node.name in self.inputs:
            return node
        if known is None:
            is_call = node.name in self.called and not node.subscripts
            return self.called[node.name] if is_call else node
        if (
            (node.subscripts or self.by_sample)
            and not known.head.subscripts
            and self.is_of_sample(known)
        ):
            index = Name(node.span, Spelling("i"))
            head = replace(known.head, subscripts=(index,))
            known = replace(known, head=head, body=self.of_sample(known.body, index))
            return self.defined(known, node, (), depth)
        return super().expand(node, depth)

    def is_of_sample(self, known: Definition, depth: int = 0) -> bool:
        """Whether it speaks of a typical x, as z = w^T x + b does. Then z_i is z at x_i."""
        names = [] if known.parameters or depth > 5 else names_in(known.body)
        inner = (self.definitions.get(name.name) for name in names if not name.subscripts)
        is_own = any(name.name == "x" and not name.subscripts for name in names)
        is_own = is_own and not any(name.name[0].isupper() or name.raised for name in names)
        return is_own or any(self.is_of_sample(each, depth + 1) for each in inner if each)

    def of_sample(self, node: Node, index: Name) -> Node:
        if not isinstance(node, Name):
            return rebuild(node, lambda child: self.of_sample(child, index))
        known = self.definitions.get(node.name)
        if node.name in self.inputs or (known and self.is_of_sample(known)):
            return replace(node, subscripts=(index, *node.subscripts), raised=True)
        return node

    def defined(
        self, known: Definition, head: Name, arguments: tuple[Node, ...], depth: int
    ) -> Node:
        if isinstance(known.body, Unreadable):
            message = (
                f"{head.name} is defined on line {known.head.span.line}, which is not understood"
            )
            raise InputError(message, head.span)
        return super().defined(known, head, arguments, depth)

    def factors(self, left: list[Node], depth: int) -> list[Node]:
        for k in range(len(left) - 1):
            if is_op(left[k + 1], "(", "[", "{", "T", "^") and _is_statistic(left[k]):
                raise InputError("expectations and variances are not supported", left[k].span)
            if primed := self.primed_call(left[k], left[k + 1]):
                return self.factors([*left[:k], primed, *left[k + 2 :]], depth)
            if self.is_solution(left[k], args_of(left[k + 1], "(")):
                return self.factors([*left[: k + 1], *left[k + 2 :]], depth)
        return super().factors(left, depth)

    def is_solution(self, head: Node, arguments: tuple[Node, ...]) -> bool:
        """As the x(lambda) that minimises the Lagrangian."""
        if not isinstance(head, Name) or head.name in self.definitions or not arguments:
            return False
        names = (replace(head.spelling, mark="").name, *map(plain_letter, map(_plain, arguments)))
        return all(name in self.variables for name in names)

    def primed_call(self, head: Node, bracket: Node) -> Node | None:
        """g'(u) is the derivative of g, at u."""
        order, inside = 0, args_of(bracket, "(")
        while is_op(head, "prime"):
            (head,), order = args_of(head, "prime"), order + 1
        if not (order and isinstance(head, Name) and len(inside) == 1):
            return None
        known = self.definitions.get(head.name)
        if not (known.parameters if known else self.is_call(head, inside)):
            return None
        call = Op(head.span.to(bracket.span), "*", (head, bracket))
        return Derivative(call.span, call, inside * order)

    def call(self, head: Name, typed: tuple[Node, ...], depth: int) -> Node:
        known, letter = self.definitions.get(head.name), head.spelling.letter
        names = [each for each in typed if isinstance(each, Name)]
        if len(names) == len(typed) and not head.subscripts:
            if letter in KERNELS and len(typed) == 2:
                self.kernel = letter
                return Op(head.span, "inner", tuple(self.mapped(each, "phi") for each in typed))
            if letter in FEATURE_MAPS and len(typed) == 1 and names[0].name[0] in "xzXuv":
                return self.mapped(typed[0], letter)
        if head.name in self.withheld:
            return head
        if known and len(head.subscripts) <= len(known.head.subscripts) + 2 * bool(
            known.head.subscripts or not known.parameters
        ):
            own = {parameter.name for parameter in known.parameters}
            as_defined = len(names) == len(typed) and (
                len(own) != len(typed) or (len(own) > 1 and {n.name for n in names} == own)
            )
            if isinstance(known.body, Known) and len(known.parameters) == len(typed):
                return self.known_at(known, typed, depth)
            if as_defined or len(known.parameters) == len(typed):
                return self.defined(known, head, () if as_defined else typed, depth)
            raise InputError(f"{head.name} is defined with other arguments", head.span)
        if head.name == "sigma" and len(typed) == 1:
            return super().call(head, typed, depth)
        if letter in SHRINKING and len(typed) == 2 and "_" in head.span.text:
            return self.expand(_soft_threshold(head, *typed), depth)
        arguments = (self.expand(a, depth) for each in typed for a in self.parameters(each))
        return Op(head.span, "call", (replace(head, subscripts=()), *arguments, *head.subscripts))

    def known_at(self, known: Definition, typed: tuple[Node, ...], depth: int) -> Node:
        """A Lagrangian with formulas in the place of some of its variables."""
        node = known.body
        for parameter, argument in zip(known.parameters, typed, strict=True):
            if not isinstance(value := self.expand(argument, depth), Name):
                node = Op(argument.span, "at", (node, parameter, value))
        return node

    def derivative(self, node: Derivative, depth: int) -> Node:
        by = tuple(map(_bare, node.by or self.natural_variable(node.body))) * node.order
        first, *rest = by
        if rest:
            inner = Derivative(node.span, node.body, (first,))
            return self.derivative(Derivative(node.span, inner, tuple(rest)), depth)
        body, inputs, withheld = node.body, self.inputs, self.withheld
        subject = _bare(body)
        self.inputs -= {subject.name} if isinstance(subject, Name) else set()
        if isinstance(first, Name):
            target, value = first, self.expand(first, depth)
            self.withheld |= {first.name}
        else:
            target, value = (
                Name(first.span, Spelling("u", label=f"at{depth}")),
                self.expand(first, depth),
            )
            body = _replaced(body, first, target)
            if (
                {n.name for n in names_in(body)}
                & {n.name for n in names_in(first)}
                & {*self.variables}
            ):
                raise InputError("a derivative by this expression is not supported", first.span)
        body = self.expand(body, depth)
        self.inputs, self.withheld = inputs, withheld
        mentioned = any(name.name == target.name for name in names_in(body))
        is_settled = not names_in(body) or any(isinstance(each, Known) for each in walk(body))
        if not mentioned and not is_settled:
            what = node.body.span.text[:40]
            raise InputError(f"nothing says how {what} depends on {first.span.text}", node.span)
        result = Derivative(node.span, body, (target,))
        return result if value == target else Op(node.span, "at", (result, target, value))

    def natural_variable(self, body: Node) -> tuple[Node, ...]:
        """The x of a bare nabla: the argument that is typed, or the only one there can be."""
        head, *rest = args_of(body, "*") or (body,)
        typed = args_of(rest[0], "(") if rest else ()
        known = self.definitions.get(head.name) if isinstance(head, Name) else None
        for choices in (typed, known.parameters if known else ()):
            among = [c for c in choices if isinstance(c, Name) and c.name in self.variables]
            if len(choices) == 1 or len(among) == 1:
                return tuple(among or choices)
        names = names_in(known.body if known else body)
        among = list(
            {n.name: replace(n, subscripts=()) for n in names if n.name in self.variables}.values()
        )
        if len(among) != 1:
            raise InputError("it is not said by which variable this differentiates", body.span)
        return tuple(among)


def _is_statistic(node: Node) -> bool:
    if not isinstance(node, Name):
        return False
    return node.spelling.letter.lower() in ("cov", "var", "bias") or "bb" in node.span.text[:8]


def _soft_threshold(head: Name, value: Node, level: Node) -> Node:
    def op(name: str, *args: Node) -> Node:
        return Op(head.span, name, args)

    return op("odot", op("sign", value), op("pos", op("+", op("abs", value), op("neg", level))))


def _plain(node: Node) -> Node:
    return (
        replace(node, spelling=Spelling(node.spelling.letter)) if isinstance(node, Name) else node
    )


def _bare(node: Node) -> Node:
    inside = args_of(node, "(", "[", "T")
    return _bare(inside[0]) if len(inside) == 1 else node


def _replaced(node: Node, old: Node, new: Node) -> Node:
    return new if node == old else rebuild(node, lambda child: _replaced(child, old, new))
