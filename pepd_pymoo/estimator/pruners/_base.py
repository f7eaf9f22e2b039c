"""What every way of pruning shares: a front of subsets, and the choice of one within budgets."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from threadpoolctl import threadpool_limits

from pepd_pymoo._types import Floats
from pepd_pymoo.estimator._full_model import FullModel
from pepd_pymoo.estimator._rows import hash_of_all
from pepd_pymoo.estimator._settings import Settings
from pepd_pymoo.estimator._tolerance import (
    LabelCheck,
    Loss,
    SyntheticCheck,
    ToleranceCheck,
    smallest_within,
)
from pepd_pymoo.estimator.pruners._front_search import FrontSearch, member_cost_limit
from pepd_pymoo.estimator.trees._distiller import Distiller
from pepd_pymoo.models._costs import count_nodes, whole_cost
from pepd_pymoo.problems import Front

ModelAt = Callable[[int], BaseEstimator]  # gives the model of a point of the front


class Choice(NamedTuple):
    """A row number of the front, and its pruned model."""

    point: int
    model: BaseEstimator


class Pruner(ABC):
    """Searches for a `front` of subsets when it is made, and builds the model of any point on it.

    The search sees the rows in `searched`. Those in `held_out` are for checking a tolerance.
    """

    note = ""  # becomes `pruning_note_`
    learns_labels = True  # whether the labels shape the result, so that a report must refuse them
    refits = False  # whether kept members get new leaves or weights

    def __init__(self, full: FullModel, settings: Settings, seed: int) -> None:
        self.full = full
        self.settings = settings
        self.seed = seed
        self.searched, self.held_out = full.split(holds_out=settings.tolerance is not None)
        with self._limit_blas():
            self.front = self._find_front(FrontSearch(full, settings, seed))

    @abstractmethod
    def _find_front(self, search: FrontSearch) -> Front:
        """Return the best subset of each size or cost, smallest first."""

    def build(self, point: int) -> BaseEstimator:
        """Return the plain model of a point of the front."""
        with self._limit_blas():
            return self._wrap(self._ensemble_at(point))

    def choose(
        self, max_size: int | None, max_cost: float | None, tolerance: float | None
    ) -> Choice:
        """Return the best point within the limits, or the smallest within the tolerance."""
        ensemble_at = cache(self._ensemble_at)
        model_at = cache(lambda point: self._wrap(ensemble_at(point)))
        points = self.front.within(max_size).tolist()
        with self._limit_blas():
            if max_cost is not None:
                points = self._affordable(points, max_cost, ensemble_at, model_at)
            point = points[-1] if tolerance is None else self._smallest(points, tolerance)
            return Choice(point, model_at(point))

    def clear_cache(self) -> None:
        """Free the synthetic and held-out rows. They are made again if they are needed."""
        vars(self).pop("_distiller", None)
        vars(self).pop("_check", None)

    def _ensemble_at(self, point: int) -> BaseEstimator:
        return self.full.keep(self.front.masks[point], self._weights_at(point))

    def _weights_at(self, point: int) -> Floats | None:
        return None if self.front.weights is None else self.front.weights[point]

    def _wrap(self, ensemble: BaseEstimator) -> BaseEstimator:
        model = self.full.wrap(ensemble, self.searched)
        if self.note:
            model.pruning_note_ = self.note
        if self.learns_labels and self.full.has_labels:
            model.pruning_rows_hash_ = self._rows_hash
        return model

    def _limit_blas(self) -> threadpool_limits:
        """Keep BLAS to one thread for trees, which predict in threads of our own."""
        return threadpool_limits(1 if self.full.is_of_trees else None, "blas")

    def _affordable(
        self, points: list[int], max_cost: float, ensemble_at: ModelAt, model_at: ModelAt
    ) -> list[int]:
        """Return the points whose finished models cost at most `max_cost`."""
        unit = self.settings.costs if isinstance(self.settings.costs, str) else None
        sums = self.front.scores["cost"]

        def cost(point: int) -> float:
            if unit in ("bytes", "seconds"):
                return whole_cost(unit, model_at(point), self.full.given.X)
            if unit == "nodes" and self.refits:
                return count_nodes(ensemble_at(point))
            return sums[point]

        near = [point for point in points if sums[point] <= member_cost_limit(unit, max_cost)]
        # Measuring a model means building it, so bisect for the first that costs too much.
        count = bisect_left(near, True, key=lambda point: cost(point) > max_cost)
        if not count:
            raise ValueError(
                f"max_cost is {max_cost:g}, but the least cost is {cost(points[0]):g}."
            )
        return near[:count]

    def _smallest(self, points: list[int], tolerance: float) -> int:
        """Return the smallest of the points that meets the tolerance."""

        def loss(place: int) -> Loss:
            mask = self.front.masks[points[place]]
            if mask.all():
                return Loss(0.0)
            return self._check.loss(mask, self._weights_at(points[place]), tolerance)

        sizes = np.maximum.accumulate(self.front.scores["size"][points])
        return points[smallest_within(sizes, len(self.full.adapter.members), loss, tolerance)]

    @cached_property
    def _rows_hash(self) -> int:
        return hash_of_all(self.full.given.X)

    @cached_property
    def _check(self) -> ToleranceCheck:
        if self.full.is_of_trees:
            return SyntheticCheck(self.full, self.settings.error, self._distiller, self.refits)
        return LabelCheck(self.full, self.settings.error, self.searched, self.held_out)

    @cached_property
    def _distiller(self) -> Distiller:
        return Distiller(self.full, self.searched, self.held_out, self.settings, self.seed)
