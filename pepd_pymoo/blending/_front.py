"""Search quadratic approximations of the error, then score their blends by the true error."""

import math
from dataclasses import replace

import numpy as np

from pepd_pymoo.blending._ranking import fisher_matrix, pair_matrix
from pepd_pymoo.blending._search import MOST_SEARCHED, Limits, search
from pepd_pymoo.objectives.fitting._mixture import least_weights
from pepd_pymoo.objectives.fitting._weighted import WeightedError
from pepd_pymoo.problems import EnsemblePruningProblem, Front
from pepd_pymoo.problems._front import SLACK

RESOLUTION = 1e-9  # the least relative gain for which a costlier blend joins the front
DEPTH = 3  # The best three candidates of each size are refitted,
MOST_WITH_RIVALS = 4  # up to this size. Beyond it, only the best is.
SAMPLE = 16_000  # cells, for all but one of the expansions
FAR = 1.02  # times the error at an expansion's centre. Blends beyond get one of their own.


def find_front(
    problem: EnsemblePruningProblem, is_sound: np.ndarray, max_cost: float | None, seed: int | None
) -> Front:
    """Return the blends of sound members that no other beats in cost and error, cheapest first."""
    error = problem._weighted_error()
    candidates = _Candidates(problem, is_sound, max_cost)
    if error.calls_function:
        _follow_function(candidates)
    elif error.fitting.expansion:
        _follow_expansions(candidates, seed)
    else:
        candidates.add(search(error.gram, candidates.limits))
    if improves_ranking(error):
        _improve_ranking(candidates, seed)
    scores = {name: candidates.front.scores[name] for name in (*problem._size_and_cost, "error")}
    return replace(candidates.front, scores=scores)


def improves_ranking(error: WeightedError) -> bool:
    """Tell whether `find_front` goes beyond the error's fitted weights, to rank the rows better."""
    return error.fitting.is_ranking and error.pool.is_soft


class _Candidates:
    """The front of all the blends that were proposed. It begins with the single members."""

    def __init__(
        self, problem: EnsemblePruningProblem, is_sound: np.ndarray, max_cost: float | None
    ) -> None:
        self.error = problem._weighted_error()
        costs = np.ones(problem.n_var) if problem.costs is None else problem.costs.copy()
        budget = math.inf if max_cost is None else max_cost * SLACK
        self.limits = Limits(costs, problem.size_limit, budget, is_sound)
        self._added: set[bytes] = set()
        alone = self.error.alone()
        order = np.lexsort((alone, costs))
        order = order[is_sound[order]]
        best = order[alone[order] < np.minimum.accumulate(np.append(np.inf, alone[order][:-1]))]
        singles = self._front_of(1.0 * (best[:, None] == np.arange(problem.n_var)), alone[best])
        self.front = singles.take(singles.within(max_cost=max_cost))

    @property
    def weights(self) -> np.ndarray:
        return np.asarray(self.front.weights)

    def add(self, proposals: np.ndarray | list[np.ndarray]) -> None:
        errors = np.append(self.front.scores["error"], [self.error(each) for each in proposals])
        front = self._front_of(np.vstack([self.weights, *proposals]), errors)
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
        """Return the best weights for a proposal's members. With many, the model's are as good."""
        used = proposal > 0
        if not 1 < used.sum() <= MOST_SEARCHED:
            return proposal
        if self.error.calls_function:
            return self.error.improve(proposal)
        return self.error.fit(proposal + 1e-3 * used)  # away from probabilities of 0

    def add_fitted(self, model: np.ndarray, max_cost: float) -> None:
        """Fit and add the front of a model, with runners-up where blends are small."""
        proposals = search(model, self.limits._replace(max_cost=max_cost), DEPTH)
        costs = (proposals > 0) @ self.limits.costs
        sizes = np.count_nonzero(proposals, axis=1)
        is_first = np.diff(costs, prepend=-1) != 0  # Runners-up follow the best of their cost.
        wanted = (sizes > 1) & (is_first | (sizes <= MOST_WITH_RIVALS))
        self.add_new(proposals[wanted])

    def add_new(self, proposals: np.ndarray | list[np.ndarray]) -> None:
        """Fit and add the proposals whose members have not been fitted together."""
        new = [each for each in proposals if (each > 0).tobytes() not in self._added]
        self._added.update((each > 0).tobytes() for each in new)
        self.add([self.fit(each) for each in new])


def _follow_function(candidates: _Candidates) -> None:
    """Fit what a squared error proposes. Then offer each blend the member that helps it most."""
    error = candidates.error
    limits = candidates.limits
    members = np.arange(limits.costs.size)
    candidates.add_fitted(error.gram, limits.max_cost)
    row = 0
    while row < len(candidates.front):
        weights = candidates.weights[row]
        share = 1 / (2 * np.count_nonzero(weights) + 2)
        grown = [(1 - share) * weights + share * (members == new) for new in members[weights == 0]]
        if allowed := list(filter(limits.allow, grown)):
            candidates.add_new([min(allowed, key=error)])
        row += 1


def _follow_expansions(candidates: _Candidates, seed: int | None) -> None:
    """Search second-order expansions: around the best blend of all, then around cheaper ones."""
    error = candidates.error
    limits = candidates.limits
    expand = error.fitting.expansion
    assert expand is not None
    sample = error.rows
    if sample.truth.size > 2 * SAMPLE:
        cells = np.sort(np.random.default_rng(seed).choice(sample.truth.size, SAMPLE, False))
        outputs = sample.outputs.take(cells, axis=1)
        sample = sample._replace(
            outputs=outputs, truth=sample.truth[cells], stakes=sample.stakes[cells]
        )

    centre = candidates.weights[-1] / 2 + limits.eligible / limits.eligible.sum() / 2
    for _ in range(2):
        centre = candidates.fit(least_weights(expand(sample, centre), limits.eligible))
    if error.fitting.is_piecewise_linear and limits.allow(centre):
        best = error.fit(centre + 1e-6 * limits.eligible)
        candidates.add([best] if limits.allow(best) else [])
    candidates.add_fitted(expand(error.rows, centre), limits.max_cost)

    level = error(centre)
    cost = candidates.front.scores["cost"][-1]
    cheapest_pair = np.sort(limits.costs[limits.is_sound])[:2].sum()
    while True:
        spent, errors = candidates.front.points(["cost", "error"]).T
        far = np.flatnonzero((2 * spent <= cost) & (errors > FAR * level))
        if not far.size:
            return
        cost = spent[far[-1]]
        level = errors[far[-1]]
        limits = limits._replace(max_cost=min(max(2 * cost, cheapest_pair), limits.max_cost))
        if limits.max_cost >= cheapest_pair:
            # A little of every member keeps single rows from ruling the expansion.
            centre = (
                0.9 * candidates.weights[far[-1]] + 0.1 * limits.eligible / limits.eligible.sum()
            )
            candidates.add_fitted(expand(sample, centre), limits.max_cost)


def _improve_ranking(candidates: _Candidates, seed: int | None) -> None:
    """Add blends that separate the classes, and then those that mend the best one's ranking."""
    error = candidates.error
    limits = candidates.limits
    rng = np.random.default_rng(seed)
    scatter, gaps = fisher_matrix(error.rows)
    proposals = search(scatter, limits) / gaps
    candidates.add(proposals / proposals.sum(axis=1, keepdims=True))
    if error.pool.n_classes == 2 and error.pool.n_outputs == 1:
        for _ in range(3):
            best = candidates.weights[-1]
            aim = search(pair_matrix(error.rows, best, rng), limits)[-1]
            fits = limits.allow(best + aim)
            candidates.add([(best + aim) / 2 if fits else aim])  # Half a step overfits less.
