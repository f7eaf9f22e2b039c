"""Holds the transfer sets of one ensemble of trees, and refits subsets of it on them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from pepd_pymoo._types import Floats, Index
from pepd_pymoo.estimator._full_model import FullModel
from pepd_pymoo.estimator._settings import Settings
from pepd_pymoo.estimator.trees._answers import Trees
from pepd_pymoo.estimator.trees._nodes import rebuild
from pepd_pymoo.estimator.trees._refit import refit_trees
from pepd_pymoo.estimator.trees._transfer_set import TransferSet, draw_transfer_set


class Distiller:
    """Draws synthetic rows, and refits subsets of the trees to the teacher's answers on them.

    The rows drawn around the real rows `searched` are for the search. Those around `held_out` are
    for checking a tolerance, and the final refit uses both. The teacher is the mean of all trees at
    `teacher_weights`, which are their own by default.
    """

    def __init__(
        self,
        full: FullModel,
        searched: Index,
        held_out: Index,
        settings: Settings,
        seed: int,
        teacher_weights: Floats | None = None,
        scarce: Sequence[object] = (),
    ) -> None:
        self.trees = Trees(full.adapter, settings)
        self.searched = searched
        self.held_out = held_out
        self._full = full
        self._seed = seed
        self._teacher_weights = self.trees.weights if teacher_weights is None else teacher_weights
        self._scarce = scarce

    @cached_property
    def searched_set(self) -> TransferSet:
        return self._draw(self.searched, stream=0)

    @cached_property
    def held_out_set(self) -> TransferSet:
        return self._draw(self.held_out, stream=1)

    def student(self, mask: NDArray[np.bool_]) -> BaseEstimator:
        """Return the ensemble of the trees in `mask`, refitted on all synthetic rows."""
        kept = np.flatnonzero(mask).tolist()
        transfer = self.searched_set
        if self.held_out.size:
            transfer = transfer.join(self.held_out_set, self.trees, kept)
        small = self._full.keep(mask)
        refitted = refit_trees(self.trees, kept, transfer, self._scarce)
        for member, (table, merged_into) in zip(small.estimators_, refitted, strict=True):
            member.tree_ = rebuild(member, table, merged_into)
        return small

    def held_out_answers(self, mask: NDArray[np.bool_], refits: bool) -> Floats:
        """Return what these trees answer on the held-out set, which their refit has not seen."""
        kept = np.flatnonzero(mask).tolist()
        tables = [self.trees.values[member] for member in kept]
        if refits:
            refitted = refit_trees(self.trees, kept, self.searched_set, self._scarce)
            tables = [table for table, _ in refitted]
        leaves = self.held_out_set.leaves(self.trees, kept)
        shares = self.trees.weights[kept] / self.trees.weights[kept].sum()
        answers = np.zeros_like(self.held_out_set.answers)
        for share, table, own in zip(shares, tables, leaves, strict=True):
            answers += (share * table).take(own, axis=0)
        return answers

    def _draw(self, index: Index, stream: int) -> TransferSet:
        share = len(index) / (len(self.searched) + len(self.held_out))
        rows = self._full.rows._replace(groups=self._full.groups).take(index)
        rng = np.random.default_rng([self._seed, stream])
        return draw_transfer_set(self.trees, rows, self._teacher_weights, share, rng)
