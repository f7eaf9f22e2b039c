"""Checks for members whose predictions are reversed, leaked or on another scale.

A member that knows something about the labels must correlate with them positively, lie on their
scale, and not be flawless where the others err. docs/benchmarks/blends.md gives the measured rate
of false alarms.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from pepd_pymoo._inputs._labels import format_labels
from pepd_pymoo._types import Bools, Floats, Index
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._answers import check_values
from pepd_pymoo.pool._pool import row_weights
from pepd_pymoo.pool._probabilities import most_probable
from pepd_pymoo.pool._scale import (
    BEYOND_CHANCE,
    CLOSE_CORRELATION,
    LEAST_DISTINCT,
    OTHER_SCALE,
    scale_sides,
)
from pepd_pymoo.pool._similarity import correlate, correlate_with_ranks

Cells = Index | slice  # some entries of the pool's y

MOST_CELLS = 4000  # The checks look at a sample of this size.
FIRST_CELLS = 256  # On so many cells, most libraries already show that no member is flawless.
WORSE_THAN_GUESS = 1.1  # A reversed member has this many times a constant's squared error.
EXACT = 1e-3  # A value within this many standard deviations of its label is a hit.
# These two are shares of the rows that the best constant guess misses.
FLAWLESS = 0.01  # A regressor that misses no more may have seen the labels.
FLAWED = 0.1  # It is only suspect if the other members miss at least this share.
LEAK_LEAD = 20  # They must also miss this many times as many rows as it does.
N_QUANTILES = 32
QUANTILE_ROWS = 512  # These give quantiles that are good enough to tell a factor of three.
SKIP_CHECK = "give check=False, or --no-check on the command line"


@np.errstate(all="ignore")  # A constant member has no correlation, and NaN passes no test.
def check_members(pool: Pool) -> tuple[Bools, list[str]]:
    """Mark the members that show a fault, and return a sentence for each kind of fault.

    Raise a ValueError if no member that knows anything is free of faults.
    """
    cells = _sample(pool)
    is_informed = np.zeros(pool.n_members, bool)  # whether it predicts better than chance
    is_reversed = np.zeros(pool.n_members, bool)
    sides = np.zeros(pool.n_members)  # 1 for a member far above the labels, and -1 for far below
    compare = correlate_with_ranks if pool.is_regression else correlate  # 0 and 1 need no ranks.
    for answers, truth in _columns(pool, cells):
        correlations = compare(answers, truth)
        z_scores = correlations * len(truth) ** 0.5
        is_informed |= z_scores > BEYOND_CHANCE
        # Out of fold, a member that knows nothing leans the wrong way too, but its error is no
        # worse than a constant's.
        for member in np.flatnonzero(z_scores < -BEYOND_CHANCE):
            error = np.mean((answers[member] - truth) ** 2)
            is_reversed[member] |= error > WORSE_THAN_GUESS * truth.var()
    if pool.values is not None:  # In regression, the loop ran once.
        sides = scale_sides(answers, truth, correlations) * ~is_reversed
        # An uninformed member is only at fault if all members are off to the same side.
        sides *= is_informed | (abs(sides.mean()) == 1)
    elif _are_measurements(pool, cells):
        raise ValueError(
            f"The members come close to the {pool.n_classes:,} classes but seldom hit them, as in "
            "regression. Use Pool.from_values, or --error squared on the command line. "
            f"If these are classes, {SKIP_CHECK}."
        )
    sound = is_informed & ~is_reversed & (sides == 0)
    if not sound.any() and np.ptp(sides) == 2:
        sides[:] = 0  # Some are too high and others too low, which a blend of them mends.
        sound = is_informed & ~is_reversed
    faults = {
        "on another scale than the labels. Undo any logarithm or change of unit": sides != 0,
        "reversed: low where the labels are high. Check the classes or the sign": is_reversed,
        "all but flawless where the others err, as after a leak. Predict only rows that a model "
        "was not trained on": _is_too_good(pool, cells, sound),
    }
    findings = [
        f"The predictions of {format_labels(np.array(pool.names)[members].tolist())} are {fault}. "
        f"They get no weight. If they are right as they are, {SKIP_CHECK}."
        for fault, members in faults.items()
        if members.any()
    ]
    if findings and not sound.any():
        raise ValueError(" ".join(["No member is sound.", *findings]))
    return np.any(list(faults.values()), axis=0), findings


def quantiles_of(values: Floats) -> Floats:
    """Return evenly spaced quantiles of each member's values, from a sample of the rows."""
    ordered = values.take(_sample_rows(values.shape[1], QUANTILE_ROWS), axis=1)
    ordered.sort(axis=1)
    places = (np.arange(N_QUANTILES) + 0.5) / N_QUANTILES
    return ordered[:, (places * ordered.shape[1]).astype(int)]


@np.errstate(all="ignore")
def check_scales(
    given: Mapping[str, ArrayLike], quantiles: Mapping[str, Floats], used: list[str]
) -> None:
    """Refuse a `used` member whose new values have changed scale while others' have not.

    `quantiles` describe each member on the selection rows. A member is refused if it is off the
    scale of its own, and also off that of the members that have kept to theirs. So rows that are
    unusual for all members alike pass, and so do rows that are too few to show a scale.
    """
    n_rows = np.size(given[used[0]])
    if n_rows <= BEYOND_CHANCE**2:  # No correlation of so few rows is beyond chance.
        return
    rows = _sample_rows(n_rows, MOST_CELLS)
    values = {}
    for name, answer in given.items():
        with suppress(ValueError):  # A member that the blend does not use may have gaps.
            values[name] = check_values(name, answer, n_rows)[rows]

    def has_moved(name: str) -> bool:
        return _differ_in_scale(quantiles_of(values[name][None])[0], quantiles[name])

    suspects = list(filter(has_moved, used))
    if not suspects:
        return
    steady = np.array([own for name, own in values.items() if not has_moved(name)])
    if not len(steady):
        return
    rescaled = []
    for name in suspects:
        own = values[name]
        # A change of unit keeps the order of the rows. A steady member that does not share that
        # order, such as a constant, may only have failed to notice that the rows are unusual.
        peers = steady[correlate_with_ranks(steady, own) * own.size**0.5 > BEYOND_CHANCE]
        if len(peers) and _differ_in_scale(own, np.median(peers, axis=0)):
            rescaled.append(name)
    if rescaled:
        name = rescaled[0]
        raise ValueError(
            f"The new predictions of {format_labels(rescaled)} are on another scale than on the "
            f"selection rows, unlike those of other members. Half of those of {name!r} lay between "
            f"{_quartiles(quantiles[name])}, and now lie between {_quartiles(values[name])}. "
            f"Undo any logarithm or change of unit. If they are right as they are, {SKIP_CHECK}."
        )


def _differ_in_scale(values: Floats, reference: Floats) -> bool:
    """Compare both ways, since values around 0 that are far too small only look cautious."""
    # On a narrow range of rows, an honest member may well vary a third as much as the others.
    widened = values.mean() + OTHER_SCALE * (values - values.mean())
    correlations = np.ones(1)  # Both are known to rise together, even if not along a line.
    if scale_sides(values[None], reference, correlations)[0]:
        return True
    return bool(scale_sides(reference[None], widened, correlations)[0])


def _quartiles(values: Floats) -> str:
    low, high = np.quantile(values, [0.25, 0.75])
    return f"{low:.3g} and {high:.3g}"


def _sample_rows(n_rows: int, most: int) -> Index:
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def _sample(pool: Pool) -> Cells:
    """Return a sample of the cells whose rows have weight."""
    cells = np.flatnonzero(row_weights(pool).repeat(pool.n_outputs))
    if len(cells) > MOST_CELLS:
        return cells[_sample_rows(len(cells), MOST_CELLS)]
    return cells if len(cells) < pool.y.size else slice(None)  # A slice copies nothing.


def _columns(pool: Pool, cells: Cells) -> Iterator[tuple[Floats, Floats]]:
    """Yield the members' answers and the truth as numbers, for each class in turn."""
    if pool.values is not None:
        yield pool.values[:, cells], pool.y[cells]
    elif pool.positive is not None:
        yield pool.positive[:, cells], 1.0 * pool.truth[cells]
    else:
        truth = pool.truth[cells]
        for code in np.flatnonzero(np.bincount(truth) > 1):
            if pool.probabilities is None:
                answers = 1.0 * (pool.votes[:, cells] == code)
            else:
                answers = pool.probabilities[:, cells, code]
            yield answers, 1.0 * (truth == code)


def _are_measurements(pool: Pool, cells: Cells) -> bool:
    """Tell whether a pool of labels looks like a regression on whole numbers.

    Then there are many classes, every member mostly misses, and some member's misses are close.
    """
    if pool.is_soft or pool.classes.dtype.kind not in "iuf" or pool.n_classes < LEAST_DISTINCT:
        return False
    numbers = 1.0 * pool.classes[pool.votes[:, cells]]
    y = 1.0 * pool.y[cells]
    misses = numbers != y
    if (misses.mean(axis=1) <= 0.5).any():
        return False
    for predicted, missed in zip(numbers, misses, strict=True):
        correlation = correlate_with_ranks(predicted[None, missed], y[missed])[0]
        if correlation > max(CLOSE_CORRELATION, BEYOND_CHANCE / missed.sum() ** 0.5):
            return True
    return False


def _is_too_good(pool: Pool, cells: Cells, sound: Bools) -> Bools:
    """Mark a few members that miss next to no row, where the best other sound one misses many."""
    truth = pool.y[cells] if pool.is_regression else pool.truth[cells]
    margin = EXACT * np.std(truth) if pool.is_regression else 0
    # An honest classifier may get nearly every label right, but no regressor hits values exactly.
    flawless_share = FLAWLESS if pool.is_regression else 0
    first_cells = slice(FIRST_CELLS) if isinstance(cells, slice) else cells[:FIRST_CELLS]
    if _count_misses(pool, first_cells, margin).min() > flawless_share * len(truth):
        return np.zeros_like(sound)

    misses = _count_misses(pool, cells, margin)
    misses_of_guess = len(truth) - np.unique(truth, return_counts=True)[1].max()
    is_flawless = misses <= flawless_share * misses_of_guess
    others = misses[sound & ~is_flawless]
    if len(others) < max(is_flawless.sum(), 1) or others.min() < FLAWED * misses_of_guess:
        return np.zeros_like(sound)
    return is_flawless & (LEAK_LEAD * (misses + 1) <= others.min())


def _count_misses(pool: Pool, cells: Cells, margin: float) -> np.ndarray:
    """Count each member's wrong labels, or its values that are off by more than `margin`."""
    if pool.values is not None:
        values = pool.values[:, cells]
        wrong = (values > pool.y[cells] + margin) | (values < pool.y[cells] - margin)
    elif pool.positive is not None:
        wrong = (pool.positive[:, cells] > 0.5) != pool.truth[cells]
    elif pool.probabilities is not None:  # `pool.votes` would work out every cell.
        votes = np.array([most_probable(table[cells]) for table in pool.probabilities])
        wrong = votes != pool.truth[cells]
    else:
        wrong = pool.votes[:, cells] != pool.truth[cells]
    return wrong.sum(axis=1)
