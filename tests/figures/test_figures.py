"""Which figures a problem gets, and that they show what its solver computes."""

import numpy as np
import pytest

from derive import examples
from derive.crosscheck import CrossCheck, crosscheck
from derive.documents import load
from derive.duality import derive
from derive.errors import Source
from derive.figures import figures
from derive.lowering import solver_source
from derive.semantics import read_problem
from derive_reports import plots, text
from derive_reports.document import Document
from derive_reports.formula import Accent, Letter

SHIFTED = r"""\[ \min_{w, b} \sum_{i=1}^m \max(0, 3 - y_i (w^T x_i + b)) + \lambda \|w\|^2 \]
    $x_i \in \mathbb{R}^n$, $y_i \in \{-1, 1\}$, $\lambda > 0$"""


@pytest.fixture
def draw(monkeypatch):
    """The captions and the panels of a problem's figures, by name."""
    panels = []
    for kind in ("charts", "boundaries"):
        monkeypatch.setattr(plots, kind, lambda shown: panels.append(shown) or b"")

    def drawn(name, data=None, kernel="", checked=False):
        known = examples.files().get(name)
        source = load(known) if known else Source("typed.tex", name)
        derivation = derive(read_problem(source, kernel=kernel))
        solver = solver_source(derivation)
        check = crosscheck(derivation, solver) if checked else CrossCheck(None)
        found = figures(derivation, solver, check, data)
        captions = (" ".join(text.document(Document("", (f.caption,))).split()) for f in found)
        return dict(zip((f.name for f in found), zip(captions, panels, strict=True), strict=True))

    return drawn


def test_a_larger_price_leaves_fewer_slacks(draw):
    caption, (small, large) = draw("soft-margin-svm")["boundary"]
    assert "seeded" in caption and "outlier" in caption
    assert (small.title, large.title) == ("C = 0.1", "C = 100")
    assert small.margins.inside[0] and not large.margins.inside.any()  # the outlier
    assert large.margins.on.sum() == 3


def test_slacks_end_on_the_margin_that_the_problem_sets(draw):
    _, (_, panel) = draw(SHIFTED)["boundary"]
    xs, ys = np.meshgrid(panel.xs, panel.ys)
    plane = np.c_[xs.ravel(), ys.ravel(), np.ones(xs.size)]
    *w, b = np.linalg.lstsq(plane, panel.scores.ravel())[0]
    margins = panel.margins
    assert margins.level == pytest.approx(3) and margins.inside.any()
    assert panel.labels[margins.inside] * (margins.feet @ w + b) == pytest.approx(3)


def test_a_weight_that_leaves_no_boundary_is_passed_over(draw):
    _, (_, large) = draw(SHIFTED.replace(r"\|w\|^2", r"\|w\|_1"))["boundary"]
    assert large.title == "λ = 10"


def test_labels_of_zero_and_one_are_classes_too(draw):
    typed = r"""\[ \min_w \sum_{i=1}^m (\log(1 + e^{w^T x_i}) - y_i w^T x_i) + \lambda \|w\|^2 \]
        $x_i \in \mathbb{R}^n$, $y_i \in \{0, 1\}$, $\lambda > 0$"""
    _, (panel, _) = draw(typed)["boundary"]
    assert set(panel.labels) == {0, 1} and panel.margins is None


def test_points_in_the_plane_are_the_users_own(draw):
    x = np.array([[2.0, 0], [3, 1], [-2, 0], [-4, 1]])
    caption, (panel,) = draw("hard-margin-svm", {"x": x, "y": np.sign(x[:, 0])})["boundary"]
    assert "your data" in caption
    assert sorted(panel.points[panel.margins.on].tolist()) == [[-2, 0], [2, 0]]


def test_the_users_own_weight_is_not_varied(draw):
    data = {"x": np.array([[2.0, 0], [3, 1], [-2, 0], [1, 1]]), "y": [1, 1, -1, -1], "C": 0.7}
    caption, (panel,) = draw("soft-margin-svm", data)["boundary"]
    assert "C = 0.7" in caption and panel.words["x"] == "feature 1"


def test_an_accent_in_a_label_is_set_as_mathematics():
    assert plots.label(Accent(Letter("omega"), "vec")) == r"$\vec{\omega}$"
    assert plots.label(Letter("omega")) == "ω"


def test_a_kernel_separates_what_no_line_does(draw):
    caption, (_, panel) = draw("soft-margin-svm", kernel="rbf")["boundary"]
    columns = np.abs(panel.xs - panel.points[:, :1]).argmin(axis=1)
    rows = np.abs(panel.ys - panel.points[:, 1:]).argmin(axis=1)
    assert "rbf" in caption and np.all(panel.labels * panel.scores[rows, columns] > 0)


@pytest.mark.parametrize(("name", "vanishes"), [("lasso", True), ("ridge", False)])
def test_only_a_kink_takes_coefficients_to_zero(draw, name, vanishes):
    caption, (path, errors) = draw(name)["path"]
    ends = np.array([curve.y[-1] for curve in path.curves])
    assert list(np.unique(ends == 0)) == [vanishes] and ("drop to zero" in caption) == vanishes
    training, validation = (curve.y for curve in errors.curves)
    assert np.all(np.diff(training) > -1e-4) and 0 < validation.argmin() < len(validation) - 1


@pytest.mark.parametrize("name", ["ridge", "weight-decay"])
def test_the_polynomial_without_a_penalty_is_the_least_squares_fit(draw, name):
    _, (free, held) = draw(name)["polynomial"]
    fit, line, data = free.curves
    expected = np.polynomial.Polynomial.fit(data.x, data.y, 15)(fit.x)
    assert fit.y == pytest.approx(expected, abs=1e-2)
    assert np.abs(held.curves[0].y - line.y).max() < 0.5 < np.abs(fit.y - line.y).max()


def test_any_problem_has_its_gap(draw):
    found = draw("linear-program", checked=True)
    ((curve,),) = (chart.curves for chart in found["gap"][1])
    assert list(found) == ["gap"] and curve.y[0] > 1e-3 and curve.y[-1] <= 1e-8


def test_drawings_are_vector_graphics_and_repeat_exactly():
    chart = plots.Chart([plots.Curve(np.arange(3), np.ones(3))], "a", "b", logarithmic="y")
    drawing = plots.charts([chart])
    assert drawing.startswith(b"%PDF") and b"/Subtype /Image" not in drawing
    assert drawing == plots.charts([chart])
