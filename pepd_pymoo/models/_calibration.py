"""Calibrates a pruned ensemble again, to the probabilities of the full model."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

from pepd_pymoo._inputs._rows import take_rows
from pepd_pymoo.models._wrappers import Unwrapped


class _Frozen(FrozenEstimator):
    """Takes weights, so that the calibrator does not warn that they went unused."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "_Frozen":
        return self


def recalibrated(full: Unwrapped, small: Any, X: Any, shares: NDArray[np.float64]) -> Unwrapped:
    """Return the wrappers of `full` around `small`, with the outermost calibrator fitted again.

    `X` holds transformed rows, and `shares` the full model's probabilities for them, times the
    rows' weights. Labels would not do, because these rows may have trained the members.
    """
    old: Any = full.calibrator
    depth = next(at for at, layer in enumerate(full.layers) if layer is old)
    outer, inner = full.layers[:depth], full.layers[depth + 1 :]
    X = take_rows(X, np.arange(len(shares)).repeat(len(old.classes_)))
    frozen, rows = _Frozen(Unwrapped(small, inner).head(small)), np.arange(shares.size)
    again = CalibratedClassifierCV(frozen, method=old.method, cv=[(rows, rows)])
    with config_context(enable_metadata_routing=False):
        again.fit(X, np.tile(old.classes_, len(shares)), sample_weight=shares.ravel())
    new = copy.copy(old)
    new.calibrated_classifiers_ = again.calibrated_classifiers_
    return Unwrapped(small, (*outer, new, *inner))
