"""Prunes libraries and other ensembles that are not of trees, by imitation on the real rows."""

from pepd_pymoo.estimator.pruners._base import Pruner
from pepd_pymoo.estimator.pruners._front_search import FrontSearch, distance_from_teacher
from pepd_pymoo.estimator.pruners._teacher import Teacher, scarce_classes
from pepd_pymoo.pool import Pool
from pepd_pymoo.problems import Front


class LibraryPruner(Pruner):
    """Finds the members whose mean is closest to the teacher, with new weights if it can."""

    def _find_front(self, search: FrontSearch) -> Front:
        pool = self.full.pool(self.searched)
        scarce = []
        if not pool.is_regression:
            scarce = scarce_classes(pool.y, pool.classes, pool.predict_proba)
        memorised = self.full.has_memorised(pool)
        if memorised and self.settings.tolerance is not None:
            raise ValueError(
                "tolerance needs rows that are new to the members, but a member has memorised "
                "these, as it does its training rows. Pass other rows, or give max_size. An "
                "estimator that trains the members sets rows aside with validation_fraction."
            )
        teacher = Teacher(pool, self.full.groups[self.searched], scarce, memorised=memorised)
        self.note = f"Members were chosen on {pool.n_samples:,} rows. {teacher.note}"
        error = distance_from_teacher(teacher.gram(), pool)
        # Weights would go to members that memorise best, or that never predict a scarce class.
        self.refits = search.can_fit_weights and not (memorised or scarce)
        if self.refits:
            return search.weighted_front(pool, error)
        return _without_ties(search.front(pool, error), pool)


def _without_ties(front: Front, pool: Pool) -> Front:
    """Drop the even sizes of a majority vote on two classes, as ties go to the first class."""
    if pool.is_regression or pool.is_soft or pool.n_classes > 2 or pool.member_weights is not None:
        return front
    kept = (front.masks.sum(axis=1) % 2 == 1) | front.masks.all(axis=1)
    return front.take(kept) if kept.any() else front
