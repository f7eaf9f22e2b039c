"""Prunes AdaBoost, whose first rounds are a boosted model of their own and hard to beat."""

import numpy as np

from pepd_pymoo._types import Bools, Floats
from pepd_pymoo.estimator.pruners._base import Pruner
from pepd_pymoo.estimator.pruners._front_search import FrontSearch
from pepd_pymoo.estimator.pruners._teacher import scarce_classes
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._pool import row_weights
from pepd_pymoo.problems import EnsemblePruningProblem, Front


class BoostingPruner(Pruner):
    """Keeps the first rounds at each size, or a subset that makes clearly fewer mistakes."""

    note = "Boosting keeps its first rounds, unless others are clearly better."

    def _find_front(self, search: FrontSearch) -> Front:
        pool = self.full.pool(self.searched)
        decided = pool.predict_proba().argmax(axis=1)
        # With two classes, or a scarce one, labels could only upset the balance between classes.
        scarce = scarce_classes(pool.y, pool.classes, lambda: np.eye(pool.n_classes)[decided])
        imitates = pool.n_classes <= 2 or bool(scarce) or not self.full.has_labels
        weights = row_weights(pool)
        weights = weights * _class_weights(pool, decided, weights)[pool.truth]
        weighted = Pool(
            pool.classes[pool.votes],
            pool.classes[decided] if imitates else pool.y,
            names=pool.names,
            classes=pool.classes,
            member_weights=pool.member_weights,
            sample_weight=weights,
        )
        problem = search.with_weighted_diversity().problem(weighted, "zero_one")
        # The norm of the normalised weights is 1 / sqrt(n) for n rows of equal weight.
        margin = (1.5 if imitates else 1) * np.linalg.norm(weights) / weights.sum()
        return _first_rounds_or_better(problem, search.masks(problem), float(margin))


def _first_rounds_or_better(problem: EnsemblePruningProblem, found: Bools, margin: float) -> Front:
    """For each size, take the first rounds, unless a `found` subset beats their g by `margin`."""
    found_g = problem.scores(found)["g"]
    sizes = np.arange(1, problem.size_limit + 1)
    masks = np.arange(problem.n_var) < sizes[:, None]
    first_rounds_g = problem.scores(masks)["g"]
    for row, size in enumerate(sizes[sizes < problem.n_var]):
        within = np.where(found.sum(axis=1) <= size, found_g, np.inf)
        if within.min() + margin < first_rounds_g[row]:
            masks[row] = found[within.argmin()]
    differs_from_next = np.append((masks[:-1] != masks[1:]).any(axis=1), True)
    return problem.front(masks[differs_from_next])


def _class_weights(pool: Pool, decided: np.ndarray, weights: Floats) -> Floats:
    """Return class weights that keep the model's leaning towards a rare class.

    A class's weight is its false positives over its false negatives. It is at least 1, and at most
    the weight that would make the class as heavy as the commonest one.
    """
    wrong = weights / weights.mean() * (decided != pool.truth)
    false_positives = 1 + np.bincount(decided, wrong, pool.n_classes)
    false_negatives = 1 + np.bincount(pool.truth, wrong, pool.n_classes)
    totals = np.bincount(pool.truth, weights, pool.n_classes)
    balancing = totals.max() / np.where(totals, totals, totals.max())
    return np.clip(false_positives / false_negatives, 1, balancing)
