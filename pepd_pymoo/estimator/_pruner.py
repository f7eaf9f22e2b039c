"""The steps of pruning, in their order: score, search, refit, check and wrap.

The model comes unwrapped. Its members are scored against a teacher, and a search finds the subsets
that imitate it best. A subset is refitted, checked against the budgets, and wrapped again.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from pepd_pymoo.estimator import _constants as constants
from pepd_pymoo.estimator._rows import content_order, hash_rows, number_groups
from pepd_pymoo.estimator._search import (
    blended_front,
    boosted_front,
    gram_error,
    reach,
    search,
    without_ties,
)
from pepd_pymoo.estimator._settings import Settings
from pepd_pymoo.estimator._teacher import Teacher, fit_teacher, scarce_classes
from pepd_pymoo.estimator._tolerance import Check, LabelCheck, Loss, SyntheticCheck, smallest_within
from pepd_pymoo.estimator._training import Trained, pool_from
from pepd_pymoo.estimator._unwrapping import FullModel
from pepd_pymoo.estimator.trees import Distiller, can_refit, count_pooled, holds_trees
from pepd_pymoo.models._costs import count_nodes, member_costs, whole_cost
from pepd_pymoo.models._keep import keep_members
from pepd_pymoo.models._library import all_classes, voting_rule
from pepd_pymoo.models._wrappers import unwrap
from pepd_pymoo.objectives import Pairwise
from pepd_pymoo.pool import Pool
from pepd_pymoo.problems import Front

Index = NDArray[np.intp]
Floats = NDArray[np.float64]


class Pruner:
    """One search of a model's subsets, and the plain models that its `front` stands for.

    The refit gives trees new leaves, and different models whose answers are averaged new weights.
    """

    teacher: Teacher | None = None
    note = ""

    def __init__(
        self, full: FullModel, settings: Settings, seed: int, training: Trained | None = None
    ) -> None:
        self.full, self.settings, self.seed, self.training = full, settings, seed, training
        settings.check_kind(full.adapter.is_regression)
        self.voting = voting_rule(full.ensemble, full.rows.X, settings.voting)
        self.is_soft = self.voting == "soft" or full.adapter.is_soft()
        self.of_trees = holds_trees(full.adapter) and full.adapter.matrix(full.rows.X) is not None
        hashes = hash_rows(full.rows.X)
        order, self.groups = content_order(full.rows, hashes), number_groups(full.rows, hashes)
        self.rows = full.rows._replace(groups=self.groups)
        self.searched, self.held_out = order, order[:0]
        if settings.tolerance is not None:
            distinct, ranks = np.unique(self.groups[order], return_inverse=True)
            if len(distinct) < 3:
                what = "different rows" if full.rows.groups is None else "groups"
                raise ValueError(f"tolerance needs at least 3 {what}; got {len(distinct)}.")
            self.searched, self.held_out = order[ranks % 3 != 2], order[ranks % 3 == 2]
        with self._limit_blas():
            self.front = self._search()

    @property
    def refits(self) -> bool:
        settings, adapter, teacher = self.settings, self.full.adapter, self.teacher
        if self.of_trees:
            return can_refit(adapter, settings)
        # A measure of pairs sees no weights, and a plain function need not.
        unweighted = (
            settings.mu < 1 or callable(settings.error) or isinstance(settings.error, Pairwise)
        )
        # Weights would go to the members that remember best, or that never say a scarce class.
        misled = teacher is not None and (teacher.memorised or teacher.scarce)
        wanted = settings.refit and not (unweighted or misled)
        return wanted and adapter.mixed and (adapter.is_regression or self.is_soft)

    def build(self, point: int) -> Any:
        """Return the plain model of a point of the front."""
        with self._limit_blas():
            return self._wrap(self._refit(point))

    def choose(
        self, max_size: int | None, max_cost: float | None, tolerance: float | None
    ) -> tuple[int, Any]:
        """Return the best point within the limits, or the smallest within the tolerance."""
        refitted = cache(self._refit)
        built = cache(lambda point: self._wrap(refitted(point)))
        sizes, points = self.front.scores["size"], self.front.within(max_size).tolist()
        with self._limit_blas():
            if max_cost is not None:
                points = self._affordable(points, max_cost, refitted, built)
            at = -1
            if tolerance is not None:
                growing = np.maximum.accumulate(sizes[points])
                n_members = len(self.full.adapter.members)
                at = smallest_within(
                    growing, n_members, lambda at: self._loss(points[at], tolerance), tolerance
                )
            return points[at], built(points[at])

    def forget(self) -> None:
        """Drop the large tables, which are made again when they are needed."""
        vars(self).pop("_distiller", None)
        vars(self).pop("_check", None)

    def _limit_blas(self) -> threadpool_limits:
        """Trees are walked in threads of our own, with which those of BLAS would compete."""
        return threadpool_limits(1 if self.of_trees else None, "blas")

    # Score and search

    def _search(self) -> Front:
        settings, adapter = self.settings, self.full.adapter
        costs = member_costs(settings.costs, adapter, self.rows.X, self.is_soft)
        error: Any = settings.error
        if not settings.auto:  # An error of the user's own may rely on the order of the rows.
            pool = self._pool(np.setdiff1d(np.arange(len(self.rows.y)), self.held_out))
        elif adapter.boosted:
            self.note = "Boosting keeps its first rounds, unless others are clearly better."
            return boosted_front(self._pool(self.searched), costs, settings, self.seed)
        else:
            pool, gram = self._score_trees() if self.of_trees else self._score_members()
            error = gram_error(gram, pool)
        if self.refits and adapter.mixed:
            return blended_front(pool, error, costs, settings, self.seed)
        front = search(pool, error, costs, settings, self.seed)
        return without_ties(front, pool) if settings.auto and not self.of_trees else front

    def _score_members(self) -> tuple[Pool, Floats]:
        """Find the teacher, and return a pool and the Gram matrix of the differences from it."""
        pool, groups = self._pool(self.searched), self.groups[self.searched]
        scarce = (
            [] if pool.is_regression else scarce_classes(pool.y, pool.classes, pool.predict_proba)
        )
        self.teacher = fit_teacher(pool, groups, scarce, evidence=0)
        if self.teacher.memorised and self.settings.tolerance is not None:
            raise ValueError(
                "tolerance needs rows that are new to the members, but a member is all but perfect "
                "on these, as on its training rows. Pass other rows, or give max_size."
            )
        self.note = f"Members were chosen on {pool.n_samples:,} rows. {self.teacher.note}"
        return pool, self.teacher.gram

    def _score_trees(self) -> tuple[Pool, Floats]:
        """Likewise, but the differences are those on synthetic rows."""
        model, rows, scarce = self.full.ensemble, self.rows.take(self.searched), []
        if not self.full.adapter.is_regression:
            scarce = scarce_classes(rows.y, model.classes_, lambda: model.predict_proba(rows.X))
        index = self.searched[: count_pooled(self.full.adapter)]
        # The check of a tolerance needs the full model itself as the teacher.
        evidence = constants.TREE_EVIDENCE if self.settings.tolerance is None else np.inf
        pool = self._pool(index)
        self.teacher = fit_teacher(pool, self.groups[index], scarce, evidence)
        transfer = self._distiller.searched_set
        self.note = (
            f"Trees were {'chosen and refitted' if self.refits else 'chosen'} to imitate the full "
            f"model on {len(transfer.target):,} synthetic rows around {len(rows.y):,} rows. "
            f"{self.teacher.note} The synthetic targets correct {transfer.label_weight:.0%} of its "
            "errors on nearby rows."
        )
        return pool, transfer.gram(self._distiller.trees)

    def _pool(self, index: Index) -> Pool:
        rows, ensemble = self.rows.take(index), self.full.ensemble
        if self.training is None:
            return pool_of(ensemble, rows.X, rows.y, self.voting, sample_weight=rows.weights)
        return pool_from(self.training, ensemble, rows, index)

    # Refit

    def _refit(self, point: int) -> Any:
        mask = self.front.masks[point]
        if self.of_trees and self.refits and not mask.all():
            return self._distiller.student(mask)
        weights = self._weights(point)
        return keep_members(self.full.ensemble, mask, weights=weights, voting=self.voting)

    def _weights(self, point: int) -> Floats | None:
        return None if self.front.weights is None else self.front.weights[point]

    @cached_property
    def _distiller(self) -> Distiller:
        rows = self.rows, self.searched, self.held_out
        return Distiller(self.full.adapter, *rows, self.teacher, self.settings, self.seed)

    # Check

    def _affordable(
        self, points: list[int], max_cost: float, refitted: Callable, built: Callable
    ) -> list[int]:
        measure, sums = self.settings.costs, self.front.scores["cost"]

        def cost(point: int) -> float:
            if isinstance(measure, str) and measure != "nodes":
                return whole_cost(measure, built(point), self.full.given.X)
            counted = isinstance(measure, str) and self.refits
            return count_nodes(refitted(point)) if counted else sums[point]

        near = [point for point in points if sums[point] <= reach(measure, max_cost)]
        count = bisect_left(near, True, key=lambda point: cost(point) > max_cost)
        if not count:
            raise ValueError(
                f"max_cost is {max_cost:g}, but the least cost is {cost(points[0]):g}."
            )
        return near[:count]

    def _loss(self, point: int, tolerance: float) -> Loss:
        mask = self.front.masks[point]
        return Loss(0.0) if mask.all() else self._check.loss(mask, self._weights(point), tolerance)

    @cached_property
    def _check(self) -> Check:
        if self.of_trees:
            return SyntheticCheck(self.full, self.settings.error, self._distiller)
        X, pool = self.rows.take(self.held_out).X, self._pool(self.held_out)
        return LabelCheck(self.full, self.searched, self.settings.error, X, pool, self.is_soft)

    # Wrap

    def _wrap(self, small: Any) -> Any:
        small = self.full.wrap(small, self.searched)
        if self.note:
            small.pruning_note_ = self.note
        return small


def pool_of(model: Any, X: Any, y: Any, voting: str = "auto", **options: Any) -> Pool:
    """Return the pool of `model`, under the rule by which `keep_members` will make it vote."""
    voting = voting_rule(model, voting=voting)
    pool = Pool.from_estimator(model, X, y, voting=voting, **options)
    if voting != "auto" and pool.n_outputs > 1:
        raise ValueError(
            "y is multi-label, but a list of classifiers becomes a VotingClassifier, which gives "
            "one label per row. Prune a forest, or search the members' Pool yourself."
        )
    if voting == "hard":
        unlisted = ~np.isin(pool.classes, all_classes(unwrap(model).adapter))
        for name, votes in zip(pool.names, pool.votes, strict=True):
            if unlisted[votes].any():
                raise ValueError(f"Member {name!r} predicts labels that are not in its classes_.")
    return pool
