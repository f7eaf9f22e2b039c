"""What a study records, against plain definitions."""

import time
import warnings
from dataclasses import replace
from itertools import count, pairwise

import numpy as np
import plain
import pytest
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.core.callback import Callback
from pymoo.optimize import minimize
from threadpoolctl import threadpool_info

from pepd_pymoo import POSS, EnsemblePruningProblem, Pool
from pepd_pymoo.algorithms import binary_operators, nsga2
from pepd_pymoo.baselines import BASELINES
from pepd_pymoo.study import Competitor, _compare, default_competitors
from pepd_pymoo.study.problem import load_dataset, train_pools

BUDGETED = ["genetic", "immune", "reinforcement"]
EVERYONE = [
    Competitor(name=name, algorithm=name)
    for name in ["POSS", "POSSPlus", "nsga2", "spea2", *BASELINES]
]


def mask_of(pool, members):
    return np.isin(pool.names, members)


def share_dominated(sizes, errors, limit):
    points = list(zip(sizes, errors, strict=True))
    best = [min([e for size, e in points if size <= k], default=1) for k in range(1, limit + 1)]
    return 1 - np.mean(best)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"objective": {"max_size": 5, "mu": 1, "diversity": "entropy"}},
        {"objective": {"mu": 1, "diversity": "fidelity"}},
        {"data": {"sklearn": "wine"}, "pool": {"recipe": "boosting", "size": 9}},
        {"pool": {"size": 9, "recipe": "bagging", "learner": "knn", "voting": "own"}},
    ],
    ids=["hard", "limited", "fidelity", "weighted", "soft"],
)
def test_scores_match_their_plain_definitions(tiny, changes):
    if "data" in changes:
        changes["pool"]["parameters"] = {"max_depth": 1}
    problem = tiny.problem(**changes)
    results = tiny(problem, [*tiny.rivals[:3], Competitor(name="k", algorithm="kappa")], seeds=[4])
    validation, test, _ = train_pools(problem, load_dataset(problem), 4)
    limit = problem.objective.max_size or validation.n_members
    measure = problem.objective.diversity or "disagreement"
    assert results.failed.empty
    for run in results.runs.itertuples():
        front = results.fronts("cancer").query("algorithm == @run.algorithm")
        masks = [mask_of(validation, members) for members in front["members"]]
        errors = np.array([plain.error(validation, mask) for mask in masks])
        test_errors = np.array([plain.error(test, mask) for mask in masks])
        mu = 0.5 if run.algorithm == "PEPD" else 1
        penalties = [plain.penalty(validation, m, measure) for m in masks]
        g = mu * errors + (1 - mu) * np.array(penalties)
        assert front["g"].tolist() == pytest.approx(g)
        assert front["test_error"].tolist() == pytest.approx(test_errors)

        pick, sizes = g.argmin(), front["size"].to_numpy()
        assert np.flatnonzero(front["chosen"]).tolist() == [pick]
        assert (run.size, run.validation_error, run.test_error) == pytest.approx(
            (masks[pick].sum(), errors[pick], test_errors[pick])
        )
        if run.size > 1:
            assert run.entropy == pytest.approx(plain.measure(validation, masks[pick], "entropy"))
            assert run.test_entropy == pytest.approx(plain.measure(test, masks[pick], "entropy"))
        assert run.hypervolume == pytest.approx(share_dominated(sizes, errors, limit))
        kept = errors < np.minimum.accumulate([2, *errors[:-1]]) - 1e-9
        assert run.test_hypervolume == pytest.approx(
            share_dominated(sizes[kept], test_errors[kept], limit)
        )


def test_a_trace_shows_what_a_shorter_run_returns(tiny):
    results = tiny(algorithms=tiny.rivals[1], seeds=1, evaluations=2000)
    trace, problem = results.traces("cancer"), tiny.problem()
    pool = train_pools(problem, load_dataset(problem), 0).validation
    assert len(trace) > 4
    assert all(a < b for a, b in pairwise(trace["n_eval"]))
    for point in trace.itertuples():
        X = minimize(EnsemblePruningProblem(pool), POSS(), ("n_eval", point.n_eval), seed=0).X
        errors = [plain.error(pool, mask) for mask in X]
        assert point.hypervolume == pytest.approx(share_dominated(X.sum(axis=1), errors, 14))


def test_scrambled_test_labels_change_no_choice(tiny, tmp_path, monkeypatch):
    def scrambled(*arguments):
        pools = train_pools(*arguments)
        y = np.random.default_rng(0).permutation(pools.test.truth)
        return replace(pools, test=Pool(pools.test.votes, y, names=pools.test.names))

    honest = tiny(algorithms=EVERYONE, seeds=1)
    monkeypatch.setattr(_compare, "train_pools", scrambled)
    other = tiny(algorithms=EVERYONE, seeds=1, out=tmp_path / "other")
    assert honest.failed.empty
    assert (other.runs["test_error"] > honest.runs["test_error"] + 0.1).all()
    blind = "^(?!.*test_|.*seconds)"
    assert other.runs.filter(regex=blind).equals(honest.runs.filter(regex=blind))
    fronts = [each.fronts("cancer").filter(regex=blind) for each in (honest, other)]
    assert fronts[0].equals(fronts[1])


def test_a_poor_newcomer_moves_no_hypervolume(tiny, tmp_path):
    poor = Competitor(name="poor", algorithm="full")
    wider = tiny(algorithms=[poor, *tiny.rivals], out=tmp_path / "other").runs
    assert wider["hypervolume"][2:].tolist() == tiny().runs["hypervolume"].tolist()
    assert (wider["hypervolume"] > 0).all()


def test_one_budget_binds_every_search_and_no_baseline(tiny):
    short = Competitor(name="short", algorithm="POSS", settings={"iterations": 1})
    runs = tiny(algorithms=[*EVERYONE, short], seeds=1, evaluations=777).runs.set_index("algorithm")
    searches = ["POSS", "POSSPlus", "nsga2", "spea2", *BUDGETED, "short"]
    assert set(runs.loc[searches, "n_eval"]) == {777}
    assert set(runs.loc[searches, "budget"]) == {"777 evaluations"}
    assert set(runs.drop(searches)["budget"]) == {"own"}


def test_a_time_budget_is_spent_and_kept(tiny, monkeypatch):
    ticks = count()  # a clock that moves only when it is read, so that load does not matter
    start = time.time() + 3600  # Compiled code reads the real clock, which must not be ahead.
    monkeypatch.setattr(time, "time", lambda: start + next(ticks) / 1000)
    runs = tiny(algorithms=tiny.rivals[:3], seeds=1, evaluations=None, seconds=0.05).runs
    assert set(runs["budget"]) == {"0.05 s"}
    assert runs["seconds"].between(0.0499, 0.06).all()
    assert (runs["n_eval"] > 0).all()


def test_a_search_gets_one_thread(tiny):
    def look(algorithm):
        assert algorithm.problem.n_jobs == 1
        assert {library["num_threads"] for library in threadpool_info()} == {1}

    watched = Competitor(name="watched", algorithm=nsga2(pop_size=50, callback=look))
    assert tiny(tiny.stored(), watched, seeds=1).runs["status"].tolist() == ["ok"]


def test_what_happens_only_on_first_use_is_not_timed(tiny, monkeypatch):
    clock, real_time = {"compiled": 0}, time.time
    monkeypatch.setattr(time, "time", lambda: real_time() + clock["compiled"])

    class Compiling(Callback):
        def notify(self, algorithm):
            clock["compiled"] = 1000

    slow = Competitor(name="slow", algorithm=nsga2(pop_size=10, callback=Compiling()))
    assert tiny(algorithms=slow, seeds=1).runs["seconds"].item() < 1000 == clock["compiled"]


def test_an_object_of_pymoos_runs_and_is_left_as_it_was(tiny):
    directions = np.linspace([0, 1], [1, 0], 10)
    algorithm, filters = NSGA3(directions, **binary_operators()), list(warnings.filters)
    results = tiny(algorithms=Competitor(name="NSGA-III", algorithm=algorithm))
    assert results.runs["status"].tolist() == ["ok", "ok"]
    assert algorithm.problem is None
    assert warnings.filters == filters


def test_default_searches_share_a_budget_and_all_but_two_minimise_what_they_are_judged_on(tiny):
    searches = [each for each in default_competitors() if each.takes_budget]
    assert len({each.budget.evaluations for each in searches}) == 1
    runs = tiny(tiny.stored(), searches, seeds=1).runs
    others = runs.loc[~runs["minimised_as_judged"], "algorithm"]
    assert set(others) == {"POSS (PEPD, mu=0.5)", "POSSPlus (Brier and fidelity)"}
