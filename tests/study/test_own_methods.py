"""A user's own pruner, pick and problem in a study."""

import errno
import os
from functools import partial

import numba
import numpy as np
import pandas as pd
import plain
import pytest
from pymoo.core.algorithm import Algorithm
from pymoo.core.population import Population

from pepd_pymoo import EnsemblePruningProblem, Metric, Pairwise
from pepd_pymoo.baselines import Pruning, caruana, genetic, kappa
from pepd_pymoo.study import Competitor, DefinitionError
from pepd_pymoo.study.problem import load_dataset, train_pools

OWN = """
import numpy as np
from pepd_pymoo import EnsemblePruningProblem

def first(pool, *, max_size=None, seed=None):
    return np.arange(pool.n_members) < 2

def smallest(front):
    return int(np.abs(front.scores["size"] - 1).argmin())

class WithoutFirst(EnsemblePruningProblem):
    def __init__(self, pool, **settings):
        super().__init__(pool, **settings)
        self.n_ieq_constr = 1

    def _evaluate(self, X, out, *args, **kwargs):
        super()._evaluate(X, out, *args, **kwargs)
        out["G"] = X[:, :3].sum(axis=1)
"""
DEFINITIONS = {
    "pruner": 'pruner = "own.py:first"',
    "pick": 'algorithm = "POSSPlus"\npick = "own.py:smallest"',
    "problem": 'algorithm = "POSSPlus"\nproblem = "own.py:WithoutFirst"',
}


@pytest.fixture
def files(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    for name, text in DEFINITIONS.items():
        (tmp_path / f"{name}.toml").write_text(text)
    return [tmp_path / f"{name}.toml" for name in DEFINITIONS]


def prefixes(pool, *, max_size=None, seed=None):
    return np.tri(pool.n_members, dtype=bool)


def overlap(pool):
    wrong = 1.0 * (pool.votes != pool.truth)
    return wrong @ wrong.T / pool.n_samples


def check_all_three(results, names):
    fronts = results.fronts("stored")
    chosen = fronts[fronts["chosen"]].set_index("algorithm")
    assert results.failed.empty
    assert chosen.loc["pruner", "members"] == names[:2]
    assert chosen.loc["pick", "size"] == 1 < fronts.query("algorithm == 'pick'")["size"].max()
    used = set().union(*fronts.query("algorithm == 'problem'")["members"])
    assert used
    assert used.isdisjoint(names[:3])


def test_all_three_work_by_import_path_and_are_made_again_when_edited(tiny, files, work):
    check_all_three(tiny(tiny.stored(), files, seeds=1), tiny.votes().names)
    tiny(tiny.stored(), files, seeds=1)
    assert work()[1] == 3
    files[0].with_name("own.py").write_text(OWN.replace("< 2", "< 4"))
    assert tiny(tiny.stored(), files, seeds=1).runs["size"][0] == 4
    assert work()[1] == 3


def test_all_three_work_on_dask_which_refuses_a_stale_compiled_function(tiny, files):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    options |= {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    script = {"__name__": "__main__", "numba": numba, "SCALE": 1}
    exec("@numba.njit\ndef loss(y, p): return SCALE * (1 - p[0, y[0]])", script)
    own = Competitor(name="own", algorithm="POSS", pick=[Metric(script["loss"])])
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        results = tiny(tiny.stored(), [*files, own], seeds=1, client=client)
        script["SCALE"] = 2
        with pytest.raises(ValueError, match="keep loss as numba first compiled it"):
            tiny(tiny.stored(), own, seeds=1, client=client)
    check_all_three(results, tiny.votes().names)


@pytest.mark.parametrize("limit", [None, 3])
def test_of_a_pruners_masks_the_best_allowed_one_is_chosen(tiny, limit):
    problem = tiny.stored(objective={"max_size": limit})
    [run] = tiny(problem, Competitor(name="own", pruner=prefixes), seeds=1).runs.itertuples()
    validation, test, _ = train_pools(problem, load_dataset(problem), 0)
    masks = prefixes(validation)[:limit]
    best = min(masks, key=lambda mask: round(plain.error(validation, mask), 9))
    assert (run.size, run.test_error) == pytest.approx((best.sum(), plain.error(test, best)))


@pytest.mark.parametrize("pruner", [kappa, caruana, genetic])
def test_a_baseline_is_the_same_by_name_and_as_a_pruner(tiny, pruner):
    rivals = [Competitor(name="a", algorithm=pruner.__name__), Competitor(name="b", pruner=pruner)]
    runs = tiny(tiny.stored(), rivals, seeds=1).runs.drop(columns=["algorithm", "seconds"])
    assert set(runs["status"]) == {"ok"}
    assert runs[:1].to_csv(index=False) == runs[1:].to_csv(index=False)


def test_a_pruner_gets_its_settings_the_seed_and_the_budget(tiny):
    def own(pool, *, max_size, seed, shift, termination):
        mask = np.arange(pool.n_members) <= seed + shift
        return Pruning(mask[None], 0, None, termination[1])

    runs = tiny(tiny.stored(), Competitor(name="own", pruner=own, settings={"shift": 2})).runs
    assert runs[["size", "n_eval"]].to_numpy().tolist() == [[3, 200], [4, 200]]


def broken(*arguments, **keywords):
    raise KeyError("no luck")


def returning(value):
    def broken(*arguments, **keywords):
        return value

    return broken


@pytest.mark.parametrize(
    ("key", "function", "cause"),
    [
        ("pruner", broken, "KeyError: 'no luck'"),
        ("pruner", returning([0, 3]), "per pool member, shape (8,); got shape (2,)"),
        ("pruner", returning(None), "per pool member, shape (8,); got shape ()"),
        ("pruner", returning(np.arange(8)), "only 0 and 1"),
        ("pruner", returning(np.zeros(8, bool)), "must keep a member"),
        ("pruner", returning(np.ones(8, bool)), "kept 8 members, but max_size is 5"),
        ("pruner", returning(Pruning(np.eye(8), 8, None, 0)), "IndexError"),
        ("pruner", returning(Pruning(np.eye(8), 0, -np.eye(8), 0)), "must not be negative"),
        ("pick", broken, "KeyError: 'no luck'"),
        ("pick", returning(0.5), "number of a row; got float"),
        ("pick", returning(99), "IndexError"),
    ],
)
def test_a_faulty_function_fails_its_runs_with_its_name_and_the_cause(tiny, key, function, cause):
    keys = {key: function} | ({"algorithm": "POSS"} if key == "pick" else {})
    rivals = [Competitor(name="own", **keys), Competitor(name="full", algorithm="full")]
    runs = tiny(tiny.stored(objective={"max_size": 5}), rivals, seeds=1).runs
    assert runs["status"].tolist() == ["failed", "ok"]
    assert f"The {key} broken failed" in runs["message"][0]
    assert cause in runs["message"][0]


def test_a_problem_that_drops_the_size_limit_is_refused(tiny):
    def unlimited(pool, **settings):
        return EnsemblePruningProblem(pool)

    own = Competitor(name="own", algorithm="POSS", problem=unlimited)
    with pytest.raises(DefinitionError, match="unlimited failed: it must keep max_size"):
        tiny(tiny.stored(objective={"max_size": 2}), own)


class Impossible(EnsemblePruningProblem):
    def __init__(self, pool, **settings):
        super().__init__(pool, **settings)
        self.n_ieq_constr = 1

    def _evaluate(self, X, out, *args, **kwargs):
        super()._evaluate(X, out, *args, **kwargs)
        out["G"] = np.ones(len(X))


def test_a_problem_that_allows_no_subset_is_named(tiny):
    own = Competitor(name="own", algorithm="POSSPlus", problem=Impossible)
    assert "Impossible failed" in tiny(tiny.stored(), own, seeds=1).runs["message"].item()


class Faulty(EnsemblePruningProblem):
    def _evaluate(self, X, out, *args, **kwargs):
        raise KeyError("no luck")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"pruner": lambda pool: 0}, "pruner: .*<lambda>.*max_size"),
        ({"algorithm": "POSS", "problem": Faulty}, "problem .*Faulty failed: KeyError"),
        ({"algorithm": "POSS", "problem": returning(3)}, "broken failed: it must give an Ens"),
        ({"algorithm": "PEP", "objective": {"diversity": "entropy"}}, "diversity would play no"),
        (
            {"algorithm": "POSS", "objective": {"objectives": ["error", "size"], "mu": 0.5}},
            "mu would play no part",
        ),
    ],
)
def test_what_cannot_work_is_refused(tiny, keys, message):
    with pytest.raises(DefinitionError, match=f"own, .*{message}"):
        tiny(tiny.stored(), Competitor(name="own", **keys))


@pytest.mark.parametrize(
    ("problems", "algorithm", "own", "minimised", "as_judged"),
    [
        ({}, "POSS", {}, "zero_one", True),
        ({}, "POSS", {"error": "brier"}, "brier", False),
        ({}, "POSS", {"objectives": ["size", "zero_one"]}, "size, zero_one", True),
        ({}, "PEPD", {}, "0.5 zero_one + 0.5 disagreement", False),
        ({"mu": 0.8}, "POSS", {}, "0.8 zero_one + 0.2 disagreement", True),
        ({"mu": 0.8}, "PEP", {}, "zero_one", False),
        ({"diversity": "mcc"}, "POSS", {}, "0.5 zero_one + 0.5 mcc", True),
        ({"mu": 1, "diversity": "mcc"}, "PEPD", {}, "0.5 zero_one + 0.5 mcc", False),
        ({"mu": 1}, "POSS", {"diversity": "mcc"}, "0.5 zero_one + 0.5 mcc", False),
        ({}, "POSS", {"mu": 1, "diversity": "mcc"}, "zero_one", True),
        ({"objectives": ["error", "margin", "size"]}, "PEP", {}, "zero_one", False),
        (
            {"objectives": ["brier", "size"]},
            "POSS",
            {"diversity": "mcc"},
            "0.5 zero_one + 0.5 mcc",
            False,
        ),
    ],
)
def test_what_a_search_minimises(tiny, problems, algorithm, own, minimised, as_judged):
    rival = Competitor(name="own", algorithm=algorithm, objective=own)
    results = tiny(tiny.stored(objective=problems), rival, seeds=1, evaluations=5000)
    [run] = results.runs.itertuples()
    assert (run.objective, run.minimised_as_judged) == (minimised, as_judged)
    if as_judged and "objectives" not in own:
        assert (run.igd_reference, run.igd_plus) == ("exact", pytest.approx(0))


def test_a_competitors_own_measure_has_a_column(tiny):
    own = Competitor(name="own", algorithm="POSS", objective={"diversity": Pairwise(overlap)})
    problem = tiny.stored()
    tiny(problem, [tiny.rivals[0], own], seeds=1)
    pool = train_pools(problem, load_dataset(problem), 0).validation
    fronts = pd.read_csv(tiny.out / "fronts.csv").query("algorithm == 'own' and size > 1")
    assert len(fronts)
    for point in fronts.itertuples():
        mask = [f'"{name}"' in point.members for name in pool.names]
        block = overlap(pool)[np.ix_(mask, mask)]
        assert point.overlap == pytest.approx(block[~np.eye(point.size, dtype=bool)].mean())
    runs = pd.read_csv(tiny.out / "runs.csv")
    assert np.isnan(runs["overlap"][0])
    assert runs["overlap"][1] == fronts.query("chosen")["overlap"].item()


class OneShot(Algorithm):
    def __init__(self):
        super().__init__(termination=("n_gen", 1))

    def _initialize_infill(self):
        return Population.new(X=prefixes(self.problem.pool))

    def _advance(self, infills=None, **kwargs):
        assert self.n_gen < 1000


@pytest.mark.parametrize("evaluations", [None, 10_000])
def test_an_algorithm_of_one_generation_ends_under_any_budget(tiny, evaluations):
    own = Competitor(name="own", algorithm=OneShot)
    runs = tiny(tiny.stored(), own, seeds=1, evaluations=evaluations).runs
    assert runs[["status", "n_eval"]].to_numpy().tolist() == [["ok", 8]]


def test_a_compiled_function_and_its_helper_read_their_globals_anew(tiny):
    script = {"__name__": "__main__", "numba": numba, "SCALE": 1}
    exec("@numba.njit\ndef scaled(x): return SCALE * x", script)
    exec("@numba.njit\ndef loss(y, p): return scaled(2 - p[0, y[0]])", script)
    own = Competitor(name="own", algorithm="POSS", objective={"error": Metric(script["loss"])})
    study = partial(tiny, tiny.stored(), own, seeds=1)
    before = study().runs["g"].item()
    script["SCALE"] = 3
    assert study().runs["g"].item() == pytest.approx(3 * before)


def test_a_full_disk_names_the_file(tiny, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*study\.json"):
        tiny(tiny.stored())
