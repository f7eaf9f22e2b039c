"""A user's function is scored as calling it would, and is asked about a subset once."""

import pickle
import traceback
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pymoo.optimize import minimize
from samples import random_pool, random_values
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import accuracy_score, r2_score

from pepd_pymoo import (
    POSS,
    EnsemblePruningProblem,
    Metric,
    Pool,
    POSSPlus,
    SubsetProblem,
    blend,
    front_masks,
    front_table,
    prune,
    subset_error,
)
from pepd_pymoo.algorithms import SEARCHES
from pepd_pymoo.objectives.terms import _answers

N = 12
BITS = 2 ** np.arange(N)
ALL_MASKS = (np.arange(1, 2**N)[:, None] & BITS) > 0


@numba.njit
def listed(mask, values, n_calls):
    number = (mask * BITS).sum()
    n_calls[number] += 1
    return values[number]


@numba.njit
def spoiling(y, p, sample_weight):
    """Changes all that it is given."""
    sample_weight *= 1.5
    y[:] = 1 - y
    p *= 3
    total = 0.0
    for row in range(y.size):
        total += sample_weight[row] * p[row, y[row]] ** 3
    return total


@pytest.fixture(params=["compiled", "plain"])
def form(request):
    return lambda function: function if request.param == "compiled" else function.py_func


def listed_problem(function, seed=0):
    """Return a problem whose values use every digit, on many scales; those; and counts of calls."""
    rng = np.random.default_rng(seed)
    sizes = np.append(0, ALL_MASKS.sum(axis=1))
    values = rng.random(2**N) * 100.0 ** (5 - sizes)
    n_calls = np.zeros(2**N, int)
    return SubsetProblem(function, N, (values, n_calls)), values, n_calls


@pytest.mark.parametrize("search", SEARCHES)
def test_a_function_is_scored_exactly_and_never_asked_twice(search, form):
    problem, values, n_calls = listed_problem(form(listed))
    assert not n_calls.any()
    for seed in (1, 2):
        result = minimize(problem, SEARCHES[search](), ("n_eval", 600), seed=seed)
        assert_array_equal(result.F[:, 0], values[result.X @ BITS])
        assert_array_equal(front_table(result)["listed"], values[front_masks(result) @ BITS])
    assert_array_equal(problem.pareto_front()[:, 0], values[problem.pareto_set() @ BITS])
    assert_array_equal(problem.evaluate(ALL_MASKS)[:, 0], values[1:])
    assert n_calls[0] == 0
    assert (n_calls[1:] == 1).all()


@pytest.mark.parametrize("search", SEARCHES)
def test_a_metric_is_scored_exactly_whatever_it_changes(search, form):
    pool = random_pool(0, N, 40, soft=True, row_weights=True)
    problem = EnsemblePruningProblem(pool, mu=1, error=Metric(form(spoiling)))
    result = minimize(problem, SEARCHES[search](), ("n_eval", 300), seed=1)
    for mask, score in zip(result.X, result.F[:, 0], strict=True):
        fresh = pool.truth.astype(np.int64), pool.predict_proba(mask), pool.sample_weight.copy()
        assert score == form(spoiling)(*fresh)


def test_a_metric_that_changes_its_arguments_is_right_at_any_weights(form):
    pool = random_pool(0, 4, 40, soft=True, row_weights=True)
    mix = blend(pool, Metric(form(spoiling)), check=False)
    p = np.tensordot(mix.weights, pool.probabilities, 1)
    expected = spoiling(pool.truth.astype(np.int64), p, pool.sample_weight.copy())
    assert mix.error == pytest.approx(expected)


@pytest.mark.kernels
@pytest.mark.parametrize("make", [POSS, POSSPlus])
def test_several_functions_of_an_ensemble_are_each_asked_once(make):
    pool = random_values(0, N)
    means = []
    masks = []

    def largest_miss(y, p):
        means.append(p.tobytes())
        return np.abs(y - p).max()

    def spread(pool, mask):
        masks.append(mask.tobytes())
        return -pool.values[mask].std()

    objectives = ["g", spread, "size"]
    problem = EnsemblePruningProblem(pool, error=Metric(largest_miss), objectives=objectives)
    front_table(minimize(problem, make(), ("n_eval", 3000), seed=1))
    assert len(means) == len(set(means)) > 100
    assert len(masks) == len(set(masks)) > 100


def test_only_the_subsets_that_are_wanted_are_asked_about(form):
    problem, _, n_calls = listed_problem(form(listed))
    masks = ALL_MASKS[::97]
    problem.evaluate(masks)
    assert_array_equal(np.flatnonzero(n_calls), masks @ BITS)


@pytest.mark.kernels
def test_a_full_memory_is_emptied(form, monkeypatch):
    monkeypatch.setattr(_answers, "MOST_ANSWERS", 2048)
    problem, values, n_calls = listed_problem(form(listed))
    for _ in range(2):
        assert_array_equal(problem.neighbours(ALL_MASKS[6])[:, 0], values[7 ^ BITS])
        assert_array_equal(problem.evaluate(ALL_MASKS)[:, 0], values[1:])
    assert n_calls.max() > 1


def test_a_pickle_leaves_the_answers_out():
    problem, values, _ = listed_problem(listed)
    before = len(pickle.dumps(problem))
    problem.evaluate(ALL_MASKS)
    saved = pickle.dumps(problem)
    assert len(saved) == before
    assert_array_equal(pickle.loads(saved).evaluate(ALL_MASKS)[:, 0], values[1:])


def test_threads_that_search_one_problem_find_what_each_would_alone(form):
    def search(problem, seed):
        return minimize(problem, POSS(), ("n_eval", 20_000), seed=seed).F

    common = listed_problem(form(listed))[0]
    with ThreadPoolExecutor(4) as threads:
        fronts = list(threads.map(search, [common] * 4, range(4)))
    for seed, front in enumerate(fronts):
        assert_array_equal(front, search(listed_problem(form(listed))[0], seed))


@pytest.mark.parametrize("penalty", [1e200, np.finfo(float).max, np.inf])
def test_a_penalty_is_kept_and_harms_no_other_objective(penalty):
    def forbids_the_first(pool, mask):
        return penalty if mask[0] else 0.25

    pool = random_pool(0, N)
    masks = ALL_MASKS[::41]
    scores = EnsemblePruningProblem(pool, error=forbids_the_first).scores(masks)
    diversity = EnsemblePruningProblem(pool).scores(masks)["diversity"]
    errors = np.where(masks[:, 0], penalty, 0.25)
    assert_array_equal(scores["error"], errors)
    assert_array_equal(scores["diversity"], diversity)
    assert_allclose(scores["g"], errors / 2 + diversity / 2, rtol=1e-11)


@pytest.mark.parametrize("wrong", [np.nan, -np.inf])
def test_infinity_forbids_a_subset_and_other_values_that_are_not_finite_are_refused(wrong, form):
    values = np.full(2**N, np.inf)
    values[[3, 7]] = 2.0, 1.0
    arguments = values, np.zeros(2**N, int)
    assert SubsetProblem(form(listed), N, arguments).pareto_front().tolist() == [[1, 3], [2, 2]]
    values[5] = wrong
    with pytest.raises(ValueError, match=rf"listed must .* got .*{wrong}.* for members \[0, 2\]"):
        SubsetProblem(form(listed), N, arguments).pareto_front()


def test_members_without_weight_lose_to_any_penalty():
    pool = Pool.from_values([[0, 1], [2, 2]], [1, 1], member_weights=[0, 1])
    assert subset_error(pool, [True, False], Metric(lambda y, p: 1e300)) == np.inf


FACTOR = 1.0


def test_a_new_problem_runs_a_function_as_it_was_last_compiled(monkeypatch):
    function = numba.njit(lambda mask: FACTOR * mask.sum())
    assert SubsetProblem(function, 4).evaluate(np.ones(4))[0] == 4
    monkeypatch.setitem(globals(), "FACTOR", 100.0)
    function.recompile()
    assert SubsetProblem(function, 4).evaluate(np.ones(4))[0] == 400


@pytest.mark.parametrize("kind", [KeyError, KeyboardInterrupt])
def test_an_error_in_object_mode_is_raised_even_if_it_would_not_come_again(kind):
    errors = [kind("once")]

    def fails_once(size):
        if size == 3 and errors:
            raise errors.pop()
        return 1 / size

    @numba.njit
    def outer(mask):
        size = mask.sum()
        with numba.objmode(value="f8"):
            value = fails_once(size)
        return float(value)

    problem = SubsetProblem(outer, 6)
    with pytest.raises(kind, match="once") as caught:
        minimize(problem, POSSPlus(), seed=1)
    assert "fails_once" in "".join(traceback.format_tb(caught.tb))
    if kind is KeyError:
        assert caught.match(r"outer failed for members \[\d, \d, \d\]")
    assert_array_equal(problem.pareto_front()[:, 0], 1 / np.arange(6, 0, -1))


def test_scoring_goes_on_rightly_after_a_function_has_failed():
    def fragile(pool, mask):
        return 1 / int(mask.sum() - 5)

    pool = random_pool(0, N)
    problem = EnsemblePruningProblem(pool, error=fragile, objectives=["error", "diversity"])
    scorer = problem._new_scorer()
    scorer.evaluate(np.arange(N)[None] < 6)
    with pytest.raises(ZeroDivisionError):
        scorer.evaluate(np.isin(np.arange(N), [0, 1, 2, 3, 9])[None])
    mask = np.isin(np.arange(N), [0, 1, 2, 3, 9, 10])
    expected = EnsemblePruningProblem(pool).scores(mask)["diversity"]
    assert_array_equal(scorer.evaluate(mask[None])[:, 1], expected)


def accuracy(y, p):
    return accuracy_score(y, p.argmax(axis=1) if y.ndim == 1 else p > 0.5)


@pytest.mark.parametrize(
    ("pool", "score"),
    [
        (random_values(), r2_score),
        (random_pool(n_classes=3, member_weights=True), accuracy),
        (random_pool(soft=True), accuracy),
        (random_pool(n_labels=3), accuracy),
    ],
)
def test_a_score_is_refused_as_the_error_and_free_as_another_objective(pool, score):
    message = f"error is minimised, but {score.__name__} gives 1 for perfect predictions"
    with pytest.raises(ValueError, match=message):
        EnsemblePruningProblem(pool, error=Metric(score))
    with pytest.raises(ValueError, match=message):
        blend(pool, Metric(score))
    objectives = [Metric(score), Metric(lambda y, p: 1 - score(y, p))]
    problem = EnsemblePruningProblem(pool, error=objectives[1], objectives=objectives)
    assert problem.evaluate(np.ones(N)).sum() == pytest.approx(1)


def test_prune_refuses_a_score():
    X = np.random.default_rng(0).random((80, 2))
    forest = RandomForestRegressor(6, random_state=0).fit(X[:40], X[:40, 0])
    with pytest.raises(ValueError, match="error is minimised, but r2_score"):
        prune(forest, X[40:], X[40:, 0], 3, error=Metric(r2_score))


def log_loss_without_clipping(y, p):
    return -np.mean(y * np.log(p[:, 1]) + (1 - y) * np.log(p[:, 0]))


def needs_doubt(y, p):
    if p.min() == 0:
        raise ValueError("p must be positive.")
    return log_loss_without_clipping(y, p)


@pytest.mark.parametrize("metric", [log_loss_without_clipping, needs_doubt])
def test_a_metric_need_not_take_perfect_predictions(metric):
    pool = Pool.from_probabilities([[0.2, 0.7], [0.4, 0.9]], [0, 1])
    problem = EnsemblePruningProblem(pool, mu=1, error=Metric(metric))
    assert problem.evaluate([True, True])[0] == metric(pool.y, pool.predict_proba())
