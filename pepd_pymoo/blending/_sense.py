"""Whether each member's predictions make sense against the labels, and later on new rows.

The rule, with its measured false alarms in docs/benchmarks/blends.md: a member that knows
something about the labels must point their way, lie on their scale, and not be flawless where the
others are not.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pepd_pymoo._inputs._labels import show
from pepd_pymoo._types import Floats
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._answers import check_values
from pepd_pymoo.pool._pool import row_weights
from pepd_pymoo.pool._scale import (
    BEYOND_CHANCE,
    CLOSELY,
    LEAST_DISTINCT,
    OTHER_SCALE,
    Flags,
    correlate,
    scale_sides,
)

Cells = NDArray[np.intp] | slice

MOST_CELLS = 4000
WORSE_THAN_GUESS = 1.1  # times its squared error
EXACT = 1e-3  # of the labels' standard deviation
FLAWLESS = 0.01  # of the rows that a constant guess misses, in regression
FLAWED = 0.1  # of those rows
LEAK_LEAD = 20  # times as many misses
N_QUANTILES = 32
QUANTILE_ROWS = 512  # These give quantiles that are good enough to tell a factor of three.
SKIP_CHECK = "give check=False, or --no-check on the command line"


@np.errstate(all="ignore")  # A constant member has no correlation, and NaN passes no test.
def check_members(pool: Pool) -> tuple[Flags, list[str]]:
    """Mark the members that show a fault, and return a sentence for each kind of fault.

    Raise a ValueError if no member that knows anything is free of faults.
    """
    cells = _sample(pool)
    knows, backwards = np.zeros((2, pool.n_members), bool)
    sides = np.zeros(pool.n_members)
    for answers, truth in _columns(pool, cells):
        correlations = correlate(answers, truth)
        evidence = correlations * len(truth) ** 0.5
        knows |= evidence > BEYOND_CHANCE
        # Out of fold, a member that knows nothing leans the wrong way too, but at no cost.
        for member in np.flatnonzero(evidence < -BEYOND_CHANCE):
            error = np.mean((answers[member] - truth) ** 2)
            backwards[member] |= error > WORSE_THAN_GUESS * truth.var()
    if pool.values is not None:  # There was one column.
        sides = scale_sides(answers, truth, correlations) * ~backwards
        sides *= knows | (abs(sides.mean()) == 1)
    elif _are_measurements(pool, cells):
        raise ValueError(
            f"The members come close to the {pool.n_classes:,} classes but seldom hit them, as in "
            "regression. Use Pool.from_values, or --error squared on the command line. "
            f"If these are classes, {SKIP_CHECK}."
        )
    sound = knows & ~backwards & (sides == 0)
    if not sound.any() and np.ptp(sides) == 2:
        sides[:] = 0  # Some are too high and others too low, which a blend of them mends.
        sound = knows & ~backwards
    faults = {
        "on another scale than the labels. Undo any logarithm or change of unit": sides != 0,
        "reversed: low where the labels are high. Check the classes or the sign": backwards,
        "all but flawless where the others err, as after a leak. Predict only rows that a model "
        "was not trained on": _is_too_good(pool, cells, sound),
    }
    findings = [
        f"The predictions of {show(np.array(pool.names)[members].tolist())} are {fault}. "
        f"They get no weight. If they are right as they are, {SKIP_CHECK}."
        for fault, members in faults.items()
        if members.any()
    ]
    if findings and not sound.any():
        raise ValueError(" ".join(["No member is sound.", *findings]))
    return np.any(list(faults.values()), axis=0), findings


def quantiles_of(values: Floats) -> Floats:
    """Return evenly spaced quantiles of each member's values, from a sample of the rows."""
    ordered = np.sort(values[:, _sample_rows(values.shape[1], QUANTILE_ROWS)], axis=1)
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

    if not (suspects := list(filter(has_moved, used))):
        return
    steady = np.array([own for name, own in values.items() if not has_moved(name)])
    if not len(steady):
        return
    rescaled = []
    for name in suspects:
        own = values[name]
        # A slip keeps the order of the rows. A member that knows nothing of that order, such as a
        # constant, has only failed to notice that the rows are unusual.
        peers = steady[correlate(steady, own) * own.size**0.5 > BEYOND_CHANCE]
        if len(peers) and _differ_in_scale(own, np.median(peers, axis=0)):
            rescaled.append(name)
    if rescaled:
        name = rescaled[0]
        raise ValueError(
            f"The new predictions of {show(rescaled)} are on another scale than on the selection "
            f"rows, unlike those of other members. Half of those of {name!r} lay between "
            f"{_quartiles(quantiles[name])}, and now lie between {_quartiles(values[name])}. "
            f"Undo any logarithm or change of unit. If they are right as they are, {SKIP_CHECK}."
        )


def _differ_in_scale(values: Floats, reference: Floats) -> bool:
    """Compare both ways, since values around 0 that are far too small only look cautious."""
    # On a narrow range of rows, an honest member may well vary a third as much as the others.
    widened = values.mean() + OTHER_SCALE * (values - values.mean())
    in_step = np.ones(1)  # Both are known to rise together, however crooked the line.
    pairs = (values, reference), (reference, widened)
    return any(scale_sides(one[None], other, in_step)[0] for one, other in pairs)


def _quartiles(values: Floats) -> str:
    low, high = np.quantile(values, [0.25, 0.75])
    return f"{low:.3g} and {high:.3g}"


def _sample_rows(n_rows: int, most: int) -> Cells:
    if n_rows <= most:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def _sample(pool: Pool) -> Cells:
    weights = row_weights(pool)
    cells = np.flatnonzero(weights.repeat(pool.n_outputs))
    if len(cells) > MOST_CELLS:
        return cells[_sample_rows(len(cells), MOST_CELLS)]
    return cells if len(cells) < pool.y.size else slice(None)  # which copies nothing


def _columns(pool: Pool, cells: Cells) -> Iterator[tuple[Floats, Floats]]:
    """Yield the members' answers and the truth as numbers, for each class in turn."""
    if pool.values is not None:
        yield pool.values[:, cells], pool.y[cells]
    elif pool.positive is not None:
        yield pool.positive[:, cells], 1.0 * pool.truth[cells]
    else:
        soft, truth = pool.probabilities, pool.truth[cells]
        for code in np.flatnonzero(np.bincount(truth) > 1):
            answers = 1.0 * (pool.votes[:, cells] == code) if soft is None else soft[:, cells, code]
            yield answers, 1.0 * (truth == code)


def _are_measurements(pool: Pool, cells: Cells) -> bool:
    """Recognise many numbered classes that every member mostly misses, but some only narrowly."""
    if pool.is_soft or pool.classes.dtype.kind not in "iuf" or pool.n_classes < LEAST_DISTINCT:
        return False
    numbers, y = 1.0 * pool.classes[pool.votes[:, cells]], 1.0 * pool.y[cells]
    misses = numbers != y
    return bool((misses.mean(axis=1) > 0.5).all()) and any(
        correlate(own[None, missed], y[missed])[0]
        > max(CLOSELY, BEYOND_CHANCE / missed.sum() ** 0.5)
        for own, missed in zip(numbers, misses, strict=True)
    )


def _is_too_good(pool: Pool, cells: Cells, sound: Flags) -> Flags:
    """Mark a few members that miss next to no row, where the best other sound one misses many."""
    if pool.values is not None:
        truth = pool.y[cells]
        values, margin = pool.values[:, cells], EXACT * np.std(truth)
        wrong = (values > truth + margin) | (values < truth - margin)
    else:
        truth = pool.truth[cells]
        if pool.positive is not None:
            wrong = (pool.positive[:, cells] > 0.5) != truth
        else:
            wrong = pool.votes[:, cells] != truth
    misses = np.array([np.count_nonzero(row) for row in wrong])  # faster than a sum
    guessed = len(truth) - np.unique(truth, return_counts=True)[1].max()
    # An honest classifier may get nearly every label right, but no regressor hits values exactly.
    flawless = misses <= (FLAWLESS * guessed if pool.is_regression else 0)
    rivals = misses[sound & ~flawless]
    if len(rivals) < max(flawless.sum(), 1) or rivals.min() < FLAWED * guessed:
        return np.zeros_like(flawless)
    return flawless & (LEAK_LEAD * (misses + 1) <= rivals.min())
