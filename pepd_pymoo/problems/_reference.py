"""Where a hypervolume's box ends, for a score that has no known bound."""

import math

import numpy as np

PENALTY_RATIO = 100  # A score this many times as far from zero as all lower ones is a penalty.


def highest_unpenalised(scores: np.ndarray, sizes: np.ndarray) -> float:
    """Return the highest of some subsets' scores, leaving out infinite ones and huge penalties.

    A box that reached up to a penalty would hide all differences between fronts. A score may be a
    sum over the members, so a subset's size raises the threshold. If no score is finite, the
    result is minus infinity.
    """
    finite = np.flatnonzero(np.isfinite(scores))
    if not finite.size:
        return -math.inf
    rising = finite[np.argsort(scores[finite])]
    lowest = highest = float(scores[rising[0]])
    for score, size in zip(scores[rising].tolist(), sizes[rising].tolist(), strict=True):
        scale = max(abs(lowest), abs(highest)) or 1.0
        if score > PENALTY_RATIO * size * scale:
            break
        highest = score
    return highest
