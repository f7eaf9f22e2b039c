"""Studies of stored predictions, from files and from pools."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pepd_pymoo import Pool
from pepd_pymoo.study import Competitor, DefinitionError, ProblemDefinition
from pepd_pymoo.study.problem import load_dataset, train_pools

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=80)
SHARES = (0.3 * Y + 0.7 * RNG.random((5, 80))).round(3)
LABELS = RNG.integers(2, size=(80, 3))
WEIGHTS = {"member_weights": [1, 2, 3, 4, 5], "sample_weight": 1 + RNG.random(80)}
KINDS = {
    "labels": (np.where(SHARES > 0.5, "yes", "no"), np.where(Y, "yes", "no"), Pool),
    "probabilities": (SHARES, Y, Pool.from_probabilities),
    "values": (40 * SHARES + 0.5, 40 * Y + RNG.random(80).round(3), Pool.from_values),
}
MULTI_LABEL = [
    Pool(RNG.integers(2, size=(5, 80, 3)), LABELS),
    Pool.from_probabilities(RNG.random((5, 80, 3)), LABELS),
]


def save(path, answers, y):
    columns = {f"member_{number}": column for number, column in enumerate(answers)}
    pd.DataFrame(columns | {"y": y}).to_csv(path, index=False)


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_gives_the_results_of_its_pool(tiny, tmp_path, kind):
    answers, y, make = KINDS[kind]
    save(tmp_path / "votes.csv", answers, y)
    (tmp_path / "stored.toml").write_text('[predictions]\nfile = "votes.csv"\ntarget = "y"')
    results = tiny(tmp_path / "stored.toml")
    assert results.runs["status"].tolist() == ["ok"] * 8
    assert results.runs["pool_test_error"].nunique() > 1 or kind != "values"
    assert "Trains nothing" in results.settings["sources"]["stored"]
    assert not (tiny.out / "store" / "pools").exists()
    from_pool = tiny(tiny.stored(make(answers, y)), out=tmp_path / "other")
    assert tiny.outcome(results) == tiny.outcome(from_pool)


@pytest.mark.parametrize(
    ("split", "n_test"),
    [({}, 40), ({"test": 0.25}, 20), ({"validation": 0.25}, 60), ({"folds": 5}, 16)],
)
def test_all_rows_are_divided_anew_for_each_seed(tiny, split, n_test):
    problem = tiny.stored(Pool.from_values(SHARES, np.arange(80.0)), split=split)
    first, second = (train_pools(problem, load_dataset(problem), seed) for seed in (0, 1))
    assert sorted([*first.validation.y, *first.test.y]) == list(range(80))
    assert first.test.n_samples == n_test
    assert_array_equal(first.test.values, SHARES[:, first.test.y.astype(int)])
    assert set(first.test.y) != set(second.test.y)


def test_given_validation_and_test_files_keep_their_rows(tiny, tmp_path):
    save(tmp_path / "a.csv", SHARES[:, :50], Y[:50])
    save(tmp_path / "b.csv", SHARES[:, 50:], Y[50:])
    pd.read_csv(tmp_path / "b.csv").iloc[:, ::-1].to_csv(tmp_path / "b.csv", index=False)
    files = {"validation": tmp_path / "a.csv", "test": tmp_path / "b.csv", "target": "y"}
    best = Competitor(name="best", algorithm="best_single")
    runs = tiny(tiny.stored(files | {"kind": "probabilities"}), best).runs
    wrong = (SHARES > 0.5) != Y
    assert_allclose(runs["validation_error"], wrong[:, :50].mean(axis=1).min())
    assert_allclose(runs["test_error"], wrong[wrong[:, :50].mean(axis=1).argmin(), 50:].mean())


@pytest.mark.parametrize(
    "pool", [*MULTI_LABEL, *(make(answers, y, **WEIGHTS) for answers, y, make in KINDS.values())]
)
def test_any_pool_survives_being_split_and_runs(tiny, pool):
    ask = Pool.predict if pool.is_regression else Pool.predict_proba
    rows = np.arange(0, 80, 3)
    given = tiny.stored({"validation": pool.take_rows(rows), "test": pool})
    part = train_pools(given, load_dataset(given), seed=0).validation
    assert_allclose(ask(part), ask(pool)[rows])
    assert pool.sample_weight is None or (part.sample_weight == pool.sample_weight[rows]).all()
    assert tiny(tiny.stored(pool), seeds=1).runs["message"].tolist() == [""] * 4


def test_other_predictions_reuse_nothing(tiny, work):
    for seed, n_runs in [(0, 8), (0, 0), (1, 8)]:
        tiny(tiny.stored(tiny.votes(seed=seed)))
        assert work()[1] == n_runs


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (Pool.from_values(SHARES[:4], Y), "the same 5 members"),
        (Pool.from_probabilities(SHARES, Y), "differ in is_regression"),
        (Pool.from_values(SHARES, Y), "the same rows"),
    ],
)
def test_a_test_pool_that_does_not_fit_is_refused(tiny, test, message):
    pools = {"validation": Pool.from_values(SHARES, Y), "test": test}
    with pytest.raises(DefinitionError, match=f"mine, predictions: .*{message}"):
        tiny(ProblemDefinition(name="mine", predictions=pools))
    assert not tiny.out.exists()
