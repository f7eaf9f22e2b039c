"""`PruningReport`: the tables of a report, and how it is printed and plotted."""

from dataclasses import dataclass
from functools import cached_property
from textwrap import fill
from typing import TYPE_CHECKING

import pandas as pd

from pepd_pymoo.estimator.report._printing import WIDTH, table_lines
from pepd_pymoo.estimator.report._subsets import Subsets
from pepd_pymoo.estimator.report._verdict import against_full, against_untouched

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class PruningReport:
    """The full model, the pruned one and as many untouched members, on the same rows.

    Made by `pruning_report`. Print it, or call `plot`. Scores keep scikit-learn's names and
    signs, so higher is better; the printed report shows losses as losses.

    Attributes
    ----------
    scores : DataFrame
        A row per score. Columns: full, pruned, random (the untouched members), difference (pruned
        minus full) with its interval from low to high, and gain (pruned minus untouched) with its
        interval from gain_low to gain_high.
    means : DataFrame or None
        The mean prediction, or each class's mean probability. Columns: full to high as above,
        observed (the mean in y) and the flag shifted.
    recall : DataFrame or None
        Each class's recall. Columns: full to high, rows, and the flags worse, halved and lost.
    table : DataFrame
        A row per model. Columns: members, each score, the first score's difference, low and high,
        bytes (pickled) and seconds (to predict all rows).
    n_rows, n_left_out : int
        The rows scored, and those left out because the model was fitted on them.
    n_groups : int or None
        The number of `groups`, if any were given.
    gained, lost : int or None
        The rows that only the pruned classifier gets right, and only the full one.
    confidence : float
    """

    table: pd.DataFrame
    scores: pd.DataFrame
    means: pd.DataFrame | None
    recall: pd.DataFrame | None
    n_rows: int
    n_groups: int | None
    n_left_out: int
    gained: int | None
    lost: int | None
    confidence: float
    _subsets: Subsets

    @cached_property
    def random(self) -> pd.DataFrame | None:
        """The size, error and first score of untouched members at all sizes, made on first use."""
        return self._subsets.random_curve()

    @cached_property
    def front(self) -> pd.DataFrame | None:
        """The same for each point of the front."""
        return self._subsets.front_curve()

    @property
    def verdict(self) -> str:
        """What the figures show beyond chance, a lost class first."""
        return " ".join(self._sentences())

    def __repr__(self) -> str:
        left_out = f" ({self.n_left_out:,} fitted rows left out)" if self.n_left_out else ""
        groups = f" in {self.n_groups:,} groups" if self.n_groups else ""
        heading = f"On {self.n_rows:,} row{'s' * (self.n_rows > 1)}{groups}{left_out}:"
        unrelated = "groups" if self.n_groups else "rows"
        notes = [f"The intervals assume unrelated {unrelated} that neither model has seen."]
        if self.recall is not None:
            notes.append(f"Rows gained: {self.gained:,}. Rows lost: {self.lost:,}.")
            notes.append("Differences between percentages are in points.")
        if "random" in self.scores:
            notes.append(f"Untouched: {self._subsets.description}.")
        lines = table_lines(self.table, self.scores, self.means, self.recall, self.confidence)
        paragraphs = [fill(text, WIDTH) for text in [*notes, "", *self._sentences()]]
        return "\n".join([heading, *lines, *paragraphs])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the first score against size on `ax`, or in a new figure, and return the axes."""
        from pepd_pymoo.estimator.report._plot import plot_sizes  # Loads matplotlib.

        name = self.scores.index[0]
        boosted = self._subsets.boosted
        return plot_sizes(self.table, self.random, self.front, name, self.confidence, boosted, ax)

    def _sentences(self) -> list[str]:
        sentences = against_full(self.scores, self.means, self.recall)
        n_members, size = self.table["members"].iloc[:2]
        if "random" in self.scores and size < n_members:
            sentences += against_untouched(self.scores, size, self._subsets.boosted)
        # Members that were chosen or weighted by these labels would win on them.
        if (self.scores.filter(["low", "gain_low"]) > 0).any(axis=None):
            sentences.append("A gain counts only if these rows did not guide the pruning.")
        return sentences
