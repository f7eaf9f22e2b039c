"""cross_validate_front, against a plain loop over folds and on pools with nothing to find."""

from itertools import product

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose
from pymoo.optimize import minimize
from samples import random_pool, random_values
from sklearn.model_selection import KFold

from pepd_pymoo import (
    POSS,
    EnsemblePruningProblem,
    Pool,
    POSSPlus,
    SubsetProblem,
    cross_validate_front,
    front_table,
)
from pepd_pymoo.algorithms import nsga2
from pepd_pymoo.objectives import GramError, brier_matrix

MASKS = np.array(list(product([False, True], repeat=7))[1:])
QUICK = ("n_eval", 2000)


@pytest.mark.parametrize("search", [POSSPlus, POSS, nsga2])
@pytest.mark.parametrize(
    ("pool", "settings"),
    [
        (random_pool(0, 7, 90, 3, soft=True), {"error": "brier", "diversity": "fidelity"}),
        (random_pool(1, 7, 90, soft=True, row_weights=True), {"error": "brier", "max_size": 4}),
        (random_values(2, 7, 90), {}),
    ],
)
def test_it_is_the_mean_left_out_error_of_each_folds_best_subset(pool, settings, search):
    largest = settings.get("max_size", 7)
    errors = []
    for train, test in KFold(3).split(pool.y):
        part = EnsemblePruningProblem(pool.take_rows(train), **settings)
        g = np.array([plain.objectives(part, mask)[0] for mask in MASKS])
        best = [
            np.where(MASKS.sum(axis=1) <= size, g, np.inf).argmin()
            for size in range(1, largest + 1)
        ]
        errors.append([plain.error(pool.take_rows(test), mask, part.error) for mask in MASKS[best]])
    table = cross_validate_front(
        EnsemblePruningProblem(pool, **settings), search(), QUICK, cv=KFold(3)
    )
    assert table["size"].tolist() == list(range(1, largest + 1))
    assert_allclose(table["error"], np.mean(errors, axis=0))


@pytest.mark.parametrize("settings", [{"mu": 1}, {"error": "brier", "diversity": "fidelity"}])
def test_coin_flips_score_a_half_although_their_front_looks_good(settings):
    flattered, honest = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        pool = Pool(rng.integers(2, size=(50, 200)), rng.integers(2, size=200))
        problem = EnsemblePruningProblem(pool, extra_scores=["zero_one"], **settings)
        flattered.append(
            front_table(minimize(problem, POSSPlus(), QUICK, seed=1))["zero_one"].iloc[-1]
        )
        honest.append(cross_validate_front(problem, POSSPlus(), QUICK)["zero_one"].iloc[-1])
    assert np.mean(flattered) < 0.4
    assert np.mean(honest) == pytest.approx(0.5, abs=0.03)


def test_groups_keep_copies_of_a_row_from_passing_for_new_ones():
    rng = np.random.default_rng(0)
    pool = Pool(
        rng.integers(2, size=(60, 100)).repeat(8, axis=1), rng.integers(2, size=100).repeat(8)
    )
    problem = EnsemblePruningProblem(pool, mu=1)
    untold, told = (
        cross_validate_front(problem, POSSPlus(), ("n_eval", 20_000), groups=groups)["error"].iloc[
            -1
        ]
        for groups in (None, np.arange(100).repeat(8))
    )
    assert untold < 0.3 < 0.4 < told


def test_fitted_weights_come_from_the_training_rows_alone():
    pool = random_values(0, 5, 60)
    train, test = np.arange(40), np.arange(40, 60)
    settings = {"mu": 1, "weights": "fitted"}
    table = cross_validate_front(
        EnsemblePruningProblem(pool, **settings), POSSPlus(), cv=[(train, test)]
    )
    weights = EnsemblePruningProblem(pool.take_rows(train), **settings).weights(np.ones(5, bool))
    expected = np.mean((weights @ pool.values[:, test] - pool.y[test]) ** 2)
    assert table["error"].iloc[-1] == pytest.approx(expected)


def test_a_subclass_keeps_its_constraints_in_every_fold():
    class Trios(EnsemblePruningProblem):
        def _evaluate(self, X, out, *args, **kwargs):
            super()._evaluate(X, out, *args, **kwargs)
            out["G"] = np.maximum(out["G"], 3 - X.sum(axis=1))

    table = cross_validate_front(Trios(random_pool(), max_size=5), POSSPlus(), QUICK)
    assert table["size"].tolist() == [3, 4, 5]


def test_the_seed_repeats_it_and_the_arguments_stay_untouched():
    problem, search = EnsemblePruningProblem(random_pool(0, 30)), POSSPlus()
    first, again, other = (cross_validate_front(problem, search, QUICK, seed=s) for s in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)
    assert (search.problem, problem.pool.n_samples) == (None, 131)


def test_a_matrix_made_from_all_rows_cannot_guide_a_fold():
    pool = random_pool(0)
    problem = EnsemblePruningProblem(pool, diversity=GramError(brier_matrix(pool)))
    with pytest.raises(ValueError, match="GramError has no rows"):
        cross_validate_front(problem, POSSPlus(), QUICK)


def test_what_cannot_be_cross_validated_is_named():
    pool = random_pool()
    problem = EnsemblePruningProblem(pool)
    with pytest.raises(TypeError, match="got SubsetProblem"):
        cross_validate_front(SubsetProblem(np.sum, 5), POSSPlus())
    with pytest.raises(ValueError, match="GramError has no rows"):
        cross_validate_front(
            EnsemblePruningProblem(pool, error=GramError(brier_matrix(pool))), POSS()
        )
    with pytest.raises(ValueError, match="has run before"):
        cross_validate_front(problem, minimize(problem, POSS(5)).algorithm)
    with pytest.raises(ValueError, match="groups needs one entry for each of 131 rows"):
        cross_validate_front(problem, POSS(), groups=[1, 2])
