"""`problem.estimator()` among scikit-learn's own tools."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from coupled_problems import instance, text_of
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import derive

X = instance(m=60)["X"]
NAMES = np.array(["oak", "ash", "elm"])[instance(m=60)["one_hot"].argmax(axis=1)]
BY_POSITION = r"""\[ \min_w \frac12 \sum_{k=1}^K \|w_k\|^2 + \sum_{i=1}^m \Big(\log \sum_{k=1}^K
\exp(w_k^\top x_i) - w_{y_i}^\top x_i \Big) \] where $x_i \in \mathbb{R}^n$,
$w_k \in \mathbb{R}^n$."""


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "make",
    [
        lambda: derive.load("soft-margin-svm").estimator(C=1.0),
        lambda: derive.load("lasso").estimator(lambda_=0.1),
        lambda: derive.read(text_of("softmax")).estimator(),
        lambda: derive.read(text_of("multi-task")).estimator(lambda_=0.1),
    ],
)
def test_passes_the_checks_of_scikit_learn(make):
    results = check_estimator(make(), on_fail=None)
    assert len(results) > 40
    assert [each["check_name"] for each in results if each["status"] == "failed"] == []


@pytest.mark.parametrize(("text", "offset"), [(text_of("softmax"), True), (BY_POSITION, False)])
def test_several_classes_agree_with_scikit_learn(text, offset):
    ours = derive.read(text).estimator(tol=1e-10).fit(X, NAMES)
    theirs = LogisticRegression(fit_intercept=offset, tol=1e-10, max_iter=1000).fit(X, NAMES)
    np.testing.assert_allclose(ours.variables_["w"], theirs.coef_, atol=1e-3)
    assert list(ours.predict(X)) == list(theirs.predict(X))


def test_two_classes_with_a_kernel_agree_with_scikit_learn():
    labels = np.where(NAMES == "oak", "yes", "no")
    ours = derive.load("soft-margin-svm", kernel="rbf").estimator(C=2, kernel_gamma=0.3, tol=1e-9)
    theirs = SVC(C=2, gamma=0.3, tol=1e-8).fit(X, labels)
    scores = ours.fit(X, labels).decision_function(X)
    np.testing.assert_allclose(scores, theirs.decision_function(X), atol=1e-3)


def rowwise(loss, labels=""):
    return derive.read(
        rf"\[ \min_{{w, b}} \sum_{{i=1}}^m {loss} \] $x_i \in \mathbb{{R}}^n$ {labels}"
    )


def test_a_prediction_is_on_the_scale_of_the_target():
    counts, score = np.random.default_rng(0).poisson(np.exp(X[:, 0] / 2)), r"(w^\top x_i + b)"
    ours = rowwise(rf"(\exp{score} - y_i {score})").estimator(tol=1e-10).fit(X, counts)
    theirs = PoissonRegressor(alpha=0, tol=1e-10).fit(X, counts)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-3)
    squares, oaks = rowwise(rf"(y_i - {score})^2", r"$y_i \in \{0, 1\}$"), NAMES == "oak"
    expected = LinearRegression().fit(X, oaks).predict(X) > 0.5
    assert list(squares.estimator().fit(X, oaks).predict(X)) == list(expected)
    with pytest.raises(derive.InputError, match="which function of the score"):
        rowwise(rf"(y_i + {score})^2").estimator()


@pytest.mark.slow
def test_a_search_with_several_jobs_survives_pickling():
    pipeline = make_pipeline(StandardScaler(), derive.load("soft-margin-svm").estimator())
    grid = {"derivedclassifier__C": [1e-4, 1.0]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(X, NAMES)
    assert search.best_params_ == {"derivedclassifier__C": 1.0}
    script = "import pickle, sys; s, X = pickle.load(sys.stdin.buffer); print(*s.predict(X))"
    sent = pickle.dumps((search, X))
    done = subprocess.run(
        [sys.executable, "-c", script], input=sent, capture_output=True, check=True
    )
    assert done.stdout.decode().split() == list(search.predict(X))


def test_what_cannot_be_an_estimator_is_refused():
    with pytest.raises(derive.InputError, match="no estimator"):
        derive.read(text_of("trend")).estimator()
    with pytest.raises(derive.InputError, match="no number named D"):
        derive.load("soft-margin-svm").estimator(D=1)
    with pytest.raises(ValueError, match="lack C"):
        derive.load("soft-margin-svm").estimator().fit(X, NAMES)


def test_scikit_learn_is_optional(monkeypatch):
    monkeypatch.delitem(sys.modules, "derive.solving.estimators", raising=False)
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    with pytest.raises(ImportError, match="pip install scikit-learn"):
        derive.load("lasso").estimator()
