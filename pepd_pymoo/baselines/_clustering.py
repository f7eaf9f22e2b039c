"""Pruning by keeping one member from each cluster of members that fail together."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from pepd_pymoo.baselines._pruning import Pruning, check_arguments, check_votes, first_lowest, pick
from pepd_pymoo.objectives._weights import cell_weights
from pepd_pymoo.objectives.terms._pairs import outcomes
from pepd_pymoo.pool import Pool


def clustering(
    pool: Pool, *, max_size: int | None = None, seed: int | None = None, stop: str = "best"
) -> Pruning:
    """Cluster the members by complete linkage, and keep one from each cluster.

    The distance of two members is 1 less the share of rows on which both are wrong. A cluster
    sends the member farthest on average from those outside it, or in a tie the more accurate one.
    Each number of clusters gives a candidate. `stop` is as for `reduce_error`.

    Examples
    --------
    >>> pool = Pool([[0, 1, 1, 1], [0, 1, 1, 1], [1, 1, 1, 0]], [0, 1, 1, 0])
    >>> clustering(pool, max_size=2).masks.tolist()
    [[True, False, False], [True, False, True]]
    """
    limit = check_arguments(pool, max_size, seed, stop)
    check_votes("clustering", pool)
    weights = cell_weights(pool)
    both_wrong = outcomes(pool, weights).both_wrong / weights.sum()
    distances = (1 - both_wrong).round(12)
    np.fill_diagonal(distances, 0)
    masks = _representatives(distances, errors=both_wrong.diagonal())
    return pick(pool, masks[:limit].copy(), stop)


def _representatives(distances: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Return a mask for each number of clusters from 1 to n, with one member of each cluster."""
    n = len(distances)
    masks = np.ones((n, n), bool)
    if n == 1:
        return masks
    merges = linkage(squareform(distances, checks=False), "complete")[:, :2]
    clusters = {member: np.array([member]) for member in range(n)}
    to_outside = distances.sum(axis=1)  # each member's total distance from the other clusters
    for step, pair in enumerate(merges):
        left, right = (clusters.pop(int(cluster)) for cluster in pair)
        between = distances[np.ix_(left, right)]
        to_outside[left] -= between.sum(axis=1)
        to_outside[right] -= between.sum(axis=0)
        merged = np.union1d(left, right)
        clusters[n + step] = merged  # SciPy numbers the new clusters so.
        best = first_lowest(-to_outside[merged] / n, errors[merged])
        row = len(clusters) - 1
        masks[row] = masks[row + 1]
        masks[row, merged] = merged == merged[best]
    return masks
