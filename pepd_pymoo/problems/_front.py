"""A front: subsets with their weights and scores. Every kind of result is a view of one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, Any, Self

import moocore
import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    import pandas as pd

COST_ROUNDING = 1 + 1e-12  # so that costs of 0.1 and 0.2 fit into 0.3


@dataclass(frozen=True, eq=False)
class Front:
    """Subsets of some members, a row each. `problem.front(masks)` and `front_of(result)` make one.

    Attributes
    ----------
    masks : bool ndarray of shape (n_points, n_members)
    scores : dict of ndarray
        A column for each name. "size" comes first. Scores on other rows begin with ``held_out_``.
    names : tuple of str
        The members' names.
    weights : ndarray shaped like `masks`, or None
        The members' weights, if they were fitted. Each row sums to 1.
    """

    masks: np.ndarray
    scores: dict[str, np.ndarray]
    names: tuple[str, ...]
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.masks)

    def take(self, rows: ArrayLike) -> Self:
        """Return the front of some rows, given as their numbers or as a mask."""
        at = np.asarray(rows)
        scores = {name: column[at] for name, column in self.scores.items()}
        weights = None if self.weights is None else self.weights[at]
        return replace(self, masks=self.masks[at], scores=scores, weights=weights)

    def points(self, names: Sequence[str]) -> np.ndarray:
        """Return some of the scores, with a row for each subset."""
        return np.column_stack([self.scores[name] for name in names]).astype(float)

    def is_best(self, names: Sequence[str]) -> np.ndarray:
        """Mark the rows that no other beats in these scores, and only the first of equal ones."""
        return moocore.is_nondominated(self.points(names)) if len(self) else np.zeros(0, bool)

    def within(self, max_size: int | None = None, max_cost: float | None = None) -> np.ndarray:
        """Return the numbers of the rows that keep to the limits. There must be one."""
        sizes = self.masks.sum(axis=1)
        fits = sizes <= (math.inf if max_size is None else max_size)
        if not fits.any():
            raise ValueError(f"max_size must be at least {sizes.min()}; got {max_size}.")
        if max_cost is None:
            return np.flatnonzero(fits)
        if "cost" not in self.scores:
            raise ValueError("max_cost needs costs=..., a number for each member.")
        costs = self.scores["cost"]
        rows = np.flatnonzero(fits & (costs <= max_cost * COST_ROUNDING))
        if not rows.size:
            raise ValueError(
                f"max_cost is {max_cost:g}, but the least cost is {costs[fits].min():g}."
            )
        return rows

    def pick(
        self,
        by: Sequence[str] | None = None,
        max_size: int | None = None,
        max_cost: float | None = None,
    ) -> int:
        """Return the number of the best row within the limits.

        `by` names the scores to minimise. Later ones break ties, and then the size does. The
        default is the error, which for a `SubsetProblem` is the value of its function.
        """
        if by is None:
            first = next((name for name in self.scores if name != "size"), "size")
            by = ["error" if "error" in self.scores else first]
        rows = self.within(max_size, max_cost)
        points = self.points([*by, "size"])[rows]
        return int(rows[np.lexsort(points.T[::-1])[0]])

    def columns(self) -> dict[str, Any]:
        """Return the scores, the members' names and any weights, without loading pandas."""
        columns: dict[str, Any] = dict(self.scores)
        columns["members"] = [tuple(compress(self.names, mask)) for mask in self.masks]
        if self.weights is not None:
            pairs = zip(self.weights, self.masks, strict=True)
            columns["weights"] = [tuple(row[mask].tolist()) for row, mask in pairs]
        return columns

    def table(self) -> "pd.DataFrame":
        """Return the `columns` as a table."""
        import pandas as pd  # slow to load, and searches do without it

        return pd.DataFrame(self.columns())
