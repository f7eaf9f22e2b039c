"""Rows of features, in any form that a model takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


def take_rows(X: Any, rows: NDArray[np.intp]) -> Any:
    """Return some rows of `X`, in the form that it has."""
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if hasattr(X, "column_names"):  # an Arrow table
        return X.take(rows)
    return X.tocsr()[rows] if sparse.issparse(X) else getattr(X, "iloc", X)[rows]
