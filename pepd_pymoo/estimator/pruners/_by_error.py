"""Selection by an error that the user names, as in the paper."""

import numpy as np

from pepd_pymoo.estimator.pruners._base import Pruner
from pepd_pymoo.estimator.pruners._front_search import FrontSearch
from pepd_pymoo.objectives import Pairwise
from pepd_pymoo.problems import Front


class ErrorPruner(Pruner):
    """Finds the members of lowest g on the real rows. Trees stay as they were trained."""

    def _find_front(self, search: FrontSearch) -> Front:
        error = self.settings.error
        # An error of the user's own may rely on the order of the rows.
        in_given_order = np.setdiff1d(np.arange(len(self.full.rows.y)), self.held_out)
        pool = self.full.pool(in_given_order)
        if self.full.has_memorised(pool):
            raise ValueError(
                "error would choose members by rows that they have memorised, as they do their "
                "training rows, and those say nothing about new ones. Pass other rows, or leave "
                "error out to imitate the full model."
            )
        # A Pairwise error ignores the members' weights, and a plain function may.
        sees_weights = not (callable(error) or isinstance(error, Pairwise))
        self.refits = search.can_fit_weights and sees_weights
        return search.weighted_front(pool, error) if self.refits else search.front(pool, error)
