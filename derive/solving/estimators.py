"""A problem as a scikit-learn estimator. Only this module imports scikit-learn."""

from __future__ import annotations

import inspect
import warnings
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from derive.solving.learning import Task
from derive.solving.running import load_solver
from derive.solving.scoring import Scorer


class Estimator(BaseEstimator):
    """Its parameters are the problem's scalars, any of the kernel, and `tol`.

    After `fit`, `variables_` and `multipliers_` hold the solution by name.
    """

    task: ClassVar[Task]

    def __reduce__(self) -> tuple[Any, ...]:
        """The class is made anew from the task, since no module holds it."""
        return _blank, (self.task,), self.__getstate__()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.task.is_pairwise
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        """A parameter such as `lambda_` would pass for a fitted attribute."""
        return hasattr(self, "_scorers")

    def _solve(self, X: Any, target: Any, **sizes: int) -> Scorer:
        data = {self.task.matrix: X, self.task.target: target, **sizes, **self.get_params()}
        result = load_solver(self.task.source).solve(**data)
        if not result.variables:
            raise ValueError(f"on these data the problem is {result.status}")
        if result.status == "not_converged":
            message = "the solver did not reach `tol`; scaling the data may help"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return Scorer(result, None, None)

    def _keep(self, scorers: list[Scorer]) -> Self:
        self._scorers = scorers
        for part in "variables", "multipliers":
            each = [getattr(scorer.result, part) for scorer in scorers]
            stacked = {name: np.array([one[name] for one in each]) for name in each[0]}
            setattr(self, f"{part}_", stacked if each[1:] else each[0])
        return self

    def _scores(self, X: Any) -> Any:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse=("csr", "csc"), dtype=float, reset=False)
        each = [scorer.of_rows(X) for scorer in self._scorers]
        return np.column_stack(each) if each[1:] else each[0]


class Classifier(ClassifierMixin, Estimator):
    """A problem for two classes takes more by fitting each against the rest."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse=("csr", "csc"), dtype=float)
        check_classification_targets(y)
        self.classes_, positions = np.unique(y, return_inverse=True)
        count, task = len(self.classes_), self.task
        if count < 2:
            raise ValueError("a classifier needs two classes or more, and y has only one class")
        if task.coding == "position":
            return self._keep(
                [self._solve(X, positions, **dict.fromkeys(filter(None, [task.classes]), count))]
            )
        coded = np.where(positions[:, None] == np.arange(count), task.codes[1], task.codes[0])
        if task.coding == "indicator":
            return self._keep([self._solve(X, coded)])
        return self._keep([self._solve(X, column) for column in coded.T[count == 2 :]])

    def decision_function(self, X: Any) -> Any:
        """A column for each class; of two classes, one number that is positive for the second."""
        scores = self._scores(X)
        if self.task.link == "identity":  # the scores are fitted to the codes themselves
            scores = scores - np.mean(self.task.codes)
        return scores[:, 1] - scores[:, 0] if scores.shape[1:] == (2,) else scores

    def predict(self, X: Any) -> Any:
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim > 1 else (scores > 0).astype(int)]


class Regressor(RegressorMixin, Estimator):
    """It predicts that function of the score which the loss compares with the target."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.task.coding == "values"
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        several = self.task.coding == "values"
        X, y = validate_data(
            self,
            X,
            y,
            accept_sparse=("csr", "csc"),
            dtype=float,
            y_numeric=True,
            multi_output=several,
        )
        self._is_flat = y.ndim == 1
        return self._keep([self._solve(X, y[:, None] if several and y.ndim == 1 else y)])

    def predict(self, X: Any) -> Any:
        scores = self._scores(X)
        scores = {"exp": np.exp, "logistic": expit}.get(self.task.link, np.asarray)(scores)
        return scores.ravel() if self._is_flat else scores


@cache
def estimator_class(task: Task) -> type[Estimator]:
    """scikit-learn reads parameters off the constructor's signature, so each task has a class."""
    defaults = {**dict(task.defaults), "tol": 1e-6}

    def __init__(self: Estimator, **given: Any) -> None:
        if unknown := given.keys() - defaults.keys():
            raise TypeError(f"{min(unknown)} is no parameter; they are {', '.join(defaults)}")
        self.__dict__.update(defaults | given)

    keyword = inspect.Parameter.KEYWORD_ONLY
    own = [inspect.Parameter(name, keyword, default=value) for name, value in defaults.items()]
    first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    vars(__init__)["__signature__"] = inspect.Signature([first, *own])
    base = Classifier if task.classifies else Regressor
    members = {"__init__": __init__, "__module__": __name__, "__doc__": Estimator.__doc__}
    return type(f"Derived{base.__name__}", (base,), members | {"task": task})


def _blank(task: Task) -> Estimator:
    return estimator_class(task)()
