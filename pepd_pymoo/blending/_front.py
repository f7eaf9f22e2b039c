"""Search quadratic approximations of the error, then score their blends by the true error."""

import math
from dataclasses import replace

import numpy as np

from pepd_pymoo.blending._local_search import MOST_SEARCHED, Limits, sparse_blends
from pepd_pymoo.blending._ranking import fisher_matrix, pair_matrix, sample_pairs
from pepd_pymoo.objectives.fitting._mixture import Mixture, least_weights
from pepd_pymoo.objectives.fitting._weighted import WeightedError
from pepd_pymoo.problems import EnsemblePruningProblem, Front
from pepd_pymoo.problems._front import COST_ROUNDING

RESOLUTION = 1e-9  # the least relative gain for which a costlier blend joins the front
# Refit the three best candidates of each size up to four, and only the best of larger sizes.
DEPTH = 3
MAX_SIZE_OF_RUNNERS_UP = 4
SAMPLED_CELLS = 16_000  # On many rows, all expansions but one use a sample of this size.
FAR = 1.02  # A blend with this many times the error at an expansion's centre gets its own.


def find_front(
    problem: EnsemblePruningProblem, is_sound: np.ndarray, max_cost: float | None, seed: int | None
) -> Front:
    """Return the blends of sound members that no other beats in cost and error, cheapest first."""
    error = problem._weighted_error()
    candidates = _Candidates(problem, is_sound, max_cost)
    if error.calls_function:
        _search_by_function(candidates)
    elif error.fitting.expansion:
        _search_by_expansions(candidates, seed)
    else:
        candidates.add(sparse_blends(error.gram, candidates.limits))
    if improves_ranking(error):
        _improve_ranking(candidates, seed)
    scores = {name: candidates.front.scores[name] for name in (*problem._size_and_cost, "error")}
    return replace(candidates.front, scores=scores)


def improves_ranking(error: WeightedError) -> bool:
    """Tell whether the error is an AUC for which `find_front` improves on the fitted weights."""
    return error.fitting.is_ranking and error.pool.is_soft


class _Candidates:
    """The front of all the blends that were proposed. It begins with the single members."""

    def __init__(
        self, problem: EnsemblePruningProblem, is_sound: np.ndarray, max_cost: float | None
    ) -> None:
        self.error = problem._weighted_error()
        costs = np.ones(problem.n_var) if problem.costs is None else problem.costs.copy()
        budget = math.inf if max_cost is None else max_cost * COST_ROUNDING
        self.limits = Limits(costs, problem.size_limit, budget, is_sound)
        self._fitted_masks: set[bytes] = set()

        own_errors = self.error.member_errors()
        order = np.lexsort((own_errors, costs))
        order = order[is_sound[order]]
        best_cheaper = np.minimum.accumulate(np.append(np.inf, own_errors[order][:-1]))
        best = order[own_errors[order] < best_cheaper]
        one_hot = 1.0 * (best[:, None] == np.arange(problem.n_var))
        singles = self._front_of(one_hot, own_errors[best])
        self.front = singles.take(singles.within(max_cost=max_cost))

    @property
    def weights(self) -> np.ndarray:
        return np.asarray(self.front.weights)

    def add(self, proposals: np.ndarray | list[np.ndarray]) -> None:
        """Score rows of weights by the true error, and update the front."""
        proposals = np.asarray(proposals).reshape(-1, self.error.pool.n_members)
        errors = np.concatenate([self.front.scores["error"], self.error.errors_at(proposals)])
        front = self._front_of(np.concatenate([self.weights, proposals]), errors)
        first, *others = np.lexsort((errors, front.scores["cost"])).tolist()
        kept = [first]
        for row in others:
            if errors[row] < errors[kept[-1]] - RESOLUTION * abs(errors[kept[-1]]):
                kept.append(row)
        self.front = front.take(kept)

    def _front_of(self, weights: np.ndarray, errors: np.ndarray) -> Front:
        masks = weights > 0
        costs = (masks * self.limits.costs).sum(axis=1)
        scores = {"size": masks.sum(axis=1), "cost": costs, "error": errors}
        return Front(masks, scores, self.error.pool.names, weights)

    def fit(self, proposal: np.ndarray) -> np.ndarray:
        """Return the best weights for a proposal's members, under the true error.

        A proposal of many members keeps its weights, which are as good.
        """
        used = proposal > 0
        if not 1 < np.count_nonzero(used) <= MOST_SEARCHED:
            return proposal
        if self.error.calls_function:
            return self.error.improve(proposal)
        return self.error.fit(proposal + 1e-3 * used)  # Start away from probabilities of 0.

    def fit_and_add(self, proposals: np.ndarray | list[np.ndarray]) -> None:
        """Fit and add the proposals whose members have not been fitted together before."""
        new = [each for each in proposals if (each > 0).tobytes() not in self._fitted_masks]
        self._fitted_masks.update((each > 0).tobytes() for each in new)
        self.add([self.fit(each) for each in new])

    def add_front_of(self, gram: np.ndarray, max_cost: float) -> None:
        """Fit and add the best blends under an approximation, and its small runners-up."""
        proposals = sparse_blends(gram, self.limits._replace(max_cost=max_cost), DEPTH)
        costs = (proposals > 0) @ self.limits.costs
        sizes = np.count_nonzero(proposals, axis=1)
        is_best = np.append(True, costs[1:] != costs[:-1])  # Runners-up follow their cost's best.
        wanted = (sizes > 1) & (is_best | (sizes <= MAX_SIZE_OF_RUNNERS_UP))
        self.fit_and_add(proposals[wanted])


def _search_by_function(candidates: _Candidates) -> None:
    """Search under a user's error, of which nothing is known but its values.

    Start from the best blends under a squared error. Then give each blend on the front the member
    that helps it most.
    """
    error = candidates.error
    limits = candidates.limits
    members = np.arange(limits.costs.size)
    candidates.add_front_of(error.gram, limits.max_cost)
    row = 0
    while row < len(candidates.front):  # The front grows meanwhile.
        weights = candidates.weights[row]
        share = 1 / (2 * np.count_nonzero(weights) + 2)
        grown = [(1 - share) * weights + share * (members == new) for new in members[weights == 0]]
        if allowed := list(filter(limits.allow, grown)):
            candidates.fit_and_add([min(allowed, key=error)])
        row += 1


def _search_by_expansions(candidates: _Candidates, seed: int | None) -> None:
    """Search second-order expansions: around the best blend of all, then around cheaper ones."""
    error = candidates.error
    limits = candidates.limits
    expand = error.fitting.expansion
    assert expand is not None
    sample = _sample_cells(error.rows, seed)

    # Two Newton steps lead close to the best blend of all.
    centre = candidates.weights[-1] / 2 + limits.eligible / limits.eligible.sum() / 2
    for _ in range(2):
        centre = candidates.fit(least_weights(expand(sample, centre), limits.eligible))
    if error.fitting.is_piecewise_linear and limits.allow(centre):
        best = error.fit(centre + 1e-6 * limits.eligible)
        candidates.add([best] if limits.allow(best) else [])
    candidates.add_front_of(expand(error.rows, centre), limits.max_cost)

    # An expansion is poor far from its centre, so move to blends of half the cost or less.
    centre_error = error(centre)
    centre_cost = candidates.front.scores["cost"][-1]
    cheapest_pair = np.sort(limits.costs[limits.is_sound])[:2].sum()
    while True:
        costs, errors = candidates.front.points(["cost", "error"]).T
        far = np.flatnonzero((2 * costs <= centre_cost) & (errors > FAR * centre_error))
        if not far.size:
            return
        row = far[-1]
        centre_cost = costs[row]
        centre_error = errors[row]
        max_cost = min(max(2 * centre_cost, cheapest_pair), limits.max_cost)
        limits = limits._replace(max_cost=max_cost)
        if max_cost >= cheapest_pair:
            # A little of every member keeps single rows from ruling the expansion.
            centre = 0.9 * candidates.weights[row] + 0.1 * limits.eligible / limits.eligible.sum()
            candidates.add_front_of(expand(sample, centre), max_cost)


def _sample_cells(rows: Mixture, seed: int | None) -> Mixture:
    if rows.truth.size <= 2 * SAMPLED_CELLS:
        return rows
    rng = np.random.default_rng(seed)
    cells = np.sort(rng.choice(rows.truth.size, SAMPLED_CELLS, replace=False))
    outputs = rows.outputs.take(cells, axis=1)
    return rows._replace(
        outputs=outputs, truth=rows.truth[cells], cell_weights=rows.cell_weights[cells]
    )


def _improve_ranking(candidates: _Candidates, seed: int | None) -> None:
    """Add blends that separate the classes well. Then take steps that raise the best one's AUC."""
    error = candidates.error
    limits = candidates.limits
    scatter, gaps = fisher_matrix(error.rows)
    proposals = sparse_blends(scatter, limits) / gaps
    candidates.add(proposals / proposals.sum(axis=1, keepdims=True))
    if error.pool.n_classes == 2 and error.pool.n_outputs == 1:
        positives, negatives = sample_pairs(error.rows.cell_weights, np.random.default_rng(seed))
        for _ in range(3):
            best = candidates.weights[-1]
            target = sparse_blends(pair_matrix(error.rows, best, positives, negatives), limits)[-1]
            halfway = (best + target) / 2  # Half a step overfits less.
            candidates.add([halfway if limits.allow(halfway) else target])
            negatives = np.roll(negatives, len(negatives) // 3)  # The next step gets new pairs.
