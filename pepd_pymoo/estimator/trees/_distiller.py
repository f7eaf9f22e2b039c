"""Holds the transfer sets of one ensemble of trees, and refits subsets of it on them."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo.estimator._rows import LabelledRows
from pepd_pymoo.estimator._settings import Settings
from pepd_pymoo.estimator._teacher import Teacher
from pepd_pymoo.estimator.trees._answers import Floats, Trees
from pepd_pymoo.estimator.trees._refit import refit_trees
from pepd_pymoo.estimator.trees._synthetic import Index
from pepd_pymoo.estimator.trees._transfer_set import TransferSet, draw_transfer_set
from pepd_pymoo.models._adapters import Adapter
from pepd_pymoo.models._keep import keep_members
from pepd_pymoo.models._wrappers import unwrap


class Distiller:
    """Trees answer so quickly that they can be compared, refitted and checked on synthetic rows.

    Those around the `searched` rows serve the search, and those around the `held_out` ones the
    check. The final refit has both. Without a `teacher`, the full model labels them.
    """

    def __init__(
        self,
        adapter: Adapter,
        rows: LabelledRows,
        searched: Index,
        held_out: Index,
        teacher: Teacher | None,
        settings: Settings,
        seed: int,
    ) -> None:
        self.trees, self.rows, self.teacher = Trees(adapter, settings), rows, teacher
        self.searched, self.held_out, self.seed = searched, held_out, seed

    @cached_property
    def searched_set(self) -> TransferSet:
        return self._draw(self.searched, stream=0)

    @cached_property
    def held_out_set(self) -> TransferSet:
        return self._draw(self.held_out, stream=1)

    def student(self, mask: NDArray[np.bool_]) -> Any:
        """Return the ensemble of the trees in `mask`, refitted on all synthetic rows."""
        transfer = self.searched_set
        return self._refit(
            mask, transfer.join(self.held_out_set) if self.held_out.size else transfer
        )

    def held_out_answers(self, mask: NDArray[np.bool_]) -> Floats:
        """Return what these trees answer on the held-out set, which their refit has not seen."""
        small = self.trees.adapter.keep(np.flatnonzero(mask).tolist())
        if can_refit(self.trees.adapter, self.trees.settings):
            # The check counts every change as a loss, so the labels must bring none.
            small = self._refit(mask, self.searched_set._replace(target=self.searched_set.teacher))
        kept = Trees(unwrap(small).adapter, self.trees.settings)
        return kept.answer(self.held_out_set.X, kept.weights)

    def _refit(self, mask: NDArray[np.bool_], transfer: TransferSet) -> Any:
        small = keep_members(self.trees.adapter.model, mask)
        scarce = self.teacher.scarce if self.teacher else []
        refit_trees(self.trees, np.flatnonzero(mask).tolist(), transfer, scarce, small.estimators_)
        return small

    def _draw(self, index: Index, stream: int) -> TransferSet:
        share = len(index) / (len(self.searched) + len(self.held_out))
        rng = np.random.default_rng([self.seed, stream])
        return draw_transfer_set(self.trees, self.rows.take(index), self.teacher, share, rng)


def can_refit(adapter: Adapter, settings: Settings) -> bool:
    """Tell whether an ensemble of trees gets new leaves, which could break a constraint."""
    free = getattr(adapter.members[0], "monotonic_cst", None) is None
    return settings.auto and settings.refit and free and not adapter.boosted
