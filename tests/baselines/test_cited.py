"""The five pruners that the PEPD paper cites, against other libraries and plain statements."""

import sys
from itertools import combinations

import cvxpy
import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import random_pool, random_values
from scipy.optimize import nnls
from scipy.stats import tukey_hsd

from pepd_pymoo import EnsemblePruningProblem, Pool, baselines
from pepd_pymoo.baselines import _convex_sparse, _reinforcement, _sdp

N = 10
POOLS = {
    "binary": random_pool(0, N),
    "soft": random_pool(1, N, n_classes=3, soft=True, row_weights=True),
    "multi-label": random_pool(2, N, n_labels=2),
    "regression": random_values(3, N),
}


@pytest.fixture(params=POOLS)
def pool(request):
    return POOLS[request.param]


def usual_error(pool, weights):
    return plain.error(pool, weights, "squared" if pool.is_regression else "zero_one")


def zhang_matrix(pool):
    weights = plain.cell_weights(pool)
    if pool.is_regression:
        return (pool.values - pool.y) * weights @ (pool.values - pool.y).T
    C = (pool.votes != pool.truth) * weights @ (pool.votes != pool.truth).T
    return np.array(
        [
            [C[i, i] if i == j else (C[i, j] / C[i, i] + C[i, j] / C[j, j]) / 2 for j in range(N)]
            for i in range(N)
        ]
    )


@pytest.mark.parametrize("size", [1, 3, 6])
def test_sdp_finds_the_optimum_of_a_small_pool(pool, size):
    G = zhang_matrix(pool)
    best = min(G[np.ix_(each, each)].sum() for each in combinations(range(N), size))
    (mask,) = baselines.sdp(pool, size=size, seed=0).masks
    assert mask.sum() == size
    assert mask @ G @ mask == pytest.approx(best, rel=0.005)


def test_sdp_solves_the_papers_relaxation_as_another_solver_does(pool):
    G, e = zhang_matrix(pool), np.ones((N, 1))
    H, D = (np.block([[e.T @ M @ e, e.T @ M], [M @ e, M]]) for M in (G, np.eye(N)))
    V = cvxpy.Variable((N + 1, N + 1), PSD=True)
    constraints = [cvxpy.trace(D @ V) == 4 * 3, cvxpy.diag(V) == 1]
    bound = cvxpy.Problem(cvxpy.Minimize(cvxpy.trace(H @ V)), constraints).solve(cvxpy.CLARABEL)
    ours = _sdp.relaxation(G, 3)
    assert_allclose([np.sum(H * ours), np.sum(D * ours)], [bound, 12], rtol=0.005)


def test_sdp_owes_its_subset_to_the_relaxation(monkeypatch):
    pool = random_values(0, 60)
    solved = baselines.sdp(pool, size=20, seed=0).error(pool)
    monkeypatch.setattr(_sdp, "relaxation", lambda G, size: np.eye(len(G) + 1))
    assert solved < 0.97 * baselines.sdp(pool, size=20, seed=0).error(pool)


def test_sdp_keeps_a_fifth_or_the_size_allowed():
    for settings, size in (({}, 2), ({"max_size": 4}, 4), ({"size": 9, "max_size": 4}, 4)):
        assert baselines.sdp(POOLS["binary"], **settings).masks.sum() == size
    with pytest.raises(ValueError, match="up to 500 members; got 501"):
        baselines.sdp(random_pool(0, 501))


def test_sdp_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    with pytest.raises(ImportError, match=r"pip install 'pepd-pymoo\[sdp\]'"):
        baselines.sdp(POOLS["binary"])


def test_immune_clones_mutates_suppresses_and_refills(monkeypatch):
    pool = random_values(0, 60)
    batches = []
    evaluate = EnsemblePruningProblem.evaluate

    def watched(problem, X, *args, **kwargs):
        batches.append(X)
        return evaluate(problem, X, *args, **kwargs)

    def error(mask):
        return usual_error(pool, mask)

    def suppressed(cells):
        kept = []
        for cell in sorted(cells, key=error):
            if all((cell != other).sum() > 22 for other in kept):
                kept.append(cell)
        return kept

    monkeypatch.setattr(EnsemblePruningProblem, "evaluate", watched)
    baselines.immune(pool, pop_size=6, radius=22, termination=("n_gen", 60), seed=0)
    cells, flips, n_newcomers = suppressed(batches[0]), [[] for _ in range(6)], 0
    for batch in batches[1:]:
        ends = np.cumsum([6, 3, 2, 2, 2, 1][: len(cells)])
        *families, newcomers = np.split(batch, ends)
        assert len(cells) + len(newcomers) == 6
        for rank, (cell, clones) in enumerate(zip(cells, families, strict=True)):
            flips[rank] += list((clones != cell).sum(axis=1))
            cells[rank] = min([*clones, cell], key=error)
        cells, n_newcomers = suppressed([*cells, *newcomers]), n_newcomers + len(newcomers)
    rates = np.linspace(1, 4, 6)[:4]
    at_least_one = rates + (1 - rates / 60) ** 60
    assert_allclose([np.mean(each) for each in flips[:4]], at_least_one, rtol=0.15)
    assert n_newcomers > 0


@pytest.mark.parametrize(("pruner", "least"), [(baselines.immune, 5), (baselines.reinforcement, 4)])
def test_it_learns_which_members_are_good(pruner, least):
    # Five members are wrong on two rows of five each; the other 15 are always wrong.
    good = np.eye(5, dtype=int) + np.roll(np.eye(5, dtype=int), 1, axis=1)
    votes = np.ones((20, 5), int)
    votes[2::4] = good
    pool = Pool(votes, [0] * 5, classes=[0, 1])
    pruning = pruner(pool, metric="brier", termination=("n_eval", 5000), seed=0)
    mask = pruning.masks[pruning.chosen]
    assert mask[2::4].sum() == mask.sum() >= least


def watkins(pool, limit, epsilons, rng):
    """Run the textbook's linear Q(lambda), and return the weights and the last episode's subset."""
    unit = np.median([usual_error(pool, one) for one in np.eye(N)])
    weights, steps = np.zeros((2, 2 * N)), np.repeat([0.1, 0.1 / limit], N)
    for epsilon in epsilons:
        mask, traces, pending = np.zeros(N), np.zeros((2, 2 * N)), 0
        for member in range(N):
            features = np.append(np.eye(N)[member], mask)
            forced = member == N - 1 and not mask.any()
            Q = weights @ features
            action = greedy = int(forced or Q[1] >= Q[0])
            if rng.random() < epsilon and not forced:
                action = int(rng.random() < min(limit / N, 0.5))
            weights += steps * (Q[greedy] - pending) * traces
            traces *= 0.9 * (action == greedy)
            traces[action] += features
            pending, mask[member] = weights[action] @ features, action
            if mask.sum() == limit:
                break
        weights += steps * (max(1 - usual_error(pool, mask) / unit, -1) - pending) * traces
    return weights, mask


@pytest.mark.kernels
@pytest.mark.parametrize("limit", [1, 3, N])
def test_reinforcement_is_watkins_q_lambda_draw_for_draw(pool, limit, monkeypatch):
    agents, pack = [], _reinforcement.Packed
    monkeypatch.setattr(_reinforcement, "Packed", lambda agent: agents.append(agent) or pack(agent))
    pruning = baselines.reinforcement(pool, max_size=limit, termination=("n_eval", 121), seed=4)
    epsilons = [0.6 * (1 - (episode // 50 * 50 + 1) / 121) for episode in range(120)]
    weights, mask = watkins(pool, limit, [*epsilons, 0], np.random.default_rng(4))
    assert_allclose(np.hstack([agents[0].reviewed, agents[0].included]), weights, atol=1e-10)
    assert_array_equal(pruning.masks, [mask])
    assert pruning.n_eval == 121


def centred_outputs(pool):
    """Return a column for each member, and the truth, scaled so that squares sum to means."""
    shares = plain.cell_weights(pool)
    if pool.is_regression:
        outputs, truth = (each[..., None] - shares @ pool.y for each in (pool.values, pool.y))
    else:
        one_hot = np.eye(pool.n_classes)
        outputs = pool.probabilities if pool.is_soft else one_hot[pool.votes]
        outputs, truth = (each - 1 / pool.n_classes for each in (outputs, one_hot[pool.truth]))
    roots = np.sqrt(shares)[:, None]
    return (outputs * roots).reshape(pool.n_members, -1).T, (truth * roots).ravel()


@pytest.mark.parametrize("beta", [0, 0.5])
def test_convex_sparse_minimises_its_objective_at_some_alpha(pool, beta):
    outputs, truth = centred_outputs(pool)
    Q, w, alpha = outputs.T @ outputs, cvxpy.Variable(N, nonneg=True), cvxpy.Parameter()
    ambiguity = Q.diagonal() @ w - cvxpy.sum_squares(outputs @ w)
    loss = cvxpy.sum_squares(outputs @ w - truth) + alpha * cvxpy.sum(w) - beta * ambiguity
    problem, solutions = cvxpy.Problem(cvxpy.Minimize(loss)), []
    b = outputs.T @ truth + beta * Q.diagonal() / 2
    for half, _ in _convex_sparse.lasso_path((1 + beta) * Q, b, N):
        alpha.value = 2 * half
        problem.solve(cvxpy.OSQP, eps_abs=1e-10, eps_rel=1e-10)
        solutions.append(w.value / w.value.sum())
    assert alpha.value == 0

    pruning = baselines.convex_sparse(pool, beta=beta)
    assert len(pruning.masks) >= 5
    for weights in pruning.weights[1:]:
        assert np.abs(solutions - weights).max(axis=1).min() < 1e-5
    errors = [usual_error(pool, weights) for weights in pruning.weights]
    assert pruning.chosen == np.argmin(np.round(errors, 10))


@pytest.mark.parametrize("seed", range(20))
def test_the_lasso_path_is_optimal_among_ties_twins_and_too_few_rows(seed):
    few = random_pool(seed, 25, 12)
    outputs, truth = centred_outputs(Pool(np.vstack([few.votes, few.votes[:5]]), few.truth))
    Q, b = outputs.T @ outputs, outputs.T @ truth
    path = list(_convex_sparse.lasso_path(Q, b, 30))
    for alpha, w in path:
        gains = b - alpha - Q @ w
        assert gains.max() < 1e-5
        assert np.abs(gains[w > 0]).max() < 1e-5
    least = nnls(outputs, truth)[1]
    assert np.linalg.norm(outputs @ path[-1][1] - truth) == pytest.approx(least, abs=1e-4)


def test_convex_sparse_gives_the_same_vote_whatever_the_members_weighed():
    pool, own = POOLS["regression"], np.linspace(0.5, 2, N)
    weighted = Pool.from_values(pool.values + 100, pool.y + 100, member_weights=own)
    assert_allclose(*(baselines.convex_sparse(each).error(each) for each in (pool, weighted)))


@pytest.mark.parametrize("regression", [False, True])
def test_selective_fusion_keeps_whom_scipys_tukey_test_keeps(regression):
    rng = np.random.default_rng(0)
    y, rates = rng.integers(2, size=203), rng.permutation(np.linspace(0.1, 0.35, 5))[:, None]
    weights = rng.choice([0.5, 1, 3], y.size)
    if regression:
        pool = Pool.from_values(
            y + rng.normal(size=(5, 203)) * rates**0.5, y, sample_weight=weights
        )
        losses = (pool.values - y) ** 2
    else:
        losses = rng.random((5, 203)) < rates
        pool = Pool(y ^ losses, y, sample_weight=weights)
    rows = np.random.default_rng(1).permutation(y.size)
    folds = [rows[fold::10] for fold in range(10)]
    errors = np.array([[np.average(each[f], weights=weights[f]) for f in folds] for each in losses])
    order = errors.mean(axis=1).argsort()
    p_values, sizes = tukey_hsd(*errors).pvalue[order[0]], set()
    for alpha in (0.001, 0.05, 0.6):
        pruning = baselines.selective_fusion(pool, seed=1, alpha=alpha)
        assert_array_equal(pruning.masks[pruning.chosen], p_values >= alpha)
        sizes.add(len(pruning.masks))
    assert len(sizes) > 1
    capped = baselines.selective_fusion(pool, seed=1, max_size=2, alpha=0.001)
    assert set(np.flatnonzero(capped.masks[capped.chosen])) == set(order[:2])
