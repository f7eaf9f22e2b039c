"""The four ways to prune a model, and the choice among them."""

from pepd_pymoo.estimator._full_model import FullModel
from pepd_pymoo.estimator._settings import Settings
from pepd_pymoo.estimator.pruners._base import Pruner
from pepd_pymoo.estimator.pruners._boosting import BoostingPruner
from pepd_pymoo.estimator.pruners._by_error import ErrorPruner
from pepd_pymoo.estimator.pruners._forest import ForestPruner
from pepd_pymoo.estimator.pruners._library import LibraryPruner


def new_pruner(full: FullModel, settings: Settings, seed: int) -> Pruner:
    """Choose the method that suits the model and the settings, and run its search."""
    settings.check_kind(full.adapter.is_regression)
    if not settings.auto:
        return ErrorPruner(full, settings, seed)
    if full.adapter.boosted:
        return BoostingPruner(full, settings, seed)
    if full.is_of_trees:
        return ForestPruner(full, settings, seed)
    return LibraryPruner(full, settings, seed)
