"""One minus the area under the ROC curve: the share of pairs of rows that are ranked wrongly.

Nothing is sorted. Rows are dealt into buckets by their scores, and pairs are counted between
buckets. Only a bucket with both classes and with different scores is dealt again.
"""

from typing import NamedTuple

import numpy as np

from pepd_pymoo._compile._jit import callback, inlined
from pepd_pymoo._compile._structs import unpack
from pepd_pymoo.objectives.fitting._mixture import Mixture
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._pool import row_weights

POSITIVE, NEGATIVE, LOWEST, HIGHEST = range(4)  # a bucket's weights of each class, and its scores
END = -1  # of a linked list
FEW = 8  # rows, among which all pairs are compared directly


class Ranking(NamedTuple):
    """One column's rows, and the buckets that they are in. Each bucket is a linked list."""

    scores: np.ndarray
    weights: np.ndarray  # with a minus sign for the negative rows
    following: np.ndarray  # each row's successor
    buckets: np.ndarray  # (n_buckets, 4)
    heads: np.ndarray  # each bucket's first row
    pending: np.ndarray  # the first rows of the buckets that are still to be dealt again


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
    mixture = unpack(address, Mixture)
    n_columns = mixture.n_columns
    n_rows = mixture.mean.size // n_columns
    ranking = Ranking(
        scores=np.empty(n_rows),
        weights=np.empty(n_rows),
        following=np.empty(n_rows, np.int32),
        buckets=np.empty((n_rows + 1, 4)),
        heads=np.empty(n_rows + 1, np.int32),
        pending=np.empty(n_rows + 1, np.int32),
    )
    error = 0.0
    for column in range(n_columns):
        for row in range(n_rows):
            entry = np.uint64(row * n_columns + column)
            ranking.scores[row] = mixture.mean[entry]
            ranking.weights[row] = mixture.cell_weights[entry]
        error += _wrong_pairs(ranking)
    mixture.result.error = error
    return 0


@inlined
def _wrong_pairs(ranking: Ranking) -> float:
    n_buckets = ranking.scores.size // 4 + 1
    _empty(ranking, n_buckets)
    for row in range(ranking.scores.size):
        _put(ranking, np.uint64(row), np.uint64(min(ranking.scores[row], 1.0) * (n_buckets - 1)))
    error, n_pending = _count_between(ranking, n_buckets, 0)
    while n_pending:
        n_pending -= 1
        head = ranking.pending[n_pending]
        n_rows, low, high = _survey(ranking, head)
        if n_rows <= FEW:
            error += _count_directly(ranking, head)
            continue
        # Floats that are not negative sort as their bits do, which part even the tiniest scores.
        scale = n_rows / max(high - low, 1)
        _empty(ranking, n_rows + 1)
        while head != END:
            dealt = np.uint64(head)
            head = ranking.following[dealt]
            _put(ranking, dealt, np.uint64((_bits(ranking.scores[dealt]) - low) * scale))
        between, n_pending = _count_between(ranking, n_rows + 1, n_pending)
        error += between
    return error


@inlined
def _bits(score: float) -> int:
    return int(np.float64(score).view(np.int64))


@inlined
def _empty(ranking: Ranking, n_buckets: int) -> None:
    for bucket in range(n_buckets):
        ranking.heads[bucket] = END
        ranking.buckets[bucket, POSITIVE] = 0.0
        ranking.buckets[bucket, NEGATIVE] = 0.0
        ranking.buckets[bucket, LOWEST] = np.inf
        ranking.buckets[bucket, HIGHEST] = 0.0


@inlined
def _put(ranking: Ranking, row: np.uint64, bucket: np.uint64) -> None:
    buckets = ranking.buckets
    weight = ranking.weights[row]
    score = ranking.scores[row]
    buckets[bucket, np.uint64(weight < 0)] += abs(weight)
    buckets[bucket, LOWEST] = min(buckets[bucket, LOWEST], score)
    buckets[bucket, HIGHEST] = max(buckets[bucket, HIGHEST], score)
    ranking.following[row] = ranking.heads[bucket]
    ranking.heads[bucket] = row


@inlined
def _count_between(ranking: Ranking, n_buckets: int, n_pending: int) -> tuple[float, int]:
    """Count the pairs across buckets, and those that tie. Add the unsettled buckets as pending."""
    error = positives_below = 0.0
    for bucket in range(n_buckets):
        positives = ranking.buckets[bucket, POSITIVE]
        negatives = ranking.buckets[bucket, NEGATIVE]
        is_tie = ranking.buckets[bucket, LOWEST] == ranking.buckets[bucket, HIGHEST]
        error += negatives * (positives_below + 0.5 * is_tie * positives)
        positives_below += positives
        ranking.pending[np.uint64(n_pending)] = ranking.heads[bucket]
        n_pending += (positives > 0) & (negatives > 0) & (not is_tie)
    return error, n_pending


@inlined
def _survey(ranking: Ranking, row: int) -> tuple[int, int, int]:
    """Return a list's length, and the bits of its lowest and its highest score."""
    n_rows = high = 0
    low = 2**62
    while row != END:
        bits = _bits(ranking.scores[np.uint64(row)])
        n_rows += 1
        low = min(low, bits)
        high = max(high, bits)
        row = ranking.following[np.uint64(row)]
    return n_rows, low, high


@inlined
def _count_directly(ranking: Ranking, row: int) -> float:
    error = 0.0
    while row != END:
        score = ranking.scores[np.uint64(row)]
        weight = ranking.weights[np.uint64(row)]
        row = other = ranking.following[np.uint64(row)]
        while other != END:
            pair = max(-weight * ranking.weights[np.uint64(other)], 0.0)  # 0 within one class
            gap = ranking.scores[np.uint64(other)] - score
            error += pair * (0.5 + 0.5 * np.sign(gap) * np.sign(weight))
            other = ranking.following[np.uint64(other)]
    return error
