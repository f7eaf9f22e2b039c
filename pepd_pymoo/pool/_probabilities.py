"""One member's probabilities: a column per class or, of two classes, a vector for the second."""

import numpy as np

from pepd_pymoo._types import Floats


def as_table(probabilities: Floats) -> Floats:
    """Return a member's column for each class, also if only the second of two is given."""
    if probabilities.ndim == 2:
        return probabilities
    return np.column_stack([1 - probabilities, probabilities])


def most_probable(probabilities: Floats) -> np.ndarray:
    """Return the code of a member's most probable class for each cell, the first on a tie."""
    if probabilities.ndim == 1:
        return probabilities > 0.5
    if probabilities.shape[1] == 2:  # argmax is slow along so short an axis.
        return probabilities[:, 1] > probabilities[:, 0]
    return probabilities.argmax(axis=1)


def is_one_hot(probabilities: Floats) -> bool:
    """Tell whether a member's checked probabilities are all 0 or 1."""
    return bool(((probabilities == 0) | (probabilities == 1)).all())
