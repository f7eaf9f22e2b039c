"""The smaller ensembles that a report sets beside the pruned one: untouched ones, and the front."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from pepd_pymoo._checks import check_masks
from pepd_pymoo._inputs._rows import take_rows
from pepd_pymoo.estimator.report._answers import Answers
from pepd_pymoo.estimator.report._scores import Scorers, row_weights
from pepd_pymoo.models._adapters import Adapter
from pepd_pymoo.models._calibration import recalibrated
from pepd_pymoo.models._wrappers import unwrap
from pepd_pymoo.pool import align_members, check_names

N_RANDOM_SIZES = 12
MOST_CALIBRATED = 10_000  # rows times classes, for each subset
FrontLike = ArrayLike | Sequence[BaseEstimator]


class Subsets:
    """Makes subsets of `full`, which share its members, and scores them one at a time."""

    def __init__(
        self,
        full: BaseEstimator,
        X: Any,
        scorers: Scorers,
        size: float,
        front: FrontLike | None,
        n_draws: int,
        seed: int,
    ) -> None:
        self._orders, self.boosted = [], False
        if (adapter := _adapter(full)) is not None:
            self._orders, self.boosted = _orders(adapter, n_draws, seed), adapter.boosted
            # The curves are scored later, when the user may have fitted the model again.
            shallow = {id(member): copy.copy(member) for member in adapter.members}
            full = copy.deepcopy(full, shallow)
        self._full, self._X, self._scorers, self._size = unwrap(full), X, scorers, size
        self._calibration = None
        if adapter is not None and self._full.calibrator is not None:
            weights = row_weights(scorers.truth)
            rows = np.random.default_rng(seed).permutation(np.flatnonzero(weights))
            rows = rows[: MOST_CALIBRATED // len(full.classes_)]
            sample, weights = take_rows(X, rows), weights[rows, None] / weights[rows].mean()
            self._calibration = self._full.transform(sample), full.predict_proba(sample) * weights
        self._front = None if front is None else self._read_front(front)

    @property
    def description(self) -> str:
        if self.boosted:
            return "the full model's first rounds"
        return f"members of the full model drawn at random, n_draws={len(self._orders)}"

    def draws(self, size: float) -> Iterator[Answers]:
        """Yield the answers of untouched subsets of this size, if `full` has such subsets."""
        last, answers = None, None
        for order in self._orders:
            if size <= len(order):
                kept = sorted(order[: int(size)].tolist())
                if answers is None or kept != last:
                    last, answers = kept, Answers(self._keep(kept), self._X)
                yield answers

    def random_curve(self) -> pd.DataFrame | None:
        if not self._orders:
            return None
        sizes = np.geomspace(1, len(self._orders[0]), N_RANDOM_SIZES).round()
        sizes = np.union1d(sizes, [self._size])
        return self._curve(answers for size in sizes for answers in self.draws(size))

    def front_curve(self) -> pd.DataFrame | None:
        if self._front is None:
            return None
        return self._curve(Answers(model, self._X) for model in self._front)

    def _curve(self, points: Iterable[Answers]) -> pd.DataFrame:
        scorers, name = self._scorers, self._scorers.names[0]
        rows = [(count_members(p.model), scorers.error(p), scorers.score(p, name)) for p in points]
        return pd.DataFrame(rows, columns=["size", "error", name])

    def _keep(self, kept: list[int]) -> BaseEstimator:
        wrappers, small = self._full, self._full.adapter.keep(kept)
        if self._calibration is not None:
            # The full model's curves would misread a few members, and make them too easy to beat.
            wrappers = recalibrated(wrappers, small, *self._calibration)
        return wrappers.wrap(small)

    def _read_front(self, front: FrontLike) -> list[BaseEstimator]:
        if isinstance(front, list | tuple) and all(hasattr(point, "predict") for point in front):
            return list(front)
        adapter = self._full.adapter
        names = check_names(adapter.names(), len(adapter.members))
        masks = check_masks("front", align_members("front", front, names), len(names), ndim=2)
        if not masks.any(axis=1).all():
            raise ValueError("front has a mask that selects no member.")
        return [self._keep(np.flatnonzero(mask).tolist()) for mask in masks]


def count_members(model: BaseEstimator) -> float:
    """Return the number of members that vote in `model`, or NaN if it has none."""
    inside = unwrap(model)
    if inside.calibrator is not None:
        folds = inside.calibrator.calibrated_classifiers_
        return sum(count_members(fold.estimator) for fold in folds)
    if hasattr(inside.ensemble, "pruned_estimator_"):
        return count_members(inside.ensemble.pruned_estimator_)
    return np.nan if (adapter := _adapter(model)) is None else len(adapter.members)


def _adapter(model: BaseEstimator) -> Adapter | None:
    try:
        return unwrap(model).adapter
    except TypeError:
        return None


def _orders(adapter: Adapter, n_draws: int, seed: int) -> list[NDArray[np.intp]]:
    """Return orders of the members, whose first few stand for training only so many."""
    rng, n_members = np.random.default_rng(seed), len(adapter.members)
    if adapter.boosted:  # Each round builds on those before it.
        return [np.arange(n_members)]
    # Members of weight zero cannot vote, so they are drawn last.
    silent = 0 if (weights := adapter.weights()) is None else np.equal(weights, 0)
    return [np.argsort(silent + rng.random(n_members)) for _ in range(n_draws)]
