"""What all pruners promise."""

from itertools import product

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose, assert_equal
from samples import random_pool, random_values

from pepd_pymoo import Pool
from pepd_pymoo.baselines import (
    BASELINES,
    Pruning,
    caruana,
    convex_sparse,
    genetic,
    immune,
    margin_distance,
    reinforcement,
    sdp,
    selective_fusion,
)
from pepd_pymoo.objectives._scorer import Scorer

BUDGETED = ["genetic", "immune", "reinforcement"]
POOLS = {
    "ordinary": random_pool(n_classes=3),
    "one member": Pool([[0, 1, 1]], [0, 1, 0]),
    "one row": Pool([[0], [1], [1]], [1]),
    "one class": Pool([[7, 7], [7, 7]], [7, 7]),
    "all perfect": Pool([[0, 1, 2]] * 4, [0, 1, 2]),
    "all wrong": Pool([[1, 0]] * 4, [0, 1]),
    "constant": Pool([[0, 0, 0], [0, 0, 0], [1, 1, 1]], [0, 1, 0], sample_weight=[0.1, 0.7, 0]),
    "silent members": Pool([[0, 1], [0, 1], [1, 1]], [0, 1], member_weights=[0, 0, 1]),
}


def run(name, pool, **options):
    budget = {"termination": ("n_eval", 250)} if name in BUDGETED else {}
    return BASELINES[name](pool, **budget, **options)


@pytest.mark.parametrize(
    ("kind", "max_size"), [*product(POOLS, [None, 2]), ("ordinary", 1), ("ordinary", 99)]
)
@pytest.mark.parametrize("name", BASELINES)
def test_candidates_are_valid_and_repeatable(name, kind, max_size):
    pool = POOLS[kind]
    pruning = run(name, pool, max_size=max_size, seed=3)
    sizes = pruning.masks.sum(axis=1)
    assert pruning.masks.dtype == bool
    assert (np.diff(sizes, prepend=0) > 0).all()
    assert sizes[-1] == pool.n_members if name == "full" else sizes[-1] <= (max_size or 99)
    assert pruning.chosen in range(len(sizes))
    votes = pruning.masks if pruning.weights is None else pruning.weights
    assert_allclose(pruning.error(pool), [plain.error(pool, row) for row in votes], atol=1e-12)
    assert_equal(tuple(run(name, pool, max_size=max_size, seed=3)), tuple(pruning))


@pytest.mark.parametrize("name", BASELINES)
def test_regressors_are_pruned_alike_on_any_scale_or_refused(name):
    pool, tiny = random_values(), random_values(scale=1e-9)
    if name in ("kappa", "complementarity", "margin_distance", "clustering"):
        with pytest.raises(ValueError, match=f"{name} counts right and wrong votes"):
            run(name, pool)
        return
    pruning = run(name, pool, seed=0)
    scaled = run(name, tiny, seed=0)
    assert_equal((scaled.masks, scaled.chosen), (pruning.masks, pruning.chosen))
    votes = pruning.masks if pruning.weights is None else pruning.weights
    for error in ("squared", "absolute"):
        assert_allclose(pruning.error(pool, error), [plain.error(pool, v, error) for v in votes])


@pytest.mark.parametrize("name", [*BUDGETED, "sdp", "convex_sparse", "selective_fusion"])
def test_a_diverged_regressor_is_left_out(name):
    sound = random_values()
    pool = Pool.from_values(np.vstack([sound.values * 1e12, sound.values])[11:], sound.y)
    pruning = run(name, pool, max_size=8, seed=0)
    assert not pruning.masks[pruning.chosen, 0]
    assert pruning.error(pool)[pruning.chosen] < 1.5 * plain.error(sound, np.ones(12), "squared")


@pytest.mark.parametrize(
    ("pool", "error"),
    [
        (random_pool(), "zero_one"),
        (random_pool(n_classes=4, member_weights=True, row_weights=True), "balanced"),
        (random_pool(n_labels=2, soft=True), "zero_one"),
        (random_pool(n_classes=3, soft=True, member_weights=True), "brier"),
        (random_values(weighted=True), "absolute"),
    ],
)
def test_error_takes_fractional_weights_and_a_function(pool, error):
    weights = np.random.default_rng(0).random((4, 12)) * np.tri(4, 12, 5)
    pruning = Pruning(weights > 0, 0, weights, 0)
    expected = [plain.error(pool, row, error) for row in weights]
    assert_allclose(pruning.error(pool, error), expected)
    assert_allclose(pruning.error(pool, lambda p, mask: plain.error(p, mask, error)), expected)


def test_error_counts_repeated_votes_on_other_rows():
    pruning = caruana(random_pool(0, n_classes=3), metric="brier")
    other = random_pool(1, n_samples=77, n_classes=4, soft=True, member_weights=True)
    assert pruning.weights.max() > 1
    assert_allclose(pruning.error(other), [plain.error(other, row) for row in pruning.weights])
    with pytest.raises(ValueError, match="the 12 members that were pruned"):
        pruning.error(random_pool(n_members=5))


@pytest.mark.parametrize("budget", [1, 37, 250])
@pytest.mark.parametrize("pruner", [genetic, immune])
def test_a_budget_is_spent_exactly(pruner, budget, monkeypatch):
    scored, evaluate = [], Scorer.evaluate

    def counting(objective, masks, *names):
        scored.extend(mask for mask in masks if mask.any())
        return evaluate(objective, masks, *names)

    monkeypatch.setattr(Scorer, "evaluate", counting)
    pruning = pruner(random_pool(n_members=40), max_size=9, termination=("n_eval", budget), seed=0)
    assert pruning.n_eval == len(scored) == budget
    assert max(map(sum, scored)) <= 9


@pytest.mark.parametrize("name", BUDGETED)
def test_a_time_limit_takes_the_place_of_the_default_budget(name):
    assert 0 < BASELINES[name](POOLS["ordinary"], termination=("time", 1e-9)).n_eval <= 100


@pytest.mark.parametrize("name", BASELINES)
def test_bad_arguments_are_named(name):
    pool = POOLS["ordinary"]
    with pytest.raises(TypeError, match="pool must be a Pool"):
        run(name, pool.votes)
    with pytest.raises(ValueError, match="max_size must be at least 1"):
        run(name, pool, max_size=0)
    with pytest.raises(TypeError, match="seed must be a whole number"):
        run(name, pool, seed=0.5)
    with pytest.raises(TypeError, match="maxsize"):
        run(name, pool, maxsize=3)


@pytest.mark.parametrize(
    ("pruner", "setting", "value"),
    [
        (caruana, "metric", "accuracy"),
        (caruana, "n_rounds", 0),
        (margin_distance, "stop", 5),
        (margin_distance, "p", 1),
        (margin_distance, "p", "moving"),
        (genetic, "metric", "accuracy"),
        (genetic, "pop_size", 0),
        (genetic, "termination", ("n_eval", 0)),
        (immune, "radius", -1),
        (immune, "pop_size", 0),
        (reinforcement, "termination", ("n_gen", 5)),
        (reinforcement, "metric", "squared"),
        (sdp, "size", 0),
        (convex_sparse, "beta", -1),
        (selective_fusion, "n_folds", 1),
        (selective_fusion, "alpha", 5),
    ],
)
def test_bad_settings_are_named(pruner, setting, value):
    with pytest.raises(ValueError, match=f"^{setting}[ =]"):
        pruner(POOLS["ordinary"], **{setting: value})


@pytest.mark.parametrize(
    "name", ["reduce_error", "kappa", "complementarity", "margin_distance", "clustering"]
)
def test_stop_moves_the_pick_and_not_the_candidates(name):
    best, last = (run(name, POOLS["all perfect"], max_size=3, stop=s) for s in ("best", "last"))
    assert_equal(best.masks, last.masks)
    assert (best.chosen, last.chosen) == (0, 2)
