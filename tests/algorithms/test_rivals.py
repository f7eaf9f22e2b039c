"""PORSS, SparseEA, MDEP and MOEA/D against plain statements of their rules."""

import math
from collections import Counter
from itertools import product

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pymoo.core.evaluator import Evaluator
from pymoo.core.population import Population
from pymoo.optimize import minimize
from samples import random_pool, random_values

from pepd_pymoo import EnsemblePruningProblem, Pool
from pepd_pymoo.algorithms import MDEP, PORSS, SparseEA, moead


def scored(problem, algorithm, termination):
    """Return the result, and the masks of each batch that was scored."""
    batches = []
    watcher = Evaluator(callback=lambda infills: batches.append(infills.get("X")))
    return minimize(problem, algorithm, termination, seed=0, evaluator=watcher), batches


def plain_porss(score, n, k, crossover, n_steps, rng):
    """Return {score: mask} of the allowed sizes."""
    archive = []

    def offer(mask):
        if not 0 < mask.sum() < 2 * k:
            return
        x = score(mask)
        if any((z <= x).all() and (z < x).any() for z, _ in archive):
            return
        for row in reversed(range(len(archive))):  # the package's order, for equal draws
            if (x <= archive[row][0]).all():
                archive[row] = archive[-1]
                archive.pop()
        archive.append((x, mask))

    offer(np.arange(n) == rng.integers(n))
    for _ in range(n_steps):
        parents = [mask for _, mask in archive] + [np.zeros(n, bool)]
        p, q = (parents[int(rng.random() * len(parents))] for _ in range(2))
        if crossover == "one_point":
            swapped = np.arange(n) > rng.random() * n
        else:
            swapped = np.array([a != b and rng.random() < 0.5 for a, b in zip(p, q, strict=True)])
        children = np.where(swapped, q, p), np.where(swapped, p, q)
        for child in children:
            bit = -1
            while (bit := bit + 1 + int(math.log(1 - rng.random(), 1 - 1 / n))) < n:
                child[bit] ^= True
        for child in children:
            offer(child)
    return {tuple(x): mask.tolist() for x, mask in archive if mask.sum() <= k}


@pytest.mark.kernels
@pytest.mark.parametrize("crossover", ["uniform", "one_point"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"mu": 1, "max_size": 3}, {"objectives": ["error", "margin", "size"], "max_size": 5}],
)
def test_porss_matches_its_listing_draw_for_draw(crossover, settings):
    problem = EnsemblePruningProblem(random_pool(0, 25), **settings)
    result = minimize(problem, PORSS(crossover), ("n_eval", 601), seed=1)

    def score(mask):
        return problem.evaluate(mask, return_values_of=["F"])

    expected = plain_porss(score, 25, problem.size_limit, crossover, 300, np.random.default_rng(1))
    assert dict(zip(map(tuple, result.F), result.X.tolist(), strict=True)) == expected


def test_porss_flips_each_bit_once_in_n():
    # One perfect member is the whole archive, and the others' bits come from mutation alone.
    y = np.arange(4) % 2
    problem = EnsemblePruningProblem(Pool([y] + [1 - y] * 4, y), mu=1)
    _, batches = scored(problem, PORSS(), ("n_eval", 2100))
    flips = np.vstack(batches)[100:, 1:]
    assert_allclose(flips.mean(axis=0), 1 / 5, atol=0.03)
    assert_allclose((~flips).all(axis=1).mean(), (4 / 5) ** 4, atol=0.03)


@pytest.mark.parametrize(
    "settings",
    [
        {"objectives": ["error", "diversity"]},
        {"costs": np.linspace(1, 2, 9)},
        {"objectives": ["error", "diversity", "size"]},
    ],
)
def test_porss_finds_the_exact_front_within_a_size_limit(settings):
    problem = EnsemblePruningProblem(random_values(0, 9, scale=1e-9), max_size=3, **settings)
    result = minimize(problem, PORSS(), ("n_eval", 50_000), seed=0)
    assert_allclose(result.F, plain.exact_front(problem))


def test_porss_has_its_authors_budget_and_names_a_bad_crossover():
    problem = EnsemblePruningProblem(random_pool(0, 10), max_size=3)
    assert minimize(problem, PORSS()).algorithm.evaluator.n_eval == round(2 * math.e * 9 * 10)
    with pytest.raises(ValueError, match="Did you mean 'one_point'"):
        PORSS("onepoint")


@pytest.mark.parametrize("free", [[1, 1, 1, 1, 1, 1], [1, 0, 1, 1, 0, 1], [0, 0, 0, 1, 1, 0]])
def test_sparse_ea_flips_with_the_odds_of_a_tournament(free):
    mask, ranks = np.array([1, 1, 1, 0, 0, 0], bool), np.array([2, 0, 1, 3, 3, 1])
    odds = Counter()
    for is_set, choose in ((True, max), (False, min)):
        bits = [bit for bit in range(6) if free[bit] and mask[bit] == is_set]
        for pair in product(bits, repeat=2):
            odds[choose(pair, key=ranks.__getitem__)] += 0.5 / len(bits) ** 2
    # The crossover takes over a bit in which the parents differ, and the mutation flips any.
    algorithm = SparseEA().setup(EnsemblePruningProblem(random_pool(0, 6)), seed=0)
    algorithm.ranks = ranks
    context = {"algorithm": algorithm, "random_state": algorithm.random_state}
    if all(free):
        copies = Population.new(X=np.tile(mask, (20_000, 1)))
        children = algorithm.mating.mutation(algorithm.problem, copies, **context)
    else:
        parents = Population.new(X=np.array([mask, mask ^ np.array(free, bool)]))
        pairs = np.tile([0, 1], (20_000, 1))
        children = algorithm.mating.crossover(algorithm.problem, parents, pairs, **context)
    flips = children.get("X") ^ mask
    assert flips.sum(axis=1).max() == 1
    assert_allclose(flips.mean(axis=0), [odds[bit] for bit in range(6)], atol=0.01)


def test_sparse_ea_ranks_the_members_then_starts_from_the_better_then_takes_small_steps():
    problem = EnsemblePruningProblem(random_pool(0, 30), mu=1)
    result, (singles, start, children, *_) = scored(problem, SparseEA(pop_size=300), ("n_gen", 4))
    assert_array_equal(singles, np.eye(30))
    errors = np.round([plain.error(problem.pool, mask) for mask in singles], 10)
    ranks = np.unique(errors, return_inverse=True)[1]
    assert_array_equal(result.algorithm.ranks - result.algorithm.ranks.min(), ranks)

    wins = np.array([2 * (rank < ranks).sum() + (rank == ranks).sum() for rank in ranks]) / 30**2
    odds = np.mean([1 - (1 - wins) ** n_tournaments for n_tournaments in range(1, 31)], axis=0)
    assert_allclose(start.mean(axis=0), odds, atol=0.1)

    distances = (children[:, None] ^ np.vstack([singles, start])).sum(axis=2).min(axis=1)
    assert distances.max() == 2
    assert len(np.unique(result.pop.get("F"), axis=0)) == len(result.pop)


def test_mdep_scores_every_single_member_once_and_then_only_larger_subsets():
    objectives = ["error", "margin", "size"]
    problem = EnsemblePruningProblem(random_pool(0, 12, n_classes=3), objectives=objectives)
    result, (singles, *children) = scored(problem, MDEP(), ("n_eval", 3000))
    assert sorted(singles.tolist()) == sorted(np.eye(12, dtype=bool).tolist())
    assert np.vstack(children).sum(axis=1).min() == 2
    assert_allclose(result.F, [plain.objectives(problem, mask) for mask in result.X])
    assert_array_equal(result.F.min(axis=0), problem.pareto_front().min(axis=0))


@pytest.mark.parametrize("objectives", [["g", "size"], ["error", "diversity", "size"]])
def test_moead_replaces_neighbours_by_tchebycheff_and_forgets_no_point(objectives):
    problem = EnsemblePruningProblem(random_values(0, 30), objectives=objectives)
    algorithm = moead(pop_size=15, n_neighbors=4).setup(problem, seed=0)
    algorithm.next()
    seen, directions, n_replaced = list(algorithm.off.get("F")), algorithm.ref_dirs, 0
    for _ in range(8):
        expected, children = list(algorithm.pop.get("F")), algorithm.ask()
        algorithm.tell(infills=algorithm.evaluator.eval(problem, children))
        seen += list(children.get("F"))
        front = np.array(plain.non_dominated(seen))
        for child in children:
            distances = np.linalg.norm(directions - directions[child.get("home")], axis=1)
            neighbours = algorithm.neighbors[child.get("home")]
            assert_allclose(distances[neighbours], np.sort(distances)[:4])
            for j in neighbours:
                scale = np.maximum(directions[j], 1e-6) / np.ptp(front, axis=0)
                new, old = (max(scale * (F - front.min(axis=0))) for F in (child.F, expected[j]))
                if new < old or (new == old and (child.F == algorithm.pop[j].F).all()):
                    expected[j], n_replaced = child.F, n_replaced + 1
        assert_array_equal(algorithm.pop.get("F"), expected)
    assert n_replaced > 15
    assert_array_equal(algorithm.result().F, front)


def test_moead_names_bad_settings():
    with pytest.raises(ValueError, match="prob_neighbor_mating must lie in"):
        moead(prob_neighbor_mating=2)
    with pytest.raises(ValueError, match="n_neighbors must be at least 1"):
        moead(n_neighbors=0)
    with pytest.raises(TypeError, match="unknown keyword 'survival'"):
        moead(survival=object())
