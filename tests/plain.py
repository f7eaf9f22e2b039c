"""Plain definitions of the objectives and of POSS, which share no code with the package."""

import math
from itertools import combinations, product

import numpy as np


def cell_weights(pool, balanced=False):
    rows = np.ones(pool.n_samples) if pool.sample_weight is None else pool.sample_weight
    weights = np.outer(rows, np.ones(pool.n_outputs))
    if balanced:
        truth = pool.truth.reshape(weights.shape)
        for output in range(pool.n_outputs):
            for label in set(truth[rows > 0, output]):
                of_class = truth[:, output] == label
                weights[of_class, output] /= weights[of_class, output].sum()
            weights[:, output] /= weights[:, output].sum()
    return weights.ravel() / weights.sum()


def error(pool, mask, name="zero_one"):
    if pool.is_regression:
        return regression_error(pool, mask, name)
    one_hot = np.eye(pool.n_classes)
    answers = one_hot[pool.votes] if pool.probabilities is None else pool.probabilities
    power = mask * (1.0 if pool.member_weights is None else pool.member_weights)
    if power.sum() == 0:
        return 1.0
    mean = np.tensordot(power / power.sum(), answers, axes=1)
    if name.endswith("brier"):
        losses = ((mean - one_hot[pool.truth]) ** 2).sum(axis=1) / 2
    else:
        winners = mean > mean.max(axis=1, keepdims=True) - 1e-12
        losses = 1 - (winners * one_hot[pool.truth]).sum(axis=1) / winners.sum(axis=1)
    return losses @ cell_weights(pool, balanced=name.startswith("balanced"))


def measure(pool, mask, name):
    weights, votes = cell_weights(pool), pool.votes[mask]
    right = votes == pool.truth
    k, n_right = len(votes), right.sum(axis=0)
    if name == "entropy":
        return weights @ np.minimum(n_right, k - n_right) / (k // 2)
    if name == "kohavi_wolpert":
        return weights @ (n_right * (k - n_right)) / k**2
    if name == "difficulty":
        return weights @ (n_right / k - weights @ n_right / k) ** 2
    if name == "mcc":
        return np.mean([matthews(u, v, weights) for u, v in combinations(votes, 2)])
    return np.mean([pairwise(u, v, weights, name) for u, v in combinations(right, 2)])


def pairwise(u, v, weights, name):
    a, b, c, e = (weights[rows].sum() for rows in (u & v, u & ~v, ~u & v, ~u & ~v))
    numerator, denominator = {
        "disagreement": (b + c, 1),
        "double_fault": (e, 1),
        "q_statistic": (a * e - b * c, a * e + b * c),
        "correlation": (a * e - b * c, math.sqrt((a + b) * (c + e) * (a + c) * (b + e))),
    }[name]
    return numerator / denominator if denominator else 0


def matthews(u, v, weights):
    if len(set(u[weights > 0])) == 1 or len(set(v[weights > 0])) == 1:
        return 0
    one_hot = np.eye(max(u.max(), v.max()) + 1)
    u, v = (one_hot[x] - weights @ one_hot[x] for x in (u, v))
    uv, uu, vv = (weights @ (x * z).sum(axis=1) for x, z in ((u, v), (u, u), (v, v)))
    return uv / math.sqrt(uu * vv)


def penalty(pool, mask, name="disagreement"):
    if name == "fidelity":
        return fidelity(pool, mask)
    if mask.sum() < 2:
        return 1.0
    if pool.is_regression:
        if pool.member_weights is not None and not pool.member_weights[mask].any():
            return 1.0
        spread, members_error = ambiguity(pool, mask)
        return 1 - spread / members_error if members_error else 1.0
    m = measure(pool, mask, name)
    special = {
        "disagreement": 1 - m,
        "entropy": 1 - m,
        "double_fault": m,
        "kohavi_wolpert": 1 - 4 * m,
        "difficulty": 4 * m,
    }
    return special.get(name, (1 + m) / 2)


def distance_from_pool(pool, mask):
    if pool.is_regression:
        answers = pool.values[..., None]
    else:
        one_hot = np.eye(pool.n_classes)
        answers = one_hot[pool.votes] if pool.probabilities is None else pool.probabilities
    power = np.ones(mask.size) if pool.member_weights is None else pool.member_weights
    own, whole = (np.average(answers, axis=0, weights=each) for each in (power * mask, power))
    squared = cell_weights(pool) @ ((own - whole) ** 2).sum(axis=1)
    return squared if pool.is_regression else squared / 2


def fidelity(pool, mask):
    if pool.member_weights is not None and not pool.member_weights[mask].any():
        return 1.0
    members_error = ambiguity(pool, np.ones(mask.size, bool))[1] if pool.is_regression else 1
    return distance_from_pool(pool, mask) / members_error


def margin(pool, mask):
    weights, votes = cell_weights(pool), np.eye(pool.n_classes)[pool.votes[mask]].mean(axis=0)
    is_truth = np.eye(pool.n_classes, dtype=bool)[pool.truth]
    margins = votes[is_truth] - np.where(is_truth, 0, votes).max(axis=1)
    mean, worst = weights @ margins, pool.votes.size
    return min(math.sqrt(weights @ (margins - mean) ** 2) / mean, worst) if mean > 1e-12 else worst


def regression_error(pool, mask, name="squared"):
    power = mask * (1.0 if pool.member_weights is None else pool.member_weights)
    if power.sum() == 0:
        return (1 + 1e-9) * max(regression_error_of(pool, each, name) for each in pool.values)
    return regression_error_of(pool, power[mask > 0] @ pool.values[mask > 0] / power.sum(), name)


def regression_error_of(pool, values, name="squared"):
    return cell_weights(pool) @ np.abs(values - pool.y) ** (2 if name == "squared" else 1)


def ambiguity(pool, mask):
    """Return the members' mean squared distance from their average, and their mean error."""
    power = mask * (1.0 if pool.member_weights is None else pool.member_weights)
    shares, values = power[mask] / power.sum(), pool.values[mask]
    spread = (values - shares @ values) ** 2 @ cell_weights(pool)
    return shares @ spread, shares @ [regression_error_of(pool, each) for each in values]


def objectives(problem, mask):
    pool, mu = problem.pool, problem.mu
    costs = np.ones(pool.n_members) if problem.costs is None else problem.costs
    if not mask.any():
        return 1.0, costs.sum() + costs.max()
    f = error(pool, mask, problem.error)
    d = penalty(pool, mask, problem.diversity) if mu < 1 or "diversity" in problem.objectives else 0
    unit = 1
    if pool.is_regression:
        unit = min(error(pool, one, problem.error) for one in np.eye(mask.size, dtype=bool))
    scores = {"g": mu * f + (1 - mu) * unit * d, "error": f, "diversity": d}
    scores |= {"size": mask.sum(), "cost": math.fsum(costs[mask])}
    return tuple(margin(pool, mask) if n == "margin" else scores[n] for n in problem.objectives)


def non_dominated(points):
    """Return the distinct non-dominated points, sorted by the last objective first."""
    front = []
    for point in sorted(points, key=lambda point: [float(f"{x:.10g}") for x in point[::-1]]):
        slack = np.add(point, 1e-11 * np.abs(point) + 1e-30)
        if not front or not (np.array(front) <= slack).all(axis=1).any():
            front.append(tuple(point))
    return front


def exact_front(problem):
    masks = map(np.array, product([False, True], repeat=problem.n_var))
    largest = problem.max_size or problem.n_var
    return non_dominated(objectives(problem, m) for m in masks if 0 < m.sum() <= largest)
