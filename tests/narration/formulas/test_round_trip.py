"""Printing a problem and reading it again gives it back."""

from dataclasses import replace

import numpy as np
import pytest
from sympy import Tuple

from derive import examples
from derive.algebra import (
    Cases,
    Condition,
    Delta,
    MaxOver,
    Over,
    canonical,
    evaluate,
    members,
    rebuild,
    symbols,
)
from derive.documents import load
from derive.duality import derive
from derive.errors import Source
from derive.narration.declarations import FORMAT_LINE, problem_file
from derive.semantics import read_problem

TEXTS = {
    "differences": r"""\[ \min_x \sum_{t=1}^{T} (x_t - y_t)^2
        + \lambda \sum_{t=1}^{T-1} |x_{t+1} - x_t| \]
        $\lambda > 0$""",
    "from zero": r"""\[ \min_{x, u} \sum_{t=0}^{T} x_t^2 + \sum_{t=0}^{T-1} u_t^2
        \quad \text{s.t.} \quad x_{t+1} = a x_t + u_t, \; t = 0, \dots, T-1, \quad x_0 = s \]""",
    "running sums": r"""\[ \max_x \sum_{i=1}^n c_i x_i \quad \text{s.t.} \quad
        \sum_{j=1}^i (x_j - b_j) \le 0, \; i = 1, \dots, n, \quad x_i \ge 0 \]""",
    "feature map": r"""\[ \min_{w} \frac12 \|w\|^2 + C \sum_{i=1}^m [1 - y_i w^T \phi(x_i)]_+ \]
        $C > 0$, $x_i \in \mathbb{R}^n$""",
    "semidefinite": r"""\[ \min_x x^T P x + q^T x \quad \text{s.t.} \quad l \le x \le u \]
        $P \in \mathbb{R}^{n \times n}$, $P \succeq 0$, $l \le u$""",
    "decorations": r"""\[ \min_{\hat\beta, \xi^+, \xi^-}
        \sum_{i=1}^N (C_+ \xi_i^+ + C_- \xi_i^-) + 0.05 \|\hat\beta\|_\infty
        \quad \text{s.t.} \quad y^{(i)} - \hat\beta \cdot x^{(i)} = \xi_i^+ - \xi_i^-,
        \xi_i^+ \ge 0, \; \xi_i^- \ge 0 \]
        $x^{(i)} \in \mathbb{R}^d$, $C_+ > 0$, $C_- > 0$""",
    "matrices": r"""\[ \min_X \langle C, X \rangle + \frac{\mu}{2} \|X - M\|_F^2
        \quad \text{s.t.} \quad X \mathbf{1} = a, \; X^T \mathbf{1} = b, \; X \ge 0 \]
        $X \in \mathbb{R}^{m \times n}$, $\mu > 0$""",
    "largest": r"""\[ \min_x \max_i (a_i^T x + b_i) + \sqrt{1 + \|x\|^2} \]
        $a_i \in \mathbb{R}^n$, $i = 1, \dots, m$""",
    "largest, then more": r"""\[ \min_W \sum_{k=1}^K (\max_j W_{jk}) + \sum_{j=1}^n \sum_{k=1}^K
        (W_{jk} - M_{jk})^2 \]""",
    "scalars": r"""\[ \min_{x, y} (x - 1)^2 + 2 y^2 + e^{x - y}
        \quad \text{s.t.} \quad x + y \ge 3 \]""",
}


def oriented(expr):
    """With j >= i as i <= j, and [i != j] as 1 less a delta."""
    expr = rebuild(expr, oriented)
    if isinstance(expr, Cases) and [value for value, _ in expr.branches] == [1, 0]:
        test, *others = expr.branches[0][1]
        return 1 - Delta(test.left, test.right) if test.op == "!=" and not others else expr
    is_turned = isinstance(expr, Condition) and expr.op == ">="
    return Condition(expr.right, "<=", expr.left) if is_turned else expr


def values_of(expr, problem):
    """Boundary terms that are written out have another form, so numbers decide, at four sizes."""
    found, rng = [], np.random.default_rng(0)
    for extra in range(4):
        sizes = sorted(q.name for q in problem.having("size"))
        values = {name: 2 + (k + extra) % 4 for k, name in enumerate(sizes)}
        for name in sorted({symbol.name for symbol in symbols(expr)} - set(sizes)):
            quantity = problem.quantities[name]
            array = rng.uniform(1, 2, [len(members(axis, values)) for axis in quantity.axes])
            values[name] = (array @ array.T if quantity.structure else array).tolist()
        found.append(f"{evaluate(expr, values):.7g}")
    return found


def meaning(problem, is_shifted=False):
    """What must survive, in a form that ignores the letters of indices and the order of terms."""

    def closed(relation):
        if isinstance(relation.left, MaxOver):  # |v_j| <= c is printed as a norm
            relation = replace(relation, left=relation.left.body)
        residual = oriented(relation.residual)
        signs = (residual, -residual) if relation.op == "=" else (residual,)
        orders = {relation.indices, relation.indices[::-1]}
        forms = (Over(sign, *order) for sign in signs for order in orders)
        return relation.op in "<>", frozenset(canonical(form, problem.facts) for form in forms)

    used = symbols(Tuple(problem.objective, *(c.residual for c in problem.constraints)))
    declared = {
        q.name: (q.axes, frozenset(q.members), q.structure)
        for q in problem.quantities.values()
        if q.symbol in used and q.role != "size"
    }
    return {
        "sense": problem.sense,
        "variables": problem.variables,
        "objective": values_of(problem.objective, problem)
        if is_shifted
        else canonical(oriented(problem.objective), problem.facts),
        "constraints": set(map(closed, problem.constraints)),
        "assumptions": {closed(a) for a in problem.assumptions if symbols(a.residual) <= used},
        "symbols": declared,
    }


def read_again(problem):
    text = problem_file(problem)
    assert text.startswith(FORMAT_LINE)
    return read_problem(Source("printed.tex", text))


def test_a_dual_with_its_many_variables_on_a_line_of_their_own_reads_back():
    bounds = ", ".join(rf"{k} x + {k * k % 17} y \ge {k + 1}" for k in range(1, 31))
    source = Source("typed.tex", rf"\[ \min_{{x,y}} x + y \text{{ s.t. }} {bounds} \]")
    dual = derive(read_problem(source)).dual
    assert meaning(read_again(dual)) == meaning(dual)


@pytest.mark.parametrize("name", [*TEXTS, *examples.files()])
def test_a_problem_and_its_dual_read_back(name):
    source = Source("typed.tex", TEXTS[name]) if name in TEXTS else load(examples.files()[name])
    problem = read_problem(source)
    for printed in filter(None, [problem, derive(problem).dual]):
        again = read_again(printed)
        is_shifted = printed is not problem and printed.objective.has(Delta)
        assert meaning(again, is_shifted) == meaning(printed, is_shifted)
        assert {w.message for w in again.warnings} <= {w.message for w in problem.warnings}
