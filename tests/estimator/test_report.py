"""The report, against direct counts, and its interval, against its definition and coverage."""

import pickle
import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse, stats
from scipy.optimize import minimize_scalar
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from pepd_pymoo import ParetoPrunedClassifier, keep_members, pruning_report

Z = stats.norm.ppf(0.975)


class Label(ClassifierMixin, BaseEstimator):
    """Reads its prediction from a column of X."""

    def __init__(self, column):
        self.column = column

    def predict(self, X):
        return X[:, self.column]


def paired_interval(gained, lost, n):
    """Return the report's interval for accuracy, given the rows that only one model gets right."""
    X = np.repeat([[0, 1], [1, 0], [1, 1]], [gained, lost, n - gained - lost], axis=0)
    y = np.arange(n) % 2
    report = pruning_report(Label(0), Label(1), np.where(X, y[:, None], 1 - y[:, None]), y)
    return tuple(report.scores.loc["accuracy", ["low", "high"]])


@pytest.fixture(scope="module")
def model(rows):
    forest = RandomForestClassifier(6)
    return ParetoPrunedClassifier(forest, 3, error="brier", random_state=0).fit(*rows[:2])


@pytest.mark.parametrize(("gained", "lost", "n"), [(3, 9, 100), (1, 1, 20), (40, 25, 1000)])
def test_the_ends_are_where_the_score_test_rejects(gained, lost, n):
    for end, sign in zip(paired_interval(gained, lost, n), (1, -1), strict=True):

        def surprise(share, end=end):
            shares = [share + end, share, 1 - 2 * share - end]
            return -np.dot([gained, lost, n - gained - lost], np.log(shares))

        bounds = max(0, -end), (1 - end) / 2
        share = minimize_scalar(surprise, bounds=bounds, options={"xatol": 1e-12}).x
        score = (gained - lost - n * end) / np.sqrt(n * (2 * share + end - end**2))
        assert score == pytest.approx(sign * Z, rel=1e-5)


@pytest.mark.parametrize("n", [1, 50, 10**6])
def test_intervals_at_the_extremes(n):
    wilson = stats.binomtest(0, n).proportion_ci(method="wilson").high
    assert paired_interval(0, 0, n) == pytest.approx((-wilson, wilson), rel=1e-4)
    assert paired_interval(0, n, n) == pytest.approx((-1, 2 * wilson - 1))
    assert paired_interval(n, 0, n) == pytest.approx((1 - 2 * wilson, 1))


def test_the_interval_covers_the_truth_even_with_few_discordant_rows():
    n = 20
    counts = np.array([(b, c, n - b - c) for b in range(n + 1) for c in range(n + 1 - b)])
    low, high = np.transpose([paired_interval(b, c, n) for b, c, _ in counts])
    for gain, loss in [(0.001, 0.03), (0.01, 0.01), (0.02, 0.1), (0.2, 0.2), (0.3, 0.05)]:
        chances = stats.multinomial.pmf(counts, n, [gain, loss, 1 - gain - loss])
        assert chances[(low <= gain - loss) & (gain - loss <= high)].sum() > 0.93


def test_the_figures_are_the_models_own(model, rows):
    X, y = rows[2:]
    full, small = model.full_estimator_, model.pruned_estimator_
    report = model.report(X, y, n_draws=3)
    table = report.table
    assert table["accuracy"][:2].tolist() == [full.score(X, y), small.score(X, y)]
    assert report.lost == ((full.predict(X) == y) & (small.predict(X) != y)).sum()
    low, difference, high = table.loc["pruned", ["low", "difference", "high"]]
    assert low < difference < high
    assert difference == pytest.approx((report.gained - report.lost) / len(y))
    assert table["bytes"]["pruned"] == len(pickle.dumps(small, pickle.HIGHEST_PROTOCOL))
    assert f"{small.score(X, y):.2%}" in str(report)

    errors = [1 - model.at(point=point).score(X, y) for point in model.front_.index]
    assert report.front["error"].tolist() == pytest.approx(errors)
    subsets = combinations(range(6), 3)
    possible = {1 - keep_members(full, np.isin(range(6), kept)).score(X, y) for kept in subsets}
    drawn = report.random.query("size == 3")["error"]
    assert len(drawn) == 3
    assert set(drawn) <= possible
    assert table["accuracy"]["random"] == pytest.approx(1 - drawn.mean())

    lines = {line.get_label(): line for line in report.plot(Figure().subplots()).lines}
    steps = [*errors, errors[-1]]  # A staircase ends with its last level.
    assert list(lines["Front"].get_ydata()) == pytest.approx(steps)
    assert lines["Full ensemble (6)"].get_ydata()[0] == 1 - full.score(X, y)


def test_a_library_is_compared_with_its_own_full_vote(rows):
    library = [model.fit(*rows[:2]) for model in (SVC(), GaussianNB(), SVC(kernel="linear"))]
    report = pruning_report(library, keep_members(library, [0, 1, 0]), *rows[2:], n_draws=1)
    expected = keep_members(library, [1, 1, 1]).score(*rows[2:]), library[1].score(*rows[2:])
    assert tuple(report.table["accuracy"][:2]) == expected
    assert "Front" not in [line.get_label() for line in report.plot(Figure().subplots()).lines]


def test_multilabel_accuracy_is_scikit_learns():
    X, y = make_multilabel_classification(100, n_classes=3, random_state=0)
    forest = RandomForestClassifier(4, random_state=0).fit(X[:60], y[:60])
    report = pruning_report(forest, forest, X[60:], y[60:], n_draws=1)
    assert report.table["accuracy"].tolist() == pytest.approx([forest.score(X[60:], y[60:])] * 3)


def test_fitted_rows_are_refused_in_any_form(model, rows):
    X, y = rows[:2]
    single = X.astype(np.float32)
    forms = [(form(single), y) for form in (np.asarray, pd.DataFrame, sparse.csr_array)]
    for given in [*forms, (X, y), (X[::-2], y[::-2]), (pd.DataFrame(X), y), (X.tolist(), y)]:
        with pytest.raises(ValueError, match="rows that fit saw"):
            model.report(*given)
    assert model.report(X * 1e30, y, n_draws=1).n_left_out == 0


def test_bad_input_names_the_cause(model, rows):
    full, small = model.full_estimator_, model.pruned_estimator_
    with pytest.raises(ValueError, match="at least one row"):
        model.report(rows[2][:0], rows[3][:0])
    with pytest.raises(ValueError, match="confidence"):
        pruning_report(full, small, *rows[2:], confidence=95)
    with pytest.raises(TypeError, match="pruned must be a fitted model"):
        pruning_report(full, "small.pkl", *rows[2:])
    with pytest.raises(ValueError, match="codings are mixed"):
        pruning_report(full, small, rows[2], np.unique(rows[3], return_inverse=True)[1])


def test_plots_load_only_on_request():
    script = "import sys, pepd_pymoo.estimator; print('matplotlib.pyplot' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
