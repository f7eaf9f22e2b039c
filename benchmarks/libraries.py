"""Libraries of mixed models, good and bad, and their predictions for unseen rows."""

import time
import warnings
from itertools import product
from typing import NamedTuple

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network, tree
from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

MOST_TRAINING_ROWS = 1500
MOST_OTHER_ROWS = 8000


class Library(NamedTuple):
    outputs: np.ndarray  # (n_members, n_rows), with an axis of classes if there are more than two
    y: np.ndarray
    seconds: np.ndarray  # that each member took to predict


def mixed_library(seed: int) -> list[BaseEstimator]:
    """Return 30 unfitted classifiers of six kinds."""
    scaled = [
        *(neighbors.KNeighborsClassifier(k, algorithm="brute") for k in (1, 3, 7, 15, 31)),
        *(linear_model.LogisticRegression(C=c, max_iter=60) for c in (0.003, 0.03, 0.3, 10)),
        *(
            neural_network.MLPClassifier(
                [width], alpha=alpha, learning_rate_init=0.01, max_iter=25, random_state=seed
            )
            for width in (16, 64)
            for alpha in (0.001, 0.3)
        ),
        *(naive_bayes.GaussianNB(var_smoothing=smoothing) for smoothing in (1e-6, 0.1)),
    ]
    trees = [
        tree.DecisionTreeClassifier(max_depth=depth, min_samples_leaf=leaf, random_state=seed)
        for depth, leaf in ((2, 1), (4, 1), (6, 1), (10, 1), (None, 20), (None, 5), (None, 1))
    ]
    forests = [
        kind(10, max_features=features, min_samples_leaf=leaf, random_state=seed + leaf)
        for kind in (ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier)
        for features in ("sqrt", 0.5)
        for leaf in (1, 5)
    ]
    return [*(make_pipeline(StandardScaler(), model) for model in scaled), *trees, *forests]


def models(regression: bool, n_features: int) -> list[BaseEstimator]:
    """Return 60 boosters, forests, trees, neighbours, linear and kernel models, and networks."""

    def kind(module: object, name: str) -> type:
        return getattr(module, name + ("Regressor" if regression else "Classifier"))

    def linear(c: float) -> BaseEstimator:
        return linear_model.Ridge(1 / c) if regression else linear_model.LogisticRegression(C=c)

    booster = LGBMRegressor if regression else LGBMClassifier
    options = {"colsample_bytree": 0.7, "n_jobs": 1, "verbose": -1}
    library = [
        booster(n_estimators=n, learning_rate=rate, num_leaves=leaves, reg_lambda=1, **options)
        for (n, rate), leaves in product([(20, 0.3), (40, 0.1), (60, 0.2), (100, 0.07)], [3, 8, 24])
    ]
    library += [
        kind(ensemble, name)(n, max_features=features, min_samples_leaf=leaf)
        for name, (n, features), leaf in product(
            ["RandomForest", "ExtraTrees"], [(40, "sqrt"), (20, 0.6)], [1, 3, 10]
        )
    ]
    library += [
        kind(tree, "DecisionTree")(max_depth=depth, min_samples_leaf=leaf)
        for depth, leaf in [(3, 1), (6, 5), (None, 20), (None, 1)]
    ]
    library += [
        kind(neighbors, "KNeighbors")(k, weights=weights, algorithm="brute")
        for k, weights in product([3, 7, 15, 40], ["uniform", "distance"])
    ]
    library += [linear(c) for c in (0.003, 0.03, 0.3, 3, 30, 300)]
    library += [
        make_pipeline(Nystroem(gamma=gamma / n_features, n_components=100), linear(c))
        for gamma, c in product([0.1, 0.4, 1.5], [3, 30, 300])
    ]
    library += [
        kind(neural_network, "MLP")(
            hidden_layer_sizes=layers, alpha=alpha, learning_rate_init=0.01, max_iter=40
        )
        for layers, alpha in product([[16], [64], [32, 32]], [1e-4, 0.03, 0.5])
    ]
    for seed, model in enumerate(library):
        model.set_params(**{key: seed for key in model.get_params() if "random_state" in key})
    return library


def train_library(X: np.ndarray, y: np.ndarray, tiny: bool) -> Library:
    """Train the `models` on 40% of a set's rows, within limits, and predict the others."""
    regression = y.dtype == float
    y = (y - y.mean()) / y.std() if regression else np.unique(y, return_inverse=True)[1]
    n_train = min(int(0.4 * len(y)), MOST_TRAINING_ROWS)
    X_train, X_rest, y_train, y_rest = train_test_split(
        make_pipeline(SimpleImputer(), StandardScaler()).fit_transform(X),
        y,
        train_size=n_train,
        test_size=min(len(y) - n_train, MOST_OTHER_ROWS),
        stratify=None if regression else y,
        random_state=0,
    )
    library = models(regression, X.shape[1])
    outputs = []
    seconds = []
    for model in library[::6] if tiny else library:
        with warnings.catch_warnings(action="ignore"):  # short training is meant not to converge
            model.fit(X_train, y_train)
            began = time.process_time()
            answer = model.predict(X_rest) if regression else model.predict_proba(X_rest)
            seconds.append(time.process_time() - began)
        outputs.append(answer[:, 1] if answer.shape[1:] == (2,) else answer)
    return Library(np.array(outputs), y_rest, np.array(seconds))
