"""The kinds of member: ours by name, and any scikit-learn estimator."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, PositiveInt
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.validation import has_fit_parameter

from pepd_pymoo._checks import check_choice
from pepd_pymoo._types import Floats, Index
from pepd_pymoo.study._definition import Definition
from pepd_pymoo.study.problem._encoding import EncodedData

Weights = Floats | None
Predictor = Callable[[Index], Floats]


def check_parameters(
    estimators: Iterable[BaseEstimator], parameters: Iterable[str], *fixed: str
) -> None:
    """Refuse names that none of `estimators` has, and those that the study sets itself."""
    names = {name for estimator in estimators for name in estimator.get_params()}
    known = sorted(names - {"random_state", "n_jobs", *fixed})
    for name in parameters:
        check_choice("a parameter", name, known)


@dataclass(eq=False, repr=False)
class Member(ClassifierMixin, BaseEstimator):
    """A learner whose ``X`` is a column of row numbers in `data`.

    So an ensemble can mix learners that need different encodings, and none encodes a row twice.
    """

    learner: "ScikitLearner | C45Learner"
    parameters: dict[str, object]
    data: EncodedData
    features: Index | None = None
    random_state: int = 0

    def fit(self, X: Index, y: object = None, sample_weight: Weights = None) -> Self:
        # Boosting's weights sum to 1, but learners read a weight as a number of rows.
        weights = None if sample_weight is None else sample_weight / sample_weight.mean()
        self.classes_ = self.data.classes
        self.model_, self.predictor_ = self.learner.fit(self, X[:, 0], weights)
        return self

    def predict_proba(self, X: Index) -> Floats:
        return self.predictor_(X[:, 0])

    def predict(self, X: Index) -> np.ndarray:
        answers = self.predictor_(X[:, 0])
        return answers if self.data.is_regression else self.classes_[answers.argmax(axis=1)]

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params(deep=False))  # The data is shared, not copied.


@dataclass(frozen=True)
class ScikitLearner:
    """A scikit-learn estimator, with a classifier, a regressor or both as `templates`."""

    name: str
    label: str
    templates: tuple[BaseEstimator, ...]

    @property
    def takes_weights(self) -> bool:
        return has_fit_parameter(self.templates[0], "sample_weight")

    def check(self, parameters: dict[str, object]) -> None:
        check_parameters(self.templates, parameters)

    def fit(self, member: Member, rows: Index, weights: Weights) -> tuple[BaseEstimator, Predictor]:
        data = member.data
        model = self._new_model(member)
        values, origins = data.matrix
        columns = slice(None) if member.features is None else np.isin(origins, member.features)
        X = values[rows][:, columns]
        truth = data.truth[rows]
        if np.ptp(truth) == 0 or (X[0] == X).all():  # An unlucky draw leaves nothing to learn.
            model = DummyRegressor() if data.is_regression else DummyClassifier()
        # Some classifiers, such as XGBoost's, take only classes that are numbered without a gap.
        seen, codes = np.unique(truth, return_inverse=True)
        weighted = {} if weights is None else {"sample_weight": weights}
        model.fit(X, truth if data.is_regression else codes, **weighted)

        def predictor(asked: Index) -> Floats:
            X = values[asked][:, columns]
            if data.is_regression:
                return np.ravel(model.predict(X))
            probabilities = np.zeros((len(asked), len(data.classes)))
            if hasattr(model, "predict_proba"):
                probabilities[:, seen] = model.predict_proba(X)
            else:
                probabilities[np.arange(len(asked)), seen[np.ravel(model.predict(X))]] = 1
            # Far from its training rows, naive Bayes rounds several classes up to 1.
            return probabilities / probabilities.sum(axis=1, keepdims=True)

        return model, predictor

    def _new_model(self, member: Member) -> BaseEstimator:
        regression = member.data.is_regression
        suitable = [each for each in self.templates if is_regressor(each) == regression]
        if not suitable:
            raise ValueError(f"{self.label} is no {'regressor' if regression else 'classifier'}.")
        model = clone(suitable[0]).set_params(**clone(member.parameters, safe=False))
        seeds = [name for name in model.get_params() if name.split("__")[-1] == "random_state"]
        return model.set_params(**dict.fromkeys(seeds, member.random_state))


class J48Options(Definition):
    """Weka's names and defaults, checked here because J48 accepts nonsense."""

    confidenceFactor: float = Field(default=0.25, gt=0, le=0.5)
    minNumObj: PositiveInt = 2
    unpruned: bool = False
    subtreeRaising: bool = True
    binarySplits: bool = False
    useLaplace: bool = False


class C45Learner:
    """Weka's J48, trained on nominal columns and missing values as they are."""

    name = "c45"
    label = "C4.5"
    takes_weights = True

    def check(self, parameters: dict[str, object]) -> None:
        J48Options.model_validate(parameters)

    def fit(
        self, member: Member, rows: Index, weights: Weights
    ) -> tuple[BaseEstimator | None, Predictor]:
        if member.data.is_regression:
            raise ValueError("C4.5 cannot do regression.")
        return None, member.data.weka.fit_j48(member.parameters, rows, member.features, weights)


_KINDS: list[ScikitLearner | C45Learner] = [
    ScikitLearner("knn", "k-NN", (KNeighborsClassifier(), KNeighborsRegressor())),
    ScikitLearner("tree", "CART", (DecisionTreeClassifier(), DecisionTreeRegressor())),
    C45Learner(),
    ScikitLearner("naive_bayes", "naive Bayes", (GaussianNB(),)),
    ScikitLearner("logistic", "logistic regression", (LogisticRegression(max_iter=1000),)),
    ScikitLearner("ridge", "ridge regression", (Ridge(),)),
    ScikitLearner("svm", "SVM", (SVC(), SVR())),
]
LEARNERS = {learner.name: learner for learner in _KINDS}


def learner_for(given: object) -> ScikitLearner | C45Learner:
    """Return a learner by name, or for the user's estimator, or a class or function making one."""
    if isinstance(given, str):
        return LEARNERS[given]
    try:
        template = clone(given() if inspect.isclass(given) or inspect.isfunction(given) else given)
    except Exception as error:  # making it runs the user's code
        raise ValueError(f"it gives no scikit-learn estimator. {error}") from error
    name = type(template).__name__
    if not hasattr(template, "predict"):
        raise ValueError(f"{name} cannot predict.")
    return ScikitLearner(name, name, (template,))
