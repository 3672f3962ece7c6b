"""What a derivation's report says, and that it can be typeset."""

import cProfile
import re
import shutil
from dataclasses import replace
from functools import cache

import pytest
from generated import derivation_of

from derive import examples
from derive.crosscheck import CrossCheck
from derive.documents import load
from derive.duality import derive
from derive.errors import Source
from derive.handouts.exercise import exercise
from derive.handouts.slides import slides
from derive.narration.context import ReportContext
from derive.narration.report import full_report, narrate
from derive.semantics import read_problem
from derive_reports import latex, pdf, text
from derive_reports.document import Document

TYPED = {
    "tagged": r"""\begin{align}
        \min_{\boldsymbol\omega, b, \boldsymbol\xi} & \frac12 ||\boldsymbol\omega||^2
        + C \sum_{i=1}^m \xi_i \tag{26} \\
        s.t. & y_i (\boldsymbol\omega^T \boldsymbol x_i + b) + \xi_i \geq 1 \\ & \xi_i \geq 0
        \end{align} $C > 0$""",
    "matrix rows": r"""\[ \min_\beta \|y - X\beta\|^2 + \lambda \|\beta\|^2 \]
        $X \in \mathbb{R}^{n \times p}$, $\lambda > 0$""",
    "abstract sparse": r"""\[ \min_w L(w) + \gamma \|w\|_1 \] $w \in \mathbb{R}^n$, $\gamma > 0$""",
    "abstract constrained": r"""\[ \min_w L(w) + \|w\|_1 \quad s.t. \quad A w \le b \]
        $A \in \mathbb{R}^{m \times n}$""",
    "shared kink": r"\[ \min_{x, y} x^2 + y^2 + \max(x - 1, 2 y, x + y) \]",
    "running": r"""\[ \min_p \sum_{t=1}^T p_t^2 \quad s.t. \quad
        \sum_{s=1}^t (p_s - d_s) \ge 0, \; t = 1, \dots, T \]""",
    "singular": r"""\[ \min_x \frac12 x^T P x + q^T x \quad s.t. \quad G x \le h \]
        $P \succeq 0$, $G \in \mathbb{R}^{m \times n}$""",
}
EVERY = [*examples.files(), *TYPED]


@cache
def derivation(name):
    source = Source("typed.tex", TYPED[name]) if name in TYPED else load(examples.files()[name])
    return derive(read_problem(source))


@cache
def document(name):
    return narrate(derivation(name))


def words(printed):
    return " ".join(printed.split())


def numbered(name):
    displays = re.findall(r"(?s)\\\[\n(.*?)\n\\\]", latex.fragment(document(name)))
    pairs = (re.fullmatch(r"(?s)(.*) \\tag\{(\w+)\}", display) for display in displays)
    return [(pair[2], words(pair[1])) for pair in pairs if pair]


@pytest.mark.parametrize("name", EVERY)
def test_every_number_stands_once_and_in_order(name):
    tags = [int(tag) for tag, _ in numbered(name)]
    assert tags == list(range(tags[0], tags[0] + len(tags)))
    assert set(map(str, tags)) == set(derivation(name).numbers.values())


def test_numbers_and_notation_follow_the_author():
    shown = dict(numbered("tagged"))
    omega, x = r"\boldsymbol{\omega}", r"\boldsymbol{x}_i"
    assert shown["27"].endswith(
        rf"+ \sum_{{i=1}}^m \alpha_i \bigl( 1 - y_i ({omega}^T {x} + b) - \xi_i \bigr)"
        r" - \sum_{i=1}^m \mu_i \xi_i"
    )
    assert shown["28"] == rf"\nabla_{{{omega}}} L = {omega} - \sum_{{i=1}}^m \alpha_i y_i {x} = 0"
    assert shown["29"] == r"\nabla_b L = -\sum_{i=1}^m \alpha_i y_i = 0"
    assert shown["30"].startswith(r"\nabla_{\xi_i} L = C - \alpha_i - \mu_i = 0")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("soft-margin-svm", "has the dual max_α ∑ᵢ αᵢ − ½ ∑ᵢ ∑ⱼ αᵢ αⱼ yᵢ yⱼ xᵢᵀxⱼ"),
        ("soft-margin-svm", "slack in αᵢ + μᵢ = C. That leaves αᵢ ≤ C."),
        ("soft-margin-svm", "0 < αᵢ < C ⇒ yᵢ (wᵀxᵢ + b) = 1, ξᵢ = 0"),
        ("soft-margin-svm", "b = yᵢ − wᵀxᵢ if 0 < αᵢ < C If there is none"),
        ("soft-margin-svm", "½ ‖w‖² + C ∑ᵢ max(0, 1 − yᵢ (wᵀxᵢ + b))"),
        ("soft-margin-svm", "hard margin, which needs separable data"),
        ("soft-margin-svm", "f(x) = ∑ᵢ αᵢ yᵢ K(xᵢ, x) + b"),
        ("hard-margin-svm", "b = yᵢ − wᵀxᵢ if αᵢ > 0"),
        ("logistic-regression", "b = −wᵀxᵢ − yᵢ zᵢ where stationarity in z gives zᵢ ="),
        ("svdd", "− 2 ∑ᵢ αᵢ K(xᵢ, x)"),
        ("matrix rows", "∑ᵢ ∑ⱼ αᵢ αⱼ K(X_{i,:}, X_{j,:})"),
        ("matrix rows", "∇Obj(β) = 2 λ β − 2 Xᵀ(y − X β)"),
        ("matrix rows", "β = (XᵀX + λ I)⁻¹ Xᵀy"),
        ("logistic-regression", "= v log v + (1 − v) log(1 − v) if 0 ≤ v ≤ 1"),
        ("weight-decay", "∂Obj/∂ωᵢ = ∂L/∂ωᵢ + (γ₂/n) ωᵢ"),
        ("weight-decay", "= (1 − η γ₂/n) ωᵢ − η ∂L/∂ωᵢ"),
        ("weight-decay", "For 0 < η < n/γ₂"),
        ("weight-decay", "no guarantee of convergence"),
        ("lasso", "wⱼ ← sign(rⱼ) max(0, |rⱼ| − η λ)"),
        ("lasso", "wⱼ ≠ 0 ⇒ ∂F/∂wⱼ + λ sign(wⱼ) = 0 wⱼ = 0 ⇒ |∂F/∂wⱼ| ≤ λ"),
        ("lasso", "w = 0 ⇔ λ ≥ ‖Xᵀy‖_∞"),
        ("lasso", "There is no kernel form: λ ‖w‖₁"),
        ("abstract sparse", "wᵢ = 0 ⇒ |∂L/∂wᵢ| ≤ γ"),
        ("abstract constrained", "stationarity 0 ∈ ∂_w Λ"),
        ("group-lasso", "∇F(W) = Xᵀ(X W − Y)"),
        ("best-subset", "is not convex, so no dual is claimed"),
        ("best-subset", "if |zⱼ| > √(2 η γ₀/n)"),
        ("best-subset", "lowers F by more than γ₀/n"),
        ("best-subset", "+ (γ₀/n) ‖w‖₁"),
        ("max-entropy", "supₚ (−∑ᵢ pᵢ log pᵢ"),
        ("max-entropy", "where, as above, μ = log ∑ᵢ exp(−(Aᵀα)ᵢ) − 1"),
        ("running", "∑ₜ pₜ² (1) s.t. ∑_{s=1..t} (pₛ − dₛ) ≥ 0"),
        ("running", "(∑_{s=t..T} αₛ)²"),
        ("singular", "So x stays in the dual"),
    ],
)
def test_says(name, expected):
    assert expected in words(text.document(document(name)))


@pytest.mark.parametrize("name", ["svr", "svdd", "one-class-svm"])
def test_only_a_classifier_has_a_margin(name):
    assert "margin" not in text.document(document(name))


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        (CrossCheck(True, 2.5, 2.5, 2.5), "agree on the optimum"),
        (CrossCheck(None, reason="nothing has an optimum"), "not cross-checked: nothing has an"),
        (CrossCheck(False, 2.5, 3.5, 2.5, reason="they differ"), "cross-check failed: they differ"),
    ],
)
def test_the_outcome_of_the_cross_check_stands_under_the_result(check, expected):
    printed = words(text.document(full_report(derivation("ridge"), check=check)))
    assert expected in printed[: printed.index("Symbols")]
    assert ("agree" in printed) == bool(check.passed)


def test_a_count_is_not_said_to_reach_the_optimum():
    check = CrossCheck(True, 2.5, None, 2.5)
    printed = words(text.document(full_report(derivation("best-subset"), check=check)))
    assert "does not make it a global optimum" in printed


@pytest.mark.parametrize("engine", ["typst", "latex"])
@pytest.mark.slow
def test_every_report_is_typeset_without_a_warning(engine):
    if engine == "latex" and not shutil.which("pdflatex"):
        pytest.skip("TeX is not installed")
    reports = [*map(full_report, map(derivation, examples.files())), *map(document, TYPED)]
    blocks = [block for report in reports for block in report.blocks]
    assert pdf.render(Document("All", tuple(blocks)), engine).warnings == ()


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["typst", "latex"])
def test_every_slide_and_exercise_is_typeset_without_a_warning(engine):
    if engine == "latex" and not shutil.which("pdflatex"):
        pytest.skip("TeX is not installed")
    voices = [ReportContext(derivation(name)) for name in EVERY]
    for parts in [slides(v, (), ()) for v in voices], [exercise(v, {}) for v in voices]:
        whole = replace(parts[0], blocks=tuple(block for part in parts for block in part.blocks))
        assert pdf.render(whole, engine).warnings == ()


@pytest.mark.parametrize("name", EVERY)
def test_slides_and_solutions_have_every_numbered_equation(name):
    context = ReportContext(derivation(name))
    for handout in slides(context, (), ()), exercise(context, {}):
        numbers = {getattr(block, "number", None) for block in handout.blocks} - {None}
        assert numbers == set(derivation(name).numbers.values())


def test_the_work_of_narrating_grows_like_the_number_of_terms():
    def calls(count):
        terms = " + ".join(f"|{k} x - {k + 1}|" for k in range(1, count + 1))
        derivation = derivation_of(rf"\[ \min_x x^2 + {terms} \]")
        with cProfile.Profile() as profile:
            narrate(derivation)
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(40) < 5 * calls(10)
