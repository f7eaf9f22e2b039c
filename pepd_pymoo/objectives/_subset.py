"""The error and the diversity of one subset."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from pepd_pymoo._checks import check_masks
from pepd_pymoo._inputs._alignment import align_members
from pepd_pymoo.objectives._measure import Measure
from pepd_pymoo.objectives._scorer import CachePolicy, Scorer, column_of
from pepd_pymoo.objectives._settings import MeasureLike, diversity_of, error_of
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._pool import check_pool

SMALL_POOL = 2e9  # members squared times rows, up to which all members' tables are built

# Building a scorer costs far more than using it, so each is kept for as long as its pool lives.
_idle_scorers: WeakKeyDictionary[Pool, dict[str, Scorer]] = WeakKeyDictionary()


def subset_error(
    pool: Pool, mask: ArrayLike | None = None, error: MeasureLike | None = None
) -> float:
    """Return the error f of the members in `mask` (default: all), as the problem counts it.

    The default is "zero_one", or "squared" for regressors. A row on which the truth ties with
    t - 1 other classes for first place counts (t - 1) / t.

    Examples
    --------
    >>> pool = Pool([[0, 1, 1, 0], [0, 1, 0, 0], [1, 1, 1, 1]], [0, 1, 1, 0])
    >>> subset_error(pool, [True, True, False])
    0.125
    """
    masks = _as_masks(pool, mask)
    return _score(pool, masks, error_of(error, pool.is_regression), isinstance(error, str | None))


def diversity_penalty(
    pool: Pool, mask: ArrayLike | None = None, measure: MeasureLike | None = None
) -> float:
    """Return the penalty d of the members in `mask` (default: all): 0 is most diverse, 1 least.

    The default measure is "disagreement", or "ambiguity" for regressors. A single member has
    d = 1 under every measure but "fidelity".

    Examples
    --------
    >>> pool = Pool([[0, 1, 1, 0], [0, 1, 0, 0], [1, 1, 1, 1]], [0, 1, 1, 0])
    >>> diversity_penalty(pool, [True, True, False])
    0.75
    """
    masks = _as_masks(pool, mask)
    known = diversity_of(measure, pool.is_regression, "measure")
    return _score(pool, masks, known, isinstance(measure, str | None))


def diversity_measure(
    pool: Pool, mask: ArrayLike | None = None, measure: MeasureLike | None = None
) -> float:
    """Return the measure M on its own scale, as the literature reports it.

    It is NaN for one member, except under "fidelity".

    Examples
    --------
    >>> pool = Pool([[1, 1, 1, -1], [1, -1, 1, 1]], [1, 1, -1, -1])
    >>> round(diversity_measure(pool, measure="mcc"), 4)
    -0.3333
    """
    penalty = diversity_penalty(pool, mask, measure)
    chosen = _as_masks(pool, mask)[0]
    known = diversity_of(measure, pool.is_regression)
    if chosen.sum() == 1 and not known.needs_whole_pool:
        return np.nan
    if not isinstance(measure, str | None):
        return penalty
    if known.unscaled:
        return known.unscaled(pool, chosen)
    return (penalty - known.offset) / known.slope + 0.0  # which turns -0.0 into 0.0


def _score(pool: Pool, masks: np.ndarray, measure: Measure, is_ours: bool) -> float:
    # On a large pool, build tables for the chosen members only. That would change the scale of
    # member weights, though, and a user's function or "fidelity" may need the whole pool.
    is_large = pool.n_members**2 * pool.y.size > SMALL_POOL
    if is_ours and is_large and pool.member_weights is None and not measure.needs_whole_pool:
        pool = pool.select(masks[0])
        masks = masks[:, masks[0]]
    idle = _idle_scorers.setdefault(pool, {}) if is_ours else {}
    scorer = idle.pop(measure.name, None) or _scorer(pool, measure, CachePolicy.NOTHING)
    score = float(scorer.evaluate(masks)[0, 0])
    idle[measure.name] = scorer
    return score


def error_scorer(pool: Pool, error: MeasureLike | None = None) -> Scorer:
    """Return a scorer of the error alone, for pruners that need no problem."""
    return _scorer(pool, error_of(error, pool.is_regression), CachePolicy.MASKS)


def _scorer(pool: Pool, measure: Measure, cache_policy: CachePolicy) -> Scorer:
    term = measure.term(pool, 1)
    column = column_of([(1.0, term)])._replace(empty=term.worst)
    return Scorer([column], pool.n_members, pool.n_members, cache_policy)


def _as_masks(pool: Pool, mask: ArrayLike | None) -> np.ndarray:
    check_pool("pool", pool)
    if mask is None:
        return np.ones((1, pool.n_members), bool)
    checked = check_masks("mask", align_members("mask", mask, pool.names), pool.n_members, ndim=1)
    if not checked.any():
        raise ValueError("mask must choose at least one member; got all False.")
    return checked[None]
