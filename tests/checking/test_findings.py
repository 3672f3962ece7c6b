"""What a finding says: its place, its counterexample, its correction and what it rests on."""

from pathlib import Path

import pytest
import scipy.optimize

from derive import limits
from derive.checking import check_notes, findings_in
from derive.checking.notes import CheckerFault
from derive.checking.walk.walker import Walker
from derive.errors import Source

SQUARE = "$$(a + b)^2 = a^2 + 2 a b + b^2$$\n\n"


def findings(text):
    return check_notes(Source("notes.md", text)).findings


def verdicts(text):
    return [each.verdict for each in findings(text)]


def test_each_bad_link_is_reported_on_its_line():
    text = "$$\n(a + b)^2 - b^2\n= a^2 - 2 a b\n= a (a + 2 b)\n= a^2 + 3 a b\n$$"
    assert [(each.line, each.verdict) for each in findings(text)] == [(3, "wrong"), (5, "wrong")]


def test_a_slip_is_blamed_once_in_its_chain():
    text = r"$$J(w) = \|w - a\|^2$$ $$\nabla_w J = 2 (w + a) = 2 w - 2 a$$"
    assert verdicts(text) == ["given", "wrong"]


def test_a_slip_that_is_carried_on_is_not_blamed_again():
    text = "$$\n(a + b)^2\n= a^2 - 2 a b + b^2\n= b^2 - 2 b a + a^2\n$$"
    assert [each.line for each in findings(text) if each.verdict == "wrong"] == [3]


def test_a_counterexample_has_small_whole_numbers_that_refute_it():
    (found,) = findings("$$(a + b)^2 = a^2 + a b + b^2$$")
    a, b = (found.counterexample["values"][name] for name in "ab")
    assert {abs(a), abs(b)} <= {1, 2, 3}
    assert found.counterexample["claimed"] == a**2 + a * b + b**2
    assert found.counterexample["actual"] == (a + b) ** 2


def test_a_correction_leaves_the_derivative_alone():
    text = "$$L(w) = (X w - y)^T (X w - y)$$\n$$\\nabla_w L(w) = X^T (X w - y) = 0$$"
    assert findings(text)[-1].correction == r"\nabla_w L(w) = 2 X^T (X w - y) = 0"


def test_a_correction_keeps_the_authors_macros():
    text = r"$\newcommand{\vx}{\mathbf{x}}$ $$\nabla_\vx (\vx^T \vx) = 3 \vx$$"
    assert findings(text)[-1].correction == r"\nabla_\vx (\vx^T \vx) = 2 \vx"


def test_a_slip_inside_a_macro_gets_no_correction_that_fails():
    definition = r"$\newcommand{\square}{a^2 - 2 a b + b^2}$"
    found = findings(rf"{definition} $$(a + b)^2 = \square$$")[-1]
    assert found.verdict == "wrong"
    assert not found.correction or verdicts(f"{definition} $${found.correction}$$") == ["proved"]


def test_a_pasted_directive_settles_an_unchecked_formula():
    text = r"$$\|Q x\|^2 = \|x\|^2$$"
    (before,) = findings(text)
    assert (before.verdict, before.holds_if) == ("unchecked", "Q^T Q = I")
    assert verdicts(f"<!-- derive: assume ${before.holds_if}$ -->\n{text}") == ["tested"]


def test_a_fact_in_words_is_named():
    (found,) = findings("Let $A$ be symmetric.\n\n$$u^T A v = v^T A u$$")
    assert (found.verdict, found.assuming) == ("tested", ("A is symmetric",))


def test_an_ignored_display_is_given():
    text = "<!-- derive: ignore -->\n$$1 + 1 = 3$$\n\n$$2 + 2 = 5$$"
    assert verdicts(text) == ["given", "wrong"]


def test_escaped_brackets_around_words_are_no_formula():
    assert [f.line for f in findings("\\[Added later: see below.\\]\n\n$$a + a = 2 a$$")] == [3]


def test_a_formula_past_its_budget_is_unchecked_and_says_so(monkeypatch):
    monkeypatch.setattr(limits, "CHECKING_STEPS", 5)
    (found,) = findings(SQUARE)
    assert (found.verdict, found.reason) == ("unchecked", "it is past its budget of steps")


def test_a_fault_costs_one_formula_its_verdict(monkeypatch):
    step = Walker.step
    monkeypatch.setattr(Walker, "step", lambda self, k: step(self, k) if k else 1 / 0)
    with pytest.warns(CheckerFault):
        assert verdicts(SQUARE * 2) == ["unchecked", "proved"]


def test_a_finding_comes_before_the_next_formula_is_judged(monkeypatch):
    step, steps = Walker.step, []
    monkeypatch.setattr(Walker, "step", lambda self, k: steps.append(k) or step(self, k))
    next(findings_in(Source("notes.md", SQUARE * 3)))
    assert steps == [0]


def test_a_dual_is_not_mended_by_making_its_objective_constant():
    text = r"""With $y_i \in \{-1, 1\}$, $\nu \in (0, 1)$ and $i = 1, \dots, m$,
$$\min_{w,b,\xi,\rho} \frac12 \|w\|^2 - \nu \rho + \frac1m \sum_i \xi_i \quad s.t. \quad
y_i (w^T x_i + b) \ge \rho - \xi_i, \ \xi_i \ge 0, \ \rho \ge 0$$
The Lagrangian is
$$L = \frac12 \|w\|^2 - \nu \rho + \frac1m \sum_i \xi_i - \delta \rho
- \sum_i \alpha_i (y_i (w^T x_i + b) - \rho + \xi_i) - \sum_i \beta_i \xi_i$$
The dual is
$$\max_\alpha -\frac12 \sum_{i,j} \alpha_i \alpha_j y_i y_j x_i^T x_j \quad s.t. \quad
0 \le \alpha_i \le \frac{1}{\nu m}, \ \sum_i \alpha_i y_i = 0, \ \sum_i \alpha_i \ge \nu$$"""
    correction = findings(text)[-1].correction
    assert r"x_i^T x_j" in correction and r"\frac{1}{m}" in correction


def test_a_definition_does_not_reach_past_an_inequality():
    text = r"$$h(t) := \max_u r(u, t) \ge q$$ Hence $$h(s) = q$$"
    assert verdicts(text)[-1] not in ("proved", "tested")


def test_prices_are_not_taken_for_labels():
    text = r"""$$\max_x \sum_{j=1}^n p_j x_j \quad s.t. \quad 0 \le x_j \le 1$$
At the optimum, $$\sum_{j=1}^n p_j^2 x_j = \sum_{j=1}^n x_j$$"""
    assert verdicts(text)[-1] not in ("proved", "tested")


def test_a_box_that_is_too_wide_is_made_to_bind():
    page = (Path(__file__).with_name("pages") / "matrix-svm.tex").read_text("utf-8")
    text = page.replace(r"\leq C \one", r"\leq 2 C \one")
    found = check_notes(Source("notes.tex", text)).findings
    assert [each.line for each in found if each.verdict == "wrong"] == [20]


def test_a_slip_in_a_theorem_is_found_once_its_proof_has_the_formula():
    text = r"""Theorem. The estimate is
$$\hat c = (A^T A) A^T z$$
Proof. With
$$R(c) = \|A c - z\|^2$$
setting
$$\frac{\partial R(c)}{\partial c} = 2 A^T (A c - z)$$
to zero gives
$$\hat c = (A^T A)^{-1} A^T z$$
"""
    found = check_notes(Source("notes.md", text)).findings
    assert [(each.line, each.verdict == "wrong") for each in found] == [
        (2, True),
        (4, False),
        (6, False),
        (8, False),
    ]
    assert found[0].correction == r"\hat c = (A^T A)^{-1} A^T z"


@pytest.mark.parametrize(
    ("slip", "mended"),
    [
        (r"(a + b) (a - b) = 2 a^2 - b^2", r"(a + b) (a - b) = a^2 - b^2"),
        (r"(a + b) (a - b) = \frac{1}{2} a^2 - b^2", r"(a + b) (a - b) = a^2 - b^2"),
        (r"a (b + c) = a b^2 + a c", r"a (b + c) = a b + a c"),
        (r"a - b - c = a + \left(b + c\right)", r"a - b - c = a - \left(b + c\right)"),
    ],
)
def test_a_correction_leaves_no_factor_or_power_of_one(slip, mended):
    (found,) = check_notes(Source("notes.md", f"$${slip}$$")).findings
    assert found.correction == mended


@pytest.mark.parametrize(
    "text",
    [
        r"$$f(x) + g(x) \ge f(x)$$",
        r"$$H(X) = -\sum_i p_i \log p_i$$ $$H(U) \le H(V)$$",
    ],
)
def test_a_bound_is_not_confirmed_by_the_choice_of_stand_ins(text):
    assert check_notes(Source("notes.md", text)).findings[-1].verdict == "unchecked"


def test_slsqp_never_gets_more_equations_than_unknowns(monkeypatch):
    """With an inequality beside them, it would write past its buffers."""
    counts, minimize = [], scipy.optimize.minimize

    def counting(objective, start, **options):
        equations = (c["fun"](start) for c in options["constraints"] if c["type"] == "eq")
        counts.append(sum(map(len, equations)) - len(start))
        return minimize(objective, start, **options)

    monkeypatch.setattr(scipy.optimize, "minimize", counting)
    for tests in r"u = 1, u \ge 0", r"u = 1, 2 u = 2, u \ge 0":
        check_notes(Source("notes.md", rf"$$c + \min_{{u : {tests}}} u^2 = c + 1$$"))
    assert counts and max(counts) <= 0


def test_a_doubled_minus_is_corrected_by_taking_one_away():
    found = findings(r"$$(a - b)^2 = a^2 - -2 a b + b^2$$")
    assert [each.correction for each in found] == ["(a - b)^2 = a^2 - 2 a b + b^2"]


def test_an_increment_is_no_step_on_the_variable_itself():
    found = findings("Take $q = 10^6$.\n\nThe dynamics are $$q_{t+1} = q_t - u_t$$")
    assert found[-1].verdict == "given"


def test_a_transpose_that_is_supplied_is_named():
    text = r"Let $x \in \mathbb{R}^n$. $$\|A x\|^2 = x^T A^T A x$$"
    (whole,), (lost,) = findings(text), findings(text.replace("x^T", "x"))
    assert not whole.assuming
    assert lost.assuming == ("a vector that starts a product is transposed",)


def test_capitals_are_numbers_only_once_the_text_says_so():
    text = r"Let $z = W x$. $$\frac{\partial J}{\partial x} = W \frac{\partial J}{\partial z}$$"
    (found,) = findings(text)
    assert found.verdict == "unchecked"
    assert verdicts(f"<!-- derive: assume ${found.holds_if}$ -->\n{text}") == ["tested"]


def test_a_step_from_a_point_is_not_confirmed_at_the_optimum():
    text = r"$$\min_x f(x)$$ Then $$\bar x = x - \nabla^2 f(x) \nabla f(x)$$"
    assert verdicts(text)[-1] in ("given", "unchecked")
