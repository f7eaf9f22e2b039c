"""Reference directions, and the scaling of the objectives that goes with them."""

import math

import numpy as np
from numpy.typing import ArrayLike
from pymoo.util.ref_dirs import get_reference_directions

from pepd_pymoo._types import Floats, Index


def reference_directions(given: ArrayLike | None, n_obj: int, most: int) -> Floats:
    """Check the directions given, or return the finest even lattice of at most `most`."""
    if given is None:
        fitting = (p for p in range(1, most) if math.comb(p + n_obj - 1, p) <= most)
        return get_reference_directions("uniform", n_obj, n_partitions=max(fitting, default=1))
    directions = np.array(given, dtype=float)
    if directions.ndim != 2 or directions.shape[1] != n_obj:
        raise ValueError(
            f"ref_dirs must have a column for each of the {n_obj} objectives; "
            f"got shape {directions.shape}."
        )
    if not (np.isfinite(directions).all() and directions.min() >= 0 and directions.any(1).all()):
        raise ValueError("ref_dirs must be finite and not negative, with no row of zeros.")
    return directions


class RangeNormalization:
    """Scales each objective by its range among the non-dominated rows `nds`.

    If they all agree, it takes the range among all rows, and failing that the objective's own size.
    It takes the place of pymoo's hyperplane, which depends on the objectives' units, divides 0 by 0
    when one is constant, and switches off warnings for the whole process.
    """

    def update(self, F: Floats, nds: Index | slice = slice(None)) -> None:
        self.ideal_point = F.min(axis=0)
        self.spread = np.where(self.ideal_point == 0, 1, np.abs(self.ideal_point))
        for rows in (F, F[nds]):
            spread = rows.max(axis=0) - self.ideal_point
            self.spread = np.where(spread > 1e-12 * np.abs(self.ideal_point), spread, self.spread)
        self.nadir_point = self.ideal_point + self.spread
        best_rows = [np.lexsort((*F.T, objective))[0] for objective in F.T]
        self.extreme_points = F[best_rows]
