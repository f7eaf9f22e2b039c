"""Hypervolume and IGD+, in a box that the problem fixes, so that no competitor moves the scale."""

import moocore
import numpy as np
from numpy.typing import ArrayLike

from pepd_pymoo._types import Floats
from pepd_pymoo.problems import EnsemblePruningProblem


def in_box(problem: EnsemblePruningProblem, F: ArrayLike) -> Floats:
    """Scale each objective so that 0 (or one member) becomes 0, and its reference 1."""
    low = np.equal(problem.objectives, "size")
    high = problem.reference_point
    return np.minimum((np.asarray(F, float) - low) / (high - low), 1)


def hypervolume(points: Floats) -> float:
    """Return the share of the box that the points dominate."""
    return float(moocore.hypervolume(points, ref=np.ones(points.shape[1]))) if len(points) else 0.0


def igd_plus(points: list[list[float]], reference: Floats) -> float:
    """Return the mean distance by which the points fall short of each reference point.

    A run without any allowed subset stands in the box's worst corner, as it does for hypervolume.
    """
    return float(moocore.igd_plus(np.vstack([*points, np.ones(reference.shape[1])]), reference))
