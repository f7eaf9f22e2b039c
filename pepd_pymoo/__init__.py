"""Pareto ensemble pruning for pymoo: of many trained models, keep the few that predict best."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pepd_pymoo.algorithms import POSS, POSSPlus
    from pepd_pymoo.blending import blend
    from pepd_pymoo.estimator import (
        ParetoPrunedClassifier,
        ParetoPrunedRegressor,
        keep_members,
        prune,
        pruning_report,
    )
    from pepd_pymoo.objectives import (
        Metric,
        Pairwise,
        diversity_measure,
        diversity_penalty,
        subset_error,
    )
    from pepd_pymoo.pool import Pool
    from pepd_pymoo.problems import (
        EnsemblePruningProblem,
        SubsetProblem,
        cross_validate_front,
        front_masks,
        front_table,
    )

__all__ = [
    "POSS",
    "EnsemblePruningProblem",
    "Metric",
    "POSSPlus",
    "Pairwise",
    "ParetoPrunedClassifier",
    "ParetoPrunedRegressor",
    "Pool",
    "SubsetProblem",
    "blend",
    "cross_validate_front",
    "diversity_measure",
    "diversity_penalty",
    "front_masks",
    "front_table",
    "keep_members",
    "prune",
    "pruning_report",
    "subset_error",
]
_LAYERS = ("pool", "objectives", "blending", "problems", "algorithms", "estimator")


def __getattr__(name: str) -> object:
    """Load a name on first use, so that `pepd --help` need not wait for the numerical libraries."""
    if name in __all__:
        for layer in _LAYERS:
            module = import_module(f"{__name__}.{layer}")
            if name in module.__all__:
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
