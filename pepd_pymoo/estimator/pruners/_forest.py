"""Forests and bagged trees: a few trees are chosen, and refitted, to imitate the full model."""

from functools import cached_property

import numpy as np
from sklearn.base import BaseEstimator

from pepd_pymoo._types import Floats
from pepd_pymoo.estimator import _constants as constants
from pepd_pymoo.estimator.pruners._base import Pruner
from pepd_pymoo.estimator.pruners._front_search import FrontSearch, distance_from_teacher
from pepd_pymoo.estimator.pruners._teacher import Teacher, scarce_classes
from pepd_pymoo.estimator.trees._answers import max_pool_rows
from pepd_pymoo.estimator.trees._distiller import Distiller
from pepd_pymoo.problems import Front


class ForestPruner(Pruner):
    """Compares and refits the trees on synthetic rows, which the full model labels.

    The real labels never reach a leaf. They only move the teacher's weight to the useful trees, if
    the trees were trained on different columns.
    """

    _teacher_weights: Floats | None = None  # None if the teacher is the full model

    def _find_front(self, search: FrontSearch) -> Front:
        full = self.full
        # New leaves could break a monotonic constraint.
        is_free = getattr(full.adapter.members[0], "monotonic_cst", None) is None
        self.refits = self.settings.refit and is_free
        self._scarce = self._scarce_classes()
        sample = self.searched[: max_pool_rows(full.adapter)]
        pool = full.pool(sample)
        self.learns_labels = False
        teacher_note = ""
        # A tolerance is measured against the full model, so that must be the teacher.
        if full.has_labels and self.settings.tolerance is None:
            teacher = Teacher(
                pool,
                full.groups[sample],
                self._scarce,
                alike=not self._columns_differ(),
                least_standard_errors=constants.TREE_STANDARD_ERRORS,
                least_gain=constants.TREE_GAIN,
            )
            self._teacher_weights = teacher.weights
            # The trees start with equal weights, so unequal ones show that the labels moved them.
            self.learns_labels = bool(np.ptp(teacher.weights))
            teacher_note = f" {teacher.note}"
        transfer = self._distiller.searched_set
        done = "chosen and refitted" if self.refits else "chosen"
        self.note = (
            f"Trees were {done} to imitate the full model on {len(transfer.answers):,} synthetic "
            f"rows around {len(self.searched):,} rows.{teacher_note}"
        )
        gram = transfer.gram(self._distiller.trees)
        return search.front(pool, distance_from_teacher(gram, pool), self.refits)

    def _columns_differ(self) -> bool:
        """Tell whether the trees read different columns, so that some may truly be far better."""
        adapter = self.full.adapter
        columns = np.arange(self.full.ensemble.n_features_in_)
        members = range(len(adapter.members))
        return len({frozenset(columns[adapter.columns(member)]) for member in members}) > 1

    def _scarce_classes(self) -> list[object]:
        if self.full.adapter.is_regression:
            return []
        model = self.full.ensemble
        rows = self.full.rows.take(self.searched)
        return scarce_classes(rows.y, model.classes_, lambda: model.predict_proba(rows.X))

    def _ensemble_at(self, point: int) -> BaseEstimator:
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
            teacher_weights=self._teacher_weights,
            scarce=self._scarce,
        )
