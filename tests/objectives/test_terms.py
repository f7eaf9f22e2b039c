import pickle
from ctypes import CFUNCTYPE, c_int64
from functools import partial

import numba
import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import random_pool, random_values
from sklearn import metrics

from pepd_pymoo import (
    EnsemblePruningProblem,
    Pool,
    diversity_measure,
    diversity_penalty,
    subset_error,
)
from pepd_pymoo._compile._structs import Packed
from pepd_pymoo.objectives import ERRORS, MEASURES
from pepd_pymoo.objectives._batch import new_batch
from pepd_pymoo.objectives.terms import _mistakes, _pairs
from pepd_pymoo.objectives.terms._pairs import outcomes, same_mistakes

KINDS = {
    "two classes": {},
    "five classes": {"n_classes": 5},
    "soft": {"soft": True},
    "soft, three classes": {"soft": True, "n_classes": 3},
    "weighted members": {"member_weights": True},
    "weighted members, four classes": {"member_weights": True, "n_classes": 4},
    "weighted rows": {"row_weights": True},
    "weighted rows, four classes": {"row_weights": True, "n_classes": 4},
    "all at once": {"soft": True, "member_weights": True, "row_weights": True, "n_classes": 3},
    "multi-label": {"n_labels": 3, "row_weights": True},
    "soft multi-label": {"n_labels": 2, "soft": True},
}
SHAPES = [(1, 5), (2, 1), (3, 63), (7, 64), (8, 65), (17, 600)]


VOTE_ERRORS = ["zero_one", "brier", "balanced", "balanced_brier"]
VOTE_MEASURES = [name for name in MEASURES if MEASURES[name].for_regression is False]


def check_random_walk(problem, name, definition, n_steps, seed):
    """Scores of neighbours match the definition, and equal exactly those of the whole masks."""
    rng, n = np.random.default_rng(seed), problem.pool.n_members
    scorer, packed = problem._new_scorer([name]), Packed(new_batch(np.zeros(n, bool), 1))
    batch, score = packed.state, CFUNCTYPE(*[c_int64] * 5)(scorer.addresses[0])
    for _ in range(n_steps):
        batch.mask[rng.integers(n, size=rng.choice([1, 1, 2, n]))] ^= True
        batch.flips[:], n_flips = rng.permutation(n), int(rng.integers(n)) + 1
        score(scorer.addresses[1], packed.address, 0, n_flips)
        neighbours = batch.mask ^ np.eye(n, dtype=bool)[batch.flips[:n_flips]]
        assert_array_equal(
            batch.F[:n_flips, 0], problem._new_scorer([name]).evaluate(neighbours)[:, 0]
        )
        for mask, value in zip(neighbours[:2], batch.F[:, 0], strict=False):
            if mask.any():
                assert value == pytest.approx(definition(mask), rel=1e-10, abs=1e-11)


@pytest.mark.kernels
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", VOTE_ERRORS)
def test_error_terms_follow_their_definitions(name, kind):
    for seed, (n_members, n_samples) in enumerate(SHAPES):
        pool = random_pool(seed, n_members, n_samples, **KINDS[kind])
        definition = partial(plain.error, pool, name=name)
        check_random_walk(EnsemblePruningProblem(pool, error=name), "error", definition, 25, seed)


@pytest.mark.kernels
@pytest.mark.parametrize("kind", [kind for kind in KINDS if "multi-label" not in kind])
def test_the_log_loss_follows_scikit_learns(kind):
    for seed, (n_members, n_samples) in enumerate([(3, 63), (17, 2500)]):
        pool = random_pool(seed, n_members, n_samples, **KINDS[kind])
        if pool.member_weights is not None:
            pool = pool.with_member_weights(pool.member_weights + 0.1)

        def definition(mask, pool=pool):
            p = pool.predict_proba(mask)
            return metrics.log_loss(pool.truth, p, sample_weight=pool.sample_weight)

        problem = EnsemblePruningProblem(pool, mu=1, error="log_loss")
        check_random_walk(problem, "error", definition, 8, seed)


@pytest.mark.kernels
@pytest.mark.parametrize("error", ["zero_one", "balanced", "roc_auc"])
@pytest.mark.parametrize("n_classes", [3, 30])
def test_coarse_probabilities_tie_in_many_ways_on_many_blocks_of_rows(error, n_classes):
    rng = np.random.default_rng(0)
    y = np.arange(2500) % n_classes
    votes = (y + rng.geometric(0.4, (9, 2, y.size)) - 1) % n_classes
    pool = Pool.from_probabilities(np.eye(n_classes)[votes].mean(axis=1), y)

    def definition(mask):
        if error != "roc_auc":
            return plain.error(pool, mask, error)
        return 1 - metrics.roc_auc_score(y, pool.predict_proba(mask), multi_class="ovr")

    problem = EnsemblePruningProblem(pool, mu=1, error=error)
    for mask in np.tri(9, dtype=bool)[[0, 1, 3, 8]]:
        assert problem.evaluate(mask)[0] == pytest.approx(definition(mask), rel=1e-10)
        flipped = mask ^ np.eye(9, dtype=bool)
        assert_array_equal(problem.neighbours(mask), problem.evaluate(flipped))


@pytest.mark.kernels
@pytest.mark.parametrize("row_weights", [False, True])
@pytest.mark.parametrize(("n_members", "n_classes"), [(40, 12), (60, 60), (150, 200)])
def test_ties_among_many_classes(n_members, n_classes, row_weights):
    pool = random_pool(0, n_members, 700, n_classes, row_weights=row_weights)
    check_random_walk(EnsemblePruningProblem(pool), "error", partial(plain.error, pool), 8, 0)
    few = np.random.default_rng(0).random((12, n_members)) < np.c_[1:13] / n_members
    few[:, 0] = True
    errors = EnsemblePruningProblem(pool).scores(few)["error"]
    assert_allclose(errors, [plain.error(pool, mask) for mask in few])


@pytest.mark.kernels
@pytest.mark.parametrize("kind", ["two classes", "weighted rows, four classes", "multi-label"])
@pytest.mark.parametrize("name", VOTE_MEASURES)
def test_diversity_terms_follow_their_definitions(name, kind):
    for seed, (n_members, n_samples) in enumerate(SHAPES):
        pool = random_pool(seed, n_members, n_samples, **KINDS[kind])
        definition = partial(plain.penalty, pool, name=name)
        check_random_walk(
            EnsemblePruningProblem(pool, diversity=name), "diversity", definition, 10, seed
        )


@pytest.mark.kernels
@pytest.mark.parametrize("kind", KINDS)
def test_the_margin_follows_its_definition(kind):
    for seed, (n_members, n_samples) in enumerate(SHAPES[2:]):
        pool = random_pool(seed, n_members, n_samples, **KINDS[kind])
        check_random_walk(
            EnsemblePruningProblem(pool, objectives=["margin", "size"]),
            "margin",
            partial(plain.margin, pool),
            15,
            seed,
        )


@pytest.mark.kernels
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", ["squared", "absolute"])
def test_regression_terms_follow_their_definitions(name, weighted):
    for seed, (n_members, n_samples) in enumerate(SHAPES):
        pool = random_values(seed, n_members, n_samples, weighted=weighted)
        problem = EnsemblePruningProblem(pool, error=name)
        check_random_walk(problem, "error", partial(plain.error, pool, name=name), 25, seed)
        check_random_walk(problem, "diversity", partial(plain.penalty, pool), 10, seed)


@pytest.mark.kernels
@pytest.mark.parametrize("name", ["squared", "absolute"])
def test_a_member_that_has_diverged_leaves_the_others_scores_exact(name):
    sound = random_values()
    pool = Pool.from_values(sound.values * np.c_[[1e14] + [1] * 11], sound.y)
    check_random_walk(
        EnsemblePruningProblem(pool, error=name),
        "error",
        partial(plain.error, pool, name=name),
        40,
        0,
    )


def test_regression_agrees_with_scikit_learn_and_with_krogh_and_vedelsby():
    pool = random_values(weighted=True)
    y, mean, weights = pool.y, pool.predict(), {"sample_weight": pool.sample_weight}
    assert subset_error(pool) == pytest.approx(metrics.mean_squared_error(y, mean, **weights))
    absolute = metrics.mean_absolute_error(y, mean, **weights)
    assert subset_error(pool, error="absolute") == pytest.approx(absolute)
    alone = [metrics.mean_squared_error(y, values, **weights) for values in pool.values]
    members_error = np.average(alone, weights=pool.member_weights)
    assert diversity_measure(pool) == pytest.approx(members_error - subset_error(pool))


@pytest.mark.parametrize("n_classes", [2, 400])
def test_counts_beyond_one_byte(n_classes):
    pool = random_pool(0, 700, 70, n_classes)
    masks = np.random.default_rng(0).random((4, 700)) < [[0.01], [0.5], [0.9], [1]]
    problem = EnsemblePruningProblem(pool, diversity="entropy")
    assert_allclose(problem.scores(masks)["error"], [plain.error(pool, mask) for mask in masks])
    assert_allclose(
        problem.scores(masks)["diversity"],
        [plain.penalty(pool, m, "entropy") for m in masks],
    )


@pytest.mark.parametrize("kind", ["two classes", "five classes", "all at once"])
def test_a_score_depends_on_the_mask_alone(kind):
    pool = random_pool(1, 20, **KINDS[kind])
    problem = EnsemblePruningProblem(pool, diversity="correlation", costs=np.linspace(0.1, 2, 20))
    rng = np.random.default_rng(0)
    masks = np.logical_xor.accumulate(rng.random((300, 20)) < rng.choice([0.05, 0.5], (300, 1)))
    alone = [problem.evaluate(mask[None])[0] for mask in masks]
    assert_array_equal(problem.evaluate(masks), alone)
    assert_array_equal(pickle.loads(pickle.dumps(problem)).evaluate(masks), alone)


@pytest.mark.parametrize("kind", ["five classes", "all at once"])
def test_the_size_of_blocks_does_not_matter(kind, monkeypatch):
    pool, mask = random_pool(**KINDS[kind]), np.arange(12) % 3 != 1
    monkeypatch.setattr(_pairs, "BLOCK_ENTRIES", 100)
    monkeypatch.setattr(_mistakes, "BLOCK_ENTRIES", 100)
    assert subset_error(pool, mask, "brier") == pytest.approx(plain.error(pool, mask, "brier"))
    assert diversity_measure(pool, mask, "mcc") == pytest.approx(plain.measure(pool, mask, "mcc"))


@pytest.mark.kernels
@pytest.mark.parametrize("n_samples", [1, 7, 8, 57, 63, 64, 65, 700])
def test_pairs_are_counted_alike_by_bits_and_by_products(n_samples, monkeypatch):
    pool, weights = random_pool(0, 9, n_samples, 4), np.ones(n_samples, int)
    wrong = pool.votes != pool.truth
    same = (pool.votes[:, None] == pool.votes) & wrong
    monkeypatch.setattr(_pairs, "WORTH_COMPILING", 0)
    assert_array_equal(outcomes(pool, weights, 2).both_wrong, (wrong[:, None] & wrong).sum(2))
    assert_array_equal(same_mistakes(pool, weights, 3), same.sum(axis=2))


def test_values_agree_with_scikit_learn():
    pool = random_pool(3, 5, row_weights=True)
    y, vote, weights = pool.y, pool.predict(), {"sample_weight": pool.sample_weight}
    assert subset_error(pool) == pytest.approx(metrics.zero_one_loss(y, vote, **weights))
    balanced = metrics.balanced_accuracy_score(y, vote, **weights)
    assert subset_error(pool, error="balanced") == pytest.approx(1 - balanced)
    brier = metrics.brier_score_loss(y, pool.votes.mean(axis=0), **weights)
    assert subset_error(pool, error="brier") == pytest.approx(brier)

    pair = random_pool(4, 2, n_classes=6)
    mcc = metrics.matthews_corrcoef(*pair.votes)
    assert diversity_measure(pair, measure="mcc") == pytest.approx(mcc)

    labels = random_pool(5, 7, n_labels=4)
    assert subset_error(labels) == pytest.approx(metrics.hamming_loss(labels.y, labels.predict()))


@pytest.mark.parametrize("name", VOTE_MEASURES)
def test_whole_row_weights_are_repeated_rows(name):
    pool, repeats = random_pool(n_classes=3), np.arange(131) % 4
    weighted = Pool(pool.votes, pool.y, sample_weight=repeats)
    repeated = Pool(pool.votes.repeat(repeats, axis=1), pool.y.repeat(repeats))
    assert subset_error(weighted) == subset_error(repeated)
    assert diversity_penalty(weighted, measure=name) == pytest.approx(
        diversity_penalty(repeated, measure=name), abs=1e-12
    )


@pytest.mark.kernels
@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="part of the run that checks bounds")
def test_the_bounds_check_is_live(monkeypatch):
    # A callback cannot raise. It reports to this hook, on which pytest fails every other test.
    reports = []
    monkeypatch.setattr("sys.unraisablehook", reports.append)
    with pytest.raises(IndexError):
        EnsemblePruningProblem(random_pool())._new_scorer(["error"]).neighbours(
            np.ones(12, int), np.array([12])
        )
    assert [report.exc_type for report in reports] == [IndexError]


def test_one_hot_probabilities_take_the_packed_path():
    pool = random_pool()
    one_hot = Pool.from_probabilities(np.eye(2)[pool.votes], pool.y)
    assert type(ERRORS["zero_one"].term(one_hot, 1).state).__name__ == "Misses"


def test_one_member_has_no_measure_and_the_worst_penalty():
    pool, mask = random_pool(), np.arange(12) == 4
    assert np.isnan(diversity_measure(pool, mask))
    assert [diversity_penalty(pool, mask, name) for name in VOTE_MEASURES] == [1] * 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mask": [0, 3, 5]}, r"mask needs one True or False per pool member, shape \(12,\)"),
        ({"mask": np.arange(12)}, "mask must hold only 0 and 1"),
        ({"mask": [False] * 12}, "at least one member"),
        ({"measure": "enthropy"}, "measure must be one of .* Did you mean 'entropy'"),
    ],
)
def test_a_bad_subset_or_measure_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        diversity_measure(random_pool(), **arguments)
