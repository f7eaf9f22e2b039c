"""POSS with a user's sampling, selection and mutation."""

import copy
import pickle

import numba
import numpy as np
import pytest
from pymoo.core.mutation import Mutation
from pymoo.core.problem import Problem
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.operators.selection.rnd import RandomSelection
from pymoo.operators.selection.tournament import TournamentSelection
from pymoo.optimize import minimize
from samples import random_pool

from pepd_pymoo import POSS, EnsemblePruningProblem

PROBLEM = EnsemblePruningProblem(random_pool(0, 14))


def papers_flips(mask, rng):
    mask ^= rng.random(mask.size) * mask.size < 1


def two_flips(mask, rng):
    for _ in range(2):
        mask[rng.integers(0, mask.size)] ^= True


def lowest_of_two(F, rng):
    one, other = rng.integers(0, len(F)), rng.integers(0, len(F))
    return one if F[one, 0] <= F[other, 0] else other


FAST_FLIPS, FAST_CHOICE = numba.njit(two_flips), numba.njit(lowest_of_two)
PYMOOS = {
    "sampling": BinaryRandomSampling(),
    "selection": RandomSelection(),
    "mutation": BitflipMutation(),
}


def outcome(algorithm, problem=PROBLEM):
    result = minimize(problem, algorithm, seed=1)
    n_eval, next_draw = result.algorithm.evaluator.n_eval, result.algorithm.random_state.random()
    return result.X.tolist(), result.F.tolist(), n_eval, next_draw


def test_the_papers_mutation_written_by_hand_changes_nothing():
    assert outcome(POSS(300, mutation=papers_flips)) == outcome(POSS(300))
    assert outcome(POSS(30, vds=False, mutation=two_flips))[0] != outcome(POSS(30, vds=False))[0]


@pytest.mark.parametrize("roles", [["mutation"], ["selection"], ["mutation", "selection"]])
def test_compiled_operators_give_the_front_of_plain_ones(roles):
    fast = {"mutation": FAST_FLIPS, "selection": FAST_CHOICE}
    expected = outcome(POSS(200, **{role: fast[role].py_func for role in roles}))
    for compiled in (True, False):
        own = {role: fast[role] for role in roles}
        assert outcome(POSS(200, compiled=compiled, **own)) == expected


def test_compiled_operators_follow_an_archive_that_outgrows_its_room():
    class Endless(Problem):  # No mask dominates another.
        def _evaluate(self, X, out, *args, **kwargs):
            out["F"] = np.outer(X @ 2.0 ** np.arange(40), [1, -1])

    problem = Endless(n_var=40, n_obj=2, xl=0, xu=1, vtype=bool)
    fast = outcome(POSS(700, vds=False, mutation=FAST_FLIPS, selection=FAST_CHOICE), problem)
    plain = outcome(POSS(700, vds=False, mutation=two_flips, selection=lowest_of_two), problem)
    assert len(fast[0]) > 256
    assert fast == plain


def test_a_compiled_mutation_is_not_called_from_python(monkeypatch):
    expected = outcome(POSS(200, mutation=FAST_FLIPS))
    monkeypatch.setattr(type(FAST_FLIPS), "__call__", lambda *_: pytest.fail("Python stepped in."))
    assert outcome(POSS(200, mutation=FAST_FLIPS)) == expected


@pytest.mark.parametrize("compile_", [lambda function: function, numba.njit])
def test_a_mutation_may_return_its_child(compile_):
    def returning(mask, rng):
        child = mask.copy()
        for _ in range(2):
            child[rng.integers(0, mask.size)] ^= True
        return child

    assert outcome(POSS(99, mutation=compile_(returning))) == outcome(POSS(99, mutation=two_flips))


def test_a_compiled_mutation_may_return_a_view_of_its_mask():
    def mirror(mask, rng):
        mask[rng.integers(0, mask.size)] ^= True
        return mask[::-1]

    fast, plain = (POSS(60, vds=False, mutation=each) for each in (numba.njit(mirror), mirror))
    assert outcome(fast) == outcome(plain)


N_FLIPS = 1


def test_a_recompiled_mutation_runs_its_new_code(monkeypatch):
    @numba.njit
    def flips(mask, rng):
        for _ in range(N_FLIPS):
            mask[rng.integers(0, mask.size)] ^= True

    before = outcome(POSS(99, mutation=flips))
    monkeypatch.setitem(globals(), "N_FLIPS", 2)
    flips.recompile()
    assert outcome(POSS(99, mutation=flips)) == outcome(POSS(99, mutation=two_flips)) != before


def lowest_in_pymoo(pop, pairs, **_):
    return np.array([[pop.get("F")[:, 0].argmin()]])


@pytest.mark.parametrize(
    "selection", [lambda F, rng: F[:, 0].argmin(), TournamentSelection(lowest_in_pymoo)]
)
def test_the_mutation_gets_the_parent_that_the_selection_chose(selection):
    scores = []

    def watched(mask, rng):
        scores.append((PROBLEM.evaluate(mask)[0], algorithm.front()[1][:, 0].min()))
        two_flips(mask, rng)

    algorithm = POSS(40, vds=False, selection=selection, mutation=watched)
    minimize(PROBLEM, algorithm, seed=1, copy_algorithm=False)
    assert len(scores) >= 40
    assert all(parent == best for parent, best in scores)


@pytest.mark.parametrize(("size", "expected"), [(0, 1), (3, 3), (9, 5)])
def test_the_first_mask_is_the_samplings_within_the_limits(size, expected):
    problem = EnsemblePruningProblem(random_pool(0, 14), max_size=5)
    algorithm = POSS(sampling=lambda n_var, rng: np.arange(n_var) < size)
    (mask,) = minimize(problem, algorithm, ("n_eval", 1), seed=1).X
    assert mask.sum() == expected
    assert size == 0 or not mask[size:].any()


@pytest.mark.parametrize(
    "operators",
    [{"mutation": two_flips}, {"mutation": FAST_FLIPS, "selection": FAST_CHOICE}, PYMOOS],
)
def test_a_run_can_be_pickled_and_resumed(operators):
    algorithm = POSS(150, vds=False, **operators).setup(PROBLEM, seed=1)
    algorithm.next()
    algorithm.next()
    assert algorithm.has_next()
    expected = outcome(POSS(150, vds=False, **operators))[0]
    assert pickle.loads(pickle.dumps(algorithm)).run().X.tolist() == expected
    assert copy.deepcopy(algorithm).run().X.tolist() == expected


@pytest.mark.parametrize("compiled", [True, False])
def test_a_run_goes_on_after_ctrl_c_in_an_operator(compiled):
    parents = []

    def interrupted(mask, rng):
        parents.append(mask.tolist())
        two_flips(mask, rng)
        if len(parents) == 20:
            raise KeyboardInterrupt

    algorithm = POSS(60, vds=False, mutation=interrupted, compiled=compiled).setup(PROBLEM, seed=1)
    with pytest.raises(KeyboardInterrupt):
        algorithm.run()
    assert algorithm.run().X.tolist() == outcome(POSS(60, vds=False, mutation=two_flips))[0]
    assert parents[19] == parents[20]


def raises(array, rng):
    raise ZeroDivisionError("my own words")


def too_short(mask, rng):
    return mask[1:]


def past_the_end(F, rng):
    return len(F)


def raises_rarely(mask, rng):
    if rng.random() < 0.01:
        raise ZeroDivisionError


@pytest.mark.parametrize("compile_", [lambda function: function, numba.njit])
@pytest.mark.parametrize(
    ("role", "function", "error"),
    [
        ("mutation", raises, ZeroDivisionError),
        ("sampling", raises, ZeroDivisionError),
        ("mutation", too_short, ValueError),
        ("selection", past_the_end, ValueError),
        ("mutation", raises_rarely, ZeroDivisionError),
    ],
)
def test_a_failing_operator_is_named(role, function, error, compile_):
    with pytest.raises(error, match=function.__name__):
        outcome(POSS(2000, vds=False, **{role: compile_(function)}))


def test_a_pymoo_operator_of_the_wrong_shape_is_named():
    class Halves(Mutation):
        def _do(self, problem, X, **_):
            return X[:, ::2]

    with pytest.raises(ValueError, match=r"mutation Halves.*shape \(7,\)"):
        outcome(POSS(5, mutation=Halves()))


@pytest.mark.parametrize("given", [0.1, BitflipMutation, UniformCrossover(), RandomSelection()])
def test_what_is_no_mutation_is_refused_at_once(given):
    with pytest.raises(TypeError, match=r"mutation must be a function f\(mask, rng\)"):
        POSS(mutation=given)
