"""The three short algorithms, each filled with the formulas of one derivation."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Expr, Pow, S, Symbol, Tuple

from derive.algebra import (
    Abs,
    Entry,
    Relation,
    assignment,
    base_of,
    derivative,
    entry,
    mentions,
    substitute,
    symbols,
    walk,
)
from derive.duality.results import Constraint, Derivation
from derive.handouts.plain.code import Line, NotApplicable, code, line, source
from derive.lowering.citing import cite
from derive_numeric.printing import identifier


def gradient_descent(derivation: Derivation) -> str:
    """The source of a solver that repeats the report's update rule."""
    if (descent := derivation.descent) is None:
        raise NotApplicable(derivation.no_descent)
    gradients, moves = [], []
    for u in descent.updates:
        rule, new = f"update:{u.name}", f"new_{u.name}"
        gradients.append(line(derivation, u.name, u.gradient, u.entry, f"gradient:{u.name}"))
        if u.point is None or u.prox is None:
            moves.append(line(derivation, new, u.moved, u.entry, rule))
            continue
        point = base_of(u.point).name
        moves.append(line(derivation, point, u.moved, u.entry, rule))
        moves.append(line(derivation, new, u.prox, u.entry, rule))
    return source(
        derivation,
        "descent.py.j2",
        gradients=gradients,
        moves=moves,
        new=[identifier(f"new_{u.name}") for u in descent.updates],
        zeros=[(u.name, identifier(u.name), _zeros(u.entry)) for u in descent.updates],
        eta=identifier(descent.step.name),
        rules=cite(derivation, *(f"update:{u.name}" for u in descent.updates)).strip(),
        functions=[quantity.name for quantity in derivation.problem.having("function")],
        is_convex=derivation.convex,
    )


@dataclass(frozen=True)
class _Mover:
    """An unknown that takes steps: its slope, and its projection with @ for the argument."""

    name: str
    start: str
    slope: Line
    projection: str
    cited: str

    def projected(self, text: str) -> str:
        return self.projection.replace("@", text)


class _Lagrangian:
    """What is left to iterate on, once each variable with a formula is put in.

    A slack leaves too, with the multiplier of its sign: what remains of both is an upper bound.
    So does the argument of a piecewise linear loss, which leaves a box and a linear term.
    """

    def __init__(self, derivation: Derivation) -> None:
        if not derivation.dual or derivation.roots:
            raise NotApplicable("it has no dual in its own variables")
        self.derivation, split = derivation, derivation.split
        self.constraints = {constraint.name: constraint for constraint in split.constraints}
        self.boxes: dict[str, list[str]] = {}
        self.linear: Expr = S.Zero
        self.slacks: dict[Symbol, Expr] = {}
        self._absorb_slacks()
        self._absorb_kinks()
        known = {formula.name: formula for formula in derivation.recovery}
        blocks = [b for b in derivation.blocks if base_of(b.entry) not in self.slacks]
        self.free = [block for block in blocks if block.name not in known]
        if kinked := [block.name for block in self.free if block.gradient is None]:
            raise NotApplicable(f"its Lagrangian has kinks in {', '.join(kinked)}")
        self.best = [
            line(derivation, name, f.value, f.target, _key(derivation, name))
            for name, f in known.items()
        ]
        self.last = [
            line(derivation, f.name, f.value, f.target, "problem")
            for f in derivation.slacks
            if Symbol(f.name) in self.slacks
        ]

    def _absorb_slacks(self) -> None:
        derivation = self.derivation
        slacks = {formula.name for formula in derivation.slacks}
        multipliers = [Symbol(name) for name in self.constraints]
        for step in derivation.simplifications:
            if step.rule != "slack" or step.eliminated is None or len(step.gives) != 1:
                continue
            bound, slack = step.gives[0], -self.constraints[step.eliminated.name].relation.residual
            if not all(isinstance(each, Symbol | Entry) for each in (bound.left, slack)):
                continue
            is_upper = bound.op == "<=" and not mentions(bound.right, multipliers)
            if is_upper and base_of(slack).name in slacks and bound.left.args[1:] == bound.indices:
                owner = self.constraints[base_of(bound.left).name]
                lower = "0" if owner.is_signed else "None"
                self.boxes[owner.name] = [lower, code(bound.right, bound.indices)]
                self.slacks |= assignment(slack, S.Zero)
                del self.constraints[step.eliminated.name]

    def _absorb_kinks(self) -> None:
        blocks = {block.name: block for block in self.derivation.blocks}
        for constraint in self.constraints.values():
            block = blocks[constraint.defines.name] if constraint.defines else None
            if block is None or block.gradient is not None or not block.terms:
                continue
            atom, own = block.terms[0].atom, Symbol(constraint.name)
            if not atom.polyhedral or atom.inner or atom.operands[1:]:
                continue
            ends = [_end(side, own) for condition in block.conditions for side in _sides(condition)]
            others = [Symbol(name) for name in self.constraints if name != own.name]
            if (
                ends
                and all(ends)
                and not mentions(
                    Tuple(block.value, *(c.residual for c in block.conditions)), others
                )
            ):
                box = dict(filter(None, ends))
                self.boxes[constraint.name] = [box.get(op, "None") for op in (">=", "<=")]
                self.slacks |= assignment(block.entry, S.Zero)
                self.linear += block.value

    def residual(self, constraint: Constraint) -> Expr:
        """The slope of what is left in this constraint's multiplier."""
        own = substitute(constraint.relation.residual, self.slacks)
        return own + derivative(self.linear, constraint.multiplier)

    def multiplier(self, constraint: Constraint, residual: Expr) -> _Mover:
        derivation, name = self.derivation, constraint.name
        projection = "np.maximum(@, 0)" if constraint.is_signed else "@"
        if name in self.boxes:
            projection = f"np.clip(@, {', '.join(self.boxes[name])})"
        if constraint.in_cone:
            if any(name in cone.names and cone.names[1:] for cone in derivation.split.cones):
                raise NotApplicable("its matrix inequality has several blocks")
            projection = "nearest_semidefinite(@)"
        slope = line(derivation, name, residual, constraint.multiplier, "lagrangian")
        cited = cite(derivation, "dual" if name in self.boxes else "kkt").strip()
        start = _zeros(constraint.multiplier)
        powers = (power for f in derivation.recovery for power in f.value.atoms(Pow))
        divisors = symbols(Tuple(*(power.base for power in powers if power.exp.is_negative)))
        if name == next((k for k in self.constraints if Symbol(k) in divisors), None):
            start = code(S.One, constraint.indices, full=True)
        return _Mover(identifier(name), start, slope, projection, cited)


def _sides(condition: Relation) -> list[Relation]:
    """|u| <= c as two bounds."""
    if isinstance(condition.left, Abs) and condition.op == "<=":
        return [Relation(sign * condition.left.args[0], "<=", condition.right) for sign in (1, -1)]
    return [condition]


def _end(condition: Relation, multiplier: Symbol) -> tuple[str, str] | None:
    """The sign and the code of a bound, if the condition is one on the entries of this symbol."""
    entries = {
        node
        for node in walk(condition.residual)
        if isinstance(node, Entry) and node.base == multiplier
    }
    if condition.op == "=" or len(entries) != 1:
        return None
    (own,) = entries
    slope, rest = condition.residual.expand().coeff(own), condition.residual.subs(own, 0)
    if not slope.is_number or (slope * own + rest - condition.residual).expand() != 0:
        return None
    return "<=" if slope > 0 else ">=", code(-rest / slope, own.indices)


def _key(derivation: Derivation, name: str) -> str:
    own = f"recovery:{name}"
    return own if own in derivation.numbers else f"stationarity:{name}"


def _zeros(like: Expr) -> str:
    return code(S.Zero, like.args[1:], full=True) if like.args else "0.0"


def dual_ascent(derivation: Derivation) -> str:
    """The source of a solver by projected gradient ascent on the dual.

    Every variable has a formula in the multipliers, but for at most one offset.
    """
    saddle = _Lagrangian(derivation)
    if saddle.free[1:] or any(b.kind != "linear" or b.entry.args for b in saddle.free):
        raise NotApplicable("the multipliers do not give its variables")
    offset = saddle.free[0] if saddle.free else None
    movers, shifted = [], []
    for constraint in saddle.constraints.values():
        residual, slope = saddle.residual(constraint), Symbol(f"slope_{constraint.name}")
        whole = entry(slope, *constraint.indices)
        if offset:
            whole += derivative(residual, offset.entry) * offset.entry
            residual = substitute(residual, {offset.entry: S.Zero})
        movers.append(saddle.multiplier(constraint, residual))
        shifted.append(code(whole, constraint.indices))
    if not movers:
        raise NotApplicable("it has no multipliers")
    key = f"stationarity:{offset.name}" if offset else ""
    return source(
        derivation,
        "dual_ascent.py.j2",
        movers=movers,
        shifted=shifted,
        best=saddle.best,
        last=saddle.last,
        offset=offset and line(derivation, offset.name, offset.coefficient, offset.entry, key),
        dual=cite(derivation, "dual").strip(),
    )


def extragradient(derivation: Derivation) -> str:
    """The source of a solver whose variables step down the Lagrangian, and multipliers up."""
    saddle, movers = _Lagrangian(derivation), []
    for block in saddle.free:
        down, key = -derivation.problem.sign * S(block.gradient), f"stationarity:{block.name}"
        slope = line(derivation, block.name, down, block.entry, key)
        movers.append(_Mover(slope.name, _zeros(block.entry), slope, "@", slope.cited))
    movers += [saddle.multiplier(c, saddle.residual(c)) for c in saddle.constraints.values()]
    if not movers:
        raise NotApplicable("it has nothing to iterate on")
    cited = cite(derivation, "lagrangian").strip()
    parts = {"best": saddle.best, "last": saddle.last, "lagrangian": cited}
    return source(derivation, "extragradient.py.j2", movers=movers, **parts)
