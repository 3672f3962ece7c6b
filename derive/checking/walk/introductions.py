"""Whether a link introduces something or claims something, and the definition that it makes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from derive.checking.claims.optimisation.intervals import bounded_entry
from derive.checking.claims.optimisation.updates import updated, without_steps
from derive.checking.claims.probability.entropies import is_of_entropies
from derive.checking.context.obligations import Claim
from derive.checking.context.statements import unreadable_in
from derive.checking.decision import decide
from derive.checking.evidence.examination import Gathered
from derive.checking.walk.learning import DEFINING, Learner
from derive.semantics.notes.context import Defined, is_head, solved_for_head
from derive.semantics.notes.probability.laws import is_named_density
from derive.semantics.notes.trees import (
    differing,
    has_derivative,
    has_op,
    is_value,
    is_zero,
    links_of,
    relation,
    symbols_in,
    unbracketed,
)
from derive.semantics.prose import Block
from derive.semantics.prose.lexicon import ends_with_cue
from derive.syntax.nodes import Chain, Derivative, Name, Node, Optimum, args_of, is_op, names_in

NEAR = 4  # paragraphs, within which a second formula for a symbol restates the first
SEQUELS = {"qualified", "sequel"}  # "then" and "so", which may lead to an example as well
CUSTOMARY = ("prox", "softmax")


class Introductions:
    def __init__(self, learner: Learner) -> None:
        self.learner, self.record, self.context = learner, learner.record, learner.context

    def may_introduce(self, claim: Claim, whole: Chain) -> bool:
        """Whether it is a definition or a condition, unless it turns out to hold."""
        (left, right), lead = claim.sides, claim.words.lead
        has_zero = any(map(is_zero, claim.sides))
        if claim.is_premise and not claim.is_differentiation:
            return not claim.place or has_zero
        if claim.place and any(map(is_named_density, claim.sides)):
            return False
        if self.gives_the_function(left, right) or _is_a_model(claim):
            return True
        if claim.is_differentiation and not is_head(unbracketed(right)):
            return False
        if isinstance(left, Optimum) and is_op(left.body, "call") and self.is_new(left.body, whole):
            return True
        if (has_zero and has_derivative(whole)) or claim.sign in (":=", "=:", "<-"):
            return True
        if not claim.place and updated(claim.node):
            return True
        if claim.sign != "=":
            is_bound = len(symbols_in(claim.node)) == 1 and any(map(is_value, claim.sides))
            is_asked = (
                bool(lead & {"constraint", "subject", "definition", "system"})
                and len(whole.ops) < 3
            )
            return is_bound or is_asked or bool(ends_with_cue(claim.block.before, "aside"))
        if is_op(left, "call") and claim.is_of_an_optimum and "definition" not in lead:
            return False
        if self.abbreviation(claim.node):
            return True
        if is_head(unbracketed(right)) and self.is_new(unbracketed(right), whole):
            return True
        is_density = is_op(left, "P") and not self.learner.known(left) and not has_op([right], "P")
        is_named = all(solved_for_head(each, right) for each in whole.parts[: claim.place])
        found = self.learner.head_of(left, right) if is_named or is_density else None
        found = None if claim.place and found and self.learner.known(found[0]) else found
        if not found:
            is_asked = bool(lead & {"constraint", "subject"}) and not claim.converse
            return is_asked and len(whole.ops) == 1
        return self.may_define(found[0], claim)

    def gives_the_function(self, left: Node, right: Node) -> bool:
        """Whether it is ∂J/∂w = ∂/∂w (a formula), for a J that has none yet."""
        if not (isinstance(left, Derivative) and isinstance(right, Derivative)):
            return False
        is_written = left.by == right.by and not is_head(right.body)
        return is_written and is_head(left.body) and not self.learner.known(left.body)

    def abbreviation(self, link: Node) -> tuple[Node, Node] | None:
        """In A (b + c) = A z, the new symbol z and the part that it stands for."""
        part, name = differing(*link.children)
        if not isinstance(link, Chain) or link.ops != ("=",) or name is unbracketed(link.parts[1]):
            return None
        is_named = (
            is_head(name)
            and not is_head(part)
            and link.parts[1].symbols.count(names_in(name)[0]) == 1
        )
        is_new = is_named and self.is_new(name, relation(link.parts[0], "=", name))
        is_new = is_new and names_in(name)[0].name not in self.record.displayed
        return (name, part) if is_new and len(part.symbols) > 1 else None

    def may_define(self, head: Node, claim: Claim) -> bool:
        known, right = self.learner.known(head), claim.sides[1]
        if is_value(right):
            return True
        if not known and isinstance(head, Name):
            return not self.is_solved_for(head, claim)
        if not known:
            return not claim.is_of_probabilities
        is_near = known.block.section == claim.block.section
        is_near = is_near and known.block.paragraph >= claim.block.paragraph - NEAR
        has_same_symbols = self.record.symbols(head) == self.record.symbols(right)
        lead = claim.words.lead
        is_result = "conclusion" in lead or (
            lead & SEQUELS and claim.chain and not claim.chain.ops[1:]
        )
        goes_on = known.block is claim.block or claim.block.is_joined or is_result
        is_a_slope = (
            isinstance(known.body, Derivative) and known.block.section == claim.block.section
        )
        return "definition" in lead or not (
            is_a_slope or (is_near and has_same_symbols and goes_on)
        )

    def is_solved_for(self, name: Name, claim: Claim) -> bool:
        """Whether an equation in the same display, or a problem near it, has this unknown."""
        block, own = claim.block, claim.symbols - self.context.notation.sizes
        for model in self.record.models[-1:]:
            is_about = name.name in model.unknowns and own <= model.symbols | model.unknowns
            if is_about and model.problem.block.section == block.section:
                return True
        before = (each.symbols for each in self.record.relations[-3:] if each.block is block)
        return any(name.name in symbols and own <= symbols for symbols in before)

    def is_new(self, head: Node, whole: Chain) -> bool:
        """Whether it is undefined, and stands nowhere else in the chain, nor behind it."""
        if is_op(head, "P") or self.learner.known(head):
            return False
        others = [p for p in whole.parts if unbracketed(p) is not head and not unreadable_in(p)]
        others = [each for each in others if not (isinstance(each, Optimum) and each.body is head)]
        behind = {name.name for name in names_in(*others)}.union(
            *map(self.record.symbols, others),
            *(each.symbols | each.unknowns for each in self.record.models[-2:]),
        )
        return names_in(head)[0].name not in behind

    def can_only_define(self, claim: Claim) -> bool:
        """Whether one side is a new symbol, of which nothing before has spoken."""
        if claim.sign != "=" or without_steps(claim.node) or "likelihood" in claim.words.near:
            return False
        if bounded_entry(claim) or is_of_entropies(claim):
            return False
        for side, body in (claim.sides, claim.sides[::-1]):
            head = (solved_for_head(side, body) or (None,))[0]
            if head is None or is_op(head, "P") or self.learner.known(head):
                continue
            name = names_in(head)[0]
            if self.context.values.get(name.name) and not is_value(body):
                continue
            is_customary = name.spelling.mark == "*" or name.spelling.letter.lower() in CUSTOMARY
            if self.may_be_lagrangian(body) or (is_op(head, "call") and is_customary):
                continue
            if name.name.partition("_")[0] not in self.letters_in_use(body):
                return True
        return False

    def may_be_lagrangian(self, body: Node) -> bool:
        has_constraints = any(each.constraints for each in self.record.models[-1:])
        is_sum = is_op(unbracketed(body), "+", "neg")
        return isinstance(body, Optimum) or (has_constraints and is_sum)

    def letters_in_use(self, body: Node) -> set[str]:
        record, densities = self.record, self.context.definitions.get("P", ())
        spoken = self.record.symbols(body).union(
            *(each.symbols for each in record.relations[-12:]),
            *(each.symbols for each in record.objectives[-4:]),
            *(each.symbols | each.unknowns for each in record.models[-3:]),
            (name.name for each in densities[-1:] for name in names_in(each.body)),
            (name.name for name in record.signed),
        )
        return {each.partition("_")[0] for each in spoken}

    def define(self, chain: Chain, block: Block, links: Sequence[Gathered] = ()) -> bool:
        """Take `head = body = ...`, or else `... = body = head`, as a definition.

        True if the first link has become one. `links` is the evidence on each, if they were judged.
        """
        if chain.ops == ("=:",) and is_head(chain.parts[1]):
            chain = relation(chain.parts[1], ":=", chain.parts[0])
        for name, part in filter(None, map(self.abbreviation, links_of(chain))):
            if names_in(name)[0].spelling.accent != "bar":  # which is known as the mean
                self.learner.define(name, part, block)
        if updated(chain) and not chain.parts[0].indices:
            return False
        if bodies := self.bodies(_equal_to_first(chain.parts, chain.ops)):
            return self.define_first(chain, bodies, block, links)
        if bodies := self.bodies(_equal_to_first(chain.parts[::-1], chain.ops[::-1])):
            left, body = bodies[0]
            if self.is_new(left, chain) and not self.is_solution(left, body, chain.ops[-1]):
                self.learner.define(left, body, block)
        return False

    def bodies(self, parts: Sequence[Node]) -> list[tuple[Node, Node]]:
        return [found for part in parts[1:] if (found := self.learner.head_of(parts[0], part))]

    def is_solution(self, left: Node, body: Node, sign: str) -> bool:
        name = names_in(left)[0].name
        own = self.record.symbols(body)
        return sign == "=" and self.record.is_variable(name, own) and not is_value(body)

    def define_first(
        self,
        chain: Chain,
        bodies: Sequence[tuple[Node, Node]],
        block: Block,
        links: Sequence[Gathered],
    ) -> bool:
        learner, (left, body), result = self.learner, bodies[0], bodies[-1][1]
        parameters = {name.name for name in symbols_in(*args_of(left, "call")[1:])}
        if parameters and not parameters & self.record.symbols(body):
            body = next((b for _, b in bodies if parameters & self.record.symbols(b)), body)
        if is_op(body, "P") and not learner.known(body) and bodies[1:]:
            body = bodies[1][1]  # F(x) = P(X <= x) = ... says what F means, and then what it is
        known = learner.known(left)
        is_worked = is_value(result) and isinstance(left, Name) and not has_derivative(chain)
        if is_worked and (known or bodies[1:]):
            learner.define(left, result, block)
        if is_value(body) and known:
            return True
        if self.is_solution(left, body, chain.ops[0]) and not updated(chain):
            return False
        if links and self.restates(left, body, known, links[0]):
            return False
        learner.define(left, body, block)
        count = len(_equal_to_first(chain.parts, chain.ops)) - 1
        verdicts = [decide(each.evidence)[0] for each in links[:count]]
        doubted = [n for n, each in enumerate(verdicts) if n and each == "unchecked"]
        if doubted and (later := learner.head_of(chain.parts[0], chain.parts[doubted[-1] + 1])):
            learner.define(*later, block)  # the text goes on with the form that it has reached
        for edit, trial in ((each.edit, each.trial) for each in links[:1]):
            if (
                edit
                and trial
                and (own := learner.head_of(*edit.applied(trial.claim.node).children))
            ):
                learner.define(*own, block)
        return True

    def restates(self, left: Node, body: Node, known: Defined | None, found: Gathered) -> bool:
        """Whether it has held as a claim, and adds nothing to the definitions."""
        if not found.evidence.holds or found.evidence.role in ("lagrangian", "likelihood"):
            return False
        if not known:
            return names_in(left)[0].name in self.record.symbols(body)
        is_identity = found.trial and not found.trial.is_moved and not found.assuming
        return not (is_identity and self.learner.is_as_fine(body, known))


def _is_a_model(claim: Claim) -> bool:
    """Whether it is such as E[y | x] = g(x)."""
    left, right = claim.sides
    moments = (args_of(each, "given")[:1] for each in (left, *args_of(left, "at")[:1]))
    is_lone = any(isinstance(each.children[0], Name) for own in moments for each in own)
    is_linked = is_op(right, "call", "inverse") and not has_op([right], "E", "Var", "Cov")
    return is_lone and is_linked and not claim.place


def _equal_to_first(parts: Sequence[Node], signs: Sequence[str]) -> Sequence[Node]:
    """The members of a chain before its first sign that is no equality."""
    count = len([*takewhile(lambda sign: sign in DEFINING, signs)])
    return parts[: count + 1]
