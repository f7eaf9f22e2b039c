"""From a fitted model to a small one, and the evidence for deploying it."""

from pepd_pymoo.estimator._estimators import ParetoPrunedClassifier, ParetoPrunedRegressor
from pepd_pymoo.estimator._prune import prune
from pepd_pymoo.estimator.report._report import pruning_report
from pepd_pymoo.estimator.report._summary import PruningReport
from pepd_pymoo.models._keep import keep_members

__all__ = [
    "ParetoPrunedClassifier",
    "ParetoPrunedRegressor",
    "PruningReport",
    "keep_members",
    "prune",
    "pruning_report",
]
