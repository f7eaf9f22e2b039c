"""Forests and bagged trees: a few trees are chosen, and refitted, to imitate the full model."""

from functools import cached_property
from typing import Any

import numpy as np

from pepd_pymoo.estimator import _constants as constants
from pepd_pymoo.estimator.pruners._base import Pruner
from pepd_pymoo.estimator.pruners._search import Search, gram_error
from pepd_pymoo.estimator.pruners._teacher import Teacher, fit_teacher, scarce_classes
from pepd_pymoo.estimator.trees._answers import count_pooled
from pepd_pymoo.estimator.trees._distiller import Distiller
from pepd_pymoo.problems import Front


class ForestPruner(Pruner):
    """Compares and refits the trees on synthetic rows, which the full model labels.

    The real labels never reach a leaf. They only tell the few useful trees of an ensemble whose
    members were given different columns.
    """

    _teacher: Teacher | None = None

    def _find_front(self, search: Search) -> Front:
        full = self.full
        # New leaves could break a monotonic constraint.
        is_free = getattr(full.adapter.members[0], "monotonic_cst", None) is None
        self.refits = self.settings.refit and is_free
        self._scarce = self._scarce_classes()
        sample = self.searched[: count_pooled(full.adapter)]
        pool = full.pool(sample)
        # A tolerance is measured against the full model, so that must be the teacher.
        if full.has_labels and self.settings.tolerance is None:
            self._teacher = fit_teacher(
                pool,
                full.groups[sample],
                self._scarce,
                alike=not self._columns_differ(),
                least_standard_errors=constants.TREE_STANDARD_ERRORS,
                least_gain=constants.TREE_GAIN,
            )
        self.learns_labels = bool(self._teacher and np.ptp(self._teacher.weights))
        transfer = self._distiller.searched_set
        self.note = (
            f"Trees were {'chosen and refitted' if self.refits else 'chosen'} to imitate the full "
            f"model on {len(transfer.answers):,} synthetic rows around {len(self.searched):,} rows."
        )
        if self._teacher:
            self.note += f" {self._teacher.note}"
        return search.front(pool, gram_error(transfer.gram(self._distiller.trees), pool))

    def _columns_differ(self) -> bool:
        """Tell whether the trees read different columns, so that some may truly be far better."""
        adapter = self.full.adapter
        columns = np.arange(self.full.ensemble.n_features_in_)
        members = range(len(adapter.members))
        return len({frozenset(columns[adapter.columns(member)]) for member in members}) > 1

    def _scarce_classes(self) -> list[Any]:
        if self.full.adapter.is_regression:
            return []
        model = self.full.ensemble
        rows = self.full.rows.take(self.searched)
        return scarce_classes(rows.y, model.classes_, lambda: model.predict_proba(rows.X))

    def _ensemble_at(self, point: int) -> Any:
        mask = self.front.masks[point]
        if self.refits and not mask.all():
            return self._distiller.student(mask)
        return super()._ensemble_at(point)

    @cached_property
    def _distiller(self) -> Distiller:
        return Distiller(
            self.full,
            self.searched,
            self.held_out,
            self.settings,
            self.seed,
            teacher_weights=self._teacher.weights if self._teacher else None,
            scarce=self._scarce,
        )
