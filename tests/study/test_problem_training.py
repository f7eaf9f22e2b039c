"""Splits, encodings and pools."""

import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier

from pepd_pymoo.study.problem import (
    ProblemDefinition,
    _weka,
    load_dataset,
    read_problem,
    train_pools,
)
from pepd_pymoo.study.problem._data import HashedData
from pepd_pymoo.study.problem._split import Split
from pepd_pymoo.study.problem._weka import java

needs_weka = pytest.mark.skipif(not find_spec("weka"), reason="needs the weka extra")
C45 = pytest.param("c45", marks=needs_weka)


def problem(recipe, data="wine", **keys):
    return ProblemDefinition(name="p", data={"sklearn": data}, pool={"recipe": recipe, **keys})


def parts(dataset, seed):
    return Split().draw(dataset.y, np.random.default_rng(seed))


@pytest.fixture(scope="module")
def messy():
    """Gaps, rare categories, useless columns, and a class of one row."""
    rng = np.random.default_rng(0)
    mass, colour = rng.normal(size=300), rng.choice(list("abcd"), 300).astype(object)
    y = np.where(np.isin(colour, ["a", "c"]) ^ (mass > 0.8), "yes", "no").astype(object)
    y[0], colour[1:9] = "rare", list("stuvwxyz")
    mass[rng.random(300) < 0.1], colour[rng.random(300) < 0.1] = np.nan, None
    columns = {"mass": mass, "colour": pd.Categorical(colour), "empty": np.nan, "same": 1.0}
    return HashedData(pd.DataFrame(columns), y, "")


@pytest.mark.parametrize("seed", range(20))
def test_a_split_is_stratified_and_trains_on_every_class(seed):
    counts = np.array([700, 243, 50, 3, 2, 1, 1])
    y = np.random.default_rng(seed).permutation(np.arange(7).repeat(counts))
    drawn = Split().draw(y, np.random.default_rng(seed))
    assert_array_equal(np.sort(np.concatenate(drawn)), np.arange(1000))
    assert len(set(y[drawn.train])) == 7
    for rows, share in zip(drawn, [0.6, 0.2, 0.2], strict=True):
        assert len(rows) == 1000 * share
        assert_allclose(np.bincount(y[rows], minlength=7), share * counts, atol=3)


@pytest.mark.parametrize("learner", ["knn", "tree", "naive_bayes", "logistic", "svm", C45])
@pytest.mark.parametrize("recipe", ["bagging", "subspaces"])
def test_held_out_rows_teach_the_members_nothing(messy, recipe, learner):
    definition = problem(recipe, learner=learner, size=6, voting="own")
    X, test_rows = messy.X.copy(), parts(messy, 3).test
    X.loc[test_rows, ["mass", "empty"]] = 1e6
    X["colour"] = X["colour"].cat.set_categories(["0", *X["colour"].cat.categories])
    X.loc[test_rows, "colour"] = "0"
    first, second = (train_pools(definition, d, 3).validation for d in (messy, messy._replace(X=X)))
    assert_array_equal(first.votes, second.votes)
    assert_array_equal(first.predict_proba(), second.predict_proba())


@pytest.mark.parametrize("n_folds", [2, 5, 7])
def test_the_folds_of_a_seed_test_every_row_once(n_folds):
    counts = np.array([700, 250, 50])
    y, split = np.arange(3).repeat(counts), Split(folds=n_folds).completed(trains=True)
    folds = [split.draw(y, np.random.default_rng(0), fold) for fold in range(n_folds)]
    assert_array_equal(np.sort(np.concatenate([each.test for each in folds])), np.arange(1000))
    for drawn in folds:
        assert_array_equal(np.sort(np.concatenate(drawn)), np.arange(1000))
        assert_allclose(np.bincount(y[drawn.test]), counts / n_folds, atol=2)
        assert_allclose(np.bincount(y[drawn.validation]), counts / 5, atol=2)
    assert set(folds[0].test) != set(split.draw(y, np.random.default_rng(1)).test)


@pytest.mark.parametrize("recipe", ["random_forest", "bagging", "boosting"])
def test_a_fold_may_hold_the_only_row_of_a_class(messy, recipe):
    pool = {"recipe": recipe, "size": 3, "voting": "own"}
    definition = ProblemDefinition(
        name="p", data={"sklearn": "wine"}, pool=pool, split={"folds": 2}
    )
    test = train_pools(definition, messy, 0, fold=0).test
    assert "rare" in test.y
    assert "rare" not in test.predict()
    assert (test.predict() == test.y).mean() > 0.6


def test_the_users_learner_from_a_file_matches_a_scaled_pipeline(tmp_path):
    own = "from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA\n"
    (tmp_path / "own.py").write_text(own + "def make():\n    return LDA(solver='lsqr')")
    pool = 'recipe = "varied", learner = "own.py:make", vary.shrinkage = [0.1, 0.9], voting = "own"'
    (tmp_path / "p.toml").write_text(f'data.sklearn = "wine"\npool = {{ {pool} }}')
    definition = read_problem(tmp_path / "p.toml")
    X, y, _ = dataset = load_dataset(definition)
    train, _, test = parts(dataset, 0)
    model = make_pipeline(StandardScaler(), LinearDiscriminantAnalysis("lsqr", 0.9))
    expected = model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])
    assert_allclose(train_pools(definition, dataset, 0).test.probabilities[1], expected, atol=1e-9)
    assert definition.pool.label == "varied LinearDiscriminantAnalysis"


def test_the_users_estimator_is_seeded_throughout_and_left_unfitted():
    learner = make_pipeline(StandardScaler(), ExtraTreeClassifier(max_depth=2))
    definition = problem("subspaces", learner=learner, features=1.0, size=5)
    first, again = (train_pools(definition, load_dataset(definition), 0).test for _ in range(2))
    assert_array_equal(first.votes, again.votes)
    assert len(np.unique(first.votes, axis=0)) == 5
    assert not hasattr(learner[-1], "tree_")


def test_regressors_match_a_scaled_pipeline():
    definition = problem("varied", "diabetes", learner="knn", vary={"n_neighbors": [1, 7]})
    X, y, _ = dataset = load_dataset(definition)
    train, _, test = Split().draw(dataset.strata, np.random.default_rng(0))
    model = make_pipeline(StandardScaler(), KNeighborsRegressor(7)).fit(X.iloc[train], y[train])
    assert_allclose(train_pools(definition, dataset, 0).test.values[1], model.predict(X.iloc[test]))


def test_the_seed_alone_decides_the_split(messy):
    forest, bagging = problem("random_forest", size=3), problem("bagging", size=5)
    assert_array_equal(train_pools(forest, messy, 1).test.y, train_pools(bagging, messy, 1).test.y)
    assert (train_pools(forest, messy, 1).test.y != train_pools(forest, messy, 2).test.y).any()


def test_knn_matches_a_scaled_pipeline():
    definition = problem("varied", learner="knn", vary={"n_neighbors": [1, 7]}, voting="own")
    X, y, _ = dataset = load_dataset(definition)
    train, _, test = parts(dataset, 0)
    pool = train_pools(definition, dataset, 0).test
    for member, k in enumerate([1, 7]):
        model = make_pipeline(StandardScaler(), KNeighborsClassifier(k))
        expected = model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])
        assert_allclose(pool.probabilities[member], expected)


def test_boosting_matches_adaboost_on_the_features():
    definition = problem("boosting", size=8)
    X, y, _ = dataset = load_dataset(definition)
    train, _, test = parts(dataset, 0)
    model = AdaBoostClassifier(n_estimators=8, random_state=0).fit(X.iloc[train], y[train])
    pool = train_pools(definition, dataset, 0).test
    assert_allclose(pool.member_weights, model.estimator_weights_)
    assert_array_equal(pool.predict(), model.predict(X.iloc[test]))


@pytest.mark.parametrize("voting", ["hard", "own"])
def test_voting_is_a_setting(messy, voting):
    pool = train_pools(problem("bagging", learner="knn", size=3, voting=voting), messy, 0).test
    assert (pool.probabilities is None) == (voting == "hard")


def test_a_setting_that_needs_many_rows_is_not_refused(tiny):
    definition = problem("bagging", "breast_cancer", learner="knn", parameters={"n_neighbors": 300})
    assert tiny(definition, tiny.rivals[3], seeds=1).runs["status"].tolist() == ["ok"]


def python(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def test_missing_weka_is_refused_with_the_fix(monkeypatch, tiny):
    monkeypatch.setattr(_weka, "find_spec", lambda name: None)
    monkeypatch.setattr(_weka, "java", lambda name: _weka._start.__wrapped__())
    with pytest.raises(ValueError, match=r"pool: .*pepd-pymoo\[weka\]"):
        tiny(problem("bagging", learner="c45"))


@needs_weka
def test_c45_matches_j48_on_an_arff_file_with_nominal_columns_and_gaps(messy):
    train, _, test = parts(messy, 0)
    frame = messy.X.assign(y=messy.y).astype({"colour": object})
    seen = sorted(frame["colour"].iloc[train].dropna().unique())
    frame["colour"] = frame["colour"].where(frame["colour"].isin(seen))
    header = (
        f"@relation r\n@attribute mass real\n@attribute colour {{{','.join(seen)}}}\n"
        "@attribute empty real\n@attribute same real\n@attribute y {no,rare,yes}\n@data\n"
    )

    def instances(rows):
        text = header + frame.iloc[rows].to_csv(header=False, index=False, na_rep="?")
        read = java("weka.core.Instances")(java("java.io.StringReader")(text))
        read.setClassIndex(4)
        return read

    definition = problem("varied", learner="c45", vary={"minNumObj": [2, 30]}, voting="own")
    pool = train_pools(definition, messy, 0).test
    for member, minimum in enumerate(["2", "30"]):
        tree = java("weka.classifiers.trees.J48")()
        tree.setOptions(["-M", minimum])
        tree.buildClassifier(instances(train))
        expected = [list(tree.distributionForInstance(row)) for row in instances(test)]
        assert_allclose(pool.probabilities[member], expected)
    assert not np.allclose(*pool.probabilities)


@needs_weka
@pytest.mark.parametrize("recipe", ["boosting", "subspaces"])
def test_c45_heeds_row_weights_and_features(recipe):
    definition = problem(recipe, "breast_cancer", learner="c45", size=5)
    pool = train_pools(definition, load_dataset(definition), 0).test
    assert len(np.unique(pool.votes, axis=0)) >= 4
    assert (pool.predict() == pool.y).mean() > 0.9


@needs_weka
def test_c45_is_quiet_and_equal_in_threads_and_processes_which_then_exit():
    script = """
from joblib import Parallel, delayed
from pepd_pymoo.study.problem import *
pool = {"recipe": "bagging", "learner": "c45", "size": 3}
problem = ProblemDefinition(name="p", data={"sklearn": "wine"}, pool=pool)
jobs = [delayed(train_pools)(problem, load_dataset(problem), seed) for seed in range(2)]
votes = lambda backend: [pools.test.votes.tolist() for pools in Parallel(2, backend)(jobs)]
print(votes("threading") == votes("loky"))
"""
    assert python(script).strip() == "True"
