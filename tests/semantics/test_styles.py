"""One problem, written in many styles, has one optimum; and no relation is lost in silence."""

import random

import cvxpy as cp
import numpy as np
import pytest

from derive.crosscheck import cvxpy_problem
from derive.duality import derive
from derive.errors import Source
from derive.semantics import read_problem

GENERATOR = np.random.default_rng(0)
DATA = {
    "A": GENERATOR.normal(size=(6, 4)),
    "b": 3 * GENERATOR.normal(size=6),
    "G": GENERATOR.normal(size=(3, 4)),
    "h": np.array([0.1, 0.2, 0.05]),
    "u": np.full(4, 0.45),
}
OBJECTIVES = [
    r"\|<A> <x> - <b>\|_2^2",
    r"(<A><x> - <b>)^\top (<A><x> - <b>)",
    r"\sum_{i=1}^m \Big( \sum_{j=1}^n <A>_{ij} <x>_j - <b>_i \Big)^2",
]
CONSTRAINTS = [
    [r"<G> <x> \le <h>", r"<h> - <G><x> \succeq 0", r"\sum_j <G>_{kj} <x>_j \leq <h>_k"],
    [
        r"\mathbf{1}^T <x> = 1",
        r"1^T <x> = 1",
        r"\sum_{j=1}^n <x>_j = 1",
        r"<x>_1 + \dots + <x>_n = 1",
    ],
    [
        r"<x> \ge 0",
        r"0 \le <x>_j",
        r"<x>_j \geq 0, \; j = 1, \ldots, n",
        r"<x>_j \ge 0 \ \forall j",
    ],
    [r"<x> \le <u>", r"<u>_j \ge <x>_j", r"<x>_j \le <u>_j \quad (j = 1, \dots, n)"],
]
LABELS = [
    "",
    "",
    r" \quad (\nu)",
    r" \qquad (1a)",
    r" \tag{3}",
    r" \label{c}",
    r" \quad \text{(cap)}",
]


def in_align(head, rows, choose):
    lines = r" \\ & ".join(row + choose(LABELS) for row in rows)
    return rf"\begin{{align}} {head} \\ \text{{s.t.}} \quad & {lines} \end{{align}}"


def in_one_line(head, rows, choose):
    return rf"\[ {head} \quad \mbox{{subject to}} \quad " + r", \quad ".join(rows) + r" \]"


def in_a_list(head, rows, choose):
    lead = choose(["subject to", "The plan must meet these constraints:", "约束条件为："])
    bullet = choose(["-", "*", "1."])
    return f"$${head}$$\n\n{lead}\n\n" + "\n".join(f"{bullet} ${row}$" for row in rows)


def in_a_sentence(head, rows, choose):
    joiner = choose([", and ", " and ", ", "])
    return f"$${head}$$\nsubject to " + joiner.join(f"${row}$" for row in rows) + "."


def in_displays(head, rows, choose):
    lead = choose(["under the constraints", "such that", "s.t.", "满足"])
    return f"$${head}$$\n{lead}\n" + choose(["\n", "\nand\n"]).join(f"$${row}$$" for row in rows)


def in_rst(head, rows, choose):
    return f".. math::\n\n   {head}\n\nsubject to " + " and ".join(f":math:`{row}`" for row in rows)


LAYOUTS = [in_align, in_one_line, in_a_list, in_a_sentence, in_displays, in_rst]


def styled(seed):
    """A text, its letters, and its constraints as typed."""
    rng = random.Random(seed)
    small = rng.sample("abcdpqrsuvwxyz", 4)
    letters = dict(zip("AGxbhu", [*rng.sample("ABCDGMPW", 2), *small], strict=True))

    def spelt(text):
        for name, letter in letters.items():
            text = text.replace(f"<{name}>", letter)
        return text

    word = rng.choice([r"\min_<x>", r"\underset{<x>}{\text{minimize}}", r"\min\limits_{<x>}"])
    rows = [spelt(rng.choice(forms)) for forms in rng.sample(CONSTRAINTS, len(CONSTRAINTS))]
    text = rng.choice(LAYOUTS)(spelt(rf"{word} \; {rng.choice(OBJECTIVES)}"), rows, rng.choice)
    return text, letters, rows


@pytest.fixture(scope="module")
def optimum():
    x = cp.Variable(4)
    limits = [DATA["G"] @ x <= DATA["h"], cp.sum(x) == 1, x >= 0, x <= DATA["u"]]
    problem = cp.Problem(cp.Minimize(cp.sum_squares(DATA["A"] @ x - DATA["b"])), limits)
    value = problem.solve(cp.CLARABEL)
    assert all(np.max(np.abs(each.dual_value)) > 1e-3 for each in limits)  # none may be lost
    return value


@pytest.mark.parametrize("seed", range(60))
def test_every_style_has_the_same_optimum(seed, optimum):
    text, letters, _ = styled(seed)
    problem = read_problem(Source("problem.md", text))
    assert problem.variables == (letters["x"],), text
    data = {letters[name]: value for name, value in DATA.items()}
    value = cvxpy_problem(derive(problem).problem, data).solve(cp.CLARABEL)
    assert value == pytest.approx(optimum, rel=1e-6), text


PLACES = [
    "\nwhere ${}$.",
    " We also require ${}$.",
    "\n\nIt helps to picture ${}$ here.",
    "\n\nand\n$${}$$",
    "\n\nA colleague asked for ${}$ too.",
    "\n\n- ${}$",
]
RELATIONS = [r"\|<x>\|_2 \le 3", r"<x>_1 = 2 <x>_2", r"<x>^T <x> \leq 7"]


@pytest.mark.parametrize("seed", range(80))
def test_a_relation_beside_the_problem_is_used_or_named(seed):
    text, letters, rows = styled(seed)
    rng = random.Random(seed)
    extra = rng.choice(RELATIONS).replace("<x>", letters["x"])
    text = text.rstrip(".") + rng.choice(PLACES).format(extra)
    problem = read_problem(Source("problem.md", text))
    places = [each.span for each in problem.constraints]
    places += [each.span for each in problem.warnings if "no constraint" in each.message]
    for typed in (*rows, extra):
        start = text.index(typed)
        assert any(start <= place.start < start + len(typed) for place in places), (typed, text)
    assumed = {s.name for each in problem.assumptions for s in each.residual.free_symbols}
    assert letters["x"] not in assumed
