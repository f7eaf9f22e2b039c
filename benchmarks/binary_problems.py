"""Ordinary pymoo problems on bits, of ten kinds. Each maker takes a size and a generator."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pymoo.core.problem import Problem

Scores = Callable[[np.ndarray], np.ndarray]


class OnBits(Problem):
    def __init__(self, n_var: int, objectives: Scores, constraints: Scores | None = None) -> None:
        self._objectives = objectives
        self._constraints = constraints
        one = np.ones((1, n_var), bool)
        n_constraints = constraints(one).shape[1] if constraints else 0
        super().__init__(n_var, objectives(one).shape[1], n_constraints, xl=0, xu=1, vtype=bool)

    def _evaluate(self, X: np.ndarray, out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        out["F"] = self._objectives(X).astype(float)
        if self._constraints:
            out["G"] = self._constraints(X)


def knapsack(n: int, rng: np.random.Generator) -> Problem:
    """Two profits and two capacities, after Zitzler and Thiele."""
    profits, weights = rng.uniform(10, 100, (2, n, 2))
    return OnBits(
        n, lambda X: -X.astype(float) @ profits, lambda X: X @ weights - weights.sum(0) / 2
    )


def coverage(n: int, rng: np.random.Generator) -> Problem:
    """The fewest sets that cover the most points, with the size first."""
    sets = 1.0 * (rng.random((n, 400)) < 4 / n)
    return OnBits(n, lambda X: np.c_[X.sum(1), -(X @ sets > 0).sum(1)])


def landscapes(n: int, rng: np.random.Generator) -> Problem:
    """Two NK landscapes, in which each bit's share depends on three others."""
    links = rng.integers(n, size=(2, n, 4))
    tables = rng.random((2, n, 16))
    links[..., 0] = np.arange(n)
    rows = np.indices((2, n))
    return OnBits(n, lambda X: tables[*rows, X[:, links] @ 2 ** np.arange(4)].mean(axis=2))


def regression(n: int, rng: np.random.Generator) -> Problem:
    """Sparse regression on correlated features: the residual variance, and the size."""
    features = rng.normal(size=(200, n)) + rng.normal(size=(200, 5)) @ rng.normal(size=(5, n)) / 2
    y = features[:, :12] @ rng.normal(size=12) + rng.normal(size=200)
    gram = features.T @ features + np.eye(n)
    moments = features.T @ y

    def unexplained(mask: np.ndarray) -> float:
        return 1 - moments[mask] @ np.linalg.solve(gram[mask][:, mask], moments[mask]) / (y @ y)

    return OnBits(n, lambda X: np.array([[unexplained(mask), mask.sum()] for mask in X]))


def facilities(n: int, rng: np.random.Generator) -> Problem:
    """The cost of opening sites, and the towns' distance from the nearest."""
    distances = np.linalg.norm(rng.random((n, 1, 2)) - rng.random((60, 2)), axis=2)
    costs = rng.uniform(1, 5, n)
    return OnBits(n, lambda X: np.c_[X @ costs, np.where(X[..., None], distances, 2).min(1).sum(1)])


def quadratic(n: int, rng: np.random.Generator) -> Problem:
    """Three unconstrained quadratic forms."""
    forms = rng.normal(size=(3, n, n)) * (rng.random((3, n, n)) < 0.2)
    return OnBits(n, lambda X: ((1.0 * X @ forms) * X).sum(axis=2).T)


def portfolio(n: int, rng: np.random.Generator) -> Problem:
    """Risk and return of equal stakes in 5 to 15 assets."""
    loadings = rng.normal(0.3, 1, (n, 4))
    returns = rng.random(n)
    covariance = loadings @ loadings.T + np.diag(rng.uniform(1, 3, n))

    def scores(X: np.ndarray) -> np.ndarray:
        stakes = X / X.sum(axis=1, keepdims=True).clip(1)
        return np.c_[((stakes @ covariance) * stakes).sum(1), -stakes @ returns]

    return OnBits(n, scores, lambda X: np.c_[5.0 - X.sum(1), X.sum(1) - 15.0])


def set_cover(n: int, rng: np.random.Generator) -> Problem:
    """Two costs of sets that must cover every point."""
    sets = 1.0 * (rng.random((n, 50)) < 8 / n)
    costs = rng.uniform(1, 10, (n, 2))
    sets[rng.integers(n, size=50), np.arange(50)] = 1
    return OnBits(n, lambda X: X @ costs, lambda X: 1 - X @ sets)


def cuts(n: int, rng: np.random.Generator) -> Problem:
    """The largest cut in two graphs on the same nodes."""
    ends = rng.integers(n, size=(2, 2, 4 * n))
    weights = rng.random((2, 4 * n))
    return OnBits(n, lambda X: -((X[:, ends[0]] != X[:, ends[1]]) * weights).sum(axis=2))


def partition(n: int, rng: np.random.Generator) -> Problem:
    """Two machines: the time until all jobs are done, and the cost of running them."""
    seconds, costs = rng.uniform(1, 100, (2, 2, n))
    return OnBits(
        n,
        lambda X: np.c_[np.maximum(X @ seconds[0], ~X @ seconds[1]), X @ costs[0] + ~X @ costs[1]],
    )


TUNED_ON = (knapsack, coverage, landscapes, regression, quadratic)
REPORTED = (facilities, portfolio, set_cover, cuts, partition)
