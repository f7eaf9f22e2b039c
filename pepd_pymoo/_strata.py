"""Stratified draws of rows. scikit-learn's splitters refuse, or warn about, a very rare class."""

import numpy as np

from pepd_pymoo._types import Index


def stratified_order(strata: np.ndarray, rng: np.random.Generator) -> Index:
    """Shuffle the row numbers so that any slice of them holds the strata in proportion.

    One row of each stratum comes first. So if the last rows are held out, the training rows still
    hold every class.

    Examples
    --------
    >>> y = np.array([0, 0, 0, 0, 1, 1, 2])
    >>> sorted(y[stratified_order(y, np.random.default_rng(0))[:3]].tolist())
    [0, 1, 2]
    """
    _, codes, counts = np.unique(strata, return_inverse=True, return_counts=True)
    by_stratum = np.lexsort((rng.random(len(codes)), codes))
    firsts = np.cumsum(counts) - counts
    # Each stratum is spread evenly along a line, so any cut divides all of them alike.
    rank = np.arange(len(codes)) - firsts.repeat(counts)
    place = (rank + rng.random(len(counts)).repeat(counts)) / counts.repeat(counts)
    place[firsts] = -1
    return by_stratum[place.argsort(kind="stable")]
