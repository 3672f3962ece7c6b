"""What words, directives and the form of a problem say of its symbols."""

import pytest

import derive
from derive import duality
from derive.errors import Source
from derive.semantics import read_problem


def read(text, **options):
    return read_problem(Source("problem.md", text), **options)


def said(problem):
    return " | ".join(warning.message for warning in problem.warnings)


def test_a_directive_for_variables_is_for_the_next_problem_only():
    text = "<!-- derive: variables d -->\n$$\\min d^2$$\n\n$$\\min_q \\|Kq - d\\|^2$$"
    assert read(text, line=4).variables == ("q",)


def test_directives_assume_ignore_and_reset():
    problem = r"$$\min_x x^T Q x + c\|x\|_1$$"
    assumed = r"<!-- derive: assume $Q \succ 0$, $c > 1$, $d > 0$ -->"
    assert read(assumed + problem).quantities["Q"].structure == "definite"
    assert not read(f"{assumed} <!-- derive: reset --> {problem}").assumptions
    assert read(rf"<!-- derive: ignore --> $$\min_u u^2$$ {problem}").variables == ("x",)


def test_an_assumed_equation_is_enforced():
    problem = derive.read(r"$$\min_x \|x - p\|^2$$ <!-- derive: assume $\sum_i p_i = 1$ -->")
    assert problem.solve(p=[0.5, 0.5]).status == "optimal"
    with pytest.raises(derive.InputError, match="assumption"):
        problem.solve(p=[1, 1])


@pytest.mark.parametrize(
    ("text", "fact", "data"),
    [
        (r"\|x - v\|^2 + c \|x\|_1", "c > 0", {"v": [1], "c": -1}),
        (r"\|x - v\|^2 + (1 - c) \|x\|_1", "c ≤ 1", {"v": [1], "c": 2}),
        (r"\sum_i v_i |x_i - 1|", "v_{i} ≥ 0", {"v": [1, -1]}),
        (r"x^T Q x + v^T x", "positive semidefinite", {"Q": [[1, 2], [2, 1]], "v": [0, 0]}),
    ],
)
def test_what_convexity_needs_is_assumed_and_enforced(text, fact, data):
    with (
        pytest.warns(derive.InputWarning) as caught,
        pytest.raises(derive.InputError, match="assumption"),
    ):
        derive.read(rf"$$\min_x {text}$$").solve(data)
    assert any(fact in warning.message.message for warning in caught)


def test_a_definition_among_the_constraints_keeps_its_bound():
    problem = read(r"$$\min_x \|x\|^2 \text{ s.t. } g(x) = a^T x + 1 \le 0$$")
    assert [each.op for each in problem.constraints] == ["<="]


def test_a_model_of_the_data_is_no_definition():
    problem = read(r"Let $y = X\beta + e$. $$\min_\beta \|y - X\beta\|^2$$")
    assert {q.name for q in problem.having("data")} == {"X", "y"}


def test_a_label_names_the_multiplier():
    text = r"\begin{align} \min_x & \|x\|^2 \\ \text{s.t.} & Ax = b && (\pi) \end{align}"
    assert [each.name for each in duality.derive(read(text)).split.constraints] == ["pi"]


def test_a_sum_in_a_constraint_runs_on_where_its_index_would_be_free():
    text = r"$$\min_x \|x\|_F^2 \text{ s.t. } \sum_j x_{ij} - x_{ji} = b_i \ \forall i$$"
    (constraint,) = (problem := read(text)).constraints
    assert len(constraint.indices) == 1 and "part of the sum" in said(problem)


def test_a_set_that_is_also_a_count():
    problem = read(r"$$\min_w \sum_{j=1}^J (w_j - a_j)^2 \text{ s.t. } w_j \ge 0, j \in J$$")
    assert problem.quantities["J"].role == "size" and duality.derive(problem).dual


def test_data_that_name_a_variable_and_a_keyword_close_to_an_option():
    with pytest.warns(derive.InputWarning):
        problem = derive.read(r"$$\min \|Ax - b\|^2$$")
    with pytest.warns(UserWarning) as caught:
        problem.solve(A=[[1.0]], b=[2.0], x=[5.0], tolerance=1e-3)
    messages = " ".join(str(each.message) for each in caught)
    assert "--variables" in messages and "Did you mean tol?" in messages


def test_a_model_stands_for_its_parameters():
    text = r"The model is $F(x; w) = w^T x$, and $$J(F) = L(F) + \|w\|^2$$"
    assert read(text).variables == ("w",)


def test_a_fixed_point_with_the_label_zero_stays_data():
    assert read(r"$$ \min_w \|w - w_0\|^2 $$").variables == ("w",)


def test_names_of_symbols():
    problem = read(
        r"$$ \min_{\xi^{(*)}, \hat\xi} \gamma_2 \sum_i (\xi_i + \xi_i^* + \hat\xi_i) + \varepsilon"
        r" \text{ s.t. } \xi_i^{(*)} \le u_i^{\max}, lb \le \hat\xi $$"
    )
    data = {quantity.name for quantity in problem.having("data")}
    assert problem.variables == ("xi", "xi_star", "xi_hat")
    assert data == {"gamma_2", "epsilon", "u_max", "lb"}
    assert len(problem.constraints) == 3


def test_assumptions_come_from_data_and_not_from_values():
    problem = read(
        r"$$ \min_x C x^T Q x + t a^T x $$ where $C > 0$, $t \in (0, 1]$, $Q \in \mathbb{S}^n_{++}$"
        " and $a \\in \\mathbb{R}^n_+$.\n\nAs $C = +\\infty$ or $C < 0$ is absurd, $x \\ge 0$."
    )
    facts, symbol = problem.facts, {n: q.symbol for n, q in problem.quantities.items()}
    assert facts.positive(symbol["C"]) and facts.interval(symbol["t"]).high == 1
    assert facts.nonnegative(symbol["a"]) and symbol["Q"] in facts.definite
    assert not problem.constraints and len(problem.assumptions) == 4


def test_options_add_to_the_text():
    text = "$$ \\min_u u^2 $$\n\n$$ \\min_x c \\|x - v\\|^2 \\text{ s.t. } x \\ge v $$"
    problem = read(text, line=3, assume=["c > 0"], variables="v", multipliers=r"\nu")
    assert problem.variables == ("v",)
    assert problem.facts.positive(problem.quantities["c"].symbol)
    assert problem.notation.multipliers[0].name == "nu"
