"""One algorithm's runs on one problem, summed up over splits as curves.

A front has the columns `split`, `x` (an objective besides the error, such as the size),
`validation_error` and `test_error`.
"""

import moocore
import numpy as np
import pandas as pd

from pepd_pymoo._types import Floats

_STEPS = 120


def mean_front(fronts: pd.DataFrame) -> tuple[Floats, Floats, Floats]:
    """Return limits on x, and the mean validation and test error of the best subsets within them.

    The best subset is the one of least validation error, and of least x among equals, so test
    rows choose nothing. The limits start where every split has a subset.
    """
    splits = _by_split(fronts, ["x", "validation_error", "test_error"])
    splits = [points[moocore.is_nondominated(points[:, :2])] for points in splits]
    limits = np.unique(np.concatenate(splits)[:, 0])
    limits = limits[limits >= max(points[:, 0].min() for points in splits)]
    _, validation, test = np.mean([_latest(points, limits) for points in splits], axis=0).T
    return limits, validation, test


def attainment_surfaces(fronts: pd.DataFrame) -> list[Floats]:
    """Return the (x, validation error) points reached on one split, on half, and on all."""
    points = fronts[["x", "validation_error"]].to_numpy(float)
    splits, _ = pd.factorize(fronts["split"])
    order = np.argsort(splits, kind="stable")
    surfaces = [
        moocore.eaf(points[order], splits[order], percentiles=[percentile])[:, :2]
        for percentile in (0, 50, 100)
    ]
    return [surface[surface[:, 0].argsort()] for surface in surfaces]


def convergence_curves(traces: pd.DataFrame, unit: str) -> tuple[Floats, Floats]:
    """Return amounts of `unit` spent, and a row per split of the hypervolume that it had by then.

    The amounts start where every split has a front. A finished run keeps its last value.
    """
    splits = _by_split(traces, [unit, "hypervolume"])
    start, end = (max(points[row, 0] for points in splits) for row in (0, -1))
    if end <= 0:
        return np.empty(0), np.empty(0)  # a logarithmic axis has no place for it
    amounts = np.geomspace(start or end / 1000, end, _STEPS).clip(start, end)
    return amounts, np.array([_latest(points, amounts)[:, 1] for points in splits])


def _by_split(table: pd.DataFrame, columns: list[str]) -> list[Floats]:
    points = np.column_stack([table[name].to_numpy(float) for name in columns])
    splits = table["split"].to_numpy()
    return [points[splits == split] for split in np.unique(splits)]


def _latest(points: Floats, limits: Floats) -> Floats:
    """Return, for each limit, the last of the points whose first coordinate is within it."""
    points = points[points[:, 0].argsort(kind="stable")]
    return points[np.searchsorted(points[:, 0], limits, side="right") - 1]
