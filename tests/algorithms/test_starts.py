"""Warm starts, and constraints of a user's own."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import plain
import pytest
from numpy.testing import assert_array_equal
from pymoo.core.population import Population
from pymoo.core.problem import ElementwiseProblem
from pymoo.core.variable import Binary
from pymoo.optimize import minimize
from pymoo.termination import get_termination
from samples import random_pool

from pepd_pymoo import POSS, EnsemblePruningProblem, POSSPlus
from pepd_pymoo.algorithms import SEARCHES, nsga2

PROBLEM = EnsemblePruningProblem(random_pool(0, 30))


@pytest.fixture(params=[POSS, POSSPlus])
def make(request):
    return request.param


def asked_about(problem, algorithm, termination):
    """Return the masks that a run evaluates, in order."""
    masks = []
    watched = pickle.loads(pickle.dumps(problem))
    watched.callback = lambda X, out: masks.extend(X.tolist())
    minimize(watched, algorithm, termination, seed=1)
    return masks


@pytest.mark.kernels
@pytest.mark.parametrize("n_masks", [1, 5, 400])
def test_the_first_generation_is_the_front_of_the_starting_masks(n_masks):
    problem = EnsemblePruningProblem(PROBLEM.pool, objectives=["error", "diversity", "size"])
    masks = np.random.default_rng(0).random((n_masks, 30)) < 0.3
    result = minimize(problem, POSS(sampling=masks), ("n_gen", 1), seed=1)
    assert result.algorithm.evaluator.n_eval == n_masks
    assert_array_equal(result.F, plain.non_dominated(problem.evaluate(masks).tolist()))


def test_a_search_goes_on_from_a_front_in_any_form(make):
    first = minimize(PROBLEM, nsga2(pop_size=20), ("n_eval", 400), seed=0)
    given = first.X.copy()
    labelled = pd.DataFrame(given, columns=PROBLEM.names).iloc[:, ::-1]
    forms = [given, given.astype(int), given.tolist(), first.opt, labelled]
    results = [minimize(PROBLEM, make(sampling=each), ("n_eval", 60), seed=1) for each in forms]
    for result in results:
        assert_array_equal(result.X, results[0].X)
    assert all((point >= results[0].F).all(axis=1).any() for point in first.F)
    assert_array_equal(given, first.X)


def test_starting_masks_are_scored_anew_and_count_as_evaluations(make):
    masks = np.random.default_rng(0).random((6, 30)) < 0.3
    stale = Population.new(X=masks, F=np.zeros((6, 2)))
    assert asked_about(PROBLEM, make(sampling=stale), ("n_eval", 4)) == masks[:4].tolist()


def test_a_run_that_stops_among_its_starts_goes_on_to_the_same_front(make):
    search = make(sampling=np.random.default_rng(0).random((9, 30)) < 0.3)
    algorithm = minimize(PROBLEM, search, ("n_eval", 4), seed=1).algorithm
    algorithm = pickle.loads(pickle.dumps(algorithm))
    algorithm.termination = get_termination("n_eval", 900)
    unbroken = minimize(PROBLEM, search, ("n_eval", 900), seed=1)
    assert_array_equal(algorithm.run().X, unbroken.X)
    search.compiled = False
    assert_array_equal(minimize(PROBLEM, search, ("n_eval", 900), seed=1).X, unbroken.X)


def test_a_start_above_max_size_loses_members(make):
    problem = EnsemblePruningProblem(PROBLEM.pool, max_size=4)
    start = np.arange(30) < 10
    (mask,) = minimize(problem, make(sampling=start), ("n_eval", 1), seed=1).X
    assert (mask.sum(), mask[10:].sum()) == (4, 0)


def test_the_empty_start_is_a_parent_and_never_an_answer(make):
    empty = np.zeros(30, bool)
    for n_eval in (1, 2, 50):
        assert minimize(PROBLEM, make(sampling=empty), ("n_eval", n_eval)).X.any(axis=1).all()
    parents = []
    search = POSS(
        40, vds=False, sampling=empty, mutation=lambda mask, _: parents.append(mask.sum())
    )
    minimize(PROBLEM, search, seed=1)
    assert set(parents) == {0, 1}


@pytest.mark.parametrize("search", [POSS, POSSPlus, nsga2])
def test_a_problem_of_named_bits_starts_from_its_own_result(search):
    class Named(ElementwiseProblem):
        def _evaluate(self, x, out, *args, **kwargs):
            chosen = [name for name in x if x[name]]
            out["F"] = -sum(map(ord, chosen)), len(chosen)

    problem = Named(vars={name: Binary() for name in "abcdefghijkl"}, n_obj=2)
    first = minimize(problem, POSSPlus(), ("n_eval", 300), seed=0)
    for start in (first.X, first.opt):
        again = minimize(problem, search(sampling=start), ("n_eval", len(start)), seed=1)
        assert again.X.tolist() == first.X.tolist()


@pytest.mark.parametrize(
    ("sampling", "kind", "message"),
    [
        (np.ones((2, 7), bool), ValueError, r"sampling needs .* got shape \(2, 7\)"),
        (np.full(30, 0.5), ValueError, "sampling must hold only 0 and 1"),
        (np.zeros((0, 30), bool), ValueError, "at least one mask"),
        ("random", TypeError, "sampling must be masks, a Population, a function"),
    ],
)
def test_a_wrong_sampling_is_named(make, sampling, kind, message):
    with pytest.raises(kind, match=message):
        minimize(PROBLEM, make(sampling=sampling))


class OneOfEachFamily(EnsemblePruningProblem):
    def __init__(self, pool):
        super().__init__(pool, mu=1)
        self.n_ieq_constr = 2

    def _evaluate(self, X, out, *args, **kwargs):
        super()._evaluate(X, out, *args, **kwargs)
        out["G"] = np.column_stack([1 - X[:, 3], X.reshape(-1, 4, 3).sum(axis=2).max(axis=1) - 1])


@pytest.mark.parametrize("name", SEARCHES)
def test_every_search_keeps_to_constraints_of_a_subclass(name):
    problem = OneOfEachFamily(random_pool(3, 12))
    masks = np.array(list(product([False, True], repeat=12)))
    allowed = masks[masks[:, 3] & (masks.reshape(-1, 4, 3).sum(axis=2) <= 1).all(axis=1)]
    exact = plain.non_dominated(plain.objectives(problem, mask) for mask in allowed)
    result = minimize(problem, SEARCHES[name](), ("n_eval", 3000), seed=1)
    assert set(map(bytes, result.X)) <= set(map(bytes, allowed))
    assert result.F[:, 0].min() == pytest.approx(exact[-1][0])


@pytest.mark.parametrize("search", [POSS, POSSPlus])
def test_the_empty_mask_is_no_answer_even_if_it_alone_meets_the_constraints(search):
    class Impossible(EnsemblePruningProblem):
        def _evaluate(self, X, out, *args, **kwargs):
            super()._evaluate(X, out, *args, **kwargs)
            out["G"] = X.sum(axis=1)

    problem = Impossible(random_pool(0, 6), max_size=6)
    assert minimize(problem, search(), ("n_eval", 300), seed=1).X is None
