"""The leaves and the mean answer of an ensemble of scikit-learn trees, for many rows at once."""

from collections.abc import Iterable
from numbers import Integral

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import gen_even_slices

from pepd_pymoo._compile._jit import kernel
from pepd_pymoo._compile._threads import count_threads, in_threads
from pepd_pymoo._types import Floats
from pepd_pymoo.estimator._rows import LabelledRows
from pepd_pymoo.estimator._settings import Settings
from pepd_pymoo.models._adapters import Adapter, Matrix
from pepd_pymoo.pool import Pool

POOL_ANSWERS = 2_000_000  # the most numbers that a pool of trees holds
BLOCK = 8192  # rows, whose sums stay in the processor's cache


def max_pool_rows(adapter: Adapter) -> int:
    """Return how many rows a pool of these trees should hold at most."""
    n_classes = getattr(adapter.model, "n_classes_", 1)
    return max(POOL_ANSWERS // len(adapter.members) // n_classes, 500)


class Trees:
    """The trees of an ensemble, which predict here by looking up their leaves.

    `values` has a table per member, with a row per node and `width` columns: probabilities, a
    vote, or one number. `weights` are the members' own, and sum to 1.
    """

    def __init__(self, adapter: Adapter, settings: Settings) -> None:
        self.adapter = adapter
        self.settings = settings
        self.values: list[Floats] = [member.tree_.value[:, 0] for member in adapter.members]
        self.width = self.values[0].shape[1]
        weights = np.asarray(adapter.weights()) if adapter.boosted else np.ones(len(self.values))
        self.weights: Floats = weights / weights.sum()
        if adapter.boosted:
            self.values = [np.eye(self.width)[table.argmax(axis=1)] for table in self.values]

    def leaves(self, X: Matrix, members: Iterable[int]) -> NDArray[np.int32]:
        """Return the leaf of each row in each of the `members`, as (n_members, n_rows)."""

        def apply(member: int) -> NDArray[np.int32]:
            return self.adapter.apply(member, X).astype(np.int32)

        return np.array(in_threads(apply, members, count_threads(self.settings.n_jobs)))

    def answer(self, X: Matrix, weights: Floats) -> Floats:
        """Return the members' answers, averaged with these `weights`, as (n_rows, width)."""
        members = np.flatnonzero(weights).tolist()
        # Sparse tables are quicker, since most leaves hold one class, however many there are.
        tables = {member: _nonzero(self.values[member]) for member in members}
        sums = np.zeros((X.shape[0], self.width))

        def add_up(block: slice) -> None:
            rows = X[block]
            for member, table in tables.items():
                leaves = self.adapter.apply(member, rows)
                _add_leaves(leaves, *table, weights[member], sums[block])
            bar.update(rows.shape[0])

        n_threads = count_threads(self.settings.n_jobs)
        blocks = gen_even_slices(len(sums), n_threads * (1 + len(sums) // BLOCK // n_threads))
        with self.settings.progress("Asking the trees", total=len(sums), unit=" rows") as bar:
            in_threads(add_up, blocks, n_threads)
        return sums

    def answer_retrained(self, n_trees: int, rows: LabelledRows, X: object) -> Floats:
        """Train up to `n_trees` such trees on other `rows`, and return their answers for `X`.

        The columns are those of `answer`, whichever classes the rows hold.
        """
        if not self.adapter.is_regression:
            rows = rows.take(np.flatnonzero(np.isin(rows.y, self.adapter.model.classes_)))
        model = clone(self.adapter.model)
        model.set_params(
            n_estimators=min(n_trees, len(self.values)), oob_score=False, random_state=0
        )
        if isinstance(model.max_samples, Integral):
            model.set_params(max_samples=min(model.max_samples, len(rows.y)))
        model.fit(rows.X, rows.y)
        trees = Trees(type(self.adapter)(model), self.settings)
        answers = trees.answer(trees.adapter.matrix(X), trees.weights)
        if self.adapter.is_regression:
            return answers
        return answers @ (model.classes_[:, None] == self.adapter.model.classes_)

    def pool(self, X: Matrix, truth: np.ndarray, weights: Floats) -> Pool:
        """Return a pool on a sample of the rows. `truth` holds values, or the classes' numbers."""
        rows = np.arange(0, len(truth), 1 + len(truth) // max_pool_rows(self.adapter))
        leaves = self.leaves(X[rows], range(len(self.values)))
        truth = truth[rows]
        answers = np.array([table[own] for table, own in zip(self.values, leaves, strict=True)])
        options = {"member_weights": self.weights, "sample_weight": weights[rows]}
        if self.adapter.is_regression:
            return Pool.from_values(answers[..., 0], truth, **options)
        classes = self.adapter.model.classes_
        return Pool.from_probabilities(answers, classes[truth], classes=classes, **options)


def stack_rows(parts: list[Matrix]) -> Matrix:
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.vstack(parts)


def _nonzero(table: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Return a table's row starts, columns and values, in a third of the time that SciPy takes."""
    places = np.flatnonzero(table != 0)
    starts = places.searchsorted(np.arange(0, table.size + 1, table.shape[1]))
    return starts, places % table.shape[1], table.ravel()[places]


@kernel
def _add_leaves(
    leaves: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    weight: float,
    out: np.ndarray,
) -> None:
    """Add each row's leaf, times `weight`, to `out`. The leaves' values are a CSR table."""
    for row in range(leaves.size):
        for at in range(starts[leaves[row]], starts[leaves[row] + 1]):
            out[row, columns[at]] += weight * values[at]
