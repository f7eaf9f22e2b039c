"""The report's scores against scikit-learn's, its intervals' coverage, its verdict and its cost."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score, get_scorer, log_loss, make_scorer, recall_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from pepd_pymoo import keep_members, prune, pruning_report

MASK = np.arange(12) < 3


class Column(ClassifierMixin, BaseEstimator):
    """Reads its probability of class 1 from a column of X."""

    classes_ = np.array([0, 1])

    def __init__(self, column):
        self.column = column

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, self.column], X[:, self.column]])

    def predict(self, X):
        return (X[:, self.column] > 0.5).astype(int)


class Value(RegressorMixin, BaseEstimator):
    """Reads its prediction from a column of X."""

    def __init__(self, column):
        self.column = column

    def predict(self, X):
        return X[:, self.column]


@pytest.fixture(scope="module")
def forest(rows):
    return RandomForestClassifier(12, random_state=0).fit(*rows[:2])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("binary", [False, True])
def test_scores_and_recalls_are_scikit_learns(rows, binary, weighted):
    X, y, X_test, y_test = rows
    y, y_test = (y == "cat", y_test == "cat") if binary else (y, y_test)
    full = RandomForestClassifier(12, random_state=0).fit(X, y)
    small, weights = keep_members(full, MASK), np.arange(len(y_test)) % 4 if weighted else None
    scoring = ["balanced_accuracy", "roc_auc" if binary else "roc_auc_ovr"]
    report = pruning_report(full, small, X_test, y_test, scoring=scoring, sample_weight=weights)
    assert report.scores.index.tolist() == [*scoring, "accuracy", "neg_log_loss", "neg_brier_score"]
    for column, model in (("full", full), ("pruned", small)):
        for name, score in report.scores[column].items():
            if binary or name != "neg_brier_score":
                expected = get_scorer(name)(model, X_test, y_test, sample_weight=weights)
            else:
                errors = model.predict_proba(X_test) - (y_test[:, None] == model.classes_)
                expected = -np.average((errors**2).sum(axis=1), weights=weights)
            assert score == pytest.approx(expected)
        recalls = recall_score(y_test, model.predict(X_test), average=None, sample_weight=weights)
        assert_allclose(report.recall[column], recalls)
        means = np.average(model.predict_proba(X_test), axis=0, weights=weights)
        assert_allclose(report.means[column], means)
    for table in (report.scores, report.recall, report.means):
        assert table.eval("low < difference < high").all()
    assert report.table["difference"]["pruned"] == report.scores["difference"].iloc[0]
    assert f"{-report.scores['pruned']['neg_log_loss']:.3f}"[:-1] in str(report)


def test_regression_has_the_paired_t_interval(rows):
    X, y = rows[0][:, 1:], rows[0][:, 0]
    full = RandomForestRegressor(12, random_state=0).fit(X[:100], y[:100])
    small, X, y = keep_members(full, MASK), X[100:], y[100:]
    report = pruning_report(full, small, X, y, confidence=0.9, n_draws=2)
    old, new = ((model.predict(X) - y) ** 2 for model in (full, small))
    expected = stats.ttest_rel(-new, -old).confidence_interval(0.9)
    assert_allclose(report.table.loc["pruned", ["low", "high"]], expected)
    assert report.recall is None
    shift = stats.ttest_rel(small.predict(X), full.predict(X)).confidence_interval(0.9)
    expected = [full.predict(X).mean(), y.mean(), *shift]
    assert_allclose(report.means[["full", "observed", "low", "high"]].loc["prediction"], expected)
    assert_allclose(report.random.query("size == 12")["error"], old.mean())
    assert report.plot(Figure().subplots()).get_ylabel() == "Mean squared error"
    column = LinearRegression().fit(X, y[:, None])
    scores = pruning_report([column, full], column, X, y, scoring="r2").scores
    assert scores["pruned"]["r2"] == pytest.approx(column.score(X, y))


@pytest.mark.parametrize(("scoring", "spread"), [("roc_auc", 0.5), ("balanced_accuracy", 0.05)])
def test_a_scorers_interval_covers_the_truth_even_with_few_discordant_rows(scoring, spread):
    rng = np.random.default_rng(0)
    y = (rng.random(100_000) < 0.15).astype(int)
    margin = 2 * y - 1 + rng.normal(size=y.size)
    X = stats.logistic.cdf(np.column_stack([margin, margin + rng.normal(-spread, spread, y.size)]))
    truth = get_scorer(scoring)(Column(1), X, y) - get_scorer(scoring)(Column(0), X, y)
    tables = [
        pruning_report(
            Column(0), Column(1), X[at::500], y[at::500], scoring=scoring, random_state=0
        )
        for at in range(20)
    ]
    low, estimate, high = np.transpose(
        [t.scores.iloc[0][["low", "difference", "high"]] for t in tables]
    )
    assert ((low < truth) & (truth < high)).sum() >= 18
    assert np.median(high - low) < 12 * estimate.std()


def test_log_loss_allows_for_a_sure_mistake_that_the_rows_happen_not_to_hold():
    # On a row in 200 the pruned model's certainty is wrong; 37% of such samples have no such row.
    X, y = np.tile([[0.005, 0], [0.995, 1]], (100, 1)), np.arange(200) % 2
    truth = 0.005 * np.log(np.finfo(float).eps) + stats.entropy([0.005, 0.995])
    scores = pruning_report(Column(0), Column(1), X, y).scores.loc["neg_log_loss"]
    assert scores["low"] < truth < 0 < scores["difference"]


def related_rows(rng, sizes, regression):
    """Return two models' answers, y and the groups. Rows of a group share most of their noise."""
    groups = np.arange(len(sizes)).repeat(sizes)
    shared = rng.normal(size=(3, len(sizes)))[:, groups]
    signal, noise, change = 0.9 * shared + 0.4 * rng.normal(size=shared.shape)
    X = np.column_stack([signal, signal + change / 2])
    if regression:
        return X, signal + noise, groups
    return stats.logistic.cdf(2 * X), (signal + noise > 0).astype(int), groups


def intervals(report):
    tables = pd.concat([report.scores, report.means, report.recall])
    return tables[["low", "difference", "high"]].to_numpy().T


def hit_rate(model, X, y, sample_weight=None):
    """A scorer that suits both kinds of model, and is quicker than scikit-learn's."""
    return np.average(np.abs(model.predict(X) - y) < 0.5, weights=sample_weight)


@pytest.mark.parametrize("kind", [Column, Value])
@pytest.mark.parametrize(
    ("sizes", "weighted"),
    [([20] * 40, False), ([100] * 6, False), ([2, 5, 10, 80] * 10, False), ([20] * 40, True)],
    ids=["equal", "few", "unequal", "weighted"],
)
def test_intervals_cover_the_truth_on_related_rows(kind, sizes, weighted):
    rng = np.random.default_rng(0)
    models = kind(0), kind(1)
    X, y, _ = related_rows(rng, [1] * 50_000, kind is Value)
    truth = intervals(pruning_report(*models, X, y, scoring=hit_rate))[1]
    covered = []
    for _ in range(40):
        X, y, groups = related_rows(rng, sizes, kind is Value)
        weights = rng.exponential(size=len(sizes))[groups] if weighted else None
        options = {"groups": groups, "sample_weight": weights, "random_state": 0}
        low, _, high = intervals(pruning_report(*models, X, y, scoring=hit_rate, **options))
        covered.append((low <= truth) & (truth <= high))
    # At 95%, more than six misses in 40 happen once in 300 times. Without groups about half miss.
    assert np.sum(covered, axis=0).min() >= 34


def test_equal_groups_have_the_t_interval_of_their_means():
    X, y, groups = related_rows(np.random.default_rng(0), [20] * 8, regression=True)
    report = pruning_report(Value(0), Value(1), X, y, groups=groups)
    old, new = ((X - y[:, None]) ** 2).reshape(8, 20, 2).mean(axis=1).T
    expected = stats.ttest_rel(-new, -old).confidence_interval()
    assert_allclose(report.scores[["low", "high"]].iloc[0], expected)
    assert str(report).startswith("On 160 rows in 8 groups:")


@pytest.mark.parametrize("weights", [None, np.arange(150) % 4])
def test_a_group_for_each_row_changes_nothing(forest, rows, weights):
    arguments = forest, keep_members(forest, MASK), *rows[2:]
    options = {"scoring": "f1_macro", "sample_weight": weights, "n_draws": 2, "random_state": 0}
    plain = pruning_report(*arguments, **options)
    grouped = pruning_report(*arguments, groups=np.arange(150)[::-1].astype(str), **options)
    for table in ("scores", "recall", "means"):
        pd.testing.assert_frame_equal(getattr(grouped, table), getattr(plain, table))


def test_copies_of_rows_in_one_group_add_no_evidence(forest, rows):
    X, y = rows[2:]
    small = keep_members(forest, MASK)
    options = {"scoring": "f1_macro", "n_draws": 2, "random_state": 0}
    once = pruning_report(forest, small, X, y, **options)
    copies = np.arange(150).repeat(10)
    often = pruning_report(forest, small, X[copies], y[copies], groups=copies, **options)
    assert_allclose(often.scores, once.scores, atol=1e-3)
    assert_allclose(intervals(often), intervals(once), atol=1e-3)
    assert often.verdict == once.verdict


def test_groups_of_unrelated_rows_cost_little_width():
    X, y, _ = related_rows(np.random.default_rng(0), [1] * 4000, regression=False)
    low, _, high = intervals(pruning_report(Column(0), Column(1), X, y))
    grouped = intervals(pruning_report(Column(0), Column(1), X, y, groups=np.arange(4000) // 20))
    assert ((grouped[2] - grouped[0]) / (high - low)).max() < 1.5


def test_a_class_within_one_group_counts_as_one_row():
    row = np.arange(200)
    X = np.column_stack([row < 20, row < 5]) * 0.8 + 0.1
    arguments = Column(0), Column(1), X, (row < 20).astype(int)
    assert pruning_report(*arguments).verdict.startswith("Do not deploy")
    report = pruning_report(*arguments, groups=row // 20, scoring="roc_auc", random_state=0)
    assert report.verdict.startswith("Too few rows to rule out losing class 1")
    assert np.isfinite(intervals(report)).all()


def test_groups_follow_the_labels_of_x(rows):
    X = pd.DataFrame(rows[0], index=np.arange(250) + 1000)
    y = X.sum(axis=1)
    groups = pd.Series(np.arange(250) // 10, X.index).astype(str).astype("category")
    models = DummyRegressor().fit(X, y), LinearRegression().fit(X, y)
    expected = pruning_report(*models, X, y, groups=np.arange(250) // 10)
    report = pruning_report(*models, X, y, groups=groups.sample(frac=1, random_state=0))
    assert_allclose(intervals(report), intervals(expected))


@pytest.mark.parametrize(
    ("groups", "weights", "message"),
    [
        ([1, 2], None, "one label per row"),
        ("customer", None, "one label per row"),
        ([1, None] * 75, None, "missing in row 1"),
        ([7] * 150, None, "at least two"),
        ([1, 2] * 75, [1, 0] * 75, "at least two"),
    ],
)
def test_bad_groups_are_refused(forest, rows, groups, weights, message):
    with pytest.raises(ValueError, match=message):
        pruning_report(forest, forest, *rows[2:], groups=groups, sample_weight=weights)


def test_praise_states_that_it_needs_rows_that_did_not_guide_the_pruning():
    X = np.random.default_rng(0).normal(size=(400, 4))
    y = X[:, 0] + X[:, 1] ** 2 / 4
    library = [model.fit(X[:200], y[:200]) for model in (DummyRegressor(), LinearRegression())]
    small = prune(library, X[200:], y[200:], 1, random_state=0)
    with pytest.raises(ValueError, match="by whose labels the members were chosen"):
        pruning_report(library, small, X[200:], y[200:])
    report = pruning_report(library, small, X[210:], y[210:], random_state=0)
    assert "Better beyond chance" in report.verdict
    assert report.verdict.endswith("only if these rows did not guide the pruning.")
    assert "held-out" not in str(report).lower()
    assert "guide" not in pruning_report(small, small, X, y).verdict


def test_scorers_of_your_own_see_the_rows_and_the_model(forest, rows):
    def mixed(model, X, y):
        return model.score(X, y) + X.mean() + len(model.estimators_)

    X, y, small = sparse.csr_array(rows[2]), rows[3], keep_members(forest, MASK)
    dogs = make_scorer(f1_score, labels=["dog"], average="macro", pos_label=None)
    scoring = {"mine": mixed, "dogs": dogs}
    scores = pruning_report(forest, small, X, y, scoring=scoring, n_draws=1).scores["pruned"]
    assert scores[:2].tolist() == pytest.approx([f(small, X, y) for f in scoring.values()])
    with pytest.raises(TypeError, match="make_scorer"):
        pruning_report(forest, small, X, y, scoring=f1_score)


@pytest.mark.parametrize(
    ("n_rare", "found", "false_alarms", "verdict"),
    [
        (40, 0, 0, "Do not deploy: the pruned model has lost class 1 (recall 100% to 0%)."),
        (40, 15, 5, "Do not deploy"),
        (2, 0, 0, "Do not deploy"),
        (2, 1, 0, "Too few rows to rule out losing class 1"),
        (40, 28, 0, "Worse beyond chance: class 1 (recall 100% to 70%)."),
        (40, 40, 0, "Better beyond chance: accuracy"),
    ],
)
def test_a_gain_in_accuracy_never_hides_a_class(n_rare, found, false_alarms, verdict):
    row = np.arange(1000)
    X = np.column_stack([row < 200, (row < found) | (row >= 1000 - false_alarms)]) * 0.8 + 0.1
    report = pruning_report(Column(0), Column(1), X, (row < n_rare).astype(int))
    assert report.scores["low"]["accuracy"] > 0
    assert report.verdict.startswith(verdict)
    assert " ".join(str(report).split()).endswith(report.verdict)


@pytest.mark.parametrize(
    ("factor", "noise", "shifted"),
    [(1.5, 0, True), (0.8, 0, True), (1.05, 0, False), (1, 1, False)],
)
def test_a_rare_class_has_shifted_if_that_is_sure_and_material(factor, noise, shifted):
    row = np.arange(100)
    X = np.column_stack([np.full(100, 0.03), 0.03 * factor + 0.9 * noise * (row == 50)])
    report = pruning_report(Column(0), Column(1), X, (row < 3).astype(int))
    assert report.means["shifted"].tolist() == [shifted] * 2
    assert (f"shifted for classes 1 (3.00% to {0.03 * factor:.2%})" in report.verdict) == shifted


@pytest.mark.parametrize(("scale", "origin"), [(1, 0), (-1e-6, 0), (1e6, 0), (1, 1000)])
@pytest.mark.parametrize(("shift", "shifted"), [(0.02, False), (0.06, True)])
def test_a_shifted_prediction_depends_on_neither_unit_nor_origin(scale, origin, shift, shifted):
    y, error = np.random.default_rng(0).normal(size=(2, 500))
    X = np.column_stack([y + error, y + error + shift])
    report = pruning_report(Value(0), Value(1), scale * X + origin, scale * y + origin)
    assert ("The mean prediction has shifted" in report.verdict) == shifted
    assert max(map(len, str(report).splitlines())) <= 80


@pytest.mark.parametrize(
    ("rival", "sentence"),
    [
        (LinearRegression(), "Pruning beat simply training 2 members in r2, mean squared error"),
        (DummyRegressor(), "Simply training 2 members beat pruning in r2, mean squared error"),
        (RandomForestRegressor(1, random_state=1), "These rows do not show that pruning beat"),
    ],
)
def test_the_verdict_says_whether_pruning_beat_training_fewer(rival, sentence):
    X = np.random.default_rng(0).normal(size=(600, 4))
    y = X.sum(axis=1)
    full = RandomForestRegressor(12, random_state=0).fit(X[:300], y[:300])
    seeds = [{"random_state": seed} if "random_state" in vars(rival) else {} for seed in (1, 2)]
    pair = [clone(rival).set_params(**seed).fit(X[:300], y[:300]) for seed in seeds]
    report = pruning_report(full, pair, X[300:], y[300:], scoring="r2", random_state=0)
    assert sentence in report.verdict
    assert_allclose(report.scores["gain"], report.scores.eval("pruned - random"))


def test_fewer_rounds_of_boosting_are_the_first_ones(rows):
    full, fewer = (
        AdaBoostClassifier(n_estimators=n, random_state=0).fit(*rows[:2]) for n in (12, 3)
    )
    X, y = rows[2:]
    report = pruning_report(full, keep_members(full, MASK[::-1]), X, y)
    assert report.scores["random"]["accuracy"] == fewer.score(X, y)
    assert_allclose(report.means["random"], fewer.predict_proba(X).mean(axis=0))
    assert "training 3 rounds" in report.verdict
    assert "First rounds" in [line.get_label() for line in report.plot(Figure().subplots()).lines]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda forest: make_pipeline(
            StandardScaler(), FixedThresholdClassifier(forest, threshold=0.2)
        ),
        lambda forest: FixedThresholdClassifier(
            make_pipeline(StandardScaler(), forest), threshold=0.9
        ),
        lambda forest: TransformedTargetRegressor(
            RandomForestRegressor(forest.n_estimators, random_state=0),
            func=np.log1p,
            inverse_func=np.expm1,
        ),
    ],
)
def test_untouched_members_stand_in_the_full_models_wrappers(rows, wrap):
    X, y, X_test, y_test = rows[0], (rows[1] == "cat") * 1, rows[2], (rows[3] == "cat") * 1
    full, fewer = (wrap(RandomForestClassifier(n, random_state=0)).fit(X, y) for n in (12, 3))
    report = pruning_report(full, fewer, X_test, y_test, front=[MASK], n_draws=1)
    assert report.table["members"].tolist() == [12, 3, 3]
    # On labels of 0 and 1, the share of wrong rows is the mean squared error.
    old, new = (np.mean((model.predict(X_test) - y_test) ** 2) for model in (full, fewer))
    assert report.front["error"].tolist() == pytest.approx([new])
    assert report.random["error"].iloc[-1] == pytest.approx(old)


def test_untouched_members_are_calibrated_as_fewer_trees_would_be():
    X, y = make_classification(2000, n_informative=6, n_classes=4, flip_y=0, random_state=0)
    full, fewer = (
        CalibratedClassifierCV(
            RandomForestClassifier(n, random_state=0), method="isotonic", cv=3, ensemble=False
        ).fit(X[:1000], y[:1000])
        for n in (40, 4)
    )
    loss = pruning_report(full, fewer, X[1000:], y[1000:], random_state=0).scores.loc[
        "neg_log_loss"
    ]
    assert loss["random"] == pytest.approx(loss["pruned"], rel=0.15)


def test_long_names_and_many_classes_print_in_80_columns(rows):
    X, y = rows[0], np.array([f"a class with a very long name, {n % 12}" for n in range(250)])
    full = RandomForestClassifier(12, random_state=0).fit(X, y)
    text = str(pruning_report(full, keep_members(full, MASK), X, y, n_draws=2))
    assert max(map(len, text.splitlines())) <= 80
    assert text.split("\n\n")[0].count("long name") == 2 * 10


def test_any_two_models_are_compared(forest, rows):
    X, y = rows[2:]
    calibrated = CalibratedClassifierCV(RandomForestClassifier(2), cv=2).fit(*rows[:2])
    report = pruning_report(forest, calibrated, X, y, front=[calibrated], scoring="neg_log_loss")
    assert report.table["members"].tolist() == [12, 4, 4]
    assert report.front["neg_log_loss"][0] == pytest.approx(
        -log_loss(y, calibrated.predict_proba(X))
    )
    assert report.plot(Figure().subplots()).get_yscale() == "log"

    svm = SVC().fit(*rows[:2])
    report = pruning_report(calibrated, svm, X, y)
    assert report.table["accuracy"].to_dict() == {
        "full": calibrated.score(X, y),
        "pruned": svm.score(X, y),
    }
    assert (report.scores.index.tolist(), report.means) == (["accuracy"], None)
    assert pruning_report(svm, calibrated, X, y).random is None
    with pytest.raises(ValueError, match="number of members"):
        report.plot()


def test_a_library_keeps_its_thresholds(rows):
    X, y = rows[0], rows[1] == "cat"
    library = [FixedThresholdClassifier(LogisticRegression(), threshold=0.9).fit(X, y)]
    report = pruning_report(library, keep_members(library, [1]), X, y)
    assert report.table["accuracy"].tolist() == pytest.approx([library[0].score(X, y)] * 3)


def test_multilabel_recall_and_log_loss_go_by_label():
    X, y = make_multilabel_classification(120, n_classes=3, random_state=0)
    full = RandomForestClassifier(12, max_depth=2, random_state=0).fit(X[:60], y[:60])
    X, y = X[60:], y[60:]
    report = pruning_report(full, keep_members(full, MASK), X, y, scoring="roc_auc", n_draws=1)
    assert_allclose(report.recall["full"], recall_score(y, full.predict(X), average=None))
    assert_allclose(report.means["full"], [p[:, 1].mean() for p in full.predict_proba(X)])
    losses = list(map(log_loss, y.T, full.predict_proba(X)))
    assert report.scores["full"]["neg_log_loss"] == pytest.approx(-np.mean(losses))
    assert report.scores["full"]["roc_auc"] == get_scorer("roc_auc")(full, X, y)


def test_y_follows_the_labels_of_x(frames):
    X, y = frames[0].drop(columns="word"), frames[1]
    X, y = X[5:], y[5:]
    tree = DecisionTreeClassifier().fit(X, y)
    assert pruning_report(tree, tree, X, y[::-1]).table["accuracy"].tolist() == [1, 1]


def test_rows_of_a_class_that_the_model_never_saw_count_as_wrong(forest, rows):
    X, y = rows[2], np.where(np.arange(150) < 2, "yak", rows[3])
    report = pruning_report(forest, forest, X, y, n_draws=1)
    table = pd.DataFrame(forest.predict_proba(X)).assign(yak=0.0)
    assert report.scores["full"]["neg_log_loss"] == pytest.approx(-log_loss(y, table.to_numpy()))
    assert report.verdict.startswith("No difference")


def test_each_model_is_asked_once_for_labels_and_once_for_probabilities(forest, rows, monkeypatch):
    calls, predict = Counter(), DecisionTreeClassifier.predict_proba

    def counted(tree, X, **options):
        calls["rows"] += len(X)
        return predict(tree, X, **options)

    monkeypatch.setattr(DecisionTreeClassifier, "predict_proba", counted)
    small = keep_members(forest, MASK)
    pruning_report(forest, small, *rows[2:], scoring="f1_macro", n_draws=2, random_state=0)
    assert calls["rows"] == 2 * (12 + 3 + 2 * 3) * 150


def test_a_report_outlives_a_new_fit_and_pickles(rows):
    full = RandomForestClassifier(4, random_state=0).fit(*rows[:2])
    report, error = pruning_report(full, full, *rows[2:], n_draws=1), 1 - full.score(*rows[2:])
    full.fit(*rows[2:])
    assert pickle.loads(pickle.dumps(report)).random["error"].iloc[-1] == error
