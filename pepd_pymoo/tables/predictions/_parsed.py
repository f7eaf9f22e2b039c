"""The result of `read_predictions`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pepd_pymoo._types import Floats
from pepd_pymoo.pool import Pool


@dataclass(frozen=True, eq=False)
class ParsedPredictions:
    """What each member predicts for the same rows.

    Attributes
    ----------
    kind : {"labels", "probabilities", "values"}
    outputs : dict of name to ndarray of shape (n_samples,) or (n_samples, n_classes)
        Probabilities have a column per class, except that two classes have only that of the last.
    y : ndarray of shape (n_samples,), or None
    classes : ndarray, or None for values
    ids : list of str, or of tuples of str if several columns make the id; or None
    target : str or None
        The name of the column of true labels.
    files : tuple of Path
        All that were read.
    sample_weight : ndarray of shape (n_samples,), or None
    n_left_out : int
        The number of rows that no member predicts.
    class_columns : tuple of str, or None
        What the files call each class's column, if they agree and do more than number them.
    """

    kind: str
    outputs: dict[str, np.ndarray]
    y: np.ndarray | None
    classes: np.ndarray | None
    ids: list[str] | list[tuple[str, ...]] | None
    target: str | None
    files: tuple[Path, ...]
    sample_weight: Floats | None = None
    n_left_out: int = 0
    class_columns: tuple[str, ...] | None = None

    def pool(self, rows: ArrayLike | None = None) -> Pool:
        """Return the pool of all rows, or of those that the indices or the mask `rows` select."""
        if self.y is None:
            raise ValueError("A pool needs true labels. Give read_predictions a target.")
        chosen = slice(None) if rows is None else np.asarray(rows)
        outputs = {name: output[chosen] for name, output in self.outputs.items()}
        y = self.y[chosen]
        weights = None if self.sample_weight is None else self.sample_weight[chosen]
        if self.kind == "probabilities":
            return Pool.from_probabilities(outputs, y, classes=self.classes, sample_weight=weights)
        if self.kind == "values":
            return Pool.from_values(outputs, y, sample_weight=weights)
        return Pool(outputs, y, classes=self.classes, sample_weight=weights)

    def has_rows_of(self, other: Self) -> bool:
        """Tell whether both hold the same targets and predictions, in any order of the rows."""
        ours = [np.asarray(self.y), *self.outputs.values()]
        theirs = [np.asarray(other.y), *other.outputs.values()]
        if not np.array_equal(np.sort(ours[1], axis=0), np.sort(theirs[1], axis=0)):
            return False  # The first member nearly always tells, before any row is built.
        return sorted(np.column_stack(ours).tolist()) == sorted(np.column_stack(theirs).tolist())
