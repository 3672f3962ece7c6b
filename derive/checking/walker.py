"""Go through a text: judge each display, and take in what each formula introduces."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from derive.checking.claims import obligations_of
from derive.checking.claims.updates import updated
from derive.checking.decision import Evidence, decide
from derive.checking.evidence import Gathered, examine
from derive.checking.learning import DEFINING, Learner
from derive.checking.models import Model
from derive.checking.obligations import Claim
from derive.checking.record import Record, Standing
from derive.checking.statements import continued, typed_statements, unreadable_in, with_meaning
from derive.checking.words import Words, words_of
from derive.errors import Notice
from derive.evaluation.conditions import SIGNS
from derive.messages import message
from derive.semantics.notes.context import Context, Defined, is_head, solved_for_head
from derive.semantics.notes.desugaring import desugared
from derive.semantics.notes.facts import stated_facts
from derive.semantics.notes.notation import Notation
from derive.semantics.notes.problems import stated_problem
from derive.semantics.notes.trees import (
    for_all,
    has_derivative,
    is_value,
    is_zero,
    links_of,
    relation,
    symbols_in,
    unbracketed,
)
from derive.semantics.prose import Block
from derive.semantics.statements import Statement, constraint_blocks
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Optimum,
    Quantifier,
    Reduce,
    is_op,
    names_in,
    walk,
)

ARROWS = ("implies", "iff")
CLAIMING = ("=", ":=", "=:", "<-", "approx", "propto", *SIGNS)
NEAR = 4  # paragraphs, within which a second formula for a symbol restates the first


@dataclass(frozen=True)
class Directions:
    """What the user adds. Each of the first two comes with the place from which it holds."""

    assumed: Sequence[tuple[int, Node]] = ()
    variables: Sequence[tuple[int, Sequence[Node]]] = ()
    multipliers: Sequence[Node] | None = None  # if given, L is the usual Lagrangian


@dataclass(frozen=True)
class Judged:
    """A statement, and the evidence on each of its claims."""

    node: Node
    block: Block
    claims: tuple[tuple[Claim | Node, Gathered], ...]


def _given(role: str = "identity") -> Gathered:
    return Gathered(Evidence(introduces=True, role=role))


class Walker:
    def __init__(self, blocks: Sequence[Block], directions: Directions) -> None:
        self.blocks, self.directions = blocks, directions
        typed = [typed_statements(block) for block in blocks]
        self.notation = Notation([each.node for own in typed for each in own], blocks)
        self.statements = [[with_meaning(each, self.notation) for each in own] for own in typed]
        self.context = Context(self.notation)
        self.record = Record(self.context, self.functions(), self.signs())
        self.learner = Learner(self.record)
        self.absorbed: set[int] = set()
        self.constraints: set[int] = set()  # the displays that belong to the problem before them
        self.assumed = 0
        self.last: Node | None = None  # the end of the chain before
        self.is_open = False  # that chain ended with a sign
        self.warnings: list[Notice] = []

    def chains(self) -> Iterator[tuple[Chain, Block]]:
        pairs = zip(self.blocks, self.statements, strict=True)
        return ((s.node, b) for b, own in pairs for s in own if isinstance(s.node, Chain))

    def functions(self) -> dict[str, list[Defined]]:
        found: dict[str, list[Defined]] = {}
        for chain, block in self.chains():
            left, right = chain.parts[:2]
            if (
                chain.ops[0] in DEFINING
                and is_op(left, "call")
                and is_head(left)
                and not unreadable_in(right)
            ):
                found.setdefault(names_in(left)[0].name, []).append(Defined(left, right, block))
        return found

    def signs(self) -> dict[str, int]:
        """The first that an inline formula gives each symbol."""
        facts = [
            f
            for chain, block in self.chains()
            if not block.display
            for f in stated_facts(chain, block)
        ]
        signed = (f for f in facts[::-1] if 0 in (f.traits.low, f.traits.high))
        return {fact.name.name: 1 if fact.traits.low == 0 else -1 for fact in signed}

    def step(self, k: int) -> list[Judged]:
        """The "where ..." after a display is taken in before the display is judged."""
        block = self.blocks[k]
        if not block.display:
            self.absorb(k)
            return []

        def explains(n: int) -> bool:
            other = self.blocks[n]
            is_near = not other.display and other.sentence <= block.sentence + 1
            return (
                is_near
                and bool({"where", "forall"} & other.cues)
                and "conclusion" not in other.cues
            )

        for n in takewhile(explains, range(k + 1, len(self.blocks))):
            self.absorb(n)
        self.assume(block)
        return list(self.display(k))

    def assume(self, block: Block) -> None:
        """What the user assumes is always the latest that was said."""
        start, plain = block.parsed.formula.span.start, replace(block, facts=set())
        due = [node for place, node in self.directions.assumed if place <= start]
        for n, typed in enumerate(due):
            node = desugared(typed, self.notation)
            if facts := stated_facts(node, plain):
                self.context.declare(facts)
            elif isinstance(node, Chain) and n >= self.assumed:
                for link in links_of(node):
                    self.learner.relation(link, (), plain, "fact")
        self.assumed = len(due)

    def absorb(self, k: int) -> None:
        """An inline formula is taken at its word. One in a case holds for its sentence only."""
        block, learner = self.blocks[k], self.learner
        if k in self.absorbed:
            return
        self.absorbed.add(k)
        learner.worded_relations(self.blocks, [each.node for each in self.statements[k]], k)
        for statement in self.statements[k]:
            node = statement.node
            self.context.note_ranges(node)
            if "aside" in block.cues and isinstance(node, Chain) and "in" not in node.ops:
                continue
            if (
                learner.declaration(node, block)
                or not isinstance(node, Chain)
                or statement.link == "forall"
            ):
                continue
            learner.derivatives(node, block)
            is_defined = self.introduce(node, block, [], statement.ranges)
            for link in links_of(node)[is_defined:]:
                if not (has_derivative(link) and not any(map(is_zero, link.parts))):
                    learner.relation(link, statement.ranges, block, "assumed")

    def cases(self, k: int) -> list[Reduce]:
        """The conditions in the sentence of a display."""
        block, found = self.blocks[k], []
        for n in range(max(0, k - 5), min(len(self.blocks), k + 4)):
            other = self.blocks[n]
            is_before = (
                n < k
                and other.sentence == block.sentence - 1
                and not any(b.display for b in self.blocks[n:k])
            )
            if other.display or not (other.sentence == block.sentence or is_before):
                continue
            for each in (s for s in self.statements[n] if isinstance(s.node, Chain)):
                node = each.node
                assert isinstance(node, Chain)
                is_on_indices = {name.name for name in names_in(node)} <= self.notation.indices
                is_condition = "aside" in other.cues or (
                    set(node.ops) <= set(SIGNS)
                    and node.indices
                    and not stated_facts(node, other)[1:2]
                    or False
                )
                if set(node.ops) <= {"=", "!=", *SIGNS} and (
                    is_on_indices or (is_condition and not is_before)
                ):
                    found += map(for_all, links_of(node))
        return found

    def display(self, k: int) -> Iterator[Judged]:
        block, words = self.blocks[k], words_of(self.blocks, k)
        self.warnings += block.parsed.warnings
        for each in self.statements[k]:
            for node in (each.node, *each.ranges):
                self.context.note_ranges(node)
        statements = [each for each in self.statements[k] if each.link not in ("forall", "label")]
        if k in self.constraints:
            yield from (
                Judged(each.node, block, ((each.node, _given("constraint")),))
                for each in statements[:1]
            )
            return
        template = Claim(
            block.parsed.clauses[0].node if block.parsed.clauses else None,
            block,
            words,
            self.record,
            cases=tuple(self.cases(k)),
        )  # type: ignore[arg-type]
        n = 0
        while n < len(statements):
            statement = statements[n]
            node, self.is_open = continued(statement.node, self.last, self.is_open and not n)
            self.last = node.parts[-1] if isinstance(node, Chain) else node
            rest = statements[n + 1 :]
            if self.optimum_in(node):
                own = list(
                    takewhile(
                        lambda s: not self.optimum_in(s.node) and s.link not in (*ARROWS, "where"),
                        rest,
                    )
                )
                if own or not isinstance(node, Chain) or not self.is_rewrite(node):
                    yield self.problem(k, node, own, template)
                    n += 1 + len(own)
                    continue
            yield self.statement(node, statement, statements[:n], rest, template)
            n += 1

    def optimum_in(self, node: Node) -> Optimum | None:
        """The optimum of `min f`, `min J(w) = f`, or `w = argmin f`."""
        parts = [unbracketed(each) for each in (node.parts if isinstance(node, Chain) else (node,))]
        if isinstance(node, Chain) and not set(node.ops) <= {*DEFINING, "in"}:
            return None
        found = [each for each in parts[:2] if isinstance(each, Optimum)]
        is_lone = found and (found[0].under[0].children or found[0] is parts[0])
        return found[0] if is_lone and not unreadable_in(found[0]) else None

    def is_rewrite(self, chain: Chain) -> bool:
        """Whether it says what an optimum equals, rather than which objective it has."""
        first, second = (unbracketed(each) for each in chain.parts[:2])
        if not isinstance(first, Optimum):
            return True
        if not is_head(first.body) or isinstance(second, Optimum) or unreadable_in(second):
            return True
        listed = {name.name for name in symbols_in(first.under[0])} or {
            n.name for n in symbols_in(second)
        }
        has_variables = bool(listed & {name.name for name in symbols_in(second)})
        known = self.learner.known(first.body)
        return not has_variables or bool(
            known and self.record.models and self.record.models[-1].naming
        )

    def problem(self, k: int, node: Node, own: Sequence[Statement], template: Claim) -> Judged:
        block, optimum = self.blocks[k], self.optimum_in(node)
        assert optimum
        count = constraint_blocks(self.blocks[k : k + 14], bool(own))
        following = list(takewhile(self.may_constrain, range(k + 1, k + 1 + count)))
        self.absorbed |= set(following)
        self.constraints |= set(following)
        own = [
            *own,
            *(
                s
                for n in following
                for s in self.statements[n]
                if s.link not in ("forall", "label")
            ),
        ]
        for each in own:
            self.context.declare(
                [
                    f
                    for f in stated_facts(each.node, block)
                    if f.sizes is not None and not f.traits.is_bounded
                ]
            )
            for part in (each.node, *each.ranges):
                self.context.note_ranges(part)
        judged: list[tuple[Claim | Node, Gathered]] = []
        if isinstance(node, Chain) and node.parts[0] is optimum and not self.is_rewrite(node):
            self.learner.define(optimum.body, node.parts[1], block)
            optimum = replace(optimum, body=node.parts[1])
            for place, link in list(enumerate(links_of(node)))[1:]:
                claim = replace(template, node=link, place=place)
                judged.append((claim, self.judge(claim)))
        constraints = [
            for_all(s.node, s.ranges)
            for s in own
            if isinstance(s.node, Chain) or unreadable_in(s.node)
        ]
        model = self.model(optimum, constraints, block)
        whole = replace(
            model.problem.optimum,
            span=node.span.to(own[-1].node.span) if own and not following else node.span,
        )
        claim = replace(template, node=whole, is_introduction=True)
        found = self.judge(claim) if model.problem.is_whole else _given()
        if not found.evidence.holds and not found.edit and decide(found.evidence)[0] != "wrong":
            found = _given("problem")
        if found.evidence.role != "dual" or not self.record.models:
            self.adopt(model)
        else:
            self.record.models.insert(-1, model)
        return Judged(whole, block, ((claim, found), *judged))

    def may_constrain(self, k: int) -> bool:
        """With no "subject to", `L = ...` defines something."""
        first, block = self.statements[k][:1], self.blocks[k]
        is_marked = "subject" in block.cues or any(each.link == "subject to" for each in first)
        chains = (each.node for each in first if isinstance(each.node, Chain))
        return is_marked or not any(
            c.ops[0] in DEFINING and (is_head(c.parts[0]) or has_derivative(c)) for c in chains
        )

    def model(self, optimum: Optimum, constraints: Sequence[Reduce], block: Block) -> Model:
        start = block.parsed.formula.span.start
        earlier = max(
            (m.problem.block.parsed.formula.span.start for m in self.record.models[-1:]), default=-1
        )
        lists = [
            nodes
            for place, nodes in self.directions.variables
            if earlier < place <= start or place < 0
        ]
        chosen = [
            n
            for nodes in lists[-1:]
            for n in symbols_in(*(desugared(e, self.notation) for e in nodes))
        ]
        inside = {name.name for name in symbols_in(optimum, *constraints)}
        chosen = chosen if any(name.name in inside for name in chosen) else []
        for call in (each for each in walk(optimum.body) if is_op(each, "call")):
            known = self.learner.known(call)
            if (
                known
                and known.block.section != block.section
                and unbracketed(optimum.body) is call
                and constraints
                and any(is_op(e, "call") for c in constraints for e in walk(c))
            ):
                self.context.forget(known.head.name)  # it is a general problem
        stated, warnings = stated_problem(optimum, constraints, block, self.context, chosen)
        self.warnings += warnings
        return Model(stated, self.context)

    def adopt(self, model: Model) -> None:
        if not model.variables or isinstance(unbracketed(model.problem.objective), Optimum):
            return
        for earlier in self.record.models[-4:]:
            if earlier.problem.optimum == model.problem.optimum:
                model.naming = dict(earlier.naming)
        self.record.models.append(model)
        self.record.signed.clear()
        self.context.differentiated += model.problem.variables
        if self.directions.multipliers is not None:
            given = symbols_in(
                *(desugared(each, self.notation) for each in self.directions.multipliers)
            )
            model.name_as_usual(given)

    def statement(
        self,
        node: Node,
        statement: Statement,
        before: Sequence[Statement],
        after: Sequence[Statement],
        template: Claim,
    ) -> Judged:
        block = template.block
        if not isinstance(node, Chain):
            return Judged(node, block, ((node, self.expression(node, template)),))
        conditions = list(
            takewhile(
                lambda s: s.link == "if" or (s.link == "and" and after[0].link == "if"), after
            )
        )
        conditions += [
            s for s in after[:1] if not s.link and self.is_condition_on_indices(s.node, node)
        ]
        grounds = [*conditions, *before[-1:] * (statement.link in ARROWS)]
        premises = [
            for_all(link, s.ranges)
            for s in grounds
            if isinstance(s.node, Chain)
            for link in links_of(s.node)[-1 if has_derivative(s.node) else 0 :]
            if not unreadable_in(link) and link.ops[0] in ("=", "!=", *SIGNS)
        ]
        premises = [each for each in premises if not self.was_defined(each.body)]
        on_indices = [
            each
            for each in (*premises, *template.cases)
            if self.is_condition_on_indices(each.body, node)
        ]
        ranges = [
            each
            for each in statement.ranges
            if not isinstance(each, Quantifier)
            or each.last
            or set(each.letters) & set(node.indices)
        ]
        is_premise = statement.link in (
            "if",
            "where",
            "subject to",
            "and" if before and before[-1].link == "if" else "if",
        ) or any(s.link in ARROWS for s in after[:1])
        is_premise |= (
            bool(before)
            and not statement.link
            and self.is_condition_on_indices(node, before[-1].node)
        )
        claim = replace(
            template,
            ranges=(*ranges, *(each.body for each in on_indices)),
            premises=tuple(each for each in premises if each not in on_indices),
            cases=tuple(
                each
                for each in template.cases
                if not {n.name for n in names_in(each)} <= self.notation.indices
            ),
            converse=premises[-1] if statement.link == "iff" and len(premises) == 1 else None,
            is_premise=is_premise,
        )
        self.learner.derivatives(node, block)
        judged = []
        for place, link in enumerate(links_of(node)):
            own = replace(claim, node=link, place=place)
            own = replace(own, is_introduction=self.may_introduce(own, node))
            judged.append((own, self.link(own, node)))
            self.learn(own, judged[-1][1])
        if statement.link != "if" and not (
            is_premise and statement.link != "where" and set(node.ops) != {"="}
        ):
            if not self.learner.declaration(node, block):
                self.introduce(
                    node, block, [found for _, found in judged], claim.ranges, claim.premises
                )
        for part in node.parts[1:2]:
            if (
                isinstance(optimum := unbracketed(part), Optimum)
                and self.optimum_in(node) is optimum
            ):
                self.adopt(self.model(optimum, [], block))
        return Judged(node, block, tuple(judged))

    def was_defined(self, link: Node) -> bool:
        """In `z = xy => dz/dx = y`, the premise has just become a definition."""
        head = names_in(link)[:1]
        return any(
            d.body is link.children[1]
            for n in head
            for d in self.context.definitions.get(n.name, ())[-1:]
        )

    def is_condition_on_indices(self, condition: Node, of: Node) -> bool:
        names = {name.name for name in names_in(condition)}
        return (
            isinstance(condition, Chain)
            and bool(names)
            and names <= set(of.indices) & self.notation.indices
        )

    def expression(self, node: Node, template: Claim) -> Gathered:
        """One that stands alone claims nothing, unless it is called a Lagrangian."""
        if broken := unreadable_in(node):
            return Gathered(Evidence(obstacle=broken.error.message))
        found = self.judge(replace(template, node=node, is_introduction=True))
        if len(node.descendants) > 6:
            self.learner.objective(node, template.block)
        return found

    def may_introduce(self, claim: Claim, whole: Chain) -> bool:
        """Whether it is a definition or a condition, unless it turns out to hold."""
        (left, right), words = claim.sides, claim.words
        if claim.is_premise and not claim.is_differentiation:
            return not claim.place or any(map(is_zero, claim.sides))
        if claim.is_differentiation and not is_head(unbracketed(right)):
            return False
        if (
            isinstance(left, Optimum)
            and is_op(left.body, "call")
            and not self.learner.known(left.body)
            and self.is_fresh(left.body, whole)
        ):
            return True
        if any(map(is_zero, claim.sides)) and has_derivative(whole):
            return True
        if claim.sign in (":=", "=:", "<-") or (not claim.place and updated(claim.node)):
            return True
        if claim.sign != "=":
            is_bound = len(symbols_in(claim.node)) == 1 and any(map(is_value, claim.sides))
            return is_bound or bool(
                words.lead & {"constraint", "subject", "definition"} and len(whole.ops) < 3
            )
        if (
            is_head(unbracketed(right))
            and not self.learner.known(unbracketed(right))
            and self.is_fresh(right, whole)
        ):
            return True
        found = self.learner.head_of(left, right) if not claim.place else None
        if not found:
            return bool(words.lead & {"constraint", "subject"}) and len(whole.ops) == 1
        known = self.learner.known(found[0])
        if (
            not known
            and isinstance(found[0], Name)
            and not is_value(right)
            and self.is_solved_for(found[0], claim)
        ):
            return False
        if not known:
            return not (
                is_op(found[0], "P")
                and any(is_op(each, "P") for each in right.descendants)
                and words.is_universal
            )
        if is_value(right):
            return True
        is_near = (
            known.block.section == claim.block.section
            and known.block.paragraph >= claim.block.paragraph - NEAR
        )
        has_same_symbols = self.learner.symbols(found[0]) == self.learner.symbols(right)
        return "definition" in words.lead or not (is_near and has_same_symbols)

    def is_solved_for(self, name: Name, claim: Claim) -> bool:
        """Whether an equation in the same display, or a problem near it, has this unknown."""
        record, block = self.record, claim.block
        near = [
            m
            for m in record.models[-1:]
            if m.problem.block.section == block.section
            and claim.symbols <= m.symbols | m.unknowns | self.notation.sizes
        ]
        before = [
            each
            for each in record.relations[-3:]
            if each.block is block and claim.symbols <= each.symbols | self.notation.sizes
        ]
        return any(name.name in each.unknowns for each in near) or any(
            name.name in each.symbols for each in before
        )

    def is_fresh(self, node: Node, whole: Chain) -> bool:
        """Whether its symbol stands nowhere else in the chain, nor behind it."""
        name = names_in(node)[0].name
        others = [part for part in whole.parts if part is not node and not unreadable_in(part)]
        behind = frozenset().union(*map(self.learner.symbols, others))
        behind = behind.union(*(each.symbols | each.unknowns for each in self.record.models[-2:]))
        return (
            not is_op(node, "P")
            and name not in behind
            and name not in {n.name for n in names_in(*others)}
        )

    def link(self, claim: Claim, whole: Chain) -> Gathered:
        if claim.sign not in CLAIMING:
            is_arrow = claim.sign == "->" and has_derivative(claim.node)
            is_set = (
                claim.sign in ("in", "subset")
                and not stated_facts(claim.node, claim.block)
                and any(is_op(e, "partial") for e in claim.node.descendants)
            )
            return Gathered(
                Evidence(
                    introduces=not (is_arrow or is_set),
                    obstacle=message(
                        "checking.not_understood", text=" ".join(claim.node.span.text.split())[:40]
                    ),
                )
            )
        if claim.is_premise and claim.sign != "=":
            return _given()
        if broken := unreadable_in(claim.node):
            return Gathered(Evidence(obstacle=broken.error.message))
        if claim.sign in (":=", "=:") and not updated(claim.node):
            if claim.place and not is_head(unbracketed(claim.sides[claim.sign == "=:"])):
                return self.judge(replace(claim, node=replace(claim.node, ops=("=",))))  # type: ignore[call-arg]
            return _given()
        if claim.is_introduction and self.can_only_define(claim):
            return _given()
        sides = [unbracketed(side) for side in claim.sides]
        if any(
            isinstance(s, Optimum) and "arg" in s.name and s.under[0].children[1:] for s in sides
        ) and any(map(is_head, sides)):
            return _given("problem")
        repeated = [s for s in self.record.relations[-40:] if s.statement.body == claim.node]
        found = self.judge(claim)
        if claim.node in self.record.identities and not found.evidence.holds:
            return Gathered(
                Evidence(holds=True)
            )  # it repeats a formula from before a letter changed
        if repeated and decide(found.evidence)[0] == "unchecked":
            standing = repeated[-1].standing
            found.note(
                holds=standing == "held", introduces=standing == "assumed", role="consequence"
            )
        return found

    def can_only_define(self, claim: Claim) -> bool:
        """A new symbol, of which nothing before has spoken."""
        if claim.sign != "=" or updated(claim.node):
            return False
        record = self.record
        for head, body in (claim.sides, claim.sides[::-1]):
            head = (solved_for_head(head, body) or (None,))[0]
            if head is None or is_op(head, "P") or self.learner.known(head):
                continue
            name = names_in(head)[0]
            if self.context.values.get(name.name) and not is_value(body):
                continue
            spoken = frozenset().union(
                *(
                    each.symbols
                    for each in (
                        *record.relations[-12:],
                        *record.objectives[-4:],
                        *record.models[-3:],
                    )
                )
            )
            spoken |= self.learner.symbols(body).union(
                *(m.unknowns for m in record.models[-3:]), (n.name for n in record.signed)
            )
            letters = {each.partition("_")[0] for each in spoken}
            is_lagrangian = (
                record.models
                and record.models[-1].constraints
                and is_op(unbracketed(body), "+", "neg")
                or isinstance(body, Optimum)
            )
            if (
                name.name.partition("_")[0] not in letters
                and not is_lagrangian
                and not (is_op(head, "call") and self.is_usual(head))
            ):
                return True
        return False

    def is_usual(self, call: Node) -> bool:
        """Whether a function has a meaning by custom, so that a formula for it may be a claim."""
        spelling = names_in(call)[0].spelling
        return spelling.mark == "*" or spelling.letter.lower() in ("prox", "softmax")

    def judge(self, claim: Claim) -> Gathered:
        return examine(claim, obligations_of(claim))

    def learn(self, claim: Claim, found: Gathered) -> None:
        """A link that is no identity is something on which later ones may rest."""
        link, trial = claim.node, found.trial
        assert isinstance(link, Chain)
        verdict = decide(found.evidence)[0]
        if trial and found.evidence.holds:
            self.record.identities |= (
                set() if claim.premises or claim.cases or trial.is_moved else {link}
            )
            ranks = trial.symbols.ranks.items()
            self.context.ranks |= {
                form: rank for form, rank in ranks if rank and isinstance(form[0], str)
            }  # type: ignore[index]
        if (
            (trial and not trial.is_moved and not found.assuming and not found.edit)
            or claim.premises
            or claim.cases
        ):
            if not (claim.premises and all(map(has_derivative, claim.premises))):
                return
        if claim.is_premise and link.ops[0] != "=":
            return
        heads = [
            side
            for side in link.parts
            if is_head(side) and not self.record.is_variable(names_in(side)[0].name)
        ]
        if (
            verdict == "given"
            and link.ops == ("=",)
            and heads
            and self.learner.head_of(*link.parts[:: 1 if heads[0] is link.parts[0] else -1])
        ):
            if not claim.place or (heads[-1] is link.parts[1]):
                return
        standings: dict[str, Standing] = {
            "given": "assumed",
            "unchecked": "doubted",
            "wrong": "wrong",
        }
        self.learner.relation(link, claim.ranges, claim.block, standings.get(verdict, "held"))
        if found.edit and trial and trial.is_moved:
            self.learner.relation(found.edit.applied(link), claim.ranges, claim.block, "held")  # type: ignore[arg-type]

    def introduce(
        self,
        chain: Chain,
        block: Block,
        links: Sequence[Gathered],
        ranges: Sequence[Node],
        premises: Sequence[Node] = (),
    ) -> bool:
        """Take `head = body = ...`, or else `... = body = head`, as a definition."""
        learner, first = self.learner, links[0] if links else _given()
        if any(isinstance(each, Chain) and "in" not in each.ops for each in ranges) or (
            premises and not all(map(has_derivative, premises))
        ):
            return False
        for parts, sign in (chain.parts, chain.ops[0]), (chain.parts[::-1], chain.ops[-1]):
            is_last = parts is not chain.parts
            bodies = [found for part in parts[1:] if (found := learner.head_of(parts[0], part))]
            if sign not in DEFINING or not bodies or updated(chain) and not parts[0].indices:
                continue
            left, body = bodies[0]
            name, known = names_in(left)[0], learner.known(left)
            if is_last and (known or not self.is_fresh(parts[0], chain)):
                continue
            if (
                is_value(bodies[-1][1])
                and isinstance(left, Name)
                and (known or bodies[1:])
                and not has_derivative(chain)
            ):
                learner.define(left, bodies[-1][1], block)
            if is_value(body) and known:
                return True
            is_solution = (
                self.record.is_variable(name.name)
                and not is_value(body)
                and sign == "="
                and not updated(chain)
            )
            is_lagrangian = first.evidence.role == "lagrangian"
            is_finer = (
                known
                and first.trial
                and not first.trial.is_moved
                and learner.goes_through_more(body, known)
            )
            if is_solution or (
                first.evidence.holds
                and not is_last
                and not is_lagrangian
                and not is_finer
                and (known or name.name in learner.symbols(body))
            ):
                return False
            learner.define(left, body, block)
            doubted = [
                n for n, each in enumerate(links) if n and decide(each.evidence)[0] == "unchecked"
            ]
            if (
                not is_last
                and doubted
                and (later := learner.head_of(parts[0], parts[doubted[-1] + 1]))
            ):
                learner.define(*later, block)  # the text goes on with the form that it has reached
            if (
                first.edit
                and first.trial
                and not is_last
                and (
                    mended := learner.head_of(*first.edit.applied(first.trial.claim.node).children)
                )
            ):
                learner.define(*mended, block)
            return not is_last
        return False
