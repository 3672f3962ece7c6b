"""What a formula adds to the record: a definition, a fact, a relation or an objective."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.checking.record import Objective, Record, Said, Standing
from derive.checking.statements import unreadable_in
from derive.evaluation.conditions import SIGNS
from derive.messages import message
from derive.semantics import conventions
from derive.semantics.declarations import subjects_of
from derive.semantics.notes.context import Defined, solved_for_head
from derive.semantics.notes.expansion import Expander
from derive.semantics.notes.facts import Fact, of_kind, stated_facts, worded_facts
from derive.semantics.notes.problems import occurrences
from derive.semantics.notes.trees import (
    bare,
    for_all,
    has_derivative,
    is_value,
    links_of,
    number,
    op,
    relation,
    shift_of,
    symbol,
    symbols_in,
    unbracketed,
)
from derive.semantics.prose import Block
from derive.syntax.nodes import Chain, Derivative, Name, Node, Op, args_of, is_op, names_in, walk

DEFINING = ("=", ":=", "=:")


class Learner:
    def __init__(self, record: Record) -> None:
        self.record, self.context = record, record.context

    def symbols(self, node: Node) -> frozenset[str]:
        found = occurrences([node], self.context)
        return frozenset(
            each.name for each in found
        ) - self.context.notation.sizes - self.context.notation.indices | frozenset(
            n.name for n in found if n.subscripts
        )

    def relation(
        self, link: Chain, ranges: Sequence[Node], block: Block, standing: Standing, words: str = ""
    ) -> None:
        if link.ops[0] in ("=", *SIGNS) and not unreadable_in(link) and not is_value(link):
            said = Said(for_all(link, ranges), block, standing, self.symbols(link), words)
            (self.record.facts if standing == "fact" else self.record.relations).append(said)

    def declaration(self, node: Node, block: Block) -> bool:
        """Take in what a formula, and the words beside it, say of a symbol. True if that is all."""
        stated = stated_facts(node, block)
        self.context.declare([*stated, *worded_facts(node, block)])
        self.record.signed += [
            f.name
            for f in stated
            if 0 in (f.traits.low, f.traits.high) and f.traits.is_bounded and not f.traits.is_strict
        ]
        if isinstance(node, Chain) and node.ops[-1] == "sim":
            self.distribution(node.parts[0], node.parts[-1], block)
            return True
        is_whole = isinstance(node, Chain) and not (node.ops[1:] and node.ops[0] == "=")
        return bool(stated) and is_whole

    def distribution(self, drawn: Node, law: Node, block: Block) -> None:
        """Of a normal variable, the density and two moments."""
        head, *parameters = args_of(law, "call") or (law,)
        if not isinstance(drawn, Name) or not isinstance(head, Name):
            return
        self.context.declare([Fact(drawn, of_kind("random"), block)])
        if head.spelling.letter == conventions.NORMAL and len(parameters) == 2:
            if isinstance(parameters[1], Name):
                self.context.declare([Fact(parameters[1], of_kind("definite"), block)])
            rows = (op("row", drawn), Op(law.span, "row"), Op(law.span, "row"))
            for given in (
                Op(law.span, "row"),
                Op(law.span, "row", tuple(map(bare, symbols_in(*parameters)))),
            ):
                left = op("P", symbol("P", law.span), rows[0], given, rows[2])
                self.context.define(Defined(left, op("normal", drawn, *parameters), block))
            for name, value in zip(("E", "Var"), parameters, strict=True):
                self.relation(relation(op(name, drawn), "=", value), (), block, "fact")

    def worded_relations(self, blocks: Sequence[Block], nodes: Sequence[Node], k: int) -> None:
        """Those that words put between symbols: orthogonal vectors, and an eigenvector."""
        block, names = blocks[k], [name for node in nodes for name in subjects_of(node)]
        if "orthogonal" in block.facts and len(names) == 2:
            words = message(
                "checking.orthogonal", one=names[0].spelling.latex, other=names[1].spelling.latex
            )
            self.relation(relation(op("inner", *names), "=", 0), (), block, "fact", words)
        if "matrix" in block.facts or (
            names and names[0].name[0].isupper() and not names[0].subscripts
        ):
            self.record.mentioned["matrix"] = names[0] if names else None
        for role in {"eigenvector", "eigenvalue"} & block.facts if names else ():
            self.record.mentioned[role] = names[0]
            matrix, vector, value = map(
                self.record.mentioned.get, ("matrix", "eigenvector", "eigenvalue")
            )
            if matrix and vector and value:
                words = message(
                    "checking.eigenvector",
                    vector=vector.spelling.latex,
                    matrix=matrix.spelling.latex,
                )
                self.relation(
                    relation(op("*", matrix, vector), "=", op("*", value, vector)),
                    (),
                    block,
                    "fact",
                    words,
                )

    def head_of(self, left: Node, right: Node) -> tuple[Node, Node] | None:
        """The left side and the body, if `left = right` could define something."""
        found = solved_for_head(left, right)
        if not found or unreadable_in(left) or unreadable_in(right):
            return None
        head = names_in(found[0])[0]
        if is_op(found[0], "P"):
            return found if found[0] != unbracketed(found[1]) else None
        shifts = [each for each in map(shift_of, head.subscripts) if each]
        is_recurrent = any(
            n.name == head.name and len(n.subscripts) == len(head.subscripts)
            for n in symbols_in(found[1])
            if n.subscripts != head.subscripts
            and any(is_op(p, "+") for p in (*n.subscripts, *head.subscripts))
        )
        is_circular = any(
            n.name == head.name and n.subscripts == head.subscripts for n in symbols_in(found[1])
        )
        return None if is_circular else found

    def known(self, left: Node) -> Defined | None:
        """The definition that a left side has already."""
        head, expander = names_in(left)[0], Expander(self.context, self.context.definitions, {})
        if is_op(left, "P"):
            expander.expanded(left)
            return next(iter(expander.used), None)
        found = expander.candidates(head, is_call=is_op(left, "call"))
        arguments = args_of(left, "call")[1:]
        return next(
            (
                d
                for d in found
                if not (arguments and d.parameters) or len(d.parameters) >= len(arguments)
            ),
            None,
        )

    def goes_through_more(self, body: Node, known: Defined) -> bool:
        """Whether it uses a defined symbol that the definition in force does not."""
        expander = Expander(self.context, self.context.definitions, {})
        expander.expanded(known.left)
        before = set(expander.used)
        expander.expanded(body)
        return bool(set(expander.used) - before) and known.head.name not in {
            n.name for n in body.symbols
        }

    def define(self, left: Node, body: Node, block: Block) -> None:
        if isinstance(left, Name) and _lists_its_entries(left, body, block):
            return
        self.context.define(Defined(left, body, block))
        is_function = is_op(left, "call") and symbols_in(body)
        is_loss = (
            isinstance(left, Name)
            and not left.subscripts
            and any(is_op(e, "||", "^", "log", "ln", "T") for e in walk(body))
        )
        if (is_function or is_loss) and not has_derivative(body):
            self.objective(left, block).parameters = [
                n for n in args_of(left, "call")[1:] if isinstance(n, Name)
            ]

    def objective(self, node: Node, block: Block) -> Objective:
        """The record's own for this function, as the latest."""
        objectives, symbols = self.record.objectives, self.symbols(node)
        names = names_in(node)[:1]
        own = [
            each
            for each in objectives[-8:]
            if each.node == node
            or (
                names_in(each.node)[:1] == names
                and len(walk(node)) < 12
                and is_op(node, "call") != is_op(each.node, "call")
            )
        ]
        found = Objective(node, block, symbols, is_lagrangian="lagrangian" in block.stances)
        if own and own[-1].symbols == symbols and own[-1].block is not block:
            found = replace(own[-1], block=block, models={})
        if own:
            objectives.remove(own[-1])
        objectives.append(found)
        return found

    def derivatives(self, node: Node, block: Block) -> None:
        """What is differentiated may be optimised next."""
        first = node.parts[0] if isinstance(node, Chain) else node
        for each in (part for part in walk(node) if isinstance(part, Derivative) and part.by):
            by = [name for name in symbols_in(*each.by)[:1]]
            self.context.differentiated += by
            if (
                each is first
                and by
                and not self.context.definitions.get(by[0].name)
                and not unreadable_in(each)
            ):
                own = self.objective(unbracketed(each.body), block)
                own.differentiated = [
                    *(
                        n
                        for n in own.differentiated
                        if n.name != by[0].name or not n.indices and n != by[0]
                    ),
                    *by,
                ]


def _lists_its_entries(whole: Name, body: Node, block: Block) -> bool:
    """x = (x_1, x_2) only names the entries, and in the running text so does θ = (w, b)."""
    parts = walk(body)
    is_list = any(
        is_op(e, "matrix")
        or len(args_of(e, "(", "[", "{")) > 1
        or getattr(e, "name", "") == "array"
        for e in parts
    )
    has_arithmetic = any(
        is_op(e, "+", "*", "/", "^", "call") or isinstance(e, Derivative)
        for e in parts
        if not is_op(e, "+") or e.symbols[1:]
    )
    letters = {name.spelling.letter.lower() for name in body.symbols}
    return (
        is_list
        and not has_arithmetic
        and bool(letters)
        and (letters == {whole.spelling.letter.lower()} or not block.display)
    )
