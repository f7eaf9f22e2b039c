"""Rows of features, in any form that a model takes."""

from typing import Any

from scipy import sparse

from pepd_pymoo._inputs._alignment import is_pandas
from pepd_pymoo._types import Index


def take_rows(X: Any, rows: Index) -> Any:
    """Return some rows of `X`, in the form that it has."""
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if hasattr(X, "column_names"):  # an Arrow table
        return X.take(rows)
    if sparse.issparse(X):
        return X.tocsr()[rows]
    return X.iloc[rows] if is_pandas(X) else X[rows]
