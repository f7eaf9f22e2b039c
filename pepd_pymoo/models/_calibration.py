"""Calibrates a pruned ensemble again, to the probabilities of the full model."""

import copy

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.tree import DecisionTreeClassifier

from pepd_pymoo._inputs._rows import take_rows
from pepd_pymoo.models._wrappers import Unwrapped, unwrap

SIGMOID_READS_LOGITS = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10)
FEW_TREES = 10


class _Frozen(FrozenEstimator):
    """Takes weights, so that the calibrator does not warn that they went unused."""

    def fit(self, X: object, y: object, sample_weight: object = None) -> "_Frozen":
        return self


def check_calibration(full: Unwrapped) -> None:
    """Refuse a sigmoid on the logits of a few trees, which no smaller ensemble can imitate.

    Such trees often answer exactly 0 or 1. Those huge logits flatten the curve everywhere else, so
    the model's probabilities depend mostly on whether every single tree agrees.
    """
    if not SIGMOID_READS_LOGITS or full.calibrator is None or full.calibrator.method != "sigmoid":
        return
    fold = unwrap(full.calibrator.calibrated_classifiers_[0].estimator).adapter
    of_trees = all(isinstance(member, DecisionTreeClassifier) for member in fold.members)
    if of_trees and fold.is_soft() and len(fold.members) <= FEW_TREES:
        raise ValueError(
            f"estimator has a sigmoid calibration of only {len(fold.members)} trees. From "
            "scikit-learn 1.10 that depends mostly on whether all trees agree, which fewer trees "
            "cannot imitate. Use method='isotonic', or prune the forest first and calibrate it "
            "afterwards on other rows."
        )


def recalibrated(
    full: Unwrapped, small: BaseEstimator, X: object, probabilities: NDArray[np.float64]
) -> Unwrapped:
    """Return the wrappers of `full` around `small`, with the outermost calibrator fitted again.

    `X` holds transformed rows. `probabilities` are the full model's for them, multiplied by the
    rows' weights. Labels would not do, because these rows may have trained the members.
    """
    old: CalibratedClassifierCV = full.calibrator
    depth = next(at for at, layer in enumerate(full.layers) if layer is old)
    outer = full.layers[:depth]
    inner = full.layers[depth + 1 :]
    # A calibrator needs labels, so each row is repeated for each class, with its probability
    # as the weight.
    X = take_rows(X, np.arange(len(probabilities)).repeat(len(old.classes_)))
    labels = np.tile(old.classes_, len(probabilities))
    frozen = _Frozen(Unwrapped(small, inner).wrap_without_pipelines(small))
    rows = np.arange(probabilities.size)
    again = CalibratedClassifierCV(frozen, method=old.method, cv=[(rows, rows)])
    with sklearn.config_context(enable_metadata_routing=False):
        again.fit(X, labels, sample_weight=probabilities.ravel())
    new = copy.copy(old)
    new.calibrated_classifiers_ = again.calibrated_classifiers_
    return Unwrapped(small, (*outer, new, *inner))
