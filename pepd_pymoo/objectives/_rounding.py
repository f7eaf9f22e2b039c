"""Rounds scores, so that subsets which reach the same score by different sums compare equal.

A score keeps `DIGITS` digits of its own size: well above the noise of those sums, and well below
any real difference. One that cancels to nearly zero still has the noise of its parts, so each
objective also has a finest grid.
"""

import math

import numpy as np

from pepd_pymoo._compile._jit import inlined

DIGITS = 13
MOST_DECIMALS = 300

# For each value of a float's exponent bits, the power of ten that leaves `DIGITS` whole digits.
_EXPONENTS = np.arange(2048) - 1023
_GRIDS = 10.0 ** np.minimum(DIGITS - np.ceil(_EXPONENTS * math.log10(2)), MOST_DECIMALS)


def finest_grid(unit: float) -> float:
    """Return the steps to a whole number that keep `DIGITS` digits of a score of this size."""
    decimals = DIGITS - math.ceil(math.log10(unit)) if unit else MOST_DECIMALS
    return 10.0 ** min(decimals, MOST_DECIMALS)


def round_scores(scores: np.ndarray, finest: np.ndarray | float) -> np.ndarray:
    """Round each score to its own size, but to no more than `finest` steps to a whole number."""
    exponent = (np.float64(scores).view(np.int64) >> 52) & 2047
    grid = np.minimum(_GRIDS[exponent], finest)
    return np.rint(scores * grid) / grid + 0.0  # which turns -0.0 into 0.0


round_score = inlined(round_scores)  # the same for one score, in compiled code
