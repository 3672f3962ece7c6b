"""Go through a text: judge each display, and take in what each formula introduces."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from derive.checking.claims.optimisation.updates import updated, without_steps
from derive.checking.context.obligations import Claim
from derive.checking.context.record import record_for, signs_in
from derive.checking.context.statements import (
    continued,
    typed_statements,
    unreadable_in,
    with_constraints_inside,
    with_meaning,
    with_tables,
)
from derive.checking.context.words import words_of
from derive.checking.decision import Evidence, decide
from derive.checking.evidence.examination import Gathered
from derive.checking.walk.introductions import Introductions
from derive.checking.walk.learning import Learner
from derive.checking.walk.links import as_given, blamed_once, judge, not_claiming, with_next_link
from derive.checking.walk.premises import ARROWS, cases_of, conditioned
from derive.checking.walk.stated_problems import (
    Directions,
    StatedProblems,
    may_constrain,
    optimum_in,
    worded_optimum,
)
from derive.documents import Document
from derive.errors import Notice
from derive.evaluation.conditions import SIGNS
from derive.semantics.notes.context import is_head
from derive.semantics.notes.desugaring import desugared
from derive.semantics.notes.facts import Fact, of_kind, stated_facts
from derive.semantics.notes.notation import Notation
from derive.semantics.notes.relevance import irrelevant_to, residuals_in
from derive.semantics.notes.trees import (
    has_derivative,
    is_value,
    is_zero,
    links_of,
    relation,
    unbracketed,
)
from derive.semantics.passages.statements import Statement, constraint_blocks
from derive.semantics.prose import Block, stances_in
from derive.syntax.nodes import Chain, Name, Node, Optimum, is_op, names_in, sides_of

CLAIMING = ("=", ":=", "=:", "<-", "approx", "propto", *SIGNS)
ASIDE = ("forall", "label")  # the links of statements that claim nothing themselves


@dataclass(frozen=True)
class Judged:
    """A statement, and the evidence on each of its claims."""

    node: Node
    block: Block
    claims: tuple[tuple[Claim | Node, Gathered], ...]


class Walker:
    def __init__(self, document: Document, blocks: Sequence[Block], directions: Directions) -> None:
        self.blocks, self.directions = blocks, directions
        typed = with_tables(blocks, [typed_statements(block) for block in blocks])
        self.notation = Notation([each.node for own in typed for each in own], blocks)
        self.statements = [[with_meaning(each, self.notation) for each in own] for own in typed]
        self.record = record_for(document, blocks, self.statements, self.notation)
        self.context, self.learner = self.record.context, Learner(self.record)
        self.warnings: list[Notice] = []
        self.introductions = Introductions(self.learner)
        self.problems = StatedProblems(self.learner, directions, self.warnings)
        self.absorbed: set[int] = set()
        self.constraints: set[int] = set()  # the displays that belong to the problem before them
        self.assumed = 0
        self.last: Node | None = None  # the end of the chain before
        self.is_open = False  # that chain ended with a sign

    def step(self, k: int) -> list[Judged]:
        """The "where ..." after a display is taken in before the display is judged."""
        block = self.blocks[k]
        if not block.display:
            self.absorb(k)
            return []

        used = {name.name for each in self.statements[k] for name in names_in(each.node)}
        for n, other in enumerate(self.blocks[k + 1 : k + 20], k + 1):
            is_near = not other.display and other.sentence <= block.sentence + 1
            if not is_near or not {"where", "forall"} & other.cues:
                break
            heads = {name.name for each in self.statements[n] for name in names_in(each.node)[:1]}
            if "conclusion" not in other.cues or heads & used - self.record.spoken():
                self.absorb(n)
        self.assume(block)
        nodes = [each.node for each in self.statements[k]]
        noise = residuals_in(nodes, self.context)
        self.context.declare([Fact(each, of_kind("random"), block) for each in noise])
        with self.context.without(irrelevant_to(nodes, block, self.context)):
            judged = list(self.display(k))
        self.record.displayed |= used
        return judged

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
        if k in self.absorbed:
            return
        self.absorbed.add(k)
        block, statements = self.blocks[k], self.statements[k]
        self.learner.worded_facts([each.node for each in statements], block)
        if statements and (optimum := worded_optimum(statements[0].node, block)):
            own = [*statements[1:], *self.worded_constraints(k)]
            constraints = self.problems.constraints(optimum, own, block)
            self.problems.adopt(self.problems.model(optimum, constraints, block))
            return
        self.decompositions(k)
        for statement in with_constraints_inside(statements):
            node, is_open = continued(statement.node, None, False)
            if is_open and any(b.display and b.is_joined for b in self.blocks[k + 1 : k + 2]):
                self.last, self.is_open = sides_of(node)[-1], True
            self.context.note_ranges(node)
            if "aside" in block.cues and isinstance(node, Chain) and "in" not in node.ops:
                continue
            if self.learner.declaration(node, block) or statement.link == "forall":
                continue
            if isinstance(node, Chain):
                self.absorb_chain(node, statement.ranges, block)

    def decompositions(self, k: int) -> None:
        block = self.blocks[k]
        if "decomposition" in stances_in(f"{block.lead} {block.after}"):
            near = range(max(0, k - 1), min(k + 2, len(self.blocks)))
            own = (n for n in near if self.blocks[n].sentence == block.sentence)
            beside = [each.node for n in own for each in self.statements[n]]
            for each in self.statements[k]:
                self.learner.decomposition(each.node, block, beside)

    def absorb_chain(self, chain: Chain, ranges: Sequence[Node], block: Block) -> None:
        self.learner.derivatives(chain, block)
        is_case = _has_conditions(ranges) or (chain.parts[0].indices and is_value(chain.parts[-1]))
        is_defined = not is_case and self.introductions.define(chain, block)
        for link in links_of(chain)[is_defined:]:
            is_entry = isinstance(link.parts[0], Name) and link.ops[0] == "=" and is_case
            if not is_entry and (not has_derivative(link) or any(map(is_zero, link.parts))):
                self.learner.relation(link, ranges, block, "assumed")

    def worded_constraints(self, k: int) -> Iterator[Statement]:
        """The relations that follow an objective in its sentence, where words ask for them."""
        for n, other in enumerate(self.blocks[k + 1 : k + 8], k + 1):
            is_asked = other.cues & {"subject", "constraint", "condition"}
            if other.display or other.sentence != self.blocks[k].sentence or not is_asked:
                return
            self.absorbed.add(n)
            yield from (each for each in self.statements[n] if each.link not in ASIDE)

    def display(self, k: int) -> Iterator[Judged]:
        block = self.blocks[k]
        self.warnings += block.parsed.warnings
        self.decompositions(k)
        for remark in (desugared(each, self.notation) for each in block.parsed.remarks):
            if isinstance(remark, Chain):
                self.absorb_chain(remark, (), block)
        for each in self.statements[k]:
            for node in (each.node, *each.ranges):
                self.context.note_ranges(node)
        statements = [each for each in self.statements[k] if each.link not in ASIDE]
        if not statements:
            return
        first = statements[0].node
        if k in self.constraints:
            yield Judged(first, block, ((first, as_given("constraint")),))
            return
        if isinstance(first, Chain) and is_head(first.parts[0]):  # as in L = ..., μ >= 0
            self.record.later_signs |= dict(signs_in(statements[1:], block))
        cases = tuple(cases_of(self.blocks, self.statements, k, self.context))
        template = Claim(first, block, words_of(self.blocks, k), self.record, cases=cases)
        n = 0
        while n < len(statements):
            node, self.is_open = continued(statements[n].node, self.last, self.is_open and not n)
            self.last = sides_of(node)[-1]
            own = list(takewhile(_is_constraint, statements[n + 1 :]))
            if isinstance(node, Chain) and own and (own[0].link == "if" or _is_step(own[0])):
                own = []
            is_rewrite = isinstance(node, Chain) and not own and self.problems.is_rewrite(node)
            if (optimum := optimum_in(node)) and not is_rewrite:
                yield self.problem(k, node, optimum, own, template)
                n += len(own)
            elif isinstance(node, Chain):
                claim = conditioned(template, node, statements[:n], statements[n:])
                yield self.chain(node, statements[n].link, claim)
            else:
                yield Judged(node, block, ((node, self.expression(node, template)),))
            n += 1

    def problem(
        self, k: int, node: Node, optimum: Optimum, own: Sequence[Statement], template: Claim
    ) -> Judged:
        """`own` are the constraints in its display. It claims something if it follows another."""
        block, problems = self.blocks[k], self.problems
        later = range(k + 1, k + 1 + constraint_blocks(self.blocks[k : k + 14], bool(own)))
        following = [*takewhile(lambda n: may_constrain(self.statements[n], self.blocks[n]), later)]
        self.absorbed |= set(following)
        self.constraints |= set(following)
        others = [s for n in following for s in self.statements[n] if s.link not in ASIDE]
        constraints, links = problems.constraints(optimum, [*own, *others], block), []
        if isinstance(node, Chain) and node.parts[0] is optimum and not problems.is_rewrite(node):
            self.learner.define(optimum.body, node.parts[1], block)
            optimum = replace(optimum, body=node.parts[1])
            links = [replace(template, node=link, place=1) for link in links_of(node)[1:]]
        judged = [(each, judge(each)) for each in links]
        model = problems.model(optimum, constraints, block)
        span = node.span.to(own[-1].node.span) if own and not following else node.span
        whole = replace(model.problem.optimum, span=span)
        claim = replace(template, node=whole, is_introduction=True)
        found = judge(claim) if model.problem.is_whole else as_given()
        if decide(found.evidence)[0] == "given":
            found = as_given("problem")
        is_announced = "dual" in claim.words.near and self.record.is_dual_of_last(model)
        if self.record.models and (found.evidence.role == "dual" or is_announced):
            self.record.models.insert(-1, model)  # the text goes on to speak of the primal
        elif not problems.is_inner(node):
            problems.adopt(model)
        return Judged(whole, block, ((claim, found), *judged))

    def chain(self, chain: Chain, link_word: str, template: Claim) -> Judged:
        block = template.block
        judged: list[tuple[Claim, Gathered]] = []
        self.learner.derivatives(chain, block)
        skipped = None
        for place, link in enumerate(links_of(chain)):
            slip = judged[-1][1].edit if judged else None  # it is not blamed twice
            claim = replace(template, node=slip.applied(link) if slip else link, place=place)
            claim = replace(claim, is_introduction=self.introductions.may_introduce(claim, chain))
            if (
                judged
                and (trial := judged[-1][1].trial)
                and not trial.is_moved
                and not claim.is_introduction
            ):
                own = trial.obligation.definitions
                claim = replace(claim, setting={name: () for name in own if not own[name]})
            if not skipped:
                found, skipped = with_next_link(claim, self.link(claim))
            else:
                (claim, found), skipped = skipped, None
            if slip and claim.node != link:
                found = blamed_once(found, replace(claim, node=link), slip)
            judged.append((claim, found))
            self.learner.conclusion(claim, found)
        is_used_up = judged[0][1].evidence.role == "consequence" and judged[-1][1].evidence.holds
        if chain.ops[1:] and set(chain.ops) == {"="} and (is_zero(chain.parts[0]) or is_used_up):
            ends = relation(chain.parts[0], "=", chain.parts[-1])
            self.learner.relation(ends, template.ranges, block, "held" if is_used_up else "assumed")
        is_test = template.is_premise and link_word != "where" and set(chain.ops) != {"="}
        if link_word != "if" and not is_test and not self.learner.declaration(chain, block):
            is_case = not all(map(has_derivative, template.premises))
            if not is_case and not _has_conditions(template.ranges):
                self.introductions.define(chain, block, [found for _, found in judged])
        optimum = optimum_in(chain)
        if optimum and optimum is unbracketed(chain.parts[1]) and not self.problems.is_inner(chain):
            self.problems.adopt(self.problems.model(optimum, [], block))
        return Judged(chain, block, tuple(judged))

    def expression(self, node: Node, template: Claim) -> Gathered:
        """One that stands alone claims nothing, unless the words say what it is."""
        if broken := unreadable_in(node):
            return Gathered(Evidence(obstacle=broken.error.message))
        found = judge(replace(template, node=node, is_introduction=True))
        if len(node.descendants) > 6:
            self.learner.objective(node, template.block)
        return found

    def link(self, claim: Claim) -> Gathered:
        if claim.sign == "sim" and not unreadable_in(claim.node):
            return judge(replace(claim, is_introduction=True))
        if claim.sign not in CLAIMING:
            return not_claiming(claim)
        is_cut_off = is_op(claim.sides[0], "(") and is_head(unbracketed(claim.sides[0]))
        if (claim.is_premise and claim.sign != "=") or (is_cut_off and not claim.place):
            return as_given()
        if broken := unreadable_in(claim.node):
            return Gathered(Evidence(obstacle=broken.error.message))
        sides = [unbracketed(side) for side in claim.sides]
        if claim.sign in (":=", "=:") and not updated(claim.node):
            is_named = not claim.place or is_head(sides[claim.sign == "=:"])
            equation = relation(claim.sides[0], "=", claim.sides[1])
            if is_named and not self.introductions.may_be_lagrangian(claim.sides[1]):
                return as_given()
            return judge(replace(claim, node=equation))
        if claim.is_introduction and self.introductions.can_only_define(claim):
            return as_given()
        if any(map(_has_several_solutions, sides)) and any(map(is_head, sides)):
            return as_given("problem")
        found = judge(claim)
        if (
            found.evidence.obstacle
            and not found.evidence.holds
            and self.learner.drops_unread(claim)
        ):
            found = judge(claim)
        return self.with_repetition(claim, found)

    def with_repetition(self, claim: Claim, found: Gathered) -> Gathered:
        """A formula that the text repeats keeps its standing, though a letter has changed since."""
        if claim.node in self.record.identities and not found.evidence.holds:
            return Gathered(Evidence(holds=True))
        repeated = [s for s in self.record.relations[-40:] if s.statement.body == claim.node]
        if decide(found.evidence)[0] == "wrong" and any(s.standing == "held" for s in repeated):
            return Gathered(Evidence(fails=True))  # a summary may go back to an earlier problem
        since = (each.problem.optimum.span.start for each in self.record.models[-1:])
        is_current = repeated and repeated[-1].statement.span.start >= max(since, default=0)
        if is_current and decide(found.evidence)[0] == "unchecked":
            standing = repeated[-1].standing
            found.note(holds=standing == "held", introduces=standing == "assumed")
            found.note(role="consequence")
        return found


def _is_step(statement: Statement) -> bool:
    return not statement.link and without_steps(statement.node) is not None


def _is_constraint(statement: Statement) -> bool:
    return not optimum_in(statement.node) and statement.link not in (*ARROWS, "where")


def _has_conditions(ranges: Sequence[Node]) -> bool:
    return any(isinstance(each, Chain) and "in" not in each.ops for each in ranges)


def _has_several_solutions(side: Node) -> bool:
    return isinstance(side, Optimum) and "arg" in side.name and bool(side.under[0].children[1:])
