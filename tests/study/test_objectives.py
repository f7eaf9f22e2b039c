"""Studies on any objectives, errors, costs and weights, against plain definitions."""

import pickle
from itertools import product

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from pepd_pymoo import Pool
from pepd_pymoo.study import Competitor, DefinitionError, compare
from pepd_pymoo.study.problem import load_dataset, train_pools

THREE = {"objectives": ["error", "diversity", "size"]}
BRIEF = [
    Competitor(name="POSS", algorithm="POSS"),
    Competitor(name="Kappa", algorithm="kappa"),
    Competitor(name="Full", algorithm="full"),
]


def pools_of(problem, seed=0, fold=0):
    return train_pools(problem, load_dataset(problem), seed, fold)


def masks_of(pool, front):
    return [np.isin(pool.names, members) for members in front["members"]]


def in_box(pool, masks, three):
    n = pool.n_members
    rows = [[plain.error(pool, m), plain.penalty(pool, m, "disagreement"), m.sum()] for m in masks]
    return ((np.array(rows) - [0, 0, 1]) / [1, 1, n])[:, [True, three, True]].round(12)


def best_of(points):
    points = np.unique(points, axis=0)
    return points[[(points <= point).all(axis=1).sum() == 1 for point in points]]


def igd_plus(points, reference):
    return np.mean([np.linalg.norm((points - r).clip(0), axis=1).min() for r in reference])


def volume(points):
    """Add up the cells of the grid through the points that one of them dominates."""
    edges = [np.unique([*column, 1]) for column in points.T]
    cells = product(*(zip(edge, np.diff(edge), strict=False) for edge in edges))
    return sum(np.prod(c[:, 1]) for c in map(np.array, cells) if (points <= c[:, 0]).all(1).any())


@pytest.mark.parametrize("three", [False, True])
@pytest.mark.parametrize(("n_members", "reference"), [(7, "exact"), (22, "best known")])
def test_hypervolume_and_igd_plus_match_their_definitions(tiny, three, n_members, reference):
    problem = tiny.stored(tiny.votes(n_members, 60), objective=THREE if three else {})
    results, pool = tiny(problem, BRIEF, seeds=1, evaluations=25), pools_of(problem).validation
    fronts = results.fronts("stored")
    every = map(np.array, list(product([False, True], repeat=7))[1:])
    best = best_of(in_box(pool, every if reference == "exact" else masks_of(pool, fronts), three))
    for run in results.runs.itertuples():
        points = in_box(pool, masks_of(pool, fronts[fronts["algorithm"] == run.algorithm]), three)
        assert (run.igd_reference, run.igd_plus) == (
            reference,
            pytest.approx(igd_plus(points, best)),
        )
        assert run.hypervolume == pytest.approx(volume(points))
    assert results.runs["igd_plus"].max() > 0


def test_a_competitor_has_its_own_objectives_and_pick(tiny):
    own = {"objectives": ["error", "margin", "size"]}
    rivals = [
        Competitor(name="error", algorithm="nsga2", objective=own, pick=["error", "size"]),
        Competitor(name="margin", algorithm="nsga2", objective=own, pick=["margin"]),
        Competitor(name="size", algorithm="POSS", pick=["size", "error"]),
    ]
    results = tiny(tiny.stored(), rivals, seeds=1, evaluations=400)
    pool = pools_of(tiny.stored()).validation
    scores = {}
    for mask in map(np.array, list(product([False, True], repeat=8))[1:]):
        counts = (pool.votes[mask][:, :, None] == np.arange(3)).sum(axis=0)
        truth = np.eye(3, dtype=bool)[pool.truth]
        margins = (counts[truth] - np.where(truth, 0, counts).max(axis=1)) / mask.sum()
        scores[mask.tobytes()] = (
            round(plain.error(pool, mask), 9),
            mask.sum(),
            margins.std() / margins.mean(),
        )
    picks = [scores[m.tobytes()] for m in masks_of(pool, results.fronts("stored").query("chosen"))]
    assert picks[0][:2] == min(scores.values())[:2]
    assert picks[1][2] == pytest.approx(min(score[2] for score in scores.values()))
    assert picks[2][1] == 1
    assert results.runs["objective"][0] == "zero_one, margin, size"
    assert set(results.runs["judged_on"]) == {"error, size"}


def test_pepd_keeps_its_objective_on_a_problem_without_g(tiny):
    pepd = Competitor(name="PEPD", algorithm="POSS", objective={"mu": 0.5})
    runs = tiny(tiny.stored(objective=THREE), [tiny.rivals[0], pepd], seeds=1).runs
    expected = ["zero_one, disagreement, size", "0.5 zero_one + 0.5 disagreement"]
    assert runs["objective"].tolist() == expected


def worst_miss(pool, mask):
    return float(np.abs(pool.predict(mask) - pool.y).max())


@pytest.mark.parametrize(
    ("error", "of_misses"),
    [
        (None, lambda misses: (misses**2).mean()),
        ("absolute", lambda misses: abs(misses).mean()),
        (worst_miss, lambda misses: abs(misses).max()),
    ],
)
def test_regression_is_judged_by_the_problems_error_at_each_ones_weights(tiny, error, of_misses):
    pool = {"recipe": "random_forest", "size": 6, "parameters": {"max_depth": 3}}
    problem = tiny.problem(data={"sklearn": "diabetes"}, pool=pool, objective={"error": error})
    results = compare(problem, out=tiny.out, seeds=1, evaluations=100, n_jobs=1, report=False)
    runs, test = results.runs.set_index("algorithm"), pools_of(problem).test
    assert set(runs["message"]) == {""}
    assert runs.index[runs["weighted"]].tolist() == ["Caruana"]
    picks = results.fronts("cancer").query("chosen")
    for pick, mask in zip(picks.itertuples(), masks_of(test, picks), strict=True):
        weights = pick.weights if pick.algorithm == "Caruana" else None
        expected = of_misses(np.average(test.values[mask], axis=0, weights=weights) - test.y)
        assert runs.loc[pick.algorithm, "test_error"] == pytest.approx(expected)
    assert_allclose(runs["pool_test_error"], of_misses(test.values.mean(axis=0) - test.y))


def test_a_weighted_vote_moves_no_unweighted_ones_reference(tiny, tmp_path):
    problem, caruana = tiny.stored(tiny.votes(22)), tiny.rivals[3]
    alone, beside = tiny(problem, BRIEF[1:]).runs, tiny(problem, [*BRIEF[1:], caruana]).runs
    assert beside["igd_plus"][:4].tolist() == alone["igd_plus"].tolist()
    assert beside["weighted"].tolist() == [False] * 4 + [True] * 2
    references = tiny(tiny.stored(), [BRIEF[1], caruana], seeds=1).runs["igd_reference"]
    assert references.tolist() == ["exact", "best known"]


def test_costs_replace_the_size(tiny):
    costs = dict(zip(tiny.votes().names[::-1], [1, 2, 4, 8, 16, 32, 64, 128], strict=True))
    results = tiny(tiny.stored(objective={"costs": costs, "mu": 1}), BRIEF, evaluations=2000)
    fronts = results.fronts("stored")
    assert fronts["cost"].tolist() == [sum(map(costs.get, each)) for each in fronts["members"]]
    assert set(results.runs["judged_on"]) == {"error, cost"}
    assert results.runs["cost"].iloc[-1] == 255


def test_bytes_are_those_of_the_trained_members(tiny):
    pool = {"recipe": "varied", "vary": {"max_depth": [1, 8]}}
    problem = tiny.problem(pool=pool, objective={"costs": "bytes"})
    stump, tree = pools_of(problem).member_bytes
    X, y, _ = load_dataset(problem)
    assert stump == pytest.approx(
        len(pickle.dumps(DecisionTreeClassifier(max_depth=1).fit(X.values, y))), rel=0.5
    )
    assert tree > stump + 1000
    assert tiny(problem, BRIEF[2], seeds=1).runs["cost"].item() == stump + tree


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        ({"costs": [1, 2]}, "a list of 14 numbers"),
        ({"costs": [-1] * 14}, "costs"),
        ({"objectives": ["error", "cost"]}, "needs costs"),
        ({"objectives": ["size", "size"]}, "different names"),
        ({"error": "absolute"}, "for regressors"),
        ({"error": lambda pool, mask: "low"}, "must return"),
    ],
)
def test_an_objective_that_does_not_fit_is_refused_before_any_run(tiny, work, objective, message):
    with pytest.raises(DefinitionError, match=f"cancer, objective: .*{message}"):
        tiny(tiny.problem(objective=objective))
    assert work() in [(0, 0), (1, 0)]  # at most the first pool
    assert not (tiny.out / "store" / "study.json").exists()


def test_a_pruner_of_votes_is_refused_for_values(tiny):
    values = np.random.default_rng(0).random((5, 40))
    with pytest.raises(DefinitionError, match=r"Kappa, algorithm \(on stored\)"):
        tiny(tiny.stored(Pool.from_values(values[1:], values[0])), BRIEF)


def test_each_fold_is_a_run_and_a_later_seed_adds_only_its_own(tiny, work):
    problem = tiny.problem(split={"folds": 2})
    tiny(problem, BRIEF[2], seeds=1)
    runs = tiny(problem, BRIEF[2]).runs
    assert work() == (4, 4)
    assert runs[["seed", "fold"]].to_numpy().tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert runs["test_error"][3] == pytest.approx(
        plain.error(pools_of(problem, 1, 1).test, np.ones(14, bool))
    )


@pytest.mark.parametrize(
    ("error", "metric"), [("log_loss", log_loss), ("roc_auc", lambda y, p: 1 - roc_auc_score(y, p))]
)
def test_fitted_weights_come_from_validation_rows_and_score_the_test_rows(tiny, error, metric):
    pool = {"recipe": "random_forest", "size": 6, "parameters": {"max_depth": 2}}
    problem = tiny.problem(pool=pool, objective={"mu": 1, "error": error, "weights": "fitted"})
    equal = Competitor(name="equal", algorithm="POSS", objective={"weights": "equal"})
    results = tiny(problem, [BRIEF[0], equal, BRIEF[2], tiny.rivals[3]], seeds=1)
    validation, test, _ = pools_of(problem)
    assert test.is_soft
    assert results.runs["weighted"].tolist() == [True, False, False, True]
    assert results.runs["igd_reference"].tolist() == ["exact"] * 4
    fronts = results.fronts("cancer")
    for point, mask in zip(fronts.itertuples(), masks_of(test, fronts), strict=True):
        weights = point.weights if isinstance(point.weights, list) else None
        for rows, score in (validation, point.validation_error), (test, point.test_error):
            blended = np.average(rows.probabilities[mask, :, 1], axis=0, weights=weights)
            assert score == pytest.approx(metric(rows.y, blended), abs=1e-6)
    assert error == "roc_auc" or results.runs["validation_error"].idxmin() == 0


def test_a_class_too_rare_for_the_trial_does_not_rule_out_auc(tiny, tmp_path):
    x = np.random.default_rng(0).normal(size=3000)
    (tmp_path / "rare.csv").write_text("x,y\n" + "".join(f"{v:.4f},{int(v > 2.6)}\n" for v in x))
    data, pool = {"file": tmp_path / "rare.csv", "target": "y"}, {"recipe": "bagging", "size": 3}
    problem = tiny.problem(data=data, pool=pool, objective={"error": "roc_auc"})
    assert tiny(problem, BRIEF[2], seeds=1).runs["test_error"].item() < 0.3
