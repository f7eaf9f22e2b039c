"""AdaBoost: its first rounds are a boosted model of their own, and hard to beat."""

import numpy as np

from pepd_pymoo._types import Floats
from pepd_pymoo.estimator.pruners._base import Pruner
from pepd_pymoo.estimator.pruners._search import Search
from pepd_pymoo.estimator.pruners._teacher import scarce_classes
from pepd_pymoo.pool import Pool
from pepd_pymoo.problems import Front


class BoostingPruner(Pruner):
    """Keeps the first rounds at each size, or a subset that makes clearly fewer mistakes."""

    note = "Boosting keeps its first rounds, unless others are clearly better."

    def _find_front(self, search: Search) -> Front:
        pool = self.full.pool(self.searched)
        decided = pool.predict_proba().argmax(axis=1)
        # With two classes, or a scarce one, labels could only upset the balance between classes.
        scarce = scarce_classes(pool.y, pool.classes, lambda: np.eye(pool.n_classes)[decided])
        imitates = pool.n_classes <= 2 or bool(scarce) or not self.full.has_labels
        weights = self.full.rows.weights_or_ones()[self.searched]
        weights = weights * _class_weights(pool, decided, weights)[pool.truth]
        weighted = Pool(
            pool.classes[pool.votes],
            pool.classes[decided] if imitates else pool.y,
            names=pool.names,
            classes=pool.classes,
            member_weights=pool.member_weights,
            sample_weight=weights,
        )
        problem = search.with_weighable_diversity().problem(weighted, "zero_one")
        found = search.masks(problem)
        found_g = problem.scores(found)["g"]

        sizes = np.arange(1, problem.size_limit + 1)
        masks = np.arange(pool.n_members) < sizes[:, None]
        first_rounds_g = problem.scores(masks)["g"]
        chance = (1.5 if imitates else 1) * np.linalg.norm(weights) / weights.sum()
        for row, size in enumerate(sizes[sizes < pool.n_members]):
            within = np.where(found.sum(axis=1) <= size, found_g, np.inf)
            if within.min() + chance < first_rounds_g[row]:
                masks[row] = found[within.argmin()]
        differs_from_next = np.append((masks[:-1] != masks[1:]).any(axis=1), True)
        return problem.front(masks[differs_from_next])


def _class_weights(pool: Pool, decided: np.ndarray, weights: Floats) -> Floats:
    """Weigh a rare class by the rows that the model wrongly gives it, per row that it misses."""
    wrong = weights / weights.mean() * (decided != pool.truth)
    given = 1 + np.bincount(decided, wrong, pool.n_classes)
    missed = 1 + np.bincount(pool.truth, wrong, pool.n_classes)
    totals = np.bincount(pool.truth, weights, pool.n_classes)
    return np.clip(given / missed, 1, totals.max() / np.where(totals, totals, totals.max()))
