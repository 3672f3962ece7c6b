"""What a formula adds to the record: a definition, a fact, a relation or an objective."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from derive.checking.context.obligations import Claim
from derive.checking.context.record import Objective, Record, Said, Standing
from derive.checking.context.statements import unreadable_in
from derive.checking.decision import decide
from derive.checking.evidence.examination import Gathered, has_value
from derive.checking.walk.random_variables import RandomVariables
from derive.evaluation.conditions import SIGNS
from derive.messages import message
from derive.semantics import conventions
from derive.semantics.notes.context import Defined, is_head, solved_for_head
from derive.semantics.notes.conventional import named_function
from derive.semantics.notes.expansion import Expander
from derive.semantics.notes.facts import Fact, of_kind, stated_facts, worded_facts
from derive.semantics.notes.trees import (
    for_all,
    has_derivative,
    is_value,
    is_zero,
    op,
    relation,
    respelled,
    symbol,
    symbols_in,
    unbracketed,
)
from derive.semantics.patterns.declarations import subjects_of
from derive.semantics.prose import Block, stances_in
from derive.semantics.prose.lexicon import grammar
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Op,
    Optimum,
    args_of,
    is_op,
    names_in,
    plain_letter,
    sides_of,
    walk,
)

DEFINING = ("=", ":=", "=:")
MAPS = (conventions.PROX, "proj")
ORTHOGONAL = ("orthonormal",)
SPECIAL = ("bar", "hat", "tilde")  # accents that single out a point
STANDINGS: dict[str, Standing] = {"given": "assumed", "unchecked": "doubted", "wrong": "wrong"}


class Learner:
    def __init__(self, record: Record) -> None:
        self.record, self.context = record, record.context
        self.random = RandomVariables(record)
        self.read: set[Defined] = set()  # that have been tried

    def relation(
        self, link: Chain, ranges: Sequence[Node], block: Block, standing: Standing, words: str = ""
    ) -> None:
        if link.ops[0] in ("=", *SIGNS) and not unreadable_in(link) and not is_value(link):
            said = Said(for_all(link, ranges), block, standing, self.record.symbols(link), words)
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
        if not isinstance(node, Chain):
            return False
        self.random.stated(node, block)
        is_whole = not (node.ops[1:] and node.ops[0] == "=")
        return node.ops[-1] == "sim" or (bool(stated) and is_whole)

    def worded_facts(self, nodes: Sequence[Node], block: Block) -> None:
        """Those that words put between symbols: orthogonal vectors, and an eigenvector."""
        names, mentioned = [n for node in nodes for n in subjects_of(node)], self.record.mentioned
        self.random.described(nodes, block)
        for node in nodes[:1] if "identity" in block.facts else ():
            self.context.declare(
                stated_facts(relation(node, "=", Op(node.span, "identity")), block)
            )
        if not names:
            return
        if nodes[0] is names[0] and _is_optimised_over(block):
            self.worded_variable(names[0], block)
        typed = [name.spelling.latex for name in names]
        is_map = any(isinstance(each, Chain) and each.ops == ("->",) for each in nodes[1:2])
        if is_map or ("function" in block.facts and "definition" in stances_in(block.lead)):
            earlier = self.context.definitions.get(names[0].name, ())[-1:]
            if any(each.block.section != block.section for each in earlier):
                self.context.forget(names[0].name)  # "let f be a function" starts afresh
        if nodes[0] is names[0] and (named := named_function(names[0], block.facts, block)):
            self.context.define(named)
        if "orthogonal" in block.facts and len(names) == 2:
            words = message("checking.orthogonal", one=typed[0], other=typed[1])
            self.relation(relation(op("inner", *names), "=", 0), (), block, "fact", words)
        if "matrix" in block.facts or (names[0].name[:1].isupper() and not names[0].subscripts):
            mentioned["matrix"] = names[0]
        roles = {"eigenvector", "eigenvalue"} & {each.removeprefix("unit_") for each in block.facts}
        mentioned |= dict.fromkeys(roles | {"singular_value"} & block.facts, names[0])
        matrix, vector, value = map(mentioned.get, ("matrix", "eigenvector", "eigenvalue"))
        if roles and matrix and vector and value:
            words = message(
                "checking.eigenvector", vector=vector.spelling.latex, matrix=matrix.spelling.latex
            )
            equation = relation(op("*", matrix, vector), "=", op("*", value, vector))
            self.relation(equation, (), block, "fact", words)
        if "unit_eigenvector" in block.facts:
            unit = relation(op("inner", names[0], names[0]), "=", 1)
            self.relation(unit, (), block, "fact", rf"\|{typed[0]}\| = 1")

    def worded_variable(self, name: Name, block: Block) -> None:
        """Words differentiate the last objective by it, as a formula would."""
        for each in self.record.objectives[-1:]:
            if name.name in each.symbols and each.block.section == block.section:
                self.derivatives(Derivative(name.span, each.node, (name,)), block)

    def decomposition(self, node: Node, block: Block, beside: Sequence[Node]) -> None:
        """U Σ V^T, where the words call it one. `beside` are the formulas of its sentence.

        All three are square, so that a thin and a full decomposition are alike.
        """
        whole = sides_of(node)[-1]
        left, *rest = args_of(whole, "*") or (whole,)
        names = [left, *rest[:1], *(args_of(rest[1], "T") if len(rest) == 2 else ())]
        if len(names) != 3 or not all(isinstance(each, Name) for each in names):
            return
        side = (symbol("side of", node.span),) * 2
        middle = ("diagonal",) if names[0] == names[2] else ("diagonal", "definite")
        for name, kinds in zip(symbols_in(*names), (ORTHOGONAL, middle, ORTHOGONAL), strict=True):
            self.context.forget(name.name)
            self.context.declare([Fact(name, of_kind(*kinds), block, side, 2, kinds[0])])
        self.record.mentioned["spectrum"] = symbols_in(names[1])[0]
        others = [each for each in beside if isinstance(each, Name) and each not in names]
        if whole is node and len(others) == 1:
            self.define(others[0], whole, block)

    def conclusion(self, claim: Claim, found: Gathered) -> None:
        """A link that is no identity is something on which later ones may rest."""
        link, trial, verdict = claim.node, found.trial, decide(found.evidence)[0]
        assert isinstance(link, Chain)
        is_conditional, is_identity = claim.premises or claim.cases, trial and not trial.is_moved
        if trial and found.evidence.holds:
            ranks = trial.symbols.telling_ranks.items()
            self.context.ranks |= {form: (rank, claim.block.section) for form, rank in ranks}
            if is_identity and not is_conditional:
                self.record.identities.add(link)
        is_stationary = claim.premises and all(map(has_derivative, claim.premises))
        is_plain = is_identity and not found.assuming and not found.edit
        if (is_plain or is_conditional) and not is_stationary:
            return
        if (claim.is_premise and claim.sign != "=") or (verdict == "given" and self.defines(claim)):
            return
        self.relation(link, claim.ranges, claim.block, STANDINGS.get(verdict, "held"))
        mended = found.edit.applied(link) if found.edit and not is_identity else None
        if isinstance(mended, Chain):
            self.relation(mended, claim.ranges, claim.block, "held")

    def drops_unread(self, claim: Claim) -> bool:
        """Forget the claim's definitions that cannot be evaluated. True if there were some."""
        is_dropped = False
        for each in claim.definitions[::-1]:
            if each not in self.read and not is_op(each.left, "P"):
                self.read.add(each)
                if not has_value(replace(claim, node=relation(each.left, "=", each.body))):
                    self.context.forget(each.head.name)
                    is_dropped = True
        return is_dropped

    def defines(self, claim: Claim) -> bool:
        left, right = claim.sides
        pairs = [(right, left)] if claim.place else [(left, right), (right, left)]
        return claim.sign == "=" and any(
            is_head(head)
            and not self.record.is_variable(names_in(head)[0].name)
            and self.head_of(head, body)
            for head, body in pairs
        )

    def head_of(self, left: Node, right: Node) -> tuple[Node, Node] | None:
        """The left side and the body, if `left = right` could define something."""
        found = solved_for_head(left, right)
        if not found or unreadable_in(left) or unreadable_in(right):
            return None
        head = names_in(found[0])[0]
        if is_op(found[0], "P"):
            return found if found[0] != unbracketed(found[1]) else None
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

    def is_as_fine(self, body: Node, known: Defined) -> bool:
        """False if it skips defined symbols that the definition in force goes through."""
        before, after = (Expander(self.context, self.context.definitions, {}) for _ in range(2))
        before.expanded(known.body)
        after.expanded(body)
        is_circular = known in after.used or known.head.name in {n.name for n in body.symbols}
        return not is_circular and not after.used.keys() < before.used.keys()

    def define(self, left: Node, body: Node, block: Block) -> None:
        if isinstance(left, Name) and _lists_its_entries(left, body, block):
            return
        notation = self.context.notation
        if (
            plain_letter(left)
            in (notation.indices & notation.beneath | notation.bound) - notation.sizes
        ):
            return  # j = i is a case
        if is_value(body) and set(left.indices) & notation.indices:
            return  # and so is α_i = 0
        is_map = is_op(left, "call") and names_in(left)[0].spelling.letter.lower() in MAPS
        is_general = all(isinstance(each, Name) for each in names_in(left)[0].subscripts)
        if is_map and not (is_general and isinstance(unbracketed(body), Optimum)):
            return  # it is one example
        point = symbols_in(*args_of(left, "call")[1:])
        special = {n.name for n in point if n.spelling.mark == "*" or n.spelling.accent in SPECIAL}
        free = self.record.symbols(body)
        inside = free | {name.name for name in body.symbols}
        is_apart = special == {n.name for n in point} and not special & free
        is_apart = is_apart or not (block.display or {n.name for n in point} & inside)
        if point and (is_zero(body) or is_apart):
            return  # g(x) = 0 and f(x^*) = p^* speak of one point
        self.context.define(Defined(left, body, block))
        is_function = is_op(left, "call") and symbols_in(body)
        is_loss = (
            isinstance(left, Name)
            and not left.subscripts
            and any(is_op(e, "||", "^", "log", "ln", "T") for e in walk(body))
        )
        if (is_function or is_loss) and not has_derivative(body):
            own = [n for n in args_of(left, "call")[1:] if isinstance(n, Name)]
            has_no_optimum = len(own) == 1 and _is_affine(body, own[0])
            self.objective(left, block).parameters = [] if has_no_optimum else own

    def objective(self, node: Node, block: Block) -> Objective:
        """The record's own for this function, as the latest."""
        objectives, symbols = self.record.objectives, self.record.symbols(node)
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
        if own and own[-1].symbols == symbols:
            found = replace(own[-1], block=block, models={})
        if own:
            objectives.remove(own[-1])
        objectives.append(found)
        return found

    def forget_estimates(self, variables: Sequence[Name]) -> None:
        """A formula for the optimal ŵ or w^* that comes before its derivation is no definition."""
        for name, changes in product(variables, ({"accent": "hat"}, {"mark": "*"})):
            estimate = respelled(name, **changes).name
            own = self.context.definitions.get(estimate, ())[-1:]
            if estimate != name.name and any(
                name.name not in self.record.symbols(d.body) for d in own
            ):
                self.context.forget(estimate)

    def derivatives(self, node: Node, block: Block) -> None:
        """What is differentiated may be optimised next."""
        first = node.parts[0] if isinstance(node, Chain) else node
        for each in (part for part in walk(node) if isinstance(part, Derivative) and part.by):
            by = list(symbols_in(*each.by)[:1])
            self.context.differentiated += by
            self.forget_estimates(by)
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
                        if n.name != by[0].name or (not n.indices and n != by[0])
                    ),
                    *by,
                ]


def _is_optimised_over(block: Block) -> bool:
    """As by "the derivative with respect to" before it, or 求导 after it."""
    is_named = "variable" in block.facts and "gradient" in stances_in(block.lead)
    return is_named or bool(re.match(grammar("differentiate"), block.after))


def _is_affine(body: Node, name: Name) -> bool:
    """Whether the name stands once, as a factor of a term."""
    factors = [each for term in args_of(body, "+") for each in args_of(term, "*")]
    return name in factors and body.symbols.count(name) == 1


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
