"""One minus the area under the ROC curve: the share of pairs of rows that are ranked wrongly."""

import numpy as np

from pepd_pymoo._compile._jit import callback
from pepd_pymoo._compile._structs import unpack
from pepd_pymoo.objectives.fitting._mixture import Mixture
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._pool import row_weights

POSITIVE = 0
NEGATIVE = 1
FOLLOWING = 0
HEADS = 1
PENDING = 2


def pair_weights(pool: Pool, is_positive: np.ndarray) -> np.ndarray:
    """Weigh each (row, column), so that the products of a positive and a negative sum to 1.

    The negatives have a minus sign. A column without both is left out of the mean.
    """
    rows = row_weights(pool)
    positives = rows @ is_positive
    negatives = rows @ ~is_positive
    ranked = (positives > 0) & (negatives > 0)
    if not ranked.any():
        raise ValueError('error="roc_auc" needs rows of two classes or more; y has one.')
    positives, negatives = np.where(ranked, [positives * ranked.sum(), negatives], np.inf)
    return rows[:, None] / np.where(is_positive, positives, -negatives)


@callback
def evaluate_auc(address: int) -> int:
    """Deal each column's rows into buckets by score, and those again that hold both classes.

    Pairs are counted between buckets, so nothing is sorted. A bucket is a linked list of rows.
    """
    mixture = unpack(address, Mixture)
    error = 0.0
    mean = mixture.mean
    stakes = mixture.stakes
    n_columns = mixture.n_columns
    n_rows = mean.size // n_columns
    links = np.empty((3, n_rows + 1), np.int64)
    totals = np.empty((n_rows + 1, 2))
    for column in range(n_columns):
        links[PENDING, 0] = -1
        for row in range(n_rows):
            if stakes[row * n_columns + column]:
                links[FOLLOWING, row] = links[PENDING, 0]
                links[PENDING, 0] = row
        n_pending = int(links[PENDING, 0] >= 0)
        while n_pending:
            n_pending -= 1
            row = links[PENDING, n_pending]
            count = 0
            low = 2**62
            high = 0
            while row >= 0:  # The bits of floats that are not negative sort as the floats do.
                bits = int(np.float64(mean[row * n_columns + column]).view(np.int64))
                count = count + 1
                low = min(low, bits)
                high = max(high, bits)
                row = links[FOLLOWING, row]
            for bucket in range(count + 1):
                links[HEADS, bucket] = -1
                totals[bucket, POSITIVE] = totals[bucket, NEGATIVE] = 0.0

            row = links[PENDING, n_pending]
            scale = count / max(high - low, 1)
            while row >= 0:
                bits = int(np.float64(mean[row * n_columns + column]).view(np.int64))
                bucket = int((bits - low) * scale)
                stake = stakes[row * n_columns + column]
                totals[bucket, int(stake < 0)] += abs(stake)
                following = links[FOLLOWING, row]
                links[FOLLOWING, row] = links[HEADS, bucket]
                links[HEADS, bucket] = row
                row = following
            if low == high:  # a tie counts half
                error += totals[0, POSITIVE] * totals[0, NEGATIVE] / 2
                continue
            positives_below = 0.0
            for bucket in range(count + 1):
                error += positives_below * totals[bucket, NEGATIVE]
                positives_below += totals[bucket, POSITIVE]
                links[PENDING, n_pending] = links[HEADS, bucket]
                n_pending += (totals[bucket, POSITIVE] > 0) & (totals[bucket, NEGATIVE] > 0)
    mixture.result.error = error
    return 0
