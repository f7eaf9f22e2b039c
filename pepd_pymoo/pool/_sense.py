"""Whether each member's predictions make sense against the labels.

The rule, with its measured false alarms in docs/benchmarks/blends.md: a member that knows
something about the labels must point their way, lie on their scale, and not be flawless where the
others are not.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from pepd_pymoo._inputs._labels import show
from pepd_pymoo.pool._pool import Pool

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Cells = NDArray[np.intp] | slice

MOST_CELLS = 4000
BEYOND_CHANCE = 5  # standard errors of a correlation
CLOSELY = 0.5  # a correlation
WORSE_THAN_GUESS = 1.1  # times its squared error
OTHER_SCALE = 3  # times as large or as small
LEAST_DISTINCT = 30  # With fewer different labels, chance decides their mean.
EXACT = 1e-3  # of the labels' standard deviation
FLAWLESS, FLAWED = 0.01, 0.1  # of the rows that a constant guess misses
LEAK_LEAD = 20  # times as many misses


@np.errstate(all="ignore")  # A constant member has no correlation, and NaN passes no test.
def check_sense(pool: Pool, way_on: str) -> list[str]:
    """Return a sentence for each fault that some members show. `way_on` skips this check.

    Raise a ValueError if no member that knows anything is free of faults.
    """
    cells = _sample(pool)
    knows, backwards = np.zeros((2, pool.n_members), bool)
    sides = np.zeros(pool.n_members)
    for answers, truth in _columns(pool, cells):
        correlations = _correlations(answers, truth)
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
            f"If these are classes, give {way_on}."
        )
    sound = knows & ~backwards & (sides == 0)
    faults = {
        "on another scale than the labels. Undo any logarithm or change of unit": sides != 0,
        "reversed: low where the labels are high. Check the classes or the sign": backwards,
        "all but flawless where the others err, as after a leak. Predict only rows that a model "
        "was not trained on": _is_too_good(pool, cells, sound),
    }
    findings = [
        f"The predictions of {show(np.array(pool.names)[members].tolist())} are {fault}. "
        f"If they are right as they are, give {way_on}."
        for fault, members in faults.items()
        if members.any()
    ]
    # Members that are too high can make up for those that are too low.
    if findings and not sound.any() and np.ptp(sides) < 2:
        raise ValueError(" ".join(findings))
    return findings


@np.errstate(all="ignore")
def scale_sides(values: Floats, y: Floats, correlations: Floats | None = None) -> Floats:
    """Return 1 for each member that lies far above `y`, -1 for far below, and otherwise 0.

    Mean and median must agree. A wild label moves only the mean, and a weak model, or many zeros,
    only the median.
    """
    correlations = _correlations(values, y) if correlations is None else correlations
    telling = (correlations * len(y) ** 0.5 > BEYOND_CHANCE) | (len(np.unique(y)) >= LEAST_DISTINCT)
    sides, far = _offsets(values, y, np.mean)
    far &= correlations > CLOSELY
    off = telling & ((sides != 0) | far)
    if off.any():  # Medians are slow, so only suspects get them.
        median_sides, median_far = _offsets(values[off], y, np.median)
        off[off] = (sides[off] * median_sides == 1) | (far[off] & median_far)
    return np.sign(values.mean(axis=1) - y.mean()) * off


def _offsets(values: Floats, y: Floats, centre: Callable[..., Floats]) -> tuple[Floats, Flags]:
    """Return the side on which each member's centre is off, and whether its rows are far off."""
    gaps, scratch = centre(values, axis=1) - centre(y), np.abs(values)
    sizes = np.maximum(centre(scratch, axis=1), centre(np.abs(y)))
    misses = np.abs(np.subtract(values, y, out=scratch), out=scratch)
    far = centre(misses, axis=1) > OTHER_SCALE * centre(np.abs(y - y.mean()))
    return np.sign(gaps) * (np.abs(gaps) > (1 - 1 / OTHER_SCALE) * sizes), far


def _sample(pool: Pool) -> Cells:
    weights = np.ones(pool.n_samples) if pool.sample_weight is None else pool.sample_weight
    cells = np.flatnonzero(weights.repeat(pool.n_outputs))
    if len(cells) > MOST_CELLS:
        return np.sort(np.random.default_rng(0).choice(cells, MOST_CELLS, replace=False))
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


def _correlations(answers: Floats, truth: Floats) -> Floats:
    """Correlate each member with the ranks of the truth, which a wild label cannot upset."""
    _, places, counts = np.unique(truth, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[places] - len(truth) / 2
    centred = answers - answers.mean(axis=1, keepdims=True)
    squares = np.einsum("ij,ij->i", centred, centred)
    return np.einsum("ij,j->i", centred, ranks) / np.sqrt(squares * (ranks**2).sum())


def _are_measurements(pool: Pool, cells: Cells) -> bool:
    """Recognise many numbered classes that every member mostly misses, but some only narrowly."""
    if pool.is_soft or pool.classes.dtype.kind not in "iuf" or pool.n_classes < LEAST_DISTINCT:
        return False
    numbers, y = 1.0 * pool.classes[pool.votes[:, cells]], 1.0 * pool.y[cells]
    misses = numbers != y
    return bool((misses.mean(axis=1) > 0.5).all()) and any(
        _correlations(own[None, missed], y[missed])[0]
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
    flawless = misses <= FLAWLESS * guessed
    rivals = misses[sound & ~flawless]
    if len(rivals) < max(flawless.sum(), 1) or rivals.min() < FLAWED * guessed:
        return np.zeros_like(flawless)
    return flawless & (LEAK_LEAD * (misses + 1) <= rivals.min())
