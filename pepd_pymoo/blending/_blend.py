"""`blend`, and what it returns."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from pepd_pymoo._checks import check_count
from pepd_pymoo.blending._apply import Outputs, apply
from pepd_pymoo.blending._front import find_front
from pepd_pymoo.blending._sense import check_members
from pepd_pymoo.objectives import GramError
from pepd_pymoo.objectives._settings import MeasureLike, error_of
from pepd_pymoo.objectives.fitting._weighted import WeightedError
from pepd_pymoo.pool import Pool
from pepd_pymoo.pool._folds import Fold, split_rows
from pepd_pymoo.pool._pool import check_pool, check_same_members
from pepd_pymoo.problems import BlendProblem, Front
from pepd_pymoo.problems._front import COST_ROUNDING

if TYPE_CHECKING:
    import pandas as pd
    from sklearn.model_selection import BaseCrossValidator

# A gain is negligible below this fraction of one row's share of the error. By chance alone, each
# further member gains about one such share.
NEGLIGIBLE = 0.05


class Budget(NamedTuple):
    """The limits that a user set on a blend."""

    max_size: int | None = None
    max_cost: float | None = None


class Settings(NamedTuple):
    """What `blend` was given, which `cross_validate` needs in order to repeat it."""

    pool: Pool
    costs: np.ndarray | None
    budget: Budget
    seed: int | None


@dataclass(frozen=True, eq=False, repr=False)
class Blend:
    """One point of a front of blends. It can be pickled, which leaves the pool's rows behind.

    Attributes
    ----------
    metric
        The error, as it was given.
    index : int
        Its place in `front` and `points`.
    left_out : tuple of str
        The members that look reversed, leaked or on another scale. No point gives them weight.
    """

    metric: MeasureLike
    index: int
    _front: Front
    _outputs: Outputs
    left_out: tuple[str, ...] = ()
    _settings: Settings | None = None  # None after pickling
    _budget: Budget | None = None  # the limits that picked this point, if any did

    @property
    def weights(self) -> np.ndarray:
        """A weight for each member of the pool. They are non-negative and sum to 1."""
        return np.asarray(self._front.weights)[self.index].copy()

    @property
    def members(self) -> dict[str, float]:
        """The weights that are not 0, by name, the heaviest first."""
        weights = self.weights
        heaviest = np.argsort(-weights, kind="stable")[: self.size]
        return {self._front.names[member]: float(weights[member]) for member in heaviest}

    @property
    def size(self) -> int:
        """The number of members that have weight."""
        return int(np.count_nonzero(self.weights))

    @property
    def cost(self) -> float | None:
        """The sum of its members' costs, if costs were given."""
        costs = self._front.scores.get("cost")
        return None if costs is None else float(costs[self.index])

    @property
    def error(self) -> float:
        """Its error on the rows that chose it, which flatters it."""
        return float(self._front.scores["error"][self.index])

    @property
    def points(self) -> list[Self]:
        """Every blend of the front, the smallest or cheapest first."""
        if "cost" in self._front.scores:
            budgets = [Budget(max_cost=cost) for cost in self._front.scores["cost"].tolist()]
        else:
            budgets = [Budget(max_size=size) for size in self._front.scores["size"].tolist()]
        return [replace(self, index=at, _budget=budget) for at, budget in enumerate(budgets)]

    @property
    def front(self) -> "pd.DataFrame":
        """A table of the `points`: size, cost (if given), error, members and their weights."""
        members = [each.members for each in self.points]
        return self._front.table().assign(
            members=[tuple(each) for each in members],
            weights=[tuple(each.values()) for each in members],
        )

    def as_front(self, held_out: Pool | None = None) -> Front:
        """Return the `points` as a `Front`, with the scores size, cost (if given) and error.

        `held_out` holds the same members on other rows. It adds held_out_error, at these weights.
        """
        front = self._front.take(np.arange(len(self._front)))  # a copy
        if held_out is None:
            return front
        check_same_members("held_out", held_out, front.names)
        if isinstance(self.metric, GramError):
            raise ValueError("A GramError has no rows, so it cannot score another pool.")
        error = WeightedError(held_out, error_of(self.metric, held_out.is_regression))
        errors = np.array([error(weights) for weights in np.asarray(front.weights)])
        return replace(front, scores=front.scores | {"held_out_error": errors})

    def at(self, max_size: int | None = None, max_cost: float | None = None) -> Self:
        """Return the point of the front with the lowest error within these limits."""
        budget = _read_budget(max_size, max_cost)
        return replace(self, index=self._front.pick(["error"], *budget), _budget=budget)

    @np.errstate(under="ignore")
    def cross_validate(
        self,
        cv: "int | BaseCrossValidator | Iterable[Fold]" = 5,
        *,
        groups: ArrayLike | None = None,
    ) -> "pd.DataFrame":
        """Repeat the whole choice on each fold's training rows, and score it on the others.

        Parameters
        ----------
        cv
            A number of folds, which are shuffled and stratified by class; a scikit-learn splitter;
            or pairs of training and test rows.
        groups
            A label for each row, in the pool's order. A number of folds keeps each group whole.

        Returns
        -------
        A row for each fold: the blend's "size" and "error", and the "best_member" on the training
        rows with its "best_member_error". Both errors are on the test rows.
        """
        import pandas as pd

        if self._settings is None:
            raise ValueError(
                "cross_validate needs the pool's rows, which a pickled or copied Blend does not "
                "keep. Call it before saving, or call blend(pool) again."
            )
        if isinstance(self.metric, GramError):
            raise ValueError("A GramError has no rows to split into folds. Blend by a named error.")
        folds = split_rows(self._settings.pool, cv, groups, self._settings.seed)
        table = [self._score_fold(self._settings, *numbered) for numbered in enumerate(folds)]
        columns = ["size", "error", "best_member", "best_member_error"]
        return pd.DataFrame(table, columns=columns).rename_axis("fold")

    def _score_fold(
        self, settings: Settings, number: int, fold: Fold
    ) -> tuple[int, float, str, float]:
        """Return one row of the table of `cross_validate`."""
        pool, costs, budget, seed = settings
        train, test = fold
        try:
            problem = _problem(pool.take_rows(train), self.metric, budget.max_size, costs)
            test_error = WeightedError(pool.take_rows(test), problem.measures["error"])
        except ValueError as error:
            raise ValueError(f"Fold {number} cannot be scored; try fewer folds. {error}") from None
        # The check is not repeated, since a fold's fewer rows might not show the same faults.
        is_sound = ~np.isin(pool.names, self.left_out)
        front = find_front(problem, is_sound, budget.max_cost, seed)
        weights = np.asarray(front.weights)[_pick(front, train.size, self._budget)]

        is_allowed = is_sound.copy()
        for limits in budget, self._budget:
            if limits and limits.max_cost is not None:
                is_allowed &= np.asarray(costs) <= limits.max_cost * COST_ROUNDING
        best = np.where(is_allowed, problem._weighted_error().member_errors(), np.inf).argmin()
        best_error = test_error(1.0 * (np.arange(pool.n_members) == best))
        return int(np.count_nonzero(weights)), test_error(weights), pool.names[best], best_error

    def apply(self, predictions: object, *, check: bool = True) -> np.ndarray:
        """Blend the members' predictions for new rows. The result is shaped like one member's.

        `predictions` takes the forms that a `Pool` does, or is a frame with a column per member.
        By name, only the members of this blend are needed. Probabilities and values give their
        weighted mean, and labels their weighted vote. A blend of labels refuses probabilities.

        Values that have changed scale in only some members are refused, unless `check` is false
        here or was in `blend`. Every member that is given helps to tell.
        """
        return apply(self._outputs, self.weights, predictions, check)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_settings": None}

    def __repr__(self) -> str:
        members = ", ".join(f"{name!r}: {weight:.3g}" for name, weight in self.members.items())
        return f"Blend({{{members}}}, error={self.error:.5g})"


@np.errstate(under="ignore")
def blend(
    pool: Pool,
    error: MeasureLike | None = None,
    max_size: int | None = None,
    costs: ArrayLike | None = None,
    max_cost: float | None = None,
    random_state: int | None = 0,
    check: bool = True,
) -> Blend:
    """Find the best weighted blend of each size or cost, and pick one.

    Parameters
    ----------
    pool
        The members' out-of-fold or validation predictions. Its member weights are not used.
    error
        "log_loss", "roc_auc", "brier", "balanced_brier", "zero_one" or "balanced"; for regressors,
        "squared" or "absolute". Or your own: a `Metric`, a `Pairwise`, a `GramError` or a function
        `error(pool, mask)`. The default is "log_loss" for probabilities, "brier" for labels or if
        all probabilities are 0 or 1, and "squared" for values.
    max_size
        The most members in a blend.
    costs
        A non-negative cost for each member. The front then trades error against their sum.
    max_cost
        The most that a blend may cost.
    random_state
        Seeds the samples that steer the search: of rows if they are many, and of pairs for the AUC.
    check
        Whether to leave out members that look reversed, leaked or on another scale. A warning
        names them, or a ValueError if no sound member is left.

    Returns
    -------
    The cheapest blend that is as good as the best, up to a twentieth of a row's share of the error.

    Examples
    --------
    >>> pool = Pool.from_values({"low": [0, 1, 2], "high": [4, 5, 6], "odd": [9, 0, 9]}, [1, 2, 3])
    >>> mix = blend(pool)
    >>> mix.weights.round(2).tolist()
    [0.75, 0.25, 0.0]
    >>> mix.apply({"low": [10.0], "high": [14.0]}).round(2).tolist()
    [11.0]
    """
    check_pool("pool", pool)
    if error is None:
        error = _default_error(pool)
    problem = _problem(pool, error, max_size, costs)
    budget = _read_budget(max_size, max_cost)
    if max_cost is not None and costs is None:
        raise ValueError("max_cost needs costs=..., a number for each member.")
    seed = None if random_state is None else check_count("random_state", random_state, minimum=0)
    is_faulty = np.zeros(pool.n_members, bool)
    if check:
        is_faulty, findings = check_members(pool)
        for finding in findings:
            warnings.warn(finding, stacklevel=3)  # np.errstate adds a level.
    front = find_front(problem, ~is_faulty, budget.max_cost, seed)
    return Blend(
        metric=error,
        index=_pick(front, pool.n_samples),
        _front=front,
        _outputs=Outputs.of(pool, check),
        left_out=tuple(compress(pool.names, is_faulty)),
        _settings=Settings(pool, problem.costs, budget, seed),
    )


def _default_error(pool: Pool) -> str:
    if pool.is_regression:
        return "squared"
    return "log_loss" if pool.is_soft else "brier"


def _problem(
    pool: Pool, error: MeasureLike, max_size: int | None, costs: ArrayLike | None
) -> BlendProblem:
    return BlendProblem(pool, 1, None, error, max_size, costs, weights="fitted")


def _pick(front: Front, n_rows: int, budget: Budget | None = None) -> int:
    """Return the best point within a budget, or else the first that is as good as the best."""
    if budget:
        return front.pick(["error"], *budget)
    errors = front.scores["error"]
    return int(np.argmax(errors <= errors[-1] + abs(errors[-1]) * NEGLIGIBLE / n_rows))


def _read_budget(max_size: int | None, max_cost: object) -> Budget:
    if isinstance(max_cost, bool) or not isinstance(max_cost, Real | None):
        raise TypeError(f"max_cost must be a number; got {max_cost!r}.")
    size = None if max_size is None else check_count("max_size", max_size)
    return Budget(size, None if max_cost is None else float(max_cost))
