"""What the manual promises of a pruned model in skops and ONNX."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from pepd_pymoo import keep_members, prune

FOREST = ensemble.RandomForestClassifier(12, random_state=0)
TREES = [DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in (1, 2, 3, 4)]
LIBRARY = [*TREES, GaussianNB(), LogisticRegression()]
VOTERS = [(f"m{at}", member) for at, member in enumerate(LIBRARY)]
AVERAGED = {
    "forest": FOREST,
    "extra": ensemble.ExtraTreesClassifier(12, random_state=0),
    "bagging": ensemble.BaggingClassifier(n_estimators=12, max_features=0.5, random_state=0),
    "boosting": ensemble.AdaBoostClassifier(n_estimators=12, random_state=0),
    "soft": ensemble.VotingClassifier(VOTERS, voting="soft", flatten_transform=False),
    "pipeline": make_pipeline(StandardScaler(), make_pipeline(FOREST)),
    "soft list": LIBRARY,
    "sigmoid": CalibratedClassifierCV(FOREST, method="sigmoid", cv=3),
}
REGRESSORS = {
    "forest": ensemble.RandomForestRegressor(12, random_state=0),
    "extra": ensemble.ExtraTreesRegressor(12, random_state=0),
    "bagging": ensemble.BaggingRegressor(n_estimators=12, max_features=0.5, random_state=0),
    "list": [Ridge(), DecisionTreeRegressor(max_depth=5, random_state=0)],
}
MODELS = AVERAGED | {
    "neighbours": ensemble.BaggingClassifier(KNeighborsClassifier(1), 6, random_state=0),
    "hard": ensemble.VotingClassifier(VOTERS, weights=[1, 2, 3, 4, 5, 6]),
    "hard list": [RidgeClassifier(), *LIBRARY],
}


def trained(model, X, y):
    if isinstance(model, list):
        return [trained(member, X, y) for member in model]
    return clone(model).fit(X, y)


def pruned(model, X, y):
    return prune(trained(model, X, y), X, y, 4, random_state=0)


def onnx_answers(model, X):
    runtime, skl2onnx = pytest.importorskip("onnxruntime"), pytest.importorskip("skl2onnx")
    graph = skl2onnx.to_onnx(
        model, X[:1], options={"zipmap": False} if is_classifier(model) else {}
    )
    session = runtime.InferenceSession(graph.SerializeToString())
    return session.run(None, {"X": X})


def assert_onnx_classifies_alike(model, X):
    labels, probabilities = onnx_answers(model, X)
    expected = model.predict_proba(X)
    assert_allclose(probabilities, expected, atol=1e-5)
    second, first = np.sort(expected)[:, -2:].T
    untied = first - second > 2e-5
    assert untied.mean() > 0.5
    assert_array_equal(labels[untied], model.predict(X)[untied])


@pytest.mark.parametrize("name", MODELS)
def test_skops_round_trip(name, rows):
    io = pytest.importorskip("skops.io")
    small = pruned(MODELS[name], *rows[:2])
    data = io.dumps(small)
    types = io.get_untrusted_types(data=data)
    assert {kind.partition(".")[0] for kind in types} <= {"sklearn", "numpy"}
    assert_array_equal(io.loads(data, trusted=types).predict(rows[2]), small.predict(rows[2]))


@pytest.mark.parametrize("two_classes", [False, True])
@pytest.mark.parametrize("name", AVERAGED)
def test_onnx_gives_the_same_probabilities_and_labels(name, two_classes, rows):
    X, y, X_test, _ = rows
    small = pruned(AVERAGED[name], X, np.where(y == "cat", 3, 7) if two_classes else y)
    assert_onnx_classifies_alike(small, X_test.astype(np.float32))


@pytest.mark.parametrize("name", REGRESSORS)
def test_onnx_gives_the_same_values(name, rows):
    X, X_test = rows[0], rows[2].astype(np.float32)
    small = pruned(REGRESSORS[name], X, X[:, 0] ** 2 + X[:, 1])
    assert_allclose(onnx_answers(small, X_test)[0].ravel(), small.predict(X_test), atol=1e-4)


def test_onnx_agrees_on_missing_values_behind_an_imputer(rows):
    X, X_test = (np.where(abs(part) < 0.3, np.nan, part).astype(np.float32) for part in rows[::2])
    small = pruned(make_pipeline(SimpleImputer(), FOREST), X, rows[1])
    assert_onnx_classifies_alike(small, X_test)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("as_list", [False, True])
def test_onnx_agrees_on_a_hard_vote_of_members_with_probabilities(as_list, n_classes, rows):
    X, X_test = rows[0], rows[2].astype(np.float32)
    y = np.unique(rows[1], return_inverse=True)[1] % n_classes
    model = LIBRARY if as_list else ensemble.VotingClassifier(VOTERS, flatten_transform=False)
    options = {"voting": "hard"} if as_list else {}
    small = keep_members(trained(model, X, y), [0, 0, 0, 1, 1, 1], **options)
    assert small.voting == "hard"
    assert_array_equal(onnx_answers(small, X_test)[0], small.predict(X_test))
