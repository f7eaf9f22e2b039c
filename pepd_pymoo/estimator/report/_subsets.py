"""The other ensembles that a report shows: random subsets without a refit, and the front."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from pepd_pymoo._inputs._rows import take_rows
from pepd_pymoo.estimator.report._answers import Answers
from pepd_pymoo.estimator.report._scores import Evaluation
from pepd_pymoo.models._calibration import recalibrated
from pepd_pymoo.models._costs import count_members
from pepd_pymoo.models._keep import read_masks
from pepd_pymoo.models._wrappers import Unwrapped, unwrap

N_RANDOM_SIZES = 12
MOST_CALIBRATED = 10_000  # rows times classes, for each subset
FrontLike = ArrayLike | Sequence[BaseEstimator]


class Subsets:
    """Makes subsets of `full`, which share its members, and scores them one at a time."""

    def __init__(
        self,
        full: Unwrapped,
        answers: Answers,
        evaluation: Evaluation,
        size: float,
        front: FrontLike | None,
        n_draws: int,
        seed: int,
    ) -> None:
        # The curves are scored later, when the user may have fitted the model again.
        self._full = full.snapshot() if full.has_members else full
        self._X = answers.X
        self._evaluation = evaluation
        self._size = size
        self._orders = full.adapter.draw_orders(n_draws, seed) if full.has_members else []
        self.boosted = full.has_members and full.adapter.boosted
        self._calibration = None
        if full.has_members and full.calibrator is not None:
            weights = evaluation.sample.weights
            rows = np.random.default_rng(seed).permutation(np.flatnonzero(weights))
            rows = rows[: MOST_CALIBRATED // len(full.calibrator.classes_)]
            weighted = answers.probabilities[rows] * (weights[rows, None] / weights[rows].mean())
            self._calibration = full.transform(take_rows(answers.X, rows)), weighted
        self._front = None if front is None else self._read_front(front)

    @property
    def description(self) -> str:
        if self.boosted:
            return "the full model's first rounds"
        return f"members of the full model drawn at random, n_draws={len(self._orders)}"

    def draws(self, size: float) -> Iterator[Answers]:
        """Yield the answers of untouched subsets of this size, if `full` has such subsets."""
        orders = [order for order in self._orders if size <= len(order)]
        subsets = [sorted(order[: int(size)].tolist()) for order in orders]
        for kept, repeats in groupby(subsets):  # Equal draws in a row predict only once.
            answers = Answers(self._keep(kept), self._X)
            yield from (answers for _ in repeats)

    def random_curve(self) -> pd.DataFrame | None:
        """Return the scores of untouched subsets, from one member to all."""
        if not self._orders:
            return None
        sizes = np.geomspace(1, len(self._orders[0]), N_RANDOM_SIZES).round()
        sizes = np.union1d(sizes, [self._size])
        return self._curve((int(size), answers) for size in sizes for answers in self.draws(size))

    def front_curve(self) -> pd.DataFrame | None:
        """Return the scores of the front's points."""
        if self._front is None:
            return None
        return self._curve((size, Answers(model, self._X)) for size, model in self._front)

    def _curve(self, points: Iterable[tuple[float, Answers]]) -> pd.DataFrame:
        evaluation = self._evaluation
        name = evaluation.names[0]
        rows = [
            (size, evaluation.error(answers), evaluation.score(answers, name, evaluation.truth))
            for size, answers in points
        ]
        return pd.DataFrame(rows, columns=["size", "error", name])

    def _keep(self, kept: list[int]) -> BaseEstimator:
        wrappers = self._full
        small = wrappers.adapter.keep(kept)
        if self._calibration is not None:
            # The full model's curves would misread a few members, and make them too easy to beat.
            wrappers = recalibrated(wrappers, small, *self._calibration)
        return wrappers.wrap(small)

    def _read_front(self, front: FrontLike) -> list[tuple[float, BaseEstimator]]:
        """Return the size and the model of each point."""
        if isinstance(front, list | tuple) and all(hasattr(point, "predict") for point in front):
            return [(count_members(unwrap(model)), model) for model in front]
        masks = read_masks("front", front, self._full.adapter, ndim=2)
        if not masks.any(axis=1).all():
            raise ValueError("front has a mask that selects no member.")
        return [(int(mask.sum()), self._keep(np.flatnonzero(mask).tolist())) for mask in masks]
